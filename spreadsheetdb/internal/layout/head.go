package layout

import (
	"math"
	"slices"
	"strings"

	"github.com/schemactl/schemactl/base/names"
	"github.com/schemactl/schemactl/row"
	"github.com/schemactl/schemactl/spreadsheetdb/internal/cells"
	"github.com/schemactl/schemactl/spreadsheetdb/internal/reading"
)

// A headRow is one of the first filled rows of a sheet.
type headRow struct {
	line  int64
	cells []row.Value
	// columns lists the columns that it fills.
	columns []int
	// afterGap is set if a blank row is above it.
	afterGap bool
}

func newHeadRow(line int64, values []row.Value, afterGap bool) headRow {
	r := headRow{line: line, cells: slices.Clone(values), afterGap: afterGap}
	for column, cell := range values {
		if cells.IsFilled(cell) {
			if r.columns == nil {
				r.columns = make([]int, 0, len(values)-column)
			}
			r.columns = append(r.columns, column)
		}
	}
	return r
}

func (r headRow) cell(column int) row.Value {
	if column >= len(r.cells) {
		return row.Value{}
	}
	return r.cells[column]
}

func (r headRow) fills(column int) bool { return cells.IsFilled(r.cell(column)) }

// text joins all that the row says.
func (r headRow) text() string {
	parts := make([]string, len(r.columns))
	for i, column := range r.columns {
		parts[i] = strings.TrimSpace(r.cells[column].String())
	}
	return strings.Join(parts, " ")
}

type rows []headRow

func (rs rows) widest() int {
	width := 0
	for _, r := range rs {
		width = max(width, len(r.columns))
	}
	return width
}

// used lists the columns that at least a quarter of the rows fill.
func (rs rows) used() []int {
	var counts []int
	for _, r := range rs {
		counts = append(counts, make([]int, max(len(r.cells)-len(counts), 0))...)
		for _, column := range r.columns {
			counts[column]++
		}
	}
	var columns []int
	for column, count := range counts {
		if count > 0 && 4*count >= len(rs) {
			columns = append(columns, column)
		}
	}
	return columns
}

// typed counts the numbers, dates and the like in a column. It is 0 unless they outnumber its words two to one.
func (rs rows) typed(column int) int {
	values, words := 0, 0
	for _, r := range rs {
		switch cell := r.cell(column); {
		case !cells.IsFilled(cell) || meansNoValue(cell):
		case cells.IsWord(cell):
			words++
		default:
			values++
		}
	}
	if values <= 2*words {
		return 0
	}
	return values
}

// wordsForNoValue holds what tables print where a number is missing.
var wordsForNoValue = []string{
	"na", "n/a", "n.a.", "nan", "null", "none", `\n`, "-", "–", "—", "--", ".", "..", "...", "?", ":", "*", "x", "[x]", "[z]", "[c]",
}

func meansNoValue(cell row.Value) bool {
	const longest = 6
	return cell.Kind() == row.Invalid || len(cell.Text()) <= longest && slices.Contains(wordsForNoValue, names.Fold(cell.Text()))
}

// labelsValues reports whether the first row has, in a column, a word above values that are none. No row of data would.
func (rs rows) labelsValues(column int) bool {
	cell := rs[0].cell(column)
	if cells.IsWord(cell) {
		return !meansNoValue(cell) && rs[1:].typed(column) > 0
	}
	return rs.labelsPeriod(column) && rs[1:].typed(column) > 0
}

// labelsPeriod reports whether the first row has, in a column, a year or a date above values that are none.
func (rs rows) labelsPeriod(column int) bool {
	for _, is := range []func(row.Value) bool{isYear, cells.IsDate} {
		if !is(rs[0].cell(column)) {
			continue
		}
		alike, others := 0, 0
		for _, r := range rs[1:] {
			if is(r.cell(column)) {
				alike++
			} else if r.fills(column) {
				others++
			}
		}
		return 2*alike < others || alike+others == 0 && cells.IsWord(rs[0].cell(0))
	}
	return false
}

func isYear(cell row.Value) bool {
	n, ok := wholeNumber(cell)
	return ok && n >= 1800 && n <= 2200
}

func wholeNumber(cell row.Value) (float64, bool) {
	n, ok := cells.Number(cell, new(reading.Settings))
	return n, ok && n == math.Trunc(n)
}

// isLabels reports whether the first row may name the columns below it. Its cells are words, years or dates over other
// values, or numbers that count the columns. Any other whole number needs a word over values to outweigh it.
func (rs rows) isLabels() bool {
	r := rs[0]
	var numbers []float64
	for _, column := range r.columns {
		if cell := r.cells[column]; !cells.IsWord(cell) && cell.Kind() != row.Invalid && !rs.labelsPeriod(column) {
			n, whole := wholeNumber(cell)
			if !whole || column == 0 {
				return false
			}
			numbers = append(numbers, n)
		}
	}
	if numbers == nil {
		return true
	}
	counting := len(numbers) > 2 && numbers[0] <= 1 || len(numbers) > 1 && numbers[0] == 0 && !r.fills(0)
	for i := range numbers {
		counting = counting && numbers[i] == numbers[0]+float64(i)
	}
	return counting && !rs.countsToo(r.columns[len(r.columns)-1]) || rs.evidence() > len(numbers)
}

// countsToo reports whether the second row has the first's value in a column, which then numbers no columns.
func (rs rows) countsToo(column int) bool {
	return len(rs) > 1 && rs[1].cell(column) == rs[0].cell(column)
}

// evidence counts the columns in which the first row labels values.
func (rs rows) evidence() int {
	count := 0
	for _, column := range rs[0].columns {
		if rs.labelsValues(column) {
			count++
		}
	}
	return count
}

// hasEvidence reports whether evidence is above 0, which is quicker to tell.
func (rs rows) hasEvidence() bool { return slices.ContainsFunc(rs[0].columns, rs.labelsValues) }
