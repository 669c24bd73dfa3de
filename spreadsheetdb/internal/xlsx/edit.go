package xlsx

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strconv"
	"strings"

	"github.com/xuri/excelize/v2"

	"github.com/schemactl/schemactl/row"
	"github.com/schemactl/schemactl/spreadsheetdb/internal/grid"
	"github.com/schemactl/schemactl/spreadsheetdb/internal/input"
)

// The bounds on the inflated size and the cells of a workbook that is edited,
// since all of it is then in memory.
const (
	mostEdited      = 200 << 20
	mostEditedCells = 10_000_000
)

// ErrTooLarge refuses to edit a workbook.
var ErrTooLarge = fmt.Errorf("it has more than %d MiB of XML or 10 million cells, the limit for a workbook that is changed in place; export a new one instead", mostEdited>>20)

var formulaTag = regexp.MustCompile(`<(\w+:)?f[ >/]`)

// Editor changes a copy of a workbook, and keeps all that it does not touch. It
// is a [grid.Writer] for further sheets.
type Editor struct {
	*Writer
	inflated uint64
	// hasFormulas is set if any cell has one, and stale once a cell has changed.
	hasFormulas, stale bool
	// arrays is set if a formula may fill several cells.
	arrays bool
	// removed names the sheets that go last, since a workbook is never without one.
	removed []string
	derived map[derivedStyle]int
}

// Edit opens a workbook, whose copy [Editor.Finish] writes.
func Edit(ctx context.Context, in *input.Input, to io.Writer) (*Editor, error) {
	archive, err := in.Archive(ctx)
	if err != nil {
		return nil, err
	}
	defer archive.Close()
	if archive.Inflated > mostEdited {
		return nil, ErrTooLarge
	}
	if w, err := weigh(ctx, archive); err != nil {
		return nil, err
	} else if w.padded > mostEditedCells {
		return nil, ErrTooLarge
	}
	file, err := excelize.OpenReader(io.NewSectionReader(archive.Bytes, 0, archive.Bytes.Size()),
		excelize.Options{UnzipSizeLimit: mostEdited, UnzipXMLSizeLimit: mostEdited, RawCellValue: true})
	if err != nil {
		return nil, err
	}
	e := &Editor{Writer: newWriter(to, file), inflated: archive.Inflated, derived: map[derivedStyle]int{}}
	e.eachPart("xl/worksheets/", func(_ string, xml []byte) {
		e.hasFormulas = e.hasFormulas || formulaTag.Match(xml)
		e.arrays = e.arrays || bytes.Contains(xml, []byte(`t="array"`)) || bytes.Contains(xml, []byte(`t="dataTable"`))
	})
	e.supplyStyles()
	properties, err := file.GetWorkbookProps()
	if err != nil {
		return nil, errors.Join(err, file.Close())
	}
	if properties.Date1904 != nil && *properties.Date1904 {
		e.calendar = calendar1904
	}
	return e, nil
}

// Recover, deferred, turns a panic of excelize over an unusual file into an error.
func Recover(err *error) {
	if cause := recover(); cause != nil {
		*err = fmt.Errorf("the workbook is built in a way that cannot be edited (%v); save it again in a spreadsheet program", cause)
	}
}

// HasFormulas reports whether any cell of the workbook has one.
func (e *Editor) HasFormulas() bool { return e.hasFormulas }

// supplyStyles fills in the lists of styles that a minimal workbook goes without,
// and that excelize needs.
func (e *Editor) supplyStyles() {
	blank := excelize.NewFile()
	defer blank.Close()
	own, usual := e.file.Styles, blank.Styles
	own.Fonts, own.Fills, own.Borders = cmp.Or(own.Fonts, usual.Fonts), cmp.Or(own.Fills, usual.Fills), cmp.Or(own.Borders, usual.Borders)
	own.CellXfs, own.CellStyleXfs = cmp.Or(own.CellXfs, usual.CellXfs), cmp.Or(own.CellStyleXfs, usual.CellStyleXfs)
}

func (e *Editor) eachPart(prefix string, do func(name string, xml []byte)) {
	e.file.Pkg.Range(func(name, xml any) bool {
		if strings.HasPrefix(name.(string), prefix) {
			do(name.(string), xml.([]byte))
		}
		return true
	})
}

// isReferred reports whether a formula or a chart may name a sheet.
func (e *Editor) isReferred(sheet string) (referred bool) {
	escaped := asXML(sheet)
	for _, prefix := range []string{"xl/worksheets/", "xl/charts/", "xl/pivotCache/"} {
		e.eachPart(prefix, func(_ string, xml []byte) {
			for _, after := range []string{"!", "'!", "&apos;!", "&#39;!", `"/></cacheSource>`} {
				referred = referred || bytes.Contains(xml, []byte(escaped+after))
			}
		})
	}
	return referred || strings.ContainsAny(sheet, `'"`)
}

// Replace writes a sheet in place of any that has its name.
func (e *Editor) Replace(outline *grid.Outline, rows row.Reader) error {
	for i, sheet := range e.file.GetSheetList() {
		if strings.EqualFold(strings.TrimSpace(sheet), outline.Name) {
			aside := "__schemactl_old" + strconv.Itoa(i)
			if err := e.file.SetSheetName(sheet, aside); err != nil {
				return errors.Join(err, rows.Close())
			}
			e.removed = append(e.removed, aside)
		}
	}
	return e.WriteSheet(outline, rows)
}

// Finish writes the copy.
func (e *Editor) Finish() error {
	for _, sheet := range e.removed {
		if err := e.file.DeleteSheet(sheet); err != nil {
			return err
		}
	}
	if e.hasFormulas && e.stale {
		// A result that is kept would be read as if it were still true.
		yes := true
		if err := errors.Join(e.file.UpdateLinkedValue(), e.file.SetCalcProps(&excelize.CalcPropsOptions{FullCalcOnLoad: &yes})); err != nil {
			return err
		}
	}
	return e.Writer.Finish()
}
