package syntax

import (
	"strings"

	"github.com/schemactl/schemactl/dialect/kit/naming"
	"github.com/schemactl/schemactl/schema"
	"github.com/schemactl/schemactl/sqltext"
)

// Quote makes a name safe to use in SQL.
func Quote(name string) string { return sqltext.SQLite.Quote(name) }

// QuoteText makes text a string literal.
func QuoteText(text string) string { return sqltext.SQLite.QuoteText(text) }

// QuoteList quotes the names, in parentheses.
func QuoteList(names []string) string { return sqltext.SQLite.QuoteList(names) }

// Fold gives one form to the names that SQLite takes for one. It knows the case of ASCII letters only.
func Fold(name string) string { return sqltext.SQLite.Fold(name) }

// SameName reports whether SQLite takes two names for one.
func SameName(a, b string) bool { return sqltext.SQLite.SameName(a, b) }

// Statistics is the table in which ANALYZE keeps what it has found.
const Statistics = "sqlite_stat1"

// IsReserved reports whether the name is one of those that SQLite keeps for itself.
func IsReserved(name string) bool { return strings.HasPrefix(Fold(name), "sqlite_") }

// TablesByFold indexes the tables by their folded names.
func TablesByFold(s *schema.Schema) map[string]*schema.Table {
	tables := make(map[string]*schema.Table, len(s.Tables))
	for i := range s.Tables {
		tables[Fold(s.Tables[i].Name)] = &s.Tables[i]
	}
	return tables
}

// FindColumn returns the column that SQLite takes the name for, or nil.
func FindColumn(table *schema.Table, name string) *schema.Column {
	for i := range table.Columns {
		if SameName(table.Columns[i].Name, name) {
			return &table.Columns[i]
		}
	}
	return nil
}

// NamesIn returns the names of the tables, views and indexes, which SQLite keeps in one set.
func NamesIn(schemas ...*schema.Schema) *naming.Set {
	taken := &naming.Set{Fold: Fold}
	for _, s := range schemas {
		for i := range s.Tables {
			for _, name := range NamesOfTable(&s.Tables[i]) {
				taken.Add(name)
			}
		}
		for i := range s.Objects {
			if IsRelation(&s.Objects[i]) {
				taken.Add(s.Objects[i].Name)
			}
		}
	}
	return taken
}

// NamesOfTable lists the names that a table and its indexes take.
func NamesOfTable(table *schema.Table) []string {
	names := []string{table.Name}
	for i := range table.Indexes {
		if index := &table.Indexes[i]; !index.Constraint {
			names = append(names, index.Name)
		}
	}
	return names
}

// IsRelation reports whether the object has its name among those of the tables.
func IsRelation(object *schema.Object) bool {
	return object.Kind == schema.View || object.Kind == schema.VirtualTable
}
