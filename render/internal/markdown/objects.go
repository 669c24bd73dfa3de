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
	p.Grid("Views and other objects", []string{"Name", "Kind", "Comment"}, p.objectRows(p.Standalone))
	p.privilegeGrid(schema.ObjectID{})
	p.notManaged(schema.ObjectID{})
}

// ObjectDetails adds everything about an object but its name and comment.
func (p *Page) ObjectDetails(object *schema.Object) {
	var rows [][]string
	for _, column := range p.ColumnsOf(object) {
		rows = append(rows, []string{Name(column.Name), Code(describe.Type(column.Type)), Text(column.Comment)})
	}
	p.Grid("Columns", []string{"Name", "Type", "Comment"}, rows)
	if len(rows) > 0 {
		p.Heading(1, "Definition")
	}
	p.definition(object)
	p.dependents(object.ID())
}

func (p *Page) objectRows(objects []*schema.Object) [][]string {
	rows := make([][]string, len(objects))
	for i, object := range objects {
		rows[i] = []string{Link(describe.ObjectName(object), p.HrefOf(object.ID())), Text(string(object.Kind)), Text(object.Comment)}
	}
	return rows
}

func (p *Page) definition(object *schema.Object) {
	var uses []string
	for _, used := range p.Uses(object) {
		name := used.Name.String() + describe.When(used.Arguments != "", "("+used.Arguments+")")
		if p.Has(used) {
			uses = append(uses, Link(name, p.HrefOf(used)))
		} else {
			uses = append(uses, Name(name))
		}
	}
	p.Block(describe.Clause("Uses:", strings.Join(uses, ", ")))
	p.Block(Fenced("sql", object.Definition))
}

func (p *Page) dependents(id schema.ObjectID) {
	var users [][]string
	for _, c := range p.typed[id] {
		users = append(users, []string{p.columnsOf(c.table.ID(), []string{c.column.Name}), "column", Text(c.column.Comment)})
	}
	p.Grid("Used by", []string{"Name", "Kind", "Comment"}, append(users, p.objectRows(p.users[id])...))
	p.privilegeGrid(id)
	for _, object := range p.attached[id] {
		title := Name(describe.Capital(string(object.Kind)) + " " + object.Name)
		p.Block(strings.Repeat("#", p.Level+1) + ` <a id="` + p.Anchor(object.ID()) + `"></a>` + title)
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
