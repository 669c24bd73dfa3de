// Package xlsx reads Excel workbooks, streaming the cells of each sheet. Only
// the shared strings are held in memory.
package xlsx

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/url"
	"path"
	"strings"

	"github.com/schemactl/schemactl/spreadsheetdb/internal/format"
	"github.com/schemactl/schemactl/spreadsheetdb/internal/grid"
	"github.com/schemactl/schemactl/spreadsheetdb/internal/input"
	"github.com/schemactl/schemactl/spreadsheetdb/internal/xmlscan"
)

// Format is Excel's. The older xls and xlsb are read only far enough to say what they are.
var Format = &format.Format{
	Name: "xlsx", Aliases: []string{"xlsm", "xltx", "xltm", "xls", "xlsb"}, Medium: grid.ForCells,
	Read:      func(ctx context.Context, in *input.Input, _ format.Syntax) (*grid.Book, error) { return Read(ctx, in) },
	NewWriter: func(to io.Writer, _ grid.Punctuation) grid.Writer { return NewWriter(to) },
}

// book is what the sheets of a workbook share.
type book struct {
	archive *input.Archive
	epoch   grid.Epoch
	strings sharedStrings
	// formats holds the number format of each style.
	formats []numberFormat
	// stale is set by a program that writes 0 for each formula's result, and
	// asks the spreadsheet to calculate on opening.
	stale      bool
	calculator calculator
}

// Read opens a workbook.
func Read(ctx context.Context, in *input.Input) (*grid.Book, error) {
	archive, err := in.Archive(ctx)
	if err != nil {
		return nil, err
	}
	b := &book{archive: archive, epoch: grid.Epoch1900, calculator: calculator{archive: archive}}
	result := new(grid.Book)
	result.Closers = append(result.Closers, &b.calculator, archive)
	if result.Sheets, err = b.read(ctx); err != nil {
		return nil, errors.Join(err, result.Close())
	}
	return result, nil
}

func (b *book) read(ctx context.Context) ([]*grid.Sheet, error) {
	root, err := b.relationships(ctx, "")
	if err != nil {
		return nil, err
	}
	main := cmp.Or(root.first("officeDocument"), "xl/workbook.xml")
	switch {
	case strings.HasSuffix(main, ".bin"):
		return nil, input.ErrBinary
	case b.archive.Has("content.xml") && !b.archive.Has(main):
		return nil, errors.New("this is an OpenDocument file; name it .ods, or use --input-format ods")
	case !b.archive.Has(main):
		return nil, errors.New("this is a zip file, but not an Excel workbook")
	}
	related, err := b.relationships(ctx, main)
	if err != nil {
		return nil, err
	}
	sheets, err := b.readSheetList(ctx, main, related)
	if err != nil {
		return nil, err
	}
	if part := cmp.Or(related.first("styles"), "xl/styles.xml"); b.archive.Has(part) {
		if b.formats, err = readFormats(ctx, b.archive, part); err != nil {
			return nil, err
		}
	}
	if part := cmp.Or(related.first("sharedStrings"), "xl/sharedStrings.xml"); b.archive.Has(part) {
		err = b.strings.read(ctx, b.archive, part)
	}
	return sheets, err
}

func (b *book) readSheetList(ctx context.Context, main string, related relationships) ([]*grid.Sheet, error) {
	byID := make(map[string]relationship, len(related))
	for _, r := range related {
		byID[r.id] = r
	}
	var sheets []*grid.Sheet
	taken := make(map[string]bool)
	err := xmlscan.EachElement(ctx, b.archive, main, func(s *xmlscan.Scanner) {
		switch {
		case s.Depth == 1 && !s.Is("workbook"):
			s.Fail(errors.New("this is an Office document, but not an Excel workbook"))
		case s.Depth == 2 && s.Is("workbookPr") && isTrue(s.Raw("date1904")):
			b.epoch = grid.Epoch1904
		case s.Is("calcPr"):
			b.stale = isTrue(s.Raw("fullCalcOnLoad"))
		case s.Is("sheet"):
			name := string(unescape(s.Decode(nil, s.Raw("name"))))
			switch r, known := byID[s.Attribute("id")]; {
			case !known:
				s.Fail(fmt.Errorf("the workbook is damaged: it lacks the part for sheet %q", name))
			case taken[strings.ToLower(r.part)]:
				s.Fail(fmt.Errorf("the workbook is damaged: sheet %q has the part of another", name))
			case len(sheets) == grid.MaxSheets:
				s.Fail(grid.ErrSheets)
			case r.kind == "worksheet": // charts, dialogs and macros have no rows
				taken[strings.ToLower(r.part)] = true
				sheets = append(sheets, &grid.Sheet{
					Name: name, Costly: true, Size: b.archive.Size(r.part),
					Open: func(ctx context.Context, pass grid.Pass) (grid.Cursor, error) { return b.open(ctx, name, r.part, pass) },
				})
			}
		}
	})
	for _, sheet := range sheets {
		sheet.Epoch = b.epoch
	}
	return sheets, err
}

func isTrue(value []byte) bool { return string(value) == "1" || string(value) == "true" }

type relationship struct{ id, kind, part string }

type relationships []relationship

func (rs relationships) first(kind string) string {
	for _, r := range rs {
		if r.kind == kind {
			return r.part
		}
	}
	return ""
}

// relationships lists the parts that a part, or with "" the package, refers to.
func (b *book) relationships(ctx context.Context, from string) (relationships, error) {
	folder, file := path.Split(from)
	list := folder + "_rels/" + file + ".rels"
	if !b.archive.Has(list) {
		return nil, nil
	}
	var found relationships
	err := xmlscan.EachElement(ctx, b.archive, list, func(s *xmlscan.Scanner) {
		if !s.Is("Relationship") {
			return
		}
		part := strings.ReplaceAll(s.Attribute("Target"), `\`, "/")
		if !strings.HasPrefix(part, "/") {
			part = path.Join(folder, part)
		}
		if plain, err := url.PathUnescape(part); err == nil && !b.archive.Has(part) {
			part = plain
		}
		found = append(found, relationship{s.Attribute("Id"), path.Base(s.Attribute("Type")), part})
	})
	return found, err
}
