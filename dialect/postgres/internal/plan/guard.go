package plan

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/schemactl/schemactl/dialect"
	"github.com/schemactl/schemactl/dialect/kit/relational"
	"github.com/schemactl/schemactl/dialect/kit/risk"
	"github.com/schemactl/schemactl/dialect/kit/spell"
	"github.com/schemactl/schemactl/dialect/postgres/internal/conn"
	"github.com/schemactl/schemactl/dialect/postgres/internal/syntax"
	"github.com/schemactl/schemactl/schema"
	"github.com/schemactl/schemactl/sqltext"
)

// withGuards returns the guards and then the statements. The server is nil offline.
func (p *planner) withGuards(ctx context.Context, server *conn.Tx) ([]dialect.Statement, error) {
	checked := *p.m
	checked.Changes = slices.DeleteFunc(slices.Clone(p.m.Changes), skipsStoredRows)
	guards := relational.Guards(p.spelling, &checked)
	early, err := p.findEarly(ctx, server, guards)
	if err != nil {
		return nil, err
	}
	conversions := p.guardedConversions()
	var first, later, afterRenames []dialect.Statement
	for i, guard := range guards {
		if i >= len(conversions) {
			// The server checks a constraint again as it adds it, under its own lock.
			if !early[i] {
				first = append(first, guard)
			}
			continue
		}
		// A conversion can change a value with no error, so its guard takes the lock.
		c := conversions[i]
		from, _ := relational.Conversion(p.spelling, c.Old, c.From, c.To)
		guard.Guard.Advice = spell.Words(guard.Guard.Advice, p.spelling.AdviceOnGuesses(from.Type, c.To.Type))
		if p.edits[guard.Table].shadowed[c.To.Name] {
			// It needs no lock, since the trigger checks every row again.
			if early[i] {
				guard.Phase = dialect.Ahead
			}
			first = append(first, guard)
			continue
		}
		if !early[i] || c.To.Generated != "" {
			locked := guard
			locked.SQL = underLock(p.m.StoredTable(guard.Table), guard)
			if len(p.works) > 0 {
				// Its lock would not outlast the work that comes before the transaction.
				first = append(first, guard)
				locked.Phase = dialect.SetAside
			}
			first = append(first, locked)
			continue
		}
		if afterRenames == nil {
			afterRenames = relational.Guards(p.spelling, withoutRenames(checked))
		}
		later = append(later, dialect.Statement{
			Phase: dialect.Prepare, Table: guard.Table, SQL: underLock(guard.Table, afterRenames[i]), StopsIf: guard.Refusal(),
		})
	}
	statements := slices.Concat(p.statements[:p.neededAhead], first, p.statements[p.neededAhead:], later)
	dialect.SortByPhase(statements)
	for i := range statements {
		p.addHazards(&statements[i])
	}
	if server != nil {
		if err := p.addSizes(ctx, server, statements); err != nil {
			return nil, err
		}
	}
	if p.m.Online {
		return p.withoutQueues(statements)
	}
	return statements, nil
}

func skipsStoredRows(change schema.Change) bool {
	switch c := change.(type) {
	case schema.AddCheck:
		return c.Check.Options.Postgres.NotValid || c.Check.Options.Postgres.NotEnforced
	case schema.AddForeignKey:
		return c.ForeignKey.Options.Postgres.NotValid
	default:
		return false
	}
}

func withoutRenames(m dialect.Migration) *dialect.Migration {
	m.Stored = m.From
	m.Changes = slices.DeleteFunc(slices.Clone(m.Changes), func(change schema.Change) bool {
		switch change.(type) {
		case schema.RenameTable, schema.RenameColumn:
			return true
		default:
			return false
		}
	})
	return &m
}

