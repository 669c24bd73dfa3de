package syntax

import (
	"errors"
	"slices"
	"strings"

	"github.com/schemactl/schemactl/schema"
	"github.com/schemactl/schemactl/sqltext"
)

// IsName reports whether the token can stand for a name, as text can in SQLite.
func IsName(token sqltext.Token) bool { return token.IsName() || token.Kind == sqltext.String }

// Mentions reports whether one of the tokens is the name.
func Mentions(tokens []sqltext.Token, name string) bool {
	return slices.ContainsFunc(tokens, func(t sqltext.Token) bool { return t.IsName() && SameName(t.Value(), name) })
}

// Unwrap removes enclosing parentheses, but not those that make a row value.
func Unwrap(tokens []sqltext.Token) []sqltext.Token {
	inner := sqltext.Unwrap(tokens)
	if pairs := (len(tokens) - len(inner)) / 2; pairs > 0 && len(sqltext.SplitList(inner)) > 1 {
		return tokens[pairs-1 : len(tokens)-pairs+1]
	}
	return inner
}

// AtConstraint tells a constraint of the table from a column.
func AtConstraint(c *sqltext.Cursor) bool {
	return c.AtAny("CONSTRAINT", "PRIMARY", "UNIQUE", "CHECK", "FOREIGN")
}

// TakeName takes a name, and passes over the database before it.
func TakeName(c *sqltext.Cursor) sqltext.Token {
	_, name := c.Name()
	return name
}

// CheckBytes refuses SQL that the engine would read only a part of.
func CheckBytes(sql string) error {
	if strings.ContainsRune(sql, 0) {
		return errors.New("it holds a NUL character")
	}
	return nil
}

// QuotedText finds the words in double quotes that name no column. SQLite takes
// them for text.
func QuotedText(table *schema.Table, sql string) (found []sqltext.Token) {
	if !strings.Contains(sql, `"`) {
		return nil
	}
	tokens := append(sqltext.SQLite.Tokens(sql), sqltext.Token{})
	var previous sqltext.Token
	for at, token := range tokens[:len(tokens)-1] {
		next := tokens[at+1]
		if token.Text[0] == '"' && !next.Is("(") && !next.Is(".") && !previous.Is("COLLATE") && !previous.Is("AS") &&
			FindColumn(table, token.Value()) == nil && !slices.Contains(RowIDNames, Fold(token.Value())) {
			found = append(found, token)
		}
		previous = token
	}
	return found
}
