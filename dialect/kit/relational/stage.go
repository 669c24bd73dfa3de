package relational

import (
	"context"
	"fmt"
	"math"
	"slices"

	"github.com/schemactl/schemactl/dialect"
	"github.com/schemactl/schemactl/row"
	"github.com/schemactl/schemactl/schema"
)

// stageRows copies the rows to a temporary table, each with its ordinal and place.
func (t *tableWork) stageRows(ctx context.Context, rows row.Reader) (err error) {
	columns := slices.Concat(t.columns, numberColumns(ordinalColumn, placeColumn))
	var lookup []string
	if t.Mode == dialect.Mirror || t.lacksKeyIndex() { // nothing else searches the stage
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
	t.gaps = gaps{}
	var ordinal int64
	lastKey := int64(math.MinInt64)
	rows = widened(rows, len(columns), func(batch *row.Batch, i int, values []row.Value) {
		ordinal++
		values[len(t.columns)] = row.NewInt(ordinal)
		values[len(t.columns)+1] = row.NewInt(t.placeNumber(batch.Origin) | batch.Lines[i])
		t.gaps.note(ordinal, values[:len(t.Columns)])
		if t.ascending {
			value := values[key]
			t.ascending = value.Kind() == row.Int && value.Int() > lastKey
			lastKey = value.Int()
		}
	})
	t.staged, err = t.session.Copy(ctx, Destination{SQL: t.stage, Columns: columns}, rows)
	return err
}

// comparable returns the exact values of a staged row s and a stored row t,
// for matching with no key. A computed default can match nothing, so its column
// is left out.
func (t *tableWork) comparable(columns []*schema.Column) (staged, stored []string) {
	for _, column := range columns {
		value := "s." + t.quote(column.Name)
		absent := t.isAbsent(column)
		if t.takesDefault(column) || absent != "" && column.Default.Kind != schema.NoDefault {
			if column.Default.Kind != schema.Literal && t.auto != nil {
				continue
			}
			if t.takesDefault(column) {
				absent = value + " IS NULL"
			}
			value = fmt.Sprintf("CASE WHEN %s THEN %s ELSE %s END", absent, t.harmlessDefault(column), value)
		}
		staged = append(staged, t.Exact(column, value))
		stored = append(stored, t.Exact(column, "t."+t.quote(column.Name)))
	}
	if len(staged) == 0 {
		return []string{"'row'"}, []string{"'row'"}
	}
	return staged, stored
}

// gaps holds, by the position of a column, the ordinals of the staged rows whose
// own file lacks it.
type gaps map[int]*keyRuns

func (g gaps) note(ordinal int64, values []row.Value) {
	for at := range values {
		if !values[at].IsAbsent() {
			continue
		}
		if g[at] == nil {
			g[at] = new(keyRuns)
		}
		g[at].add(ordinal)
	}
}

// isAbsent is the condition that the file of the staged row s lacks the column,
// or "" if none does.
func (t *tableWork) isAbsent(column *schema.Column) string {
	if len(t.gaps) == 0 {
		return ""
	}
	runs := t.gaps[slices.Index(t.Columns, column.Name)]
	if runs == nil {
		return ""
	}
	var ranges []string
	for _, run := range *runs {
		ranges = append(ranges, fmt.Sprintf("s.%s BETWEEN %d AND %d", ordinalColumn, run.first, run.last))
	}
	return anyOf(ranges)
}
