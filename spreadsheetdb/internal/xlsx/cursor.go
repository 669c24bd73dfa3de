package xlsx

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/schemactl/schemactl/row"
	"github.com/schemactl/schemactl/spreadsheetdb/internal/grid"
	"github.com/schemactl/schemactl/spreadsheetdb/internal/xmlscan"
)

// A cursor reads the rows of one sheet. The `dimension` that the sheet claims is
// often wrong, and is ignored.
type cursor struct {
	ctx     context.Context
	book    *book
	sheet   string
	numbers []bool
	source  *countingReader
	size    int64
	scanner *xmlscan.Scanner

	line int64
	// column is that of the last cell, from 1.
	column int
	cells  []row.Value
	merged []grid.Range
	text   []byte
	texts  grid.Texts

	formulas sharedFormulas
	// hold is set in a pass for the calculator. It is given the formulas that have no result, and dates stay numbers.
	hold func(heldCell)

	vacancy grid.Vacancy
	// shared is the size of the shared strings that the cells so far stand for.
	shared int64
}

type countingReader struct {
	io.ReadCloser
	count int64
}

func (r *countingReader) Read(to []byte) (int, error) {
	n, err := r.ReadCloser.Read(to)
	r.count += int64(n)
	return n, err
}

func (b *book) open(ctx context.Context, sheet sheetPart, pass grid.Pass) (*cursor, error) {
	source, err := b.archive.Open(ctx, sheet.part)
	if err != nil {
		return nil, err
	}
	c := &cursor{
		ctx: ctx, book: b, sheet: sheet.name, numbers: pass.Numbers, formulas: sharedFormulas{},
		source: &countingReader{ReadCloser: source}, size: b.archive.Size(sheet.part),
	}
	c.scanner = xmlscan.New(c.source, c.size)
	return c, nil
}

func (c *cursor) Progress() float64    { return float64(c.source.count) / float64(max(c.size, 1)) }
func (c *cursor) Merged() []grid.Range { return c.merged }
func (c *cursor) Close() error         { return c.source.Close() }

func (c *cursor) Next() (int64, []row.Value, error) {
	s := c.scanner
	for s.Next() {
		switch {
		case s.Is("row") && s.Depth == 3:
			c.readRow()
			if err := cmp.Or(c.vacancy.Add(c.cells, 0), grid.CheckSharing(c.book.archive.Bytes.Size(), c.shared)); err != nil {
				s.Fail(err)
			} else if len(c.cells) > 0 && s.Err() == nil {
				return c.line, c.cells, nil
			}
		case s.Is("mergeCell"):
			if merged := areaOf(string(s.Raw("ref"))); merged.Left > 0 && merged.Right > 0 {
				c.merged = append(c.merged, merged)
			}
		}
	}
	if err := s.Err(); err != nil {
		return 0, nil, fmt.Errorf("near row %d: %w", max(c.line, 1), err)
	}
	return 0, nil, io.EOF
}

func (c *cursor) readRow() {
	s := c.scanner
	c.line++
	if line, ok := xmlscan.Number(s.Raw("r")); ok && line > 0 {
		c.line = int64(line)
	}
	c.cells = c.cells[:0]
	c.column = 0
	for depth := s.Depth; ; {
		s.Skip(c.readPlainCells(s.Pending()))
		if !s.Within(depth) {
			return
		}
		if s.Is("c") {
			c.readCell()
		}
	}
}

// The types of cell, by the value of the attribute t.
type cellType uint8

const (
	numberCell cellType = iota
	sharedCell
	boolCell
	textCell
	inlineCell
	errorCell
	dateCell
	unknownCell
)

func parseCellType(name []byte) cellType {
	switch string(name) {
	case "", "n":
		return numberCell
	case "s":
		return sharedCell
	case "b":
		return boolCell
	case "str":
		return textCell
	case "inlineStr":
		return inlineCell
	case "e":
		return errorCell
	case "d":
		return dateCell
	default:
		return unknownCell
	}
}

type formulaElement struct {
	present            bool
	kind, number, text string
}

