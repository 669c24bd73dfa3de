package sqlite

import (
	"cmp"
	"slices"
	"strings"

	"github.com/schemactl/schemactl/schema"
)

// sameTable reports whether a table is the stored one, word for word.
func sameTable(table, old *schema.Table) bool {
	for i := range min(len(table.Columns), len(old.Columns)) {
		if a, b := &table.Columns[i], &old.Columns[i]; a.Name != b.Name || a.Differences(b) != 0 || a.DefaultNative != b.DefaultNative {
			return false
		}
	}
	return len(table.Columns) == len(old.Columns) && table.Comment == "" && table.Options == old.Options &&
		table.SamePrimaryKey(old) && table.PrimaryKeyName == old.PrimaryKeyName &&
		sameItems(table.Indexes, old.Indexes, (*schema.Index).Equal) && sameItems(table.Checks, old.Checks, (*schema.Check).Equal) &&
		sameItems(table.ForeignKeys, old.ForeignKeys, (*schema.ForeignKey).Equal)
}

func sameItems[T any](items, stored []T, equal func(a, b *T) bool) bool {
	for i := range items {
		found := false
		for s := 0; s < len(stored) && !found; s++ {
			found = equal(&items[i], &stored[s])
		}
		if !found {
			return false
		}
	}
	return len(items) == len(stored)
}

// adoptWords gives a table the stored one's words wherever they say the same.
func adoptWords(table, old *schema.Table) {
	adopt := func(sql *string, stored string) {
		if equivalent(*sql, stored) {
			*sql = stored
		}
	}
	adoptName := func(name *string, stored string) {
		if sameName(*name, stored) {
			*name = stored
		}
	}
	for i := range table.Columns {
		column := &table.Columns[i]
		if stored := old.Column(column.Name); stored != nil {
			adopt(&column.Generated, stored.Generated)
			if column.Type.Kind == stored.Type.Kind && column.Generated == "" && sameDefault(column.Default, stored.Default, column.Type) {
				column.Default, column.DefaultNative = stored.Default, stored.DefaultNative
			}
			// A key that counts is NOT NULL whether or not it says so.
			own, other := column.Options.SQLite.Get(), stored.Options.SQLite.Get()
			own.NotNull = other.NotNull
			if column.AutoIncrement && stored.AutoIncrement && column.Numbering == stored.Numbering && own == other {
				column.Options = stored.Options
			}
		}
	}
	if slices.Equal(table.PrimaryKey, old.PrimaryKey) {
		adoptName(&table.PrimaryKeyName, old.PrimaryKeyName)
	}
	adoptEach(table.Checks, old.Checks, (*schema.Check).Equal, func(check, stored *schema.Check) {
		adopt(&check.Expression, stored.Expression)
		adoptName(&check.Name, stored.Name)
	})
	adoptEach(table.ForeignKeys, old.ForeignKeys, (*schema.ForeignKey).Equal, func(key, stored *schema.ForeignKey) {
		adoptName(&key.Name, stored.Name)
	})
	adoptEach(table.Indexes, old.Indexes, (*schema.Index).Equal, func(index, stored *schema.Index) {
		adopt(&index.Where, stored.Where)
		for p := range min(len(index.Parts), len(stored.Parts)) {
			adopt(&index.Parts[p].Expression, stored.Parts[p].Expression)
		}
		adoptName(&index.Name, stored.Name)
	})
}

// adoptEach replaces each item with a stored one that it equals once reworded.
// A stored item serves once, and first of all an item that equals it as it is.
func adoptEach[T any](items, stored []T, equal func(a, b *T) bool, reword func(item, stored *T)) {
	settled, used := make([]bool, len(items)), make([]bool, len(stored))
	for _, rewording := range []bool{false, true} {
		for i := range items {
			for s := 0; s < len(stored) && !settled[i]; s++ {
				if used[s] {
					continue
				}
				candidate := items[i]
				if rewording {
					reword(&candidate, &stored[s])
				}
				if equal(&candidate, &stored[s]) {
					items[i], settled[i], used[s] = candidate, true, true
				}
			}
		}
	}
}

// nameIndexes gives every index a name that no other index, table or view has.
// One that is stored keeps its own, and the rest are named in the tables' order,
// so that each run arrives at the same names.
func nameIndexes(s *schema.Schema, stored map[string]*schema.Table) {
	taken := namespace{}
	for i := range s.Tables {
		taken[fold(s.Tables[i].Name)] = true
	}
	for _, object := range s.Objects {
		if isRelation(&object) {
			taken[fold(object.Name)] = true
		}
	}
	type pending struct {
		table string
		index *schema.Index
	}
	var unsettled []pending
	for i := range s.Tables {
		table, old := &s.Tables[i], cmp.Or(stored[fold(s.Tables[i].Name)], &schema.Table{})
		for x := range table.Indexes {
			switch index := &table.Indexes[x]; {
			case index.Constraint:
			case !taken[fold(index.Name)] && slices.ContainsFunc(old.Indexes, func(x schema.Index) bool { return !x.Constraint && x.Name == index.Name }):
				taken[fold(index.Name)] = true
			default:
				unsettled = append(unsettled, pending{table.Name, index})
			}
		}
	}
	slices.SortStableFunc(unsettled, func(a, b pending) int { return strings.Compare(a.table, b.table) })
	// Names that can be had as they are go first, so that no made-up name takes one.
	unsettled = slices.DeleteFunc(unsettled, func(p pending) bool {
		name := p.index.Name
		return name != "" && !isReserved(name) && !taken[fold(name)] && taken.claim(name) == name
	})
	for _, p := range unsettled {
		name := cmp.Or(p.index.Name, strings.Join(append(p.index.Columns(), "idx"), "_"))
		p.index.Name = taken.claim(p.table + "_" + name)
	}
}
