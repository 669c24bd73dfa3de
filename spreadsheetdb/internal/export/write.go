package export

import (
	"context"
	"errors"

	"github.com/schemactl/schemactl/dialect"
	"github.com/schemactl/schemactl/row"
	"github.com/schemactl/schemactl/schema"
	"github.com/schemactl/schemactl/spreadsheetdb/internal/files"
	"github.com/schemactl/schemactl/spreadsheetdb/internal/grid"
	"github.com/schemactl/schemactl/spreadsheetdb/internal/output"
	"github.com/schemactl/schemactl/spreadsheetdb/internal/roundtrip"
	"github.com/schemactl/schemactl/spreadsheetdb/internal/schemasheet"
)

// outline names and describes the sheet of each table that has one.
func (x *exporter) outline() map[schema.Name]*grid.Outline {
	s := x.document.Schema
	tables := make([]string, len(s.Tables))
	for i := range s.Tables {
		tables[i] = s.Tables[i].ID().String()
	}
	namer := output.NewNamer(x.out.Format)
	outlines := map[schema.Name]*grid.Outline{}
	x.document.Layouts = map[schema.Name]schemasheet.Layout{}
	for i, sheet := range namer.NameAll(tables) {
		table := &s.Tables[i]
		if x.out.HoldsOneTable() {
			sheet = files.ParseName(x.out.Path).Stem
			if x.contents.Tables[table.ID()] == nil {
				x.contents.Tables[table.ID()] = noRows(table)
			}
		}
		rows := x.contents.Tables[table.ID()]
		if rows == nil || len(rows.Columns) == 0 {
			continue
		}
		outline := output.OutlineOf(table, rows.Columns, sheet)
		outline.Escapes = !x.options.Plain && !x.out.Format.Typed
		layout := schemasheet.Layout{Escapes: outline.Escapes, Counter: rows.Counter}
		if sheet != tables[i] {
			layout.Sheets = []string{sheet}
		}
		outline.Continue = func() string {
			if layout.Sheets == nil {
				layout.Sheets = []string{sheet}
			}
			layout.Sheets = append(layout.Sheets, namer.Name(tables[i]))
			x.document.Layouts[table.ID()] = layout
			return layout.Sheets[len(layout.Sheets)-1]
		}
		x.document.Layouts[table.ID()] = layout
		outlines[table.ID()] = outline
		x.size += rows.Size
	}
	output.LinkLookups(s, outlines)
	return outlines
}

// write writes all the sheets, and commits them.
func (x *exporter) write(ctx context.Context) error {
	outlines := x.outline()
	// A spreadsheet opens on its first sheet, and its tables may yet need more sheets.
	schemaLast := x.out.Format.IsSpreadsheet()
	if !schemaLast {
		if err := x.out.WriteSchema(&x.document); err != nil {
			return err
		}
	}
	var problems row.Problems
	if err := x.writeTables(ctx, outlines, &problems); err != nil {
		return err
	}
	if schemaLast {
		if err := grid.Collect(&problems, x.out.WriteSchema(&x.document)); err != nil {
			return err
		}
	}
	if err := errors.Join(problems.Err(), ctx.Err()); err != nil {
		return err
	}
	if err := x.writeRecord(); err != nil {
		return err
	}
	return Commit(ctx, x.out)
}

func (x *exporter) writeRecord() error {
	if x.recorder == nil {
		return nil
	}
	record, err := x.recorder.Rows()
	if err != nil {
		return err
	}
	return x.out.WriteSheet(&grid.Outline{Name: roundtrip.Sheet, Columns: grid.TextColumns(roundtrip.Header), Hidden: true}, record)
}

// writeTables goes on past bad cells, to gather them all.
func (x *exporter) writeTables(ctx context.Context, outlines map[schema.Name]*grid.Outline, problems *row.Problems) error {
	var tables []*schema.Table
	var sources []dialect.Opener
	for i := range x.document.Schema.Tables {
		if table := &x.document.Schema.Tables[i]; outlines[table.ID()] != nil {
			tables = append(tables, table)
			sources = append(sources, x.contents.Tables[table.ID()].Open)
		}
	}
	queue := newTableQueue(ctx, sources)
	defer queue.close()
	if x.recorder != nil {
		queue = x.recorded(ctx, tables, queue)
		defer queue.close()
	}
	for _, table := range tables {
		if err := grid.Collect(problems, x.writeTable(ctx, table, outlines[table.ID()], queue.next())); err != nil {
			return err
		}
	}
	return nil
}

// recorded hashes the rows on a goroutine between the reading and the writing, since either may be the slower.
func (x *exporter) recorded(ctx context.Context, tables []*schema.Table, read *tableQueue) *tableQueue {
	sources := make([]dialect.Opener, len(tables))
	for i, table := range tables {
		columns := x.contents.Tables[table.ID()].Columns
		sources[i] = func(context.Context) (row.Reader, error) { return x.recorder.Watch(table, columns, read.next()), nil }
	}
	return newTableQueue(ctx, sources)
}

func (x *exporter) writeTable(ctx context.Context, table *schema.Table, outline *grid.Outline, rows row.Reader) error {
	source := x.contents.Tables[table.ID()]
	written := Table{Name: table.ID().String()}
	err := x.out.WriteSheet(outline, row.Map(rows, func(batch *row.Batch) error {
		written.Rows += int64(batch.Len())
		if x.options.Progress != nil {
			done := (float64(x.sizeDone) + batch.Progress*float64(source.Size)) / float64(max(x.size, 1))
			x.options.Progress("writing "+written.Name, x.rows+written.Rows, min(done, 1))
		}
		return ctx.Err()
	}))
	written.Sheets = x.document.Layouts[table.ID()].Sheets
	x.rows += written.Rows
	x.sizeDone += source.Size
	x.result.Tables = append(x.result.Tables, written)
	return err
}
