package spreadsheetdb

import (
	"context"
	"maps"
	"slices"

	"github.com/schemactl/schemactl/base/names"
	"github.com/schemactl/schemactl/row"
	"github.com/schemactl/schemactl/schema"
	"github.com/schemactl/schemactl/spreadsheetdb/internal/grid"
	"github.com/schemactl/schemactl/spreadsheetdb/internal/schemasheet"
	"github.com/schemactl/schemactl/spreadsheetdb/internal/stage"
)

// A saving is the writing of a transaction's changes to a workbook that exists.
type saving struct {
	*targetTx
	encoder encoder
	namer   *sheetNamer
	// document is the new `__schema`, and redeclared is set if it has to be written.
	document   schemasheet.Document
	redeclared bool
	changed    []*schema.Table
	// dropped holds the sheets of the tables that are gone.
	dropped []*sheet
}

func (tx *targetTx) save(ctx context.Context) error {
	s := &saving{targetTx: tx, redeclared: tx.stage.Reshaped}
	for i := range tx.stage.Schema.Tables {
		if table := &tx.stage.Schema.Tables[i]; tx.stage.Table(table.ID()).Changed {
			s.changed = append(s.changed, table)
		}
	}
	if s.changed == nil && !s.redeclared {
		return nil
	}
	if tx.saved.book == nil {
		if len(tx.stage.Schema.Tables) != 1 && !isFolder(tx.path) {
			if e, _ := encoderOf(tx.path); e.OneSheet {
				return errOneTable(tx.path, len(tx.stage.Schema.Tables))
			}
		}
		_, err := Export(ctx, tx, tx.path, ExportOptions{Force: isFolder(tx.path)})
		return err
	}
	if err := s.prepare(ctx); err != nil {
		return err
	}
	if s.encoder.IsSpreadsheet() {
		return s.editSpreadsheet(ctx)
	}
	return s.rewriteText(ctx)
}

func (s *saving) prepare(ctx context.Context) error {
	// An xlsm file has no encoder of its own, and needs only the format.
	s.encoder, _ = encoderOf(s.saved.book.files[0].Name)
	for _, table := range s.stage.Dropped {
		bindings, err := s.saved.sheetsOf(ctx, table)
		if err != nil {
			return err
		}
		for _, b := range bindings {
			s.dropped = append(s.dropped, b.sheet)
		}
	}
	sheets, err := s.saved.book.sheets(ctx)
	s.namer = newSheetNamer(s.encoder)
	for _, existing := range sheets {
		s.namer.take(existing.Name)
	}
	s.declare()
	return err
}

// declare starts the new `__schema`. Where there was none, it declares only the
// tables that the run has to do with, and leaves the other sheets their own.
func (s *saving) declare() {
	old := &s.saved.document
	s.document = schemasheet.Document{Schema: s.stage.Schema.Clone(), Export: old.Export, Sequences: s.allSequences()}
	s.redeclared = s.redeclared || !maps.Equal(s.document.Sequences, old.Sequences)
	if s.saved.inferred {
		s.document.Schema.Tables = slices.DeleteFunc(s.document.Schema.Tables, func(t schema.Table) bool { return !s.stage.Table(t.ID()).Concerned() })
		stateEverything(s.document.Schema)
	}
	s.document.Layouts = map[schema.Name]schemasheet.Layout{}
	for i := range s.document.Schema.Tables {
		name := s.document.Schema.Tables[i].ID()
		if saved := s.stage.Table(name).Saved; saved != nil {
			s.document.Layouts[name] = old.Layouts[saved.ID()]
		}
	}
}

// relayout changes how `__schema` says that a table is stored.
func (s *saving) relayout(table *schema.Table, change func(*schemasheet.Layout)) {
	old := s.document.Layouts[table.ID()]
	layout := old
	change(&layout)
	if len(layout.Sheets) == 1 && names.Fold(layout.Sheets[0]) == names.Fold(table.ID().String()) && !slices.Equal(layout.Sheets, old.Sheets) {
		layout.Sheets = nil
	}
	s.document.Layouts[table.ID()] = layout
	s.redeclared = s.redeclared || layout.Escapes != old.Escapes || layout.Counter != old.Counter || !slices.Equal(layout.Sheets, old.Sheets)
}

// A tableEdit is what a table's sheets are to hold. It is all in memory.
type tableEdit struct {
	table *schema.Table
	*stage.Table
	outline  *grid.Outline
	bindings []*binding
	// kept holds each saved row as it is now, in their order, or nil if it is gone.
	kept   [][]row.Value
	added  [][]row.Value
	digest digest
}

// savedCell returns where a column is in a batch of a sheet's saved rows, or -1.
func (e *tableEdit) savedCell(b *binding, column int) int {
	saved, ok := e.SavedColumns[e.outline.Columns[column].Name]
	if !ok {
		return -1
	}
	return slices.Index(b.columns, saved)
}

