package mysql

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/schemactl/schemactl/dialect"
	"github.com/schemactl/schemactl/dialect/kit/relational"
	"github.com/schemactl/schemactl/schema"
)

// planning is the state of one Plan.
type planning struct {
	planner
	m *dialect.Migration
	// from and to are the migration's tables with each column's own collation,
	// the names that constraints have after a rename, and helper indexes.
	from, to map[schema.Name]*schema.Table
	// causes holds the changes that no statement has yet.
	causes     map[schema.Name][]schema.Change
	touched    map[schema.Name]bool
	statements []dialect.Statement
	refusals   []error
	// journal holds what a later run could not work out, should this one stop.
	journal journal
	// zone is the session's zone while times gain or lose theirs, unless that is UTC.
	zone      string
	memos     map[string]bool
	memoDrops []dialect.Statement
}

// Plan implements [dialect.Planner].
func (p planner) Plan(ctx context.Context, m *dialect.Migration) ([]dialect.Statement, error) {
	checked := rowChecks(m)
	plan := &planning{planner: p, m: m, causes: map[schema.Name][]schema.Change{}, touched: map[schema.Name]bool{}}
	plan.statements = relational.Guards(p, checked)
	for _, change := range m.Changes {
		switch change.(type) {
		case schema.AddObject, schema.DropObject, schema.ModifyObject:
		default:
			plan.causes[change.Subject()], plan.touched[change.Subject()] = append(plan.causes[change.Subject()], change), true
		}
	}
	from, to := plan.working(m.From), plan.working(m.To)
	plan.from, plan.to = from.TablesByName(), to.TablesByName()
	if m.Fresh != nil {
		addHelperIndexes(from, plan.to)
	}
	addHelperIndexes(to, plan.from)

	plan.memos = map[string]bool{}
	if err := plan.chooseZone(ctx); err != nil {
		return nil, err
	}
	plan.dropForeignKeys(from)
	if err := plan.rename(ctx); err != nil {
		return nil, err
	}
	declared := plan.createTables(to)
	plan.alterTables(to, declared)
	if err := plan.objects(ctx); err != nil {
		return nil, err
	}
	plan.addForeignKeys(to, declared)
	plan.giveOwedGrants()
	plan.keepJournal()
	for _, drop := range plan.memoDrops {
		plan.add(drop)
	}
	plan.dropTables(from)
	dialect.SortByPhase(plan.statements)
	return plan.statements, errors.Join(plan.refusals...)
}

// working copies a schema for planning.
func (p *planning) working(s *schema.Schema) *schema.Schema {
	copied := explicitSchema(s)
	for i := range copied.Tables {
		table := &copied.Tables[i]
		if stored := p.m.StoredTable(table.ID()).Name; stored != table.Name {
			for k := range table.ForeignKeys {
				table.ForeignKeys[k].Name = p.followRename(table.ForeignKeys[k].Name, stored, table.Name)
			}
			for c := range table.Checks {
				table.Checks[c].Name = p.followRename(table.Checks[c].Name, stored, table.Name)
			}
		}
	}
	return copied
}

func explicitSchema(s *schema.Schema) *schema.Schema {
	copied := &schema.Schema{Engine: s.Engine, Objects: s.Objects, Tables: make([]schema.Table, len(s.Tables))}
	for i := range s.Tables {
		copied.Tables[i] = explicit(&s.Tables[i])
	}
	return copied
}

// enforced is a schema as its rows must obey it: with the checks that the server
// enforces, and one for having a partition.
func enforced(s *schema.Schema) *schema.Schema {
	copied := explicitSchema(s)
	for i := range copied.Tables {
		table := &copied.Tables[i]
		table.Checks = slices.DeleteFunc(table.Checks, func(check schema.Check) bool { return check.Options.MySQL.NotEnforced })
		if condition := partitionCheck(table.Options.Partitioning); condition != "" {
			table.Checks = append(table.Checks, schema.Check{Name: "that it has a partition", Expression: condition})
		}
	}
	return copied
}

