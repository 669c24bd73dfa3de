package sync

import (
	"cmp"
	"slices"

	"github.com/schemactl/schemactl/schema"
)

// keeps decides about something that only the target has, and lists it if it
// stays. What the filter leaves out stays unlisted.
func (c *comparison) keeps(drop schema.Change, selected, statable bool) bool {
	if selected && statable && c.options.Prune {
		return false
	}
	if selected {
		c.extras = append(c.extras, Extra{Drop: drop, Drift: statable})
	}
	return true
}

// fill completes the source's schema from the target's: what it did not state,
// and the tables, columns and objects that only the target has.
func (c *comparison) fill() {
	from, declared := c.from.TablesByName(), c.to.TablesByName()
	for i := range c.to.Tables {
		table := &c.to.Tables[i]
		before := from[table.ID()]
		if before != nil {
			c.fillTable(table, before)
		}
		if before == nil || !slices.Equal(table.PrimaryKey, before.PrimaryKey) {
			c.requireKey(table)
		}
	}
	dropped := map[schema.Name]bool{}
	var kept []schema.Table
	for i := range c.from.Tables {
		table := &c.from.Tables[i]
		if declared[table.ID()] != nil {
			continue
		}
		selected := c.filter.hasTable(table.ID()) && table.Name != ProgressTable
		if c.keeps(schema.DropTable{Table: table}, selected, !c.to.Unstated.Has(schema.Tables)) {
			kept = append(kept, table.Clone())
		} else {
			dropped[table.ID()] = true
		}
	}
	c.declaredTables = len(c.to.Tables)
	c.to.Tables = append(c.to.Tables, kept...)
	c.fillObjects(dropped)
	c.to.Unmanaged = slices.DeleteFunc(slices.Clone(c.from.Unmanaged), func(u schema.Unmanaged) bool { return dropped[u.Table] })
}

func (c *comparison) fillObjects(droppedTables map[schema.Name]bool) {
	declared := c.to.ObjectsByID()
	var kept []schema.Object
	for i := range c.from.Objects {
		object := &c.from.Objects[i]
		if same := declared[object.ID()]; same != nil {
			if c.otherSpelling {
				same.Comment = cmp.Or(same.Comment, object.Comment)
			}
		} else if !droppedTables[schema.Name{Namespace: object.Namespace, Name: object.Table}] &&
			c.keeps(schema.DropObject{Object: object}, c.filter.hasObject(object), !c.to.Unstated.Has(schema.Objects)) {
			kept = append(kept, *object)
		}
	}
	c.to.Objects = append(c.to.Objects, kept...)
}

// requireKey makes a new primary key NOT NULL, unless the source is a database
// of this engine that has it otherwise.
func (c *comparison) requireKey(table *schema.Table) {
	for _, name := range table.PrimaryKey {
		if column := table.Column(name); column != nil && (c.otherSpelling || column.Unstated.Has(schema.Nullability)) {
			column.Nullable = false
		}
	}
}

func (c *comparison) fillTable(table, before *schema.Table) {
	in := schema.InTable{Old: before, New: before}
	if table.Unstated.Has(schema.Comment) {
		table.Comment = before.Comment
	}
	stated := table.Options
	if table.Unstated.Has(schema.EngineOptions) {
		table.Options = before.Options
		if stated.Charset != "" || stated.Collation != "" {
			table.Options.Charset, table.Options.Collation = stated.Charset, stated.Collation
		}
	}
	c.fillColumns(table, in)

	keepKey := table.Unstated.Has(schema.PrimaryKey)
	if !keepKey && len(table.PrimaryKey) == 0 && len(before.PrimaryKey) > 0 {
		keepKey = c.keeps(schema.ModifyPrimaryKey{InTable: schema.InTable{Old: before, New: &schema.Table{Namespace: table.Namespace, Name: table.Name}}}, true, true)
		for _, name := range before.PrimaryKey {
			if column := table.Column(name); keepKey && column != nil {
				column.Take(schema.Nullability|schema.AutoIncrement, before.Column(name))
			}
		}
	}
	if keepKey {
		table.PrimaryKey = slices.Clone(before.PrimaryKey)
	}
	if slices.Equal(table.PrimaryKey, before.PrimaryKey) {
		if table.PrimaryKeyName == "" || !c.options.Prune {
			table.PrimaryKeyName = before.PrimaryKeyName
		}
		if (keepKey || c.otherSpelling) && table.HasPlainPrimaryKey() {
			table.PrimaryKeyDetail = before.PrimaryKeyDetail.Clone()
		}
	}
}

// fillColumns keeps the stored order, with the new columns last.
func (c *comparison) fillColumns(table *schema.Table, in schema.InTable) {
	declared := make(map[string]*schema.Column, len(table.Columns))
	for i := range table.Columns {
		declared[table.Columns[i].Name] = &table.Columns[i]
	}
	columns := make([]schema.Column, 0, max(len(table.Columns), len(in.Old.Columns)))
	for i := range in.Old.Columns {
		stored := &in.Old.Columns[i]
		if column := declared[stored.Name]; column != nil {
			c.fillColumn(table, column, stored)
			columns = append(columns, *column)
			delete(declared, stored.Name)
		} else if c.keeps(schema.DropColumn{InTable: in, Column: stored}, c.filter.hasColumn(in.Old, stored.Name), !table.Unstated.Has(schema.Columns)) {
			columns = append(columns, stored.Clone())
		}
	}
	for i := range table.Columns {
		if column := &table.Columns[i]; declared[column.Name] != nil {
			columns = append(columns, *column)
		}
	}
	table.Columns = columns
}

