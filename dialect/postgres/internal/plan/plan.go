// Package plan turns the changes of a migration into statements for PostgreSQL.
package plan

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/schemactl/schemactl/dialect"
	"github.com/schemactl/schemactl/dialect/kit/spell"
	"github.com/schemactl/schemactl/dialect/postgres/internal/conn"
	"github.com/schemactl/schemactl/dialect/postgres/internal/online"
	"github.com/schemactl/schemactl/dialect/postgres/internal/syntax"
	"github.com/schemactl/schemactl/schema"
	"github.com/schemactl/schemactl/sqltext"
)

var lexicon = sqltext.Postgres

// planner turns one migration into statements.
type planner struct {
	m        *dialect.Migration
	spelling syntax.Dialect
	home     string
	from, to map[schema.Name]*schema.Table
	// edits has an entry for each table of To that is new or may change.
	edits map[schema.Name]*edit

	// The objects, implied ones included, each after what it needs.
	oldObjects, newObjects []*schema.Object
	old, next              map[schema.ObjectID]*schema.Object
	graph
	// aside holds the objects that are dropped before the tables change, and
	// replaced the types that are made anew while their columns are converted.
	aside, replaced map[schema.ObjectID]bool
	// remade holds the names of both.
	remade map[schema.Name]bool
	// rewritten holds the immutable functions whose stored results go stale.
	rewritten []string
	// phases holds when each object that has been seen is created.
	phases  map[*schema.Object]dialect.Phase
	planned map[*schema.Object]bool
	// handedOver holds the sequences that become a serial column's, or stop being.
	handedOver map[schema.Name]bool
	// regranted holds what is dropped and made again, and must keep its grants.
	regranted []regrant
	// lateDefaults holds the statements that give new tables the defaults which call routines that need tables.
	lateDefaults []dialect.Statement

	// isLarge reports whether going through a stored table would hold its users up.
	isLarge func(table schema.Name) bool
	// works holds what is prepared before the transaction.
	works []online.Work
	// neededAhead counts the first statements, which make the types and routines that those need.
	neededAhead int

	statements []dialect.Statement
	// causes holds the changes that no statement has yet. The key is what a change concerns:
	// a pointer to an edit or to a part of a table, the ID of an object, or a rename itself.
	causes map[any]schema.Change
	// groundwork holds the statements that make what rows need, and touch no table.
	groundwork []string
	problems   schema.Problems
}

// Statements is [dialect.Planner.Plan]. The server is nil offline, where the time zone is taken to be UTC.
func Statements(ctx context.Context, server *conn.Tx, m *dialect.Migration) ([]dialect.Statement, error) {
	if server == nil {
		p, err := newPlanner(m, syntax.UTC, "public", anyTable)
		if err != nil {
			return nil, err
		}
		return p.withGuards(ctx, nil)
	}
	if m.Online && server.InCaller {
		return nil, conn.ErrOnlineInTx
	}
	isLarge, err := largeTables(ctx, server, m)
	if err != nil {
		return nil, err
	}
	p, err := newPlanner(m, server.Zone, server.Home, isLarge)
	if err != nil {
		return nil, err
	}
	if server.NeedsOwnPathInPool() && slices.ContainsFunc(p.statements, conn.RunsAlone) {
		return nil, conn.ErrOnlineThroughPool
	}
	if err := p.checkReaders(ctx, server); err != nil {
		return nil, err
	}
	return p.withGuards(ctx, server)
}

// Groundwork returns the statements of a migration that make what its rows need, and touch no table.
func Groundwork(m dialect.Migration, zone string) ([]string, error) {
	m.RowsFollow = true
	m.Online = false
	p, err := newPlanner(&m, zone, "public", anyTable)
	if err != nil {
		return nil, err
	}
	return p.groundwork, nil
}

