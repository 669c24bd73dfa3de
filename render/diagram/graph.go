package diagram

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/schemactl/schemactl/base/names"
	"github.com/schemactl/schemactl/schema"
)

// Graph is the relations of a schema, indexed so that many diagrams can be
// drawn from it, also at the same time.
type Graph struct {
	options   Options
	tables    []*schema.Table
	relations map[*schema.Table][]*Relation
	frames    map[*schema.Table]string
}

// Relation is a foreign key between two tables that the schema has.
type Relation struct {
	Child, Parent *schema.Table
	Key           *schema.ForeignKey
	// Implied is set if only names suggest the key. It is not in the schema.
	Implied bool
	// Annotated is set if the key is one of [Options.Relations], and not in the schema either.
	Annotated bool
}

func (r *Relation) other(t *schema.Table) *schema.Table {
	if r.Child == t {
		return r.Parent
	}
	return r.Child
}

// NewGraph indexes a schema, which it does not modify.
func NewGraph(s *schema.Schema, options Options) (*Graph, error) {
	if err := options.Validate(); err != nil {
		return nil, err
	}
	g := &Graph{options: options, relations: map[*schema.Table][]*Relation{}}
	for i := range s.Tables {
		g.tables = append(g.tables, &s.Tables[i])
	}
	slices.SortStableFunc(g.tables, byName)
	g.frames = groupNames(g.tables, options.Group)
	tables := s.TablesByName()
	for name, group := range options.Groups {
		if tables[name] != nil {
			g.frames[tables[name]] = group
		}
	}
	guess := newGuesser(g.tables)
	for _, child := range g.tables {
		for k := range child.ForeignKeys {
			if key := &child.ForeignKeys[k]; tables[key.Parent] != nil {
				g.add(&Relation{Child: child, Parent: tables[key.Parent], Key: key})
			}
		}
		annotated := options.Relations[child.ID()]
		for k := range annotated {
			if key := &annotated[k]; tables[key.Parent] != nil {
				g.add(&Relation{Child: child, Parent: tables[key.Parent], Key: key, Annotated: true})
			}
		}
		if options.Implied == Always || options.Implied != Never && child.Unstated.Has(schema.ForeignKeys) {
			for _, relation := range guess.relations(child) {
				if !slices.ContainsFunc(annotated,
					func(key schema.ForeignKey) bool { return slices.Equal(key.Columns, relation.Key.Columns) }) {
					g.add(relation)
				}
			}
		}
	}
	return g, nil
}

func byName(a, b *schema.Table) int { return a.ID().Compare(b.ID()) }

func (g *Graph) add(r *Relation) {
	g.relations[r.Child] = append(g.relations[r.Child], r)
	if r.Parent != r.Child {
		g.relations[r.Parent] = append(g.relations[r.Parent], r)
	}
}

// Tables lists the tables in name order.
func (g *Graph) Tables() []*schema.Table { return g.tables }

// Relations lists the relations that a table is the child or the parent of.
func (g *Graph) Relations(t *schema.Table) []*Relation { return g.relations[t] }

// within lists the relations that have both ends among the tables.
func (g *Graph) within(tables []*schema.Table) []*Relation {
	among := setOf(tables)
	var found []*Relation
	for _, t := range tables {
		for _, r := range g.relations[t] {
			if r.Child == t && among[r.Parent] {
				found = append(found, r)
			}
		}
	}
	return found
}

// around lists the other tables that are at most depth relations away.
func (g *Graph) around(centre []*schema.Table, depth int) []*schema.Table {
	seen := setOf(centre)
	var found []*schema.Table
	for ring := centre; depth > 0 && len(ring) > 0; depth-- {
		known := len(found)
		for _, t := range ring {
			for _, r := range g.relations[t] {
				if other := r.other(t); !seen[other] {
					seen[other] = true
					found = append(found, other)
				}
			}
		}
		ring = found[known:]
	}
	slices.SortStableFunc(found, byName)
	return found
}

func setOf(tables []*schema.Table) map[*schema.Table]bool {
	set := make(map[*schema.Table]bool, len(tables))
	for _, t := range tables {
		set[t] = true
	}
	return set
}

// Draw gives the diagram of some tables and the relations among them.
func (g *Graph) Draw(tables []*schema.Table, detail Detail) *Diagram {
	b := g.newBuilder(g.within(tables))
	for _, t := range tables {
		b.table(t, detail)
	}
	return b.finish()
}

func (g *Graph) focused() (*Diagram, error) {
	var centre []*schema.Table
	for _, name := range g.options.Focus {
		t, err := g.find(name)
		if err != nil {
			return nil, err
		}
		if !slices.Contains(centre, t) {
			centre = append(centre, t)
		}
	}
	d := g.Draw(slices.Concat(centre, g.around(centre, g.options.Depth)), g.options.Detail)
	for i := len(centre); i < len(d.Boxes); i++ {
		d.Boxes[i].Faded = true
	}
	return d, nil
}

// find prefers the exact name to one in another case or without its namespace.
func (g *Graph) find(name string) (*schema.Table, error) {
	var known, alike []string
	var found *schema.Table
	for _, t := range g.tables {
		full := t.ID().String()
		if full == name {
			return t, nil
		}
		if folded := names.Fold(name); folded == names.Fold(full) || folded == names.Fold(t.Name) {
			found = t
			alike = append(alike, full)
		}
		known = append(known, full)
	}
	switch len(alike) {
	case 0:
		return nil, fmt.Errorf("there is no table %q to focus on%s", name, names.Hint(name, known))
	case 1:
		return found, nil
	default:
		return nil, fmt.Errorf("%q could be any of the tables %q; give one of those names", name, alike)
	}
}

// Past these numbers of neighbours, they are drawn by name, and then not at all.
const (
	mostDetailedNeighbours = 8
	mostNeighbours         = 24
)

// Neighbours gives the diagram of a table with its own relations and the keys
// of the tables at their other ends. It stays readable however many there are.
func (g *Graph) Neighbours(t *schema.Table) *Diagram {
	return g.Closest(t, g.options.Detail, mostNeighbours)
}

// Closest is [Graph.Neighbours] with the table in some detail, and at most so many others, its parents first.
func (g *Graph) Closest(t *schema.Table, detail Detail, most int) *Diagram {
	around := g.around([]*schema.Table{t}, 1)
	shown := around
	if len(around) > most {
		parents := map[*schema.Table]int{}
		for _, r := range g.relations[t] {
			parents[r.Parent] = -1
		}
		slices.SortStableFunc(around, func(a, b *schema.Table) int { return cmp.Compare(parents[a], parents[b]) })
		shown = around[:most]
	}
	b := g.newBuilder(g.relations[t])
	b.table(t, detail)
	// Where the table is not drawn in full to save room, names are enough for the others.
	if detail != g.options.Detail || len(around) > mostDetailedNeighbours {
		b.context(shown, 0)
	} else {
		b.context(shown, mostDetailedNeighbours)
	}
	if len(shown) < len(around) {
		b.Caption = fmt.Sprintf("%d of %s", len(shown), names.Count(len(around), "related table"))
	}
	return b.finish()
}
