package plan

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/schemactl/schemactl/dialect"
	"github.com/schemactl/schemactl/dialect/kit/naming"
	"github.com/schemactl/schemactl/dialect/kit/relational"
	"github.com/schemactl/schemactl/dialect/sqlite/internal/conn"
	"github.com/schemactl/schemactl/dialect/sqlite/internal/inspect"
	"github.com/schemactl/schemactl/dialect/sqlite/internal/syntax"
	"github.com/schemactl/schemactl/schema"
)

// Live is what a plan needs of a database that the model does not hold.
type Live struct {
	// tableSQL holds the text of the tables that have comments in it.
	tableSQL map[string]string
	// A caller's connection may have these, which a rebuild would harm.
	enforced          bool
	temporaryTriggers []inspect.Entry
}

// ReadLive takes an open transaction.
func ReadLive(ctx context.Context, tx *conn.Tx) (Live, error) {
	database := Live{enforced: tx.Enforced, tableSQL: map[string]string{}}
	commented, err := inspect.ReadCatalog(ctx, tx.Conn,
		"main.sqlite_master WHERE type = 'table' AND (instr(sql, '--') OR instr(sql, '/*'))")
	if err != nil {
		return Live{}, err
	}
	for _, table := range commented {
		database.tableSQL[table.Name] = table.SQL
	}
	if tx.Borrowed() {
		database.temporaryTriggers, err = inspect.ReadCatalog(ctx, tx.Conn, "sqlite_temp_master WHERE type = 'trigger'")
	}
	return database, err
}

// planning is the state of one plan.
type planning struct {
	*dialect.Migration
	Live
	statements []dialect.Statement
	problems   []error
	// altered lists the tables that both schemas have and that change.
	altered  []*alteration
	byName   map[string]*alteration
	from, to map[schema.Name]*schema.Table
	// children lists the tables that refer to each, before or after.
	children map[string][]*schema.Table
	// taken is the names of both schemas, and wanted those of the new one.
	taken, wanted *naming.Set
	dependents    *dependents
	// parser and folded serve to read the statements that the source was created by.
	parser inspect.Parser
	folded map[string]*schema.Table
	// dropped holds the phase in which each table goes, once that is planned.
	dropped map[schema.Name]dialect.Phase
}

// Statements implements [dialect.Planner.Plan].
func Statements(ctx context.Context, m *dialect.Migration, database Live) ([]dialect.Statement, error) {
	if len(m.Changes) == 0 {
		return nil, nil
	}
	p := &planning{
		Migration: m, Live: database, statements: relational.Guards(syntax.SQLite{}, m),
		byName: map[string]*alteration{}, from: m.From.TablesByName(), to: m.To.TablesByName(),
		children: map[string][]*schema.Table{}, taken: syntax.NamesIn(m.Stored, m.To), wanted: syntax.NamesIn(m.To),
		dropped: map[schema.Name]dialect.Phase{}, folded: syntax.TablesByFold(m.To),
	}
	for _, s := range []*schema.Schema{m.From, m.To} {
		for i := range s.Tables {
			for _, key := range s.Tables[i].ForeignKeys {
				p.children[key.Parent.Name] = append(p.children[key.Parent.Name], &s.Tables[i])
			}
		}
	}
	var err error
	if p.dependents, err = findDependents(ctx, m); err != nil {
		return nil, err
	}
	p.restoreSetAside(schema.View)
	for _, change := range m.Changes {
		p.change(change)
	}
	for _, object := range p.dependents.setAside {
		p.add(dialect.SetAside, cmp.Or(object.Table, object.Name), setAside(&object))
	}
	p.restoreSetAside(schema.Trigger)
	p.dropTables()
	for _, a := range p.altered {
		p.alter(a)
	}
	p.deferForeignKeys()
	if len(p.problems) > 0 {
		return nil, errors.Join(p.problems...)
	}
	// Guards lead, since they are what a diff and a dry run check.
	guards := slices.DeleteFunc(slices.Clone(p.statements), func(s dialect.Statement) bool { return s.Guard == nil })
	p.statements = slices.Concat(guards, slices.DeleteFunc(p.statements, func(s dialect.Statement) bool { return s.Guard != nil }))
	dialect.SortByPhase(p.statements)
	return p.statements, nil
}

func (p *planning) add(phase dialect.Phase, table, sql string, hazards ...dialect.Hazard) *dialect.Statement {
	p.statements = append(p.statements, dialect.Statement{Phase: phase, Table: schema.Name{Name: table}, SQL: sql, Hazards: hazards})
	return &p.statements[len(p.statements)-1]
}

