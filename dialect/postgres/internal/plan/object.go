package plan

import (
	"cmp"
	"slices"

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
	case schema.View, schema.MaterializedView, schema.Trigger, schema.Policy, schema.OtherIndex, schema.OtherConstraint:
		phase = dialect.CreateObjects
	}
	p.phases[object] = phase // which also ends a cycle
	for _, name := range object.DependsOn {
		if p.to[name] != nil {
			phase = max(phase, dialect.Alter)
		}
		for _, needed := range p.byName[name] {
			phase = max(phase, p.phaseOf(needed))
		}
	}
	p.phases[object] = phase
	return phase
}

// need plans whatever has the name.
func (p *planner) need(name schema.Name) {
	p.table(name)
	for _, object := range p.byName[name] {
		p.object(object)
	}
}

func subjectOf(object *schema.Object) schema.Name {
	return schema.Name{Namespace: object.Namespace, Name: cmp.Or(object.Table, object.Name)}
}

// object plans an object of To, after what it needs.
func (p *planner) object(object *schema.Object) {
	id := object.ID()
	if p.planned[object] {
		return
	}
	p.planned[object] = true
	for _, name := range object.DependsOn {
		p.need(name)
	}
	phase := p.phaseOf(object)
	old := p.old[id]
	var before []string
	statements := lexicon.Statements(object.Definition)
	comment := ""
	if old == nil || p.aside[id] || p.replaced[id] {
		p.createObject(object, statements[0])
	} else {
		before = lexicon.Statements(old.Definition)
		comment = old.Comment
		if before[0] != statements[0] {
			p.alterObject(object, before[0], statements[0])
		}
		before = before[1:]
	}
	rest := phase
	if object.Kind == schema.Sequence {
		rest = dialect.CreateObjects // its owner is a column
	}
	for _, sql := range before {
		if !slices.Contains(statements, sql) && !p.namesRenamed(old, sql) && !p.namesDropped(old, sql) {
			p.emit(phase, subjectOf(object), id, syntax.UndoSQL(sql))
		}
	}
	for _, sql := range statements[1:] {
		p.emit(rest, subjectOf(object), id, spell.When(!slices.Contains(before, sql), sql))
	}
	if comment != object.Comment {
		target := syntax.KeywordOf(object) + " " + syntax.ObjectName(object, syntax.TableOf(object))
		p.emit(phase, subjectOf(object), id, syntax.CommentSQL(target, object.Comment))
	}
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
	case schema.Partition, schema.OtherConstraint:
		hazards = []dialect.Hazard{dialect.MayFail, dialect.BlocksWrites}
	case schema.Trigger, schema.Policy, schema.OtherIndex:
		hazards = []dialect.Hazard{dialect.BlocksWrites}
	}
	if p.replaced[id] {
		rename := "ALTER TYPE " + lexicon.QuoteName(id.Name) + " RENAME TO " + lexicon.Quote(retiredName(object).Name)
		p.emit(phase, subject, id, rename)
		p.groundwork = append(p.groundwork, spell.When(phase == dialect.Prepare, rename))
	}
	p.emit(phase, subject, id, sql, hazards...)
	p.groundwork = append(p.groundwork, spell.When(phase == dialect.Prepare && !p.aside[id], sql))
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
		object.Kind == schema.MaterializedView && !stays
	p.emit(phase, subjectOf(object), object.ID(), syntax.DropSQL(object, table),
		hazardIf(holdsData, dialect.LosesData), hazardIf(object.Table != "", dialect.BlocksWrites))
}
