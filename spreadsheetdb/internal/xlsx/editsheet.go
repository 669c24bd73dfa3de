package xlsx

import (
	"fmt"
	"slices"

	"github.com/schemactl/schemactl/base/names"
	"github.com/schemactl/schemactl/row"
	"github.com/schemactl/schemactl/spreadsheetdb/internal/formula"
	"github.com/schemactl/schemactl/spreadsheetdb/internal/grid"
	"github.com/schemactl/schemactl/spreadsheetdb/internal/xmltree"
)

// A sheetEditor makes the changes to one sheet, and keeps their first error.
type sheetEditor struct {
	*grid.SheetEdit
	editor *Editor
	sheet  *worksheet
	// cells holds the sheet's column, from 1, for each of the outline's.
	cells []int
	// arrays holds the areas that one formula fills.
	arrays  []grid.Range
	changed changedCells
	// styles holds the style that each need has been met with, and xml is for one cell at a time.
	styles map[styleNeed]int
	xml    []byte
	err    error
}

// EditSheet implements [grid.Editor].
func (e *Editor) EditSheet(edit *grid.SheetEdit) (string, error) {
	at := e.find(edit.Sheet)
	if at < 0 {
		return "", errUnlisted(edit.Sheet)
	}
	s := &sheetEditor{SheetEdit: edit, editor: e, sheet: e.worksheet(e.sheets[at]), changed: changedCells{}, styles: map[styleNeed]int{}}
	s.Header = max(s.Header, 1)
	s.Last = max(s.Last, s.Header)
	s.cells = edit.PlaceColumns(s.sheet.end.Column)
	s.findArrays()
	s.sheet.startRewriting()
	s.writeHeaders()
	s.try(edit.Changed.Each(s.changeRow))
	s.addRows()
	s.sheet.endRewriting()
	removal := &formula.Removal{Sheet: edit.Sheet, Lines: edit.Removed, Columns: slices.Sorted(slices.Values(edit.Dropped))}
	e.clearResults(s.changed, removal)
	if s.err == nil && len(removal.Lines)+len(removal.Columns) > 0 {
		s.remove(removal)
	}
	// Some readers stop where a sheet says that it ends.
	if dimension := s.sheet.root.Child("dimension"); dimension != nil {
		dimension.Set("ref", "A1:"+Cell{max(s.sheet.end.Line, 1), max(s.sheet.end.Column, 1)}.String())
	}
	// A sheet that a formula or a chart reads keeps its name.
	if edit.NewName != "" && !e.isReadByName(edit.Sheet) {
		e.rename(at, edit.NewName)
	}
	s.try(e.pack.err)
	return e.sheets[at].name, s.err
}

func (e *Editor) rename(at int, name string) {
	old := e.sheets[at].name
	e.sheets[at].name = name
	e.notes[name] = e.notes[old]
	delete(e.notes, old)
	for i := range e.computed {
		if e.computed[i].sheet == old {
			e.computed[i].sheet = name
		}
	}
	e.pack.renameSheet(old, name)
}

func (s *sheetEditor) try(err error) {
	if s.err == nil {
		s.err = err
	}
}

func (s *sheetEditor) refuse(at Cell, format string, args ...any) {
	s.try(fmt.Errorf("%s!%s: %s", s.Sheet, at, fmt.Sprintf(format, args...)))
}

func (s *sheetEditor) findArrays() {
	if !s.sheet.hasArrays {
		return
	}
	s.sheet.eachFormula(func(_ Cell, cell *xmltree.Element, _ string) {
		if f := cell.Child("f"); f.Attribute("t") != "shared" && f.Attribute("ref") != "" {
			s.arrays = append(s.arrays, areaOf(f.Attribute("ref")))
		}
	})
}

// tables returns the roots of the sheet's Excel tables.
func (s *sheetEditor) tables() []*xmltree.Element {
	var roots []*xmltree.Element
	for _, name := range s.editor.pack.related(s.sheet.part.name).all("table") {
		roots = append(roots, s.editor.pack.open(name))
	}
	return roots
}

// checkOutsideTables refuses to rename or delete a column of an Excel table, whose formulas go by the names.
func (s *sheetEditor) checkOutsideTables(header Cell, verb string) {
	for _, table := range s.tables() {
		if areaOf(table.Attribute("ref")).Has(header.Line, header.Column) {
			name := table.Attribute("displayName")
			s.refuse(header, "the column belongs to the Excel table %s, whose formulas use its name; %s it there first", name, verb)
		}
	}
}

// writeHeaders names the new and the renamed columns. A new one looks like the first.
func (s *sheetEditor) writeHeaders() {
	for column := range s.cells {
		described := &s.Outline.Columns[column]
		at := Cell{s.Header, s.cells[column]}
		switch {
		case s.Cells[column] == 0:
			if s.Cells[0] == 0 {
				s.sheet.cell(at).SetNumber("s", s.editor.styles.style(0, headerLook(described)))
			} else {
				s.sheet.cell(at).SetNumber("s", s.sheet.cell(Cell{s.Header, s.Cells[0]}).Number("s"))
			}
			s.sheet.setWidth(at.Column, min(max(textWidth(described.Name)+filterButton, len("yyyy-mm-dd hh:mm:ss")), widest))
			s.editor.addNote(s.Sheet, at, described.Note)
		case slices.Contains(s.Renamed, column):
			s.checkOutsideTables(at, "rename")
		default:
			continue
		}
		s.put(at, appendStringCell(nil, s.Outline.Text(described.Name, grid.ForCells)))
	}
}

