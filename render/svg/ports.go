package svg

import (
	"strconv"

	elk "github.com/d2lang/elk-go"

	"github.com/schemactl/schemactl/render/diagram"
)

// portGap is the room that a crow's foot needs beside the next.
const portGap = 16

// border is a stretch of a box's outline: one side of a row, or a whole side.
type border struct {
	box, row int
	side     string
}

// ending is what edges must have in common to merge before they reach a parent.
type ending struct {
	border
	cardinality diagram.Cardinality
	dashed      bool
	mark        diagram.Mark
	loop        bool
}

// link is the ports that an edge leaves and enters by.
type link struct {
	from, to elk.ID
	// alone is set if the edge has a row or a side to itself, and so room for a line of text.
	alone bool
}

// addPorts gives each edge its ports. A box whose edges are at rows has its
// ports fixed there; on any other, ELK spreads them.
func addPorts(d *diagram.Diagram, nodes []*elk.Node) []link {
	atRows := make([]bool, len(nodes))
	for _, edge := range d.Edges {
		for _, end := range []diagram.End{edge.From, edge.To} {
			atRows[end.Box] = atRows[end.Box] || end.Row != diagram.WholeBox
		}
	}
	portsAt := map[border][]*elk.Port{}
	merged := map[ending]elk.ID{}
	add := func(at border) elk.ID {
		node := nodes[at.box]
		node.LayoutOptions["org.eclipse.elk.priority"] = 1 // the largest connected part comes first
		port := &elk.Port{
			ID:            elk.StringID(node.ID.String() + "." + strconv.Itoa(len(node.Ports))),
			LayoutOptions: elk.LayoutOptions{"org.eclipse.elk.port.side": at.side},
		}
		node.Ports = append(node.Ports, port)
		portsAt[at] = append(portsAt[at], port)
		return port.ID
	}
	links := make([]link, len(d.Edges))
	starts := make([]border, len(d.Edges))
	connect := func(i int, out, in string) {
		edge := d.Edges[i]
		key := ending{border{edge.To.Box, edge.To.Row, in}, edge.To.Cardinality, edge.Dashed, edge.Mark, isLoop(edge)}
		if !merged[key].IsValid() {
			merged[key] = add(key.border)
		}
		starts[i] = border{edge.From.Box, edge.From.Row, out}
		links[i] = link{from: add(starts[i]), to: merged[key]}
	}
	for i, edge := range d.Edges {
		if !isLoop(edge) {
			out, _ := sides(d.Direction, atRows[edge.From.Box])
			_, in := sides(d.Direction, atRows[edge.To.Box])
			connect(i, out, in)
		}
	}
	// Loops come last, and so below the edges that arrive at the same row.
	for i, edge := range d.Edges {
		if isLoop(edge) {
			side := loopSide(d.Direction)
			connect(i, side, side)
		} else {
			links[i].alone = len(portsAt[starts[i]]) == 1
		}
	}
	for at, ports := range portsAt {
		if atRows[at.box] {
			fixAtRow(nodes[at.box], at, ports)
		} else {
			makeRoom(nodes[at.box], at, len(ports), len(d.Boxes[at.box].Rows) == 0)
		}
	}
	return links
}

func isLoop(edge diagram.Edge) bool { return edge.From.Box == edge.To.Box }

// sides gives where edges leave a box and enter one. A row has only a left and
// a right.
func sides(direction diagram.Direction, atRows bool) (out, in string) {
	switch {
	case direction == diagram.Left:
		return "WEST", "EAST"
	case !isVertical(direction):
		return "EAST", "WEST"
	case atRows:
		return "EAST", "EAST"
	case direction == diagram.Down:
		return "SOUTH", "NORTH"
	default:
		return "NORTH", "SOUTH"
	}
}

// loopSide is where a loop crosses none of the edges that leave its box.
func loopSide(direction diagram.Direction) string {
	if direction == diagram.Left {
		return "EAST"
	}
	return "WEST"
}

func isVertical(direction diagram.Direction) bool {
	return direction == diagram.Down || direction == diagram.Up
}

func fixAtRow(node *elk.Node, at border, ports []*elk.Port) {
	node.LayoutOptions["org.eclipse.elk.portConstraints"] = "FIXED_POS"
	for i, port := range ports {
		port.X, port.Y = number(0), number(rowHeight*(at.row+1)+rowHeight*(2*i+1)/(2*len(ports)))
		if at.side == "EAST" {
			port.X = elk.Float64(*node.Width)
		}
	}
}

// makeRoom leaves alone the height of a box with rows, which would stretch them.
func makeRoom(node *elk.Node, at border, ports int, bare bool) {
	node.LayoutOptions["org.eclipse.elk.portConstraints"] = "FIXED_SIDE"
	needed := float64(portGap * (ports + 1))
	if at.side == "NORTH" || at.side == "SOUTH" {
		*node.Width = max(*node.Width, needed)
	} else if bare && ports > 1 {
		*node.Height = max(*node.Height, needed)
	}
}
