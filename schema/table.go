package schema

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"
)

// Table is a table with everything that belongs to it.
type Table struct {
	Namespace   string `json:"namespace,omitempty"`
	Name        string `json:"name"`
	RenamedFrom string `json:"renamed_from,omitempty"`
	Comment     string `json:"comment,omitempty"`

	Columns []Column `json:"columns"`

	PrimaryKey     []string `json:"primary_key,omitempty"`
	PrimaryKeyName string   `json:"primary_key_name,omitempty"`
	// PrimaryKeyDetail is what a list of columns cannot say of the key. Use
	// [Table.PrimaryKeyIndex] and [Table.SetPrimaryKey].
	PrimaryKeyDetail Index `json:"primary_key_detail,omitzero"`

	Indexes     []Index      `json:"indexes,omitempty"`
	ForeignKeys []ForeignKey `json:"foreign_keys,omitempty"`
	Checks      []Check      `json:"checks,omitempty"`

	Options   Options    `json:"options,omitzero"`
	Platforms []Platform `json:"platforms,omitempty"`
	// Steps are what a pipeline does to the rows before they are saved. They
	// are never compared.
	Steps []Step `json:"pre_commit_pipeline,omitempty"`

	// Unstated holds what the source did not say. The target's is kept.
	Unstated Aspect `json:"unstated,omitempty"`
}

// Options are the settings of a table that only some engines have.
type Options struct {
	Strict       bool `json:"strict,omitempty"`        // SQLite
	WithoutRowID bool `json:"without_rowid,omitempty"` // SQLite

	StorageEngine string `json:"storage_engine,omitempty"` // MySQL
	Charset       string `json:"charset,omitempty"`        // MySQL
	Collation     string `json:"collation,omitempty"`      // MySQL

	Unlogged bool `json:"unlogged,omitempty"` // PostgreSQL
	// RowSecurity is `enabled`, `forced` or `enabled,forced`, on PostgreSQL.
	RowSecurity string `json:"row_security,omitempty"`
	// Inherits is PostgreSQL's own list of parent tables, as after INHERITS.
	Inherits string `json:"inherits,omitempty"`

	// Parameters are further settings in the engine's own spelling, such as
	// `fillfactor=70` or `ROW_FORMAT=COMPACT`.
	Parameters string `json:"parameters,omitempty"`
	// Partitioning is the engine's own text after PARTITION BY.
	Partitioning string `json:"partitioning,omitempty"`
}

// String lists the options that are set.
func (o Options) String() string {
	var set []string
	add := func(isSet bool, text string) {
		if isSet {
			set = append(set, text)
		}
	}
	add(o.Strict, "strict")
	add(o.WithoutRowID, "without rowid")
	add(o.StorageEngine != "", "engine "+o.StorageEngine)
	add(o.Charset != "", "charset "+o.Charset)
	add(o.Collation != "", "collate "+o.Collation)
	add(o.Parameters != "", o.Parameters)
	add(o.Unlogged, "unlogged")
	add(o.RowSecurity != "", "row security "+o.RowSecurity)
	add(o.Inherits != "", "inherits "+o.Inherits)
	add(o.Partitioning != "", "partition by "+o.Partitioning)
	return strings.Join(set, ", ")
}

// Platform is a character set and collation that apply only on one engine.
type Platform struct {
	Engine    string `json:"engine"`
	Charset   string `json:"charset,omitempty"`
	Collation string `json:"collation,omitempty"`
}

// Step names one row transformation. Its settings belong to the step, which
// decodes them.
type Step struct {
	Name     string          `json:"step"`
	Settings json.RawMessage `json:"settings,omitempty"`
}

// ID is the table's full name.
func (t *Table) ID() Name { return Name{Namespace: t.Namespace, Name: t.Name} }

// Column returns the column with this name, or nil.
func (t *Table) Column(name string) *Column {
	return find(t.Columns, func(c *Column) bool { return c.Name == name })
}

// AutoIncrements reports whether the table has such a column, and it auto-increments.
func (t *Table) AutoIncrements(name string) bool {
	column := t.Column(name)
	return column != nil && column.AutoIncrement
}

// ColumnNames lists the columns in order.
func (t *Table) ColumnNames() []string {
	names := make([]string, len(t.Columns))
	for i := range t.Columns {
		names[i] = t.Columns[i].Name
	}
	return names
}

// UniqueKeys lists the sets of plain columns that are unique over the whole
// table, the primary key first.
func (t *Table) UniqueKeys() [][]string {
	var keys [][]string
	if len(t.PrimaryKey) > 0 {
		keys = append(keys, t.PrimaryKey)
	}
	for i := range t.Indexes {
		if key := t.Indexes[i].UniqueKey(); key != nil {
			keys = append(keys, key)
		}
	}
	return keys
}

// IsUnique reports whether a key of the table makes these columns unique.
func (t *Table) IsUnique(columns []string) bool {
	return slices.ContainsFunc(t.UniqueKeys(), func(key []string) bool {
		return !slices.ContainsFunc(key, func(name string) bool { return !slices.Contains(columns, name) })
	})
}

// Clone returns a copy that shares nothing mutable with t.
func (t *Table) Clone() Table {
	clone := *t
	clone.Columns = cloneEach(t.Columns, (*Column).Clone)
	clone.PrimaryKey = slices.Clone(t.PrimaryKey)
	clone.PrimaryKeyDetail = t.PrimaryKeyDetail.Clone()
	clone.Indexes = cloneEach(t.Indexes, (*Index).Clone)
	clone.ForeignKeys = cloneEach(t.ForeignKeys, (*ForeignKey).Clone)
	clone.Checks = slices.Clone(t.Checks)
	clone.Platforms = slices.Clone(t.Platforms)
	clone.Steps = slices.Clone(t.Steps)
	return clone
}

// Expressions returns a pointer to each piece of SQL in the table that can
// name its columns, so that a caller can check or rewrite them all.
func (t *Table) Expressions() []*string {
	var found []*string
	add := func(candidates ...*string) {
		for _, sql := range candidates {
			if *sql != "" {
				found = append(found, sql)
			}
		}
	}
	add(&t.Options.Partitioning)
	for i := range t.Columns {
		column := &t.Columns[i]
		add(&column.Generated)
		if column.Default.Kind == Expression {
			add(&column.Default.Value)
		}
	}
	for i := range t.Indexes {
		index := &t.Indexes[i]
		add(&index.Where)
		for p := range index.Parts {
			add(&index.Parts[p].Expression)
		}
	}
	for i := range t.Checks {
		add(&t.Checks[i].Expression)
	}
	return found
}

func (t *Table) sort() {
	slices.SortStableFunc(t.Indexes, func(a, b Index) int { return cmp.Compare(a.Label(), b.Label()) })
	slices.SortStableFunc(t.ForeignKeys, func(a, b ForeignKey) int { return cmp.Compare(a.Label(), b.Label()) })
	slices.SortStableFunc(t.Checks, func(a, b Check) int { return cmp.Compare(a.Label(), b.Label()) })
}
