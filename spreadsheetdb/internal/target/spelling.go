package target

import (
	"cmp"
	"context"
	"slices"

	"github.com/schemactl/schemactl/row"
	"github.com/schemactl/schemactl/schema"
	"github.com/schemactl/schemactl/spreadsheetdb/internal/book"
	"github.com/schemactl/schemactl/spreadsheetdb/internal/grid"
	"github.com/schemactl/schemactl/spreadsheetdb/internal/local"
	"github.com/schemactl/schemactl/spreadsheetdb/internal/reading"
	"github.com/schemactl/schemactl/spreadsheetdb/internal/schemasheet"
)

// chooseEscapes turns a table's escapes on only if a new value needs them. The old cells that would then be misread are
// written again.
func (e *tableEdit) chooseEscapes(edits []*grid.SheetEdit, wasEscaped bool) error {
	e.outline.Escapes = wasEscaped
	if wasEscaped {
		return nil
	}
	for i, edit := range edits {
		sheet := e.bindings[i].Sheet
		see := func(r *grid.RowEdit) error {
			isBlank := sheet.HasGrid() && !slices.ContainsFunc(r.Values, func(v row.Value) bool { return !v.IsNull() })
			needsEscape := func(column int) bool { return e.needsEscape(sheet, column, r.Values[column]) }
			e.outline.Escapes = e.outline.Escapes || isBlank || slices.ContainsFunc(r.Columns, needsEscape)
			return nil
		}
		if err := cmp.Or(edit.Changed.Each(see), edit.Added.Each(see)); err != nil {
			return err
		}
	}
	if !e.outline.Escapes {
		return nil
	}
	for i, edit := range edits {
		err := edit.Changed.Keep(func(r *grid.RowEdit) bool {
			e.escapeOld(r, e.bindings[i].Sheet)
			return true
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// needsEscape reports whether only a table with escapes can hold a value.
func (e *tableEdit) needsEscape(sheet *book.Sheet, column int, v row.Value) bool {
	if v.Kind() == row.Text {
		return grid.Escape(v.Text(), sheet.Source.Format.Medium) != v.Text() && !looksEscaped(v)
	}
	return v.Kind() == row.Bytes || !v.IsNull() && e.isUntyped(column) && sheet.Shape == grid.Fields
}

func (e *tableEdit) isUntyped(column int) bool {
	return e.outline.Columns[column].Type.Kind == schema.Other
}

// looksEscaped reports whether text would be misread once its table has escapes.
func looksEscaped(v row.Value) bool { return v.Kind() == row.Text && grid.Unescape(v.Text()) != v }

// escapesMatter reports whether a row may have to be written although it stays the same: it is blank without its marker,
// or would be misread if the table's escapes were turned on.
func (e *tableEdit) escapesMatter(values []row.Value) bool {
	blank := true
	for column, v := range values {
		if looksEscaped(v) || e.isUntyped(column) && grid.MarkUntyped(v) != v {
			return true
		}
		blank = blank && v.IsNull()
	}
	return blank
}

func (e *tableEdit) escapeOld(r *grid.RowEdit, sheet *book.Sheet) {
	for column, v := range r.Values {
		misread := looksEscaped(v) || sheet.HasGrid() && e.isUntyped(column) && grid.MarkUntyped(v) != v
		if misread && !slices.Contains(r.Columns, column) {
			r.Columns = append(r.Columns, column)
		}
	}
}

// keepStyles has new numbers written with the decimal mark of their columns. Where the old cells of a column are read
// by a mark or a date order that only some of them show, and those may go, it stores that in `__schema`.
func (s *saving) keepStyles(ctx context.Context, e *tableEdit, b *book.Binding, edit *grid.SheetEdit) error {
	edit.Commas = make([]bool, len(edit.Cells))
	isLocal := func(c grid.Column) bool { return c.Type.Kind.IsNumber() || c.Type.Kind.IsTemporal() }
	if b.Layout().Empty || b.Sheet.Types != nil || !slices.ContainsFunc(e.outline.Columns, isLocal) {
		return nil
	}
	changed := make([]bool, len(edit.Cells))
	err := edit.Changed.Each(func(r *grid.RowEdit) error {
		for _, column := range r.Columns {
			changed[column] = isLocal(e.outline.Columns[column])
		}
		return nil
	})
	if err != nil {
		return err
	}
	if !slices.Contains(changed, true) && edit.Removed == nil && (edit.Added.Len() == 0 || b.Sheet.Shape != grid.Fields) {
		return nil
	}
	seen, err := b.Survey(ctx)
	if err != nil {
		return err
	}
	for column, cell := range edit.Cells {
		described := e.outline.Columns[column]
		mark := b.Layout().Settings.Mark
		if mark == 0 && seen.Marks == local.Comma {
			mark = local.Comma
		}
		if cell == 0 || !isLocal(described) {
			edit.Commas[column] = mark == local.Comma
			continue
		}
		old := &seen.Columns[cell-1]
		style := old.Order()
		if described.Type.Kind.IsNumber() {
			style = cmp.Or(old.ProvenMark(), old.Mark(seen.Surroundings))
			if old.IsAmbiguous() || old.ProvenMark() != 0 {
				mark = style
			}
			edit.Commas[column] = cmp.Or(old.Settings.Mark, mark) == local.Comma
		}
		// Values that are all like 1.234 have a point without any proof, and keep it.
		needsProof := style != local.Point || old.ProvenMark() != 0
		if style != 0 && needsProof && old.IsAmbiguous() && (changed[column] || edit.Removed != nil) {
			s.storeOption(e.table, described.Name, reading.OptionOf(style))
		}
	}
	return nil
}

func (s *saving) storeOption(table *schema.Table, name string, option reading.Option) {
	s.relayout(table, func(layout *schemasheet.Layout) {
		column := layout.Columns[name]
		column.Read = append(slices.Clip(column.Read), option)
		layout.SetColumn(name, column)
	})
}
