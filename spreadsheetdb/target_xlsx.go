package spreadsheetdb

import (
	"context"
	"fmt"
	"slices"

	"github.com/schemactl/schemactl/base/atomicfile"
	"github.com/schemactl/schemactl/base/names"
	"github.com/schemactl/schemactl/row"
	"github.com/schemactl/schemactl/schema"
	"github.com/schemactl/schemactl/spreadsheetdb/internal/grid"
	"github.com/schemactl/schemactl/spreadsheetdb/internal/schemasheet"
	"github.com/schemactl/schemactl/spreadsheetdb/internal/xlsx"
)

// editSpreadsheet changes a copy of the workbook cell by cell.
func (s *saving) editSpreadsheet(ctx context.Context) (err error) {
	defer xlsx.Recover(&err)
	staged, err := atomicfile.Create(s.path, true)
	if err != nil {
		return err
	}
	defer staged.Discard()
	editor, err := xlsx.Edit(ctx, s.saved.book.files[0].Input, staged)
	if err != nil {
		return fmt.Errorf("%s: %w", s.path, err)
	}
	defer editor.Close()
	digests := map[*schema.Table]digest{}
	for _, table := range s.changed {
		e, err := s.readEdit(ctx, table)
		if err == nil && e.bindings == nil {
			err = s.writeNew(e, editor.WriteSheet)
		} else if err == nil {
			err = s.editTable(ctx, editor, e)
		}
		if err != nil {
			return err
		}
		digests[table] = e.digest
	}
	var gone []string
	for _, sheet := range s.dropped {
		gone = append(gone, sheet.Name)
	}
	if err := editor.RemoveSheets(gone); err != nil {
		return fmt.Errorf("%s: %w", s.path, err)
	}
	if s.redeclared {
		outline, rows := schemaSheet(&s.document, s.encoder)
		if err := editor.Replace(outline, row.FromRows(nil, rows...)); err != nil {
			return err
		}
	}
	if err := editor.Finish(); err != nil {
		return err
	}
	if err := readBack(ctx, staged.Name(), digests, editor.HasFormulas()); err != nil {
		return fmt.Errorf("%s: the changed workbook does not read back as it should; save it again in a spreadsheet program, and retry: %w", s.path, err)
	}
	if err := s.saved.checkUnchanged(); err != nil {
		return err
	}
	return staged.Commit()
}

// A cellEdit is a row with the columns of it that are to be written.
type cellEdit struct {
	line    int64
	values  []row.Value
	columns []int
}

type sheetEdit struct {
	rows    []cellEdit
	removed []int64
	last    int64
}

func (s *saving) editTable(ctx context.Context, editor *xlsx.Editor, e *tableEdit) error {
	edits := map[*binding]*sheetEdit{}
	for _, b := range e.bindings {
		edits[b] = &sheetEdit{last: max(b.header.line, 1)}
	}
	wasEscaped := s.document.Layouts[e.table.ID()].Escapes
	escaped := wasEscaped
	err := s.eachSaved(ctx, e, func(b *binding, line int64, before, after []row.Value) error {
		edit := edits[b]
		edit.last = line
		if after == nil {
			edit.removed = append(edit.removed, line)
			return nil
		}
		cells := cellEdit{line: line, values: after}
		for column, v := range after {
			var old row.Value
			if at := e.savedCell(b, column); at >= 0 {
				old = before[at]
			}
			if old != v && (old.IsNull() || v.IsNull() || old.String() != v.String() || (old.Kind() == row.Text) != (v.Kind() == row.Text)) {
				cells.columns, escaped = append(cells.columns, column), escaped || needsEscape(v)
			}
		}
		edit.rows, escaped = append(edit.rows, cells), escaped || isAllNull(after)
		return nil
	})
	if err != nil {
		return err
	}
	for _, values := range e.added {
		escaped = escaped || isAllNull(values) || slices.ContainsFunc(values, needsEscape)
	}
	e.outline.Escapes = escaped
	var sheets []string
	for i, b := range e.bindings {
		var added [][]row.Value
		if i == len(e.bindings)-1 {
			added = e.added
		}
		name, err := s.editSheet(editor, e, b, edits[b], added, escaped && !wasEscaped)
		if err != nil {
			return fmt.Errorf("%s: %w", s.path, err)
		}
		sheets = append(sheets, name)
	}
	s.relayout(e.table, func(layout *schemasheet.Layout) { layout.Sheets, layout.Escapes = sheets, escaped })
	return nil
}

func isAllNull(values []row.Value) bool { return (&grid.Outline{Escapes: true}).NeedsMarker(values) }

// looksEscaped reports whether text would be misread once its table has escapes.
func looksEscaped(v row.Value) bool { return v.Kind() == row.Text && grid.Unescape(v.Text()) != v }

// needsEscape reports whether only a table with escapes can hold the value.
func needsEscape(v row.Value) bool {
	return v.Kind() == row.Bytes || v.Kind() == row.Text && grid.Escape(v.Text(), grid.ForCells) != v.Text() && !looksEscaped(v)
}

// editSheet returns the name that the sheet ends with.
func (s *saving) editSheet(editor *xlsx.Editor, e *tableEdit, b *binding, edit *sheetEdit, added [][]row.Value, escapeOld bool) (string, error) {
	sheet, err := editor.Sheet(b.sheet.Name, e.outline, max(b.header.line, 1), edit.last)
	if err != nil {
		return "", err
	}
	cells, dropped := e.cellsIn(b, sheet.Width())
	sheet.Bind(cells)
	for column, cell := range cells {
		name := e.outline.Columns[column].Name
		if cell > len(b.header.names) || names.Fold(b.header.names[cell-1]) != names.Fold(name) {
			sheet.SetHeader(column)
		}
	}
	for _, r := range edit.rows {
		for column, v := range r.values {
			untyped := e.outline.Columns[column].Type.Kind == schema.Other
			if slices.Contains(r.columns, column) || escapeOld && (looksEscaped(v) || untyped && grid.MarkUntyped(v) != v) {
				sheet.Set(r.line, column, v)
			}
		}
		sheet.MarkIfBlank(r.line, r.values)
	}
	sheet.Append(added)
	sheet.Remove(edit.removed, dropped)
	if e.Saved.ID() != e.table.ID() {
		sheet.Rename(s.namer.name(e.table.ID().String()))
	}
	return sheet.Done()
}
