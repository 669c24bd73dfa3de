package relational

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"

	"github.com/schemactl/schemactl/dialect"
	"github.com/schemactl/schemactl/dialect/kit/spell"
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
	// same holds the keys of the equal rows, and unmatched those of the stored
	// rows that the source went past.
	same, unmatched keyRuns
	equal, misses   int64
	last            int64
	stopped         bool

	stored row.Reader
	batch  row.Batch
	at     int
}

// sift returns the rows that may need writing, and counts the others as sifted.
// It returns nil if the table is known to need no change.
func (t *tableWork) sift(ctx context.Context, rows row.Reader, passed *row.Pile) (row.Reader, error) {
	scanner, can := t.session.(Scanner)
	if !can || t.Mode == dialect.Append || len(t.Key) != 1 || !t.Table.IsUnique(t.Key) ||
		!t.Table.Column(t.Key[0]).Type.Kind.IsInteger() || !slices.Contains(t.Columns, t.Key[0]) {
		return rows, nil
	}
	s := &sieve{key: slices.Index(t.Columns, t.Key[0]), last: math.MinInt64}
	var few row.Pile
	defer few.Close()
	scan := func(from int64) (row.Reader, error) {
		if t.queue.Waits() {
			err := t.readFew(ctx, from, &few)
			return few.Reader(), err
		}
		stored, err := scanner.Scan(ctx, t.storedFrom(from, t.of("t", t.Columns)))
		if err != nil {
			return nil, err
		}
		return row.Prefetch(stored), nil
	}
	ended, err := s.walk(rows, scan, passed)
	if s.stored != nil {
		err = errors.Join(err, s.stored.Close())
	}
	if err != nil {
		return nil, errors.Join(err, rows.Close())
	}
	t.sifted = s.equal
	if s.equal > 0 {
		t.sieve = s
	}
	if !ended {
		return row.Map(row.Concat(passed.Reader(), rows), s.refuseRepeats), nil
	}
	if err := rows.Close(); err != nil {
		return nil, err
	}
	finished := passed.Len() == 0
	if finished && t.Mode == dialect.Mirror {
		stored, err := t.countStored(ctx)
		if err != nil {
			return nil, err
		}
		finished = stored == t.sifted
	}
	if finished {
		return nil, nil
	}
	return passed.Reader(), nil
}

// storedFrom selects values of the stored rows t in the order of their keys, from one key on.
func (t *tableWork) storedFrom(key int64, values []string) string {
	return fmt.Sprintf("SELECT %s FROM %s t WHERE t.%s >= %d ORDER BY t.%[3]s", spell.List(values), t.stored, t.quote(t.Key[0]), key)
}

// readFew stands in for a scan, which cannot share its round trips. It reads about as
// many stored rows as the source has. If the sieve needs more, it lets the rest through.
func (t *tableWork) readFew(ctx context.Context, from int64, into *row.Pile) error {
	const spare = 100
	query := fmt.Sprint(t.storedFrom(from, t.selectable(columnsOf(t.Table, t.Columns))), " LIMIT ", t.heldRows+spare)
	return t.session.Query(ctx, query, func(values []row.Value) error { return into.Add(nil, 0, values) })
}

// unsifted is a condition that the sieve did not hold back the stored row t, for
// a row whose key is not in the stage. It lists the few keys, not the many.
func (t *tableWork) unsifted(ctx context.Context) (string, error) {
	unmatched, err := t.listKeys(ctx, t.keysIn(t.sieve.unmatched))
	same := t.sieve.same
	return fmt.Sprintf("(t.%[1]s IS NULL OR t.%[1]s NOT BETWEEN %d AND %d OR %s)",
		t.quote(t.Key[0]), same[0].first, same[len(same)-1].last, t.hasKeyIn(unmatched)), err
}

// keysIn opens rows of the source's shape that have only their keys.
func (t *tableWork) keysIn(runs keyRuns) opener {
	return func(context.Context) (row.Reader, error) {
		return &runReader{runs: slices.Clone(runs), key: t.sieve.key, width: len(t.Columns)}, nil
	}
}

func (s *sieve) walk(rows row.Reader, scan func(from int64) (row.Reader, error), passed *row.Pile) (ended bool, err error) {
	var batch row.Batch
	for !s.stopped && err == nil {
		if err := rows.Read(&batch); errors.Is(err, io.EOF) {
			return true, nil
		} else if err != nil {
			return false, err
		}
		batch.Keep(func(i int) bool {
			key := batch.Row(i)[s.key]
			s.stopped = s.stopped || err != nil || key.Kind() != row.Int || key.Int() <= s.last || len(s.same)+len(s.unmatched) >= maxRuns
			if s.stopped {
				return true
			}
			s.last = key.Int()
			if s.stored == nil {
				if s.stored, err = scan(s.last); err != nil {
					return true
				}
			}
			var stored []row.Value
			stored, err = s.seek()
			return !s.note(slices.EqualFunc(stored, batch.Row(i), isStoredAs))
		})
		for i := 0; err == nil && i < batch.Len(); i++ {
			err = passed.Add(batch.Origin, batch.Lines[i], batch.Row(i))
		}
	}
	return false, err
}

// seek returns the first stored row whose key is not below the last one, or nil.
func (s *sieve) seek() ([]row.Value, error) {
	for s.misses <= s.equal+sieveSlack && len(s.unmatched) < maxRuns {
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
		s.at++
		if values[s.key].Int() == s.last {
			return values, nil
		}
		s.misses++
		s.unmatched.add(values[s.key].Int())
	}
	s.stopped = true
	return nil, nil
}

// isStoredAs allows for an engine that reads a boolean back as a number.
func isStoredAs(stored, source row.Value) bool {
	return stored == source || stored.Kind() == row.Int && source.Kind() == row.Bool && stored.Int() == source.Int()
}

func (s *sieve) note(equal bool) bool {
	if equal {
		s.equal++
		s.same.add(s.last)
	} else {
		s.misses++
	}
	return equal
}

// refuseRepeats does for the rows that were held back what the stage does for its own.
func (s *sieve) refuseRepeats(batch *row.Batch) error {
	for i := range batch.Len() {
		if key := batch.Row(i)[s.key]; key.Kind() == row.Int && s.same.has(key.Int()) {
			return fmt.Errorf("%w: a key occurs twice", dialect.ErrRejected)
		}
	}
	return nil
}
