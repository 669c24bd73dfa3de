package normalize

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/schemactl/schemactl/schema/native"

	"github.com/schemactl/schemactl/dialect/kit/spell"
	"github.com/schemactl/schemactl/dialect/kit/stored"
	"github.com/schemactl/schemactl/dialect/mysql/internal/syntax"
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
		column := &table.Columns[i]
		old := &schema.Column{}
		if column.Generated == "" && column.Default.Kind != schema.Expression {
			continue
		}
		if found := before.Column(column.Name); found != nil {
			old = found
		}
		if column.Generated != "" {
			slots = append(slots, slot{&column.Generated, []string{old.Generated}})
		} else {
			slots = append(slots, slot{&column.Default.Value,
				[]string{spell.When(old.Default.Kind == schema.Expression, old.Default.Value)}})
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
		slots = append(slots, slot{&table.Checks[i].Expression,
			spell.Each(before.Checks, func(c schema.Check) string { return c.Expression })})
	}
	return slots
}

// keepStored takes the first of the target's expressions that is the same, and reports whether there was one.
func (s slot) keepStored(same stored.Same) bool {
	return slices.Contains(s.stored, *s.sql) ||
		slices.ContainsFunc(s.stored, func(old string) bool { return old != "" && same.Keep(s.sql, old) })
}

// expressions gives each expression of a table the words that the server has or
// will have for it. The server is asked only about those that the target lacks.
func (n *normalizer) expressions(ctx context.Context, table *schema.Table) (err error) {
	if err := n.partitioning(ctx, table); err != nil {
		return err
	}
	differing := func() []slot {
		return slices.DeleteFunc(slotsOf(table, n.old(table)), func(s slot) bool { return s.keepStored(sqltext.MySQL.Equivalent) })
	}
	for _, s := range differing() {
		if *s.sql, err = n.collations.Respell(ctx, sqltext.MySQL, n.ownWords(native.WithoutIntroducers(*s.sql))); err != nil {
			return err
		}
	}
	if n.live == nil || len(differing()) == 0 {
		return nil
	}
	if err := n.rehearse(ctx, table, differing()); err != nil {
		return err
	}
	// A user who may only read cannot rehearse, and an ALTER TABLE respells what it keeps.
	for _, s := range differing() {
		s.keepStored(func(wanted, old string) bool {
			same, failure := n.sameExpression(ctx, table, wanted, old)
			err = cmp.Or(err, failure)
			return same
		})
	}
	return err
}

// ownWords respells what MySQL prints in words that MariaDB lacks.
func (n *normalizer) ownWords(sql string) string {
	if n.Flavor == syntax.MySQL || !strings.Contains(sql, "regexp_like") {
		return sql
	}
	return sqltext.MySQL.Rewrite(sql, func(in []sqltext.Token, i int) (sqltext.Edit, bool) {
		if !in[i].Is("regexp_like") || !sqltext.At(in, i+1).Is("(") || sqltext.Closing(in, i+1) < 0 {
			return sqltext.Edit{}, false
		}
		end := sqltext.Closing(in, i+1)
		arguments := spell.Each(sqltext.SplitList(in[i+2:end]),
			func(part []sqltext.Token) string { return "(" + n.ownWords(sqltext.Span(sql, part)) + ")" })
		return sqltext.Edit{Start: in[i].Start, End: in[end].End(),
			Text: "(" + strings.Join(arguments, " regexp ") + ")"}, len(arguments) == 2
	})
}
