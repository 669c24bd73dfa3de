package plan

import (
	"slices"

	"github.com/schemactl/schemactl/dialect"
	"github.com/schemactl/schemactl/dialect/kit/spell"
	"github.com/schemactl/schemactl/dialect/postgres/internal/syntax"
	"github.com/schemactl/schemactl/schema"
)

// dropRest drops what nothing had to wait for: columns, tables, then what they used.
func (p *planner) dropRest() {
	for _, object := range slices.Backward(p.oldObjects) {
		if object.Kind == schema.Partition && p.next[object.ID()] == nil {
			// Early, since a new partition may take over its range.
			p.dropObject(dialect.DropConstraints, object)
		}
	}
	edits := p.editsInOrder()
	slices.SortStableFunc(edits, func(a, b *edit) int { return p.ancestors(a.old) - p.ancestors(b.old) })
	for _, e := range edits {
		for _, column := range e.droppedColumns() {
			p.dropColumn(e, column)
		}
	}
	var dropped []*schema.Table
	for i := range p.m.From.Tables {
		if table := &p.m.From.Tables[i]; p.to[table.ID()] == nil && !isMemo(table) {
			dropped = append(dropped, table)
		}
	}
	slices.SortStableFunc(dropped, func(a, b *schema.Table) int { return p.ancestors(b) - p.ancestors(a) })
	for _, table := range dropped {
		phase := dialect.Drop
		if p.namesAreWanted(table) {
			phase = dialect.DropConstraints
		}
		p.emit(phase, table.ID(), table.ID(), "DROP TABLE "+lexicon.QuoteName(table.ID()), dialect.LosesData)
	}
	for _, object := range slices.Backward(p.oldObjects) {
		if id := object.ID(); p.replaced[id] {
			p.emit(dialect.Drop, id.Name, nil, "DROP TYPE "+lexicon.QuoteName(retiredName(object)))
		} else if p.next[id] == nil && !p.aside[id] && object.Kind != schema.Partition {
			p.dropObject(dialect.Drop, object)
		}
	}
}

func (p *planner) dropColumn(e *edit, column *schema.Column) {
	id := e.next.ID()
	// ONLY leaves the column to all the children, as their own.
	spares := func(parent schema.Name) bool { return p.childKeeps(parent, column.Name) }
	goesWithParents := column.Options.Postgres.Get().Inherited && e.old.Options.Inherits == e.next.Options.Inherits &&
		!slices.ContainsFunc(syntax.ParentsOf(e.next), spares)
	if goesWithParents || e.rebuilt[column.Name] {
		return
	}
	only := spell.When(p.spelling.Parents[e.stored] && spares(id), " ONLY")
	action := spell.Words("DROP COLUMN", spell.When(e.old.Options.Inherits != "", "IF EXISTS"), lexicon.Quote(column.Name))
	p.emit(dialect.Drop, id, column, syntax.Alter("TABLE"+only, id, action), dialect.LosesData, dialect.BlocksWrites)
}

// namesAreWanted reports whether something new takes a name of a dropped table.
func (p *planner) namesAreWanted(table *schema.Table) bool {
	held := relationNames(table)
	for _, e := range p.edits {
		if slices.ContainsFunc(relationNames(e.next), func(name schema.Name) bool { return slices.Contains(held, name) }) {
			return true
		}
	}
	return slices.ContainsFunc(held, func(name schema.Name) bool { return p.byName[name] != nil })
}

// relationNames lists the names that a table takes up in its schema.
func relationNames(table *schema.Table) []schema.Name {
	names := []schema.Name{table.ID()}
	for _, s := range syntax.SlotsOf(table) {
		if s.Shared {
			names = append(names, schema.Name{Namespace: table.Namespace, Name: *s.Name})
		}
	}
	for i := range table.Columns {
		if column := &table.Columns[i]; column.AutoIncrement {
			names = append(names, syntax.SequenceName(table.ID(), column.Name, column.Options.Postgres.Get()))
		}
	}
	return names
}

// ancestors counts the tables that a stored one inherits from, however remotely.
func (p *planner) ancestors(table *schema.Table) (count int) {
	for _, parent := range syntax.ParentsOf(table) {
		count++
		if p.from[parent] != nil {
			count += p.ancestors(p.from[parent])
		}
	}
	return count
}