// cellsIn returns the column of a sheet, from 1, for each of the table's, with
// new ones after its width; and the sheet's columns that are dropped.
func (e *tableEdit) cellsIn(b *binding, width int) (cells, dropped []int) {
	if b.header.empty {
		b = &binding{header: b.header}
	}
	for column := range e.outline.Columns {
		if at := e.savedCell(b, column); at >= 0 {
			cells = append(cells, b.cells[at])
		} else {
			width++
			cells = append(cells, width)
		}
	}
	return cells, slices.DeleteFunc(slices.Clone(b.cells), func(cell int) bool { return slices.Contains(cells, cell) })
}

func (s *saving) readEdit(ctx context.Context, table *schema.Table) (_ *tableEdit, err error) {
	columns := writableColumns(table)
	e := &tableEdit{table: table, Table: s.stage.Table(table.ID()), outline: outlineOf(table, columns, "")}
	if e.bindings, err = s.saved.sheetsOf(ctx, e.Saved); err != nil {
		return nil, err
	}
	source, err := s.stage.Rows(ctx, table, columns, true)
	if err != nil {
		return nil, err
	}
	rows, err := source.Open(ctx)
	if err != nil {
		return nil, err
	}
	id := slices.IndexFunc(columns, func(name string) bool { return table.Column(name).AutoIncrement })
	var highest int64
	err = row.Each(rows, func(batch *row.Batch) error {
		for i := range batch.Len() {
			values, number := slices.Clone(batch.Row(i)[:len(columns)]), batch.Row(i)[len(columns)]
			e.digest.add(values)
			if id >= 0 {
				highest = max(highest, values[id].Int())
			}
			if number.IsNull() {
				e.added = append(e.added, values)
				continue
			}
			e.kept = append(e.kept, make([][]row.Value, max(int(number.Int())-len(e.kept), 0))...)
			e.kept[number.Int()-1] = values
		}
		return nil
	})
	// The rows say how far the counter is, unless the highest have been deleted.
	if id >= 0 && source.Counter > highest {
		s.relayout(table, func(layout *schemasheet.Layout) { layout.Counter = source.Counter })
	}
	return e, err
}

// eachSaved calls do with each saved row: its sheet and line, its values, and
// those that it is to have, or nil if it is to go. A row that was deleted and
// added again, as a mirror does to a table with no key, stays where it is.
func (s *saving) eachSaved(ctx context.Context, e *tableEdit, do func(b *binding, line int64, before, after []row.Value) error) error {
	if e.bindings == nil {
		return nil
	}
	source, err := s.saved.Rows(ctx, e.Saved)
	if err != nil {
		return err
	}
	rows, err := source.Open(ctx)
	if err != nil {
		return err
	}
	again, number := e.addedByText(), 0
	err = row.Each(stage.Typed(rows, e.Saved, source.Columns), func(batch *row.Batch) error {
		b := e.bindings[max(slices.IndexFunc(e.bindings, func(b *binding) bool { return b.sheet.Name == batch.Origin.Sheet }), 0)]
		for i, line := range batch.Lines {
			var after []row.Value
			if number++; number <= len(e.kept) {
				after = e.kept[number-1]
			}
			if after == nil && again != nil {
				text := rowText(batch.Row(i))
				if same := again[text]; len(same) > 0 {
					after, e.added[same[0]], again[text] = e.added[same[0]], nil, same[1:]
				}
			}
			if err := do(b, line, batch.Row(i), after); err != nil {
				return err
			}
		}
		return nil
	})
	e.added = slices.DeleteFunc(e.added, func(values []row.Value) bool { return values == nil })
	return err
}

// addedByText indexes the added rows of a table with no key.
func (e *tableEdit) addedByText() map[string][]int {
	if len(e.table.PrimaryKey) > 0 {
		return nil
	}
	index := map[string][]int{}
	for i, values := range e.added {
		index[rowText(values)] = append(index[rowText(values)], i)
	}
	return index
}

func rowText(values []row.Value) string {
	var text []byte
	for _, v := range values {
		text = append(v.Append(append(text, byte(v.Kind()))), 0)
	}
	return string(text)
}

// writeNew writes a table that has no sheet yet.
func (s *saving) writeNew(e *tableEdit, write func(*grid.Outline, row.Reader) error) error {
	if e.outline.Name == "" {
		e.outline.Name = s.namer.name(e.table.ID().String())
	}
	sheets := []string{e.outline.Name}
	e.outline.Continue = func() string {
		sheets = append(sheets, s.namer.name(e.table.ID().String()))
		return sheets[len(sheets)-1]
	}
	err := write(e.outline, row.FromRows(&row.Origin{Sheet: e.outline.Name}, e.added...))
	s.relayout(e.table, func(layout *schemasheet.Layout) { layout.Sheets, layout.Escapes = sheets, true })
	return err
}
