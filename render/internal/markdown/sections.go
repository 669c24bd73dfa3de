package markdown

import (
	"slices"
	"strconv"
	"strings"

	"github.com/schemactl/schemactl/base/names"
	"github.com/schemactl/schemactl/render/internal/describe"
	"github.com/schemactl/schemactl/schema"
)

// TableList adds a line for each table.
func (p *Page) TableList(tables []*schema.Table) {
	rows := make([][]string, len(tables))
	for i, t := range tables {
		var parents []string
		for _, key := range t.ForeignKeys {
			if link := p.LinkTo(key.Parent); !slices.Contains(parents, link) {
				parents = append(parents, link)
			}
		}
		count, bytes := p.sizeOf(t)
		rows[i] = []string{p.LinkTo(t.ID()), strconv.Itoa(len(t.Columns)), count, bytes, strings.Join(parents, ", "), Text(t.Comment)}
	}
	p.Grid("Tables", []string{"Table", "Columns", "Rows", "Size", "Refers to", "Comment"}, rows)
}

// sizeOf spells how much a table holds, as far as that is known.
func (p *Page) sizeOf(t *schema.Table) (rows, bytes string) {
	size, known := p.Facts.Sizes[t.ID()]
	if !known {
		return "", ""
	}
	return describe.When(size.Estimated, "about ") + names.Number(size.Rows), describe.When(size.Bytes > 0, describe.Bytes(size.Bytes))
}

// Details adds everything about a table but its name and comment. Of the keys to or
// from it, the implied ones are only suggested by names, and the annotated ones by a person.
func (p *Page) Details(t *schema.Table, implied, annotated []Reference) {
	rows, bytes := p.sizeOf(t)
	p.Block(describe.Join(". ", describe.Clause("Rows:", rows), describe.Clause("Size:", bytes)))
	p.Block(describe.Clause("Options:", Code(describe.Table(t))))
	p.columns(t)
	p.indexes(t)
	var checks [][]string
	for _, check := range t.Checks {
		checks = append(checks, []string{Name(check.Name), Code(check.Expression), Code(check.Options.String()), Text(check.Comment)})
	}
	p.Grid("Checks", []string{"Name", "Condition", "Details", "Comment"}, checks)
	p.foreignKeys(t)
	p.undeclared("Annotated relations", annotated)
	p.undeclared("Implied by names", implied)
	p.dependents(TableID(t.ID()))
}

func (p *Page) undeclared(heading string, references []Reference) {
	rows := make([][]string, len(references))
	for i, r := range references {
		rows[i] = []string{p.columnsOf(r.Child.ID(), r.Key.Columns), p.columnsOf(r.Key.Parent, r.Key.ParentColumns), Text(r.Key.Comment)}
	}
	p.Grid(heading, []string{"From", "To", "Comment"}, rows)
}

func (p *Page) columnsOf(table schema.Name, columns []string) string {
	return p.LinkTo(table) + " " + Name(describe.List(columns))
}

func (p *Page) columns(t *schema.Table) {
	rows := make([][]string, len(t.Columns))
	for i := range t.Columns {
		c := &t.Columns[i]
		nullable := "no"
		if c.Nullable {
			nullable = "yes"
		}
		kind := Code(describe.Type(c.Type))
		if id, ok := p.typeOf(c); ok {
			kind = "[" + kind + "](" + p.HrefOf(id) + ")"
		}
		rows[i] = []string{
			Name(c.Name), kind, nullable, strings.Join(describe.Markers(t, c.Name), ", "),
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
		cells := []string{Name(x.Name), Text(x.Type.String()), Code(describe.Parts(x)), Code(describe.Index(x)), Text(x.Comment)}
		rows = append(rows, cells)
	}
	p.Grid("Indexes", []string{"Name", "Type", "On", "Details", "Comment"}, rows)
}

func (p *Page) foreignKeys(t *schema.Table) {
	row := func(key *schema.ForeignKey, own []string, other schema.Name, others []string) []string {
		return []string{
			Name(strings.Join(own, ", ")), p.columnsOf(other, others),
			Text(describe.ForeignKey(key)), Name(key.Name), Text(key.Comment),
		}
	}
	var outgoing, incoming [][]string
	for i := range t.ForeignKeys {
		key := &t.ForeignKeys[i]
		outgoing = append(outgoing, row(key, key.Columns, key.Parent, key.ParentColumns))
	}
	for _, c := range p.children[t.ID()] {
		incoming = append(incoming, row(c.Key, c.Key.ParentColumns, c.Child.ID(), c.Key.Columns))
	}
	p.Grid("Foreign keys", []string{"Columns", "Refer to", "Rules", "Name", "Comment"}, outgoing)
	p.Grid("Referenced by", []string{"Columns", "Referenced by", "Rules", "Name", "Comment"}, incoming)
}
