package normalize

import (
	"cmp"
	"slices"
	"strings"

	"github.com/schemactl/schemactl/base/names"
	"github.com/schemactl/schemactl/dialect/kit/naming"
	"github.com/schemactl/schemactl/dialect/kit/spell"
	"github.com/schemactl/schemactl/dialect/mysql/internal/syntax"
	"github.com/schemactl/schemactl/schema"
	"github.com/schemactl/schemactl/sqltext"
)

// sameServerName reports whether two names are the server's for one constraint,
// before and after a rename of its table.
func sameServerName(a, b string) bool {
	suffix := syntax.ServerSuffix.FindString(a)
	return suffix != "" && strings.HasSuffix(b, suffix)
}

// newNames returns an empty set of names that differ in more than case.
func newNames() *naming.Set {
	fit := func(name string) string {
		if nameProblem(name) == "" {
			return name
		}
		return names.Fit(strings.TrimRight(syntax.StoredComment(name), " "), MaxName)
	}
	return &naming.Set{Fold: sqltext.MySQL.Fold, Fit: fit}
}

// unnamed is a constraint that has not kept a stored name.
type unnamed struct {
	taken *naming.Set
	table *schema.Table
	name  *string
	// fallback is its name if the source gives none.
	fallback string
}

// keepStoredName gives the constraint the first of the stored names that it may have, and reports whether there was one.
func (u unnamed) keepStoredName(stored []string) bool {
	for _, old := range stored {
		if (*u.name == "" || strings.EqualFold(*u.name, old) || sameServerName(*u.name, old)) && u.taken.Add(old) {
			*u.name = old
			u.taken.Add(u.table.Name + syntax.ServerSuffix.FindString(old)) // a rename of the table would give it this one
			return true
		}
	}
	return false
}

// nameConstraints names the foreign keys and checks. A database has one set of
// names for each, except that on MariaDB each table has its own for checks.
// What the target has already keeps its name.
func (n *normalizer) nameConstraints() {
	keyNames := newNames()
	checkNames := newNames()
	var rest []unnamed
	for i := range n.desired.Tables {
		table := &n.desired.Tables[i]
		if n.Flavor == syntax.MariaDB && len(table.Checks) > 0 {
			checkNames = newNames()
		}
		rest = append(rest, n.keepKeyNames(table, keyNames)...)
		rest = append(rest, n.keepCheckNames(table, checkNames)...)
	}
	for _, u := range rest {
		if *u.name == "" {
			*u.name = u.taken.Claim(u.fallback)
		} else {
			*u.name = u.taken.Claim(*u.name, u.table.Name+"_"+*u.name)
		}
	}
}

func (n *normalizer) keepKeyNames(table *schema.Table, taken *naming.Set) (rest []unnamed) {
	for k := range table.ForeignKeys {
		key := &table.ForeignKeys[k]
		var stored []string
		for _, old := range n.old(table).ForeignKeys {
			if key.Like(&old) || old.Name == key.Name {
				stored = append(stored, old.Name)
			}
		}
		u := unnamed{taken, table, &key.Name, table.Name + "_" + strings.Join(key.Columns, "_") + "_fkey"}
		if !u.keepStoredName(stored) {
			rest = append(rest, u)
		}
	}
	return rest
}

func (n *normalizer) keepCheckNames(table *schema.Table, taken *naming.Set) (rest []unnamed) {
	hasOwnCheck := map[string]bool{}
	for c := range table.Checks {
		check := &table.Checks[c]
		var stored []string
		for _, old := range n.old(table).Checks {
			if old.Name != "" && (check.Like(&old) || old.Name == check.Name) {
				stored = append(stored, old.Name)
			}
		}
		owner := syntax.CheckOwner(table, check.Expression)
		if check.Name == "" && stored == nil && !hasOwnCheck[owner] && n.staysOnColumn(table, check, owner) {
			hasOwnCheck[owner] = true
			taken.Add(owner)
			continue
		}
		u := unnamed{taken, table, &check.Name, table.Name + spell.Around("_", owner, "") + "_check"}
		if !u.keepStoredName(stored) {
			rest = append(rest, u)
		}
	}
	return rest
}

// staysOnColumn reports whether a check with no name is one that MariaDB has, or
// had at the source, as a part of its column.
func (n *normalizer) staysOnColumn(table *schema.Table, check *schema.Check, owner string) bool {
	if n.Flavor == syntax.MySQL || owner == "" {
		return false
	}
	return slices.Contains(n.old(table).Checks, *check) || !n.foreign[table] && table.Column(owner).Type.Kind != schema.JSON
}

// nameIndexes gives the names that the source states first, so that none is made up for another index.
func (n *normalizer) nameIndexes(table *schema.Table) {
	taken := newNames()
	taken.Add("PRIMARY")
	var named, nameless []*schema.Index
	for i := range table.Indexes {
		if index := &table.Indexes[i]; index.Name != "" {
			named = append(named, index)
		} else {
			nameless = append(nameless, index)
		}
	}
	keepStoredName := func(index *schema.Index) bool {
		for _, old := range n.old(table).Indexes {
			if (strings.EqualFold(index.Name, old.Name) || index.Name == "" && index.Like(&old)) && taken.Add(old.Name) {
				index.Name = old.Name
				return true
			}
		}
		return false
	}
	for _, indexes := range [][]*schema.Index{named, nameless} {
		for _, index := range slices.DeleteFunc(indexes, keepStoredName) {
			suffix := "_idx"
			if index.Type == schema.Unique {
				suffix = "_key"
			}
			index.Name = taken.Claim(cmp.Or(index.Name, table.Name+"_"+naming.Stem(index)+suffix))
		}
	}
}
