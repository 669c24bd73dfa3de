package row

import (
	"errors"
	"io"
	"slices"
)

// Ahead is a reader whose first rows have been read already.
type Ahead struct {
	// Batches are those that are read and not yet passed on.
	Batches []Batch
	// rest is nil if there are no others.
	rest Reader
}

// ReadAhead reads r until its rows have passed a [Footprint], or are packed. If r ends before that, or fails, it is closed.
func ReadAhead(r Reader, bytes int) (*Ahead, error) {
	ahead := &Ahead{}
	var batch Batch
	for {
		if err := r.Read(&batch); errors.Is(err, io.EOF) {
			return ahead, r.Close()
		} else if err != nil {
			return nil, errors.Join(err, r.Close())
		}
		bytes -= Footprint(batch.Values) + batch.Len()
		if bytes < 0 || batch.IsPacked() {
			ahead.Batches = append(ahead.Batches, batch)
			ahead.rest = r
			return ahead, nil
		}
		kept := batch
		kept.Values = slices.Clone(batch.Values)
		kept.Lines = slices.Clone(batch.Lines)
		ahead.Batches = append(ahead.Batches, kept)
	}
}

// IsWhole reports whether Batches has all the rows, and their source is closed.
func (a *Ahead) IsWhole() bool { return a.rest == nil }

// Len is the number of rows in Batches.
func (a *Ahead) Len() (rows int) {
	for i := range a.Batches {
		rows += a.Batches[i].Len()
	}
	return rows
}

// Rows yields the rows in Batches.
func (a *Ahead) Rows(yield func([]Value) bool) {
	for b := range a.Batches {
		for i := range a.Batches[b].Len() {
			if !yield(a.Batches[b].Row(i)) {
				return
			}
		}
	}
}

// Read implements [Reader].
func (a *Ahead) Read(batch *Batch) error {
	switch {
	case len(a.Batches) > 0:
		*batch = a.Batches[0]
		a.Batches = a.Batches[1:]
		return nil
	case a.IsWhole():
		return io.EOF
	default:
		return a.rest.Read(batch)
	}
}

// Close implements [Reader].
func (a *Ahead) Close() error {
	if a.IsWhole() {
		return nil
	}
	return a.rest.Close()
}
