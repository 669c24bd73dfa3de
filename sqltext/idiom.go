package sqltext

import (
	"slices"
	"strings"

	"github.com/schemactl/schemactl/schema"
)

// withIsNull puts IS NULL and IS NOT NULL for ISNULL, NOTNULL, and the NOT NULL that SQLite allows after a value.
func withIsNull(tokens []Token) (plain []Token) {
	word := func(text string) Token { return Token{Kind: Word, Text: text} }
	for at, token := range tokens {
		switch follows := endsOperand(At(tokens, at-1)); {
		case follows && token.Is("ISNULL"):
			plain = append(plain, word("IS"), word("NULL"))
		case follows && token.Is("NOTNULL"):
			plain = append(plain, word("IS"), word("NOT"), word("NULL"))
		case follows && StartsWith(tokens[at:], "NOT NULL"):
			plain = append(plain, word("IS"), token)
		default:
			plain = append(plain, token)
		}
	}
	return plain
}

func endsOperand(token Token) bool {
	switch token.Kind {
	case Word:
		return !token.IsAny("IS", "NOT", "BETWEEN") && !startsCondition(token)
	case Symbol:
		return token.Is(")")
	default:
		return token.Kind != 0
	}
}

func startsCondition(previous Token) bool {
	return previous.Kind == 0 || previous.IsAny("(", ",", "AND", "OR", "WHEN", "THEN", "ELSE", "SELECT", "WHERE", "ON", "HAVING")
}

// sameness holds each engine's words for "equal, or both NULL" and for its opposite. A phrase comes before any that starts it.
var sameness = []struct {
	phrase string
	same   bool
}{{"IS NOT DISTINCT FROM", true}, {"IS DISTINCT FROM", false}, {"IS NOT", false}, {"IS", true}, {"<=>", true}}

// withSameness rewrites those comparisons where they are a whole condition between two plain values. Elsewhere the engines differ on
// what binds first, and they stay as they are.
func withSameness(tokens []Token, to string) []Token {
	for at := 0; at < len(tokens); at++ {
		if !startsCondition(At(tokens, at-1)) || At(tokens, at-1).Is("AND") && hasBetween(tokens[:at]) {
			continue
		}
		left := operandSize(tokens[at:])
		for _, s := range sameness {
			if left == 0 || !StartsWith(tokens[at+left:], s.phrase) {
				continue
			}
			rest := tokens[at+left+len(strings.Fields(s.phrase)):]
			right := operandSize(rest)
			if after := At(rest, right); right > 0 && (after.Kind == 0 || after.IsAny(")", ",", "AND", "OR", "THEN", "ELSE", "END")) {
				tokens = slices.Concat(tokens[:at], compare(tokens[at:at+left], rest[:right], s.same, to), rest[right:])
			}
			break
		}
	}
	return tokens
}

func hasBetween(tokens []Token) bool {
	return slices.ContainsFunc(tokens, func(token Token) bool { return token.Is("BETWEEN") })
}

// operandSize counts the tokens of the column, literal or group that comes first, and is 0 for anything else.
func operandSize(tokens []Token) int {
	switch first := At(tokens, 0); {
	case first.Is("("):
		return Closing(tokens, 0) + 1
	case first.IsName() && At(tokens, 1).Is(".") && At(tokens, 2).IsName():
		return 3
	case first.Kind == 0, first.Kind == Symbol, first.Kind == translated, first.IsAny("NULL", "TRUE", "FALSE", "NOT", "UNKNOWN"):
		return 0
	default:
		return 1
	}
}

func compare(left, right []Token, same bool, to string) []Token {
	words := func(text string) []Token { return []Token{{Kind: translated, Text: text}} }
	switch {
	case to == schema.MySQL && same:
		return slices.Concat(left, words("<=>"), right)
	case to == schema.MySQL:
		return slices.Concat(words("NOT"), words("("), left, words("<=>"), right, words(")"))
	case to == schema.SQLite && same:
		return slices.Concat(left, words("IS"), right)
	case to == schema.SQLite:
		return slices.Concat(left, words("IS NOT"), right)
	case same:
		return slices.Concat(left, words("IS NOT DISTINCT FROM"), right)
	default:
		return slices.Concat(left, words("IS DISTINCT FROM"), right)
	}
}

