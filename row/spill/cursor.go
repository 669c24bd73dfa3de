package spill

import (
	"cmp"
	"container/heap"
	"context"
	"errors"
	"io"

	"github.com/schemactl/schemactl/row"
)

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
	c.started = true
	if len(c.runs) == 0 || c.Err != nil {
		return false
	}
	first := c.runs[0]
	c.Key = first.key
	c.Number = first.number
	c.Values = first.batch.Row(first.at)[1:]
	return true
}

func (c *Cursor) advance(r *run) bool {
	next := r.at + 1
	if next >= r.batch.Len() {
		if err := cmp.Or(c.ctx.Err(), r.reader.Read(&r.batch)); errors.Is(err, io.EOF) {
			return false
		} else if err != nil {
			c.Err = err
			return false
		}
		next = 0
	}
	r.rank = rankOf(&r.batch, next)
	return true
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
	rank
}

type runHeap []*run

func (h runHeap) Len() int           { return len(h) }
func (h runHeap) Less(i, j int) bool { return compare(h[i].rank, h[j].rank) < 0 }
func (h runHeap) Swap(i, j int)      { h[i], h[j] = h[j], h[i] }
func (h *runHeap) Push(r any)        { *h = append(*h, r.(*run)) }
func (h *runHeap) Pop() any {
	last := (*h)[len(*h)-1]
	*h = (*h)[:len(*h)-1]
	return last
}
