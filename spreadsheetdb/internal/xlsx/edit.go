package xlsx

import (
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

// mostEdited bounds the inflated size of a workbook that is edited, since all of it is then in memory.
const mostEdited = 200 << 20

// ErrTooLarge refuses to edit a workbook.
var ErrTooLarge = fmt.Errorf(
	"it has more than %d MiB of XML, the limit for a workbook that is changed in place; export a new one instead", mostEdited>>20)

// Editor changes a copy of a workbook. The XML of the old sheets and of all that belongs to them is changed here, and
// keeps every other byte. excelize sees those sheets as empty: it keeps the list of sheets and the styles, and adds sheets.
type Editor struct {
	*Writer
	old *pack
	// sheets holds the old sheets that stay, under their present names.
	sheets []sheetPart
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

// strictNamespaces turns the namespaces of Strict Open XML into the usual ones, as excelize does in the parts that it writes.
var strictNamespaces = strings.NewReplacer(
	"http://purl.oclc.org/ooxml/spreadsheetml/main", mainNamespace,
	"http://purl.oclc.org/ooxml/officeDocument/relationships", relationshipsNamespace)

// Edit opens a workbook, whose copy [Editor.Finish] writes.
func Edit(ctx context.Context, in *input.Input, to io.Writer) (_ *Editor, err error) {
	defer catchPanic(&err)
	archive, err := in.Archive(ctx)
	if err != nil {
		return nil, err
	}
	defer archive.Close()
	if archive.Inflated > mostEdited {
		return nil, ErrTooLarge
	}
	file, err := excelize.OpenReader(io.NewSectionReader(archive.Bytes, 0, archive.Bytes.Size()),
		excelize.Options{UnzipSizeLimit: mostEdited, UnzipXMLSizeLimit: mostEdited})
	if err != nil {
		return nil, err
	}
	e := &Editor{Writer: newWriter(to, file), old: newPack(), derived: map[derivedStyle]int{}}
	e.takeSheets()
	e.supplyStyles()
	properties, err := file.GetWorkbookProps()
	if err = cmp.Or(err, e.old.err); err != nil {
		return nil, errors.Join(err, file.Close())
	}
	if properties.Date1904 != nil && *properties.Date1904 {
		e.calendar = calendar1904
	}
	return e, nil
}

// takeSheets keeps the parts of the workbook, and leaves excelize with empty sheets.
func (e *Editor) takeSheets() {
	e.file.Pkg.Range(func(name, xml any) bool {
		e.old.put(name.(string), xml.([]byte))
		return true
	})
	e.sheets = e.old.sheets()
	for _, sheet := range e.sheets {
		if !sheet.hasCells {
			continue
		}
		p := e.old.get(sheet.part)
		if bytes.Contains(p.xml[:min(len(p.xml), 1000)], []byte("purl.oclc.org")) {
			p.xml = []byte(strictNamespaces.Replace(string(p.xml)))
		}
		e.hasFormulas = e.hasFormulas || hasFormula(p.xml)
		e.hasArrays = e.hasArrays || bytes.Contains(p.xml, []byte(`t="array"`)) || bytes.Contains(p.xml, []byte(`t="dataTable"`))
		e.file.Pkg.Store(p.name, []byte(`<worksheet xmlns="`+mainNamespace+`"><sheetData/></worksheet>`))
	}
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
		if e.old.get(sheet.part) != nil {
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
	e.restore(parts)
	return e.save(parts)
}

// deselect keeps an old sheet from being grouped with the one that the workbook opens on, where typing would change both.
func (e *Editor) deselect() {
	for _, sheet := range e.sheets {
		for _, view := range e.old.open(sheet.part).Child("sheetViews").Children() {
			view.Unset("tabSelected")
		}
	}
}

// restore puts the old sheets, and all that belongs to them, in the place of what excelize has written.
func (e *Editor) restore(parts *pack) {
	var restore func(name string)
	restore = func(name string) {
		old := e.old.get(name)
		if old == nil || parts.get(name) == old {
			return
		}
		parts.parts[strings.ToLower(name)] = old
		for _, r := range e.old.related(name) {
			restore(r.part)
		}
	}
	for _, sheet := range e.sheets {
		restore(sheet.part)
	}
	for _, name := range e.pivotCaches() {
		restore(name)
	}
	parts.dropCalculationOrder()
}

// dropCalculationOrder removes a list of the cells with formulas, which Excel makes again, and refuses if it is wrong.
func (p *pack) dropCalculationOrder() {
	main := p.related("").main()
	delete(p.parts, strings.ToLower(p.related(main).first("calcChain")))
	p.open(relationshipsPart(main)).Keep(func(r *xmltree.Element) bool { return !strings.HasSuffix(r.Attribute("Type"), "/calcChain") })
	p.open(contentTypesPart).Keep(func(t *xmltree.Element) bool { return !strings.Contains(t.Attribute("ContentType"), ".calcChain") })
}

func (e *Editor) pivotCaches() []string {
	return e.old.related(e.old.related("").main()).all("pivotCacheDefinition")
}
