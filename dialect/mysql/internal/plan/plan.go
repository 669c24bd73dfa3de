// Package plan turns a migration into statements, with their locks and their undo.
package plan

import (
	"context"
	"errors"
	"slices"

	"github.com/schemactl/schemactl/dialect"
	"github.com/schemactl/schemactl/dialect/kit/relational"
	"github.com/schemactl/schemactl/dialect/mysql/internal/conn"
	"github.com/schemactl/schemactl/dialect/mysql/internal/memo"
	"github.com/schemactl/schemactl/dialect/mysql/internal/syntax"
	"github.com/schemactl/schemactl/schema"
)

// planning is the state of one Plan.
type planning struct {
	syntax.Server
	// live is nil with no server to ask.
	live *Live
	m    *dialect.Migration
	// from and to are the migration's tables with each column's own collation,
	// the names that constraints have after a rename, and helper indexes.
	from, to map[schema.Name]*schema.Table
	// causes holds the changes that no statement has yet.
	causes     map[schema.Name][]schema.Change
	touched    map[schema.Name]bool
	statements []dialect.Statement
	refusals   []error
	// journal holds what a later run could not work out, should this one stop.
	journal memo.Journal
	// zone is the session's zone while times gain or lose theirs, unless that is UTC.
	zone      string
	memos     map[string]bool
	memoDrops []dialect.Statement
	// regrants follow the revocations.
	regrants []dialect.Statement
}

// Live is what a plan learns from the server, beside the schema.
type Live struct {
	*conn.Conn
	// Definers holds the account that each object runs as.
	Definers map[schema.ObjectID]string
	Grants   conn.Grants
	// Journals holds those of stopped runs, by their memo tables.
	Journals map[string]*memo.Journal
}

// Statements returns the statements of a migration. With no server to ask, live is nil.
func Statements(ctx context.Context, s syntax.Server, live *Live, m *dialect.Migration) ([]dialect.Statement, error) {
	p := &planning{Server: s, live: live, m: m, causes: map[schema.Name][]schema.Change{}, touched: map[schema.Name]bool{}}
	from, to := syntax.ExplicitSchema(m.From), syntax.ExplicitSchema(m.To)
	p.statements = relational.Guards(s, syntax.RowChecks(m, from, to))
	for _, change := range m.Changes {
		switch change.(type) {
		case schema.AddObject, schema.DropObject, schema.ModifyObject:
		default:
			p.causes[change.Subject()] = append(p.causes[change.Subject()], change)
			p.touched[change.Subject()] = true
		}
	}
	p.followRenames(from)
	p.followRenames(to)
	p.from = from.TablesByName()
	p.to = to.TablesByName()
	if m.Fresh != nil {
		addHelperIndexes(from, p.to)
	}
	addHelperIndexes(to, p.from)

	p.memos = map[string]bool{}
	if err := p.chooseZone(ctx); err != nil {
		return nil, err
	}
	p.dropForeignKeys(from)
	p.rename()
	declared := p.createTables(to)
	p.alterTables(to, declared)
	if err := p.objects(ctx); err != nil {
		return nil, err
	}
	p.addForeignKeys(to, declared)
	p.giveOwedGrants()
	p.grants()
	p.keepJournal()
	for _, drop := range p.memoDrops {
		p.add(drop)
	}
	p.dropTables(from)
	dialect.SortByPhase(p.statements)
	if m.Online {
		p.makeOnline()
	}
	if err := p.addSizes(ctx); err != nil {
		return nil, err
	}
	return p.statements, errors.Join(p.refusals...)
}

// followRenames gives the constraints of renamed tables the names that the server will.
func (p *planning) followRenames(s *schema.Schema) {
	for i := range s.Tables {
		table := &s.Tables[i]
		if stored := p.m.StoredTable(table.ID()).Name; stored != table.Name {
			for k := range table.ForeignKeys {
				table.ForeignKeys[k].Name = p.followRename(table.ForeignKeys[k].Name, stored, table.Name)
			}
			for c := range table.Checks {
				table.Checks[c].Name = p.followRename(table.Checks[c].Name, stored, table.Name)
			}
		}
	}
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
	isNew := p.m.Fresh[statement.Table] || p.from[statement.Table] == nil && p.to[statement.Table] != nil
	statement.Hazards = slices.DeleteFunc(hazards, func(hazard dialect.Hazard) bool { return isNew || !statement.Has(hazard) })
	if slices.ContainsFunc(statement.Changes, p.takesAName) {
		statement.Hazards = append(statement.Hazards, dialect.BreaksClients)
	}
	statement.Hazards = append(statement.Hazards, dialect.NotAtomic)
	p.statements = append(p.statements, statement)
}
