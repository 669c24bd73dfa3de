package spreadsheetdb

import (
	"context"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"slices"

	"github.com/schemactl/schemactl/internal/names"
	"github.com/schemactl/schemactl/row"
	"github.com/schemactl/schemactl/schema"
	"github.com/schemactl/schemactl/spreadsheetdb/internal/grid"
	"github.com/schemactl/schemactl/spreadsheetdb/internal/schemasheet"
)

func errOneTable(path string, tables int) error {
	return fmt.Errorf("%s holds one table, and would have %s; choose one with --include, or use a folder", path, names.Number(tables))
}

// A keeper is a writer that can carry over the parts of an older file as they are.
type keeper interface {
	Keep(old io.Reader, bare string, gone func(sheet string) bool) error
}

// rewriteText writes the sheets that have changed anew, and keeps the others.
func (s *saving) rewriteText(ctx context.Context) error {
	format := ""
	if isFolder(s.path) {
		format = s.encoder.extension[1:]
	}
	out, err := newOutput(s.path, format, true)
	if err != nil {
		return err
	}
	defer out.discard()
	if tables := len(s.stage.Schema.Tables); out.holdsOneTable() && tables != 1 {
		return errOneTable(s.path, tables)
	}
	replaced, err := s.replacedSheets(ctx, out)
	if err != nil {
		return err
	}
	if err := s.keepOthers(ctx, out, replaced); err != nil {
		return err
	}
	for _, table := range s.changed {
		if err := s.rewriteTable(ctx, out, table); err != nil {
			return err
		}
	}
	// A file of several sheets has not kept its old `__schema`.
	if s.redeclared || !out.single {
		outline, rows := schemaSheet(&s.document, s.encoder)
		if err := out.writeReserved(outline, row.FromRows(nil, rows...)); err != nil {
			return err
		}
	}
	if err := s.saved.checkUnchanged(); err != nil {
		return err
	}
	return out.commit(func(name string) bool {
		_, stem, _ := formatOf(name)
		return s.redeclared && stem == schemasheet.Name ||
			slices.ContainsFunc(replaced, func(old *sheet) bool { return filepath.Base(old.File) == name })
	})
}

func (s *saving) replacedSheets(ctx context.Context, out *output) ([]*sheet, error) {
	if out.holdsOneTable() && s.changed == nil {
		// The rows stay as they are, and only the schema beside them is written.
		out.files[0].discard()
		out.files = nil
	}
	replaced := slices.Clone(s.dropped)
	for _, table := range s.changed {
		bindings, err := s.saved.sheetsOf(ctx, s.stage.Table(table.ID()).Saved)
		if err != nil {
			return nil, err
		}
		for _, b := range bindings {
			replaced = append(replaced, b.sheet)
		}
	}
	return replaced, nil
}

// keepOthers carries over what a file of several sheets holds besides those.
func (s *saving) keepOthers(ctx context.Context, out *output, replaced []*sheet) error {
	if out.single {
		return nil
	}
	old, err := s.saved.book.files[0].Text(ctx)
	if err != nil {
		return err
	}
	defer old.Close()
	sheets, err := s.saved.book.sheets(ctx)
	if err != nil {
		return err
	}
	gone := func(name string) bool {
		return names.Fold(name) == schemasheet.Name || slices.ContainsFunc(replaced, func(r *sheet) bool { return r.Name == name })
	}
	bare := ""
	if len(sheets) == 1 && sheets[0].Nameless {
		bare = sheets[0].Name
	}
	if err := out.files[0].Writer.(keeper).Keep(old, bare, gone); err != nil {
		return fmt.Errorf("%s: %w", s.path, err)
	}
	return nil
}

func (s *saving) rewriteTable(ctx context.Context, out *output, table *schema.Table) error {
	e, err := s.readEdit(ctx, table)
	if err != nil {
		return err
	}
	if e.bindings == nil {
		if out.holdsOneTable() {
			_, e.outline.Name, _ = formatOf(s.path)
			if sheets, err := s.saved.book.sheets(ctx); err != nil || len(s.dropped) == 0 && len(sheets) > 0 {
				return errors.Join(err, fmt.Errorf("%s holds other rows than those of %s", s.path, table.ID()))
			}
		}
		return s.writeNew(e, out.write)
	}
	after := map[*binding]map[int64][]row.Value{}
	for _, b := range e.bindings {
		after[b] = map[int64][]row.Value{}
	}
	err = s.eachSaved(ctx, e, func(b *binding, line int64, _, values []row.Value) error {
		after[b][line] = values
		return nil
	})
	var sheets []string
	for i := 0; i < len(e.bindings) && err == nil; i++ {
		b := e.bindings[i]
		r := rewriting{edit: e, binding: b, after: after[b], name: b.sheet.Name}
		if i == len(e.bindings)-1 {
			r.added = e.added
		}
		if e.Saved.ID() != table.ID() && !out.holdsOneTable() {
			r.name = s.namer.name(table.ID().String())
		}
		sheets, err = append(sheets, r.name), r.write(ctx, out)
	}
	s.relayout(table, func(layout *schemasheet.Layout) { layout.Sheets, layout.Escapes = sheets, true })
	return err
}

