// Package spreadsheetdb reads and writes workbooks as databases. A workbook is a set of sheets, one a table: an xlsx or
// ODS file, a CSV or Parquet file or a folder of them, or JSON or YAML. Its schema is what its `__schema` sheet declares
// or, without one, what its rows imply.
package spreadsheetdb

import (
	"cmp"
	"context"
	"fmt"
	"io"

	"github.com/schemactl/schemactl/dialect"
	"github.com/schemactl/schemactl/schema"
	"github.com/schemactl/schemactl/schema/native"
	"github.com/schemactl/schemactl/spreadsheetdb/internal/book"
	"github.com/schemactl/schemactl/spreadsheetdb/internal/files"
	"github.com/schemactl/schemactl/spreadsheetdb/internal/input"
)

// ErrChanged marks a file that changed after it was opened.
var ErrChanged = input.ErrChanged

// Workbook is a source over a file or a folder, which it never writes to. It is safe for concurrent use.
type Workbook struct{ book *book.Book }

var (
	_ dialect.Source   = (*Workbook)(nil)
	_ dialect.Declarer = (*Workbook)(nil)
	_ dialect.Sheets   = (*Workbook)(nil)
	_ io.Closer        = (*Workbook)(nil)
)

// Open opens a file or a folder. Faults in its contents are reported by the first call that needs them.
func Open(path string, options Options) (*Workbook, error) {
	if err := options.Validate(); err != nil {
		return nil, err
	}
	parts, err := files.List(path, files.FormatNamed(files.Uncompressed(options.Format)))
	if err != nil {
		return nil, err
	}
	if options.Name != "" && parts[0].Name == path {
		parts[0].Name = options.Name
	}
	return &Workbook{book.New(cmp.Or(options.Name, path), parts, options.forBook())}, nil
}

// OpenReader opens a workbook that can be read only once, such as standard input. The name stands for a path: in
// messages, for the format, and for the name of a lone sheet.
//
// A goroutine copies r into a temporary file, from which the rows are parsed as they arrive, and again as often as
// needed. It stops when r ends or fails, or at the first read that returns after [Workbook.Close].
func OpenReader(name string, r io.Reader, options Options) (*Workbook, error) {
	if err := options.Validate(); err != nil {
		return nil, err
	}
	file, err := files.Stream(name, r, files.FormatNamed(files.Uncompressed(options.Format)))
	if err != nil {
		return nil, err
	}
	file.Name = cmp.Or(options.Name, name)
	return &Workbook{book.New(file.Name, []*files.File{file}, options.forBook())}, nil
}

// String is the workbook's name in messages.
func (w *Workbook) String() string { return w.book.Name }

// Drain waits until a workbook from [OpenReader] has all its input, so that reading its rows waits on nothing. For a file
// it returns at once.
func (w *Workbook) Drain(ctx context.Context) error {
	for _, file := range w.book.Files {
		if err := file.Drain(ctx); err != nil {
			return fmt.Errorf("%s: %w", file.Name, err)
		}
	}
	return nil
}

// Close releases the files, and deletes any temporary ones.
func (w *Workbook) Close() error { return w.book.Close() }

// Inspect returns the schema that `__schema` declares or, without that sheet, the one that all the rows imply. If
// `__schema` is partial, the rows give the rest.
func (w *Workbook) Inspect(ctx context.Context) (*schema.Schema, error) { return w.book.Inspect(ctx) }

// Declared returns the schema that `__schema` declares, or nil if there is no such sheet or it is partial. Unlike
// [Workbook.Inspect] it never reads the rows.
func (w *Workbook) Declared(ctx context.Context) (*schema.Schema, error) { return w.book.Declared(ctx) }

// Stated returns what `__schema` says, and the group that it gives each table. If it is partial, nothing
// is inferred and no name is checked. The schema is nil if there is no such sheet.
func (w *Workbook) Stated(ctx context.Context) (*schema.Schema, map[schema.Name]string, error) {
	document, err := w.book.Document(ctx)
	if document == nil {
		return nil, nil, err
	}
	groups := map[schema.Name]string{}
	for table, layout := range document.Layouts {
		if layout.Group != "" {
			groups[table] = layout.Group
		}
	}
	return document.Schema.Clone(), groups, nil
}

// HasSchema reports whether the workbook has a `__schema`, partial or not, so that it can be an [Options.Schema].
func (w *Workbook) HasSchema(ctx context.Context) (bool, error) {
	document, err := w.book.Document(ctx)
	return document != nil, err
}

// Infer returns the table that the rows of one table's sheet imply, whatever `__schema` declares, or nil if it has no
// sheet or an empty one.
func (w *Workbook) Infer(ctx context.Context, table schema.Name) (*schema.Table, error) {
	return w.book.Infer(ctx, table)
}

// Headers returns the column names in a table's sheet, or nil if it has no sheet. Of a large sheet it reads only the first rows.
func (w *Workbook) Headers(ctx context.Context, table schema.Name) ([]string, error) {
	return w.book.Headers(ctx, table)
}

// Rows matches sheets to the tables of want, and headers to their columns, whatever their case, surrounding spaces and
// Unicode form. Serial numbers and local ways to write numbers and dates are read for the wanted types; other values come
// as they are stored, for [row.To] to convert.
func (w *Workbook) Rows(ctx context.Context, want *schema.Schema) (*dialect.Contents, error) {
	return w.book.Rows(ctx, want)
}

// ParseType reads a type as the `__schema` sheet spells it, such as `int`, `varchar(40)` or `decimal(10,2)`.
func ParseType(spelling string) (schema.Type, error) { return native.ParseType(spelling) }
