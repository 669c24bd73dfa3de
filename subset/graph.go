package subset

import (
	"slices"

	"github.com/schemactl/schemactl/dialect/query"
	"github.com/schemactl/schemactl/schema"
)

// table is a stored table, with the rows that have been taken of it.
type table struct {
	*schema.Table
	picker query.Picker
	// children and parents lead to the tables that refer to this one, and that it refers to.
	children, parents []*link
	// reachable is set if the foreign keys could lead to any of its rows.
	reachable bool

	taken map[string]struct{}
	// pending has the addresses of the taken rows whose links are yet to be followed.
	pending []string
}

// link is a foreign key, in one direction.
type link struct {
	key           *schema.ForeignKey
	parent, child *table
	// from and to are the parent and the child, in either order.
	from, to *table

	uses int
	// pairs, once it is read, has the addresses that each row of from leads to.
	pairs map[string][]string
}

func toChildren(t *table) []*link { return t.children }
func toParents(t *table) []*link  { return t.parents }
func eitherWay(t *table) []*link  { return slices.Concat(t.children, t.parents) }

// newGraph links the tables that are kept. They come parents first.
func newGraph(s *schema.Schema, keep func(schema.Name) bool) (tables []*table) {
	byName := map[schema.Name]*table{}
	for _, stored := range s.TablesInOrder() {
		if keep(stored.ID()) {
			t := &table{Table: stored, taken: map[string]struct{}{}}
			tables = append(tables, t)
			byName[stored.ID()] = t
		}
	}
	for _, child := range tables {
		for i := range child.ForeignKeys {
			key := &child.ForeignKeys[i]
			parent := byName[key.Parent]
			// SQLite allows a foreign key to what does not exist.
			if parent == nil || len(key.ParentColumns) != len(key.Columns) ||
				slices.ContainsFunc(key.ParentColumns, func(name string) bool { return parent.Column(name) == nil }) {
				continue
			}
			parent.children = append(parent.children, &link{key: key, parent: parent, child: child, from: parent, to: child})
			child.parents = append(child.parents, &link{key: key, parent: parent, child: child, from: child, to: parent})
		}
	}
	return tables
}

// reach names the tables at which start holds, and all that their links lead to.
func reach(tables []*table, start func(schema.Name) bool, links func(*table) []*link) map[schema.Name]bool {
	reached := map[schema.Name]bool{}
	var visit func(*table)
	visit = func(t *table) {
		if reached[t.ID()] {
			return
		}
		reached[t.ID()] = true
		for _, l := range links(t) {
			visit(l.to)
		}
	}
	for _, t := range tables {
		if start(t.ID()) {
			visit(t)
		}
	}
	return reached
}

// relatedTables returns those that foreign keys tie to a chosen one.
func relatedTables(s *schema.Schema, chosen, excluded func(schema.Name) bool) []*table {
	wanted := func(name schema.Name) bool { return excluded == nil || !excluded(name) }
	all := newGraph(s, func(schema.Name) bool { return true })
	below := reach(all, chosen, toChildren)
	aboveWanted := reach(all, wanted, toParents)
	kept := newGraph(s, func(name schema.Name) bool { return chosen(name) || wanted(name) || below[name] && aboveWanted[name] })

	related := reach(kept, chosen, eitherWay)
	below = reach(kept, chosen, toChildren)
	reachable := reach(kept, func(name schema.Name) bool { return below[name] }, toParents)
	for _, t := range kept {
		t.reachable = reachable[t.ID()]
	}
	return slices.DeleteFunc(kept, func(t *table) bool { return !related[t.ID()] })
}
