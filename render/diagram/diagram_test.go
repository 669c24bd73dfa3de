package diagram_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/schemactl/schemactl/render/diagram"
	"github.com/schemactl/schemactl/render/internal/rendertest"
	"github.com/schemactl/schemactl/schema"
)

func newDiagram(t *testing.T, s *schema.Schema, options diagram.Options) *diagram.Diagram {
	t.Helper()
	d, err := diagram.New(s, options)
	if err != nil {
		t.Fatal(err)
	}
	return d
}

func newGraph(t *testing.T, s *schema.Schema, options diagram.Options) *diagram.Graph {
	t.Helper()
	g, err := diagram.NewGraph(s, options)
	if err != nil {
		t.Fatal(err)
	}
	return g
}

// boxes spells each box as `title: row, row`, and a faded one in parentheses.
func boxes(d *diagram.Diagram) []string {
	var lines []string
	for _, box := range d.Boxes {
		var rows []string
		for _, row := range box.Rows {
			if row.Aside || row.Mark != "" {
				rows = append(rows, row.Name+" "+row.Type)
			} else {
				rows = append(rows, row.Name)
			}
		}
		line := strings.TrimSuffix(box.Title+": "+strings.Join(rows, ", "), ": ")
		if box.Faded {
			line = "(" + line + ")"
		}
		lines = append(lines, line)
	}
	return lines
}

func edges(d *diagram.Diagram) []string {
	place := func(end diagram.End) string {
		box := d.Boxes[end.Box]
		if end.Row == diagram.WholeBox {
			return box.Title
		}
		return box.Table.String() + "." + box.Rows[end.Row].Name
	}
	counts := map[diagram.Cardinality]string{diagram.ZeroOrOne: "?", diagram.ExactlyOne: "1", diagram.ZeroOrMore: "*"}
	var lines []string
	for _, e := range d.Edges {
		line := map[bool]string{false: "--", true: ".."}[e.Dashed]
		lines = append(lines, strings.TrimSpace(fmt.Sprint(
			place(e.From), " ", counts[e.From.Cardinality], line, counts[e.To.Cardinality],
			" ", place(e.To), " ", strings.Join(e.Label, "; "))))
	}
	return lines
}

func expect(t *testing.T, got []string, want ...string) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestEdgesJoinRowsWithTheirCardinality(t *testing.T) {
	expect(t, edges(newDiagram(t, rendertest.Library(), diagram.Options{})),
		"books.author_id *--1 authors.id on delete restrict",
		"books.translator_id *--? authors.id",
		"books.sequel_to *--? books.id on delete set null",
		"branches.manager_id *--? members.id",
		"cards.member_id ?--1 members.id on delete cascade",
		"copies.book_id *--1 books.id on delete cascade",
		"copies.branch_id *--1 branches.id",
		"loans.copy_number *--1 copies.number book_id → book_id; copy_number → number; on delete cascade",
		"loans.member_id *--1 members.id",
		"members.branch_id *--? branches.id")
}

func TestDetailIndexesAndFocus(t *testing.T) {
	for _, test := range []struct {
		options diagram.Options
		want    []string
	}{
		{diagram.Options{Focus: []string{"books"}, Indexes: true},
			[]string{"books: id, author_id, translator_id, sequel_to, title, isbn, unique (isbn), fulltext (title)"}},
		{diagram.Options{Focus: []string{"Cards"}, Depth: 1, Detail: diagram.Keys},
			[]string{"cards: member_id, … 1 more", "(members: id, branch_id, … 2 more)"}},
		{diagram.Options{Focus: []string{"cards"}, Depth: 2, Detail: diagram.Names},
			[]string{"cards", "(branches)", "(loans)", "(members)"}},
		{diagram.Options{Focus: []string{"settings", "authors", "settings"}, Depth: 1, Detail: diagram.Names},
			[]string{"settings", "authors", "(books)"}},
	} {
		expect(t, boxes(newDiagram(t, rendertest.Library(), test.options)), test.want...)
	}
}

