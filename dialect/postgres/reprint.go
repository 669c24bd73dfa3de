package postgres

import (
	"slices"

	"github.com/schemactl/schemactl/dialect/kit/spell"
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
		inside, after := tokens[at+1:end], tokens[end+1:]
		if startsWith(inside, "ARRAY [") && inside[len(inside)-1].Is("]") && startsWith(after, ":: text [ ]") {
			spread := slices.Clone(inside[:2])
			for i, element := range sqltext.SplitList(inside[2 : len(inside)-1]) {
				spread = slices.Concat(spread, tokenize(spell.When(i > 0, ",")+"("), element, tokenize(")::text"))
			}
			tokens = slices.Concat(tokens[:at], spread, inside[len(inside)-1:], after[4:])
		} else if at > 0 && tokens[at-1].Is("(") && (startsWith(after, "AND") && find(inside, "OR", "BETWEEN", "SELECT") == len(inside) || startsWith(after, "OR") && find(inside, "SELECT") == len(inside)) &&
			find(inside, after[0].Text) < len(inside) {
			tokens = slices.Concat(tokens[:at], inside, after)
		}
	}
	return tokens
}
