package sqlite

import (
	"slices"

	"github.com/schemactl/schemactl/schema"
	"github.com/schemactl/schemactl/sqltext"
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

// unwrap removes enclosing parentheses, but not those that make a row value.
func unwrap(tokens []sqltext.Token) []sqltext.Token {
	inner := sqltext.Unwrap(tokens)
	if pairs := (len(tokens) - len(inner)) / 2; pairs > 0 && len(sqltext.SplitList(inner)) > 1 {
		return tokens[pairs-1 : len(tokens)-pairs+1]
	}
	return inner
}

// scanner reads a statement in SQLite's own way.
type scanner struct{ sqltext.Cursor }

func scan(sql string) scanner { return scanPart(sql, tokenize(sql)) }

func scanPart(sql string, tokens []sqltext.Token) scanner {
	return scanner{sqltext.Cursor{SQL: sql, Rest: tokens}}
}

// skipTo takes tokens until one of these keywords comes next.
func (s *scanner) skipTo(words ...string) {
	for !s.Done() && !s.AtAny(words...) {
		s.Next()
	}
}

// name takes a name, and the database before it if there is one.
func (s *scanner) name() sqltext.Token {
	name := s.Next()
	if s.Accept(".") {
		return s.Next()
	}
	return name
}

// since returns the SQL taken since rest was as given.
func (s *scanner) since(rest []sqltext.Token) string {
	return sqltext.Span(s.SQL, rest[:len(rest)-len(s.Rest)])
}
