package layout

import (
	"slices"
	"strings"
	"unicode"

	"github.com/schemactl/schemactl/row"
	"github.com/schemactl/schemactl/spreadsheetdb/internal/cells"
)

// codeForm returns what codes of one kind have in common: "AA-9" for both "DE-12" and "FR-7", and "@" for all addresses.
// It is "" for plain words, and for numbers and dates.
func codeForm(cell row.Value) string {
	text := cells.Trim(cell.Text())
	switch {
	case !cells.IsWord(cell) || meansNoValue(cell):
		return ""
	case strings.Contains(text, "://"):
		return "://"
	case strings.Contains(text, "@") && !strings.Contains(text, " "):
		return "@"
	case !strings.ContainsFunc(text, unicode.IsDigit) && (text != strings.ToUpper(text) || text == strings.ToLower(text)):
		return ""
	}
	var form []rune
	for _, r := range text {
		switch {
		case unicode.IsUpper(r):
			r = 'A'
		case unicode.IsLetter(r):
			r = 'a'
		case unicode.IsDigit(r):
			r = '9'
		}
		if r == 'A' || len(form) == 0 || form[len(form)-1] != r {
			form = append(form, r)
		}
	}
	return string(form)
}

// sharedForm returns the form of the codes in a column, if two rows or more, and three in four, have it. Otherwise it is "".
func (rs rows) sharedForm(column int) string {
	counts := map[string]int{}
	for _, r := range rs {
		form := codeForm(r.cell(column))
		counts[form]++
		if counts[form] >= 2 && 4*counts[form] >= 3*len(rs) {
			return form
		}
	}
	return ""
}

// isLikeBelow reports whether a first row of words is like those below it: it has a code of the form of its column, or a
// word that recurs there, and no cell that stands out from its column.
func (rs rows) isLikeBelow() bool {
	top := rs[0]
	// In an indented list, only the rows of the same level can be compared. The same row again shows nothing.
	peers := slices.DeleteFunc(slices.Clone(rs[1:]), func(r headRow) bool {
		return slices.ContainsFunc(top.columns, func(column int) bool { return !r.fills(column) }) || r.text() == top.text()
	})
	if append(rows{top}, peers...).hasEvidence() {
		return false
	}
	alike := false
	for _, column := range top.columns {
		form := peers.sharedForm(column)
		if form != "" && form != codeForm(top.cells[column]) {
			return false
		}
		alike = alike || form != "" || peers.count(column, top.cells[column].String()) >= 2
	}
	return alike
}

// count returns how many rows have a text in a column.
func (rs rows) count(column int, text string) int {
	count := 0
	for _, r := range rs {
		if r.cell(column).String() == text {
			count++
		}
	}
	return count
}

// dataAbove returns the rows above the header that may be data, if there are too many for a title. Pairs of cells are
// details, such as the day of an export, if the header is wider and surely one.
func (g *guesser) dataAbove() rows {
	const mostInTitle = 3
	fewestCells := 2
	if g.rows[g.first:g.last+1].widest() > 2 && g.rows[g.last:].hasEvidence() {
		fewestCells = 3
	}
	above := slices.DeleteFunc(slices.Clone(g.rows[:g.first]), func(r headRow) bool { return len(r.columns) < fewestCells })
	if len(above) <= mostInTitle {
		return nil
	}
	return above
}

// startOfTable returns the line of the first row with several cells or, failing that, of the last row.
func (rs rows) startOfTable() int64 {
	for _, r := range rs {
		if len(r.columns) > 1 {
			return r.line
		}
	}
	return rs[len(rs)-1].line
}

// isLikeData reports whether a row that reads like a note is shaped like the data: it begins with a code of the form of
// its column, or has its two cells where the last row of data has its only two.
func (w *watcher) isLikeData(r headRow) bool {
	first := r.columns[0]
	if len(r.columns) == 2 && w.lastPair == [2]int(r.columns) && !noteStart().MatchString(r.text()) {
		return true
	}
	form := codeForm(r.cells[first])
	if form == "" {
		return false
	}
	full := slices.DeleteFunc(slices.Clone(w.table.head), func(data headRow) bool { return len(data.columns) <= w.mostInNote })
	return form == full.sharedForm(first)
}
