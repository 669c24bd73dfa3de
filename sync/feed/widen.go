package feed

import (
	"context"
	"regexp"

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
				if rule.needsWidening(batch, wider) {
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

// code matches digits that a number would spell differently: 01067, +49.
var code = regexp.MustCompile(`^\s*[+0]\d+\s*$`)

// needsWidening reports whether a cell does not fit. Only a code turns numbers into
// text, so that one typo cannot.
func (r *cellRule) needsWidening(batch *row.Batch, wider schema.Type) bool {
	onlyCodes := wider.Kind.IsText() && r.column.Type.Kind.IsNumber()
	for i := range batch.Len() {
		value := batch.Row(i)[r.position]
		if _, err := r.convert.Convert(value); err != nil && (!onlyCodes || code.MatchString(value.String())) {
			return true
		}
	}
	return false
}

// widerType returns a type that holds both.
func widerType(stored, inferred schema.Type) (wider schema.Type, ok bool) {
	switch kind := stored.Kind; {
	case kind.IsInteger() && inferred.Kind.IsInteger():
		wider.Kind = schema.BigInt
	case kind.IsFloat() && inferred.Kind.IsNumber():
		wider.Kind = schema.Float
	case kind.IsNumber() && inferred.Kind.IsNumber():
		wider.Kind = schema.Decimal
	case kind.IsNumber() && inferred.Kind.IsText():
		return schema.Type{Kind: schema.Text}, true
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
