package target

import (
	"bytes"
	"cmp"
	"context"
	"encoding/binary"
	"hash/maphash"
	"slices"

	"github.com/schemactl/schemactl/dialect"
	"github.com/schemactl/schemactl/row"
	"github.com/schemactl/schemactl/row/spill"
	"github.com/schemactl/schemactl/schema"
	"github.com/schemactl/schemactl/spreadsheetdb/internal/book"
	"github.com/schemactl/schemactl/spreadsheetdb/internal/grid"
	"github.com/schemactl/schemactl/spreadsheetdb/internal/output"
	"github.com/schemactl/schemactl/spreadsheetdb/internal/schemasheet"
	"github.com/schemactl/schemactl/spreadsheetdb/internal/stage"
)

// A tableEdit is a table as the scratch database has it, beside its saved sheets.
type tableEdit struct {
	table *schema.Table
	*stage.Table
	outline  *grid.Outline
	bindings []*book.Binding
	source   *dialect.Rows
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
func (e *tableEdit) eachStaged(ctx context.Context, do func(number int64, values []row.Value) error) error {
	rows, err := e.source.Open(ctx)
	if err != nil {
		return err
	}
	width := len(e.outline.Columns)
	return row.Each(row.Prefetch(rows), func(batch *row.Batch) error {
		for i := range batch.Len() {
			if err := do(batch.Row(i)[width].Int(), batch.Row(i)[:width]); err != nil {
				return err
			}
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

// hash is the same for rows whose values are all the same by [sameValue].
func (e *tableEdit) hash(values []row.Value) uint64 {
	var buffer [64]byte
	e.hasher.Reset()
	for _, v := range values {
		text := appendPlain(buffer[:0], v)
		_, _ = e.hasher.Write(binary.AppendUvarint(append(text, sortOf(v)), uint64(len(text)))) // it cannot fail
	}
	return e.hasher.Sum64()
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
	c := &comparison{tableEdit: e}
	for _, b := range e.bindings {
		header := b.Layout().Header.Last
		c.edits = append(c.edits, &grid.SheetEdit{Sheet: b.Sheet.Name, Outline: e.outline, Header: header, Last: header})
		c.positions = append(c.positions, e.savedPositions(b))
	}
	s.edits = append(s.edits, c.edits...)
	added := &c.edits[len(c.edits)-1].Added
	newRow := grid.NewRow(0, make([]row.Value, len(e.outline.Columns)))
	// The scratch database gives its rows in the order of their keys.
	var sorter spill.Sorter
	defer sorter.Close()
	see, recordCounter := s.counterWatch(e)
	err := e.eachStaged(ctx, func(number int64, values []row.Value) error {
		see(values)
		if number > 0 {
			return sorter.Add(ctx, nil, number, values...)
		}
		if len(e.table.PrimaryKey) == 0 {
			c.again.hashes = append(c.again.hashes, e.hash(values))
		}
		newRow.Values = values
		return added.Add(newRow)
	})
	if err != nil {
		return nil, err
	}
	recordCounter()
	c.again.sort()
	c.staged = sorter.Sorted(ctx)
	c.hasStaged = c.staged.Next()
	if err := cmp.Or(c.readSaved(ctx, s.saved), c.staged.Err); err != nil {
		return nil, err
	}
	return c.edits, added.Keep(func(r *grid.RowEdit) bool {
		isNew := c.again.hashes == nil || !c.again.giveBack(e.hash(r.Values))
		if isNew {
			e.digest.add(r.Values)
		}
		return isNew
	})
}

// A comparison walks the saved rows beside the staged ones.
type comparison struct {
	*tableEdit
	// edits and positions go by the table's sheets.
	edits     []*grid.SheetEdit
	positions [][]int
	// staged is at the next saved row that stays, if hasStaged is set.
	staged    *spill.Cursor
	hasStaged bool
	// again holds the added rows of a table with no key. A mirror deletes and adds all its rows, and an added one that
	// equals a deleted one then stays where that is.
	again multiset
}

func (c *comparison) readSaved(ctx context.Context, saved *savedBook) error {
	source, err := saved.Rows(ctx, c.Saved)
	if err != nil {
		return err
	}
	rows, err := source.Open(ctx)
	if err != nil {
		return err
	}
	var number int64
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
			if err := c.seeSaved(sheet, number, line, before); err != nil {
				return err
			}
		}
		return nil
	})
}

// seeSaved gives a saved row its new values, and lists the columns that differ.
func (c *comparison) seeSaved(sheet int, number, line int64, values []row.Value) error {
	edit := c.edits[sheet]
	edit.Last = line
	stays := c.hasStaged && c.staged.Number == number
	after := values
	if stays {
		after = c.staged.Values
	} else if c.again.hashes == nil || !c.again.take(c.hash(values)) {
		edit.Removed = append(edit.Removed, line)
		return nil
	}
	change := grid.RowEdit{Line: line, Values: values}
	for column, v := range after {
		before := values[column]
		isSaved := c.positions[sheet][column] >= 0
		if !isSaved || !sameValue(before, v) && (!before.IsNull() || !c.defaultsTo(column, v)) {
			values[column] = v
			change.Columns = append(change.Columns, column)
		}
	}
	if stays {
		c.hasStaged = c.staged.Next()
	}
	c.digest.add(values)
	if change.Columns == nil && !c.escapesMatter(values) {
		return nil
	}
	return edit.Changed.Add(&change)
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
