package sqlite

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/schemactl/schemactl/dialect"
	"github.com/schemactl/schemactl/schema"
)

func (p *planning) createObject(change schema.Change, object *schema.Object) {
	p.addFor(change, dialect.CreateObjects, object.Definition)
	p.fillIndex(object)
}

// fillIndex fills a new text index from the table that it is over.
func (p *planning) fillIndex(object *schema.Object) {
	if object.Kind == schema.VirtualTable && parseVirtual(object.Definition).indexesTable() {
		p.add(dialect.Drop, object.Name, rebuildTextIndex(object.Name))
	}
}

func (p *planning) dropObject(c schema.DropObject) {
	var hazards []dialect.Hazard
	if c.Object.Kind == schema.VirtualTable && !parseVirtual(c.Object.Definition).isDerived() {
		hazards = append(hazards, dialect.LosesData)
	}
	p.addFor(c, dialect.SetAside, dropObject(c.Object), hazards...)
}

func (p *planning) replaceObject(c schema.ModifyObject) {
	if c.From.Kind == schema.Setting {
		p.createObject(c, c.To)
		return
	}
	if c.From.Kind == schema.VirtualTable && !parseVirtual(c.From.Definition).isDerived() {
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
		return "DROP TRIGGER IF EXISTS " + quote(object.Name)
	}
	return dropObject(object)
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
	name, old, next := c.To.Name, parseVirtual(c.From.Definition), parseVirtual(c.To.Definition)
	lost := slices.ContainsFunc(old.columns, func(column string) bool {
		return !slices.ContainsFunc(next.columns, func(other string) bool { return sameName(column, other) })
	})
	if !old.keepsRows() || !next.keepsRows() || old.module != next.module || lost {
		p.problems = append(p.problems, fmt.Errorf("the new definition of virtual table %s could not hold what the stored one does; "+
			"drop it first, or give the new one another name", name))
		return
	}
	shape := old.shape(name)
	holder, list := quote(p.taken.claim("old_"+name)), nameList(shape.ColumnNames())
	p.addFor(c, dialect.Alter, fmt.Sprintf("CREATE TABLE %s %s", holder, list), dialect.RewritesTable, dialect.BlocksWrites)
	for _, sql := range []string{
		fmt.Sprintf("INSERT INTO %s SELECT %s FROM %s", holder, list[1:len(list)-1], quote(name)),
		dropObject(c.From),
		c.To.Definition,
		fmt.Sprintf("INSERT INTO %s %s SELECT * FROM %s", quote(name), list, holder),
		"DROP TABLE " + holder,
	} {
		p.add(dialect.Alter, name, sql)
	}
}
