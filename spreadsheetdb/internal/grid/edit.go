package grid

import (
	"errors"
	"slices"

	"github.com/schemactl/schemactl/row"
)

// Editor writes a changed copy of a file, which keeps all that the changes do not concern. As a [Writer] it adds sheets.
// It may put off the work, and its errors, until it is finished.
type Editor interface {
	Writer
	// EditSheet changes a sheet, and returns the name that it ends with.
	EditSheet(edit *SheetEdit) (string, error)
	// RemoveSheet deletes a sheet.
	RemoveSheet(name string) error
}

// SheetEdit is the changes to the table on one sheet. Lines and cells are those of the file as it was read.
type SheetEdit struct {
	Sheet string
	// NewName is the name that the sheet takes if it can, or "".
	NewName string
	// Outline describes the table's columns.
	Outline *Outline
	// Cells holds the sheet's column, from 1, for each of the outline's. It is 0 for one that has to be added.
	Cells []int
	// Keys names the columns of a sheet of [Objects].
	Keys []string
	// Renamed lists the outline's columns whose headers are to be written anew.
	Renamed []int
	// Dropped lists the sheet's columns, from 1, that go.
	Dropped []int
	// Header is the line of the header, or 0 if the sheet has none. Last is that of the last row, or else of the header.
	Header, Last int64
	// Changed and Removed are in the order of their lines. Added rows go after Last.
	Changed, Added RowEdits
	Removed        []int64
	// Commas marks the outline's columns whose numbers are written with a decimal comma.
	Commas []bool
}

// RowEdit is the changes to one row.
type RowEdit struct {
	Line int64
	// Values holds the whole row, in the outline's order, and Columns lists those of them that are to be written.
	Values  []row.Value
	Columns []int
}

// PlaceColumns returns the sheet's column, from 1, for each of the outline's, with the new ones after a width.
func (e *SheetEdit) PlaceColumns(width int) []int {
	cells := make([]int, len(e.Cells))
	for i, cell := range e.Cells {
		if cell == 0 {
			width++
			cell = width
		}
		cells[i] = cell
	}
	return cells
}

// Close deletes the rows that were kept on disk.
func (e *SheetEdit) Close() error { return errors.Join(e.Changed.Close(), e.Added.Close()) }

// Changes is a pass over the changed and the removed rows.
type Changes struct {
	*EditCursor
	removed []int64
}

// Changes starts a pass.
func (e *SheetEdit) Changes() *Changes { return &Changes{e.Changed.Cursor(), e.Removed} }

// At returns the change to a line, which is nil if the row is removed. Lines must be asked for in order.
func (c *Changes) At(line int64) (change *RowEdit, edited bool) {
	if c.MoveTo(line) && c.Row.Line == line {
		return &c.Row, true
	}
	_, removed := slices.BinarySearch(c.removed, line)
	return nil, removed
}

// Concern reports whether any line from first to last is changed or removed.
func (c *Changes) Concern(first, last int64) bool {
	at, _ := slices.BinarySearch(c.removed, first)
	return at < len(c.removed) && c.removed[at] <= last || c.MoveTo(first) && c.Row.Line <= last
}

// NewRow returns the edit that writes every cell of a row.
func NewRow(line int64, values []row.Value) *RowEdit {
	edit := &RowEdit{Line: line, Values: values, Columns: make([]int, len(values))}
	for i := range values {
		edit.Columns[i] = i
	}
	return edit
}

// HeaderRow returns the edit that names the new and the renamed columns.
func (e *SheetEdit) HeaderRow() *RowEdit {
	edit := &RowEdit{Line: e.Header}
	for column, cell := range e.Cells {
		edit.Values = append(edit.Values, row.NewText(e.Outline.Columns[column].Name))
		if cell == 0 || slices.Contains(e.Renamed, column) {
			edit.Columns = append(edit.Columns, column)
		}
	}
	return edit
}

// Key returns the key that one of the outline's columns ends with, in a sheet of [Objects].
func (e *SheetEdit) Key(column int) string {
	if cell := e.Cells[column]; cell > 0 && !slices.Contains(e.Renamed, column) {
		return e.Keys[cell-1]
	}
	return e.Outline.Text(e.Outline.Columns[column].Name, ForRecords)
}

// DropsKey reports whether an old key goes.
func (e *SheetEdit) DropsKey(key string) bool {
	return slices.ContainsFunc(e.Dropped, func(cell int) bool { return e.Keys[cell-1] == key })
}

// RenamesKey returns the new name of an old key, if it gets one.
func (e *SheetEdit) RenamesKey(key string) (string, bool) {
	for _, column := range e.Renamed {
		if e.Keys[e.Cells[column]-1] == key {
			return e.Key(column), true
		}
	}
	return "", false
}
