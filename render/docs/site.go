package docs

import (
	"bytes"
	"cmp"
	"embed"
	"encoding/json"
	"html"
	"strings"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/extension"
	goldmarkhtml "github.com/yuin/goldmark/renderer/html"

	"github.com/schemactl/schemactl/base/names"
	"github.com/schemactl/schemactl/render/diagram"
	"github.com/schemactl/schemactl/render/internal/describe"
	"github.com/schemactl/schemactl/render/internal/markdown"
	"github.com/schemactl/schemactl/render/svg"
	"github.com/schemactl/schemactl/schema"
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
	// The only HTML in the Markdown is our own <br> and <code>.
	converter := goldmark.New(goldmark.WithExtensions(extension.Table), goldmark.WithRendererOptions(goldmarkhtml.WithUnsafe()))
	s := site{b, converter, string(frame)}
	files := []file{asset("diagram.css", s.diagramStyles), asset("index.js", s.searchIndex)}
	for _, name := range []string{"site.css", "theme.js", "search.js", "zoom.js"} {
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
		d, err := p.picture()
		if err != nil {
			return nil, err
		}
		picture, err := s.painter.Element(s.linked(p.path, d))
		if err != nil {
			return nil, err
		}
		main.WriteString("<figure>" + string(picture) + "</figure>\n")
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

func (s site) linked(from string, d *diagram.Diagram) *diagram.Diagram {
	for i := range d.Boxes {
		if id := markdown.TableID(d.Boxes[i].Table); d.Boxes[i].Link == "" && s.pathOf(id) != from {
			d.Boxes[i].Link = s.href(from, s.pathOf(id))
		}
	}
	return d
}

func (s site) diagramStyles() ([]byte, error) {
	var text strings.Builder
	for _, t := range s.graph.Tables() {
		text.WriteString(t.ID().String())
		for i := range t.Columns {
			text.WriteString(t.Columns[i].Name + describe.Type(t.Columns[i].Type))
		}
	}
	return []byte(s.painter.Stylesheet(diagram.Light, text.String()) + svg.Colours(diagram.Dark, "[data-theme=dark]")), nil
}

// entry is a page in the search index. Parts are its columns and triggers, each
// a name, a type and a comment.
type entry struct {
	Name    string      `json:"name"`
	Kind    string      `json:"kind"`
	Href    string      `json:"href"`
	Comment string      `json:"comment,omitempty"`
	Parts   [][3]string `json:"parts,omitempty"`
}

// searchIndex is a script, because a page opened as a file cannot fetch.
func (s site) searchIndex() ([]byte, error) {
	var out bytes.Buffer
	out.WriteString("window.schemaIndex = [\n")
	add := func(id schema.ObjectID, e entry) error {
		e.Name = names.Printable(e.Name)
		e.Href = s.pathOf(id) + s.extension
		for _, object := range s.index.Attached(id) {
			e.Parts = append(e.Parts, [3]string{names.Printable(object.Name), string(object.Kind), object.Comment})
		}
		line, err := json.Marshal(e)
		out.Write(append(line, ",\n"...))
		return err
	}
	for _, t := range s.graph.Tables() {
		e := entry{Name: t.ID().String(), Kind: "table", Comment: t.Comment}
		for i := range t.Columns {
			c := &t.Columns[i]
			e.Parts = append(e.Parts, [3]string{names.Printable(c.Name), describe.Type(c.Type), c.Comment})
		}
		if err := add(markdown.TableID(t.ID()), e); err != nil {
			return nil, err
		}
	}
	for _, object := range s.index.Standalone {
		described := entry{Name: describe.ObjectName(object), Kind: string(object.Kind), Comment: object.Comment}
		if err := add(object.ID(), described); err != nil {
			return nil, err
		}
	}
	out.WriteString("];\n")
	return out.Bytes(), nil
}
