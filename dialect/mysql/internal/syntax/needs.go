package syntax

import (
	"crypto/sha256"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/schemactl/schemactl/dialect/kit/spell"
	"github.com/schemactl/schemactl/schema"
)

// HasIndex reports whether the table has just this index, under this name.
func HasIndex(table *schema.Table, index *schema.Index) bool {
	return slices.ContainsFunc(table.Indexes, func(x schema.Index) bool { return x.Equal(index) })
}

// ServerSuffix ends a name that the server made up. Such a name follows its
// table through a rename.
var ServerSuffix = regexp.MustCompile(`_(ibfk|chk)_[0-9]+$`)

// HelperPrefix starts the name of an index or a column that serves only in the
// middle of a run. If a run is cut short, the next one removes it.
const HelperPrefix = "schemactl_helper_"

// HelperName is the same in every run for the same purpose.
func HelperName(purpose ...string) string {
	return fmt.Sprintf("%s%.4x", HelperPrefix, sha256.Sum256([]byte(strings.Join(purpose, "\x00"))))
}

// Need is a list of columns that the server wants an index to start with: either
// end of a foreign key, or an auto-increment column.
type Need struct {
	Table   *schema.Table
	Columns []string
	// Key is set at the child's end, and Referred at the parent's.
	Key      *schema.ForeignKey
	Referred bool
}

// NeedsOf lists what the foreign keys and counters of a schema need.
func NeedsOf(s *schema.Schema) (needs []Need) {
	tables := s.TablesByName()
	for i := range s.Tables {
		table := &s.Tables[i]
		for k := range table.ForeignKeys {
			key := &table.ForeignKeys[k]
			if parent := tables[key.Parent]; parent != nil {
				needs = append(needs, Need{Table: parent, Columns: key.ParentColumns, Referred: true},
					Need{Table: table, Columns: key.Columns, Key: key})
			}
		}
		for c := range table.Columns {
			if table.Columns[c].AutoIncrement && !CountsInGroups(table, table.Columns[c].Name) {
				needs = append(needs, Need{Table: table, Columns: []string{table.Columns[c].Name}})
			}
		}
	}
	return needs
}

// IsMet reports whether the table has a key or an index that serves.
func (n Need) IsMet() bool {
	key := n.Table.PrimaryKey
	return len(key) >= len(n.Columns) && slices.Equal(key[:len(n.Columns)], n.Columns) ||
		slices.ContainsFunc(n.Table.Indexes, func(index schema.Index) bool { return n.IsMetBy(&index) })
}

// IsMetBy reports whether the index starts with the whole of the columns.
func (n Need) IsMetBy(index *schema.Index) bool {
	if index.Type != schema.Regular && index.Type != schema.Unique || len(index.Parts) < len(n.Columns) {
		return false
	}
	for i, column := range n.Columns {
		if index.Parts[i].Column != column || index.Parts[i].Prefix > 0 {
			return false
		}
	}
	return true
}

// Index returns an index that meets the need. MySQL lets a foreign key refer only to a unique one.
func (n Need) Index(name string, unique bool) schema.Index {
	index := schema.Index{Name: name, Parts: schema.PartsOf(n.Columns...)}
	if n.Referred && unique {
		index.Type = schema.Unique
	}
	return index
}

// MayBeServersOwn reports whether an index could be the one that the server makes
// for a foreign key on the columns, and drops by itself once another can serve. The
// catalog does not say; it outlasts its key, and keeps its name through a rename.
func MayBeServersOwn(index *schema.Index, columns []string) bool {
	return index.Equal(&schema.Index{Name: index.Name, Parts: schema.PartsOf(columns...)})
}

// RowKey is the name of the invisible primary key that MySQL generates.
const RowKey = "my_row_id"

// AddRowKey gives a table with no primary key one like that which MySQL generates, if the server requires or generates one.
func (s Server) AddRowKey(table *schema.Table, name string) {
	if !s.RequiresKeys && !s.GeneratesKeys || len(table.PrimaryKey) > 0 || HasCounter(table) || table.Column(name) != nil ||
		table.Options.StorageEngine != "InnoDB" || table.Options.Partitioning != "" {
		return
	}
	key := schema.Column{Name: name, Type: schema.Type{Kind: schema.BigInt, Unsigned: true}, AutoIncrement: true}
	if s.Flavor == MariaDB || s.Version >= 80023 {
		key.Options.MySQL = schema.Pack(schema.MySQLColumn{Invisible: true})
	}
	table.Columns = slices.Insert(table.Columns, 0, key)
	table.PrimaryKey = []string{name}
}

// CountsInGroups reports whether an auto-increment column is only a later part of keys, in an engine that
// then counts apart for each value of the parts before it. An index of its own would end that.
func CountsInGroups(table *schema.Table, column string) bool {
	if engine := table.Options.StorageEngine; engine != "MyISAM" && engine != "Aria" {
		return false
	}
	places := spell.Each(table.Indexes, func(index schema.Index) int { return slices.Index(index.Columns(), column) })
	places = append(places, slices.Index(table.PrimaryKey, column))
	return slices.Max(places) > 0 && !slices.Contains(places, 0)
}
