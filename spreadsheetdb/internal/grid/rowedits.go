package grid

import (
	"errors"
	"io"

	"github.com/schemactl/schemactl/row"
)

// RowEdits is a list of them, which is kept on disk once it is long. The zero value is ready.
type RowEdits struct {
	pile  row.Pile
	marks []byte
}

// Add appends a copy of an edit.
func (l *RowEdits) Add(edit *RowEdit) error {
	l.marks = append(l.marks[:0], make([]byte, len(edit.Values))...)
	for _, column := range edit.Columns {
		l.marks[column] = 1
	}
	return l.pile.Add(nil, edit.Line, edit.Values, row.NewBytes(l.marks))
}

// Len is the number of edits.
func (l *RowEdits) Len() int64 { return l.pile.Len() }

// Close deletes the edits.
func (l *RowEdits) Close() error { return l.pile.Close() }

// Each calls do with every edit, which lasts until it returns.
func (l *RowEdits) Each(do func(edit *RowEdit) error) error {
	c := l.Cursor()
	for c.Next() {
		if err := do(&c.Row); err != nil {
			return err
		}
	}
	return c.Err
}

// Keep lets a function change each edit, and removes those for which it returns false.
func (l *RowEdits) Keep(keep func(edit *RowEdit) bool) error {
	var kept RowEdits
	err := l.Each(func(edit *RowEdit) error {
		if !keep(edit) {
			return nil
		}
		return kept.Add(edit)
	})
	err = errors.Join(err, l.Close())
	*l = kept
	return err
}

// EditCursor is a pass over [RowEdits].
type EditCursor struct {
	// Row is the current edit.
	Row RowEdit
	// Err is set if the pass has ended early.
	Err error

	reader row.Reader
	batch  row.Batch
	next   int
	// atRow is set while Row is valid, and ended once there is no more.
	atRow, ended bool
}

// Cursor starts a pass.
func (l *RowEdits) Cursor() *EditCursor { return &EditCursor{reader: l.pile.Reader()} }

// Next moves to the next edit, and reports whether there is one.
func (c *EditCursor) Next() bool {
	for !c.ended && c.next == c.batch.Len() {
		c.next = 0
		err := c.reader.Read(&c.batch)
		c.ended = err != nil
		if !errors.Is(err, io.EOF) {
			c.Err = err
		}
	}
	c.atRow = !c.ended
	if c.ended {
		return false
	}
	values := c.batch.Row(c.next)
	width := len(values) - 1
	c.Row = RowEdit{Line: c.batch.Lines[c.next], Values: values[:width:width], Columns: c.Row.Columns[:0]}
	marks := values[width].Text()
	for column := range width {
		if marks[column] != 0 {
			c.Row.Columns = append(c.Row.Columns, column)
		}
	}
	c.next++
	return true
}

// MoveTo moves on to the first edit at or after a line, and reports whether there is one.
func (c *EditCursor) MoveTo(line int64) bool {
	for !c.ended && (!c.atRow || c.Row.Line < line) {
		c.Next()
	}
	return !c.ended
}
