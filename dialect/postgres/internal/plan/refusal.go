package plan

import (
	"context"
	"fmt"
	"slices"

	"github.com/schemactl/schemactl/dialect/kit/spell"
	"github.com/schemactl/schemactl/dialect/postgres/internal/conn"
	"github.com/schemactl/schemactl/dialect/postgres/internal/syntax"
	"github.com/schemactl/schemactl/schema"
)

// checkLosses refuses to drop what something that stays still needs, and what
// would take something unmanaged with it.
func (p *planner) checkLosses() {
	for _, object := range p.newObjects {
		if old := p.old[object.ID()]; old == nil || old.Definition != object.Definition {
			continue
		}
		for _, name := range object.DependsOn {
			if p.from[name] != nil && p.to[name] == nil && p.byName[name] == nil {
				p.refuse(name, "", "the table cannot be dropped, because %s needs it; drop or change that too", object.ID())
			}
		}
		if e := p.edits[syntax.TableOf(object)]; e != nil && object.Kind != schema.Partition {
			for _, column := range e.droppedColumns() {
				if column.Name != object.Name && column.Name != object.Table && lexicon.Mentions(object.Definition, column.Name) {
					p.refuseDrop(e.next.ID(), column.Name, object.ID().String())
				}
			}
		}
		if p.aside[object.ID()] && p.namesRenamed(object, object.Definition) {
			p.refuse(object.ID().Name, "", "the %s must be made again, but its definition has names that this run changes; "+
				"make the renames in a run of their own first", object.Kind)
		}
	}
	for _, object := range p.oldObjects {
		if object.Kind == schema.CollationObject && p.aside[object.ID()] && p.collates(object.ID().Name) {
			p.refuse(object.ID().Name, "", "PostgreSQL cannot change a collation that columns use; give the new one another name")
		}
	}
	for _, other := range p.m.From.Unmanaged {
		lost := p.remade[other.Table] && p.from[other.Table] == nil
		if e := p.edits[other.Table]; e != nil {
			lost = slices.ContainsFunc(e.indexes.dropped, func(x *schema.Index) bool { return lexicon.Mentions(other.What, x.Name) }) ||
				e.replacesKey() && lexicon.Mentions(other.What, e.old.PrimaryKeyName) ||
				slices.ContainsFunc(e.old.Columns, func(c schema.Column) bool {
					return (e.next.Column(c.Name) == nil || e.rebuilt[c.Name] || e.shadowed[c.Name]) && lexicon.Mentions(other.What, c.Name)
				})
		}
		if lost {
			p.refuse(other.Table, "", "the change would destroy its %s, which is not managed; remove that yourself first", other.What)
		}
	}
}

func (p *planner) collates(collation schema.Name) (used bool) {
	syntax.EachColumn(p.m.From, func(_ *schema.Table, column *schema.Column) {
		used = used || syntax.ParseCollation(column.Collation) == collation
	})
	return used
}

func (p *planner) refuseDrop(table schema.Name, column, user string) {
	p.refuse(table, column, "the column cannot be dropped, because %s uses it; drop or change that too", user)
}

// namesRenamed reports whether SQL of an object has the old name of something it uses.
func (p *planner) namesRenamed(object *schema.Object, sql string) bool {
	uses := func(table schema.Name) bool {
		return slices.Contains(object.DependsOn, table) || table == syntax.TableOf(object)
	}
	return slices.ContainsFunc(p.m.Changes, func(change schema.Change) bool {
		switch c := change.(type) {
		case schema.RenameTable:
			return uses(c.To) && lexicon.Mentions(sql, c.From.Name)
		case schema.RenameColumn:
			return uses(c.Table) && lexicon.Mentions(sql, c.From)
		default:
			return false
		}
	})
}

// checkReaders refuses to drop a column that a view which stays reads. Only the
// server knows which table a name in a view belongs to.
func (p *planner) checkReaders(ctx context.Context, server *conn.Tx) error {
	var dropped []schema.DropColumn
	var values []string
	for _, change := range p.m.Changes {
		if drop, ok := change.(schema.DropColumn); ok {
			table := syntax.Literal(lexicon.QuoteName(p.m.StoredTable(drop.Subject())))
			values = append(values, fmt.Sprintf("(%d, to_regclass(%s), %s)", len(dropped), table, syntax.Literal(drop.Column.Name)))
			dropped = append(dropped, drop)
		}
	}
	if len(dropped) == 0 || !slices.ContainsFunc(p.newObjects, syntax.IsView) {
		return nil
	}
	readers, err := server.Records(ctx, `SELECT DISTINCT n, nspname, relname FROM (VALUES `+spell.List(values)+`) dropped(n, relation, name)
JOIN pg_attribute ON attrelid = relation AND attname = name
JOIN pg_depend ON refclassid = 'pg_class'::regclass AND refobjid = relation AND refobjsubid = attnum AND classid = 'pg_rewrite'::regclass
JOIN pg_rewrite r ON r.oid = objid JOIN pg_class c ON c.oid = ev_class JOIN pg_namespace s ON s.oid = relnamespace ORDER BY 1, 2, 3`)
	for _, r := range readers {
		for _, view := range p.byName[syntax.NameIn(server.Home, r[1], r[2])] {
			drop := dropped[syntax.Number(r[0])]
			if old := p.old[view.ID()]; syntax.IsView(view) && old != nil && old.Definition == view.Definition {
				p.refuseDrop(drop.Subject(), drop.Column.Name, view.ID().String())
			}
		}
	}
	if len(p.problems) > 0 {
		return p.problems
	}
	return err
}

// checkNames refuses a new relation whose name the target gives to another kind,
// if that one is to stay, or if replacing it would lose rows that could be kept.
func (p *planner) checkNames() {
	for _, object := range p.oldObjects {
		if name := object.ID().Name; object.Kind == schema.Partition && p.to[name] != nil {
			detach := syntax.AlterTable(syntax.ParsePartition(object.Definition).Parent, "DETACH PARTITION "+lexicon.QuoteName(name))
			p.refuse(name, "", "it is a partition in the target, and a table in the source; to keep its rows, run this first: %s", detach)
		}
	}
	for _, object := range p.newObjects {
		name := object.ID().Name
		if object.Kind == schema.Partition && p.from[name] != nil {
			partition := syntax.ParsePartition(object.Definition)
			attach := syntax.AlterTable(partition.Parent, "ATTACH PARTITION "+lexicon.QuoteName(name)+" "+partition.Bound)
			p.refuse(name, "", "it is a table in the target, and a partition in the source; to keep its rows, run this first: %s", attach)
		} else if syntax.IsView(object) && (p.to[name] != nil || p.old[object.ID()] == nil && p.next[otherViewKind(object)] != nil) {
			p.refuse(name, "", "the target has another kind of relation by this name, which is kept; pass --prune to replace it")
		}
	}
}

// otherViewKind identifies a view as a materialized one, and the reverse.
func otherViewKind(view *schema.Object) schema.ObjectID {
	id := view.ID()
	id.Kind = schema.View
	if view.Kind == schema.View {
		id.Kind = schema.MaterializedView
	}
	return id
}
