package xlsx

import (
	"fmt"
	"strings"

	"github.com/schemactl/schemactl/spreadsheetdb/internal/grid"
	"github.com/schemactl/schemactl/spreadsheetdb/internal/xmltree"
)

const frozenHeader = `<pane ySplit="1" topLeftCell="A2" activePane="bottomLeft" state="frozen"/>` +
	`<selection pane="bottomLeft" activeCell="A2" sqref="A2"/>`

// hasFilter reports whether the sheet is a table that people see, below a header of ours.
func (s *writtenSheet) hasFilter() bool { return !s.copied && !s.outline.Hidden && len(s.columns) > 0 }

// frame returns the XML of a new sheet, with [rowsMarker] for its rows.
func (w *Writer) frame(sheet *writtenSheet, choices *choices) string {
	var xml strings.Builder
	add := func(format string, args ...any) { fmt.Fprintf(&xml, format, args...) }
	area := "A1:" + grid.CellName(max(len(sheet.columns), 1), max(sheet.lines, 1))
	add(`<worksheet xmlns="%s"><dimension ref="%s"/><sheetViews><sheetView workbookViewId="0"`, mainNamespace, area)
	if sheet.name == w.opensAt {
		add(` tabSelected="1"`)
	}
	add(">")
	if sheet.hasFilter() {
		add(frozenHeader)
	}
	add(`</sheetView></sheetViews><sheetFormatPr defaultRowHeight="15"/>`)
	shown := !sheet.outline.Hidden && len(sheet.columns) > 0
	if shown {
		add("<cols>")
		for i := range sheet.columns {
			column := &sheet.columns[i]
			add(`<col min="%d" max="%[1]d" width="%d" style="%d" customWidth="1"/>`,
				i+1, min(max(column.widest+padding, narrowest), widest), column.style)
		}
		add("</cols>")
	}
	add("<sheetData>%s%s</sheetData>", sheet.xml, rowsMarker)
	if sheet.hasFilter() {
		add(`<autoFilter ref="%s"/>%s`, area, choices.dropDowns(sheet.outline))
	}
	if sheet.links.Len() > 0 {
		add("<hyperlinks>%s</hyperlinks>", sheet.links.String())
	}
	if shown { // Excel would offer to convert 0042 to a number
		add(`<ignoredErrors><ignoredError sqref="%s" numberStoredAsText="1"/></ignoredErrors>`, area)
	}
	add("</worksheet>")
	return xml.String()
}

// Link makes a cell of a written sheet lead to a cell of another.
func (w *Writer) Link(sheet string, from Cell, toSheet string, to Cell) {
	for _, written := range w.written {
		if written.name == sheet {
			fmt.Fprintf(&written.links, `<hyperlink ref="%s" location="%s!%s"/>`, from, xmltree.Escape(quoteSheet(toSheet)), to)
		}
	}
}

// OpenAt makes the workbook open on a written sheet.
func (w *Writer) OpenAt(sheet string) { w.opensAt = sheet }
