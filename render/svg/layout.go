package svg

import (
	"cmp"
	"fmt"
	"image"
	"math"
	"strconv"
	"strings"

	elk "github.com/d2lang/elk-go"

	"github.com/schemactl/schemactl/render/diagram"
)

const (
	margin      = 24
	titleHeight = 20
	titleInset  = 10
	// mostBySimplex bounds the boxes and edges that get the straighter but slower placement.
	mostBySimplex = 200
	// ELK tries so many orders to find one with few crossings. Past mostUntangled edges, all have many.
	usualTries    = 7
	mostUntangled = 300
)

// layout is where everything goes, in whole pixels and in the diagram's order.
type layout struct {
	width, height                 int
	frames, titles, boxes, labels []image.Rectangle
	routes                        [][]image.Point
	caption                       image.Rectangle
}

// spacing holds for the whole picture and within each frame. An edge runs
// straight for long enough to carry its crow's foot. Options have their full names, since ELK searches all its
// options for each short one.
func spacing(d *diagram.Diagram) elk.LayoutOptions {
	placement := "NETWORK_SIMPLEX"
	if len(d.Boxes)+len(d.Edges) > mostBySimplex {
		placement = "BRANDES_KOEPF"
	}
	tries := usualTries
	if len(d.Edges) > mostUntangled {
		tries = 1
	}
	return elk.LayoutOptions{
		"org.eclipse.elk.layered.thoroughness":                  tries,
		"org.eclipse.elk.layered.nodePlacement.strategy":        placement,
		"org.eclipse.elk.layered.edgeLabels.sideSelection":      "ALWAYS_DOWN",
		"org.eclipse.elk.spacing.nodeNode":                      32,
		"org.eclipse.elk.spacing.edgeNode":                      26,
		"org.eclipse.elk.spacing.edgeEdge":                      14,
		"org.eclipse.elk.spacing.edgeLabel":                     labelGap,
		"org.eclipse.elk.spacing.nodeSelfLoop":                  30,
		"org.eclipse.elk.spacing.componentComponent":            32,
		"org.eclipse.elk.layered.spacing.nodeNodeBetweenLayers": 44,
		"org.eclipse.elk.layered.spacing.edgeNodeBetweenLayers": 28,
		"org.eclipse.elk.layered.spacing.edgeEdgeBetweenLayers": 14,
	}
}

func padding(top, left int) string {
	return fmt.Sprintf("[top=%d,left=%d,bottom=%d,right=%[3]d]", top, left, margin)
}

// graph is a diagram as ELK takes it, with its parts in the diagram's order.
type graph struct {
	root          *elk.Graph
	frames, boxes []*elk.Node
	wires         []wire
	parents       map[string]*elk.Node
}

func (p *Painter) arrange(d *diagram.Diagram) (*layout, error) {
	g := p.newGraph(d)
	p.addWires(g, d)
	if err := elk.Layout(g.root); err != nil {
		return nil, err
	}
	placed := &layout{width: pixel(g.root.Width), height: pixel(g.root.Height)}
	for i, name := range d.Frames() {
		n := g.frames[i]
		frame := area(n.X, n.Y, n.Width, n.Height)
		title := image.Rect(0, 0, p.bold.width(name, titleFont), titleHeight).Add(frame.Min.Add(image.Pt(titleInset, titleInset)))
		placed.frames = append(placed.frames, frame)
		placed.titles = append(placed.titles, title)
	}
	for _, n := range g.boxes {
		placed.boxes = append(placed.boxes, area(n.X, n.Y, n.Width, n.Height))
	}
	for i, w := range g.wires {
		route, label := w.read()
		if len(route) < 2 {
			return nil, fmt.Errorf("the edge from %s has no route", d.Boxes[d.Edges[i].From.Box].Title)
		}
		placed.routes = append(placed.routes, route)
		placed.labels = append(placed.labels, label)
	}
	placed.clearLabels()
	placed.addCaption(p.labelSize([]string{d.Caption}))
	return placed, nil
}

func (p *Painter) newGraph(d *diagram.Diagram) *graph {
	root := &elk.Graph{ID: elk.StringID("root"), LayoutOptions: spacing(d)}
	root.LayoutOptions["org.eclipse.elk.algorithm"] = "layered"
	root.LayoutOptions["org.eclipse.elk.direction"] = strings.ToUpper(string(cmp.Or(d.Direction, diagram.Right)))
	root.LayoutOptions["org.eclipse.elk.padding"] = padding(margin, margin)
	root.LayoutOptions["org.eclipse.elk.json.edgeCoords"] = "ROOT"
	root.LayoutOptions["org.eclipse.elk.json.shapeCoords"] = "ROOT"
	g := &graph{root: root, parents: map[string]*elk.Node{"": root}}
	for i, name := range d.Frames() {
		frame := &elk.Node{ID: elk.StringID("frame" + strconv.Itoa(i)), LayoutOptions: spacing(d)}
		left := margin
		if isVertical(d.Direction) { // edges come in at the top, so the title needs a corner of its own
			left += p.bold.width(name, titleFont)
		}
		frame.LayoutOptions["org.eclipse.elk.padding"] = padding(titleHeight+2*titleInset, left)
		root.LayoutOptions["org.eclipse.elk.hierarchyHandling"] = "INCLUDE_CHILDREN"
		root.Children = append(root.Children, frame)
		g.frames = append(g.frames, frame)
		g.parents[name] = frame
	}
	for i := range d.Boxes {
		box := &d.Boxes[i]
		size := p.boxSize(box)
		size.X = max(size.X, p.bold.width(box.Group, titleFont))
		g.boxes = append(g.boxes, g.addNode("box"+strconv.Itoa(i), box.Group, size))
	}
	return g
}

func (g *graph) addNode(id, group string, size image.Point) *elk.Node {
	node := &elk.Node{ID: elk.StringID(id), Width: number(size.X), Height: number(size.Y), LayoutOptions: elk.LayoutOptions{}}
	g.parents[group].Children = append(g.parents[group].Children, node)
	return node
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
