package plan

import (
	"slices"
	"strings"

	"github.com/schemactl/schemactl/base/names"
	"github.com/schemactl/schemactl/dialect"
	"github.com/schemactl/schemactl/dialect/kit/spell"
	"github.com/schemactl/schemactl/dialect/postgres/internal/syntax"
	"github.com/schemactl/schemactl/schema"
)

// retiredName is what a type is called while its replacement takes over.
func retiredName(object *schema.Object) schema.Name {
	return schema.Name{Namespace: object.Namespace, Name: names.Fit(object.Name+"_replaced", syntax.MaxNameBytes)}
}

// needsReplacing reports whether a type cannot be altered in place. Its columns
// are then converted to a new one, through text.
func (p *planner) needsReplacing(old, next *schema.Object) bool {
	from, to := lexicon.Statements(old.Definition)[0], lexicon.Statements(next.Definition)[0]
	switch {
	case from == to:
		return false
	case old.Kind == schema.Domain:
		a, b := syntax.ParseDomain(from), syntax.ParseDomain(to)
		if slices.Equal(syntax.Canonical(lexicon.Tokens(a.Base)), syntax.Canonical(lexicon.Tokens(b.Base))) {
			return !syntax.Equivalent(a.Collation, b.Collation)
		}
		if before, after := syntax.ParseType(a.Base), syntax.ParseType(b.Base); !after.Holds(before) {
			// A guard sees the values only of a plain column, whose kind is the base's.
			p.refuseHolders(next, "whose base type can then only be widened", func(c *schema.Column) bool {
				return c.Type.Kind != schema.Other && after.Kind != schema.Other
			})
		}
	case syntax.IsEnum(old) && syntax.IsEnum(next):
		before, after := syntax.EnumValues(lexicon.Tokens(from)), syntax.EnumValues(lexicon.Tokens(to))
		added := slices.DeleteFunc(slices.Clone(after), func(value string) bool { return slices.Contains(before, value) })
		kept := slices.DeleteFunc(after, func(value string) bool { return slices.Contains(added, value) })
		return !slices.Equal(kept, before) || len(added) > 0 && p.mayUse(next, added) && !p.partitionsBy(next)
	case syntax.IsComposite(from) && syntax.IsComposite(to):
		a, b := syntax.AttributesOf(from), syntax.AttributesOf(to)
		if len(a) <= len(b) && slices.EqualFunc(a, b[:len(a)], syntax.SameAttribute) {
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
	syntax.EachColumn(p.m.To, func(table *schema.Table, column *schema.Column) {
		if syntax.NamedType(column.Type) != enum.ID().Name {
			return
		}
		var old *schema.Column
		if stored := p.from[table.ID()]; stored != nil {
			old = stored.Column(column.Name)
		}
		used = used || holds(syntax.DefaultSQL(column)) || old != nil && old.Type.Native != column.Type.Native ||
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
	syntax.EachColumn(p.m.From, func(table *schema.Table, column *schema.Column) {
		if table.Options.Partitioning == "" || syntax.NamedType(column.Type) != enum.ID().Name {
			return
		}
		dividesBy := func(o *schema.Object) bool {
			return o.Kind == schema.Partition && p.wholeOf(o) == table.ID() &&
				lexicon.Mentions(syntax.ParsePartition(o.Definition).Options.Partitioning, column.Name)
		}
		found = found || lexicon.Mentions(table.Options.Partitioning, column.Name) || slices.ContainsFunc(p.oldObjects, dividesBy)
	})
	return found
}

// checkAttributes allows stored values to move to a new composite type only if
// each attribute stays in its place and grows.
func (p *planner) checkAttributes(object *schema.Object, from, to []syntax.Attribute) {
	if slices.EqualFunc(from, to, func(a, b syntax.Attribute) bool {
		return syntax.SameAttribute(a, b) || a.Name == b.Name && syntax.ParseType(b.Spelling).Holds(syntax.ParseType(a.Spelling))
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
		if syntax.IsType(other) && slices.ContainsFunc(other.DependsOn, func(name schema.Name) bool { return holders[name] }) {
			holders[other.ID().Name] = true
		}
	}
	syntax.EachColumn(p.m.To, func(table *schema.Table, column *schema.Column) {
		stored := p.from[table.ID()]
		if stored == nil || stored.Column(column.Name) == nil {
			return
		}
		old := stored.Column(column.Name)
		if holders[syntax.NamedType(old.Type)] && holders[syntax.NamedType(column.Type)] && (!guarded(old) || old.Type.Equal(column.Type)) {
			p.refuse(table.ID(), column.Name, "it stores %s, %s; give the column a type of another name, with a `using` expression",
				object.ID(), limit)
		}
	})
}

func (p *planner) alterType(object *schema.Object, from, to string) {
	id := object.ID()
	alter := "ALTER TYPE " + lexicon.QuoteName(object.ID().Name) + " "
	if !syntax.IsEnum(object) {
		for _, added := range syntax.AttributesOf(to)[len(syntax.AttributesOf(from)):] {
			p.emit(p.phaseOf(object), id.Name, id, alter+"ADD ATTRIBUTE "+lexicon.Quote(added.Name)+" "+added.Spelling)
		}
		return
	}
	before, after := syntax.EnumValues(lexicon.Tokens(from)), syntax.EnumValues(lexicon.Tokens(to))
	for i, value := range after {
		position := ""
		if i > 0 {
			position = " AFTER " + syntax.Literal(after[i-1])
		} else if len(before) > 0 {
			position = " BEFORE " + syntax.Literal(before[0])
		}
		sql := spell.When(!slices.Contains(before, value), alter+"ADD VALUE "+syntax.Literal(value)+position)
		p.emit(dialect.Prepare, id.Name, id, sql)
		p.groundwork = append(p.groundwork, sql)
	}
}
