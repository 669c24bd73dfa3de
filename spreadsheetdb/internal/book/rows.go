package book

import (
	"cmp"
	"context"
	"errors"
	"io"

	"github.com/schemactl/schemactl/row"
	"github.com/schemactl/schemactl/schema"
	"github.com/schemactl/schemactl/spreadsheetdb/internal/cells"
	"github.com/schemactl/schemactl/spreadsheetdb/internal/grid"
	"github.com/schemactl/schemactl/spreadsheetdb/internal/layout"
	"github.com/schemactl/schemactl/spreadsheetdb/internal/local"
	"github.com/schemactl/schemactl/spreadsheetdb/internal/survey"
)

// A rowReader reads a table's sheets, one after another.
type rowReader struct {
	ctx      context.Context
	bindings []*Binding
	kinds    []schema.Kind
	// done counts the sheets that have been read.
	done int
	pass *sheetPass
	// late holds what is known only at a sheet's end, and is reported after all the rows.
	late row.Problems
	err  error
}

// A sheetPass is the reading of one sheet.
type sheetPass struct {
	*Binding
	rows    *layout.Rows
	origin  *row.Origin
	columns []columnPass
	// err is what a survey has failed with.
	err error
}

type columnPass struct {
	cells.Reader
	// at is the sheet's column, from 0.
	at int
	// untyped marks a column that was written with [grid.MarkUntyped], and inUTC one whose instants were written as readings.
	untyped, inUTC bool
}

func newRowReader(ctx context.Context, bindings []*Binding, kinds []schema.Kind) row.Reader {
	return &rowReader{ctx: ctx, bindings: bindings, kinds: kinds}
}

func (r *rowReader) Read(batch *row.Batch) error {
	for r.err == nil {
		if r.done == len(r.bindings) {
			return cmp.Or(r.ctx.Err(), r.late.Err(), io.EOF)
		}
		r.err = r.readSome(batch)
		if r.err == nil && batch.Len() > 0 {
			return nil
		}
	}
	return r.err
}

func (r *rowReader) readSome(batch *row.Batch) (err error) {
	if err := r.ctx.Err(); err != nil {
		return err
	}
	b := r.bindings[r.done]
	if r.pass == nil {
		if r.pass, err = b.start(r.ctx, r.kinds); err != nil {
			return err
		}
	}
	batch.Reset(len(r.kinds), r.pass.origin)
	err = r.pass.fill(batch)
	batch.Progress = (float64(r.done) + r.pass.rows.Progress()) / float64(len(r.bindings))
	if r.pass.err != nil {
		return r.pass.err
	}
	if !errors.Is(err, io.EOF) {
		return b.Sheet.Fail(err)
	}
	r.done++
	batch.Progress = float64(r.done) / float64(len(r.bindings))
	if err := grid.Collect(&r.late, r.pass.rows.Check(r.ctx, b.Cells)); err != nil {
		return err
	}
	return b.Sheet.Fail(r.Close())
}

func (r *rowReader) Close() error {
	if r.pass == nil {
		return nil
	}
	rows := r.pass.rows
	r.pass = nil
	return rows.Close()
}

func (b *Binding) start(ctx context.Context, kinds []schema.Kind) (*sheetPass, error) {
	v := b.view
	p := &sheetPass{Binding: b, origin: b.origin(), columns: make([]columnPass, len(kinds))}
	var stored *grid.Stored
	if v.inference != nil {
		stored = v.inference.Stored
	}
	pass := grid.Pass{Numbers: make([]bool, len(v.Names))}
	for i, kind := range kinds {
		if v.Empty {
			break
		}
		p.columns[i] = p.newColumn(ctx, i, kind)
		at := p.columns[i].at
		pass.Numbers[at] = kind.IsNumber()
		// The stored rows have dates where their serial numbers are now wanted.
		if stored != nil && kind.IsNumber() && !v.inference.Columns[at].HasOnlyNumbers() {
			stored = nil
		}
	}
	open := b.Sheet.Open
	if stored != nil {
		open = stored.Open
	}
	cursor, err := open(ctx, pass)
	if err != nil {
		return nil, b.Sheet.Fail(err)
	}
	p.rows = v.Rows(cursor)
	return p, nil
}

func (p *sheetPass) newColumn(ctx context.Context, i int, kind schema.Kind) columnPass {
	at := p.Cells[i] - 1
	settings := p.view.Columns[at]
	c := columnPass{at: at, Reader: cells.NewReader(kind, p.Sheet.Epoch, settings, func() local.Style { return p.styleOf(ctx, at, kind) })}
	var own *schema.Column
	if p.own != nil {
		own = p.own.Column(p.Columns[i])
	}
	c.KeepsCodes = !settings.DropZeros && (own == nil || own.Unstated.Has(schema.DataType))
	if own != nil && p.view.Escapes {
		c.untyped = own.Type.Kind == schema.Other && p.Sheet.HasGrid()
		c.inUTC = own.Type.Kind == schema.DateTimeTZ && p.Sheet.Shape == grid.Cells
	}
	// Text in a typed file is read like any other when a number or a date is wanted of it.
	if types := p.Sheet.Types; types != nil && !types[at].Kind.IsText() {
		c.Verbatim = true
	}
	return c
}

// styleOf returns the decimal mark or the order of dates that a column's rows show, or 0. It glances at the first rows
// before it takes the time to look at them all.
func (p *sheetPass) styleOf(ctx context.Context, at int, kind schema.Kind) (style local.Style) {
	for _, glance := range []bool{true, false} {
		var s *survey.Survey
		if s, p.err = p.view.survey(ctx, glance); p.err != nil {
			return 0
		}
		column := &s.Columns[at]
		switch {
		case kind.IsInteger(): // 25.000 is a whole number with either mark, so nothing would show a wrong guess
			style = column.ProvenMark()
		case kind.IsNumber():
			style = column.Mark(s.Surroundings)
		default:
			style = column.Order()
		}
		// A glance that did not reach the value knows nothing about it.
		if !s.Partial || style != 0 && (column.IsAmbiguous() || column.ProvenMark() != 0 || column.Order() != 0) {
			break
		}
	}
	return style
}

func (p *sheetPass) fill(batch *row.Batch) error {
	for !batch.Full() && p.err == nil {
		line, cells, err := p.rows.Next()
		if err != nil {
			return err
		}
		values := batch.Add(line)
		for i := range values {
			c := &p.columns[i]
			if c.at >= len(cells) {
				continue
			}
			v := cells[c.at]
			if c.untyped {
				v = grid.ReadUntyped(v)
			}
			if !c.Verbatim {
				v = c.Read(v)
			}
			if c.inUTC && v.Kind() == row.DateTime {
				v = row.NewTemporal(row.Instant, v.Micros())
			}
			values[i] = v
		}
		if fault := p.rows.Fault(line, cells); fault != "" && len(values) > 0 {
			at := p.lastFilled(values)
			values[at] = row.NewRowFault(values[at].String(), fault)
		}
	}
	return nil
}

// lastFilled returns which of a row's values is furthest right in the sheet.
func (p *sheetPass) lastFilled(values []row.Value) int {
	last := 0
	for i, v := range values {
		if !v.IsNull() && (values[last].IsNull() || p.Cells[i] > p.Cells[last]) {
			last = i
		}
	}
	return last
}
