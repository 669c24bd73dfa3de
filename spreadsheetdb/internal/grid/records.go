package grid

import (
	"errors"
	"fmt"

	"github.com/schemactl/schemactl/row"
)

// Records builds a sheet out of the rows of JSON or YAML, which are all objects
// or all lists. Rows are numbered from 1 by their place in the sheet.
type Records struct {
	sheet  *Sheet
	stored *Stored
	cells  []row.Value
	// next is the column after the last one set, since keys keep their order.
	next    int
	columns map[string]int
	// setIn holds the row in which each column was last set.
	setIn []int64
}

// NewRecords adds an empty sheet to a book. With no name it takes the file's.
func NewRecords(book *Book, store *Store, name string, nameless bool) *Records {
	r := &Records{stored: store.NewSheet(), columns: make(map[string]int)}
	r.sheet = &Sheet{Name: name, Nameless: nameless, Shape: Objects, Open: r.stored.Open}
	book.Sheets = append(book.Sheets, r.sheet)
	return r
}

// Len is the number of rows that have ended.
func (r *Records) Len() int64 { return r.stored.Len() }

// Fail puts the place of the current row before an error.
func (r *Records) Fail(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s: %w", row.Place{Sheet: r.sheet.Name, Row: r.Len() + 1}, err)
}

// The errors for JSON or YAML that is not a workbook.
var (
	ErrNoSheets = errors.New("a workbook is a list of rows, or a map from sheet names to lists of rows, and this file is neither")
	ErrNotRow   = errors.New("a row is an object, or a list below a header row, not a single value")
)

// Begin starts a row of [Objects] or [Lists].
func (r *Records) Begin(shape Shape) error {
	if r.Len() > 0 && shape != r.sheet.Shape {
		return errors.New("the rows of a sheet are all objects or all lists, not both")
	}
	r.sheet.Shape = shape
	r.cells = r.cells[:0]
	r.next = 0
	return nil
}

// Column returns the column of a key in the current object.
func (r *Records) Column(key []byte) (int, error) {
	keys := r.sheet.Keys
	column := r.next
	if column >= len(keys) || keys[column] != string(key) {
		var known bool
		if column, known = r.columns[string(key)]; !known {
			if column = len(keys); column == MaxColumns {
				return 0, ErrTooWide
			}
			r.sheet.Keys = append(r.sheet.Keys, string(key))
			r.setIn = append(r.setIn, 0)
			r.columns[r.sheet.Keys[column]] = column
		}
	}
	if r.setIn[column] > r.Len() {
		return 0, fmt.Errorf("the key %q is given twice", string(key))
	}
	r.setIn[column] = r.Len() + 1
	r.next = column + 1
	return column, nil
}

// Set puts a value in a column, from 0, of the current row.
func (r *Records) Set(column int, v row.Value) error {
	switch {
	case column >= MaxColumns:
		return ErrTooWide
	case len(v.Text()) > MaxCell:
		return ErrTooLong
	}
	r.cells = Put(r.cells, column, v)
	return nil
}

// End ends the current row.
func (r *Records) End() error { return r.stored.Add(r.Len()+1, r.cells) }

// Finish ends the sheet.
func (r *Records) Finish() error {
	r.sheet.Size = r.Len() * int64(max(len(r.sheet.Keys), len(r.cells)))
	return r.stored.Finish()
}
