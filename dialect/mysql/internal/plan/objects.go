package plan

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/schemactl/schemactl/dialect"
	"github.com/schemactl/schemactl/dialect/kit/spell"
	"github.com/schemactl/schemactl/dialect/mysql/internal/memo"
	"github.com/schemactl/schemactl/dialect/mysql/internal/syntax"
	"github.com/schemactl/schemactl/schema"
)

// objects plans the views, triggers and routines.
func (p *planning) objects(ctx context.Context) error {
	causes := map[schema.ObjectID][]schema.Change{}
	var drops []schema.DropObject
	for _, change := range p.m.Changes {
		switch c := change.(type) {
		case schema.AddObject:
			causes[c.Object.ID()] = []schema.Change{c}
		case schema.ModifyObject:
			causes[c.To.ID()] = []schema.Change{c}
		case schema.DropObject:
			if !c.Object.IsPrivilege() {
				drops = append(drops, c)
			}
		}
	}
	ordered := slices.DeleteFunc(p.m.To.ObjectsInOrder(), (*schema.Object).IsPrivilege)
	groupOf := p.triggerGroups(drops)
	slices.SortStableFunc(ordered, func(a, b *schema.Object) int {
		return cmp.Or(p.creationRank(a)-p.creationRank(b), strings.Compare(groupOf(a.Table), groupOf(b.Table)))
	})
	var work []objectChange
	before := p.m.From.ObjectsByID()
	dependents := p.dependents()
	for _, object := range ordered {
		c := objectChange{object: object, old: before[object.ID()], definition: syntax.DefinitionOf(object), causes: causes[object.ID()]}
		if c.causes == nil {
			var err error
			if c.definition.Rest, err = dependents.follow(object, c.definition); err != nil {
				p.refusals = append(p.refusals, err)
			}
			if c.definition == syntax.DefinitionOf(c.old) {
				continue
			}
		}
		work = append(work, c)
	}
	for i := range work {
		c := &work[i]
		at := slices.IndexFunc(drops, func(drop schema.DropObject) bool {
			return syntax.FoldID(drop.Object.ID()) == syntax.FoldID(c.object.ID())
		})
		if at >= 0 { // only the case of its name changes
			c.old = drops[at].Object
			c.causes = append(c.causes, drops[at])
			drops = slices.Delete(drops, at, at+1)
		}
	}
	swapped := map[string][]schema.DropObject{}
	for _, drop := range drops {
		if isSwapped(drop.Object, work, groupOf) {
			group := groupOf(drop.Object.Table)
			swapped[group] = append(swapped[group], drop)
		} else {
			p.add(p.dropObject(drop))
		}
	}
	for len(work) > 0 {
		group := groupOf(work[0].object.Table)
		count := 1
		for group != "" && count < len(work) && groupOf(work[count].object.Table) == group {
			count++
		}
		if err := p.changeObjects(ctx, swapped[group], work[:count]); err != nil {
			return err
		}
		work = work[count:]
	}
	return nil
}

// objectChange is an object that is created, or replaced if there is an old one.
type objectChange struct {
	object, old *schema.Object
	definition  syntax.Definition
	// causes is nil if it only follows a rename.
	causes []schema.Change
}

// creationRank puts routines before views, since the server looks for the functions of
// a view when it is created. New tables get their triggers before a view makes them appear.
func (p *planning) creationRank(object *schema.Object) int {
	order := []schema.ObjectKind{schema.Function, schema.Procedure, schema.Trigger, schema.View, schema.Event}
	if object.Kind == schema.Trigger && !p.isNew(schema.Name{Name: object.Table}) {
		return len(order)
	}
	return slices.Index(order, object.Kind)
}

// triggerGroups returns a function that gives one name to the stored tables between which the name of a trigger moves, since
// their triggers must change together. Any other table keeps its own.
func (p *planning) triggerGroups(drops []schema.DropObject) func(table string) string {
	var tied []string
	for _, drop := range drops {
		for _, object := range p.m.To.Objects {
			moves := isNamesake(drop.Object, &object) && p.to[drop.Subject()] != nil && !p.isNew(schema.Name{Name: object.Table})
			if moves {
				tied = append(tied, drop.Object.Table, object.Table)
			}
		}
	}
	return func(table string) string {
		if slices.Contains(tied, table) {
			return tied[0]
		}
		return table
	}
}

func isNamesake(a, b *schema.Object) bool {
	return a.Kind == schema.Trigger && b.Kind == schema.Trigger && a.Name == b.Name
}

// isSwapped reports whether a trigger that is dropped may have a successor, and stays until that is created.
// Should a rename break it meanwhile, a write fails, which is better than one that no trigger meets.
func isSwapped(dropped *schema.Object, work []objectChange, groupOf func(string) string) bool {
	inGroup := func(c objectChange) bool { return groupOf(c.object.Table) == groupOf(dropped.Table) }
	needsName := func(c objectChange) bool { return isNamesake(c.object, dropped) && !inGroup(c) }
	return dropped.Kind == schema.Trigger && slices.ContainsFunc(work, inGroup) && !slices.ContainsFunc(work, needsName)
}

