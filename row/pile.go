package row

import "io"

const (
	// valueBytes is what a value takes in memory beside its text.
	valueBytes = 32
	// pileBytes is what a pile holds in memory before it writes to disk.
	pileBytes = 64 << 10
)

// Footprint is about how many bytes the values take in memory.
func Footprint(values []Value) int { return valueBytes*len(values) + textBytes(values) }

func textBytes(values []Value) (size int) {
	for i := range values {
		size += len(values[i].text)
	}
	return size
}

// Pile is a [Spool] that takes rows one at a time. A small one needs no file.
type Pile struct {
	spool Spool
	tail  Batch
	bytes int
}

// Add appends a row that is made of the values and then the extra ones.
func (p *Pile) Add(origin *Origin, line int64, values []Value, extra ...Value) error {
	if width := len(values) + len(extra); p.bytes >= pileBytes || origin != p.tail.Origin || width != p.tail.Width {
		if err := p.spool.Write(&p.tail); err != nil {
			return err
		}
		p.tail.Reset(width, origin)
		p.bytes = 0
	}
	added := p.tail.Add(line)
	copy(added[copy(added, values):], extra)
	p.bytes += Footprint(added)
	return nil
}

// Len is the number of rows added.
func (p *Pile) Len() int64 { return p.spool.Len() + int64(p.tail.Len()) }

// Reader returns a reader of the rows, with their places.
func (p *Pile) Reader() Reader { return Concat(p.spool.Reader(), &oneBatch{batch: &p.tail}) }

// Close deletes the rows.
func (p *Pile) Close() error {
	p.tail = Batch{}
	return p.spool.Close()
}

type oneBatch struct{ batch *Batch }

func (o *oneBatch) Read(batch *Batch) error {
	if o.batch == nil || o.batch.Len() == 0 {
		return io.EOF
	}
	batch.Reset(o.batch.Width, o.batch.Origin)
	batch.Values = append(batch.Values, o.batch.Values...)
	batch.Lines = append(batch.Lines, o.batch.Lines...)
	o.batch = nil
	return nil
}

func (*oneBatch) Close() error { return nil }
