// Package ods reads OpenDocument spreadsheets. All the sheets are in one part of
// the file, so it is parsed once, into a store.
package ods

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/schemactl/schemactl/row"
	"github.com/schemactl/schemactl/spreadsheetdb/internal/format"
	"github.com/schemactl/schemactl/spreadsheetdb/internal/grid"
	"github.com/schemactl/schemactl/spreadsheetdb/internal/input"
	"github.com/schemactl/schemactl/spreadsheetdb/internal/xmlscan"
)

// Format is ODS, which is only read.
var Format = &format.Format{
	Name: "ods", Medium: grid.ForCells,
	Read: func(ctx context.Context, in *input.Input, _ format.Syntax) (*grid.Book, error) { return Read(ctx, in) },
}

const (
	contentPart  = "content.xml"
	manifestPart = "META-INF/manifest.xml"
	// maxRepeated bounds the cells that a file may ask for by repeating others.
	maxRepeated = 50_000_000
)

var errRepeats = errors.New("the file repeats more cells than the limit of 50 million")

type parser struct {
	*xmlscan.Scanner
	book        grid.Book
	store       grid.Store
	epoch       grid.Epoch
	spreadsheet bool
	tables      int
	// repeated counts the cells that are copies of others, and shared their text.
	repeated, shared int64
	fileSize         int64

	stored *grid.Stored
	// line is the number of rows passed in the sheet.
	line  int64
	cells []row.Value
	text  []byte
	texts grid.Texts
}

// Read parses a spreadsheet.
func Read(ctx context.Context, in *input.Input) (*grid.Book, error) {
	archive, err := in.Archive(ctx)
	if err != nil {
		return nil, err
	}
	p := &parser{epoch: grid.Epoch1900, fileSize: archive.Bytes.Size()}
	p.book.Closers = []io.Closer{&p.store}
	if err := errors.Join(p.read(ctx, archive), archive.Close()); err != nil {
		return nil, errors.Join(err, p.book.Close())
	}
	return &p.book, nil
}

func (p *parser) read(ctx context.Context, archive *input.Archive) error {
	if archive.Has(manifestPart) {
		err := xmlscan.EachElement(ctx, archive, manifestPart, func(s *xmlscan.Scanner) {
			if s.Is("encryption-data") {
				s.Fail(input.ErrPassword)
			}
		})
		if err != nil {
			return err
		}
	}
	if archive.Has("xl/workbook.xml") {
		return errors.New("this is an Excel workbook; name it .xlsx, or use --input-format xlsx")
	}
	if archive.Has(contentPart) {
		if err := xmlscan.EachElement(ctx, archive, contentPart, p.element); err != nil {
			return err
		}
	}
	if !p.spreadsheet {
		return errors.New("this is a zip file, but not an OpenDocument spreadsheet")
	}
	return nil
}

func (p *parser) element(s *xmlscan.Scanner) {
	switch p.Scanner = s; {
	case s.Is("spreadsheet"):
		p.spreadsheet = true
	case s.Is("null-date") && string(s.Raw("date-value")) == "1904-01-01":
		p.epoch = grid.Epoch1904
	case s.Is("dde-links") || s.Is("tracked-changes"):
		s.SkipElement()
	case s.Is("table") && p.spreadsheet:
		if p.tables++; p.tables > grid.MaxSheets {
			s.Fail(grid.ErrSheets)
		}
		p.table()
	}
}

func (p *parser) table() {
	p.stored = p.store.NewSheet()
	p.line = 0
	sheet := &grid.Sheet{Name: p.Attribute("name"), Epoch: p.epoch, Open: p.stored.Open}
	linked := false
	for depth := p.Depth; p.Within(depth); {
		switch {
		case p.Is("table-row"):
			p.row()
		case p.Is("shapes"):
			p.SkipElement()
		case p.Is("table-source"): // a formula's copy of a sheet of another file
			linked = strings.HasPrefix(sheet.Name, "'") && strings.Contains(sheet.Name, "'#")
		}
	}
	if err := p.stored.Finish(); err != nil {
		p.Fail(err)
	}
	if p.Err() != nil {
		p.Explain(fmt.Sprintf("%s: near row %d", sheet.Name, p.line+1))
	}
	sheet.Size = p.stored.Len()
	if !linked {
		p.book.Sheets = append(p.book.Sheets, sheet)
	}
}

func (p *parser) row() {
	repeats := int64(p.count(p.Raw("number-rows-repeated")))
	p.cells = p.cells[:0]
	column := 0
	for depth := p.Depth; p.Within(depth); {
		if p.Is("table-cell") || p.Is("covered-table-cell") {
			column += p.cell(column, repeats)
		}
	}
	for _, cell := range p.cells {
		p.shared += min(repeats, maxRepeated) * int64(len(cell.Text()))
		if err := grid.CheckSharing(p.fileSize, p.shared); err != nil {
			p.Fail(err)
			return
		}
	}
	if len(p.cells) > 0 && p.repeat((repeats-1)*int64(len(p.cells))) {
		for i := range repeats {
			if err := p.stored.Add(p.line+i+1, p.cells); err != nil {
				p.Fail(err)
				return
			}
		}
	}
	if p.Err() == nil {
		p.line += repeats
	}
}

// repeat reports whether so many more copies of cells are within the limit.
func (p *parser) repeat(cells int64) bool {
	if p.repeated += cells; p.repeated > maxRepeated {
		p.Fail(errRepeats)
	}
	return p.Err() == nil
}

// count reads an attribute that is 1 unless it is given.
func (p *parser) count(value []byte) int {
	n, ok := xmlscan.Number(value)
	if value != nil && !ok {
		p.Fail(fmt.Errorf("the workbook is damaged: %q is not a count within the limit of 999,999,999", value))
	}
	return max(n, 1)
}
