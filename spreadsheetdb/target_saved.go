package spreadsheetdb

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/schemactl/schemactl/base/names"
	"github.com/schemactl/schemactl/dialect"
	"github.com/schemactl/schemactl/schema"
	"github.com/schemactl/schemactl/spreadsheetdb/internal/schemasheet"
)

// A savedBook is a target as a transaction finds it.
type savedBook struct {
	path  string
	state fileState
	// book is nil if there is no workbook yet.
	book *Workbook
	// document is what `__schema` says or, with inferred set, what the rows imply.
	document schemasheet.Document
	inferred bool
	// bindings holds the sheets of the tables that have been looked up.
	bindings map[*schema.Table][]*binding
}

func openSaved(ctx context.Context, path string) (_ *savedBook, err error) {
	b := &savedBook{path: path, state: stateOf(path), bindings: map[*schema.Table][]*binding{}}
	b.document.Schema = new(schema.Schema)
	if len(b.state) == 0 {
		return b, nil
	}
	if b.book, err = Open(path, Options{}); err != nil {
		return nil, err
	}
	declared, err := b.book.document(ctx)
	b.inferred = declared == nil
	if declared != nil {
		b.document = *declared
	} else if err == nil {
		b.document.Schema, err = b.infer(ctx)
	}
	if err != nil {
		return nil, errors.Join(err, b.book.Close())
	}
	return b, nil
}

// infer leaves out the sheets that cannot be tables: they are the person's own.
func (b *savedBook) infer(ctx context.Context) (*schema.Schema, error) {
	whole, err := b.book.Inspect(ctx)
	if err == nil || ctx.Err() != nil {
		return whole, err
	}
	sheets, err := b.book.sheets(ctx)
	whole = new(schema.Schema)
	for _, s := range sheets {
		if one, err := Open(b.path, Options{Sheets: []string{s.Name}}); err == nil {
			if part, err := one.Inspect(ctx); err == nil {
				whole.Tables = append(whole.Tables, part.Tables...)
			}
			_ = one.Close() // it only read
		}
	}
	return whole, errors.Join(err, ctx.Err())
}

// Rows implements [stage.Book].
func (b *savedBook) Rows(ctx context.Context, table *schema.Table) (*dialect.Rows, error) {
	if b.book == nil {
		return nil, nil
	}
	contents, err := b.book.Rows(ctx, &schema.Schema{Tables: []schema.Table{*table}})
	if err != nil {
		return nil, err
	}
	return contents.Tables[table.ID()], nil
}

// sheetsOf returns the sheets of a saved table, which may be nil.
func (b *savedBook) sheetsOf(ctx context.Context, table *schema.Table) ([]*binding, error) {
	if _, known := b.bindings[table]; !known && table != nil && b.book != nil {
		located, _, err := b.book.locate(ctx, &schema.Schema{Tables: []schema.Table{*table}})
		if err != nil {
			return nil, err
		}
		b.bindings[table] = located[table.ID()]
	}
	return b.bindings[table], nil
}

// Adopt implements [stage.Book].
func (b *savedBook) Adopt(ctx context.Context, table *schema.Table) (*schema.Table, error) {
	if b.book == nil {
		return nil, nil
	}
	book, err := b.book.load(ctx)
	if err != nil {
		return nil, err
	}
	// A sheet that is a saved table's goes with that table, renamed or dropped.
	sameName := func(t schema.Table) bool { return names.Fold(t.ID().String()) == names.Fold(table.ID().String()) }
	if slices.ContainsFunc(b.document.Schema.Tables, sameName) {
		return nil, nil
	}
	sheets, err := book.sheetsOf(table.ID(), indexOf(nil))
	if err != nil || sheets == nil {
		return nil, err
	}
	h, err := sheets[0].findHeader(ctx, table.ColumnNames(), false)
	if err != nil {
		return nil, err
	}
	headers, part := indexOf(h.names), &schema.Table{Namespace: table.Namespace, Name: table.Name}
	for _, column := range table.Columns {
		if column.Generated == "" && (h.empty || headers.find(column.Name) != nil) {
			part.Columns = append(part.Columns, column.Clone())
		}
	}
	if part.Columns == nil {
		return nil, fmt.Errorf("%s: the sheet %s has none of the columns of the new table %s; rename it", b.path, sheets[0].Name, table.ID())
	}
	return part, nil
}

// checkUnchanged refuses to overwrite what another program has saved meanwhile.
func (b *savedBook) checkUnchanged() error {
	if !maps.Equal(b.state, stateOf(b.path)) {
		return fmt.Errorf("%s: %w", b.path, ErrChanged)
	}
	return nil
}

// A fileState tells whether a file, or the files of a folder, have been changed.
type fileState map[string]string

func stateOf(path string) fileState {
	state, paths := fileState{}, []string{path, sidecarPath(path, schemasheet.Name)}
	entries, _ := os.ReadDir(path)
	for _, entry := range entries {
		paths = append(paths, filepath.Join(path, entry.Name()))
	}
	for _, path := range paths {
		if _, _, known := formatOf(path); known {
			if info, err := os.Stat(path); err == nil && !info.IsDir() {
				state[path] = fmt.Sprint(info.Size(), info.ModTime().UnixNano())
			}
		}
	}
	return state
}
