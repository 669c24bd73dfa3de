package reconcile

import (
	"cmp"
	"slices"

	"github.com/schemactl/schemactl/dialect"
	"github.com/schemactl/schemactl/schema"
)

// filled is what [fill] found.
type filled struct {
	// declaredTables counts the source's tables, which lead the schema's list.
	declaredTables int
	extras         []Extra
}

// fill completes the source's schema from the target's: what it did not state,
// and the tables, columns and objects that only the target has.
func fill(to, from *schema.Schema, rules rules) filled {
	k := &keeper{rules: rules}
	stored, declared := from.TablesByName(), to.TablesByName()
	for i := range to.Tables {
		table := &to.Tables[i]
		before := stored[table.ID()]
		if before != nil {
			k.fillTable(table, before)
		}
		if before == nil || !slices.Equal(table.PrimaryKey, before.PrimaryKey) {
			requireKey(table, rules.otherSpelling)
		}
	}
	dropped := map[schema.Name]bool{}
	var kept []schema.Table
	for i := range from.Tables {
		table := &from.Tables[i]
		if declared[table.ID()] != nil {
			continue
		}
		selected := k.scope.hasTable(table.ID()) && !IsBookkeeping(table.Name)
		if k.keeps(schema.DropTable{Table: table}, selected, !to.Unstated.Has(schema.Tables)) {
			kept = append(kept, table.Clone())
		} else {
			dropped[table.ID()] = true
		}
	}
	declaredTables := len(to.Tables)
	to.Tables = append(to.Tables, kept...)
	k.fillObjects(to, from, dropped)
	to.Unmanaged = slices.DeleteFunc(slices.Clone(from.Unmanaged), func(u schema.Unmanaged) bool { return dropped[u.Table] })
	return filled{declaredTables: declaredTables, extras: k.extras}
}

func (k *keeper) fillObjects(to, from *schema.Schema, droppedTables map[schema.Name]bool) {
	declared := to.ObjectsByID()
	managed := managedPrivileges(to, k.Options)
	var kept []schema.Object
	for i := range from.Objects {
		object := &from.Objects[i]
		selected := func() bool { return object.Kind != schema.Setting && k.scope.hasObject(object) }
		switch same := declared[object.ID()]; {
		case same != nil:
			if k.otherSpelling {
				same.Comment = cmp.Or(same.Comment, object.Comment)
			}
		case droppedTables[schema.Name{Namespace: object.Namespace, Name: object.Table}]:
		case object.IsPrivilege() && (!managed[object.Kind] || declared[withoutCreator(object.ID())] != nil):
			kept = append(kept, *object)
		case k.keeps(schema.DropObject{Object: object}, selected(), !to.Unstated.Has(schema.Objects)):
			kept = append(kept, *object)
		}
	}
	to.Objects = append(to.Objects, kept...)
	dropStrayPrivileges(to, from)
}

// keepStoredSettings gives a schema the target's settings in place of the source's,
// unless the target ends with nothing more than the source has. A setting
// describes the whole database, and an old backup must not lower its version.
func keepStoredSettings(to, from *schema.Schema, filled filled, extras []Extra) {
	isOwn := func(t schema.Table) bool { return !IsBookkeeping(t.Name) && !dialect.IsMemo(t.ID()) }
	if len(extras) == 0 && !slices.ContainsFunc(to.Tables[filled.declaredTables:], isOwn) {
		return
	}
	to.Objects = slices.DeleteFunc(to.Objects, func(o schema.Object) bool { return o.Kind == schema.Setting })
	for _, object := range from.Objects {
		if object.Kind == schema.Setting {
			to.Objects = append(to.Objects, object)
		}
	}
}

// requireKey makes a new primary key NOT NULL, unless the source is a database
// of this engine that has it otherwise.
func requireKey(table *schema.Table, otherSpelling bool) {
	for _, name := range table.PrimaryKey {
		if column := table.Column(name); column != nil && (otherSpelling || column.Unstated.Has(schema.Nullability)) {
			column.Nullable = false
		}
	}
}

func (k *keeper) fillTable(table, before *schema.Table) {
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
	k.fillColumns(table, before)
	k.fillPrimaryKey(table, before)
}

