package relational

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/schemactl/schemactl/base/names"
	"github.com/schemactl/schemactl/dialect"
	"github.com/schemactl/schemactl/dialect/kit/spell"
	"github.com/schemactl/schemactl/row"
)

// identity names the columns that tell stored rows apart.
func (t *tableWork) identity() []string {
	if len(t.Key) > 0 && len(t.Table.PrimaryKey) > 0 {
		return t.Table.PrimaryKey
	}
	return t.Key
}

// markLeaving records the stored rows t for which the condition holds.
func (t *tableWork) markLeaving(ctx context.Context, action int, condition string) (_ int64, err error) {
	if t.leaving == "" {
		t.leaving, _, err = t.temp(ctx, append(columnsOf(t.Table, t.identity()), numberColumns(actionColumn)...), t.identity(), "")
		if err != nil {
			return 0, err
		}
	}
	return t.session.Exec(ctx, fmt.Sprintf("INSERT INTO %s SELECT %s, %d FROM %s t WHERE %s",
		t.leaving, spell.List(t.of("t", t.identity())), action, t.stored, condition))
}

// isLeaving is the condition that the stored row under the alias is deleted or,
// in a preview, replaced.
func (t *tableWork) isLeaving(alias string) string {
	switch {
	case len(t.Key) == 0 && t.counts.Deleted > 0:
		return "1 = 1"
	case t.leaving == "":
		return "1 = 0"
	}
	identity := t.of(alias, t.identity())
	listed := exists(t.leaving+" l", t.same(t.Table, t.identity(), alias, "l"))
	if t.Mode == dialect.Mirror && len(t.Table.PrimaryKey) == 0 {
		return "(" + listed + " OR NOT (" + filled(identity) + "))"
	}
	return listed
}

func (t *tableWork) hasKeyIn(table string) string {
	return exists(table+" s", t.sameKey("t", "s"))
}

// countStored asks once, since it reads the whole table.
func (t *tableWork) countStored(ctx context.Context) (_ int64, err error) {
	if t.storedCount == 0 {
		t.storedCount, err = queryInt(ctx, t.session, "SELECT count(*) FROM "+t.stored+" t")
	}
	return t.storedCount, err
}

func (t *tableWork) findDeletions(ctx context.Context) error {
	stored, err := t.countStored(ctx)
	if err != nil {
		return err
	}
	if !t.previewing && t.compared == "" && stored == t.narrowedOut()+t.sifted+t.staged-t.counts.Inserted {
		return nil // every stored row was matched
	}
	missing := "NOT " + t.hasKeyIn(t.stage)
	for _, open := range t.keptRows() {
		kept, err := t.listKeys(ctx, open)
		if err != nil {
			return err
		}
		missing += " AND NOT " + t.hasKeyIn(kept)
	}
	if t.within != "" {
		missing = t.within + " AND " + missing
	}
	if t.compared != "" {
		missing += " AND " + t.hasKeyIn(t.compared)
	}
	if t.sieve != nil {
		unsifted, err := t.unsifted(ctx)
		if err != nil {
			return err
		}
		missing = unsifted + " AND " + missing
	}
	doomed, err := t.markLeaving(ctx, remove, missing)
	if err != nil {
		return err
	}
	return t.doom(doomed, stored)
}

// narrowedOut counts the stored rows that checksums have found equal.
func (t *tableWork) narrowedOut() int64 {
	if t.within == "" {
		return 0
	}
	return t.Unchanged
}

type opener = func(context.Context) (row.Reader, error)

// keptRows are the rows that the source does not give and a mirror keeps.
func (t *tableWork) keptRows() []opener {
	return slices.DeleteFunc([]opener{t.Omitted, t.Spare}, func(open opener) bool { return open == nil })
}

var errCannotKeep = errors.New("the source has no key for the table, so a mirror cannot tell which stored rows to keep; " +
	"name one with --key")

// listKeys copies the keys of rows to a new temporary table.
func (t *tableWork) listKeys(ctx context.Context, open opener) (string, error) {
	table, _, err := t.temp(ctx, columnsOf(t.Table, t.Key), t.Key, "")
	if err != nil {
		return "", err
	}
	return table, t.copyColumns(ctx, table, t.Key, open)
}

// copyColumns copies some of the source's columns to a temporary table.
func (t *tableWork) copyColumns(ctx context.Context, table string, columns []string, open opener) error {
	rows, err := open(ctx)
	if err != nil {
		return err
	}
	positions := spell.Each(columns, func(name string) int { return slices.Index(t.Columns, name) })
	_, err = t.session.Copy(ctx, Destination{SQL: table, Columns: columnsOf(t.Table, columns)}, row.Map(rows, func(batch *row.Batch) error {
		if batch.Len() > 0 && slices.Contains(positions, -1) {
			return errCannotKeep
		}
		batch.Select(positions)
		return nil
	}))
	return err
}

