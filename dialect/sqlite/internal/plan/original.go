package plan

import (
	"slices"
	"strings"

	"github.com/schemactl/schemactl/dialect/sqlite/internal/inspect"
	"github.com/schemactl/schemactl/dialect/sqlite/internal/normalize"
	"github.com/schemactl/schemactl/dialect/sqlite/internal/syntax"
	"github.com/schemactl/schemactl/schema"
	"github.com/schemactl/schemactl/sqltext"
)

// SQLite stores each CREATE statement as it was typed, with its comments, and some applications read that text. So a new table or index
// is created by the source's own statement, as long as that says just what the model does.

func (p *planning) createTable(table *schema.Table) string {
	if sql, head := p.original(table.Name); head.Accept("CREATE", "TABLE") && head.Next().Value() == table.Name && head.At("(") {
		read, _ := p.parser.ParseTable(table.Name, sql)
		inspect.ResolveParents(&read, p.folded)
		wanted := *table
		wanted.Indexes = slices.DeleteFunc(slices.Clone(table.Indexes), func(index schema.Index) bool { return !index.Constraint })
		if normalize.SameTable(&wanted, &read) {
			return sql
		}
	}
	return syntax.CreateTable(table.Name, table)
}

func (p *planning) createIndex(table *schema.Table, index *schema.Index) string {
	sql, head := p.original(index.Name)
	isIndex := head.Accept("CREATE", "INDEX") || head.Accept("CREATE", "UNIQUE", "INDEX")
	if isIndex && head.Next().Value() == index.Name && head.Accept("ON") && syntax.SameName(head.Next().Value(), table.Name) {
		if read, ok := p.parser.ParseIndex(index.Name, sql, table); ok && read.Equal(index) {
			return sql
		}
	}
	return syntax.CreateIndex(table.Name, index)
}

// original returns the source's statement for a name, and a cursor over it. The cursor is empty unless there is just one statement.
func (p *planning) original(name string) (string, *sqltext.Cursor) {
	c := sqltext.SQLite.Cursor(p.To.Statements[name])
	if sqltext.SQLite.StatementEnd(c.Rest) >= 0 || strings.Contains(c.SQL, "\r") { // the shell would drop a carriage return
		return "", &sqltext.Cursor{}
	}
	if strings.TrimSpace(c.SQL) == c.Remainder() {
		return c.SQL, c
	}
	return c.Remainder(), c // a last comment would swallow a semicolon
}
