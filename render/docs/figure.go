package docs

import (
	"encoding/json"
	"fmt"
	"html"

	"github.com/schemactl/schemactl/render/diagram"
	"github.com/schemactl/schemactl/render/internal/markdown"
	"github.com/schemactl/schemactl/render/svg"
	"github.com/schemactl/schemactl/schema"
)

// The largest picture, in pixels, whose text can be read when it is shrunk to a window of 1280 by 800.
const (
	readableWidth  = 1130
	readableHeight = 700
)

// excess is how many times too large a picture is to be read at once.
func excess(p *svg.Picture) float64 {
	return max(float64(p.Width())/readableWidth, float64(p.Height())/readableHeight)
}

// figure is the HTML of a page's picture. If that cannot be read at once, it opens
// with one that shows less, and the script offers the whole one.
func (s site) figure(p page) (string, error) {
	whole, err := p.picture()
	if err != nil {
		return "", err
	}
	s.linked(p.path, whole.Diagram) // links take no room
	best := whole
	// A detail that was asked for is kept.
	if p.simpler != nil && s.options.Diagram.Detail == "" {
		for _, simpler := range p.simpler() {
			if excess(best) <= 1 {
				break
			}
			other, err := s.painter.Arrange(s.linked(p.path, simpler()))
			if err != nil {
				return "", err
			}
			if excess(other) < excess(best) {
				best = other
			}
		}
	}
	content, err := pictureHTML(best)
	if err != nil || best == whole {
		return "<figure>" + content + "</figure>\n", err
	}
	detailed, err := pictureHTML(whole)
	return "<figure>" + content + "<template>" + detailed + "</template></figure>\n", err
}

func (s site) linked(from string, d *diagram.Diagram) *diagram.Diagram {
	for i := range d.Boxes {
		box := &d.Boxes[i]
		if path := s.pathOf(markdown.TableID(box.Table)); box.Table != (schema.Name{}) && path != from {
			box.Link = s.href(from, path)
		}
	}
	return d
}

// notes are what the script shows when a reader points at a part of a picture.
type notes struct {
	// Boxes has for each box the note of its title, and then that of each row.
	Boxes [][]string `json:"boxes"`
	Edges []edgeNote `json:"edges"`
}

type edgeNote struct {
	From int    `json:"from"`
	To   int    `json:"to"`
	Note string `json:"note"`
}

func pictureHTML(p *svg.Picture) (string, error) {
	n := notes{Edges: []edgeNote{}}
	note := func(name, comment string) string {
		if comment == "" {
			return name
		}
		return name + ": " + comment
	}
	for _, box := range p.Diagram.Boxes {
		lines := []string{note(box.Title, box.Comment)}
		for _, row := range box.Rows {
			if row.Comment == "" {
				lines = append(lines, "")
			} else {
				lines = append(lines, note(box.Title+"."+row.Name, row.Comment))
			}
		}
		n.Boxes = append(n.Boxes, lines)
	}
	for _, edge := range p.Diagram.Edges {
		n.Edges = append(n.Edges, edgeNote{edge.From.Box, edge.To.Box, edge.Description})
	}
	encoded, err := json.Marshal(n)
	if err != nil {
		return "", err
	}
	element, err := p.Element()
	return fmt.Sprintf(`<div class="picture" data-notes="%s">%s</div>`, html.EscapeString(string(encoded)), element), err
}
