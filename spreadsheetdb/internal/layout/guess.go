package layout

import (
	"fmt"
	"slices"
	"strings"

	"github.com/schemactl/schemactl/spreadsheetdb/internal/cells"
	"github.com/schemactl/schemactl/spreadsheetdb/internal/grid"
)

// guessAnchor returns a row of the header: the first that names the columns below it and has only a title or notes
// above it. Failing that, it is the first row.
func (rs rows) guessAnchor() int {
	anchor := -1
	for i := range rs {
		switch below := rs[i:]; {
		case anchor >= 0 && !rs[i].afterGap && (i > anchor+1 || len(rs[anchor].columns) > 1 || len(rs[i].columns) == 1):
		case !below.isLabels() || !below.covers():
		case i > 0 && len(rs[i].columns) == 1 && len(below[1:].used()) > 1 && !below.hasEvidence():
		case anchor < 0 && (i == 0 || rs.isBelowTitle(i)), anchor >= 0 && rs.outdoes(i, anchor):
			anchor = i
			continue
		}
		if rs[i:].startsData(anchor >= 0) {
			break
		}
	}
	return max(anchor, 0)
}

// covers reports whether the first row has a name over at least half of the columns below it. One cell is a title,
// unless the table has one column, or one besides the labels of its rows.
func (rs rows) covers() bool {
	used := rs[1:].used()
	named := 0
	for _, column := range used {
		if rs[0].fills(column) {
			named++
		}
	}
	if len(rs[0].columns) == 1 && len(used) > 1 {
		return len(used) == 2 && rs[0].fills(used[1])
	}
	return 2*named >= len(used)
}

// startsData reports whether the first row is surely data, so that the header is not below it. Details above a table,
// such as the day of an export, have two cells at most.
func (rs rows) startsData(belowHeader bool) bool {
	width := len(rs[0].columns)
	full := width > 2 && 2*width > len(rs.used()) || belowHeader && width == rs.widest()
	return full && !rs.isLabels()
}

func (rs rows) isBelowTitle(i int) bool {
	above := rs[:i].widest()
	width := max(len(rs[i].columns), len(rs[i+1:].used()))
	switch {
	case above >= width:
		return above == width && rs[i].afterGap && rs[i:].hasEvidence()
	case rs[i].afterGap || rs[i:].hasEvidence():
		return true
	case width == 2: // it may be a row of data in which a comma is followed by a space, as in prose
		last := rs[i].cells[rs[i].columns[len(rs[i].columns)-1]]
		return rs[0].columns[0] == rs[i].columns[0] && !strings.HasPrefix(last.Text(), " ")
	default:
		return 2*above <= width
	}
}

// outdoes reports whether a later row is the header, and the anchor so far only a wide title or a unit.
func (rs rows) outdoes(i, anchor int) bool {
	wider := len(rs[i].columns) > rs[:i].widest()
	if i == anchor+1 {
		return wider && (rs[i].afterGap || rs[i:].hasEvidence()) ||
			len(rs[i].columns) == len(rs[anchor].columns) && rs[i:].hasEvidence() && !rs[i:].isUnits()
	}
	return wider && rs[i:].hasEvidence()
}

// isUnits reports whether the first row is words over columns that have none otherwise, as a row of units is. In a wide
// table it may have a label of its own in front.
func (rs rows) isUnits() bool {
	columns := rs[0].columns
	typed := 0
	if len(columns) > 3 && cells.IsWord(rs[0].cells[columns[0]]) {
		columns = columns[1:]
	}
	telling := false
	for _, column := range columns {
		cell := rs[0].cells[column]
		if !cells.IsWord(cell) {
			return false
		}
		if rs[1:].typed(column) >= 2 {
			telling = telling || !meansNoValue(cell)
			typed++
		}
	}
	// A wide table may have columns with nothing in their first rows.
	const wide = 8
	return telling && (typed == len(columns) || len(columns) >= wide && 4*typed >= 3*len(columns))
}

// A guesser finds all the rows of a header, from one of them.
type guesser struct {
	rows
	// first and last are the header's rows so far, and used the columns of the rows below it.
	first, last int
	used        []int
	// merged returns the sheet's merged ranges, which may take a pass over it.
	merged func() []grid.Range
	// byMerges is set once merged cells have shown that a row belongs to the header.
	byMerges bool
}

func (g *guesser) extend(upwards bool) {
	g.used = g.rows[g.last+1:].used()
	for g.last+1 < len(g.rows) && g.continuesBelow() {
		g.last++
		g.used = g.rows[g.last+1:].used()
	}
	for upwards && g.first > 0 && g.continuesAbove() {
		g.first--
	}
	// Groups above a row that names every column by itself are only a heading.
	if !g.byMerges && g.isComplete(g.last, g.last) {
		g.first = g.last
	}
}

// isComplete reports whether some rows give each column in use a name of its own.
func (g *guesser) isComplete(first, last int) bool {
	seen := map[string]bool{}
	for _, column := range g.used {
		var name string
		for _, r := range g.rows[first : last+1] {
			if r.fills(column) {
				name += r.cells[column].String() + "\n"
			}
		}
		if seen[name] || name == "" && (column != g.used[0] || first < g.first || g.first < g.last) {
			return false
		}
		seen[name] = true
	}
	return true
}

