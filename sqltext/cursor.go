package sqltext

import "slices"

// Cursor takes tokens from the front of a statement. Past the end it gives
// tokens of no kind, so that no caller needs to count.
type Cursor struct {
	SQL  string
	Rest []Token
}

// Done reports whether every token has been taken.
func (c *Cursor) Done() bool { return len(c.Rest) == 0 }

// Peek returns the next token, and leaves it.
func (c *Cursor) Peek() Token {
	if c.Done() {
		return Token{}
	}
	return c.Rest[0]
}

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
func (c *Cursor) AtAny(words ...string) bool { return slices.ContainsFunc(words, c.Peek().Is) }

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
