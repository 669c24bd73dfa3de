package rows

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/schemactl/schemactl/dialect/kit/spell"
	"github.com/schemactl/schemactl/dialect/mysql/internal/syntax"
	"github.com/schemactl/schemactl/schema"
)

// Hash implements [query.Hasher]. It is NULL for a row that is longer than max_allowed_packet.
func (*Source) Hash(columns []*schema.Column) string {
	text := "CONCAT(" + strings.Join(spell.Each(columns, unambiguous), ", ',', ") + ")"
	return "CAST(CONV(LEFT(SHA2(" + text + ", 256), 15), 16, 10) AS UNSIGNED)"
}

// unambiguous is SQL for a text that only one value of the column has, and whose end can be told.
func unambiguous(column *schema.Column) string {
	name := syntax.Quote(column.Name)
	switch kind := column.Type.Kind; {
	case kind.IsFloat(): // as a float it would be written with six digits
		return "IFNULL(" + name + " + 0e0, '')"
	case kind.IsInteger() || kind == schema.Decimal:
		return "IFNULL(" + name + " + 0, '')"
	default:
		return fmt.Sprintf("IF(%s IS NULL, '', CONCAT(LENGTH(%[1]s), ':', CAST(%[1]s AS BINARY)))", name)
	}
}

// Totals implements [query.Hasher].
func (s *Source) Totals(ctx context.Context, query string) (totals [][]string, err error) {
	err = s.EachRow(ctx, query, func(total []string) { totals = append(totals, slices.Clone(total)) })
	return totals, err
}

// Quote implements [query.Hasher].
func (*Source) Quote(name string) string { return syntax.Quote(name) }
