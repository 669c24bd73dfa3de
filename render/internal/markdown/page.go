package markdown

import (
	"bytes"
	"slices"
	"strings"

	"github.com/schemactl/schemactl/schema"
)

// Page collects the blocks of one page.
type Page struct {
	*Index
	// Level is the level of the heading that the next blocks are under.
	Level int
	// Href is the address of a table or a standalone object, from this page.
	Href func(schema.ObjectID) string

	out bytes.Buffer
}

// Bytes is the page so far.
func (p *Page) Bytes() []byte { return p.out.Bytes() }

// Block adds Markdown as it is.
func (p *Page) Block(markdown string) {
	if markdown == "" {
		return
	}
	if p.out.Len() > 0 {
		p.out.WriteByte('\n')
	}
	p.out.WriteString(markdown)
	p.out.WriteByte('\n')
}

// Heading adds a heading, some levels below the page's.
func (p *Page) Heading(below int, name string) {
	p.Block(strings.Repeat("#", p.Level+below) + " " + Name(name))
}

// Paragraph adds plain text.
func (p *Page) Paragraph(text string) { p.Block(Text(text)) }

// Grid adds a table under a heading, if there is one. The cells are Markdown.
// Empty columns are left out, and without rows so is everything.
func (p *Page) Grid(heading string, header []string, rows [][]string) {
	if len(rows) == 0 {
		return
	}
	if heading != "" {
		p.Heading(1, heading)
	}
	var filled []int
	for i := range header {
		if slices.ContainsFunc(rows, func(cells []string) bool { return cells[i] != "" }) {
			filled = append(filled, i)
		}
	}
	var grid strings.Builder
	for _, cells := range slices.Concat([][]string{header, slices.Repeat([]string{"---"}, len(header))}, rows) {
		for _, i := range filled {
			grid.WriteString("| ")
			grid.WriteString(cells[i])
			grid.WriteByte(' ')
		}
		grid.WriteString("|\n")
	}
	p.Block(strings.TrimSuffix(grid.String(), "\n"))
}

// LinkTo links to a table or an object, if the schema has it.
func (p *Page) LinkTo(name schema.Name) string {
	id, known := p.find(name)
	if !known {
		return Name(name.String())
	}
	return Link(name.String(), p.HrefOf(id))
}

// HrefOf is the address of a table or any object, from this page.
func (p *Page) HrefOf(id schema.ObjectID) string {
	section := p.Section(id)
	if section == id {
		return p.Href(id)
	}
	file, _, _ := strings.Cut(p.Href(section), "#")
	return file + "#" + p.Anchor(id)
}
