package xlsx

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/schemactl/schemactl/spreadsheetdb/internal/format"
	"github.com/schemactl/schemactl/spreadsheetdb/internal/grid"
	"github.com/schemactl/schemactl/spreadsheetdb/internal/input"
)

// Editor changes a copy of a workbook, and keeps every byte of its XML that the changes do not concern.
type Editor struct {
	*Writer
	// sheets holds the old sheets that stay, under their present names.
	sheets []sheetPart
	// opened holds all that have cells, whether they stay or not.
	opened []*worksheet
	// hasFormulas is set if any cell has one, and hasArrays if a formula may fill several cells.
	hasFormulas, hasArrays bool
	// recalculate is set once a saved result has been cleared.
	recalculate bool
	// computed holds the cells whose formulas must give their new values.
	computed []computedCell
	// removed names the sheets that are gone.
	removed []string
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
	p := oldPack(ctx, archive)
	e := &Editor{Writer: newWriter(to, p), sheets: p.sheets()}
	for _, sheet := range e.sheets {
		if !sheet.hasCells {
			continue
		}
		w, err := p.openSheet(sheet.part)
		if err != nil {
			p.fail(fmt.Errorf("%s: %w", sheet.name, err))
			break
		}
		e.opened = append(e.opened, w)
		e.hasFormulas = e.hasFormulas || w.hasFormulas
		e.hasArrays = e.hasArrays || w.hasArrays
	}
	if p.err != nil {
		return nil, errors.Join(p.err, e.Close())
	}
	return e, nil
}

// worksheet returns an old sheet that has cells.
func (e *Editor) worksheet(sheet sheetPart) *worksheet { return e.pack.get(sheet.part).sheet }

// find returns the position of an old sheet, or -1.
func (e *Editor) find(name string) int {
	return slices.IndexFunc(e.sheets, func(sheet sheetPart) bool { return sheet.name == name })
}

func errUnlisted(sheet string) error {
	return fmt.Errorf("the workbook is damaged: it does not list the sheet %s", sheet)
}

// RemoveSheet implements [grid.Editor]. [Editor.Finish] refuses it if anything that stays reads the sheet.
func (e *Editor) RemoveSheet(name string) error {
	if at := e.find(name); at >= 0 {
		e.pack.removeSheet(e.sheets[at])
		e.sheets = slices.Delete(e.sheets, at, at+1)
		e.removed = append(e.removed, name)
	}
	return e.pack.err
}

// Finish implements [grid.Writer].
func (e *Editor) Finish() error {
	for _, name := range e.removed {
		if err := e.checkUnread(name); err != nil {
			return err
		}
	}
	// A spreadsheet calculates a workbook again if an older version of itself, or another program, has saved it.
	if calculation := e.pack.open(e.pack.main).Child("calcPr"); calculation != nil && e.recalculate {
		calculation.Set("calcId", "1")
	}
	if e.opensAt != "" {
		e.deselect()
	}
	e.pack.dropCalculationOrder()
	return e.Writer.Finish()
}

// deselect keeps an old sheet from being grouped with the one that the workbook opens on, where typing would change both.
func (e *Editor) deselect() {
	for _, sheet := range e.sheets {
		for _, view := range e.pack.open(sheet.part).Child("sheetViews").Children() {
			view.Unset("tabSelected")
		}
	}
}

// Close implements [grid.Writer].
func (e *Editor) Close() error {
	err := errors.Join(e.Writer.Close(), e.pack.archive.Close())
	for _, w := range e.opened {
		err = errors.Join(err, w.close())
	}
	return err
}
