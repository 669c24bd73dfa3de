package online

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/schemactl/schemactl/dialect/kit/spell"
	"github.com/schemactl/schemactl/dialect/mysql/internal/conn"
	"github.com/schemactl/schemactl/schema"
)

// locked keeps everybody out of some tables, and of their parents, while some quick statements run.
func locked(ctx context.Context, c *conn.Conn, tables []string, do func() error) error {
	return behindGate(ctx, c, tables, func(all []string) error {
		if err := c.LockTables(ctx, spell.Each(all, func(name string) schema.Name { return schema.Name{Name: name} })); err != nil {
			return err
		}
		return errors.Join(do(), c.LockTables(ctx, nil))
	})
}

// behindGate has the statements that need some tables hold the application back at the one that it most likely takes first:
// the highest parent among them, or else any parent of theirs. do is given the tables with their parents.
func behindGate(ctx context.Context, c *conn.Conn, tables []string, do func(all []string) error) error {
	parents := map[string][]string{}
	isParent := map[string]bool{}
	err := c.EachRow(ctx, "SELECT table_name, referenced_table_name FROM information_schema.referential_constraints WHERE "+
		c.Here("constraint_schema")+" AND unique_constraint_schema = constraint_schema AND table_name <> referenced_table_name",
		func(row []string) {
			parents[row[0]] = append(parents[row[0]], row[1])
			isParent[row[1]] = true
		})
	if err != nil {
		return err
	}
	all := slices.Clone(tables)
	for _, table := range tables {
		all = append(all, parents[table]...)
	}
	gates := slices.DeleteFunc(slices.Clone(all), func(name string) bool { return !isParent[name] || strings.HasPrefix(name, CopyPrefix) })
	highest := slices.IndexFunc(gates, func(name string) bool {
		return !slices.ContainsFunc(parents[name], func(parent string) bool { return slices.Contains(tables, parent) })
	})
	if len(gates) > 0 {
		c.Gate = gates[max(highest, 0)]
		defer func() { c.Gate = "" }()
	}
	slices.Sort(all)
	return do(slices.Compact(all))
}
