package relational

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/schemactl/schemactl/base/names"
	"github.com/schemactl/schemactl/dialect"
	"github.com/schemactl/schemactl/dialect/kit/spell"
	"github.com/schemactl/schemactl/row"
	"github.com/schemactl/schemactl/schema"
)

// findChanges stages the rows and works out which to insert, update and delete.
// It writes only to temporary tables.
func (t *tableWork) findChanges(ctx context.Context, rows row.Reader) error {
	if err := t.stageRows(ctx, rows); err != nil {
		return err
	}
	if blank, err := t.hasBlankIDs(ctx, t.stage); err != nil {
		return err
	} else if blank {
		if err := t.identifyBlankRows(ctx); err != nil {
			return err
		}
	}
	find := t.findKeyedChanges
	if len(t.Key) == 0 {
		find = t.findKeylessChanges
	}
	if err := find(ctx); err != nil {
		return err
	}
	if blank, err := t.hasBlankIDs(ctx, t.changes); err != nil || !blank {
		return err
	}
	return t.numberBlankRows(ctx, t.changes)
}

func (t *tableWork) findKeyedChanges(ctx context.Context) error {
	if err := t.checkKey(ctx); err != nil {
		return err
	}
	isNew := "t." + t.quote(t.Key[0]) + " IS NULL"
	wanted := []string{isNew}
	switch t.Mode {
	case dialect.Append:
		wanted = []string{"1 = 1"}
	case dialect.Upsert, dialect.Mirror:
		for _, column := range t.updatable() {
			stored := t.Exact(column, "t."+t.quote(column.Name))
			wanted = append(wanted, "NOT ("+t.Same(t.Exact(column, t.merged(column, isNew)), stored)+")")
		}
	}
	if err := t.collectChanges(ctx, isNew, equal(t.of("t", t.Key), t.of("s", t.Key)), anyOf(wanted)); err != nil {
		return err
	}
	if t.Mode == dialect.Append {
		t.known, t.counts.Updated = t.counts.Updated, 0
	}
	if t.Mode == dialect.Mirror {
		return t.findDeletions(ctx)
	}
	return nil
}

// findKeylessChanges can only tell whether all the rows are there already.
func (t *tableWork) findKeylessChanges(ctx context.Context) error {
	wanted := "1 = 1"
	if t.Mode != dialect.Append {
		staged, stored := t.comparable(t.columns)
		numbers, err := queryInts(ctx, t.session, fmt.Sprintf(`SELECT sum(CASE WHEN a > b THEN a - b ELSE 0 END), sum(b) FROM (
SELECT sum(a) AS a, sum(b) AS b FROM (SELECT 1 AS a, 0 AS b, %s FROM %s s UNION ALL SELECT 0, 1, %s FROM %s t) both_sides GROUP BY %s) counted`,
			aliased(staged, "k"), t.stage, spell.List(stored), t.stored, spell.List(numbered("k", len(staged)))))
		if err != nil {
			return err
		}
		switch missing, storedRows := numbers[0], numbers[1]; {
		case missing == 0 && (t.Mode != dialect.Mirror || storedRows == t.staged):
			wanted = "1 = 0"
		case t.Mode == dialect.Mirror:
			if err := t.replaceAll(ctx, storedRows); err != nil {
				return err
			}
		case storedRows > 0:
			return fmt.Errorf("the table has no key, so it is not known whether %s of the source would add or change a stored row; "+
				"name a key with --key %s=COLUMN, replace the rows with --mode mirror, or add them with --mode append",
				names.Count(missing, "row"), t.Table.ID())
		}
	}
	return t.collectChanges(ctx, "1 = 1", "1 = 0", wanted)
}