func (k *keeper) fillPrimaryKey(table, before *schema.Table) {
	keepKey := table.Unstated.Has(schema.PrimaryKey)
	if !keepKey && len(table.PrimaryKey) == 0 && len(before.PrimaryKey) > 0 {
		keyless := &schema.Table{Namespace: table.Namespace, Name: table.Name}
		drop := schema.ModifyPrimaryKey{InTable: schema.InTable{Old: before, New: keyless}}
		keepKey = k.keeps(drop, !k.scope.isAnotherTenants(table.ID()), true)
		for _, name := range before.PrimaryKey {
			if column := table.Column(name); keepKey && column != nil {
				column.Take(schema.Nullability|schema.AutoIncrement, before.Column(name))
			}
		}
	}
	if keepKey {
		table.PrimaryKey = slices.Clone(before.PrimaryKey)
	}
	if !slices.Equal(table.PrimaryKey, before.PrimaryKey) {
		return
	}
	if table.PrimaryKeyName == "" || !k.Prune {
		table.PrimaryKeyName = before.PrimaryKeyName
	}
	if table.HasPlainPrimaryKey() && (keepKey || k.otherSpelling || k.Filter.excludesPart(table.ID(), keyOptions)) {
		table.PrimaryKeyDetail = before.PrimaryKeyDetail.Clone()
	}
}

// hasSameColumnNames is true of most tables in most runs, which then need no search for their columns.
func hasSameColumnNames(table, before *schema.Table) bool {
	if len(table.Columns) != len(before.Columns) {
		return false
	}
	for i := range table.Columns {
		if table.Columns[i].Name != before.Columns[i].Name {
			return false
		}
	}
	return true
}

func (k *keeper) fillColumns(table, before *schema.Table) {
	if hasSameColumnNames(table, before) {
		for i := range table.Columns {
			k.fillColumn(table, &table.Columns[i], &before.Columns[i])
		}
		return
	}
	declared := make(map[string]*schema.Column, len(table.Columns))
	for i := range table.Columns {
		declared[table.Columns[i].Name] = &table.Columns[i]
	}
	inStoredOrder := make([]schema.Column, 0, max(len(table.Columns), len(before.Columns)))
	for i := range before.Columns {
		stored := &before.Columns[i]
		if column := declared[stored.Name]; column != nil {
			k.fillColumn(table, column, stored)
			inStoredOrder = append(inStoredOrder, *column)
			delete(declared, stored.Name)
			continue
		}
		drop := schema.DropColumn{InTable: schema.InTable{Old: before, New: before}, Column: stored}
		if k.keeps(drop, k.scope.hasColumn(before, stored.Name), !table.Unstated.Has(schema.Columns)) {
			inStoredOrder = append(inStoredOrder, stored.Clone())
		}
	}
	switch placed := k.engine.OrdersColumns && !table.Unstated.Has(schema.Columns); {
	case placed && !k.otherSpelling:
		table.Columns = interleave(table.Columns, inStoredOrder)
	case placed:
		table.Columns = interleave(inStoredOrder, table.Columns)
	default:
		added := slices.DeleteFunc(table.Columns, func(c schema.Column) bool { return declared[c.Name] == nil })
		table.Columns = slices.Concat(inStoredOrder, added)
	}
}

// interleave adds to columns each of others that it lacks, after the one that it follows there.
func interleave(columns, others []schema.Column) []schema.Column {
	next := 0
	for _, other := range others {
		at := next
		if at == len(columns) || columns[at].Name != other.Name {
			at = slices.IndexFunc(columns, func(c schema.Column) bool { return c.Name == other.Name })
		}
		if at < 0 {
			at = next
			columns = slices.Insert(columns, at, other)
		}
		next = at + 1
	}
	return columns
}

func (r rules) fillColumn(table *schema.Table, column, stored *schema.Column) {
	unstated := column.Unstated
	if wider, ok := r.Widened[Part{table.ID(), column.Name}]; ok {
		column.Type = wider
		unstated &^= schema.DataType
	}
	if r.otherSpelling && column.Type.Native == "" && column.Type.Like(stored.Type) {
		unstated |= schema.DataType
	}
	if r.otherSpelling && column.Numbering == "" && column.AutoIncrement == stored.AutoIncrement {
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
