package xlsx

import (
	"archive/zip"
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/xuri/excelize/v2"

	"github.com/schemactl/schemactl/row"
	"github.com/schemactl/schemactl/spreadsheetdb/internal/format"
	"github.com/schemactl/schemactl/spreadsheetdb/internal/grid"
	"github.com/schemactl/schemactl/spreadsheetdb/internal/input"
	"github.com/schemactl/schemactl/spreadsheetdb/internal/xmltree"
)

// Editor changes a copy of a workbook. The XML of the old sheets and of all that belongs to them is changed here, and
// keeps every other byte. excelize is given only the list of sheets and the styles, which it keeps, and it adds sheets.
type Editor struct {
	*Writer
	old *pack
	// sheets holds the old sheets that stay, under their present names.
	sheets []sheetPart
	// lent holds the parts that excelize was given as they are, by their names in lower case.
	lent map[string]bool
	// hasFormulas is set if any cell has one, and hasArrays if a formula may fill several cells.
	hasFormulas, hasArrays bool
	// recalculate is set once a saved result has been cleared.
	recalculate bool
	// computed holds the cells whose formulas must give their new values.
	computed []computedCell
	// removed names the sheets that go last, since a workbook is never without one.
	removed []string
	derived map[derivedStyle]int
}

var (
	_ grid.Editor        = (*Editor)(nil)
	_ format.Calculating = (*Editor)(nil)
)

// Edit opens a workbook, whose copy [Editor.Finish] writes.
func Edit(ctx context.Context, in *input.Input, to io.Writer) (*Editor, error) {
	archive, err := in.Archive(ctx)
	if err != nil {
		return nil, err
	}
	e := &Editor{old: oldPack(ctx, archive), derived: map[derivedStyle]int{}}
	if err := e.start(to); err != nil {
		return nil, errors.Join(err, e.Close())
	}
	return e, nil
}

func (e *Editor) start(to io.Writer) (err error) {
	defer catchPanic(&err)
	e.sheets = e.old.sheets()
	for _, sheet := range e.sheets {
		if sheet.hasCells {
			w, err := e.old.openSheet(sheet.part)
			if err != nil {
				return fmt.Errorf("%s: %w", sheet.name, err)
			}
			e.hasFormulas = e.hasFormulas || w.hasFormulas
			e.hasArrays = e.hasArrays || w.hasArrays
		}
	}
	outline, err := e.outline()
	if err = cmp.Or(err, e.old.err); err != nil {
		return err
	}
	file, err := excelize.OpenReader(outline)
	if err != nil {
		return err
	}
	e.Writer = newWriter(to, file)
	e.supplyStyles()
	properties, err := file.GetWorkbookProps()
	if err == nil && properties.Date1904 != nil && *properties.Date1904 {
		e.calendar = calendar1904
	}
	return err
}

// outline returns the workbook that excelize is given, whose sheets are empty.
func (e *Editor) outline() (io.Reader, error) {
	main := e.old.related("").main()
	related := e.old.related(main)
	var file bytes.Buffer
	archive := zip.NewWriter(&file)
	add := func(name string, xml []byte) {
		part, _ := archive.CreateHeader(&zip.FileHeader{Name: name}) // writing to memory cannot fail
		_, _ = part.Write(xml)
	}
	e.lent = map[string]bool{}
	for _, name := range []string{
		contentTypesPart, relationshipsPart(""), main, relationshipsPart(main), cmp.Or(related.first("styles"), "xl/styles.xml"),
		related.first("theme"),
	} {
		if e.old.get(name) == nil {
			continue
		}
		xml, err := e.old.read(name)
		if err != nil {
			return nil, err
		}
		add(e.old.get(name).name, xml)
		e.lent[strings.ToLower(name)] = name != related.first("theme")
	}
	for _, sheet := range e.sheets {
		if sheet.hasCells {
			add(sheet.part, []byte(`<worksheet xmlns="`+mainNamespace+`"><sheetData/></worksheet>`))
		}
	}
	return &file, archive.Close()
}

// worksheet returns an old sheet that has cells.
func (e *Editor) worksheet(sheet sheetPart) *worksheet { return e.old.get(sheet.part).sheet }

// Close implements [grid.Writer].
func (e *Editor) Close() error {
	if e.Writer == nil {
		return e.old.archive.Close()
	}
	return errors.Join(e.Writer.Close(), e.old.archive.Close())
}

// catchPanic, deferred, turns a panic of excelize over an unusual file into an error.
func catchPanic(err *error) {
	if cause := recover(); cause != nil {
		*err = cannotEdit(cause)
	}
}

