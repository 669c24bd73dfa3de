package postgres

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/schemactl/schemactl/dialect"
	"github.com/schemactl/schemactl/dialect/kit/relational"
	"github.com/schemactl/schemactl/dialect/kit/spell"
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
		if answers, err = server.ask(ctx, spell.Each(guards, func(g dialect.Statement) string { return g.Guard.Query + " LIMIT 0" })); err != nil {
			tables := spell.Each(guards, func(g dialect.Statement) string { return g.Table.String() })
			return nil, fmt.Errorf("%s: check the stored rows: %w", spell.List(slices.Compact(tables)), err)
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
