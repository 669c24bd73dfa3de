package relational

import (
	"context"
	"fmt"
	"slices"

	"github.com/schemactl/schemactl/base/names"
	"github.com/schemactl/schemactl/dialect"
	"github.com/schemactl/schemactl/dialect/kit/spell"
	"github.com/schemactl/schemactl/schema"
)

func (t *tableWork) write(ctx context.Context) error {
	var err error
	if t.direct {
		err = t.copyDirectly(ctx)
	} else {
		err = t.writeChanges(ctx)
	}
	if err != nil || t.auto == nil || t.engineNumbered {
		return err
	}
	_, err = t.advanceCounter(ctx, 0)
	return err
}

func (t *tableWork) destination(columns []*schema.Column) Destination {
	return Destination{SQL: t.stored, Columns: columns, Table: t.Table, Fresh: t.Fresh}
}

func (t *tableWork) writeChanges(ctx context.Context) error {
	if t.counts.Inserted+t.counts.Updated == 0 {
		return nil
	}
	if err := t.refuseClearedChildren(ctx); err != nil {
		return err
	}
	written, err := t.writeUpdates(ctx)
	if err != nil {
		return err
	}
	if err := t.checkUpdated(ctx, written); err != nil {
		return err
	}
	if t.counts.Inserted == 0 {
		return nil
	}
	if t.hasBlanks {
		written, err = t.insertWithBlankIDs(ctx)
	} else {
		written, err = t.insertRows(ctx, t.columns, "1 = 1")
		t.gaveIDs = true
	}
	if err == nil && written != t.counts.Inserted {
		return errSkipped("insert", t.counts.Inserted-written, t.counts.Inserted)
	}
	return err
}

// refuseClearedChildren refuses an update of a parent's key that would make the
// engine wipe its children's references.
func (t *tableWork) refuseClearedChildren(ctx context.Context) error {
	for _, ref := range t.children[t.Table.ID()] {
		referred := columnsOf(t.Table, ref.key.ParentColumns)
		if ref.key.OnUpdate != schema.SetNull && ref.key.OnUpdate != schema.SetDefault || !slices.ContainsFunc(referred, t.cells.changed) {
			continue
		}
		var changed []string
		for at, column := range t.cells.columns {
			if slices.Contains(referred, column) {
				changed = append(changed, t.cells.isChanged(at))
			}
		}
		from := fmt.Sprintf("%s s JOIN %s t ON %s AND %s", t.changes, t.stored, t.sameKey("t", "s"), anyOf(changed))
		if t.locker() != nil {
			if err := t.locker().LockRows(ctx, from); err != nil {
				return err
			}
		}
		from += fmt.Sprintf(" JOIN %s c ON %s", t.session.Table(ref.child.ID()), t.refersTo(ref.key, "c", "t"))
		if child := t.byName[ref.child.ID()]; child != nil &&
			slices.ContainsFunc(columnsOf(child.Table, ref.key.Columns), child.cells.changed) {
			// The load gives these children their new references.
			from += " WHERE NOT " + exists(child.changes+" x", child.sameKey("c", "x"))
		}
		found, err := t.hasCurrentRows(ctx, from)
		if err != nil {
			return err
		}
		if found {
			return fmt.Errorf("%w: the load would change values that rows of %s refer to", dialect.ErrRejected, ref.child.ID())
		}
	}
	return nil
}

// insertRows inserts some columns of the new rows that meet a condition, in the source's order.
func (t *tableWork) insertRows(ctx context.Context, columns []*schema.Column, which string) (int64, error) {
	query := fmt.Sprintf("SELECT %s FROM %s WHERE %s = %d AND %s ORDER BY %s",
		spell.List(t.of("", namesOf(columns))), t.changes, actionColumn, insert, which, ordinalColumn)
	return t.session.Exec(ctx, t.session.InsertFrom(t.destination(columns), query))
}

// withoutID is the columns of the load but for the one that auto-increments.
func (t *tableWork) withoutID() []*schema.Column {
	return slices.DeleteFunc(slices.Clone(t.columns), func(c *schema.Column) bool { return c == t.auto })
}

func errSkipped(action string, skipped, planned int64) error {
	return fmt.Errorf("the database skipped %s of the %s to %s, as a trigger, a rule or a policy on the table can; "+
		"disable that for the load, or leave those rows out", names.Number(skipped), names.Count(planned, "row"), action)
}
