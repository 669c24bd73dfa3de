// Package compose makes sources out of sources. [Concat] reads several as one,
// [Freeze] keeps the rows of one on disk, and [Map] changes a part of one.
//
// Each passes on whatever it does not mean to change: every field of
// [dialect.Contents] and [dialect.Rows], and the source's optional abilities.
package compose

import (
	"context"
	"fmt"
	"slices"

	"github.com/schemactl/schemactl/base/names"
	"github.com/schemactl/schemactl/dialect"
	"github.com/schemactl/schemactl/row"
	"github.com/schemactl/schemactl/schema"
)

// Name is what messages call a source.
func Name(source dialect.Source) string {
	if named, ok := source.(fmt.Stringer); ok {
		return named.String()
	}
	return "the source"
}

// Declared returns the schema that a source states, or nil if it would have to be inferred.
func Declared(ctx context.Context, source dialect.Source) (*schema.Schema, error) {
	if declarer, ok := source.(dialect.Declarer); ok {
		return declarer.Declared(ctx)
	}
	return source.Inspect(ctx)
}

// Identity returns the marks of the database that a source is, if it is one.
func Identity(ctx context.Context, source dialect.Source) ([]string, error) {
	if identifier, ok := source.(dialect.Identifier); ok {
		return identifier.Identity(ctx)
	}
	return nil, nil
}

// SheetsOf returns the source's own [dialect.Sheets], or else one that goes by its schema.
func SheetsOf(source dialect.Source) dialect.Sheets {
	if sheets, ok := source.(dialect.Sheets); ok {
		return sheets
	}
	return &declaredSheets{source: source}
}

// declaredSheets serves for a source whose schema says all there is.
type declaredSheets struct {
	source dialect.Source
	schema *schema.Schema
}

func (d *declaredSheets) Infer(ctx context.Context, name schema.Name) (_ *schema.Table, err error) {
	if d.schema == nil {
		if d.schema, err = d.source.Inspect(ctx); err != nil {
			return nil, err
		}
	}
	table := names.FindTable(d.schema, name.String())
	if table == nil {
		return nil, nil
	}
	return new(table.Clone()), nil
}

func (d *declaredSheets) Headers(ctx context.Context, name schema.Name) ([]string, error) {
	table, err := d.Infer(ctx, name)
	if table == nil {
		return nil, err
	}
	contents, err := d.source.Rows(ctx, &schema.Schema{Engine: d.schema.Engine, Tables: []schema.Table{*table}})
	if err != nil || contents.Tables[table.ID()] == nil {
		return nil, err
	}
	return contents.Tables[table.ID()].Columns, nil
}

// Each makes a pass over rows, and calls do with every batch.
func Each(ctx context.Context, open dialect.Opener, do func(*row.Batch) error) error {
	reader, err := open(ctx)
	if err != nil {
		return err
	}
	return row.Each(reader, func(batch *row.Batch) error {
		if err := ctx.Err(); err != nil {
			return err
		}
		return do(batch)
	})
}

// MapBatches passes every batch of the rows through a function, which newChange
// makes anew for each pass.
func MapBatches(rows *dialect.Rows, newChange func() func(*row.Batch) error) {
	for _, field := range rows.Openers() {
		open := *field
		if open == nil {
			continue
		}
		*field = func(ctx context.Context) (row.Reader, error) {
			reader, err := open(ctx)
			if err != nil {
				return nil, err
			}
			return row.Map(reader, newChange()), nil
		}
	}
}

// Arrange gives the rows these columns, in this order. One that they lack is [row.Absent].
func Arrange(rows *dialect.Rows, columns []string) {
	if slices.Equal(rows.Columns, columns) {
		return
	}
	positions := make([]int, len(columns))
	for i, name := range columns {
		positions[i] = slices.Index(rows.Columns, name)
	}
	rows.Columns = slices.Clone(columns)
	MapBatches(rows, func() func(*row.Batch) error { return row.Arranger(positions) })
}
