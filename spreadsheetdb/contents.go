package spreadsheetdb

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"

	"github.com/schemactl/schemactl/base/names"
	"github.com/schemactl/schemactl/row"
	"github.com/schemactl/schemactl/schema"
	"github.com/schemactl/schemactl/spreadsheetdb/internal/format"
	"github.com/schemactl/schemactl/spreadsheetdb/internal/grid"
	"github.com/schemactl/schemactl/spreadsheetdb/internal/schemasheet"
)

// loaded is what a workbook's files turned out to hold.
type loaded struct {
	grid.Book
	// all has every sheet, and data those that may be a table's.
	all, data []*sheet
	index     *nameIndex
	declared  *schemasheet.Document
	// assigned holds the sheets that `__schema` names for its tables.
	assigned map[string]bool
}

func (w *Workbook) load(ctx context.Context) (*loaded, error) {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	if w.closed {
		return nil, fmt.Errorf("%s: %w", w.name, fs.ErrClosed)
	}
	if w.book == nil {
		book := new(loaded)
		if err := w.fill(ctx, book); err != nil {
			return nil, errors.Join(err, book.Close())
		}
		w.book = book
	}
	return w.book, nil
}

func (w *Workbook) fill(ctx context.Context, book *loaded) (err error) {
	var declarations []*sheet
	for _, file := range w.files {
		part, err := file.read(ctx, w.settingsFor(file.stem))
		if err != nil {
			return err
		}
		book.Closers, book.Skipped = append(book.Closers, part.Closers...), append(book.Skipped, part.Skipped...)
		for _, raw := range part.Sheets {
			s := &sheet{Sheet: raw, settings: w.settingsFor(raw.Name), table: raw.Name, streamed: file.IsStream()}
			book.all = append(book.all, s)
			if names.Fold(s.Name) == schemasheet.Name {
				declarations = append(declarations, s)
			} else {
				book.data = append(book.data, s)
			}
		}
	}
	if declarations != nil {
		if book.declared, err = readDeclarations(ctx, declarations); err != nil {
			return err
		}
		book.assigned = make(map[string]bool)
		for _, layout := range book.declared.Layouts {
			for _, name := range layout.Sheets {
				book.assigned[name] = true
			}
		}
	}
	if err := w.selectSheets(book); err != nil {
		return err
	}
	book.index = newNameIndex(len(book.data), func(i int) string { return book.data[i].table })
	if w.borrowsSchema() {
		book.narrowToFile()
	}
	return nil
}

// borrowsSchema reports whether the workbook is one file of a folder that has a `__schema`.
func (w *Workbook) borrowsSchema() bool {
	return slices.ContainsFunc(w.files, func(f bookFile) bool { return f.ofFolder })
}

// narrowToFile keeps, of a folder's `__schema`, the table of the one file that is
// read. Only an export's counts, since its cells would be misread without it.
func (b *loaded) narrowToFile() {
	s := b.declared.Schema
	wanted := indexOfTables(s.Tables)
	for i := range s.Tables {
		if sheets, _ := b.sheetsOf(s.Tables[i].ID(), wanted); sheets != nil && b.layout(s.Tables[i].ID()).Escapes {
			keepOneTable(s, i)
			dropOutsideReferences(s)
			return
		}
	}
	b.declared, b.assigned = nil, nil
}

// rawBook reads the files afresh, whatever `__schema` says.
func (w *Workbook) rawBook(ctx context.Context) (*grid.Book, error) {
	book := new(grid.Book)
	for _, file := range w.files {
		part, err := file.read(ctx, w.settingsFor(file.stem))
		if err != nil {
			return nil, errors.Join(err, book.Close())
		}
		book.Sheets, book.Closers = append(book.Sheets, part.Sheets...), append(book.Closers, part.Closers...)
	}
	return book, nil
}

// settingsFor returns how to read a sheet. The options describe the data, not
// the sheets that are about it.
func (w *Workbook) settingsFor(sheet string) *settings {
	if names.Fold(sheet) == schemasheet.Name || isReserved(sheet) {
		return &settings{syntax: format.Syntax{Quote: '"'}}
	}
	return w.settings
}

// selectSheets applies [Options.Sheets].
func (w *Workbook) selectSheets(book *loaded) error {
	given := w.settings.Sheets
	if len(given) == 0 {
		return nil
	}
	index := newNameIndex(len(book.data), func(i int) string { return book.data[i].Name })
	var selected []*sheet
	for _, choice := range given {
		name, table := choice, ""
		if at := strings.LastIndex(choice, "="); at >= 0 && index.find(choice) == nil {
			name, table = choice[:at], choice[at+1:]
		}
		found := index.find(name)
		if found == nil && len(given) == 1 && len(book.data) == 1 && book.data[0].Nameless && table == "" {
			found, table = []int{0}, name
		}
		if found == nil {
			return fmt.Errorf("%s: there is no sheet %q%s", w.name, name,
				cmp.Or(names.Hint(name, index.names), "; the sheets are "+strings.Join(index.names, ", ")))
		}
		for _, i := range found {
			s := book.data[i]
			s.table = cmp.Or(table, s.table)
			if s.Nameless {
				s.Name = s.table
			}
			if !slices.Contains(selected, s) {
				selected = append(selected, s)
			}
		}
	}
	book.data, book.Skipped = selected, nil
	return nil
}

func readDeclarations(ctx context.Context, sheets []*sheet) (*schemasheet.Document, error) {
	var parts []schemasheet.Sheet
	for _, s := range sheets {
		h, err := s.findHeader(ctx, schemasheet.Headers(), false)
		if err != nil {
			return nil, err
		} else if h.empty {
			return nil, s.problem(0, -1, "the sheet is empty; declare the tables in it, or delete it to have them inferred")
		}
		h.fewest = 0 // people leave off the empty fields that end a row
		b := &binding{sheet: s, header: h}
		part := schemasheet.Sheet{HeaderLine: h.line, Rows: new(row.Batch)}
		for at, name := range h.names {
			if name != "" {
				part.Header, b.cells = append(part.Header, name), append(b.cells, at+1)
			}
		}
		part.Rows.Reset(len(b.cells), b.origin())
		err = row.Each(newRowReader(ctx, []*binding{b}, make([]schema.Kind, len(b.cells))), func(batch *row.Batch) error {
			if part.Rows.Len() == 0 { // growing it by steps would copy it many times
				part.Rows.Values = make([]row.Value, 0, int(float64(len(batch.Values))/max(batch.Progress, 0.05)))
			}
			part.Rows.Values, part.Rows.Lines = append(part.Rows.Values, batch.Values...), append(part.Rows.Lines, batch.Lines...)
			return nil
		})
		if err != nil {
			return nil, err
		}
		parts = append(parts, part)
	}
	return schemasheet.Decode(parts...)
}
