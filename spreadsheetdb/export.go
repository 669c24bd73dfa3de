package spreadsheetdb

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/schemactl/schemactl/base/names"
	"github.com/schemactl/schemactl/dialect"
	"github.com/schemactl/schemactl/row"
	"github.com/schemactl/schemactl/schema"
	"github.com/schemactl/schemactl/spreadsheetdb/internal/grid"
	"github.com/schemactl/schemactl/spreadsheetdb/internal/roundtrip"
	"github.com/schemactl/schemactl/spreadsheetdb/internal/schemasheet"
)

// ExportOptions adjust an [Export]. The zero value writes everything, and
// replaces nothing.
type ExportOptions struct {
	// Format is csv by default. A text format may have .gz or .zst after it.
	Format string `group:"output" help:"The <FORMAT> of a folder's files, such as csv, jsonl or csv.gz."`

	SchemaOnly bool `group:"output" help:"Write headers and no rows: a template."`

	// Without Force, a path that exists is an error which wraps [io/fs.ErrExist].
	Force bool `group:"output" help:"Replace what is at the path."`

	NoRecord bool `group:"output" help:"Leave out the record of where the rows came from, so that the file always loads whole."`

	// Progress, if set, is told what is being done, the rows written so far, and the part of the work that is over, from 0 to 1.
	Progress func(doing string, rows int64, done float64)
}

// Exported is what an [Export] wrote.
type Exported struct {
	Tables []ExportedTable `json:"tables"`
	// Skipped names the sheets and columns of a workbook that its schema lacks.
	Skipped []string     `json:"skipped,omitempty"`
	Notes   schema.Notes `json:"notes,omitempty"`
}

// ExportedTable is one table of an export.
type ExportedTable struct {
	Name string `json:"name"`
	Rows int64  `json:"rows"`
	// Sheets names the sheets of its rows, unless that is one with its own name.
	Sheets []string `json:"sheets,omitempty"`
}

// Export writes the source's schema and rows, from one snapshot, as a new
// workbook in the format that the path says. A path with no extension is a folder.
// The workbook appears whole or not at all, and the same source gives the same
// bytes. Values are written as the source gives them: to check a workbook's
// against its schema, wrap it in the sync package's Typed.
func Export(ctx context.Context, source dialect.Source, path string, options ExportOptions) (*Exported, error) {
	out, err := newOutput(path, options.Format, options.Force)
	if err != nil {
		return nil, err
	}
	defer out.discard()
	source, release, err := dialect.Snapshot(ctx, source)
	if err != nil {
		return nil, err
	}
	defer func() { _ = release() }() // it only read, and the outcome is settled
	x := &export{out: out, options: options}
	if x.document.Schema, err = source.Inspect(ctx); err != nil {
		return nil, err
	}
	stateEverything(x.document.Schema)
	if err := x.chooseTables(); err != nil {
		return nil, err
	}
	if err := x.open(ctx, source); err != nil {
		return nil, err
	}
	if x.recorder != nil {
		defer x.recorder.Close()
	}
	if err := x.write(ctx); err != nil {
		return nil, err
	}
	return &x.result, out.commit(obsoleteIn(ctx, out))
}

type export struct {
	out      *output
	options  ExportOptions
	document schemasheet.Document
	contents *dialect.Contents
	// recorder is nil unless the source is a database that can be recognised.
	recorder *roundtrip.Recorder
	result   Exported
	// rows and sizeDone count what has been written, and size all that there is.
	rows, sizeDone, size int64
}

// chooseTables keeps, for a file of one sheet, the table that it is named after.
func (x *export) chooseTables() error {
	s := x.document.Schema
	if !x.out.holdsOneTable() {
		return nil
	}
	_, stem, _ := formatOf(x.out.path)
	if len(s.Tables) != 1 {
		at := slices.IndexFunc(s.Tables, func(t schema.Table) bool { return t.ID().String() == stem })
		if at < 0 {
			at = slices.IndexFunc(s.Tables, func(t schema.Table) bool { return names.Fold(t.ID().String()) == names.Fold(stem) })
		}
		if at < 0 {
			return fmt.Errorf("%s holds one table, and the source has %s; name the file after one, choose one with --include, or export to a folder",
				x.out.path, names.Number(len(s.Tables)))
		}
		keepOneTable(s, at)
	}
	dropOutsideReferences(s)
	return nil
}

