package relational

import (
	"context"
	"fmt"
	"slices"

	"github.com/schemactl/schemactl/dialect"
	"github.com/schemactl/schemactl/dialect/kit/spell"
	"github.com/schemactl/schemactl/schema"
)

// UnknownCounter is what [Session.Counter] gives for a counter that the user may
// neither read nor move, or that does not count upwards.
const UnknownCounter = -1

// highestID is the highest id that the table or the source has used so far.
func (t *tableWork) highestID(ctx context.Context) (highest, counter int64, err error) {
	if highest = t.highestCopied; highest <= 0 {
		highest, err = queryInt(ctx, t.session, fmt.Sprintf("SELECT max(%s) FROM %s t", t.quote(t.auto.Name), t.stored))
	}
	if err == nil && !t.previewing {
		counter, err = t.session.Counter(ctx, t.Table, t.auto)
	}
	return max(highest, counter, t.Counter), counter, err
}

// advanceCounter moves the counter past every id that is used, and past inSource.
// It reports whether the counter had to move.
func (t *tableWork) advanceCounter(ctx context.Context, inSource int64) (moved bool, err error) {
	highest, counter, err := t.highestID(ctx)
	if highest = max(highest, inSource); err != nil || highest <= counter {
		return false, err
	}
	if counter == UnknownCounter && !t.gaveIDs && t.Counter == 0 {
		return false, nil
	}
	return true, t.session.AdvanceCounter(ctx, t.Table, t.auto, highest)
}

// letEngineNumber reports whether new rows can take their ids from the engine's
// counter, as the application's rows do. They need not in a new table, which nobody
// else writes to, and cannot while the counter waits for the commit to move.
func (t *tableWork) letEngineNumber(ctx context.Context, inSource int64) (bool, error) {
	if t.Fresh || t.locker() == nil || len(t.columns) == 1 {
		return false, nil
	}
	moved, err := t.advanceCounter(ctx, inSource)
	if err != nil {
		return false, err
	}
	t.engineNumbered = true
	if t.load.Log != nil {
		// With other writers kept out, the ids that follow are all the load's.
		if err := t.lockTable(ctx); err != nil {
			return false, err
		}
		if t.numberedAfter, _, err = t.highestID(ctx); err != nil {
			return false, err
		}
	}
	if moved {
		highest, counter, err := t.highestID(ctx)
		if err != nil {
			return false, err
		}
		t.engineNumbered = counter >= max(highest, inSource) || counter == UnknownCounter
	}
	return t.engineNumbered, nil
}

// insertWithBlankIDs inserts the rows that have ids, and then the others.
func (t *tableWork) insertWithBlankIDs(ctx context.Context) (int64, error) {
	id := t.quote(t.auto.Name)
	given, err := t.insertRows(ctx, t.columns, id+" IS NOT NULL")
	if err != nil {
		return 0, err
	}
	t.gaveIDs = t.gaveIDs || given > 0
	inSource, err := t.highestStaged(ctx)
	if err != nil {
		return 0, err
	}
	byEngine, err := t.letEngineNumber(ctx, inSource)
	if err != nil {
		return 0, err
	}
	if byEngine {
		blank, err := t.insertRows(ctx, t.withoutID(), id+" IS NULL")
		return given + blank, err
	}
	last, err := t.numberBlankRows(ctx)
	if err != nil {
		return 0, err
	}
	blank, err := t.insertRows(ctx, t.columns, fmt.Sprint(id, " > ", last))
	return given + blank, err
}

func (t *tableWork) highestStaged(ctx context.Context) (int64, error) {
	return queryInt(ctx, t.session, fmt.Sprintf("SELECT max(%s) FROM %s", t.quote(t.auto.Name), t.stage))
}