// rowChecks is the migration as guards and previews must see it. A table's new
// collation, for one, is then a change to each of its columns.
func rowChecks(m *dialect.Migration) *dialect.Migration {
	checked := *m
	checked.From, checked.To = enforced(m.From), enforced(m.To)
	checked.Changes = slices.DeleteFunc(slices.Clone(m.Changes), func(change schema.Change) bool { return !isRename(change) })
	checked.Changes = append(checked.Changes, schema.Diff(checked.From, checked.To)...)
	return &checked
}

func is[T schema.Change](change schema.Change) bool {
	_, ok := change.(T)
	return ok
}

func isRename(change schema.Change) bool {
	return is[schema.RenameTable](change) || is[schema.RenameColumn](change)
}

// claim takes the table's changes of some sort for a statement.
func (p *planning) claim(table schema.Name, belongs func(schema.Change) bool) (claimed []schema.Change) {
	p.causes[table] = slices.DeleteFunc(p.causes[table], func(change schema.Change) bool {
		if belongs(change) {
			claimed = append(claimed, change)
		}
		return belongs(change)
	})
	return claimed
}

func (p *planning) add(statement dialect.Statement) {
	if statement.SQL == "" {
		return
	}
	hazards := []dialect.Hazard{dialect.LosesData, dialect.MayFail, dialect.RewritesTable, dialect.BlocksWrites}
	statement.Hazards = append(slices.DeleteFunc(hazards, func(hazard dialect.Hazard) bool {
		return !statement.Has(hazard) || p.m.Fresh[statement.Table] || p.from[statement.Table] == nil && p.to[statement.Table] != nil
	}), dialect.NotAtomic)
	p.statements = append(p.statements, statement)
}

// createTables declares a foreign key with its table if the parent is new too,
// and comes first. It returns those keys.
func (p *planning) createTables(to *schema.Schema) map[*schema.ForeignKey]bool {
	created, declared := map[schema.Name]bool{}, map[*schema.ForeignKey]bool{}
	for _, table := range to.TablesInOrder() {
		if p.from[table.ID()] != nil {
			continue
		}
		created[table.ID()] = true
		bare := *table
		bare.ForeignKeys = nil
		for k := range table.ForeignKeys {
			if key := &table.ForeignKeys[k]; created[key.Parent] || p.from[key.Parent] != nil && !p.touched[key.Parent] {
				bare.ForeignKeys, declared[key] = append(bare.ForeignKeys, *key), true
			}
		}
		p.add(dialect.Statement{
			Phase: dialect.Alter, Table: table.ID(), SQL: p.createTable(&bare), Undo: "DROP TABLE " + quote(table.Name),
			UndoUnless: []string{"SELECT 1 FROM " + quote(table.Name)}, Changes: p.claim(table.ID(), is[schema.AddTable]),
		})
	}
	return declared
}

func (p *planning) dropTables(from *schema.Schema) {
	views := ownNames(&schema.Schema{Objects: p.m.To.Objects})
	for i := range from.Tables {
		if table := &from.Tables[i]; p.to[table.ID()] == nil {
			phase := dialect.Drop
			if views[table.Name] { // a view takes its name
				phase = dialect.Tighten
			}
			statement := dialect.Statement{Phase: phase, Table: table.ID(), SQL: "DROP TABLE " + quote(table.Name), Changes: p.claim(table.ID(), is[schema.DropTable])}
			if !dialect.IsMemo(table.ID()) {
				statement.Hazards = []dialect.Hazard{dialect.LosesData}
			}
			p.add(statement)
		}
	}
}

