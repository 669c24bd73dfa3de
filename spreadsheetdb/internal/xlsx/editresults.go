package xlsx

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/schemactl/schemactl/row"
	"github.com/schemactl/schemactl/schema"
	"github.com/schemactl/schemactl/spreadsheetdb/internal/formula"
	"github.com/schemactl/schemactl/spreadsheetdb/internal/grid"
	"github.com/schemactl/schemactl/spreadsheetdb/internal/input"
	"github.com/schemactl/schemactl/spreadsheetdb/internal/xmltree"
)

// changedCells holds the lines of the cells that change, in order, by sheet in lower case and by column.
type changedCells map[string]map[int][]int64

func (c changedCells) add(sheet string, at Cell) {
	sheet = strings.ToLower(sheet)
	if c[sheet] == nil {
		c[sheet] = map[int][]int64{}
	}
	lines := c[sheet][at.Column]
	if position, found := slices.BinarySearch(lines, at.Line); !found {
		c[sheet][at.Column] = slices.Insert(lines, position, at.Line)
	}
}

func (c changedCells) touch(sheet string, area grid.Range) bool {
	for column, lines := range c[strings.ToLower(sheet)] {
		if column >= area.Left && column <= area.Right && hasBetween(lines, area.Top, area.Bottom) {
			return true
		}
	}
	return false
}

func hasBetween[N int | int64](sorted []N, first, last N) bool {
	at, _ := slices.BinarySearch(sorted, first)
	return at < len(sorted) && sorted[at] <= last
}

// A reader is a formula, with the cells that it reads.
type reader struct {
	sheet sheetPart
	Cell
	reads []formula.Reference
	// opaque is set if it may read any cell.
	opaque bool
	stale  bool
}

// clearResults takes the saved results out of the formulas that read a changed or removed cell, directly or through
// others. A result that stayed would be read as if it were still true.
func (e *Editor) clearResults(changed changedCells, removal *formula.Removal) {
	if !e.hasFormulas || len(changed)+len(removal.Lines)+len(removal.Columns) == 0 {
		return
	}
	var readers []reader
	for _, sheet := range e.sheets {
		if sheet.hasCells {
			e.worksheet(sheet).eachFormula(func(at Cell, _ *xmltree.Element, text string) {
				reads, known := formula.Reads(text, at.Line)
				readers = append(readers, reader{sheet: sheet, Cell: at, reads: reads, opaque: !known})
			})
		}
	}
	markStale(readers, changed, removal, e.hasArrays)
	stale := map[sheetPart]map[Cell]bool{}
	for _, r := range readers {
		if r.stale && stale[r.sheet] == nil {
			stale[r.sheet] = map[Cell]bool{}
		}
		if r.stale {
			stale[r.sheet][r.Cell] = true
		}
	}
	for sheet, cells := range stale {
		e.recalculate = true
		e.worksheet(sheet).keepRows(formulaVisitor(func(at Cell, cell *xmltree.Element, _ string) {
			if cells[at] {
				cell.Keep(func(child *xmltree.Element) bool { return child.Is("f") })
				cell.Unset("t")
			}
		}).overRows)
	}
}

// markStale goes over the formulas until no more turn stale. It gives up and marks them all if that takes long, or if
// there are arrays, whose results lie in cells with no formula.
func markStale(readers []reader, changed changedCells, removal *formula.Removal, all bool) {
	const mostRounds = 20
	isChanged := func(sheet string, area grid.Range) bool {
		removed := hasBetween(removal.Lines, area.Top, area.Bottom) || hasBetween(removal.Columns, area.Left, area.Right)
		return removed && strings.EqualFold(sheet, removal.Sheet) || changed.touch(sheet, area)
	}
	for round, more := 0, true; more; round++ {
		more = false
		for i := range readers {
			r := &readers[i]
			if r.stale {
				continue
			}
			r.stale = all || r.opaque || round == mostRounds || slices.ContainsFunc(r.reads, func(read formula.Reference) bool {
				return isChanged(cmp.Or(read.Sheet, r.sheet.name), read.Area())
			})
			if r.stale {
				changed.add(r.sheet.name, r.Cell)
				more = true
			}
		}
	}
}

// A computedCell has a formula, and a new value that the formula has to give.
type computedCell struct {
	sheet string
	Cell
	formula string
	value   row.Value
}

// HasFormulas implements [format.Calculating].
func (e *Editor) HasFormulas() bool { return e.hasFormulas }

// Check implements [format.Calculating]: each formula whose cell was given a value must give that value in the copy.
func (e *Editor) Check(ctx context.Context, copied *input.Input) error {
	if len(e.computed) == 0 {
		return nil
	}
	b, err := openBook(ctx, copied)
	if err != nil {
		return err
	}
	defer b.archive.Close()
	for _, c := range e.computed {
		result, err := b.calculator.result(ctx, c.sheet, c.Cell)
		if err != nil || !e.calendar.shows(result, c.value) {
			return fmt.Errorf("%s!%s: %s would replace the formula =%s; remove the formula, or leave the column out with --exclude",
				c.sheet, c.Cell, c.value.Quoted(), cmp.Or(c.formula, "..."))
		}
	}
	return nil
}

// shows reports whether the result of a formula is the value.
func (c calendar) shows(result formula.Value, v row.Value) bool {
	if result.Kind == formula.IsText || !c.isNative(v, schema.Float) {
		return result.Kind == formula.IsText && (result.Text == v.String() || result.Text == "" && v.IsNull())
	}
	wanted, _ := strconv.ParseFloat(string(c.appendNumber(nil, v)), 64)
	return math.Abs(result.Number-wanted) <= math.Abs(wanted)*1e-14
}
