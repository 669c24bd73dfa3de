package plan

import (
	"cmp"
	"slices"
	"strings"

	"github.com/schemactl/schemactl/dialect"
	"github.com/schemactl/schemactl/dialect/kit/spell"
	"github.com/schemactl/schemactl/dialect/postgres/internal/syntax"
	"github.com/schemactl/schemactl/schema"
	"github.com/schemactl/schemactl/sqltext"
)

// phaseOf is when an object is created: as early as what it needs allows, for
// those that tables can use.
func (p *planner) phaseOf(object *schema.Object) dialect.Phase {
	if phase, known := p.phases[object]; known {
		return phase
	}
	phase := dialect.Prepare
	switch object.Kind {
	case schema.Partition:
		phase = dialect.Alter
	case schema.View, schema.MaterializedView, schema.Trigger, schema.Policy, schema.OtherIndex, schema.OtherConstraint,
		schema.Rule, schema.Statistics, schema.Publication, schema.TableSetting:
		phase = dialect.CreateObjects
	case schema.EventTrigger:
		phase = dialect.Drop
	}
	p.phases[object] = phase // which also ends a cycle
	tables, objects := p.needs(object)
	if len(tables) > 0 {
		phase = max(phase, dialect.Alter)
	}
	for _, needed := range objects {
		phase = max(phase, p.phaseOf(needed))
	}
	p.phases[object] = phase
	return phase
}

// needType plans the type of a column, which may be a table's row.
func (p *planner) needType(name schema.Name) {
	p.table(name)
	for _, object := range p.byName[name] {
		if !syntax.IsRoutine(object) {
			p.object(object)
		}
	}
}

// createEventTriggers comes last, so that they do not fire on the rest of the migration.
func (p *planner) createEventTriggers() {
	for _, object := range p.newObjects {
		if object.Kind == schema.EventTrigger {
			p.object(object)
		}
	}
}

func subjectOf(object *schema.Object) schema.Name {
	return schema.Name{Namespace: object.Namespace, Name: cmp.Or(object.Table, object.Name)}
}

// object plans an object of To, after what it needs.
func (p *planner) object(object *schema.Object) {
	if p.planned[object] {
		return
	}
	p.planned[object] = true
	tables, objects := p.needs(object)
	for _, table := range tables {
		p.table(table)
	}
	for _, needed := range objects {
		p.object(needed)
	}
	id := object.ID()
	statements := lexicon.Statements(object.Definition)
	var done []string
	var comment string
	if old := p.old[id]; old == nil || p.aside[id] || p.replaced[id] {
		p.createObject(object, statements[0])
	} else {
		before := lexicon.Statements(old.Definition)
		if before[0] != statements[0] {
			p.alterObject(object, before[0], statements[0])
		}
		done = p.undoCompletions(object, before[1:], statements[1:])
		comment = old.Comment
	}
	phase := p.phaseOf(object)
	if object.Kind == schema.Sequence {
		phase = dialect.CreateObjects // its owner is a column
	}
	for _, sql := range statements[1:] {
		p.complete(object, phase, spell.When(!slices.Contains(done, sql), sql))
	}
	if comment != object.Comment && object.Kind != schema.TableSetting {
		target := syntax.KeywordOf(object) + " " + syntax.ObjectName(object, syntax.TableOf(object))
		p.emit(p.phaseOf(object), subjectOf(object), id, syntax.CommentSQL(target, object.Comment))
	}
}

// complete emits a statement that follows the one which creates an object.
func (p *planner) complete(object *schema.Object, phase dialect.Phase, sql string) {
	p.emit(phase, subjectOf(object), object.ID(), sql)
	if phase == dialect.Prepare && !p.aside[object.ID()] && syntax.IsUsedByTables(object) {
		p.groundwork = append(p.groundwork, sql)
	}
}

// undoCompletions takes back the statements that completed a stored object and are
// no longer wanted. It returns those that still hold.
func (p *planner) undoCompletions(object *schema.Object, before, wanted []string) (done []string) {
	id := object.ID()
	old := p.old[id]
	for _, sql := range before {
		switch {
		case slices.Contains(wanted, sql):
			if object.Kind != schema.Partition || !p.overwritesDefault(object, sql) {
				done = append(done, sql)
			}
		case object.Kind == schema.Publication:
			p.emit(dialect.SetAside, subjectOf(object), id, syntax.UndoSQL(sql)) // while its tables have their stored names
		case p.namesRenamed(old, sql) || p.namesDropped(old, sql):
		case object.Kind == schema.Partition:
			p.emit(p.phaseOf(object), subjectOf(object), id, p.undoInPartition(object, sql))
		default:
			p.complete(object, p.phaseOf(object), syntax.UndoSQL(sql))
		}
	}
	return done
}

// namesDropped reports whether a statement that completed an object is about a
// part of it that has gone.
func (p *planner) namesDropped(old *schema.Object, sql string) bool {
	tokens := lexicon.Tokens(sql)
	if !syntax.IsType(old) || !sqltext.StartsWith(tokens, "COMMENT ON") {
		return false
	}
	part := tokens[sqltext.Find(tokens, "IS")-1]
	if tokens[2].Is("CONSTRAINT") {
		part = tokens[3]
	}
	return !lexicon.Mentions(p.next[old.ID()].Definition, lexicon.NameOf(part))
}

