package online

import (
	"fmt"
	"slices"
	"strings"

	"github.com/schemactl/schemactl/dialect/kit/spell"
	"github.com/schemactl/schemactl/dialect/mysql/internal/syntax"
	"github.com/schemactl/schemactl/schema"
)

// rowKeys lists the sets of columns that tell any two rows of a table apart.
func rowKeys(table *schema.Table) (keys [][]string) {
	for _, key := range append([][]string{table.PrimaryKey}, spell.Each(table.Indexes, uniqueKey)...) {
		if len(key) > 0 && !slices.ContainsFunc(key, func(name string) bool { return table.Column(name).Nullable }) {
			keys = append(keys, key)
		}
	}
	return keys
}

func uniqueKey(index schema.Index) []string { return index.UniqueKey() }

// chooseKey finds a key of the table that also starts a key of the shaped copy, so that a row is found in both.
func (m *member) chooseKey() error {
	isNew := func(name string) bool { return m.stored.Column(name) == nil || m.computed[name] != "" }
	for _, key := range rowKeys(&m.stored) {
		for _, longer := range rowKeys(&m.made) {
			lacks := func(name string) bool { return !slices.Contains(longer[:min(len(key), len(longer))], name) }
			if !slices.ContainsFunc(key, lacks) && !slices.ContainsFunc(longer, isNew) {
				m.key = key
				m.copysKey = longer
				return nil
			}
		}
	}
	return fmt.Errorf("%s cannot be copied online, since the change leaves it no key that starts with the columns of a stored one, "+
		"with their values; keep such a unique key meanwhile, or make the change without --online", m.table)
}

// newRow picks, in the table, the row NEW.
func (m *member) newRow() string { return " WHERE " + paired(m.key, "NEW", m.key, " AND ") }

// inCopy picks the rows of a copy whose columns have some values of the row OLD. Those are given the columns' new types and
// collations, without which the server could use no index, or not compare them at all.
func (g *group) inCopy(m *member, columns, values []string) string {
	both := syntax.ExplicitSchema(&schema.Schema{Tables: []schema.Table{m.stored, m.made}}).Tables
	conditions := make([]string, len(columns))
	for i, name := range columns {
		from, to := both[0].Column(name), both[1].Column(name)
		value := "OLD." + syntax.Quote(values[i])
		if from.Differences(to).Has(schema.DataType | schema.Collation) {
			value = g.Convert(from, to, value)
		}
		conditions[i] = syntax.Quote(name) + " = " + value
	}
	return " WHERE " + strings.Join(conditions, " AND ")
}
