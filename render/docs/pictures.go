package docs

import (
	"cmp"

	"github.com/schemactl/schemactl/render/diagram"
	"github.com/schemactl/schemactl/render/svg"
	"github.com/schemactl/schemactl/schema"
)

// How many tables one picture holds and stays readable, at each level of detail.
const (
	mostInFull  = 12
	mostByKeys  = 20
	mostByNames = 40
)

// A page shrinks a picture to its own width. Past these widths in pixels, the
// picture is turned to run up the page, if that makes it narrower.
const (
	widestByNames  = 1300
	widestWithRows = 1900
)

// draw gives the picture of a whole schema, or of one of its groups.
func (b *book) draw(tables []*schema.Table) (*svg.Picture, error) {
	detail := diagram.Names
	if len(tables) <= mostInFull && len(b.groups) == 0 {
		detail = diagram.Full
	} else if len(tables) <= mostByKeys {
		detail = diagram.Keys
	}
	if detail = cmp.Or(b.options.Diagram.Detail, detail); detail == diagram.Names {
		return b.narrowed(b.graph.Draw(tables, detail), widestByNames)
	}
	return b.narrowed(b.graph.Draw(tables, detail), widestWithRows)
}

func (b *book) groupMap() (*svg.Picture, error) {
	groups := make([]diagram.Group, len(b.groups))
	for i, g := range b.groups {
		groups[i] = g.Group
	}
	d := b.graph.Map(groups)
	if b.options.Format == HTML {
		for i, g := range b.groups {
			d.Boxes[i].Link = b.href(b.home, g.path)
		}
	}
	return b.narrowed(d, widestByNames)
}

func (b *book) narrowed(d *diagram.Diagram, widest int) (*svg.Picture, error) {
	picture, err := b.painter.Arrange(d)
	if err != nil || picture.Width() <= widest || b.options.Diagram.Direction != "" {
		return picture, err
	}
	other, err := b.painter.Arrange(turned(d))
	if err != nil || other.Width() < picture.Width() {
		return other, err
	}
	return picture, nil
}

func turned(d *diagram.Diagram) *diagram.Diagram {
	other := *d
	other.Direction = diagram.Up
	return &other
}

// A sketch is a diagram that is made only if it is needed.
type sketch func() *diagram.Diagram

// eitherWay lists each sketch as it is and then turned, unless a direction was asked for.
func (b *book) eitherWay(sketches ...sketch) (all []sketch) {
	for _, s := range sketches {
		all = append(all, s)
		if b.options.Diagram.Direction == "" {
			all = append(all, func() *diagram.Diagram { return turned(s()) })
		}
	}
	return all
}

// simplerOverviews lists ever simpler pictures of some tables.
func (b *book) simplerOverviews(tables []*schema.Table) []sketch {
	in := func(detail diagram.Detail) sketch {
		return func() *diagram.Diagram { return b.graph.Draw(tables, detail) }
	}
	if len(tables) > mostByKeys {
		return b.eitherWay(in(diagram.Names))
	}
	return b.eitherWay(in(diagram.Keys), in(diagram.Names))
}

// simplerNeighbours lists ever simpler pictures of a table and its relations.
func (b *book) simplerNeighbours(t *schema.Table) []sketch {
	const few = 10
	with := func(detail diagram.Detail, most int) sketch {
		return func() *diagram.Diagram { return b.graph.Closest(t, detail, most) }
	}
	return []sketch{with(diagram.Full, few), with(diagram.Keys, few), with(diagram.Names, few)}
}
