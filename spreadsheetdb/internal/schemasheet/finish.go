package schemasheet

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/schemactl/schemactl/base/names"
	"github.com/schemactl/schemactl/schema"
	"github.com/schemactl/schemactl/schema/native"
)

// finish works out what takes all the rows to know, and validates the schema.
func (d *decoder) finish() {
	s := d.document.Schema
	// Derafu's format has no checks or objects: a sheet speaks of them only if
	// it has one.
	hasChecks := slices.ContainsFunc(d.order, func(name schema.Name) bool { return d.tables[name].Checks != nil })
	if !d.metadata.complete && s.Objects == nil {
		s.Unstated |= schema.Objects
	}
	for _, name := range d.order {
		table := d.tables[name]
		if !d.metadata.complete && !hasChecks {
			table.Unstated |= schema.Checks
		}
		d.finishKey(table)
	}
	for _, name := range d.order {
		table := d.tables[name]
		for i := range table.ForeignKeys {
			key := &table.ForeignKeys[i]
			if parent := d.tables[key.Parent]; parent != nil && key.ParentColumns == nil {
				key.ParentColumns = slices.Clone(parent.PrimaryKey)
			}
		}
		s.Tables = append(s.Tables, *table)
	}
	var problems schema.Problems
	if d.problems.Total == 0 && errors.As(s.Validate(), &problems) {
		for _, problem := range problems {
			if d.problems.Room() == 0 {
				d.problems.Total++ // finding its place takes a search
				continue
			}
			d.report(d.place(problem.Table, problem.Part), errors.New(problem.String()+d.hint(problem)))
		}
	}
}

func (d *decoder) finishKey(table *schema.Table) {
	marked := d.keyColumns[table.ID()]
	if table.PrimaryKey == nil && marked != nil {
		table.PrimaryKey = marked
		table.Unstated &^= schema.PrimaryKey
	}
	for _, name := range marked {
		if !slices.Contains(table.PrimaryKey, name) {
			d.report(d.place(table.ID(), name), fmt.Errorf("column %s.%s is marked as primary_key, but its table's row gives the key (%s)",
				table.ID(), name, strings.Join(table.PrimaryKey, ", ")))
		}
	}
	if err := native.PrimaryKey(d.document.Schema.Engine, d.keyTexts[table.ID()], table); err != nil {
		d.report(d.place(table.ID(), ""), fmt.Errorf("table %s: primary_key_native: %w", table.ID(), err))
	}
	for _, name := range table.PrimaryKey {
		if column := table.Column(name); column != nil && !d.metadata.complete {
			column.Nullable = false
		}
	}
}

// hint suggests a spelling for the table or column that a problem misses.
func (d *decoder) hint(problem schema.Problem) string {
	table := d.tables[problem.Table]
	if table == nil {
		return ""
	}
	missing := func(in *schema.Table, wanted []string) string {
		for _, name := range wanted {
			if in.Column(name) == nil && strings.Contains(problem.Message, fmt.Sprintf("%q, which %s ", name, in.ID())) {
				return names.Hint(name, in.ColumnNames())
			}
		}
		return ""
	}
	used := slices.Clone(table.PrimaryKey)
	for i := range table.Indexes {
		used = append(used, table.Indexes[i].Columns()...)
	}
	for _, key := range table.ForeignKeys {
		if key.Label() != problem.Part {
			continue
		}
		used = append(used, key.Columns...)
		if parent := d.tables[key.Parent]; parent == nil && strings.Contains(problem.Message, "not defined") {
			return names.Hint(key.Parent.String(), d.tableNames())
		} else if parent != nil && missing(parent, key.ParentColumns) != "" {
			return missing(parent, key.ParentColumns)
		}
	}
	return missing(table, used)
}
