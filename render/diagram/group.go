package diagram

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/schemactl/schemactl/base/names"
	"github.com/schemactl/schemactl/render/internal/describe"
	"github.com/schemactl/schemactl/schema"
)

// Group is some tables that are drawn together.
type Group struct {
	Name   string
	Tables []*schema.Table
	// Hub is the table that the group is named after, if any.
	Hub *schema.Table
}

// groupNames gives the name of each table's group. A table that is in no group is left out.
func groupNames(tables []*schema.Table, grouping Grouping) map[*schema.Table]string {
	groups := map[*schema.Table]string{}
	sizes := map[string]int{}
	for _, t := range tables {
		switch grouping {
		case ByNamespace:
			groups[t] = t.Namespace
		case ByPrefix:
			if parts := words(t.Name); len(parts) > 0 {
				groups[t] = schema.Name{Namespace: t.Namespace, Name: parts[0]}.String()
				sizes[groups[t]]++
			}
		}
	}
	maps.DeleteFunc(groups, func(_ *schema.Table, name string) bool { return name == "" || sizes[name] == 1 })
	return groups
}

// split gives a group for each name, and the tables without one.
func split(tables []*schema.Table, grouping Grouping) (groups []Group, rest []*schema.Table) {
	return splitBy(tables, groupNames(tables, grouping))
}

func splitBy(tables []*schema.Table, named map[*schema.Table]string) (groups []Group, rest []*schema.Table) {
	members := map[string][]*schema.Table{}
	for _, t := range tables {
		members[named[t]] = append(members[named[t]], t)
	}
	for _, name := range slices.Sorted(maps.Keys(members)) {
		if name != "" {
			groups = append(groups, Group{Name: name, Tables: members[name]})
		}
	}
	return groups, members[""]
}

// Groups splits the schema into groups of at most limit tables: as [Options.Groups] says, then by
// namespace, then by prefix where prefixes follow the relations or [Options.Group] asks
// for them, then by the relations themselves.
func (g *Graph) Groups(limit int) []Group {
	given := map[*schema.Table]string{}
	for _, t := range g.tables {
		given[t] = g.options.Groups[t.ID()]
	}
	named, rest := splitBy(g.tables, given)
	var groups []Group
	for _, group := range named {
		groups = append(groups, g.cluster(group, max(limit, 1))...)
	}
	spaces, rest := split(rest, ByNamespace)
	if len(rest) > 0 {
		spaces = slices.Insert(spaces, 0, Group{Tables: rest})
	}
	for _, space := range spaces {
		parts := []Group{space}
		if g.options.Group == ByPrefix || g.options.Group == "" && len(space.Tables) > limit && g.followsPrefixes(space.Tables) {
			parts, rest = split(space.Tables, ByPrefix)
			parts = append(parts, Group{Name: space.Name, Tables: rest})
		}
		for _, part := range parts {
			groups = append(groups, g.cluster(part, max(limit, 1))...)
		}
	}
	return groups
}

// followsPrefixes reports whether a few prefixes cover most tables, and keep a
// good part of the relations to themselves.
func (g *Graph) followsPrefixes(tables []*schema.Table) bool {
	groups, rest := split(tables, ByPrefix)
	inside := 0
	for _, group := range groups {
		inside += len(g.within(group.Tables))
	}
	return 2*len(rest) < len(tables) && 4*len(groups) <= len(tables) && 3*inside >= len(g.within(tables))
}

// cluster joins related tables while they fit, starting with the least
// connected, so that a table stays with its details rather than with a hub.
func (g *Graph) cluster(whole Group, limit int) []Group {
	switch {
	case len(whole.Tables) == 0:
		return nil
	case len(whole.Tables) == 1:
		return []Group{{Name: cmp.Or(whole.Name, whole.Tables[0].Name), Tables: whole.Tables}}
	case len(whole.Tables) <= limit:
		return []Group{{Name: cmp.Or(whole.Name, "Other tables"), Tables: whole.Tables}}
	}
	degree := func(t *schema.Table) int { return len(g.relations[t]) }
	relations := g.within(whole.Tables)
	slices.SortStableFunc(relations, func(a, b *Relation) int {
		return cmp.Compare(degree(a.Child)+degree(a.Parent), degree(b.Child)+degree(b.Parent))
	})
	home := map[*schema.Table]*Group{}
	for _, t := range whole.Tables {
		home[t] = &Group{Tables: []*schema.Table{t}}
	}
	for _, r := range relations {
		if into, from := home[r.Parent], home[r.Child]; into != from && len(into.Tables)+len(from.Tables) <= limit {
			into.Tables = append(into.Tables, from.Tables...)
			for _, t := range from.Tables {
				home[t] = into
			}
		}
	}
	var groups []Group
	var loose []*schema.Table
	for _, t := range whole.Tables {
		if members := home[t].Tables; len(members) <= limit/8+1 {
			loose = append(loose, t)
		} else if members[0] == t {
			members = slices.SortedStableFunc(slices.Values(members), byName)
			hub := slices.MaxFunc(members, func(a, b *schema.Table) int { return cmp.Compare(degree(a), degree(b)) })
			groups = append(groups, Group{"Around " + hub.ID().String(), members, hub})
		}
	}
	slices.SortStableFunc(groups, func(a, b Group) int { return strings.Compare(a.Name, b.Name) })
	for chunk := range slices.Chunk(loose, limit) {
		name := chunk[0].ID().String() + describe.When(len(chunk) > 1, " to "+chunk[len(chunk)-1].Name)
		groups = append(groups, Group{Name: name, Tables: chunk})
	}
	return groups
}

// strongestLinks is how many edges leave a group on a map.
const strongestLinks = 2

// Map gives a box for each group, in order, with edges to the groups that its
// tables refer to most.
func (g *Graph) Map(groups []Group) *Diagram {
	d := g.newDiagram()
	home := map[*schema.Table]int{}
	for i, group := range groups {
		title := group.Name
		size := names.Count(len(group.Tables), "table")
		if group.Hub != nil {
			title = group.Hub.ID().String()
			size = "and " + names.Number(len(group.Tables)-1) + " more"
		}
		d.Boxes = append(d.Boxes, Box{Title: title, Rows: []Row{{Name: size, Aside: true}}})
		for _, t := range group.Tables {
			home[t] = i
		}
	}
	for i, group := range groups {
		weights := map[int]int{}
		for _, t := range group.Tables {
			for _, r := range g.relations[t] {
				if parent, mapped := home[r.Parent]; mapped && r.Child == t && parent != i {
					weights[parent]++
				}
			}
		}
		parents := slices.SortedFunc(maps.Keys(weights), func(a, b int) int { return cmp.Or(weights[b]-weights[a], a-b) })
		if len(parents) > strongestLinks {
			parents = parents[:strongestLinks]
			d.Caption = "Arrows lead to the groups that each group refers to most"
		}
		for _, parent := range parents {
			d.Edges = append(d.Edges, Edge{From: End{Box: i, Row: WholeBox}, To: End{Box: parent, Row: WholeBox}})
		}
	}
	return d
}
