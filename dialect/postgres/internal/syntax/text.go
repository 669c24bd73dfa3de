package syntax

import (
	"errors"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/schemactl/schemactl/dialect/kit/spell"
	"github.com/schemactl/schemactl/row"
	"github.com/schemactl/schemactl/schema"
	"github.com/schemactl/schemactl/sqltext"
)

var lexicon = sqltext.Postgres

// Literal is a string literal that means the same under any setting.
func Literal(value string) string {
	if strings.Contains(value, `\`) {
		return "E" + lexicon.QuoteText(strings.ReplaceAll(value, `\`, `\\`))
	}
	return lexicon.QuoteText(value)
}

// Block is a DO statement.
func Block(body string) string { return "DO " + DollarQuoted(" "+body+" ") }

// DollarQuoted is a string literal that nothing in the body can end.
func DollarQuoted(body string) string {
	tag := "$do$"
	for strings.Contains(body, tag[:len(tag)-1]) {
		tag = tag[:len(tag)-1] + "_$"
	}
	return tag + body + tag
}

// LeadingName reads the name, with its schema if any, that starts the tokens.
func LeadingName(tokens []sqltext.Token) (name schema.Name, rest []sqltext.Token) {
	switch {
	case len(tokens) == 0 || !tokens[0].IsName():
		return name, tokens
	case len(tokens) > 2 && tokens[1].Is("."):
		return schema.Name{Namespace: lexicon.NameOf(tokens[0]), Name: lexicon.NameOf(tokens[2])}, tokens[3:]
	default:
		return schema.Name{Name: lexicon.NameOf(tokens[0])}, tokens[1:]
	}
}

func Number(digits string) int64 {
	n, _ := strconv.ParseInt(digits, 10, 64) // the server wrote it, or NULL stands for 0
	return n
}

func Unwrapped(sql string) string { return sqltext.Span(sql, sqltext.Unwrap(lexicon.Tokens(sql))) }

func StorableText(v row.Value) (row.Value, error) {
	switch {
	case v.Kind() != row.Text:
		return v, nil
	case strings.IndexByte(v.Text(), 0) >= 0:
		return v, errNUL
	case !utf8.ValidString(v.Text()):
		return v, errors.New("is not valid UTF-8")
	default:
		return v, nil
	}
}

var errNUL = errors.New("holds a NUL character, which PostgreSQL cannot store in text")

// WithColumns is a table with its list of columns, as COPY and INSERT take it. A table may have none.
func WithColumns(table string, columns []string) string {
	return table + spell.When(len(columns) > 0, " "+lexicon.QuoteList(columns))
}
