package sync

import (
	"errors"
	"slices"

	"github.com/schemactl/schemactl/dialect"
	"github.com/schemactl/schemactl/row"
	"github.com/schemactl/schemactl/schema"
)

var (
	errRequired = errors.New("a value is required")
	errKey      = errors.New("a value is required, since rows are matched on this column")
)

// cellRule is how one column of the source becomes one of the target.
type cellRule struct {
	// position is the column's in the source's batches.
	position int
	column   *schema.Column
	convert  row.Converter
	// extender is nil unless the target may take text that convert refuses.
	extender dialect.Extender
	// whenNull is the problem with NULL, if it is one.
	whenNull error
}

// newCellRule lets an exact value pass: one from the same type on the same engine.
func newCellRule(position int, table *schema.Table, column *schema.Column, exact bool, options *Options, limiter dialect.Limiter) cellRule {
	convert := row.Converter(row.Unchanged)
	if !exact {
		convert = row.To(column.Type)
		if limiter != nil {
			if limit := limiter.Limit(table, column); limit != nil {
				convert = convert.Then(limit)
			}
		}
	}
	if options.Convert != nil {
		if own := options.Convert(table, column); own != nil {
			convert = own.Then(convert.Convert)
		}
	}
	extender, _ := limiter.(dialect.Extender)
	return cellRule{position: position, column: column, convert: convert, extender: extender}
}

func (r *cellRule) require(load *dialect.TableLoad) {
	switch column := r.column; {
	case column.AutoIncrement, load.Defaults && !column.Nullable && column.Default.Kind != schema.NoDefault:
	case !column.Nullable:
		r.whenNull = errRequired
	case slices.Contains(load.Key, column.Name) && !load.Fresh && load.Mode != dialect.Append:
		r.whenNull = errKey
	}
}

func (r *cellRule) apply(value row.Value) (row.Value, error) {
	converted, err := r.convert.Convert(value)
	if err == nil && converted.IsNull() {
		err = r.whenNull
	} else if err != nil && r.extender != nil && value.Kind() == row.Text && r.extender.Holds(r.column, value.Text()) {
		return value, nil
	}
	return converted, err
}

func (r *cellRule) problem(table schema.Name, place row.Place, value row.Value, err error) row.Problem {
	message := err.Error()
	if !errors.Is(err, r.whenNull) {
		message = value.Quoted() + " " + message
	}
	return row.Problem{Place: place, Table: table.String(), Column: r.column.Name, Value: value.String(), Message: message}
}
