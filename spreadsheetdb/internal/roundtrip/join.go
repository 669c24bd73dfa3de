package roundtrip

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/schemactl/schemactl/dialect"
	"github.com/schemactl/schemactl/row"
	"github.com/schemactl/schemactl/schema"
)

// A table is compared one share at a time, so that memory does not grow with it.
const (
	shareBytes = 8 << 20
	mostShares = 256
)

type side struct {
	table *schema.Table
	rows  *dialect.Rows
}

// join compares one table as it was exported, as the file has it and as it is stored.
type join struct {
	fileName     string
	exported     *exportedTable
	file, stored side
	// wanted has the types that the values are headed for. It may be nil.
	wanted *schema.Table
	mode   dialect.Mode
	padded bool
	matching
	// isLoaded reports whether the run takes a column of the file.
	isLoaded func(table *schema.Table, column string) bool

	// history is what earlier loads made of the record, and elsewhere what other copies of the file added.
	history   tableHistory
	elsewhere map[string][]addedRow
	// These make the next history. highestID is among the rows that the file had before.
	advances    []advance
	known       []addedRow
	newRows     []newRow
	highestID   int64
	fingerprint uint64

	// edits are the rows to load, omitted those that nobody has edited, and spare
	// those that the database has gained.
	edits, omitted, spare row.Pile
	// replaced and removed are the stored rows that the file edits and lacks.
	// gained is spare again, for a file with new columns to give those rows.
	replaced, removed, gained row.Pile
	conflicts                 *row.Problems
	// newer counts the rows that only the database has changed, edited those that the file has, and
	// contested those that both have. shared rows are stored as they were exported.
	newer, edited, contested, shared int64

	blanks  int64
	keyless keylessTally
	scratch []row.Value
}

// share is the part of a table whose ids end alike: the record's entries, then
// the stored rows, then the file's. A row is followed by its id and its hash.
type share struct {
	row.Pile
	exported, stored int64
}

// entry is all that is known of one id.
type entry struct {
	id uint64
	// stored has the row's id and hash after its cells.
	stored []row.Value
	// sum is the exported hash.
	sum uint64
	// The counts are above 1 only for rows that have no key.
	inExport, inStored, inFile int32
	origin                     *row.Origin
	line                       int64
}

func (j *join) run(ctx context.Context, record *replay) (_ *dialect.Rows, err error) {
	if err := j.matchColumns(record.Rounded); err != nil {
		return nil, err
	}
	if err := j.recognize(ctx); err != nil {
		return nil, err
	}
	shares := make([]share, min(max(j.exported.Bytes, 0)/shareBytes+1, mostShares))
	defer func() {
		for i := range shares {
			err = errors.Join(err, shares[i].Close())
		}
	}()
	if err := j.deal(ctx, record, shares); err != nil {
		return nil, err
	}
	var t shareTable
	for i := range shares {
		if err := j.compare(ctx, &shares[i], &t); err != nil {
			return nil, err
		}
	}
	if !j.exported.keyed() {
		return j.keylessRows()
	}
	rows := *j.file.rows
	rows.Open, rows.Omitted, rows.Spare, rows.Unchanged = opener(&j.edits), opener(&j.omitted), opener(&j.spare), j.omitted.Len()
	rows.Compared = j.openCompared
	return &rows, j.checkBlankRows(ctx)
}

// openCompared yields the stored rows that the load may change. A row with no id
// can stand for any stored row that the file does not name.
func (j *join) openCompared(context.Context) (row.Reader, error) {
	piles := []row.Reader{j.replaced.Reader()}
	if j.mode == dialect.Mirror || j.blanks > 0 {
		piles = append(piles, j.removed.Reader())
	}
	if j.blanks > 0 {
		piles = append(piles, j.gained.Reader())
	}
	return row.Concat(piles...), nil
}

