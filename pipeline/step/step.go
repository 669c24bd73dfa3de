// Package step is what happens to a table's rows before they are saved: the
// [Step] interface, the built-in steps, and the [Source] that runs them.
//
// A step works in two phases. Plan states what the table will look like, so that
// the target's schema can be synced first. It returns a [Transform], which
// streams the rows. For the simple case, [Each] makes a step of a function.
package step

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"slices"

	"github.com/schemactl/schemactl/row"
)

// Step is one transformation of a table.
//
// A step with a method `Validate() error` is checked before any source is read.
// One with a method `Pure() bool` that returns true promises to give the same
// rows every time and to touch nothing else. A workbook may name only pure
// steps, and their rows stream straight to the target, more than once if need
// be. Any other step runs exactly once, into a spool, before the target is locked.
type Step interface {
	// Plan declares on the table what the step reads and changes. It returns nil
	// if there is nothing to do to the rows.
	Plan(ctx context.Context, table *Table) (Transform, error)
}

// Transform makes one pass over the rows. It drops a row by not emitting it, and
// may emit any number for one. What follows its loop is the flush at the end of
// the input. It keeps its state in local variables, since passes may overlap.
type Transform func(ctx context.Context, rows iter.Seq[*Row], out *Output) error

// Row is a row on its way through the steps. It is valid until the next one is
// asked for: use [Row.Clone] to keep it.
type Row struct {
	values []row.Value
	origin *row.Origin
	line   int64
}

// Get returns the value of a field.
func (r *Row) Get(f Field) row.Value { return r.values[f.slot] }

// Set changes the value of a field that the step declared with [Table.Write].
// A column that the row's file lacks stays absent if it is set to NULL, so that no stored value is erased.
func (r *Row) Set(f Field, v row.Value) {
	if !v.IsNull() || !r.values[f.slot].IsAbsent() {
		r.values[f.slot] = v
	}
}

// Clone returns a copy that may be kept.
func (r *Row) Clone() *Row { return &Row{slices.Clone(r.values), r.origin, r.line} }

// Place returns where the row came from.
func (r *Row) Place() row.Place { return r.origin.Place(r.line, -1) }

func (r *Row) copyFrom(other *Row) {
	r.values = append(r.values[:0], other.values...)
	r.origin = other.origin
	r.line = other.line
}

// Event is something that happened during a run. Its handlers are called only
// after the commit.
type Event struct {
	Name  string            `json:"name"`
	Table string            `json:"table,omitempty"`
	File  string            `json:"file,omitempty"`
	Data  map[string]string `json:"data,omitempty"`
}

// Output takes what a step produces. It is for the goroutine of the [Transform].
type Output struct {
	pass  *pass
	yield func(*Row) bool
	copy  Row
	done  bool
}

// New returns a row of NULLs that came from nowhere.
func (o *Output) New() *Row { return &Row{values: make([]row.Value, len(o.pass.table.slots))} }

// Emit hands a copy of the row to the next step. Once it returns false no more
// rows are wanted, and the step should return.
func (o *Output) Emit(r *Row) bool {
	if o.Stopped() {
		return false
	}
	o.copy.copyFrom(r)
	o.done = !o.yield(&o.copy)
	return !o.done
}

// Stopped reports whether the pass has failed or wants no more rows. The input
// then ends early, and there is no point in a flush.
func (o *Output) Stopped() bool { return o.done || o.pass.err != nil }

// Reject reports a bad row, at the cell of a field unless that is the zero
// Field. The pass goes on, to find the other bad rows, and then fails the run.
func (o *Output) Reject(r *Row, f Field, message string) { o.pass.reject(r, f, message) }

// Event records an event.
func (o *Output) Event(e Event) { o.pass.record(e) }

// eachRow returns a transform that emits the rows for which keep returns true.
func eachRow(keep func(*Row, *Output) bool) Transform {
	return func(_ context.Context, rows iter.Seq[*Row], out *Output) error {
		for r := range rows {
			if keep(r, out) && !out.Emit(r) {
				break
			}
		}
		return nil
	}
}

func isPure(s Step) bool {
	p, ok := s.(interface{ Pure() bool })
	return ok && p.Pure()
}

// Validate checks the settings of a table's steps and their order, without any source.
func Validate(table string, steps ...Step) error {
	var problems []error
	for i, s := range steps {
		err := validate(s)
		if i > 0 && closes(steps[i-1]) {
			err = errors.New("it follows upsert, which must be the last step")
		}
		if err != nil {
			problems = append(problems, fmt.Errorf("%s: %w", labelOf(s, table, i), err))
		}
	}
	return errors.Join(problems...)
}

func closes(s Step) bool {
	_, ok := bare(s).(Upsert)
	return ok
}

func validate(s Step) error {
	if s == nil {
		return errors.New("the step is nil")
	}
	if valid, ok := s.(interface{ Validate() error }); ok {
		return valid.Validate()
	}
	return nil
}
