package book

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/schemactl/schemactl/dialect"
	"github.com/schemactl/schemactl/row"
	"github.com/schemactl/schemactl/schema"
	"github.com/schemactl/schemactl/spreadsheetdb/internal/layout"
	"github.com/schemactl/schemactl/spreadsheetdb/internal/reserved"
	"github.com/schemactl/schemactl/spreadsheetdb/internal/roundtrip"
	"github.com/schemactl/schemactl/spreadsheetdb/internal/survey"
)

// Binding ties the columns of a table to those of one of its sheets.
type Binding struct {
	Sheet *Sheet
	// Columns names the table's columns that the sheet fills, in the table's order, and Cells holds the sheet's column
	// for each, from 1.
	Columns []string
	Cells   []int

	view *view
	// own is the table as the workbook's `__schema` declares it, or nil.
	own *schema.Table
}

// Layout says where the table is on the sheet.
func (b *Binding) Layout() *layout.Table { return b.view.Table }

// Survey returns what all the rows hold.
func (b *Binding) Survey(ctx context.Context) (*survey.Survey, error) {
	return b.view.survey(ctx, false)
}

func (b *Binding) add(column string, cell int) {
	b.Columns = append(b.Columns, column)
	b.Cells = append(b.Cells, cell)
}

func (b *Binding) origin() *row.Origin {
	origin := &row.Origin{File: b.Sheet.File, Sheet: b.Sheet.Name}
	if b.Sheet.HasGrid() {
		origin.Cells = b.Cells
	}
	return origin
}

// Rows matches sheets to the tables of want, and headers to their columns, whatever their case, surrounding spaces and
// Unicode form. Serial numbers and local ways to write numbers and dates are read for the wanted types; other values
// come as they are stored, for [row.To] to convert.
func (b *Book) Rows(ctx context.Context, want *schema.Schema) (*dialect.Contents, error) {
	located, skipped, err := b.Locate(ctx, want)
	if err != nil {
		return nil, err
	}
	c, err := b.load(ctx)
	if err != nil {
		return nil, err
	}
	contents := &dialect.Contents{Tables: make(map[schema.Name]*dialect.Rows, len(located)), Skipped: skipped}
	if c.declared != nil {
		contents.Sequences = maps.Clone(c.declared.Sequences)
		if len(c.declared.Export) > 0 {
			contents.Exports = []dialect.Export{{File: b.Name, Masked: roundtrip.MaskedOrigin(c.declared.Export), Edits: c.edits}}
		}
	}
	for i := range want.Tables {
		table := &want.Tables[i]
		bindings := located[table.ID()]
		if bindings == nil {
			continue
		}
		rows := &dialect.Rows{Columns: bindings[0].Columns, Counter: c.layout(table.ID()).Counter}
		kinds := kindsOf(table, rows.Columns)
		for _, binding := range bindings {
			rows.Size += binding.Sheet.Size
			contents.Notes = append(contents.Notes, binding.notes(table.ID(), kinds)...)
		}
		rows.Open = func(ctx context.Context) (row.Reader, error) { return newRowReader(ctx, bindings, kinds), nil }
		contents.Tables[table.ID()] = rows
	}
	return contents, nil
}

// kindsOf returns the kinds of some columns, which are in the table's order.
func kindsOf(table *schema.Table, columns []string) []schema.Kind {
	kinds := make([]schema.Kind, 0, len(columns))
	for i := range table.Columns {
		if column := &table.Columns[i]; len(kinds) < len(columns) && column.Name == columns[len(kinds)] {
			kinds = append(kinds, column.Type.Kind)
		}
	}
	return kinds
}

// edits returns a source of what has been edited since the export, or nil if that was from another database.
func (c *contents) edits(ctx context.Context, target dialect.Merge) (dialect.Source, error) {
	file := roundtrip.File{Name: c.book.Name, Source: c.book, Stamp: c.declared.Export}
	if at := slices.IndexFunc(c.all, func(s *Sheet) bool { return s.Name == reserved.Record }); at >= 0 {
		file.Record = c.all[at].Sheet
	}
	edits, err := roundtrip.Merge(ctx, file, target)
	if edits == nil {
		return nil, err
	}
	return edits, nil
}

// notes tells of what a user would otherwise find out from a wrong sum: inferred columns that are text although they
// look like numbers or dates, and totals among the rows.
func (b *Binding) notes(table schema.Name, kinds []schema.Kind) schema.Notes {
	var notes schema.Notes
	for i, kind := range kinds {
		if b.view.inference == nil || !kind.IsText() {
			continue
		}
		if why := b.view.inference.WhyText(b.Cells[i] - 1); why != "" {
			notes = append(notes, schema.ReadAsText.OnColumn(table, b.Columns[i], "read as text: %s", why))
		}
	}
	if lines := b.view.Subtotals; lines != nil && !b.view.KeepsTotal {
		notes = append(notes, schema.Remark.OnTable(table,
			"rows that are labelled as totals, and are not one last sum of the others, are loaded as data (%s)",
			"row "+strings.ReplaceAll(strings.Trim(fmt.Sprint(lines), "[]"), " ", ", ")))
	}
	return notes
}