// deal spreads the three versions of the table over the shares.
func (j *join) deal(ctx context.Context, record *replay, shares []share) error {
	shareOf := func(id uint64) *share { return &shares[int(id&0xFF)%len(shares)] }
	addBase := func(id, sum uint64) error {
		s := shareOf(id)
		s.exported++
		return s.Add(nil, 0, nil, asValue(id), asValue(sum))
	}
	err := record.entries(j.exported, func(id, sum uint64) error {
		if _, replaced := j.history.Rows[id]; replaced {
			return nil
		}
		return addBase(id, sum)
	})
	if err != nil {
		return fmt.Errorf("%s: %w", j.fileName, err)
	}
	for _, id := range slices.Sorted(maps.Keys(j.history.Rows)) {
		for range j.history.Rows[id].Count {
			if err := addBase(id, j.history.Rows[id].Sum); err != nil {
				return err
			}
		}
	}
	keyed := j.exported.keyed()
	spread := func(from *dialect.Rows, fields, own []field, stored int64) error {
		rows, err := from.Open(ctx)
		if err != nil {
			return err
		}
		return eachRow(ctx, row.Prefetch(rows), func(batch *row.Batch, i int) error {
			sum, key, usable := sumOf(fields, batch.Row(i))
			ownSum, ownKey, ownUsable := sumOf(own, batch.Row(i))
			id := rowID(sum+ownSum, key+ownKey, usable || ownUsable, keyed)
			s := shareOf(id)
			s.stored += stored
			return s.Add(batch.Origin, batch.Lines[i], batch.Row(i), asValue(id), asValue(sum))
		})
	}
	if j.stored.rows != nil {
		if err := spread(j.stored.rows, j.inStored, j.hidden, 1); err != nil {
			return err
		}
	}
	return spread(j.file.rows, j.inFile, slices.Concat(j.dropped, j.added), 0)
}

// shareTable holds one share in memory. Its storage serves the next.
type shareTable struct {
	byID    map[uint64]int
	entries []entry
	values  []row.Value
}

func (t *shareTable) reset(values int) {
	clear(t.byID)
	if t.byID == nil {
		t.byID = map[uint64]int{}
	}
	t.entries, t.values = t.entries[:0], slices.Grow(t.values[:0], values)
}

func (t *shareTable) entry(id uint64) *entry {
	at, known := t.byID[id]
	if !known {
		at, t.byID[id], t.entries = len(t.entries), len(t.entries), append(t.entries, entry{id: id})
	}
	return &t.entries[at]
}

func (j *join) compare(ctx context.Context, s *share, t *shareTable) error {
	t.reset(0)
	if j.stored.rows != nil {
		t.reset(int(s.stored) * (len(j.stored.rows.Columns) + 2))
	}
	fileRow, leftOver := j.keyedRow, j.keyedLeftOver
	if !j.exported.keyed() {
		fileRow, leftOver = j.keylessRow, j.keylessLeftOver
	}
	var read int64
	err := eachRow(ctx, s.Reader(), func(batch *row.Batch, i int) error {
		values := batch.Row(i)
		cells := len(values) - 2
		e, sum := t.entry(asHash(values[cells])), asHash(values[cells+1])
		switch read++; {
		case read <= s.exported:
			e.inExport, e.sum = e.inExport+1, sum
		case read <= s.exported+s.stored:
			t.values = append(t.values, values...)
			e.inStored, e.stored = e.inStored+1, t.values[len(t.values)-len(values):]
		default:
			e.inFile++
			j.fingerprint += mix(sum, e.id)
			return fileRow(e, fileCells{values[:cells], sum, batch.Origin, batch.Lines[i]})
		}
		return nil
	})
	for i := 0; i < len(t.entries) && err == nil; i++ {
		err = leftOver(&t.entries[i])
	}
	return errors.Join(err, s.Close())
}

// fileCells is a row of the file. sum covers the columns that are stored too.
type fileCells struct {
	values []row.Value
	sum    uint64
	origin *row.Origin
	line   int64
}

func (r fileCells) addTo(pile *row.Pile) error { return pile.Add(r.origin, r.line, r.values) }

// takes reports whether the run loads a field of the file.
func (j *join) takes(f field) bool {
	name := j.file.rows.Columns[f.at]
	return j.wanted != nil && j.wanted.Column(name) != nil && j.isLoaded(j.file.table, name)
}

func opener(pile *row.Pile) dialect.Opener {
	return func(context.Context) (row.Reader, error) { return pile.Reader(), nil }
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

// conflict refuses a row, at a column of it or with -1 as a whole.
func (j *join) conflict(r fileCells, column int, format string, args ...any) {
	problem := row.Problem{Place: r.origin.Place(r.line, column), Table: j.file.table.ID().String(), Message: fmt.Sprintf(format, args...)}
	if column >= 0 {
		problem.Column, problem.Value = j.file.rows.Columns[column], r.values[column].String()
	}
	j.conflicts.Add(problem)
}
