package compose

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/schemactl/schemactl/base/names"
	"github.com/schemactl/schemactl/row"
	"github.com/schemactl/schemactl/schema"
)

// Declared returns all that any part declares, or nil. Where parts declare one
// thing in two ways the first wins, but a column holds the values of them all.
func (c *Concatenated) Declared(ctx context.Context) (*schema.Schema, error) {
	var all *schema.Schema
	for _, part := range c.parts {
		declared, err := Declared(ctx, part)
		switch {
		case err != nil:
			return nil, err
		case declared == nil || isInferred(declared):
		case all == nil:
			all = declared
		case all.Engine != declared.Engine && all.Engine != "" && declared.Engine != "":
			return nil, fmt.Errorf("the schema of %s is written for %s, and an earlier source's for %s; choose one with --schema",
				Name(part), declared.Engine, all.Engine)
		default:
			addSchema(all, declared)
		}
	}
	return all, nil
}

func addSchema(all, later *schema.Schema) {
	all.Engine = cmp.Or(all.Engine, later.Engine)
	all.Unstated |= later.Unstated
	all.Unmanaged = appendNew(all.Unmanaged, later.Unmanaged)
	objects := all.ObjectsByID()
	for _, object := range later.Objects {
		if objects[object.ID()] == nil {
			all.Objects = append(all.Objects, object)
		}
	}
	tables := all.TablesByName()
	var added []schema.Table
	for i := range later.Tables {
		if table := tables[later.Tables[i].ID()]; table != nil {
			addTable(table, &later.Tables[i])
		} else {
			added = append(added, later.Tables[i])
		}
	}
	all.Tables = append(all.Tables, added...)
}

func addTable(table, later *schema.Table) {
	table.Unstated |= later.Unstated
	for _, other := range later.Columns {
		column := table.Column(other.Name)
		if column == nil {
			allowAbsence(&other)
			table.Columns = append(table.Columns, other)
			continue
		}
		column.Nullable = column.Nullable || other.Nullable
		column.Type = column.Type.Union(other.Type)
	}
	for i := range table.Columns {
		if column := &table.Columns[i]; later.Column(column.Name) == nil && !slices.Contains(table.PrimaryKey, column.Name) {
			allowAbsence(column)
		}
	}
	table.Indexes = addParts(table.Indexes, later.Indexes, func(a, b *schema.Index) bool {
		return a.Like(b) || a.Name != "" && a.Name == b.Name
	})
	table.ForeignKeys = addParts(table.ForeignKeys, later.ForeignKeys, func(a, b *schema.ForeignKey) bool {
		return a.Like(b) || a.Name != "" && a.Name == b.Name
	})
	table.Checks = addParts(table.Checks, later.Checks, func(a, b *schema.Check) bool {
		return a.Like(b) || a.Name != "" && a.Name == b.Name
	})
}

// allowAbsence lets a column that only some parts have take the rows of the others.
func allowAbsence(column *schema.Column) {
	if column.Default.Kind == schema.NoDefault && !column.AutoIncrement && column.Generated == "" {
		column.Nullable = true
	}
}

func addParts[T any](parts, later []T, same func(a, b *T) bool) []T {
	for _, part := range later {
		if !slices.ContainsFunc(parts, func(known T) bool { return same(&known, &part) }) {
			parts = append(parts, part)
		}
	}
	return parts
}

// agreeOnTypes reports whether each column has one type in all the parts that declare it.
func (c *Concatenated) agreeOnTypes(ctx context.Context) (bool, error) {
	type columnID struct {
		table schema.Name
		name  string
	}
	types := map[columnID]schema.Type{}
	for _, part := range c.parts {
		declared, err := Declared(ctx, part)
		if declared == nil {
			return false, err
		}
		for i := range declared.Tables {
			for _, column := range declared.Tables[i].Columns {
				id := columnID{declared.Tables[i].ID(), column.Name}
				if known, ok := types[id]; ok && !known.Equal(column.Type) {
					return false, nil
				}
				types[id] = column.Type
			}
		}
	}
	return true, nil
}

