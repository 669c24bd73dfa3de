package plan

import (
	"fmt"
	"slices"

	"github.com/schemactl/schemactl/dialect"
	"github.com/schemactl/schemactl/dialect/kit/spell"
	"github.com/schemactl/schemactl/dialect/postgres/internal/online"
	"github.com/schemactl/schemactl/dialect/postgres/internal/syntax"
	"github.com/schemactl/schemactl/schema"
)

// chooseWork decides what each table gets before the transaction: hidden columns with their indexes, and the index of a new primary key.
func (p *planner) chooseWork() {
	for _, e := range p.editsInOrder() {
		if len(e.shadowed) > 0 {
			p.checkShadows(e)
		}
		if !p.worksAhead(e) && e.ancestor == nil || p.renames(e) {
			continue
		}
		for _, index := range e.indexes.added {
			if indexUses(index, e.shadowed) && p.canBuildAhead(e, index) {
				e.prebuilt = append(e.prebuilt, index)
			}
		}
		key := e.next.PrimaryKeyIndex()
		key.Type = schema.Unique
		if e.replacesKey() && len(e.next.PrimaryKey) > 0 && p.canBuildAhead(e, &key) {
			e.prebuiltKey = &key
			e.prebuilt = append(e.prebuilt, &key)
		}
		if len(e.shadowed)+len(e.prebuilt) > 0 {
			p.defineSetup(e)
		}
	}
	for _, e := range p.editsInOrder() {
		if e.setup.Trigger != "" && e.ancestor == nil {
			p.defineWork(e)
		}
	}
}

// canBuildAhead reports whether all that an index needs exists before the transaction, and stays as it is.
func (p *planner) canBuildAhead(e *edit, index *schema.Index) bool {
	changing := e.addedColumns()
	for name := range e.retyped {
		changing[name] = !e.shadowed[name]
	}
	sql := syntax.IndexSQL(e.next.ID(), index, false)
	return !indexUses(index, changing) && !p.usesRemade(sql) && !slices.ContainsFunc(p.newObjects, func(o *schema.Object) bool {
		return p.old[o.ID()] == nil && (o.Kind == schema.Extension && index.Method != "" || uses(sql, o) && !p.isMadeAhead(e, o))
	})
}

func (p *planner) isMadeAhead(e *edit, object *schema.Object) bool {
	return slices.ContainsFunc(e.shadowNames(), func(name string) bool {
		column := e.next.Column(name)
		return slices.Contains(p.neededBy(p.shadowOf(e, column), column), object)
	})
}

func (p *planner) defineSetup(e *edit) {
	e.setup.Trigger = p.lastTrigger(e)
	for i := range e.next.Columns {
		next := &e.next.Columns[i]
		old := e.old.Column(next.Name)
		if e.shadowed[next.Name] && e.ancestor == nil {
			e.setup.Shadows = append(e.setup.Shadows, p.shadowOf(e, next))
		}
		// Any other change of the column would have the server read the table for the check again.
		staysAsItIs := old != nil && !e.retyped[next.Name] && !e.rebuilt[next.Name]
		if !next.Nullable && (e.shadowed[next.Name] || staysAsItIs && old.Nullable) {
			e.setup.Required = append(e.setup.Required, next.Name)
		}
	}
}

func (p *planner) defineWork(e *edit) {
	definition := spell.Each(e.prebuilt, func(index *schema.Index) string { return syntax.IndexSQL(e.next.ID(), index, false) })
	for _, heir := range e.heirs {
		definition = append(definition, fmt.Sprintf("%q %q", heir.next.ID(), heir.setup))
		for _, index := range heir.prebuilt {
			definition = append(definition, syntax.IndexSQL(heir.next.ID(), index, false))
		}
	}
	for _, name := range e.shadowNames() {
		if old := e.old.Column(name); old != nil {
			definition = append(definition, syntax.TypeSQL(old.Type))
		}
	}
	e.work = online.NewWork(e.next.ID(), append(definition, fmt.Sprintf("%q", e.setup))...)
	p.works = append(p.works, e.work)
	for _, heir := range e.heirs {
		heir.work = online.Work{Table: heir.next.ID(), ID: e.work.ID}
	}
}

func (e *edit) hasWork() bool { return e.work.ID != "" }

// hasProof reports whether the table gets a check that is validated before the transaction.
func (e *edit) hasProof() bool { return len(e.shadowed)+len(e.setup.Required) > 0 }

