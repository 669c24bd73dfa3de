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

// A rowEditor patches the rows of one sheet, in one document after another.
type rowEditor struct {
	*document
	*grid.SheetEdit
	changes *grid.Changes
	// cells holds the column, from 1, for each of the outline's.
	cells []int
}

// concerns takes the pieces in order, and reports whether one may change.
func (r *rowEditor) concerns(p piece) bool {
	if !p.whole && !p.bare && p.sheet != r.Sheet {
		return false
	}
	hasHeader := p.before == 0 || p.before < r.Header && r.Header <= p.through
	return hasHeader || !p.continues || len(r.Renamed)+len(r.Dropped) > 0 || r.changes.Concern(p.before+1, p.through)
}

func (r *rowEditor) edit(d *document) error {
	r.document = d
	sheet, _ := r.find(r.Sheet)
	if sheet.key != nil && r.NewName != "" && r.before == 0 {
		r.replace(r.start(sheet.key), r.end(sheet.key), string(appendScalar(nil, r.NewName)))
	}
	err := r.checkOwn(sheet.value)
	for i := 0; i < len(sheet.value.Content) && err == nil; i++ {
		node := sheet.value.Content[i]
		line := r.before + int64(i+1)
		switch change, edited := r.changes.At(line); {
		case line == r.Header:
			r.cells = r.PlaceColumns(len(resolve(node).Content))
			err = r.changeRow(node, r.HeaderRow())
		case change != nil:
			err = r.changeRow(node, change)
		case edited:
			err = r.checkUnused(node)
		case line > r.Header && len(r.Renamed)+len(r.Dropped) > 0:
			err = r.changeRow(node, new(grid.RowEdit))
		}
	}
	if err == nil {
		r.addAndRemove(sheet)
	}
	return cmp.Or(err, r.changes.Err)
}

func (r *rowEditor) addAndRemove(sheet entry) {
	list := sheet.value
	switch {
	case len(list.Content) == 0 && r.Added.Len() == 0:
	case len(list.Content) == 0 && sheet.key != nil && !isFlow(r.root):
		r.replace(r.skip(r.end(sheet.key), "")+len(":"), r.end(list), "")
		r.insertLines(r.end(list), r.newRows(r.indentAt(r.start(sheet.key))+"  ", false))
	case list.Kind == yaml.ScalarNode:
		r.setValue(sheet, " [")
		end := r.patches[len(r.patches)-1].to
		r.insert(end, "", r.newRows("", true))
		r.replace(end, end, "]")
	default:
		added := r.newRows(r.indentAt(r.body(list)), isFlow(list))
		isEmptied := !r.continues && int64(len(r.Removed)) == r.before+int64(len(list.Content)) && added == nil
		if sheet.key == nil && !isFlow(list) && isEmptied {
			added = joined([]string{"  []\n"}, "") // an empty file would not be a sheet
		}
		r.rearrange(list, func(position int) bool {
			_, removed := slices.BinarySearch(r.Removed, r.before+int64(position+1))
			return removed
		}, added)
	}
}

// newRows returns the added rows, if this is the end of the sheet.
func (r *rowEditor) newRows(indent string, flow bool) texts {
	if r.continues || r.Added.Len() == 0 {
		return nil
	}
	keys := make([][]byte, len(r.cells))
	for column := 0; column < len(keys) && r.Header == 0; column++ {
		keys[column] = appendScalar(nil, r.Key(column))
	}
	return func(write func(string)) error {
		comma := ""
		return r.Added.Each(func(added *grid.RowEdit) error {
			switch {
			case r.Header > 0 && flow:
				write(comma + r.listRow(added.Values))
			case r.Header > 0:
				write(indent + "- " + r.listRow(added.Values) + "\n")
			case flow:
				write(comma + flowRow(r.Outline, keys, added.Values))
			default:
				write(string(appendBlockRow(nil, r.Outline, indent, keys, added.Values)))
			}
			comma = ", "
			return nil
		})
	}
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
	separator := ""
	if isFlow(node) {
		separator = ", "
	}
	r.rearrange(node, isDropped, joined(added, separator))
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
