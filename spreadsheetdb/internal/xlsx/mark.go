package xlsx

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/xuri/excelize/v2"

	"github.com/schemactl/schemactl/base/names"
	"github.com/schemactl/schemactl/row"
	"github.com/schemactl/schemactl/schema"
	"github.com/schemactl/schemactl/spreadsheetdb/internal/grid"
)

const (
	markPaper, markInk = "FFC7CE", "9C0006"
	markHeading        = "Problem: "
	// mostNotes bounds the notes on a sheet, each of which slows down the next.
	mostNotes = 2000
)

// Marks holds what is wrong with some cells of a sheet.
type Marks map[Cell][]string

func (m Marks) inOrder() []Cell { return slices.SortedFunc(maps.Keys(m), Cell.compare) }

// addNotes explains the marks, after what the cells' own notes say.
func (w *Writer) addNotes(sheet string, marks Marks, own map[string]string) (err error) {
	cells := marks.inOrder()
	for _, cell := range cells[:min(len(cells), mostNotes)] {
		note := markHeading + strings.Join(marks[cell], "\n"+markHeading)
		if text, ok := own[cell.String()]; ok {
			note, err = text+"\n"+note, errors.Join(err, w.file.DeleteComment(sheet, cell.String()))
		}
		err = errors.Join(err, w.addNote(sheet, cell.String(), note))
	}
	return err
}

// Mark highlights and explains some cells, and clears what an earlier report marked.
func (e *Editor) Mark(sheet string, marks Marks) error {
	notes, err := e.file.GetComments(sheet)
	if err != nil {
		return err
	}
	own := map[string]string{}
	for _, note := range notes {
		text := note.Text
		for _, run := range note.Paragraph {
			text += run.Text
		}
		if before, _, marked := strings.Cut(text, markHeading); marked && note.Author == author {
			text = strings.TrimSuffix(before, "\n")
			err = errors.Join(err, e.file.DeleteComment(sheet, note.Cell), e.addNote(sheet, note.Cell, text), e.paint(sheet, note.Cell, false))
		}
		if text != "" {
			own[note.Cell] = text
		}
	}
	for _, cell := range marks.inOrder() {
		err = errors.Join(err, e.paint(sheet, cell.String(), true))
	}
	return errors.Join(err, e.addNotes(sheet, marks, own))
}

// paint changes only the colours of a cell, since its format says what a number means.
func (e *Editor) paint(sheet, cell string, marked bool) error {
	base, err := e.file.GetCellStyle(sheet, cell)
	if err != nil {
		return err
	}
	key := derivedStyle{base: base, change: strconv.FormatBool(marked)}
	if _, known := e.derived[key]; !known {
		style, err := e.file.GetStyle(base)
		if err != nil {
			style = new(excelize.Style) // a workbook may have no styles at all
		}
		family, _ := e.file.GetDefaultFont() // with none, the spreadsheet chooses
		font := *cmp.Or(style.Font, &excelize.Font{Family: family})
		style.Fill, style.Font, font.Color, font.ColorTheme, font.ColorIndexed = excelize.Fill{}, &font, "000000", nil, 0
		if marked {
			style.Fill, font.Color = solid(markPaper), markInk
		}
		if e.derived[key], err = e.file.NewStyle(style); err != nil {
			return err
		}
	}
	return e.file.SetCellStyle(sheet, cell, cell, e.derived[key])
}

