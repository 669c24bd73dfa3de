package xlsx

import (
	"fmt"
	"slices"
	"strings"

	"github.com/schemactl/schemactl/row"
	"github.com/schemactl/schemactl/schema"
	"github.com/schemactl/schemactl/spreadsheetdb/internal/grid"
	"github.com/schemactl/schemactl/spreadsheetdb/internal/xmltree"
)

const (
	// listsSheet holds the choices that do not fit in a drop-down's own formula.
	listsSheet = "__schemactl_lists"
	// mostLookups is the size of a table that is still worth a drop-down.
	mostLookups = 300
	// longestList is Excel's limit on choices written out.
	longestList = 255

	// Another value gets only a warning: the person may be about to add it to the schema or to the other sheet.
	dropDown = `<dataValidation type="list" allowBlank="1" showErrorMessage="1" errorStyle="warning" errorTitle="Not in the list" ` +
		`error="This is not one of the column's values. Keep it anyway?" sqref="%s2:%[1]s%d"><formula1>%s</formula1></dataValidation>`
)

// choices says where the values for the drop-downs are.
type choices struct {
	// listed gives the cells that hold a column's choices, and heights the last line of each sheet.
	listed  map[*grid.Column]string
	heights map[string]int64
}

func choicesOf(column *grid.Column) []string {
	if column.Type.Kind == schema.Boolean {
		return []string{"TRUE", "FALSE"}
	}
	values := make([]string, len(column.Type.Values))
	for i, value := range column.Type.Values {
		values[i] = grid.Escape(value, grid.ForCells)
	}
	return values
}

func fitsFormula(values []string) bool {
	return len(strings.Join(values, ",")) <= longestList && !slices.ContainsFunc(values, func(value string) bool {
		return strings.ContainsAny(value, ",;\"\n\t") || strings.ContainsAny(value[:1], "=+-@ ") || strings.HasSuffix(value, " ")
	})
}

// writeLists adds a hidden sheet for the choices that need one.
func (w *Writer) writeLists() (*choices, error) {
	name := listsSheet
	for w.pack.position(name) >= 0 || slices.ContainsFunc(w.written, func(s *writtenSheet) bool { return s.name == name }) {
		name += "_"
	}
	c := &choices{listed: map[*grid.Column]string{}, heights: make(map[string]int64, len(w.written))}
	var rows [][]row.Value
	for _, sheet := range w.written {
		c.heights[sheet.name] = sheet.lines
		for i := range sheet.outline.Columns {
			column := &sheet.outline.Columns[i]
			if values := choicesOf(column); c.listed[column] == "" && !fitsFormula(values) {
				c.listed[column] = cellRange(name, 1, int64(len(rows))+2, int64(len(rows)+len(values))+1)
				for _, value := range values {
					rows = append(rows, []row.Value{row.NewText(value)})
				}
			}
		}
	}
	if rows == nil {
		return c, nil
	}
	return c, w.WriteSheet(&grid.Outline{Name: name, Columns: grid.TextColumns("choice"), Hidden: true}, row.FromRows(nil, rows...))
}

// formulaFor returns where a column's drop-down gets its values, or "" if it has none.
func (c *choices) formulaFor(column *grid.Column) string {
	values := choicesOf(column)
	switch height := c.heights[column.Lookup.Sheet]; {
	case column.Ignored:
		return ""
	case c.listed[column] != "":
		return c.listed[column]
	case len(values) > 0:
		return `"` + strings.Join(values, ",") + `"`
	case height > 1 && height <= mostLookups+1:
		return cellRange(column.Lookup.Sheet, column.Lookup.Column, 2, height)
	default:
		return ""
	}
}

// dropDowns returns the XML of those of a sheet.
func (c *choices) dropDowns(outline *grid.Outline) string {
	var lists []string
	for i := range outline.Columns {
		if source := c.formulaFor(&outline.Columns[i]); source != "" {
			lists = append(lists, fmt.Sprintf(dropDown, row.ColumnLetters(i+1), grid.MaxLines, xmltree.Escape(source)))
		}
	}
	if lists == nil {
		return ""
	}
	return fmt.Sprintf(`<dataValidations count="%d">%s</dataValidations>`, len(lists), strings.Join(lists, ""))
}