// numberBlankRows gives ids to the changes that have none, and returns the id
// before the first.
func (t *tableWork) numberBlankRows(ctx context.Context) (int64, error) {
	highest, _, err := t.highestID(ctx)
	if err != nil {
		return 0, err
	}
	inSource, err := t.highestStaged(ctx)
	if err != nil {
		return 0, err
	}
	last := max(highest, inSource)
	t.gaveIDs = true
	return last, t.setIDs(ctx, t.changes,
		fmt.Sprintf("SELECT %[1]s, %[2]d + ROW_NUMBER() OVER (ORDER BY %[1]s) FROM %[3]s WHERE %[4]s IS NULL",
			ordinalColumn, last, t.changes, t.quote(t.auto.Name)))
}

// identifyBlankRows gives each staged row without an id the id of the stored
// row that it stands for, so that loading a file twice adds nothing twice.
func (t *tableWork) identifyBlankRows(ctx context.Context) error {
	if t.Mode == dialect.Append || !slices.Contains(t.Key, t.auto.Name) {
		return nil
	}
	others := t.withoutID()
	keys := slices.DeleteFunc(t.Table.UniqueKeys(), func(key []string) bool {
		return slices.ContainsFunc(key, func(name string) bool { return !slices.Contains(namesOf(others), name) })
	})
	if len(keys) == 1 {
		staged := t.of("s", keys[0])
		if err := t.pairBlankRows(ctx, staged, t.of("t", keys[0]), filled(staged)); err != nil {
			return err
		}
	}
	staged, stored := t.comparable(others)
	return t.pairBlankRows(ctx, staged, stored, "1 = 1")
}

// pairBlankRows pairs staged and stored rows with equal values one to one, in
// order. A stored row that another staged row names by its id is taken.
func (t *tableWork) pairBlankRows(ctx context.Context, staged, stored []string, where string) error {
	id := t.quote(t.auto.Name)
	taken, _, err := t.temp(ctx, []*schema.Column{t.auto}, []string{t.auto.Name},
		fmt.Sprintf("SELECT %s FROM %s WHERE %[1]s IS NOT NULL", id, t.stage))
	if err == nil && t.Omitted != nil && slices.Contains(t.Columns, t.auto.Name) {
		err = t.copyColumns(ctx, taken, []string{t.auto.Name}, t.Omitted)
	}
	if err == nil && t.sieve != nil {
		err = t.copyColumns(ctx, taken, t.Key, t.keysIn(t.sieve.same))
	}
	if err != nil {
		return err
	}
	return t.setIDs(ctx, t.stage, fmt.Sprintf(selectManyGroups+`max(n), max(id) FROM (
SELECT s.%[1]s AS n, NULL AS id, %[2]s, ROW_NUMBER() OVER (PARTITION BY %[3]s ORDER BY s.%[1]s) AS nth
FROM %[4]s s WHERE s.%[5]s IS NULL AND %[6]s
UNION ALL SELECT NULL, t.%[5]s, %[7]s, ROW_NUMBER() OVER (PARTITION BY %[7]s ORDER BY t.%[5]s) FROM %[8]s t WHERE NOT %[9]s
) both_sides GROUP BY %[10]s, nth HAVING count(*) = 2`,
		ordinalColumn, aliased(staged, "k"), spell.List(staged), t.stage, id, where,
		spell.List(stored), t.stored, exists(taken+" x", "x."+id+" = t."+id), spell.List(numbered("k", len(staged)))))
}

// setIDs takes a query of ordinals and their ids.
func (t *tableWork) setIDs(ctx context.Context, table, query string) error {
	ids, _, err := t.temp(ctx, append(numberColumns(ordinalColumn), t.auto), []string{ordinalColumn}, query)
	if err != nil {
		return err
	}
	_, err = t.session.Exec(ctx, t.session.UpdateFrom(Destination{SQL: table, Columns: []*schema.Column{t.auto}},
		t.of("s", []string{t.auto.Name}), ids, "s."+ordinalColumn+" = t."+ordinalColumn))
	return err
}

func (t *tableWork) hasBlankIDs(ctx context.Context, table string) (bool, error) {
	if t.auto == nil {
		return false, nil
	}
	return hasRows(ctx, t.session, fmt.Sprintf("SELECT 1 FROM %s WHERE %s IS NULL", table, t.quote(t.auto.Name)))
}
