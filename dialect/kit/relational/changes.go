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
	if err := t.digest(ctx); err != nil {
		return err
	}
	var err error
	if t.hasBlanks, err = t.hasBlankIDs(ctx, t.changes); err != nil || !t.hasBlanks || !t.previewing {
		return err
	}
	_, err = t.numberBlankRows(ctx)
	return err
}

func (t *tableWork) findKeyedChanges(ctx context.Context) error {
	if err := t.checkKey(ctx); err != nil {
		return err
	}
	switch t.Mode {
	case dialect.Append:
		err := t.collectChanges(ctx, nil, true)
		t.known, t.counts.Updated = t.counts.Updated, 0
		return err
	case dialect.Skip:
		return t.collectChanges(ctx, nil, false)
	}
	if err := t.collectUpdates(ctx); err != nil {
		return err
	}
	if err := t.checkOnlyComparedChange(ctx); err != nil || t.Mode != dialect.Mirror {
		return err
	}
	return t.findDeletions(ctx)
}

// findKeylessChanges can only tell whether all the rows are there already.
func (t *tableWork) findKeylessChanges(ctx context.Context) error {
	if t.Mode == dialect.Append {
		return t.collectChanges(ctx, nil, true)
	}
	staged, stored := t.comparable(t.columns)
	missing, storedRows, err := t.compareMultisets(ctx, t.stage, staged, stored)
	switch {
	case err != nil:
		return err
	case missing == 0 && (t.Mode != dialect.Mirror || storedRows == t.staged):
		return t.collectChanges(ctx, nil, false)
	case t.Mode == dialect.Mirror:
		t.counts.Rewritten = t.staged - missing
		if err := t.replaceAll(ctx, storedRows); err != nil {
			return err
		}
	case storedRows > 0:
		return fmt.Errorf("the table has no key, so it is not known whether %s of the source would add or change a stored row; "+
			"name a key with --key %s=COLUMN, replace the rows with --mode mirror, or add them with --mode append",
			names.Count(missing, "row"), t.Table.ID())
	}
	return t.collectChanges(ctx, nil, true)
}

// compareMultisets counts the rows of a table s that no stored row t is left to
// match, and the stored rows.
func (t *tableWork) compareMultisets(ctx context.Context, table string, own, stored []string) (missing, storedRows int64, err error) {
	both := fmt.Sprintf("SELECT 1 AS a, 0 AS b, %s FROM %s s UNION ALL SELECT 0, 1, %s FROM %s t",
		aliased(own, "k"), table, spell.List(stored), t.stored)
	counted := fmt.Sprintf(selectManyGroups+"sum(a) AS a, sum(b) AS b FROM (%s) both_sides GROUP BY %s",
		both, spell.List(numbered("k", len(own))))
	numbers, err := queryInts(ctx, t.session, "SELECT sum(CASE WHEN a > b THEN a - b ELSE 0 END), sum(b) FROM ("+counted+") counted")
	if err != nil {
		return 0, 0, err
	}
	return numbers[0], numbers[1], nil
}

