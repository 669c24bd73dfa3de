package book

import (
	"context"
	"slices"
	"sync"

	"github.com/schemactl/schemactl/schema"
	"github.com/schemactl/schemactl/spreadsheetdb/internal/files"
	"github.com/schemactl/schemactl/spreadsheetdb/internal/format"
	"github.com/schemactl/schemactl/spreadsheetdb/internal/grid"
	"github.com/schemactl/schemactl/spreadsheetdb/internal/layout"
	"github.com/schemactl/schemactl/spreadsheetdb/internal/reading"
	"github.com/schemactl/schemactl/spreadsheetdb/internal/schemasheet"
	"github.com/schemactl/schemactl/spreadsheetdb/internal/survey"
)

// Sheet is a sheet of a workbook, or an area of one, with what has been learned about it.
type Sheet struct {
	*grid.Sheet
	// Title is the name of the sheet, or that of the area.
	Title  string
	Source *files.File
	// Syntax is what its file was read with.
	Syntax format.Syntax

	// table is the name that the sheet is matched by.
	table schema.Name
	rules reading.Rules
	// area is set for a part of a sheet, and excelTable for a whole sheet that has just one.
	area, excelTable *grid.Area

	mutex sync.Mutex
	// inferred is the view that the sheet's table was inferred from, and latest the last one found without that.
	inferred, latest *view
}

// A view is one layout of a sheet, with the surveys that have been taken of it.
type view struct {
	*layout.Table
	mutex sync.Mutex
	// glance is of the first rows, and whole of all.
	glance, whole *survey.Survey
	// inference is the survey that the table was inferred from, or nil.
	inference *survey.Survey
}

func newSheet(raw *grid.Sheet, file *files.File, syntax format.Syntax) *Sheet {
	s := &Sheet{Sheet: raw, Source: file, Syntax: syntax}
	s.setTitle(raw.Name)
	return s
}

func (s *Sheet) setTitle(title string) {
	s.Title = title
	s.table = schema.Name{Name: title}
}

// IsArea reports whether this is only a part of a sheet.
func (s *Sheet) IsArea() bool { return s.area != nil }

// names returns those by which an option may name the sheet.
func (s *Sheet) names() []string { return []string{s.Title, s.table.String()} }

// hints is what a schema says of a table.
type hints struct {
	// columns holds the names to look for, and declared is set if the workbook's own schema has the table.
	columns           []string
	declared, escapes bool
}

// withAliases also looks for the other names of the columns, unless they go by position.
func (h hints) withAliases(s *Sheet, stored schemasheet.Layout) hints {
	if len(stored.Columns) == 0 {
		return h
	}
	if settings, _ := s.rules.For(s.names(), ""); !settings.NoHeader {
		for _, column := range stored.Columns {
			h.columns = slices.Concat(h.columns, column.Aliases)
		}
	}
	return h
}

// find returns the layout that the first rows show.
func (s *Sheet) find(ctx context.Context, h hints) (*layout.Table, error) {
	rules := s.rules
	if s.area != nil {
		rules = slices.Concat(rulesOf(s.area), rules)
	}
	settings, err := rules.For(s.names(), "")
	if err != nil {
		return nil, s.Fail(err)
	}
	request := layout.Request{
		Sheet: s.Sheet, Settings: settings, ExcelTable: s.excelTable, Wanted: h.columns,
		Escapes: h.escapes, Literal: h.escapes, KeepsTotal: h.declared,
	}
	if slices.ContainsFunc(rules, func(r reading.Rule) bool { return r.Scope != "" }) {
		request.ColumnSettings = func(name string) reading.Settings {
			settings, _ := rules.For(s.names(), name) // the values have been checked
			return settings
		}
	}
	return layout.Find(ctx, request)
}

// rulesOf returns the options that read just an area.
func rulesOf(area *grid.Area) reading.Rules {
	cells := area.Range
	if area.HasTotals {
		cells.Bottom--
	}
	rules := reading.Rules{{Option: reading.Option{Name: "range", Value: cells.String()}}}
	if area.NoHeader {
		rules = append(rules, reading.Rule{Option: reading.Option{Name: "no-header"}})
	}
	return rules
}

// view returns the layout of a sheet that should have some columns.
func (s *Sheet) view(ctx context.Context, h hints) (*view, error) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if s.inferred != nil {
		return s.inferred, nil
	}
	t, err := s.find(ctx, h)
	if err != nil {
		return nil, err
	}
	if old := s.latest; old != nil && old.Header == t.Header && old.Escapes == t.Escapes && old.KeepsTotal == t.KeepsTotal &&
		!t.Settings.NoHeader {
		return old, nil
	}
	var whole *survey.Survey
	if s.isWorthScanning(t) {
		if t, whole, err = survey.Scan(ctx, t); err != nil {
			return nil, err
		}
	}
	s.latest = &view{Table: t, glance: whole, whole: whole}
	return s.latest, nil
}

// isWorthScanning reports whether to take a pass over the rows before they are loaded. A large sheet is read once, and is
// refused at its end if it has what only that pass would have dealt with.
func (s *Sheet) isWorthScanning(t *layout.Table) bool {
	const mostText, mostXML = 1 << 20, 8 << 20
	small := s.Size > 0 && s.Size <= mostText || s.Costly && s.Size <= mostXML
	return !t.Empty && (small && !t.Literal || t.Settings.Merged != reading.MergeText)
}

// survey returns what all the rows hold or, for a glance, the first of them.
func (v *view) survey(ctx context.Context, glance bool) (*survey.Survey, error) {
	const fewestRows, mostRows, mostCells = 200, 5000, 100_000
	v.mutex.Lock()
	defer v.mutex.Unlock()
	known := &v.whole
	limit := int64(survey.All)
	if glance {
		known = &v.glance
		limit = int64(min(max(mostCells/max(len(v.Names), 1), fewestRows), mostRows))
	}
	if *known == nil {
		found, err := survey.Run(ctx, v.Table, limit)
		if err != nil {
			return nil, err
		}
		*known = found
	}
	return *known, nil
}
