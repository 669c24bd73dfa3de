package xlsx

import (
	"fmt"
	"slices"
	"strings"

	"github.com/schemactl/schemactl/spreadsheetdb/internal/grid"
	"github.com/schemactl/schemactl/spreadsheetdb/internal/xmltree"
)

// frozenPane keeps the header and so many columns in view.
func frozenPane(columns int) string {
	const pane = `<pane%s ySplit="1" topLeftCell="%s" activePane="%s" state="frozen"/>` +
		`<selection pane="%[3]s" activeCell="%[2]s" sqref="%[2]s"/>`
	if columns == 0 {
		return fmt.Sprintf(pane, "", "A2", "bottomLeft")
	}
	return fmt.Sprintf(pane, fmt.Sprintf(` xSplit="%d"`, columns), grid.CellName(columns+1, 2), "bottomRight")
}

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
		xml.WriteString(frozenPane(sheet.frozen))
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
	add("<sheetData>" + rowsMarker + "</sheetData>")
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

// OpenAt makes a written sheet the first of those, and the one that the workbook opens on.
func (w *Writer) OpenAt(sheet string) {
	w.opensAt = sheet
	if at := slices.IndexFunc(w.written, func(s *writtenSheet) bool { return s.name == sheet }); at > 0 {
		w.written = slices.Concat(w.written[at:at+1], w.written[:at], w.written[at+1:])
	}
}
