package xlsx

import (
	"slices"
	"strconv"
	"strings"

	"github.com/schemactl/schemactl/spreadsheetdb/internal/formula"
	"github.com/schemactl/schemactl/spreadsheetdb/internal/xmltree"
)

// remove deletes lines and columns, and all that points at the cells that move follows them. In a workbook with array
// formulas, which that could split, the cells are only emptied.
func (s *sheetEditor) remove(r *formula.Removal) {
	e := s.editor
	for _, column := range r.Columns {
		s.checkOutsideTables(Cell{s.Header, column}, "delete")
	}
	s.try(e.followEverywhere(&follower{Removal: r, onlyCheck: e.hasArrays}))
	move := func(from Cell) (Cell, bool) {
		to, stays := moveCell(r, from)
		if e.hasArrays {
			return from, stays
		}
		return to, stays
	}
	e.pack.moveNotes(s.sheet.part.name, move)
	for i := range e.notes[s.Sheet] {
		e.notes[s.Sheet][i].Cell, _ = move(e.notes[s.Sheet][i].Cell)
	}
	for i, c := range e.computed {
		if c.sheet == s.Sheet {
			e.computed[i].Cell, _ = move(c.Cell)
		}
	}
	change := closeUp
	if e.hasArrays {
		change = emptyCells
	}
	s.sheet.keepRows(func() func(*xmltree.Element) bool { return func(line *xmltree.Element) bool { return change(r, line) } })
	if e.hasArrays {
		return
	}
	s.sheet.end = Cell{s.sheet.end.Line - int64(len(r.Lines)), s.sheet.end.Column - len(r.Columns)}
	shrinkAreas(r, s.sheet.root)
	for _, related := range e.pack.related(s.sheet.part.name) {
		switch related.kind {
		case "table":
			shrinkTable(r, e.pack.open(related.part))
		case "pivotTable":
			shrinkAreas(r, e.pack.open(related.part))
		case "drawing":
			moveAnchors(r, e.pack.open(related.part))
		}
	}
}

// moveCell returns where a cell goes, and whether it stays at all.
func moveCell(r *formula.Removal, from Cell) (Cell, bool) {
	line, lastLine := formula.Span(r.Lines, from.Line, from.Line)
	column, lastColumn := formula.Span(r.Columns, from.Column, from.Column)
	return Cell{line, column}, line == lastLine && column == lastColumn && !r.Whole
}

func emptyCells(r *formula.Removal, line *xmltree.Element) bool {
	if len(r.Columns) > 0 || hasBetween(r.Lines, lineOf(line), lineOf(line)) {
		keepCells(line, func(at Cell, cell *xmltree.Element) bool {
			if _, stays := moveCell(r, at); !stays {
				emptyCell(cell)
			}
			return true
		})
	}
	return true
}

// closeUp moves a row and its cells, and reports whether it stays.
func closeUp(r *formula.Removal, line *xmltree.Element) bool {
	from := lineOf(line)
	to, last := formula.Span(r.Lines, from, from)
	if to != last || to == from && len(r.Columns) == 0 {
		return to == last
	}
	keepCells(line, func(at Cell, cell *xmltree.Element) bool {
		moved, stays := moveCell(r, at)
		cell.Set("r", moved.String())
		return stays
	})
	line.SetNumber("r", int(to))
	line.Unset("spans")
	return true
}

// lists names the elements that must go once they have no children.
var lists = []string{
	"cols", "mergeCells", "hyperlinks", "dataValidations", "conditionalFormattings", "ignoredErrors", "protectedRanges", "sortState",
	"sparklines", "sparklineGroups", "ext", "extLst",
}

