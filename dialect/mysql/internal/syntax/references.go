package syntax

import (
	"slices"
	"strings"

	"github.com/schemactl/schemactl/schema"
	"github.com/schemactl/schemactl/sqltext"
)

// StartsTable reports whether a table's name may follow the token.
func StartsTable(token sqltext.Token) bool {
	return token.IsAny("FROM", "JOIN", "STRAIGHT_JOIN", "INTO", "UPDATE", "INSERT", "REPLACE", "TABLE", "CALL")
}

// Unqualify removes the database's name from before the names of its own tables
// and objects, so that a copy of the SQL does not reach back into the original.
func Unqualify(sql, database string, isOwn func(name string) bool) string {
	if !strings.Contains(sql, database) {
		return sql
	}
	isDatabase := func(token sqltext.Token) bool { return token.IsName() && token.Value() == database }
	// A table or an alias may have the database's name.
	in, ambiguous := sqltext.MySQL.Tokens(sql), false
	for i, token := range in {
		ambiguous = ambiguous || isDatabase(token) && !sqltext.At(in, i+1).Is(".")
	}
	return sqltext.MySQL.Rewrite(sql, func(in []sqltext.Token, i int) (sqltext.Edit, bool) {
		before, name := sqltext.At(in, i-1), sqltext.At(in, i+2)
		if !isDatabase(in[i]) || before.Is(".") || !sqltext.At(in, i+1).Is(".") || !name.IsName() || !isOwn(name.Value()) {
			return sqltext.Edit{}, false
		}
		return sqltext.Edit{Start: in[i].Start, End: name.Start}, !ambiguous || sqltext.At(in, i+3).IsAny(".", "(") || StartsTable(before) ||
			before.IsAny("EXISTS", "REFERENCES", "TABLES", "VIEW", "TRIGGER") || before.Is("ON") && sqltext.At(in, i+3).Is("FOR")
	})
}

// OwnNames is the set of the tables, views and routines of a schema.
func OwnNames(s *schema.Schema) map[string]bool {
	own := make(map[string]bool, len(s.Tables))
	for i := range s.Tables {
		own[s.Tables[i].Name] = true
	}
	for i := range s.Objects {
		if s.Objects[i].Kind != schema.Trigger {
			own[s.Objects[i].Name] = true
		}
	}
	return own
}

// Dependencies lists what a definition reads, writes or calls.
func (d Definition) Dependencies(own map[string]bool) []schema.Name {
	found := []string{d.Table, d.Follows}
	in := sqltext.MySQL.Tokens(d.Rest)
	for i, token := range in {
		before, after := sqltext.At(in, i-1), sqltext.At(in, i+1)
		if token.IsName() && own[token.Value()] && token.Value() != d.Name && !before.Is(".") &&
			(StartsTable(before) || after.Is("(") || before.IsAny("(", ",") && !after.Is(".")) {
			found = append(found, token.Value())
		}
	}
	slices.Sort(found)
	var names []schema.Name
	for _, name := range slices.Compact(found) {
		if name != "" {
			names = append(names, schema.Name{Name: name})
		}
	}
	return names
}
