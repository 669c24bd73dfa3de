package plan

import (
	"slices"

	"github.com/schemactl/schemactl/dialect"
	"github.com/schemactl/schemactl/dialect/kit/spell"
	"github.com/schemactl/schemactl/dialect/postgres/internal/syntax"
	"github.com/schemactl/schemactl/schema"
	"github.com/schemactl/schemactl/sqltext"
)

// findObstacles finds what has to be dropped and made again, because the server
// would refuse a change while it exists. One obstacle can bring another.
func (p *planner) findObstacles() {
	for _, object := range p.oldObjects {
		next := p.next[object.ID()]
		switch {
		case next == nil:
		case syntax.IsType(object) && p.needsReplacing(object, next):
			p.replace(object)
		case syntax.IsRoutine(object) && next.Definition != object.Definition && lexicon.Has(object.Definition, "IMMUTABLE"):
			p.rewritten = append(p.rewritten, object.Name)
		case object.Kind == schema.TextSearchConfiguration && next.Definition != object.Definition:
			p.rewritten = append(p.rewritten, object.Name)
		}
	}
	for found := -1; found < len(p.remade)+len(p.aside); {
		found = len(p.remade) + len(p.aside)
		for name := range p.from {
			if p.to[name] != nil && (p.edits[name] != nil || len(p.remade)+len(p.rewritten) > 0) {
				p.markColumns(p.editOf(name))
			}
		}
		for _, e := range p.editsInOrder() {
			p.markHeirs(e)
		}
		for _, object := range p.oldObjects {
			p.markObject(object)
		}
	}
	for name := range p.edits {
		if p.from[name] != nil {
			p.markParts(p.edits[name])
		}
	}
	p.markForeignKeys()
	p.chooseWork()
	p.markSettings()
}

func (p *planner) replace(object *schema.Object) {
	p.replaced[object.ID()] = true
	p.remade[object.ID().Name] = true
}

func (p *planner) markObject(object *schema.Object) {
	switch id := object.ID(); {
	case syntax.IsType(object):
		if p.next[id] != nil && slices.ContainsFunc(object.DependsOn, p.isReplaced) {
			p.replace(object)
		}
	case p.isInTheWay(object):
		p.aside[id] = true
		if syntax.IsView(object) || syntax.IsRoutine(object) || syntax.IsUsedByTables(object) {
			p.remade[id.Name] = true
		}
	}
}

func (p *planner) markForeignKeys() {
	repartitioned := map[schema.Name]bool{}
	for _, object := range p.oldObjects {
		next := p.next[object.ID()]
		if object.Kind == schema.Partition && (next == nil || p.moves(object.Definition, next.Definition)) {
			repartitioned[p.wholeOf(object)] = true
		}
	}
	for name, table := range p.from {
		for i := range table.ForeignKeys {
			if key := &table.ForeignKeys[i]; p.to[name] != nil && (repartitioned[key.Parent] || p.breaksKey(name, key)) {
				redo(&p.editOf(name).keys, key, p.to[name].ForeignKeys, (*schema.ForeignKey).Equal)
			}
		}
	}
}

func (p *planner) isReplaced(name schema.Name) bool {
	return p.replaced[schema.ObjectID{Kind: schema.CompositeType, Name: name}] ||
		p.replaced[schema.ObjectID{Kind: schema.Domain, Name: name}]
}

// usesRemade reports whether an expression uses a routine or a type that is made anew.
func (p *planner) usesRemade(sql string) bool {
	for name := range p.remade {
		if sql != "" && callsOrCasts(sql, name.Name) {
			return true
		}
	}
	return sql != "" && slices.ContainsFunc(p.rewritten, func(name string) bool { return callsOrCasts(sql, name) })
}

func mentionsAny(sql string, names ...map[string]bool) bool {
	return sql != "" && slices.ContainsFunc(lexicon.Tokens(sql), func(token sqltext.Token) bool {
		return token.IsName() && slices.ContainsFunc(names, func(set map[string]bool) bool { return set[lexicon.NameOf(token)] })
	})
}

func (p *planner) markColumns(e *edit) {
	for i := range e.old.Columns {
		old := &e.old.Columns[i]
		next := e.next.Column(old.Name)
		if next == nil {
			continue
		}
		oldType := syntax.NamedType(old.Type)
		sameEnum := old.Type.Kind == schema.Enum && next.Type.Kind == schema.Enum && oldType == syntax.NamedType(next.Type)
		if !sameEnum && !old.Type.Equal(next.Type) || old.Collation != next.Collation || p.isReplaced(oldType) {
			e.retyped[old.Name] = true
		}
	}
	for i := range e.old.Columns {
		old := &e.old.Columns[i]
		next := e.next.Column(old.Name)
		blocks := mentionsAny(old.Generated, e.retyped) || p.usesRemade(old.Generated)
		switch {
		case next == nil && blocks:
			e.rebuilt[old.Name] = true
		case next == nil || next.Generated == "":
		case blocks || e.retyped[old.Name] || old.Generated != next.Generated || old.Stored != next.Stored:
			e.rebuilt[old.Name] = true
			delete(e.retyped, old.Name)
		}
	}
	p.markShadows(e)
}

