package plan

import (
	"fmt"
	"slices"
	"strings"

	"github.com/schemactl/schemactl/dialect"
	"github.com/schemactl/schemactl/dialect/kit/spell"
	"github.com/schemactl/schemactl/dialect/mysql/internal/syntax"
	"github.com/schemactl/schemactl/schema"
	"github.com/schemactl/schemactl/sqltext"
)

// makeOnline marks the statements, and has the server refuse each ALTER TABLE that would keep writers out.
func (p *planning) makeOnline() {
	var statements []dialect.Statement
	for _, statement := range p.statements {
		if statement.Guard != nil {
			statements = append(statements, statement)
			continue
		}
		// Under a lock there are only changes to triggers, to keys, and to tables that are empty.
		if statement.Lock == nil && !p.isNew(statement.Table) {
			statement.SQL = withNoLock(statement.SQL)
			statement.Undo = withNoLock(statement.Undo)
			statement.Hazards = slices.DeleteFunc(statement.Hazards,
				func(hazard dialect.Hazard) bool { return hazard == dialect.BlocksWrites })
		}
		statement.SQL = syntax.Online + statement.SQL
		statement.Undo = spell.Around(syntax.Online, statement.Undo, "")
		statements = append(statements, statement)
	}
	p.statements = statements
}

// withNoLock puts the clause first, since none may follow PARTITION BY.
func withNoLock(sql string) string {
	c := sqltext.MySQL.Cursor(sql)
	if !c.Accept("ALTER", "TABLE") {
		return sql
	}
	end := c.Next().End()
	if c.At("LOCK") {
		return sql
	}
	return sql[:end] + " " + syntax.NoLock + spell.When(!c.AtAny("PARTITION", "REMOVE"), ",") + sql[end:]
}

// copiesTogether reports whether a group changes by a copy of its tables. That keeps their foreign keys as they are, and
// has triggers to check and compute the values of the rows that are written meanwhile.
func (p *planning) copiesTogether(group []schema.Name, guards []dialect.Statement, lifts []lift) bool {
	isComputed := func(before, after *schema.Column) bool {
		return before.Generated != after.Generated || replaces(before, after)
	}
	changesKey := func(l lift) bool {
		return !l.key.Equal(l.old) ||
			p.anyChanges(l.table, l.key.Columns, isComputed) || p.anyChanges(l.key.Parent, l.key.ParentColumns, isComputed)
	}
	changesZone := func(name schema.Name) bool { return p.zone != "" && rezoned(p.from[name], p.to[name]) != nil }
	needsCopy := lifts != nil || slices.ContainsFunc(guards, checksValues) || slices.ContainsFunc(group, p.computesValues)
	return p.m.Online && !p.m.ForMigrationTool && needsCopy &&
		!slices.ContainsFunc(lifts, changesKey) && !slices.ContainsFunc(group, p.isNew) && !slices.ContainsFunc(group, changesZone)
}

// checksValues is false for the guard that passes only for an empty table, which can be locked.
func checksValues(guard dialect.Statement) bool {
	return !strings.HasPrefix(guard.Guard.Problem, "with no ")
}

// computesValues reports whether a stored table gets a column that is filled or converted by an expression.
func (p *planning) computesValues(name schema.Name) bool {
	return !p.isNew(name) && slices.ContainsFunc(p.to[name].Columns, func(column schema.Column) bool {
		old := p.from[name].Column(column.Name)
		return column.Generated == "" && (old == nil && column.Fill != "" || old != nil && replaces(old, &column))
	})
}

// alterTogether joins the tables' statements in one, since neither side of a key can change alone, nor a column without its helper.
func (p *planning) alterTogether(group []schema.Name, guards []dialect.Statement) {
	first := len(p.statements)
	for _, name := range group {
		p.alterTable(p.from[name], p.to[name])
	}
	planned := slices.Clone(p.statements[first:])
	p.statements = p.statements[:first]
	joined := dialect.Statement{Phase: dialect.Alter, Table: group[0], Recheck: guards}
	for _, statement := range planned {
		if statement.Phase != dialect.Alter {
			p.statements = append(p.statements, statement)
			continue
		}
		joined.SQL += spell.When(joined.SQL != "", ";\n") + withNoLock(statement.SQL)
		joined.Changes = append(joined.Changes, statement.Changes...)
		joined.Hazards = append(joined.Hazards, statement.Hazards...)
	}
	p.add(joined)
}

// refuseOnline refuses a group of changes that need their tables locked while rows are read or copied.
func (p *planning) refuseOnline(group []schema.Name, guards []dialect.Statement, lifts []lift) {
	if !p.m.Online {
		return
	}
	advice := "which cannot be done online; make that change without --online, when the table can be locked"
	if p.m.ForMigrationTool {
		advice = "which a migration file cannot do online; sync the database itself with --online, or write the file without it"
	}
	for _, name := range group {
		if p.computesValues(name) {
			p.refusals = append(p.refusals, fmt.Errorf("%s must be locked while a value is computed for each row, %s", name, advice))
		}
	}
	for _, guard := range guards {
		if checksValues(guard) && !p.computesValues(guard.Table) {
			p.refusals = append(p.refusals,
				fmt.Errorf("%s must be kept free of rows %s while it is copied, %s", guard.Table, guard.Guard.Problem, advice))
		}
	}
	changesKeysOnly := !slices.ContainsFunc(group,
		func(name schema.Name) bool { return len(p.alter(p.from[name], p.to[name], nil).clauses) > 0 })
	if len(lifts) > 0 && !changesKeysOnly {
		p.refusals = append(p.refusals,
			fmt.Errorf("%s: foreign key %s must be dropped while its columns change, %s", lifts[0].table, lifts[0].key.Name, advice))
	}
}