func TestBadOptionsAreRefused(t *testing.T) {
	s := rendertest.Library()
	for _, namespace := range []string{"a", "b"} {
		s.Tables = append(s.Tables, schema.Table{Namespace: namespace, Name: "twin"})
	}
	for want, options := range map[string]diagram.Options{
		`unknown detail "all"; use full, keys or names`: {Detail: "all"},
		`unknown direction "north"`:                     {Direction: "north"},
		`unknown theme "pink"`:                          {Theme: "pink"},
		`unknown grouping "size"`:                       {Group: "size"},
		`cannot be negative`:                            {Depth: -1},
		`did you mean "loans"?`:                         {Focus: []string{"lons"}},
		`any of the tables ["a.twin" "b.twin"]`:         {Focus: []string{"twin"}},
	} {
		if _, err := diagram.New(s, options); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func TestImpliedRelations(t *testing.T) {
	s := &schema.Schema{Tables: []schema.Table{
		rendertest.Table("categories", "id", "parent_id?"),
		rendertest.Table("customers", "id"),
		rendertest.Table("Order Lines", "id", "OrderID", "category_id:text"),
		rendertest.Table("orders", "order_id", "Billing Customer ID", "main_category_id", "paid", "tax_id"),
	}}
	before := s.Clone()
	implied := []string{
		"Order Lines.OrderID *..1 orders.order_id",
		"categories.parent_id *..? categories.id",
		"orders.Billing Customer ID *..1 customers.id",
		"orders.main_category_id *..1 categories.id",
	}
	expect(t, edges(newDiagram(t, s, diagram.Options{Implied: diagram.Always})), implied...)
	if diff := cmp.Diff(before, s); diff != "" {
		t.Errorf("the schema, which a sync may use next, was changed: %s", diff)
	}
	expect(t, edges(newDiagram(t, s, diagram.Options{})))
	for i := range s.Tables {
		s.Tables[i].Unstated = schema.Everything
	}
	expect(t, edges(newDiagram(t, s, diagram.Options{})), implied...)
	expect(t, edges(newDiagram(t, s, diagram.Options{Implied: diagram.Never})))

	library := rendertest.Library()
	expect(t, edges(newDiagram(t, library, diagram.Options{Implied: diagram.Always})), edges(newDiagram(t, library, diagram.Options{}))...)
}

func TestNeighboursOfAHubStayReadable(t *testing.T) {
	hub := rendertest.Table("hub", "id", "zone_id")
	parent := rendertest.Table("zones", "id")
	rendertest.Refer(&hub, &parent, schema.NoAction, "zone_id")
	s := &schema.Schema{Tables: []schema.Table{hub, parent}}
	for i := range 300 {
		child := rendertest.Table(fmt.Sprint("child", i), "id", "hub_id")
		rendertest.Refer(&child, &hub, schema.NoAction, "hub_id")
		s.Tables = append(s.Tables, child)
	}
	d := newGraph(t, s, diagram.Options{}).Neighbours(&s.Tables[0])
	expect(t, append(boxes(d)[:3], d.Caption), "hub: id, zone_id", "(zones)", "(child0)", "24 of 301 related tables")
}

func TestGroups(t *testing.T) {
	names := func(groups []diagram.Group) (all []string) {
		for _, group := range groups {
			all = append(all, fmt.Sprint(group.Name, " ", len(group.Tables)))
		}
		return all
	}
	s := &schema.Schema{}
	for _, name := range strings.Fields("auth_a auth_b auth_c auth_d shopA shopB shopC shopD shopE misc") {
		s.Tables = append(s.Tables, rendertest.Table(name, "id"))
	}
	s.Tables = append(s.Tables, schema.Table{Namespace: "audit", Name: "log"})
	expect(t, names(newGraph(t, s, diagram.Options{}).Groups(6)), "auth 4", "shop 5", "misc 1", "audit 1")
	expect(t, names(newGraph(t, s, diagram.Options{Group: diagram.ByNamespace}).Groups(6)),
		"auth_a to shopA 6", "shopB to shopE 4", "audit 1")
	expect(t, newDiagram(t, s, diagram.Options{Group: diagram.ByPrefix}).Frames(), "auth", "shop")
	expect(t, newDiagram(t, s, diagram.Options{Group: diagram.ByNamespace}).Frames(), "audit")
}

func TestGroupsFollowRelationsWherePrefixesDoNot(t *testing.T) {
	g := newGraph(t, rendertest.Tree(1000), diagram.Options{})
	var all []*schema.Table
	inside := 0
	for _, group := range g.Groups(40) {
		if len(group.Tables) > 40 {
			t.Errorf("%s has %d tables", group.Name, len(group.Tables))
		}
		all = append(all, group.Tables...)
		inside += len(g.Draw(group.Tables, diagram.Names).Edges)
	}
	slices.SortFunc(all, func(a, b *schema.Table) int { return a.ID().Compare(b.ID()) })
	if !slices.Equal(all, g.Tables()) {
		t.Error("not every table is in exactly one group")
	}
	if inside < 900 {
		t.Errorf("only %d of 999 relations are within a group", inside)
	}
}
