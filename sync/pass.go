package sync

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/schemactl/schemactl/dialect"
	"github.com/schemactl/schemactl/row"
	"github.com/schemactl/schemactl/schema"
)

// errBadCell ends a load at its first bad cell. A second pass then finds them all.
var errBadCell = fmt.Errorf("%w: a cell is bad", dialect.ErrRejected)

// pass is one reading of a feed, with its values converted.
type pass struct {
	*feed
	// lenient goes on past a bad cell, which becomes NULL.
	lenient bool
	// rejects may be nil. With deliver set, its rows go to [Options.Reject].
	rejects  *rejects
	deliver  bool
	verb     string
	problems row.Problems
	// read counts the rows so far, and sizeRead the tables that are over.
	read, sizeRead int64
}

// load returns the feed as a load into a schema.
func (p *pass) load(into *schema.Schema) *dialect.Load {
	load := &dialect.Load{Schema: into, AllowEmpty: p.options.AllowEmpty, ProblemLimit: p.problems.Limit, Sequences: p.sequences}
	for _, t := range p.tables {
		table := t.load
		table.Open = func(ctx context.Context) (row.Reader, error) { return p.open(ctx, t) }
		if t.rows.Omitted != nil {
			table.Omitted = func(ctx context.Context) (row.Reader, error) { return t.keysOf(ctx, t.rows.Omitted) }
		}
		if t.rows.Spare != nil || p.rejects.count(t) > 0 {
			table.Spare = func(ctx context.Context) (row.Reader, error) { return p.spare(ctx, t) }
		}
		load.Tables = append(load.Tables, table)
	}
	return load
}

func (p *pass) open(ctx context.Context, t *tableFeed) (row.Reader, error) {
	rows, err := t.rows.Open(ctx)
	if err != nil {
		return nil, err
	}
	doing, sizeBefore := p.verb+" "+t.load.Table.ID().String(), p.sizeRead
	p.sizeRead += t.rows.Size
	project := t.projector()
	return row.Prefetch(row.Map(sourceReader{rows, p}, func(batch *row.Batch) error {
		if err := ctx.Err(); err != nil {
			return err
		}
		p.read += int64(batch.Len())
		done := (float64(sizeBefore) + batch.Progress*float64(t.rows.Size)) / float64(max(p.size, 1))
		p.options.report(Progress{Doing: doing, Rows: p.read, Done: min(done, 1)})
		if err := p.rejects.remove(t, batch, p.deliver); err != nil {
			return err
		}
		project(batch)
		return p.convert(t, batch)
	})), nil
}

func (p *pass) convert(t *tableFeed, batch *row.Batch) error {
	for i := range batch.Len() {
		values, broken := batch.Row(i), false
		for c := range values {
			rule := &t.cells[c]
			converted, err := rule.apply(values[c])
			if err != nil {
				// The other cells of a broken line are likely out of place, not wrong.
				if broken = broken || slices.ContainsFunc(values[c:], row.Value.IsRowFault); !broken || values[c].IsRowFault() {
					p.problems.Add(rule.problem(t.load.Table.ID(), batch.Place(i, c), values[c], err))
				}
				converted = (row.Value{})
				if !p.lenient {
					return errBadCell
				}
			}
			values[c] = converted
		}
	}
	return nil
}

// projector returns what removes the columns that are not loaded from a batch.
func (t *tableFeed) projector() func(*row.Batch) {
	if len(t.cells) == len(t.rows.Columns) {
		return func(*row.Batch) {}
	}
	positions := make([]int, len(t.cells))
	for i, rule := range t.cells {
		positions[i] = rule.position
	}
	var source, projected *row.Origin
	return func(batch *row.Batch) {
		if batch.Origin != source {
			source, projected = batch.Origin, batch.Origin
			if source != nil && source.Cells != nil {
				projected = &row.Origin{File: source.File, Sheet: source.Sheet}
				for _, rule := range t.cells {
					projected.Cells = append(projected.Cells, source.Cells[rule.position])
				}
			}
		}
		for i := range batch.Len() {
			// A broken line is still reported when its fault is in a column that goes.
			if values := batch.Row(i); !slices.ContainsFunc(positions, func(at int) bool { return values[at].IsRowFault() }) {
				if at := slices.IndexFunc(values, row.Value.IsRowFault); at >= 0 {
					values[positions[0]] = values[at]
				}
			}
		}
		batch.Select(positions)
		batch.Origin = projected
	}
}

// drain reads every row, only to find the bad cells.
func (p *pass) drain(ctx context.Context) (counts []dialect.Counts, err error) {
	counts = make([]dialect.Counts, len(p.tables))
	for i, t := range p.tables {
		rows, err := p.open(ctx, t)
		if err != nil {
			return nil, err
		}
		err = row.Each(rows, func(batch *row.Batch) error {
			counts[i].Inserted += int64(batch.Len())
			return nil
		})
		if err != nil {
			return nil, err
		}
	}
	return counts, nil
}

// spare yields the rows that a mirror keeps: the source's, and the rejected ones.
func (p *pass) spare(ctx context.Context, t *tableFeed) (row.Reader, error) {
	return t.keysOf(ctx, func(ctx context.Context) (row.Reader, error) {
		rejected, err := p.rejects.removedFrom(t)
		if err != nil || t.rows.Spare == nil {
			return rejected, err
		}
		own, err := t.rows.Spare(ctx)
		if err != nil {
			return nil, err
		}
		return row.Concat(rejected, own), nil
	})
}

// keysOf converts rows of which only the keys matter. A bad cell becomes NULL.
func (t *tableFeed) keysOf(ctx context.Context, open func(context.Context) (row.Reader, error)) (row.Reader, error) {
	rows, err := open(ctx)
	if err != nil {
		return nil, err
	}
	project, unreported := t.projector(), &pass{lenient: true}
	return row.Map(rows, func(batch *row.Batch) error {
		project(batch)
		return unreported.convert(t, batch)
	}), nil
}

// sourceReader adds the problems that a source reports at its end to the pass's.
type sourceReader struct {
	row.Reader
	pass *pass
}

func (r sourceReader) Read(batch *row.Batch) error {
	err := r.Reader.Read(batch)
	var problems *row.Problems
	if !errors.As(err, &problems) {
		return err
	}
	r.pass.problems.Merge(problems)
	if r.pass.lenient {
		return io.EOF
	}
	return errBadCell
}
