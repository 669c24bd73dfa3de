package yaml

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/schemactl/schemactl/row"
	"github.com/schemactl/schemactl/spreadsheetdb/internal/grid"
)

// A rowEditor patches the rows of one sheet.
type rowEditor struct {
	*editor
	*grid.SheetEdit
	// cells holds the column, from 1, for each of the outline's.
	cells []int
}

func (r *rowEditor) editRows(sheet entry) error {
	list := sheet.value
	width := slices.Max(r.Cells)
	if r.Header > 0 {
		width = len(resolve(list.Content[r.Header-1]).Content)
	}
	r.cells = r.PlaceColumns(width)
	changes := r.ChangesByLine()
	var err error
	for i, node := range list.Content {
		line := int64(i + 1)
		switch change, edited := changes[line]; {
		case line == r.Header:
			err = r.changeRow(node, r.HeaderRow())
		case change != nil:
			err = r.changeRow(node, change)
		case edited:
			err = r.checkUnused(node)
		case line > r.Header && len(r.Renamed)+len(r.Dropped) > 0:
			err = r.changeRow(node, new(grid.RowEdit))
		}
		if err != nil {
			return err
		}
	}
	r.addAndRemove(sheet)
	return nil
}

func (r *rowEditor) addAndRemove(sheet entry) {
	list := sheet.value
	switch {
	case len(list.Content) == 0 && len(r.Added) == 0:
	case len(list.Content) == 0 && sheet.key != nil && !isFlow(r.root):
		r.replace(r.skip(r.end(sheet.key), "")+len(":"), r.end(list), "")
		r.insertLines(r.end(list), strings.Join(r.newRows(r.indentAt(r.start(sheet.key))+"  ", false), ""))
	case list.Kind == yaml.ScalarNode:
		r.setValue(sheet, " ["+strings.Join(r.newRows("", true), ", ")+"]")
	default:
		added := r.newRows(r.indentAt(r.body(list)), isFlow(list))
		if sheet.key == nil && !isFlow(list) && len(r.Removed) == len(list.Content) && added == nil {
			added = []string{"  []\n"} // an empty file would not be a sheet
		}
		r.rearrange(list, func(position int) bool {
			_, removed := slices.BinarySearch(r.Removed, int64(position+1))
			return removed
		}, added)
	}
}

func (r *rowEditor) newRows(indent string, flow bool) []string {
	keys := make([][]byte, len(r.cells))
	for column := 0; column < len(keys) && r.Header == 0; column++ {
		keys[column] = appendScalar(nil, r.Key(column))
	}
	var rows []string
	for _, values := range r.Added {
		switch {
		case r.Header > 0 && flow:
			rows = append(rows, r.listRow(values))
		case r.Header > 0:
			rows = append(rows, indent+"- "+r.listRow(values)+"\n")
		case flow:
			rows = append(rows, flowRow(r.Outline, keys, values))
		default:
			rows = append(rows, string(appendBlockRow(nil, r.Outline, indent, keys, values)))
		}
	}
	return rows
}

func (r *rowEditor) listRow(values []row.Value) string {
	var cells []string
	for cell := 1; cell <= slices.Max(r.cells); cell++ {
		if column := slices.Index(r.cells, cell); column >= 0 {
			cells = append(cells, string(appendFlowCell(nil, r.Outline, column, values[column])))
		} else if !slices.Contains(r.Dropped, cell) {
			cells = append(cells, "null")
		}
	}
	return "[" + strings.Join(cells, ", ") + "]"
}

func (r *rowEditor) changeRow(node *yaml.Node, change *grid.RowEdit) error {
	if len(change.Columns)+len(r.Renamed)+len(r.Dropped) == 0 {
		return nil
	}
	if err := r.checkOwn(node); err != nil {
		return err
	}
	entries := entriesOf(node)
	isDropped := func(position int) bool {
		if key := entries[position].key; key != nil {
			return r.DropsKey(key.Value)
		}
		return slices.Contains(r.Dropped, position+1)
	}
	var err error
	keys := make([]string, len(entries))
	for position, e := range entries {
		if isDropped(position) {
			err = errors.Join(err, r.checkUnused(e.value))
		} else if e.key != nil {
			name, renamed := r.RenamesKey(e.key.Value)
			keys[position] = cmp.Or(name, e.key.Value)
			if renamed {
				r.replace(r.start(e.key), r.end(e.key), string(appendScalar(nil, name)))
			}
		}
	}
	added, setErr := r.setCells(node, entries, keys, change)
	r.rearrange(node, isDropped, added)
	return errors.Join(err, setErr)
}

// setCells replaces the values that a row has, and returns the entries that it lacks.
func (r *rowEditor) setCells(node *yaml.Node, entries []entry, keys []string, change *grid.RowEdit) (added []string, err error) {
	indent := r.indentAt(r.body(node))
	spell := func(column int, v row.Value) string {
		if isFlow(node) {
			return " " + string(appendFlowCell(nil, r.Outline, column, v))
		}
		return string(appendBlockCell(nil, r.Outline, column, indent, v))
	}
	add := func(lead, value string) {
		if isFlow(node) {
			added = append(added, strings.TrimPrefix(lead+value, "- "))
		} else {
			added = append(added, indent+lead+value+"\n")
		}
	}
	for _, column := range slices.SortedFunc(slices.Values(change.Columns), func(a, b int) int { return r.cells[a] - r.cells[b] }) {
		value := spell(column, change.Values[column])
		position := r.cells[column] - 1
		if node.Kind == yaml.MappingNode {
			position = slices.Index(keys, r.Key(column))
		}
		switch {
		case position >= 0 && position < len(entries):
			err = errors.Join(err, r.checkUnused(entries[position].value))
			r.setValue(entries[position], value)
		case node.Kind == yaml.MappingNode:
			add(string(appendScalar(nil, r.Key(column)))+":", value)
		default:
			for len(entries)+len(added) < position {
				add("-", " null")
			}
			add("-", value)
		}
	}
	return added, err
}
