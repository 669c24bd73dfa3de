package spreadsheetdb

import (
	"context"
	"slices"
	"strings"

	"github.com/schemactl/schemactl/base/names"
	"github.com/schemactl/schemactl/row"
	"github.com/schemactl/schemactl/schema"
	"github.com/schemactl/schemactl/spreadsheetdb/internal/grid"
	"github.com/schemactl/schemactl/spreadsheetdb/internal/local"
)

// A rewriting is one text sheet with its new rows. The columns that are not the
// table's keep their cells, and a CSV file its title and punctuation.
type rewriting struct {
	edit *tableEdit
	*binding
	name  string
	after map[int64][]row.Value
	added [][]row.Value
	// decimalComma is set if the saved numbers have one.
	decimalComma bool
}

func (r *rewriting) write(ctx context.Context, out *output) error {
	var title, rows [][]row.Value
	var lines []int64
	var titleEnd int64
	width := len(r.header.names)
	_, err := r.sheet.each(ctx, func(line int64, cells []row.Value) (bool, error) {
		r.decimalComma = r.decimalComma || line > r.header.line && r.hasDecimalComma(cells)
		values, known := r.after[line]
		if line < r.header.line {
			title = append(title, slices.Clone(cells))
			titleEnd = line
		} else if line > r.header.line && (values != nil || !known) {
			rows, lines = append(rows, slices.Clone(cells)), append(lines, line)
			for at := len(cells); at > width; at-- {
				if !cells[at-1].IsNull() {
					width = at
				}
			}
		}
		return true, nil
	})
	if err != nil {
		return err
	}
	if title != nil && titleEnd+1 < r.header.line {
		title = append(title, nil) // the blank row may be what shows it to be a title
	}
	cells, dropped := r.edit.cellsIn(r.binding, width)
	outline, medium := r.outline(cells, max(width, slices.Max(cells))), grid.ForRecords
	if r.sheet.Shape == grid.Fields {
		medium = grid.ForCSV
	}
	rows = append(rows, make([][]row.Value, len(r.added))...)
	for i := range rows {
		var values []row.Value
		if i < len(lines) {
			values = r.after[lines[i]]
		} else {
			values = r.added[i-len(lines)]
		}
		rows[i] = append(rows[i], make([]row.Value, max(len(outline.Columns)-len(rows[i]), 0))...)[:len(outline.Columns)]
		for column, v := range values {
			if medium == grid.ForCSV && r.edit.outline.Columns[column].Type.Kind == schema.Other {
				v = grid.MarkUntyped(v)
			}
			if v == rows[i][cells[column]-1] && !looksEscaped(v) {
				continue // as the person wrote it, even if that is a formula
			}
			if v.Kind() == row.Text || v.Kind() == row.Float && !grid.IsLiteral(v) {
				v = row.NewText(grid.Escape(v.String(), medium))
			}
			rows[i][cells[column]-1] = v
		}
		if values != nil && isAllNull(values) && medium == grid.ForCSV {
			rows[i][cells[0]-1] = row.NewText(grid.NullMarker)
		}
		rows[i] = without(rows[i], dropped)
	}
	for column, cell := range cells {
		outline.Columns[cell-1].Name = grid.Escape(outline.Columns[cell-1].Name, medium)
		outline.Columns[cell-1].Type = r.edit.outline.Columns[column].Type
	}
	outline.Columns, outline.Title = without(outline.Columns, dropped), title
	return out.writeAs(r.encoder(), outline, row.FromRows(nil, rows...))
}

// outline has the sheet's headers as they are spelled, with the new and renamed ones.
func (r *rewriting) outline(cells []int, width int) *grid.Outline {
	headers := append(slices.Clone(r.header.names), make([]string, width-len(r.header.names))...)
	for column, cell := range cells {
		if name := r.edit.outline.Columns[column].Name; names.Fold(headers[cell-1]) != names.Fold(name) {
			headers[cell-1] = name
		}
	}
	outline := &grid.Outline{Name: r.name, Columns: grid.TextColumns(headers...), Nest: true}
	for i := range outline.Columns {
		outline.Columns[i].Type.Kind = schema.JSON // the reader has made text of any nested value
	}
	return outline
}

func (r *rewriting) encoder() encoder {
	e, _ := encoderOf(r.sheet.File) // it has been read, so its format is known
	punctuation := r.sheet.Punctuation
	if r.sheet.Shape == grid.Fields {
		punctuation.DecimalComma = r.decimalComma
		e.punctuation = punctuation
	}
	return e
}

// hasDecimalComma reports whether a saved row has a number that only a comma can
// be the decimal mark of.
func (r *rewriting) hasDecimalComma(cells []row.Value) bool {
	for i, cell := range r.cells {
		if cell <= len(cells) && strings.Contains(cells[cell-1].Text(), ",") && r.edit.Saved.Column(r.columns[i]).Type.Kind.IsNumber() {
			if marks, _, _ := local.Marks(trim(cells[cell-1].Text())); marks == local.Comma {
				return true
			}
		}
	}
	return false
}

// without removes some columns, numbered from 1.
func without[T any](cells []T, columns []int) []T {
	kept := cells[:0]
	for i, cell := range cells {
		if !slices.Contains(columns, i+1) {
			kept = append(kept, cell)
		}
	}
	return kept
}
