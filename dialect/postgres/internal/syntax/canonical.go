package syntax

import (
	"slices"
	"strconv"
	"strings"

	"github.com/schemactl/schemactl/dialect/kit/spell"
	"github.com/schemactl/schemactl/row"
	"github.com/schemactl/schemactl/sqltext"
)

// reprinted is the server's own text as it prints it after reading that text
// again. Two things then change, so a copy of a schema is not spelled like its
// original: the cast of a list moves to its elements, and the parentheses that
// BETWEEN left within a longer AND or OR go.
func reprinted(tokens []sqltext.Token) []sqltext.Token {
	for at := len(tokens) - 1; at >= 0; at-- {
		if !tokens[at].Is("(") {
			continue
		}
		end := sqltext.Closing(tokens, at)
		if end < 0 {
			continue
		}
		inside := tokens[at+1 : end]
		after := tokens[end+1:]
		if sqltext.StartsWith(inside, "ARRAY [") && inside[len(inside)-1].Is("]") && sqltext.StartsWith(after, ":: text [ ]") {
			tokens = slices.Concat(tokens[:at], withElementsAsText(inside), after[4:])
		} else if sqltext.At(tokens, at-1).Is("(") && continuesChain(inside, sqltext.At(after, 0)) {
			tokens = slices.Concat(tokens[:at], inside, after)
		}
	}
	return tokens
}

// withElementsAsText takes the tokens of ARRAY[...].
func withElementsAsText(array []sqltext.Token) []sqltext.Token {
	cast := slices.Clone(array[:2])
	for i, element := range sqltext.SplitList(array[2 : len(array)-1]) {
		cast = slices.Concat(cast, lexicon.Tokens(spell.When(i > 0, ",")+"("), element, lexicon.Tokens(")::text"))
	}
	return append(cast, array[len(array)-1])
}

// continuesChain reports whether a condition is joined by the same AND or OR as follows it, so that it needs no parentheses.
func continuesChain(condition []sqltext.Token, next sqltext.Token) bool {
	has := func(words ...string) bool { return sqltext.Find(condition, words...) < len(condition) }
	return next.Is("AND") && has("AND") && !has("OR", "BETWEEN", "SELECT") || next.Is("OR") && has("OR") && !has("SELECT")
}

func Equivalent(a, b string) bool {
	again := func(sql string) string {
		return strings.Join(spell.Each(reprinted(lexicon.Tokens("("+sql+")")), func(t sqltext.Token) string { return t.Text }), " ")
	}
	return lexicon.Equivalent(a, b) || lexicon.Equivalent(again(a), again(b))
}

// Canonical gives one spelling to tokens that differ in case, quoting, the name
// of a type, the cast of a constant, or naming the default schema.
func Canonical(tokens []sqltext.Token) (spelled []string) {
	tokens = reprinted(tokens)
	for at := 0; at < len(tokens); at++ {
		token := tokens[at]
		switch {
		case token.IsName() && lexicon.NameOf(token) == "public" && sqltext.StartsWith(tokens[at+1:], "."):
			at++
		case token.Is("::") && at > 0 && at+1 < len(tokens) && tokens[at-1].Kind == sqltext.String:
			at += typeLength(tokens[at+1:])
		case token.Kind == sqltext.String || token.Kind == sqltext.Number:
			value := token.Value()
			if strings.HasPrefix(token.Text, "$") {
				value = strings.TrimSpace(value)
			}
			spelled = append(spelled, strconv.Quote(value))
		case token.Kind == sqltext.Word:
			size := typeLength(tokens[at:])
			spelled = append(spelled, shortTypeName(strings.Join(spell.Each(tokens[at:at+size], lexicon.NameOf), " ")))
			at += size - 1
		default:
			spelled = append(spelled, token.Value())
		}
	}
	return spelled
}

// typeLength is the number of words in the name of a type that starts the tokens.
func typeLength(tokens []sqltext.Token) int {
	for _, aliases := range typeAliases {
		if sqltext.StartsWith(tokens, aliases[0]) {
			return strings.Count(aliases[0], " ") + 1
		}
	}
	return 1
}

// Items splits tokens before each of the keywords, and sorts the pieces.
func Items(tokens []sqltext.Token, keywords ...string) (pieces []string) {
	for len(tokens) > 0 {
		end := 1 + sqltext.Find(tokens[1:], keywords...)
		if tokens[0].Is("(") {
			end = max(end, sqltext.Closing(tokens, 0)+1)
		}
		piece := Canonical(tokens[:end])
		if tokens[0].Is(",") {
			pieces = append(pieces, strings.Join(piece[1:], " "))
		} else {
			pieces = append(pieces, strings.Join(piece, " "))
		}
		tokens = tokens[end:]
	}
	slices.Sort(pieces)
	return pieces
}

// Grammar says how the clauses of a kind of definition may vary.
type Grammar struct {
	// Unordered starts the clauses that come in any order.
	Unordered []string
	// Implied are the phrases that say what is so anyway.
	Implied []string
}

var RoutineGrammar = Grammar{
	Unordered: strings.Fields("LANGUAGE AS IMMUTABLE STABLE STRICT LEAKPROOF SECURITY PARALLEL COST ROWS SET WINDOW SUPPORT RETURNS"),
	Implied:   []string{"VOLATILE", "CALLED ON NULL INPUT", "SECURITY INVOKER", "PARALLEL UNSAFE", "NOT LEAKPROOF"},
}

// BoundValues spells a partition so that a day equals its first moment.
func BoundValues(create string) []string {
	return spell.Each(Canonical(lexicon.Tokens(create)), func(word string) string {
		if value, ok := row.ParseTemporal(strings.Trim(word, `"`)); ok {
			return strconv.FormatInt(value.Micros(), 10)
		}
		return word
	})
}
