package plan

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/schemactl/schemactl/dialect"
	"github.com/schemactl/schemactl/dialect/sqlite/internal/syntax"
	"github.com/schemactl/schemactl/schema"
)

func (p *planning) createObject(change schema.Change, object *schema.Object) {
	p.addFor(change, dialect.CreateObjects, object.Definition)
	p.fillIndex(object)
}

// fillIndex fills a new text index from the table that it is over.
func (p *planning) fillIndex(object *schema.Object) {
	if object.Kind != schema.VirtualTable {
		return
	}
	if v := syntax.ParseVirtual(object.Definition); v.IndexesTable() {
		p.add(dialect.Drop, object.Name, syntax.RebuildTextIndex(object.Name)+" FROM "+syntax.Quote(v.Options["content"])+" LIMIT 1")
	}
}

// refillIndexes fills again the text indexes over a table whose rebuild changes rowids or values, since no trigger fires for that.
func (p *planning) refillIndexes(a *alteration) {
	converts := slices.ContainsFunc(a.changes, func(change schema.Change) bool {
		c, ok := change.(schema.ModifyColumn)
		return ok && (c.Changed.Has(schema.Generation) || c.Changed.Has(schema.DataType) && c.To.Using != "")
	})
	if !converts && !a.losesRowIDs() {
		return
	}
	for i := range p.To.Objects {
		if object := &p.To.Objects[i]; slices.Contains(object.DependsOn, a.next.ID()) {
			p.fillIndex(object)
		}
	}
}

func (p *planning) dropObject(c schema.DropObject) {
	var hazards []dialect.Hazard
	if c.Object.Kind == schema.VirtualTable && !syntax.ParseVirtual(c.Object.Definition).IsDerived() {
		hazards = append(hazards, dialect.LosesData)
	}
	p.addFor(c, dialect.SetAside, syntax.DropObject(c.Object), hazards...)
}

func (p *planning) replaceObject(c schema.ModifyObject) {
	if c.From.Kind == schema.Setting {
		p.createObject(c, c.To)
		return
	}
	if c.From.Kind == schema.VirtualTable && !syntax.ParseVirtual(c.From.Definition).IsDerived() {
		p.replaceVirtualTable(c)
		return
	}
	p.addFor(c, dialect.SetAside, setAside(c.From))
	p.add(dialect.CreateObjects, c.Subject().Name, c.To.Definition)
	p.fillIndex(c.To)
	if c.To.Kind == schema.View {
		p.restoreTriggers(dialect.CreateObjects, c.To.Name)
	}
}

// setAside allows for a trigger that has gone with its view.
func setAside(object *schema.Object) string {
	if object.Kind == schema.Trigger {
		return "DROP TRIGGER IF EXISTS " + syntax.Quote(object.Name)
	}
	return syntax.DropObject(object)
}

func (p *planning) restoreSetAside(kind schema.ObjectKind) {
	for _, object := range p.dependents.setAside {
		if object.Kind == kind {
			p.add(dialect.CreateObjects, cmp.Or(object.Table, object.Name), object.Definition)
		}
	}
}

// restoreTriggers creates again the triggers that went with a table or a view.
func (p *planning) restoreTriggers(phase dialect.Phase, table string) {
	for _, definition := range p.dependents.triggers[table] {
		p.add(phase, table, definition)
	}
}

// replaceVirtualTable carries the rows over to the new definition.
func (p *planning) replaceVirtualTable(c schema.ModifyObject) {
	name := c.To.Name
	old := syntax.ParseVirtual(c.From.Definition)
	next := syntax.ParseVirtual(c.To.Definition)
	lost := slices.ContainsFunc(old.Columns, func(column string) bool {
		return !slices.ContainsFunc(next.Columns, func(other string) bool { return syntax.SameName(column, other) })
	})
	if !old.KeepsRows() || !next.KeepsRows() || old.Module != next.Module || lost {
		p.problems = append(p.problems, fmt.Errorf("the new definition of virtual table %s could not hold what the stored one does; "+
			"drop it first, or give the new one another name", name))
		return
	}
	shape := old.Shape(name)
	holder := syntax.Quote(p.taken.Claim("old_" + name))
	list := syntax.QuoteList(shape.ColumnNames())
	p.addFor(c, dialect.Alter, fmt.Sprintf("CREATE TABLE %s %s", holder, list), dialect.RewritesTable, dialect.BlocksWrites)
	for _, sql := range []string{
		fmt.Sprintf("INSERT INTO %s SELECT %s FROM %s", holder, list[1:len(list)-1], syntax.Quote(name)),
		syntax.DropObject(c.From),
		c.To.Definition,
		fmt.Sprintf("INSERT INTO %s %s SELECT * FROM %s", syntax.Quote(name), list, holder),
		"DROP TABLE " + holder,
	} {
		p.add(dialect.Alter, name, sql)
	}
}
