package relational

import (
	"fmt"
	"strings"

	"github.com/schemactl/schemactl/dialect/kit/spell"
	"github.com/schemactl/schemactl/schema"
	"github.com/schemactl/schemactl/sqltext"
)

// speller builds the pieces of SQL that the rest of the package joins.
type speller struct{ Syntax }

func (s speller) quote(name string) string { return sqltext.Quote(s.Name(), name) }

// of returns the columns, each after the alias if there is one.
func (s speller) of(alias string, columns []string) []string {
	if alias != "" {
		alias += "."
	}
	return spell.Each(columns, func(name string) string { return alias + s.quote(name) })
}

// expression returns a piece of the table's SQL, fit to use under any alias.
func (s speller) expression(table *schema.Table, sql string) string {
	return "(" + sqltext.Unqualify(s.Name(), sql, table.Name) + ")"
}

// uniqueness is a primary key or a unique index.
type uniqueness struct {
	label string
	// columns are the parts that are plain columns; names has an entry for each part.
	columns, names []string
	// parts and where are SQL over the table's columns. Rows with a NULL in a
	// part never clash, and where leaves them out.
	parts []string
	where string
}

func (s speller) uniquenessOf(table *schema.Table, index *schema.Index, label string) uniqueness {
	u := uniqueness{label: label}
	for _, part := range index.Parts {
		sql := s.quote(part.Column)
		if part.Column == "" {
			sql = s.expression(table, part.Expression)
		} else {
			u.columns = append(u.columns, part.Column)
		}
		if part.Prefix > 0 {
			sql = fmt.Sprintf("substr(%s, 1, %d)", sql, part.Prefix)
		}
		if part.Collation != "" {
			sql += " COLLATE " + s.quote(part.Collation)
		}
		u.parts, u.names = append(u.parts, sql), append(u.names, part.Column+part.Expression)
	}
	u.where = filled(u.parts)
	if index.Where != "" {
		u.where += " AND " + s.expression(table, index.Where)
	}
	return u
}

func (s speller) keyUniqueness(table *schema.Table, key []string, label string) uniqueness {
	return s.uniquenessOf(table, &schema.Index{Parts: schema.PartsOf(key...)}, label)
}

// numbered returns prefix0, prefix1 and so on.
func numbered(prefix string, count int) []string {
	names := make([]string, count)
	for i := range names {
		names[i] = fmt.Sprint(prefix, i)
	}
	return names
}

func pairs(left, right []string, between string) []string {
	joined := make([]string, len(left))
	for i := range left {
		joined[i] = left[i] + between + right[i]
	}
	return joined
}

// aliased selects the values as prefix0, prefix1 and so on.
func aliased(values []string, prefix string) string {
	return spell.List(pairs(values, numbered(prefix, len(values)), " AS "))
}

// equal compares two lists. SQLite uses the collation of the left side.
func equal(left, right []string) string { return strings.Join(pairs(left, right, " = "), " AND ") }

func filled(values []string) string {
	return strings.Join(values, " IS NOT NULL AND ") + " IS NOT NULL"
}

func exists(from, where string) string {
	return "EXISTS (SELECT 1 FROM " + from + " WHERE " + where + ")"
}

// anyOf nests its conditions in halves: engines limit the depth of an
// expression, and a table may have thousands of columns.
func anyOf(conditions []string) string {
	switch half := len(conditions) / 2; len(conditions) {
	case 0:
		return "1 = 0"
	case 1:
		return conditions[0]
	default:
		return "(" + anyOf(conditions[:half]) + " OR " + anyOf(conditions[half:]) + ")"
	}
}

func columnsOf(table *schema.Table, names []string) []*schema.Column {
	return spell.Each(names, table.Column)
}

func namesOf(columns []*schema.Column) []string {
	return spell.Each(columns, func(c *schema.Column) string { return c.Name })
}
