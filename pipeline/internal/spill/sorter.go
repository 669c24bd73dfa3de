// Package spill sorts more rows than memory holds, in runs on [row.Spool] files.
package spill

import (
	"cmp"
	"container/heap"
	"context"
	"errors"
	"io"
	"slices"
	"strings"
	"unsafe"

	"github.com/schemactl/schemactl/row"
)

const (
	// DefaultBudget is about how many bytes of rows one holder keeps in memory.
	DefaultBudget = 8 << 20
	// A merge holds one batch of each run, so both are kept small.
	fanIn      = 32
	batchBytes = 64 << 10
)

// Sorter orders records by a key and then by a number. The zero value is ready.
type Sorter struct {
	// Budget is [DefaultBudget] if 0.
	Budget int

	held   row.Batch // the key, then the values; the number is the line
	bytes  int
	levels [][]*row.Spool
}

// Add takes a record. Every record has the same number of values.
func (s *Sorter) Add(ctx context.Context, key []byte, number int64, values ...row.Value) error {
	s.held.Width = len(values) + 1
	record := s.held.Add(number)
	record[0] = row.NewText(string(key))
	for i, v := range values {
		record[i+1] = Own(v)
	}
	if s.bytes += Size(record); s.bytes < cmp.Or(s.Budget, DefaultBudget) {
		return nil
	}
	err := s.addRun(ctx, 0, merge(ctx, s.heldReader()))
	s.held.Reset(0, nil)
	s.bytes = 0
	return err
}

// addRun writes a run, and merges a level that is full into the next.
func (s *Sorter) addRun(ctx context.Context, level int, records *Cursor) error {
	if level == len(s.levels) {
		s.levels = append(s.levels, nil)
	}
	run := new(row.Spool)
	s.levels[level] = append(s.levels[level], run)
	if err := records.writeTo(run); err != nil || len(s.levels[level]) < fanIn {
		return err
	}
	full := s.levels[level]
	s.levels[level] = nil
	return errors.Join(s.addRun(ctx, level+1, merge(ctx, readers(full)...)), closeAll(full))
}

// Sorted returns the records in order. Nothing may be added afterwards.
func (s *Sorter) Sorted(ctx context.Context) *Cursor {
	return merge(ctx, append(readers(slices.Concat(s.levels...)), s.heldReader())...)
}

// Close deletes the runs.
func (s *Sorter) Close() error {
	runs := slices.Concat(s.levels...)
	*s = Sorter{}
	return closeAll(runs)
}

func readers(runs []*row.Spool) []row.Reader {
	all := make([]row.Reader, len(runs))
	for i, run := range runs {
		all[i] = run.Reader()
	}
	return all
}

func closeAll(runs []*row.Spool) (err error) {
	for _, run := range runs {
		err = errors.Join(err, run.Close())
	}
	return err
}

// Own returns v with its own copy of its text, which may otherwise keep a whole
// block of its file in memory.
func Own(v row.Value) row.Value {
	if v.Kind() == row.Text {
		return row.NewText(strings.Clone(v.Text()))
	}
	return v
}

// Size is about how many bytes the values take.
func Size(values []row.Value) int {
	size := len(values) * int(unsafe.Sizeof(row.Value{}))
	for _, v := range values {
		size += len(v.Text())
	}
	return size
}

func compare(a *row.Batch, i int, b *row.Batch, j int) int {
	if order := strings.Compare(a.Values[i*a.Width].Text(), b.Values[j*b.Width].Text()); order != 0 {
		return order
	}
	return cmp.Compare(a.Lines[i], b.Lines[j])
}

type heldReader struct {
	held  *row.Batch
	order []int
}

func (s *Sorter) heldReader() row.Reader {
	order := make([]int, s.held.Len())
	for i := range order {
		order[i] = i
	}
	slices.SortFunc(order, func(i, j int) int { return compare(&s.held, i, &s.held, j) })
	return &heldReader{&s.held, order}
}

func (r *heldReader) Read(batch *row.Batch) error {
	if len(r.order) == 0 {
		return io.EOF
	}
	batch.Reset(r.held.Width, nil)
	for ; len(r.order) > 0 && !batch.Full(); r.order = r.order[1:] {
		copy(batch.Add(r.held.Lines[r.order[0]]), r.held.Row(r.order[0]))
	}
	return nil
}

func (*heldReader) Close() error { return nil }

// Cursor walks sorted records. Its fields hold until the next call of Next.
type Cursor struct {
	Key    string
	Number int64
	Values []row.Value
	// Err is why Next returned false, or nil at the end.
	Err error

	ctx     context.Context
	runs    runHeap
	started bool
}

func merge(ctx context.Context, readers ...row.Reader) *Cursor {
	c := &Cursor{ctx: ctx}
	for _, reader := range readers {
		if r := (&run{reader: reader}); c.advance(r) {
			c.runs = append(c.runs, r)
		}
	}
	heap.Init(&c.runs)
	return c
}

// Next moves to the next record.
func (c *Cursor) Next() bool {
	if c.started && len(c.runs) > 0 {
		if c.advance(c.runs[0]) {
			heap.Fix(&c.runs, 0)
		} else {
			heap.Pop(&c.runs)
		}
	}
	if c.started = true; len(c.runs) == 0 || c.Err != nil {
		return false
	}
	first := c.runs[0]
	record := first.batch.Row(first.at)
	c.Key, c.Number, c.Values = record[0].Text(), first.batch.Lines[first.at], record[1:]
	return true
}

func (c *Cursor) advance(r *run) bool {
	if r.at++; r.at < r.batch.Len() {
		return true
	}
	r.at = 0
	err := cmp.Or(c.ctx.Err(), r.reader.Read(&r.batch))
	if err != nil && !errors.Is(err, io.EOF) {
		c.Err = err
	}
	return err == nil
}

func (c *Cursor) writeTo(spool *row.Spool) error {
	var batch row.Batch
	for size := 0; c.Next(); {
		record := c.runs[0].batch.Row(c.runs[0].at)
		batch.Width = len(record)
		copy(batch.Add(c.Number), record)
		if size += Size(record); size >= batchBytes {
			if err := spool.Write(&batch); err != nil {
				return err
			}
			batch.Reset(0, nil)
			size = 0
		}
	}
	return cmp.Or(c.Err, spool.Write(&batch))
}

type run struct {
	reader row.Reader
	batch  row.Batch
	at     int
}

type runHeap []*run

func (h runHeap) Len() int           { return len(h) }
func (h runHeap) Less(i, j int) bool { return compare(&h[i].batch, h[i].at, &h[j].batch, h[j].at) < 0 }
func (h runHeap) Swap(i, j int)      { h[i], h[j] = h[j], h[i] }
func (h *runHeap) Push(r any)        { *h = append(*h, r.(*run)) }
func (h *runHeap) Pop() any {
	last := (*h)[len(*h)-1]
	*h = (*h)[:len(*h)-1]
	return last
}
