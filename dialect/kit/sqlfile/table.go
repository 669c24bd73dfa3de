package sqlfile

import (
	"strings"

	"github.com/schemactl/schemactl/dialect/kit/spell"
	"github.com/schemactl/schemactl/sqltext"
)

// createTable is the outline of a CREATE TABLE statement.
type createTable struct {
	namespace, name sqltext.Token
	// nameSQL is the whole name, as it is written.
	nameSQL string
	// items holds the columns and the constraints.
	items [][]sqltext.Token
}

// outlineOf reports false for any other statement.
func outlineOf(c *sqltext.Cursor) (table createTable, ok bool) {
	if !c.Accept("CREATE") {
		return table, false
	}
	c.Accept("OR", "REPLACE")
	c.Accept("UNLOGGED")
	if !c.Accept("TABLE") {
		return table, false
	}
	c.Accept("IF", "NOT", "EXISTS")
	start := c.Rest
	table.namespace, table.name = c.Name()
	table.nameSQL = c.Since(start)
	if body := c.Group(); len(body) > 0 {
		table.items = sqltext.SplitList(body)
	}
	return table, true
}

// withoutForeignKeys returns a CREATE TABLE with spaces in place of its foreign keys, and the statements that add them.
func withoutForeignKeys(lexicon *sqltext.Lexicon, piece Piece) (bare Piece, keys []Piece) {
	table, _ := outlineOf(lexicon.Cursor(piece.SQL))
	text := []byte(piece.SQL)
	move := func(start, end int, constraint string) {
		key := piece
		key.Line += strings.Count(piece.SQL[:end], "\n")
		key.SQL = "ALTER TABLE " + table.nameSQL + " ADD " + constraint
		keys = append(keys, key)
		for at := start; at < end; at++ {
			if text[at] != '\n' {
				text[at] = ' '
			}
		}
	}
	for i, item := range table.items {
		references := sqltext.Find(item, "REFERENCES")
		switch {
		case references == len(item) || references == 0:
		case sqltext.Find(item, "FOREIGN KEY") < references:
			if i > 0 && len(table.items[i-1]) > 0 {
				previous := table.items[i-1] // the comma after it goes too
				move(previous[len(previous)-1].End(), item[len(item)-1].End(), sqltext.Span(piece.SQL, item))
			}
		default:
			start := references
			if sqltext.At(item, references-2).Is("CONSTRAINT") {
				start -= 2
			}
			clause := referencesClause(item[references:])
			move(item[start].Start, clause[len(clause)-1].End(), spell.Words(
				sqltext.Span(piece.SQL, item[start:references]), "FOREIGN KEY ("+item[0].Text+")", sqltext.Span(piece.SQL, clause)))
		}
	}
	piece.SQL = string(text)
	return piece, keys
}

// referencesClause returns the tokens of a column's foreign key, from those that start with it.
func referencesClause(tokens []sqltext.Token) []sqltext.Token {
	c := sqltext.Cursor{Rest: tokens[1:]}
	c.Name()
	for {
		c.Group()
		switch {
		case c.Accept("ON", "DELETE"), c.Accept("ON", "UPDATE"):
			if c.AtAny("SET", "NO") {
				c.Next()
			}
			c.Next()
		case c.Accept("MATCH"), c.Accept("INITIALLY"):
			c.Next()
		case c.Accept("DEFERRABLE"), c.Accept("NOT", "DEFERRABLE"), c.Accept("ENFORCED"), c.Accept("NOT", "ENFORCED"):
		default:
			return tokens[:len(tokens)-len(c.Rest)]
		}
	}
}
