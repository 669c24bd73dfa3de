package relational

import (
	"context"
	"fmt"
	"slices"

	"github.com/schemactl/schemactl/dialect"
	"github.com/schemactl/schemactl/dialect/kit/lockstep"
	"github.com/schemactl/schemactl/dialect/kit/spell"
	"github.com/schemactl/schemactl/row"
	"github.com/schemactl/schemactl/row/match"
	"github.com/schemactl/schemactl/schema"
)

// The changes of a load are logged by reading its rows before and after they are
// written, so the log has what defaults, counters and triggers made of them.

// Selector is a session whose Query gives some values exactly only in another form.
type Selector interface {
	Selectable(column *schema.Column, value string) string
}

// loggedTable is the table as it is while the rows go in.
func (t *tableWork) loggedTable() dialect.ChangedTable {
	table := *t.Table
	if stored := t.parents[table.ID()]; stored != nil && !t.previewing {
		table.Columns = stored.Columns
		// A key that is built after the rows may not be filled yet.
		if !t.Fresh {
			table = *stored
		}
	}
	return dialect.NewChangedTable(&table)
}

// findsWritten reports whether the key finds each row that the load writes. If it
// does not, the whole table is read.
func (t *tableWork) findsWritten() bool {
	return len(t.Key) > 0 && !t.direct && !slices.ContainsFunc(columnsOf(t.Table, t.Key), func(c *schema.Column) bool { return c.Nullable })
}

func (t *tableWork) isLogged() bool {
	return t.load.Log != nil && (t.direct || t.counts.Inserted+t.counts.Updated+t.counts.Deleted > 0)
}

// readBefore keeps the stored rows that the load is about to change.
func (t *tableWork) readBefore(ctx context.Context) error {
	if !t.isLogged() || t.Fresh {
		return nil
	}
	if !t.findsWritten() && !t.previewing {
		if err := t.lockTable(ctx); err != nil {
			return err
		}
		return t.readInto(ctx, &t.before, t.stored+" t")
	}
	if t.counts.Updated > 0 {
		if err := t.holdUpdates(ctx); err != nil {
			return err
		}
		if err := t.readInto(ctx, &t.before, t.storedChanges()); err != nil {
			return err
		}
	}
	if t.counts.Deleted == 0 {
		return nil
	}
	return t.readInto(ctx, &t.before, t.stored+" t WHERE "+t.isLeaving("t")+" ORDER BY "+spell.List(append(t.of("t", t.identity()), "1")))
}

// storedChanges is the stored rows t that have the keys of the changes, in the source's order.
func (t *tableWork) storedChanges() string {
	return fmt.Sprintf("%s s JOIN %s t ON %s ORDER BY s.%s", t.changes, t.stored, t.sameKey("t", "s"), ordinalColumn)
}

// logAll reads the tables together, and logs them in their order.
func (w *work) logAll(ctx context.Context) error {
	logged := slices.DeleteFunc(slices.Clone(w.tables), func(t *tableWork) bool { return !t.isLogged() })
	for some := range slices.Chunk(logged, lockstep.MostJobs) {
		if err := together(ctx, w.queue, some, (*tableWork).readAfter); err != nil {
			return err
		}
		if err := inTurn(ctx, some, (*tableWork).log); err != nil {
			return err
		}
	}
	return nil
}

// log compares the rows that were kept with what has become of them.
func (t *tableWork) log(ctx context.Context) error {
	after := &t.after
	defer after.Close()
	table := t.loggedTable()
	if table.Key == nil {
		var err error
		if table.Key, err = filledKey(table, t.Table.PrimaryKey, row.Concat(t.before.Reader(), after.Reader())); err != nil {
			return err
		}
	}
	if err := t.load.Log.Table(table); err != nil {
		return err
	}
	key := match.Key{Positions: table.Key}
	if table.Key == nil {
		key.Positions = match.Whole(len(table.Columns))
	}
	return match.Rows(ctx, t.before.Reader(), after.Reader(), key, func(old, next []row.Value) error {
		if old != nil && next != nil && slices.Equal(old, next) {
			return nil
		}
		return t.load.Log.Row(old, next)
	})
}

// filledKey returns the positions of a primary key that allows NULL, as SQLite's may, if no row has one there.
func filledKey(table dialect.ChangedTable, names []string, rows row.Reader) (key []int, err error) {
	for at, column := range table.Columns {
		if slices.Contains(names, column.Name) {
			key = append(key, at)
		}
	}
	if len(key) < len(names) {
		key = nil
	}
	err = row.Each(rows, func(batch *row.Batch) error {
		for i := range batch.Len() {
			if slices.ContainsFunc(key, func(at int) bool { return batch.Row(i)[at].IsNull() }) {
				key = nil
			}
		}
		return nil
	})
	return key, err
}

func (t *tableWork) readAfter(ctx context.Context) error {
	after := &t.after
	switch {
	case t.previewing:
		return t.readInto(ctx, after, fmt.Sprintf("%s t WHERE %s <> %d ORDER BY %s", t.changes, actionColumn, keep, ordinalColumn))
	case !t.findsWritten():
		return t.readInto(ctx, after, t.stored+" t")
	}
	if err := t.readInto(ctx, after, t.storedChanges()); err != nil {
		return err
	}
	if t.engineNumbered && slices.Contains(t.Key, t.auto.Name) {
		from := fmt.Sprintf("%s t WHERE t.%s > %d ORDER BY t.%[2]s", t.stored, t.quote(t.auto.Name), t.numberedAfter)
		if err := t.readInto(ctx, after, from); err != nil {
			return err
		}
	}
	if written := t.counts.Inserted + t.counts.Updated; after.Len() < written {
		return fmt.Errorf("%d of the rows are not under their keys once they are written, so their changes cannot be saved; "+
			"a trigger may change the keys, and the load works without --changes", written-after.Len())
	}
	return nil
}

// readInto reads whole rows, which are t in what follows FROM.
func (t *tableWork) readInto(ctx context.Context, pile *row.Pile, from string) error {
	values := t.selectable(t.loggedTable().Columns)
	return t.session.Query(ctx, "SELECT "+spell.List(values)+" FROM "+from+t.current(), func(values []row.Value) error {
		return pile.Add(nil, 0, values)
	})
}

// selectable is the columns of the stored row t, in the form that Query gives exactly.
func (t *tableWork) selectable(columns []*schema.Column) []string {
	selector, selects := t.session.(Selector)
	return spell.Each(columns, func(column *schema.Column) string {
		if selects {
			return selector.Selectable(column, "t."+t.quote(column.Name))
		}
		return "t." + t.quote(column.Name)
	})
}
