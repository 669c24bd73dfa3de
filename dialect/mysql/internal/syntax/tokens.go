package syntax

import (
	"strings"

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
	return WithoutIntroducers(c.Span(sqltext.Unwrap(part)))
}

// WithoutIntroducers removes the character sets before text, as in _utf8mb4'a', where they change nothing.
func WithoutIntroducers(sql string) string {
	if !strings.Contains(sql, "_utf8") && !strings.Contains(sql, "_latin1") && !strings.Contains(sql, "_ascii") {
		return sql
	}
	return sqltext.MySQL.Rewrite(sql, func(in []sqltext.Token, i int) (sqltext.Edit, bool) {
		text := sqltext.At(in, i+1)
		needless := in[i].Is("_utf8mb4") || !sqltext.At(in, i+2).Is("COLLATE") &&
			(in[i].IsAny("_utf8", "_utf8mb3") || in[i].IsAny("_latin1", "_ascii") && IsASCII(text.Text))
		return sqltext.Edit{Start: in[i].Start, End: text.Start}, needless && text.Kind == sqltext.String
	})
}