func (c *comparison) fillColumn(table *schema.Table, column, stored *schema.Column) {
	unstated := column.Unstated
	if wider, ok := c.widened[child{table.ID(), column.Name}]; ok {
		column.Type, unstated = wider, unstated&^schema.DataType
	}
	if c.otherSpelling && column.Type.Native == "" && column.Type.Like(stored.Type) {
		unstated |= schema.DataType
	}
	if c.otherSpelling && column.Numbering == "" && column.AutoIncrement == stored.AutoIncrement {
		unstated |= schema.AutoIncrement
	}
	// What the source does state rules out what cannot go with it.
	if !unstated.Has(schema.DataType) && !column.Type.Kind.IsInteger() {
		unstated &^= schema.AutoIncrement
	}
	if !unstated.Has(schema.DataType) && !column.Type.Kind.IsText() && column.Type.Kind != stored.Type.Kind {
		unstated &^= schema.Collation
	}
	if column.Generated != "" || column.AutoIncrement && !stored.AutoIncrement && !unstated.Has(schema.AutoIncrement) {
		unstated &^= schema.DefaultValue
	}
	if !unstated.Has(schema.AutoIncrement) && !column.AutoIncrement && stored.AutoIncrement {
		unstated &^= schema.EngineOptions
	}
	column.Take(unstated, stored)
}

// pairParts matches a table's indexes, foreign keys or checks with the stored
// ones, by name and otherwise by what they do. It returns the positions of the
// stored ones that match nothing. Only the stated names count as the source's.
func pairParts[T any](c *comparison, kind partKind[T], table, before *schema.Table, stated func(name string) bool) (unmatched []int) {
	parts, stored := *kind.of(table), *kind.of(before)
	paired, taken := make([]bool, len(parts)), make([]bool, len(stored))
	pair := func(matches func(part, old *T) bool) {
		for p := range parts {
			for s := range stored {
				part, old := &parts[p], &stored[s]
				if paired[p] || taken[s] || !matches(part, old) {
					continue
				}
				paired[p], taken[s] = true, true
				if name := kind.name(part); !stated(*name) || !c.options.Prune || c.sameName(*name, *kind.name(old)) {
					*name = *kind.name(old)
				}
				kind.inherit(part, old, c.otherSpelling)
			}
		}
	}
	pair(kind.equal)
	pair(func(part, old *T) bool {
		return stated(*kind.name(part)) && c.sameName(*kind.name(part), *kind.name(old))
	})
	pair(kind.like)
	for s := range stored {
		if !taken[s] {
			unmatched = append(unmatched, s)
		}
	}
	return unmatched
}

// keepParts adds the indexes, foreign keys or checks that only the target has,
// and reports whether there were any. It follows the first Normalize, since only
// the engine can tell that two expressions are one.
func keepParts[T any](c *comparison, kind partKind[T], table, before *schema.Table) (added bool) {
	stated := func(name string) bool { return c.statedNames[child{table.ID(), name}] }
	unmatched := pairParts(c, kind, table, before, stated)
	if len(unmatched) == 0 {
		return false
	}
	dropped := slices.DeleteFunc(before.ColumnNames(), func(name string) bool { return table.Column(name) != nil })
	copied := before.Clone()
	parts := kind.of(table)
	for _, at := range unmatched {
		old := &(*kind.of(before))[at]
		name := *kind.name(old)
		selected := c.filter.hasChild(table.ID(), childName(name, kind.noun, at)) && !c.leftBehind[child{table.ID(), name}] &&
			!kind.uses(old, c.to.Engine, c.unselectedColumns(before))
		if selected && kind.uses(old, c.to.Engine, dropped) ||
			!c.keeps(kind.drop(schema.InTable{Old: before, New: before}, old), selected, !table.Unstated.Has(kind.aspect)) {
			continue
		}
		for p := range *parts {
			if generated := kind.name(&(*parts)[p]); *generated == name {
				*generated = "" // the engine names it again, now that it sees the clash
			}
		}
		*parts, added = append(*parts, (*kind.of(&copied))[at]), true
	}
	return added
}

func (c *comparison) unselectedColumns(table *schema.Table) []string {
	if c.filter.isEmpty() {
		return nil
	}
	return slices.DeleteFunc(table.ColumnNames(), func(name string) bool { return c.filter.hasColumn(table, name) })
}

// noteNames records which names are the source's own, and pairs what it can
// before the engine makes up the rest.
func noteNames[T any](c *comparison, kind partKind[T], table, before *schema.Table) {
	pairParts(c, kind, table, before, func(name string) bool { return name != "" })
	for _, part := range *kind.of(table) {
		if name := *kind.name(&part); name != "" {
			c.statedNames[child{table.ID(), name}] = true
		}
	}
}

// forgetChanceNames keeps a foreign key from replacing a stored one whose name it
// shares only because the engine counts them. A prune would drop that one anyway.
func (c *comparison) forgetChanceNames(table, before *schema.Table) {
	if c.options.Prune || c.engine.NumberedKeys == nil {
		return
	}
	for i := range table.ForeignKeys {
		key := &table.ForeignKeys[i]
		clashes := func(old schema.ForeignKey) bool { return c.sameName(old.Name, key.Name) && !key.Like(&old) }
		if c.engine.NumberedKeys.MatchString(key.Name) && slices.ContainsFunc(before.ForeignKeys, clashes) {
			key.Name = ""
		}
	}
}
