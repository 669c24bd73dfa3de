// Package spreadsheetdb reads and writes workbooks as databases. A workbook is a
// set of sheets, one a table: an xlsx or ODS file, a CSV file or a folder of
// them, or JSON or YAML. Its schema is what its `__schema` sheet declares or,
// without one, what its rows imply.
package spreadsheetdb

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"sync"

	"github.com/schemactl/schemactl/schema"
	"github.com/schemactl/schemactl/spreadsheetdb/internal/grid"
	"github.com/schemactl/schemactl/spreadsheetdb/internal/input"
	"github.com/schemactl/schemactl/spreadsheetdb/internal/schemasheet"
)

// ErrChanged marks a file that changed after it was opened.
var ErrChanged = input.ErrChanged

// Workbook is a [dialect.Source] over a file or a folder, which it never
// writes to. It is safe for concurrent use.
type Workbook struct {
	name     string
	settings *settings
	files    []bookFile

	// mutex guards the rest, which is read from the files when it is first needed.
	mutex    sync.Mutex
	book     *loaded
	inferred *schema.Schema
	store    grid.Store
	closed   bool
}

// Open opens a file or a folder. Faults in its contents are reported by the
// first call that needs them.
func Open(path string, options Options) (*Workbook, error) {
	s, err := options.check()
	if err != nil {
		return nil, err
	}
	files, err := s.listFiles(path)
	if err != nil {
		return nil, err
	}
	return newWorkbook(cmp.Or(s.Name, path), s, files...), nil
}

func newWorkbook(name string, s *settings, files ...bookFile) *Workbook {
	for _, file := range files {
		file.Encoding = s.encoding
	}
	return &Workbook{name: name, settings: s, files: files}
}

// OpenReader opens a workbook that can be read only once, such as standard
// input. The name stands for a path: in messages, for the format, and for the
// name of a lone sheet.
//
// A goroutine copies r into a temporary file, from which the rows are parsed as
// they arrive, and again as often as needed. It stops when r ends or fails, or
// at the first read that returns after [Workbook.Close].
func OpenReader(name string, r io.Reader, options Options) (*Workbook, error) {
	s, err := options.check()
	if err != nil {
		return nil, err
	}
	file, known, err := s.describe(name)
	if err != nil {
		return nil, err
	} else if !known {
		file.format, _ = formatNamed("csv")
	}
	if file.Input, err = input.Stream(cmp.Or(s.Name, name), r); err != nil {
		return nil, err
	}
	return newWorkbook(file.Name, s, file), nil
}

// String is the workbook's name in messages.
func (w *Workbook) String() string { return w.name }

// Drain waits until a workbook from [OpenReader] has all its input, so that
// reading its rows waits on nothing. For a file it returns at once.
func (w *Workbook) Drain(ctx context.Context) error {
	for _, file := range w.files {
		if err := file.Drain(ctx); err != nil {
			return fmt.Errorf("%s: %w", file.Name, err)
		}
	}
	return nil
}

// Close releases the files, and deletes any temporary ones.
func (w *Workbook) Close() error {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	if w.closed {
		return nil
	}
	w.closed = true
	err := w.store.Close()
	if w.book != nil {
		err = errors.Join(err, w.book.Close())
	}
	for _, file := range w.files {
		err = errors.Join(err, file.Close())
	}
	return err
}

// Inspect returns the schema that `__schema` declares or, without that sheet,
// the one that all the rows imply.
func (w *Workbook) Inspect(ctx context.Context) (*schema.Schema, error) {
	book, err := w.load(ctx)
	if err != nil {
		return nil, err
	}
	if book.declared != nil {
		return book.declared.Schema.Clone(), nil
	}
	w.mutex.Lock()
	defer w.mutex.Unlock()
	if w.inferred == nil {
		if w.inferred, err = w.inferSchema(ctx, book); err != nil {
			return nil, err
		}
	}
	return w.inferred.Clone(), nil
}

// Declared returns the schema that `__schema` declares, or nil if there is no
// such sheet. Unlike [Workbook.Inspect] it never reads the rows.
func (w *Workbook) Declared(ctx context.Context) (*schema.Schema, error) {
	document, err := w.document(ctx)
	if document == nil {
		return nil, err
	}
	return document.Schema.Clone(), nil
}

// ParseType reads a type as the `__schema` sheet spells it, such as `int`,
// `varchar(40)` or `decimal(10,2)`.
func ParseType(spelling string) (schema.Type, error) {
	var t schema.Type
	err := schemasheet.ParseType(spelling, &t)
	return t, err
}

// document returns what `__schema` says, or nil if there is no such sheet.
func (w *Workbook) document(ctx context.Context) (*schemasheet.Document, error) {
	book, err := w.load(ctx)
	if err != nil {
		return nil, err
	}
	return book.declared, nil
}

// sheets returns every sheet, the reserved and the unselected too.
func (w *Workbook) sheets(ctx context.Context) ([]*sheet, error) {
	book, err := w.load(ctx)
	if err != nil {
		return nil, err
	}
	return book.all, nil
}
