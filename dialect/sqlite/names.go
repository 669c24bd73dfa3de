package sqlite

import (
	"strconv"
	"strings"

	"github.com/schemactl/schemactl/schema"
	"github.com/schemactl/schemactl/sqltext"
)

func quote(name string) string     { return sqltext.Quote(schema.SQLite, name) }
func quoteText(text string) string { return sqltext.QuoteText(schema.SQLite, text) }

// nameList quotes the names, in parentheses.
func nameList(names []string) string {
	quoted := make([]string, len(names))
	for i, name := range names {
		quoted[i] = quote(name)
	}
	return "(" + strings.Join(quoted, ", ") + ")"
}

// fold gives one form to the names that SQLite takes for one. It knows the case
// of ASCII letters only.
func fold(name string) string {
	for at := range len(name) {
		if name[at]-'A' < 26 {
			folded := []byte(name)
			for i, c := range folded {
				if c-'A' < 26 {
					folded[i] = c + 'a' - 'A'
				}
			}
			return string(folded)
		}
	}
	return name
}

func sameName(a, b string) bool {
	if len(a) != len(b) {
		return false
	}
	for at := range len(a) {
		if x, y := a[at], b[at]; x != y && (x^y != 'a'-'A' || x|0x20-'a' >= 26) {
			return false
		}
	}
	return true
}

// isReserved reports whether the name is one of those that SQLite keeps for itself.
func isReserved(name string) bool { return strings.HasPrefix(fold(name), "sqlite_") }

func tablesByFold(s *schema.Schema) map[string]*schema.Table {
	tables := make(map[string]*schema.Table, len(s.Tables))
	for i := range s.Tables {
		tables[fold(s.Tables[i].Name)] = &s.Tables[i]
	}
	return tables
}

func findColumn(table *schema.Table, name string) *schema.Column {
	for i := range table.Columns {
		if sameName(table.Columns[i].Name, name) {
			return &table.Columns[i]
		}
	}
	return nil
}

// namespace is the folded names of tables, views and indexes, which SQLite keeps
// in one set.
type namespace map[string]bool

func namesIn(schemas ...*schema.Schema) namespace {
	taken := namespace{}
	for _, s := range schemas {
		for i := range s.Tables {
			taken[fold(s.Tables[i].Name)] = true
			for _, index := range s.Tables[i].Indexes {
				if !index.Constraint {
					taken[fold(index.Name)] = true
				}
			}
		}
		for _, object := range s.Objects {
			if isRelation(&object) {
				taken[fold(object.Name)] = true
			}
		}
	}
	return taken
}

// claim takes the name or, if it is taken, the first free one like it.
func (n namespace) claim(name string) string {
	free := name
	for number := 2; n[fold(free)]; number++ {
		free = name + "_" + strconv.Itoa(number)
	}
	n[fold(free)] = true
	return free
}

// isRelation reports whether the object has its name among those of the tables.
func isRelation(object *schema.Object) bool {
	return object.Kind == schema.View || object.Kind == schema.VirtualTable
}
