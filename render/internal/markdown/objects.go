package markdown

import (
	"strings"

	"github.com/schemactl/schemactl/base/names"
	"github.com/schemactl/schemactl/render/internal/describe"
	"github.com/schemactl/schemactl/schema"
)

// ObjectList adds a line for each view or other standalone object, and lists
// what is not managed and belongs to no table.
func (p *Page) ObjectList() {
	p.objectGrid("Views and other objects", p.Standalone)
	p.notManaged(schema.ObjectID{})
}

// ObjectDetails adds everything about an object but its name and comment.
func (p *Page) ObjectDetails(object *schema.Object) {
	p.definition(object)
	p.dependents(object.ID())
}

func (p *Page) objectGrid(heading string, objects []*schema.Object) {
	rows := make([][]string, len(objects))
	for i, object := range objects {
		owner, _ := p.owner(object)
		rows[i] = []string{Link(describe.ObjectName(object), p.Href(owner)), Text(string(object.Kind)), Text(object.Comment)}
	}
	p.Grid(heading, []string{"Name", "Kind", "Comment"}, rows)
}

func (p *Page) definition(object *schema.Object) {
	var uses []string
	for _, used := range object.DependsOn {
		if used != (schema.Name{Namespace: object.Namespace, Name: object.Table}) {
			uses = append(uses, p.LinkTo(used))
		}
	}
	p.Block(describe.Clause("Uses:", strings.Join(uses, ", ")))
	p.Block(Fenced("sql", object.Definition))
}

func (p *Page) dependents(id schema.ObjectID) {
	p.objectGrid("Used by", p.users[id])
	for _, object := range p.attached[id] {
		p.Heading(1, describe.Capital(string(object.Kind))+" "+object.Name)
		p.Paragraph(object.Comment)
		p.definition(object)
	}
	p.notManaged(id)
}

func (p *Page) notManaged(owner schema.ObjectID) {
	unmanaged := p.unmanaged[owner]
	if len(unmanaged) == 0 {
		return
	}
	p.Heading(1, "Not managed")
	p.Paragraph("The database also has " + names.Count(len(unmanaged), "thing") + " that schemactl neither compares nor changes:")
	items := make([]string, len(unmanaged))
	for i := range unmanaged {
		items[i] = "- " + Text(unmanaged[i].String())
	}
	p.Block(strings.Join(items, "\n"))
}
