package reconcile

import (
	"slices"

	"github.com/schemactl/schemactl/dialect"
	"github.com/schemactl/schemactl/schema"
)

type loosener struct {
	engine dialect.Engine
	from   map[schema.Name]*schema.Table
	loads  map[schema.Name]*dialect.TableLoad
	// referred holds the columns that foreign keys refer to while the rows go in.
	referred map[schema.Name][][]string
}

// Around returns the two migrations around a load. The first leads to a loose
// schema, which takes the rows: it has the new tables, columns and types, and
// lacks the new constraints, indexes and triggers. The second adds those.
func (r *Result) Around(loads []dialect.TableLoad) (before, after *dialect.Migration) {
	before = r.Migration()
	after = &dialect.Migration{Stored: r.To, From: r.To, To: r.To, KeptKeys: r.keptKeys}
	// A backend with no engine gets whole changes, and checks its own rows.
	if r.planner != nil && len(r.Changes) > 0 {
		l := loosener{
			engine: r.Engine, from: r.From.TablesByName(),
			loads: map[schema.Name]*dialect.TableLoad{}, referred: map[schema.Name][][]string{},
		}
		for i := range loads {
			l.loads[loads[i].Table.ID()] = &loads[i]
		}
		loose := l.loosen(r.From, r.To)
		if len(r.CarriedViews) > 0 && !r.Engine.CommitsDDL {
			// A view that the engine refuses then costs no load. Nothing else of the source's is an object.
			loose.Objects = slices.DeleteFunc(slices.Clone(r.To.Objects), func(o schema.Object) bool { return o.Table != "" })
		}
		before = Between(r.Stored, loose, r.Engine)
		before.KeptKeys = r.keptKeys
		after.Stored, after.From = loose, loose
		after.Changes = Diff(loose, r.To, r.Engine)
		after.Fresh = r.FreshTables()
	}
	before.RowsFollow = true
	return before, after
}

// FreshTables returns the tables that the changes create.
func (r *Result) FreshTables() map[schema.Name]bool {
	fresh := map[schema.Name]bool{}
	for _, change := range r.Changes {
		if add, ok := change.(schema.AddTable); ok {
			fresh[add.Table.ID()] = true
		}
	}
	return fresh
}

func (l *loosener) loosen(from, to *schema.Schema) *schema.Schema {
	loose := to.Clone()
	for i := range loose.Tables {
		l.deferForeignKeys(&loose.Tables[i])
	}
	for i := range loose.Tables {
		table := &loose.Tables[i]
		if load := l.loads[table.ID()]; load != nil && load.Fresh {
			l.loosenNew(table)
		} else if load != nil {
			l.loosenStored(table, load.Key)
		}
	}
	loose.Objects = earlyObjects(from, loose)
	if l.engine.CommitsDDL {
		l.deferDrops(from, loose)
	}
	return loose
}

func (l *loosener) deferForeignKeys(table *schema.Table) {
	before := l.from[table.ID()]
	table.ForeignKeys = slices.DeleteFunc(table.ForeignKeys, func(key schema.ForeignKey) bool {
		if before == nil && l.engine.ConstraintsWithTable {
			return false
		}
		deferred := !foreignKeys.has(before, &key) && (l.loads[table.ID()] != nil || l.loads[key.Parent] != nil)
		if !deferred {
			l.referred[key.Parent] = append(l.referred[key.Parent], key.ParentColumns)
		}
		return deferred
	})
}

// needed reports whether the load cannot do without an index: a foreign key
// refers to it, or an auto-increment column has no other.
func (l *loosener) needed(table *schema.Table, index *schema.Index) bool {
	first := index.Parts[0].Column
	return table.AutoIncrements(first) && slices.Index(table.PrimaryKey, first) != 0 ||
		slices.ContainsFunc(l.referred[table.ID()], func(columns []string) bool { return sameColumns(columns, index.UniqueKey()) })
}

func (l *loosener) loosenNew(table *schema.Table) {
	table.Indexes = slices.DeleteFunc(table.Indexes, func(index schema.Index) bool {
		return (!index.Constraint || !l.engine.ConstraintsWithTable) && !l.needed(table, &index)
	})
	if l.engine.KeyAfterRows {
		// A check with clauses of its own, such as NOT VALID, may not hold for the rows.
		table.Checks = slices.DeleteFunc(table.Checks, func(check schema.Check) bool { return check.Options != schema.CheckOptions{} })
	}
	if l.engine.KeyAfterRows && l.referred[table.ID()] == nil {
		table.SetPrimaryKey(schema.Index{})
	}
}