// A rewriting is one text sheet with its new rows. The columns that are not the
// table's keep their cells, and a CSV file its title and semicolons.
type rewriting struct {
	edit *tableEdit
	*binding
	name  string
	after map[int64][]row.Value
	added [][]row.Value
}

func (r *rewriting) write(ctx context.Context, out *output) error {
	var title, rows [][]row.Value
	var lines []int64
	width := len(r.header.names)
	_, err := r.sheet.each(ctx, func(line int64, cells []row.Value) (bool, error) {
		if values, known := r.after[line]; line < r.header.line {
			title = append(title, slices.Clone(cells))
		} else if line > r.header.line && (values != nil || !known) {
			rows, lines = append(rows, slices.Clone(cells)), append(lines, line)
			for at := len(cells); at > width; at-- {
				if !cells[at-1].IsNull() {
					width = at
				}
			}
		}
		return true, nil
	})
	if err != nil {
		return err
	}
	cells, dropped := r.edit.cellsIn(r.binding, width)
	outline, medium := r.outline(cells, max(width, slices.Max(cells))), grid.ForRecords
	if r.sheet.Shape == grid.Fields {
		medium = grid.ForCSV
	}
	rows = append(rows, make([][]row.Value, len(r.added))...)
	for i := range rows {
		var values []row.Value
		if i < len(lines) {
			values = r.after[lines[i]]
		} else {
			values = r.added[i-len(lines)]
		}
		rows[i] = append(rows[i], make([]row.Value, max(len(outline.Columns)-len(rows[i]), 0))...)[:len(outline.Columns)]
		for column, v := range values {
			if medium == grid.ForCSV && r.edit.outline.Columns[column].Type.Kind == schema.Other {
				v = grid.MarkUntyped(v)
			}
			if v.Kind() == row.Text || v.Kind() == row.Float && !grid.IsLiteral(v) {
				v = row.NewText(grid.Escape(v.String(), medium))
			}
			rows[i][cells[column]-1] = v
		}
		if values != nil && isAllNull(values) && medium == grid.ForCSV {
			rows[i][cells[0]-1] = row.NewText(grid.NullMarker)
		}
		rows[i] = without(rows[i], dropped)
	}
	for column, cell := range cells {
		outline.Columns[cell-1].Name = grid.Escape(outline.Columns[cell-1].Name, medium)
		outline.Columns[cell-1].Type = r.edit.outline.Columns[column].Type
	}
	outline.Columns, outline.Title = without(outline.Columns, dropped), title
	return out.writeAs(r.encoder(), outline, row.FromRows(nil, rows...))
}

// outline has the sheet's headers as they are spelled, with the new and renamed ones.
func (r *rewriting) outline(cells []int, width int) *grid.Outline {
	headers := append(slices.Clone(r.header.names), make([]string, width-len(r.header.names))...)
	for column, cell := range cells {
		if name := r.edit.outline.Columns[column].Name; names.Fold(headers[cell-1]) != names.Fold(name) {
			headers[cell-1] = name
		}
	}
	outline := &grid.Outline{Name: r.name, Columns: grid.TextColumns(headers...), Nest: true}
	for i := range outline.Columns {
		outline.Columns[i].Type.Kind = schema.JSON // the reader has made text of any nested value
	}
	return outline
}

func (r *rewriting) encoder() encoder {
	e, _ := encoderOf(r.sheet.File) // it has been read, so its format is known
	if r.sheet.Semicolons {
		e.newWriter = delimiting(';')
	}
	return e
}

// without removes some columns, numbered from 1.
func without[T any](cells []T, columns []int) []T {
	kept := cells[:0]
	for i, cell := range cells {
		if !slices.Contains(columns, i+1) {
			kept = append(kept, cell)
		}
	}
	return kept
}