// replacements finds the columns that MODIFY COLUMN cannot change, and adds a
// helper column with the new values for each that needs one. Being generated, it
// is filled without an UPDATE, which would fire triggers and ON UPDATE.
func (p *planning) replacements(old, table *schema.Table) map[string]string {
	replaced := map[string]string{}
	for i := range table.Columns {
		column := &table.Columns[i]
		before := old.Column(column.Name)
		if before == nil || !p.replaces(before, column) {
			continue
		}
		replaced[column.Name] = ""
		if column.Generated != "" {
			continue
		}
		from, value := relational.Conversion(p, old, before, column)
		helper := schema.Column{
			Name: helperName(column.Name), Type: column.Type, Charset: column.Charset, Collation: column.Collation,
			Nullable: true, Generated: p.Convert(from, column, value), Stored: true,
		}
		if before.Type.Equal(column.Type) || column.Using != "" && castsAlike(column) {
			helper.Generated = value
		}
		replaced[column.Name] = helper.Name
		drop := "DROP COLUMN " + quote(helper.Name)
		if old.Column(helper.Name) != nil { // left by a run that was cut short
			p.add(dialect.Statement{Phase: dialect.Alter, Table: table.ID(), SQL: alterSQL(table.Name, drop)})
			old.Columns = slices.DeleteFunc(old.Columns, func(c schema.Column) bool { return c.Name == helper.Name })
		}
		p.add(dialect.Statement{
			Phase: dialect.Alter, Table: table.ID(), SQL: alterSQL(table.Name, "ADD COLUMN "+p.columnSQL(old, &helper)), Undo: alterSQL(table.Name, drop),
			Hazards: []dialect.Hazard{dialect.MayFail, dialect.RewritesTable, dialect.BlocksWrites},
		})
	}
	return replaced
}

// castsAlike reports whether storing a value in the column converts it as CAST
// would, which MariaDB does not always allow in a generated column.
func castsAlike(column *schema.Column) bool {
	return column.Type.Kind.IsText() || column.Type.Kind.IsBytes()
}

// replaces reports whether a column is dropped for a new one: a virtual column
// cannot become another sort, and some conversions are not the server's own.
func (s server) replaces(before, column *schema.Column) bool {
	virtual := func(c *schema.Column) bool { return c.Generated != "" && !c.Stored }
	return virtual(before) != virtual(column) ||
		column.Generated == "" && !before.Type.Equal(column.Type) && (column.Using != "" || !convertsByItself(before.Type, column.Type))
}

func (p *planning) alterTable(old, table *schema.Table) {
	if !p.touched[table.ID()] && len(old.Indexes) == len(table.Indexes) {
		return
	}
	replaced := p.replacements(old, table)
	// Dropping comes last, since nothing brings the values back, unless a column is in the way.
	kept := table.Clone()
	var dropped []string
	for _, column := range old.Columns {
		if table.Column(column.Name) == nil {
			kept.Columns, dropped = append(kept.Columns, column), append(dropped, "DROP COLUMN "+quote(column.Name))
		}
	}
	if len(replaced) > 0 || slices.ContainsFunc(kept.Columns[len(table.Columns):], func(c schema.Column) bool { return c.AutoIncrement }) {
		kept, dropped = *table, nil
	}
	if dropped != nil {
		defer p.add(dialect.Statement{
			Phase: dialect.Drop, Table: table.ID(), SQL: alterSQL(table.Name, dropped...), Changes: p.claim(table.ID(), is[schema.DropColumn]),
			Hazards: []dialect.Hazard{dialect.LosesData, dialect.RewritesTable},
		})
	}

	a := p.alter(old, &kept, replaced)
	statement := dialect.Statement{Phase: dialect.BuildIndexes, Table: table.ID(), SQL: a.sql(), Hazards: a.hazards}
	if !a.lossy {
		statement.Undo = p.alter(&kept, old, nil).sql()
		statement.UndoUnless = p.usesOf(old, &kept)
	}
	statement.Changes = p.claim(table.ID(), func(change schema.Change) bool { return !is[schema.AddForeignKey](change) })
	if slices.ContainsFunc(a.clauses, func(clause string) bool {
		return !strings.HasPrefix(clause, "ADD ") || strings.HasPrefix(clause, "ADD COLUMN")
	}) {
		statement.Phase = dialect.Alter
	}
	if slices.ContainsFunc(statement.Changes, func(change schema.Change) bool {
		modify, ok := change.(schema.ModifyColumn)
		return is[schema.DropColumn](change) || ok && modify.To.Using != "" && modify.Changed.Has(schema.DataType)
	}) {
		statement.Hazards = append(statement.Hazards, dialect.LosesData)
	}
	if p.zone != "" && rezoned(old, table) != nil {
		p.inZone(statement, table)
	} else {
		p.add(statement)
	}
}
