package postgres

import (
	"slices"
	"strings"

	"github.com/schemactl/schemactl/dialect/kit/spell"
	"github.com/schemactl/schemactl/schema"
	"github.com/schemactl/schemactl/sqltext"
)

func quote(name string) string { return sqltext.Quote(schema.Postgres, name) }

func qualified(name schema.Name) string {
	if name.Namespace == "" {
		return quote(name.Name)
	}
	return quote(name.Namespace) + "." + quote(name.Name)
}

// text is a string literal that means the same under any setting.
func text(value string) string {
	if strings.Contains(value, `\`) {
		return "E" + sqltext.QuoteText(schema.Postgres, strings.ReplaceAll(value, `\`, `\\`))
	}
	return sqltext.QuoteText(schema.Postgres, value)
}

// block is a DO statement, quoted so that nothing in the body can end it.
func block(body string) string {
	tag := "$do$"
	for strings.Contains(body, tag[:len(tag)-1]) {
		tag = tag[:len(tag)-1] + "_$"
	}
	return "DO " + tag + " " + body + " " + tag
}

func columnList(names []string) string { return "(" + spell.List(spell.Each(names, quote)) + ")" }

// tokenize is for SQL that the server wrote, or that Normalize has checked.
func tokenize(sql string) []sqltext.Token {
	tokens, _ := sqltext.Tokenize(schema.Postgres, sql)
	return tokens
}

func mentions(sql, name string) bool {
	return sql != "" && sqltext.Mentions(schema.Postgres, sql, name)
}

// identifier is the name that a token stands for.
func identifier(token sqltext.Token) string {
	if token.Kind != sqltext.Word {
		return token.Value()
	}
	return strings.Map(func(r rune) rune {
		if r >= 'A' && r <= 'Z' {
			return r + 'a' - 'A'
		}
		return r
	}, token.Text)
}

// leadingName reads the name, with its schema if any, that starts the tokens.
func leadingName(tokens []sqltext.Token) (name schema.Name, rest []sqltext.Token) {
	switch {
	case len(tokens) == 0 || !tokens[0].IsName():
		return name, tokens
	case len(tokens) > 2 && tokens[1].Is("."):
		return schema.Name{Namespace: identifier(tokens[0]), Name: identifier(tokens[2])}, tokens[3:]
	default:
		return schema.Name{Name: identifier(tokens[0])}, tokens[1:]
	}
}

// startsWith reports whether the tokens begin with the words of a phrase.
func startsWith(tokens []sqltext.Token, phrase string) bool {
	at := 0
	for word := range strings.FieldsSeq(phrase) {
		if at == len(tokens) || !tokens[at].Is(word) {
			return false
		}
		at++
	}
	return true
}

// find returns where one of the phrases first starts outside parentheses, or
// the number of tokens.
func find(tokens []sqltext.Token, phrases ...string) int {
	for at := 0; at < len(tokens); at++ {
		if slices.ContainsFunc(phrases, func(phrase string) bool { return startsWith(tokens[at:], phrase) }) {
			return at
		}
		if tokens[at].Is("(") {
			at = max(at, sqltext.Closing(tokens, at))
		}
	}
	return len(tokens)
}

func has(sql, phrase string) bool {
	if sql == "" {
		return false
	}
	tokens := tokenize(sql)
	return find(tokens, phrase) < len(tokens)
}

// without removes a phrase from a clause.
func without(sql, phrase string) string {
	tokens := tokenize(sql)
	at := find(tokens, phrase)
	if at == len(tokens) {
		return sql
	}
	return spell.Words(sqltext.Span(sql, tokens[:at]), sqltext.Span(sql, tokens[at+len(strings.Fields(phrase)):]))
}

// group splits tokens into those inside the first parentheses and those after.
func group(tokens []sqltext.Token) (inside, rest []sqltext.Token) {
	open := find(tokens, "(")
	end := sqltext.Closing(tokens, open)
	if end < 0 {
		return nil, nil
	}
	return tokens[open+1 : end], tokens[end+1:]
}

// statementEnd returns the position of the semicolon that ends the first
// statement, or -1. Those in parentheses and in BEGIN ATOMIC ... END end nothing.
func statementEnd(tokens []sqltext.Token) int {
	depth := 0
	atomic := false
	for at, token := range tokens {
		switch {
		case token.Is("BEGIN") && startsWith(tokens[at:], "BEGIN ATOMIC") && slices.ContainsFunc([]string{"CREATE FUNCTION", "CREATE PROCEDURE",
			"CREATE OR REPLACE FUNCTION", "CREATE OR REPLACE PROCEDURE"}, func(phrase string) bool { return startsWith(tokens, phrase) }):
			atomic = true
			depth++
		case token.Is("("), atomic && token.Is("CASE"):
			depth++
		case token.Is(")"), atomic && token.Is("END"):
			depth--
		case token.Is(";") && depth <= 0:
			return at
		}
	}
	return -1
}

// statementsOf splits a definition into its statements.
func statementsOf(sql string) (statements []string) {
	for tokens := tokenize(sql); len(tokens) > 0; {
		end := statementEnd(tokens)
		if end < 0 {
			return append(statements, sqltext.Span(sql, tokens))
		}
		if end > 0 {
			statements = append(statements, sqltext.Span(sql, tokens[:end]))
		}
		tokens = tokens[end+1:]
	}
	return statements
}