// WriteCopy writes a sheet of any format with each cell in its place, and marks
// some. The keys of a sheet of objects become a header, above its first row.
func (w *Writer) WriteCopy(ctx context.Context, name string, from *grid.Sheet, marks Marks, hidden bool) error {
	if err := errors.Join(w.addSheet(name), w.bodies.begin()); err != nil {
		return err
	}
	c := &copier{Writer: w, marks: marks, pending: marks.inOrder(), attributes: map[look]string{}}
	c.sheet = &writtenSheet{name: name, outline: &grid.Outline{Name: name, Hidden: hidden}, copied: true}
	w.written = append(w.written, c.sheet)
	var shift int64
	if from.Shape == grid.Objects {
		header := make([]row.Value, len(from.Keys))
		for i, key := range from.Keys {
			header[i] = row.NewText(key)
		}
		shift = 1
		if c.row(1, header) != nil {
			return c.err
		}
	}
	cursor, err := from.Open(ctx, grid.Pass{})
	if err != nil {
		return err
	}
	err = grid.Each(ctx, cursor, func(line int64, cells []row.Value) (bool, error) { return true, c.row(line+shift, cells) })
	if err = errors.Join(err, cursor.Close()); err != nil {
		return err
	}
	return errors.Join(w.endSheet(c.sheet), w.addNotes(name, marks, nil))
}

type copier struct {
	*Writer
	sheet *writtenSheet
	marks Marks
	// pending holds the marks that have not been reached.
	pending    []Cell
	attributes map[look]string
	err        error
}

func (c *copier) row(line int64, cells []row.Value) error {
	if line > c.RowsPerSheet {
		c.err = fmt.Errorf("%s has more than the %s that a sheet holds", c.sheet.name, names.Count(c.RowsPerSheet, "row"))
	}
	marked := false
	for ; len(c.pending) > 0 && c.pending[0].Line <= line; c.pending = c.pending[1:] {
		if next := c.pending[0]; next.Line == line {
			marked = true
			if next.Column > len(cells) {
				cells = grid.Put(cells, next.Column-1, row.Value{})
			}
		}
	}
	for at := len(c.sheet.columns); at < len(cells); at++ {
		c.sheet.columns = append(c.sheet.columns, columnWriter{reference: `<c r="` + row.ColumnLetters(at+1)})
	}
	number := strconv.AppendInt(nil, line, 10)
	c.xml, c.sheet.lines = append(append(append(c.xml, `<row r="`...), number...), `">`...), line
	for i, v := range cells {
		c.cell(&c.sheet.columns[i], number, v, marked && c.marks[Cell{line, i + 1}] != nil)
	}
	if c.xml = append(c.xml, "</row>"...); len(c.xml) > 1<<20 && c.err == nil {
		c.err = c.flush()
	}
	return c.err
}

func (c *copier) cell(column *columnWriter, line []byte, v row.Value, marked bool) {
	if v.IsNull() && !marked {
		return
	}
	if c.sheet.lines <= measuredRows {
		column.widest = max(column.widest, shownWidth(v))
	}
	native, style := c.calendar.isNative(v, schema.Other), look{}
	if native {
		style = lookOf(schema.Type{}, v.Kind())
	} else if !v.IsNull() {
		style = lookOf(schema.Type{}, row.Text)
	}
	if marked {
		style.paper, style.ink = markPaper, markInk
	}
	if c.attributes[style] == "" {
		id, err := c.style(style)
		c.attributes[style], c.err = styleAttribute(id), errors.Join(c.err, err)
	}
	switch c.xml = column.open(c.xml, line, c.attributes[style]); {
	case v.IsNull():
		c.xml = append(c.xml, "/>"...)
	case native:
		c.xml = c.calendar.appendCell(c.xml, v)
	default:
		text, err := cellText(c.sheet.outline, schema.Text, v)
		if err != nil && c.err == nil {
			c.err = fmt.Errorf("%s row %s: %s %w", c.sheet.name, line, v.Quoted(), err)
		}
		c.xml = appendStringCell(c.xml, text)
	}
}

// Link makes a cell of a written sheet lead to a cell of another.
func (w *Writer) Link(sheet string, from Cell, toSheet string, to Cell) error {
	return w.file.SetCellHyperLink(sheet, from.String(), quoteSheet(toSheet)+"!"+to.String(), "Location")
}

// OpenAt makes the workbook open on a sheet.
func (w *Writer) OpenAt(sheet string) { w.opensAt = sheet }
