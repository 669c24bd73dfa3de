package schema

import "strings"

// Rewriter replaces a column's name within a piece of SQL.
type Rewriter func(sql, oldName, newName string) string

// ApplyRenames returns from as it would be after the renames that to declares,
// and those renames. One is due while from has the old name and lacks the new
// one, so a declaration can stay in place once it is applied. Expressions
// follow only if there is a rewriter. With nothing due, from itself is returned.
func ApplyRenames(from, to *Schema, rewrite Rewriter) (*Schema, []Change) {
	var changes []Change
	renamed, tables := from, from.TablesByName()
	own := func() {
		if renamed == from {
			renamed = from.Clone()
			tables = renamed.TablesByName()
		}
	}
	for i := range to.Tables {
		table := &to.Tables[i]
		old := Name{Namespace: table.Namespace, Name: table.RenamedFrom}
		if table.RenamedFrom != "" && tables[old] != nil && tables[table.ID()] == nil {
			own()
			renamed.RenameTable(old, table.Name)
			tables[table.ID()] = tables[old]
			delete(tables, old)
			changes = append(changes, RenameTable{From: old, To: table.ID()})
		}
	}
	for _, object := range to.Objects {
		old := Name{Namespace: object.Namespace, Name: object.RenamedFrom}
		if object.RenamedFrom != "" && renamed.Partition(old) != nil && renamed.Partition(object.ID().Name) == nil {
			own()
			partition := renamed.Partition(old)
			if rewrite != nil {
				partition.Definition = rewrite(partition.Definition, old.Name, object.Name)
			}
			renamed.RenameTable(old, object.Name)
			changes = append(changes, RenameTable{From: old, To: object.ID().Name})
		}
	}
	for i := range to.Tables {
		table := &to.Tables[i]
		for c := range table.Columns {
			column := &table.Columns[c]
			if column.RenamedFrom == "" {
				continue
			}
			stored := tables[table.ID()]
			if stored != nil && stored.Column(column.RenamedFrom) != nil && stored.Column(column.Name) == nil {
				own()
				renamed.RenameColumn(table.ID(), column.RenamedFrom, column.Name, rewrite)
				changes = append(changes, RenameColumn{Table: table.ID(), From: column.RenamedFrom, To: column.Name})
			}
		}
	}
	return renamed, changes
}

// RenameTable renames a table, or a partition, and the references to it. The definitions of
// objects are left as they are.
func (s *Schema) RenameTable(old Name, name string) {
	follow := func(reference *Name) {
		if *reference == old {
			reference.Name = name
		}
	}
	for i := range s.Tables {
		table := &s.Tables[i]
		if table.ID() == old {
			table.Name = name
		}
		for k := range table.ForeignKeys {
			follow(&table.ForeignKeys[k].Parent)
		}
	}
	for i := range s.Objects {
		object := &s.Objects[i]
		if object.Namespace == old.Namespace && object.Table == old.Name {
			object.Table = name
		}
		if object.Kind == Partition && object.ID().Name == old {
			object.Name = name
		}
		for d := range object.DependsOn {
			follow(&object.DependsOn[d])
		}
	}
	for i := range s.Unmanaged {
		follow(&s.Unmanaged[i].Table)
	}
}

// RenameColumn renames a column and the references to it. Expressions follow
// only if there is a rewriter; the definitions of objects never do.
func (s *Schema) RenameColumn(tableName Name, old, name string, rewrite Rewriter) {
	for i := range s.Tables {
		table := &s.Tables[i]
		for k := range table.ForeignKeys {
			if key := &table.ForeignKeys[k]; key.Parent == tableName {
				replaceName(key.ParentColumns, old, name)
			}
		}
		if table.ID() == tableName {
			table.renameColumn(old, name, rewrite)
		}
	}
	for i := range s.Objects {
		object := &s.Objects[i]
		privilege, column, found := strings.Cut(object.Arguments, "(")
		if found && rewrite != nil && object.IsPrivilege() && object.Table != "" && object.GrantedOn() == tableName {
			object.Arguments = privilege + rewrite("("+column, old, name)
		}
	}
}

func (t *Table) renameColumn(old, name string, rewrite Rewriter) {
	if column := t.Column(old); column != nil {
		column.Name = name
	}
	replaceName(t.PrimaryKey, old, name)
	replaceName(t.PrimaryKeyDetail.Include, old, name)
	for i := range t.ForeignKeys {
		replaceName(t.ForeignKeys[i].Columns, old, name)
		replaceName(t.ForeignKeys[i].SetColumns, old, name)
	}
	for i := range t.Indexes {
		index := &t.Indexes[i]
		replaceName(index.Include, old, name)
		for p := range index.Parts {
			if index.Parts[p].Column == old {
				index.Parts[p].Column = name
			}
		}
	}
	if rewrite != nil {
		for _, sql := range t.Expressions() {
			*sql = rewrite(*sql, old, name)
		}
	}
}

func replaceName(names []string, old, name string) {
	for i := range names {
		if names[i] == old {
			names[i] = name
		}
	}
}
