package step

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"strings"

	"github.com/schemactl/schemactl/pipeline/internal/formula"
	"github.com/schemactl/schemactl/schema"
)

func (t *Table) compile(expression string) (*formula.Formula, error) {
	return formula.Compile(expression, func(name string) (formula.Column, error) {
		f, err := t.Read(name)
		return formula.Column{Index: f.slot, Type: f.Type}, err
	}, t.Now())
}

// evaluating is like eachRow, with an evaluator for each pass.
func evaluating(f *formula.Formula, keep func(*formula.Evaluator, *Row, *Output) bool) Transform {
	return func(ctx context.Context, rows iter.Seq[*Row], out *Output) error {
		evaluator, err := f.Evaluator()
		if err != nil {
			return err
		}
		return eachRow(func(r *Row, out *Output) bool { return keep(evaluator, r, out) })(ctx, rows, out)
	}
}

// rejectBy reports a row at the first cell that a formula reads, with all it reads.
func rejectBy(f *formula.Formula, r *Row, out *Output, message string) {
	var first Field
	var values []string
	for _, column := range f.Columns {
		if first.Name == "" {
			first = Field{Name: column.Name, slot: column.Index}
		}
		values = append(values, column.Name+" is "+r.values[column.Index].Quoted())
	}
	if len(values) > 0 {
		message += ", where " + strings.Join(values, " and ")
	}
	out.Reject(r, first, message)
}

// Compute sets columns to the results of expressions, one after another.
type Compute []Formula

// Formula is one computed column.
type Formula struct {
	Column     string   `setting:"key"`
	Expression string   `setting:"short,required,expression" help:"An expr-lang expression over the columns."`
	Type       TypeName `help:"The column's type; that of the expression if omitted."`
}

// Pure implements the optional method of [Step].
func (Compute) Pure() bool { return true }

// Validate checks the syntax.
func (f Formula) Validate() error { return formula.Parse(f.Expression) }

// Validate implements the optional method of [Step].
func (c Compute) Validate() (err error) {
	if len(c) == 0 {
		return errors.New("give a column and its expression")
	}
	for _, f := range c {
		err = errors.Join(err, f.Validate())
	}
	return err
}

// Plan implements [Step].
func (c Compute) Plan(_ context.Context, t *Table) (Transform, error) {
	for _, f := range c {
		transform, err := f.plan(t)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", f.Column, err)
		}
		t.addStage(transform) // the next formula may read this column
	}
	return nil, nil
}

func (f Formula) plan(t *Table) (Transform, error) {
	compiled, err := t.compile(f.Expression)
	if err != nil {
		return nil, err
	}
	field, err := t.writeAs(f.Column, f.Type, compiled.Type)
	kind := field.Type.Kind
	if compiled.Type.Kind == schema.Float && !kind.IsNumber() {
		kind = schema.Float // a quotient has more digits than anyone wants to read
	}
	return evaluating(compiled, func(e *formula.Evaluator, r *Row, out *Output) bool {
		v, err := e.Value(r.values, kind)
		if err != nil {
			rejectBy(compiled, r, out, fmt.Sprintf("cannot compute %s: %v", field.Name, err))
			return false
		}
		r.Set(field, v)
		return true
	}), err
}

// Filter keeps the rows for which an expression is true.
type Filter struct {
	Where string `setting:"short,required,expression" help:"An expr-lang condition over the columns."`
}

// Pure implements the optional method of [Step].
func (Filter) Pure() bool { return true }

// Validate implements the optional method of [Step].
func (f Filter) Validate() error { return formula.Parse(f.Where) }

// Plan implements [Step].
func (f Filter) Plan(_ context.Context, t *Table) (Transform, error) {
	return condition(t, f.Where, "")
}

// Assert fails the run, listing every row for which an expression is not true.
type Assert struct {
	That    string `setting:"short,required,expression" help:"An expr-lang condition over the columns."`
	Message string `help:"What to say of a row that breaks it."`
}

// Pure implements the optional method of [Step].
func (Assert) Pure() bool { return true }

// Validate implements the optional method of [Step].
func (a Assert) Validate() error { return formula.Parse(a.That) }

// Plan implements [Step].
func (a Assert) Plan(_ context.Context, t *Table) (Transform, error) {
	return condition(t, a.That, cmp.Or(a.Message, "`"+a.That+"` does not hold"))
}

// condition keeps the rows that meet an expression. With a complaint, the others
// are rejected.
func condition(t *Table, expression, complaint string) (Transform, error) {
	compiled, err := t.compile(expression)
	if err != nil {
		return nil, err
	}
	if kind := compiled.Type.Kind; kind != "" && kind != schema.Boolean && kind != schema.Other {
		return nil, fmt.Errorf("`%s` gives a value of type %s, not true or false", expression, kind)
	}
	return evaluating(compiled, func(e *formula.Evaluator, r *Row, out *Output) bool {
		holds, err := e.Test(r.values)
		if err != nil {
			rejectBy(compiled, r, out, fmt.Sprintf("cannot evaluate `%s`: %v", expression, err))
		} else if !holds && complaint != "" {
			rejectBy(compiled, r, out, complaint)
		}
		return holds
	}), nil
}
