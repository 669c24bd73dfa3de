package sqltext

import (
	"slices"
	"strings"
	"unicode"

	"github.com/schemactl/schemactl/schema"
)

// Translate rewrites an expression over a table's columns for another engine.
// It reports false unless every token means the same on both: comparisons,
// arithmetic without division, IN, BETWEEN, CASE, IS, and a few functions.
func Translate(sql, from, to string, table *schema.Table) (string, bool) {
	tokens, ok := portableTokens(sql, from, to)
	if !ok {
		return "", false
	}
	t := translator{from: from, to: to, table: table, tokens: Unwrap(tokens)}
	if whole, ok := t.idiom(); ok {
		return whole, true
	}
	return t.join(t.token)
}

// portableTokens returns the tokens of the SQL, with the forms that only one engine has put in others.
func portableTokens(sql, from, to string) ([]Token, bool) {
	tokens, err := For(from).Tokenize(sql)
	if from == schema.Postgres {
		tokens = listsForArrays(withoutCasts(tokens))
	}
	return withSameness(withIsNull(tokens), to), err == nil
}

// join puts together the words that translate gives for each token.
func (t *translator) join(translate func(at int) (string, bool)) (string, bool) {
	var out strings.Builder
	previous := "("
	for at := range t.tokens {
		text, ok := translate(at)
		if !ok {
			return "", false
		}
		if text == "" {
			continue
		}
		isCall := text == "(" && (portableFunctions[previous] != "" || slices.Contains(aggregates, previous))
		if previous != "(" && previous != "." && text != ")" && text != "," && text != "." && !isCall {
			out.WriteByte(' ')
		}
		out.WriteString(text)
		previous = text
	}
	return out.String(), out.Len() > 0
}

var (
	portableWords = strings.Fields("AND OR NOT IN BETWEEN IS NULL CASE WHEN THEN ELSE END TRUE FALSE")

	portableSymbols = map[string]string{
		"(": "(", ")": ")", ",": ",", "+": "+", "-": "-", "*": "*",
		"=": "=", "==": "=", "<>": "<>", "!=": "<>", "<": "<", "<=": "<=", ">": ">", ">=": ">=",
	}

	portableFunctions = map[string]string{
		"abs": "abs", "coalesce": "coalesce", "ifnull": "coalesce", "nullif": "nullif",
		"lower": "lower", "lcase": "lower", "upper": "upper", "ucase": "upper",
		"length": "length", "char_length": "length", "character_length": "length",
		"trim": "trim", "btrim": "trim", "replace": "replace", "json_valid": "json_valid",
	}
)

type translator struct {
	from, to string
	table    *schema.Table
	tokens   []Token
	// boolean is set while the last column seen is one.
	boolean bool
}

func (t *translator) token(at int) (string, bool) {
	token := t.tokens[at]
	next := At(t.tokens, at+1)
	switch {
	case token.Kind == translated:
		return token.Text, true
	case token.Kind == String:
		return For(t.to).QuoteText(token.Value()), true
	case token.Kind == Number && t.boolean && t.to == schema.Postgres && (token.Text == "0" || token.Text == "1"):
		return "'" + token.Text + "'", true // PostgreSQL compares no boolean with a number
	case token.Kind == Number:
		return token.Text, strings.Trim(token.Text, "0123456789.eE+-") == ""
	case token.Is("LIKE"), token.Is("~~"):
		return "LIKE", isCaselessPattern(next)
	case token.Is("!~~"):
		return "NOT LIKE", isCaselessPattern(next)
	case token.Is("||"):
		return "||", t.from != schema.MySQL && t.to != schema.MySQL
	case token.Kind == Symbol:
		symbol, ok := portableSymbols[token.Text]
		return symbol, ok
	case token.Kind == Word && slices.Contains(portableWords, strings.ToUpper(token.Text)):
		if token.Is("IS") && next.Is("NOT") {
			next = At(t.tokens, at+2)
		}
		return strings.ToUpper(token.Text), !token.Is("IS") || next.IsAny("NULL", "TRUE", "FALSE")
	case token.Kind == Word && t.from == schema.MySQL && token.Text[0] == '_' && next.Kind == String:
		return "", !token.Is("_binary") // a character set before its text
	case next.Is("("):
		return t.function(at)
	default:
		return t.column(token)
	}
}

