package output

import (
	"cmp"
	"slices"

	"github.com/schemactl/schemactl/row"
	"github.com/schemactl/schemactl/schema"
	"github.com/schemactl/schemactl/spreadsheetdb/internal/format"
	"github.com/schemactl/schemactl/spreadsheetdb/internal/grid"
	"github.com/schemactl/schemactl/spreadsheetdb/internal/schemasheet"
)

// usualProperties get columns of their own where rows are cells, so that nobody has to edit JSON.
var usualProperties = []string{"type", "length", "precision", "scale", "nullable", "auto_increment", "default", "comment"}

// WriteSchema adds `__schema`.
func (o *Output) WriteSchema(document *schemasheet.Document) error {
	outline, rows := SchemaSheet(schemasheet.Encode(document), o.Format)
	return o.WriteSheet(outline, row.FromRows(nil, rows...))
}

// SchemaSheet lays out a new `__schema` for a format.
func SchemaSheet(entries []schemasheet.Entry, f *format.Format) (*grid.Outline, [][]row.Value) {
	nested := f.Text && f.Medium == grid.ForRecords
	spread := usualProperties
	if nested || f.Typed {
		spread = nil
	}
	rows := schemasheet.Cells(entries, spread...)
	const properties = 2
	for i, cells := range rows {
		// The longest cell goes last, where it has room to show.
		rows[i] = slices.Concat(cells[:properties], cells[properties+1:], cells[properties:properties+1])
	}
	return SchemaOutline(rows[0], nested), rows[1:]
}

// SchemaOutline describes a `__schema` with a header from [schemasheet.Cells].
func SchemaOutline(header []row.Value, nested bool) *grid.Outline {
	kinds := map[string]schema.Kind{
		"length": schema.Integer, "precision": schema.Integer, "scale": schema.Integer,
		"nullable": schema.Boolean, "auto_increment": schema.Boolean,
	}
	outline := &grid.Outline{Name: schemasheet.Name}
	for _, cell := range header {
		name := cell.Text()
		outline.Columns = append(outline.Columns, grid.Column{
			Name: name, Type: schema.Type{Kind: cmp.Or(kinds[name], schema.Text)},
			Key: name == "name", Nested: nested && name == "properties",
		})
	}
	return outline
}
