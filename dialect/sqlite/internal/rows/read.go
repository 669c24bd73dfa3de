package rows

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/schemactl/schemactl/dialect"
	"github.com/schemactl/schemactl/dialect/kit/spell"
	"github.com/schemactl/schemactl/dialect/sqlite/internal/conn"
	"github.com/schemactl/schemactl/dialect/sqlite/internal/inspect"
	"github.com/schemactl/schemactl/dialect/sqlite/internal/syntax"
	"github.com/schemactl/schemactl/row"
	"github.com/schemactl/schemactl/schema"
)

// source reads the rows of a database.
type source struct{ *conn.Tx }

// Reader reads the tables of one transaction. The zero value is ready.
type Reader struct {
	// stored is the schema at a version of the catalog. It spares a caller who asks for one table at a time an inspection for each.
	stored  *schema.Schema
	version int64
}

func (r *Reader) schema(ctx context.Context, open *conn.Tx) (*schema.Schema, error) {
	version, err := open.QueryInt(ctx, "PRAGMA main.schema_version")
	if err != nil {
		return nil, fmt.Errorf("%s: %w", open.Name, err)
	}
	// A caller may roll back to a savepoint, after which a version is used again.
	if r.stored == nil || version != r.version || open.Borrowed() {
		r.stored, err = inspect.Schema(ctx, open)
		r.version = version
	}
	return r.stored, err
}