// outline writes tokens with spaces between them and without parentheses, to be looked up. Words are in lower case, and so is text
// other than a format.
func outline(tokens []Token) string {
	var words []string
	for _, token := range tokens {
		switch {
		case token.IsAny("(", ")"):
		case token.Kind == String && strings.Contains(token.Text, "%"):
			words = append(words, "'"+token.Value()+"'")
		case token.Kind == String:
			words = append(words, "'"+strings.ToLower(token.Value())+"'")
		default:
			words = append(words, strings.ToLower(token.Text))
		}
	}
	return strings.Join(words, " ")
}

// secondsSince1970 holds the ways to write the current time as a whole number, and the one that each engine is given.
var (
	secondsSince1970 = []string{
		"unixepoch", "unixepoch 'now'", "strftime '%s' , 'now'", "cast strftime '%s' , 'now' as integer",
		"cast strftime '%s' , 'now' as int", "unix_timestamp", "extract epoch from now :: bigint", "extract epoch from now :: integer",
	}
	secondsSince1970In = map[string]string{
		schema.SQLite:   "CAST(strftime('%s', 'now') AS INTEGER)",
		schema.Postgres: "CAST(floor(extract(epoch FROM now())) AS bigint)",
		schema.MySQL:    "unix_timestamp()",
	}
)

// idiom translates the expressions that are known as a whole.
func (t *translator) idiom() (string, bool) {
	isCall := slices.ContainsFunc(t.tokens, func(token Token) bool { return token.Is("(") })
	if isCall && t.from != t.to && slices.Contains(secondsSince1970, outline(t.tokens)) {
		return secondsSince1970In[t.to], secondsSince1970In[t.to] != ""
	}
	// Before version 16 PostgreSQL can only fail on text that is not JSON. That serves where validity is all that is checked.
	call := slices.IndexFunc(t.tokens, func(token Token) bool { return token.Is("json_valid") })
	if call < 0 || t.to != schema.Postgres {
		return "", false
	}
	argument := At(t.tokens, call+2)
	valid := outline([]Token{t.tokens[call], argument})
	missing := outline([]Token{argument}) + " is null"
	column, ok := t.column(argument)
	forms := []string{valid, valid + " = 1", valid + " or " + missing, missing + " or " + valid}
	return column + " IS NULL OR CAST(" + column + " AS json) IS NOT NULL", ok && slices.Contains(forms, outline(t.tokens))
}

// currentMoments holds the outlines of the engines' ways to write the current time.
var currentMoments = map[schema.DefaultKind][]string{
	schema.Now: {
		"now", "current_timestamp", "localtimestamp", "utc_timestamp", "sysdate", "transaction_timestamp", "statement_timestamp",
		"clock_timestamp", "timezone 'utc' , now", "timezone 'utc' , current_timestamp", "now at time zone 'utc'",
		"current_timestamp at time zone 'utc'", "datetime", "datetime 'now'", "datetime 'now' , 'subsec'", "datetime 'subsec'",
		"datetime current_timestamp", "strftime '%Y-%m-%d %H:%M:%f' , 'now'", "strftime '%Y-%m-%d %H:%M:%S' , 'now'",
		"strftime '%Y-%m-%dT%H:%M:%f' , 'now'", "strftime '%Y-%m-%dT%H:%M:%S' , 'now'", "strftime '%Y-%m-%dT%H:%M:%fZ' , 'now'",
		"strftime '%Y-%m-%dT%H:%M:%SZ' , 'now'", "strftime '%Y-%m-%d %H:%M:%fZ' , 'now'",
	},
	schema.CurrentDate: {"current_date", "curdate", "utc_date", "now :: date", "date now",
		"date", "date 'now'", "strftime '%Y-%m-%d' , 'now'"},
	schema.CurrentTime: {
		"current_time", "curtime", "utc_time", "time", "time 'now'", "strftime '%H:%M:%S' , 'now'", "strftime '%H:%M:%f' , 'now'",
	},
}

// TranslateDefault returns the portable default that an expression is another spelling of, such as the current time in any of the
// usual formats and precisions.
func TranslateDefault(sql, from string) (schema.DefaultKind, bool) {
	tokens, err := For(from).Tokenize(sql)
	if err != nil {
		return "", false
	}
	if from == schema.Postgres {
		tokens = withoutCasts(tokens)
	}
	tokens = Unwrap(tokens)
	if len(tokens) == 4 && tokens[1].Is("(") && tokens[2].Kind == Number && !tokens[0].IsAny("date", "time", "datetime") {
		tokens = tokens[:1] // the number is a precision
	}
	written := outline(tokens)
	for kind, spellings := range currentMoments {
		if slices.Contains(spellings, written) {
			return kind, true
		}
	}
	return "", false
}