// collectChanges fills the table of changes from the stage s, each row merged with
// its stored row t. It takes all the rows, or those that are new or differ in a
// compared column. A preview needs them whole, to check them.
func (t *tableWork) collectChanges(ctx context.Context, compared []*schema.Column, all bool) error {
	// With no key nothing matches, and an engine may still try each pair of rows.
	stored := "(SELECT " + t.everyColumn(t.Table, "t") + " FROM " + t.stored + " t LIMIT 0)"
	isNew, matches, wanted := "1 = 1", "1 = 0", "1 = 0"
	t.cells = newCells(compared)
	differs := spell.Each(compared, func(column *schema.Column) string { return t.differs(column, t.wantedValue(column)) })
	if len(t.Key) > 0 {
		var err error
		if stored, err = t.storedByKey(ctx); err != nil {
			return err
		}
		matches = t.sameKey("t", "s")
		isNew = "t." + t.quote(t.Key[0]) + " IS NULL"
		wanted = anyOf(append([]string{isNew}, differs...))
	}
	if all {
		wanted = "1 = 1"
	}
	columns := t.changeColumns()
	values := spell.Each(columns, func(column *schema.Column) string { return t.merged(column, isNew) })
	values = append(values, "s."+ordinalColumn, "s."+placeColumn, fmt.Sprintf("CASE WHEN %s THEN %d ELSE %d END", isNew, insert, update))
	extra := append([]string{ordinalColumn, placeColumn, actionColumn}, t.cells.maskNames()...)
	ofUpdates := t.cells.masks(differs)
	if fingerprint := t.fingerprint(differs); fingerprint != "" {
		ofUpdates = append(ofUpdates, fingerprint)
		extra = append(extra, fingerprintColumn)
	}
	for _, value := range ofUpdates {
		values = append(values, fmt.Sprintf("CASE WHEN %s THEN 0 ELSE %s END", isNew, value))
	}
	query := fmt.Sprintf("SELECT %s FROM %s s LEFT JOIN %s t ON %s WHERE %s", spell.List(values), t.stage, stored, matches, wanted)
	changes, changed, err := t.temp(ctx, slices.Concat(columns, numberColumns(extra...)), t.Key, query+t.current())
	t.changes = changes
	t.counts.Inserted, t.counts.Updated, t.counts.Unchanged = 0, 0, t.staged-changed
	if err != nil || changed == 0 {
		return err
	}
	return t.countChanges(ctx)
}

func (t *tableWork) changeColumns() []*schema.Column {
	if t.previewing {
		return columnsOf(t.Table, t.Table.ColumnNames())
	}
	return t.columns
}

// wantedValue is what the staged row s says that a column of its stored row t should be.
func (t *tableWork) wantedValue(column *schema.Column) string {
	if slices.Contains(t.Key, column.Name) {
		return "s." + t.quote(column.Name)
	}
	return t.merged(column, "t."+t.quote(t.Key[0])+" IS NULL")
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
	if !slices.Contains(t.columns, column) {
		return either(fallback)
	}
	value := staged
	switch {
	case t.pinned(column) && t.takesDefault(column):
		value = either("COALESCE(" + staged + ", " + fallback + ")")
	case t.pinned(column):
		value = either(staged)
	case t.takesDefault(column):
		value = "COALESCE(" + staged + ", " + stored + ", " + fallback + ")"
	}
	if absent := t.isAbsent(column); absent != "" && column != t.auto {
		return fmt.Sprintf("CASE WHEN %s THEN %s ELSE %s END", absent, either(fallback), value)
	}
	return value
}

// checkKey makes sure that rows match one to one. A preview goes on past keys
// that repeat in the source, and reports them with their places.
func (t *tableWork) checkKey(ctx context.Context) error {
	key := t.of("t", t.Key)
	repeatsIn := func(table string) string {
		return fmt.Sprintf(selectManyGroups+"%s FROM %s t WHERE %s GROUP BY %[1]s HAVING count(*) > 1", spell.List(key), table, filled(key))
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
			slices.ContainsFunc(referred,
				func(name string) bool { return !slices.Contains(t.Columns, name) || !t.pinned(t.Table.Column(name)) }) {
			continue
		}
		query := fmt.Sprintf("SELECT s.%s, %s FROM %s s JOIN %s t ON %s WHERE NOT (%s) ORDER BY 1 LIMIT 1",
			placeColumn, spell.List(t.of("t", referred)),
			t.stage, t.stored, t.sameKey("t", "s"), t.same(t.Table, referred, "t", "s"))
		failure = errors.Join(failure, t.session.Query(ctx, query, func(values []row.Value) error {
			return fmt.Errorf("%s matches the stored row with %s, which keeps that key, so the source's %s would refer to the wrong row; "+
				"give it that key in the source, or match on the primary key",
				t.place(values[0].Int(), -1), describe(referred, values[1:]), ref.child.ID())
		}))
	}
	return failure
}
