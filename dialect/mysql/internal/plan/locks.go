package plan

import (
	"slices"

	"github.com/schemactl/schemactl/dialect"
	"github.com/schemactl/schemactl/dialect/kit/relational"
	"github.com/schemactl/schemactl/dialect/kit/spell"
	"github.com/schemactl/schemactl/dialect/mysql/internal/syntax"
	"github.com/schemactl/schemactl/schema"
)

// underLock spells guards for a session that has locked the table. It could not give the table an alias.
type underLock struct {
	syntax.Server
	table *schema.Table
	// online is set if a trigger may run the guard too, for one row.
	online bool
}

func (p *planning) underLock(table *schema.Table) underLock {
	return underLock{p.Server, table, p.m.Online}
}

// Table implements [relational.Syntax].
func (u underLock) Table(name schema.Name) string {
	columns := spell.List(spell.Each(u.table.ColumnNames(), syntax.Quote))
	return "(SELECT " + columns + " FROM " + syntax.Quote(name.Name) + spell.When(u.online, syntax.EveryRow) + ")"
}

// rechecks returns the guards against rows that an ALTER TABLE would round, cut or
// fill without a word. The server itself refuses those that break a constraint.
func (p *planning) rechecks(old, table *schema.Table) []dialect.Statement {
	from := schema.Table{Name: old.Name, Columns: slices.Clone(old.Columns), PrimaryKey: old.PrimaryKey}
	to := schema.Table{Name: old.Name, Columns: slices.Clone(table.Columns)}
	for i := range to.Columns {
		column := &to.Columns[i]
		column.RenamedFrom = ""
		column.Nullable = column.Nullable || column.Generated != "" || old.Column(column.Name) != nil
	}
	m := &dialect.Migration{From: &schema.Schema{Tables: []schema.Table{from}}, To: &schema.Schema{Tables: []schema.Table{to}}}
	m.Changes = schema.Diff(m.From, m.To)
	return relational.Guards(p.underLock(old), m)
}

// usesOf returns the queries for rows that need what table has and old lacks: a wider type, or a new column.
func (p *planning) usesOf(old, table *schema.Table) []string {
	queries := spell.Each(p.rechecks(table, old), func(guard dialect.Statement) string { return guard.Guard.Query })
	for i := range table.Columns {
		column := &table.Columns[i]
		if old.Column(column.Name) != nil || column.Generated != "" {
			continue
		}
		// A computed default cannot be told from a value that somebody wrote.
		query := "SELECT 1 FROM " + syntax.Quote(table.Name)
		switch column.Default.Kind {
		case schema.NoDefault:
			query += " WHERE " + syntax.Quote(column.Name) + " IS NOT NULL"
		case schema.Literal:
			query += " WHERE NOT (" + p.Same(p.Exact(column, syntax.Quote(column.Name)), p.Exact(column, p.Default(column))) + ")"
		}
		queries = append(queries, query)
	}
	return queries
}

// locked puts the statements that plan adds under one lock, after the guards. Those
// of a later phase, which drop columns, stay outside it.
func (p *planning) locked(phase dialect.Phase, tables []schema.Name, guards []dialect.Statement, plan func()) {
	start := len(p.statements)
	plan()
	var last *dialect.Statement
	for i := start; i < len(p.statements); i++ {
		statement := &p.statements[i]
		if statement.Phase == dialect.Drop || statement.Phase == dialect.SetAside {
			continue
		}
		statement.Phase = phase
		statement.Lock = tables
		markLocked(statement)
		if last == nil {
			statement.Recheck = guards
		} else {
			// An undo starts from the last statement, and must not stop halfway with a key dropped.
			statement.UndoUnless = slices.Concat(last.UndoUnless, statement.UndoUnless)
			last.UndoUnless = nil
		}
		last = statement
	}
}

// lift is a foreign key that is dropped and added again under one lock, so that no orphan gets in between.
type lift struct {
	table schema.Name
	// position is that of old in its table.
	position int
	old, key *schema.ForeignKey
}

// alterTables alters each table, together with those that lifted keys tie it to.
func (p *planning) alterTables(to *schema.Schema, declared map[*schema.ForeignKey]bool) {
	lifts := p.lifts(to)
	groups := map[schema.Name][]schema.Name{}
	for _, l := range lifts {
		group := slices.Concat(groups[l.table], groups[l.key.Parent], []schema.Name{l.table, l.key.Parent})
		slices.SortFunc(group, schema.Name.Compare)
		group = slices.Compact(group)
		for _, name := range group {
			groups[name] = group
		}
		declared[l.key] = true
	}
	for i := range to.Tables {
		name := to.Tables[i].ID()
		switch group := groups[name]; {
		case p.from[name] == nil:
		case group == nil:
			p.alterGroup([]schema.Name{name}, nil)
		case group[0] == name:
			p.alterGroup(group, slices.DeleteFunc(slices.Clone(lifts), func(l lift) bool { return groups[l.table][0] != name }))
		}
	}
}

func (p *planning) alterGroup(group []schema.Name, lifts []lift) {
	var guards []dialect.Statement
	for _, name := range group {
		if p.touched[name] && !p.m.Fresh[name] {
			old := p.from[name]
			table := p.to[name]
			stored := func(column string) string { return p.m.StoredColumn(name, column) }
			p.statements = append(p.statements, p.zoneGuards(old, table, p.Table(p.m.StoredTable(name)), stored)...)
			renamed := func(column string) string { return column }
			guards = append(guards, p.rechecks(old, table)...)
			guards = append(guards, p.zoneGuards(old, table, p.underLock(old).Table(name), renamed)...)
		}
	}
	if p.copiesTogether(group, guards, lifts) {
		p.alterTogether(group, guards)
		return
	}
	p.refuseOnline(group, guards, lifts)
	alter := func() {
		byTable := func(do func(table schema.Name, lifts []lift)) {
			for _, name := range group {
				if own := slices.DeleteFunc(slices.Clone(lifts), func(l lift) bool { return l.table != name }); len(own) > 0 {
					do(name, own)
				}
			}
		}
		byTable(p.liftKeys)
		for _, name := range group {
			p.alterTable(p.from[name], p.to[name])
		}
		byTable(p.restoreKeys)
	}
	if guards == nil && lifts == nil {
		alter()
	} else {
		p.locked(dialect.Alter, group, guards, alter)
	}
}
