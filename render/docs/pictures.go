package docs

import (
	"cmp"

	"github.com/schemactl/schemactl/render/diagram"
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
func (b *book) draw(tables []*schema.Table) (*diagram.Diagram, error) {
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

func (b *book) groupMap() (*diagram.Diagram, error) {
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

func (b *book) narrowed(d *diagram.Diagram, widest int) (*diagram.Diagram, error) {
	if b.options.Diagram.Direction != "" {
		return d, nil
	}
	width, err := b.painter.Width(d)
	if err != nil || width <= widest {
		return d, err
	}
	turned := *d
	turned.Direction = diagram.Up
	if narrower, err := b.painter.Width(&turned); err != nil || narrower < width {
		return &turned, err
	}
	return d, nil
}
