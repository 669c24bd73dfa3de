package target

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"reflect"
	"slices"

	"github.com/schemactl/schemactl/base/names"
	"github.com/schemactl/schemactl/row"
	"github.com/schemactl/schemactl/schema"
	"github.com/schemactl/schemactl/spreadsheetdb/internal/book"
	"github.com/schemactl/schemactl/spreadsheetdb/internal/export"
	"github.com/schemactl/schemactl/spreadsheetdb/internal/files"
	"github.com/schemactl/schemactl/spreadsheetdb/internal/grid"
	"github.com/schemactl/schemactl/spreadsheetdb/internal/output"
	"github.com/schemactl/schemactl/spreadsheetdb/internal/schemasheet"
)

// A saving is the writing of a transaction's changes to a workbook that exists.
type saving struct {
	*Tx
	out   *output.Output
	namer *output.Namer
	// document is the new `__schema`, and redeclared is set if it has to be written.
	document   schemasheet.Document
	redeclared bool
	// replaced holds the old files that are written anew or are gone, where each sheet has its own.
	replaced []*files.File
	// digests holds what the rows of each changed table must read back as.
	digests map[*schema.Table]digest
	// edits holds all that have been made, to be closed at the end.
	edits []*grid.SheetEdit
}

func (tx *Tx) save(ctx context.Context) (err error) {
	s := &saving{Tx: tx, redeclared: tx.stage.Reshaped, digests: map[*schema.Table]digest{}}
	s.declare()
	var changed []*schema.Table
	for i := range tx.stage.Schema.Tables {
		if table := &tx.stage.Schema.Tables[i]; tx.stage.Table(table.ID()).Changed {
			changed = append(changed, table)
		} else {
			s.keepCounter(table)
		}
	}
	if changed == nil && !s.redeclared {
		return nil
	}
	if f := files.ParseName(tx.path).Format; f != nil && f.OneSheet && !files.IsFolder(tx.path) && len(tx.stage.Schema.Tables) != 1 {
		return fmt.Errorf("%s holds one table, and would have %s; choose one with --include, or use a folder",
			tx.path, names.Number(len(tx.stage.Schema.Tables)))
	}
	if tx.saved.book == nil {
		_, err := export.Export(ctx, tx, tx.path, export.Options{Force: files.IsFolder(tx.path)})
		return err
	}
	if s.out, err = output.Revise(tx.path, tx.saved.book.Files[0]); err != nil {
		return err
	}
	defer s.close()
	if err := s.write(ctx, changed); err != nil {
		return s.explain(err)
	}
	if err := tx.saved.checkUnchanged(); err != nil {
		return err
	}
	return s.out.Commit(func(name string) bool {
		return slices.ContainsFunc(s.replaced, func(old *files.File) bool { return filepath.Base(old.Name) == name })
	})
}

// close deletes what has not been committed, and the rows that were kept on disk.
func (s *saving) close() {
	s.out.Discard()
	for _, edit := range s.edits {
		_ = edit.Close() // the outcome is known by now
	}
}

// explain puts the workbook's name before an error that lacks it.
func (s *saving) explain(err error) error {
	if _, placed := errors.AsType[*row.Problems](err); placed {
		return err
	}
	return fmt.Errorf("%s: %w", s.path, err)
}

// write stages the new workbook, and checks it.
func (s *saving) write(ctx context.Context, changed []*schema.Table) error {
	sheets, err := s.saved.book.Sheets(ctx)
	if err != nil {
		return err
	}
	if sheets == nil && !s.saved.inferred {
		return errors.New("this is the output of inspect, which is only a source; export it as a workbook first")
	}
	s.namer = output.NewNamer(s.out.Format)
	for _, existing := range sheets {
		s.namer.Take(existing.Title)
	}
	if !s.out.Format.OneSheet {
		if err := s.out.StartEditing(ctx, s.saved.book.Files[0]); err != nil {
			return err
		}
	}
	for _, table := range s.stage.Dropped {
		if err := s.dropTable(ctx, table); err != nil {
			return err
		}
	}
	for _, table := range changed {
		if err := s.writeTable(ctx, table); err != nil {
			return err
		}
	}
	if s.redeclared {
		if err := s.writeSchema(ctx, sheets); err != nil {
			return err
		}
	}
	if err := s.out.Finish(); err != nil {
		return err
	}
	return s.readBack(ctx)
}

func (s *saving) dropTable(ctx context.Context, table *schema.Table) error {
	bindings, err := s.saved.sheetsOf(ctx, table)
	if err != nil {
		return err
	}
	for _, b := range bindings {
		if err := checkWhole(b.Sheet); err != nil {
			return err
		}
		s.replaced = append(s.replaced, b.Sheet.Source)
		if editor := s.out.Editor(); editor != nil {
			if err := editor.RemoveSheet(b.Sheet.Name); err != nil {
				return err
			}
		}
	}
	return nil
}

// checkWhole refuses to remove a table that is only a part of a sheet.
func checkWhole(sheet *book.Sheet) error {
	if sheet.IsArea() || sheet.Path != "" {
		return fmt.Errorf("%s is a part of something larger in the file; delete it there, or go without --prune", sheet.Title)
	}
	return nil
}

// declare starts the new `__schema`. Where there was none, it declares only the tables that the run has to do with, and
// leaves the other sheets their own.
func (s *saving) declare() {
	old := &s.saved.document
	s.document = schemasheet.Document{Schema: s.stage.Schema.Clone(), Export: old.Export, Sequences: s.allSequences(), Read: old.Read}
	s.redeclared = s.redeclared || !maps.Equal(s.document.Sequences, old.Sequences)
	if s.saved.inferred {
		isOther := func(t schema.Table) bool { return !s.stage.Table(t.ID()).Concerned() }
		s.document.Schema.Tables = slices.DeleteFunc(s.document.Schema.Tables, isOther)
		schemasheet.StateEverything(s.document.Schema)
	}
	s.document.Layouts = map[schema.Name]schemasheet.Layout{}
	for i := range s.document.Schema.Tables {
		name := s.document.Schema.Tables[i].ID()
		table := s.stage.Table(name)
		if table.Saved == nil {
			continue
		}
		layout := old.Layouts[table.Saved.ID()]
		columns := layout.Columns
		layout.Columns = nil
		for column, saved := range table.SavedColumns {
			layout.SetColumn(column, columns[saved])
		}
		s.document.Layouts[name] = layout
	}
}

// keepCounter records how far a source has counted in a table whose rows stay as they are.
func (s *saving) keepCounter(table *schema.Table) {
	if t := s.stage.Table(table.ID()); t.Counter > max(t.Highest, s.document.Layouts[table.ID()].Counter) && t.Concerned() {
		s.relayout(table, func(layout *schemasheet.Layout) { layout.Counter = t.Counter })
	}
}

// relayout changes how `__schema` says that a table is stored.
func (s *saving) relayout(table *schema.Table, change func(*schemasheet.Layout)) {
	old := s.document.Layouts[table.ID()]
	layout := old
	change(&layout)
	hasOwnName := len(layout.Sheets) == 1 && names.Fold(layout.Sheets[0]) == names.Fold(table.ID().String())
	if hasOwnName && !slices.Equal(layout.Sheets, old.Sheets) {
		layout.Sheets = nil
	}
	s.document.Layouts[table.ID()] = layout
	s.redeclared = s.redeclared || !reflect.DeepEqual(layout, old)
}
