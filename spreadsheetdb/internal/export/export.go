// Package export writes the schema and the rows of a source as a new workbook.
package export

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/schemactl/schemactl/base/names"
	"github.com/schemactl/schemactl/dialect"
	"github.com/schemactl/schemactl/row"
	"github.com/schemactl/schemactl/schema"
	"github.com/schemactl/schemactl/spreadsheetdb/internal/book"
	"github.com/schemactl/schemactl/spreadsheetdb/internal/files"
	"github.com/schemactl/schemactl/spreadsheetdb/internal/grid"
	"github.com/schemactl/schemactl/spreadsheetdb/internal/local"
	"github.com/schemactl/schemactl/spreadsheetdb/internal/output"
	"github.com/schemactl/schemactl/spreadsheetdb/internal/reading"
	"github.com/schemactl/schemactl/spreadsheetdb/internal/roundtrip"
	"github.com/schemactl/schemactl/spreadsheetdb/internal/schemasheet"
)

// Options adjust an export. The public options of the same names explain them.
type Options struct {
	Format                             string
	SchemaOnly, Force, NoRecord, Plain bool
	// Punctuation holds the options for reading that the tables are to need: a delimiter and a decimal mark.
	Punctuation []reading.Option
	Progress    func(doing string, rows int64, done float64)
}

// Result is what an export wrote.
type Result struct {
	Tables  []Table
	Skipped []string
	Notes   schema.Notes
}

// Table is one table of an export.
type Table struct {
	Name   string
	Rows   int64
	Sheets []string
}

type exporter struct {
	out      *output.Output
	options  Options
	document schemasheet.Document
	contents *dialect.Contents
	// recorder is nil unless the source is a database that can be recognised.
	recorder *roundtrip.Recorder
	result   Result
	// rows and sizeDone count what has been written, and size all that there is.
	rows, sizeDone, size int64
}

// Export writes a workbook at a path, from one snapshot of the source.
func Export(ctx context.Context, source dialect.Source, path string, options Options) (*Result, error) {
	out, err := output.Create(path, options.Format, options.Force)
	if err != nil {
		return nil, err
	}
	defer out.Discard()
	x := &exporter{out: out, options: options}
	if err := x.punctuate(); err != nil {
		return nil, err
	}
	source, release, err := dialect.Snapshot(ctx, source)
	if err != nil {
		return nil, err
	}
	defer func() { _ = release() }() // it only read, and the outcome is known by then
	if x.document.Schema, err = source.Inspect(ctx); err != nil {
		return nil, err
	}
	schemasheet.StateEverything(x.document.Schema)
	if err := x.chooseTables(); err != nil {
		return nil, err
	}
	if err := x.open(ctx, source); err != nil {
		return nil, err
	}
	if x.recorder != nil {
		defer x.recorder.Close()
	}
	return &x.result, x.write(ctx)
}

// Contents writes a schema and its rows as they stand into an output, and commits that.
func Contents(ctx context.Context, s *schema.Schema, contents *dialect.Contents, out *output.Output) error {
	x := &exporter{out: out, document: schemasheet.Document{Schema: s}, contents: contents}
	return x.write(ctx)
}

// Commit puts an output in the place of any older workbook.
func Commit(ctx context.Context, out *output.Output) error {
	if !out.IsFolder() {
		return out.Commit(nil)
	}
	return out.Commit(book.OwnFiles(ctx, out.Path))
}

// punctuate sets how delimited text is written, and stores that in `__schema` so that it reads back.
func (x *exporter) punctuate() error {
	settings := reading.Usual()
	for _, option := range x.options.Punctuation {
		if x.out.Format.Delimiter == "" {
			return fmt.Errorf("%s: %s is for CSV and TSV", x.out.Path, option.Flag())
		}
		if err := settings.Set(option); err != nil {
			return err
		}
	}
	if strings.Contains(settings.Delimiter, `"`) {
		return fmt.Errorf("--delimiter %q cannot hold the quote", settings.Delimiter)
	}
	if x.options.Plain && x.out.Format.Typed {
		return fmt.Errorf("%s: --plain has no effect, since the format needs no escapes", x.out.Path)
	}
	x.out.Punctuation = grid.Punctuation{Delimiter: settings.Delimiter, DecimalComma: settings.Mark == local.Comma}
	x.document.Read = x.options.Punctuation
	return nil
}

