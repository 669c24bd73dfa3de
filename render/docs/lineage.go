package docs

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/schemactl/schemactl/base/names"
	"github.com/schemactl/schemactl/render/diagram"
	"github.com/schemactl/schemactl/render/internal/describe"
	"github.com/schemactl/schemactl/schema"
)

// How many objects the picture of a view shows on each side, in full and when it must show less.
const (
	mostInLineage   = 24
	fewestInLineage = 8
)

func isView(object *schema.Object) bool {
	return object.Kind == schema.View || object.Kind == schema.MaterializedView
}

// lineage draws a view between what reads it and what it reads, with at most so many on each side.
func (b *book) lineage(view *schema.Object, detail diagram.Detail, most int) *diagram.Diagram {
	options := b.options.Diagram
	d := &diagram.Diagram{Direction: cmp.Or(options.Direction, diagram.Right), Theme: cmp.Or(options.Theme, diagram.Auto)}
	subject := diagram.Box{Title: describe.ObjectName(view), Comment: view.Comment}
	if cmp.Or(detail, diagram.Full) == diagram.Full {
		for _, column := range b.index.Facts.Columns[view.ID().Name] {
			subject.Rows = append(subject.Rows, diagram.Row{Name: column.Name, Type: describe.Type(column.Type), Comment: column.Comment})
		}
	}
	d.Boxes = append(d.Boxes, subject)

	var readers []schema.ObjectID
	for _, user := range b.index.Users(view.ID()) {
		readers = append(readers, user.ID())
	}
	read := slices.DeleteFunc(b.index.Uses(view), func(id schema.ObjectID) bool { return !b.index.Has(id) })
	connect := func(from, to int) {
		d.Edges = append(d.Edges, diagram.Edge{
			From: diagram.End{Box: from, Row: diagram.WholeBox}, To: diagram.End{Box: to, Row: diagram.WholeBox},
			Description: d.Boxes[from].Title + " reads " + d.Boxes[to].Title,
		})
	}
	for _, id := range readers[:min(most, len(readers))] {
		d.Boxes = append(d.Boxes, b.boxOf(id, view))
		connect(len(d.Boxes)-1, 0)
	}
	for _, id := range read[:min(most, len(read))] {
		d.Boxes = append(d.Boxes, b.boxOf(id, view))
		connect(0, len(d.Boxes)-1)
	}
	d.Caption = "Arrows lead to what is read"
	if all := len(readers) + len(read); len(d.Edges) < all {
		d.Caption += fmt.Sprintf(". %d of %s", len(d.Edges), names.Count(all, "object"))
	}
	return d
}

// boxOf draws a table or an object by name, on the page of a view.
func (b *book) boxOf(id schema.ObjectID, view *schema.Object) diagram.Box {
	box := diagram.Box{Title: id.String(), Faded: true, Comment: b.comments[id]}
	if id.Kind == "" {
		box.Title = id.Name.String()
	}
	if b.options.Format == HTML {
		box.Link = b.newMarkdown(b.pathOf(view.ID())).HrefOf(id)
	}
	return box
}
