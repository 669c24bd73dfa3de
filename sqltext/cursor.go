package sqltext

// Cursor takes tokens from the front of a statement. Past the end it gives
// tokens of no kind, so that no caller needs to count.
type Cursor struct {
	SQL  string
	Rest []Token
}

// Cursor returns a cursor at the start of SQL that an engine wrote, or that has been checked.
func (l *Lexicon) Cursor(sql string) *Cursor { return &Cursor{SQL: sql, Rest: l.Tokens(sql)} }

// Over returns a cursor over some other tokens of the same SQL.
func (c *Cursor) Over(part []Token) *Cursor { return &Cursor{SQL: c.SQL, Rest: part} }

// Done reports whether every token has been taken.
func (c *Cursor) Done() bool { return len(c.Rest) == 0 }

// Peek returns the next token, and leaves it.
func (c *Cursor) Peek() Token { return At(c.Rest, 0) }

// Next takes one token.
func (c *Cursor) Next() Token {
	token := c.Peek()
	c.Take(1)
	return token
}

// Take takes so many tokens, or as many as are left.
func (c *Cursor) Take(count int) []Token {
	count = min(count, len(c.Rest))
	taken := c.Rest[:count]
	c.Rest = c.Rest[count:]
	return taken
}

// At reports whether these keywords come next.
func (c *Cursor) At(words ...string) bool {
	if len(words) > len(c.Rest) {
		return false
	}
	for i, word := range words {
		if !c.Rest[i].Is(word) {
			return false
		}
	}
	return true
}

// AtAny reports whether one of these keywords comes next.
func (c *Cursor) AtAny(words ...string) bool { return c.Peek().IsAny(words...) }

// Accept takes these keywords if they come next.
func (c *Cursor) Accept(words ...string) bool {
	found := c.At(words...)
	if found {
		c.Take(len(words))
	}
	return found
}

// Group takes a pair of parentheses, if one comes next, and returns what is in it.
func (c *Cursor) Group() []Token {
	if !c.At("(") {
		return nil
	}
	end := Closing(c.Rest, 0)
	if end < 0 {
		return nil
	}
	return c.Take(end + 1)[1:end]
}

// SkipTo takes tokens until one of these keywords comes next.
func (c *Cursor) SkipTo(words ...string) {
	for !c.Done() && !c.AtAny(words...) {
		c.Next()
	}
}

// Until takes a token or a group, and more of them until one of these keywords comes next.
func (c *Cursor) Until(words ...string) []Token {
	start := c.Rest
	for first := true; !c.Done() && (first || !c.AtAny(words...)); first = false {
		if c.Group() == nil {
			c.Next()
		}
	}
	return start[:len(start)-len(c.Rest)]
}

// Name takes a name, and the namespace before it if there is one.
func (c *Cursor) Name() (namespace, name Token) {
	first := c.Next()
	if c.Accept(".") {
		return first, c.Next()
	}
	return Token{}, first
}

// Names takes a list in parentheses, and returns the name that starts each item.
func (c *Cursor) Names() (names []string) {
	for _, item := range SplitList(c.Group()) {
		if len(item) > 0 {
			names = append(names, item[0].Value())
		}
	}
	return names
}

// Value takes what follows the name of an option, with or without an equals sign.
func (c *Cursor) Value() Token {
	c.Accept("=")
	return c.Next()
}

// Span returns the SQL from the first of the tokens through the last.
func (c *Cursor) Span(part []Token) string { return Span(c.SQL, part) }

// Remainder returns the SQL of the tokens that are left.
func (c *Cursor) Remainder() string { return c.Span(c.Rest) }

// Since returns the SQL that has been taken since Rest had the given value.
func (c *Cursor) Since(rest []Token) string { return c.Span(rest[:len(rest)-len(c.Rest)]) }
