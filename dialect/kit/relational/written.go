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

// mostSeen keeps the memory flat where a key has many parents.
const mostSeen = 1 << 18

// sampler spools the rows of each batch, but for those whose parents, by integer
// keys, an earlier row has too.
func (t *tableWork) sampler(written *row.Spool) func(*row.Batch) error {
	positions, seen := make([]int, len(t.watched)), make([]map[int64]bool, len(t.watched))
	for k, watched := range t.watched {
		positions[k], seen[k] = slices.Index(t.Columns, watched.key.Columns[0]), map[int64]bool{}
	}
	var sample row.Batch
	return func(batch *row.Batch) error {
		sample.Reset(batch.Width, batch.Origin)
		for i, line := range batch.Lines {
			values, unseen := batch.Row(i), false
			for k, at := range positions {
				if parent := values[at]; parent.Kind() != row.Int || len(t.watched[k].key.Columns) > 1 {
					unseen = unseen || !parent.IsNull()
				} else if !seen[k][parent.Int()] {
					unseen = true
					if len(seen[k]) < mostSeen {
						seen[k][parent.Int()] = true
					}
				}
			}
			if unseen {
				copy(sample.Add(line), values)
			}
		}
		return written.Write(&sample)
	}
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
