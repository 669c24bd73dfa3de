package spreadsheetdb

import (
	"slices"
	"strings"

	"github.com/schemactl/schemactl/base/names"
	"github.com/schemactl/schemactl/row"
	"github.com/schemactl/schemactl/spreadsheetdb/internal/grid"
)

// chooseHeader returns which of a sheet's first rows is its header: the one with
// the most wanted names or, failing that, the one that looks the part.
func chooseHeader(rows []headRow, wanted []string) int {
	index := indexOf(wanted)
	best, most := 0, 0
	for i := 0; i < len(rows) && most < len(wanted); i++ {
		seen := make(map[int]bool)
		for _, cell := range rows[i].cells {
			if cell.Kind() == row.Text {
				if found := index.find(cell.Text()); found != nil {
					seen[found[0]] = true
				}
			}
		}
		if len(seen) > most {
			best, most = i, len(seen)
		}
		// Several wanted names and nothing else are no title, even if a row of data
		// has more of them.
		if len(seen) > 1 && len(seen) == rows[i].filled() && rows[i].line+1 == rows[min(i+1, len(rows)-1)].line {
			break
		}
	}
	if most > 0 {
		return best
	}
	return guessHeader(rows)
}

// guessHeader returns the first row that names the columns below it, and has
// only a title or notes above it. Failing that, it is the first row.
func guessHeader(rows []headRow) int {
	for i, r := range rows {
		if r.isWords() && covers(rows[i:]) && (i == 0 || isBelowTitle(rows, i)) {
			// A title can be as wide as a narrow table.
			if i+1 < len(rows) && rows[i+1].isWords() && rows[i+1].filled() == r.filled() && isBelowTitle(rows, i+1) {
				return i + 1
			}
			return i
		}
	}
	// Years and dates are names too, where a blank row sets them off.
	for i := 1; i < len(rows); i++ {
		if rows[i].line > rows[i-1].line+1 && widest(rows[:i]) < rows[i].filled() && !rows[i].isData() && covers(rows[i:]) {
			return i
		}
	}
	return 0
}

func isBelowTitle(rows []headRow, i int) bool {
	above, width := widest(rows[:i]), rows[i].filled()
	gap := rows[i].line > rows[i-1].line+1
	typed := slices.ContainsFunc(rows[i].columns(), func(column int) bool { return typedValues(rows[i+1:], column) > 0 })
	switch {
	case above >= width:
		return above == width && gap && typed
	case gap || typed:
		return true
	case width == 2: // it may be a row of data under a header that lacks a name
		first, second := rows[i].columns()[0], rows[i].columns()[1]
		return rows[0].columns()[0] == first && !strings.HasPrefix(rows[i].cells[second].Text(), " ")
	default:
		return 2*above <= width
	}
}

// covers reports whether the first row has a name over all the values of most
// of the others.
func covers(rows []headRow) bool {
	misfits := 0
	for _, r := range rows[1:] {
		for at, cell := range r.cells {
			if isFilled(cell) && !isFilled(rows[0].cell(at)) {
				misfits++
				break
			}
		}
	}
	return 2*misfits <= len(rows)-1
}

// typedValues counts the values in a column, unless one of them is a word.
func typedValues(rows []headRow, column int) int {
	count := 0
	for _, r := range rows {
		if cell := r.cell(column); isWord(cell) {
			return 0
		} else if isFilled(cell) {
			count++
		}
	}
	return count
}

func widest(rows []headRow) int {
	width := 0
	for _, r := range rows {
		width = max(width, r.filled())
	}
	return width
}

func (r headRow) cell(column int) row.Value {
	if column >= len(r.cells) {
		return row.Value{}
	}
	return r.cells[column]
}

// columns lists the columns that the row fills.
func (r headRow) columns() []int {
	var columns []int
	for at, cell := range r.cells {
		if isFilled(cell) {
			columns = append(columns, at)
		}
	}
	return columns
}

func (r headRow) filled() int { return len(r.columns()) }

func (r headRow) isWords() bool {
	return !slices.ContainsFunc(r.cells, func(cell row.Value) bool { return isFilled(cell) && !isWord(cell) })
}

// isData reports whether a row cannot be a header: it starts with a number or a
// date, or has a fraction.
func (r headRow) isData() bool {
	first := slices.IndexFunc(r.cells, isFilled)
	return first == 0 && !isWord(r.cells[0]) || !slices.ContainsFunc(r.cells, isWord) ||
		slices.ContainsFunc(r.cells, func(cell row.Value) bool { return traitsOf(cell)&decimals != 0 })
}

// isWord reports whether a cell is text that is no number, date or the like.
func isWord(cell row.Value) bool { return traitsOf(cell)&word != 0 }

// checkGuess refuses a header that was found with nothing to go by, if the rows
// say that it is wrong. rows starts with the header's.
func (s *sheet) checkGuess(h *header, rows []headRow) error {
	if len(rows) == 0 || s.settings.NoHeader {
		return nil
	}
	sure := s.settings.HeaderRow > 0
	if !sure && rows[0].isData() {
		return s.problem(h.line, -1, "the row holds values, not column names; add a header row, or use --no-header (or --header-row %d if they are names)", h.line)
	}
	below, misfits := rows[1:], 0
	for _, r := range below {
		if h.fault(r.cells) != "" {
			misfits++
		}
	}
	for _, r := range below {
		if fault := h.fault(r.cells); fault != "" && 2*misfits > len(below) {
			if len(h.unnamed) > 0 && (s.Shape != grid.Fields || len(r.cells) == len(rows[0].cells)) {
				return s.problem(h.line, h.unnamed[0], "column %s has values but no header; name it or, if this row is not the header, use --header-row",
					row.ColumnLetters(h.unnamed[0]+1))
			}
			at := max(slices.IndexFunc(r.cells, isFilled), 0)
			return s.problem(r.line, at, "%s %s (the header is taken to be row %d; if it is not, use --header-row)", r.cell(at).Quoted(), fault, h.line)
		}
	}
	if !sure && len(h.names) > 1 && len(below) > 2 && isSubheading(below) {
		return s.problem(below[0].line, -1, "the row has only words, above columns of numbers or dates, like a row of units or a second header; "+
			"delete it, or say which row is the header with --header-row")
	}
	return nil
}

// isSubheading reports whether the first row is words over columns that have
// none otherwise, and not just words for no value.
func isSubheading(rows []headRow) bool {
	telling := false
	for _, column := range rows[0].columns() {
		cell := rows[0].cells[column]
		if !isWord(cell) || typedValues(rows[1:], column) < 2 {
			return false
		}
		telling = telling || !slices.Contains([]string{"na", "n/a", "nan", "null", "none", "-", "?", `\n`}, names.Fold(cell.String()))
	}
	return telling
}
