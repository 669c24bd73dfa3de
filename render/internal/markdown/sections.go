package markdown

import (
	"slices"
	"strconv"
	"strings"

	"github.com/schemactl/schemactl/internal/names"
	"github.com/schemactl/schemactl/render/internal/describe"
	"github.com/schemactl/schemactl/schema"
)

// TableList adds a line for each table.
func (p *Page) TableList(tables []*schema.Table) {
	rows := make([][]string, len(tables))
	for i, t := range tables {
		var parents []string
		for _, key := range t.ForeignKeys {
			if link := p.TableLink(key.Parent); !slices.Contains(parents, link) {
				parents = append(parents, link)
			}
		}
		rows[i] = []string{p.TableLink(t.ID()), strconv.Itoa(len(t.Columns)), strings.Join(parents, ", "), Text(t.Comment)}
	}
	p.Grid("Tables", []string{"Table", "Columns", "Refers to", "Comment"}, rows)
}

// Details adds everything about a table but its name and comment.
func (p *Page) Details(t *schema.Table) {
	p.Block(describe.Clause("Options:", Code(describe.Table(t))))
	p.columns(t)
	p.indexes(t)
	p.foreignKeys(t)
	var checks, users [][]string
	for _, check := range t.Checks {
		checks = append(checks, []string{Name(check.Name), Code(check.Expression), Code(check.Native), Text(check.Comment)})
	}
	p.Grid("Checks", []string{"Name", "Condition", "Details", "Comment"}, checks)
	for _, object := range p.users[t.ID()] {
		users = append(users, []string{Name(object.ID().Name.String()), Text(string(object.Kind)), Text(object.Comment)})
	}
	p.Grid("Used by", []string{"Name", "Kind", "Comment"}, users)
	p.others("Triggers and policies", t.ID())
}

// Standalone adds the views and whatever else belongs to no table.
func (p *Page) Standalone() { p.others("Views and other objects", schema.Name{}) }

func (p *Page) columns(t *schema.Table) {
	rows := make([][]string, len(t.Columns))
	for i := range t.Columns {
		c := &t.Columns[i]
		nullable := "no"
		if c.Nullable {
			nullable = "yes"
		}
		rows[i] = []string{
			Name(c.Name), Code(c.Type.String()), nullable, strings.Join(describe.Markers(t, c.Name), ", "),
			Code(describe.Default(c)), Code(describe.Column(c)), Text(c.Comment),
		}
	}
	p.Grid("Columns", []string{"Name", "Type", "Nullable", "Key", "Default", "Details", "Comment"}, rows)
}

func (p *Page) indexes(t *schema.Table) {
	var rows [][]string
	if len(t.PrimaryKey) > 0 {
		rows = append(rows, []string{Name(t.PrimaryKeyName), "primary key", Code(describe.PrimaryKey(t)), "", ""})
	}
	for i := range t.Indexes {
		x := &t.Indexes[i]
		rows = append(rows, []string{Name(x.Name), Text(x.Type.String()), Code(describe.Parts(x)), Code(describe.Index(x)), Text(x.Comment)})
	}
	p.Grid("Indexes", []string{"Name", "Type", "On", "Details", "Comment"}, rows)
}

func (p *Page) foreignKeys(t *schema.Table) {
	row := func(key *schema.ForeignKey, own []string, other schema.Name, others []string) []string {
		return []string{
			Name(strings.Join(own, ", ")), p.TableLink(other) + " " + Name(describe.List(others)),
			Text(describe.ForeignKey(key)), Name(key.Name), Text(key.Comment),
		}
	}
	var outgoing, incoming [][]string
	for i := range t.ForeignKeys {
		key := &t.ForeignKeys[i]
		outgoing = append(outgoing, row(key, key.Columns, key.Parent, key.ParentColumns))
	}
	for _, c := range p.children[t.ID()] {
		incoming = append(incoming, row(c.key, c.key.ParentColumns, c.table.ID(), c.key.Columns))
	}
	p.Grid("Foreign keys", []string{"Columns", "Refer to", "Rules", "Name", "Comment"}, outgoing)
	p.Grid("Referenced by", []string{"Columns", "Referenced by", "Rules", "Name", "Comment"}, incoming)
}

func (p *Page) others(heading string, owner schema.Name) {
	if len(p.attached[owner]) > 0 {
		p.Heading(1, heading)
	}
	for _, object := range p.attached[owner] {
		p.Heading(2, object.ID().String())
		p.Paragraph(object.Comment)
		uses := make([]string, len(object.DependsOn))
		for i, used := range object.DependsOn {
			uses[i] = p.TableLink(used)
		}
		p.Block(describe.Clause("Uses:", strings.Join(uses, ", ")))
		p.Block(Fenced("sql", object.Definition))
	}
	if unmanaged := p.unmanaged[owner]; len(unmanaged) > 0 {
		p.Heading(1, "Not managed")
		p.Paragraph("The database also has " + names.Count(len(unmanaged), "thing") + " that schemactl neither compares nor changes:")
		items := make([]string, len(unmanaged))
		for i := range unmanaged {
			items[i] = "- " + Text(unmanaged[i].String())
		}
		p.Block(strings.Join(items, "\n"))
	}
}
