package feed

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
	// toType is the part of convert that only gives a value the column's type.
	convert, toType row.Converter
	// verbatim is set if the values pass as the same engine stored them.
	verbatim bool
	// mayBeNull is set unless the source's own column rules that out.
	mayBeNull bool
	// extender is nil unless the target may take text that convert refuses.
	extender dialect.Extender
	// restorer is nil unless the source was written for the target's engine.
	restorer dialect.Restorer
	// glob names the source's column in a remedy. It is empty for a sheet.
	glob string
	// mayRetype is set if the column takes its definition from the source.
	mayRetype bool
	// whenNull is the problem with NULL, if it is one.
	whenNull error
	// mayBeAbsent is set if a stored row can supply the value that a file lacks.
	mayBeAbsent bool
	// keepsBad is set if a value that does not fit is no problem, and stays as it is.
	keepsBad bool
}

// cellRule lets a verbatim value pass: one from the same type on the same engine.
func (b *builder) cellRule(position int, table *schema.Table, column *schema.Column, verbatim bool) cellRule {
	rule := cellRule{position: position, column: column, convert: row.Unchanged, toType: row.To(column.Type), verbatim: verbatim}
	rule.keepsBad = b.options.Comparing
	limiter := b.target.Limiter
	rule.extender, _ = limiter.(dialect.Extender)
	if b.source.Own != nil && b.source.Own.Engine != "" && (b.source.Own.Engine == b.target.Engine.Name || b.target.StandsIn) {
		rule.restorer, _ = limiter.(dialect.Restorer)
	}
	if !verbatim {
		rule.convert = rule.toType
		if place := b.zone.converter(column.Type.Kind); place != nil {
			rule.convert = place.Then(rule.convert)
		}
		if limiter != nil {
			if limit := limiter.Limit(table, column); limit != nil {
				rule.convert = rule.convert.Then(limit)
			}
		}
	}
	if b.options.Convert != nil {
		if own := b.options.Convert(table, column); own != nil {
			rule.convert = own.Then(rule.convert.Convert)
			rule.verbatim = false
		}
	}
	return rule
}

// require decides whether NULL is a problem.
func (r *cellRule) require(load *dialect.TableLoad) {
	r.mayBeAbsent = !load.Fresh && load.Mode != dialect.Append && !slices.Contains(load.Key, r.column.Name)
	switch column := r.column; {
	case column.AutoIncrement, load.Defaults && !column.Nullable && column.Default.Kind != schema.NoDefault:
	case !column.Nullable:
		r.whenNull = errRequired
	case slices.Contains(load.Key, column.Name) && !load.Fresh && load.Mode != dialect.Append:
		r.whenNull = errKey
	}
}

// needsValues reports whether the rule, or the target, may have anything to do with a cell.
func (r *cellRule) needsValues() bool {
	return !r.verbatim || r.mayBeNull && (r.whenNull != nil || r.column.AutoIncrement)
}

func (r *cellRule) apply(value row.Value) (row.Value, error) {
	converted, err := r.convert.Convert(value)
	if r.keepsBad && !value.IsRowFault() {
		if err != nil {
			converted = row.NewText(value.String())
		}
		return converted, nil
	}
	switch {
	case err == nil && converted.IsNull() && (!converted.IsAbsent() || !r.mayBeAbsent):
		err = r.whenNull
	case err != nil && r.extender != nil && value.Kind() == row.Text && r.extender.Holds(r.column, value.Text()):
		return value, nil
	case err != nil && r.restorer != nil && value.Kind() != row.Invalid && r.restorer.Restores(r.column, value.String()):
		return value, nil
	}
	return converted, err
}

// asKey converts a cell of a row of which only the key matters. A bad one becomes NULL.
func (r *cellRule) asKey(value row.Value) row.Value {
	converted, err := r.apply(value)
	if err != nil {
		return row.Value{}
	}
	return converted
}

// asStored converts a cell that was read from the target itself, so none is bad.
func (r *cellRule) asStored(value row.Value) row.Value {
	converted, err := r.toType.Convert(value)
	if err != nil {
		return value
	}
	return converted
}

func (r *cellRule) problem(table string, place row.Place, value row.Value, err error) row.Problem {
	message := err.Error()
	if !errors.Is(err, r.whenNull) {
		message = value.Quoted() + " " + message
	}
	remedy := r.remedyFor(value, err)
	return row.Problem{
		Place: place, Table: table, Column: r.column.Name, Value: value.String(),
		Message: message, Cause: causeOf(err, remedy), Remedy: remedy,
	}
}
