package book

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	"github.com/schemactl/schemactl/row"
	"github.com/schemactl/schemactl/schema"
	"github.com/schemactl/schemactl/schema/native"
	"github.com/schemactl/schemactl/spreadsheetdb/internal/layout"
	"github.com/schemactl/schemactl/spreadsheetdb/internal/reading"
	"github.com/schemactl/schemactl/spreadsheetdb/internal/reserved"
	"github.com/schemactl/schemactl/spreadsheetdb/internal/schemasheet"
)

// readSchema reads what the workbook declares, and reports whether it is the output of `inspect`, which has no rows.
func (c *contents) readSchema(ctx context.Context, sheets []*Sheet) (isInspection bool, err error) {
	var parts []schemasheet.Sheet
	for _, s := range sheets {
		if reserved.IsSchema(s.Name) {
			part, _, err := s.Declarations(ctx)
			if err != nil {
				return false, err
			}
			parts = append(parts, part)
		}
	}
	if parts != nil {
		c.declared, err = schemasheet.Decode(parts...)
	} else {
		c.declared, err = c.readInspection(ctx, sheets)
		isInspection = c.declared != nil
	}
	if err == nil && c.book.options.Describer != nil {
		err = c.follow(ctx, c.book.options.Describer)
	}
	if err != nil || c.declared == nil {
		return false, err
	}
	c.rules = slices.Concat(c.declared.Rules(), c.rules)
	c.assigned = make(map[string]bool)
	for _, layout := range c.declared.Layouts {
		for _, name := range layout.Sheets {
			c.assigned[name] = true
		}
	}
	if isInspection {
		c.Skipped = nil
	}
	return isInspection, nil
}

// follow takes the schema of another workbook, with its aliases and its options for reading. How this one's own rows
// were exported stays as it says itself.
func (c *contents) follow(ctx context.Context, describer *Book) error {
	other, err := describer.Document(ctx)
	if other == nil {
		return err
	}
	followed := *other
	followed.Export = nil
	followed.Sequences = nil
	followed.Layouts = map[schema.Name]schemasheet.Layout{}
	for table, layout := range other.Layouts {
		if !layout.Escapes {
			layout.Counter = 0
			followed.Layouts[table] = layout
		}
	}
	if own := c.declared; own != nil {
		followed.Export = own.Export
		followed.Sequences = own.Sequences
		followed.Read = slices.Concat(followed.Read, own.Read)
		maps.Copy(followed.Layouts, own.Layouts)
	}
	c.declared = &followed
	return nil
}

// Declarations returns the cells of a `__schema` sheet, and how they are laid out.
func (s *Sheet) Declarations(ctx context.Context) (schemasheet.Sheet, *Binding, error) {
	request := layout.Request{Sheet: s.Sheet, Settings: reading.Usual(), Wanted: schemasheet.Headers(), Literal: true}
	request.Settings.PadRows = true // people leave off the empty fields that end a row
	t, err := layout.Find(ctx, request)
	if err != nil {
		return schemasheet.Sheet{}, nil, err
	} else if t.Empty {
		return schemasheet.Sheet{}, nil, s.Problem(0, -1,
			"the sheet is empty; declare the tables in it, or delete it to have them inferred")
	}
	b := &Binding{Sheet: s, view: &view{Table: t}}
	for at, name := range t.Written {
		if name != "" {
			b.Columns = append(b.Columns, name)
			b.Cells = append(b.Cells, at+1)
		}
	}
	part := schemasheet.Sheet{Header: b.Columns, HeaderLine: t.Header.Last, Rows: new(row.Batch)}
	part.Rows.Reset(len(b.Cells), b.origin())
	err = row.Each(newRowReader(ctx, []*Binding{b}, make([]schema.Kind, len(b.Cells))), func(batch *row.Batch) error {
		if part.Rows.Len() == 0 { // growing it by steps would copy it many times
			part.Rows.Values = make([]row.Value, 0, int(float64(len(batch.Values))/max(batch.Progress, 0.05)))
		}
		part.Rows.Values = append(part.Rows.Values, batch.Values...)
		part.Rows.Lines = append(part.Rows.Lines, batch.Lines...)
		return nil
	})
	return part, b, err
}

// readInspection returns the schema in a file that `inspect` has printed as JSON or YAML, or nil for any other.
func (c *contents) readInspection(ctx context.Context, sheets []*Sheet) (*schemasheet.Document, error) {
	file := c.book.Files[0]
	if file.Format.AsJSON == nil || !mayBeInspection(sheets, c.Skipped) {
		return nil, nil
	}
	text, err := file.Format.AsJSON(ctx, file.Input)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", file.Name, err)
	}
	var shape struct {
		Engine string
		Tables []struct {
			Name    string
			Columns []struct{ Name string }
		}
	}
	if json.Unmarshal(text, &shape) != nil {
		return nil, nil //nolint:nilerr // these are rows that only have the same names
	}
	hasColumns := false
	for _, table := range shape.Tables {
		hasColumns = hasColumns || len(table.Columns) > 0
	}
	if !hasColumns && shape.Engine == "" {
		return nil, nil
	}
	s, err := native.DecodeJSON(text)
	if err == nil {
		err = s.Validate()
	}
	if err != nil {
		return nil, fmt.Errorf("%s is taken for the output of inspect, and is no valid schema: %w", file.Name, err)
	}
	return &schemasheet.Document{Schema: s}, nil
}

// mayBeInspection reports whether a file has only the lists of a schema. One with no tables may have read as a single row.
func mayBeInspection(sheets []*Sheet, skipped []string) bool {
	hasTables := slices.Contains(skipped, "tables")
	for _, s := range sheets {
		switch {
		case s.Name == "tables" && !s.Nameless:
			hasTables = s.Keys == nil || slices.Contains(s.Keys, "columns")
		case s.Nameless && s.Path != "":
			hasTables = slices.Contains(s.Keys, "tables") && slices.Contains(s.Keys, "engine")
		case s.Name != "objects" && s.Name != "unmanaged":
			return false
		}
	}
	return hasTables
}
