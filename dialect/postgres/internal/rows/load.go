package rows

import (
	"context"
	"slices"

	"github.com/schemactl/schemactl/dialect"
	"github.com/schemactl/schemactl/dialect/kit/relational"
	"github.com/schemactl/schemactl/dialect/kit/spell"
	"github.com/schemactl/schemactl/dialect/postgres/internal/plan"
	"github.com/schemactl/schemactl/dialect/postgres/internal/syntax"
	"github.com/schemactl/schemactl/schema"
)

// Load implements [dialect.Backend].
func (t *Store) Load(ctx context.Context, load *dialect.Load) ([]dialect.Counts, error) {
	order := loadingOrder(load)
	ordered := *load
	ordered.Tables = spell.Each(order, func(i int) dialect.TableLoad { return load.Tables[i] })
	written, err := t.loadInOrder(ctx, &ordered)
	if err != nil {
		return nil, err
	}
	counts := make([]dialect.Counts, len(written))
	for i, place := range order {
		counts[place] = written[i]
	}
	return counts, t.refreshViews(ctx, load, counts)
}

func (t *Store) loadInOrder(ctx context.Context, load *dialect.Load) (counts []dialect.Counts, err error) {
	s := newSession(t, load.Schema, load)
	loaded := map[schema.Name]int{}
	for i, table := range load.Tables {
		loaded[table.Table.ID()] = i + 1
		s.defaults = s.defaults || table.Defaults
	}
	deferrable, deferred := deferrableConstraints(load.Schema, loaded)
	// Defaults and triggers see the zone that the application's sessions have.
	before := []string{"SET LOCAL TimeZone = " + syntax.Literal(t.Earlier["TimeZone"]), setConstraints(deferrable, "DEFERRED")}
	// A table with checks still pending cannot be altered.
	after := []string{"SET CONSTRAINTS ALL IMMEDIATE", "SET LOCAL TimeZone = 'UTC'"}
	if t.InCaller {
		after = []string{setConstraints(deferrable, "IMMEDIATE"), setConstraints(deferred, "DEFERRED"), after[1]}
	}
	for _, table := range load.Tables {
		// Forced row security would keep out even the owner, who has just made the table.
		security := table.Table.Options.RowSecurity
		if table.Fresh {
			before = append(before, syntax.RowSecuritySQL(table.Table.ID(), security, "")...)
			after = append(after, syntax.RowSecuritySQL(table.Table.ID(), "", security)...)
		}
	}
	lifted, restore, err := t.liftKeys(ctx, load)
	if err != nil {
		return nil, err
	}
	s.forward = forwardKeys(load, loaded, lifted)
	if err := t.RunTogether(ctx, before); err != nil {
		return nil, err
	}
	if counts, err = relational.Load(ctx, s, load, nil); err != nil {
		return nil, err
	}
	if err := t.RunTogether(ctx, slices.Concat(s.forward.tighten(), after, restore)); err != nil {
		return nil, err
	}
	return counts, s.advanceOthers(ctx, load)
}

func setConstraints(names []string, mode string) string {
	return spell.Around("SET CONSTRAINTS ", spell.List(names), " "+mode)
}

// canFreeze reports whether COPY may write the rows as already visible to all,
// which spares every later reader, the index builds first, from marking them.
func (t *Store) canFreeze(table *schema.Table) bool {
	return !t.InCaller && t.Created[table.ID()] && table.Options.Partitioning == ""
}

// deferrableConstraints names those of the loaded tables, and of these the ones
// that start deferred.
func deferrableConstraints(s *schema.Schema, loaded map[schema.Name]int) (deferrable, deferred []string) {
	for i := range s.Tables {
		table := &s.Tables[i]
		add := func(name string, deferral schema.Deferral) {
			name = lexicon.QuoteName(schema.Name{Namespace: table.Namespace, Name: name})
			if deferral != schema.Immediate {
				deferrable = append(deferrable, name)
			}
			if deferral == schema.Deferred {
				deferred = append(deferred, name)
			}
		}
		for _, key := range table.ForeignKeys {
			if loaded[table.ID()]+loaded[key.Parent] > 0 {
				add(key.Name, key.Deferral)
			}
		}
		for _, index := range table.Indexes {
			if loaded[table.ID()] > 0 {
				add(index.Name, index.Deferral)
			}
		}
	}
	return deferrable, deferred
}

// Preview implements [dialect.Previewer]. The types and functions that the rows
// will need are made in a savepoint that is rolled back.
func (t *Store) Preview(ctx context.Context, m *dialect.Migration, load *dialect.Load) (counts []dialect.Counts, err error) {
	ground, err := plan.Groundwork(*m, t.Zone)
	if err != nil {
		return nil, err
	}
	err = t.Attempt(ctx, false, func() (err error) {
		if err := t.Run(ctx, ground); err != nil {
			return err
		}
		checked := enforced(load)
		counts, err = relational.Preview(ctx, newSession(t, m.Stored, checked), m, checked)
		return err
	})
	return counts, err
}

// enforced leaves out the constraints that the rows need not meet: those that are
// not enforced, and those that a new table gets after its rows without a check.
// It adds the checks of the columns' domains.
func enforced(load *dialect.Load) *dialect.Load {
	domains := syntax.DomainsOf(load.Schema)
	result := *load
	result.Tables = spell.Each(load.Tables, func(loaded dialect.TableLoad) dialect.TableLoad {
		table := *loaded.Table
		table.Checks = slices.DeleteFunc(slices.Clone(table.Checks), func(c schema.Check) bool {
			return c.Options.Postgres.NotEnforced || loaded.Fresh && c.Options.Postgres.NotValid
		})
		for _, name := range loaded.Columns {
			table.Checks = append(table.Checks, domains.ChecksOf(table.Column(name))...)
		}
		table.ForeignKeys = slices.DeleteFunc(slices.Clone(table.ForeignKeys), func(k schema.ForeignKey) bool {
			return loaded.Fresh && k.Options.Postgres.NotValid
		})
		loaded.Table = &table
		return loaded
	})
	return &result
}
