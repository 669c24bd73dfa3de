package plan

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/schemactl/schemactl/dialect"
	"github.com/schemactl/schemactl/dialect/kit/relational"
	"github.com/schemactl/schemactl/dialect/kit/risk"
	"github.com/schemactl/schemactl/dialect/sqlite/internal/syntax"
	"github.com/schemactl/schemactl/schema"
)

// rebuild copies the rows to a new table that then takes the old one's place.
// Triggers come back after the copy, so they do not fire on it.
func (p *planning) rebuild(a *alteration) {
	name := a.next.Name
	p.checkRebuild(a)
	p.guardStorage(a)
	p.guardRowIDs(a)
	first := len(p.statements)
	if len(p.altered) > mostRenames && !p.ForMigrationTool {
		p.copyOutAndBack(a)
	} else {
		p.copyAndRename(a)
	}
	p.statements[first].Hazards = rebuildHazards(a)
	p.statements[first].Changes = a.changes
	for i := range a.next.Indexes {
		if index := &a.next.Indexes[i]; !index.Constraint && !slices.ContainsFunc(a.added, index.Equal) {
			p.add(dialect.Alter, name, syntax.CreateIndex(name, index))
		}
	}
	p.restoreTriggers(dialect.Alter, name)
	p.refillIndexes(a)
}

// mostRenames is how many tables a plan can alter before copying the rows twice is quicker than renaming, for which SQLite parses the
// whole schema again each time.
const mostRenames = 50

func (p *planning) step(a *alteration, format string, args ...any) {
	p.add(dialect.Alter, a.next.Name, fmt.Sprintf(format, args...))
}

func (p *planning) copyAndRename(a *alteration) {
	name := a.next.Name
	next := inStoredOrder(a.old, a.next)
	copyName := p.taken.Claim("new_" + name)
	p.step(a, "%s", syntax.CreateCommentedTable(copyName, next, p.commentsOf(a.old)))
	if syntax.HasCounter(a.old) && syntax.HasCounter(next) {
		p.step(a, "INSERT INTO sqlite_sequence (name, seq) SELECT %s, seq FROM sqlite_sequence WHERE name = %s",
			syntax.QuoteText(copyName), syntax.QuoteText(name))
	}
	columns, values := copiedColumns(a.old, next)
	p.copyRows(a, syntax.Quote(copyName), columns, strings.Join(values, ", "), syntax.Quote(name))
	copied := *next
	copied.Name = copyName
	copied.Indexes = nil // they are built later
	p.sparingChildren(dialect.Alter, a.old, &copied, func() { p.step(a, "DROP TABLE %s", syntax.Quote(name)) })
	// Otherwise the rename would fail on the views that name the dropped table.
	p.step(a, "PRAGMA legacy_alter_table = ON")
	p.step(a, "ALTER TABLE %s RENAME TO %s", syntax.Quote(copyName), syntax.Quote(name))
	p.step(a, "PRAGMA legacy_alter_table = OFF")
}

// copyOutAndBack holds the rows in a temporary table, whose columns have no types and so change no value.
func (p *planning) copyOutAndBack(a *alteration) {
	name := a.next.Name
	next := inStoredOrder(a.old, a.next)
	holderName := p.taken.Claim("old_" + name)
	holder := "temp." + syntax.Quote(holderName)
	columns, values := copiedColumns(a.old, next)
	moveCounter := func(from, to string) {
		if syntax.HasCounter(a.old) && syntax.HasCounter(next) {
			p.step(a, "UPDATE sqlite_sequence SET name = %s WHERE name = %s", syntax.QuoteText(to), syntax.QuoteText(from))
		}
	}
	p.step(a, "CREATE TABLE %s %s", holder, syntax.QuoteList(columns))
	p.copyRows(a, holder, columns, strings.Join(values, ", "), syntax.Quote(name))
	moveCounter(name, holderName)
	p.step(a, "DROP TABLE %s", syntax.Quote(name))
	p.step(a, "%s", syntax.CreateCommentedTable(name, next, p.commentsOf(a.old)))
	moveCounter(holderName, name)
	p.copyRows(a, syntax.Quote(name), columns, "*", holder)
	p.step(a, "DROP TABLE %s", holder)
}

// copyRows takes the two tables and the values as SQL.
func (p *planning) copyRows(a *alteration, to string, columns []string, values, from string) {
	p.step(a, "INSERT OR ABORT INTO %s %s SELECT %s FROM %s", to, syntax.QuoteList(columns), values, from)
	countsDiffer := fmt.Sprintf("(SELECT count(*) FROM %s) <> (SELECT count(*) FROM %s)", to, from)
	p.assert(dialect.Alter, a.next.Name, countsDiffer, "not every row of "+a.next.Name+" was copied", "")
}

// commentsOf gives the stored table's comments under the columns' new names.
func (p *planning) commentsOf(table *schema.Table) map[string]syntax.Comments {
	stored := syntax.CommentsIn(p.tableSQL[p.StoredTable(table.ID()).Name])
	if stored == nil {
		return nil
	}
	renamed := map[string]syntax.Comments{"": stored[""]}
	for _, name := range table.ColumnNames() {
		renamed[name] = stored[p.StoredColumn(table.ID(), name)]
	}
	return renamed
}

