package sqltext

import (
	"slices"
	"strings"
)

// At returns the token at a position, or one of no kind outside the list.
func At(tokens []Token, position int) Token {
	if position < 0 || position >= len(tokens) {
		return Token{}
	}
	return tokens[position]
}

// Span returns the SQL from the first of the tokens through the last.
func Span(sql string, tokens []Token) string {
	if len(tokens) == 0 {
		return ""
	}
	return sql[tokens[0].Start:tokens[len(tokens)-1].End()]
}

// StartsWith reports whether the tokens begin with one of the phrases. A phrase is keywords and symbols with spaces between them.
func StartsWith(tokens []Token, phrases ...string) bool {
	return slices.ContainsFunc(phrases, func(phrase string) bool {
		at := 0
		for word := range strings.FieldsSeq(phrase) {
			if !At(tokens, at).Is(word) {
				return false
			}
			at++
		}
		return true
	})
}

// Find returns where one of the phrases first starts outside parentheses, or the number of tokens.
func Find(tokens []Token, phrases ...string) int {
	for at := 0; at < len(tokens); at++ {
		if StartsWith(tokens[at:], phrases...) {
			return at
		}
		if tokens[at].Is("(") {
			at = max(at, Closing(tokens, at))
		}
	}
	return len(tokens)
}

func (t Token) nesting() int {
	switch {
	case t.Kind != Symbol:
		return 0
	case t.Text == "(":
		return 1
	case t.Text == ")":
		return -1
	default:
		return 0
	}
}

// Closing returns the position of the parenthesis that closes the one at open, or -1.
func Closing(tokens []Token, open int) int {
	depth := 0
	for at := open; at < len(tokens); at++ {
		depth += tokens[at].nesting()
		if depth == 0 {
			return at
		}
	}
	return -1
}

// Group returns the tokens inside the first pair of parentheses, and those after it.
func Group(tokens []Token) (inside, rest []Token) {
	open := Find(tokens, "(")
	end := Closing(tokens, open)
	if end < 0 {
		return nil, nil
	}
	return tokens[open+1 : end], tokens[end+1:]
}

// SplitList splits tokens at the commas that are outside parentheses.
func SplitList(tokens []Token) [][]Token {
	return AppendList(nil, tokens)
}

// AppendList is [SplitList] into a slice that may be reused.
func AppendList(items [][]Token, tokens []Token) [][]Token {
	var depth, start int
	for at := range tokens {
		token := &tokens[at]
		depth += token.nesting()
		if depth == 0 && token.Kind == Symbol && token.Text == "," {
			items = append(items, tokens[start:at])
			start = at + 1
		}
	}
	return append(items, tokens[start:])
}

// Unwrap removes the parentheses that enclose all of the tokens.
func Unwrap(tokens []Token) []Token {
	for len(tokens) > 1 && tokens[0].Is("(") && Closing(tokens, 0) == len(tokens)-1 {
		tokens = tokens[1 : len(tokens)-1]
	}
	return tokens
}
