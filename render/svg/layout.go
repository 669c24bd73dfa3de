package svg

import (
	"cmp"
	"fmt"
	"image"
	"math"
	"slices"
	"strconv"
	"strings"

	elk "github.com/d2lang/elk-go"

	"github.com/schemactl/schemactl/render/diagram"
)

const (
	margin     = 24
	frameTitle = 40
	// mostBySimplex bounds the boxes and edges that get the straighter but slower placement.
	mostBySimplex = 200
)

// layout is where everything goes, in whole pixels and in the diagram's order.
type layout struct {
	width, height         int
	frames, boxes, labels []image.Rectangle
	routes                [][]image.Point
	caption               image.Rectangle
}

// spacing holds for the whole picture and within each frame. An edge runs
// straight for long enough to carry its crow's foot.
func spacing(d *diagram.Diagram) elk.LayoutOptions {
	placement := "NETWORK_SIMPLEX"
	if len(d.Boxes)+len(d.Edges) > mostBySimplex {
		placement = "BRANDES_KOEPF"
	}
	return elk.LayoutOptions{
		"elk.layered.nodePlacement.strategy":        placement,
		"elk.layered.edgeLabels.sideSelection":      "ALWAYS_DOWN",
		"elk.spacing.nodeNode":                      32,
		"elk.spacing.edgeNode":                      26,
		"elk.spacing.edgeEdge":                      14,
		"elk.spacing.edgeLabel":                     labelGap,
		"elk.spacing.nodeSelfLoop":                  30,
		"elk.spacing.componentComponent":            32,
		"elk.layered.spacing.nodeNodeBetweenLayers": 44,
		"elk.layered.spacing.edgeNodeBetweenLayers": 28,
		"elk.layered.spacing.edgeEdgeBetweenLayers": 14,
	}
}

func padding(top, others int) string {
	return fmt.Sprintf("[top=%d,left=%d,bottom=%[2]d,right=%[2]d]", top, others)
}

func (p *Painter) arrange(d *diagram.Diagram) (*layout, error) {
	root := &elk.Graph{ID: elk.StringID("root"), LayoutOptions: spacing(d)}
	root.LayoutOptions["elk.algorithm"] = "layered"
	root.LayoutOptions["elk.direction"] = strings.ToUpper(string(cmp.Or(d.Direction, diagram.Right)))
	root.LayoutOptions["elk.padding"] = padding(margin, margin)
	root.LayoutOptions["elk.json.edgeCoords"] = "ROOT"
	root.LayoutOptions["elk.json.shapeCoords"] = "ROOT"

	parents := map[string]*elk.Node{"": root}
	var frames []*elk.Node
	for i, name := range d.Frames() {
		frame := &elk.Node{ID: elk.StringID("frame" + strconv.Itoa(i)), LayoutOptions: spacing(d)}
		frame.LayoutOptions["elk.padding"] = padding(frameTitle, margin)
		root.LayoutOptions["elk.hierarchyHandling"] = "INCLUDE_CHILDREN"
		root.Children, frames, parents[name] = append(root.Children, frame), append(frames, frame), frame
	}
	boxes := make([]*elk.Node, len(d.Boxes))
	for i := range d.Boxes {
		box := &d.Boxes[i]
		size := p.boxSize(box)
		size.X = max(size.X, p.bold.width(box.Group, titleFont))
		boxes[i] = &elk.Node{ID: elk.StringID("box" + strconv.Itoa(i)), Width: number(size.X), Height: number(size.Y)}
		parents[box.Group].Children = append(parents[box.Group].Children, boxes[i])
	}
	for i, ports := range addPorts(d, boxes) {
		edge := &elk.Edge{
			ID: elk.StringID("edge" + strconv.Itoa(i)), Sources: []elk.ID{ports.from}, Targets: []elk.ID{ports.to},
			LayoutOptions: elk.LayoutOptions{"elk.edge.thickness": 0},
		}
		if lines := d.Edges[i].Label; len(lines) > 0 {
			edge.Labels = []*elk.Label{p.label(lines, ports.alone && !isVertical(d.Direction))}
		}
		root.Edges = append(root.Edges, edge)
	}
	for _, box := range boxes {
		if len(box.Ports) > 0 {
			box.LayoutOptions["elk.priority"] = 1 // the largest connected part comes first
		}
	}
	if err := elk.Layout(root); err != nil {
		return nil, err
	}
	placed, err := read(root, frames, boxes)
	if err == nil {
		placed.clearLabels()
		placed.addCaption(p.labelSize([]string{d.Caption}))
	}
	return placed, err
}

func read(root *elk.Graph, frames, boxes []*elk.Node) (*layout, error) {
	placed := &layout{width: pixel(root.Width), height: pixel(root.Height), labels: make([]image.Rectangle, len(root.Edges))}
	for _, n := range frames {
		placed.frames = append(placed.frames, area(n.X, n.Y, n.Width, n.Height))
	}
	for _, n := range boxes {
		placed.boxes = append(placed.boxes, area(n.X, n.Y, n.Width, n.Height))
	}
	for i, edge := range root.Edges {
		var route []image.Point
		for _, section := range edge.Sections {
			for _, point := range slices.Concat([]elk.Point{*section.StartPoint}, section.BendPoints, []elk.Point{*section.EndPoint}) {
				route = append(route, image.Pt(pixel(&point.X), pixel(&point.Y)))
			}
		}
		if route = slices.Compact(route); len(route) < 2 {
			return nil, fmt.Errorf("edge %d has no route", i+1)
		}
		placed.routes = append(placed.routes, route)
		for _, l := range edge.Labels {
			placed.labels[i] = area(l.X, l.Y, l.Width, l.Height)
		}
	}
	return placed, nil
}

func (l *layout) addCaption(size image.Point) {
	l.width, l.height = max(l.width, size.X+2*margin), max(l.height, 2*margin)
	if size.X > 0 {
		top := image.Pt(margin, l.height-margin/3)
		l.caption = image.Rectangle{Min: top, Max: top.Add(size)}
		l.height += margin
	}
}

func area(x, y, width, height *float64) image.Rectangle {
	return image.Rect(0, 0, pixel(width), pixel(height)).Add(image.Pt(pixel(x), pixel(y)))
}

func number(n int) *float64 { return elk.Float64(float64(n)) }

// pixel rounds a little off the halves, on which positions often fall, so that
// the last bits of a float, which differ between processors, change nothing.
func pixel(n *float64) int { return int(math.Floor(elk.Number(n) + 0.501)) }
