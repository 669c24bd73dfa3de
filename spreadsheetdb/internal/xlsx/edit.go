package xlsx

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/xuri/excelize/v2"

	"github.com/schemactl/schemactl/row"
	"github.com/schemactl/schemactl/spreadsheetdb/internal/grid"
	"github.com/schemactl/schemactl/spreadsheetdb/internal/input"
)

// mostEdited bounds the inflated size of a workbook that is edited, since all its
// cells are then in memory.
const mostEdited = 200 << 20

// ErrTooLarge refuses to edit a workbook.
var ErrTooLarge = fmt.Errorf("it inflates to more than %d MiB, the limit for a workbook that is changed in place; export a new one instead", mostEdited>>20)

var formulaTag = regexp.MustCompile(`<(\w+:)?f[ >/]`)

// Editor changes a copy of a workbook, and keeps all that it does not touch. It
// is a [grid.Writer] for further sheets.
type Editor struct {
	*Writer
	inflated uint64
	// formulas is set if any cell has one, and stale once a cell has changed.
	formulas, stale bool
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
	file, err := excelize.OpenReader(io.NewSectionReader(archive.Bytes, 0, archive.Bytes.Size()),
		excelize.Options{UnzipSizeLimit: mostEdited, UnzipXMLSizeLimit: mostEdited, RawCellValue: true})
	if err != nil {
		return nil, err
	}
	e := &Editor{Writer: newWriter(to, file), inflated: archive.Inflated, derived: map[derivedStyle]int{}}
	e.eachPart("xl/worksheets/", func(_ string, xml []byte) { e.formulas = e.formulas || formulaTag.Match(xml) })
	properties, err := file.GetWorkbookProps()
	if err != nil {
		return nil, errors.Join(err, file.Close())
	}
	if properties.Date1904 != nil && *properties.Date1904 {
		e.calendar = calendar1904
	}
	return e, nil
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
	escaped := strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;").Replace(sheet)
	for _, prefix := range []string{"xl/worksheets/", "xl/charts/", "xl/pivotCache/"} {
		e.eachPart(prefix, func(_ string, xml []byte) {
			for _, after := range []string{"!", "'!", "&apos;!", "&#39;!", `"/></cacheSource>`} {
				referred = referred || bytes.Contains(xml, []byte(escaped+after))
			}
		})
	}
	return referred || strings.ContainsAny(sheet, `'"`)
}

// Remove deletes a sheet, unless cells elsewhere are computed from it.
func (e *Editor) Remove(sheet string) error {
	for _, other := range e.file.GetSheetList() {
		if other != sheet && !slices.Contains(e.removed, other) && e.formulas && e.isReferred(sheet) {
			if cell := e.formulaNaming(other, sheet); cell != "" {
				return fmt.Errorf("the sheet %s cannot be dropped: the formula in %s!%s reads it", sheet, other, cell)
			}
		}
	}
	e.removed = append(e.removed, sheet)
	return nil
}

// formulaNaming returns a cell of a sheet whose formula reads another, or "".
func (e *Editor) formulaNaming(in, sheet string) string {
	rows, _ := e.file.GetRows(in) // a chart sheet has none
	for r, cells := range rows {
		for c := range cells {
			cell := grid.CellName(c+1, int64(r+1))
			if formula, _ := e.file.GetCellFormula(in, cell); strings.Contains(formula, sheet+"!") || strings.Contains(formula, quoteSheet(sheet)+"!") {
				return cell
			}
		}
	}
	return ""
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
	if e.formulas && e.stale {
		// A result that is kept would be read as if it were still true.
		yes := true
		if err := errors.Join(e.file.UpdateLinkedValue(), e.file.SetCalcProps(&excelize.CalcPropsOptions{FullCalcOnLoad: &yes})); err != nil {
			return err
		}
	}
	return e.Writer.Finish()
}
