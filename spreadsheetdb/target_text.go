package spreadsheetdb

import (
	"context"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"slices"

	"github.com/schemactl/schemactl/base/names"
	"github.com/schemactl/schemactl/row"
	"github.com/schemactl/schemactl/schema"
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
	if s.redeclared && !s.saved.inferred && s.saved.book.borrowsSchema() {
		return fmt.Errorf("%s: this would change the __schema of its folder; name the folder as the target", s.path)
	}
	// A file of several sheets has not kept its old `__schema`.
	if s.redeclared || !out.OneSheet {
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
	if out.OneSheet {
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
