package docs

import (
	"bytes"
	"cmp"
	"embed"
	"html"
	"strings"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/extension"
	goldmarkhtml "github.com/yuin/goldmark/renderer/html"

	"github.com/schemactl/schemactl/base/names"
	"github.com/schemactl/schemactl/render/diagram"
	"github.com/schemactl/schemactl/render/internal/describe"
	"github.com/schemactl/schemactl/render/svg"
)

//go:embed site
var siteAssets embed.FS

// site turns the Markdown of each page into HTML, with its picture inline so
// that the tables in it can be links.
type site struct {
	*book
	converter goldmark.Markdown
	frame     string
}

func (b *book) siteFiles() ([]file, error) {
	frame, err := siteAssets.ReadFile("site/page.html")
	if err != nil {
		return nil, err
	}
	// The only HTML in the Markdown is our own <a>, <br> and <code>.
	converter := goldmark.New(goldmark.WithExtensions(extension.Table), goldmark.WithRendererOptions(goldmarkhtml.WithUnsafe()))
	s := site{b, converter, string(frame)}
	files := []file{asset("diagram.css", s.diagramStyles), asset("index.js", s.searchIndex)}
	for _, name := range []string{"site.css", "theme.js", "zoom.js", "point.js", "grids.js", "path.js", "search.js"} {
		files = append(files, asset(name, func() ([]byte, error) { return siteAssets.ReadFile("site/" + name) }))
	}
	for _, p := range b.pages() {
		files = append(files, file{p.path + b.extension, func() ([]byte, error) { return s.page(p) }})
	}
	return files, nil
}

func asset(name string, content func() ([]byte, error)) file {
	return file{assetsDir + name, func() ([]byte, error) {
		body, err := content()
		return append([]byte("/* "+notice+" */\n"), body...), err
	}}
}

func (s site) page(p page) ([]byte, error) {
	opening := s.newMarkdown(p.path)
	body := s.newMarkdown(p.path)
	s.opening(opening, p)
	p.body(body)
	var main bytes.Buffer
	if err := s.converter.Convert(opening.Bytes(), &main); err != nil {
		return nil, err
	}
	if p.picture != nil {
		figure, err := s.figure(p)
		if err != nil {
			return nil, err
		}
		main.WriteString(figure)
	}
	if err := s.converter.Convert(body.Bytes(), &main); err != nil {
		return nil, err
	}
	text := func(plain string) string { return html.EscapeString(names.Printable(plain)) }
	return []byte(strings.NewReplacer(
		"{notice}", noticeComment, "{root}", up(p.path), "{theme}", string(cmp.Or(s.options.Diagram.Theme, diagram.Auto)),
		"{site}", text(s.options.Title), "{title}", text(p.title), "{main}", main.String(),
	).Replace(s.frame)), nil
}

func (s site) diagramStyles() ([]byte, error) {
	var text strings.Builder
	for _, t := range s.graph.Tables() {
		text.WriteString(t.ID().String())
		for i := range t.Columns {
			text.WriteString(t.Columns[i].Name + describe.Type(t.Columns[i].Type))
		}
	}
	for _, object := range s.index.Standalone {
		text.WriteString(object.ID().String())
		for _, column := range s.index.ColumnsOf(object) {
			text.WriteString(column.Name + describe.Type(column.Type))
		}
	}
	for _, group := range s.options.Diagram.Groups {
		text.WriteString(group)
	}
	// Paper is white, whatever the theme.
	dark := "@media screen{\n" + svg.Colours(diagram.Dark, "[data-theme=dark]") + "}\n"
	return []byte(s.painter.Stylesheet(diagram.Light, text.String()) + dark), nil
}
