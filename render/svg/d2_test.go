package svg

import (
	"bytes"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"oss.terrastruct.com/d2/d2ast"
	"oss.terrastruct.com/d2/d2compiler"
	"oss.terrastruct.com/d2/d2graph"

	"github.com/schemactl/schemactl/base/names"
	"github.com/schemactl/schemactl/render/diagram"
	"github.com/schemactl/schemactl/render/internal/rendertest"
	"github.com/schemactl/schemactl/schema"
)

// These tests of diagram.D2 are here, with the other imports of D2.

func compile(t *testing.T, d *diagram.Diagram) (g *d2graph.Graph, tables []*d2graph.Object) {
	t.Helper()
	var source bytes.Buffer
	if err := diagram.D2(&source, d); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if t.Failed() {
			t.Log(source.String())
		}
	})
	g, _, err := d2compiler.Compile("", strings.NewReader(source.String()), nil)
	if err != nil {
		t.Fatal(err)
	}
	return g, slices.DeleteFunc(slices.Clone(g.Objects), func(o *d2graph.Object) bool { return o.SQLTable == nil })
}

func newDiagram(t *testing.T, s *schema.Schema, options diagram.Options) *diagram.Diagram {
	t.Helper()
	d, err := diagram.New(s, options)
	if err != nil {
		t.Fatal(err)
	}
	return d
}

// seen is a text without the spaces at its end, which do not show.
func seen(text string) string { return strings.TrimRight(text, " ") }

// keywordSchemas use each of D2's own words for a table, and for a column at
// either end of an edge.
func keywordSchemas() []*schema.Schema {
	var schemas []*schema.Schema
	reserved := slices.Sorted(maps.Keys(d2ast.ReservedKeywords))
	for _, word := range append(reserved, "null", "true", "suspend", "_", "*", "**", "d2-config", "d2-legend", "root") {
		for _, word := range []string{word, strings.ToUpper(word)} {
			named := rendertest.Table(word, "id")
			holder := rendertest.Table("has "+word, word, "other_id")
			rendertest.Refer(&named, &named, schema.NoAction, "id")
			rendertest.Refer(&holder, &holder, schema.NoAction, word)
			plain := rendertest.Table("plain", "id")
			rendertest.Refer(&named, &plain, schema.NoAction, "id")
			rendertest.Refer(&holder, &plain, schema.NoAction, word)
			for _, t := range []schema.Table{named, holder} {
				child := rendertest.Table("child", "id")
				rendertest.Refer(&child, &t, schema.NoAction, "id")
				schemas = append(schemas, &schema.Schema{Tables: []schema.Table{t, plain, child}})
			}
		}
	}
	return schemas
}

func TestD2CompilesToTheSameRowsWhateverTheNames(t *testing.T) {
	for _, s := range append(rendertest.Troublesome(1000), keywordSchemas()...) {
		t.Run(s.Tables[0].Name, func(t *testing.T) {
			d := newDiagram(t, s, diagram.Options{})
			g, tables := compile(t, d)
			var want, got []string
			for _, box := range d.Boxes {
				want = append(want, seen(names.Printable(box.Table.String())))
				for _, c := range s.Table(box.Table).Columns {
					want = append(want, seen(names.Printable(c.Name)))
					if c.Type.Kind != schema.Enum {
						want = append(want, seen(names.Printable(c.Type.String()))+map[bool]string{true: " null"}[c.Nullable])
					}
				}
			}
			for _, table := range tables {
				got = append(got, seen(table.Label.Value))
				for _, c := range table.SQLTable.Columns {
					got = append(got, seen(c.Name.Label))
					if !strings.HasPrefix(c.Type.Label, "enum") {
						got = append(got, seen(c.Type.Label))
					}
				}
			}
			if diff := cmp.Diff(want, got); diff != "" {
				t.Fatal(diff)
			}
			if len(g.Edges) != len(d.Edges) || len(g.Objects) != len(d.Boxes) {
				t.Fatalf("%d edges and %d objects, not %d and %d", len(g.Edges), len(g.Objects), len(d.Edges), len(d.Boxes))
			}
			for i, edge := range g.Edges {
				from, to := d.Edges[i].From, d.Edges[i].To
				if edge.Src != tables[from.Box] || edge.Dst != tables[to.Box] {
					t.Errorf("edge %d joins %s and %s", i, edge.Src.ID, edge.Dst.ID)
				}
				// D2 does not track the rows of an edge within one table.
				rows := []*int{edge.SrcTableColumnIndex, edge.DstTableColumnIndex}
				if from.Box != to.Box && !cmp.Equal(rows, []*int{&from.Row, &to.Row}) {
					t.Errorf("edge %d is not at rows %d and %d", i, from.Row, to.Row)
				}
			}
		})
	}
}

func TestD2HasKeyMarkersCrowsFeetAndActions(t *testing.T) {
	g, tables := compile(t, newDiagram(t, rendertest.Library(), diagram.Options{Focus: []string{"cards"}, Depth: 1}))
	if got := tables[0].SQLTable.Columns[0].ConstraintAbbr(); got != "PK, FK" {
		t.Errorf("cards.member_id is %q", got)
	}
	edge := g.Edges[0]
	got := []string{edge.SrcArrowhead.Shape.Value, edge.DstArrowhead.Shape.Value, edge.Label.Value}
	if diff := cmp.Diff([]string{"cf-one", "cf-one-required", "on delete cascade"}, got); diff != "" || !edge.SrcArrow || !edge.DstArrow {
		t.Errorf("arrows %t and %t: %s", edge.SrcArrow, edge.DstArrow, diff)
	}
}

func TestD2CompilesWithEveryOption(t *testing.T) {
	from, to := rendertest.Library(), rendertest.NextLibrary()
	change, err := diagram.OfChanges(from, to, schema.Diff(from, to), diagram.Options{})
	if err != nil {
		t.Fatal(err)
	}
	diagrams := []*diagram.Diagram{change}
	for _, s := range append(rendertest.Troublesome(100), from, rendertest.Tree(20)) {
		for _, options := range []diagram.Options{
			{Detail: diagram.Keys, Direction: diagram.Up, Theme: diagram.Dark},
			{Detail: diagram.Names, Direction: diagram.Left, Theme: diagram.Light},
			{Group: diagram.ByPrefix, Indexes: true, Implied: diagram.Always},
		} {
			diagrams = append(diagrams, newDiagram(t, s, options))
		}
	}
	for _, d := range diagrams {
		t.Run("", func(t *testing.T) {
			if g, tables := compile(t, d); len(tables) != len(d.Boxes) || len(g.Edges) != len(d.Edges) {
				t.Errorf("%d tables and %d edges, not %d and %d", len(tables), len(g.Edges), len(d.Boxes), len(d.Edges))
			}
		})
	}
}
