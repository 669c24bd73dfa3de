package feed

import (
	"context"

	"github.com/schemactl/schemactl/compose"
	"github.com/schemactl/schemactl/row"
	"github.com/schemactl/schemactl/schema"
	"github.com/schemactl/schemactl/sync/reconcile"
)

// Widenings reads the rows to find the stored columns that they do not fit, and
// returns a wider type for each that the described schema only inferred.
func (f *Feed) Widenings(ctx context.Context, described *schema.Schema) (map[reconcile.Part]schema.Type, error) {
	widened := map[reconcile.Part]schema.Type{}
	tables := described.TablesByName()
	for _, t := range f.Tables {
		if t.Load.Fresh || tables[t.Source] == nil {
			continue
		}
		candidates := t.widerTypes(tables[t.Source])
		if len(candidates) == 0 {
			continue
		}
		err := compose.Each(ctx, t.rows.Open, func(batch *row.Batch) error {
			for rule, wider := range candidates {
				if !rule.takesAll(batch) {
					widened[reconcile.Part{Table: t.Load.Table.ID(), Name: rule.column.Name}] = wider
					delete(candidates, rule)
				}
			}
			return nil
		})
		if err != nil {
			return nil, err
		}
	}
	return widened, nil
}

func (t *Table) widerTypes(described *schema.Table) map[*cellRule]schema.Type {
	types := map[*cellRule]schema.Type{}
	for i := range t.cells {
		rule := &t.cells[i]
		inferred := described.Column(t.rows.Columns[rule.position])
		if inferred == nil || !inferred.Unstated.Has(schema.DataType) {
			continue
		}
		if wider, ok := widerType(rule.column.Type, inferred.Type); ok {
			types[rule] = wider
		}
	}
	return types
}

func (r *cellRule) takesAll(batch *row.Batch) bool {
	for i := range batch.Len() {
		if _, err := r.convert.Convert(batch.Row(i)[r.position]); err != nil {
			return false
		}
	}
	return true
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
