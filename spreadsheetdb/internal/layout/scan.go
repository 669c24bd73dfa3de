package layout

import (
	"context"
	"fmt"
	"maps"
	"math"
	"slices"

	"github.com/schemactl/schemactl/row"
	"github.com/schemactl/schemactl/spreadsheetdb/internal/cells"
	"github.com/schemactl/schemactl/spreadsheetdb/internal/grid"
)

// Scan takes a pass over the rows, and returns the table with all that they show.
func (t *Table) Scan(ctx context.Context) (*Table, error) {
	if t.scanned || !t.Sheet.HasGrid() {
		return t, nil
	}
	pass, err := t.Open(ctx, grid.Pass{})
	if err != nil {
		return nil, err
	}
	if err := pass.Each(ctx, func(int64, []row.Value) bool { return true }); err != nil {
		return nil, err
	}
	scanned, _, err := pass.Scanned(ctx)
	return scanned, err
}

// Scanned returns, after a whole pass, the table with all that the pass has shown, and whether a pass over that one
// gives other rows.
func (r *Rows) Scanned(ctx context.Context) (_ *Table, differs bool, _ error) {
	if r.table.scanned {
		return r.table, false, nil
	}
	w := &r.watcher
	t := *r.table
	t.scanned = true
	t.LeftOut = slices.Clip(t.LeftOut)
	t.repeats = w.repeats
	for _, line := range w.repeats[:min(len(w.repeats), 3)] {
		t.LeftOut = append(t.LeftOut, linesName(line, line)+" (the header again)")
	}
	if more := len(w.repeats) - 3; more > 0 {
		t.LeftOut = append(t.LeftOut, fmt.Sprintf("%d more rows (the header again)", more))
	}
	if w.beside && t.ExcelTable != nil {
		t.beside = true
		t.LeftOut = append(t.LeftOut, "cells beside the Excel table "+t.ExcelTable.Name)
	}
	if err := t.findEnd(ctx, w); err != nil {
		return nil, false, err
	}
	maps.DeleteFunc(w.strays, func(_ int, line int64) bool { return t.isPastEnd(line) })
	if len(w.strays) > 0 {
		t.name(append(t.unnamed(), slices.Collect(maps.Keys(w.strays))...))
	}
	t.merged = t.mergedRows(r.Merged())
	differs = t.block != r.table.block || len(t.merged)+len(t.repeats)+len(w.strays) > 0
	if w.second > 0 {
		return &t, differs, t.Sheet.Problem(w.second, -1, "another table seems to start here; load each by itself, with "+
			"--range %s and --range %d:, or give --range %s if the row is data", t.rangeTo(w.beforeSecond), w.second, t.rangeTo(w.lastData))
	}
	return &t, differs, nil
}

// rangeTo spells the cells from the table's top down to a line.
func (t *Table) rangeTo(bottom int64) string {
	return grid.Range{Top: max(t.Header.First, t.block.Top, 1), Bottom: bottom, Left: max(t.block.Left, 1), Right: len(t.Names)}.String()
}

// findEnd leaves out the notes below the table, and a last row that is its only total and adds up.
func (t *Table) findEnd(ctx context.Context, w *watcher) error {
	t.Subtotals = w.totals
	var leftOut []string
	if w.hasNotes() {
		t.block.Bottom = w.lastData
		t.below = "notes"
		leftOut = []string{linesName(w.notes, w.last) + " (notes below the table)"}
	}
	if len(w.totals) == 1 && w.total.line == w.lastData && !t.KeepsTotal {
		above := *t
		above.block.Bottom = w.total.line - 1
		addsUp, err := above.addsUpTo(ctx, w.total)
		if err != nil {
			return err
		}
		if addsUp {
			t.block.Bottom = above.block.Bottom
			t.below = aTotal
			t.Subtotals = nil
			leftOut = slices.Insert(leftOut, 0, linesName(w.total.line, w.total.line)+" (a total of the rows above)")
		}
	}
	t.LeftOut = append(t.LeftOut, leftOut...)
	return nil
}

// addsUpTo reports whether a row has the sum of one of the table's columns, over two rows or more.
func (t *Table) addsUpTo(ctx context.Context, total headRow) (bool, error) {
	pass, err := t.Open(ctx, grid.Pass{})
	if err != nil {
		return false, err
	}
	sums := make([]float64, len(t.Names))
	count := 0
	err = pass.Each(ctx, func(_ int64, values []row.Value) bool {
		count++
		for _, column := range total.columns {
			if column < min(len(values), len(sums)) {
				n, _ := cells.Number(values[column], t.Columns[column])
				sums[column] += n
			}
		}
		return true
	})
	for column, sum := range sums {
		n, isNumber := cells.Number(total.cell(column), t.Columns[column])
		if isNumber && count > 1 && sum != 0 && math.Abs(n-sum) <= max(0.005, math.Abs(sum)*1e-9) {
			return true, err
		}
	}
	return false, err
}

// Check reports, after a whole pass, what makes its rows unfit to load into some columns, from 1, or into all if that is
// nil. Where the table was not scanned beforehand, that is also all that a scan would have changed.
func (r *Rows) Check(ctx context.Context, columns []int) error {
	var problems row.Problems
	t := r.table
	t.refuseMerged(&problems, r.merger.doubtful, columns, "their number may be meant once or for each")
	if t.scanned {
		return problems.Err()
	}
	scanned, _, err := r.Scanned(ctx)
	if err != nil {
		return err
	}
	t.refuseMerged(&problems, scanned.merged, columns, "only the first has a value")
	if scanned.block != t.block {
		_ = grid.Collect(&problems, t.Sheet.Problem(0, -1, "the sheet seems to end with %s, below row %d; leave that out with --range %s, "+
			"or load it with --range %s", scanned.below, scanned.block.Bottom, t.rangeTo(scanned.block.Bottom), t.rangeTo(r.watcher.last)))
	}
	return problems.Err()
}
