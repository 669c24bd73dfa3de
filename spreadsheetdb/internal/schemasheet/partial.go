package schemasheet

import (
	"fmt"
	"slices"

	"github.com/schemactl/schemactl/base/names"
	"github.com/schemactl/schemactl/schema"
)

// unlisted is what a partial sheet never gives in full.
const unlisted = schema.Spelling | schema.Columns | schema.Indexes | schema.ForeignKeys | schema.Checks

// complete lays what a partial sheet states over the tables that the rows imply.
func (d *decoder) complete(inferred []schema.Table) (*schema.Schema, error) {
	// The document may describe several workbooks, so this works on a copy.
	c := *d
	c.document.Schema = d.document.Schema.Clone()
	c.document.Schema.Tables = nil
	c.document.Schema.Unstated |= schema.Tables | schema.Objects
	c.tables = make(map[schema.Name]*schema.Table, len(d.tables))
	c.order = nil
	byFoldedName := make(map[string]*schema.Table, len(d.tables))
	for name, table := range d.tables {
		c.tables[name] = new(table.Clone())
		c.tables[name].Unstated |= unlisted
		byFoldedName[names.Fold(name.String())] = c.tables[name]
	}
	for i := range inferred {
		table := &inferred[i]
		if stated := byFoldedName[names.Fold(table.ID().String())]; stated != nil {
			c.overlay(stated, table)
			table = stated
		}
		c.tables[table.ID()] = table
		c.order = append(c.order, table.ID())
	}
	for _, name := range d.order {
		if slices.Contains(c.order, name) {
			continue
		}
		if c.tables[name].Columns == nil {
			c.report(d.place(name, ""), errNoSheet(name, inferred))
		}
		c.order = append(c.order, name)
	}
	c.finish()
	return c.document.Schema, c.problems.Err()
}

func errNoSheet(table schema.Name, inferred []schema.Table) error {
	known := make([]string, len(inferred))
	for i := range inferred {
		known[i] = inferred[i].ID().String()
	}
	return fmt.Errorf("table %s has no sheet to infer its columns from%s", table, names.Hint(table.String(), known))
}

// overlay gives a stated table the columns of its sheet, in their order there, and then any that only it has.
func (d *decoder) overlay(stated, inferred *schema.Table) {
	layout := d.document.Layouts[stated.ID()]
	statesKey := !stated.Unstated.Has(schema.PrimaryKey) || d.keyColumns[stated.ID()] != nil
	rest := stated.Columns
	stated.Columns = nil
	for _, column := range inferred.Columns {
		isKey := !statesKey && slices.Contains(inferred.PrimaryKey, column.Name)
		column.Nullable = true
		isHeader := func(name string) bool { return names.Fold(name) == names.Fold(column.Name) }
		at := slices.IndexFunc(rest, func(c schema.Column) bool {
			return isHeader(c.Name) || slices.ContainsFunc(layout.Columns[c.Name].Aliases, isHeader)
		})
		if at >= 0 {
			if rest[at].Unstated.Has(schema.DataType) {
				rest[at].Type = column.Type
			}
			column = rest[at]
			rest = slices.Delete(rest, at, at+1)
		}
		stated.Columns = append(stated.Columns, column)
		if isKey {
			stated.PrimaryKey = []string{column.Name}
		}
	}
	stated.Columns = append(stated.Columns, rest...)
}
