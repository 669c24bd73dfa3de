package plan

import (
	"cmp"
	"slices"
	"strings"

	"github.com/schemactl/schemactl/dialect"
	"github.com/schemactl/schemactl/dialect/kit/spell"
	"github.com/schemactl/schemactl/dialect/postgres/internal/online"
	"github.com/schemactl/schemactl/dialect/postgres/internal/syntax"
	"github.com/schemactl/schemactl/schema"
)

// edit is what happens to one table.
type edit struct {
	// old is nil for a new table.
	old, next *schema.Table
	stored    schema.Name
	planned   bool
	// key is set if the primary key is added, dropped, renamed or made again.
	key     bool
	indexes parts[schema.Index]
	keys    parts[schema.ForeignKey]
	checks  parts[schema.Check]
	// retyped holds the columns that are converted, and rebuilt the generated
	// ones that are dropped early and, if they stay, added again.
	retyped, rebuilt map[string]bool
	// shadowed holds the converted or new columns that get their values in a hidden one, before the transaction.
	shadowed map[string]bool
	// prebuilt holds the wanted indexes that are built then. prebuiltKey is the primary key's, if it is one of them.
	prebuilt    []*schema.Index
	prebuiltKey *schema.Index
	setup       online.Setup
	work        online.Work
	// heirs are the tables that inherit the hidden columns, and ancestor is set on those.
	heirs    []*edit
	ancestor *edit
}

func (p *planner) editOf(name schema.Name) *edit {
	if p.edits[name] == nil {
		p.edits[name] = &edit{
			old: p.from[name], next: p.to[name], stored: p.m.StoredTable(name), retyped: map[string]bool{}, rebuilt: map[string]bool{},
			shadowed: map[string]bool{},
		}
	}
	return p.edits[name]
}

// editsInOrder lists the edits of stored tables.
func (p *planner) editsInOrder() (edits []*edit) {
	for i := range p.m.To.Tables {
		if e := p.edits[p.m.To.Tables[i].ID()]; e != nil && e.old != nil {
			edits = append(edits, e)
		}
	}
	return edits
}

func (e *edit) touches(sql string) bool {
	return len(e.retyped)+len(e.rebuilt) > 0 && mentionsAny(sql, e.retyped, e.rebuilt)
}

// remakesAny reports whether one of the columns is dropped, for another of its name.
func (e *edit) remakesAny(columns []string) bool {
	return slices.ContainsFunc(columns, func(name string) bool { return e.rebuilt[name] || e.shadowed[name] })
}

// keyIsRenamed reports whether the primary key's index can stay.
func (e *edit) keyIsRenamed() bool {
	old := *e.old
	old.PrimaryKeyDetail.Comment = e.next.PrimaryKeyDetail.Comment
	old.PrimaryKeyDetail.Clustered = e.next.PrimaryKeyDetail.Clustered
	return old.SamePrimaryKey(e.next) && !e.remakesAny(old.PrimaryKey) && !e.remakesAny(old.PrimaryKeyDetail.Include)
}

func (e *edit) replacesKey() bool { return e.key && !e.keyIsRenamed() }

// droppedColumns lists generated columns first, since they need the others.
func (e *edit) droppedColumns() (dropped []*schema.Column) {
	for i := 0; e.old != nil && i < len(e.old.Columns); i++ {
		if column := &e.old.Columns[i]; e.next.Column(column.Name) == nil && column.Generated != "" {
			dropped = slices.Insert(dropped, 0, column)
		} else if e.next.Column(column.Name) == nil {
			dropped = append(dropped, column)
		}
	}
	return dropped
}

// nameIn is the name that the table has in a phase.
func (e *edit) nameIn(phase dialect.Phase) schema.Name {
	if phase < dialect.Rename {
		return e.stored
	}
	return e.next.ID()
}

// alter emits an ALTER TABLE, unless there is no action.
func (p *planner) alter(phase dialect.Phase, e *edit, concerns any, action string, hazards ...dialect.Hazard) {
	p.emit(phase, e.next.ID(), concerns, syntax.AlterTable(e.nameIn(phase), action), append(hazards, dialect.BlocksWrites)...)
}

// table plans a table, after the tables and objects that its columns need.
func (p *planner) table(name schema.Name) {
	e := p.edits[name]
	if e == nil || e.planned {
		return
	}
	e.planned = true
	for _, parent := range syntax.ParentsOf(e.next) {
		p.table(parent)
	}
	for i := range e.next.Columns {
		column := &e.next.Columns[i]
		p.needType(syntax.NamedType(column.Type))
		expression := cmp.Or(column.Generated, spell.When(e.old != nil && column.Default.Kind == schema.Expression, column.Default.Value))
		for _, routine := range p.lateRoutinesIn(expression) {
			p.object(routine)
		}
	}
	if e.old == nil {
		p.createTable(e)
	} else {
		p.alterColumns(e)
		p.alterOptions(e, e.old)
	}
	p.addParts(e)
	p.endWork(e)
}

// lateRoutinesIn lists the routines that an expression calls and that need a table.
func (p *planner) lateRoutinesIn(sql string) (late []*schema.Object) {
	if strings.TrimSpace(sql) == "" {
		return nil
	}
	for _, object := range p.newObjects {
		if syntax.IsRoutine(object) && p.phaseOf(object) > dialect.Prepare && callsOrCasts(sql, object.Name) {
			late = append(late, object)
		}
	}
	return late
}

