package target

import (
	"bytes"
	"context"
	"encoding/binary"
	"hash/maphash"
	"slices"

	"github.com/schemactl/schemactl/dialect"
	"github.com/schemactl/schemactl/row"
	"github.com/schemactl/schemactl/schema"
	"github.com/schemactl/schemactl/spreadsheetdb/internal/book"
	"github.com/schemactl/schemactl/spreadsheetdb/internal/grid"
	"github.com/schemactl/schemactl/spreadsheetdb/internal/output"
	"github.com/schemactl/schemactl/spreadsheetdb/internal/schemasheet"
	"github.com/schemactl/schemactl/spreadsheetdb/internal/stage"
)

// A tableEdit is a table as the scratch database has it, beside its saved sheets. Of the rows that stay as they are, it
// holds only a hash each.
type tableEdit struct {
	table *schema.Table
	*stage.Table
	outline  *grid.Outline
	bindings []*book.Binding
	source   *dialect.Rows
	// hashes holds one for each saved row as it is now, in their order, or 0 if it is gone.
	hashes []uint64
	added  [][]row.Value
	// digest is of the rows as the sheets will have them.
	digest digest
	hasher maphash.Hash
}

func (s *saving) startEdit(ctx context.Context, table *schema.Table) (_ *tableEdit, err error) {
	columns := output.WritableColumns(table)
	e := &tableEdit{table: table, Table: s.stage.Table(table.ID()), outline: output.OutlineOf(table, columns, "")}
	if e.bindings, err = s.saved.sheetsOf(ctx, e.Saved); err != nil {
		return nil, err
	}
	e.source, err = s.stage.Rows(ctx, table, columns, true)
	return e, err
}

// eachStaged calls do with each row in the scratch database, and its position among the saved rows from 1, or 0 if it is new.
func (e *tableEdit) eachStaged(ctx context.Context, do func(number int, values []row.Value)) error {
	rows, err := e.source.Open(ctx)
	if err != nil {
		return err
	}
	width := len(e.outline.Columns)
	return row.Each(row.Prefetch(rows), func(batch *row.Batch) error {
		for i := range batch.Len() {
			do(int(batch.Row(i)[width].Int()), batch.Row(i)[:width])
		}
		return ctx.Err()
	})
}

// counterWatch returns a function to give every row to, and one that then records the table's counter. The rows say how
// far that is, unless the highest have been deleted.
func (s *saving) counterWatch(e *tableEdit) (see func(values []row.Value), record func()) {
	id := slices.IndexFunc(e.outline.Columns, func(c grid.Column) bool { return e.table.Column(c.Name).AutoIncrement })
	var highest int64
	see = func(values []row.Value) {
		if id >= 0 {
			highest = max(highest, values[id].Int())
		}
	}
	return see, func() {
		if id >= 0 && e.source.Counter > highest {
			s.relayout(e.table, func(layout *schemasheet.Layout) { layout.Counter = e.source.Counter })
		}
	}
}

