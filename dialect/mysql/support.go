package mysql

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"

	"github.com/schemactl/schemactl/schema"
)

// helperPrefix starts the name of an index or a column that serves only in the
// middle of a run. If a run is cut short, the next one removes it.
const helperPrefix = "schemactl_helper_"

func helperName(purpose ...string) string {
	return fmt.Sprintf("%s%.4x", helperPrefix, sha256.Sum256([]byte(strings.Join(purpose, "\x00"))))
}

// need is a list of columns that the server wants an index to start with: either
// end of a foreign key, or an auto-increment column.
type need struct {
	table   *schema.Table
	columns []string
	// key is set at the child's end, and referred at the parent's.
	key      *schema.ForeignKey
	referred bool
}

func needsOf(s *schema.Schema) (needs []need) {
	tables := s.TablesByName()
	for i := range s.Tables {
		table := &s.Tables[i]
		for k := range table.ForeignKeys {
			key := &table.ForeignKeys[k]
			if parent := tables[key.Parent]; parent != nil {
				needs = append(needs, need{table: parent, columns: key.ParentColumns, referred: true}, need{table: table, columns: key.Columns, key: key})
			}
		}
		for c := range table.Columns {
			if table.Columns[c].AutoIncrement {
				needs = append(needs, need{table: table, columns: []string{table.Columns[c].Name}})
			}
		}
	}
	return needs
}

func (n need) isMet() bool {
	key := n.table.PrimaryKey
	return len(key) >= len(n.columns) && slices.Equal(key[:len(n.columns)], n.columns) ||
		slices.ContainsFunc(n.table.Indexes, func(index schema.Index) bool { return n.isMetBy(&index) })
}

func (n need) isMetBy(index *schema.Index) bool {
	if index.Type != schema.Regular && index.Type != schema.Unique || len(index.Parts) < len(n.columns) {
		return false
	}
	for i, column := range n.columns {
		if index.Parts[i].Column != column || index.Parts[i].Prefix > 0 {
			return false
		}
	}
	return true
}

// index is the one to add. MySQL lets a foreign key refer only to a unique one.
func (n need) index(name string, unique bool) schema.Index {
	index := schema.Index{Name: name, Parts: schema.PartsOf(n.columns...)}
	if n.referred && unique {
		index.Type = schema.Unique
	}
	return index
}

// mayBeServersOwn reports whether an index could be the one that the server makes
// for a foreign key on the columns, and drops by itself once another can serve. The
// catalog does not say; it outlasts its key, and keeps its name through a rename.
func mayBeServersOwn(index *schema.Index, columns []string) bool {
	return index.Equal(&schema.Index{Name: index.Name, Parts: schema.PartsOf(columns...)})
}

// isServersOwn also asks for the name that the server gives it.
func isServersOwn(index *schema.Index, key *schema.ForeignKey) bool {
	return (index.Name == key.Name || strings.HasPrefix(index.Name, key.Columns[0])) && mayBeServersOwn(index, key.Columns)
}

// supportKeys adds the indexes that the server would make or demand. They are
// the target's own where it has them, so they are never a difference.
func (n *normalizer) supportKeys() {
	for _, need := range needsOf(n.desired) {
		table, met := need.table, need.isMet()
		if met && (need.key == nil || !n.foreign[table]) {
			continue
		}
		wanted := need.index("", table.IsUnique(need.columns))
		if need.key != nil {
			wanted.Name = need.key.Name
			if serverSuffix.MatchString(wanted.Name) {
				wanted.Name = need.columns[0]
			}
		}
		var stored *schema.Index
		for _, old := range n.old(table).Indexes {
			usable := old.Type == wanted.Type && need.isMetBy(&old) && !strings.HasPrefix(old.Name, helperPrefix) &&
				!slices.ContainsFunc(old.Parts, func(part schema.IndexPart) bool { return table.Column(part.Column) == nil }) &&
				!slices.ContainsFunc(table.Indexes, func(x schema.Index) bool { return strings.EqualFold(x.Name, old.Name) || met && x.Like(&old) })
			if usable && (!met || isServersOwn(&old, need.key)) && (stored == nil || len(old.Parts) < len(stored.Parts)) {
				stored = &old
			}
		}
		if stored != nil {
			table.Indexes = append(table.Indexes, stored.Clone())
		} else if !met {
			table.Indexes = append(table.Indexes, wanted)
		}
	}
}

// addHelperIndexes meets the needs of the schema in the middle of a load, which
// lacks the indexes that are built after the rows. other is the migration's other end.
func addHelperIndexes(s *schema.Schema, other map[schema.Name]*schema.Table) {
	for _, need := range needsOf(s) {
		if !need.isMet() {
			twin := other[need.table.ID()]
			unique := need.table.IsUnique(need.columns) || twin != nil && twin.IsUnique(need.columns)
			need.table.Indexes = append(need.table.Indexes, need.index(helperName(need.columns...), unique))
		}
	}
}
