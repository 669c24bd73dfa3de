package mysql

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/schemactl/schemactl/dialect"
	"github.com/schemactl/schemactl/dialect/kit/spell"
	"github.com/schemactl/schemactl/schema"
)

const probeTable = "`schemactl_probe`"

// withProbe runs do while probeTable is a temporary table with the definition.
func (c *conn) withProbe(ctx context.Context, definition string, do func() error) error {
	if err := c.run(ctx, "CREATE TEMPORARY TABLE "+probeTable+" "+definition); err != nil {
		return err
	}
	err := do()
	dropErr := c.run(context.WithoutCancel(ctx), "DROP TEMPORARY TABLE "+probeTable)
	if err == nil {
		err = dropErr
	}
	return err
}

// aside lends a session that may create temporary tables.
func (t *tx) aside(ctx context.Context, do func(*conn) error) error {
	if t.access != dialect.ReadOnly || t.isNested() {
		return do(t.conn)
	}
	side, err := t.db.connect(ctx, t.db.pool)
	if err != nil {
		return err
	}
	defer side.release()
	return do(side)
}

// rehearse creates the table as a temporary one, to have the server's spelling of
// its expressions, and its refusal of a bad one before any DDL has committed.
func (n *normalizer) rehearse(ctx context.Context, table *schema.Table, slots []slot) error {
	probe := probeOf(table)
	printed, err := n.print(ctx, &probe)
	switch {
	case isDenied(err) || hasNumber(err, errReadOnlyServer, errReadOnlyTransaction):
		return nil
	case isRefusal(err):
		return n.blame(ctx, table, probe, err)
	case err != nil:
		return err
	}
	for _, s := range slots {
		// MySQL prints an emoji in an expression as ?, so that one keeps its own words.
		if strings.ContainsFunc(*s.sql, isSupplementary) {
			continue
		}
		for i := range table.Columns {
			if column := &table.Columns[i]; s.sql == &column.Generated {
				column.Generated = printed.Columns[i].Generated
			} else if s.sql == &column.Default.Value {
				column.Default = printed.Columns[i].Default
			}
		}
		*s.sql = spellingIn(&printed, &probe, *s.sql)
	}
	return nil
}

// probeOf is the table without what a temporary one cannot have.
func probeOf(table *schema.Table) schema.Table {
	probe := table.Clone()
	probe.ForeignKeys, probe.Options = nil, schema.Options{StorageEngine: "InnoDB", Charset: table.Options.Charset, Collation: table.Options.Collation}
	probe.Indexes = slices.DeleteFunc(probe.Indexes, func(x schema.Index) bool { return x.Columns() != nil })
	// The server sorts indexes and checks, so their names say which is which.
	for i := range probe.Indexes {
		probe.Indexes[i].Name = helperName("index", fmt.Sprint(i))
	}
	for i := range probe.Checks {
		probe.Checks[i].Name = helperName("check", fmt.Sprint(i))
	}
	for _, column := range probe.Columns {
		if need := (need{table: &probe, columns: []string{column.Name}}); column.AutoIncrement && !need.isMet() {
			probe.Indexes = append(probe.Indexes, need.index(helperName(), false))
		}
	}
	return probe
}

// print returns a probe as the server shows it.
func (n *normalizer) print(ctx context.Context, probe *schema.Table) (printed schema.Table, _ error) {
	err := n.live.aside(ctx, func(c *conn) error {
		return c.withProbe(ctx, n.tableBody(probe), func() error {
			shown, err := c.firstRow(ctx, "SHOW CREATE TABLE "+probeTable)
			if err == nil {
				printed, _ = n.parseTable(shown[1])
			}
			return err
		})
	})
	return printed, err
}

// spellingIn is how the server printed an expression of the probe's indexes or checks.
func spellingIn(printed, probe *schema.Table, sql string) string {
	for _, index := range printed.Indexes {
		twin := named(&probe.Indexes, func(x schema.Index) string { return x.Name }, index)
		if p := slices.IndexFunc(twin.Parts, func(part schema.IndexPart) bool { return part.Expression == sql }); p >= 0 && index.Parts[p].Expression != "" {
			return index.Parts[p].Expression
		}
	}
	for _, check := range printed.Checks {
		if named(&probe.Checks, func(c schema.Check) string { return c.Name }, check).Expression == sql {
			return check.Expression
		}
	}
	return sql
}

// blame turns the server's refusal of a probe into one that names the checks at
// fault, which it tries one by one, or else the other expressions.
func (n *normalizer) blame(ctx context.Context, table *schema.Table, probe schema.Table, failure error) error {
	checks, before := probe.Checks, len(n.refusals)
	probe.Checks = nil
	if _, err := n.print(ctx, &probe); isRefusal(err) {
		checks, failure = nil, err
	}
	for i, check := range checks {
		probe.Checks = checks[i : i+1]
		if _, err := n.print(ctx, &probe); isRefusal(err) {
			name := patternName(table.Checks[i].Name, "check", i)
			n.cannotCarry(table, spell.Words("check", table.Checks[i].Name, "("+check.Expression+")"), name,
				"says: "+strings.TrimSuffix(strings.ReplaceAll(serverMessage(err), check.Name, name), "."))
		} else if err != nil {
			return err
		}
	}
	if len(n.refusals) == before {
		probe.Checks = checks
		expressions := spell.Each(slotsOf(&probe, &schema.Table{}), func(s slot) string { return "(" + *s.sql + ")" })
		n.refuse(table, "%s refuses its definition, which has %s: %s", n.flavor, spell.List(expressions), serverMessage(failure))
	}
	return nil
}
