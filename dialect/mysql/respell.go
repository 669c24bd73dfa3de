package mysql

import (
	"context"
	"slices"
	"strings"

	"github.com/schemactl/schemactl/dialect/kit/spell"
	"github.com/schemactl/schemactl/schema"
	"github.com/schemactl/schemactl/sqltext"
)

// slot is a place in a table that holds an expression.
type slot struct {
	sql *string
	// stored holds the target's expressions in places of the same sort.
	stored []string
}

func slotsOf(table, before *schema.Table) (slots []slot) {
	for i := range table.Columns {
		column, old := &table.Columns[i], &schema.Column{}
		if column.Generated == "" && column.Default.Kind != schema.Expression {
			continue
		}
		if found := before.Column(column.Name); found != nil {
			old = found
		}
		if column.Generated != "" {
			slots = append(slots, slot{&column.Generated, []string{old.Generated}})
		} else {
			slots = append(slots, slot{&column.Default.Value, []string{spell.When(old.Default.Kind == schema.Expression, old.Default.Value)}})
		}
	}
	var parts []string
	for _, index := range before.Indexes {
		for _, part := range index.Parts {
			if part.Expression != "" {
				parts = append(parts, part.Expression)
			}
		}
	}
	for _, index := range table.Indexes {
		for p := range index.Parts {
			if part := &index.Parts[p]; part.Expression != "" {
				slots = append(slots, slot{&part.Expression, parts})
			}
		}
	}
	for i := range table.Checks {
		slots = append(slots, slot{&table.Checks[i].Expression, spell.Each(before.Checks, func(c schema.Check) string { return c.Expression })})
	}
	return slots
}

// adopt takes the target's words if they are the same, and reports whether they are.
func (s slot) adopt() bool {
	if slices.Contains(s.stored, *s.sql) {
		return true
	}
	at := slices.IndexFunc(s.stored, func(old string) bool { return old != "" && equivalent(old, *s.sql) })
	if at >= 0 {
		*s.sql = s.stored[at]
	}
	return at >= 0
}

// expressions gives each expression of a table the words that the server has or
// will have for it. The server is asked only about those that the target lacks.
func (n *normalizer) expressions(ctx context.Context, table *schema.Table) (err error) {
	if err := n.partitioning(ctx, table); err != nil {
		return err
	}
	unsettled := func() []slot { return slices.DeleteFunc(slotsOf(table, n.old(table)), slot.adopt) }
	for _, s := range unsettled() {
		if *s.sql, err = n.collations.respell(ctx, n.ownWords(withoutIntroducers(*s.sql))); err != nil {
			return err
		}
	}
	if n.live == nil || len(unsettled()) == 0 {
		return nil
	}
	if err := n.rehearse(ctx, table, unsettled()); err != nil {
		return err
	}
	// A user who may only read cannot rehearse, and an ALTER TABLE respells what it keeps.
	for _, s := range unsettled() {
		for _, old := range s.stored {
			if same, err := n.sameExpression(ctx, table, *s.sql, old); err != nil {
				return err
			} else if same {
				*s.sql = old
				break
			}
		}
	}
	return nil
}

// ownWords respells what MySQL prints in words that MariaDB lacks.
func (s server) ownWords(sql string) string {
	if s.flavor == mySQL || !strings.Contains(sql, "regexp_like") {
		return sql
	}
	return rewrite(sql, func(in tokens, i int) (edit, bool) {
		if !in[i].Is("regexp_like") || !at(in, i+1).Is("(") || sqltext.Closing(in, i+1) < 0 {
			return edit{}, false
		}
		end := sqltext.Closing(in, i+1)
		arguments := spell.Each(sqltext.SplitList(in[i+2:end]), func(part tokens) string { return "(" + s.ownWords(sqltext.Span(sql, part)) + ")" })
		return edit{in[i].Start, in[end].End(), "(" + strings.Join(arguments, " regexp ") + ")"}, len(arguments) == 2
	})
}
