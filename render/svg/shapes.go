package svg

import (
	"cmp"
	"html"
	"image"
	"strconv"
	"strings"

	"oss.terrastruct.com/d2/d2target"
	"oss.terrastruct.com/d2/lib/color"
	"oss.terrastruct.com/d2/lib/geo"
	"oss.terrastruct.com/d2/lib/label"

	"github.com/schemactl/schemactl/base/names"
	"github.com/schemactl/schemactl/render/diagram"
	"github.com/schemactl/schemactl/render/internal/describe"
)

// Sizes in pixels. shapes.css sets the same font sizes.
const (
	rowHeight  = 28
	lineHeight = 15
	rowFont    = 14
	titleFont  = 15
	keyFont    = 11
	labelFont  = 12
)

// markColour is the slot of a D2 theme that colours.css fills for a mark.
func markColour(mark diagram.Mark) string {
	switch mark {
	case diagram.Added:
		return color.AA2
	case diagram.Changed:
		return color.AA4
	case diagram.Removed:
		return color.AA5
	default:
		return ""
	}
}

// boxSize follows how D2 spaces the three columns of a table.
func (p *Painter) boxSize(box *diagram.Box) image.Point {
	name, kind, keys := p.columnWidths(box)
	rows := 2*d2target.NamePadding + name
	if kind+keys > 0 {
		rows += d2target.TypePadding + kind
	}
	if keys > 0 {
		rows += d2target.ConstraintPadding/2 + keys
	}
	title := 2*d2target.HeaderPadding + p.bold.width(box.Title, titleFont)
	return image.Pt(max(rows, title, 2*rowHeight), rowHeight*(1+len(box.Rows)))
}

func (p *Painter) columnWidths(box *diagram.Box) (name, kind, keys int) {
	for _, row := range box.Rows {
		name = max(name, p.regular.width(row.Name, rowFont))
		kind = max(kind, p.regular.width(row.Type, rowFont))
		keys = max(keys, p.bold.width(strings.Join(row.Keys, ", "), keyFont))
	}
	return name, kind, keys
}

func (p *Painter) labelSize(lines []string) image.Point {
	size := image.Pt(0, lineHeight*len(lines))
	for _, line := range lines {
		size.X = max(size.X, p.regular.width(line, labelFont))
	}
	return size
}

func (p *Painter) shapes(d *diagram.Diagram, placed *layout) []d2target.Shape {
	var shapes []d2target.Shape
	for i, name := range d.Frames() {
		frame := shapeAt(placed.frames[i], d2target.ShapeRectangle, "frame")
		frame.BorderRadius = 10
		title := textAt(placed.titles[i], []string{name}, color.N2)
		title.Classes = []string{"title"}
		title.FontSize = titleFont
		shapes = append(shapes, frame, title)
	}
	for i := range d.Boxes {
		shapes = append(shapes, p.table(&d.Boxes[i], placed.boxes[i]))
		shapes = append(shapes, tints(&d.Boxes[i], placed.boxes[i])...)
	}
	for i, edge := range d.Edges {
		if len(edge.Label) > 0 {
			shapes = append(shapes, textAt(placed.labels[i], edge.Label, cmp.Or(markColour(edge.Mark), color.N2)))
		}
	}
	if d.Caption != "" {
		shapes = append(shapes, textAt(placed.caption, []string{d.Caption}, color.N2))
	}
	for i := range shapes {
		shapes[i].ID = strconv.Itoa(i)
	}
	return shapes
}

func shapeAt(area image.Rectangle, kind string, classes ...string) d2target.Shape {
	return d2target.Shape{
		Type: kind, Classes: strings.Fields(strings.Join(classes, " ")), Opacity: 1, StrokeWidth: 1,
		Pos: d2target.Point{X: area.Min.X, Y: area.Min.Y}, Width: area.Dx(), Height: area.Dy(),
	}
}

