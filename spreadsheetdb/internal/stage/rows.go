package stage

import (
	"context"
	"errors"
	"io"
	"math"
	"slices"
	"strings"

	"github.com/schemactl/schemactl/dialect"
	"github.com/schemactl/schemactl/row"
	"github.com/schemactl/schemactl/schema"
)

// wrapped starts a number that the scratch database would change, kept as text.
const wrapped = "~"

func toScratch(t schema.Type, v row.Value) row.Value {
	inexact := v.Kind() == row.Decimal && !v.FitsFloat() ||
		v.Kind() == row.Float && (math.IsNaN(v.Float()) || v.Float() == 0 && math.Signbit(v.Float()))
	if inexact && t.Kind.IsNumber() {
		return row.NewText(wrapped + v.String())
	}
	return v
}

func fromScratch(t schema.Type, v row.Value) row.Value {
	if text, ok := strings.CutPrefix(v.Text(), wrapped); ok && t.Kind.IsNumber() {
		if text == "-0" {
			return row.NewFloat(math.Copysign(0, -1))
		}
		return row.NewText(text)
	}
	return v
}

// mapCells passes each value through change, with its column.
func mapCells(rows row.Reader, table *schema.Table, names []string, change func(schema.Type, row.Value) row.Value) row.Reader {
	types := make([]schema.Type, len(names))
	for i, name := range names {
		if column := table.Column(name); column != nil {
			types[i] = column.Type
		}
	}
	return row.Map(rows, func(batch *row.Batch) error {
		for i, v := range batch.Values {
			batch.Values[i] = change(types[i%batch.Width], v)
		}
		return nil
	})
}

// Typed returns the rows with their columns' types. At its end it fails with the
// cells that do not fit. A blank id is one: it might clash with a new row's.
func Typed(rows row.Reader, table *schema.Table, names []string) row.Reader {
	r := &typedReader{Reader: rows, table: table}
	for _, name := range names {
		column := table.Column(name)
		if column == nil {
			column = new(ordinal())
		}
		r.columns = append(r.columns, column)
		r.converters = append(r.converters, row.To(column.Type))
	}
	return r
}

type typedReader struct {
	row.Reader
	table      *schema.Table
	columns    []*schema.Column
	converters []row.Converter
	problems   row.Problems
}

func (r *typedReader) Read(batch *row.Batch) error {
	if err := r.Reader.Read(batch); errors.Is(err, io.EOF) && r.problems.Total > 0 {
		return r.problems.Err()
	} else if err != nil {
		return err
	}
	for i, v := range batch.Values {
		c := i % batch.Width
		converted, err := r.converters[c].Convert(v)
		if err == nil && v.IsNull() && r.columns[c].AutoIncrement {
			err = errors.New("is no id, and the rows of a target must have theirs")
		}
		batch.Values[i] = converted
		if err != nil {
			batch.Values[i] = row.Value{}
			r.problems.Add(row.Problem{
				Place: batch.Place(i/batch.Width, c), Table: r.table.ID().String(), Column: r.columns[c].Name,
				Value: v.String(), Message: v.Quoted() + " " + err.Error(),
			})
		}
	}
	return nil
}

// numberedRows returns a table's saved rows for its bare shadow, or nil.
func (s *Stage) numberedRows(ctx context.Context, t *Table) (*dialect.Rows, error) {
	saved, err := s.book.Rows(ctx, t.Saved)
	if err != nil || saved == nil {
		return nil, err
	}
	t.Counter = max(t.Counter, saved.Counter)
	width := len(saved.Columns)
	id := slices.IndexFunc(saved.Columns, func(name string) bool { return t.Saved.Column(name).AutoIncrement })
	positions := make([]int, width+1)
	for i := range width {
		positions[i] = i
	}
	open := func(ctx context.Context) (row.Reader, error) {
		rows, err := saved.Open(ctx)
		if err != nil {
			return nil, err
		}
		var number int64
		rows = mapCells(Typed(rows, t.Saved, saved.Columns), t.Saved, saved.Columns, toScratch)
		return row.Prefetch(row.Map(savedRows{rows}, func(batch *row.Batch) error {
			batch.Select(positions)
			for i := range batch.Len() {
				number++
				batch.Row(i)[width] = row.NewInt(number)
				if id >= 0 {
					t.Highest = max(t.Highest, batch.Row(i)[id].Int())
					t.Counter = max(t.Counter, t.Highest)
				}
			}
			return nil
		})), nil
	}
	return &dialect.Rows{Columns: append(slices.Clone(saved.Columns), ordinalColumn), Open: open}, nil
}

