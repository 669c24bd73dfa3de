package render

import (
	"cmp"
	"io"

	"github.com/schemactl/schemactl/render/internal/describe"
	"github.com/schemactl/schemactl/render/internal/markdown"
	"github.com/schemactl/schemactl/schema"
)

// Markdown writes the whole schema as one page of GitHub Flavored Markdown.
func Markdown(w io.Writer, s *schema.Schema) error {
	anchors := markdown.Slugs(s.Tables)
	page := markdown.Page{Index: markdown.NewIndex(s), Level: 1, Href: func(table schema.Name) string {
		return "#table-" + anchors[table]
	}}
	page.Heading(0, cmp.Or(s.Name, "Schema"))
	page.Paragraph(describe.Summary(s) + ".")
	tables := make([]*schema.Table, len(s.Tables))
	for i := range s.Tables {
		tables[i] = &s.Tables[i]
	}
	page.TableList(tables)
	page.Level = 2
	for _, table := range tables {
		page.Block(`<a id="table-` + anchors[table.ID()] + `"></a>`)
		page.Heading(0, table.ID().String())
		page.Paragraph(table.Comment)
		page.Details(table)
	}
	page.Level = 1
	page.Standalone()
	_, err := w.Write(page.Bytes())
	return err
}
