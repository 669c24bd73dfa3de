package xlsx

import (
	"bytes"
	"cmp"
	"slices"
	"strconv"

	"github.com/schemactl/schemactl/spreadsheetdb/internal/grid"
	"github.com/schemactl/schemactl/spreadsheetdb/internal/xmltree"
)

// A worksheet is an old sheet that may be edited. Its rows are never all in memory: each pass reads them from the file,
// and takes them through the changes so far.
type worksheet struct {
	pack *pack
	part *part
	// root is the sheet without its rows.
	root *xmltree.Element
	// end is the last line and the last column that hold anything.
	end Cell
	// hasFormulas is set if any cell has one, and hasArrays if a formula may fill several cells.
	hasFormulas, hasArrays bool

	changes []rowChange
	// rewritings holds the passes that have changed cells. The last may be under way.
	rewritings []*rewriting
}

// A rowSink takes the rows of a sheet in order, and then nil. A row lasts only until it returns.
type rowSink func(r *xmltree.Element)

// A rowChange starts a pass in which the rows are changed on their way to a sink.
type rowChange func(next rowSink) rowSink

// openSheet takes a first pass over a sheet.
func (p *pack) openSheet(name string) (*worksheet, error) {
	w := &worksheet{pack: p, part: p.get(name)}
	frame, err := w.read(func(r *xmltree.Element) bool {
		w.measure(r)
		return true
	})
	if err != nil {
		return nil, err
	}
	w.part.sheet = w
	w.part.xml = frame
	if w.part.document, err = xmltree.Parse(frame); err != nil {
		return nil, err
	}
	w.root = w.part.document.Root()
	return w, nil
}

// read passes over the rows in the file, and gives each its number in the attribute r.
func (w *worksheet) read(do func(r *xmltree.Element) bool) (frame []byte, err error) {
	source, err := w.pack.archive.Open(w.pack.ctx, w.part.name)
	if err != nil {
		return nil, err
	}
	defer source.Close()
	line := 0
	return splitRows(source, func(xml []byte) bool {
		r := xmltree.Whole(xml)
		line++
		if given := r.Number("r"); given > 0 {
			line = given
		} else {
			r.SetNumber("r", line)
		}
		return do(r)
	})
}

var formulaTag = grid.Pattern(`<(\w+:)?f[\s>/]`)

// hasFormula reports whether a row has one. Most have no tag that starts like it, which is quicker to find.
func hasFormula(r *xmltree.Element) bool {
	xml := r.Content()
	return (bytes.Contains(xml, []byte("<f")) || bytes.Contains(xml, []byte(":f"))) && formulaTag().Match(xml)
}

func (w *worksheet) measure(r *xmltree.Element) {
	xml := r.Content()
	if hasFormula(r) {
		w.hasFormulas = true
		w.hasArrays = w.hasArrays || bytes.Contains(xml, []byte(`t="array"`)) || bytes.Contains(xml, []byte(`t="dataTable"`))
	}
	// Nearly every row ends with a cell that has a value and says where it is.
	const opening = `<c r="`
	if start := bytes.LastIndex(xml, []byte("<c")); start >= 0 && startsWith(xml[start:], opening) &&
		(bytes.HasSuffix(xml, []byte("</v></c>")) || bytes.HasSuffix(xml, []byte("</is></c>"))) {
		reference, _, _ := bytes.Cut(xml[start+len(opening):], []byte(`"`))
		column, _ := parseReference(reference)
		w.end = Cell{lineOf(r), max(w.end.Column, column)}
		return
	}
	keepCells(r, func(at Cell, cell *xmltree.Element) bool {
		if len(cell.Content()) > 0 {
			w.end = Cell{at.Line, max(w.end.Column, at.Column)}
		}
		return true
	})
}

// each calls do with the rows as they are now, until it returns false. The pack keeps any error.
func (w *worksheet) each(do func(r *xmltree.Element) bool) {
	more := true
	sink := func(r *xmltree.Element) { more = more && (r == nil || do(r)) }
	for _, change := range slices.Backward(w.changes) {
		sink = change(sink)
	}
	_, err := w.read(func(r *xmltree.Element) bool {
		sink(r)
		return more
	})
	sink(nil)
	w.pack.fail(err)
}

// keepRows adds a change. On each pass, start returns the function that changes a row, or returns false to remove it.
func (w *worksheet) keepRows(start func() func(r *xmltree.Element) bool) {
	w.changes = append(w.changes, func(next rowSink) rowSink {
		keep := start()
		return func(r *xmltree.Element) {
			if r == nil || keep(r) {
				next(r)
			}
		}
	})
}

func lineOf(r *xmltree.Element) int64 { return int64(r.Number("r")) }

// keepCells calls keep with each cell of a row, and removes those for which it returns false.
func keepCells(r *xmltree.Element, keep func(at Cell, cell *xmltree.Element) bool) {
	at := Cell{Line: lineOf(r)}
	r.Keep(func(cell *xmltree.Element) bool {
		if !cell.Is("c") {
			return true
		}
		at.Column = cmp.Or(ParseCell(cell.Attribute("r")).Column, at.Column+1)
		return keep(at, cell)
	})
}

// A formulaVisitor is given a cell that has a formula, and that formula in full.
type formulaVisitor func(at Cell, cell *xmltree.Element, text string)

// overRows returns the function that takes a pass over the rows, and calls the visitor.
func (visit formulaVisitor) overRows() func(*xmltree.Element) bool {
	shared := sharedFormulas{}
	return func(r *xmltree.Element) bool {
		if hasFormula(r) {
			keepCells(r, func(at Cell, cell *xmltree.Element) bool {
				if f := cell.Child("f"); f != nil {
					visit(at, cell, shared.spell(at, f.Attribute("t"), f.Attribute("si"), f.Text()))
				}
				return true
			})
		}
		return true
	}
}

// eachFormula only reads the cells.
func (w *worksheet) eachFormula(visit formulaVisitor) {
	if w.hasFormulas {
		w.each(visit.overRows())
	}
}

// cell returns the element of a cell, which it makes if there is none.
func (w *worksheet) cell(at Cell) *xmltree.Element {
	r := w.row(at.Line)
	// Cells mostly come from left to right, so the search goes on from the last one.
	passed := &w.rewriting().passed
	if at.Column <= passed.column {
		*passed = placeInRow{}
	}
	for _, cell := range r.Children()[passed.cells:] {
		if !cell.Is("c") {
			break
		}
		column := cmp.Or(ParseCell(cell.Attribute("r")).Column, passed.column+1)
		if column > at.Column {
			break
		}
		*passed = placeInRow{passed.cells + 1, column}
		if column == at.Column {
			return cell
		}
	}
	tag := "<" + r.Prefix() + `c r="` + at.String() + `"`
	if style := cmp.Or(r.Number("s"), w.columnStyle(at.Column)); style != 0 {
		tag += ` s="` + strconv.Itoa(style) + `"`
	}
	cell := xmltree.Whole([]byte(tag + "/>"))
	r.Insert(passed.cells, cell)
	*passed = placeInRow{passed.cells + 1, at.Column}
	r.Unset("spans") // a hint at the row's columns, which may no longer hold
	return cell
}

// columnStyle is looked up once in a rewriting.
func (w *worksheet) columnStyle(column int) int {
	styles := w.rewriting().columnStyles
	style, known := styles[column]
	if !known {
		style = w.columnFormat(column).Number("style")
		styles[column] = style
	}
	return style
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
		w.root.Insert(max(slices.Index(w.root.Children(), w.root.Child("sheetData")), 0), newChild(w.root, "cols"))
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
