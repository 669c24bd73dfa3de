// Package spill sorts more rows than memory holds, in runs on [row.Spool] files.
package spill

import (
	"cmp"
	"context"
	"encoding/binary"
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
	if s.bytes += Size(record) + int(unsafe.Sizeof(rank{})); s.bytes < cmp.Or(s.Budget, DefaultBudget) {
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

// rank is what a record is ordered by. The key's first bytes decide most
// comparisons without a look at the key itself.
type rank struct {
	lead   uint64
	key    string
	number int64
	at     int
}

func rankOf(batch *row.Batch, at int) rank {
	var lead [8]byte
	key := batch.Values[at*batch.Width].Text()
	copy(lead[:], key)
	return rank{binary.BigEndian.Uint64(lead[:]), key, batch.Lines[at], at}
}

func compare(a, b rank) int {
	if a.lead != b.lead {
		return cmp.Compare(a.lead, b.lead)
	}
	if order := strings.Compare(a.key, b.key); order != 0 {
		return order
	}
	return cmp.Compare(a.number, b.number)
}

type heldReader struct {
	held  *row.Batch
	order []rank
}

func (s *Sorter) heldReader() row.Reader {
	order := make([]rank, s.held.Len())
	for i := range order {
		order[i] = rankOf(&s.held, i)
	}
	slices.SortFunc(order, compare)
	return &heldReader{&s.held, order}
}

func (r *heldReader) Read(batch *row.Batch) error {
	if len(r.order) == 0 {
		return io.EOF
	}
	batch.Reset(r.held.Width, nil)
	for ; len(r.order) > 0 && !batch.Full(); r.order = r.order[1:] {
		copy(batch.Add(r.order[0].number), r.held.Row(r.order[0].at))
	}
	return nil
}

func (*heldReader) Close() error { return nil }
