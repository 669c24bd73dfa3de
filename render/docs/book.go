package docs

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/schemactl/schemactl/base/names"
	"github.com/schemactl/schemactl/render/diagram"
	"github.com/schemactl/schemactl/render/internal/describe"
	"github.com/schemactl/schemactl/render/internal/markdown"
	"github.com/schemactl/schemactl/render/svg"
	"github.com/schemactl/schemactl/schema"
)

// The folders within a docs folder.
const (
	tablesDir  = "tables/"
	objectsDir = "objects/"
	groupsDir  = "groups/"
	assetsDir  = "assets/"
)

// isGeneratedPath keeps a manifest from claiming what no format writes.
func isGeneratedPath(name string) bool {
	dir, _ := path.Split(name)
	return slices.Contains([]string{"README.md", "README.svg", "index.html"}, name) ||
		slices.Contains([]string{tablesDir, objectsDir, groupsDir, assetsDir}, dir)
}

// book is the pages about a schema, whatever their format.
type book struct {
	schema  *schema.Schema
	options Options
	index   *markdown.Index
	graph   *diagram.Graph
	painter *svg.Painter
	// home is the path of the overview. Paths lack their extension.
	home, extension string
	groups          []group
	groupOf         map[*schema.Table]*group
	// comments are those of the tables and objects.
	comments map[schema.ObjectID]string
}

type group struct {
	diagram.Group
	path string
}

// page is one page: a heading, an introduction, a picture, and the rest.
type page struct {
	path, title string
	// trail is the pages above this one.
	trail   []crumb
	intro   string
	picture func() (*svg.Picture, error)
	// simpler lists pictures that show less and less, for a site.
	simpler func() []sketch
	body    func(*markdown.Page)
}

type crumb struct{ title, path string }

func generate(s *schema.Schema, options Options) ([]file, error) {
	s, known := withFacts(s, options.Facts)
	s.Sort()
	relations, err := options.Annotations.apply(s, known)
	if err != nil {
		return nil, err
	}
	if options.Annotations != nil {
		options.Diagram.Groups = options.Annotations.Groups
		options.Diagram.Relations = relations
	}
	options.Title = cmp.Or(options.Title, "Database schema")
	b := &book{schema: s, options: options, index: markdown.NewIndex(s, known), comments: commentsOf(s)}
	if b.graph, err = diagram.NewGraph(s, options.Diagram); err != nil {
		return nil, err
	}
	if b.painter, err = svg.NewPainter(); err != nil {
		return nil, err
	}
	b.divide()
	switch options.Format {
	case Markdown, "":
		b.home, b.extension = "README", ".md"
		return b.markdownFiles(), nil
	case HTML:
		b.home, b.extension = "index", ".html"
		return b.siteFiles()
	default:
		return nil, fmt.Errorf("unknown docs format %q; use markdown or html", options.Format)
	}
}

func commentsOf(s *schema.Schema) map[schema.ObjectID]string {
	comments := map[schema.ObjectID]string{}
	for i := range s.Tables {
		comments[markdown.TableID(s.Tables[i].ID())] = s.Tables[i].Comment
	}
	for i := range s.Objects {
		comments[s.Objects[i].ID()] = s.Objects[i].Comment
	}
	return comments
}

func (b *book) divide() {
	if len(b.schema.Tables) <= mostByNames {
		return
	}
	groups := b.graph.Groups(mostByNames)
	ids := make([]schema.ObjectID, len(groups))
	taken := map[string]int{}
	for i, g := range groups {
		ids[i].Name.Name = strings.ReplaceAll(g.Name, " ", "_")
		ids[i].Arguments = strconv.Itoa(taken[ids[i].Name.Name]) // a namespace and a prefix may be spelled alike
		taken[ids[i].Name.Name]++
	}
	slugs := markdown.Slugs(ids)
	b.groups = make([]group, len(groups))
	b.groupOf = map[*schema.Table]*group{}
	for i, g := range groups {
		b.groups[i] = group{g, groupsDir + slugs[ids[i]]}
		for _, t := range g.Tables {
			b.groupOf[t] = &b.groups[i]
		}
	}
}