// withoutLateDefault puts off a default of a new table that calls a routine which needs a table, perhaps this one.
func (p *planner) withoutLateDefault(e *edit, column *schema.Column) *schema.Column {
	late := p.lateRoutinesIn(spell.When(column.Default.Kind == schema.Expression, column.Default.Value))
	if len(late) == 0 {
		return column
	}
	action := syntax.AlterColumn(column.Name, "SET DEFAULT "+syntax.DefaultSQL(column))
	p.lateDefaults = append(p.lateDefaults, dialect.Statement{
		Phase: slices.Max(spell.Each(late, p.phaseOf)), Table: e.next.ID(), SQL: syntax.AlterTable(e.next.ID(), action),
	})
	bare := *column
	bare.Default = schema.Default{}
	return &bare
}

func (p *planner) setLateDefaults() { p.statements = append(p.statements, p.lateDefaults...) }

func (p *planner) createTable(e *edit) {
	table := e.next
	id := e.next.ID()
	var lines []string
	for i := range table.Columns {
		if column := &table.Columns[i]; !p.onlyInherits(table, column) {
			p.createSequence(e, column)
			declared := *p.withoutLateDefault(e, column)
			if parent := p.parentColumn(table, column.Name); parent != nil && parent.Generated == column.Generated {
				declared.Generated = "" // it is inherited, and PostgreSQL 15 refuses to have it repeated
			}
			lines = append(lines, syntax.ColumnSQL(id, &declared))
		}
	}
	if len(table.PrimaryKey) > 0 {
		lines = append(lines, syntax.PrimaryKeySQL(table))
	}
	var inline []*schema.Check
	for i := range table.Checks {
		// CREATE TABLE ignores NOT VALID, and a routine may need this very table.
		if check := &table.Checks[i]; check.Options.Postgres.NotValid || p.lateRoutinesIn(check.Expression) != nil {
			e.checks.added = append(e.checks.added, check)
		} else {
			lines = append(lines, syntax.CheckSQL(check))
			inline = append(inline, check)
		}
	}
	o := table.Options
	body := "(" + spell.Around("\n  ", strings.Join(lines, ",\n  "), "\n") + ")"
	p.emit(dialect.Alter, id, e, spell.Words("CREATE", spell.When(o.Unlogged, "UNLOGGED"), "TABLE", lexicon.QuoteName(id), body,
		spell.Around("INHERITS (", o.Inherits, ")"), syntax.StorageClauses(o)))
	for i := range table.Columns {
		p.completeColumn(e, &table.Columns[i], p.onlyInherits(table, &table.Columns[i]))
	}
	p.describeKey(dialect.Alter, e, schema.Index{})
	for _, check := range inline {
		p.commentOnConstraint(dialect.Alter, e, nil, check.Name, "", check.Comment)
	}
	made := schema.Table{Options: o}
	made.Options.RowSecurity = ""
	p.alterOptions(e, &made)
	for i := range table.Indexes {
		e.indexes.added = append(e.indexes.added, &table.Indexes[i])
	}
	for i := range table.ForeignKeys {
		e.keys.added = append(e.keys.added, &table.ForeignKeys[i])
	}
}

func (p *planner) alterOptions(e *edit, old *schema.Table) {
	id := e.next.ID()
	from := old.Options
	to := e.next.Options
	if from.Partitioning != to.Partitioning {
		p.refuse(id, "", "PostgreSQL cannot change how a table is partitioned (from %s to %s); load its rows into a new table instead",
			cmp.Or(from.Partitioning, "not at all"), cmp.Or(to.Partitioning, "not at all"))
	}
	p.alterStorage(id, e, from, to)
	wanted := spell.Each(syntax.ParentsOf(e.next), p.m.StoredTable)
	for _, parent := range syntax.ParentsOf(old) {
		p.alter(dialect.SetAside, e, e, spell.When(!slices.Contains(wanted, parent), "NO INHERIT "+lexicon.QuoteName(parent)))
	}
	for _, parent := range syntax.ParentsOf(e.next) {
		p.alter(dialect.BuildIndexes, e, e, spell.When(!p.inheritsFrom(old, parent), "INHERIT "+lexicon.QuoteName(parent)), dialect.MayFail)
	}
	// It comes after the rows, which it could keep out.
	for _, sql := range syntax.RowSecuritySQL(id, from.RowSecurity, to.RowSecurity) {
		p.emit(dialect.CreateObjects, id, e, sql, dialect.BlocksWrites)
	}
	if old.Comment != e.next.Comment {
		p.emit(dialect.Alter, id, e, syntax.CommentSQL("TABLE "+lexicon.QuoteName(id), e.next.Comment))
	}
}

func (p *planner) alterStorage(table schema.Name, concerns any, from, to schema.Options) {
	if from.Unlogged != to.Unlogged {
		// A logged table may not refer to an unlogged one, so old foreign keys go first.
		action := "SET " + spell.When(to.Unlogged, "UN") + "LOGGED"
		p.emit(dialect.Alter, table, concerns, syntax.AlterTable(table, action), dialect.RewritesTable, dialect.BlocksWrites)
	}
	if from.Parameters != to.Parameters {
		kept := syntax.ParameterNames(to.Parameters)
		reset := slices.DeleteFunc(syntax.ParameterNames(from.Parameters), func(name string) bool { return slices.Contains(kept, name) })
		actions := []string{spell.Around("RESET (", spell.List(reset), ")"), spell.Around("SET (", to.Parameters, ")")}
		p.emit(dialect.Alter, table, concerns, syntax.AlterTable(table, spell.List(spell.Present(actions))))
	}
}
