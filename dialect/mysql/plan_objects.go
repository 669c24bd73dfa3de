package mysql

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/schemactl/schemactl/dialect"
	"github.com/schemactl/schemactl/dialect/kit/spell"
	"github.com/schemactl/schemactl/schema"
)

// objects plans the views, triggers and routines. Routines come first, since the
// server looks for the functions of a view when it is created.
func (p *planning) objects(ctx context.Context) error {
	causes := map[schema.ObjectID][]schema.Change{}
	for _, change := range p.m.Changes {
		switch c := change.(type) {
		case schema.AddObject:
			causes[c.Object.ID()] = []schema.Change{c}
		case schema.ModifyObject:
			causes[c.To.ID()] = []schema.Change{c}
		case schema.DropObject:
			p.dropObject(c)
		}
	}
	ordered := p.m.To.ObjectsInOrder()
	slices.SortStableFunc(ordered, func(a, b *schema.Object) int { return creationRank(a.Kind) - creationRank(b.Kind) })
	before, dependents := p.m.From.ObjectsByID(), p.dependents()
	for _, object := range ordered {
		old, d := before[object.ID()], definitionOf(object)
		if old == nil {
			p.add(dialect.Statement{
				Phase: dialect.CreateObjects, Table: causes[object.ID()][0].Subject(), Changes: causes[object.ID()],
				SQL: p.creation(d, "CREATE", ""), Undo: dropSQL(object),
			})
			continue
		}
		was := definitionOf(old)
		if causes[object.ID()] == nil {
			var err error
			if d.rest, err = dependents.follow(object, d); err != nil {
				p.refusals = append(p.refusals, err)
			}
			if d == was {
				continue
			}
		}
		if err := p.replaceObject(ctx, object, was, d, causes[object.ID()]); err != nil {
			return fmt.Errorf("%s: %w", object.ID(), err)
		}
	}
	return nil
}

func creationRank(kind schema.ObjectKind) int {
	return slices.Index([]schema.ObjectKind{schema.Function, schema.Procedure, schema.View, schema.Trigger}, kind)
}

func dropSQL(object *schema.Object) string {
	return "DROP " + strings.ToUpper(string(object.Kind)) + " " + quote(object.Name)
}

// creation is the statement for a definition. A trigger that comes first is put
// before the one that the table has first.
func (p *planning) creation(d definition, verb, definer string) string {
	if d.kind == schema.Trigger && d.follows == "" {
		for _, other := range p.m.From.ObjectsInOrder() {
			if next := definitionOf(other); other.Kind == d.kind && next.table == d.table && next.event == d.event && next.name != d.name && p.stays(other) {
				d.precedes = next.name
				break
			}
		}
	}
	return d.statement(verb, definer)
}

// stays reports whether an object is there, under its table, all through the
// creation of those before it.
func (p *planning) stays(object *schema.Object) bool {
	return slices.ContainsFunc(p.m.To.Objects, func(o schema.Object) bool { return o.ID() == object.ID() })
}

// definer is the account that a stored object runs as, unless it is our own.
func (p *planning) definer(object *schema.Object) string {
	if p.live == nil || p.live.seen == nil {
		return ""
	}
	id := object.ID()
	id.Table = p.m.StoredTable(schema.Name{Name: id.Table}).Name
	definer := p.live.seen.definers[id]
	return spell.When(definer != account(p.user), definer)
}

func (p *planning) dropObject(c schema.DropObject) {
	statement := dialect.Statement{Phase: dialect.Drop, Table: c.Subject(), SQL: dropSQL(c.Object), Changes: []schema.Change{c}}
	// A trigger could fail on its changed table, and a view's name may be wanted for a table.
	if d := definitionOf(c.Object); !d.isRoutine() {
		d.table = p.m.StoredTable(schema.Name{Name: d.table}).Name
		statement.Phase, statement.Undo = dialect.SetAside, d.statement("CREATE", p.definer(c.Object))
	}
	p.add(statement)
}

// replaceObject keeps the account that an object runs as, and its privileges.
func (p *planning) replaceObject(ctx context.Context, object *schema.Object, was, d definition, changes []schema.Change) error {
	definer, writing := p.definer(object), p.live != nil && p.live.access == dialect.ReadWrite
	if definer != "" && writing {
		if held, err := p.live.privileges(ctx); err != nil {
			return err
		} else if !held.onServer("SUPER", "SET_ANY_DEFINER", "SET_USER_ID", "SET USER") {
			return fmt.Errorf("it runs as %s, and replacing it would change that; connect as that user, or as one who may name a DEFINER", definer)
		}
	}
	statement := dialect.Statement{Phase: dialect.CreateObjects, Table: schema.ModifyObject{To: object}.Subject(), Changes: changes}
	if d.kind == schema.View || d.isRoutine() && p.flavor == mariaDB {
		statement.SQL = d.statement("CREATE OR REPLACE", definer)
		if d.kind != schema.View || len(p.touched) == 0 { // otherwise its tables may have to come back first
			statement.Undo = was.statement("CREATE OR REPLACE", definer)
		}
		p.add(statement)
		return nil
	}
	var grants []grant
	if d.isRoutine() && p.live != nil {
		var err error
		if grants, err = p.live.routineGrants(ctx, object); err != nil && (writing || !isDenied(err)) {
			return fmt.Errorf("MySQL revokes the privileges on a routine that is replaced, and they could not be read to give them again: %w", err)
		}
	}
	statement.SQL = dropSQL(object)
	if grants == nil && (d.isRoutine() || len(p.touched) == 0) {
		statement.Undo = p.creation(was, "CREATE", definer)
	}
	p.add(statement)
	statement.SQL, statement.Undo, statement.Changes = p.creation(d, "CREATE", definer), dropSQL(object), nil
	p.add(statement)
	for _, g := range grants {
		statement.SQL, statement.Undo = g.give(strings.ToUpper(string(d.kind))+" "+quote(d.name)), ""
		p.add(statement)
	}
	return nil
}