// newPlanner takes the database's own time zone, and its default schema.
func newPlanner(m *dialect.Migration, zone, home string, isLarge func(schema.Name) bool) (*planner, error) {
	p := &planner{
		m: m, home: home, spelling: syntax.For(m.Stored), isLarge: isLarge,
		from: m.From.TablesByName(), to: m.To.TablesByName(), edits: map[schema.Name]*edit{},
		aside: map[schema.ObjectID]bool{}, replaced: map[schema.ObjectID]bool{}, remade: map[schema.Name]bool{},
		phases: map[*schema.Object]dialect.Phase{}, planned: map[*schema.Object]bool{}, causes: map[any]schema.Change{},
	}
	if len(m.Changes) == 0 {
		return p, nil
	}
	p.spelling.Layouts = syntax.LayoutsOf(m.To)
	p.spelling.Zone = syntax.ZoneOfReadings(m.TimeZone, zone)
	p.listObjects()
	for _, change := range m.Changes {
		p.fileChange(change)
	}
	p.checkNames()
	if len(p.problems) > 0 {
		return nil, p.problems
	}
	p.findHandovers()
	p.findObstacles()
	p.checkLosses()
	if len(p.problems) > 0 {
		return nil, p.problems
	}
	p.createNeededAhead()
	p.discardLeftovers()
	for _, e := range p.editsInOrder() {
		p.workAhead(e)
	}
	p.clearTheWay()
	p.renameSequences()
	for _, object := range p.newObjects {
		if p.phaseOf(object) == dialect.Prepare {
			p.object(object)
		}
	}
	for i := range m.To.Tables {
		p.table(m.To.Tables[i].ID())
	}
	for _, object := range p.newObjects {
		if object.Kind != schema.EventTrigger {
			p.object(object)
		}
	}
	p.setLateDefaults()
	p.dropRest()
	p.keepGrants()
	p.changePrivileges()
	if len(p.problems) > 0 {
		return nil, p.problems
	}
	p.dropMemos()
	p.createEventTriggers()
	dialect.SortByPhase(p.statements)
	p.attachOtherCauses()
	return p, nil
}

func (p *planner) listObjects() {
	stored := map[string]bool{}
	for _, object := range append(syntax.ImpliedObjects(p.m.From), p.m.From.Objects...) {
		stored[object.Definition] = true
	}
	isNew := func(o *schema.Object) bool { return !stored[o.Definition] }
	p.newObjects, p.graph = inOrder(syntax.AllObjects(p.m.To, isNew), p.to)
	p.next = map[schema.ObjectID]*schema.Object{}
	p.old = map[schema.ObjectID]*schema.Object{}
	for _, object := range p.newObjects {
		p.next[object.ID()] = object
	}
	stays := func(o *schema.Object) bool { return p.next[o.ID()] != nil && p.next[o.ID()].Definition == o.Definition }
	p.oldObjects, _ = inOrder(syntax.AllObjects(p.m.From, stays), p.from)
	// An enum that loses its last column stays while anything else uses it.
	p.oldObjects = slices.DeleteFunc(p.oldObjects, func(o *schema.Object) bool {
		return p.next[o.ID()] == nil && syntax.IsEnum(o) && p.isUsed(o.ID().Name)
	})
	for _, object := range p.oldObjects {
		p.old[object.ID()] = object
	}
}

func (p *planner) isUsed(name schema.Name) (used bool) {
	syntax.EachColumn(p.m.To, func(_ *schema.Table, column *schema.Column) { used = used || syntax.NamedType(column.Type) == name })
	return used || slices.ContainsFunc(p.newObjects, func(o *schema.Object) bool { return slices.Contains(o.DependsOn, name) })
}

