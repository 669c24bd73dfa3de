package relational

import (
	"fmt"
	"slices"
	"strings"

	"github.com/schemactl/schemactl/dialect/kit/spell"
	"github.com/schemactl/schemactl/schema"
	"github.com/schemactl/schemactl/sqltext"
)

// speller builds the pieces of SQL that the rest of the package joins.
type speller struct {
	Syntax
	// parents holds the tables that foreign keys refer to. It may be nil.
	parents map[schema.Name]*schema.Table
}

func (s speller) quote(name string) string { return sqltext.For(s.Name()).Quote(name) }

// of returns the columns, each after the alias if there is one.
func (s speller) of(alias string, columns []string) []string {
	if alias != "" {
		alias += "."
	}
	return spell.Each(columns, func(name string) string { return alias + s.quote(name) })
}

// expression returns a piece of the table's SQL, fit to use under any alias.
func (s speller) expression(table *schema.Table, sql string) string {
	return "(" + sqltext.For(s.Name()).Unqualify(sql, table.Name) + ")"
}

// uniqueness is a primary key or a unique index.
type uniqueness struct {
	// everyColumn selects all of the stored table t.
	everyColumn string

	label string
	// columns are the parts that are plain columns; names has an entry for each part.
	columns, names []string
	// parts and where are SQL over the table's columns. Rows with a NULL in a
	// part never clash, and where leaves them out.
	parts []string
	where string
	// typed has the column of each part that is one, and nil for the others.
	typed []*schema.Column
}

func (s speller) uniquenessOf(table *schema.Table, index *schema.Index, label string) uniqueness {
	u := uniqueness{label: label, everyColumn: s.everyColumn(table, "t")}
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
			sql += " " + s.collate(part.Collation)
		}
		u.parts = append(u.parts, sql)
		u.names = append(u.names, part.Column+part.Expression)
		u.typed = append(u.typed, nil)
		if sql == s.quote(part.Column) {
			u.typed[len(u.typed)-1] = table.Column(part.Column)
		}
	}
	u.where = filled(u.parts)
	if index.Where != "" {
		u.where += " AND " + s.expression(table, index.Where)
	}
	return u
}

// withParts selects the rows of a table that the index holds, with its parts as
// schemactl_k0, schemactl_k1 and so on.
func (u uniqueness) withParts(table string) string {
	return u.selectWithParts("t.*", table)
}

// storedWithParts is withParts for the stored table itself.
func (u uniqueness) storedWithParts(table string) string {
	return u.selectWithParts(u.everyColumn, table)
}

func (u uniqueness) selectWithParts(columns, table string) string {
	return fmt.Sprintf("(SELECT %s, %s FROM %s t WHERE %s)", columns, aliased(u.parts, "schemactl_k"), table, u.where)
}

// everyColumn selects all of a stored table. A star would leave out MySQL's invisible columns.
func (s speller) everyColumn(table *schema.Table, alias string) string {
	if !slices.ContainsFunc(table.Columns, func(c schema.Column) bool { return c.Options.MySQL.Get().Invisible }) {
		return alias + ".*"
	}
	return spell.List(s.of(alias, table.ColumnNames()))
}

// Collator is a [Syntax] whose collations may have more to their names than one identifier.
type Collator interface{ Collate(collation string) string }

func (s speller) collate(collation string) string {
	if collator, ok := s.Syntax.(Collator); ok {
		return collator.Collate(collation)
	}
	return "COLLATE " + s.quote(collation)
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

// equal compares values of the columns, on the left, with others. SQLite uses the
// collation of the left side. A column is nil if it is not known.
func (s speller) equal(columns []*schema.Column, left, right []string) string {
	conditions := pairs(left, right, " = ")
	if comparer, ok := s.Syntax.(Comparer); ok {
		for i, column := range columns {
			if column != nil {
				conditions[i] = comparer.Equal(column, left[i], right[i])
			}
		}
	}
	return strings.Join(conditions, " AND ")
}

// same compares some columns of a table's rows under two aliases.
func (s speller) same(table *schema.Table, columns []string, left, right string) string {
	return s.equal(columnsOf(table, columns), s.of(left, columns), s.of(right, columns))
}

// refersTo is the condition that the child refers to the parent, each an alias.
func (s speller) refersTo(key *schema.ForeignKey, child, parent string) string {
	var referred []*schema.Column
	if table := s.parents[key.Parent]; table != nil {
		referred = columnsOf(table, key.ParentColumns)
	}
	return s.equal(referred, s.of(parent, key.ParentColumns), s.of(child, key.Columns))
}

func (s speller) hasParent(key *schema.ForeignKey, child, parents string) string {
	return exists(parents+" p", s.refersTo(key, child, "p"))
}

// exact returns the exact values of the columns under an alias. With no columns,
// all rows are alike.
func (s speller) exact(alias string, columns []*schema.Column) []string {
	if len(columns) == 0 {
		return []string{"'row'"}
	}
	return spell.Each(columns, func(c *schema.Column) string { return s.Exact(c, alias+"."+s.quote(c.Name)) })
}

// selectManyGroups starts a query that has about as many groups as rows. MySQL and MariaDB then sort the rows,
// where they would keep the groups in an indexed table on disk. Other engines see only a comment.
const selectManyGroups = "SELECT /*! SQL_BIG_RESULT */ "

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
