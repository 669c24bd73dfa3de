package relational

import (
	"cmp"
	"io"
	"slices"

	"github.com/schemactl/schemactl/row"
)

// keyRuns is a set of integer keys that takes little room where they have no gaps.
type keyRuns []run

type run struct{ first, last int64 }

// add takes a key above all the others.
func (k *keyRuns) add(key int64) {
	if n := len(*k); n > 0 && (*k)[n-1].last == key-1 {
		(*k)[n-1].last = key
	} else {
		*k = append(*k, run{key, key})
	}
}

func (k keyRuns) has(key int64) bool {
	at, _ := slices.BinarySearchFunc(k, key, func(r run, key int64) int { return cmp.Compare(r.last, key) })
	return at < len(k) && k[at].first <= key
}

// runReader yields rows that have only their keys.
type runReader struct {
	runs       keyRuns
	key, width int
}

func (r *runReader) Read(batch *row.Batch) error {
	batch.Reset(r.width, nil)
	if len(r.runs) == 0 {
		return io.EOF
	}
	for len(r.runs) > 0 && !batch.Full() {
		next := &r.runs[0]
		batch.Add(0)[r.key] = row.NewInt(next.first)
		if next.first == next.last {
			r.runs = r.runs[1:]
		} else {
			next.first++
		}
	}
	return nil
}

func (*runReader) Close() error { return nil }
