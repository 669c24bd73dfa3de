package xlsx

import (
	"fmt"
	"slices"
	"strings"

	"github.com/schemactl/schemactl/spreadsheetdb/internal/formula"
	"github.com/schemactl/schemactl/spreadsheetdb/internal/xmltree"
)

// A follower makes the formulas of a workbook follow a removal: those of cells, and those in conditional formats,
// drop-downs, links, charts, pivot tables and names. It refuses to leave one with nothing to read.
type follower struct {
	*formula.Removal
	// onlyCheck leaves the formulas as they are.
	onlyCheck bool
	// onlyByName passes over the references that do not name the sheet.
	onlyByName bool
	err        error
}

// checkUnread refuses the removal of a sheet that anything reads, unless a new sheet has taken its name.
func (e *Editor) checkUnread(sheet string) error {
	if slices.ContainsFunc(e.written, func(w *writtenSheet) bool { return strings.EqualFold(w.name, sheet) }) {
		return nil
	}
	return e.followEverywhere(&follower{Removal: &formula.Removal{Sheet: sheet, Whole: true}, onlyCheck: true})
}

func (e *Editor) isReadByName(sheet string) bool {
	return e.followEverywhere(&follower{Removal: &formula.Removal{Sheet: sheet, Whole: true}, onlyCheck: true, onlyByName: true}) != nil
}

func (e *Editor) followEverywhere(f *follower) error {
	for _, sheet := range e.sheets {
		if sheet.hasCells {
			f.followSheet(e.worksheet(sheet), sheet.name)
		}
		related := e.pack.related(sheet.part)
		for _, table := range related.all("table") {
			f.followInside(e.pack.open(table), sheet.name, "an Excel table")
		}
		for _, drawing := range related.all("drawing") {
			inDrawing := e.pack.related(drawing)
			for _, chart := range append(inDrawing.all("chart"), inDrawing.all("chartEx")...) {
				f.followInside(e.pack.open(chart), sheet.name, "a chart")
			}
		}
	}
	for _, cache := range e.pack.related(e.pack.main).all("pivotCacheDefinition") {
		source := e.pack.open(cache).Child("cacheSource").Child("worksheetSource")
		if cells := source.Attribute("ref"); cells != "" && source.Attribute("id") == "" {
			prefix := quoteSheet(source.Attribute("sheet")) + "!"
			source.Set("ref", strings.TrimPrefix(f.follow("", prefix+cells, "a pivot table"), prefix))
		}
	}
	for _, defined := range e.pack.open(e.pack.main).Child("definedNames").Children() {
		name := defined.Attribute("name")
		// A name follows a sheet that is renamed. The spreadsheet's own, such as that of a filter, are not worth a refusal.
		if _, lost := f.Follow("", defined.Text()); f.onlyByName || lost != "" && strings.HasPrefix(name, "_xlnm.") {
			continue
		}
		if followed := f.follow("", defined.Text(), "the name "+name); followed != defined.Text() {
			defined.SetText(followed)
		}
	}
	return f.err
}

// follow returns a formula of a sheet as it reads afterwards. The owner is who has the formula, for a message.
func (f *follower) follow(sheet, text, owner string) string {
	if f.onlyByName {
		sheet = ""
	}
	rewritten, lost := f.Follow(sheet, text)
	if lost != "" && f.err == nil {
		f.err = fmt.Errorf("%s reads %s, which would be deleted; change that first", owner, lost)
	}
	if f.onlyCheck || lost != "" {
		return text
	}
	return rewritten
}

func (f *follower) followSheet(w *worksheet, sheet string) {
	f.followCells(w, sheet)
	for _, e := range w.root.Children() {
		f.followInside(e, sheet, "a conditional format, a drop-down or a link")
	}
	w.root.Keep(func(e *xmltree.Element) bool { return !e.Is("dataValidations") || len(e.Children()) > 0 })
}

// followCells writes each formula of a sheet out in full if any changes, since cells that shared one may no longer read alike.
func (f *follower) followCells(w *worksheet, sheet string) {
	changes := false
	w.eachFormula(func(at Cell, _ *xmltree.Element, text string) {
		if _, stays := moveCell(f.Removal, at); stays || sheet != f.Sheet || f.Whole {
			changes = f.follow(sheet, text, fmt.Sprintf("%s!%s: the formula =%s", sheet, at, text)) != text || changes
		}
	})
	// The cell that spells a shared formula may go, with nothing else changed.
	if !changes && (sheet != f.Sheet || f.Whole || !w.hasFormulas) {
		return
	}
	w.keepRows(formulaVisitor(func(_ Cell, cell *xmltree.Element, text string) {
		followed := text
		if !f.onlyCheck {
			followed, _ = f.Follow(sheet, text)
		}
		if element := cell.Child("f"); element.Attribute("t") == "shared" || followed != text {
			element.SetText(followed)
			for _, name := range []string{"t", "si", "ref"} {
				element.Unset(name)
			}
		}
	}).overRows)
}

// formulaElements names the elements whose text is a formula.
var formulaElements = []string{"f", "formula", "formula1", "formula2", "calculatedColumnFormula", "totalsRowFormula"}

// followInside adjusts the formulas in an element that is no cell.
func (f *follower) followInside(e *xmltree.Element, sheet, owner string) {
	f.followBelow(e, sheet, fmt.Sprintf("%s on the sheet %s", owner, sheet), Cell{})
}

// followBelow is told how far the formulas have to be copied first. One that applies to a range is written for its first
// cell, so it has to be written for another if that cell goes.
func (f *follower) followBelow(e *xmltree.Element, sheet, owner string, shift Cell) {
	if cells := cellsOf(e); cells != "" && sheet == f.Sheet && !f.Whole {
		if shrinkList(f.Removal, cells) == "" {
			return // it goes with its cells
		}
		shift = f.toFirstKept(ParseCell(strings.Fields(cells)[0]))
	}
	// A drop-down whose choices all go keeps its place, where the next rows will be, or goes with their sheet.
	if e.Is("dataValidations") && !f.onlyByName {
		e.Keep(func(list *xmltree.Element) bool {
			inner := &follower{Removal: f.Removal, onlyCheck: f.onlyCheck}
			inner.followBelow(list, sheet, owner, shift)
			return inner.err == nil || !f.Whole
		})
		e.SetNumber("count", len(e.Children()))
		return
	}
	if location := e.Attribute("location"); location != "" && e.Is("hyperlink") {
		e.Set("location", f.follow(sheet, location, owner))
	}
	if len(e.Children()) == 0 && slices.Contains(formulaElements, e.Name()) {
		text := e.Text()
		if followed := f.follow(sheet, formula.Shift(text, shift.Line, shift.Column), owner); followed != text && !f.onlyCheck {
			e.SetText(followed)
		}
	}
	for _, child := range e.Children() {
		f.followBelow(child, sheet, owner, shift)
	}
}

// toFirstKept returns how far down and to the right of a cell the first one is that stays.
func (f *follower) toFirstKept(from Cell) (way Cell) {
	for hasBetween(f.Lines, from.Line+way.Line, from.Line+way.Line) {
		way.Line++
	}
	for hasBetween(f.Columns, from.Column+way.Column, from.Column+way.Column) {
		way.Column++
	}
	return way
}
