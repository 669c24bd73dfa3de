package normalize

import (
	"cmp"
	"slices"
	"strings"

	"github.com/schemactl/schemactl/dialect/sqlite/internal/syntax"
	"github.com/schemactl/schemactl/schema"
)

// nameIndexes gives every index a name that no other index, table or view has. One that is stored keeps its own, and the rest are
// named in the order of their tables' names, so that each run arrives at the same names.
func nameIndexes(s *schema.Schema, current map[string]*schema.Table) {
	taken := syntax.NamesIn(&schema.Schema{Objects: s.Objects})
	for i := range s.Tables {
		taken.Add(s.Tables[i].Name)
	}
	type pending struct {
		table string
		index *schema.Index
	}
	var unnamed []pending
	for i := range s.Tables {
		table := &s.Tables[i]
		old := cmp.Or(current[syntax.Fold(table.Name)], &schema.Table{})
		for x := range table.Indexes {
			index := &table.Indexes[x]
			isStored := slices.ContainsFunc(old.Indexes, func(x schema.Index) bool { return !x.Constraint && x.Name == index.Name })
			if !index.Constraint && (!isStored || !taken.Add(index.Name)) {
				unnamed = append(unnamed, pending{table.Name, index})
			}
		}
	}
	slices.SortStableFunc(unnamed, func(a, b pending) int { return strings.Compare(a.table, b.table) })
	// Names that can be had as they are go first, so that no made-up name takes one.
	unnamed = slices.DeleteFunc(unnamed, func(p pending) bool {
		return p.index.Name != "" && !syntax.IsReserved(p.index.Name) && taken.Add(p.index.Name)
	})
	for _, p := range unnamed {
		name := cmp.Or(p.index.Name, strings.Join(append(p.index.Columns(), "idx"), "_"))
		p.index.Name = taken.Claim(p.table + "_" + name)
	}
}

// checkNames refuses what would be one name to SQLite, or none that it allows.
func (n *normalizer) checkNames(s *schema.Schema) {
	seen := make(map[string]string, len(s.Tables))
	columns := map[string]string{}
	check := func(name schema.Name, set string) {
		switch other, taken := seen[set+syntax.Fold(name.Name)]; {
		case name.Namespace != "":
			n.refuse(name, "", "SQLite has no namespaces; leave it out with --exclude")
		case syntax.IsReserved(name.Name):
			n.refuse(name, "", "SQLite keeps names that start with sqlite_ for itself")
		case taken:
			n.refuse(name, "", "SQLite cannot tell it from %s", other)
		default:
			seen[set+syntax.Fold(name.Name)] = name.Name
		}
	}
	for i := range s.Tables {
		table := &s.Tables[i]
		check(table.ID(), "relation ")
		clear(columns)
		for c := range table.Columns {
			name := table.Columns[c].Name
			if other, taken := columns[syntax.Fold(name)]; taken {
				n.refuse(table.ID(), name, "SQLite cannot tell it from %s", other)
			} else {
				columns[syntax.Fold(name)] = name
			}
		}
	}
	for i := range s.Objects {
		if object := &s.Objects[i]; !syntax.IsRelation(object) {
			check(object.ID().Name, string(object.Kind)+" ")
		} else {
			check(object.ID().Name, "relation ")
		}
	}
}
