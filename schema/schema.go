// Package schema is the backend-neutral model of a database: tables, columns,
// indexes, constraints and other objects, with [Schema.Validate] and [Diff].
//
// The model is plain values that refer to each other by name, so it sorts,
// hashes and serialises. The package does no I/O.
package schema

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"maps"
	"slices"
)

// The engines whose spelling a schema can be written in.
const (
	SQLite   = "sqlite"
	Postgres = "postgres"
	MySQL    = "mysql" // MariaDB too
)

// Schema is everything that one source or target defines.
type Schema struct {
	// Name is a title for people. It is never compared.
	Name string `json:"name,omitempty"`
	// Engine says whose spelling the expressions, collations and native types
	// use. Empty means standard SQL, as typed into a workbook.
	Engine    string      `json:"engine,omitempty"`
	Tables    []Table     `json:"tables"`
	Objects   []Object    `json:"objects,omitempty"`
	Unmanaged []Unmanaged `json:"unmanaged,omitempty"`
	// Unstated holds [Tables] or [Objects] when the source cannot list them in
	// full, so that what only the target has is not drift and is not pruned.
	Unstated Aspect `json:"unstated,omitempty"`
	// Statements holds, by name, the text that created each table and index, on an
	// engine that stores it. It is never compared or saved, and is used only while it
	// says the same as the model. Copies of the schema share it.
	Statements map[string]string `json:"-"`
}

// Name is the name of a table or another object. The default namespace
// (public, main, the current database) is the empty one.
type Name struct {
	Namespace string `json:"namespace,omitempty"`
	Name      string `json:"name"`
}

// String joins the parts with a dot. It is for people: it quotes nothing.
func (n Name) String() string {
	if n.Namespace == "" {
		return n.Name
	}
	return n.Namespace + "." + n.Name
}

// Compare orders names by namespace, then name.
func (n Name) Compare(other Name) int {
	return cmp.Or(cmp.Compare(n.Namespace, other.Namespace), cmp.Compare(n.Name, other.Name))
}

// Table returns the table with this name, or nil. It searches linearly: use
// [Schema.TablesByName] in a loop.
func (s *Schema) Table(name Name) *Table {
	return find(s.Tables, func(t *Table) bool { return t.ID() == name })
}

// TablesByName indexes the tables. The pointers are into s.Tables.
func (s *Schema) TablesByName() map[Name]*Table {
	tables := make(map[Name]*Table, len(s.Tables))
	for i := range s.Tables {
		tables[s.Tables[i].ID()] = &s.Tables[i]
	}
	return tables
}

// Clone returns a copy that shares nothing mutable with s.
func (s *Schema) Clone() *Schema {
	clone := *s
	clone.Tables = cloneEach(s.Tables, (*Table).Clone)
	clone.Objects = cloneEach(s.Objects, (*Object).clone)
	clone.Unmanaged = slices.Clone(s.Unmanaged)
	return &clone
}

// Sort puts everything whose order means nothing in name order. Columns keep
// their order.
func (s *Schema) Sort() {
	slices.SortStableFunc(s.Tables, func(a, b Table) int { return a.ID().Compare(b.ID()) })
	for i := range s.Tables {
		s.Tables[i].sort()
	}
	slices.SortStableFunc(s.Objects, func(a, b Object) int { return a.ID().Compare(b.ID()) })
	slices.SortStableFunc(s.Unmanaged, func(a, b Unmanaged) int { return cmp.Compare(a.String(), b.String()) })
}

// Hash is a fingerprint of the definitions, whatever their order and the
// schema's title.
func (s *Schema) Hash() string {
	sorted := s.Clone()
	sorted.Name = ""
	sorted.Sort()
	sum := sha256.New()
	if err := json.NewEncoder(sum).Encode(sorted); err != nil {
		panic(err) // the model holds only strings, numbers and lists of them
	}
	return hex.EncodeToString(sum.Sum(nil))
}

func find[T any](items []T, match func(*T) bool) *T {
	for i := range items {
		if match(&items[i]) {
			return &items[i]
		}
	}
	return nil
}

func cloneEach[T any](items []T, clone func(*T) T) []T {
	if items == nil {
		return nil
	}
	clones := make([]T, len(items))
	for i := range items {
		clones[i] = clone(&items[i])
	}
	return clones
}

// Namespaces returns, in order, those other than the default one that the schema has something in, or refers to.
func (s *Schema) Namespaces() []string {
	found := map[string]bool{}
	for i := range s.Tables {
		found[s.Tables[i].Namespace] = true
		for _, key := range s.Tables[i].ForeignKeys {
			found[key.Parent.Namespace] = true
		}
	}
	for i := range s.Objects {
		object := &s.Objects[i]
		found[object.Namespace] = true
		if object.Kind == Namespace {
			found[object.Name] = true
		}
		for _, name := range object.DependsOn {
			found[name.Namespace] = true
		}
	}
	delete(found, "")
	return slices.Sorted(maps.Keys(found))
}
