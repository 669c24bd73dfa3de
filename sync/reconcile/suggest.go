package reconcile

import (
	"slices"
	"strings"

	"github.com/schemactl/schemactl/base/names"
	"github.com/schemactl/schemactl/schema"
)

// SuggestRenames pairs what would be added with what only the target has, where
// they look alike. It guesses nothing: the pairs are only shown.
func (r *Result) SuggestRenames() (suggestions []Rename) {
	var newTables []*schema.Table
	newColumns := map[schema.Name][]*schema.Column{}
	gone := make([]schema.Change, 0, len(r.Extras))
	for _, change := range r.Changes {
		switch c := change.(type) {
		case schema.AddTable:
			newTables = append(newTables, c.Table)
		case schema.AddColumn:
			newColumns[c.Subject()] = append(newColumns[c.Subject()], c.Column)
		default:
			gone = append(gone, change)
		}
	}
	for _, extra := range r.Extras {
		gone = append(gone, extra.Drop)
	}
	byColumns := map[string][]*schema.Table{}
	for _, table := range newTables {
		byColumns[signature(table)] = append(byColumns[signature(table)], table)
	}
	for _, change := range gone {
		switch c := change.(type) {
		case schema.DropTable:
			if alike := byColumns[signature(c.Table)]; len(alike) == 1 {
				suggestions = append(suggestions, Rename{c.Table.ID().String(), alike[0].Name})
			}
		case schema.DropColumn:
			if name := likeliestColumn(c.Column, newColumns[c.Subject()]); name != "" {
				suggestions = append(suggestions, Rename{c.Subject().String() + "." + c.Column.Name, name})
			}
		}
	}
	return suggestions
}

func signature(table *schema.Table) string {
	return table.Namespace + "\x00" + strings.Join(slices.Sorted(slices.Values(table.ColumnNames())), "\x00")
}

func likeliestColumn(old *schema.Column, added []*schema.Column) string {
	var all, sameType []string
	for _, column := range added {
		all = append(all, column.Name)
		if column.Type.Holds(old.Type) || old.Type.Holds(column.Type) {
			sameType = append(sameType, column.Name)
		}
	}
	if nearest := names.Nearest(old.Name, all); nearest != "" {
		return nearest
	}
	if len(sameType) == 1 {
		return sameType[0]
	}
	return ""
}
