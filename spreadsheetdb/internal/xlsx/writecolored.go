package xlsx

import (
	"fmt"
	"strconv"

	"github.com/schemactl/schemactl/row"
	"github.com/schemactl/schemactl/schema"
	"github.com/schemactl/schemactl/spreadsheetdb/internal/grid"
)

// Colors are those of a cell. The zero value leaves it plain.
type Colors struct{ ink, paper string }

// The colors of what is wrong or gone, of what is new, and of what does not matter.
var (
	Red   = Colors{ink: "9C0006", paper: "FFC7CE"}
	Green = Colors{ink: "006100", paper: "C6EFCE"}
	Grey  = Colors{ink: "595959"}
)

// ColoredSheet is a sheet whose cells each have their own colors. It must be ended before another sheet starts.
type ColoredSheet struct {
	writer *Writer
	sheet  *writtenSheet
}

// StartColored writes a header, and keeps so many columns in view.
func (w *Writer) StartColored(outline *grid.Outline, frozen int) (*ColoredSheet, error) {
	if len(outline.Columns) > grid.MaxColumns {
		return nil, grid.ErrTooWide
	}
	sheet := w.startSheet(outline.Name, outline, w.columnWriters(outline))
	sheet.frozen = frozen
	return &ColoredSheet{w, sheet}, nil
}

// IsFull reports whether there is no room for another row.
func (s *ColoredSheet) IsFull() bool { return s.sheet.lines >= s.writer.RowsPerSheet }

// Add writes a row. Cells past the end of the colors are plain.
func (s *ColoredSheet) Add(cells []row.Value, colors []Colors) error {
	s.sheet.lines++
	return s.writer.writeColored(s.sheet, cells, colors)
}

// End completes the sheet.
func (s *ColoredSheet) End() error { return s.writer.endSheet(s.sheet) }

// writeColored writes the last line of a sheet, with each cell in the format of its own value.
func (w *Writer) writeColored(sheet *writtenSheet, cells []row.Value, colors []Colors) error {
	line := strconv.AppendInt(nil, sheet.lines, 10)
	w.xml = append(append(append(w.xml, `<row r="`...), line...), `">`...)
	for i, v := range cells {
		var color Colors
		if i < len(colors) {
			color = colors[i]
		}
		if v.IsNull() && color == (Colors{}) {
			continue
		}
		column := &sheet.columns[i]
		if sheet.lines <= measuredRows {
			column.widest = max(column.widest, shownWidth(v))
		}
		native := w.calendar.isNative(v, schema.Other)
		style := look{}
		if native {
			style = lookOf(schema.Type{}, v.Kind())
		} else if !v.IsNull() {
			style = lookOf(schema.Type{}, row.Text)
		}
		style.ink = color.ink
		style.paper = color.paper
		w.xml = column.open(w.xml, line, w.attributeFor(style))
		switch {
		case v.IsNull():
			w.xml = append(w.xml, "/>"...)
		case native:
			w.xml = w.calendar.appendCell(w.xml, v)
		default:
			text, err := cellText(sheet.outline, schema.Text, v)
			if err != nil {
				return fmt.Errorf("%s row %s: %s %w", sheet.name, line, v.Quoted(), err)
			}
			w.xml = appendStringCell(w.xml, text)
		}
	}
	w.xml = append(w.xml, "</row>"...)
	return w.flush()
}
