package relational

import (
	"context"
	"fmt"
	"slices"

	"github.com/schemactl/schemactl/dialect"
	"github.com/schemactl/schemactl/dialect/kit/spell"
	"github.com/schemactl/schemactl/row"
	"github.com/schemactl/schemactl/schema"
)

// knowsWritten reports whether the rows that go into a stored table say all that
// happens to a key. Only they are then searched, however large the table is.
func (t *tableWork) knowsWritten(key *schema.ForeignKey) bool {
	return !t.Fresh && (!t.direct || t.Mode == dialect.Append) && t.counts.Deleted == 0 &&
		!slices.ContainsFunc(key.Columns, func(name string) bool { return !slices.Contains(t.Columns, name) })
}

func (t *tableWork) watchWritten(ctx context.Context, watched watchedKey) error {
	t.watched = append(t.watched, watched)
	if t.counts.Updated == 0 {
		return nil
	}
	// CROSS JOIN makes SQLite start from the changes.
	return watched.note(ctx, t.session, fmt.Sprintf("(SELECT %s FROM %s s CROSS JOIN %s t WHERE %s)",
		spell.List(t.of("t", watched.key.Columns)), t.changes, t.stored, t.sameKey("t", "s")))
}

func (t *tableWork) watchesParents() bool { return len(t.watched)+len(t.searched) > 0 }

// sample is what direct rows say of their parents.
type sample struct {
	// watched has a set for each of [tableWork.watched], and searched one for each of [tableWork.searched].
	watched, searched []*parentIDs
	// rows holds those that a watched key's set does not speak for.
	rows  row.Spool
	batch row.Batch
}

func (t *tableWork) newSample() *sample {
	return &sample{
		watched:  spell.Each(t.watched, func(k watchedKey) *parentIDs { return t.parentIDsOf(k.key) }),
		searched: spell.Each(t.searched, func(k *watchedKey) *parentIDs { return t.parentIDsOf(k.key) }),
	}
}

func (s *sample) take(batch *row.Batch) error {
	s.batch.Reset(batch.Width, batch.Origin)
	for i, line := range batch.Lines {
		values := batch.Row(i)
		for _, ids := range s.searched {
			ids.note(values)
		}
		noted := true
		for _, ids := range s.watched {
			noted = ids.note(values) && noted
		}
		if !noted {
			copy(s.batch.Add(line), values)
		}
	}
	return s.rows.Write(&s.batch)
}

// useSample spares the engine the parents that are plainly there. It is given all the others.
func (t *tableWork) useSample(ctx context.Context, s *sample, copied int64, isWhole bool) error {
	for k, ids := range s.searched {
		if !isWhole || ids.missed {
			continue
		}
		if err := t.removeStored(ctx, ids, copied); err != nil {
			return err
		}
		t.searched[k].hasAllParents = ids.isEmpty()
	}
	for _, ids := range s.watched {
		if err := t.removeStored(ctx, ids, copied); err != nil {
			return err
		}
		if err := s.addRowsFor(ids); err != nil {
			return err
		}
	}
	if s.rows.Len() == 0 {
		return nil
	}
	return t.keepWatched(ctx, &s.rows)
}

// addRowsFor adds a row for each id of a set, which is NULL in every other column.
func (s *sample) addRowsFor(ids *parentIDs) error {
	s.batch.Reset(s.batch.Width, s.batch.Origin)
	for id := range ids.all() {
		s.batch.Add(0)[ids.positions[0]] = row.NewInt(id)
		if s.batch.Full() {
			if err := s.rows.Write(&s.batch); err != nil {
				return err
			}
			s.batch.Reset(s.batch.Width, s.batch.Origin)
		}
	}
	return s.rows.Write(&s.batch)
}

// keepWatched copies the watched columns of the rows that were written directly.
func (t *tableWork) keepWatched(ctx context.Context, written *row.Spool) (err error) {
	columns := slices.DeleteFunc(slices.Clone(t.Columns), func(name string) bool {
		return !slices.ContainsFunc(t.watched, func(k watchedKey) bool { return slices.Contains(k.key.Columns, name) })
	})
	if t.copied, _, err = t.temp(ctx, columnsOf(t.Table, columns), nil, ""); err != nil {
		return err
	}
	return t.copyColumns(ctx, t.copied, columns, func(context.Context) (row.Reader, error) { return written.Reader(), nil })
}

func (t *tableWork) verifyWritten(ctx context.Context) error {
	for _, watched := range t.watched {
		for _, rows := range []string{t.copied, t.changes} {
			if rows == "" {
				continue
			}
			if err := watched.verify(ctx, t.session, rows); err != nil {
				return err
			}
		}
	}
	return nil
}