// changeObjects plans one view or routine, or the triggers of one group of tables. If a trigger
// is dropped among those, the tables are locked so that no write goes without.
func (p *planning) changeObjects(ctx context.Context, drops []schema.DropObject, changes []objectChange) (err error) {
	plan := func() {
		for _, drop := range drops {
			statement := p.dropObject(drop)
			statement.Phase = dialect.CreateObjects
			statement.Undo = spell.When(p.keepsColumns(drop.Subject()),
				syntax.DefinitionOf(drop.Object).Statement("CREATE", p.definer(drop.Object)))
			p.add(statement)
		}
		for _, c := range changes {
			if c.old == nil {
				p.add(dialect.Statement{
					Phase: dialect.CreateObjects, Table: c.causes[0].Subject(), Changes: c.causes,
					SQL: p.creation(c.definition, "CREATE", p.owedDefiner(c.object)), Undo: dropSQL(c.object),
				})
			} else if failure := p.replaceObject(ctx, c); failure != nil {
				err = fmt.Errorf("%s: %w", c.object.ID(), failure)
			}
		}
	}
	var tables []schema.Name
	for _, drop := range drops {
		tables = append(tables, drop.Subject())
	}
	for _, c := range changes {
		tables = append(tables, schema.Name{Name: c.object.Table})
	}
	slices.SortFunc(tables, schema.Name.Compare)
	if tables[0].Name != "" && (drops != nil || slices.ContainsFunc(changes, func(c objectChange) bool { return c.old != nil })) {
		p.locked(dialect.CreateObjects, slices.Compact(tables), nil, plan)
	} else {
		plan()
	}
	return err
}

func dropSQL(object *schema.Object) string {
	return "DROP " + strings.ToUpper(string(object.Kind)) + " " + syntax.Quote(object.Name)
}

// creation is the statement for a definition. A trigger that comes first is put
// before the one that the table has first.
func (p *planning) creation(d syntax.Definition, verb, definer string) string {
	if d.Kind == schema.Trigger && d.Follows == "" {
		for _, other := range p.m.From.ObjectsInOrder() {
			next := syntax.DefinitionOf(other)
			if other.Kind == d.Kind && next.Table == d.Table && next.Event == d.Event && next.Name != d.Name && p.stays(other) {
				d.Precedes = next.Name
				break
			}
		}
	}
	return d.Statement(verb, definer)
}

// stays reports whether an object is there, under its table, all through the
// creation of those before it.
func (p *planning) stays(object *schema.Object) bool {
	return slices.ContainsFunc(p.m.To.Objects, func(o schema.Object) bool { return o.ID() == object.ID() })
}

// definer is the account that a stored object runs as, unless it is our own.
func (p *planning) definer(object *schema.Object) string {
	if p.live == nil {
		return ""
	}
	id := object.ID()
	id.Table = p.m.StoredTable(schema.Name{Name: id.Table}).Name
	definer := p.live.Definers[id]
	return spell.When(definer != syntax.Account(p.User), definer)
}

func (p *planning) dropObject(c schema.DropObject) dialect.Statement {
	statement := dialect.Statement{Phase: dialect.Drop, Table: c.Subject(), SQL: dropSQL(c.Object), Changes: []schema.Change{c}}
	// A trigger or an event could fail on a changed table, and a view's name may be wanted for a table.
	if d := syntax.DefinitionOf(c.Object); !d.IsRoutine() {
		d.Table = p.m.StoredTable(schema.Name{Name: d.Table}).Name
		statement.Phase = dialect.SetAside
		statement.Undo = d.Statement("CREATE", p.definer(c.Object))
	}
	return statement
}

// replaceObject keeps the account that an object runs as, and its privileges.
func (p *planning) replaceObject(ctx context.Context, c objectChange) error {
	was := syntax.DefinitionOf(c.old)
	d := c.definition
	owed := memo.OwedObject{Object: *c.object, Definer: p.definer(c.old), Stale: spell.When(c.causes == nil, was.String())}
	owed.Object.Definition = d.String()
	if p.live != nil && p.live.Access == dialect.ReadWrite {
		if err := p.live.MayName(ctx, owed.Definer); err != nil {
			return err
		}
	}
	statement := dialect.Statement{Phase: dialect.CreateObjects, Table: schema.ModifyObject{To: c.object}.Subject(), Changes: c.causes}
	if d.Kind == schema.View || d.Kind != schema.Trigger && p.Flavor == syntax.MariaDB {
		statement.SQL = d.Statement("CREATE OR REPLACE", owed.Definer)
		if d.Kind != schema.View || len(p.touched) == 0 { // otherwise its tables may have to come back first
			statement.Undo = was.Statement("CREATE OR REPLACE", owed.Definer)
		}
		p.add(statement)
		if c.causes == nil {
			p.journal.Objects = append(p.journal.Objects, owed)
		}
		return nil
	}
	if d.IsRoutine() && p.live != nil {
		owed.GrantsUnread = !p.live.Grants.SeesAll
		for _, grant := range p.storedGrants(strings.ToUpper(string(d.Kind)), c.old.Name) {
			if !p.isRevoked(grant) {
				owed.Grants = append(owed.Grants, p.give(grant))
			}
		}
	}
	p.journal.Objects = append(p.journal.Objects, owed)
	statement.SQL = dropSQL(c.object)
	if owed.Grants == nil && (d.Kind != schema.Trigger || p.keepsColumns(statement.Table)) {
		statement.Undo = p.creation(was, "CREATE", owed.Definer)
	}
	p.add(statement)
	p.add(dialect.Statement{
		Phase: dialect.CreateObjects, Table: statement.Table, SQL: p.creation(d, "CREATE", owed.Definer), Undo: dropSQL(c.object),
	})
	for _, sql := range owed.Grants {
		p.add(dialect.Statement{Phase: dialect.CreateObjects, Table: statement.Table, SQL: sql})
	}
	return nil
}

// keepsColumns reports whether a table still has all the columns that its old triggers may name.
func (p *planning) keepsColumns(table schema.Name) bool {
	return !slices.ContainsFunc(p.m.Changes, func(change schema.Change) bool {
		return change.Subject() == table && (syntax.IsChange[schema.RenameColumn](change) || syntax.IsChange[schema.DropColumn](change))
	})
}
