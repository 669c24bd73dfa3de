package sqltext

import (
	"errors"
	"strings"
)

var errNotClosed = errors.New("a quote or a comment is not closed")

// Tokenize splits SQL into tokens. With an error it returns those before the fault.
func (l *Lexicon) Tokenize(sql string) ([]Token, error) {
	return l.AppendTokens(make([]Token, 0, len(sql)/4+1), sql)
}

// Tokens is [Lexicon.Tokenize] for SQL that an engine wrote, or that has been checked.
func (l *Lexicon) Tokens(sql string) []Token {
	tokens, _ := l.Tokenize(sql)
	return tokens
}

// AppendTokens is [Lexicon.Tokenize] for a caller that reuses its slice.
func (l *Lexicon) AppendTokens(tokens []Token, sql string) ([]Token, error) {
	for at := 0; at < len(sql); {
		if isSpace(sql[at]) {
			at++
			continue
		}
		token, size := l.scan(sql[at:])
		if size < 0 {
			return tokens, errNotClosed
		}
		if token.Kind != 0 {
			token.Text = sql[at : at+size]
			token.Start = at
			tokens = append(tokens, token)
		}
		at += size
	}
	return tokens, nil
}

// scan returns the kind and size of what starts the text. A comment has no kind, and what is not closed has a negative size.
func (l *Lexicon) scan(text string) (Token, int) {
	switch c := text[0]; {
	case c == '(' || c == ')' || c == ',':
		return Token{Kind: Symbol}, 1
	case l.EscapedText && c|0x20 == 'e' && strings.HasPrefix(text[1:], "'"):
		return Token{Kind: String, escaped: true}, quotedSize(text, 1, true)
	case isDigit(c) || c == '.' && len(text) > 1 && isDigit(text[1]):
		return Token{Kind: Number}, numberSize(text)
	case c == '$' && l.DollarQuotes && dollarTag(text) != "":
		return Token{Kind: String}, sizeThrough(text, len(dollarTag(text)), dollarTag(text))
	case isWordByte(c):
		return Token{Kind: Word}, wordSize(text)
	case c == '\'' || c == '"' && l.DoubleQuotedText:
		return Token{Kind: String, escaped: l.Backslashes}, quotedSize(text, 0, l.Backslashes)
	case strings.IndexByte(l.NameQuotes, c) >= 0:
		return Token{Kind: Identifier}, quotedSize(text, 0, false)
	case c == '#' && l.HashComments, strings.HasPrefix(text, "--") && (!l.SpaceAfterDashes || len(text) == 2 || text[2] <= ' '):
		return Token{}, l.lineCommentSize(text)
	case l.ConditionalComments && (strings.HasPrefix(text, "/*!") || strings.HasPrefix(text, "/*M!")):
		return Token{Kind: Symbol}, strings.IndexByte(text, '!') + 1
	case strings.HasPrefix(text, "/*"):
		return Token{}, commentSize(text, l.NestedComments)
	default:
		return Token{Kind: Symbol}, symbolSize(text)
	}
}

func (l *Lexicon) lineCommentSize(text string) int {
	line, _, _ := strings.Cut(text, "\n")
	if l.ReturnEndsComment {
		line, _, _ = strings.Cut(line, "\r")
	}
	return len(line)
}

func isSpace(c byte) bool { return c == ' ' || c >= '\t' && c <= '\r' }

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
	signFollows := size+1 < len(text) && (text[size] == '+' || text[size] == '-') && isDigit(text[size+1])
	if signFollows && !hexadecimal && text[size-1]|0x20 == 'e' {
		size += 1 + wordSize(text[size+1:])
	}
	return size
}

func dollarTag(text string) string {
	end := strings.IndexByte(text[1:wordSize(text)], '$') + 2
	if end < 2 || isDigit(text[1]) {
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
	quote := closerOf(text[opening])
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
			depth--
			if depth == 0 {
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
	for _, symbol := range [...]string{"->>", "<=>", "!~~", "->", "<=", ">=", "<>", "!=", "==", "||", "::", "<<", ">>", "~~"} {
		if strings.HasPrefix(text, symbol) {
			return len(symbol)
		}
	}
	return 1
}
