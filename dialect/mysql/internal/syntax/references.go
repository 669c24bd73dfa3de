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
func Unqualify(lexicon *sqltext.Lexicon, sql, database string, isOwn func(name string) bool) string {
	if !strings.Contains(sql, database) {
		return sql
	}
	isDatabase := func(token sqltext.Token) bool { return token.IsName() && token.Value() == database }
	// A table or an alias may have the database's name.
	in := lexicon.Tokens(sql)
	ambiguous := false
	for i, token := range in {
		ambiguous = ambiguous || isDatabase(token) && !sqltext.At(in, i+1).Is(".")
	}
	return lexicon.Rewrite(sql, func(in []sqltext.Token, i int) (sqltext.Edit, bool) {
		before := sqltext.At(in, i-1)
		name := sqltext.At(in, i+2)
		if !isDatabase(in[i]) || before.Is(".") || !sqltext.At(in, i+1).Is(".") || !name.IsName() || !isOwn(name.Value()) {
			return sqltext.Edit{}, false
		}
		after := sqltext.At(in, i+3)
		isSure := !ambiguous || after.IsAny(".", "(") || StartsTable(before) ||
			before.IsAny("EXISTS", "REFERENCES", "TABLES", "VIEW", "TRIGGER", "EVENT") || before.Is("ON") && after.Is("FOR")
		return sqltext.Edit{Start: in[i].Start, End: name.Start}, isSure
	})
}

// OwnNames is the set of the tables, views and routines of a schema.
func OwnNames(s *schema.Schema) map[string]bool {
	own := make(map[string]bool, len(s.Tables))
	for i := range s.Tables {
		own[s.Tables[i].Name] = true
	}
	for i := range s.Objects {
		if kind := s.Objects[i].Kind; kind == schema.View || kind == schema.Function || kind == schema.Procedure {
			own[s.Objects[i].Name] = true
		}
	}
	return own
}

// Dependencies lists what a definition reads, writes or calls.
func (d Definition) Dependencies(own map[string]bool) []schema.Name {
	found := []string{d.Table, d.Follows}
	in := d.Lexicon().Tokens(d.Rest)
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

// WithoutDefiner removes the DEFINER clause of a CREATE or ALTER statement.
func WithoutDefiner(lexicon *sqltext.Lexicon, sql string) string {
	c := lexicon.Cursor(sql)
	if !c.Accept("CREATE") && !c.Accept("ALTER") {
		return sql
	}
	c.Accept("OR", "REPLACE")
	if c.Accept("ALGORITHM") {
		c.Value()
	}
	start := c.Peek().Start
	if !c.Accept("DEFINER", "=") {
		return sql
	}
	definer := c.Until(AfterDefiner()...)
	if len(definer) == 0 {
		return sql
	}
	return sql[:start] + sql[definer[len(definer)-1].End():]
}