// createNeededAhead makes the new types and routines that hidden columns use. It puts their statements first.
func (p *planner) createNeededAhead() {
	renames := p.statements
	p.statements = nil
	for _, e := range p.editsInOrder() {
		for _, shadow := range e.setup.Shadows {
			for _, object := range p.neededBy(shadow, e.next.Column(shadow.Name)) {
				if p.old[object.ID()] == nil {
					p.object(object)
				}
			}
		}
	}
	p.neededAhead = len(p.statements)
	for i := range p.statements {
		s := &p.statements[i]
		s.Phase = dialect.Ahead
		s.Hazards = append(s.Hazards, dialect.NotAtomic)
	}
	p.statements = append(p.statements, renames...)
}

// workAhead emits what comes before the transaction. Each statement may be run again.
func (p *planner) workAhead(e *edit) {
	if !e.hasWork() || e.ancestor != nil {
		return
	}
	id := e.next.ID()
	w := e.work
	if len(e.shadowed) > 0 {
		p.statements = append(p.statements, dialect.Statement{
			Phase: dialect.Check, Table: id, SQL: w.CheckSubscribers(e.setup.Shadows),
			StopsIf: "the table is published to readers that are not ready for its hidden columns",
		})
	}
	p.emit(dialect.Ahead, id, nil, w.Start(e.setup, e.heirSetups()), dialect.BlocksWrites, dialect.BlocksReads)
	p.describe("prepare the online change" + spell.Around(": hidden columns for ", spell.List(e.shadowNames()), ", and a trigger"))
	p.statements[len(p.statements)-1].Undo = w.Abandon()
	for _, table := range append([]*edit{e}, e.heirs...) {
		p.fillAhead(table)
	}
}

// fillAhead emits the slow work on one table.
func (p *planner) fillAhead(e *edit) {
	w := e.work
	shadows := e.shadowNames()
	what := spell.List(shadows)
	add := func(doing, sql string, hazards ...dialect.Hazard) {
		p.emit(dialect.Ahead, e.next.ID(), nil, sql, hazards...)
		p.describe(doing)
	}
	if len(shadows) > 0 {
		add("fill the new "+what, w.Backfill(), dialect.RewritesTable)
	}
	if e.hasProof() {
		add("check every row", w.Prove(), dialect.MayFail)
	}
	for _, index := range e.prebuilt {
		p.buildHidden(dialect.Ahead, e, w, w.OnShadows(index, shadows))
	}
	if len(shadows) > 0 {
		add("analyze the new "+what, w.Analyze(shadows))
	}
}

// describe says in words what the last statement does.
func (p *planner) describe(doing string) { p.statements[len(p.statements)-1].Doing = doing }

// buildHidden builds an index under a hidden name, or one on each partition. It cannot tell how far an earlier run got, so it starts anew.
func (p *planner) buildHidden(phase dialect.Phase, e *edit, w online.Work, index schema.Index) {
	id := e.next.ID()
	name := index.Name
	for _, table := range p.leavesOf(e, phase) {
		index.Name = w.NameFor("index", name)
		if table != id {
			index.Name = w.IndexOn(table, name)
		}
		hidden := lexicon.QuoteName(schema.Name{Namespace: table.Namespace, Name: index.Name})
		p.emit(phase, id, nil, "DROP INDEX CONCURRENTLY IF EXISTS "+hidden)
		p.describe("make way for " + name + spell.When(table != id, " on "+table.String()))
		p.emit(phase, id, nil, syntax.IndexSQL(table, &index, true), hazardIf(index.Type == schema.Unique, dialect.MayFail))
		p.describe("build " + name + spell.When(table != id, " on "+table.String()))
	}
}

// leavesOf names the tables that hold the rows of one: itself, or its partitions that are not divided again.
func (p *planner) leavesOf(e *edit, phase dialect.Phase) (leaves []schema.Name) {
	if e.next.Options.Partitioning == "" {
		return []schema.Name{e.next.ID()}
	}
	for _, object := range p.oldObjects {
		stays := phase == dialect.Ahead || p.next[object.ID()] != nil
		if object.Kind == schema.Partition && stays && p.wholeOf(object) == e.next.ID() &&
			syntax.ParsePartition(object.Definition).Options.Partitioning == "" {
			leaves = append(leaves, object.ID().Name)
		}
	}
	return leaves
}

