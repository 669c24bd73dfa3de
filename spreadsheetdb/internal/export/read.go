package export

import (
	"context"
	"errors"
	"io"

	"github.com/schemactl/schemactl/dialect"
	"github.com/schemactl/schemactl/row"
)

// A tableQueue reads one table after another on a goroutine of its own, which runs on from each into the next. Small
// tables are then read while those before them are written.
type tableQueue struct {
	rows row.Reader
	// ends holds the error that each table has ended with, by the time that its end mark arrives.
	ends []error
	// current is the position of the table that is being taken, and ended is set once its mark has come.
	current int
	ended   bool
	// spare is the storage of the last table's batch, for the next.
	spare row.Batch
}

// endMark is the origin of the empty batch that follows the rows of a table.
var endMark = new(row.Origin)

func newTableQueue(ctx context.Context, tables []dialect.Opener) *tableQueue {
	ends := make([]error, len(tables))
	return &tableQueue{rows: row.Prefetch(&chain{ctx: ctx, tables: tables, ends: ends}), ends: ends, current: -1, ended: true}
}

// next returns the rows of the next table, and passes over any that are left of the one before.
func (q *tableQueue) next() row.Reader {
	if !q.ended {
		_ = row.Each(queuedTable{q}, func(*row.Batch) error { return nil }) // a failure of the source stays, and is met again
	}
	q.current++
	q.ended = false
	return queuedTable{q}
}

// close has nothing to report, since each table that was read whole has been closed by then.
func (q *tableQueue) close() { _ = q.rows.Close() }

type queuedTable struct{ *tableQueue }

func (t queuedTable) Read(batch *row.Batch) error {
	if t.ended {
		return t.ends[t.current]
	}
	if batch.Values == nil {
		*batch, t.spare = t.spare, *batch
	}
	if err := t.rows.Read(batch); err != nil || batch.Origin != endMark {
		return err
	}
	t.ended = true
	t.spare = *batch
	*batch = row.Batch{}
	return t.ends[t.current]
}

// Close leaves the reading to the queue.
func (queuedTable) Close() error { return nil }

// A chain gives the rows of some tables, with a mark after each.
type chain struct {
	ctx    context.Context
	tables []dialect.Opener
	ends   []error
	// done counts the tables that have ended, and open reads the next.
	done int
	open row.Reader
	// failure is an error other than bad cells, after which no more is read.
	failure error
}

func (c *chain) Read(batch *row.Batch) (err error) {
	switch {
	case c.failure != nil:
		return c.failure
	case c.done == len(c.tables):
		return io.EOF
	case c.open == nil:
		var open row.Reader
		if open, err = c.tables[c.done](c.ctx); err == nil {
			c.open = open
		}
	}
	if err == nil {
		err = c.open.Read(batch)
	}
	if err == nil {
		return nil
	}
	if closeErr := c.Close(); closeErr != nil && errors.Is(err, io.EOF) {
		err = closeErr
	}
	if _, hasProblems := errors.AsType[*row.Problems](err); !hasProblems && !errors.Is(err, io.EOF) {
		c.failure = err
	}
	c.ends[c.done] = err
	c.done++
	batch.Reset(0, endMark)
	return nil
}

func (c *chain) Close() error {
	open := c.open
	c.open = nil
	if open == nil {
		return nil
	}
	return open.Close()
}