func cannotEdit(cause any) error {
	return fmt.Errorf("the workbook is built in a way that cannot be edited (%v); save it again in a spreadsheet program", cause)
}

// supplyStyles fills in the lists of styles that a minimal workbook goes without, and that excelize needs.
func (e *Editor) supplyStyles() {
	blank := excelize.NewFile()
	defer blank.Close()
	own := e.file.Styles
	usual := blank.Styles
	own.Fonts = cmp.Or(own.Fonts, usual.Fonts)
	own.Fills = cmp.Or(own.Fills, usual.Fills)
	own.Borders = cmp.Or(own.Borders, usual.Borders)
	own.CellXfs = cmp.Or(own.CellXfs, usual.CellXfs)
	own.CellStyleXfs = cmp.Or(own.CellStyleXfs, usual.CellStyleXfs)
}

// find returns the position of an old sheet, or -1.
func (e *Editor) find(name string) int {
	return slices.IndexFunc(e.sheets, func(sheet sheetPart) bool { return sheet.name == name })
}

// WriteSheet implements [grid.Writer].
func (e *Editor) WriteSheet(outline *grid.Outline, rows row.Reader) (err error) {
	defer catchPanic(&err)
	return e.Writer.WriteSheet(outline, rows)
}

// RemoveSheet implements [grid.Editor]. Its name is free at once, and [Editor.Finish] refuses it if anything reads the sheet.
func (e *Editor) RemoveSheet(name string) (err error) {
	defer catchPanic(&err)
	at := e.find(name)
	if at < 0 {
		return nil
	}
	e.old.remove(e.sheets[at].part)
	e.old.remove(relationshipsPart(e.sheets[at].part))
	e.sheets = slices.Delete(e.sheets, at, at+1)
	e.removed = append(e.removed, name)
	return e.renameInList(name, asideName(len(e.removed)-1))
}

func asideName(number int) string { return "__schemactl_old" + strconv.Itoa(number) }

// renameInList renames a sheet, and leaves the workbook's defined names as they are.
func (e *Editor) renameInList(name, newName string) error {
	defined := e.file.WorkBook.DefinedNames
	e.file.WorkBook.DefinedNames = nil
	defer func() { e.file.WorkBook.DefinedNames = defined }()
	return e.file.SetSheetName(name, newName)
}

// Finish implements [grid.Writer].
func (e *Editor) Finish() (err error) {
	defer catchPanic(&err)
	if err := e.finishSheets(); err != nil {
		return err
	}
	for _, sheet := range e.written {
		if e.old.archive.Has(sheet.part) {
			return cannotEdit("the number of a new sheet is taken")
		}
	}
	for i := range e.removed {
		if err := e.file.DeleteSheet(asideName(i)); err != nil {
			return err
		}
	}
	for _, name := range e.removed {
		if err := e.checkUnread(name); err != nil {
			return err
		}
	}
	if e.recalculate {
		// A spreadsheet calculates a workbook again if an older version of itself has saved it.
		if err := e.file.SetCalcProps(&excelize.CalcPropsOptions{CalcID: new(uint(1))}); err != nil {
			return err
		}
	}
	if e.opensAt != "" {
		e.deselect()
	}
	parts, err := e.document()
	if err = cmp.Or(err, e.old.err); err != nil {
		return err
	}
	for key, part := range parts.parts {
		if e.lent[key] || !e.old.archive.Has(key) {
			e.old.parts[key] = part
		}
	}
	e.old.dropCalculationOrder()
	return e.save(e.old)
}

// deselect keeps an old sheet from being grouped with the one that the workbook opens on, where typing would change both.
func (e *Editor) deselect() {
	for _, sheet := range e.sheets {
		for _, view := range e.old.open(sheet.part).Child("sheetViews").Children() {
			view.Unset("tabSelected")
		}
	}
}

// dropCalculationOrder removes a list of the cells with formulas, which Excel makes again, and refuses if it is wrong.
func (p *pack) dropCalculationOrder() {
	main := p.related("").main()
	p.remove(p.related(main).first("calcChain"))
	p.open(relationshipsPart(main)).Keep(func(r *xmltree.Element) bool { return !strings.HasSuffix(r.Attribute("Type"), "/calcChain") })
	p.open(contentTypesPart).Keep(func(t *xmltree.Element) bool { return !strings.Contains(t.Attribute("ContentType"), ".calcChain") })
}

func (e *Editor) pivotCaches() []string {
	return e.old.related(e.old.related("").main()).all("pivotCacheDefinition")
}
