package postgres

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/schemactl/schemactl/dialect"
	"github.com/schemactl/schemactl/dialect/internal/relational"
	"github.com/schemactl/schemactl/schema"
)

// withGuards returns the guards and then the statements. The server is nil offline.
func (p *planner) withGuards(ctx context.Context, server *tx) ([]dialect.Statement, error) {
	checked := *p.m
	checked.Changes = slices.DeleteFunc(slices.Clone(p.m.Changes), func(change schema.Change) bool {
		switch c := change.(type) {
		case schema.AddCheck:
			return has(c.Check.Native, notValid) || has(c.Check.Native, "NOT ENFORCED")
		case schema.AddForeignKey:
			return has(c.ForeignKey.Native, notValid)
		default:
			return false
		}
	})
	guards, err := p.runnable(ctx, server, relational.Guards(p.spelling, &checked))
	for i := range guards {
		// Only a conversion can change a value without an error, so only there
		// must the rows stay as they were checked.
		if guard, e := &guards[i], p.edits[guards[i].Table]; e != nil && len(e.retyped)+len(e.rebuilt) > 0 {
			guard.SQL = assertion("LOCK TABLE "+qualified(e.stored)+" IN ACCESS EXCLUSIVE MODE; ",
				guard.Guard.Query, fmt.Sprintf("%s has rows %s", guard.Table, guard.Guard.Problem))
		}
	}
	return append(guards, p.statements...), err
}

// runnable leaves out the guards of constraints that need a type or a function
// which the migration has yet to make. The server checks those as it adds them.
func (p *planner) runnable(ctx context.Context, server *tx, guards []dialect.Statement) ([]dialect.Statement, error) {
	var changing []string
	for _, object := range p.newObjects {
		if old := p.old[object.ID()]; (isRoutine(object) || isType(object) || object.Kind == schema.Extension) && (old == nil || old.Definition != object.Definition) {
			changing = append(changing, object.Name)
		}
	}
	if len(guards) == 0 || len(changing) == 0 {
		return guards, nil
	}
	answers := make([]answer, len(guards))
	if server != nil {
		var err error
		if answers, err = server.ask(ctx, each(guards, func(g dialect.Statement) string { return g.Guard.Query + " LIMIT 0" })); err != nil {
			tables := each(guards, func(g dialect.Statement) string { return g.Table.String() })
			return nil, fmt.Errorf("%s: check the stored rows: %w", list(slices.Compact(tables)), err)
		}
	}
	var kept []dialect.Statement
	for i, guard := range guards {
		query := guard.Guard.Query
		early := slices.Contains([]string{undefinedSchema, undefinedObject, undefinedFunction}, answers[i].failure) ||
			slices.ContainsFunc(changing, func(name string) bool { return callsOrCasts(query, name) })
		// Nothing else would notice what a `using` expression loses.
		if !early || slices.ContainsFunc(p.to[guard.Table].Columns, func(c schema.Column) bool { return c.Using != "" && strings.Contains(query, c.Using) }) {
			kept = append(kept, guard)
		}
	}
	return kept, nil
}

// callsOrCasts reports whether SQL uses the name as a function or, after ::, a type.
func callsOrCasts(sql, name string) bool {
	tokens := tokenize(sql)
	for at, token := range tokens {
		if token.Names(schema.Postgres, name) && (startsWith(tokens[at+1:], "(") ||
			at > 0 && tokens[at-1].Is("::") || at > 2 && tokens[at-1].Is(".") && tokens[at-3].Is("::")) {
			return true
		}
	}
	return false
}