func (p *planner) createObject(object *schema.Object, sql string) {
	id := object.ID()
	phase := p.phaseOf(object)
	subject := subjectOf(object)
	var hazards []dialect.Hazard
	switch object.Kind {
	case schema.Extension:
		if at := slices.IndexFunc(p.oldObjects, func(old *schema.Object) bool { return syntax.IsMoved(old, object) }); at >= 0 {
			p.emit(phase, subject, id, syntax.MoveExtensionSQL(object))
			p.attachCause(p.oldObjects[at].ID())
			p.groundwork = append(p.groundwork, syntax.MoveExtensionSQL(object))
			return
		}
	case schema.CompositeType:
		// Its constructors and its multirange would keep their names.
		if p.replaced[id] && lexicon.Has(sql, "AS RANGE") && lexicon.Has(p.old[id].Definition, "AS RANGE") {
			p.refuse(id.Name, "", "PostgreSQL cannot change a range type or its subtype; give the new one another name")
		}
	case schema.MaterializedView:
		hazards = []dialect.Hazard{hazardIf(p.aside[id], dialect.RewritesTable)}
		if !p.leavesEmpty(object) {
			sql = strings.TrimSuffix(sql, " "+syntax.WithNoData)
		}
	case schema.Partition, schema.OtherConstraint:
		hazards = []dialect.Hazard{dialect.MayFail, dialect.BlocksWrites}
	case schema.Trigger, schema.Policy, schema.OtherIndex, schema.Rule, schema.TableSetting:
		hazards = []dialect.Hazard{dialect.BlocksWrites}
	}
	if p.replaced[id] {
		rename := "ALTER TYPE " + lexicon.QuoteName(id.Name) + " RENAME TO " + lexicon.Quote(retiredName(object).Name)
		p.emit(phase, subject, id, rename)
		p.groundwork = append(p.groundwork, spell.When(phase == dialect.Prepare, rename))
	}
	p.emit(phase, subject, id, sql, hazards...)
	p.groundwork = append(p.groundwork, spell.When(phase == dialect.Prepare && !p.aside[id], sql))
	if object.Kind == schema.Partition && syntax.WithoutNotNulls(sql) != sql {
		p.attachAgain(object)
	}
}

// leavesEmpty reports whether a materialized view that the source has not computed is created so too. That is
// for a copy into an empty database. In one that is in use, a view that cannot be read would break its readers.
func (p *planner) leavesEmpty(view *schema.Object) bool {
	if old := p.old[view.ID()]; old != nil {
		return lexicon.Has(old.Definition, syntax.WithNoData)
	}
	return !slices.ContainsFunc(p.m.From.Tables, func(table schema.Table) bool { return !p.m.Fresh[table.ID()] })
}

func (p *planner) alterObject(object *schema.Object, from, to string) {
	id := object.ID()
	phase := p.phaseOf(object)
	name := lexicon.QuoteName(object.ID().Name)
	switch object.Kind {
	case schema.Function, schema.Procedure:
		sql := "CREATE OR REPLACE" + to[len("CREATE"):]
		p.emit(phase, id.Name, id, sql)
		p.groundwork = append(p.groundwork, spell.When(phase == dialect.Prepare, sql))
	case schema.Sequence:
		options, err := syntax.SequenceOptions(to)
		if err != nil {
			p.refuse(id.Name, "", "%v", err)
		}
		p.emit(phase, id.Name, id, "ALTER SEQUENCE "+name+" "+syntax.CompleteSequence(options, schema.BigInt), dialect.BlocksWrites)
		if unlogged := lexicon.Has(to, "UNLOGGED"); unlogged != lexicon.Has(from, "UNLOGGED") {
			p.emit(phase, id.Name, id, "ALTER SEQUENCE "+name+" SET "+spell.When(unlogged, "UN")+"LOGGED")
		}
	case schema.Partition:
		p.alterPartition(object, from, to)
	case schema.Publication:
		p.emit(phase, id.Name, id, "ALTER PUBLICATION "+name+" SET ("+publicationOptions(from, to)+")")
	case schema.Domain:
		p.alterDomain(object, syntax.ParseDomain(from), syntax.ParseDomain(to))
	case schema.CompositeType:
		p.alterType(object, from, to)
	default:
		p.refuse(id.Name, "", "the %s cannot be changed from `%s` to `%s`", object.Kind, from, to)
	}
}

func (p *planner) dropObject(phase dialect.Phase, object *schema.Object) {
	movesTo := func(next *schema.Object) bool { return syntax.IsMoved(object, next) }
	if object.Kind == schema.Extension && slices.ContainsFunc(p.newObjects, movesTo) {
		return
	}
	table := syntax.TableOf(object)
	stays := p.next[object.ID()] != nil
	if phase < dialect.Rename {
		table = p.m.StoredTable(table)
	}
	holdsData := object.Kind == schema.Partition || object.Kind == schema.Sequence || object.Kind == schema.Extension ||
		object.Kind == schema.Publication && !stays ||
		object.Kind == schema.MaterializedView && !stays
	p.emit(phase, subjectOf(object), object.ID(), syntax.DropSQL(object, table),
		hazardIf(holdsData, dialect.LosesData), hazardIf(object.Table != "", dialect.BlocksWrites))
}

// publicationOptions lists the options of a publication, with the defaults of those that it loses.
func publicationOptions(from, to string) string {
	stated := func(create string) string {
		tokens := lexicon.Tokens(create)
		options, _ := sqltext.Group(tokens[sqltext.Find(tokens, "WITH"):])
		return sqltext.Span(create, options)
	}
	defaults := map[string]string{
		"publish": "'insert, update, delete, truncate'", "publish_via_partition_root": "false", "publish_generated_columns": "none",
	}
	options := []string{stated(to)}
	for _, name := range syntax.ParameterNames(stated(from)) {
		if !lexicon.Mentions(stated(to), name) {
			options = append(options, name+" = "+defaults[name])
		}
	}
	return spell.List(spell.Present(options))
}
