// Package hashset keeps sets of hashes on disk, to count and compare more of them than memory holds.
package hashset

import (
	"bufio"
	"container/heap"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"

	"github.com/schemactl/schemactl/base/tempfile"
)

// heldHashes is how many hashes all the sets of one pass hold in memory together.
const heldHashes = 2 << 20

// Store is the temporary file that sets keep their hashes in. The zero value is ready.
type Store struct {
	file *os.File
	size int64
	// held is heldHashes if 0.
	held int
}

// Set is the hashes of some values, in sorted runs on disk.
type Set struct {
	store   *Store
	pending []uint64
	most    int
	runs    []*io.SectionReader
	// Count is the number of values, and Distinct that of different ones.
	Count, Distinct int64
}

// NewSets returns empty sets that share the memory of one pass.
func (s *Store) NewSets(count int) []*Set {
	held := s.held
	if held == 0 {
		held = heldHashes
	}
	sets := make([]*Set, count)
	for i := range sets {
		sets[i] = &Set{store: s, most: max(held/count, 2)}
	}
	return sets
}

func (s *Store) write(hashes []uint64) (_ *io.SectionReader, err error) {
	if s.file == nil {
		if s.file, err = tempfile.Create("hashes"); err != nil {
			return nil, err
		}
	}
	start := s.size
	s.size += 8 * int64(len(hashes))
	return io.NewSectionReader(s.file, start, s.size-start), binary.Write(s.file, binary.BigEndian, hashes)
}

// Close deletes the file.
func (s *Store) Close() error {
	if s.file == nil {
		return nil
	}
	return tempfile.Close(s.file)
}

// Add adds a value by its hash.
func (s *Set) Add(hash uint64) error {
	s.Count++
	s.pending = append(s.pending, hash)
	if len(s.pending) < s.most {
		return nil
	}
	return s.flush()
}

func (s *Set) flush() error {
	if len(s.pending) == 0 {
		return nil
	}
	slices.Sort(s.pending)
	run, err := s.store.write(slices.Compact(s.pending))
	if err != nil {
		return fmt.Errorf("keep hashes on disk: %w", err)
	}
	s.runs = append(s.runs, run)
	s.pending = s.pending[:0]
	return nil
}

// Finish ends the adding, and counts the different values.
func (s *Set) Finish() error {
	if err := s.flush(); err != nil {
		return err
	}
	s.pending = nil
	values := s.walk()
	for values.next() {
		s.Distinct++
	}
	return values.err
}

// IsUnique reports whether no value was added twice.
func (s *Set) IsUnique() bool { return s.Distinct == s.Count }

// CountNotIn counts the different values that the other set lacks.
func (s *Set) CountNotIn(other *Set) (missing int64, _ error) {
	mine, theirs := s.walk(), other.walk()
	more := theirs.next()
	for mine.next() {
		for more && theirs.hash < mine.hash {
			more = theirs.next()
		}
		if !more || theirs.hash != mine.hash {
			missing++
		}
	}
	return missing, errors.Join(mine.err, theirs.err)
}

// walker merges the runs of a set, and gives each hash once, in order.
type walker struct {
	runs    runHeap
	hash    uint64
	started bool
	err     error
}

type run struct {
	reader *bufio.Reader
	bytes  [8]byte
	hash   uint64
}

func (s *Set) walk() *walker {
	w := new(walker)
	for _, section := range s.runs {
		r := &run{reader: bufio.NewReaderSize(io.NewSectionReader(section, 0, section.Size()), 1024)}
		if w.advance(r) {
			w.runs = append(w.runs, r)
		}
	}
	heap.Init(&w.runs)
	return w
}

func (w *walker) advance(r *run) bool {
	_, err := io.ReadFull(r.reader, r.bytes[:])
	if err != nil && !errors.Is(err, io.EOF) {
		w.err = err
	}
	r.hash = binary.BigEndian.Uint64(r.bytes[:])
	return err == nil
}

func (w *walker) next() bool {
	for len(w.runs) > 0 && w.err == nil {
		least := w.runs[0].hash
		if w.advance(w.runs[0]) {
			heap.Fix(&w.runs, 0)
		} else {
			heap.Pop(&w.runs)
		}
		if !w.started || least != w.hash {
			w.started = true
			w.hash = least
			return true
		}
	}
	return false
}

// runHeap implements [heap.Interface].
type runHeap []*run

func (h *runHeap) Len() int           { return len(*h) }
func (h *runHeap) Less(a, b int) bool { return (*h)[a].hash < (*h)[b].hash }
func (h *runHeap) Swap(a, b int)      { (*h)[a], (*h)[b] = (*h)[b], (*h)[a] }
func (h *runHeap) Push(item any)      { *h = append(*h, item.(*run)) }

func (h *runHeap) Pop() any {
	last := (*h)[len(*h)-1]
	*h = (*h)[:len(*h)-1]
	return last
}
