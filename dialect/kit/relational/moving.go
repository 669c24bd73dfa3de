package relational

import (
	"context"
	"fmt"
	"slices"

	"github.com/schemactl/schemactl/dialect/kit/spell"
	"github.com/schemactl/schemactl/schema"
)

// The engines check a unique index at each row, so a value can move to a row only
// after the row that had it has let it go. The updates that wait for no other go
// first. Where that is not enough, as in a swap, the rows in the way are parked:
// they get a spare value until their own update or deletion.

// orderedRounds bounds the statements, since a chain may be as long as the table.
const orderedRounds = 8

// writeUpdates returns how many rows the engine wrote.
func (t *tableWork) writeUpdates(ctx context.Context) (written int64, err error) {
	moving := t.movingIndexes()
	for range orderedRounds {
		waiting, count, err := t.findWaiting(ctx, moving)
		if err != nil {
			return 0, err
		}
		if count == 0 {
			break
		}
		isFree := fmt.Sprintf("%s NOT IN (SELECT %[1]s FROM %s)", ordinalColumn, waiting)
		free, err := t.updateCells(ctx, "s."+isFree)
		if err != nil {
			return 0, err
		}
		if free == 0 {
			break
		}
		written += free
		markDone := fmt.Sprintf("UPDATE %s SET %s = %d WHERE %[2]s = %[4]d AND %s", t.changes, actionColumn, done, update, isFree)
		if _, err := t.session.Exec(ctx, markDone); err != nil {
			return 0, err
		}
	}
	for _, index := range moving {
		if err := t.parkBlockers(ctx, index); err != nil {
			return 0, err
		}
	}
	if t.counts.Updated == 0 {
		return 0, nil
	}
	rest, err := t.updateCells(ctx, "1 = 1")
	return written + rest, err
}

// movingIndexes lists the unique indexes in which a row that the load updates or
// has yet to delete may hold a value that another is to get.
func (t *tableWork) movingIndexes() (moving []*schema.Index) {
	stored := t.parents[t.Table.ID()]
	if stored == nil || len(t.Key) == 0 {
		return nil
	}
	for i := range stored.Indexes {
		index := &stored.Indexes[i]
		if index.Type != schema.Unique || index.Deferral != schema.Immediate {
			continue
		}
		used := columnsOf(t.Table, t.usedBy(index))
		if !slices.Contains(used, nil) && (t.doomed > 0 || t.counts.Updated > 1 && slices.ContainsFunc(used, t.cells.changed)) {
			moving = append(moving, index)
		}
	}
	return moving
}

func (t *tableWork) usedBy(index *schema.Index) []string {
	used := t.mentioned(t.Table, index.Where)
	for _, part := range index.Parts {
		if part.Column != "" {
			used = append(used, part.Column)
		}
		used = append(used, t.mentioned(t.Table, part.Expression)...)
	}
	return used
}

// clashing is a FROM clause, with its WHERE, of the changes n that are not yet
// written and the other stored rows o that have their values.
func (t *tableWork) clashing(index *schema.Index) string {
	names := slices.Compact(slices.Sorted(slices.Values(slices.Concat(t.usedBy(index), t.Key))))
	values := spell.Each(names, func(name string) string {
		if slices.Contains(t.columns, t.Table.Column(name)) {
			return "s." + t.quote(name)
		}
		return "t." + t.quote(name) + " AS " + t.quote(name)
	})
	changed := fmt.Sprintf("(SELECT %s, s.%s, s.%s FROM %s s LEFT JOIN %s t ON %s WHERE s.%[3]s <> %[7]d)",
		spell.List(values), ordinalColumn, actionColumn, t.changes, t.stored, t.sameKey("t", "s"), done)
	u := t.uniquenessOf(t.Table, index, "")
	parts := numbered("schemactl_k", len(u.parts))
	return fmt.Sprintf("%s n, %s o WHERE %s AND NOT COALESCE(%s, 1 = 0)", u.withParts(changed), u.storedWithParts(t.stored),
		t.equal(u.typed, t.of("o", parts), t.of("n", parts)), t.sameKey("o", "n"))
}

