package book

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/schemactl/schemactl/base/names"
	"github.com/schemactl/schemactl/schema"
	"github.com/schemactl/schemactl/spreadsheetdb/internal/grid"
	"github.com/schemactl/schemactl/spreadsheetdb/internal/reading"
	"github.com/schemactl/schemactl/spreadsheetdb/internal/reserved"
	"github.com/schemactl/schemactl/spreadsheetdb/internal/schemasheet"
)

// withAreas adds a sheet for each Excel table and named range. A sheet with several Excel tables stands for those; every
// other area is read only if it is asked for.
func withAreas(sheets []*Sheet, areas []grid.Area) []*Sheet {
	if areas == nil {
		return sheets
	}
	taken := map[string]bool{}
	for _, s := range sheets {
		taken[names.Fold(s.Name)] = true
	}
	bySheet := map[string][]grid.Area{}
	for _, area := range areas {
		bySheet[area.Sheet] = append(bySheet[area.Sheet], area)
	}
	var all []*Sheet
	for _, s := range sheets {
		all = append(all, s)
		tables := slices.DeleteFunc(slices.Clone(bySheet[s.Name]), func(area grid.Area) bool { return !area.IsTable })
		s.Optional = len(tables) > 1
		if len(tables) == 1 {
			s.excelTable = &tables[0]
		}
		for _, area := range bySheet[s.Name] {
			part := newSheet(new(*s.Sheet), s.Source, s.Syntax)
			part.area = &area
			part.Optional = !area.IsTable || !s.Optional
			part.setTitle(area.Name)
			if !part.Optional && taken[names.Fold(area.Name)] {
				part.setTitle(area.Name + "_table")
			}
			if !taken[names.Fold(part.Title)] {
				taken[names.Fold(part.Title)] = true
				all = append(all, part)
			}
		}
	}
	return all
}

// chooseSheets finds the sheets that may be tables: those that the user names, or else all that need no asking for.
func (c *contents) chooseSheets() error {
	candidates := slices.DeleteFunc(slices.Clone(c.all), func(s *Sheet) bool { return reserved.IsSchema(s.Name) })
	if len(c.book.options.Sheets) > 0 {
		c.Skipped = nil
		return c.chooseNamed(candidates)
	}
	declared := map[string]bool{}
	if c.declared != nil {
		for i := range c.declared.Schema.Tables {
			declared[names.Fold(c.declared.Schema.Tables[i].ID().String())] = true
		}
	}
	for _, s := range candidates {
		switch {
		case !s.Optional || c.assigned[s.Title] || declared[names.Fold(s.Title)]:
			c.data = append(c.data, s)
		case s.area == nil && s.Path == "":
			c.Skipped = append(c.Skipped, s.Name+" outside its Excel tables")
		}
	}
	return nil
}

func (c *contents) chooseNamed(candidates []*Sheet) error {
	given := c.book.options.Sheets
	titles := newNameIndex(len(candidates), func(i int) string { return candidates[i].Title })
	paths := newNameIndex(len(candidates), func(i int) string { return candidates[i].Path })
	find := func(name string) []int {
		if found := paths.find(name); found != nil {
			return found
		}
		return titles.find(name)
	}
	isData := func(s *Sheet) bool { return !reserved.Is(s.Name) }
	for _, choice := range given {
		name := choice
		table := ""
		if at := strings.LastIndex(choice, "="); at >= 0 && find(choice) == nil {
			name = choice[:at]
			table = choice[at+1:]
		}
		found := find(name)
		// The one sheet of a file takes whatever name it is given.
		if found == nil && len(given) == 1 && table == "" && candidates != nil && candidates[0].Nameless &&
			!slices.ContainsFunc(candidates[1:], isData) {
			found = []int{0}
			table = name
		}
		if found == nil {
			return fmt.Errorf("%s: there is no sheet %q%s", c.book.Name, name,
				cmp.Or(names.Hint(name, titles.names), "; the sheets are "+strings.Join(titles.names, ", ")))
		}
		for _, i := range found {
			c.choose(candidates[i], table)
		}
	}
	return nil
}

// choose takes a sheet, for a table of another name unless that is "".
func (c *contents) choose(s *Sheet, table string) {
	if table != "" {
		var err error
		if s.table, err = schemasheet.ParseName(table); err != nil {
			s.table = schema.Name{Name: table}
		}
		if s.Nameless {
			s.Name = table
		}
	}
	if !slices.Contains(c.data, s) {
		c.data = append(c.data, s)
	}
}

// checkRules refuses an option of the user's that would have no effect.
func (c *contents) checkRules(ctx context.Context) error {
	for _, rule := range c.book.options.Rules {
		named, fits := false, false
		for _, s := range c.data {
			if rule.Scope == "" || rule.Names(s.names(), "") {
				named = true
				fits = fits || s.has(rule.Needs())
			} else if s.hasColumnOf(ctx, rule) {
				named = true
				fits = rule.Needs() == reading.AnyCells
			}
		}
		switch {
		case fits || len(c.data) == 0:
		case !named:
			return fmt.Errorf("%s: --for names %q, which is no sheet, and no column as in sheet.column or *.column",
				c.book.Name, rule.Scope)
		default:
			return fmt.Errorf("%s: %s has no effect on %s: it is for %s", c.book.Name, rule.Flag(), cmp.Or(rule.Scope, "this source"),
				needed[rule.Needs()])
		}
	}
	return nil
}

var needed = map[reading.Needs]string{
	reading.AnyCells:    "cells",
	reading.Rows:        "a whole sheet whose header is a row",
	reading.Text:        "a whole file of text",
	reading.Delimited:   "a whole file of delimited text",
	reading.Spreadsheet: "a whole sheet of a spreadsheet",
}

func (s *Sheet) has(needs reading.Needs) bool {
	switch needs {
	case reading.Rows:
		return s.Shape != grid.Objects
	case reading.Text:
		return s.Source.Format.Text
	case reading.Delimited:
		return s.Shape == grid.Fields
	case reading.Spreadsheet:
		return s.Shape == grid.Cells
	default:
		return true
	}
}

// hasColumnOf reports whether a rule names one of the sheet's columns. A sheet that cannot be read may have any.
func (s *Sheet) hasColumnOf(ctx context.Context, rule reading.Rule) bool {
	isPrefix := func(name string) bool { return strings.HasPrefix(names.Fold(rule.Scope), names.Fold(name)+".") }
	if !isPrefix("*") && !slices.ContainsFunc(s.names(), isPrefix) {
		return false
	}
	t, err := s.find(ctx, hints{})
	return err != nil || slices.ContainsFunc(t.Names, func(name string) bool { return name != "" && rule.Names(s.names(), name) })
}
