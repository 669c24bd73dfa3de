package rendertest

import (
	"bytes"
	"slices"
	"strings"
	"testing"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/extension"
	goldmarkhtml "github.com/yuin/goldmark/renderer/html"
	"golang.org/x/net/html"

	"github.com/schemactl/schemactl/base/names"
	"github.com/schemactl/schemactl/schema"
)

// ParseMarkdown reads a page as GitHub would, raw HTML included.
func ParseMarkdown(t testing.TB, page []byte) *html.Node {
	t.Helper()
	var out bytes.Buffer
	extensions := goldmark.WithExtensions(extension.GFM, extension.Footnote)
	converter := goldmark.New(extensions, goldmark.WithRendererOptions(goldmarkhtml.WithUnsafe()))
	if err := converter.Convert(page, &out); err != nil {
		t.Fatal(err)
	}
	return ParseHTML(t, out.Bytes())
}

// ParseHTML reads a page as a browser would.
func ParseHTML(t testing.TB, page []byte) *html.Node {
	t.Helper()
	root, err := html.Parse(bytes.NewReader(page))
	if err != nil {
		t.Fatal(err)
	}
	return root
}

// Elements lists the elements with any of the tags, in order.
func Elements(root *html.Node, tags ...string) []*html.Node {
	var found []*html.Node
	for n := range root.Descendants() {
		if n.Type == html.ElementNode && slices.Contains(tags, n.Data) {
			found = append(found, n)
		}
	}
	return found
}

// Texts gives what each element with any of the tags shows.
func Texts(root *html.Node, tags ...string) []string {
	var texts []string
	for _, element := range Elements(root, tags...) {
		var text strings.Builder
		for n := range element.Descendants() {
			if n.Type == html.TextNode {
				text.WriteString(n.Data)
			} else if n.Data == "br" {
				text.WriteByte('\n')
			}
		}
		texts = append(texts, text.String())
	}
	return texts
}

// MustShow fails unless a page shows, as text, a table's name and comment and a
// row for each column with its name, type and comment.
func MustShow(t testing.TB, page *html.Node, table *schema.Table) {
	t.Helper()
	if name := names.Printable(table.ID().String()); !slices.Contains(Texts(page, "h1", "h2"), name) {
		t.Errorf("no heading %q among %q", name, Texts(page, "h1", "h2"))
	}
	isComment := func(paragraph string) bool { return shows(paragraph, table.Comment) }
	if strings.TrimSpace(table.Comment) != "" && !slices.ContainsFunc(Texts(page, "p"), isComment) {
		t.Errorf("no paragraph %q among %q", table.Comment, Texts(page, "p"))
	}
	var rows [][]string
	for _, row := range Elements(page, "tr") {
		rows = append(rows, Texts(row, "td"))
	}
	for _, c := range table.Columns {
		if !slices.ContainsFunc(rows, func(cells []string) bool {
			return len(cells) > 2 && cells[0] == names.Printable(c.Name) && shows(cells[1], c.Type.String()) &&
				(strings.TrimSpace(c.Comment) == "" || shows(cells[len(cells)-1], c.Comment))
		}) {
			t.Errorf("no row for %q, %q, %q among %q", c.Name, c.Type, c.Comment, rows)
		}
	}
}

// shows compares line by line and word by word.
func shows(shown, text string) bool {
	lines := func(text string) []string { return strings.Split(strings.TrimSpace(text), "\n") }
	words := func(line string) []string {
		return strings.Fields(names.Printable(strings.ReplaceAll(strings.TrimRight(line, "\r"), "\t", " ")))
	}
	return slices.EqualFunc(lines(shown), lines(text), func(a, b string) bool { return slices.Equal(words(a), words(b)) })
}