// revealSQL makes a hidden index the table's own. constraint is PRIMARY KEY, UNIQUE, or empty for an index that is neither.
func (e *edit) revealSQL(w online.Work, index *schema.Index, constraint string) []string {
	id := e.next.ID()
	hidden := w.NameFor("index", index.Name)
	switch partitioned := e.next.Options.Partitioning != ""; {
	case partitioned && constraint == "":
		return []string{w.RevealIndexes(index, ""), syntax.Block("BEGIN " + syntax.IndexSQL(id, index, false) + "; END")}
	case partitioned && constraint == "UNIQUE":
		return []string{w.RevealIndexes(index, constraint), syntax.AlterTable(id, "ADD "+syntax.UniqueSQL(index))}
	case partitioned:
		return []string{w.RevealIndexes(index, constraint), syntax.AlterTable(id, "ADD "+syntax.PrimaryKeySQL(e.next))}
	case constraint == "":
		return []string{e.renameIndex(hidden, index.Name)}
	default:
		using := "USING INDEX " + lexicon.Quote(hidden)
		add := spell.Words("ADD CONSTRAINT", lexicon.Quote(index.Name), constraint, using, string(index.Deferral))
		return []string{syntax.AlterTable(id, add)}
	}
}

func (p *planner) reveal(e *edit, concerns any, index *schema.Index, constraint string) {
	for _, sql := range e.revealSQL(e.work, index, constraint) {
		p.emit(dialect.BuildIndexes, e.next.ID(), concerns, sql, dialect.BlocksWrites, dialect.BlocksReads)
		p.describe("put " + index.Name + " in place")
	}
}

// endWork drops the check, once NOT NULL has been set on its word, and the column that marked the rows.
func (p *planner) endWork(e *edit) {
	if e.ancestor != nil { // its check goes with that column
		return
	}
	name := lexicon.Quote(e.work.Name())
	actions := []string{spell.When(e.hasProof(), "DROP CONSTRAINT "+name), spell.When(len(e.shadowed) > 0, "DROP COLUMN "+name)}
	p.alter(dialect.BuildIndexes, e, nil, spell.List(spell.Present(actions)))
}

// discardLeftovers removes the work of earlier runs that this one does not go on with.
func (p *planner) discardLeftovers() {
	phase := dialect.SetAside
	if len(p.works) > 0 {
		phase = dialect.Ahead // two triggers would each see the other's backfill as an update
	}
	for i := range p.m.Stored.Tables {
		w, isMemo := online.WorkOf(&p.m.Stored.Tables[i])
		if isMemo && !slices.Contains(p.works, w) && (p.to[w.Memo()] == nil || p.m.RowsFollow && w.Table.Namespace == "") {
			p.emit(phase, w.Table, nil, w.Discard(), dialect.BlocksWrites, dialect.BlocksReads)
			p.describe("remove what an earlier online change has left")
		}
	}
}

// dropMemos comes last, since until then a later run would need them.
func (p *planner) dropMemos() {
	phase := dialect.Drop
	if slices.ContainsFunc(p.statements, func(s dialect.Statement) bool { return s.Phase == dialect.Finish }) {
		phase = dialect.Finish
	}
	works := slices.Clone(p.works)
	for i := range p.m.From.Tables {
		if w, isMemo := online.WorkOf(&p.m.From.Tables[i]); isMemo && p.to[w.Memo()] == nil && !slices.Contains(works, w) {
			works = append(works, w)
		}
	}
	if unproven := p.unproven(); len(unproven) > 0 && len(p.works) > 0 {
		p.emit(dialect.Drop, p.works[0].Table, nil, p.works[0].Note(unproven))
	}
	for _, w := range slices.Backward(works) {
		p.emit(phase, w.Table, w.Memo(), w.DropMemo())
		p.describe("end the online change")
	}
}

// unproven lists the constraints that are added NOT VALID only for the time being.
func (p *planner) unproven() (constraints []online.Constraint) {
	for _, e := range p.editsInOrder() {
		for _, key := range e.keys.added {
			if !key.Options.Postgres.NotValid {
				constraints = append(constraints, online.Constraint{Table: e.next.ID(), Name: key.Name})
			}
		}
		for _, check := range e.checks.added {
			if !check.Options.Postgres.NotValid {
				constraints = append(constraints, online.Constraint{Table: e.next.ID(), Name: check.Name})
			}
		}
	}
	return constraints
}

func isMemo(table *schema.Table) bool {
	_, found := online.WorkOf(table)
	return found
}