func (p *Painter) table(box *diagram.Box, area image.Rectangle) d2target.Shape {
	shape := shapeAt(area, d2target.ShapeSQLTable,
		"box", string(box.Mark), describe.When(box.Faded, "faded"), describe.When(len(box.Rows) == 0, "bare"))
	shape.Link = box.Link
	// A table's stroke is the colour of its body.
	shape.Stroke = color.N7
	shape.PrimaryAccentColor = color.N1
	shape.NeutralAccentColor = color.N2
	shape.SecondaryAccentColor = color.B2
	shape.Text = d2target.Text{Label: names.Printable(box.Title), FontSize: rowFont, LabelHeight: 20}
	nameWidth, _, _ := p.columnWidths(box)
	shape.Columns = make([]d2target.SQLColumn, len(box.Rows))
	for i, row := range box.Rows {
		shape.Columns[i] = d2target.SQLColumn{
			Name: d2target.Text{Label: names.Printable(row.Name), LabelWidth: nameWidth},
			Type: d2target.Text{Label: names.Printable(row.Type)},
		}
		for _, key := range row.Keys {
			// D2 writes these into the picture as they are.
			shape.Columns[i].Constraint = append(shape.Columns[i].Constraint, html.EscapeString(key))
		}
	}
	return shape
}

// tints lie over the rows that are marked or are not columns, because D2 has
// no style for a row.
func tints(box *diagram.Box, area image.Rectangle) []d2target.Shape {
	var shapes []d2target.Shape
	for i, row := range box.Rows {
		top := area.Min.Y + rowHeight*(i+1)
		band := image.Rect(area.Min.X+1, top, area.Max.X-1, top+rowHeight-1)
		if row.Mark != "" {
			tint := shapeAt(band, d2target.ShapeRectangle, "tint")
			tint.Fill = markColour(row.Mark)
			shapes = append(shapes, tint)
		} else if row.Aside && row.Name != "…" && i > 0 {
			shapes = append(shapes, shapeAt(band, d2target.ShapeRectangle, "aside"))
		}
	}
	return shapes
}

func textAt(area image.Rectangle, lines []string, colour string) d2target.Shape {
	printable := make([]string, len(lines))
	for i, line := range lines {
		printable[i] = names.Printable(line)
	}
	shape := shapeAt(area, d2target.ShapeText, "label")
	shape.LabelPosition = label.InsideMiddleCenter.String()
	shape.Text = d2target.Text{
		Label: strings.Join(printable, "\n"), FontSize: labelFont, Color: colour, LabelWidth: area.Dx(), LabelHeight: area.Dy(),
	}
	return shape
}

func connections(d *diagram.Diagram, placed *layout) []d2target.Connection {
	arrowheads := [...]d2target.Arrowhead{
		diagram.Uncounted: d2target.NoArrowhead, diagram.ZeroOrOne: d2target.CfOne,
		diagram.ExactlyOne: d2target.CfOneRequired, diagram.ZeroOrMore: d2target.CfMany,
	}
	connections := make([]d2target.Connection, len(d.Edges))
	for i, edge := range d.Edges {
		c := d2target.Connection{
			ID: "e" + strconv.Itoa(i), Classes: strings.Fields("edge " + string(edge.Mark)),
			SrcArrow: arrowheads[edge.From.Cardinality], DstArrow: arrowheads[edge.To.Cardinality],
			Opacity: 1, StrokeWidth: 2, BorderRadius: 6, Stroke: cmp.Or(markColour(edge.Mark), color.B1),
		}
		if edge.To.Cardinality == diagram.Uncounted {
			c.DstArrow = d2target.TriangleArrowhead
		}
		if edge.Dashed {
			c.StrokeDash = 2
		}
		if edge.Mark != "" {
			c.ZIndex = 1 // over the edges that it shares a stretch with
		}
		for _, point := range placed.routes[i] {
			c.Route = append(c.Route, geo.NewPoint(float64(point.X), float64(point.Y)))
		}
		connections[i] = c
	}
	return connections
}
