package xlsx

import (
	"cmp"
	"slices"
	"strconv"

	"github.com/schemactl/schemactl/spreadsheetdb/internal/grid"
	"github.com/schemactl/schemactl/spreadsheetdb/internal/xmltree"
)

// A worksheet is the XML of a sheet that is being edited.
type worksheet struct {
	sheetPart
	root *xmltree.Element
	// rows holds the rows in order, each with its number in the attribute r.
	rows *xmltree.Element
}

func (p *pack) worksheet(sheet sheetPart) *worksheet {
	w := &worksheet{sheetPart: sheet, root: p.open(sheet.part)}
	w.rows = cmp.Or(w.root.Child("sheetData"), xmltree.New("<sheetData/>"))
	line := 0
	for _, r := range w.rows.Children() {
		line = cmp.Or(r.Number("r"), line+1)
		r.SetNumber("r", line)
	}
	return w
}

func lineOf(r *xmltree.Element) int64 { return int64(r.Number("r")) }

// keepCells calls keep with each cell of a row, and removes those for which it returns false. The cells must not be
// used afterwards.
func keepCells(r *xmltree.Element, keep func(at Cell, cell *xmltree.Element) bool) {
	at := Cell{Line: lineOf(r)}
	r.Keep(func(cell *xmltree.Element) bool {
		if !cell.Is("c") {
			return true
		}
		at.Column = cmp.Or(ParseCell(cell.Attribute("r")).Column, at.Column+1)
		return keep(at, cell)
	})
	r.Join()
}

var formulaTag = grid.Pattern(`<(\w+:)?f[\s>/]`)

// eachFormula calls do with each cell that has a formula, and with that formula in full.
func (w *worksheet) eachFormula(do func(at Cell, cell *xmltree.Element, text string)) {
	shared := sharedFormulas{}
	for _, r := range w.rows.Children() {
		if !formulaTag().Match(r.Content()) {
			continue
		}
		keepCells(r, func(at Cell, cell *xmltree.Element) bool {
			if f := cell.Child("f"); f != nil {
				do(at, cell, shared.spell(at, f.Attribute("t"), f.Attribute("si"), f.Text()))
			}
			return true
		})
	}
}

// extent returns the last line and the last column that hold anything.
func (w *worksheet) extent() Cell {
	var last Cell
	for _, r := range w.rows.Children() {
		keepCells(r, func(at Cell, cell *xmltree.Element) bool {
			if len(cell.Content()) > 0 {
				last = Cell{at.Line, max(last.Column, at.Column)}
			}
			return true
		})
	}
	return last
}

// row returns the element of a line, which it makes if there is none.
func (w *worksheet) row(line int64) *xmltree.Element {
	at, found := slices.BinarySearchFunc(w.rows.Children(), line, func(r *xmltree.Element, line int64) int {
		return cmp.Compare(lineOf(r), line)
	})
	if !found {
		w.rows.Insert(at, newChild(w.rows, "row", "r", strconv.FormatInt(line, 10)))
	}
	return w.rows.Children()[at]
}

// cell returns the element of a cell, which it makes if there is none.
func (w *worksheet) cell(at Cell) *xmltree.Element {
	r := w.row(at.Line)
	position, column := 0, 0
	for _, cell := range r.Children() {
		if !cell.Is("c") {
			break
		}
		column = cmp.Or(ParseCell(cell.Attribute("r")).Column, column+1)
		if column == at.Column {
			return cell
		} else if column > at.Column {
			break
		}
		position++
	}
	cell := newChild(r, "c", "r", at.String())
	if style := cmp.Or(r.Number("s"), w.columnFormat(at.Column).Number("style")); style != 0 {
		cell.SetNumber("s", style)
	}
	r.Insert(position, cell)
	r.Unset("spans") // a hint at the row's columns, which may no longer hold
	return cell
}

// columnFormat returns the element that gives a column its width and style, or nil.
func (w *worksheet) columnFormat(column int) *xmltree.Element {
	for _, format := range w.root.Child("cols").Children() {
		if format.Number("min") <= column && column <= format.Number("max") {
			return format
		}
	}
	return nil
}

// setWidth gives a column a width, unless the sheet has a format for it.
func (w *worksheet) setWidth(column, width int) {
	if w.columnFormat(column) != nil {
		return
	}
	if w.root.Child("cols") == nil {
		w.root.Insert(max(slices.Index(w.root.Children(), w.rows), 0), newChild(w.root, "cols"))
	}
	formats := w.root.Child("cols")
	at := 0
	for at < len(formats.Children()) && formats.Children()[at].Number("min") < column {
		at++
	}
	number := strconv.Itoa(column)
	formats.Insert(at, newChild(formats, "col", "min", number, "max", number, "width", strconv.Itoa(width), "customWidth", "1"))
}

// emptyCell takes the value and the formula out of a cell, and leaves its style.
func emptyCell(cell *xmltree.Element) {
	cell.SetText("")
	for _, name := range []string{"t", "cm", "vm"} {
		cell.Unset(name)
	}
}
