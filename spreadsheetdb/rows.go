package spreadsheetdb

import (
	"cmp"
	"context"
	"errors"
	"io"
	"slices"

	"github.com/schemactl/schemactl/row"
	"github.com/schemactl/schemactl/schema"
	"github.com/schemactl/schemactl/spreadsheetdb/internal/grid"
)

// A rowReader reads a table's sheets, one after another.
type rowReader struct {
	ctx      context.Context
	bindings []*binding
	kinds    []schema.Kind
	// done counts the sheets that have been read.
	done int
	pass *sheetPass
	// merged cells are known only at a sheet's end, and reported after all the rows.
	merged row.Problems
	err    error
}

// A sheetPass is the reading of one sheet.
type sheetPass struct {
	*binding
	cursor   grid.Cursor
	origin   *row.Origin
	settlers []settler
	// ledger lists the sheet's columns of bookkeeping, which make no row filled.
	ledger []int
	// first and last are the lines of the rows read so far.
	first, last int64
	// glance is a survey of the first rows, and err what a survey failed with.
	glance *survey
	err    error
}

func newRowReader(ctx context.Context, bindings []*binding, kinds []schema.Kind) row.Reader {
	return &rowReader{ctx: ctx, bindings: bindings, kinds: kinds}
}

func (r *rowReader) Read(batch *row.Batch) error {
	for r.err == nil {
		if r.err = r.ctx.Err(); r.err != nil {
			break
		}
		if r.done == len(r.bindings) {
			return cmp.Or(r.merged.Err(), io.EOF)
		}
		b := r.bindings[r.done]
		if r.pass == nil {
			if r.pass, r.err = b.start(r.ctx, r.kinds); r.err != nil {
				break
			}
		}
		batch.Reset(len(r.kinds), r.pass.origin)
		err := r.pass.fill(batch)
		batch.Progress = (float64(r.done) + r.pass.cursor.Progress()) / float64(len(r.bindings))
		if r.pass.err != nil {
			r.err = r.pass.err
			break
		}
		if errors.Is(err, io.EOF) {
			r.done++
			batch.Progress = float64(r.done) / float64(len(r.bindings))
			_ = collect(&r.merged, b.sheet.checkMerged(r.pass.cursor.Merged(), b.cells, r.pass.first, r.pass.last))
			err = r.Close()
		}
		if r.err = b.sheet.fail(err); r.err == nil && batch.Len() > 0 {
			return nil
		}
	}
	return r.err
}

func (r *rowReader) Close() error {
	if r.pass == nil {
		return nil
	}
	cursor := r.pass.cursor
	r.pass = nil
	return cursor.Close()
}

func (b *binding) start(ctx context.Context, kinds []schema.Kind) (*sheetPass, error) {
	s := b.sheet
	p := &sheetPass{binding: b, origin: b.origin(), settlers: make([]settler, len(kinds))}
	s.mutex.Lock()
	known := s.surveyed
	s.mutex.Unlock()
	open := s.Open
	if known != nil && known.stored != nil && known.header.line == b.header.line {
		open = known.stored.Open
	}
	pass := grid.Pass{Numbers: make([]bool, max(len(b.header.names), len(kinds)))}
	for i, kind := range kinds {
		column := b.cells[i] - 1
		p.settlers[i] = newSettler(ctx, p, column, kind)
		// The stored rows have dates where their serial numbers are now wanted.
		pass.Numbers[column] = kind.IsNumber()
		if kind.IsNumber() && known != nil && column < len(known.columns) &&
			known.columns[column].traits&(sorts&^numeric) != 0 {
			open = s.Open
		}
	}
	for at, name := range b.header.names {
		if isReserved(name) {
			p.ledger = append(p.ledger, at)
		}
	}
	var err error
	if p.cursor, err = open(ctx, pass); err != nil {
		return nil, s.fail(err)
	}
	return p, nil
}

func (p *sheetPass) fill(batch *row.Batch) error {
	s, h := p.sheet, p.header
	for !batch.Full() && p.err == nil {
		line, cells, err := p.cursor.Next()
		if err != nil {
			return err
		}
		if line <= h.line || s.hasGrid() && p.isBlank(cells) {
			continue
		}
		p.last = line
		if p.first == 0 {
			p.first = line
		}
		s.clean(cells, h.escapes)
		for _, at := range p.untyped {
			if at < len(cells) {
				cells[at] = grid.ReadUntyped(cells[at])
			}
		}
		values := batch.Add(line)
		for i := range values {
			if c := &p.settlers[i]; c.column >= len(cells) {
				continue
			} else if c.verbatim {
				values[i] = cells[c.column]
			} else {
				values[i] = c.settle(cells[c.column])
			}
		}
		if fault := h.fault(cells); fault != "" && len(values) > 0 {
			at := p.lastFilled(values)
			values[at] = row.NewRowFault(values[at].String(), fault)
		}
	}
	return nil
}

func (p *sheetPass) isBlank(cells []row.Value) bool {
	for at, cell := range cells {
		if isFilled(cell) && !slices.Contains(p.ledger, at) {
			return false
		}
	}
	return true
}

// lastFilled returns which of a row's values is furthest right in the sheet.
func (p *sheetPass) lastFilled(values []row.Value) int {
	last := 0
	for i, v := range values {
		if !v.IsNull() && (values[last].IsNull() || p.cells[i] > p.cells[last]) {
			last = i
		}
	}
	return last
}
