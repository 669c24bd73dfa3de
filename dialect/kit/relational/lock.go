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

// Locker is a session beside which others can write. Its locks last until the
// transaction ends.
type Locker interface {
	// LockTable waits for the table's other writers, and keeps new ones out.
	LockTable(ctx context.Context, table string) error
	// LockRows does so for the rows under the alias t of a FROM clause. Nobody can
	// give them a child either.
	LockRows(ctx context.Context, from string) error
	// Current ends a SELECT, or a subquery, that must see the newest committed rows.
	// It is "" if each statement sees them anyway.
	Current() string
	// Fingerprint is a bigint that changes with any of the values. It is "" if
	// Current also keeps others from changing the rows that were read.
	Fingerprint(values []string) string
}

// locker is nil for a preview, which locks nothing.
func (w *work) locker() Locker {
	if locker, ok := w.session.(Locker); ok && !w.previewing {
		return locker
	}
	return nil
}

func (w *work) current() string {
	if w.locker() == nil {
		return ""
	}
	return w.locker().Current()
}

// lock keeps true what the table's load will decide on. A mirror decides on the
// whole table, and the edits of an export on the rows that they were compared with.
func (t *tableWork) lock(ctx context.Context) error {
	if t.Fresh {
		return nil
	}
	byRow := t.Compared != nil && len(t.Key) > 0
	if t.Mode == dialect.Mirror && !byRow {
		if err := t.lockTable(ctx); err != nil {
			return err
		}
	}
	if t.Compared == nil {
		return nil
	}
	columns, count, err := t.stageCompared(ctx)
	if err != nil || t.locker() == nil {
		return err
	}
	if byRow {
		return t.lockCompared(ctx, columns)
	}
	if t.Mode != dialect.Mirror {
		return nil // nothing stored is changed
	}
	missing, stored, err := t.compareMultisets(ctx, t.compared, t.exact("s", columns), t.exact("t", columns))
	if err == nil && (missing > 0 || stored != count) {
		return dialect.ErrConflict
	}
	return err
}

func (t *tableWork) lockTable(ctx context.Context) error {
	if t.locker() == nil {
		return nil
	}
	return t.locker().LockTable(ctx, t.stored)
}

// stageCompared copies the compared rows to a temporary table, and returns the
// columns that were compared.
func (t *tableWork) stageCompared(ctx context.Context) (columns []*schema.Column, count int64, err error) {
	all := columnsOf(t.Table, t.Columns)
	if t.compared, _, err = t.temp(ctx, all, t.Key, ""); err != nil {
		return nil, 0, err
	}
	rows, err := t.Compared(ctx)
	if err != nil {
		return nil, 0, err
	}
	absent := make([]bool, len(all))
	rows = row.Map(rows, func(batch *row.Batch) error {
		for i := range min(batch.Len(), 1) {
			absent = spell.Each(batch.Row(i), row.Value.IsAbsent)
		}
		return nil
	})
	count, err = t.session.Copy(ctx, Destination{SQL: t.compared, Columns: all}, rows)
	for i, column := range all {
		if !absent[i] {
			columns = append(columns, column)
		}
	}
	return columns, count, err
}

// lockCompared fails if a compared row has been changed or deleted since it was read.
func (t *tableWork) lockCompared(ctx context.Context, columns []*schema.Column) error {
	if slices.ContainsFunc(t.Key, func(name string) bool { return !slices.Contains(namesOf(columns), name) }) {
		// The rows are matched on a column whose type changes, so they cannot be compared.
		return t.lockTable(ctx)
	}
	matches := t.sameKey("t", "s")
	if err := t.locker().LockRows(ctx, fmt.Sprintf("%s s JOIN %s t ON %s", t.compared, t.stored, matches)); err != nil {
		return err
	}
	differences := []string{"t." + t.quote(t.Key[0]) + " IS NULL"}
	for _, column := range columns {
		differences = append(differences, t.differs(column, "s."+t.quote(column.Name)))
	}
	stored, err := t.storedByKey(ctx)
	if err != nil {
		return err
	}
	changed, err := t.hasCurrentRows(ctx, fmt.Sprintf("%s s LEFT JOIN %s t ON %s WHERE %s AND %s",
		t.compared, stored, matches, filled(t.of("s", t.Key)), anyOf(differences)))
	if changed {
		return dialect.ErrConflict
	}
	return err
}

// checkOnlyComparedChange fails if a row that was new to the source is now stored.
func (t *tableWork) checkOnlyComparedChange(ctx context.Context) error {
	if t.compared == "" || t.counts.Updated == 0 || t.locker() == nil {
		return nil
	}
	found, err := t.hasCurrentRows(ctx, fmt.Sprintf("%s t WHERE t.%s = %d AND NOT %s",
		t.changes, actionColumn, update, t.hasKeyIn(t.compared)))
	if found {
		return dialect.ErrConflict
	}
	return err
}

// hasCurrentRows takes what follows FROM. It counts them all, for the reason that [hasRows] gives.
func (w *work) hasCurrentRows(ctx context.Context, from string) (bool, error) {
	found, err := queryInt(ctx, w.session, "SELECT count(*) FROM "+from+w.current())
	return found > 0, err
}
