package syntax

import (
	"slices"
	"strings"

	"github.com/schemactl/schemactl/dialect/kit/spell"
	"github.com/schemactl/schemactl/sqltext"
)

// Partitioning is the text after PARTITION BY, taken apart.
type Partitioning struct {
	// Method is the words before the expression or the list of columns.
	Method, Expression string
	Rest               *sqltext.Cursor
}

// ParsePartitioning reads the text after PARTITION BY as far as its expression.
func ParsePartitioning(sql string) Partitioning {
	c := sqltext.MySQL.Cursor(sql)
	var method []string
	for !c.Done() && !c.AtAny("(", "PARTITIONS", "INTERVAL", "LIMIT") {
		method = append(method, strings.ToUpper(c.Next().Text))
	}
	return Partitioning{spell.Words(method...), c.Span(c.Group()), c}
}

// partitionCheck is the condition that a row has a partition, or "" if every row has.
func partitionCheck(sql string) string {
	p := ParsePartitioning(sql)
	var bounds []string
	for c := p.Rest; !c.Done(); {
		switch {
		case c.Accept("LESS", "THAN"):
			bounds = []string{c.Span(c.Group())}
		case c.Accept("VALUES", "IN"):
			bounds = append(bounds, spell.Each(sqltext.SplitList(c.Group()), c.Span)...)
		case c.Accept("DEFAULT"):
			return ""
		default:
			c.Next()
		}
	}
	switch {
	case len(bounds) == 0 || bounds[0] == "" || sqltext.MySQL.Mentions(bounds[0], "MAXVALUE"):
		return ""
	case strings.HasPrefix(p.Method, "RANGE"):
		return "(" + p.Expression + ") < (" + bounds[0] + ")"
	case slices.ContainsFunc(bounds, func(bound string) bool { return sqltext.MySQL.Mentions(bound, "NULL") }):
		return strings.Join(spell.Each(bounds, func(bound string) string { return "(" + p.Expression + ") <=> " + bound }), " OR ")
	default:
		return "((" + p.Expression + ") IN (" + spell.List(bounds) + ")) IS TRUE"
	}
}
