package plan

import (
	"fmt"
	"slices"
	"strings"

	"github.com/schemactl/schemactl/dialect"
	"github.com/schemactl/schemactl/dialect/kit/spell"
	"github.com/schemactl/schemactl/dialect/postgres/internal/online"
	"github.com/schemactl/schemactl/dialect/postgres/internal/syntax"
	"github.com/schemactl/schemactl/schema"
)

// online reports whether the table's indexes and constraints are built after the
// commit. A new table has no users, and the rows of a load are checked under the indexes that they need.
func (p *planner) online(e *edit) bool {
	return p.m.Online && !p.m.RowsFollow && e.old != nil && !p.m.Fresh[e.next.ID()] && !p.settingNeedsIndex(e)
}

// dropsOnline reports whether an index can wait until after the commit, as nothing
// in the transaction needs it gone or takes it along.
func (p *planner) dropsOnline(e *edit, index *schema.Index) bool {
	if !p.online(e) || index.Constraint || e.indexes.blocked[index] || e.indexes.becomes[index] != nil ||
		len(e.retyped)+len(e.shadowed) > 0 || len(e.droppedColumns()) > 0 || index.Name == e.next.PrimaryKeyName {
		return false
	}
	for _, other := range p.edits {
		if slices.ContainsFunc(other.indexes.added, func(x *schema.Index) bool {
			return x.Name == index.Name && (other != e || e.indexes.was[x] != nil)
		}) {
			return false
		}
	}
	// A foreign key that is added again would take hold of it.
	return index.Type != schema.Unique || !slices.ContainsFunc(p.m.To.Tables, func(t schema.Table) bool {
		return slices.ContainsFunc(t.ForeignKeys, func(k schema.ForeignKey) bool { return k.Parent == e.next.ID() })
	})
}

// predecessor is the index of the same name that serves until this one is built.
func (p *planner) predecessor(e *edit, index *schema.Index) *schema.Index {
	for _, old := range e.indexes.dropped {
		if old.Name == index.Name && p.dropsOnline(e, old) {
			return old
		}
	}
	return nil
}

func (p *planner) dropIndexesOnline(e *edit) {
	for _, old := range e.indexes.dropped {
		succeeds := func(index *schema.Index) bool { return p.predecessor(e, index) == old }
		if p.dropsOnline(e, old) && !slices.ContainsFunc(e.indexes.added, succeeds) {
			concurrently := spell.When(e.next.Options.Partitioning == "", "CONCURRENTLY") // the server cannot do so for partitions
			p.emit(dialect.Finish, e.next.ID(), old, spell.Words("DROP INDEX", concurrently, e.sibling(old.Name)))
		}
	}
}

func (p *planner) buildOnline(e *edit, index *schema.Index) {
	id := e.next.ID()
	mayFail := hazardIf(index.Type == schema.Unique, dialect.MayFail)
	old := p.predecessor(e, index)
	if old == nil {
		// A migration tool runs the same file again after a build that failed, and has left an invalid index.
		p.emit(dialect.Finish, id, index, spell.When(p.m.ForMigrationTool, "DROP INDEX CONCURRENTLY IF EXISTS "+e.sibling(index.Name)))
		p.emit(dialect.Finish, id, index, syntax.IndexSQL(id, index, true), mayFail)
		return
	}
	built := *index
	built.Name = temporaryName(index.Name)
	p.emit(dialect.Finish, id, index, "DROP INDEX CONCURRENTLY IF EXISTS "+e.sibling(built.Name))
	p.emit(dialect.Finish, id, index, syntax.IndexSQL(id, &built, true), mayFail)
	// One statement, so that an interruption leaves one of the two under the name.
	swap := syntax.Block("BEGIN DROP INDEX " + e.sibling(old.Name) + "; " + e.renameIndex(built.Name, index.Name) + "; END")
	p.emit(dialect.Finish, id, old, swap, dialect.BlocksWrites)
}

// buildByPartition builds a hidden index on each partition, and then has the table's index take them all in one step.
func (p *planner) buildByPartition(e *edit, index *schema.Index) {
	id := e.next.ID()
	w := online.NewWork(id, syntax.IndexSQL(id, index, false))
	p.emit(dialect.Finish, id, nil, w.CreateMemo())
	p.describe("prepare the online change")
	p.buildHidden(dialect.Finish, e, w, *index)
	steps := append(e.revealSQL(w, index, spell.When(index.Constraint, "UNIQUE")), w.DropMemo())
	old := p.predecessor(e, index)
	if old != nil {
		steps = slices.Insert(steps, 0, "DROP INDEX "+e.sibling(old.Name))
	}
	p.emit(dialect.Finish, id, index, syntax.Block("BEGIN "+strings.Join(steps, "; ")+"; END"), dialect.BlocksWrites, dialect.BlocksReads)
	p.describe("attach the indexes of the partitions to " + index.Name)
	p.attachCause(old)
}

