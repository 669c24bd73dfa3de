package step

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"iter"
	"strings"
	"sync/atomic"

	"github.com/schemactl/schemactl/base/names"
	"github.com/schemactl/schemactl/dialect"
	"github.com/schemactl/schemactl/row"
)

// mostEvents bounds the events of one table, which wait in memory for the commit.
const mostEvents = 100_000

var errStopped = errors.New("no more rows are wanted")

// stage is a planned step.
type stage struct {
	label       string
	conversions []conversion
	transform   Transform
}

// pass is one run of a table's rows through its steps.
type pass struct {
	table *Table
	// replay is set if the rows come from the spool, and so send no events.
	replay   bool
	err      error
	problems row.Problems
	events   []Event
	progress float64
	// read counts the rows that have gone into the steps, and given those that have come out.
	read, given int64
}

func (p *pass) fail(err error) { p.err = cmp.Or(p.err, err) }

func (p *pass) reject(r *Row, f Field, message string) {
	problem := row.Problem{Place: r.Place(), Table: p.table.name.String(), Column: f.Name, Message: message}
	if f.Name != "" {
		problem.Place = r.origin.Place(r.line, f.slot)
		problem.Value = r.Get(f).String()
	}
	// Steps that call out are not kept going only to count the bad rows.
	p.problems.Add(problem)
	if !p.table.pure && p.problems.Room() == 0 {
		p.fail(p.problems.Err())
	}
}

func (p *pass) record(e Event) {
	if wanted := p.table.source.options.Wanted; wanted == nil || !wanted(e.Name) {
		return
	}
	if len(p.events) == mostEvents {
		p.fail(fmt.Errorf("%s: the steps sent more than %s events", p.table.name, names.Number(mostEvents)))
		return
	}
	e.Table = cmp.Or(e.Table, p.table.name.String())
	p.events = append(p.events, e)
}

// input spreads the source's columns over the slots.
func (p *pass) input(ctx context.Context, open dialect.Opener, slots []int) iter.Seq[*Row] {
	return func(yield func(*Row) bool) {
		reader, err := open(ctx)
		if err != nil {
			p.fail(err)
			return
		}
		columns := make([]int, len(p.table.slots))
		for i := range columns {
			columns[i] = -1
		}
		for column, slot := range slots {
			columns[slot] = column
		}
		origins := origins{picks: columns}
		r := Row{values: make([]row.Value, len(columns))}
		err = row.Each(reader, func(batch *row.Batch) error {
			p.progress = batch.Progress
			p.read += int64(batch.Len())
			for i, line := range batch.Lines {
				clear(r.values)
				r.origin = origins.of(batch.Origin)
				r.line = line
				if p.spread(&r, batch.Row(i), slots) && !yield(&r) || p.err != nil {
					return errStopped
				}
			}
			return ctx.Err()
		})
		if problems, ok := errors.AsType[*row.Problems](err); ok {
			p.problems.Merge(problems)
		} else if !errors.Is(err, errStopped) {
			p.fail(err)
		}
	}
}

// spread reports whether the row is fit for the steps.
func (p *pass) spread(r *Row, values []row.Value, slots []int) bool {
	for column, v := range values {
		r.values[slots[column]] = v
		if v.IsRowFault() {
			field := Field{Name: p.table.slots[slots[column]].name, slot: slots[column]}
			return p.convert(r, []conversion{{field, row.Unchanged}})
		}
	}
	return true
}

// through returns the rows that a stage makes of upstream's.
func (p *pass) through(ctx context.Context, s stage, upstream iter.Seq[*Row]) iter.Seq[*Row] {
	converted := func(yield func(*Row) bool) {
		upstream(func(r *Row) bool { return !p.convert(r, s.conversions) || yield(r) })
	}
	if s.transform == nil {
		return converted
	}
	return func(yield func(*Row) bool) {
		err := s.transform(ctx, converted, &Output{pass: p, yield: yield})
		if _, placed := errors.AsType[*row.Problems](err); err != nil && !placed {
			label := s.label
			if p.table.pure { // the load that reads these rows names the table itself
				label = strings.TrimPrefix(label, p.table.input.String()+": ")
			}
			err = fmt.Errorf("%s: %w", label, err)
		}
		p.fail(err)
	}
}

func (p *pass) convert(r *Row, conversions []conversion) bool {
	good := true
	for i := range conversions {
		c := &conversions[i]
		v := &r.values[c.field.slot]
		if v.IsAbsent() {
			continue
		}
		if converted, err := c.convert.Convert(*v); err == nil {
			*v = converted
		} else {
			p.reject(r, c.field, v.Quoted()+" "+err.Error())
			good = false
		}
	}
	return good
}

// batches gathers the picked slots of the rows.
func (p *pass) batches(ctx context.Context, rows iter.Seq[*Row], picks []int) iter.Seq[*row.Batch] {
	return func(yield func(*row.Batch) bool) {
		var batch row.Batch
		origins := origins{picks: picks}
		wanted := true
		flush := func() {
			p.fail(ctx.Err())
			if batch.Len() > 0 && p.err == nil {
				batch.Progress = p.progress
				wanted = yield(&batch)
			}
		}
		for r := range rows {
			if origin := origins.of(r.origin); origin != batch.Origin || batch.Width != len(picks) || batch.Full() {
				flush()
				if !wanted || p.err != nil {
					p.fail(errStopped)
					return
				}
				batch.Reset(len(picks), origin)
			}
			values := batch.Add(r.line)
			for i, slot := range picks {
				values[i] = r.values[slot]
			}
		}
		flush()
	}
}

// passReader pulls the batches that a pass pushes.
type passReader struct {
	pass *pass
	next func() (*row.Batch, bool)
	stop func()
	// dropped is told the count of a pass that reaches its end.
	dropped *atomic.Int64
}

func (r *passReader) Read(batch *row.Batch) error {
	if filled, ok := r.next(); ok {
		*batch, *filled = *filled, *batch
		r.pass.given += int64(batch.Len())
		return nil
	}
	if err := cmp.Or(r.pass.err, r.pass.problems.Err()); err != nil {
		return err
	}
	r.dropped.Store(r.pass.read - r.pass.given)
	if !r.pass.replay {
		r.pass.table.source.keepEvents(r.pass.table, r.pass.events)
	}
	return io.EOF
}

func (r *passReader) Close() error {
	r.stop()
	return nil
}

// origins gives the origin of rows whose columns are picked from other rows.
// A pick of -1 is a column with no cell.
type origins struct {
	picks    []int
	from, to *row.Origin
	known    map[*row.Origin]*row.Origin
}

func (o *origins) of(from *row.Origin) *row.Origin {
	if from == o.from {
		return o.to
	}
	if o.from, o.to = from, o.known[from]; o.to != nil || from == nil {
		return o.to
	}
	o.to = &row.Origin{File: from.File, Sheet: from.Sheet}
	if from.Cells != nil {
		o.to.Cells = make([]int, len(o.picks))
		for i, pick := range o.picks {
			if pick >= 0 && pick < len(from.Cells) {
				o.to.Cells[i] = from.Cells[pick]
			}
		}
	}
	if o.known == nil {
		o.known = map[*row.Origin]*row.Origin{}
	}
	o.known[from] = o.to
	return o.to
}