func (g *guesser) continuesBelow() bool {
	next := g.rows[g.last+1:]
	if !next.isLabels() && g.isComplete(g.first, g.last) {
		return false
	}
	hasEvidence := next.hasEvidence()
	if !hasEvidence && g.isComplete(g.first, g.last) {
		return false
	}
	bottom := g.rows[g.last].line
	for _, area := range g.merged() {
		reachesDown := area.Top >= g.rows[g.first].line && area.Top <= bottom && area.Bottom >= next[0].line
		if reachesDown || area.Bottom == bottom && next[0].splits(area) && next.isLabels() && hasEvidence {
			g.byMerges = true
			return true
		}
	}
	return hasEvidence && next.isLabels() && !next[0].afterGap && !g.isComplete(g.first, g.last) && len(next[0].columns) > 1 &&
		2*next.evidence() >= len(next[0].columns)-1
}

// splits reports whether the row has several cells in the columns of an area.
func (r headRow) splits(area grid.Range) bool {
	from, _ := slices.BinarySearch(r.columns, area.Left-1)
	to, _ := slices.BinarySearch(r.columns, area.Right)
	return to-from > 1
}

func (g *guesser) continuesAbove() bool {
	above := g.rows[g.first-1]
	top := g.rows[g.first]
	if len(g.used) == 0 || above.line+2 < top.line || !g.rows[g.first-1:].isLabels() {
		return false
	}
	// One cell at the left is a title or the name of the first column. Only a merge can show it to be the name.
	isTitle := above.columns[len(above.columns)-1] <= g.used[0]
	if isTitle && top.fills(g.used[0]) {
		return false
	}
	for _, area := range g.merged() {
		isGroup := !isTitle && area.Right > area.Left && area.Left-1 > g.used[0] && area.Left-1 <= g.used[len(g.used)-1]
		if area.Top == above.line && (area.Bottom >= top.line || isGroup) {
			g.byMerges = true
			return true
		}
	}
	return !isTitle && !top.afterGap && !g.isComplete(g.first, g.last)
}

// doubt returns why the guess may have taken data for a header, or left a part of the header as data.
func (g *guesser) doubt(sheet *grid.Sheet) error {
	top := g.rows[g.first]
	below := g.rows[g.last+1:]
	if !g.byMerges && g.first == g.last && !g.rows[g.first:].isLabels() {
		return sheet.Problem(top.line, -1,
			"the row holds values, not column names; add a header row, or use --no-header (or --header-row %d if they are names)", top.line)
	}
	if above := g.dataAbove(); above != nil {
		return sheet.Problem(above[0].line, -1, "the rows from here on look like data, but row %d looks like a header; "+
			"use --no-header --range %d: if there is no header, or else --header-row %[2]d or --header-row %[1]d", top.line, above[0].line)
	}
	if !g.byMerges && g.rows[g.first:].isLikeBelow() {
		noHeader := "--no-header"
		if g.first > 0 {
			noHeader += fmt.Sprintf(" --range %d:", g.rows[:g.first+1].startOfTable())
		}
		return sheet.Problem(top.line, -1, "the row looks like the data below it, not like column names; "+
			"add a header row, or use %s (or --header-row %d if they are names)", noHeader, top.line)
	}
	if g.first == 1 && !top.afterGap && !g.rows[g.last:].hasEvidence() && !g.isTitle(sheet, g.rows[g.first-1]) {
		above := g.rows[g.first-1].line
		return sheet.Problem(above, -1, "the row may be a title, or a header that lacks some names; "+
			"say which row is the header, with --header-row %d or --header-row %d", above, top.line)
	}
	if units := below.countUnits(); units > 0 && len(top.columns) > 1 {
		last := below[units-1].line
		return sheet.Problem(below[0].line, -1, "the row has only words, above columns of numbers or dates, like a row of units or "+
			"more of the header; use --header-row %d-%d to join it to the names, --header-row %[1]d --range A%[3]d to leave it out, "+
			"or --header-row %[1]d to read it as data", top.line, last, last+1)
	}
	return nil
}

// countUnits returns how many of the first rows describe the columns, as a row of units does. Several such rows are
// known by their labels, in a first column that has no words below them.
func (rs rows) countUnits() int {
	const fewestLabels, fewestBelow = 3, 5
	labels := 0
	for labels < len(rs) && cells.IsWord(rs[labels].cell(0)) {
		labels++
	}
	if labels >= fewestLabels && rs[labels:].typed(0) >= max(len(rs)-labels, fewestBelow) && rs.isLabels() {
		return labels
	}
	count := 0
	for count+2 < len(rs) && rs[count:].isUnits() {
		count++
	}
	return count
}

// isTitle reports whether a row is no header: it has fewer fields than the table, is merged across it, or is a phrase.
func (g *guesser) isTitle(sheet *grid.Sheet, r headRow) bool {
	const wordsInPhrase = 3
	if sheet.Shape == grid.Fields && len(r.cells) < len(g.rows[g.first].cells) || len(strings.Fields(r.text())) >= wordsInPhrase {
		return true
	}
	return slices.ContainsFunc(g.merged(), func(area grid.Range) bool { return area.Top == r.line && area.Right > area.Left })
}
