package spreadsheetdb

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/schemactl/schemactl/spreadsheetdb/internal/grid"
	"github.com/schemactl/schemactl/spreadsheetdb/internal/roundtrip"
	"github.com/schemactl/schemactl/spreadsheetdb/internal/schemasheet"
)

// checkOwnOutput refuses a path unless it is free, or a sheet shows that it was
// written for the same purpose.
func checkOwnOutput(ctx context.Context, path, what string, shows func(*grid.Sheet) bool) error {
	if _, err := os.Stat(filepath.Dir(filepath.Clean(path))); err != nil {
		return fmt.Errorf("cannot write %s: its folder does not exist", path)
	}
	if entries, err := os.ReadDir(path); errors.Is(err, os.ErrNotExist) || err == nil && len(entries) == 0 {
		return nil
	}
	if old, err := Open(path, Options{}); err == nil {
		defer old.Close()
		if book, err := old.rawBook(ctx); err == nil {
			defer book.Close()
			if slices.ContainsFunc(book.Sheets, shows) {
				return nil
			}
		}
	}
	return fmt.Errorf("%s exists and is not %s, so it is not replaced; name another file", path, what)
}

// obsoleteIn tells which files of a folder belong to the workbook that it holds.
// A file that no `__schema` accounts for is somebody else's.
func obsoleteIn(ctx context.Context, out *output) func(name string) bool {
	owned := map[string]bool{}
	if out.folder != nil {
		if old, err := Open(out.path, Options{}); err == nil {
			defer old.Close()
			for _, s := range old.ownSheets(ctx) {
				owned[filepath.Base(s.File)] = true
			}
		}
	}
	return func(name string) bool {
		f, stem, _ := formatOf(name)
		return owned[name] || f.OneSheet && (stem == schemasheet.Name || stem == roundtrip.Sheet)
	}
}

// ownSheets returns the sheets of the declared tables, as far as they can be told.
func (w *Workbook) ownSheets(ctx context.Context) (sheets []*sheet) {
	book, err := w.load(ctx)
	if err != nil || book.declared == nil {
		return nil
	}
	tables := book.declared.Schema.Tables
	wanted := indexOfTables(tables)
	for i := range tables {
		found, _ := book.sheetsOf(tables[i].ID(), wanted)
		sheets = append(sheets, found...)
	}
	return sheets
}
