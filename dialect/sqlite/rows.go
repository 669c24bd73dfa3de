package sqlite

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/schemactl/schemactl/dialect"
	"github.com/schemactl/schemactl/dialect/kit/relational"
	"github.com/schemactl/schemactl/dialect/kit/spell"
	"github.com/schemactl/schemactl/row"
	"github.com/schemactl/schemactl/schema"
)

func (tx *transaction) Rows(ctx context.Context, want *schema.Schema) (*dialect.Contents, error) {
	contents := &dialect.Contents{Tables: map[schema.Name]*dialect.Rows{}, Exact: true, Engine: schema.SQLite}
	if len(want.Tables)+len(want.Objects) == 0 {
		return contents, tx.usable(dialect.ReadOnly)
	}
	stored, err := tx.Inspect(ctx)
	if err != nil {
		return nil, err
	}
	add := func(name schema.Name, rows *dialect.Rows, err error) error {
		if err != nil {
			return fmt.Errorf("%s: %s: %w", tx.name, name, withAdvice(err))
		}
		if rows != nil {
			contents.Tables[name] = rows
		}
		return nil
	}
	tables := tablesByFold(stored)
	needed := tablesWithNeededRowIDs(stored, want)
	for i := range want.Tables {
		wanted := &want.Tables[i]
		table := tables[fold(wanted.Name)]
		if table == nil || wanted.Namespace != "" {
			continue
		}
		rows, err := tx.tableRows(ctx, table, wanted, needed[table.Name])
		if err := add(wanted.ID(), rows, err); err != nil {
			return nil, err
		}
	}
	objects := want.ObjectsByID()
	for i := range stored.Objects {
		object := &stored.Objects[i]
		if object.Kind != schema.VirtualTable || objects[object.ID()] == nil {
			continue
		}
		rows, err := tx.virtualRows(ctx, object)
		if err := add(object.ID().Name, rows, err); err != nil {
			return nil, err
		}
	}
	return contents, nil
}

// tableRows returns nil if the table has none of the wanted columns.
func (tx *transaction) tableRows(ctx context.Context, table, wanted *schema.Table, needsRowIDs bool) (rows *dialect.Rows, err error) {
	rows = &dialect.Rows{}
	read := selection{table: table.Name, origin: &row.Origin{File: tx.name, Sheet: table.Name}}
	for i := range wanted.Columns {
		column := findColumn(table, wanted.Columns[i].Name)
		if column == nil || wanted.Columns[i].Generated != "" {
			continue
		}
		read.columns = append(read.columns, column.Name)
		read.types = append(read.types, typed(column.Type))
		rows.Columns = append(rows.Columns, wanted.Columns[i].Name)
		if column.AutoIncrement {
			if rows.Counter, err = tx.Counter(ctx, table, column); err != nil {
				return nil, err
			}
		}
	}
	if len(rows.Columns) == 0 {
		return nil, nil
	}
	if rows.Size, rows.RowIDs.Gaps, err = tx.measure(ctx, table); err != nil {
		return nil, err
	}
	rows.RowIDs.Needed = needsRowIDs
	if rows.RowIDs.Gaps || needsRowIDs {
		read.rowID = hiddenRowID(table)
	}
	rows.Open = tx.opener(read, rows.Size)
	return rows, nil
}

// measure counts the rows, and reports whether they have hidden rowids that are not 1, 2, 3 and so on.
func (tx *transaction) measure(ctx context.Context, table *schema.Table) (count int64, gaps bool, err error) {
	from := " FROM main." + quote(table.Name)
	// Counting is quickest in an index, but one that has an application's collation cannot be opened.
	if count, err = tx.queryInt(ctx, "SELECT count(*)"+from); err != nil {
		count, err = tx.queryInt(ctx, "SELECT count(*)"+from+" NOT INDEXED")
	}
	rowID := hiddenRowID(table)
	if err != nil || rowID == "" || count == 0 {
		return count, false, err
	}
	found, err := tx.queryInt(ctx, fmt.Sprintf("SELECT (SELECT min(%s)%s NOT INDEXED) <> 1 OR (SELECT max(%[1]s)%[2]s NOT INDEXED) <> %d",
		rowID, from, count))
	return count, found != 0, err
}