// shrinkAreas adjusts whatever inside an element applies to some cells of the sheet, such as a merge, a link, a filter,
// a drop-down or a conditional format. It drops what has no cell left, and reports whether the element itself stays.
func shrinkAreas(r *formula.Removal, e *xmltree.Element) bool {
	switch e.Name() {
	case "sheetData", "sheetViews", "dimension":
		return true
	case "col":
		first, last := formula.Span(r.Columns, e.Number("min"), e.Number("max"))
		e.SetNumber("min", first)
		e.SetNumber("max", last)
		return first <= last
	case "autoFilter":
		shiftFilters(r, e)
	case "rowBreaks":
		for _, pageBreak := range e.Children() {
			_, last := formula.Span(r.Lines, 1, int64(pageBreak.Number("id")))
			pageBreak.SetNumber("id", int(last))
		}
	case "from", "to":
		moveAnchor(r, e)
	}
	if cells := cellsOf(e); cells != "" {
		left := shrinkList(r, cells)
		if left == "" || e.Is("mergeCell") && areaOf(left) == ParseCell(left).area() {
			return false
		}
		setCellsOf(e, left)
	}
	before := len(e.Children())
	e.Keep(func(child *xmltree.Element) bool { return shrinkAreas(r, child) })
	after := len(e.Children())
	if after == before {
		return true
	}
	if e.Attribute("count") != "" {
		e.SetNumber("count", after)
	}
	return !e.Is("sparklineGroup") && (after > 0 || !slices.Contains(lists, e.Name()))
}

// cellsOf returns the ranges that an element applies to, with spaces between them, or "".
func cellsOf(e *xmltree.Element) string {
	return e.Attribute("ref") + e.Attribute("sqref") + e.Child("sqref").Text()
}

func setCellsOf(e *xmltree.Element, cells string) {
	switch {
	case e.Attribute("ref") != "":
		e.Set("ref", cells)
	case e.Attribute("sqref") != "":
		e.Set("sqref", cells)
	default:
		e.Child("sqref").SetText(cells)
	}
}

func shrinkList(r *formula.Removal, cells string) string {
	var kept []string
	for text := range strings.FieldsSeq(cells) {
		if left, lost := r.Follow(r.Sheet, text); lost == "" {
			kept = append(kept, left)
		}
	}
	return strings.Join(kept, " ")
}

// shiftFilters renumbers the conditions of a filter, which count its columns from 0.
func shiftFilters(r *formula.Removal, filter *xmltree.Element) {
	left := areaOf(filter.Attribute("ref")).Left
	filter.Keep(func(condition *xmltree.Element) bool {
		if !condition.Is("filterColumn") {
			return true
		}
		column := left + condition.Number("colId")
		first, last := formula.Span(r.Columns, left, column)
		condition.SetNumber("colId", last-first)
		return !slices.Contains(r.Columns, column)
	})
}

func shrinkTable(r *formula.Removal, table *xmltree.Element) {
	shrinkAreas(r, table)
	// An Excel table keeps one row below its header.
	for _, e := range []*xmltree.Element{table, table.Child("autoFilter")} {
		if area := areaOf(e.Attribute("ref")); area.Top > 0 && area.Top == area.Bottom {
			area.Bottom++
			e.Set("ref", area.String())
		}
	}
}

// moveAnchors keeps the pictures and charts of a drawing beside their cells.
func moveAnchors(r *formula.Removal, drawing *xmltree.Element) {
	drawing.Walk(func(e *xmltree.Element) {
		if e.Is("from") || e.Is("to") {
			moveAnchor(r, e)
		}
	})
}

// moveAnchor moves a corner of a picture, whose line and column count from 0.
func moveAnchor(r *formula.Removal, corner *xmltree.Element) {
	line, lineErr := strconv.ParseInt(corner.Child("row").Text(), 10, 64)
	column, columnErr := strconv.Atoi(corner.Child("col").Text())
	if lineErr == nil && columnErr == nil {
		to, _ := moveCell(r, Cell{line + 1, column + 1})
		corner.Child("row").SetText(strconv.FormatInt(to.Line-1, 10))
		corner.Child("col").SetText(strconv.Itoa(to.Column - 1))
	}
}
