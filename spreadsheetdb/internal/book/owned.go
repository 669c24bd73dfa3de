package book

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/schemactl/schemactl/schema"
	"github.com/schemactl/schemactl/spreadsheetdb/internal/files"
	"github.com/schemactl/schemactl/spreadsheetdb/internal/grid"
	"github.com/schemactl/schemactl/spreadsheetdb/internal/reserved"
)

// CheckReplaceable refuses a path unless it is free, or a sheet shows that it was written for the same purpose.
func CheckReplaceable(ctx context.Context, path, what string, shows func(*grid.Sheet) bool) error {
	if _, err := os.Stat(filepath.Dir(filepath.Clean(path))); err != nil {
		return fmt.Errorf("cannot write %s: its folder does not exist", path)
	}
	if entries, err := os.ReadDir(path); errors.Is(err, os.ErrNotExist) || err == nil && len(entries) == 0 {
		return nil
	}
	if HasSheet(ctx, path, shows) {
		return nil
	}
	return fmt.Errorf("%s exists and is not %s, so it is not replaced; name another file", path, what)
}

// HasSheet reports whether a path is a workbook that can be read, with a sheet that is wanted.
func HasSheet(ctx context.Context, path string, isWanted func(*grid.Sheet) bool) bool {
	old, err := Open(path)
	if err != nil {
		return false
	}
	defer old.Close()
	raw, err := old.Raw(ctx)
	if err != nil {
		return false
	}
	defer raw.Close()
	return slices.ContainsFunc(raw.Sheets, isWanted)
}

// OwnFiles tells which files of a folder belong to the workbook that it holds. A file that no `__schema` accounts for is
// somebody else's.
func OwnFiles(ctx context.Context, folder string) func(name string) bool {
	owned := map[string]bool{}
	if old, err := Open(folder); err == nil {
		defer old.Close()
		for _, s := range old.declaredSheets(ctx) {
			owned[filepath.Base(s.File)] = true
		}
	}
	return func(file string) bool {
		name := files.ParseName(file)
		return owned[file] || name.Format != nil && name.Format.OneSheet && (name.Stem == reserved.Schema || name.Stem == reserved.Record)
	}
}

// declaredSheets returns the sheets of the declared tables, as far as they can be told.
func (b *Book) declaredSheets(ctx context.Context) (sheets []*Sheet) {
	c, err := b.load(ctx)
	if err != nil || c.declared == nil {
		return nil
	}
	tables := c.declared.Schema.Tables
	wanted := indexOfTables(tables)
	for i := range tables {
		found, _ := c.sheetsOf(tables[i].ID(), wanted)
		sheets = append(sheets, found...)
	}
	return sheets
}

// PartOnSheet returns the columns of a new table that a sheet of its name has already, or nil if there is no such sheet.
func (b *Book) PartOnSheet(ctx context.Context, table *schema.Table) (*schema.Table, error) {
	s, _, err := b.firstSheet(ctx, table.ID())
	if s == nil {
		return nil, err
	}
	v, err := s.view(ctx, hints{columns: table.ColumnNames()})
	if err != nil {
		return nil, err
	}
	headers := newHeaderIndex(v, table)
	part := &schema.Table{Namespace: table.Namespace, Name: table.Name}
	for _, column := range table.Columns {
		if column.Generated == "" && (v.Empty || len(headers.find(column.Name, nil)) > 0) {
			part.Columns = append(part.Columns, column.Clone())
		}
	}
	if part.Columns == nil {
		return nil, fmt.Errorf("%s: the sheet %s has none of the columns of the new table %s; rename it", b.Name, s.Name, table.ID())
	}
	return part, nil
}
