package sqlite

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/schemactl/schemactl/dialect"
	"github.com/schemactl/schemactl/dialect/kit/relational"
	"github.com/schemactl/schemactl/row"
	"github.com/schemactl/schemactl/schema"
)

func (tx *transaction) Rows(ctx context.Context, want *schema.Schema) (*dialect.Contents, error) {
	stored, err := tx.Inspect(ctx)
	if err != nil {
		return nil, err
	}
	contents := &dialect.Contents{Tables: map[schema.Name]*dialect.Rows{}, Engine: schema.SQLite}
	tables := tablesByFold(stored)
	for i := range want.Tables {
		wanted := &want.Tables[i]
		table := tables[fold(wanted.Name)]
		if table == nil || wanted.Namespace != "" {
			continue
		}
		if err := tx.addRows(ctx, contents, table, wanted); err != nil {
			return nil, err
		}
	}
	objects := want.ObjectsByID()
	for _, object := range stored.Objects {
		if object.Kind != schema.VirtualTable || objects[object.ID()] == nil {
			continue
		}
		if v := parseVirtual(object.Definition); v.keepsRows() {
			shape := v.shape(object.Name)
			if err := tx.addRows(ctx, contents, &shape, &shape); err != nil {
				return nil, err
			}
			contents.Virtual = append(contents.Virtual, shape)
		} else if !v.isDerived() {
			contents.Notes = append(contents.Notes, schema.NotCarried.OnObject(object.ID(), "it does not give back its rows, so they are not copied"))
		}
	}
	return contents, nil
}

func (tx *transaction) addRows(ctx context.Context, contents *dialect.Contents, table, wanted *schema.Table) error {
	rows, err := tx.tableRows(ctx, table, wanted)
	if err != nil {
		return fmt.Errorf("%s: %s: %w", tx.name, table.Name, err)
	}
	if len(rows.Columns) > 0 {
		contents.Tables[wanted.ID()] = rows
	}
	return nil
}

func (tx *transaction) tableRows(ctx context.Context, table, wanted *schema.Table) (rows *dialect.Rows, err error) {
	rows = &dialect.Rows{}
	var selected []string
	var types []func(row.Value) row.Value
	for i := range wanted.Columns {
		column := findColumn(table, wanted.Columns[i].Name)
		if column == nil || wanted.Columns[i].Generated != "" {
			continue
		}
		// The plus hides the declared type, by which the driver would parse dates.
		selected, types = append(selected, "+t."+quote(column.Name)), append(types, typed(column.Type))
		rows.Columns = append(rows.Columns, wanted.Columns[i].Name)
		if column.AutoIncrement {
			if rows.Counter, err = tx.Counter(ctx, table, column); err != nil {
				return nil, err
			}
		}
	}
	from := " FROM main." + quote(table.Name) + " t"
	rows.Size, err = tx.queryInt(ctx, "SELECT count(*)"+from)
	reader := tableReader{origin: &row.Origin{File: tx.name, Sheet: table.Name}, types: types, total: rows.Size}
	rows.Open = func(ctx context.Context) (row.Reader, error) {
		return reader.start(ctx, tx, "SELECT "+strings.Join(selected, ", ")+from+" NOT INDEXED")
	}
	return rows, err
}

type tableReader struct {
	origin *row.Origin
	types  []func(row.Value) row.Value
	total  int64

	ctx    context.Context
	tx     *transaction
	cursor rowSource
	line   int64
	ended  bool
}

func (r tableReader) start(ctx context.Context, tx *transaction, query string) (_ row.Reader, err error) {
	if err := tx.usable(dialect.ReadOnly); err != nil {
		return nil, err
	}
	if r.cursor, err = tx.stream(ctx, query); err != nil {
		return nil, fmt.Errorf("%s: %w", r.origin.Place(0, -1), err)
	}
	r.ctx, r.tx = ctx, tx
	return &r, nil
}

func (r *tableReader) Read(batch *row.Batch) error {
	if err := r.tx.usable(dialect.ReadOnly); err != nil {
		return err
	}
	batch.Reset(len(r.types), r.origin)
	for !r.ended && !batch.Full() {
		values := batch.Add(r.line + 1)
		if err := r.cursor.next(values); errors.Is(err, io.EOF) {
			r.ended = true
			batch.Keep(func(i int) bool { return batch.Lines[i] <= r.line })
			break
		} else if err != nil {
			return fmt.Errorf("%s: %w", r.origin.Place(r.line+1, -1), err)
		}
		r.line++
		for i, giveType := range r.types {
			if giveType != nil {
				values[i] = giveType(values[i])
			}
		}
	}
	if batch.Len() == 0 {
		return io.EOF
	}
	batch.Progress = float64(r.line) / float64(max(r.total, r.line))
	return r.ctx.Err()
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
