package grid

import (
	"cmp"
	"context"
	"errors"
	"io"

	"github.com/schemactl/schemactl/row"
)

// heldValues is how many values a store keeps in memory, so that small sheets
// need no file each.
const heldValues = 512 << 10

// Store keeps the rows of sheets that have been parsed, so that no file is
// parsed twice. The zero value is ready.
type Store struct {
	held   int
	sheets []*Stored
}

// Stored is the rows of one sheet in a [Store].
type Stored struct {
	// Merged is handed to the cursors.
	Merged []Range

	store *Store
	spool row.Spool
	// tail holds the rows that are not in the spool.
	tail    row.Batch
	rows    int64
	vacancy Vacancy
}

// NewSheet adds a sheet with no rows.
func (s *Store) NewSheet() *Stored {
	sheet := &Stored{store: s}
	s.sheets = append(s.sheets, sheet)
	return sheet
}

// Close deletes the rows.
func (s *Store) Close() error {
	var err error
	for _, sheet := range s.sheets {
		err = errors.Join(err, sheet.spool.Close())
	}
	s.sheets = nil
	return err
}

// Len is the number of rows.
func (s *Stored) Len() int64 { return s.rows }

// Add appends a row. It is read back with NULLs after it, or without those that
// end it.
func (s *Stored) Add(line int64, cells []row.Value) error {
	if err := s.vacancy.Add(cells, s.tail.Width); err != nil {
		return err
	}
	if s.tail.Full() {
		if err := s.flush(); err != nil {
			return err
		}
	}
	if len(cells) > s.tail.Width {
		narrow := s.tail
		s.tail = row.Batch{Width: len(cells)}
		for i, line := range narrow.Lines {
			if s.tail.Full() {
				if err := s.flush(); err != nil {
					return err
				}
			}
			copy(s.tail.Add(line), narrow.Row(i))
		}
	}
	copy(s.tail.Add(line), cells)
	s.rows++
	return nil
}

func (s *Stored) flush() error {
	err := s.spool.Write(&s.tail)
	s.tail.Reset(s.tail.Width, nil)
	return err
}

// Finish ends the adding of rows.
func (s *Stored) Finish() error {
	if size := cap(s.tail.Values) + textBytes(s.tail.Values)/32; s.spool.Len() == 0 && s.store.held+size <= heldValues {
		s.store.held += size
		return nil
	}
	err := s.flush()
	s.tail = row.Batch{}
	return err
}

func textBytes(values []row.Value) int {
	total := 0
	for _, v := range values {
		total += len(v.Text())
	}
	return total
}

// Open starts a pass over the rows of a finished sheet.
func (s *Stored) Open(context.Context, Pass) (Cursor, error) {
	return &storedCursor{sheet: s, spool: s.spool.Reader(), batch: s.tail}, nil
}

type storedCursor struct {
	sheet *Stored
	spool row.Reader
	batch row.Batch
	next  int
	given int64
	cells []row.Value
}

func (c *storedCursor) Next() (int64, []row.Value, error) {
	if c.given == c.sheet.rows {
		return 0, nil, io.EOF
	}
	if c.next == c.batch.Len() {
		if err := c.spool.Read(&c.batch); err != nil {
			return 0, nil, err
		}
		c.next = 0
	}
	cells := c.batch.Row(c.next)
	for len(cells) > 0 && cells[len(cells)-1].IsNull() {
		cells = cells[:len(cells)-1]
	}
	c.cells = append(c.cells[:0], cells...) // the caller may change them
	c.next++
	c.given++
	return c.batch.Lines[c.next-1], c.cells, nil
}

func (c *storedCursor) Progress() float64 { return float64(c.given) / float64(max(c.sheet.rows, 1)) }
func (c *storedCursor) Merged() []Range   { return c.sheet.Merged }
func (c *storedCursor) Close() error      { return c.spool.Close() }

// Copy returns a cursor that adds each row of another to the sheet, and finishes the sheet at its end.
func (s *Stored) Copy(from Cursor) Cursor { return &copyingCursor{Cursor: from, to: s} }

type copyingCursor struct {
	Cursor
	to *Stored
}

func (c *copyingCursor) Next() (int64, []row.Value, error) {
	line, cells, err := c.Cursor.Next()
	switch {
	case err == nil:
		err = c.to.Add(line, cells)
	case errors.Is(err, io.EOF):
		c.to.Merged = c.Merged()
		err = cmp.Or(c.to.Finish(), err)
	}
	return line, cells, err
}
