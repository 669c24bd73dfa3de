package inspect

import (
	"slices"

	"github.com/schemactl/schemactl/dialect/sqlite/internal/syntax"
	"github.com/schemactl/schemactl/schema"
	"github.com/schemactl/schemactl/sqltext"
)

// TablesWithNeededRowIDs names the tables whose hidden rowids other wanted rows may hold. Nothing declares that. The signs are a view
// or trigger that joins the two and names a rowid, and a text index whose columns are all the table's.
func TablesWithNeededRowIDs(stored, want *schema.Schema) map[string]bool {
	if len(stored.Objects) == 0 {
		return nil
	}
	tied := map[string]bool{}
	hasRows := map[string]bool{}
	for i := range want.Tables {
		hasRows[want.Tables[i].Name] = true
	}
	wanted := want.ObjectsByID()
	for _, object := range stored.Objects {
		if object.Kind != schema.VirtualTable || wanted[object.ID()] == nil {
			continue
		}
		v := syntax.ParseVirtual(object.Definition)
		hasRows[object.Name] = !v.IsDerived()
		for i := 0; i < len(stored.Tables) && !v.IsDerived() && len(v.Columns) > 0; i++ {
			table := &stored.Tables[i]
			if !slices.ContainsFunc(v.Columns, func(name string) bool { return syntax.FindColumn(table, name) == nil }) {
				tied[table.Name] = true
			}
		}
	}
	for _, object := range stored.Objects {
		joined := slices.DeleteFunc(slices.Clone(object.DependsOn), func(name schema.Name) bool { return !hasRows[name.Name] })
		if len(joined) < 2 {
			continue
		}
		tokens := sqltext.SQLite.Tokens(object.Definition)
		if slices.ContainsFunc(syntax.RowIDNames, func(name string) bool { return syntax.Mentions(tokens, name) }) {
			for _, name := range joined {
				tied[name.Name] = true
			}
		}
	}
	needed := map[string]bool{}
	for i := range stored.Tables {
		table := &stored.Tables[i]
		needed[table.Name] = tied[table.Name] && syntax.HiddenRowID(table) != ""
	}
	return needed
}
