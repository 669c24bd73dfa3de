package roundtrip

import (
	"context"
	"io"

	"github.com/schemactl/schemactl/row"
)

const (
	valueSize = 32
	// pileBytes is what a pile holds in memory before it writes to disk.
	pileBytes = 64 << 10
)

// pile takes rows one at a time, and gives them back with their places. A small
// one needs no file.
type pile struct {
	spool row.Spool
	tail  row.Batch
	bytes int
	rows  int64
}

// add appends a row that is made of the values and then the extra ones.
func (p *pile) add(origin *row.Origin, line int64, values []row.Value, extra ...row.Value) error {
	if width := len(values) + len(extra); p.bytes >= pileBytes || origin != p.tail.Origin || width != p.tail.Width {
		if err := p.spool.Write(&p.tail); err != nil {
			return err
		}
		p.tail.Reset(width, origin)
		p.bytes = 0
	}
	added := p.tail.Add(line)
	copy(added[copy(added, values):], extra)
	for _, v := range added {
		p.bytes += valueSize + len(v.Text())
	}
	p.rows++
	return nil
}

func (p *pile) reader() row.Reader { return row.Concat(p.spool.Reader(), &oneBatch{batch: &p.tail}) }

func (p *pile) open(context.Context) (row.Reader, error) { return p.reader(), nil }

// each calls do with every row.
func (p *pile) each(ctx context.Context, do func(batch *row.Batch, i int) error) error {
	return eachRow(ctx, p.reader(), do)
}

func eachRow(ctx context.Context, rows row.Reader, do func(batch *row.Batch, i int) error) error {
	return row.Each(rows, func(batch *row.Batch) error {
		for i := range batch.Len() {
			if err := do(batch, i); err != nil {
				return err
			}
		}
		return ctx.Err()
	})
}

func (p *pile) close() error {
	p.tail = row.Batch{}
	return p.spool.Close()
}

type oneBatch struct{ batch *row.Batch }

func (o *oneBatch) Read(batch *row.Batch) error {
	if o.batch == nil || o.batch.Len() == 0 {
		return io.EOF
	}
	batch.Reset(o.batch.Width, o.batch.Origin)
	batch.Values, batch.Lines = append(batch.Values, o.batch.Values...), append(batch.Lines, o.batch.Lines...)
	o.batch = nil
	return nil
}

func (*oneBatch) Close() error { return nil }
