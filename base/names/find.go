package names

import (
	"slices"

	"github.com/schemactl/schemactl/schema"
)

// Find returns the item with a name as it is spelled, or else as people may type
// it, or nil.
func Find[T any](items []T, name string, nameOf func(T) string) *T {
	at := slices.IndexFunc(items, func(item T) bool { return nameOf(item) == name })
	if at < 0 {
		folded := Fold(name)
		at = slices.IndexFunc(items, func(item T) bool { return Fold(nameOf(item)) == folded })
	}
	if at < 0 {
		return nil
	}
	return &items[at]
}

// FindTable is [Find] among a schema's tables.
func FindTable(s *schema.Schema, name string) *schema.Table {
	return Find(s.Tables, name, func(t schema.Table) string { return t.ID().String() })
}

// FindColumn is [Find] among a table's columns.
func FindColumn(t *schema.Table, name string) *schema.Column {
	return Find(t.Columns, name, func(c schema.Column) string { return c.Name })
}