// collectChanges fills the table of changes with the wanted rows of the stage s,
// each merged with its stored row t. A preview needs them whole, to check them.
func (t *tableWork) collectChanges(ctx context.Context, isNew, matches, wanted string) (err error) {
	columns := t.changeColumns()
	values := spell.Each(columns, func(column *schema.Column) string { return t.merged(column, isNew) })
	query := fmt.Sprintf("SELECT %s, s.%s, s.%s, CASE WHEN %s THEN %d ELSE %d END FROM %s s LEFT JOIN %s t ON %s WHERE %s",
		spell.List(values), ordinalColumn, placeColumn, isNew, insert, update, t.stage, t.stored, matches, wanted)
	var changed int64
	t.changes, changed, err = t.temp(ctx, slices.Concat(columns, numberColumns(ordinalColumn, placeColumn, actionColumn)), t.Key, query)
	t.counts.Unchanged = t.staged - changed
	if err != nil || changed == 0 {
		return err
	}
	t.counts.Inserted, err = queryInt(ctx, t.session, fmt.Sprintf("SELECT count(*) FROM %s WHERE %s = %d", t.changes, actionColumn, insert))
	t.counts.Updated = changed - t.counts.Inserted
	return err
}

func (t *tableWork) changeColumns() []*schema.Column {
	if t.previewing {
		return columnsOf(t.Table, t.Table.ColumnNames())
	}
	return t.columns
}

// merged is the value that a column gets from a staged row s and a stored row t.
func (t *tableWork) merged(column *schema.Column, isNew string) string {
	staged, stored := "s."+t.quote(column.Name), "t."+t.quote(column.Name)
	fallback := t.Default(column)
	if t.previewing {
		fallback = t.harmlessDefault(column)
	}
	either := func(whenNew string) string {
		return fmt.Sprintf("CASE WHEN %s THEN %s ELSE %s END", isNew, whenNew, stored)
	}
	switch {
	case !slices.Contains(t.columns, column):
		return either(fallback)
	case t.pinned(column) && t.takesDefault(column):
		return either("COALESCE(" + staged + ", " + fallback + ")")
	case t.pinned(column):
		return either(staged)
	case t.takesDefault(column):
		return "COALESCE(" + staged + ", " + stored + ", " + fallback + ")"
	default:
		return staged
	}
}

// checkKey makes sure that rows match one to one. A preview goes on past keys
// that repeat in the source, and reports them with their places.
func (t *tableWork) checkKey(ctx context.Context) error {
	key := t.of("t", t.Key)
	repeatsIn := func(table string) string {
		return fmt.Sprintf("SELECT %s FROM %s t WHERE %s GROUP BY %[1]s HAVING count(*) > 1", spell.List(key), table, filled(key))
	}
	if !t.ascending && !t.previewing {
		if repeats, err := hasRows(ctx, t.session, repeatsIn(t.stage)); err != nil {
			return err
		} else if repeats {
			return fmt.Errorf("%w: a key occurs twice", dialect.ErrRejected)
		}
	}
	if !t.Table.IsUnique(t.Key) {
		err := t.session.Query(ctx, repeatsIn(t.stored)+" LIMIT 1", func(values []row.Value) error {
			return fmt.Errorf("rows cannot be matched on %s: several stored rows have %s", spell.List(t.Key), describe(t.Key, values))
		})
		if err != nil {
			return err
		}
	}
	return t.checkPinnedParents(ctx)
}

// checkPinnedParents refuses a source that knows a stored row by another primary
// key and has children for it: they would be attached to the wrong parent.
func (t *tableWork) checkPinnedParents(ctx context.Context) error {
	var failure error
	for _, ref := range t.children[t.Table.ID()] {
		child, referred := t.byName[ref.child.ID()], ref.key.ParentColumns
		if child == nil || !slices.Contains(child.Columns, ref.key.Columns[0]) || slices.Equal(referred, t.Key) ||
			slices.ContainsFunc(referred, func(name string) bool { return !slices.Contains(t.Columns, name) || !t.pinned(t.Table.Column(name)) }) {
			continue
		}
		query := fmt.Sprintf("SELECT s.%s, %s FROM %s s JOIN %s t ON %s WHERE NOT (%s) LIMIT 1", placeColumn, spell.List(t.of("t", referred)),
			t.stage, t.stored, equal(t.of("t", t.Key), t.of("s", t.Key)), equal(t.of("t", referred), t.of("s", referred)))
		failure = errors.Join(failure, t.session.Query(ctx, query, func(values []row.Value) error {
			return fmt.Errorf("%s matches the stored row with %s, which keeps that key, so the source's %s would refer to the wrong row; "+
				"give it that key in the source, or match on the primary key",
				t.place(values[0].Int(), -1), describe(referred, values[1:]), ref.child.ID())
		}))
	}
	return failure
}
