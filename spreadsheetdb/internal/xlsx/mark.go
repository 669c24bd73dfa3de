package xlsx

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/schemactl/schemactl/base/names"
	"github.com/schemactl/schemactl/row"
	"github.com/schemactl/schemactl/spreadsheetdb/internal/grid"
)

const (
	markHeading = "Problem: "
	// mostNotes bounds the notes on a sheet, which a spreadsheet is slow to open.
	mostNotes = 2000
)

// Marks holds what is wrong with some cells of a sheet.
type Marks map[Cell][]string

func (m Marks) inOrder() []Cell { return slices.SortedFunc(maps.Keys(m), Cell.compare) }

// explainMarks gives the marked cells notes, after what their own notes say.
func (w *Writer) explainMarks(sheet string, marks Marks, own map[Cell]string) {
	cells := marks.inOrder()
	for _, cell := range cells[:min(len(cells), mostNotes)] {
		text := markHeading + strings.Join(marks[cell], "\n"+markHeading)
		w.addNote(sheet, cell, strings.TrimPrefix(own[cell]+"\n"+text, "\n"))
		delete(own, cell)
	}
	for _, cell := range slices.SortedFunc(maps.Keys(own), Cell.compare) {
		w.addNote(sheet, cell, own[cell])
	}
}

// Mark highlights and explains some cells, and clears what an earlier report marked.
func (e *Editor) Mark(name string, marks Marks) error {
	at := e.find(name)
	if at < 0 {
		return errUnlisted(name)
	}
	sheet := e.sheets[at]
	own, earlier := e.takeNotes(sheet, marks)
	if len(earlier)+len(marks) == 0 {
		return e.pack.err
	}
	w := e.worksheet(sheet)
	w.startRewriting()
	for _, at := range slices.SortedFunc(slices.Values(append(marks.inOrder(), earlier...)), Cell.compare) {
		colors := look{ink: "000000", paper: noPaper}
		if marks[at] != nil {
			colors = look{ink: Red.ink, paper: Red.paper}
		}
		cell := w.cell(at)
		cell.SetNumber("s", e.styles.style(cell.Number("s"), colors))
	}
	w.endRewriting()
	e.explainMarks(name, marks, own)
	return e.pack.err
}

// takeNotes removes the notes of the cells that are to be marked, and of those that an earlier report marked. It returns
// what they say besides any problem, and the cells of the earlier report.
func (e *Editor) takeNotes(sheet sheetPart, marks Marks) (own map[Cell]string, earlier []Cell) {
	own = map[Cell]string{}
	comments := e.pack.related(sheet.part).first("comments")
	if comments == "" {
		return own, nil
	}
	for _, old := range e.pack.open(comments).Child("commentList").Children() {
		at := ParseCell(old.Attribute("ref"))
		text, _, marked := strings.Cut("\n"+old.Child("text").Text(), "\n"+markHeading)
		if marked {
			earlier = append(earlier, at)
		}
		if marked || marks[at] != nil {
			own[at] = strings.TrimPrefix(text, "\n")
		}
	}
	if len(own) > 0 {
		e.pack.moveNotes(sheet.part, func(at Cell) (Cell, bool) {
			_, taken := own[at]
			return at, !taken
		})
	}
	return own, earlier
}

// WriteCopy writes a sheet of any format with each cell in its place, and marks
// some. The keys of a sheet of objects become a header, above its first row.
func (w *Writer) WriteCopy(ctx context.Context, name string, from *grid.Sheet, marks Marks, hidden bool) error {
	c := &copier{Writer: w, marks: marks, pending: marks.inOrder()}
	c.sheet = &writtenSheet{name: name, outline: &grid.Outline{Name: name, Hidden: hidden}, copied: true}
	w.written = append(w.written, c.sheet)
	var shift int64
	if from.Shape == grid.Objects {
		header := make([]row.Value, len(from.Keys))
		for i, key := range from.Keys {
			header[i] = row.NewText(key)
		}
		shift = 1
		if err := c.row(1, header); err != nil {
			return err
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
	w.explainMarks(name, marks, nil)
	return w.endSheet(c.sheet)
}

type copier struct {
	*Writer
	sheet *writtenSheet
	marks Marks
	// pending holds the marks that have not been reached.
	pending []Cell
	colors  []Colors
}

func (c *copier) row(line int64, cells []row.Value) error {
	if line > c.RowsPerSheet {
		return fmt.Errorf("%s has more than the %s that a sheet holds", c.sheet.name, names.Count(c.RowsPerSheet, "row"))
	}
	c.colors = c.colors[:0]
	for ; len(c.pending) > 0 && c.pending[0].Line <= line; c.pending = c.pending[1:] {
		if next := c.pending[0]; next.Line == line {
			if next.Column > len(cells) {
				cells = grid.Put(cells, next.Column-1, row.Value{})
			}
			c.colors = append(c.colors, make([]Colors, len(cells)-len(c.colors))...)
			c.colors[next.Column-1] = Red
		}
	}
	for at := len(c.sheet.columns); at < len(cells); at++ {
		c.sheet.columns = append(c.sheet.columns, columnWriter{reference: `<c r="` + row.ColumnLetters(at+1)})
	}
	c.sheet.lines = line
	return c.writeColored(c.sheet, cells, c.colors)
}