func (c *cursor) spell(f formulaElement) string {
	return c.formulas.spell(Cell{c.line, c.column}, f.kind, f.number, f.text)
}

// readCell reads a cell in any form, by tokens.
func (c *cursor) readCell() {
	s := c.scanner
	c.column++
	if reference := s.Raw("r"); reference != nil {
		if c.column, _ = parseReference(reference); c.column == 0 {
			s.Fail(fmt.Errorf("the workbook is damaged: %q is not a cell", reference))
		}
	}
	style, _ := xmlscan.Number(s.Raw("s"))
	kind := parseCellType(s.Raw("t"))
	c.text = c.text[:0]
	var f formulaElement
	stored := false
	for depth := s.Depth; s.Within(depth); {
		switch {
		case s.Is("f"):
			f = formulaElement{present: true, kind: s.Attribute("t"), number: s.Attribute("si")}
			f.text = string(s.AppendContent(nil))
			if f.kind == "shared" && f.text != "" {
				c.spell(f) // for the cells that share it
			}
		case s.Is("v") && (kind != inlineCell || !stored):
			c.text = unescape(s.AppendContent(c.text[:0]))
			stored = true
		case s.Is("is"):
			c.text = richText(s, c.text[:0])
			kind = inlineCell
			stored = true
		}
	}
	isText := kind == textCell || kind == inlineCell
	if !isText {
		c.text = bytes.TrimSpace(c.text)
	}
	switch {
	case s.Err() != nil:
	case f.present && (!stored || !isText && (len(c.text) == 0 || c.book.stale && string(c.text) == "0")):
		c.put(c.calculate(cmp.Or(c.spell(f), "..."), style))
	default:
		c.put(c.value(kind, style, c.text))
	}
}

func (c *cursor) put(v row.Value) {
	switch {
	case v.IsNull():
	case c.column > grid.MaxColumns:
		c.scanner.Fail(grid.ErrTooWide)
	case c.column == len(c.cells)+1:
		c.cells = append(c.cells, v)
	case c.column <= len(c.cells) && !c.cells[c.column-1].IsNull():
		c.scanner.Fail(errors.New("the workbook is damaged: it has two values for " + grid.CellName(c.column, c.line)))
	default:
		c.cells = grid.Put(c.cells, c.column-1, v)
	}
}

// value returns what the decoded text of the current cell stands for.
func (c *cursor) value(kind cellType, style int, text []byte) row.Value {
	if len(text) == 0 {
		return row.Value{}
	}
	switch kind {
	case numberCell:
		if number, ok := grid.Double(text); ok {
			return c.styled(number, style)
		}
	case sharedCell:
		if index, ok := xmlscan.Number(text); ok {
			if shared, ok := c.book.strings.get(index); ok && shared == "" {
				return row.Value{}
			} else if ok {
				c.shared += int64(len(shared))
				return row.NewText(shared)
			}
		}
		return row.NewInvalid(string(text), "refers to a string that the workbook lacks; the file is damaged")
	case boolCell:
		if truth := isTrue(text); truth || string(text) == "0" || string(text) == "false" {
			return row.NewBool(truth)
		}
	case textCell, inlineCell:
		return row.NewText(c.texts.Keep(text))
	case errorCell:
		return grid.FormulaError(string(text))
	case dateCell:
		if moment, ok := grid.ParseMoment(string(text)); ok {
			if moment.Kind() == row.Instant { // the Z is a formality: cells have no zones
				return row.NewTemporal(row.DateTime, moment.Micros())
			}
			return moment
		}
	}
	return row.NewInvalid(string(text), "is not what the cell's type says; the file is damaged")
}

func (c *cursor) styled(number row.Value, style int) row.Value {
	wantsNumber := c.hold != nil || c.column <= len(c.numbers) && c.numbers[c.column-1]
	if wantsNumber || style >= len(c.book.formats) || c.book.formats[style] == 0 {
		return number
	}
	return c.book.formats[style].apply(number, c.book.epoch)
}
