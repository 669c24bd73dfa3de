package normalize

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/schemactl/schemactl/dialect/kit/spell"
	"github.com/schemactl/schemactl/dialect/mysql/internal/conn"
	"github.com/schemactl/schemactl/dialect/mysql/internal/inspect"
	"github.com/schemactl/schemactl/dialect/mysql/internal/syntax"
	"github.com/schemactl/schemactl/schema"
)

// rehearse creates the table as a temporary one, to have the server's spelling of
// its expressions, and its refusal of a bad one before any DDL has committed.
func (n *normalizer) rehearse(ctx context.Context, table *schema.Table, slots []slot) error {
	probe := probeOf(table)
	n.AddRowKey(&probe, "schemactl_row_key")
	printed, err := n.print(ctx, &probe)
	switch {
	case conn.IsDenied(err) || conn.HasNumber(err, conn.ErrReadOnlyServer, conn.ErrReadOnlyTransaction):
		return nil
	case conn.IsRefusal(err):
		return n.blame(ctx, table, probe, err)
	case err != nil:
		return err
	}
	for _, s := range slots {
		// MySQL prints an emoji in an expression as ?, so that one keeps its own words.
		if strings.ContainsFunc(*s.sql, syntax.IsSupplementary) {
			continue
		}
		for i := range table.Columns {
			if column := &table.Columns[i]; s.sql == &column.Generated {
				column.Generated = printed.Column(column.Name).Generated
			} else if s.sql == &column.Default.Value {
				column.Default = printed.Column(column.Name).Default
			}
		}
		*s.sql = spellingIn(&printed, &probe, *s.sql)
	}
	return nil
}

// probeOf is the table without what a temporary one cannot have.
func probeOf(table *schema.Table) schema.Table {
	probe := table.Clone()
	probe.ForeignKeys = nil
	probe.Options = schema.Options{StorageEngine: "InnoDB", Charset: table.Options.Charset, Collation: table.Options.Collation}
	probe.Indexes = slices.DeleteFunc(probe.Indexes, func(x schema.Index) bool { return x.Columns() != nil })
	// The server sorts indexes and checks, so their names say which is which.
	for i := range probe.Indexes {
		probe.Indexes[i].Name = syntax.HelperName("index", fmt.Sprint(i))
	}
	for i := range probe.Checks {
		probe.Checks[i].Name = syntax.HelperName("check", fmt.Sprint(i))
	}
	for _, column := range probe.Columns {
		if need := (syntax.Need{Table: &probe, Columns: []string{column.Name}}); column.AutoIncrement && !need.IsMet() {
			probe.Indexes = append(probe.Indexes, need.Index(syntax.HelperName(), false))
		}
	}
	return probe
}

// print returns a probe as the server shows it.
func (n *normalizer) print(ctx context.Context, probe *schema.Table) (printed schema.Table, _ error) {
	err := n.live.WithProbe(ctx, n.TableBody(probe), func(c *conn.Conn) error {
		shown, err := c.FirstRow(ctx, "SHOW CREATE TABLE "+conn.ProbeTable)
		if err == nil {
			printed, _ = inspect.ParseTable(n.Server, shown[1])
		}
		return err
	})
	return printed, err
}

// spellingIn is how the server printed an expression of the probe's indexes or checks.
func spellingIn(printed, probe *schema.Table, sql string) string {
	for _, index := range probe.Indexes {
		part := slices.IndexFunc(index.Parts, func(part schema.IndexPart) bool { return part.Expression == sql })
		twin := slices.IndexFunc(printed.Indexes, func(x schema.Index) bool { return x.Name == index.Name })
		if part >= 0 && twin >= 0 {
			return cmp.Or(printed.Indexes[twin].Parts[part].Expression, sql)
		}
	}
	for _, check := range probe.Checks {
		twin := slices.IndexFunc(printed.Checks, func(c schema.Check) bool { return c.Name == check.Name })
		if check.Expression == sql && twin >= 0 {
			return printed.Checks[twin].Expression
		}
	}
	return sql
}

// blame turns the server's refusal of a probe into one that names the checks at
// fault, which it tries one by one, or else the other expressions.
func (n *normalizer) blame(ctx context.Context, table *schema.Table, probe schema.Table, failure error) error {
	checks := probe.Checks
	before := len(n.refusals)
	probe.Checks = nil
	if _, err := n.print(ctx, &probe); conn.IsRefusal(err) {
		checks = nil
		failure = err
	}
	for i, check := range checks {
		probe.Checks = checks[i : i+1]
		if _, err := n.print(ctx, &probe); conn.IsRefusal(err) {
			name := patternName(table.Checks[i].Name, "check", i)
			n.cannotCarry(table, spell.Words("check", table.Checks[i].Name, "("+check.Expression+")"), name,
				"says: "+strings.TrimSuffix(strings.ReplaceAll(conn.ServerMessage(err), check.Name, name), "."))
		} else if err != nil {
			return err
		}
	}
	if len(n.refusals) == before {
		probe.Checks = checks
		expressions := spell.Each(slotsOf(&probe, &schema.Table{}), func(s slot) string { return "(" + *s.sql + ")" })
		n.refuse(table, "%s refuses its definition, which has %s: %s", n.Flavor, spell.List(expressions), conn.ServerMessage(failure))
	}
	return nil
}