func (b *book) pathOf(id schema.ObjectID) string {
	if id.Kind == "" {
		return tablesDir + b.index.Slugs[id]
	}
	return objectsDir + b.index.Slugs[id]
}

// up leads from a page to the top of the folder.
func up(from string) string { return describe.When(strings.Contains(from, "/"), "../") }

func (b *book) href(from, to string) string {
	if path.Dir(from) == path.Dir(to) {
		return path.Base(to) + b.extension
	}
	return up(from) + to + b.extension
}

func (b *book) newMarkdown(from string) *markdown.Page {
	return &markdown.Page{Index: b.index, Level: 1, Href: func(id schema.ObjectID) string { return b.href(from, b.pathOf(id)) }}
}

func (b *book) pages() []page {
	top := []crumb{{b.options.Title, b.home}}
	pages := []page{b.overview()}
	for _, g := range b.groups {
		pages = append(pages, page{
			path: g.path, title: g.Name, trail: top, intro: names.Count(len(g.Tables), "table") + ".",
			picture: func() (*svg.Picture, error) { return b.draw(g.Tables) },
			simpler: func() []sketch { return b.simplerOverviews(g.Tables) },
			body:    func(p *markdown.Page) { p.TableList(g.Tables) },
		})
	}
	for _, t := range b.graph.Tables() {
		trail := top
		if g := b.groupOf[t]; g != nil {
			trail = []crumb{top[0], {g.Name, g.path}}
		}
		pages = append(pages, page{
			path: b.pathOf(markdown.TableID(t.ID())), title: t.ID().String(), trail: trail, intro: t.Comment,
			picture: func() (*svg.Picture, error) { return b.painter.Arrange(b.graph.Neighbours(t)) },
			simpler: func() []sketch { return b.simplerNeighbours(t) },
			body:    func(p *markdown.Page) { b.details(p, t) },
		})
	}
	for _, object := range b.index.Standalone {
		pages = append(pages, b.objectPage(object, top))
	}
	return pages
}

func (b *book) objectPage(object *schema.Object, trail []crumb) page {
	p := page{
		path: b.pathOf(object.ID()), title: describe.Capital(object.ID().String()), trail: trail, intro: object.Comment,
		body: func(p *markdown.Page) { p.ObjectDetails(object) },
	}
	if isView(object) {
		p.picture = func() (*svg.Picture, error) {
			return b.painter.Arrange(b.lineage(object, b.options.Diagram.Detail, mostInLineage))
		}
		p.simpler = func() []sketch {
			return []sketch{func() *diagram.Diagram { return b.lineage(object, diagram.Names, fewestInLineage) }}
		}
	}
	return p
}

func (b *book) overview() page {
	overview := page{path: b.home, title: b.options.Title, intro: describe.Summary(b.schema) + "."}
	switch {
	case len(b.groups) > 0:
		overview.picture = b.groupMap
	case len(b.schema.Tables) > 0:
		overview.picture = func() (*svg.Picture, error) { return b.draw(b.graph.Tables()) }
		overview.simpler = func() []sketch { return b.simplerOverviews(b.graph.Tables()) }
	}
	overview.body = func(p *markdown.Page) {
		if len(b.groups) == 0 {
			p.TableList(b.graph.Tables())
		}
		rows := make([][]string, len(b.groups))
		for i, g := range b.groups {
			links := make([]string, len(g.Tables))
			for k, t := range g.Tables {
				links[k] = p.LinkTo(t.ID())
			}
			rows[i] = []string{markdown.Link(g.Name, b.href(b.home, g.path)), strings.Join(links, ", ")}
		}
		p.Grid("Tables", []string{"Group", "Tables"}, rows)
		p.ObjectList()
	}
	return overview
}

func (b *book) details(p *markdown.Page, t *schema.Table) {
	var implied, annotated []markdown.Reference
	for _, r := range b.graph.Relations(t) {
		if r.Implied {
			implied = append(implied, markdown.Reference{Child: r.Child, Key: r.Key})
		} else if r.Annotated {
			annotated = append(annotated, markdown.Reference{Child: r.Child, Key: r.Key})
		}
	}
	p.Details(t, implied, annotated)
}
