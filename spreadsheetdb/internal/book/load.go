package book

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/schemactl/schemactl/base/names"
	"github.com/schemactl/schemactl/base/parallel"
	"github.com/schemactl/schemactl/spreadsheetdb/internal/files"
	"github.com/schemactl/schemactl/spreadsheetdb/internal/grid"
	"github.com/schemactl/schemactl/spreadsheetdb/internal/reading"
	"github.com/schemactl/schemactl/spreadsheetdb/internal/reserved"
	"github.com/schemactl/schemactl/spreadsheetdb/internal/schemasheet"
)

// contents is what a workbook's files turned out to hold.
type contents struct {
	grid.Book
	book *Book
	// rules holds the options that `__schema` stores, and then the user's.
	rules reading.Rules
	// all has every sheet, and data those that may be a table's.
	all, data []*Sheet
	index     *nameIndex
	declared  *schemasheet.Document
	// assigned holds the sheets that `__schema` names for its tables.
	assigned map[string]bool
}

func (c *contents) read(ctx context.Context) error {
	b := c.book
	c.rules = b.options.Rules
	// The schema comes first, since it may say how the other files are written.
	sheets := make([][]*Sheet, len(b.Files))
	readFiles := func(mayHoldSchema bool) error {
		parts := make([]filePart, len(b.Files))
		err := parallel.Each(len(parts), func(_, i int) (err error) {
			if file := b.Files[i]; mayHoldSchema == (!file.Format.OneSheet || reserved.IsSchema(file.Stem)) {
				parts[i], err = c.readFile(ctx, file)
			}
			return err
		})
		for i, part := range parts {
			c.add(part)
			sheets[i] = append(sheets[i], part.sheets...)
		}
		return err
	}
	if err := readFiles(true); err != nil {
		return err
	}
	isInspection, err := c.readSchema(ctx, slices.Concat(sheets...))
	if err != nil || isInspection {
		c.index = indexOf(nil)
		return err
	}
	if err := readFiles(false); err != nil {
		return err
	}
	c.all = slices.Concat(sheets...)
	if err := c.chooseSheets(); err != nil {
		return err
	}
	c.index = newNameIndex(len(c.data), func(i int) string { return c.data[i].table.String() })
	if b.BorrowsSchema() && b.options.Describer == nil {
		c.narrowToFile()
	}
	for _, s := range c.data {
		if !reserved.Is(s.Name) {
			s.rules = c.rules
		}
	}
	return c.checkRules(ctx)
}

// A filePart is what one file holds.
type filePart struct {
	grid.Book
	sheets []*Sheet
}

func (c *contents) add(part filePart) {
	c.Sheets = append(c.Sheets, part.Sheets...)
	c.Closers = append(c.Closers, part.Closers...)
	c.Skipped = append(c.Skipped, part.Skipped...)
}

// readFile returns the sheets of a file, each with its name and the file's.
func (c *contents) readFile(ctx context.Context, file *files.File) (filePart, error) {
	// The options describe the data, not the sheets that are about it.
	settings := reading.Usual()
	if !reserved.IsSchema(file.Stem) && !reserved.Is(file.Stem) {
		var err error
		if settings, err = c.rules.For(c.namesOfFile(file), ""); err != nil {
			return filePart{}, err
		}
	}
	if file.Encoding != settings.Encoding {
		file.Encoding = settings.Encoding
	}
	part, err := file.Format.Read(ctx, file.Input, settings.Syntax)
	if err != nil {
		return filePart{}, fmt.Errorf("%s: %w", file.Name, err)
	}
	var sheets []*Sheet
	for _, raw := range part.Sheets {
		raw.File = file.Name
		if raw.Nameless {
			raw.Name = file.Stem
		}
		sheets = append(sheets, newSheet(raw, file, settings.Syntax))
	}
	return filePart{*part, withAreas(sheets, part.Areas)}, nil
}

// namesOfFile returns what the sheet of a file may be called: by the file, or by the table that it is chosen for.
func (c *contents) namesOfFile(file *files.File) []string {
	found := []string{file.Stem}
	for _, choice := range c.book.options.Sheets {
		name, table, renamed := strings.Cut(choice, "=")
		if renamed && names.Fold(name) == names.Fold(file.Stem) {
			found = append(found, table)
		} else if !renamed && len(c.book.options.Sheets) == 1 {
			found = append(found, name)
		}
	}
	return found
}

// narrowToFile keeps, of a folder's `__schema`, the table of the one file that is read. Only an export's counts, since
// its cells would be misread without it.
func (c *contents) narrowToFile() {
	s := c.declared.Schema
	wanted := indexOfTables(s.Tables)
	for i := range s.Tables {
		if sheets, _ := c.sheetsOf(s.Tables[i].ID(), wanted); sheets != nil && c.layout(s.Tables[i].ID()).Escapes {
			schemasheet.KeepOneTable(s, i)
			schemasheet.DropOutsideReferences(s)
			return
		}
	}
	c.declared = nil
	c.assigned = nil
}