// Read implements [dialect.Source.Rows].
func (r *Reader) Read(ctx context.Context, open *conn.Tx, want *schema.Schema) (*dialect.Contents, error) {
	tx := source{open}
	contents := &dialect.Contents{Tables: map[schema.Name]*dialect.Rows{}, Exact: true, Engine: schema.SQLite}
	if err := tx.Usable(dialect.ReadOnly); err != nil || len(want.Tables)+len(want.Objects) == 0 {
		return contents, err
	}
	stored, err := r.schema(ctx, open)
	if err != nil {
		return nil, err
	}
	add := func(name schema.Name, rows *dialect.Rows, err error) error {
		if err != nil {
			return fmt.Errorf("%s: %s: %w", tx.Name, name, conn.WithAdvice(err))
		}
		if rows != nil {
			contents.Tables[name] = rows
		}
		return nil
	}
	tables := syntax.TablesByFold(stored)
	needed := inspect.TablesWithNeededRowIDs(stored, want)
	for i := range want.Tables {
		wanted := &want.Tables[i]
		table := tables[syntax.Fold(wanted.Name)]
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
func (tx source) tableRows(ctx context.Context, table, wanted *schema.Table, needsRowIDs bool) (rows *dialect.Rows, err error) {
	rows = &dialect.Rows{}
	for i := range wanted.Columns {
		column := syntax.FindColumn(table, wanted.Columns[i].Name)
		if column == nil || wanted.Columns[i].Generated != "" {
			continue
		}
		rows.Columns = append(rows.Columns, wanted.Columns[i].Name)
		if column.AutoIncrement {
			if rows.Counter, err = (session{Conn: tx.Conn}).Counter(ctx, table, column); err != nil {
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
	rows.Open = tx.opener(tx.selectionOf(table, rows), rows.Size)
	return rows, nil
}

func (tx source) selectionOf(table *schema.Table, rows *dialect.Rows) selection {
	read := selection{table: table.Name, origin: &row.Origin{File: tx.Name, Sheet: table.Name}}
	for _, name := range rows.Columns {
		column := syntax.FindColumn(table, name)
		read.columns = append(read.columns, column.Name)
		read.types = append(read.types, typeGiver(column.Type))
	}
	if rows.RowIDs.Gaps || rows.RowIDs.Needed {
		read.rowID = syntax.HiddenRowID(table)
	}
	return read
}

// measure counts the rows, and reports whether they have hidden rowids that are not 1, 2, 3 and so on.
func (tx source) measure(ctx context.Context, table *schema.Table) (count int64, gaps bool, err error) {
	from := " FROM main." + syntax.Quote(table.Name)
	// Counting is quickest in an index, but one that has an application's collation cannot be opened.
	if count, err = tx.QueryInt(ctx, "SELECT count(*)"+from); err != nil {
		count, err = tx.QueryInt(ctx, "SELECT count(*)"+from+" NOT INDEXED")
	}
	rowID := syntax.HiddenRowID(table)
	if err != nil || rowID == "" || count == 0 {
		return count, false, err
	}
	found, err := tx.QueryInt(ctx, fmt.Sprintf("SELECT (SELECT min(%s)%s NOT INDEXED) <> 1 OR (SELECT max(%[1]s)%[2]s NOT INDEXED) <> %d",
		rowID, from, count))
	return count, found != 0, err
}

// virtualRows returns nil for a virtual table that holds no rows of its own.
func (tx source) virtualRows(ctx context.Context, object *schema.Object) (rows *dialect.Rows, err error) {
	v := syntax.ParseVirtual(object.Definition)
	if v.IsDerived() {
		return nil, nil
	}
	shape := v.Shape(object.Name)
	rows = &dialect.Rows{Columns: shape.ColumnNames(), Virtual: &shape}
	if !v.KeepsRows() {
		if v.Module == "fts5" && tx.hasNoDocuments(ctx, object.Name) {
			return nil, nil
		}
		rows.Open = func(context.Context) (row.Reader, error) {
			return nil, fmt.Errorf("%s: %s does not give back its rows, so they cannot be copied; go without it with --exclude %s, "+
				"and then create it empty with sync",
				tx.Name, object.ID(), object.Name)
		}
		return rows, nil
	}
	read := selection{origin: &row.Origin{File: tx.Name, Sheet: object.Name}, types: make([]func(row.Value) row.Value, len(rows.Columns))}
	read.table, read.columns = v.Storage(object.Name)
	rows.Size, err = tx.QueryInt(ctx, "SELECT count(*) FROM main."+syntax.Quote(read.table))
	rows.Open = tx.opener(read, rows.Size)
	return rows, err
}

// hasNoDocuments reports whether the index of an FTS5 table is known to be empty.
func (tx source) hasNoDocuments(ctx context.Context, name string) bool {
	used, err := tx.QueryInt(ctx, "SELECT EXISTS (SELECT 1 FROM main."+syntax.Quote(name+"_idx")+")")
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
	// condition, if set, chooses the rows.
	condition string
}

func (s selection) query() string {
	// The plus hides the declared type, by which the driver would parse dates.
	selected := spell.Each(s.columns, func(name string) string { return "+t." + syntax.Quote(name) })
	if s.rowID != "" {
		selected = append(selected, "t."+s.rowID)
	}
	return "SELECT " + spell.List(selected) + " FROM main." + syntax.Quote(s.table) + " t NOT INDEXED" +
		spell.Around(" WHERE ", s.condition, "")
}

func (tx source) opener(read selection, total int64) dialect.Opener {
	return func(ctx context.Context) (row.Reader, error) {
		if err := tx.Usable(dialect.ReadOnly); err != nil {
			return nil, err
		}
		cursor, err := tx.Stream(ctx, read.query())
		if err != nil {
			return nil, fmt.Errorf("%s: %w", read.origin.Place(0, -1), conn.WithAdvice(err))
		}
		return &tableReader{selection: read, total: total, ctx: ctx, tx: tx.Tx, cursor: cursor}, nil
	}
}

type tableReader struct {
	selection
	total int64

	ctx    context.Context
	tx     *conn.Tx
	cursor conn.RowSource
	// values holds the latest row, and its rowid if that is read.
	values []row.Value
	count  int64
	ended  bool
}

func (r *tableReader) Read(batch *row.Batch) error {
	if err := r.tx.Usable(dialect.ReadOnly); err != nil {
		return err
	}
	batch.Reset(len(r.types), r.origin)
	for !r.ended && !batch.Full() {
		if err := r.readRow(batch); err != nil {
			r.ended = true
			if err := r.tx.AfterReading(err); !errors.Is(err, io.EOF) {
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
	if err := r.cursor.Next(r.values); err != nil {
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
