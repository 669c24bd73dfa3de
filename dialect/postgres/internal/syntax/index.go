package syntax

import (
	"slices"
	"strings"

	"github.com/schemactl/schemactl/dialect/kit/spell"
	"github.com/schemactl/schemactl/schema"
)

// searchVector is what a fulltext index holds. The `simple` configuration
// assumes no language, as MySQL does not.
func searchVector(columns []string) string {
	filled := spell.Each(columns, func(name string) string { return "coalesce(" + lexicon.Quote(name) + ", '')" })
	return "to_tsvector('simple', " + strings.Join(filled, " || ' ' || ") + ")"
}

// RecognizeIndex gives an index the portable type that it was, or could have
// been, made from.
func RecognizeIndex(index *schema.Index, table *schema.Table) {
	if index.Type != schema.Regular || len(index.Parts) != 1 || index.Parts[0].Options != (schema.PartOptions{}) {
		return
	}
	part := index.Parts[0]
	if index.Method == "gist" && part.Column != "" && IsGeometric(table.Column(part.Column).Type) {
		index.Type = schema.Spatial
		index.Method = ""
	}
	if index.Method != "gin" {
		return
	}
	bare := func(sql string) (kept []string) {
		tokens := lexicon.Tokens(sql)
		for at, token := range tokens {
			if !token.Is("(") && !token.Is(")") && !token.Is("::") && (at == 0 || !tokens[at-1].Is("::")) && !token.Is("varying") {
				kept = append(kept, lexicon.NameOf(token))
			}
		}
		return kept
	}
	var columns []string
	stored := bare(part.Expression)
	for at, word := range stored {
		if word == "coalesce" && at+1 < len(stored) && table.Column(stored[at+1]) != nil {
			columns = append(columns, stored[at+1])
		}
	}
	if len(columns) > 0 && slices.Equal(stored, bare(searchVector(columns))) {
		index.Type = schema.Fulltext
		index.Method = ""
		index.Parts = schema.PartsOf(columns...)
	}
}
