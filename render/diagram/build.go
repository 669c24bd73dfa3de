package diagram

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/rivo/uniseg"

	"github.com/schemactl/schemactl/base/names"
	"github.com/schemactl/schemactl/render/internal/describe"
	"github.com/schemactl/schemactl/schema"
)

// longestRemark bounds a type or an expression, so that one long enum does not
// set the width of its table. Names are never shortened.
const longestRemark = 44

// builder adds boxes, then the edges of the relations whose ends are both there.
type builder struct {
	*Diagram
	graph     *Graph
	relations []*Relation
	related   map[column]bool
	boxes     map[*schema.Table]int
	rows      map[column]int
	edges     map[*schema.ForeignKey]int
}

type column struct {
	table *schema.Table
	name  string
}

func (g *Graph) newDiagram() *Diagram {
	return &Diagram{Direction: cmp.Or(g.options.Direction, Right), Theme: cmp.Or(g.options.Theme, Auto)}
}

func (g *Graph) newBuilder(relations []*Relation) *builder {
	b := &builder{
		Diagram: g.newDiagram(), graph: g, relations: relations, related: map[column]bool{},
		boxes: map[*schema.Table]int{}, rows: map[column]int{}, edges: map[*schema.ForeignKey]int{},
	}
	for _, r := range relations {
		for _, name := range r.Key.Columns {
			b.related[column{r.Child, name}] = true
		}
		for _, name := range r.Key.ParentColumns {
			b.related[column{r.Parent, name}] = true
		}
	}
	return b
}

func (b *builder) table(t *schema.Table, detail Detail) *Box {
	box := Box{Table: t.ID(), Title: t.ID().String(), Group: b.graph.frames[t], Comment: t.Comment}
	if detail != Names {
		box.Rows = b.columns(t, detail == Keys)
	}
	if b.graph.options.Indexes && cmp.Or(detail, Full) == Full {
		for i := range t.Indexes {
			box.Rows = append(box.Rows, indexRow(&t.Indexes[i]))
		}
	}
	b.boxes[t] = len(b.Boxes)
	b.Boxes = append(b.Boxes, box)
	return &b.Boxes[len(b.Boxes)-1]
}

// context adds faded tables: their keys or, if there are too many, their names.
func (b *builder) context(tables []*schema.Table, mostDetailed int) {
	detail := Keys
	if len(tables) > mostDetailed || b.graph.options.Detail == Names {
		detail = Names
	}
	for _, t := range tables {
		b.table(t, detail).Faded = true
	}
}

func (b *builder) columns(t *schema.Table, onlyKeys bool) []Row {
	var rows []Row
	for i := range t.Columns {
		c := &t.Columns[i]
		keys := describe.Markers(t, c.Name)
		if !onlyKeys || b.related[column{t, c.Name}] || slices.Contains(keys, "PK") || slices.Contains(keys, "FK") {
			b.rows[column{t, c.Name}] = len(rows)
			rows = append(rows, Row{Name: c.Name, Type: typeOf(c), Keys: keys, Comment: c.Comment})
		}
	}
	if hidden := len(t.Columns) - len(rows); hidden > 0 {
		rows = append(rows, Row{Name: "…", Type: names.Number(hidden) + " more", Aside: true})
	}
	return rows
}

func typeOf(c *schema.Column) string {
	return shorten(describe.Type(c.Type)) + describe.When(c.Nullable, " null")
}

func indexRow(x *schema.Index) Row {
	kind := cmp.Or(string(x.Type), "index")
	return Row{Name: kind, Type: shorten(x.PartList()) + describe.When(x.Where != "", " partial"), Aside: true}
}

func shorten(text string) string {
	if len(text) <= longestRemark {
		return text
	}
	var kept strings.Builder
	graphemes := uniseg.NewGraphemes(text)
	for n := 0; graphemes.Next(); n++ {
		if n == longestRemark {
			return kept.String() + "…"
		}
		kept.WriteString(graphemes.Str())
	}
	return text
}

func (b *builder) finish() *Diagram {
	origins := map[string]bool{}
	for _, r := range b.relations {
		_, child := b.boxes[r.Child]
		if _, parent := b.boxes[r.Parent]; child && parent {
			b.edges[r.Key] = len(b.Edges)
			b.Edges = append(b.Edges, b.edge(r))
			if r.Implied {
				origins["implied by names"] = true
			} else if r.Annotated {
				origins["annotated"] = true
			}
		}
	}
	if len(origins) > 0 {
		origin := strings.Join(slices.Sorted(maps.Keys(origins)), " or ")
		b.Caption = describe.Join(". ", b.Caption, "Dashed: "+origin+", not declared")
	}
	return b.Diagram
}

func (b *builder) edge(r *Relation) Edge {
	key := r.Key
	children, parents := ZeroOrMore, ExactlyOne
	if r.Child.IsUnique(key.Columns) {
		children = ZeroOrOne
	}
	for _, name := range key.Columns {
		if c := r.Child.Column(name); c != nil && c.Nullable {
			parents = ZeroOrOne
		}
	}
	edge := Edge{From: b.end(r.Child, key.Columns, children), To: b.end(r.Parent, key.ParentColumns, parents)}
	edge.Dashed = r.Implied || r.Annotated
	edge.Description = describe.Join(": ", describe.Join(" ", r.Child.ID().String(), describe.List(key.Columns), "→",
		key.Parent.String(), describe.List(key.ParentColumns), describe.ForeignKey(key)), key.Comment)
	if len(key.Columns) > 1 && len(key.Columns) == len(key.ParentColumns) && (edge.From.Row != WholeBox || edge.To.Row != WholeBox) {
		for i, name := range key.Columns {
			edge.Label = append(edge.Label, name+" → "+key.ParentColumns[i])
		}
	}
	if key.OnDelete != schema.NoAction {
		edge.Label = append(edge.Label, onDelete(key))
	}
	return edge
}

func onDelete(key *schema.ForeignKey) string {
	return "on delete " + strings.ToLower(key.OnDelete.String())
}

// end is at the last column of a composite key: the first ones, such as a
// tenant's id, tend to be common to many keys.
func (b *builder) end(t *schema.Table, columns []string, cardinality Cardinality) End {
	for _, name := range slices.Backward(columns) {
		if row, shown := b.rows[column{t, name}]; shown {
			return End{b.boxes[t], row, cardinality}
		}
	}
	return End{b.boxes[t], WholeBox, cardinality}
}
