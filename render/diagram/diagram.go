// Package diagram decides what an entity-relationship diagram shows, and writes
// it as [D2] or [Mermaid]. The svg package draws the same [Diagram] as a picture.
package diagram

import (
	"io"

	"github.com/schemactl/schemactl/render"
	"github.com/schemactl/schemactl/schema"
)

// Diagram is boxes and the edges between them, not yet laid out. Its texts are
// plain: each format escapes them.
type Diagram struct {
	Boxes     []Box
	Edges     []Edge
	Caption   string
	Direction Direction
	Theme     Theme
}

// Box is a table, or something drawn like one.
type Box struct {
	// Table is the zero name for a box that is not a table.
	Table schema.Name
	Title string
	// Group names the frame around the box, if it has one.
	Group string
	Rows  []Row
	Mark  Mark
	// Faded is set on a box that is only there for context.
	Faded bool
	// Link is the address that a click on the box opens, in a picture.
	Link string
	// Comment is not drawn. A site shows it when the box is pointed at.
	Comment string
}

// Row is a column or, if Aside is set, a line about the table, such as an index.
type Row struct {
	Name, Type string
	// Keys holds any of PK, FK and UK.
	Keys    []string
	Aside   bool
	Mark    Mark
	Comment string
}

// Edge runs from a foreign key to what it refers to.
type Edge struct {
	From, To End
	// Label is a line each for the column pairs of a composite key and for the
	// action on delete.
	Label  []string
	Dashed bool
	Mark   Mark
	// Description is not drawn. A site shows it when the edge is pointed at.
	Description string
}

// End is where an edge meets a box. Box and Row are indexes.
type End struct {
	Box, Row    int
	Cardinality Cardinality
}

// WholeBox is the Row of an [End] that is at no row.
const WholeBox = -1

// Cardinality is how many rows at this end go with one row at the other.
type Cardinality int

// The cardinalities. Uncounted is for an edge that is not a single relation.
const (
	Uncounted Cardinality = iota
	ZeroOrOne
	ExactlyOne
	ZeroOrMore
)

// Mark says what a change does to a box, a row or an edge. The texts of a
// marked part say so too, so that a format need not rely on colour.
type Mark string

// The marks. The zero value is unchanged.
const (
	Added   Mark = "added"
	Changed Mark = "changed"
	Removed Mark = "removed"
)

// Format writes a diagram. [D2], [Mermaid] and svg.Write are formats.
type Format func(w io.Writer, d *Diagram) error

// New gives the diagram of a schema, or of the part around [Options.Focus].
func New(s *schema.Schema, options Options) (*Diagram, error) {
	g, err := NewGraph(s, options)
	if err != nil {
		return nil, err
	}
	if len(options.Focus) > 0 {
		return g.focused()
	}
	return g.Draw(g.tables, options.Detail), nil
}

// Renderer makes an output of a format.
func Renderer(format Format, options Options) render.Renderer {
	return render.Func(func(w io.Writer, s *schema.Schema) error {
		d, err := New(s, options)
		if err != nil {
			return err
		}
		return format(w, d)
	})
}

// Frames lists the groups that boxes are in, in order of appearance.
func (d *Diagram) Frames() []string {
	var frames []string
	seen := map[string]bool{"": true}
	for i := range d.Boxes {
		if group := d.Boxes[i].Group; !seen[group] {
			seen[group] = true
			frames = append(frames, group)
		}
	}
	return frames
}