func (p *planner) isInTheWay(object *schema.Object) bool {
	next := p.next[object.ID()]
	switch object.Kind {
	case schema.Namespace, schema.Extension, schema.Sequence, schema.Partition:
		return false
	case schema.Function, schema.Procedure:
		if next != nil && !canReplace(object, next) || next == nil && p.needsRelation(object) {
			return true
		}
	case schema.Publication:
		if next == nil || lexicon.Has(object.Definition, "FOR ALL TABLES") != lexicon.Has(next.Definition, "FOR ALL TABLES") {
			return true
		}
	case schema.TableSetting:
		return next == nil || next.Definition != object.Definition || p.remade[syntax.TableOf(object)]
	default:
		// What tables use goes only after them, unless it is to be made again.
		if next == nil && !syntax.IsUsedByTables(object) ||
			next != nil && lexicon.Statements(object.Definition)[0] != lexicon.Statements(next.Definition)[0] {
			return true
		}
	}
	return slices.ContainsFunc(object.DependsOn, func(name schema.Name) bool { return p.holdsBack(object, name) })
}

// holdsBack reports whether an object keeps something that it depends on from changing.
func (p *planner) holdsBack(object *schema.Object, name schema.Name) bool {
	storesResults := object.Kind == schema.OtherIndex || object.Kind == schema.OtherConstraint
	if p.remade[name] || storesResults && slices.Contains(p.rewritten, name.Name) {
		return true
	}
	// What is on a partition depends on the columns of the whole table.
	e := p.edits[p.wholeNamed(name)]
	if e == nil || e.old == nil {
		return false
	}
	sql := object.Definition
	if syntax.IsRoutine(object) && !lexicon.Has(sql, "BEGIN ATOMIC") && !lexicon.Has(sql, "RETURN") {
		return false // to the server, its body is only text
	}
	if e.touches(sql) || p.namesRetypedByOldName(e, sql) {
		return true
	}
	// A view that groups by a primary key may select the table's other columns.
	return e.replacesKey() && (syntax.IsView(object) && lexicon.Mentions(sql, "group") || lexicon.Has(sql, "FOREIGN KEY"))
}

// namesRetypedByOldName is for definitions, which do not follow renames.
func (p *planner) namesRetypedByOldName(e *edit, sql string) bool {
	for name := range e.retyped {
		if lexicon.Mentions(sql, p.m.StoredColumn(e.next.ID(), name)) {
			return true
		}
	}
	return false
}

// needsRelation reports whether a stored routine depends on a table or a view.
func (p *planner) needsRelation(object *schema.Object) bool {
	return slices.ContainsFunc(object.DependsOn, func(name schema.Name) bool {
		return p.from[name] != nil || p.old[schema.ObjectID{Kind: schema.View, Name: name}] != nil ||
			p.old[schema.ObjectID{Kind: schema.MaterializedView, Name: name}] != nil
	})
}

// canReplace reports whether CREATE OR REPLACE can turn one routine into the
// other: it changes neither the parameters nor the result.
func canReplace(old, next *schema.Object) bool {
	head := func(object *schema.Object) []string {
		tokens := lexicon.Tokens(object.Definition)
		parameters, rest := sqltext.Group(tokens)
		rest = rest[sqltext.Find(rest, "RETURNS"):]
		clauses := slices.Concat(syntax.RoutineGrammar.Unordered, syntax.RoutineGrammar.Implied, []string{"RETURN", "BEGIN"})
		end := min(len(rest), 1+sqltext.Find(rest[min(1, len(rest)):], clauses...))
		return slices.DeleteFunc(syntax.Canonical(slices.Concat(parameters, rest[:end])), func(word string) bool { return word == "in" })
	}
	return old.Definition == next.Definition || !syntax.IsAggregate(old) && !syntax.IsAggregate(next) && slices.Equal(head(old), head(next))
}