// referByPartition adds a foreign key to each partition first, since a partitioned table takes none that is NOT VALID.
// The table's own then only attaches them.
func (p *planner) referByPartition(phase dialect.Phase, e *edit, key *schema.ForeignKey) {
	const add = "BEGIN IF NOT EXISTS (SELECT FROM pg_constraint WHERE conrelid = %s AND conname = %s) THEN %s; END IF; END"
	id := e.next.ID()
	// Attaching a key drops its triggers on the parent.
	lockParent := func(hazard dialect.Hazard) {
		if p.from[key.Parent] != nil || hazard == dialect.BlocksReads {
			p.statements[len(p.statements)-1].AlsoBlocks = []dialect.Blocked{{Table: key.Parent, Hazard: hazard}}
		}
	}
	for _, leaf := range p.leavesOf(e, dialect.Finish) {
		sql := syntax.AlterTable(leaf, "ADD "+syntax.ForeignKeySQL(key)+" NOT VALID")
		p.emit(phase, id, nil, syntax.Block(fmt.Sprintf(add, syntax.Regclass(leaf), syntax.Literal(key.Name), sql)), dialect.BlocksWrites)
		lockParent(dialect.BlocksWrites)
		p.emit(dialect.Finish, id, nil, syntax.AlterTable(leaf, "VALIDATE CONSTRAINT "+lexicon.Quote(key.Name)), dialect.MayFail)
	}
	p.alter(dialect.Finish, e, key, "ADD "+syntax.ForeignKeySQL(key), dialect.BlocksReads)
	lockParent(dialect.BlocksReads)
}

// awaitsOnlineKey reports whether a foreign key needs an index that is built after the commit.
func (p *planner) awaitsOnlineKey(key *schema.ForeignKey) bool {
	parent := p.edits[key.Parent]
	return parent != nil && p.online(parent) && slices.ContainsFunc(parent.indexes.added, func(x *schema.Index) bool {
		return parent.indexes.was[x] == nil && !slices.Contains(parent.prebuilt, x) && sameSet(x.UniqueKey(), key.ParentColumns)
	})
}

// requireOnline proves a column filled with a check, which is validated without a
// lock, so that SET NOT NULL need not read the table.
func (p *planner) requireOnline(e *edit, column *schema.Column) {
	id := e.next.ID()
	check := lexicon.Quote(temporaryName(column.Name + "_not_null"))
	alter := "ALTER TABLE " + lexicon.QuoteName(id) + " "
	add := "ADD CONSTRAINT " + check + " CHECK (" + lexicon.Quote(column.Name) + " IS NOT NULL) NOT VALID"
	p.alter(dialect.Tighten, e, column, "DROP CONSTRAINT IF EXISTS "+check+", "+add)
	p.emit(dialect.Finish, id, column, alter+"VALIDATE CONSTRAINT "+check, dialect.MayFail)
	swap := alter + syntax.AlterColumn(column.Name, "SET NOT NULL") + "; " + alter + "DROP CONSTRAINT " + check
	p.emit(dialect.Finish, id, column, syntax.Block("BEGIN "+swap+"; END"), dialect.BlocksWrites)
}

// smallTable is the size in bytes up to which going through a table takes no longer than any other brief lock.
const smallTable = 1e6

// withoutQueues refuses the statements that would block a table while they go through it, and has the
// transaction take all its locks before the first that needs one.
func (p *planner) withoutQueues(statements []dialect.Statement) ([]dialect.Statement, error) {
	var inTransaction []dialect.Statement
	advice := "make that change without --online, at a quiet time"
	if p.m.RowsFollow || p.m.AfterRows {
		advice = "run sync --online before the load, or " + advice
	}
	for _, s := range statements {
		if s.Bytes > smallTable && s.Has(dialect.BlocksWrites) {
			p.refuse(s.Table, "", "this cannot be done online, since it blocks the table while it goes through %d MB; %s: %s",
				s.Bytes/1e6, advice, s.SQL)
		}
		if !s.Phase.IsOutside() {
			inTransaction = append(inTransaction, s)
		}
	}
	if len(p.problems) > 0 {
		return nil, p.problems
	}
	tables := map[schema.Name]dialect.Hazard{}
	for table, hazard := range syntax.Blocked(inTransaction...) {
		if p.from[table] != nil || p.isStoredPartition(table) {
			tables[p.m.StoredTable(table)] = hazard
		}
	}
	others := p.lockedBesideTables()
	first := slices.IndexFunc(statements, func(s dialect.Statement) bool {
		return !s.Phase.IsOutside() && (len(syntax.Blocked(s)) > 0 || len(others) > 0 && s.Phase > dialect.Check)
	})
	if len(tables)+len(others) == 0 || first < 0 {
		return statements, nil
	}
	lock := dialect.Statement{
		Phase: statements[first].Phase, Table: statements[first].Table, SQL: syntax.TakeLocks(tables, others...), Doing: "take the locks",
	}
	return slices.Insert(statements, first, lock), nil
}

// lockedBesideTables names the views and sequences that the transaction drops or alters.
func (p *planner) lockedBesideTables() (names []schema.Name) {
	for _, object := range p.oldObjects {
		if syntax.IsView(object) && p.aside[object.ID()] {
			names = append(names, object.ID().Name)
		}
	}
	for _, e := range p.editsInOrder() {
		for i := range e.old.Columns {
			if old := &e.old.Columns[i]; e.retyped[old.Name] {
				names = append(names, p.sequencesOf(e, old)...)
			}
		}
	}
	return names
}
