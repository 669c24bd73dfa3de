package target

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/schemactl/schemactl/base/atomicfile"
	"github.com/schemactl/schemactl/base/names"
	"github.com/schemactl/schemactl/dialect"
	"github.com/schemactl/schemactl/schema"
	"github.com/schemactl/schemactl/spreadsheetdb/internal/book"
	"github.com/schemactl/schemactl/spreadsheetdb/internal/files"
	"github.com/schemactl/schemactl/spreadsheetdb/internal/input"
	"github.com/schemactl/schemactl/spreadsheetdb/internal/reserved"
	"github.com/schemactl/schemactl/spreadsheetdb/internal/schemasheet"
	"github.com/schemactl/schemactl/spreadsheetdb/internal/stage"
)

// A savedBook is a target as a transaction finds it.
type savedBook struct {
	path  string
	state fileState
	// book is nil if there is no workbook yet.
	book *book.Book
	// document is what `__schema` says or, with inferred set, what the rows imply.
	document schemasheet.Document
	inferred bool
	// bindings holds the sheets of the tables that have been looked up.
	bindings map[*schema.Table][]*book.Binding
}

var _ stage.Book = (*savedBook)(nil)

func openSaved(ctx context.Context, path string) (_ *savedBook, err error) {
	b := &savedBook{path: path, bindings: map[*schema.Table][]*book.Binding{}}
	b.document.Schema = new(schema.Schema)
	if err := atomicfile.Finish(path); err != nil {
		return nil, err
	}
	b.state = stateOf(path)
	if len(b.state) == 0 {
		return b, nil
	}
	if b.book, err = book.Open(path); err != nil {
		return nil, err
	}
	if err := b.readSchema(ctx); err != nil {
		return nil, errors.Join(err, b.book.Close())
	}
	return b, nil
}

func (b *savedBook) readSchema(ctx context.Context) error {
	declared, err := b.book.Document(ctx)
	if err != nil {
		return err
	}
	if declared != nil {
		b.document = *declared
		b.document.Schema, err = b.book.Inspect(ctx)
		return err
	}
	// The other sheets are the person's own, which no run prunes.
	b.inferred = true
	b.document.Schema.Unstated = schema.Everything
	b.document.Schema.Tables, err = b.book.InferPlain(ctx)
	return err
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
func (b *savedBook) sheetsOf(ctx context.Context, table *schema.Table) ([]*book.Binding, error) {
	if _, known := b.bindings[table]; !known && table != nil && b.book != nil {
		located, _, err := b.book.Locate(ctx, &schema.Schema{Tables: []schema.Table{*table}})
		if err != nil {
			return nil, err
		}
		b.bindings[table] = located[table.ID()]
	}
	return b.bindings[table], nil
}

// PartOnSheet implements [stage.Book].
func (b *savedBook) PartOnSheet(ctx context.Context, table *schema.Table) (*schema.Table, error) {
	// A sheet that is a saved table's goes with that table, renamed or dropped.
	sameName := func(t schema.Table) bool { return names.Fold(t.ID().String()) == names.Fold(table.ID().String()) }
	if b.book == nil || slices.ContainsFunc(b.document.Schema.Tables, sameName) {
		return nil, nil
	}
	return b.book.PartOnSheet(ctx, table)
}

// checkUnchanged refuses to overwrite what another program has saved meanwhile.
func (b *savedBook) checkUnchanged() error {
	if !maps.Equal(b.state, stateOf(b.path)) {
		return fmt.Errorf("%s: %w", b.path, input.ErrChanged)
	}
	return nil
}

// A fileState tells whether a file, or the files of a folder, have been changed.
type fileState map[string]fileStamp

type fileStamp struct{ size, modified int64 }

func stateOf(path string) fileState {
	state := fileState{}
	paths := []string{path, files.Sidecar(path, reserved.Schema)}
	entries, _ := os.ReadDir(path)
	for _, entry := range entries {
		paths = append(paths, filepath.Join(path, entry.Name()))
	}
	for _, path := range paths {
		if info, err := os.Stat(path); err == nil && !info.IsDir() && files.ParseName(path).Format != nil {
			state[path] = fileStamp{info.Size(), info.ModTime().UnixNano()}
		}
	}
	return state
}
