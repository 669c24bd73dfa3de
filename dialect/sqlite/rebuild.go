package sqlite

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/schemactl/schemactl/dialect"
	"github.com/schemactl/schemactl/dialect/kit/relational"
	"github.com/schemactl/schemactl/schema"
)

// rebuild copies the rows to a new table that then takes the old one's place.
// Triggers come back after the copy, so they do not fire on it.
func (p *planning) rebuild(a *alteration) {
	name, next := a.next.Name, inStoredOrder(a.old, a.next)
	p.checkRebuild(a)
	p.guardStorage(a)
	copyName := p.taken.claim("new_" + name)
	step := func(format string, args ...any) { p.add(dialect.Alter, name, fmt.Sprintf(format, args...)) }

	p.add(dialect.Alter, name, createRemarkedTable(copyName, next, p.remarksOf(a.old)), rebuildHazards(a)...).Changes = a.changes
	if hasCounter(a.old) && hasCounter(next) {
		step("INSERT INTO sqlite_sequence (name, seq) SELECT %s, seq FROM sqlite_sequence WHERE name = %s", quoteText(copyName), quoteText(name))
	}
	columns, values := copiedColumns(a.old, next)
	step("INSERT OR ABORT INTO %s %s SELECT %s FROM %s", quote(copyName), nameList(columns), strings.Join(values, ", "), quote(name))
	p.assert(dialect.Alter, name, fmt.Sprintf("(SELECT count(*) FROM %s) <> (SELECT count(*) FROM %s)", quote(copyName), quote(name)),
		"not every row of "+name+" was copied", "")
	copied := *next
	copied.Name = copyName
	copied.Indexes = nil // they are built later
	p.sparingChildren(dialect.Alter, a.old, &copied, func() { step("DROP TABLE %s", quote(name)) })
	// Otherwise the rename would fail on the views that name the dropped table.
	step("PRAGMA legacy_alter_table = ON")
	step("ALTER TABLE %s RENAME TO %s", quote(copyName), quote(name))
	step("PRAGMA legacy_alter_table = OFF")
	for i := range a.next.Indexes {
		if index := &a.next.Indexes[i]; !index.Constraint && !slices.ContainsFunc(a.added, index.Equal) {
			step("%s", createIndex(name, index))
		}
	}
	p.restoreTriggers(dialect.Alter, name)
}

// remarksOf gives the stored table's comments under the columns' new names.
func (p *planning) remarksOf(table *schema.Table) map[string]remarks {
	stored := remarksIn(p.tableSQL[p.StoredTable(table.ID()).Name])
	if stored == nil {
		return nil
	}
	renamed := map[string]remarks{"": stored[""]}
	for _, name := range table.ColumnNames() {
		renamed[name] = stored[p.StoredColumn(table.ID(), name)]
	}
	return renamed
}

// assert adds a statement that fails if the condition holds.
func (p *planning) assert(phase dialect.Phase, table, condition, when, advice string) {
	p.add(phase, table, failIf(condition, when+advice)).StopsIf = when
}

// checkRebuild refuses a rebuild that would lose anything, now or when someone
// runs the printed SQL on a table that has changed since.
func (p *planning) checkRebuild(a *alteration) {
	name, storedName := a.next.Name, p.StoredTable(a.next.ID()).Name
	for _, unmanaged := range p.From.Unmanaged {
		if unmanaged.Table == a.old.ID() {
			p.problems = append(p.problems, fmt.Errorf("%s must be rebuilt, which would lose %s; make this change by hand", name, unmanaged.What))
		}
	}
	for _, trigger := range p.temporaryTriggers {
		if sameName(trigger.table, storedName) {
			p.problems = append(p.problems, fmt.Errorf("%s must be rebuilt, which would lose the temporary trigger %s; drop that first", name, trigger.name))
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
		quoteText(storedName), len(a.old.Columns), attached), storedName+" has other columns, indexes or triggers than this plan was made for", "")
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
		switch c := change.(type) {
		case schema.DropColumn:
			loses = loses || c.Column.Generated == ""
		case schema.ModifyColumn:
			loses = loses || c.To.Using != "" && c.Changed.Has(schema.DataType)
			fails = fails || c.From.Nullable && !c.To.Nullable || c.Changed.Has(schema.Collation|schema.Generation) ||
				c.Changed.Has(schema.DataType) && !keepsValues(c.From.Type, c.To.Type)
		case schema.AddColumn:
			fails = fails || !c.Column.Nullable && c.Column.Default.Kind == schema.NoDefault
		case schema.AddIndex, schema.AddCheck, schema.AddForeignKey, schema.ModifyPrimaryKey, schema.ModifyTable:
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
	stored := func(column string) string { return quote(old.Name) + "." + quote(column) }
	if alias := rowidAlias(next); alias == nil || old.Column(alias.Name) == nil {
		if from, to := rowidName(old), rowidName(next); from != "" && to != "" {
			columns, values = append(columns, to), append(values, stored(from))
		}
	}
	for i := range next.Columns {
		column := &next.Columns[i]
		before := old.Column(column.Name)
		if before == nil || column.Generated != "" {
			continue
		}
		value := stored(column.Name)
		if !before.Type.Equal(column.Type) {
			from, using := relational.Conversion(syntax{}, old, before, column)
			if from != before {
				value = using
			}
			value = syntax{}.Convert(from, column, value)
		}
		columns, values = append(columns, column.Name), append(values, value)
	}
	if columns == nil {
		first := &next.Columns[0]
		return []string{first.Name}, []string{defaultSQL(first)}
	}
	return columns, values
}

// rowidName is a name for the rowid that no column hides, or "".
func rowidName(table *schema.Table) string {
	for _, name := range rowidNames {
		if !table.Options.WithoutRowID && findColumn(table, name) == nil {
			return name
		}
	}
	return ""
}