// Inspect returns what the parts declare or, if none does, what all their rows suggest.
func (c *Concatenated) Inspect(ctx context.Context) (*schema.Schema, error) {
	if declared, err := c.Declared(ctx); declared != nil || err != nil {
		return declared, err
	}
	all := &schema.Schema{Unstated: schema.Everything}
	seen := map[string]bool{}
	for _, part := range c.parts {
		inferred, err := part.Inspect(ctx)
		if err != nil {
			return nil, err
		}
		for _, table := range inferred.Tables {
			name := names.Fold(table.ID().String())
			if seen[name] {
				continue
			}
			seen[name] = true
			merged, err := c.Infer(ctx, table.ID())
			if err != nil {
				return nil, err
			}
			all.Tables = append(all.Tables, *cmp.Or(merged, &table))
		}
	}
	return all, nil
}

// Headers lists the columns that the table has in any part.
func (c *Concatenated) Headers(ctx context.Context, table schema.Name) ([]string, error) {
	var all []string
	for _, part := range c.parts {
		headers, err := SheetsOf(part).Headers(ctx, table)
		if err != nil {
			return nil, err
		}
		if all == nil {
			all = slices.Clone(headers)
			continue
		}
		for _, header := range headers {
			if names.Find(all, header, func(known string) string { return known }) == nil {
				all = append(all, header)
			}
		}
	}
	return all, nil
}

// Infer gives the table the columns of every part, each with a type that holds all its values.
func (c *Concatenated) Infer(ctx context.Context, name schema.Name) (*schema.Table, error) {
	var merged *schema.Table
	// typed holds the columns of merged that some part has a value for.
	typed := map[string]bool{}
	for i, part := range c.parts {
		table, err := SheetsOf(part).Infer(ctx, name)
		if err != nil {
			return nil, err
		}
		if table == nil {
			continue
		}
		blank, err := c.blankColumns(ctx, i, table)
		if err != nil {
			return nil, err
		}
		switch hasValues := len(blank) < len(table.Columns); {
		case merged == nil:
			merged = new(table.Clone())
		case hasValues && len(typed) == 0:
			merged.PrimaryKey = respelled(merged, table.PrimaryKey)
		case hasValues && !slices.Equal(merged.PrimaryKey, respelled(merged, table.PrimaryKey)):
			merged.PrimaryKey = nil
		}
		addInferredColumns(merged, table, blank, typed)
	}
	for i := 0; merged != nil && i < len(merged.Columns); i++ {
		merged.Columns[i].Nullable = !slices.Contains(merged.PrimaryKey, merged.Columns[i].Name)
	}
	return merged, nil
}

func addInferredColumns(merged, table *schema.Table, blank []string, typed map[string]bool) {
	for _, other := range table.Columns {
		column := names.FindColumn(merged, other.Name)
		if column == nil {
			merged.Columns = append(merged.Columns, other)
			column = &merged.Columns[len(merged.Columns)-1]
		}
		switch {
		case slices.Contains(blank, other.Name):
		case typed[column.Name]:
			column.Type = column.Type.Union(other.Type)
		default:
			other.Name = column.Name
			*column = other
			typed[column.Name] = true
		}
	}
}

// respelled returns the names as the table spells them.
func respelled(table *schema.Table, columns []string) []string {
	spelled := slices.Clone(columns)
	for i, name := range columns {
		if column := names.FindColumn(table, name); column != nil {
			spelled[i] = column.Name
		}
	}
	return spelled
}

// blankColumns lists the columns that are text in a part only for want of any value.
func (c *Concatenated) blankColumns(ctx context.Context, part int, table *schema.Table) ([]string, error) {
	contents, err := c.parts[part].Rows(ctx, &schema.Schema{Tables: []schema.Table{*table}})
	if err != nil || contents.Tables[table.ID()] == nil {
		return nil, err
	}
	rows := contents.Tables[table.ID()]
	blank := slices.DeleteFunc(slices.Clone(rows.Columns), func(name string) bool { return table.Column(name).Type.Kind != schema.Text })
	err = Each(ctx, rows.Open, func(batch *row.Batch) error {
		blank = slices.DeleteFunc(blank, func(name string) bool {
			for at := slices.Index(rows.Columns, name); at < len(batch.Values); at += batch.Width {
				if !batch.Values[at].IsNull() {
					return true
				}
			}
			return false
		})
		if len(blank) == 0 {
			return io.EOF
		}
		return nil
	})
	if len(blank) == 0 && errors.Is(err, io.EOF) {
		err = nil
	}
	return blank, err
}
