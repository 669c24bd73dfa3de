package target

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/schemactl/schemactl/base/names"
	"github.com/schemactl/schemactl/row"
	"github.com/schemactl/schemactl/schema"
	"github.com/schemactl/schemactl/spreadsheetdb/internal/book"
	"github.com/schemactl/schemactl/spreadsheetdb/internal/files"
	"github.com/schemactl/schemactl/spreadsheetdb/internal/grid"
	"github.com/schemactl/schemactl/spreadsheetdb/internal/local"
	"github.com/schemactl/schemactl/spreadsheetdb/internal/schemasheet"
)

// writeTable writes the cells of a table that have changed.
func (s *saving) writeTable(ctx context.Context, table *schema.Table) error {
	e, err := s.startEdit(ctx, table)
	if err != nil {
		return err
	}
	if e.bindings == nil {
		return s.writeNew(ctx, e)
	}
	edits, err := s.compare(ctx, e)
	if err != nil {
		return err
	}
	s.digests[table] = e.digest
	if err := e.chooseEscapes(edits, s.document.Layouts[table.ID()].Escapes); err != nil {
		return err
	}
	var sheets []string
	for i, b := range e.bindings {
		name, err := s.editSheet(ctx, e, b, edits[i])
		if err != nil {
			return err
		}
		sheets = append(sheets, name)
	}
	s.relayout(table, func(layout *schemasheet.Layout) {
		layout.Sheets = sheets
		layout.Escapes = e.outline.Escapes
	})
	return nil
}

// writeNew writes a table that has no sheet yet.
func (s *saving) writeNew(ctx context.Context, e *tableEdit) error {
	name := e.table.ID().String()
	if s.out.HoldsOneTable() {
		if len(s.stage.Dropped) == 0 {
			return fmt.Errorf("it holds other rows than those of %s", name)
		}
		e.outline.Name = files.ParseName(s.path).Stem
	} else {
		e.outline.Name = s.namer.Name(name)
	}
	sheets := []string{e.outline.Name}
	e.outline.Continue = func() string {
		sheets = append(sheets, s.namer.Name(name))
		return sheets[len(sheets)-1]
	}
	e.outline.Escapes = !s.out.Format.Typed
	settings, err := s.document.Rules().For(nil, "")
	if err != nil {
		return err
	}
	s.out.Punctuation = grid.Punctuation{Delimiter: settings.Delimiter, DecimalComma: settings.Mark == local.Comma}
	rows, err := e.source.Open(ctx)
	if err != nil {
		return err
	}
	see, recordCounter := s.counterWatch(e)
	own := grid.NewRow(0, make([]row.Value, len(e.outline.Columns))).Columns
	err = s.out.WriteSheet(e.outline, row.Map(rows, func(batch *row.Batch) error {
		batch.Select(own)
		for i := range batch.Len() {
			see(batch.Row(i))
			e.digest.add(batch.Row(i))
		}
		return ctx.Err()
	}))
	recordCounter()
	s.digests[e.table] = e.digest
	s.relayout(e.table, func(layout *schemasheet.Layout) {
		layout.Sheets = sheets
		layout.Escapes = e.outline.Escapes
	})
	return err
}

// editSheet returns the name that the sheet ends with.
func (s *saving) editSheet(ctx context.Context, e *tableEdit, b *book.Binding, edit *grid.SheetEdit) (string, error) {
	e.placeColumns(b, edit)
	err := edit.Changed.Keep(func(r *grid.RowEdit) bool { return len(r.Columns) > 0 || e.outline.NeedsMarker(r.Values) })
	if err != nil {
		return "", err
	}
	if e.Saved.ID() != e.table.ID() && !s.out.HoldsOneTable() && !b.Sheet.IsArea() {
		edit.NewName = s.namer.Name(e.table.ID().String())
	}
	reshapes := slices.Contains(edit.Cells, 0) || len(edit.Renamed)+len(edit.Dropped) > 0
	if !reshapes && edit.NewName == "" && edit.Changed.Len()+edit.Added.Len() == 0 && edit.Removed == nil {
		return b.Sheet.Title, nil
	}
	if err := checkLayout(b, edit, reshapes); err != nil {
		return "", fmt.Errorf("%s %w", b.Sheet.Title, err)
	}
	if err := s.keepStyles(ctx, e, b, edit); err != nil {
		return "", err
	}
	s.replaced = append(s.replaced, b.Sheet.Source)
	name, err := s.out.EditSheet(ctx, b.Sheet.Source, b.Sheet.Syntax, edit)
	if b.Sheet.IsArea() {
		name = b.Sheet.Title
	}
	return name, err
}

// placeColumns says where the table's columns are on a sheet, and which of those there are renamed or dropped.
func (e *tableEdit) placeColumns(b *book.Binding, edit *grid.SheetEdit) {
	edit.Keys = b.Sheet.Keys
	edit.Cells = make([]int, len(e.outline.Columns))
	for column, at := range e.savedPositions(b) {
		if at < 0 {
			continue
		}
		edit.Cells[column] = b.Cells[at]
		if names.Fold(b.Columns[at]) != names.Fold(e.outline.Columns[column].Name) {
			edit.Renamed = append(edit.Renamed, column)
		}
	}
	if !b.Layout().Empty {
		edit.Dropped = slices.DeleteFunc(slices.Clone(b.Cells), func(cell int) bool { return slices.Contains(edit.Cells, cell) })
	}
}

// checkLayout refuses the changes that would spoil what a person has laid out. Its error follows the sheet's name.
func checkLayout(b *book.Binding, edit *grid.SheetEdit, reshapes bool) error {
	t := b.Layout()
	switch below := t.Below(); {
	case b.Sheet.Path != "":
		return errors.New("is not a list at the top of the file, so it cannot be changed; export the file as a workbook first")
	case t.EndsInTotal():
		return errors.New("ends with a total, which would no longer add up; move that to another sheet")
	case t.HasMerged():
		return errors.New("has merged cells among its rows; unmerge them and fill in each")
	case reshapes && t.Header.First != t.Header.Last:
		return errors.New("has a header of several rows; add, rename or delete its columns by hand")
	case reshapes && t.Settings.NoHeader, (reshapes || edit.Removed != nil) && t.SharesLines():
		return errors.New("shares its rows with other cells, or has no header; move it to a sheet of its own, below a header")
	case edit.Added.Len() > 0 && below != "" && (b.Sheet.Shape == grid.Cells || t.Settings.Range.Bottom > 0):
		return fmt.Errorf("has no room for more rows above %s; move the table to a sheet of its own", below)
	default:
		return nil
	}
}
