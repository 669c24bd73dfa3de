package mysql

import (
	"slices"
	"strings"

	"github.com/schemactl/schemactl/internal/sqltext"
	"github.com/schemactl/schemactl/schema"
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

// cursor walks through the tokens of a statement.
type cursor struct {
	sql  string
	rest tokens
}

func newCursor(sql string) *cursor { return &cursor{sql, tokenize(sql)} }

func (c *cursor) done() bool { return len(c.rest) == 0 }

func (c *cursor) peek() sqltext.Token { return at(c.rest, 0) }

func (c *cursor) next() sqltext.Token {
	token := c.peek()
	c.rest = c.rest[min(1, len(c.rest)):]
	return token
}

// take consumes the keywords if they come next.
func (c *cursor) take(keywords ...string) bool {
	for i, keyword := range keywords {
		if !at(c.rest, i).Is(keyword) {
			return false
		}
	}
	c.rest = c.rest[len(keywords):]
	return true
}

// value consumes what follows an option's name, with or without an equals sign.
func (c *cursor) value() sqltext.Token {
	c.take("=")
	return c.next()
}

// group consumes a pair of parentheses if one comes next, and returns its contents.
func (c *cursor) group() tokens {
	if !c.peek().Is("(") {
		return nil
	}
	end := sqltext.Closing(c.rest, 0)
	if end < 0 {
		return nil
	}
	inside := c.rest[1:end]
	c.rest = c.rest[end+1:]
	return inside
}

// until consumes a token or a group, and more up to one of the keywords.
func (c *cursor) until(keywords ...string) tokens {
	start := c.rest
	for first := true; !c.done() && (first || !isAny(c.peek(), keywords...)); first = false {
		if c.group() == nil {
			c.next()
		}
	}
	return start[:len(start)-len(c.rest)]
}

func (c *cursor) over(part tokens) *cursor { return &cursor{c.sql, part} }

func (c *cursor) span(part tokens) string { return sqltext.Span(c.sql, part) }

func (c *cursor) remainder() string { return c.span(c.rest) }

// name consumes a name, and returns the database before it, if any.
func (c *cursor) name() (database, name string) {
	name = c.next().Value()
	if c.take(".") {
		return name, c.next().Value()
	}
	return "", name
}

func (c *cursor) nameList() []string {
	return each(sqltext.SplitList(c.group()), func(item tokens) string { return at(item, 0).Value() })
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
