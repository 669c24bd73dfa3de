package sqltext

import (
	"slices"
	"strings"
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
	// translated is text that is already in the words of the engine that SQL is being translated for.
	translated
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

// IsAny reports whether the token is one of these keywords or symbols.
func (t Token) IsAny(texts ...string) bool { return slices.ContainsFunc(texts, t.Is) }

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
		return strings.ReplaceAll(text[1:len(text)-1], "]]", "]")
	case '$':
		tag := strings.IndexByte(text[1:], '$') + 2
		return text[tag : len(text)-tag]
	case 'e', 'E':
		text = text[1:]
	}
	quote := text[:1]
	body := text[1 : len(text)-1]
	if t.escaped {
		return strings.NewReplacer(quote+quote, quote, `\\`, `\`, `\'`, `'`, `\"`, `"`, `\n`, "\n", `\r`, "\r",
			`\t`, "\t", `\b`, "\b", `\0`, "\x00", `\Z`, "\x1a").Replace(body)
	}
	return strings.ReplaceAll(body, quote+quote, quote)
}
