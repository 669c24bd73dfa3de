package dialect

import (
	"context"

	"github.com/schemactl/schemactl/row"
	"github.com/schemactl/schemactl/schema"
)

// Static is a [Source] held in memory: a schema and, if wanted, rows.
type Static struct {
	Schema *schema.Schema
	Sheets []Sheet
}

// Sheet is the rows of one table of a [Static] source.
type Sheet struct {
	Table   schema.Name
	Columns []string
	Rows    [][]row.Value
}

// Inspect implements [Source].
func (s Static) Inspect(context.Context) (*schema.Schema, error) { return s.Schema.Clone(), nil }

// Rows implements [Source].
func (s Static) Rows(_ context.Context, want *schema.Schema) (*Contents, error) {
	contents := &Contents{Tables: map[schema.Name]*Rows{}}
	for _, sheet := range s.Sheets {
		if want.Table(sheet.Table) == nil {
			contents.Skipped = append(contents.Skipped, sheet.Table.String())
			continue
		}
		origin := &row.Origin{Sheet: sheet.Table.String()}
		contents.Tables[sheet.Table] = &Rows{
			Columns: sheet.Columns,
			Size:    int64(len(sheet.Rows)),
			Open:    func(context.Context) (row.Reader, error) { return row.FromRows(origin, sheet.Rows...), nil },
		}
	}
	return contents, nil
}