// chooseTables keeps, for a file of one sheet, the table that it is named after.
func (x *exporter) chooseTables() error {
	s := x.document.Schema
	if !x.out.HoldsOneTable() {
		return nil
	}
	if len(s.Tables) != 1 {
		table := names.FindTable(s, files.ParseName(x.out.Path).Stem)
		if table == nil {
			return fmt.Errorf("%s holds one table, and the source has %s; name the file after one, choose one with --include, "+
				"or export to a folder", x.out.Path, names.Number(len(s.Tables)))
		}
		schemasheet.KeepOneTable(s, slices.IndexFunc(s.Tables, func(t schema.Table) bool { return t.ID() == table.ID() }))
	}
	schemasheet.DropOutsideReferences(s)
	return nil
}

// open finds the rows, and starts the record of a database's.
func (x *exporter) open(ctx context.Context, source dialect.Source) (err error) {
	s := x.document.Schema
	if x.options.SchemaOnly {
		x.contents = &dialect.Contents{Tables: map[schema.Name]*dialect.Rows{}}
		for i := range s.Tables {
			x.contents.Tables[s.Tables[i].ID()] = noRows(&s.Tables[i])
		}
		return nil
	}
	if x.contents, err = source.Rows(ctx, s); err != nil {
		return err
	}
	if err := x.checkCarried(ctx); err != nil {
		return err
	}
	x.result.Skipped = x.contents.Skipped
	x.result.Notes = x.contents.Notes
	x.document.Sequences = x.contents.Sequences
	if len(x.contents.Masked) > 0 {
		x.document.Export = roundtrip.MaskedStamp(x.contents.Masked)
		return nil
	}
	// Without escapes some values read back as others, which the record would take for edits.
	identifier, ok := source.(dialect.Identifier)
	if !ok || x.options.NoRecord || x.options.Plain {
		return nil
	}
	identity, err := identifier.Identity(ctx)
	if len(identity) > 0 {
		x.document.Export = roundtrip.Stamp(identity)
		x.recorder = roundtrip.NewRecorder(s, x.out.Format.IsSpreadsheet())
	}
	return err
}

func noRows(table *schema.Table) *dialect.Rows {
	open := func(context.Context) (row.Reader, error) { return row.FromRows(nil), nil }
	return &dialect.Rows{Columns: output.WritableColumns(table), Open: open}
}

// checkCarried refuses the rows that a workbook has no sheet for: those of a virtual table, of a table with no columns,
// and of whatever cannot be read.
func (x *exporter) checkCarried(ctx context.Context) error {
	for _, unmanaged := range x.document.Schema.Unmanaged {
		if unmanaged.HoldsRows {
			return fmt.Errorf("the rows of %s cannot be read (%s); leave it out with --exclude %q",
				unmanaged.Table, unmanaged.What, unmanaged.Table.String())
		}
	}
	for _, name := range slices.SortedFunc(maps.Keys(x.contents.Tables), schema.Name.Compare) {
		rows := x.contents.Tables[name]
		if rows.Virtual == nil && len(rows.Columns) > 0 {
			continue
		}
		filled, err := hasRows(ctx, rows)
		if err != nil {
			return err
		}
		what := "has no column of its own"
		if rows.Virtual != nil {
			what = "is a virtual table"
		}
		if filled {
			return fmt.Errorf("%s %s, and a workbook cannot hold its rows; export to .sql, or leave it out with --exclude %q",
				name, what, name.String())
		}
	}
	return nil
}

func hasRows(ctx context.Context, rows *dialect.Rows) (bool, error) {
	reader, err := rows.Open(ctx)
	if err != nil {
		return false, err
	}
	defer reader.Close()
	var batch row.Batch
	for err == nil && batch.Len() == 0 {
		err = reader.Read(&batch)
	}
	if errors.Is(err, io.EOF) {
		return false, nil
	}
	return true, err
}