// hash is the same for rows whose values are all the same by [sameValue]. It is never 0.
func (e *tableEdit) hash(values []row.Value) uint64 {
	var buffer [64]byte
	e.hasher.Reset()
	for _, v := range values {
		text := appendPlain(buffer[:0], v)
		_, _ = e.hasher.Write(binary.AppendUvarint(append(text, sortOf(v)), uint64(len(text)))) // it cannot fail
	}
	return e.hasher.Sum64() | 1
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

// compare returns the changes to the rows of each of the table's sheets. Among the changed are also the rows that the
// table's escapes matter to, with no columns to write.
func (s *saving) compare(ctx context.Context, e *tableEdit) ([]*grid.SheetEdit, error) {
	see, recordCounter := s.counterWatch(e)
	err := e.eachStaged(ctx, func(number int, values []row.Value) {
		see(values)
		if number == 0 {
			e.added = append(e.added, slices.Clone(values))
			return
		}
		e.hashes = append(e.hashes, make([]uint64, max(number-len(e.hashes), 0))...)
		e.hashes[number-1] = e.hash(values)
	})
	if err != nil {
		return nil, err
	}
	recordCounter()
	c := &comparison{tableEdit: e, again: e.addedByText(), differing: map[int]rowAt{}}
	for _, b := range e.bindings {
		header := b.Layout().Header.Last
		c.edits = append(c.edits, &grid.SheetEdit{Sheet: b.Sheet.Name, Outline: e.outline, Header: header, Last: header})
		c.positions = append(c.positions, e.savedPositions(b))
	}
	if err := c.readSaved(ctx, s.saved); err != nil {
		return nil, err
	}
	if len(c.differing) > 0 {
		err = e.eachStaged(ctx, func(number int, values []row.Value) {
			if at, differs := c.differing[number]; differs {
				c.change(at, values)
			}
		})
	}
	last := c.edits[len(c.edits)-1]
	last.Added = slices.DeleteFunc(e.added, func(values []row.Value) bool { return values == nil })
	for _, values := range last.Added {
		e.digest.add(values)
	}
	return c.edits, err
}

// A comparison finds the saved rows that differ from the staged ones.
type comparison struct {
	*tableEdit
	// edits and positions go by the table's sheets.
	edits     []*grid.SheetEdit
	positions [][]int
	again     map[string][]int
	// differing holds the rows whose new values are still to be read, by their numbers.
	differing map[int]rowAt
}

// rowAt is a place among the changed rows of one of the sheets.
type rowAt struct{ sheet, changed int }

func (c *comparison) readSaved(ctx context.Context, saved *savedBook) error {
	source, err := saved.Rows(ctx, c.Saved)
	if err != nil {
		return err
	}
	rows, err := source.Open(ctx)
	if err != nil {
		return err
	}
	number := 0
	before := make([]row.Value, len(c.outline.Columns))
	return row.Each(row.Prefetch(stage.Typed(rows, c.Saved, source.Columns)), func(batch *row.Batch) error {
		sheet := max(slices.IndexFunc(c.bindings, func(b *book.Binding) bool { return b.Sheet.Name == batch.Origin.Sheet }), 0)
		for i, line := range batch.Lines {
			for column, at := range c.positions[sheet] {
				before[column] = row.Value{}
				if at >= 0 {
					before[column] = batch.Row(i)[at]
				}
			}
			number++
			c.seeSaved(sheet, number, line, before)
		}
		return nil
	})
}

func (c *comparison) seeSaved(sheet, number int, line int64, before []row.Value) {
	edit := c.edits[sheet]
	edit.Last = line
	stays := number <= len(c.hashes) && c.hashes[number-1] != 0
	if stays && c.hashes[number-1] == c.hash(before) && !slices.Contains(c.positions[sheet], -1) && !c.escapesMatter(before) {
		c.digest.add(before)
		return
	}
	var again []row.Value
	if !stays {
		again = c.takeAdded(before)
	}
	if !stays && again == nil {
		edit.Removed = append(edit.Removed, line)
		return
	}
	at := rowAt{sheet, len(edit.Changed)}
	edit.Changed = append(edit.Changed, grid.RowEdit{Line: line, Values: slices.Clone(before)})
	if stays {
		c.differing[number] = at
	} else {
		c.change(at, again)
	}
}

// takeAdded returns an added row that equals a deleted one, or nil. A mirror deletes and adds the rows of a table with no
// key, and they then stay where they are.
func (c *comparison) takeAdded(before []row.Value) []row.Value {
	if len(c.again) == 0 {
		return nil
	}
	text := rowText(before)
	same := c.again[text]
	if len(same) == 0 {
		return nil
	}
	after := c.added[same[0]]
	c.added[same[0]] = nil
	c.again[text] = same[1:]
	return after
}

// change gives a saved row its new values, and lists the columns that differ.
func (c *comparison) change(at rowAt, after []row.Value) {
	edit := &c.edits[at.sheet].Changed[at.changed]
	for column, v := range after {
		before := edit.Values[column]
		isSaved := c.positions[at.sheet][column] >= 0
		if !isSaved || !sameValue(before, v) && (!before.IsNull() || !c.defaultsTo(column, v)) {
			edit.Values[column] = v
			edit.Columns = append(edit.Columns, column)
		}
	}
	c.digest.add(edit.Values)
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
	return a == b || sortOf(a) == sortOf(b) && bytes.Equal(appendPlain(nil, a), appendPlain(nil, b))
}

// sortOf tells apart the values that may be spelled alike and still differ.
func sortOf(v row.Value) byte {
	if v.IsNull() || v.Kind() == row.Text {
		return byte(v.Kind())
	}
	return byte(row.Int)
}

// appendPlain spells a value, and a decimal without the zeros that end it.
func appendPlain(to []byte, v row.Value) []byte {
	start := len(to)
	to = v.Append(to)
	if v.Kind() == row.Decimal && bytes.IndexByte(to[start:], '.') >= 0 {
		return bytes.TrimSuffix(bytes.TrimRight(to, "0"), []byte("."))
	}
	return to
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
		text = append(appendPlain(append(text, byte(v.Kind())), v), 0)
	}
	return string(text)
}