// put gives a cell a value, from the XML that follows the attributes r and s.
func (s *sheetEditor) put(at Cell, xml []byte) { s.fill(s.sheet.cell(at), at, xml) }

func (s *sheetEditor) fill(cell *xmltree.Element, at Cell, xml []byte) {
	if slices.ContainsFunc(s.arrays, func(area grid.Range) bool { return area.Has(at.Line, at.Column) }) {
		s.refuse(at, "an array formula fills the cell; remove the formula, or leave the column out with --exclude")
	}
	emptyCell(cell)
	if s.editor.hasFormulas {
		s.changed.add(s.Sheet, at)
	}
	if xml == nil {
		return
	}
	written := xmltree.Whole(append([]byte("<c"), xml...))
	if kind := written.Attribute("t"); kind != "" {
		cell.Set("t", kind)
	}
	content := xmltree.Whole(written.Content())
	if cell.Prefix() != "" && s.sheet.pack.isStrict() {
		content.Set("xmlns", strictMain)
	} else if cell.Prefix() != "" {
		content.Set("xmlns", mainNamespace)
	}
	cell.Add(content)
	s.sheet.end = Cell{max(s.sheet.end.Line, at.Line), max(s.sheet.end.Column, at.Column)}
}

// changeRow keeps the style of each cell, and a formula if it gives the value.
func (s *sheetEditor) changeRow(edit *grid.RowEdit) error {
	for _, column := range edit.Columns {
		at := Cell{edit.Line, s.cells[column]}
		cell := s.sheet.cell(at)
		if f := cell.Child("f"); f != nil {
			s.editor.computed = append(s.editor.computed, computedCell{s.Sheet, at, f.Text(), edit.Values[column]})
		} else {
			s.write(cell, at, cell.Number("s"), column, edit.Values[column])
		}
	}
	s.endRow(edit.Line, edit.Values)
	return s.err
}

// endRow keeps a row of NULLs from being skipped.
func (s *sheetEditor) endRow(line int64, values []row.Value) {
	if s.Outline.NeedsMarker(values) {
		s.put(Cell{line, s.cells[0]}, appendStringCell(nil, grid.NullMarker))
	}
}

// A styleNeed is a style that has to show a kind of value in one of the outline's columns.
type styleNeed struct {
	style, column int
	kind          row.Kind
}

// write gives a cell a value, and a style like the given one.
func (s *sheetEditor) write(cell *xmltree.Element, at Cell, style, column int, v row.Value) {
	columnType := s.Outline.Columns[column].Type
	need := styleNeed{style, column, v.Kind()}
	switch {
	case v.IsNull():
		s.fill(cell, at, nil)
	case s.editor.calendar.isNative(v, columnType.Kind):
		s.xml = s.editor.calendar.appendCell(s.xml[:0], v)
		s.fill(cell, at, s.xml)
	default:
		text, err := cellText(s.Outline, columnType.Kind, v)
		if err != nil {
			s.refuse(at, "%s %v", v.Quoted(), err)
		}
		need.kind = row.Text
		s.xml = appendStringCell(s.xml[:0], text)
		s.fill(cell, at, s.xml)
	}
	if known, found := s.styles[need]; found {
		style = known
	} else if !v.IsNull() {
		style = s.editor.styles.showing(style, need.kind, formatCode(columnType, need.kind))
		s.styles[need] = style
	}
	if style != cell.Number("s") {
		cell.SetNumber("s", style)
	}
}

// addRows puts the new rows after all that the sheet holds, styled like the table's last.
func (s *sheetEditor) addRows() {
	if s.Added.Len() == 0 {
		return
	}
	line := max(s.Last, s.sheet.end.Line)
	if line+s.Added.Len() > grid.MaxLines {
		most := names.Count(grid.MaxLines, "row")
		s.try(fmt.Errorf("%s would have more than the %s that a sheet holds; export a new workbook instead", s.Sheet, most))
		return
	}
	styles := make([]int, len(s.cells))
	for column, cell := range s.cells {
		styles[column] = s.sheet.cell(Cell{max(s.Last, s.Header+1), cell}).Number("s")
	}
	s.try(s.Added.Each(func(added *grid.RowEdit) error {
		line++
		for column, v := range added.Values {
			at := Cell{line, s.cells[column]}
			s.write(s.sheet.cell(at), at, styles[column], column, v)
		}
		s.endRow(line, added.Values)
		return s.err
	}))
	s.stretch(s.sheet.root.Child("autoFilter"), line)
	for _, table := range s.tables() {
		if table.Number("totalsRowCount") == 0 {
			s.stretch(table, line)
			s.stretch(table.Child("autoFilter"), line)
		}
	}
}

// stretch makes an Excel table or a filter that held all the rows reach down to a line.
func (s *sheetEditor) stretch(e *xmltree.Element, bottom int64) {
	area := areaOf(e.Attribute("ref"))
	if area.Top == s.Header && area.Bottom >= s.Last && area.Bottom < bottom {
		area.Bottom = bottom
		e.Set("ref", area.String())
	}
}
