package svg

import (
	"fmt"
	"image"
	"slices"
	"testing"

	"github.com/schemactl/schemactl/render/diagram"
	"github.com/schemactl/schemactl/render/internal/rendertest"
	"github.com/schemactl/schemactl/schema"
)

// faults lists what would make a picture hard to read, or wrong.
func faults(d *diagram.Diagram, l *layout) []string {
	var found []string
	things := slices.Concat(l.boxes, l.titles, l.labels, []image.Rectangle{l.caption})
	for i, thing := range things {
		if !thing.In(image.Rect(0, 0, l.width, l.height)) {
			found = append(found, fmt.Sprint(thing, " is cut off"))
		}
		if slices.ContainsFunc(things[:i], thing.Overlaps) {
			found = append(found, fmt.Sprint(thing, " overlaps something"))
		}
	}
	for i, route := range l.routes {
		for segment := range segments(route) {
			crosses := func(box image.Rectangle) bool { return box.Inset(2).Overlaps(segment) }
			if slices.ContainsFunc(l.boxes, crosses) || slices.ContainsFunc(slices.Concat(l.labels, l.titles), segment.Overlaps) {
				found = append(found, fmt.Sprint("an edge runs through something at ", segment))
			}
			if min(segment.Dx(), segment.Dy()) > 3 {
				found = append(found, fmt.Sprint("an edge slants at ", segment))
			}
		}
		edge := d.Edges[i]
		for k, end := range []diagram.End{edge.From, edge.To} {
			row := l.boxes[end.Box]
			at := route[k*(len(route)-1)]
			if end.Row != diagram.WholeBox {
				row.Min.Y += rowHeight * (end.Row + 1)
				row.Max.Y = row.Min.Y + rowHeight
			}
			if !at.In(row.Inset(-2)) {
				found = append(found, fmt.Sprint("an edge ends at ", at, ", away from ", row))
			}
		}
		if len(edge.Label) > 0 && !slices.ContainsFunc(slices.Collect(segments(route)), l.labels[i].Inset(-rowHeight).Overlaps) {
			found = append(found, fmt.Sprint("label ", l.labels[i], " is away from its edge"))
		}
	}
	for i, name := range d.Frames() {
		for k, box := range d.Boxes {
			if inside := l.boxes[k].Overlaps(l.frames[i]); inside != (box.Group == name) {
				found = append(found, fmt.Sprint(box.Title, " is on the wrong side of frame ", name))
			}
		}
	}
	return found
}

func TestNothingOverlapsOrIsCutOff(t *testing.T) {
	p := newPainter(t)
	schemas := []*schema.Schema{rendertest.Library(), rendertest.Foreign(), rendertest.Tree(120), {}}
	for seed := range uint64(100) {
		schemas = append(schemas, rendertest.Tangle(seed))
	}
	for i, s := range schemas {
		for _, direction := range []diagram.Direction{diagram.Right, diagram.Down, diagram.Left, diagram.Up} {
			for _, options := range []diagram.Options{{}, {Detail: diagram.Keys}, {Detail: diagram.Names}, {Group: diagram.ByPrefix}} {
				options.Direction = direction
				d := newDiagram(t, s, options)
				placed, err := p.arrange(d)
				if err != nil {
					t.Errorf("schema %d, %+v: %v", i, options, err)
				} else if found := faults(d, placed); len(found) > 0 {
					t.Errorf("schema %d, %+v: %s", i, options, found[0])
				}
			}
		}
	}
}
