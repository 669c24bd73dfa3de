package step

import (
	"context"
	"errors"
	"fmt"

	"github.com/schemactl/schemactl/base/names"
	"github.com/schemactl/schemactl/schema"
	"github.com/schemactl/schemactl/sync/convert"
)

// Convert applies the rules of --convert, such as zero-date-null, to columns.
type Convert []ColumnRule

// ColumnRule is the rule for one column.
type ColumnRule struct {
	Column string       `setting:"key"`
	Rule   convert.Rule `setting:"short,required"`
}

// Pure implements the optional method of [Step].
func (Convert) Pure() bool { return true }

// Validate implements the optional method of [Step].
func (c Convert) Validate() (err error) {
	for _, each := range c {
		err = errors.Join(err, each.Rule.Validate())
	}
	return err
}

// Plan implements [Step].
func (c Convert) Plan(_ context.Context, t *Table) (Transform, error) {
	conversions := make([]conversion, len(c))
	for i, each := range c {
		s, err := t.need(each.Column)
		if err != nil {
			return nil, err
		}
		table := t.Definition()
		column := names.FindColumn(table, each.Column)
		if column == nil || !each.Rule.Fits(table, column) {
			return nil, fmt.Errorf("%s is not for a column such as %s", each.Rule, each.Column)
		}
		t.read(s, column.Type, true)
		conversions[i].convert = each.Rule.Converter(column.Type)
		adjusted := column.Clone()
		each.Rule.Adjust(table, &adjusted)
		if conversions[i].field, err = t.Declare(each.Column, adjusted.Type); err != nil {
			return nil, err
		}
		t.defined(adjusted.Name).Take(schema.Nullability|schema.DefaultValue|schema.Collation, &adjusted)
	}
	return eachRow(func(r *Row, out *Output) bool { return out.pass.convert(r, conversions) }), nil
}
