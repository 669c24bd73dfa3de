package sync

import (
	"context"
	"slices"

	"github.com/schemactl/schemactl/dialect"
	"github.com/schemactl/schemactl/schema"
)

// stages are the two migrations around a load. The first leads to a loose
// schema, which takes the rows: it has the new tables, columns and types, and
// lacks the new constraints, indexes and triggers. The second adds those.
type stages struct{ before, after *dialect.Migration }

type loosener struct {
	engine dialect.Engine
	from   map[schema.Name]*schema.Table
	loads  map[schema.Name]*dialect.TableLoad
	// referred holds the columns that foreign keys refer to while the rows go in.
	referred map[schema.Name][][]string
}

func (c *comparison) stages(load *dialect.Load) stages {
	l := loosener{engine: c.engine, from: c.from.TablesByName(), loads: map[schema.Name]*dialect.TableLoad{}, referred: map[schema.Name][][]string{}}
	for i := range load.Tables {
		l.loads[load.Tables[i].Table.ID()] = &load.Tables[i]
	}
	loose := c.to
	// A backend with no engine gets whole changes, and checks its own rows.
	if c.planner != nil && len(c.changes) > 0 {
		loose = l.loosen(c.from, c.to)
	}
	s := stages{before: c.migration(), after: &dialect.Migration{Stored: loose, From: loose, To: c.to, KeptKeys: c.keptKeys, Online: c.options.Online}}
	if loose != c.to {
		s.before = migrationTo(c.stored, loose)
		s.after.Changes, s.after.Fresh = schema.Diff(loose, c.to), map[schema.Name]bool{}
		for i := range c.to.Tables {
			if name := c.to.Tables[i].ID(); l.from[name] == nil {
				s.after.Fresh[name] = true
			}
		}
	}
	s.before.Online, s.before.RowsFollow, s.before.KeptKeys = false, true, c.keptKeys
	s.before.TimeZone = c.options.TimeZone
	return s
}

func (s stages) plan(ctx context.Context, planner dialect.Planner) (before, after []dialect.Statement, err error) {
	if before, err = statementsFor(ctx, planner, s.before); err != nil {
		return nil, nil, err
	}
	after, err = statementsFor(ctx, planner, s.after)
	return before, after, err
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

func isAutoIncrement(table *schema.Table, name string) bool {
	column := table.Column(name)
	return column != nil && column.AutoIncrement
}

func sameColumns(a, b []string) bool {
	return len(a) > 0 && len(a) == len(b) && !slices.ContainsFunc(a, func(name string) bool { return !slices.Contains(b, name) })
}

// needed reports whether the load cannot do without an index: a foreign key
// refers to it, or an auto-increment column has no other.
func (l *loosener) needed(table *schema.Table, index *schema.Index) bool {
	first := index.Parts[0].Column
	return isAutoIncrement(table, first) && slices.Index(table.PrimaryKey, first) != 0 ||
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
		!slices.ContainsFunc(table.PrimaryKey, func(name string) bool { return isAutoIncrement(table, name) }) &&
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

// earlyObjects leaves out the new objects that read rows or act on them, and
// the new ones that need those, unless something that stays needs them.
func earlyObjects(from, to *schema.Schema) []schema.Object {
	old, ordered := from.ObjectsByID(), to.ObjectsInOrder()
	late, lateNames := map[*schema.Object]bool{}, map[schema.Name]bool{}
	for _, object := range ordered {
		switch {
		case old[object.ID()] != nil:
		case object.Table != "" && object.Kind != schema.Partition, object.Kind == schema.Event:
			late[object] = true
		case object.Kind == schema.View || object.Kind == schema.MaterializedView ||
			object.Kind == schema.VirtualTable && len(object.DependsOn) > 0 ||
			slices.ContainsFunc(object.DependsOn, func(name schema.Name) bool { return lateNames[name] }):
			late[object], lateNames[object.ID().Name] = true, true
		}
	}
	needed := map[schema.Name]bool{}
	var early []schema.Object
	for _, object := range slices.Backward(ordered) {
		if late[object] && (object.Table != "" || !needed[object.ID().Name]) {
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
		for n := range before.Columns {
			if column := before.Columns[n].Clone(); table.Column(column.Name) == nil && column.Generated == "" {
				column.Nullable, column.AutoIncrement = true, false
				table.Columns = append(table.Columns, column)
			}
		}
	}
	loose.Tables = append(loose.Tables, dropped...)
}
