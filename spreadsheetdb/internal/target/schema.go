package target

import (
	"context"
	"errors"
	"slices"

	"github.com/schemactl/schemactl/row"
	"github.com/schemactl/schemactl/spreadsheetdb/internal/book"
	"github.com/schemactl/schemactl/spreadsheetdb/internal/grid"
	"github.com/schemactl/schemactl/spreadsheetdb/internal/output"
	"github.com/schemactl/schemactl/spreadsheetdb/internal/reserved"
	"github.com/schemactl/schemactl/spreadsheetdb/internal/schemasheet"
)

// writeSchema changes the rows of `__schema` in place, so that its comments, notes and spelling stay.
func (s *saving) writeSchema(ctx context.Context, sheets []*book.Sheet) error {
	if !s.saved.inferred && s.saved.book.BorrowsSchema() {
		return errors.New("this would change the __schema of its folder; name the folder as the target")
	}
	sheets = slices.DeleteFunc(slices.Clone(sheets), func(sheet *book.Sheet) bool { return !reserved.IsSchema(sheet.Name) })
	if s.saved.inferred || len(sheets) != 1 || sheets[0].Source.Format.Edit == nil {
		for _, sheet := range sheets {
			if !sheet.Source.OfFolder {
				s.replaced = append(s.replaced, sheet.Source)
			}
		}
		return s.out.WriteSchema(&s.document)
	}
	sheet := sheets[0]
	old, b, err := sheet.Declarations(ctx)
	if err != nil {
		return err
	}
	revision := schemasheet.Revise(old, &s.saved.document, &s.document)
	edit := &grid.SheetEdit{
		Sheet: sheet.Name, Keys: sheet.Keys, Outline: output.SchemaOutline(revision.Header, !sheet.HasGrid()),
		Header: old.HeaderLine, Last: old.Rows.Lines[old.Rows.Len()-1], Commas: make([]bool, len(revision.Header)),
		Cells: append(b.Cells, make([]int, len(revision.Header)-len(b.Cells))...),
	}
	s.edits = append(s.edits, edit)
	for i, values := range revision.Rows {
		switch {
		case i >= old.Rows.Len():
			err = edit.Added.Add(grid.NewRow(0, values))
		case values == nil:
			edit.Removed = append(edit.Removed, old.Rows.Lines[i])
		default:
			err = edit.Changed.Add(changedCells(old.Rows.Lines[i], old.Rows.Row(i), values))
		}
		if err != nil {
			return err
		}
	}
	s.replaced = append(s.replaced, sheet.Source)
	_, err = s.out.EditSheet(ctx, sheet.Source, sheet.Syntax, edit)
	return err
}

func changedCells(line int64, before, after []row.Value) *grid.RowEdit {
	edit := &grid.RowEdit{Line: line, Values: after}
	for column, v := range after {
		var old row.Value
		if column < len(before) {
			old = before[column]
		}
		if old.String() != v.String() {
			edit.Columns = append(edit.Columns, column)
		}
	}
	return edit
}