func (t *translator) function(at int) (string, bool) {
	t.boolean = false
	name := strings.ToLower(t.tokens[at].Text)
	function, ok := portableFunctions[name]
	switch end := Closing(t.tokens, at+1); {
	case end < 0, name == "length" && t.from == schema.MySQL: // that one counts bytes
		return "", false
	case function == "json_valid":
		return function, t.to != schema.Postgres && len(SplitList(t.tokens[at+2:end])) == 1
	case function == "trim":
		return function, len(SplitList(t.tokens[at+2:end])) == 1
	case function == "length" && t.to == schema.MySQL:
		return "char_length", true
	default:
		return function, ok
	}
}

func (t *translator) column(token Token) (string, bool) {
	column := t.table.Column(token.Value())
	for i := 0; column == nil && i < len(t.table.Columns); i++ {
		if For(t.from).Names(token, t.table.Columns[i].Name) {
			column = &t.table.Columns[i]
		}
	}
	if column == nil {
		return "", false
	}
	t.boolean = column.Type.Kind == schema.Boolean
	return For(t.to).Quote(column.Name), true
}

// isCaselessPattern reports whether LIKE gives one answer on every engine:
// they differ on case and on the backslash.
func isCaselessPattern(pattern Token) bool {
	return pattern.Kind == String && !strings.ContainsFunc(pattern.Value(), func(r rune) bool { return unicode.IsLetter(r) || r == '\\' })
}

// withoutCasts removes the casts that PostgreSQL adds when it prints an
// expression: any cast of a literal, and those that change no value. The rest
// stay, and are not portable.
func withoutCasts(tokens []Token) []Token {
	typeWords := []string{"varying", "precision", "with", "without", "time", "zone", "[", "]"}
	var kept []Token
	for at := 0; at < len(tokens); at++ {
		if !tokens[at].Is("::") || at+1 == len(tokens) || len(kept) == 0 {
			kept = append(kept, tokens[at])
			continue
		}
		target := tokens[at+1]
		operand := &kept[len(kept)-1]
		numeric := target.IsAny("smallint", "integer", "bigint", "numeric", "real", "double")
		harmless := target.IsAny("text", "bpchar", "numeric", "double")
		if operand.Kind != String && !operand.Is("NULL") && !harmless && !endsInNumber(kept) {
			kept = append(kept, tokens[at])
			continue
		}
		if operand.Kind == String && numeric {
			*operand = Token{Kind: Number, Text: operand.Value()}
		}
		for at++; At(tokens, at+1).IsAny(typeWords...); at++ {
			if tokens[at+1].Is("]") && !tokens[at].Is("[") {
				break // it closes an array, and is no part of the type
			}
		}
	}
	return kept
}

func endsInNumber(tokens []Token) bool {
	n := len(tokens)
	return n >= 3 && tokens[n-3].Is("(") && tokens[n-2].Kind == Number && tokens[n-1].Is(")")
}

// listsForArrays turns `= ANY (ARRAY[a, b])` back into `IN (a, b)`, and `<> ALL`
// into `NOT IN`.
func listsForArrays(tokens []Token) []Token {
	for at := 0; at+2 < len(tokens); at++ {
		anyOf := StartsWith(tokens[at:], "= ANY")
		noneOf := StartsWith(tokens[at:], "<> ALL")
		if !anyOf && !noneOf {
			continue
		}
		end := Closing(tokens, at+2)
		array := Unwrap(tokens[at+2 : max(end+1, at+2)])
		if len(array) < 4 || !array[0].Is("ARRAY") {
			continue
		}
		in := []Token{{Kind: Word, Text: "NOT"}, {Kind: Word, Text: "IN"}, tokens[at+2]}
		if anyOf {
			in = in[1:]
		}
		tokens = slices.Concat(tokens[:at], in, array[2:len(array)-1], tokens[end:])
	}
	return tokens
}
