package postgres

import (
	"slices"
	"strings"

	"github.com/schemactl/schemactl/base/names"
	"github.com/schemactl/schemactl/dialect"
	"github.com/schemactl/schemactl/dialect/kit/spell"
	"github.com/schemactl/schemactl/schema"
	"github.com/schemactl/schemactl/sqltext"
)

// retiredName is what a type is called while its replacement takes over.
func retiredName(object *schema.Object) schema.Name {
	return schema.Name{Namespace: object.Namespace, Name: names.Fit(object.Name+"_replaced", maxNameBytes)}
}

// needsReplacing reports whether a type cannot be altered in place. Its columns
// are then converted to a new one, through text.
func (p *planner) needsReplacing(old, next *schema.Object) bool {
	from, to := statementsOf(old.Definition)[0], statementsOf(next.Definition)[0]
	switch {
	case from == to:
		return false
	case old.Kind == schema.Domain:
		a, b := parseDomain(from), parseDomain(to)
		if slices.Equal(canonical(tokenize(a.base)), canonical(tokenize(b.base))) {
			return !equivalent(a.collation, b.collation)
		}
		if before, after := parseType(a.base), parseType(b.base); !after.Holds(before) {
			// A guard sees the values only of a plain column, whose kind is the base's.
			p.refuseHolders(next, "whose base type can then only be widened", func(c *schema.Column) bool {
				return c.Type.Kind != schema.Other && after.Kind != schema.Other
			})
		}
	case isEnum(old) && isEnum(next):
		before, after := enumValues(tokenize(from)), enumValues(tokenize(to))
		added := slices.DeleteFunc(slices.Clone(after), func(value string) bool { return slices.Contains(before, value) })
		kept := slices.DeleteFunc(after, func(value string) bool { return slices.Contains(added, value) })
		return !slices.Equal(kept, before) || len(added) > 0 && p.mayUse(next, added) && !p.partitionsBy(next)
	case isComposite(from) && isComposite(to):
		a, b := attributesOf(from), attributesOf(to)
		if len(a) <= len(b) && slices.EqualFunc(a, b[:len(a)], sameAttribute) {
			return false
		}
		p.checkAttributes(next, a, b)
	}
	return true
}

// mayUse reports whether the transaction could need new values of an enum, which
// the server does not allow before they are committed.
func (p *planner) mayUse(enum *schema.Object, added []string) (used bool) {
	holds := func(sql string) bool {
		return slices.ContainsFunc(added, func(value string) bool { return strings.Contains(sql, strings.ReplaceAll(value, "'", "''")) })
	}
	eachColumn(p.m.To, func(table *schema.Table, column *schema.Column) {
		if namedType(column.Type) != enum.ID().Name {
			return
		}
		var old *schema.Column
		if stored := p.from[table.ID()]; stored != nil {
			old = stored.Column(column.Name)
		}
		used = used || holds(defaultSQL(column)) || old != nil && old.Type.Native != column.Type.Native ||
			slices.ContainsFunc(table.Expressions(), func(sql *string) bool { return holds(*sql) })
	})
	return used || p.m.RowsFollow || slices.ContainsFunc(p.newObjects, func(o *schema.Object) bool {
		old := p.old[o.ID()]
		return o != enum && (old == nil || old.Definition != o.Definition) && holds(o.Definition)
	})
}

// partitionsBy reports whether a stored column of the type is in a partition key,
// where the server converts nothing.
func (p *planner) partitionsBy(enum *schema.Object) (found bool) {
	eachColumn(p.m.From, func(table *schema.Table, column *schema.Column) {
		if table.Options.Partitioning == "" || namedType(column.Type) != enum.ID().Name {
			return
		}
		found = found || mentions(table.Options.Partitioning, column.Name) || slices.ContainsFunc(p.oldObjects, func(o *schema.Object) bool {
			return o.Kind == schema.Partition && p.wholeOf(o) == table.ID() && mentions(parsePartition(o.Definition).options.Partitioning, column.Name)
		})
	})
	return found
}

func isComposite(create string) bool { return has(create, "AS (") }

// attribute is a part of a composite type.
type attribute struct{ name, spelling string }

func sameAttribute(a, b attribute) bool {
	return a.name == b.name && slices.Equal(canonical(tokenize(a.spelling)), canonical(tokenize(b.spelling)))
}

func attributesOf(create string) (attributes []attribute) {
	inside, _ := group(tokenize(create))
	for _, tokens := range sqltext.SplitList(inside) {
		if len(tokens) > 1 {
			attributes = append(attributes, attribute{identifier(tokens[0]), sqltext.Span(create, tokens[1:])})
		}
	}
	return attributes
}

// checkAttributes allows stored values to move to a new composite type only if
// each attribute stays in its place and grows.
func (p *planner) checkAttributes(object *schema.Object, from, to []attribute) {
	if slices.EqualFunc(from, to, func(a, b attribute) bool {
		return sameAttribute(a, b) || a.name == b.name && parseType(b.spelling).Holds(parseType(a.spelling))
	}) {
		return
	}
	p.refuseHolders(object, "whose attributes can then only be added at the end or widened", func(*schema.Column) bool { return false })
}

// refuseHolders refuses for each column that stays and stores the type, however
// deeply, unless its values are guarded.
func (p *planner) refuseHolders(object *schema.Object, limit string, guarded func(*schema.Column) bool) {
	holders := map[schema.Name]bool{object.ID().Name: true}
	for _, other := range p.oldObjects {
		if isType(other) && slices.ContainsFunc(other.DependsOn, func(name schema.Name) bool { return holders[name] }) {
			holders[other.ID().Name] = true
		}
	}
	eachColumn(p.m.To, func(table *schema.Table, column *schema.Column) {
		if stored := p.from[table.ID()]; stored != nil && stored.Column(column.Name) != nil {
			if old := stored.Column(column.Name); holders[namedType(old.Type)] && holders[namedType(column.Type)] && (!guarded(old) || old.Type.Equal(column.Type)) {
				p.refuse(table.ID(), column.Name, "it stores %s, %s; give the column a type of another name, with a `using` expression", object.ID(), limit)
			}
		}
	})
}

func (p *planner) alterType(object *schema.Object, from, to string) {
	id, alter := object.ID(), "ALTER TYPE "+qualified(object.ID().Name)+" "
	if !isEnum(object) {
		for _, added := range attributesOf(to)[len(attributesOf(from)):] {
			p.emit(p.phaseOf(object), id.Name, id, alter+"ADD ATTRIBUTE "+quote(added.name)+" "+added.spelling)
		}
		return
	}
	before, after := enumValues(tokenize(from)), enumValues(tokenize(to))
	for i, value := range after {
		position := ""
		if i > 0 {
			position = " AFTER " + text(after[i-1])
		} else if len(before) > 0 {
			position = " BEFORE " + text(before[0])
		}
		sql := spell.When(!slices.Contains(before, value), alter+"ADD VALUE "+text(value)+position)
		p.emit(dialect.Prepare, id.Name, id, sql)
		p.ground = append(p.ground, sql)
	}
}