// open finds the rows, and starts the record of a database's.
func (x *export) open(ctx context.Context, source dialect.Source) (err error) {
	s := x.document.Schema
	if x.options.SchemaOnly {
		x.contents = &dialect.Contents{Tables: map[schema.Name]*dialect.Rows{}}
		for i := range s.Tables {
			x.contents.Tables[s.Tables[i].ID()] = &dialect.Rows{Columns: writableColumns(&s.Tables[i]), Open: noRows}
		}
		return nil
	}
	if x.contents, err = source.Rows(ctx, s); err != nil {
		return err
	}
	x.result.Skipped, x.result.Notes = x.contents.Skipped, x.contents.Notes
	x.document.Sequences = x.contents.Sequences
	identifier, ok := source.(dialect.Identifier)
	if !ok || x.options.NoRecord {
		return nil
	}
	identity, err := identifier.Identity(ctx)
	if len(identity) > 0 {
		x.document.Export, x.recorder = roundtrip.Stamp(identity), roundtrip.NewRecorder(s, x.out.IsSpreadsheet())
	}
	return err
}

func noRows(context.Context) (row.Reader, error) { return row.FromRows(nil), nil }

// outline names and describes the sheet of each table that has one.
func (x *export) outline() map[schema.Name]*grid.Outline {
	s := x.document.Schema
	tables := make([]string, len(s.Tables))
	for i := range s.Tables {
		tables[i] = s.Tables[i].ID().String()
	}
	namer, outlines := newSheetNamer(x.out.encoder), map[schema.Name]*grid.Outline{}
	x.document.Layouts = map[schema.Name]schemasheet.Layout{}
	for i, sheet := range namer.nameAll(tables) {
		table := &s.Tables[i]
		rows := x.contents.Tables[table.ID()]
		if rows == nil && x.out.holdsOneTable() {
			rows = &dialect.Rows{Columns: writableColumns(table), Open: noRows}
			x.contents.Tables[table.ID()] = rows
		}
		if rows == nil || len(rows.Columns) == 0 {
			continue
		}
		if x.out.holdsOneTable() {
			_, sheet, _ = formatOf(x.out.path)
		}
		layout := schemasheet.Layout{Escapes: true, Counter: rows.Counter}
		if sheet != tables[i] {
			layout.Sheets = []string{sheet}
		}
		outline := outlineOf(table, rows.Columns, sheet)
		outline.Continue = func() string {
			if layout.Sheets == nil {
				layout.Sheets = []string{sheet}
			}
			layout.Sheets = append(layout.Sheets, namer.name(tables[i]))
			x.document.Layouts[table.ID()] = layout
			return layout.Sheets[len(layout.Sheets)-1]
		}
		x.document.Layouts[table.ID()], outlines[table.ID()] = layout, outline
		x.size += rows.Size
	}
	linkLookups(s, outlines)
	return outlines
}

func (x *export) write(ctx context.Context) error {
	outlines := x.outline()
	// A spreadsheet opens on its first sheet, and its tables may yet need more sheets.
	if !x.out.IsSpreadsheet() {
		if err := x.writeSchema(); err != nil {
			return err
		}
	}
	var problems row.Problems
	x.result.Tables = []ExportedTable{}
	for i := range x.document.Schema.Tables {
		table := &x.document.Schema.Tables[i]
		if outline := outlines[table.ID()]; outline != nil {
			if err := collect(&problems, x.writeTable(ctx, table, outline)); err != nil {
				return err
			}
		}
	}
	if x.out.IsSpreadsheet() {
		if err := collect(&problems, x.writeSchema()); err != nil {
			return err
		}
	}
	if err := errors.Join(problems.Err(), ctx.Err()); err != nil || x.recorder == nil {
		return err
	}
	record, err := x.recorder.Rows()
	if err != nil {
		return err
	}
	return x.out.writeReserved(&grid.Outline{Name: roundtrip.Sheet, Columns: grid.TextColumns(roundtrip.Header), Hidden: true}, record)
}

func (x *export) writeSchema() error {
	outline, rows := schemaSheet(&x.document, x.out.encoder)
	return x.out.writeReserved(outline, row.FromRows(nil, rows...))
}

func (x *export) writeTable(ctx context.Context, table *schema.Table, outline *grid.Outline) error {
	source := x.contents.Tables[table.ID()]
	rows, err := source.Open(ctx)
	if err != nil {
		return err
	}
	rows = row.Prefetch(rows)
	if x.recorder != nil {
		rows = x.recorder.Watch(table, source.Columns, rows)
	}
	written := ExportedTable{Name: table.ID().String()}
	err = x.out.write(outline, row.Map(rows, func(batch *row.Batch) error {
		written.Rows += int64(batch.Len())
		if x.options.Progress != nil {
			done := (float64(x.sizeDone) + batch.Progress*float64(source.Size)) / float64(max(x.size, 1))
			x.options.Progress("writing "+written.Name, x.rows+written.Rows, min(done, 1))
		}
		return ctx.Err()
	}))
	written.Sheets = x.document.Layouts[table.ID()].Sheets
	x.rows, x.sizeDone, x.result.Tables = x.rows+written.Rows, x.sizeDone+source.Size, append(x.result.Tables, written)
	return err
}
