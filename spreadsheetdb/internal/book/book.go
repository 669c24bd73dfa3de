// Package book reads the files of a workbook as a database: it matches their sheets to tables, and their headers to columns.
package book

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"sync"

	"github.com/schemactl/schemactl/dialect"
	"github.com/schemactl/schemactl/schema"
	"github.com/schemactl/schemactl/spreadsheetdb/internal/files"
	"github.com/schemactl/schemactl/spreadsheetdb/internal/grid"
	"github.com/schemactl/schemactl/spreadsheetdb/internal/reading"
	"github.com/schemactl/schemactl/spreadsheetdb/internal/schemasheet"
)

// Options is what the user says about a workbook.
type Options struct {
	// Sheets limits the rows to these sheets. `Sheet1=orders` also names a sheet's table.
	Sheets []string
	Rules  reading.Rules
	// Describer is a workbook whose `__schema` stands for this one's, or nil.
	Describer *Book
}

// Book is a workbook that is only read. It is safe for concurrent use.
type Book struct {
	Name  string
	Files []*files.File

	options Options
	// mutex guards the rest, which is read from the files when it is first needed.
	mutex    sync.Mutex
	loaded   *contents
	inferred *schema.Schema
	store    grid.Store
	closed   bool
}

var (
	_ dialect.Source   = (*Book)(nil)
	_ dialect.Declarer = (*Book)(nil)
	_ dialect.Sheets   = (*Book)(nil)
)

// New returns the workbook that some files make up. Faults in them are reported by the first call that needs them.
func New(name string, parts []*files.File, options Options) *Book {
	return &Book{Name: name, Files: parts, options: options}
}

// Open returns the workbook at a path, with no options.
func Open(path string) (*Book, error) {
	parts, err := files.List(path, nil)
	if err != nil {
		return nil, err
	}
	return New(path, parts, Options{}), nil
}

// String is the workbook's name in messages.
func (b *Book) String() string { return b.Name }

// Close releases the files, and deletes any temporary ones.
func (b *Book) Close() error {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	if b.closed {
		return nil
	}
	b.closed = true
	err := b.store.Close()
	if b.loaded != nil {
		err = errors.Join(err, b.loaded.Close())
	}
	for _, file := range b.Files {
		err = errors.Join(err, file.Close())
	}
	return err
}

func (b *Book) load(ctx context.Context) (*contents, error) {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	if b.closed {
		return nil, fmt.Errorf("%s: %w", b.Name, fs.ErrClosed)
	}
	if b.loaded == nil {
		c := &contents{book: b}
		if err := c.read(ctx); err != nil {
			return nil, errors.Join(err, c.Close())
		}
		b.loaded = c
	}
	return b.loaded, nil
}

// Inspect returns the schema that `__schema` declares, with whatever it leaves to the rows inferred from them.
func (b *Book) Inspect(ctx context.Context) (*schema.Schema, error) {
	if declared, err := b.Declared(ctx); declared != nil || err != nil {
		return declared, err
	}
	b.mutex.Lock()
	defer b.mutex.Unlock()
	if b.inferred == nil {
		inferred, err := b.loaded.inferSchema(ctx)
		if err != nil {
			return nil, err
		}
		b.inferred = inferred
	}
	return b.inferred.Clone(), nil
}

// Declared returns the schema that `__schema` declares, or nil if there is no such sheet or it is partial.
func (b *Book) Declared(ctx context.Context) (*schema.Schema, error) {
	document, err := b.Document(ctx)
	if document == nil || document.IsPartial() {
		return nil, err
	}
	return document.Schema.Clone(), nil
}

// Document returns what `__schema` says, or nil if there is no such sheet.
func (b *Book) Document(ctx context.Context) (*schemasheet.Document, error) {
	c, err := b.load(ctx)
	if err != nil {
		return nil, err
	}
	return c.declared, nil
}

// Sheets returns every sheet, the reserved ones and those that were not chosen too.
func (b *Book) Sheets(ctx context.Context) ([]*Sheet, error) {
	c, err := b.load(ctx)
	if err != nil {
		return nil, err
	}
	return c.all, nil
}

// BorrowsSchema reports whether the workbook is one file of a folder that has a `__schema`.
func (b *Book) BorrowsSchema() bool {
	return slices.ContainsFunc(b.Files, func(f *files.File) bool { return f.OfFolder })
}

// Raw reads the files afresh, whatever `__schema` says. The caller closes the result.
func (b *Book) Raw(ctx context.Context) (*grid.Book, error) {
	c := &contents{book: b, rules: b.options.Rules}
	if loaded, err := b.load(ctx); err == nil {
		c.rules = loaded.rules
	}
	for _, file := range b.Files {
		part, err := c.readFile(ctx, file)
		if err != nil {
			return nil, errors.Join(err, c.Close())
		}
		c.add(part)
	}
	return &c.Book, nil
}
