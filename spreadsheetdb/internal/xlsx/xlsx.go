// Package xlsx reads Excel workbooks, streaming the cells of each sheet. Only
// the shared strings are held in memory.
package xlsx

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/schemactl/schemactl/spreadsheetdb/internal/format"
	"github.com/schemactl/schemactl/spreadsheetdb/internal/formula"
	"github.com/schemactl/schemactl/spreadsheetdb/internal/grid"
	"github.com/schemactl/schemactl/spreadsheetdb/internal/input"
	"github.com/schemactl/schemactl/spreadsheetdb/internal/xmlscan"
)

// Format is Excel's. The older xls and xlsb are read only far enough to say what they are.
var Format = &format.Format{
	Name: "xlsx", Aliases: []string{"xlsm", "xltx", "xltm", "xls", "xlsb"}, Medium: grid.ForCells,
	Read:      func(ctx context.Context, in *input.Input, _ format.Syntax) (*grid.Book, error) { return Read(ctx, in) },
	NewWriter: func(to io.Writer, _ grid.Punctuation) grid.Writer { return NewWriter(to) },
	Edit: func(ctx context.Context, old format.Original, to io.Writer) (grid.Editor, error) {
		editor, err := Edit(ctx, old.Input, to)
		if err != nil {
			return nil, err
		}
		return editor, nil
	},
}

// book is what the sheets of a workbook share.
type book struct {
	archive *input.Archive
	sheets  []sheetPart
	// definedNames holds the names that stand for a range of cells.
	definedNames []grid.Area
	epoch        grid.Epoch
	strings      sharedStrings
	// formats holds the number format of each style.
	formats []numberFormat
	// stale is set by a program that writes 0 for each formula's result, and asks the spreadsheet to calculate on opening.
	stale      bool
	calculator calculator
}

// A sheetPart is a sheet and the part that holds it.
type sheetPart struct {
	name, part string
	// hasCells is not set for a sheet that is a chart, a dialog or a macro.
	hasCells bool
}

// Read opens a workbook.
func Read(ctx context.Context, in *input.Input) (*grid.Book, error) {
	b, err := openBook(ctx, in)
	if err != nil {
		return nil, err
	}
	result := &grid.Book{Closers: []io.Closer{b.archive}, Areas: b.definedNames}
	for _, sheet := range b.sheets {
		if !sheet.hasCells {
			continue
		}
		tables, err := b.readTables(ctx, sheet)
		if err != nil {
			return nil, errors.Join(err, result.Close())
		}
		result.Areas = append(result.Areas, tables...)
		result.Sheets = append(result.Sheets, &grid.Sheet{
			Name: sheet.name, Costly: true, Size: b.archive.Size(sheet.part), Epoch: b.epoch,
			Open: func(ctx context.Context, pass grid.Pass) (grid.Cursor, error) {
				c, err := b.open(ctx, sheet, pass)
				if err != nil {
					return nil, err
				}
				return c, nil
			},
		})
	}
	return result, nil
}

func openBook(ctx context.Context, in *input.Input) (*book, error) {
	archive, err := in.Archive(ctx)
	if err != nil {
		return nil, err
	}
	b := &book{archive: archive, epoch: grid.Epoch1900}
	b.calculator = calculator{book: b, sheets: map[string][]heldCell{}}
	if err := b.read(ctx); err != nil {
		return nil, errors.Join(err, archive.Close())
	}
	return b, nil
}

func (b *book) read(ctx context.Context) error {
	root, err := b.relationships(ctx, "")
	if err != nil {
		return err
	}
	main := root.main()
	switch {
	case strings.HasSuffix(main, ".bin"):
		return input.ErrBinary
	case b.archive.Has("content.xml") && !b.archive.Has(main):
		return errors.New("this is an OpenDocument file; name it .ods, or use --input-format ods")
	case !b.archive.Has(main):
		return errors.New("this is a zip file, but not an Excel workbook")
	}
	related, err := b.relationships(ctx, main)
	if err != nil {
		return err
	}
	if err := b.readSheetList(ctx, main, related.byID()); err != nil {
		return err
	}
	if part := cmp.Or(related.first("styles"), "xl/styles.xml"); b.archive.Has(part) {
		if b.formats, err = readFormats(ctx, b.archive, part); err != nil {
			return err
		}
	}
	if part := cmp.Or(related.first("sharedStrings"), "xl/sharedStrings.xml"); b.archive.Has(part) {
		return b.strings.read(ctx, b.archive, part)
	}
	return nil
}

func (b *book) readSheetList(ctx context.Context, main string, related map[string]relationship) error {
	taken := make(map[string]bool)
	return xmlscan.EachElement(ctx, b.archive, main, func(s *xmlscan.Scanner) {
		switch {
		case s.Depth == 1 && !s.Is("workbook"):
			s.Fail(errors.New("this is an Office document, but not an Excel workbook"))
		case s.Depth == 2 && s.Is("workbookPr") && isTrue(s.Raw("date1904")):
			b.epoch = grid.Epoch1904
		case s.Is("calcPr"):
			b.stale = isTrue(s.Raw("fullCalcOnLoad"))
		case s.Is("definedName"):
			name := s.Attribute("name")
			r, isRange := formula.ParseReference(string(s.AppendContent(nil)))
			if isRange && !strings.HasPrefix(name, "_xlnm.") {
				b.definedNames = append(b.definedNames, grid.Area{Name: name, Sheet: r.Sheet, Range: r.Area()})
			}
		case s.Is("sheet"):
			name := string(unescape(s.Decode(nil, s.Raw("name"))))
			switch r, known := related[s.Attribute("id")]; {
			case !known:
				s.Fail(fmt.Errorf("the workbook is damaged: it lacks the part for sheet %q", name))
			case taken[strings.ToLower(r.part)]:
				s.Fail(fmt.Errorf("the workbook is damaged: sheet %q has the part of another", name))
			case len(b.sheets) == grid.MaxSheets:
				s.Fail(grid.ErrSheets)
			default:
				taken[strings.ToLower(r.part)] = r.kind == "worksheet"
				b.sheets = append(b.sheets, sheetPart{name: name, part: r.part, hasCells: r.kind == "worksheet"})
			}
		}
	})
}

// readTables returns the Excel tables on a sheet.
func (b *book) readTables(ctx context.Context, sheet sheetPart) ([]grid.Area, error) {
	related, err := b.relationships(ctx, sheet.part)
	var tables []grid.Area
	for _, part := range related.all("table") {
		if err != nil || !b.archive.Has(part) {
			continue
		}
		err = xmlscan.EachElement(ctx, b.archive, part, func(s *xmlscan.Scanner) {
			if s.Depth == 1 {
				tables = append(tables, grid.Area{
					Name: cmp.Or(s.Attribute("displayName"), s.Attribute("name")), Sheet: sheet.name, Range: areaOf(s.Attribute("ref")),
					IsTable: true, NoHeader: s.Attribute("headerRowCount") == "0", HasTotals: s.Attribute("totalsRowCount") == "1",
				})
			}
		})
	}
	return tables, err
}

func isTrue(value []byte) bool { return string(value) == "1" || string(value) == "true" }
