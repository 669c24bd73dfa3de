package docs

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/schemactl/schemactl/base/names"
	"github.com/schemactl/schemactl/dialect/facts"
	"github.com/schemactl/schemactl/schema"
)

// Annotations are comments, groups and relations that the database does not hold.
type Annotations struct {
	// Schema has the comments and the foreign keys. It needs nothing else but names.
	Schema *schema.Schema
	// Groups names the group of some tables.
	Groups map[schema.Name]string
	// Whole is the schema in which the names must exist, if only a part of it is documented.
	Whole *schema.Schema
}

// withFacts returns a copy of a schema that has the foreign keys of its partitions, and a copy of the facts to annotate.
func withFacts(s *schema.Schema, known *facts.Facts) (*schema.Schema, *facts.Facts) {
	s = s.Clone()
	copied := *cmp.Or(known, facts.New())
	columns := map[schema.Name][]facts.Column{}
	for view, its := range copied.Columns {
		columns[view] = slices.Clone(its)
	}
	copied.Columns = columns
	for i := range s.Tables {
		table := &s.Tables[i]
		for _, key := range copied.PartitionKeys[table.ID()] {
			if relationAt(table, key) < 0 {
				table.ForeignKeys = append(table.ForeignKeys, key)
			}
		}
	}
	return s, &copied
}

// relationAt returns the position of the table's foreign key that joins as another does, or -1.
func relationAt(table *schema.Table, key schema.ForeignKey) int {
	return slices.IndexFunc(table.ForeignKeys, func(own schema.ForeignKey) bool {
		return own.Parent == key.Parent && slices.Equal(own.Columns, key.Columns)
	})
}

// An annotator puts annotations into a schema and its facts.
type annotator struct {
	schema *schema.Schema
	facts  *facts.Facts
	tables map[schema.Name]*schema.Table
	// relations are the annotated foreign keys of each table.
	relations map[schema.Name][]schema.ForeignKey
	problems  []error
}

// apply changes the comments of a schema and its facts, and returns the annotated relations.
func (a *Annotations) apply(s *schema.Schema, known *facts.Facts) (map[schema.Name][]schema.ForeignKey, error) {
	if a == nil {
		return nil, nil
	}
	shown := a.annotate(s, known)
	checked := shown
	if a.Whole != nil {
		checked = a.annotate(withFacts(a.Whole, known))
	}
	return shown.relations, errors.Join(checked.problems...)
}

func (a *Annotations) annotate(s *schema.Schema, known *facts.Facts) *annotator {
	n := &annotator{schema: s, facts: known, tables: s.TablesByName(), relations: map[schema.Name][]schema.ForeignKey{}}
	for i := range a.Schema.Tables {
		stated := &a.Schema.Tables[i]
		if view := n.object(stated.ID(), schema.View, schema.MaterializedView, schema.VirtualTable); view != nil {
			n.annotateView(view, stated)
		} else if table := n.table(stated.ID()); table != nil {
			n.annotateTable(table, stated)
		}
	}
	for _, stated := range a.Schema.Objects {
		at := slices.IndexFunc(s.Objects, func(o schema.Object) bool { return o.ID() == stated.ID() })
		if at < 0 {
			n.lacks(stated.ID().String(), "")
			continue
		}
		s.Objects[at].Comment = cmp.Or(stated.Comment, s.Objects[at].Comment)
	}
	return n
}

func (n *annotator) lacks(what, hint string) {
	n.problems = append(n.problems, fmt.Errorf("the annotations name the %s, which the source does not have%s", what, hint))
}

func (n *annotator) object(name schema.Name, kinds ...schema.ObjectKind) *schema.Object {
	for i := range n.schema.Objects {
		if object := &n.schema.Objects[i]; object.ID().Name == name && slices.Contains(kinds, object.Kind) {
			return object
		}
	}
	return nil
}

func (n *annotator) table(name schema.Name) *schema.Table {
	if n.tables[name] == nil {
		var known []string
		for i := range n.schema.Tables {
			known = append(known, n.schema.Tables[i].ID().String())
		}
		n.lacks("table "+name.String(), names.Hint(name.String(), known))
	}
	return n.tables[name]
}

func (n *annotator) column(table *schema.Table, name string) *schema.Column {
	column := table.Column(name)
	if column == nil {
		n.lacks("column "+table.ID().String()+"."+name, names.Hint(name, table.ColumnNames()))
	}
	return column
}

func (n *annotator) annotateView(view *schema.Object, stated *schema.Table) {
	view.Comment = cmp.Or(stated.Comment, view.Comment)
	columns := n.facts.Columns[stated.ID()]
	for _, statedColumn := range stated.Columns {
		at := slices.IndexFunc(columns, func(c facts.Column) bool { return c.Name == statedColumn.Name })
		if at < 0 {
			n.lacks("column "+stated.ID().String()+"."+statedColumn.Name, "")
			continue
		}
		columns[at].Comment = cmp.Or(statedColumn.Comment, columns[at].Comment)
	}
}

func (n *annotator) annotateTable(table, stated *schema.Table) {
	table.Comment = cmp.Or(stated.Comment, table.Comment)
	for _, statedColumn := range stated.Columns {
		if column := n.column(table, statedColumn.Name); column != nil {
			column.Comment = cmp.Or(statedColumn.Comment, column.Comment)
		}
	}
	for _, statedIndex := range stated.Indexes {
		at := slices.IndexFunc(table.Indexes, func(x schema.Index) bool { return x.Name == statedIndex.Name })
		if at < 0 {
			n.lacks("index "+table.ID().String()+"."+statedIndex.Name, "")
			continue
		}
		table.Indexes[at].Comment = cmp.Or(statedIndex.Comment, table.Indexes[at].Comment)
	}
	for _, statedCheck := range stated.Checks {
		at := slices.IndexFunc(table.Checks, func(c schema.Check) bool { return c.Name == statedCheck.Name })
		if at < 0 {
			n.lacks("check "+table.ID().String()+"."+statedCheck.Name, "")
			continue
		}
		table.Checks[at].Comment = cmp.Or(statedCheck.Comment, table.Checks[at].Comment)
	}
	for _, key := range stated.ForeignKeys {
		n.addRelation(table, key)
	}
}

// addRelation adds a foreign key that the table lacks, or else comments on the one that it has.
func (n *annotator) addRelation(table *schema.Table, key schema.ForeignKey) {
	parent := n.table(key.Parent)
	if parent == nil {
		return
	}
	if len(key.ParentColumns) == 0 {
		key.ParentColumns = parent.PrimaryKey
	}
	known := len(n.problems)
	for _, name := range key.Columns {
		n.column(table, name)
	}
	for _, name := range key.ParentColumns {
		n.column(parent, name)
	}
	if len(key.Columns) == 0 || len(key.Columns) != len(key.ParentColumns) {
		n.problems = append(n.problems, fmt.Errorf("the annotated relation from %s to %s needs as many foreign_columns as local_columns",
			table.ID(), parent.ID()))
	}
	if len(n.problems) > known {
		return
	}
	if at := relationAt(table, key); at >= 0 {
		table.ForeignKeys[at].Comment = cmp.Or(key.Comment, table.ForeignKeys[at].Comment)
	} else {
		n.relations[table.ID()] = append(n.relations[table.ID()], key)
	}
}
