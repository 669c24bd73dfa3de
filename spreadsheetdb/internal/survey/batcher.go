package survey

import (
	"context"
	"io"

	"github.com/schemactl/schemactl/row"
	"github.com/schemactl/schemactl/spreadsheetdb/internal/layout"
)

// A batcher is a [row.Reader] of the rows of a pass that have the right shape, up to a limit.
type batcher struct {
	ctx          context.Context
	pass         *layout.Rows
	width        int
	count, limit int64
	// partial is set if there were more rows than the limit.
	partial bool
	// singly is set to give one row at a time, which takes the least memory.
	singly bool
	err    error
}

func (b *batcher) Read(batch *row.Batch) error {
	batch.Reset(b.width, nil)
	for b.err == nil && !batch.Full() && (batch.Len() == 0 || !b.singly) {
		b.err = b.add(batch)
	}
	if batch.Len() > 0 {
		return nil
	}
	return b.err
}

func (b *batcher) add(batch *row.Batch) error {
	select {
	case <-b.ctx.Done():
		return b.ctx.Err()
	default:
	}
	line, values, err := b.pass.Next()
	if err != nil || b.pass.Fault(line, values) != "" {
		return err
	}
	if b.count == b.limit {
		b.partial = true
		return io.EOF
	}
	b.count++
	copy(batch.Add(line), values)
	return nil
}

func (b *batcher) Close() error { return b.pass.Close() }
