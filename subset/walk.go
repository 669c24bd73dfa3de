package subset

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/schemactl/schemactl/row"
	"github.com/schemactl/schemactl/schema"
	"github.com/schemactl/schemactl/sqltext"
)

// mostUses is how often a link is followed by a query. A long chain of rows takes one for
// each step, which may scan a table, so after that the whole link is read once.
const mostUses = 32

// walk takes the rows that meet the conditions, then all their descendants, and then the ancestors of all those.
func (p *part) walk(ctx context.Context, conditions map[schema.Name][]string, excluded func(schema.Name) bool) error {
	if len(conditions) == 0 {
		return nil
	}
	tables := relatedTables(p.stored, func(name schema.Name) bool { return conditions[name] != nil }, excluded)
	p.chosen = map[schema.Name]*table{}
	read := &schema.Schema{Engine: p.stored.Engine}
	for _, t := range tables {
		t.picker = p.runner.Picker(p.stored, t.Table)
		p.chosen[t.ID()] = t
		read.Tables = append(read.Tables, *t.Table)
	}
	// Asking for rows locks their tables against rewrites, which would change the addresses.
	if _, err := p.source.Rows(ctx, read); err != nil {
		return err
	}
	for _, t := range tables {
		if conditions[t.ID()] == nil {
			continue
		}
		sql := "SELECT " + t.picker.Address + " AS address FROM " + t.picker.From + " WHERE " + strings.Join(conditions[t.ID()], " OR ")
		// Describing it finds mistakes in the SQL, whose errors need no scrubbing.
		_, err := p.runner.Describe(ctx, sql+" LIMIT 0")
		if err == nil {
			err = p.eachRow(ctx, t, sql, func(values []row.Value) { t.take(values[0].String()) })
		}
		if err != nil {
			return fmt.Errorf("--where %s: %w", t.ID(), err)
		}
	}
	if err := p.spread(ctx, tables, toChildren); err != nil {
		return err
	}
	for _, t := range tables {
		t.pending = slices.Collect(maps.Keys(t.taken))
	}
	slices.Reverse(tables)
	return p.spread(ctx, tables, toParents)
}

func (t *table) take(address string) {
	if _, taken := t.taken[address]; !taken {
		address = strings.Clone(address) // it may be a part of a longer text
		t.taken[address] = struct{}{}
		t.pending = append(t.pending, address)
	}
}

// spread follows the links of pending rows until there are none. Without a cycle that takes one round.
func (p *part) spread(ctx context.Context, tables []*table, links func(*table) []*link) error {
	for slices.ContainsFunc(tables, func(t *table) bool { return t.pending != nil }) {
		for _, t := range tables {
			addresses := t.pending
			if addresses == nil {
				continue
			}
			t.pending = nil
			for _, l := range links(t) {
				if err := p.follow(ctx, l, addresses); err != nil {
					return fmt.Errorf("following the foreign key %s of %s: %w", l.key.Label(), l.child.ID(), err)
				}
			}
		}
	}
	return nil
}

// follow takes the rows that a link leads to from some rows.
func (p *part) follow(ctx context.Context, l *link, addresses []string) error {
	l.uses++
	if l.uses <= mostUses {
		for _, condition := range l.from.conditionsFor(addresses) {
			sql := "SELECT b.address FROM " + p.join(l, " WHERE "+condition)
			if err := p.eachRow(ctx, l.to, sql, func(values []row.Value) { l.to.take(values[0].String()) }); err != nil {
				return err
			}
		}
		return nil
	}
	if l.pairs == nil {
		l.pairs = map[string][]string{}
		err := p.eachRow(ctx, l.to, "SELECT a.address, b.address FROM "+p.join(l, ""), func(values []row.Value) {
			l.pairs[values[0].String()] = append(l.pairs[values[0].String()], values[1].String())
		})
		if err != nil {
			return err
		}
	}
	for _, address := range addresses {
		for _, next := range l.pairs[address] {
			l.to.take(next)
		}
	}
	return nil
}

// join pairs the rows that a link starts from, as a, with those that it leads to, as b. The engine compares the keys.
func (p *part) join(l *link, where string) string {
	lexicon := sqltext.For(p.stored.Engine)
	downward := slices.Contains(l.parent.children, l)
	equality := "b.k%d = a.k%[1]d" // the parent comes first, since SQLite takes the collation from there
	if downward {
		equality = "a.k%d = b.k%[1]d"
	}
	parent := "SELECT " + l.parent.picker.Address + " AS address"
	child := "SELECT " + l.child.picker.Address + " AS address"
	var equalities []string
	for i, name := range l.key.Columns {
		referring := lexicon.Quote(name)
		if spell := l.child.picker.Referring; spell != nil {
			referring = spell(l.child.Column(name), l.parent.Column(l.key.ParentColumns[i]))
		}
		parent += fmt.Sprintf(", %s AS k%d", lexicon.Quote(l.key.ParentColumns[i]), i)
		child += fmt.Sprintf(", %s AS k%d", referring, i)
		equalities = append(equalities, fmt.Sprintf(equality, i))
	}
	parent += " FROM " + l.parent.picker.From
	child += " FROM " + l.child.picker.From
	const joined = "(%s%s) a JOIN (%s) b ON %s"
	if downward {
		return fmt.Sprintf(joined, parent, where, child, strings.Join(equalities, " AND "))
	}
	return fmt.Sprintf(joined, child, where, parent, strings.Join(equalities, " AND "))
}

func (p *part) eachRow(ctx context.Context, of *table, sql string, do func([]row.Value)) error {
	reader, err := p.runner.Query(ctx, sql, nil, &row.Origin{Sheet: of.ID().String()})
	if err != nil {
		return err
	}
	return row.Each(reader, func(batch *row.Batch) error {
		for i := range batch.Len() {
			do(batch.Row(i))
		}
		return ctx.Err()
	})
}
