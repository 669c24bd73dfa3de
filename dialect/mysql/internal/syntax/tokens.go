package syntax

import (
	"github.com/schemactl/schemactl/schema/native"

	"github.com/schemactl/schemactl/sqltext"
)

// Quote makes a name safe to use in SQL.
func Quote(name string) string { return sqltext.MySQL.Quote(name) }

// TakeName takes a name from the cursor, and returns the database before it, if any.
func TakeName(c *sqltext.Cursor) (database, name string) {
	first, second := c.Name()
	return first.Value(), second.Value()
}

// ExpressionOf returns the SQL of the tokens in the form that the model holds:
// without enclosing parentheses, and without the character sets that MySQL puts
// before text, which an unrelated ALTER TABLE can change.
func ExpressionOf(c *sqltext.Cursor, part []sqltext.Token) string {
	return native.WithoutIntroducers(c.Span(sqltext.Unwrap(part)))
}
