package normalize

import (
	"slices"

	"github.com/schemactl/schemactl/dialect/postgres/internal/syntax"
	"github.com/schemactl/schemactl/schema"
)

// inherit gives a stored child what the server will: its parents' new columns
// and types. The child's rows are then checked even if only the target has it.
func (n *normalizer) inherit(table *schema.Table, done map[*schema.Table]bool) {
	stored := n.stored[table.ID()]
	if done[table] || stored == nil {
		return
	}
	done[table] = true
	for _, name := range syntax.ParentsOf(table) {
		parent := n.wanted[name]
		old := n.stored[name]
		if parent == nil || old == nil || !slices.Contains(syntax.ParentsOf(stored), name) {
			continue
		}
		n.inherit(parent, done)
		for i := range parent.Columns {
			shared := parent.Columns[i].Clone()
			column := table.Column(shared.Name)
			before := stored.Column(shared.Name)
			was := old.Column(shared.Name)
			switch {
			case column == nil && was == nil && !shared.AutoIncrement && shared.RenamedFrom == "":
				c := shared.Options.Postgres.Get()
				c.Inherited = true
				c.Statistics = ""
				shared.Options.Postgres = schema.Pack(c)
				shared.Comment = ""
				table.Columns = append(table.Columns, shared)
			case column != nil && before != nil && was != nil && column.Type.Equal(before.Type):
				if !shared.Type.Equal(was.Type) || shared.Collation != was.Collation {
					column.Type = shared.Type
					column.Collation = shared.Collation
					column.Using = shared.Using
				}
				column.Nullable = column.Nullable && (shared.Nullable || !was.Nullable)
			}
		}
	}
}
