package render_test

import (
	"bytes"
	"slices"
	"strings"
	"testing"
	"unicode"

	"github.com/google/go-cmp/cmp"

	"github.com/schemactl/schemactl/render"
	"github.com/schemactl/schemactl/render/internal/rendertest"
	"github.com/schemactl/schemactl/schema"
)

func rendered(t *testing.T, output render.Func, s *schema.Schema) []byte {
	t.Helper()
	var out bytes.Buffer
	if err := output.Render(&out, s); err != nil {
		t.Fatal(err)
	}
	return out.Bytes()
}

func TestMarkdownShowsAnyNameOrCommentAsText(t *testing.T) {
	for _, s := range rendertest.Troublesome(500) {
		page := rendertest.ParseMarkdown(t, rendered(t, render.Markdown, s))
		for i := range s.Tables {
			rendertest.MustShow(t, page, &s.Tables[i])
		}
		if t.Failed() {
			return
		}
	}
}

func TestMarkdownShowsObjectsAndEveryLinkHasAnAnchor(t *testing.T) {
	s := rendertest.Library()
	s.Objects[0].Definition += "\n-- ```\n-- <b>"
	s.Objects = append(s.Objects,
		schema.Object{Kind: schema.Function, Name: "books", Arguments: "integer", Definition: "CREATE FUNCTION books(integer)"},
		schema.Object{Kind: schema.Function, Name: "books", Arguments: "text", Definition: "CREATE FUNCTION books(text)"},
		schema.Object{Kind: schema.Policy, Name: "mine", Table: "excluded", Definition: "CREATE POLICY mine"})
	page := rendertest.ParseMarkdown(t, rendered(t, render.Markdown, s))
	for _, object := range s.Objects {
		if !slices.Contains(rendertest.Texts(page, "pre"), object.Definition+"\n") {
			t.Errorf("the definition of %s is not shown", object.ID())
		}
	}
	if diff := cmp.Diff([]string{"publication everything", "books: statistics books_by_author"}, rendertest.Texts(page, "li")); diff != "" {
		t.Errorf("not managed: %s", diff)
	}
	anchors := map[string]int{}
	links := []string{}
	for _, a := range rendertest.Elements(page, "a") {
		if attribute := a.Attr[0]; attribute.Key == "id" {
			anchors["#"+attribute.Val]++
		} else {
			links = append(links, attribute.Val)
		}
	}
	if len(links) < len(s.Tables) {
		t.Errorf("only %d links", len(links))
	}
	for _, link := range links {
		if anchors[link] != 1 {
			t.Errorf("%s has %d anchors", link, anchors[link])
		}
	}
}

func TestTextAlignsWideCharacters(t *testing.T) {
	s := &schema.Schema{Tables: []schema.Table{rendertest.Table("t", "id", "氏名です:text?")}}
	want := "t\n  id        bigint  not null  PK\n  氏名です  text\n\n1 table, 2 columns\n"
	if diff := cmp.Diff(want, string(rendered(t, render.Text, s))); diff != "" {
		t.Error(diff)
	}
}

func TestTextSendsNoControlCharactersToTheTerminal(t *testing.T) {
	for _, s := range rendertest.Troublesome(200) {
		text := string(rendered(t, render.Text, s))
		if strings.ContainsFunc(text, func(r rune) bool { return r != '\n' && unicode.In(r, unicode.Cc, unicode.Bidi_Control) }) {
			t.Fatalf("%q", text)
		}
	}
}