// underLock is the SQL of a guard that keeps the table as it finds it. In a
// transaction with one snapshot it would miss rows that the conversion then rewrites.
func underLock(table schema.Name, guard dialect.Statement) string {
	const isolation = "IF current_setting('transaction_isolation') IN ('repeatable read', 'serializable') THEN " +
		"RAISE feature_not_supported USING MESSAGE = 'a change of type needs a READ COMMITTED transaction, to check every row'; END IF; "
	lock := "LOCK TABLE " + lexicon.QuoteName(table) + " IN ACCESS EXCLUSIVE MODE; "
	return syntax.Assertion(isolation+lock, guard.Guard.Query, fmt.Sprintf("%s has rows %s", guard.Table, guard.Guard.Problem))
}

// guardedConversions lists the changes that the first guards are for, one each.
func (p *planner) guardedConversions() (conversions []schema.ModifyColumn) {
	for _, change := range p.m.Changes {
		if !risk.Converts(change) {
			continue
		}
		c := change.(schema.ModifyColumn)
		from, value := relational.Conversion(p.spelling, c.Old, c.From, c.To)
		if c.To.Generated == "" && p.spelling.Misfit(from, c.To, value) != "" || c.To.Generated != "" && c.From.Generated == "" {
			conversions = append(conversions, c)
		}
	}
	return conversions
}

// findEarly marks the guards that need a type or a function which the migration has yet to make.
func (p *planner) findEarly(ctx context.Context, server *conn.Tx, guards []dialect.Statement) ([]bool, error) {
	var changing []*schema.Object
	for _, object := range p.newObjects {
		old := p.old[object.ID()]
		isUsable := syntax.IsRoutine(object) || syntax.IsType(object) || syntax.IsUsedByTables(object) || object.Kind == schema.Extension
		if isUsable && (old == nil || old.Definition != object.Definition) {
			changing = append(changing, object)
		}
	}
	early := make([]bool, len(guards))
	if len(guards) == 0 || len(changing) == 0 {
		return early, nil
	}
	for i, guard := range guards {
		early[i] = slices.ContainsFunc(changing, func(object *schema.Object) bool { return uses(guard.Guard.Query, object) })
	}
	if server == nil {
		return early, nil
	}
	answers, err := server.Ask(ctx, spell.Each(guards, func(g dialect.Statement) string { return g.Guard.Query + " LIMIT 0" }))
	if err != nil {
		tables := spell.Each(guards, func(g dialect.Statement) string { return g.Table.String() })
		return nil, fmt.Errorf("%s: check the stored rows: %w", spell.List(slices.Compact(tables)), err)
	}
	for i, a := range answers {
		early[i] = early[i] || slices.Contains([]string{conn.UndefinedSchema, conn.UndefinedObject, conn.UndefinedFunction}, a.Failure)
	}
	return early, nil
}

// uses judges by the text alone whether SQL uses an object.
func uses(sql string, object *schema.Object) bool {
	switch object.Kind {
	case schema.Operator:
		return strings.Contains(sql, " "+object.Name+" ") || strings.Contains(sql, "."+object.Name+")")
	case schema.CollationObject:
		return lexicon.Mentions(sql, "collate") && lexicon.Mentions(sql, object.Name)
	default:
		return callsOrCasts(sql, object.Name)
	}
}

// callsOrCasts reports whether SQL uses the name as a function, as a text search configuration or, after ::, as a type.
func callsOrCasts(sql, name string) bool {
	tokens := lexicon.Tokens(sql)
	for at, token := range tokens {
		if token.Kind == sqltext.String && sqltext.StartsWith(tokens[at+1:], ":: regconfig") {
			if configuration, _ := syntax.LeadingName(lexicon.Tokens(token.Value())); configuration.Name == name {
				return true
			}
		}
		if lexicon.Names(token, name) && (sqltext.StartsWith(tokens[at+1:], "(") ||
			at > 0 && tokens[at-1].Is("::") || at > 2 && tokens[at-1].Is(".") && tokens[at-3].Is("::")) {
			return true
		}
	}
	return false
}
