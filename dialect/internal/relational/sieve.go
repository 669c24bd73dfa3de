package relational

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"

	"github.com/schemactl/schemactl/dialect"
	"github.com/schemactl/schemactl/row"
)

// Scanner is a session that reads rows faster than it stages and joins them.
type Scanner interface {
	// Scan returns the rows of a query. The session is used for nothing else
	// until the reader is closed, which may be long before its end.
	Scan(ctx context.Context, query string) (row.Reader, error)
}

const (
	// sieveSlack is by how many rows the misses may outnumber the equal rows.
	sieveSlack = 10_000
	// maxRuns keeps the memory flat where keys have gaps.
	maxRuns = 1 << 20
)

// sieve walks the source and the stored rows side by side while their integer
// keys ascend, and holds back the rows that are equal. It stops for good when
// that no longer pays, and the rest of the source passes through.
type sieve struct {
	key int
	// runs holds the keys of the equal rows, in order.
	runs          []run
	equal, misses int64
	last          int64
	stopped       bool

	stored row.Reader
	batch  row.Batch
	at     int
}

type run struct{ first, last int64 }

// sift returns the rows that may need writing, and counts the others as sifted.
func (t *tableWork) sift(ctx context.Context, rows row.Reader, passed *row.Spool) (row.Reader, error) {
	scanner, can := t.session.(Scanner)
	if !can || t.Mode == dialect.Append || len(t.Key) != 1 || !t.Table.IsUnique(t.Key) ||
		!t.Table.Column(t.Key[0]).Type.Kind.IsInteger() || !slices.Contains(t.Columns, t.Key[0]) {
		return rows, nil
	}
	s := &sieve{key: slices.Index(t.Columns, t.Key[0]), last: math.MinInt64}
	scan := func(from int64) (row.Reader, error) {
		return scanner.Scan(ctx, fmt.Sprintf("SELECT %[1]s FROM %[2]s t WHERE t.%[3]s >= %[4]d ORDER BY t.%[3]s",
			list(t.of("t", t.Columns)), t.stored, t.quote(t.Key[0]), from))
	}
	ended, err := s.walk(rows, scan, passed)
	if s.stored != nil {
		err = errors.Join(err, s.stored.Close())
	}
	if err != nil {
		return nil, errors.Join(err, rows.Close())
	}
	if t.sifted = s.equal; s.equal > 0 {
		t.omitAlso(s)
	}
	if ended {
		return passed.Reader(), rows.Close()
	}
	return row.Map(row.Concat(passed.Reader(), rows), s.refuseRepeats), nil
}

// omitAlso lets a mirror, and the matching of blank ids, know the sifted keys.
func (t *tableWork) omitAlso(s *sieve) {
	omitted := t.Omitted
	t.Omitted = func(ctx context.Context) (row.Reader, error) {
		keys := &runReader{runs: slices.Clone(s.runs), key: s.key, width: len(t.Columns)}
		if omitted == nil {
			return keys, nil
		}
		others, err := omitted(ctx)
		if err != nil {
			return nil, err
		}
		return row.Concat(keys, others), nil
	}
}

func (s *sieve) walk(rows row.Reader, scan func(from int64) (row.Reader, error), passed *row.Spool) (ended bool, err error) {
	var batch row.Batch
	for !s.stopped && err == nil {
		if err := rows.Read(&batch); errors.Is(err, io.EOF) {
			return true, nil
		} else if err != nil {
			return false, err
		}
		batch.Keep(func(i int) bool {
			key := batch.Row(i)[s.key]
			s.stopped = s.stopped || err != nil || key.Kind() != row.Int || key.Int() <= s.last || len(s.runs) == maxRuns
			if s.stopped {
				return true
			}
			if s.last = key.Int(); s.stored == nil {
				if s.stored, err = scan(s.last); err != nil {
					return true
				}
			}
			var stored []row.Value
			stored, err = s.seek()
			return !s.note(slices.Equal(stored, batch.Row(i)))
		})
		if err == nil {
			err = passed.Write(&batch)
		}
	}
	return false, err
}

// seek returns the first stored row whose key is not below the last one, or nil.
func (s *sieve) seek() ([]row.Value, error) {
	for s.misses <= s.equal+sieveSlack {
		if s.at == s.batch.Len() {
			if err := s.stored.Read(&s.batch); errors.Is(err, io.EOF) {
				break
			} else if err != nil {
				return nil, err
			}
			s.at = 0
			continue
		}
		values := s.batch.Row(s.at)
		if values[s.key].Int() > s.last {
			return values, nil
		}
		if s.at++; values[s.key].Int() == s.last {
			return values, nil
		}
		s.misses++
	}
	s.stopped = true
	return nil, nil
}

func (s *sieve) note(equal bool) bool {
	switch n := len(s.runs); {
	case !equal:
		s.misses++
		return false
	case n > 0 && s.runs[n-1].last == s.last-1:
		s.runs[n-1].last = s.last
	default:
		s.runs = append(s.runs, run{s.last, s.last})
	}
	s.equal++
	return true
}

// refuseRepeats does for the rows that were held back what the stage does for its own.
func (s *sieve) refuseRepeats(batch *row.Batch) error {
	for i := range batch.Len() {
		key := batch.Row(i)[s.key]
		at, _ := slices.BinarySearchFunc(s.runs, key.Int(), func(r run, key int64) int { return cmp.Compare(r.last, key) })
		if key.Kind() == row.Int && at < len(s.runs) && s.runs[at].first <= key.Int() {
			return fmt.Errorf("%w: a key occurs twice", dialect.ErrRejected)
		}
	}
	return nil
}

// runReader yields rows that have only their keys.
type runReader struct {
	runs       []run
	key, width int
}

func (r *runReader) Read(batch *row.Batch) error {
	if batch.Reset(r.width, nil); len(r.runs) == 0 {
		return io.EOF
	}
	for len(r.runs) > 0 && !batch.Full() {
		next := &r.runs[0]
		if batch.Add(0)[r.key] = row.NewInt(next.first); next.first == next.last {
			r.runs = r.runs[1:]
		} else {
			next.first++
		}
	}
	return nil
}

func (*runReader) Close() error { return nil }
