package output

import (
	"slices"
	"strings"

	"github.com/schemactl/schemactl/schema"
	"github.com/schemactl/schemactl/spreadsheetdb/internal/grid"
	"github.com/schemactl/schemactl/spreadsheetdb/internal/roundtrip"
)

// OutlineOf describes the sheet for some columns of a table. A name that the table
// lacks is a column of remarks.
func OutlineOf(table *schema.Table, columns []string, sheet string) *grid.Outline {
	outline := &grid.Outline{Name: sheet}
	key := roundtrip.KeyOf(table, columns)
	for _, name := range columns {
		column := table.Column(name)
		if column == nil {
			outline.Columns = append(outline.Columns, grid.Column{Name: name, Type: schema.Type{Kind: schema.Text}, Ignored: true})
			continue
		}
		outline.Columns = append(outline.Columns, grid.Column{
			Name: name, Type: column.Type, Note: noteOn(table, column), Key: slices.Contains(key, name),
		})
	}
	return outline
}

// WritableColumns names the columns that hold values of their own.
func WritableColumns(table *schema.Table) []string {
	var columns []string
	for i := range table.Columns {
		if table.Columns[i].Generated == "" {
			columns = append(columns, table.Columns[i].Name)
		}
	}
	return columns
}

// noteOn tells a person how to fill a column.
func noteOn(table *schema.Table, column *schema.Column) string {
	facts := []string{column.Type.String()}
	switch column.Type.Kind {
	case schema.Enum:
		facts[0] = "one of: " + strings.Join(column.Type.Values, ", ")
	case schema.DateTimeTZ:
		facts[0] += " in UTC"
	}
	alone := []string{column.Name}
	if slices.Contains(table.PrimaryKey, column.Name) {
		facts = append(facts, "primary key")
	} else if table.IsUnique(alone) {
		facts = append(facts, "unique")
	}
	if !column.Nullable && !column.AutoIncrement && column.Default.Kind == schema.NoDefault {
		facts = append(facts, "required")
	}
	lines := []string{strings.Join(facts, ", ")}
	if column.AutoIncrement {
		lines = append(lines, "Leave it empty in a new row, which then gets the next number.")
	} else if !column.Nullable && column.Default.Kind != schema.NoDefault {
		lines = append(lines, "Left empty in a new row, it is "+column.Default.String()+".")
	}
	for _, key := range table.ForeignKeys {
		if at := slices.Index(key.Columns, column.Name); at >= 0 && at < len(key.ParentColumns) {
			lines = append(lines, "Refers to "+key.Parent.String()+"."+key.ParentColumns[at]+".")
		}
	}
	if column.Comment != "" {
		lines = append(lines, column.Comment)
	}
	return strings.Join(lines, "\n")
}

// LinkLookups points the columns of simple foreign keys at their parents' sheets.
func LinkLookups(s *schema.Schema, outlines map[schema.Name]*grid.Outline) {
	find := func(outline *grid.Outline, columns []string) int {
		if outline == nil || len(columns) != 1 {
			return -1
		}
		return slices.IndexFunc(outline.Columns, func(c grid.Column) bool { return c.Name == columns[0] })
	}
	for i := range s.Tables {
		child := outlines[s.Tables[i].ID()]
		for _, key := range s.Tables[i].ForeignKeys {
			parent := outlines[key.Parent]
			if from, to := find(child, key.Columns), find(parent, key.ParentColumns); from >= 0 && to >= 0 {
				child.Columns[from].Lookup = grid.Lookup{Sheet: parent.Name, Column: to + 1}
			}
		}
	}
}
