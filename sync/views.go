package sync

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/cespare/xxhash/v2"

	"github.com/schemactl/schemactl/dialect/query"
	"github.com/schemactl/schemactl/row"
	"github.com/schemactl/schemactl/schema"
	"github.com/schemactl/schemactl/sqltext"
)

// viewFailure ends an attempt in which views from another engine did not prove to
// be the same. The next one goes without them.
type viewFailure struct {
	// reasons is keyed by the views' names in the source.
	reasons map[schema.Name]string
}

func (f *viewFailure) Error() string {
	var lines []string
	for name, why := range f.reasons {
		lines = append(lines, fmt.Sprintf("view %s cannot be carried, since %s; to go without it, pass --exclude %q",
			name, why, name.String()))
	}
	slices.Sort(lines)
	return strings.Join(lines, "\n")
}

// blameView returns a [viewFailure] if the statement that failed makes a carried view, and otherwise the error.
func (j *job) blameView(failure error) error {
	if failure == nil || len(j.target.pending) == 0 {
		return failure
	}
	for _, change := range j.target.pending[0].Changes {
		if add, ok := change.(schema.AddObject); ok && add.Object.Kind == schema.View {
			if original, carried := j.reconciled.CarriedViews[add.Object.ID().Name]; carried {
				return &viewFailure{map[schema.Name]string{original: "the target refuses it"}}
			}
		}
	}
	return failure
}

// compareViews fails unless each carried view has the same rows on both sides.
func (j *job) compareViews(ctx context.Context) error {
	failure := &viewFailure{reasons: map[schema.Name]string{}}
	for name, original := range j.reconciled.CarriedViews {
		j.options.report(Progress{Doing: "comparing the rows of view " + name.String()})
		target, _ := j.target.Backend.(query.Runner)
		found, err := sumOfView(ctx, target, j.plan.Engine, name)
		if err != nil { // the transaction may take no more queries
			failure.reasons[original] = "the target cannot read it"
			break
		}
		want, err := sumOfView(ctx, j.source.runner, j.source.declared.Engine, original)
		if err != nil {
			failure.reasons[original] = "the source cannot read it"
		} else if found != want {
			failure.reasons[original] = "it gives other rows there"
		}
	}
	if err := ctx.Err(); err != nil || len(failure.reasons) == 0 {
		return err
	}
	return failure
}

// sumOfView stands for the rows of a view, whatever their order and the engine.
func sumOfView(ctx context.Context, runner query.Runner, engine string, view schema.Name) (sum uint64, _ error) {
	sql := "SELECT * FROM " + sqltext.For(engine).QuoteName(view)
	columns, err := runner.Describe(ctx, sql)
	if err != nil {
		return 0, err
	}
	rows, err := runner.Query(ctx, sql, columns, nil)
	if err != nil {
		return 0, err
	}
	var data []byte
	err = row.Each(rows, func(batch *row.Batch) error {
		for i := range batch.Len() {
			data = data[:0]
			for _, value := range batch.Row(i) {
				data = acrossEngines(value).Encode(data)
			}
			sum += xxhash.Sum64(data)
		}
		return ctx.Err()
	})
	return sum, err
}

// acrossEngines gives one form to a value that engines return in different types.
func acrossEngines(v row.Value) row.Value {
	if moment, ok := row.ParseTemporal(v.String()); ok {
		return row.NewInt(moment.Micros())
	}
	switch v.Kind() {
	case row.Bool, row.Int:
		return row.NewText(strconv.FormatInt(v.Int(), 10))
	case row.Float, row.Decimal:
		// SQLite computes decimals as doubles, whose last digits are noise.
		rounded, _ := strconv.ParseFloat(strconv.FormatFloat(v.Float(), 'g', 14, 64), 64)
		return row.NewText(strconv.FormatFloat(rounded, 'f', -1, 64))
	default:
		return v
	}
}
