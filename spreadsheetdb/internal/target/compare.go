package target

import (
	"context"
	"slices"
	"strings"

	"github.com/schemactl/schemactl/row"
	"github.com/schemactl/schemactl/schema"
	"github.com/schemactl/schemactl/spreadsheetdb/internal/book"
	"github.com/schemactl/schemactl/spreadsheetdb/internal/grid"
	"github.com/schemactl/schemactl/spreadsheetdb/internal/output"
	"github.com/schemactl/schemactl/spreadsheetdb/internal/schemasheet"
	"github.com/schemactl/schemactl/spreadsheetdb/internal/stage"
)

// A tableEdit is what a table's sheets are to hold. It is all in memory.
type tableEdit struct {
	table *schema.Table
	*stage.Table
	outline  *grid.Outline
	bindings []*book.Binding
	// kept holds each saved row as it is now, in their order, or nil if it is gone.
	kept  [][]row.Value
	added [][]row.Value
}

// readEdit reads a table from the scratch database.
func (s *saving) readEdit(ctx context.Context, table *schema.Table) (_ *tableEdit, err error) {
	columns := output.WritableColumns(table)
	e := &tableEdit{table: table, Table: s.stage.Table(table.ID()), outline: output.OutlineOf(table, columns, "")}
	if e.bindings, err = s.saved.sheetsOf(ctx, e.Saved); err != nil {
		return nil, err
	}
	source, err := s.stage.Rows(ctx, table, columns, true)
	if err != nil {
		return nil, err
	}
	rows, err := source.Open(ctx)
	if err != nil {
		return nil, err
	}
	id := slices.IndexFunc(columns, func(name string) bool { return table.Column(name).AutoIncrement })
	var highest int64
	err = row.Each(rows, func(batch *row.Batch) error {
		for i := range batch.Len() {
			values := slices.Clone(batch.Row(i)[:len(columns)])
			if id >= 0 {
				highest = max(highest, values[id].Int())
			}
			number := batch.Row(i)[len(columns)]
			if number.IsNull() {
				e.added = append(e.added, values)
				continue
			}
			e.kept = append(e.kept, make([][]row.Value, max(int(number.Int())-len(e.kept), 0))...)
			e.kept[number.Int()-1] = values
		}
		return nil
	})
	// The rows say how far the counter is, unless the highest have been deleted.
	if id >= 0 && source.Counter > highest {
		s.relayout(table, func(layout *schemasheet.Layout) { layout.Counter = source.Counter })
	}
	return e, err
}

// savedPositions returns where each of the outline's columns is in a batch of a sheet's saved rows, or -1.
func (e *tableEdit) savedPositions(b *book.Binding) []int {
	positions := make([]int, len(e.outline.Columns))
	for i, column := range e.outline.Columns {
		positions[i] = -1
		if saved, ok := e.SavedColumns[column.Name]; ok && !b.Layout().Empty {
			positions[i] = slices.Index(b.Columns, saved)
		}
	}
	return positions
}

// compare returns the changes to the rows of each of the table's sheets. Every row that stays is among the changed, with
// the columns that differ, if any.
func (s *saving) compare(ctx context.Context, e *tableEdit) ([]*grid.SheetEdit, error) {
	edits := make([]*grid.SheetEdit, len(e.bindings))
	for i, b := range e.bindings {
		edits[i] = &grid.SheetEdit{Sheet: b.Sheet.Name, Outline: e.outline, Header: b.Layout().Header.Last, Last: b.Layout().Header.Last}
	}
	source, err := s.saved.Rows(ctx, e.Saved)
	if err != nil {
		return nil, err
	}
	rows, err := source.Open(ctx)
	if err != nil {
		return nil, err
	}
	again := e.addedByText()
	number := 0
	err = row.Each(stage.Typed(rows, e.Saved, source.Columns), func(batch *row.Batch) error {
		at := max(slices.IndexFunc(e.bindings, func(b *book.Binding) bool { return b.Sheet.Name == batch.Origin.Sheet }), 0)
		edit := edits[at]
		positions := e.savedPositions(e.bindings[at])
		for i, line := range batch.Lines {
			number++
			edit.Last = line
			if after := e.rowAfter(number, batch.Row(i), again); after != nil {
				edit.Changed = append(edit.Changed, e.compareRow(line, batch.Row(i), after, positions))
			} else {
				edit.Removed = append(edit.Removed, line)
			}
		}
		return nil
	})
	edits[len(edits)-1].Added = slices.DeleteFunc(e.added, func(values []row.Value) bool { return values == nil })
	return edits, err
}

// rowAfter returns what becomes of a saved row, or nil if it goes. A row that was deleted and added again, as a mirror
// does to a table with no key, stays where it is.
func (e *tableEdit) rowAfter(number int, before []row.Value, again map[string][]int) []row.Value {
	if number <= len(e.kept) && e.kept[number-1] != nil {
		return e.kept[number-1]
	}
	if again == nil {
		return nil
	}
	text := rowText(before)
	same := again[text]
	if len(same) == 0 {
		return nil
	}
	after := e.added[same[0]]
	e.added[same[0]] = nil
	again[text] = same[1:]
	return after
}

func (e *tableEdit) compareRow(line int64, before, after []row.Value, positions []int) grid.RowEdit {
	edit := grid.RowEdit{Line: line, Values: after}
	for column, v := range after {
		at := positions[column]
		switch {
		case at >= 0 && before[at] == v:
		case at >= 0 && sameValue(before[at], v):
		case at >= 0 && before[at].IsNull() && e.defaultsTo(column, v):
			after[column] = row.Value{}
		default:
			edit.Columns = append(edit.Columns, column)
		}
	}
	return edit
}

// defaultsTo reports whether an empty cell stands for a value, both before and after the run.
func (e *tableEdit) defaultsTo(column int, v row.Value) bool {
	name := e.outline.Columns[column].Name
	for _, c := range []*schema.Column{e.table.Column(name), e.Saved.Column(e.SavedColumns[name])} {
		if c.Nullable || c.Default != (schema.Default{Kind: schema.Literal, Value: v.String()}) {
			return false
		}
	}
	return true
}

// sameValue reports whether a cell that holds one value would do for the other.
func sameValue(a, b row.Value) bool {
	return a.IsNull() == b.IsNull() && (a.Kind() == row.Text) == (b.Kind() == row.Text) && plainText(a) == plainText(b)
}

// plainText spells a decimal without the zeros that end it.
func plainText(v row.Value) string {
	text := v.String()
	if v.Kind() == row.Decimal && strings.Contains(text, ".") {
		return strings.TrimSuffix(strings.TrimRight(text, "0"), ".")
	}
	return text
}

// addedByText indexes the added rows of a table with no key.
func (e *tableEdit) addedByText() map[string][]int {
	if len(e.table.PrimaryKey) > 0 {
		return nil
	}
	index := map[string][]int{}
	for i, values := range e.added {
		text := rowText(values)
		index[text] = append(index[text], i)
	}
	return index
}

func rowText(values []row.Value) string {
	var text []byte
	for _, v := range values {
		text = append(append(append(text, byte(v.Kind())), plainText(v)...), 0)
	}
	return string(text)
}
