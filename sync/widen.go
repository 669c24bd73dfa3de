package sync

import (
	"context"

	"github.com/schemactl/schemactl/row"
	"github.com/schemactl/schemactl/schema"
)

// widenings reads the rows to find the stored columns that they do not fit, and
// returns a wider type for each that the source only inferred.
func (j *job) widenings(ctx context.Context, declared *schema.Schema) (map[child]schema.Type, error) {
	widened, inSource := map[child]schema.Type{}, declared.TablesByName()
	for _, t := range j.feed.tables {
		candidates := map[*cellRule]schema.Type{}
		for i := range t.cells {
			rule := &t.cells[i]
			inferred := inSource[t.source].Column(t.rows.Columns[rule.position])
			if t.load.Fresh || inferred == nil || !inferred.Unstated.Has(schema.DataType) {
				continue
			}
			if wider, ok := widerType(rule.column.Type, inferred.Type); ok {
				candidates[rule] = wider
			}
		}
		if len(candidates) == 0 {
			continue
		}
		rows, err := t.rows.Open(ctx)
		if err != nil {
			return nil, err
		}
		err = row.Each(rows, func(batch *row.Batch) error {
			for rule, wider := range candidates {
				for i := range batch.Len() {
					if _, err := rule.convert.Convert(batch.Row(i)[rule.position]); err != nil {
						widened[child{t.load.Table.ID(), rule.column.Name}] = wider
						delete(candidates, rule)
						break
					}
				}
			}
			return ctx.Err()
		})
		if err != nil {
			return nil, err
		}
	}
	return widened, nil
}

// widerType returns a type that holds both. It stays within the stored type's
// family, so that one typo cannot turn a column of numbers into text.
func widerType(stored, inferred schema.Type) (wider schema.Type, ok bool) {
	switch kind := stored.Kind; {
	case kind.IsInteger() && inferred.Kind.IsInteger():
		wider.Kind = schema.BigInt
	case kind.IsFloat() && inferred.Kind.IsNumber():
		wider.Kind = schema.Float
	case kind.IsNumber() && inferred.Kind.IsNumber():
		wider.Kind = schema.Decimal
	case kind.IsText():
		wider.Kind = schema.Text
	case kind == schema.Date && inferred.Kind == schema.DateTime:
		wider.Kind = schema.DateTime
	case kind.IsTemporal() && inferred.Kind.IsTemporal():
		wider.Kind = kind
	default:
		return stored, false
	}
	return wider, !wider.Like(stored) && wider.Holds(stored)
}