// assert adds a statement that fails if the condition holds.
func (p *planning) assert(phase dialect.Phase, table, condition, when, advice string) {
	p.add(phase, table, syntax.FailIf(condition, when+advice)).StopsIf = when
}

// checkRebuild refuses a rebuild that would lose anything, now or when someone
// runs the printed SQL on a table that has changed since.
func (p *planning) checkRebuild(a *alteration) {
	name := a.next.Name
	storedName := p.StoredTable(a.next.ID()).Name
	for _, unmanaged := range p.From.Unmanaged {
		if unmanaged.Table == a.old.ID() {
			p.refuse("%s must be rebuilt, which would lose %s; make this change by hand", name, unmanaged.What)
		}
	}
	for _, trigger := range p.temporaryTriggers {
		if syntax.SameName(trigger.Table, storedName) {
			p.refuse("%s must be rebuilt, which would lose the temporary trigger %s; drop that first", name, trigger.Name)
		}
	}
	if len(p.children[name]) > 0 {
		p.requireNoEnforcement(name, "rebuilding")
	}
	attached := p.dependents.storedTriggers[name]
	for _, index := range a.old.Indexes {
		if !index.Constraint {
			attached++
		}
	}
	p.assert(dialect.Check, name, fmt.Sprintf("(SELECT count(*) FROM pragma_table_xinfo(%s)) <> %d OR "+
		"(SELECT count(sql) FROM sqlite_master WHERE type <> 'table' AND tbl_name = %[1]s COLLATE NOCASE) > %[3]d",
		syntax.QuoteText(storedName), len(a.old.Columns), attached),
		storedName+" has other columns, indexes or triggers than this plan was made for", "")
}

// requireNoEnforcement protects the children of a table that is about to be
// dropped: with foreign keys on, SQLite would delete or refuse them.
func (p *planning) requireNoEnforcement(table, doing string) {
	if p.ForMigrationTool {
		return // see sparingChildren
	}
	when := fmt.Sprintf("foreign keys are on, so %s %s would delete the rows that refer to it", doing, table)
	const advice = "; run PRAGMA foreign_keys = OFF before the transaction begins"
	if p.enforced {
		p.problems = append(p.problems, errors.New(when+advice))
	}
	p.assert(dialect.Check, table, "(SELECT foreign_keys FROM pragma_foreign_keys)", when, advice)
}

func rebuildHazards(a *alteration) []dialect.Hazard {
	var loses, fails bool
	for _, change := range a.changes {
		fails = fails || risk.Tightens(change)
		switch c := change.(type) {
		case schema.DropColumn:
			loses = loses || c.Column.Generated == ""
		case schema.ModifyColumn:
			retyped := c.Changed.Has(schema.DataType)
			loses = loses || retyped && c.To.Using != ""
			fails = fails || c.Changed.Has(schema.Collation|schema.Generation) || retyped && !syntax.KeepsValues(c.From.Type, c.To.Type)
		case schema.ModifyTable:
			fails = true
		}
	}
	var hazards []dialect.Hazard
	if loses {
		hazards = append(hazards, dialect.LosesData)
	}
	if fails {
		hazards = append(hazards, dialect.MayFail)
	}
	return append(hazards, dialect.RewritesTable, dialect.BlocksWrites)
}

// inStoredOrder puts the stored columns first, as they were. Triggers, views and
// programs that name no columns depend on their order.
func inStoredOrder(old, next *schema.Table) *schema.Table {
	ordered := *next
	ordered.Columns = make([]schema.Column, 0, len(next.Columns))
	for i := range old.Columns {
		if column := next.Column(old.Columns[i].Name); column != nil {
			ordered.Columns = append(ordered.Columns, *column)
		}
	}
	for _, column := range next.Columns {
		if old.Column(column.Name) == nil {
			ordered.Columns = append(ordered.Columns, column)
		}
	}
	return &ordered
}

// copiedColumns pairs the new table's columns with their values in the old one.
func copiedColumns(old, next *schema.Table) (columns, values []string) {
	// A name in quotes that is no column would be text, but not after a table's name.
	stored := func(column string) string { return syntax.Quote(old.Name) + "." + syntax.Quote(column) }
	if alias := syntax.RowIDAlias(next); alias == nil || old.Column(alias.Name) == nil && alias.Fill == "" {
		from := syntax.RowIDName(old)
		if to := syntax.RowIDName(next); from != "" && to != "" {
			columns = append(columns, to)
			values = append(values, stored(from))
		}
	}
	for i := range next.Columns {
		column := &next.Columns[i]
		before := old.Column(column.Name)
		if before == nil && column.Fill != "" {
			from, fill := relational.Filling(syntax.SQLite{}, old, column)
			columns = append(columns, column.Name)
			values = append(values, syntax.SQLite{}.Convert(from, column, fill))
		}
		if before == nil || column.Generated != "" {
			continue
		}
		value := stored(column.Name)
		if !before.Type.Equal(column.Type) {
			from, using := relational.Conversion(syntax.SQLite{}, old, before, column)
			if from != before {
				value = using
			}
			value = syntax.SQLite{}.Convert(from, column, value)
		}
		columns = append(columns, column.Name)
		values = append(values, value)
	}
	if columns == nil {
		first := &next.Columns[0]
		return []string{first.Name}, []string{syntax.DefaultSQL(first)}
	}
	return columns, values
}
