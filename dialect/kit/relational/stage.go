package relational

import (
	"context"
	"fmt"
	"math"
	"slices"

	"github.com/schemactl/schemactl/dialect"
	"github.com/schemactl/schemactl/dialect/kit/spell"
	"github.com/schemactl/schemactl/row"
	"github.com/schemactl/schemactl/schema"
)

// stageRows copies the rows to a temporary table, each with its ordinal and place.
func (t *tableWork) stageRows(ctx context.Context, rows row.Reader) (err error) {
	columns := slices.Concat(t.columns, numberColumns(ordinalColumn, placeColumn))
	var lookup []string
	if t.Mode == dialect.Mirror { // nothing else searches the stage
		lookup = t.Key
	}
	if t.stage, _, err = t.temp(ctx, columns, lookup, ""); err != nil {
		_ = rows.Close() // the first error is the one to report
		return err
	}
	key := -1
	if len(t.Key) == 1 {
		key = slices.Index(t.Columns, t.Key[0])
	}
	t.ascending = key >= 0
	var ordinal int64
	lastKey := int64(math.MinInt64)
	rows = widened(rows, len(columns), func(batch *row.Batch, i int, values []row.Value) {
		ordinal++
		values[len(t.columns)] = row.NewInt(ordinal)
		values[len(t.columns)+1] = row.NewInt(t.placeNumber(batch.Origin) | batch.Lines[i])
		if t.ascending {
			value := values[key]
			t.ascending, lastKey = value.Kind() == row.Int && value.Int() > lastKey, value.Int()
		}
	})
	t.staged, err = t.session.Copy(ctx, Destination{SQL: t.stage, Columns: columns}, rows)
	return err
}

// identifyBlankRows gives each staged row without an id the id of the stored
// row that it stands for, so that loading a file twice adds nothing twice.
func (t *tableWork) identifyBlankRows(ctx context.Context) error {
	if t.Mode == dialect.Append || !slices.Contains(t.Key, t.auto.Name) {
		return nil
	}
	others := slices.DeleteFunc(slices.Clone(t.columns), func(c *schema.Column) bool { return c == t.auto })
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

// comparable returns the exact values of a staged row s and a stored row t,
// for matching with no key. A computed default can match nothing, so its column
// is left out.
func (t *tableWork) comparable(columns []*schema.Column) (staged, stored []string) {
	for _, column := range columns {
		value := "s." + t.quote(column.Name)
		if t.takesDefault(column) {
			if column.Default.Kind != schema.Literal && t.auto != nil {
				continue
			}
			value = "COALESCE(" + value + ", " + t.harmlessDefault(column) + ")"
		}
		staged, stored = append(staged, t.Exact(column, value)), append(stored, t.Exact(column, "t."+t.quote(column.Name)))
	}
	if len(staged) == 0 {
		return []string{"'row'"}, []string{"'row'"}
	}
	return staged, stored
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
	return t.setIDs(ctx, t.stage, fmt.Sprintf(`SELECT max(n), max(id) FROM (
SELECT s.%[1]s AS n, NULL AS id, %[2]s, ROW_NUMBER() OVER (PARTITION BY %[3]s ORDER BY s.%[1]s) AS nth FROM %[4]s s WHERE s.%[5]s IS NULL AND %[6]s
UNION ALL SELECT NULL, t.%[5]s, %[7]s, ROW_NUMBER() OVER (PARTITION BY %[7]s ORDER BY t.%[5]s) FROM %[8]s t WHERE NOT %[9]s
) both_sides GROUP BY %[10]s, nth HAVING count(*) = 2`,
		ordinalColumn, aliased(staged, "k"), spell.List(staged), t.stage, id, where,
		spell.List(stored), t.stored, exists(taken+" x", "x."+id+" = t."+id), spell.List(numbered("k", len(staged)))))
}

// numberBlankRows gives new ids to the rows of a temporary table that have none.
func (t *tableWork) numberBlankRows(ctx context.Context, table string) error {
	id := t.quote(t.auto.Name)
	highest, _, err := t.highestID(ctx)
	if err != nil {
		return err
	}
	inSource, err := queryInt(ctx, t.session, fmt.Sprintf("SELECT max(%s) FROM %s", id, t.stage))
	if err != nil {
		return err
	}
	return t.setIDs(ctx, table, fmt.Sprintf("SELECT %[1]s, %[2]d + ROW_NUMBER() OVER (ORDER BY %[1]s) FROM %[3]s WHERE %[4]s IS NULL",
		ordinalColumn, max(highest, inSource), table, id))
}

// setIDs takes a query of ordinals and their ids.
func (t *tableWork) setIDs(ctx context.Context, table, query string) error {
	ids, _, err := t.temp(ctx, append(numberColumns(ordinalColumn), t.auto), []string{ordinalColumn}, query)
	if err != nil {
		return err
	}
	_, err = t.session.Exec(ctx, t.session.UpdateFrom(Destination{SQL: table, Columns: []*schema.Column{t.auto}},
		ids, "s."+ordinalColumn+" = t."+ordinalColumn))
	return err
}

func (t *tableWork) hasBlankIDs(ctx context.Context, table string) (bool, error) {
	if t.auto == nil {
		return false, nil
	}
	return hasRows(ctx, t.session, fmt.Sprintf("SELECT 1 FROM %s WHERE %s IS NULL", table, t.quote(t.auto.Name)))
}
