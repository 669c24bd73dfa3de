package render

import (
	"cmp"
	"io"
	"strings"

	"github.com/schemactl/schemactl/render/internal/describe"
	"github.com/schemactl/schemactl/render/internal/markdown"
	"github.com/schemactl/schemactl/schema"
)

// Markdown writes the whole schema as one page of GitHub Flavored Markdown.
func Markdown(w io.Writer, s *schema.Schema) error {
	index := markdown.NewIndex(s, nil)
	// The prefix keeps an anchor apart from those that headings get.
	anchor := func(id schema.ObjectID) string { return "schema-" + strings.ToLower(index.Slugs[id]) }
	page := markdown.Page{Index: index, Level: 1, Href: func(id schema.ObjectID) string { return "#" + anchor(id) }}
	page.Heading(0, cmp.Or(s.Name, "Schema"))
	page.Paragraph(describe.Summary(s) + ".")
	tables := make([]*schema.Table, len(s.Tables))
	for i := range s.Tables {
		tables[i] = &s.Tables[i]
	}
	page.TableList(tables)
	page.ObjectList()
	page.Level = 2
	section := func(id schema.ObjectID, title, comment string) {
		page.Block(`<a id="` + anchor(id) + `"></a>`)
		page.Heading(0, title)
		page.Paragraph(comment)
	}
	for _, table := range tables {
		section(markdown.TableID(table.ID()), table.ID().String(), table.Comment)
		page.Details(table, nil, nil)
	}
	for _, object := range index.Standalone {
		section(object.ID(), object.ID().String(), object.Comment)
		page.ObjectDetails(object)
	}
	_, err := w.Write(page.Bytes())
	return err
}
