package docs_test

import (
	"maps"
	"path"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/net/html"

	"github.com/schemactl/schemactl/base/names"
	"github.com/schemactl/schemactl/render/docs"
	"github.com/schemactl/schemactl/render/internal/rendertest"
	"github.com/schemactl/schemactl/schema"
)

// parsed reads the pages among the files as a browser, or GitHub, would.
func parsed(t *testing.T, files map[string]string) map[string]*html.Node {
	pages := map[string]*html.Node{}
	for name, content := range files {
		switch path.Ext(name) {
		case ".md":
			pages[name] = rendertest.ParseMarkdown(t, []byte(content))
		case ".html":
			pages[name] = rendertest.ParseHTML(t, []byte(content))
		}
	}
	return pages
}

func eachFormat(t *testing.T, test func(*testing.T, docs.Format)) {
	for _, format := range []docs.Format{docs.Markdown, docs.HTML} {
		t.Run(string(format), func(t *testing.T) { test(t, format) })
	}
}

func TestPagesShowAnyNameOrCommentAsText(t *testing.T) {
	eachFormat(t, func(t *testing.T, format docs.Format) {
		for _, s := range rendertest.Troublesome(80) {
			files := contents(t, generated(t, s, format))
			byTitle := map[string]*html.Node{}
			for _, page := range parsed(t, files) {
				byTitle[rendertest.Texts(page, "h1")[0]] = page
			}
			for i, table := range s.Tables {
				page := byTitle[names.Printable(table.Name)]
				if page == nil {
					t.Fatalf("no page for %q among %q", table.Name, slices.Collect(maps.Keys(byTitle)))
				}
				rendertest.MustShow(t, page, &s.Tables[i])
			}
			folded := map[string]bool{}
			for name := range files {
				folded[strings.ToLower(name)] = true
			}
			if len(folded) != len(files) {
				t.Errorf("some of %q differ only in case", slices.Collect(maps.Keys(files)))
			}
		}
	})
}

func TestEveryLinkLeadsToAFileAndEveryFileIsReached(t *testing.T) {
	eachFormat(t, func(t *testing.T, format docs.Format) {
		for _, s := range []*schema.Schema{rendertest.Library(), rendertest.Foreign(), rendertest.Tree(150), {}} {
			files := contents(t, generated(t, s, format))
			pages := parsed(t, files)
			unreached := maps.Clone(files)
			var visit func(from, name string)
			visit = func(from, name string) {
				if _, exists := files[name]; !exists {
					t.Errorf("%s links to %s", from, name)
				}
				_, first := unreached[name]
				delete(unreached, name)
				if !first || pages[name] == nil {
					return
				}
				for n := range pages[name].Descendants() {
					for _, attribute := range n.Attr {
						if attribute.Key != "href" && attribute.Key != "src" || attribute.Val == "data:," {
							continue
						}
						file, anchor, _ := strings.Cut(attribute.Val, "#")
						target := name
						if file != "" {
							target = path.Join(path.Dir(name), file)
						}
						if anchor != "" && !strings.Contains(files[target], `id="`+anchor+`"`) {
							t.Errorf("%s links to %s", name, attribute.Val)
						}
						visit(name, target)
					}
				}
			}
			visit("", map[docs.Format]string{docs.Markdown: "README.md", docs.HTML: "index.html"}[format])
			if diff := cmp.Diff([]string{manifest}, slices.Collect(maps.Keys(unreached))); diff != "" {
				t.Error(diff)
			}
		}
	})
}

func TestPagesHaveTheirSections(t *testing.T) {
	pages := parsed(t, contents(t, generated(t, rendertest.Library(), docs.Markdown)))
	for name, want := range map[string][]string{
		"README.md":          {"Database schema", "Tables", "Views and other objects", "Not managed"},
		"tables/books.md":    {"books", "Columns", "Indexes", "Checks", "Foreign keys", "Referenced by", "Not managed"},
		"tables/loans.md":    {"loans", "Columns", "Indexes", "Foreign keys", "Used by"},
		"tables/members.md":  {"members", "Columns", "Indexes", "Foreign keys", "Referenced by", "Trigger issue_card"},
		"objects/overdue.md": {"View overdue", "Trigger renew"},
	} {
		if diff := cmp.Diff(want, rendertest.Texts(pages[name], "h1", "h2")); diff != "" {
			t.Errorf("%s: %s", name, diff)
		}
	}
	for _, cell := range []string{"fulltext", "length(isbn) = 13", "authors (id)", "copies (book_id)", "on delete cascade"} {
		if !slices.Contains(rendertest.Texts(pages["tables/books.md"], "td"), cell) {
			t.Errorf("books has no cell %q", cell)
		}
	}
}

func TestALargeSchemaIsSplitIntoGroups(t *testing.T) {
	files := contents(t, generated(t, rendertest.Tree(400), docs.Markdown))
	drawn := 0
	for name, content := range files {
		boxes := strings.Count(content, `class="class_header"`)
		if boxes > 40 {
			t.Errorf("%s has %d boxes", name, boxes)
		}
		if path.Dir(name) == "groups" {
			drawn += boxes
		}
	}
	if drawn != 400 {
		t.Errorf("the groups draw %d tables", drawn)
	}
}

func TestPrivilegesAreListedWithWhatTheyAreOn(t *testing.T) {
	total := schema.Name{Name: "total"}
	s := &schema.Schema{Tables: []schema.Table{rendertest.Table("orders", "id")}, Objects: []schema.Object{
		{Kind: schema.Function, Name: "total", Arguments: "integer"},
		{Kind: schema.Function, Name: "total", Arguments: "text"},
		{Kind: schema.Grant, Name: "clerk", Table: "orders", Arguments: "SELECT (id)"},
		{Kind: schema.Grant, Name: "clerk", Arguments: "USAGE ON SCHEMA public"},
		{Kind: schema.Revoke, Name: "PUBLIC", Arguments: "EXECUTE ON FUNCTION total(text)", DependsOn: []schema.Name{total}},
	}}
	got := map[string][]string{}
	for _, page := range parsed(t, contents(t, generated(t, s, docs.Markdown))) {
		cells := rendertest.Texts(page, "th", "td")
		got[rendertest.Texts(page, "h1")[0]] = nil
		if at := slices.Index(cells, "Role"); at >= 0 {
			got[rendertest.Texts(page, "h1")[0]] = cells[at+1:]
		}
	}
	want := map[string][]string{
		"Database schema":         {"Granted", "clerk", "USAGE ON SCHEMA public"},
		"orders":                  {"Granted", "clerk", "SELECT (id)"},
		"Function total(integer)": nil,
		"Function total(text)":    {"Revoked", "PUBLIC", "EXECUTE ON FUNCTION total(text)"},
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}