// virtualRows returns nil for a virtual table that holds no rows of its own.
func (tx *transaction) virtualRows(ctx context.Context, object *schema.Object) (rows *dialect.Rows, err error) {
	v := parseVirtual(object.Definition)
	if v.isDerived() {
		return nil, nil
	}
	shape := v.shape(object.Name)
	rows = &dialect.Rows{Columns: shape.ColumnNames(), Virtual: &shape}
	if !v.keepsRows() {
		if v.module == "fts5" && tx.hasNoDocuments(ctx, object.Name) {
			return nil, nil
		}
		rows.Open = func(context.Context) (row.Reader, error) {
			return nil, fmt.Errorf("%s: %s does not give back its rows, so they cannot be copied; go without it with --exclude %s",
				tx.name, object.ID(), object.Name)
		}
		return rows, nil
	}
	read := selection{origin: &row.Origin{File: tx.name, Sheet: object.Name}, types: make([]func(row.Value) row.Value, len(rows.Columns))}
	read.table, read.columns = v.storage(object.Name)
	rows.Size, err = tx.queryInt(ctx, "SELECT count(*) FROM main."+quote(read.table))
	rows.Open = tx.opener(read, rows.Size)
	return rows, err
}

// hasNoDocuments reports whether the index of an FTS5 table is known to be empty.
func (tx *transaction) hasNoDocuments(ctx context.Context, name string) bool {
	used, err := tx.queryInt(ctx, "SELECT EXISTS (SELECT 1 FROM main."+quote(name+"_idx")+")")
	return err == nil && used == 0
}

// selection is what is read of a table.
type selection struct {
	table   string
	columns []string
	// types holds, for each column, what gives a stored value its type, or nil.
	types []func(row.Value) row.Value
	// rowID names the rowid if that is to be the line of a row.
	rowID  string
	origin *row.Origin
}

func (s selection) query() string {
	// The plus hides the declared type, by which the driver would parse dates.
	selected := spell.Each(s.columns, func(name string) string { return "+t." + quote(name) })
	if s.rowID != "" {
		selected = append(selected, "t."+s.rowID)
	}
	return "SELECT " + spell.List(selected) + " FROM main." + quote(s.table) + " t NOT INDEXED"
}

func (tx *transaction) opener(read selection, total int64) dialect.Opener {
	return func(ctx context.Context) (row.Reader, error) {
		if err := tx.usable(dialect.ReadOnly); err != nil {
			return nil, err
		}
		cursor, err := tx.stream(ctx, read.query())
		if err != nil {
			return nil, fmt.Errorf("%s: %w", read.origin.Place(0, -1), withAdvice(err))
		}
		return &tableReader{selection: read, total: total, ctx: ctx, tx: tx, cursor: cursor}, nil
	}
}

type tableReader struct {
	selection
	total int64

	ctx    context.Context
	tx     *transaction
	cursor rowSource
	// values holds the latest row, and its rowid if that is read.
	values []row.Value
	count  int64
	ended  bool
}

func (r *tableReader) Read(batch *row.Batch) error {
	if err := r.tx.usable(dialect.ReadOnly); err != nil {
		return err
	}
	batch.Reset(len(r.types), r.origin)
	for !r.ended && !batch.Full() {
		if err := r.readRow(batch); err != nil {
			r.ended = true
			if err := r.tx.afterReading(err); !errors.Is(err, io.EOF) {
				return fmt.Errorf("%s: %w", r.origin.Place(r.count+1, -1), err)
			}
		}
	}
	if batch.Len() == 0 {
		return io.EOF
	}
	batch.Progress = float64(r.count) / float64(max(r.total, r.count))
	return r.ctx.Err()
}

func (r *tableReader) readRow(batch *row.Batch) error {
	width := len(r.types)
	if r.values == nil {
		r.values = make([]row.Value, width, width+1)
		if r.rowID != "" {
			r.values = r.values[:width+1]
		}
	}
	if err := r.cursor.next(r.values); err != nil {
		return err
	}
	r.count++
	line := r.count
	if r.rowID != "" {
		line = r.values[width].Int()
	}
	values := batch.Add(line)
	for i, giveType := range r.types {
		if giveType == nil {
			values[i] = r.values[i]
		} else {
			values[i] = giveType(r.values[i])
		}
	}
	return nil
}

func (r *tableReader) Close() error {
	r.ended = true
	return r.cursor.Close()
}

// scanningSession is also a [relational.Scanner].
type scanningSession struct {
	session
	tx *transaction
}

// scanning lets a load compare rows as it reads them, if the connection gives
// them as they are stored. The driver would reinterpret dates.
func (tx *transaction) scanning(ctx context.Context, s session) relational.Session {
	probe, err := tx.stream(ctx, "SELECT 1")
	if _, exact := probe.(*native); err == nil && probe.Close() == nil && exact {
		return scanningSession{s, tx}
	}
	return s
}

func (s scanningSession) Scan(ctx context.Context, query string) (row.Reader, error) {
	cursor, err := s.stream(ctx, query)
	if err != nil {
		return nil, err
	}
	reader := &tableReader{ctx: ctx, tx: s.tx, cursor: cursor}
	for _, declared := range cursor.(*native).declaredTypes() {
		reader.types = append(reader.types, typed(parseType(declared)))
	}
	return reader, nil
}