// checkLosses refuses to drop what something that stays still needs, and what
// would take something unmanaged with it.
func (p *planner) checkLosses() {
	for _, object := range p.newObjects {
		if old := p.old[object.ID()]; old == nil || old.Definition != object.Definition {
			continue
		}
		for _, name := range object.DependsOn {
			if p.from[name] != nil && p.to[name] == nil && p.byName[name] == nil {
				p.refuse(name, "", "the table cannot be dropped, because %s needs it; drop or change that too", object.ID())
			}
		}
		if e := p.edits[tableOf(object)]; e != nil && object.Kind != schema.Partition {
			for _, column := range e.droppedColumns() {
				if column.Name != object.Name && column.Name != object.Table && mentions(object.Definition, column.Name) {
					p.refuseDrop(e.next.ID(), column.Name, object.ID().String())
				}
			}
		}
		if p.aside[object.ID()] && p.namesRenamed(object, object.Definition) {
			p.refuse(object.ID().Name, "", "the %s must be made again, but its definition has names that this run changes; "+
				"make the renames in a run of their own first", object.Kind)
		}
	}
	for _, other := range p.m.From.Unmanaged {
		lost := p.gone[other.Table] && p.from[other.Table] == nil
		if e := p.edits[other.Table]; e != nil {
			lost = slices.ContainsFunc(e.indexes.dropped, func(x *schema.Index) bool { return mentions(other.What, x.Name) }) ||
				e.key && mentions(other.What, e.old.PrimaryKeyName) && !e.keyIsRenamed() ||
				slices.ContainsFunc(e.old.Columns, func(c schema.Column) bool {
					return (e.next.Column(c.Name) == nil || e.rebuilt[c.Name]) && mentions(other.What, c.Name)
				})
		}
		if lost {
			p.refuse(other.Table, "", "the change would destroy its %s, which is not managed; remove that yourself first", other.What)
		}
	}
}

func (p *planner) refuseDrop(table schema.Name, column, user string) {
	p.refuse(table, column, "the column cannot be dropped, because %s uses it; drop or change that too", user)
}

// namesRenamed reports whether SQL of an object has the old name of something it uses.
func (p *planner) namesRenamed(object *schema.Object, sql string) bool {
	uses := func(table schema.Name) bool {
		return slices.Contains(object.DependsOn, table) || table == tableOf(object)
	}
	return slices.ContainsFunc(p.m.Changes, func(change schema.Change) bool {
		switch c := change.(type) {
		case schema.RenameTable:
			return uses(c.To) && mentions(sql, c.From.Name)
		case schema.RenameColumn:
			return uses(c.Table) && mentions(sql, c.From)
		default:
			return false
		}
	})
}

// checkReaders refuses to drop a column that a view which stays reads. Only the
// server knows which table a name in a view belongs to.
func (p *planner) checkReaders(ctx context.Context, server *tx) error {
	var dropped []schema.DropColumn
	var values []string
	for _, change := range p.m.Changes {
		if drop, ok := change.(schema.DropColumn); ok {
			values = append(values, fmt.Sprintf("(%d, to_regclass(%s), %s)", len(dropped), text(qualified(p.m.StoredTable(drop.Subject()))), text(drop.Column.Name)))
			dropped = append(dropped, drop)
		}
	}
	if len(dropped) == 0 || !slices.ContainsFunc(p.newObjects, isView) {
		return nil
	}
	readers, err := server.records(ctx, `SELECT DISTINCT n, nspname, relname FROM (VALUES `+list(values)+`) dropped(n, relation, name)
JOIN pg_attribute ON attrelid = relation AND attname = name
JOIN pg_depend ON refclassid = 'pg_class'::regclass AND refobjid = relation AND refobjsubid = attnum AND classid = 'pg_rewrite'::regclass
JOIN pg_rewrite r ON r.oid = objid JOIN pg_class c ON c.oid = ev_class JOIN pg_namespace s ON s.oid = relnamespace ORDER BY 1, 2, 3`)
	for _, r := range readers {
		for _, view := range p.byName[nameIn(server.home, r[1], r[2])] {
			if old, drop := p.old[view.ID()], dropped[number(r[0])]; isView(view) && old != nil && old.Definition == view.Definition {
				p.refuseDrop(drop.Subject(), drop.Column.Name, view.ID().String())
			}
		}
	}
	if len(p.problems) > 0 {
		return p.problems
	}
	return err
}
