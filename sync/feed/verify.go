package feed

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/cespare/xxhash/v2"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/schemactl/schemactl/base/hashset"
	"github.com/schemactl/schemactl/base/names"
	"github.com/schemactl/schemactl/compose"
	"github.com/schemactl/schemactl/dialect"
	"github.com/schemactl/schemactl/row"
	"github.com/schemactl/schemactl/schema"
)

// Verify reads the target's rows back, and fails unless it has each that the pass
// sent. It returns a note on each column that could not be compared. The pass must
// have had [PassOptions.Verify].
func (p *Pass) Verify(ctx context.Context, target dialect.Source, stored *schema.Schema) (notes schema.Notes, err error) {
	contents, err := target.Rows(ctx, stored)
	if err != nil {
		return nil, err
	}
	var store hashset.Store
	defer func() { err = errors.Join(err, store.Close()) }()
	again := p.feed.NewPass(PassOptions{Rejects: p.options.Rejects})
	var problems []error
	for _, t := range p.feed.Tables {
		var columns []*schema.Column
		for i, rule := range t.cells {
			if why := p.whyNotComparable(t, i); why != "" {
				notes = append(notes, schema.NotChecked.OnColumn(t.Load.Table.ID(), rule.column.Name, "not verified, since %s", why))
			} else {
				columns = append(columns, rule.column)
			}
		}
		sent := &dialect.Rows{Columns: t.Load.Columns, Open: func(ctx context.Context) (row.Reader, error) { return again.open(ctx, t) }}
		missing, err := countMissing(ctx, &store, sent, contents.Tables[t.Load.Table.ID()], columns)
		if err != nil {
			return nil, fmt.Errorf("verify %s: %w", t.name(), err)
		}
		if missing > 0 {
			problems = append(problems, fmt.Errorf("%s: %s did not read back as sent; a trigger or the column's type may change values",
				t.name(), names.Count(missing, "row")))
		}
	}
	return notes, errors.Join(problems...)
}

func (p *Pass) whyNotComparable(t *Table, cell int) string {
	switch rule := &t.cells[cell]; {
	case p.tallies[t].leftToTarget[cell]:
		return "the target supplied some of its values"
	case t.Load.Mode == dialect.Skip && !t.Load.Fresh && !slices.Contains(t.Load.Key, rule.column.Name):
		return "stored rows were left as they are"
	case !rule.verbatim && (rule.column.Type.Kind == schema.Other || rule.column.Type.Kind == schema.Interval):
		return "the engine spells its values in its own way"
	default:
		return ""
	}
}

// noteSupplied marks the columns in which a cell leaves the value to the target.
func (t *tally) noteSupplied(table *Table, batch *row.Batch) {
	if t.leftToTarget == nil {
		t.leftToTarget = map[int]bool{}
	}
	for at, value := range batch.Values {
		cell := at % batch.Width
		if column := table.cells[cell].column; value.IsAbsent() || value.IsNull() && (column.AutoIncrement || !column.Nullable) {
			t.leftToTarget[cell] = true
		}
	}
}

// countMissing counts the different rows of sent that stored lacks.
func countMissing(ctx context.Context, store *hashset.Store, sent, stored *dialect.Rows, columns []*schema.Column) (int64, error) {
	if len(columns) == 0 {
		return 0, nil
	}
	sets := store.NewSets(2)
	for i, rows := range []*dialect.Rows{sent, stored} {
		if err := hashRows(ctx, rows, columns, sets[i]); err != nil {
			return 0, err
		}
	}
	return sets[0].CountNotIn(sets[1])
}

func hashRows(ctx context.Context, rows *dialect.Rows, columns []*schema.Column, into *hashset.Set) error {
	positions := make([]int, len(columns))
	converters := make([]row.Converter, len(columns))
	for i, column := range columns {
		if rows == nil || !slices.Contains(rows.Columns, column.Name) {
			return fmt.Errorf("the target does not give back the column %s", column.Name)
		}
		positions[i] = slices.Index(rows.Columns, column.Name)
		converters[i] = row.To(column.Type)
	}
	var data []byte
	err := compose.Each(ctx, rows.Open, func(batch *row.Batch) error {
		for r := range batch.Len() {
			data = data[:0]
			for i, column := range columns {
				value := batch.Row(r)[positions[i]]
				if typed, err := converters[i].Convert(value); err == nil {
					value = typed
				}
				data = byValue(value, column.Type).Encode(data)
			}
			if err := into.Add(xxhash.Sum64(data)); err != nil {
				return err
			}
		}
		return nil
	})
	if err != nil {
		return err
	}
	return into.Finish()
}

// byValue gives one form to the spellings that a type takes for one value.
func byValue(v row.Value, t schema.Type) row.Value {
	text := v.String()
	switch {
	case v.IsNull():
		return row.Value{}
	case v.Kind() == row.Decimal && strings.Contains(text, "."):
		text = strings.TrimSuffix(strings.TrimRight(text, "0"), ".")
	case t.Kind == schema.SmallFloat:
		text = strconv.FormatFloat(v.Float(), 'g', -1, 32)
	case t.Kind == schema.UUID:
		text = strings.ToLower(strings.ReplaceAll(text, "-", ""))
	case t.Fixed && t.Kind.IsBytes():
		text = strings.TrimRight(v.Text(), "\x00")
	case t.Fixed:
		text = strings.TrimRight(text, " ")
	case t.Kind == schema.JSON || t.Kind == schema.JSONB:
		if canonical := jsontext.Value(text); canonical.Canonicalize() == nil {
			text = string(canonical)
		}
	}
	return row.NewText(text)
}
