package mysql

import (
	"context"
	"slices"
	"strings"

	"github.com/schemactl/schemactl/dialect/kit/spell"
	"github.com/schemactl/schemactl/schema"
	"github.com/schemactl/schemactl/sqltext"
)

// partitioning is the text after PARTITION BY, taken apart.
type partitioning struct {
	// method is the words before the expression or the list of columns.
	method, expression string
	rest               *cursor
}

func parsePartitioning(sql string) partitioning {
	c := newCursor(sql)
	var method []string
	for !c.Done() && !c.AtAny("(", "PARTITIONS", "INTERVAL", "LIMIT") {
		method = append(method, strings.ToUpper(c.Next().Text))
	}
	return partitioning{spell.Words(method...), c.span(c.Group()), c}
}

// partitioning takes the target's words if they describe the same partitions.
// No temporary table can have any, so the server cannot be asked for the whole.
func (n *normalizer) partitioning(ctx context.Context, table *schema.Table) error {
	sql, stored := table.Options.Partitioning, n.old(table).Options.Partitioning
	if sql == stored || sql == "" || stored == "" {
		return nil
	}
	wanted, old := parsePartitioning(sql), parsePartitioning(stored)
	layout, err := n.layout(ctx, wanted)
	if err != nil {
		return err
	}
	oldLayout, err := n.layout(ctx, old)
	if err != nil || wanted.method != old.method || !slices.Equal(layout, oldLayout) {
		return err
	}
	same := equivalent(wanted.expression, old.expression)
	if !same {
		same, err = n.sameExpression(ctx, table, wanted.expression, old.expression)
	}
	if same {
		table.Options.Partitioning = stored
	}
	return err
}

// layout is what follows the expression, in words that do not depend on who
// wrote it: with no punctuation or engines, and with bounds worked out.
func (n *normalizer) layout(ctx context.Context, p partitioning) (layout []string, err error) {
	for c := p.rest; !c.Done(); {
		switch token := c.Peek(); {
		case c.Accept("STORAGE", "ENGINE"), c.Accept("ENGINE"):
			c.value()
		case c.Accept("PARTITIONS", "1"), c.Accept("("), c.Accept(")"), c.Accept(","), c.Accept("="):
		case c.Accept("THAN"), c.Accept("IN"):
			for _, bound := range sqltext.SplitList(c.Group()) {
				text, err := n.bound(ctx, c.span(bound), bound)
				if err != nil {
					return nil, err
				}
				layout = append(layout, text...)
			}
		case token.Kind == sqltext.String:
			layout = append(layout, c.Next().Value())
		default:
			layout = append(layout, strings.ToLower(c.Next().Value()))
		}
	}
	return layout, nil
}

func (n *normalizer) bound(ctx context.Context, sql string, in tokens) ([]string, error) {
	if first := at(in, 0); len(in) > 1 && !first.Is("(") && n.live != nil {
		value, err := n.live.firstRow(ctx, "SELECT "+sql)
		if !isRefusal(err) {
			return value, err
		}
	}
	return spell.Each(in, func(token sqltext.Token) string {
		if token.Kind == sqltext.Word {
			return strings.ToLower(token.Text)
		}
		return token.Value()
	}), nil
}

// partitionCheck is the condition that a row has a partition, or "" if every row has.
func partitionCheck(sql string) string {
	p := parsePartitioning(sql)
	var bounds []string
	for c := p.rest; !c.Done(); {
		switch {
		case c.Accept("LESS", "THAN"):
			bounds = []string{c.span(c.Group())}
		case c.Accept("VALUES", "IN"):
			bounds = append(bounds, spell.Each(sqltext.SplitList(c.Group()), c.span)...)
		case c.Accept("DEFAULT"):
			return ""
		default:
			c.Next()
		}
	}
	switch {
	case len(bounds) == 0 || bounds[0] == "" || mentions(bounds[0], "MAXVALUE"):
		return ""
	case strings.HasPrefix(p.method, "RANGE"):
		return "(" + p.expression + ") < (" + bounds[0] + ")"
	case slices.ContainsFunc(bounds, func(bound string) bool { return mentions(bound, "NULL") }):
		return strings.Join(spell.Each(bounds, func(bound string) string { return "(" + p.expression + ") <=> " + bound }), " OR ")
	default:
		return "((" + p.expression + ") IN (" + spell.List(bounds) + ")) IS TRUE"
	}
}
