package sqlite

import (
	"slices"

	"github.com/schemactl/schemactl/internal/sqltext"
	"github.com/schemactl/schemactl/schema"
)

// tokenize is for SQL that the engine or Normalize has accepted. The only fault
// that it can have is a last comment left open, which SQLite allows.
func tokenize(sql string) []sqltext.Token {
	tokens, _ := sqltext.Tokenize(schema.SQLite, sql)
	return tokens
}

func equivalent(a, b string) bool { return sqltext.Equivalent(schema.SQLite, a, b) }

// isName reports whether the token can stand for a name, as text can in SQLite.
func isName(token sqltext.Token) bool { return token.IsName() || token.Kind == sqltext.String }

func mentions(tokens []sqltext.Token, name string) bool {
	return slices.ContainsFunc(tokens, func(t sqltext.Token) bool { return t.IsName() && sameName(t.Value(), name) })
}

// scanner takes tokens from the front of a statement. Past the end it gives
// tokens of no kind, so that no caller needs to count.
type scanner struct {
	sql  string
	rest []sqltext.Token
}

func scan(sql string) scanner { return scanner{sql, tokenize(sql)} }

func (s *scanner) done() bool { return len(s.rest) == 0 }

func (s *scanner) peek() sqltext.Token {
	if s.done() {
		return sqltext.Token{}
	}
	return s.rest[0]
}

func (s *scanner) next() sqltext.Token {
	token := s.peek()
	s.take(1)
	return token
}

func (s *scanner) take(count int) []sqltext.Token {
	count = min(count, len(s.rest))
	taken := s.rest[:count]
	s.rest = s.rest[count:]
	return taken
}

// at reports whether these keywords come next.
func (s *scanner) at(words ...string) bool {
	if len(words) > len(s.rest) {
		return false
	}
	for i, word := range words {
		if !s.rest[i].Is(word) {
			return false
		}
	}
	return true
}

func (s *scanner) atAny(words ...string) bool { return slices.ContainsFunc(words, s.peek().Is) }

// accept takes these keywords if they come next.
func (s *scanner) accept(words ...string) bool {
	found := s.at(words...)
	if found {
		s.take(len(words))
	}
	return found
}

// group takes a pair of parentheses, if one comes next, and returns what is in it.
func (s *scanner) group() []sqltext.Token {
	end := sqltext.Closing(s.rest, 0)
	if end < 1 || !s.at("(") {
		return nil
	}
	return s.take(end + 1)[1:end]
}

// name takes a name, and the database before it if there is one.
func (s *scanner) name() sqltext.Token {
	name := s.next()
	if s.accept(".") {
		return s.next()
	}
	return name
}

// since returns the SQL taken since rest was as given.
func (s *scanner) since(rest []sqltext.Token) string {
	return sqltext.Span(s.sql, rest[:len(rest)-len(s.rest)])
}
