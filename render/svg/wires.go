package svg

import (
	"image"
	"slices"
	"strconv"

	elk "github.com/d2lang/elk-go"

	"github.com/schemactl/schemactl/render/diagram"
)

// wire is one edge of a diagram, as ELK takes it.
type wire struct {
	edge *elk.Edge
	// ELK lets the labels of a box's loops run into each other. There, a label
	// is a node of its own, and the loop is two edges from it: edge and back.
	label *elk.Node
	back  *elk.Edge
}

// turnGap is between such a label and the loop that turns beside it.
const turnGap = 5

func (p *Painter) addWires(g *graph, d *diagram.Diagram) {
	loops := map[int]int{}
	for _, edge := range d.Edges {
		if isLoop(edge) {
			loops[edge.From.Box]++
		}
	}
	for i, ports := range addPorts(d, g.boxes) {
		edge := d.Edges[i]
		size := p.labelSize(edge.Label)
		var w wire
		switch {
		case len(edge.Label) == 0:
			w.edge = g.addEdge(ports.from, ports.to)
		case isLoop(edge) && loops[edge.From.Box] > 1:
			w.label = g.addNode("label"+strconv.Itoa(i), d.Boxes[edge.From.Box].Group, size.Add(image.Pt(2*turnGap, 2*turnGap)))
			w.back = g.addEdge(w.label.ID, ports.from)
			w.edge = g.addEdge(w.label.ID, ports.to)
		default:
			w.edge = g.addEdge(ports.from, ports.to)
			label := &elk.Label{Text: elk.String("label"), Width: number(size.X), Height: number(size.Y)}
			// Beside the row that its edge leaves it is plain whose label it is, and
			// it takes less width than in the middle of the edge.
			if ports.alone && len(edge.Label) == 1 && !isVertical(d.Direction) {
				label.Width = number(size.X + 2*portGap) // centred, it clears the crow's foot
				label.LayoutOptions = elk.LayoutOptions{"org.eclipse.elk.edgeLabels.placement": "TAIL"}
			}
			w.edge.Labels = []*elk.Label{label}
		}
		g.wires = append(g.wires, w)
	}
}

func (g *graph) addEdge(from, to elk.ID) *elk.Edge {
	edge := &elk.Edge{
		ID: elk.StringID("edge" + strconv.Itoa(len(g.root.Edges))), Sources: []elk.ID{from}, Targets: []elk.ID{to},
		LayoutOptions: elk.LayoutOptions{"org.eclipse.elk.edge.thickness": 0}, // else an edge jogs by a pixel at its label
	}
	g.root.Edges = append(g.root.Edges, edge)
	return edge
}

func (w wire) read() (route []image.Point, label image.Rectangle) {
	if w.back != nil {
		route = pointsOf(w.back)
		slices.Reverse(route)
		label = area(w.label.X, w.label.Y, w.label.Width, w.label.Height).Inset(turnGap)
	}
	for _, l := range w.edge.Labels {
		label = area(l.X, l.Y, l.Width, l.Height)
	}
	return slices.Compact(append(route, pointsOf(w.edge)...)), label
}

func pointsOf(edge *elk.Edge) []image.Point {
	var points []image.Point
	for _, section := range edge.Sections {
		for _, point := range slices.Concat([]elk.Point{*section.StartPoint}, section.BendPoints, []elk.Point{*section.EndPoint}) {
			points = append(points, image.Pt(pixel(&point.X), pixel(&point.Y)))
		}
	}
	return points
}
