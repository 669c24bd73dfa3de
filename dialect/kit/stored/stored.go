// Package stored keeps the stored spelling. Wherever a wanted table says in other words what the stored one says, it takes the stored
// words, so that a diff finds no change there.
package stored

import (
	"slices"

	"github.com/schemactl/schemactl/schema"
)

// Same reports whether two different spellings mean the same to an engine.
type Same func(wanted, stored string) bool

// Keep replaces the wanted words with the stored ones if they mean the same, and reports whether the two are then equal.
// A nil Same allows no other spelling.
func (same Same) Keep(wanted *string, stored string) bool {
	if *wanted != stored && *wanted != "" && stored != "" && same != nil && same(*wanted, stored) {
		*wanted = stored
	}
	return *wanted == stored
}

// Rules is an engine's judgement of what says the same.
type Rules struct {
	Expression Same
	// Name is for the names of indexes and constraints.
	Name Same
	// LendsNames is set if an index or constraint with no name takes that of the stored one that is like it.
	LendsNames bool

	// These, where set, keep the stored spelling of the engine's own options. They are tried on a copy of the wanted item, which is
	// discarded unless it then is like the stored one.
	Index      func(wanted, stored *schema.Index)
	ForeignKey func(wanted, stored *schema.ForeignKey)
	Check      func(wanted, stored *schema.Check)
}

// KeepSpelling gives a table the stored one's words for its generated columns, primary key's name, indexes, foreign keys and checks.
// Types and defaults are left to the engine.
func (r Rules) KeepSpelling(table, stored *schema.Table) {
	for i := range table.Columns {
		column := &table.Columns[i]
		if column.Generated == "" {
			continue
		}
		before := stored.Column(column.Name)
		if before == nil {
			before = stored.Column(column.RenamedFrom)
		}
		if before != nil {
			r.Expression.Keep(&column.Generated, before.Generated)
		}
	}
	if slices.Equal(table.PrimaryKey, stored.PrimaryKey) {
		r.keepName(&table.PrimaryKeyName, stored.PrimaryKeyName)
	}
	pair(r, table.Indexes, stored.Indexes, kind[schema.Index]{
		name: func(index *schema.Index) *string { return &index.Name }, equal: (*schema.Index).Equal, keep: r.keepIndex,
	})
	pair(r, table.ForeignKeys, stored.ForeignKeys, kind[schema.ForeignKey]{
		name: func(key *schema.ForeignKey) *string { return &key.Name }, equal: (*schema.ForeignKey).Equal, keep: r.keepForeignKey,
	})
	pair(r, table.Checks, stored.Checks, kind[schema.Check]{
		name: func(check *schema.Check) *string { return &check.Name }, equal: (*schema.Check).Equal, keep: r.keepCheck,
	})
}

func (r Rules) keepName(name *string, stored string) {
	if *name == "" && r.LendsNames {
		*name = stored
	}
	r.Name.Keep(name, stored)
}

func (r Rules) keepIndex(index, stored *schema.Index) bool {
	if index.Type != stored.Type || index.Method != stored.Method || len(index.Parts) != len(stored.Parts) {
		return false
	}
	*index = index.Clone()
	r.Expression.Keep(&index.Where, stored.Where)
	for i := range index.Parts {
		r.Expression.Keep(&index.Parts[i].Expression, stored.Parts[i].Expression)
	}
	if r.Index != nil {
		r.Index(index, stored)
	}
	return index.Like(stored)
}

func (r Rules) keepForeignKey(key, stored *schema.ForeignKey) bool {
	if r.ForeignKey != nil {
		*key = key.Clone()
		r.ForeignKey(key, stored)
	}
	return key.Like(stored)
}

func (r Rules) keepCheck(check, stored *schema.Check) bool {
	r.Expression.Keep(&check.Expression, stored.Expression)
	if r.Check != nil {
		r.Check(check, stored)
	}
	return check.Like(stored)
}

// kind is what pair needs to know of indexes, of foreign keys or of checks.
type kind[T any] struct {
	name  func(*T) *string
	equal func(a, b *T) bool
	// keep gives an item the words of a stored one, and reports whether it then is like it.
	keep func(item, stored *T) bool
}

// pair gives each item the words of one stored item, which serves no other. That is one that equals it, or else the one with its
// name, or else the first that is like it.
func pair[T any](r Rules, items, stored []T, k kind[T]) {
	paired := make([]bool, len(items))
	used := make([]bool, len(stored))
	offer := func(take func(item, before *T) bool) {
		for i := range items {
			for s := 0; s < len(stored) && !paired[i]; s++ {
				if !used[s] && take(&items[i], &stored[s]) {
					paired[i] = true
					used[s] = true
				}
			}
		}
	}
	keepIfLike := func(item, before *T) bool {
		candidate := *item
		if !k.keep(&candidate, before) {
			return false
		}
		r.keepName(k.name(&candidate), *k.name(before))
		*item = candidate
		return true
	}
	offer(k.equal)
	offer(func(item, before *T) bool {
		name := *k.name(item)
		isNamesake := name != "" && r.Name.Keep(&name, *k.name(before))
		if isNamesake {
			keepIfLike(item, before)
		}
		return isNamesake
	})
	offer(keepIfLike)
}
