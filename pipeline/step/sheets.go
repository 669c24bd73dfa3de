package step

import (
	"context"

	"github.com/schemactl/schemactl/dialect"
	"github.com/schemactl/schemactl/schema"
)

// Sheets is a source that has more than its schema declares, as a workbook may.
type Sheets interface {
	// Headers lists the columns of the table's sheet, or nil if it has none.
	Headers(ctx context.Context, table schema.Name) ([]string, error)
	// Infer returns the table that the sheet would be without a schema.
	Infer(ctx context.Context, table schema.Name) (*schema.Table, error)
}

// SheetsOf returns the source's own [Sheets], or else one that goes by its schema.
func SheetsOf(source dialect.Source) Sheets {
	if sheets, ok := source.(Sheets); ok {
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
	table, _ := tableOf(d.schema, name.String())
	return table, nil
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
