package postgres

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/schemactl/schemactl/dialect"
	"github.com/schemactl/schemactl/internal/names"
	"github.com/schemactl/schemactl/internal/sqltext"
	"github.com/schemactl/schemactl/schema"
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
		return !slices.Equal(kept, before) || len(added) > 0 && p.mayUse(next, added)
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
		p.emit(dialect.Prepare, id.Name, id, when(!slices.Contains(before, value), alter+"ADD VALUE "+text(value)+position))
	}
}

type domain struct {
	base, collation, value string
	required               bool
	// checks are named in order, and conditions holds what follows each name.
	checks     []string
	conditions map[string]string
}

func parseDomain(create string) domain {
	tokens := tokenize(create)
	name, rest := leadingName(tokens[min(2, len(tokens)):])
	if startsWith(rest, "AS") {
		rest = rest[1:]
	}
	// clause takes some tokens, and more until the next clause starts.
	clause := func(skip, least int) string {
		least = min(least, len(rest))
		end := least + find(rest[least:], "COLLATE", "DEFAULT", "NOT NULL", "NULL", "CONSTRAINT", "CHECK")
		sql := sqltext.Span(create, rest[min(skip, end):end])
		rest = rest[end:]
		return sql
	}
	d := domain{base: clause(0, 1), conditions: map[string]string{}}
	for stated := ""; len(rest) > 0; {
		switch {
		case rest[0].Is("CONSTRAINT") && len(rest) > 1:
			stated, rest = identifier(rest[1]), rest[2:]
		case rest[0].Is("CHECK"):
			for count := 0; stated == "" || d.conditions[stated] != ""; count++ {
				stated = serverName(name.Name, "", "check"+when(count > 0, fmt.Sprint(count)))
			}
			d.checks, d.conditions[stated], stated = append(d.checks, stated), clause(0, 1), ""
		case rest[0].Is("COLLATE"):
			d.collation = clause(1, 2)
		case rest[0].Is("DEFAULT"):
			d.value = clause(1, 2)
		case rest[0].Is("NOT"):
			d.required, rest = true, rest[min(2, len(rest)):]
		default:
			rest = rest[1:]
		}
	}
	return d
}

func (p *planner) alterDomain(object *schema.Object, from, to domain) {
	id, phase := object.ID(), p.phaseOf(object)
	alter := func(phase dialect.Phase, action string, hazards ...dialect.Hazard) {
		p.emit(phase, id.Name, id, around("ALTER DOMAIN "+qualified(id.Name)+" ", action, ""), hazards...)
	}
	alter(phase, when(from.value != to.value, cmp.Or(around("SET DEFAULT ", to.value, ""), "DROP DEFAULT")))
	alter(phase, when(from.required && !to.required, "DROP NOT NULL"))
	alter(phase, when(!from.required && to.required, "SET NOT NULL"), dialect.MayFail, dialect.BlocksWrites)
	for _, name := range from.checks {
		alter(dialect.DropConstraints, when(from.conditions[name] != to.conditions[name], "DROP CONSTRAINT "+quote(name)))
	}
	for _, name := range to.checks {
		if from.conditions[name] == to.conditions[name] {
			continue
		}
		alter(phase, "ADD CONSTRAINT "+quote(name)+" "+to.conditions[name], dialect.MayFail, dialect.BlocksWrites)
		for _, sql := range statementsOf(object.Definition)[1:] {
			p.emit(phase, id.Name, id, when(from.conditions[name] != "" && mentions(sql, name), sql))
		}
	}
}
