package postgres

import (
	"slices"

	"github.com/schemactl/schemactl/dialect/kit/spell"
	"github.com/schemactl/schemactl/schema"
	"github.com/schemactl/schemactl/sqltext"
)

func parentsOf(table *schema.Table) []schema.Name {
	if table.Options.Inherits == "" {
		return nil
	}
	return spell.Each(sqltext.SplitList(tokenize(table.Options.Inherits)), func(tokens []sqltext.Token) schema.Name {
		name, _ := leadingName(tokens)
		return name
	})
}

// inherit gives a stored child what the server will: its parents' new columns
// and types. The child's rows are then checked even if only the target has it.
func (n *normalizer) inherit(table *schema.Table, done map[*schema.Table]bool) {
	stored := n.stored[table.ID()]
	if done[table] || stored == nil {
		return
	}
	done[table] = true
	for _, name := range parentsOf(table) {
		parent, old := n.wanted[name], n.stored[name]
		if parent == nil || old == nil || !slices.Contains(parentsOf(stored), name) {
			continue
		}
		n.inherit(parent, done)
		for i := range parent.Columns {
			shared := parent.Columns[i].Clone()
			column, before, was := table.Column(shared.Name), stored.Column(shared.Name), old.Column(shared.Name)
			switch {
			case column == nil && was == nil && !shared.AutoIncrement && shared.RenamedFrom == "":
				c := shared.Options.Postgres.Get()
				c.Inherited, c.Statistics = true, ""
				shared.Options.Postgres = schema.Pack(c)
				shared.Comment = ""
				table.Columns = append(table.Columns, shared)
			case column != nil && before != nil && was != nil && column.Type.Equal(before.Type):
				if !shared.Type.Equal(was.Type) || shared.Collation != was.Collation {
					column.Type, column.Collation, column.Using = shared.Type, shared.Collation, shared.Using
				}
				column.Nullable = column.Nullable && (shared.Nullable || !was.Nullable)
			}
		}
	}
}

// childKeeps reports whether a table that inherits from this one goes on with a
// column that this one loses.
func (p *planner) childKeeps(parent schema.Name, column string) bool {
	return p.to[parent] != nil && p.to[parent].Column(column) == nil && slices.ContainsFunc(p.m.To.Tables, func(child schema.Table) bool {
		return child.Column(column) != nil && slices.Contains(parentsOf(&child), parent)
	})
}

func (p *planner) onlyInherits(table *schema.Table, column *schema.Column) bool {
	return table.Options.Inherits != "" && column.Options.Postgres.Get().Inherited && p.parentColumn(table, column.Name) != nil
}

// parentColumn is the column as a table that this one inherits from will have it,
// or nil. Adding, converting and renaming it there reaches the children.
func (p *planner) parentColumn(table *schema.Table, name string) *schema.Column {
	for _, parent := range parentsOf(table) {
		old := p.from[table.ID()]
		if p.to[parent] != nil && p.to[parent].Column(name) != nil && (old == nil || p.inheritsFrom(old, parent)) {
			return p.to[parent].Column(name)
		}
	}
	return nil
}

// inheritsFrom takes a table of From, whose list of parents has the stored names.
func (p *planner) inheritsFrom(old *schema.Table, parent schema.Name) bool {
	return slices.Contains(parentsOf(old), p.m.StoredTable(parent))
}