// savedRows keeps the target's own bad cells from being taken for the source's.
type savedRows struct{ row.Reader }

func (r savedRows) Read(batch *row.Batch) error {
	err := r.Reader.Read(batch)
	if problems, ok := errors.AsType[*row.Problems](err); ok {
		return errors.New("the target has cells that do not fit its own schema; mend them first:\n" + problems.Error())
	}
	return err
}

// shadowLoad is a load into the scratch database. current gives the name that a
// table has before the changes that the load goes with.
func (s *Stage) shadowLoad(load *dialect.Load, into, final *schema.Schema, current func(schema.Name) schema.Name) *dialect.Load {
	shadow := &dialect.Load{
		Schema: into, AllowEmpty: load.AllowEmpty, ProblemLimit: load.ProblemLimit, Digest: load.Digest, Reject: load.Reject,
	}
	if load.Log != nil {
		shadow.Log = newShadowLog(load)
	}
	tables := final.TablesByName()
	for _, given := range load.Tables {
		wrap := func(open func(context.Context) (row.Reader, error)) func(context.Context) (row.Reader, error) {
			if open == nil {
				return nil
			}
			return func(ctx context.Context) (row.Reader, error) {
				rows, err := open(ctx)
				if err != nil {
					return nil, err
				}
				return mapCells(rows, given.Table, given.Columns, toScratch), nil
			}
		}
		t := s.tables[current(given.Table.ID())]
		table := given
		table.Table = tables[shadowName(given.Table.ID())]
		table.Fresh = given.Fresh && t.Saved == nil
		table.Counter = max(given.Counter, t.Counter)
		for _, open := range table.Openers() {
			*open = wrap(*open)
		}
		shadow.Tables = append(shadow.Tables, table)
	}
	return shadow
}

// read returns some columns of a table of the scratch database, or nil if it is not there.
func (s *Stage) read(ctx context.Context, table *schema.Table, columns []string) (*dialect.Rows, error) {
	want := schema.Table{Name: shadowName(table.ID()).Name}
	for _, name := range columns {
		want.Columns = append(want.Columns, schema.Column{Name: name})
	}
	contents, err := s.tx.Rows(ctx, &schema.Schema{Tables: []schema.Table{want}})
	if err != nil || contents.Tables[want.ID()] == nil {
		return nil, err
	}
	rows := contents.Tables[want.ID()]
	open := rows.Open
	rows.Open = func(ctx context.Context) (row.Reader, error) {
		reader, err := open(ctx)
		if err != nil {
			return nil, err
		}
		origin := &row.Origin{Sheet: table.ID().String()}
		return row.Map(mapCells(reader, table, rows.Columns, fromScratch), func(batch *row.Batch) error {
			batch.Origin = origin
			return nil
		}), nil
	}
	return rows, nil
}

// Rows returns some columns of a table as they are now, with their types, or nil
// if it has no sheet. If numbered is set, each row of a table that has changed
// ends with its position among the saved rows, from 1, or with NULL if it is new.
func (s *Stage) Rows(ctx context.Context, table *schema.Table, columns []string, numbered bool) (rows *dialect.Rows, err error) {
	t := s.tables[table.ID()]
	if numbered {
		columns = append(slices.Clone(columns), ordinalColumn)
	}
	if t.copied {
		rows, err = s.read(ctx, table, columns)
	} else if t.Saved != nil {
		part := *table
		part.Columns = slices.DeleteFunc(slices.Clone(table.Columns),
			func(c schema.Column) bool { return !slices.Contains(columns, c.Name) })
		rows, err = s.book.Rows(ctx, &part)
	}
	if err != nil || rows == nil {
		return nil, err
	}
	open := rows.Open
	rows.Counter = max(rows.Counter, t.Counter)
	rows.Open = func(ctx context.Context) (row.Reader, error) {
		reader, err := open(ctx)
		if err != nil {
			return nil, err
		}
		return Typed(reader, table, rows.Columns), nil
	}
	return rows, nil
}
