package docs

import (
	"path"
	"strings"

	"github.com/schemactl/schemactl/render/internal/markdown"
)

const noticeComment = "<!-- " + notice + " -->"

// markdownFiles puts each page's picture beside it, under the same name.
func (b *book) markdownFiles() []file {
	var files []file
	for _, p := range b.pages() {
		files = append(files, file{p.path + b.extension, func() ([]byte, error) { return b.markdownPage(p), nil }})
		if p.picture != nil {
			files = append(files, file{p.path + ".svg", func() ([]byte, error) {
				picture, err := p.picture()
				if err != nil {
					return nil, err
				}
				drawn, err := picture.File()
				return append(drawn, noticeComment+"\n"...), err
			}})
		}
	}
	return files
}

func (b *book) markdownPage(p page) []byte {
	out := b.newMarkdown(p.path)
	out.Block(noticeComment)
	b.opening(out, p)
	if p.picture != nil {
		out.Block("!" + markdown.Link("Diagram of "+p.title, path.Base(p.path)+".svg"))
	}
	p.body(out)
	return out.Bytes()
}

func (b *book) opening(out *markdown.Page, p page) {
	links := make([]string, len(p.trail))
	for i, above := range p.trail {
		links[i] = markdown.Link(above.title, b.href(p.path, above.path))
	}
	out.Block(strings.Join(links, " › "))
	out.Heading(0, p.title)
	out.Paragraph(p.intro)
}
