package row

import (
	"errors"
	"io"
	"slices"
)

// A batch is full at this many values, or at about this many bytes of text,
// so that memory depends on neither the width of a table nor its length.
const (
	batchValues = 16 << 10
	batchBytes  = 1 << 20
	packedBytes = 256 << 10
)

// Batch is a run of rows from one origin. Its storage is reused from one Read
// to the next; the values in it are not, and may be kept.
type Batch struct {
	// Width is the number of values in a row.
	Width int
	// Values holds the rows one after another.
	Values []Value
	// Lines holds each row's number in its origin, from 1.
	Lines  []int64
	Origin *Origin
	// Progress is how much of the table has been read with this batch, from 0
	// to 1, or 0 if that is not known.
	Progress float64
	// Packed holds the rows in place of Values, with a Width of 0, if they come from a [Packer].
	Packed []byte

	bytes, measured int
}

// Reset empties the batch for rows of a width from an origin.
func (b *Batch) Reset(width int, origin *Origin) {
	*b = Batch{Width: width, Values: b.Values[:0], Lines: b.Lines[:0], Packed: b.Packed[:0], Origin: origin}
}

// IsPacked reports whether the batch has rows that are in their engine's own form.
func (b *Batch) IsPacked() bool { return len(b.Packed) > 0 }

// Len is the number of rows.
func (b *Batch) Len() int { return len(b.Lines) }

// Row returns row i, for reading or changing in place.
func (b *Batch) Row(i int) []Value { return b.Values[i*b.Width : (i+1)*b.Width : (i+1)*b.Width] }

// Add appends a row of NULLs and returns it to be filled, before the next Add.
func (b *Batch) Add(line int64) []Value {
	start := len(b.Values)
	if cap(b.Values)-start < b.Width {
		// Doubling copies less than append would, and stops at a full batch.
		b.Values = slices.Grow(b.Values, max(min(start, batchValues-start), 0)+b.Width)
	}
	b.Values = b.Values[:start+b.Width]
	clear(b.Values[start:])
	b.Lines = append(b.Lines, line)
	return b.Values[start:]
}

// Full reports whether the batch should be handed on.
func (b *Batch) Full() bool {
	if b.measured < len(b.Values) {
		b.bytes += textBytes(b.Values[b.measured:])
		b.measured = len(b.Values)
	}
	return max(len(b.Values), len(b.Lines)) >= batchValues || b.bytes >= batchBytes || len(b.Packed) >= packedBytes
}

// Keep removes the rows for which keep returns false. It asks in order.
func (b *Batch) Keep(keep func(i int) bool) {
	kept := 0
	for i := range b.Len() {
		if !keep(i) {
			continue
		}
		if kept != i {
			copy(b.Row(kept), b.Row(i))
			b.Lines[kept] = b.Lines[i]
		}
		kept++
	}
	b.Values = b.Values[:kept*b.Width]
	b.Lines = b.Lines[:kept]
	b.bytes, b.measured = 0, 0
}

// Select keeps the columns at these positions, in this order; -1 adds an [Absent]
// one. It leaves the origin as it is.
func (b *Batch) Select(positions []int) {
	picked := make([]Value, len(positions))
	kept := b.Values[:0]
	if len(positions) > b.Width {
		kept = make([]Value, 0, b.Len()*len(positions))
	}
	for i := range b.Len() {
		for at, position := range positions {
			if position < 0 {
				picked[at] = Absent()
			} else {
				picked[at] = b.Values[i*b.Width+position]
			}
		}
		kept = append(kept, picked...)
	}
	b.Values = kept
	b.Width = len(positions)
	b.bytes = 0
	b.measured = 0
}

// Place returns where a value of row i came from. A column of -1 means the row.
func (b *Batch) Place(i, column int) Place { return b.Origin.Place(b.Lines[i], column) }

// Reader yields the rows of one table.
type Reader interface {
	// Read resets the batch and fills it. At the end it returns io.EOF, and no
	// rows with it. A batch may be empty before the end.
	Read(*Batch) error
	Close() error
}

// Packer is a [Reader] of stored rows that can leave them in its engine's own form, for the same
// types on the same engine. A reader that wraps one is not one, so no step or mask can be passed by.
type Packer interface {
	Reader
	// Pack, before the first Read, makes every batch a packed one.
	Pack()
}

// Writer takes the rows of one table. It must not keep the batch.
type Writer interface {
	Write(*Batch) error
}

// Each calls do with every batch of the reader, and closes it.
func Each(r Reader, do func(*Batch) error) (err error) {
	defer func() {
		closeErr := r.Close()
		if err == nil {
			err = closeErr
		}
	}()
	var batch Batch
	for {
		if err := r.Read(&batch); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		if err := do(&batch); err != nil {
			return err
		}
	}
}

// Map returns a reader that passes each batch of r through change.
func Map(r Reader, change func(*Batch) error) Reader { return mapped{r, change} }

type mapped struct {
	Reader
	change func(*Batch) error
}

func (m mapped) Read(batch *Batch) error {
	if err := m.Reader.Read(batch); err != nil {
		return err
	}
	return m.change(batch)
}

// FromRows returns a reader of rows that are in memory, numbered from 1.
func FromRows(origin *Origin, rows ...[]Value) Reader { return &inMemory{origin: origin, rows: rows} }

type inMemory struct {
	origin *Origin
	rows   [][]Value
	next   int
}

func (m *inMemory) Read(batch *Batch) error {
	if m.next == len(m.rows) {
		return io.EOF
	}
	batch.Reset(len(m.rows[0]), m.origin)
	for ; m.next < len(m.rows) && !batch.Full(); m.next++ {
		copy(batch.Add(int64(m.next+1)), m.rows[m.next])
	}
	batch.Progress = float64(m.next) / float64(len(m.rows))
	return nil
}

func (*inMemory) Close() error { return nil }

// Concat returns a reader of each reader's rows in turn. Closing it closes them all.
func Concat(readers ...Reader) Reader { return &concatenated{readers: readers} }

type concatenated struct {
	readers []Reader
	current int
}

func (c *concatenated) Read(batch *Batch) error {
	for ; c.current < len(c.readers); c.current++ {
		if err := c.readers[c.current].Read(batch); !errors.Is(err, io.EOF) {
			return err
		}
	}
	return io.EOF
}

func (c *concatenated) Close() (err error) {
	for _, reader := range c.readers {
		err = errors.Join(err, reader.Close())
	}
	return err
}
