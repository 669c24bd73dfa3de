package schema

import "slices"

// Diff lists the changes that turn one schema into another: renames first,
// then the tables in the order of the new schema, dropped tables, and objects.
//
// It compares exactly. To compare in a database's own terms, where `(5)` and
// `5` are one default, use the sync package.
func Diff(from, to *Schema) []Change {
	from, changes := ApplyRenames(from, to, nil)
	old, kept := from.TablesByName(), to.TablesByName()
	for i := range to.Tables {
		table := &to.Tables[i]
		if before := old[table.ID()]; before != nil {
			changes = diffTable(changes, InTable{Old: before, New: table})
		} else {
			changes = append(changes, AddTable{table})
		}
	}
	for i := range from.Tables {
		if table := &from.Tables[i]; kept[table.ID()] == nil {
			changes = append(changes, DropTable{table})
		}
	}
	return diffObjects(changes, from, to)
}

func diffTable(changes []Change, in InTable) []Change {
	old, table := in.Old, in.New
	for i := range table.Columns {
		column := &table.Columns[i]
		if before := old.columnNear(i, column.Name); before == nil {
			changes = append(changes, AddColumn{in, column})
		} else if changed := before.Differences(column); changed != 0 {
			changes = append(changes, ModifyColumn{in, before, column, changed})
		}
	}
	for i := range old.Columns {
		if column := &old.Columns[i]; table.columnNear(i, column.Name) == nil {
			changes = append(changes, DropColumn{in, column})
		}
	}
	if !old.SamePrimaryKey(table) || old.PrimaryKeyName != table.PrimaryKeyName {
		changes = append(changes, ModifyPrimaryKey{in})
	}
	for _, index := range onlyIn(old.Indexes, table.Indexes, (*Index).Equal) {
		changes = append(changes, DropIndex{in, index})
	}
	for _, index := range onlyIn(table.Indexes, old.Indexes, (*Index).Equal) {
		changes = append(changes, AddIndex{in, index})
	}
	for _, key := range onlyIn(old.ForeignKeys, table.ForeignKeys, (*ForeignKey).Equal) {
		changes = append(changes, DropForeignKey{in, key})
	}
	for _, key := range onlyIn(table.ForeignKeys, old.ForeignKeys, (*ForeignKey).Equal) {
		changes = append(changes, AddForeignKey{in, key})
	}
	for _, check := range onlyIn(old.Checks, table.Checks, (*Check).Equal) {
		changes = append(changes, DropCheck{in, check})
	}
	for _, check := range onlyIn(table.Checks, old.Checks, (*Check).Equal) {
		changes = append(changes, AddCheck{in, check})
	}
	if changed := Comment.when(old.Comment != table.Comment) | EngineOptions.when(old.Options != table.Options); changed != 0 {
		changes = append(changes, ModifyTable{in, changed})
	}
	return changes
}

// Reorders lists the tables whose shared columns are in another order. [Diff] leaves
// that out, since most engines cannot change it. from must have its renames applied.
func Reorders(from, to *Schema) []Change {
	var changes []Change
	old := from.TablesByName()
	for i := range to.Tables {
		table := &to.Tables[i]
		if before := old[table.ID()]; before != nil && !slices.Equal(sharedColumns(before, table), sharedColumns(table, before)) {
			changes = append(changes, ReorderColumns{InTable{Old: before, New: table}})
		}
	}
	return changes
}

func sharedColumns(table, other *Table) []string {
	shared := make([]string, 0, len(table.Columns))
	for i := range table.Columns {
		if name := table.Columns[i].Name; other.columnNear(i, name) != nil {
			shared = append(shared, name)
		}
	}
	return shared
}

// columnNear tries the likely position first, which keeps wide tables linear.
func (t *Table) columnNear(position int, name string) *Column {
	if position < len(t.Columns) && t.Columns[position].Name == name {
		return &t.Columns[position]
	}
	return t.Column(name)
}

func onlyIn[T any](items, others []T, equal func(a, b *T) bool) []*T {
	var only []*T
	for i := range items {
		if find(others, func(other *T) bool { return equal(&items[i], other) }) == nil {
			only = append(only, &items[i])
		}
	}
	return only
}

// diffObjects drops dependents first and creates them last.
func diffObjects(changes []Change, from, to *Schema) []Change {
	old, kept := from.ObjectsByID(), to.ObjectsByID()
	for _, object := range slices.Backward(from.ObjectsInOrder()) {
		if kept[object.ID()] == nil {
			changes = append(changes, DropObject{object})
		}
	}
	for _, object := range to.ObjectsInOrder() {
		if before := old[object.ID()]; before == nil {
			changes = append(changes, AddObject{object})
		} else if before.Definition != object.Definition || before.Comment != object.Comment {
			changes = append(changes, ModifyObject{before, object})
		}
	}
	return changes
}
