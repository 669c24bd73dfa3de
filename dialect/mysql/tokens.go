package mysql

import (
	"slices"
	"strings"

	"github.com/schemactl/schemactl/dialect/kit/spell"
	"github.com/schemactl/schemactl/schema"
	"github.com/schemactl/schemactl/sqltext"
)

type tokens = []sqltext.Token

// tokenize is for text that a server printed or that has been checked.
func tokenize(sql string) tokens {
	found, _ := sqltext.Tokenize(schema.MySQL, sql)
	return found
}

func equivalent(a, b string) bool { return sqltext.Equivalent(schema.MySQL, a, b) }

func mentions(sql, name string) bool { return sqltext.Mentions(schema.MySQL, sql, name) }

// at returns the token at a position, or an empty one outside the list.
func at(in tokens, position int) sqltext.Token {
	if position < 0 || position >= len(in) {
		return sqltext.Token{}
	}
	return in[position]
}

func isAny(token sqltext.Token, keywords ...string) bool {
	return slices.ContainsFunc(keywords, token.Is)
}

// edit replaces the bytes from start to end.
type edit struct {
	start, end int
	text       string
}

// rewrite applies the edits that change returns for the tokens of the SQL. An
// edit that overlaps the one before is left out.
func rewrite(sql string, change func(in tokens, i int) (edit, bool)) string {
	var out strings.Builder
	in, done := tokenize(sql), 0
	for i := range in {
		if e, ok := change(in, i); ok && e.start >= done {
			out.WriteString(sql[done:e.start])
			out.WriteString(e.text)
			done = e.end
		}
	}
	if done == 0 {
		return sql
	}
	return out.String() + sql[done:]
}

func replacing(token sqltext.Token, text string) edit { return edit{token.Start, token.End(), text} }

// cursor reads a statement in MySQL's own way.
type cursor struct{ sqltext.Cursor }

func newCursor(sql string) *cursor { return cursorOver(sql, tokenize(sql)) }

func cursorOver(sql string, part tokens) *cursor {
	return &cursor{sqltext.Cursor{SQL: sql, Rest: part}}
}

// value consumes what follows an option's name, with or without an equals sign.
func (c *cursor) value() sqltext.Token {
	c.Accept("=")
	return c.Next()
}

// until consumes a token or a group, and more up to one of the keywords.
func (c *cursor) until(keywords ...string) tokens {
	start := c.Rest
	for first := true; !c.Done() && (first || !c.AtAny(keywords...)); first = false {
		if c.Group() == nil {
			c.Next()
		}
	}
	return start[:len(start)-len(c.Rest)]
}

func (c *cursor) over(part tokens) *cursor { return cursorOver(c.SQL, part) }

func (c *cursor) span(part tokens) string { return sqltext.Span(c.SQL, part) }

func (c *cursor) remainder() string { return c.span(c.Rest) }

// name consumes a name, and returns the database before it, if any.
func (c *cursor) name() (database, name string) {
	name = c.Next().Value()
	if c.Accept(".") {
		return name, c.Next().Value()
	}
	return "", name
}

func (c *cursor) nameList() []string {
	return spell.Each(sqltext.SplitList(c.Group()), func(item tokens) string { return at(item, 0).Value() })
}

// expression returns the SQL of the tokens in the form that the model holds:
// without enclosing parentheses, and without the character sets that MySQL puts
// before text, which an unrelated ALTER TABLE can change.
func (c *cursor) expression(part tokens) string {
	return withoutIntroducers(c.span(sqltext.Unwrap(part)))
}

func withoutIntroducers(sql string) string {
	if !strings.Contains(sql, "_utf8") && !strings.Contains(sql, "_latin1") && !strings.Contains(sql, "_ascii") {
		return sql
	}
	return rewrite(sql, func(in tokens, i int) (edit, bool) {
		text := at(in, i+1)
		needless := in[i].Is("_utf8mb4") || !at(in, i+2).Is("COLLATE") &&
			(isAny(in[i], "_utf8", "_utf8mb3") || isAny(in[i], "_latin1", "_ascii") && isASCII(text.Text))
		return edit{in[i].Start, text.Start, ""}, needless && text.Kind == sqltext.String
	})
}
