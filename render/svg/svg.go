// Package svg draws diagrams as pictures, in process: elk-go lays them out and
// the D2 library paints them. It is the only package that imports either.
package svg

import (
	"bytes"
	"fmt"
	"io"
	"strings"
	"sync"

	"oss.terrastruct.com/d2/d2renderers/d2svg"
	"oss.terrastruct.com/d2/d2target"

	"github.com/schemactl/schemactl/render/diagram"
)

// Write draws one diagram. To draw many, share a [Painter].
func Write(w io.Writer, d *diagram.Diagram) error {
	p, err := NewPainter()
	if err != nil {
		return err
	}
	picture, err := p.File(d)
	if err != nil {
		return err
	}
	_, err = w.Write(picture)
	return err
}

// Painter draws diagrams, and keeps the fonts that they share, which take
// longer to prepare than a diagram takes to draw. It is safe for concurrent use.
type Painter struct {
	regular, bold *face
	styles        sync.Map // of styleKey to func() string
	trim          *strings.Replacer
}

// NewPainter returns a painter.
func NewPainter() (*Painter, error) {
	regular, bold, err := loadFaces()
	if err != nil {
		return nil, err
	}
	// User text cannot match these: its quotes are escaped. D2's crow's feet are
	// scaled down so that two of them fit beside one row.
	trim := strings.NewReplacer(`.000000"`, `"`, `00000"`, `"`,
		` style="text-anchor:start;font-size:14px"`, "", ` style="stroke-width:2"`, "",
		`markerWidth="18.000000" markerHeight="18.000000"`, `markerWidth="14" markerHeight="14"`, ` mask="`, ` data-mask="`)
	return &Painter{regular: regular, bold: bold, trim: trim}, nil
}

// Picture is a diagram that has been laid out.
type Picture struct {
	Diagram *diagram.Diagram
	painter *Painter
	placed  *layout
}

// Arrange lays a diagram out, which is most of the work of drawing it.
func (p *Painter) Arrange(d *diagram.Diagram) (*Picture, error) {
	placed, err := p.arrange(d)
	if err != nil {
		return nil, fmt.Errorf("laying out the diagram: %w", err)
	}
	return &Picture{d, p, placed}, nil
}

// Width is in pixels.
func (p *Picture) Width() int { return p.placed.width }

// Height is in pixels.
func (p *Picture) Height() int { return p.placed.height }

// Element draws the picture for an HTML page that has the [Painter.Stylesheet].
func (p *Picture) Element() ([]byte, error) { return p.painter.paint(p.Diagram, p.placed, "") }

// File draws a picture that stands alone, with its colours and fonts.
func (p *Painter) File(d *diagram.Diagram) ([]byte, error) {
	picture, err := p.Arrange(d)
	if err != nil {
		return nil, err
	}
	return picture.File()
}

// File is [Painter.File] for a diagram that has been laid out.
func (p *Picture) File() ([]byte, error) {
	d := p.Diagram
	return p.painter.paint(d, p.placed, "<style>"+p.painter.Stylesheet(d.Theme, textOf(d))+"</style>")
}

// paint gives D2 shapes that are already laid out. Compiling D2's language
// first would show the same, but takes time that grows with the square of the
// number of columns.
func (p *Painter) paint(d *diagram.Diagram, placed *layout, style string) ([]byte, error) {
	target := d2target.NewDiagram()
	target.Shapes = p.shapes(d, placed)
	target.Connections = connections(d, placed)
	// With a MasterID, D2 leaves out its fonts and styles. With a dark theme, it
	// names each colour by a class and does not write it out.
	darkTheme := int64(200)
	painted, err := d2svg.Render(target, &d2svg.RenderOpts{MasterID: rootClass, DarkThemeID: &darkTheme})
	if err != nil {
		return nil, fmt.Errorf("drawing the diagram: %w", err)
	}
	var out bytes.Buffer
	out.Grow(len(style) + len(painted))
	fmt.Fprintf(&out, `<svg xmlns="http://www.w3.org/2000/svg" xmlns:xlink="http://www.w3.org/1999/xlink" `+
		`class="%s" width="%d" height="%d" viewBox="0 0 %[2]d %[3]d">`+"\n",
		rootClass, placed.width, placed.height)
	fmt.Fprintf(&out, `%s<rect class="paper" width="%d" height="%d" rx="10"/>`+"\n", style, placed.width, placed.height)
	_, _ = p.trim.WriteString(&out, drawing(string(painted)))
	out.WriteString("\n</svg>\n")
	return out.Bytes(), nil
}

// drawing cuts out the shapes and connections. Before them D2 has a background
// of its own size; after them an icon for each link, and a mask that makes
// browsers slow and that labels beside their edges do not need.
func drawing(painted string) string {
	_, painted, _ = strings.Cut(painted, "/>")
	painted, _, _ = strings.Cut(painted, "<mask ")
	painted, _, _ = strings.Cut(painted, `<g transform="translate(`)
	return painted
}

func textOf(d *diagram.Diagram) string {
	var text strings.Builder
	text.WriteString(d.Caption)
	for _, box := range d.Boxes {
		text.WriteString(box.Title + box.Group)
		for _, row := range box.Rows {
			text.WriteString(row.Name)
			text.WriteString(row.Type)
		}
	}
	for _, edge := range d.Edges {
		text.WriteString(strings.Join(edge.Label, ""))
	}
	return text.String()
}