// markParts makes again the indexes and checks that stay, if they are in the way.
// The server carries plain columns over itself.
func (p *planner) markParts(e *edit) {
	for i := range e.old.Indexes {
		index := &e.old.Indexes[i]
		blocked := e.touches(index.Where) || p.usesRemade(index.Where) || e.remakesAny(index.Include) || indexUses(index, e.shadowed)
		for _, part := range index.Parts {
			blocked = blocked || e.rebuilt[part.Column] || e.touches(part.Expression) || p.usesRemade(part.Expression) ||
				e.retyped[part.Column] && (index.Type == schema.Fulltext || part.Options != schema.PartOptions{})
		}
		if blocked {
			redo(&e.indexes, index, e.next.Indexes, (*schema.Index).Equal)
		}
	}
	for i := range e.old.Checks {
		if check := &e.old.Checks[i]; e.touches(check.Expression) || p.usesRemade(check.Expression) {
			redo(&e.checks, check, e.next.Checks, (*schema.Check).Equal)
		}
	}
	if e.remakesAny(e.old.PrimaryKey) {
		e.key = true
	}
	e.pairParts()
}

// breaksKey reports whether a foreign key loses its parent's key or either's columns.
func (p *planner) breaksKey(table schema.Name, key *schema.ForeignKey) bool {
	changes := func(e *edit, columns []string) bool {
		return e != nil && slices.ContainsFunc(columns, func(name string) bool { return e.retyped[name] || e.rebuilt[name] })
	}
	parent := p.edits[key.Parent]
	if changes(p.edits[table], key.Columns) || changes(parent, key.ParentColumns) {
		return true
	}
	if parent == nil || parent.old == nil {
		return false
	}
	losesIndex := slices.ContainsFunc(parent.indexes.dropped, func(index *schema.Index) bool {
		return parent.indexes.becomes[index] == nil && sameSet(index.UniqueKey(), key.ParentColumns)
	})
	return losesIndex || parent.replacesKey() && sameSet(parent.old.PrimaryKey, key.ParentColumns)
}

func sameSet(a, b []string) bool {
	return slices.Equal(slices.Sorted(slices.Values(a)), slices.Sorted(slices.Values(b)))
}

// clearTheWay drops what is in the way, dependents first, under the stored names.
func (p *planner) clearTheWay() {
	edits := p.editsInOrder()
	for _, e := range edits {
		for _, key := range e.keys.dropped {
			if e.keys.becomes[key] == nil {
				p.dropConstraint(e, key, key.Name)
			}
		}
	}
	for i := range p.m.From.Tables {
		if table := &p.m.From.Tables[i]; p.to[table.ID()] == nil {
			p.detachDropped(table)
		}
	}
	// Tables use routines, so those wait for the tables, as does what they use.
	var waiting []*schema.Object
	needed := map[schema.Name]bool{}
	for _, object := range slices.Backward(p.oldObjects) {
		waits := syntax.IsRoutine(object) || syntax.IsUsedByTables(object)
		if id := object.ID(); p.aside[id] && (waits || syntax.IsView(object) && needed[id.Name]) {
			waiting = append(waiting, object)
			for _, name := range object.DependsOn {
				needed[name] = true
			}
		} else if p.aside[id] {
			p.dropObject(dialect.SetAside, object)
		}
	}
	for _, e := range edits {
		p.dropParts(e)
		p.loosenColumns(e)
	}
	for _, object := range waiting {
		p.dropObject(dialect.DropConstraints, object)
	}
}

// detachDropped frees a table that is dropped at the end from what goes before it.
func (p *planner) detachDropped(table *schema.Table) {
	var actions []string
	for _, key := range table.ForeignKeys {
		actions = append(actions, "DROP CONSTRAINT "+lexicon.Quote(key.Name))
	}
	for _, check := range table.Checks {
		actions = append(actions, spell.When(p.usesRemade(check.Expression), "DROP CONSTRAINT "+lexicon.Quote(check.Name)))
	}
	for i := range table.Indexes {
		if index := &table.Indexes[i]; len(p.remade) > 0 && !index.Constraint && p.usesRemade(syntax.IndexSQL(table.ID(), index, false)) {
			name := schema.Name{Namespace: table.Namespace, Name: index.Name}
			p.emit(dialect.DropConstraints, table.ID(), nil, "DROP INDEX "+lexicon.QuoteName(name), dialect.BlocksWrites)
		}
	}
	for i := range table.Columns {
		column := &table.Columns[i]
		actions = append(actions, spell.When(p.usesRemade(column.Generated), syntax.AlterColumn(column.Name, "DROP EXPRESSION")),
			spell.When(p.usesRemade(syntax.DefaultSQL(column)), syntax.AlterColumn(column.Name, "DROP DEFAULT")))
	}
	sql := syntax.AlterTable(table.ID(), spell.List(spell.Present(actions)))
	p.emit(dialect.DropConstraints, table.ID(), nil, sql, dialect.BlocksWrites)
}