func (l *loosener) loosenStored(table *schema.Table, key []string) {
	before := l.from[table.ID()]
	// A new primary key waits for the rows, which may fill it, unless they match on it.
	if !slices.Equal(table.PrimaryKey, before.PrimaryKey) && len(table.PrimaryKey) > 0 && !sameColumns(table.PrimaryKey, key) &&
		!slices.ContainsFunc(table.PrimaryKey, table.AutoIncrements) &&
		!slices.ContainsFunc(before.PrimaryKey, func(name string) bool { return table.Column(name) == nil }) {
		table.SetPrimaryKey(before.PrimaryKeyIndex())
	}
	for i := range table.Columns {
		column := &table.Columns[i]
		old := before.Column(column.Name)
		switch inKey := slices.Contains(table.PrimaryKey, column.Name); {
		case inKey || column.AutoIncrement:
			column.Nullable = column.Nullable && (old == nil || old.Nullable)
		case old != nil:
			column.Nullable = column.Nullable || old.Nullable
		case column.Default.Kind == schema.NoDefault:
			column.Nullable = true
		}
	}
	table.Indexes = slices.DeleteFunc(table.Indexes, func(index schema.Index) bool {
		return !indexes.has(before, &index) && !sameColumns(index.UniqueKey(), key) && !l.needed(table, &index)
	})
	table.Checks = slices.DeleteFunc(table.Checks, func(check schema.Check) bool { return !checks.has(before, &check) })
}

// lateKinds belong to no table, and still read rows or act on them.
var lateKinds = []schema.ObjectKind{schema.Event, schema.EventTrigger, schema.Publication, schema.Statistics}

// earlyObjects leaves out the new objects that read rows or act on them, and
// the new ones that need those, unless something that stays needs them.
func earlyObjects(from, to *schema.Schema) []schema.Object {
	old, ordered := from.ObjectsByID(), to.ObjectsInOrder()
	late, lateNames := map[*schema.Object]bool{}, map[schema.Name]bool{}
	for _, object := range ordered {
		switch {
		case old[object.ID()] != nil:
		case object.Table != "" && object.Kind != schema.Partition, slices.Contains(lateKinds, object.Kind), object.IsPrivilege():
			late[object] = true
		case object.Kind == schema.View || object.Kind == schema.MaterializedView ||
			object.Kind == schema.VirtualTable && len(object.DependsOn) > 0 ||
			slices.ContainsFunc(object.DependsOn, func(name schema.Name) bool { return lateNames[name] }):
			late[object] = true
			lateNames[object.ID().Name] = true
		}
	}
	needed := map[schema.Name]bool{}
	var early []schema.Object
	for _, object := range slices.Backward(ordered) {
		if late[object] && (object.Table != "" || object.IsPrivilege() || !needed[object.ID().Name]) {
			continue
		}
		early = append(early, *object)
		for _, name := range object.DependsOn {
			needed[name] = true
		}
	}
	slices.Reverse(early)
	return early
}

// deferDrops keeps what a prune drops until the rows are in, since nothing
// brings it back where DDL commits.
func (l *loosener) deferDrops(from, loose *schema.Schema) {
	kept := loose.TablesByName()
	var dropped []schema.Table
	for i := range from.Tables {
		before := &from.Tables[i]
		table := kept[before.ID()]
		if table == nil {
			bare := before.Clone()
			bare.ForeignKeys = nil
			dropped = append(dropped, bare)
			continue
		}
		var stored []schema.Column
		for n := range before.Columns {
			column := before.Columns[n].Clone()
			if table.Column(column.Name) == nil {
				if column.Generated != "" {
					continue
				}
				column.Nullable = true
				column.AutoIncrement = false
			}
			stored = append(stored, column)
		}
		table.Columns = interleave(table.Columns, stored)
	}
	loose.Tables = append(loose.Tables, dropped...)
}

// SetTriggersAside changes the migrations around a load so that the loaded tables
// have no triggers in between. It returns those that it takes away.
func (r *Result) SetTriggersAside(before, after *dialect.Migration, loads []dialect.TableLoad) (triggers []schema.ObjectID) {
	loaded := map[schema.Name]bool{}
	for _, load := range loads {
		loaded[load.Table.ID()] = true
	}
	tableOf := func(o *schema.Object) schema.Name { return schema.Name{Namespace: o.Namespace, Name: o.Table} }
	for _, object := range before.To.ObjectsInOrder() {
		if object.Kind == schema.Partition && loaded[tableOf(object)] {
			loaded[object.ID().Name] = true
		}
	}
	loose := before.To.Clone()
	loose.Objects = slices.DeleteFunc(loose.Objects, func(o schema.Object) bool {
		fires := o.Kind == schema.Trigger && loaded[tableOf(&o)]
		if fires {
			triggers = append(triggers, o.ID())
		}
		return fires
	})
	if triggers != nil {
		first := Between(r.Stored, loose, r.Engine)
		before.From = first.From
		before.To = loose
		before.Changes = first.Changes
		after.Stored, after.From = loose, loose
		after.Changes = Diff(loose, r.To, r.Engine)
	}
	return triggers
}
