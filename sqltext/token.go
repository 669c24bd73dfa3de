// Package sqltext splits SQL into tokens, to compare, check, rename within and
// translate the fragments that a schema holds. It has no grammar.
package sqltext

import (
	"errors"
	"strings"

	"github.com/schemactl/schemactl/schema"
)

// Kind is the sort of a token.
type Kind uint8

// The kinds of token. Spaces and comments yield none.
const (
	Word       Kind = iota + 1 // a keyword or a bare name
	Identifier                 // a quoted name
	String
	Number
	Symbol
)

// Token is a piece of SQL, which starts at byte Start of the text.
type Token struct {
	Text  string
	Start int
	Kind  Kind
	// escaped is set for a string in which a backslash escapes.
	escaped bool
}

// End is the offset just past the token.
func (t Token) End() int { return t.Start + len(t.Text) }

// Is reports whether the token is this keyword, in any case, or this symbol.
func (t Token) Is(text string) bool {
	return (t.Kind == Word || t.Kind == Symbol) && len(t.Text) == len(text) && strings.EqualFold(t.Text, text)
}

// IsName reports whether the token can be a name.
func (t Token) IsName() bool { return t.Kind == Word || t.Kind == Identifier }

// Value is the token without its quotes and escapes.
func (t Token) Value() string {
	if t.Kind != Identifier && t.Kind != String {
		return t.Text
	}
	text := t.Text
	switch text[0] {
	case '[':
		return text[1 : len(text)-1]
	case '$':
		tag := strings.IndexByte(text[1:], '$') + 2
		return text[tag : len(text)-tag]
	case 'e', 'E':
		text = text[1:]
	}
	quote, body := text[:1], text[1:len(text)-1]
	if t.escaped {
		return strings.NewReplacer(quote+quote, quote, `\\`, `\`, `\'`, `'`, `\"`, `"`, `\n`, "\n", `\r`, "\r",
			`\t`, "\t", `\b`, "\b", `\0`, "\x00", `\Z`, "\x1a").Replace(body)
	}
	return strings.ReplaceAll(body, quote+quote, quote)
}

// Tokenize splits SQL by the lexical rules of an engine. With no engine it
// takes standard SQL, and the backquotes that people also type.
func Tokenize(engine, sql string) ([]Token, error) {
	return AppendTokens(make([]Token, 0, len(sql)/4+1), engine, sql)
}

// AppendTokens is [Tokenize] for a caller that reuses its slice.
func AppendTokens(tokens []Token, engine, sql string) ([]Token, error) {
	for at := 0; at < len(sql); {
		if c := sql[at]; c == ' ' || c >= '\t' && c <= '\r' {
			at++
			continue
		}
		token, size := scan(engine, sql[at:])
		if size < 0 {
			return tokens, errors.New("a quote or a comment is not closed")
		}
		if token.Kind != 0 {
			token.Text, token.Start = sql[at:at+size], at
			tokens = append(tokens, token)
		}
		at += size
	}
	return tokens, nil
}

// scan returns the kind and size of what starts the text. A comment has no
// kind, and what is not closed has a negative size.
func scan(engine, text string) (Token, int) {
	mysql, postgres := engine == schema.MySQL, engine == schema.Postgres
	switch c := text[0]; {
	case postgres && c|0x20 == 'e' && strings.HasPrefix(text[1:], "'"):
		return Token{Kind: String, escaped: true}, quotedSize(text, 1, true)
	case isDigit(c) || c == '.' && len(text) > 1 && isDigit(text[1]):
		return Token{Kind: Number}, numberSize(text)
	case c == '$' && postgres && dollarTag(text) != "":
		return Token{Kind: String}, sizeThrough(text, len(dollarTag(text)), dollarTag(text))
	case isWordByte(c):
		return Token{Kind: Word}, wordSize(text)
	case c == '\'' || c == '"' && mysql:
		return Token{Kind: String, escaped: mysql}, quotedSize(text, 0, mysql)
	case c == '"' || c == '`' && !postgres:
		return Token{Kind: Identifier}, quotedSize(text, 0, false)
	case c == '[' && engine == schema.SQLite:
		return Token{Kind: Identifier}, sizeThrough(text, 1, "]")
	case c == '#' && mysql, strings.HasPrefix(text, "--") && (!mysql || len(text) == 2 || text[2] <= ' '):
		if end := strings.IndexByte(text, '\n'); end >= 0 {
			if carriage := strings.IndexByte(text[:end], '\r'); postgres && carriage >= 0 {
				end = carriage
			}
			return Token{}, end
		}
		return Token{}, len(text)
	case mysql && (strings.HasPrefix(text, "/*!") || strings.HasPrefix(text, "/*M!")):
		return Token{Kind: Symbol}, strings.IndexByte(text, '!') + 1 // the server runs what follows
	case strings.HasPrefix(text, "/*"):
		return Token{}, commentSize(text, postgres)
	default:
		return Token{Kind: Symbol}, symbolSize(text)
	}
}

func isDigit(c byte) bool { return c-'0' <= 9 }

func isWordByte(c byte) bool {
	return c|0x20-'a' < 26 || isDigit(c) || c == '_' || c == '$' || c >= 0x80
}

func wordSize(text string) int {
	size := 0
	for size < len(text) && isWordByte(text[size]) {
		size++
	}
	return size
}

func numberSize(text string) int {
	size := wordSize(text)
	if strings.HasPrefix(text[size:], ".") {
		size += 1 + wordSize(text[size+1:])
	}
	hexadecimal := len(text) > 1 && text[1]|0x20 == 'x'
	if !hexadecimal && text[size-1]|0x20 == 'e' && size+1 < len(text) && (text[size] == '+' || text[size] == '-') && isDigit(text[size+1]) {
		size += 1 + wordSize(text[size+1:])
	}
	return size
}

func dollarTag(text string) string {
	end := strings.IndexByte(text[1:], '$') + 2
	if end < 2 || wordSize(text[:end]) < end || isDigit(text[1]) {
		return ""
	}
	return text[:end]
}

func sizeThrough(text string, from int, closer string) int {
	end := strings.Index(text[from:], closer)
	if end < 0 {
		return -1
	}
	return from + end + len(closer)
}

func quotedSize(text string, opening int, backslashes bool) int {
	quote := text[opening]
	for at := opening + 1; at < len(text); at++ {
		switch {
		case backslashes && text[at] == '\\', text[at] == quote && at+1 < len(text) && text[at+1] == quote:
			at++
		case text[at] == quote:
			return at + 1
		}
	}
	return -1
}

func commentSize(text string, nests bool) int {
	depth := 1
	for at := 2; at+1 < len(text); at++ {
		if pair := text[at : at+2]; pair == "*/" {
			if depth--; depth == 0 {
				return at + 2
			}
			at++
		} else if pair == "/*" && nests {
			depth++
			at++
		}
	}
	return -1
}

func symbolSize(text string) int {
	if text[0] != '(' && text[0] != ')' && text[0] != ',' {
		for _, symbol := range [...]string{"->>", "<=>", "!~~", "->", "<=", ">=", "<>", "!=", "==", "||", "::", "<<", ">>", "~~"} {
			if strings.HasPrefix(text, symbol) {
				return len(symbol)
			}
		}
	}
	return 1
}
