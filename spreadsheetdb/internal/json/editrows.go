package json

import (
	"cmp"
	"slices"

	"github.com/schemactl/schemactl/row"
	"github.com/schemactl/schemactl/schema"
	"github.com/schemactl/schemactl/spreadsheetdb/internal/grid"
)

// A rowEditor changes the rows of one sheet.
type rowEditor struct {
	*grid.SheetEdit
	changes *grid.Changes
	// cells holds the column, from 1, for each of the outline's.
	cells []int
}

// changeText takes the rows in order, and returns "" for one that is removed.
func (r *rowEditor) changeText(line int64, text string) (string, error) {
	change, edited := r.changes.At(line)
	switch {
	case edited && change == nil:
		return "", nil
	case line < r.Header, change == nil && line > r.Header && len(r.Renamed)+len(r.Dropped) == 0:
		return text, nil
	}
	cells, err := cut(text)
	if err != nil {
		return "", err
	}
	if line == r.Header {
		r.cells = r.PlaceColumns(len(cells.items))
		change = r.HeaderRow()
	}
	r.change(cells, cmp.Or(change, new(grid.RowEdit)))
	return cells.String(), nil
}

func (r *rowEditor) newText(added *grid.RowEdit) string {
	cells := &container{opening: "{", closing: "}"}
	if r.Header > 0 {
		cells = &container{opening: "[", closing: "]"}
	}
	r.change(cells, added)
	return cells.String()
}

func (r *rowEditor) change(cells *container, change *grid.RowEdit) {
	if cells.isObject() {
		r.changeObject(cells, change)
		return
	}
	for _, column := range change.Columns {
		for len(cells.items) < r.cells[column] {
			cells.add("", "null")
		}
		cells.items[r.cells[column]-1].value = r.spell(column, change.Values[column])
	}
	cells.keep(func(position int, _ item) bool { return !slices.Contains(r.Dropped, position+1) })
}

func (r *rowEditor) changeObject(members *container, change *grid.RowEdit) {
	members.keep(func(_ int, it item) bool { return !r.DropsKey(it.name) })
	for i := range members.items {
		if name, renamed := r.RenamesKey(members.items[i].name); renamed {
			members.items[i].rename(name)
		}
	}
	for _, column := range change.Columns {
		value := r.spell(column, change.Values[column])
		if member := members.find(r.Key(column)); member != nil {
			member.value = value
		} else {
			members.add(r.Key(column), value)
		}
	}
}

// spell writes the text of a JSON column as the value itself, where that reads back the same.
func (r *rowEditor) spell(column int, v row.Value) string {
	if r.Outline.Columns[column].Type.Kind == schema.JSON && v.Kind() == row.Text && isCompact(v.Text()) {
		return v.Text()
	}
	return string(appendValue(nil, r.Outline, &r.Outline.Columns[column], v))
}