func (p *planning) refuse(format string, args ...any) {
	p.problems = append(p.problems, fmt.Errorf(format, args...))
}

// addFor adds the statement that makes a change.
func (p *planning) addFor(change schema.Change, phase dialect.Phase, sql string, hazards ...dialect.Hazard) {
	p.add(phase, change.Subject().Name, sql, hazards...).Changes = []schema.Change{change}
}

func (p *planning) change(change schema.Change) {
	switch c := change.(type) {
	case schema.RenameTable, schema.RenameColumn:
		for i, sql := range renaming(c, p.taken) {
			statement := p.add(dialect.Rename, c.Subject().Name, sql)
			if i == 0 {
				statement.Changes = []schema.Change{c}
			}
		}
	case schema.AddTable:
		p.addFor(c, dialect.Alter, p.createTable(c.Table))
		for i := range c.Table.Indexes {
			if index := &c.Table.Indexes[i]; !index.Constraint {
				p.add(dialect.BuildIndexes, c.Table.Name, p.createIndex(c.Table, index))
			}
		}
	case schema.TableChange:
		p.alterationOf(c.Subject()).note(c)
		p.tableChange(c)
	case schema.AddObject:
		p.createObject(c, c.Object)
	case schema.DropObject:
		p.dropObject(c)
	case schema.ModifyObject:
		p.replaceObject(c)
	}
}

// tableChange plans what is the same whether or not the table is rebuilt.
func (p *planning) tableChange(change schema.TableChange) {
	table := change.Tables().New
	switch c := change.(type) {
	case schema.DropIndex:
		if !c.Index.Constraint {
			p.addFor(c, dialect.DropConstraints, "DROP INDEX "+syntax.Quote(c.Index.Name))
		}
	case schema.AddIndex:
		var hazards []dialect.Hazard
		if !p.Fresh[table.ID()] {
			hazards = append(hazards, dialect.BlocksWrites)
			if c.Index.Type == schema.Unique {
				hazards = append(hazards, dialect.MayFail)
			}
		}
		if !c.Index.Constraint {
			p.addFor(c, dialect.BuildIndexes, p.createIndex(table, c.Index), hazards...)
		}
	case schema.ModifyColumn:
		if unknown := syntax.QuotedText(c.Old, c.To.Using); len(unknown) > 0 && c.Changed.Has(schema.DataType) {
			p.refuse("%s.%s: using names column %s, which the table does not have", table.Name, c.To.Name, unknown[0].Text)
		}
	case schema.AddColumn:
		if unknown := syntax.QuotedText(c.Old, c.Column.Fill); len(unknown) > 0 {
			p.refuse("%s.%s: fill names column %s, which the stored table does not have", table.Name, c.Column.Name, unknown[0].Text)
		}
	case schema.AddForeignKey:
		isCopied := p.Verbatim && p.Fresh[c.ForeignKey.Parent] // with the orphans that it had
		if p.Fresh[table.ID()] && p.from[c.ForeignKey.Parent] != nil && !isCopied {
			p.statements = append(p.statements, relational.OrphanGuard(syntax.SQLite{}, table, c.ForeignKey))
		}
	case schema.ModifyPrimaryKey:
		// A foreign key that names no columns would silently follow the new key.
		for _, child := range p.children[table.Name] {
			if kept := p.to[child.ID()]; kept != nil && p.from[child.ID()] != nil && !slices.Equal(c.Old.PrimaryKey, table.PrimaryKey) &&
				slices.ContainsFunc(kept.ForeignKeys, func(k schema.ForeignKey) bool {
					return k.Parent == table.ID() && slices.Equal(k.ParentColumns, c.Old.PrimaryKey)
				}) {
				p.alterationOf(child.ID()).rebuild = true
			}
		}
	}
}

// dropTables drops children first, for where foreign keys are enforced.
func (p *planning) dropTables() {
	for _, table := range slices.Backward(p.From.TablesInOrder()) {
		if p.to[table.ID()] != nil {
			continue
		}
		phase := dialect.Drop
		if slices.ContainsFunc(syntax.NamesOfTable(table), p.wanted.Has) {
			phase = dialect.DropConstraints // something new needs the name
		}
		if slices.ContainsFunc(p.children[table.Name], func(child *schema.Table) bool { return p.to[child.ID()] != nil }) {
			p.requireNoEnforcement(table.Name, "dropping")
		}
		p.sparingChildren(phase, table, nil, func() {
			p.addFor(schema.DropTable{Table: table}, phase, "DROP TABLE "+syntax.Quote(table.Name), dialect.LosesData)
		})
		p.dropped[table.ID()] = phase
	}
}
