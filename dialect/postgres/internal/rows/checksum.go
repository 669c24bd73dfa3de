package rows

import (
	"fmt"
	"math"

	"github.com/schemactl/schemactl/dialect/kit/spell"
	"github.com/schemactl/schemactl/schema"
)

// Hash implements [query.Hasher]. The encoding is its seed, since the same bytes are other letters in another one.
func (*Store) Hash(columns []*schema.Column) string {
	names := spell.Each(columns, func(column *schema.Column) string { return lexicon.Quote(column.Name) })
	const seed = "(SELECT pg_char_to_encoding(current_setting('server_encoding')))"
	return fmt.Sprintf(`(hashtextextended(ROW(%s)::text COLLATE "C", %s) & %d)`, spell.List(names), seed, int64(math.MaxInt64))
}

// Quote implements [query.Hasher].
func (*Store) Quote(name string) string { return lexicon.Quote(name) }
