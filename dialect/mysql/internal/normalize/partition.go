package normalize

import (
	"context"
	"slices"
	"strings"

	"github.com/schemactl/schemactl/dialect/kit/spell"
	"github.com/schemactl/schemactl/dialect/mysql/internal/conn"
	"github.com/schemactl/schemactl/dialect/mysql/internal/syntax"
	"github.com/schemactl/schemactl/schema"
	"github.com/schemactl/schemactl/sqltext"
)

// partitioning takes the target's words if they describe the same partitions.
// No temporary table can have any, so the server cannot be asked for the whole.
func (n *normalizer) partitioning(ctx context.Context, table *schema.Table) error {
	sql := table.Options.Partitioning
	stored := n.old(table).Options.Partitioning
	if sql == stored || sql == "" || stored == "" {
		return nil
	}
	wanted := syntax.ParsePartitioning(sql)
	old := syntax.ParsePartitioning(stored)
	layout, err := n.layout(ctx, wanted)
	if err != nil {
		return err
	}
	oldLayout, err := n.layout(ctx, old)
	if err != nil || wanted.Method != old.Method || !slices.Equal(layout, oldLayout) {
		return err
	}
	same := sqltext.MySQL.Equivalent(wanted.Expression, old.Expression)
	if !same {
		same, err = n.sameExpression(ctx, table, wanted.Expression, old.Expression)
	}
	if same {
		table.Options.Partitioning = stored
	}
	return err
}

// layout is what follows the expression, in words that do not depend on who
// wrote it: with no punctuation or engines, and with bounds worked out.
func (n *normalizer) layout(ctx context.Context, p syntax.Partitioning) (layout []string, err error) {
	for c := p.Rest; !c.Done(); {
		switch token := c.Peek(); {
		case c.Accept("STORAGE", "ENGINE"), c.Accept("ENGINE"):
			c.Value()
		case c.Accept("PARTITIONS", "1"), c.Accept("("), c.Accept(")"), c.Accept(","), c.Accept("="):
		case c.Accept("THAN"), c.Accept("IN"):
			for _, bound := range sqltext.SplitList(c.Group()) {
				text, err := n.bound(ctx, c.Span(bound), bound)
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

func (n *normalizer) bound(ctx context.Context, sql string, in []sqltext.Token) ([]string, error) {
	if first := sqltext.At(in, 0); len(in) > 1 && !first.Is("(") && n.live != nil {
		value, err := n.live.FirstRow(ctx, "SELECT "+sql)
		if !conn.IsRefusal(err) {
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
