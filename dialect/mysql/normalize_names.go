package mysql

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/schemactl/schemactl/base/names"
	"github.com/schemactl/schemactl/dialect/kit/spell"
	"github.com/schemactl/schemactl/schema"
)

// serverSuffix ends a name that the server made up. Such a name follows its
// table through a rename.
var serverSuffix = regexp.MustCompile(`_(ibfk|chk)_[0-9]+$`)

// sameServerName reports whether two names are the server's for one constraint,
// before and after a rename of its table.
func sameServerName(a, b string) bool {
	suffix := serverSuffix.FindString(a)
	return suffix != "" && strings.HasSuffix(b, suffix)
}

// namespace hands out names that differ in more than case.
type namespace map[string]bool

func (taken namespace) claim(wanted ...string) string {
	for n := 1; ; n++ {
		for _, name := range wanted {
			if name == "" {
				continue
			}
			if n > 1 {
				name = fmt.Sprint(name, "_", n)
			}
			if nameProblem(name) != "" {
				name = names.Fit(strings.TrimRight(storedComment(name), " "), maxName)
			}
			if folded := strings.ToLower(name); !taken[folded] {
				taken[folded] = true
				return name
			}
		}
	}
}

// nameConstraints names the foreign keys and checks. A database has one set of
// names for each, except that on MariaDB each table has its own for checks.
// What the target has already keeps its name.
func (n *normalizer) nameConstraints() {
	keyNames, checkNames := namespace{}, namespace{}
	var later []func()
	settle := func(taken namespace, table *schema.Table, name *string, stored []string, fallback func() string) {
		for _, old := range stored {
			if !taken[strings.ToLower(old)] && (*name == "" || strings.EqualFold(*name, old) || sameServerName(*name, old)) {
				*name, taken[strings.ToLower(old)] = old, true
				taken[strings.ToLower(table.Name+serverSuffix.FindString(old))] = true
				return
			}
		}
		later = append(later, func() {
			if *name == "" {
				*name = taken.claim(fallback())
			} else {
				*name = taken.claim(*name, table.Name+"_"+*name)
			}
		})
	}
	for i := range n.desired.Tables {
		table := &n.desired.Tables[i]
		before := n.old(table)
		for k := range table.ForeignKeys {
			key := &table.ForeignKeys[k]
			var stored []string
			for _, old := range before.ForeignKeys {
				if key.Like(&old) || old.Name == key.Name {
					stored = append(stored, old.Name)
				}
			}
			settle(keyNames, table, &key.Name, stored, func() string { return table.Name + "_" + strings.Join(key.Columns, "_") + "_fkey" })
		}
		if n.flavor == mariaDB && len(table.Checks) > 0 {
			checkNames = namespace{}
		}
		owners := map[string]bool{}
		for c := range table.Checks {
			check := &table.Checks[c]
			var stored []string
			for _, old := range before.Checks {
				if old.Name != "" && (check.Like(&old) || old.Name == check.Name) {
					stored = append(stored, old.Name)
				}
			}
			owner := checkOwner(table, check.Expression)
			if check.Name == "" && stored == nil && !owners[owner] && n.staysOnColumn(table, check, owner) {
				owners[owner], checkNames[strings.ToLower(owner)] = true, true
				continue
			}
			settle(checkNames, table, &check.Name, stored, func() string { return table.Name + spell.When(owner != "", "_"+owner) + "_check" })
		}
	}
	for _, name := range later {
		name()
	}
}

// staysOnColumn reports whether a check with no name is one that MariaDB has, or
// had at the source, as a part of its column.
func (n *normalizer) staysOnColumn(table *schema.Table, check *schema.Check, owner string) bool {
	if n.flavor == mySQL || owner == "" {
		return false
	}
	return slices.Contains(n.old(table).Checks, *check) || !n.foreign[table] && table.Column(owner).Type.Kind != schema.JSON
}

func (n *normalizer) nameIndexes(table *schema.Table) {
	before := n.old(table)
	taken, settled := namespace{"primary": true}, make([]bool, len(table.Indexes))
	for _, stated := range []bool{true, false} {
		for i := range table.Indexes {
			index := &table.Indexes[i]
			for o := 0; o < len(before.Indexes) && !settled[i] && (index.Name != "") == stated; o++ {
				old := &before.Indexes[o]
				if folded := strings.ToLower(old.Name); !taken[folded] && (strings.EqualFold(index.Name, old.Name) || !stated && index.Like(old)) {
					index.Name, taken[folded], settled[i] = old.Name, true, true
				}
			}
		}
		for i := range table.Indexes {
			if index := &table.Indexes[i]; !settled[i] && (index.Name != "") == stated {
				columns := spell.Each(index.Parts, func(part schema.IndexPart) string { return cmp.Or(part.Column, "expr") })
				suffix := map[bool]string{true: "_key", false: "_idx"}[index.Type == schema.Unique]
				index.Name, settled[i] = taken.claim(cmp.Or(index.Name, table.Name+"_"+strings.Join(columns, "_")+suffix)), true
			}
		}
	}
}
