package relational

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/schemactl/schemactl/dialect"
	"github.com/schemactl/schemactl/dialect/kit/risk"
	"github.com/schemactl/schemactl/dialect/kit/spell"
	"github.com/schemactl/schemactl/row"
)

// Preview implements [dialect.Previewer]. It writes only to temporary tables.
//
// After it has found the changes, what a table would hold is its changes and
// those of its stored rows that are not leaving. The constraints are checked on that.
func Preview(ctx context.Context, session Session, m *dialect.Migration, load *dialect.Load) (_ []dialect.Counts, err error) {
	w := newWork(session, load)
	w.previewing = true
	defer func() { err = w.dropTemps(ctx, err) }()
	a := &auditor{work: w, projection: project(session, m), problems: row.Problems{Limit: load.ProblemLimit}}
	if load.Reject != nil {
		a.problems = row.Problems{Each: load.Reject}
	}
	for i := range load.Tables {
		w.add(&load.Tables[i])
	}
	for _, change := range m.Changes {
		if !risk.Tightens(change) {
			continue
		}
		t := w.byName[change.Subject()]
		if t == nil {
			t = w.add(&dialect.TableLoad{Table: a.to[change.Subject()], Mode: dialect.Append})
		}
		t.tightened = true
	}
	prepare := func(t *tableWork, ctx context.Context) error { return a.prepare(ctx, t) }
	if err := together(ctx, w.queue, w.tables, prepare); err != nil {
		return nil, err
	}
	if err := w.logAll(ctx); err != nil {
		return nil, err
	}
	if err := together(ctx, w.queue, w.tables, (*tableWork).completeChanges); err != nil {
		return nil, err
	}
	if err := w.findOtherChildren(ctx); err != nil {
		return nil, err
	}
	if err := a.checkAll(ctx); err != nil {
		return nil, err
	}
	return w.counts(), a.problems.Err()
}

func (a *auditor) prepare(ctx context.Context, t *tableWork) (err error) {
	if a.from[t.Table.ID()] != nil {
		t.stored = a.migrated(t.Table.ID())
	} else if t.stored, _, err = t.temp(ctx, t.changeColumns(), nil, ""); err != nil {
		return err
	}
	if err := t.lock(ctx); err != nil {
		return err
	}
	if err := t.narrow(ctx); err != nil {
		return err
	}
	if t.Open == nil {
		t.Open = func(context.Context) (row.Reader, error) { return row.FromRows(nil), nil }
	}
	if err := t.withRows(ctx, t.findChanges); err != nil {
		return err
	}
	if err := t.sample(ctx); err != nil {
		return err
	}
	return t.readBefore(ctx)
}

// completeChanges makes the changes and the leaving rows say all that the constraints must be checked on.
func (t *tableWork) completeChanges(ctx context.Context) error {
	if t.counts.Updated+t.known > 0 {
		if _, err := t.markLeaving(ctx, update, t.hasKeyIn(t.changes)); err != nil {
			return err
		}
	}
	if t.tightened {
		_, err := t.session.Exec(ctx, fmt.Sprintf("INSERT INTO %s SELECT %s, 0, NULL, %d%s FROM %s t WHERE NOT (%s)",
			t.changes, spell.List(t.of("t", t.Table.ColumnNames())), keep, strings.Repeat(", 0",
				len(t.cells.inAny)), t.stored, t.isLeaving("t")))
		if err != nil {
			return err
		}
	}
	for _, column := range t.changeColumns() {
		if column.Generated != "" {
			_, err := t.session.Exec(ctx,
				fmt.Sprintf("UPDATE %s SET %s = %s", t.changes, t.quote(column.Name), t.expression(t.Table, column.Generated)))
			if err != nil {
				return err
			}
		}
	}
	return nil
}

// staying is the stored rows that the load leaves as they are, and that are not
// among the changes.
func (t *tableWork) staying() string {
	all := "(SELECT " + t.everyColumn(t.Table, "t") + " FROM " + t.stored + " t"
	if t.tightened {
		return all + " WHERE 1 = 0)"
	}
	return all + " WHERE NOT (" + t.isLeaving("t") + "))"
}

// sampleCells is the most cells that a sample of an update shows.
const sampleCells = 400

// sample shows the first few rows of each action.
func (t *tableWork) sample(ctx context.Context) error {
	key := t.identity()
	columns := slices.DeleteFunc(namesOf(t.columns), func(name string) bool { return slices.Contains(key, name) })
	staged := t.of("s", slices.Concat(key, columns))
	changed := func(action int) string {
		return fmt.Sprintf(" WHERE s.%s = %d ORDER BY s.%s", actionColumn, action, ordinalColumn)
	}
	collect := func(action string, count int64, query string) error {
		if count == 0 {
			return nil
		}
		return t.session.Query(ctx, fmt.Sprint(query, " LIMIT ", sampleRows), func(values []row.Value) error {
			sample := dialect.Sample{Action: action, Key: describe(key, values)}
			values = values[len(key):]
			for i, name := range columns[:min(len(columns), len(values))] {
				cell := dialect.Cell{Column: name, New: values[i].Quoted()}
				if action == "update" {
					if values[i] == values[len(columns)+i] {
						continue
					}
					cell.Old = values[len(columns)+i].Quoted()
				}
				sample.Cells = append(sample.Cells, cell)
			}
			t.counts.Samples = append(t.counts.Samples, sample)
			return nil
		})
	}
	err := collect("insert", t.counts.Inserted, "SELECT "+spell.List(staged)+" FROM "+t.changes+" s"+changed(insert))
	if err != nil || len(key) == 0 {
		return err
	}
	// Only the changed cells are read, since twice all the columns may be more than a query can have.
	columns = slices.DeleteFunc(columns, func(name string) bool { return !t.cells.changed(t.Table.Column(name)) })
	columns = columns[:min(len(columns), sampleCells)]
	compared := slices.Concat(t.of("s", key), t.of("s", columns), t.of("t", columns))
	err = collect("update", t.counts.Updated, fmt.Sprintf("SELECT %s FROM %s s JOIN %s t ON %s%s",
		spell.List(compared), t.changes, t.stored, t.sameKey("t", "s"), changed(update)))
	if err != nil {
		return err
	}
	return collect("delete", t.counts.Deleted, fmt.Sprintf("SELECT %s FROM %s ORDER BY %[1]s", spell.List(t.of("", key)), t.leaving))
}