// replaceAll is how a table without a key is mirrored.
func (t *tableWork) replaceAll(ctx context.Context, stored int64) error {
	for _, open := range t.keptRows() {
		rows, err := open(ctx)
		if err != nil {
			return err
		}
		err = row.Each(rows, func(batch *row.Batch) error {
			if batch.Len() > 0 && stored > 0 {
				return errCannotKeep
			}
			return nil
		})
		if err != nil {
			return err
		}
	}
	return t.doom(stored, stored)
}

func (t *tableWork) doom(doomed, stored int64) error {
	if doomed > 0 && doomed == stored && t.staged+t.Unchanged == 0 && !t.load.AllowEmpty {
		return fmt.Errorf("the source has no rows, so a mirror would delete all %s; pass --allow-empty if that is meant",
			names.Count(stored, "row"))
	}
	t.doomed, t.counts.Deleted = doomed, doomed
	return nil
}

// delete removes the doomed rows, or with childless only those with no children.
func (t *tableWork) delete(ctx context.Context, childless bool) error {
	if t.doomed == 0 {
		return nil
	}
	name := t.quote(t.Table.Name) // t.stored may be more than a name
	conditions := []string{t.isLeaving(name)}
	if err := t.lockDoomed(ctx); err != nil {
		return err
	}
	for _, ref := range t.children[t.Table.ID()] {
		if childless {
			// DISTINCT makes a copy, which MySQL needs when the child is the table itself.
			children := fmt.Sprintf("(SELECT DISTINCT %s FROM %s) c",
				spell.List(t.of("", ref.key.Columns)), t.session.Table(ref.child.ID()))
			conditions = append(conditions, "NOT "+exists(children, t.refersTo(ref.key, "c", name)))
		}
	}
	deleted, err := t.session.Exec(ctx, "DELETE FROM "+t.stored+" WHERE "+strings.Join(conditions, " AND "))
	t.doomed -= deleted
	if err != nil || t.doomed == 0 || childless && len(t.Key) > 0 {
		return err
	}
	// Without a key this is the only chance: the old rows could not be told from the new.
	if err := t.refuseKeptChildren(ctx); err != nil {
		return err
	}
	// The engine does not count the rows that it deletes by a cascade.
	left, err := queryInt(ctx, t.session, fmt.Sprintf("SELECT count(*) FROM %s t WHERE %s", t.stored, t.isLeaving("t"))+t.current())
	if err != nil || left == 0 {
		return err
	}
	if childless && len(t.children[t.Table.ID()]) > 0 {
		return errKeptChildren("others")
	}
	return errSkipped("delete", left, t.counts.Deleted)
}

// lockDoomed waits for those who are giving a doomed row a child, and keeps new ones out.
func (t *tableWork) lockDoomed(ctx context.Context) error {
	if t.locker() == nil || len(t.children[t.Table.ID()]) == 0 {
		return nil
	}
	from := t.stored + " t WHERE " + t.isLeaving("t")
	if len(t.Key) > 0 && len(t.Table.PrimaryKey) > 0 {
		from = fmt.Sprintf("%s l JOIN %s t ON %s", t.leaving, t.stored, t.same(t.Table, t.identity(), "t", "l"))
	}
	return t.locker().LockRows(ctx, from)
}

func errKeptChildren(children string) error {
	return fmt.Errorf("%w: a mirror would delete rows that %s still refer to", dialect.ErrRejected, children)
}

// deleteRest removes the doomed rows whose children have now moved or are doomed
// too. It refuses rather than let the engine cascade into rows that stay.
func (t *tableWork) deleteRest(ctx context.Context) error {
	if t.doomed <= 0 {
		return nil
	}
	if err := t.refuseKeptChildren(ctx); err != nil {
		return err
	}
	return t.delete(ctx, false)
}

func (t *tableWork) refuseKeptChildren(ctx context.Context) error {
	for _, ref := range t.children[t.Table.ID()] {
		referred := slices.Clone(ref.key.ParentColumns)
		parents, _, err := t.temp(ctx, columnsOf(t.Table, referred), referred,
			fmt.Sprintf("SELECT %s FROM %s t WHERE %s", spell.List(t.of("t", referred)), t.stored, t.isLeaving("t")))
		if err != nil {
			return err
		}
		from := fmt.Sprintf("%s c WHERE %s", t.session.Table(ref.child.ID()), t.hasParent(ref.key, "c", parents))
		if child := t.byName[ref.child.ID()]; child != nil && child.doomed > 0 {
			from += " AND NOT (" + child.isLeaving("c") + ")"
		}
		if kept, err := t.hasCurrentRows(ctx, from); err != nil {
			return err
		} else if kept {
			return errKeptChildren("rows of " + ref.child.ID().String())
		}
	}
	return nil
}