// fileChange files a change under its table, and notes it as the cause of what it concerns.
func (p *planner) fileChange(change schema.Change) {
	var concerns any
	var e *edit
	if _, inTable := change.(schema.TableChange); inTable {
		e = p.editOf(change.Subject())
	}
	switch c := change.(type) {
	case schema.RenameTable:
		p.causes[c] = c
		p.emit(dialect.Rename, c.To, c, syntax.AlterTable(c.From, "RENAME TO "+lexicon.Quote(c.To.Name)), dialect.BlocksWrites)
		if p.to[c.To] == nil {
			p.renamePartitionIndexes(c)
		}
		return
	case schema.RenameColumn:
		p.causes[c] = c
		if p.parentColumn(p.to[c.Table], c.To) == nil {
			action := "RENAME COLUMN " + lexicon.Quote(c.From) + " TO " + lexicon.Quote(c.To)
			p.emit(dialect.Rename, c.Table, c, syntax.AlterTable(c.Table, action), dialect.BlocksWrites)
		}
		return
	case schema.AddTable:
		concerns = p.editOf(c.Table.ID())
	case schema.DropTable:
		concerns = c.Table.ID()
	case schema.ModifyTable:
		concerns = e
	case schema.ModifyPrimaryKey:
		concerns = &e.key
		e.key = true
	case schema.AddColumn:
		concerns = e.next.Column(c.Column.Name)
	case schema.DropColumn:
		concerns = e.old.Column(c.Column.Name)
	case schema.ModifyColumn:
		concerns = e.next.Column(c.To.Name)
	case schema.AddIndex:
		concerns = c.Index
		e.indexes.added = append(e.indexes.added, c.Index)
	case schema.DropIndex:
		concerns = c.Index
		e.indexes.dropped = append(e.indexes.dropped, c.Index)
	case schema.AddForeignKey:
		concerns = c.ForeignKey
		e.keys.added = append(e.keys.added, c.ForeignKey)
	case schema.DropForeignKey:
		concerns = c.ForeignKey
		e.keys.dropped = append(e.keys.dropped, c.ForeignKey)
	case schema.AddCheck:
		concerns = c.Check
		e.checks.added = append(e.checks.added, c.Check)
	case schema.DropCheck:
		concerns = c.Check
		e.checks.dropped = append(e.checks.dropped, c.Check)
	case schema.AddObject:
		concerns = c.Object.ID()
	case schema.DropObject:
		concerns = c.Object.ID()
	case schema.ModifyObject:
		concerns = c.To.ID()
	}
	p.causes[concerns] = change
}

// emit adds a statement, unless its SQL is empty. The first that concerns
// something carries that thing's change.
func (p *planner) emit(phase dialect.Phase, table schema.Name, concerns any, sql string, hazards ...dialect.Hazard) {
	if sql == "" {
		return
	}
	if p.m.Fresh[table] || p.to[table] != nil && p.from[table] == nil {
		hazards = nil // nobody else sees the table yet
	}
	if phase.IsOutside() {
		hazards = append(hazards, dialect.NotAtomic)
	}
	hazards = slices.DeleteFunc(hazards, func(h dialect.Hazard) bool { return h == "" })
	p.statements = append(p.statements, dialect.Statement{Phase: phase, Table: table, SQL: sql, Hazards: hazards})
	p.attachCause(concerns)
}

// attachCause gives the last statement the change that concerns something.
func (p *planner) attachCause(concerns any) {
	if change := p.causes[concerns]; change != nil && len(p.statements) > 0 {
		last := &p.statements[len(p.statements)-1]
		last.Changes = append(last.Changes, change)
		delete(p.causes, concerns)
	}
}

// attachOtherCauses places the changes that another statement makes in passing, as a
// parent's does for the tables that inherit from it.
func (p *planner) attachOtherCauses() {
	var rest []schema.Change
	for _, change := range p.causes {
		rest = append(rest, change)
	}
	slices.SortFunc(rest, func(a, b schema.Change) int {
		return cmp.Or(cmp.Compare(a.Subject().String(), b.Subject().String()), cmp.Compare(a.String(), b.String()))
	})
	for _, change := range rest {
		related := []schema.Name{change.Subject()}
		if table := p.to[change.Subject()]; table != nil {
			related = append(related, syntax.ParentsOf(table)...)
		}
		at := slices.IndexFunc(p.statements, func(s dialect.Statement) bool { return slices.Contains(related, s.Table) })
		if len(p.statements) > 0 {
			p.statements[max(at, 0)].Changes = append(p.statements[max(at, 0)].Changes, change)
		}
	}
}

func hazardIf(condition bool, hazard dialect.Hazard) dialect.Hazard {
	return dialect.Hazard(spell.When(condition, string(hazard)))
}

func (p *planner) refuse(table schema.Name, part, format string, args ...any) {
	p.problems = append(p.problems, schema.Problem{Table: table, Part: part, Message: fmt.Sprintf(format, args...)})
}