// findWaiting lists the ordinals of the updates whose new values other rows still have.
func (t *tableWork) findWaiting(ctx context.Context, moving []*schema.Index) (waiting string, count int64, err error) {
	if len(moving) == 0 || t.counts.Updated == 0 {
		return "", 0, nil
	}
	if waiting, _, err = t.temp(ctx, numberColumns(ordinalColumn), []string{ordinalColumn}, ""); err != nil {
		return "", 0, err
	}
	for _, index := range moving {
		found, err := t.session.Exec(ctx, fmt.Sprintf("INSERT INTO %s SELECT n.%s FROM %s AND n.%s = %d",
			waiting, ordinalColumn, t.clashing(index), actionColumn, update))
		if err != nil {
			return "", 0, err
		}
		count += found
	}
	return waiting, count, nil
}

// parkBlockers frees the values of an index that updated and doomed rows still hold.
func (t *tableWork) parkBlockers(ctx context.Context, index *schema.Index) error {
	key := slices.Compact(slices.Sorted(slices.Values(slices.Concat(t.Key, t.identity()))))
	numberedRows := fmt.Sprintf("SELECT b.*, ROW_NUMBER() OVER () FROM (SELECT DISTINCT %s FROM %s) b",
		spell.List(t.of("o", key)), t.clashing(index))
	blockers, count, err := t.temp(ctx, append(columnsOf(t.Table, key), numberColumns(rankColumn)...), key, numberedRows)
	if err != nil || count == 0 {
		return err
	}
	// From here on the rows are no longer as they were compared.
	if t.counts.Updated > 0 {
		if err := t.holdUpdates(ctx); err != nil {
			return err
		}
	}
	for _, part := range index.Parts {
		column := t.Table.Column(part.Column)
		spare, err := t.spareValue(ctx, index, column)
		if err != nil {
			return err
		}
		if spare == "" {
			continue
		}
		letsGo := t.isLeaving("t")
		if at := slices.Index(t.cells.columns, column); at >= 0 {
			pending := fmt.Sprintf("%s AND s.%s = %d AND %s", t.sameKey("t", "s"), actionColumn, update, t.cells.isChanged(at))
			letsGo += " OR " + exists(t.changes+" s", pending)
		}
		condition := t.same(t.Table, t.identity(), "t", "s") + " AND (" + letsGo + ")"
		park := t.session.UpdateFrom(t.destination([]*schema.Column{column}), []string{spare}, blockers, condition)
		if _, err := t.session.Exec(ctx, park); err != nil {
			return err
		}
	}
	return nil
}

// spareValue is SQL for a value of the column that no row has or gets, different
// for each blocker s. It is "" where there is none, or where a foreign key would follow it.
func (t *tableWork) spareValue(ctx context.Context, index *schema.Index, column *schema.Column) (string, error) {
	if column == nil || column.Generated != "" || t.pinned(column) || slices.Contains(t.identity(), column.Name) ||
		slices.ContainsFunc(t.children[t.Table.ID()], func(r reference) bool { return slices.Contains(r.key.ParentColumns, column.Name) }) {
		return "", nil
	}
	refers := slices.ContainsFunc(t.Table.ForeignKeys, func(k schema.ForeignKey) bool { return slices.Contains(k.Columns, column.Name) })
	switch kind := column.Type.Kind; {
	case column.Nullable && !index.Options.Postgres.NullsNotDistinct:
		return "NULL", nil
	case refers:
		return "", nil
	case kind.IsText():
		return "concat('~', s." + rankColumn + ")", nil
	case kind.IsNumber() && slices.Contains(t.columns, column):
		highest, err := queryInt(ctx, t.session, fmt.Sprintf(
			"SELECT round(max(v)) + 1 FROM (SELECT max(%s) AS v FROM %s t UNION ALL SELECT max(%[1]s) FROM %[3]s) both_sides",
			t.quote(column.Name), t.stored, t.changes))
		return fmt.Sprint(highest, " + s.", rankColumn), err
	default:
		return "", nil
	}
}
