package step

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"maps"
	"slices"
	"sync"

	"github.com/schemactl/schemactl/base/names"
	"github.com/schemactl/schemactl/row"
	"github.com/schemactl/schemactl/schema"
)

// DefaultConcurrency is how many rows an asynchronous step works on at once.
const DefaultConcurrency = 10

// ErrDrop is what a function on a row returns to drop it.
var ErrDrop = errors.New("drop the row")

// BadRow is what a function on a row returns to reject it, as [Output.Reject]
// does. Any other error ends the run at once.
type BadRow struct {
	Field   Field
	Message string
}

func (b BadRow) Error() string { return b.Message }

// dispose does with a row what its function's result says.
func dispose(r *Row, result error, out *Output) (more bool, err error) {
	if result == nil {
		return out.Emit(r), nil
	}
	if bad, ok := errors.AsType[BadRow](result); ok {
		out.Reject(r, bad.Field, bad.Message)
	} else if !errors.Is(result, ErrDrop) {
		return false, fmt.Errorf("%s: %w", r.Place(), result)
	}
	return !out.Stopped(), nil
}

// Concurrently returns a transform that calls do on up to limit rows at once, or
// [DefaultConcurrency] if that is 0, and emits them in their order. do may return
// [ErrDrop] or a [BadRow]. Its context ends when any call fails.
func Concurrently(limit int, do func(context.Context, *Row) error) Transform {
	limit = cmp.Or(limit, DefaultConcurrency)
	type call struct {
		row  *Row
		done chan error
	}
	return func(ctx context.Context, rows iter.Seq[*Row], out *Output) error {
		var workers sync.WaitGroup
		defer workers.Wait()
		ctx, cancel := context.WithCancelCause(ctx)
		defer cancel(nil)
		// The window is longer than the limit, so that one slow row idles nobody.
		calls := make(chan call)
		window := make([]call, 0, 8*limit)
		defer close(calls)
		for range limit {
			workers.Go(func() {
				for c := range calls {
					err := ctx.Err()
					if err == nil {
						err = do(ctx, c.row)
					}
					if _, bad := errors.AsType[BadRow](err); err != nil && !bad && !errors.Is(err, ErrDrop) {
						cancel(fmt.Errorf("%s: %w", c.row.Place(), err))
					}
					c.done <- err
				}
			})
		}
		drain := func(keep int) (more bool) {
			for more = true; more && len(window) > keep; window = slices.Delete(window, 0, 1) {
				result := <-window[0].done
				if ctx.Err() != nil {
					return false
				}
				more, _ = dispose(window[0].row, result, out) // a failure has ended the context
			}
			return more
		}
		for r := range rows {
			if !drain(cap(window)-1) || ctx.Err() != nil {
				return context.Cause(ctx)
			}
			window = append(window, call{r.Clone(), make(chan error, 1)})
			calls <- window[len(window)-1]
		}
		if !out.Stopped() {
			drain(0)
		}
		return context.Cause(ctx)
	}
}

// Func is a step made of a function on one row. It is called once for each row.
type Func struct {
	// Do may return [ErrDrop], or what [Record.Reject] gives.
	Do func(context.Context, *Record) error
	// Adds holds the name and type of each new column that Do sets.
	Adds []schema.Column `setting:"-"`
	// Concurrency is how many calls run at once; 0 means 1. Rows keep their order.
	Concurrency int
}

// Each returns a step that calls do on one row after another.
func Each(do func(context.Context, *Record) error, adds ...schema.Column) Func {
	return Func{Do: do, Adds: adds}
}

// Async returns a step that calls do on [DefaultConcurrency] rows at once.
func Async(do func(context.Context, *Record) error, adds ...schema.Column) Func {
	return Func{Do: do, Adds: adds, Concurrency: DefaultConcurrency}
}

// Validate implements the optional method of [Step].
func (f Func) Validate() error {
	if f.Do == nil || f.Concurrency < 0 {
		return errors.New("it needs a function, and a concurrency that is not negative")
	}
	return nil
}

// Plan implements [Step].
func (f Func) Plan(_ context.Context, t *Table) (Transform, error) {
	if _, err := t.readAll(t.Columns(), t.Read); err != nil {
		return nil, err
	}
	for _, column := range f.Adds {
		if _, err := t.Write(column.Name, column.Type); err != nil {
			return nil, err
		}
	}
	written, err := t.readAll(t.Columns(), func(column string) (Field, error) { return t.Write(column, schema.Type{}) })
	fields := map[string]Field{}
	for _, field := range written {
		fields[field.Name] = field
	}
	do := func(ctx context.Context, r *Row) error {
		record := Record{row: r, fields: fields}
		result := f.Do(ctx, &record)
		return cmp.Or(record.err, result)
	}
	if f.Concurrency > 1 {
		return Concurrently(f.Concurrency, do), err
	}
	return func(ctx context.Context, rows iter.Seq[*Row], out *Output) error {
		for r := range rows {
			if more, err := dispose(r, do(ctx, r), out); !more {
				return err
			}
		}
		return nil
	}, err
}

// Record is a row by the names of its columns. Using a name that it does not have
// fails the run.
type Record struct {
	row    *Row
	fields map[string]Field
	err    error
}

func (r *Record) field(column string) (Field, bool) {
	f, ok := r.fields[column]
	if !ok && r.err == nil {
		r.err = fmt.Errorf("there is no column %q%s", column, names.Hint(column, slices.Sorted(maps.Keys(r.fields))))
	}
	return f, ok
}

// Get returns a column's value.
func (r *Record) Get(column string) row.Value {
	if f, ok := r.field(column); ok {
		return r.row.Get(f)
	}
	return row.Value{}
}

// Set changes a column's value.
func (r *Record) Set(column string, v row.Value) {
	if f, ok := r.field(column); ok {
		r.row.Set(f, v)
	}
}

// Reject returns the error that reports the row as bad, at a column's cell.
func (r *Record) Reject(column, message string) error {
	f, _ := r.field(column)
	return BadRow{f, message}
}
