package xlsx

import (
	"fmt"
	"slices"
	"strings"

	"github.com/xuri/excelize/v2"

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
)

// listRanges gives the cells that hold a column's choices.
type listRanges map[*grid.Column]string

func choicesOf(column *grid.Column) []string {
	if column.Type.Kind == schema.Boolean {
		return []string{"TRUE", "FALSE"}
	}
	choices := make([]string, len(column.Type.Values))
	for i, value := range column.Type.Values {
		choices[i] = grid.Escape(value, grid.ForCells)
	}
	return choices
}

func fitsFormula(choices []string) bool {
	return len(strings.Join(choices, ",")) <= longestList && !slices.ContainsFunc(choices, func(choice string) bool {
		return strings.ContainsAny(choice, ",;\"\n\t") || strings.ContainsAny(choice[:1], "=+-@ ") || strings.HasSuffix(choice, " ")
	})
}

func (w *Writer) writeLists() (listRanges, error) {
	name := listsSheet
	for slices.Contains(w.file.GetSheetList(), name) {
		name += "_"
	}
	ranges := listRanges{}
	var rows [][]row.Value
	for _, sheet := range w.written {
		for i := range sheet.outline.Columns {
			column := &sheet.outline.Columns[i]
			if choices := choicesOf(column); ranges[column] == "" && !fitsFormula(choices) {
				ranges[column] = cellRange(name, 1, int64(len(rows))+2, int64(len(rows)+len(choices))+1)
				for _, choice := range choices {
					rows = append(rows, []row.Value{row.NewText(choice)})
				}
			}
		}
	}
	if rows == nil {
		return nil, nil
	}
	return ranges, w.WriteSheet(&grid.Outline{Name: name, Columns: grid.TextColumns("choice"), Hidden: true}, row.FromRows(nil, rows...))
}

// addDropDown offers a column's choices. Another value gets only a warning: the
// person may be about to add it to the schema or to the other sheet.
func (w *Writer) addDropDown(sheet, letters string, column *grid.Column, lists listRanges, heights map[string]int64) error {
	list := excelize.NewDataValidation(true)
	list.Sqref = fmt.Sprintf("%s2:%[1]s%d", letters, excelize.TotalRows)
	switch choices, height := choicesOf(column), heights[column.Lookup.Sheet]; {
	case column.Ignored:
		return nil
	case lists[column] != "":
		list.SetSqrefDropList(xmltree.Escape(lists[column]))
	case len(choices) > 0:
		if err := list.SetDropList(choices); err != nil {
			return err
		}
	case height > 1 && height <= mostLookups+1:
		list.SetSqrefDropList(xmltree.Escape(cellRange(column.Lookup.Sheet, column.Lookup.Column, 2, height)))
	default:
		return nil
	}
	list.SetError(excelize.DataValidationErrorStyleWarning, "Not in the list", "This is not one of the column's values. Keep it anyway?")
	return w.file.AddDataValidation(sheet, list)
}
