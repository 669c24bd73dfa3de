package plan

import (
	"slices"

	"github.com/schemactl/schemactl/dialect/postgres/internal/syntax"
	"github.com/schemactl/schemactl/schema"
)

// childKeeps reports whether a table that inherits from this one goes on with a
// column that this one loses.
func (p *planner) childKeeps(parent schema.Name, column string) bool {
	return p.to[parent] != nil && p.to[parent].Column(column) == nil && slices.ContainsFunc(p.m.To.Tables, func(child schema.Table) bool {
		return child.Column(column) != nil && slices.Contains(syntax.ParentsOf(&child), parent)
	})
}

func (p *planner) onlyInherits(table *schema.Table, column *schema.Column) bool {
	return table.Options.Inherits != "" && column.Options.Postgres.Get().Inherited && p.parentColumn(table, column.Name) != nil
}

// parentColumn is the column as a table that this one inherits from will have it,
// or nil. Adding, converting and renaming it there reaches the children.
func (p *planner) parentColumn(table *schema.Table, name string) *schema.Column {
	for _, parent := range syntax.ParentsOf(table) {
		old := p.from[table.ID()]
		if p.to[parent] != nil && p.to[parent].Column(name) != nil && (old == nil || p.inheritsFrom(old, parent)) {
			return p.to[parent].Column(name)
		}
	}
	return nil
}

// inheritsFrom takes a table of From, whose list of parents has the stored names.
func (p *planner) inheritsFrom(old *schema.Table, parent schema.Name) bool {
	return slices.Contains(syntax.ParentsOf(old), p.m.StoredTable(parent))
}
