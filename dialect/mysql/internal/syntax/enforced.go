package syntax

import (
	"slices"

	"github.com/schemactl/schemactl/dialect"
	"github.com/schemactl/schemactl/schema"
)

// explicit returns a copy of a table in which each column has its own collation,
// for code that sees a column without its table.
func explicit(table *schema.Table) schema.Table {
	clone := table.Clone()
	for i := range clone.Columns {
		if column := &clone.Columns[i]; HasCollation(column.Type) {
			column.Charset, column.Collation = TextOf(table, column)
		}
	}
	return clone
}

// ExplicitLoad is the load with its tables as the view shows them.
func ExplicitLoad(load *dialect.Load, view func(*schema.Schema) *schema.Schema) *dialect.Load {
	copied := *load
	copied.Schema = view(load.Schema)
	copied.Tables = slices.Clone(load.Tables)
	for i := range copied.Tables {
		copied.Tables[i].Table = &view(&schema.Schema{Tables: []schema.Table{*load.Tables[i].Table}}).Tables[0]
		hideRowKey(&copied.Tables[i])
	}
	return &copied
}

// ExplicitSchema returns a copy in which each column has its own collation, and not its table's.
func ExplicitSchema(s *schema.Schema) *schema.Schema {
	copied := &schema.Schema{Engine: s.Engine, Objects: s.Objects, Tables: make([]schema.Table, len(s.Tables))}
	for i := range s.Tables {
		copied.Tables[i] = explicit(&s.Tables[i])
	}
	return copied
}

// Enforced is [ExplicitSchema] as the rows must obey it.
func Enforced(s *schema.Schema) *schema.Schema { return enforced(ExplicitSchema(s)) }

// enforced is an explicit schema as its rows must obey it: with the checks that the server
// enforces, and one for having a partition. It shares the rest with the original.
func enforced(explicit *schema.Schema) *schema.Schema {
	copied := *explicit
	copied.Tables = slices.Clone(explicit.Tables)
	for i := range copied.Tables {
		table := &copied.Tables[i]
		table.Checks = slices.DeleteFunc(slices.Clone(table.Checks), func(c schema.Check) bool { return c.Options.MySQL.NotEnforced })
		if condition := partitionCheck(table.Options.Partitioning); condition != "" {
			table.Checks = append(table.Checks, schema.Check{Name: "that it has a partition", Expression: condition})
		}
	}
	return &copied
}

// RowChecks is the migration as guards and previews must see it, given the [ExplicitSchema] of its two sides. A table's new
// collation, for one, is then a change to each of its columns.
func RowChecks(m *dialect.Migration, from, to *schema.Schema) *dialect.Migration {
	checked := *m
	checked.From = enforced(from)
	checked.To = enforced(to)
	checked.Changes = slices.DeleteFunc(slices.Clone(m.Changes), func(change schema.Change) bool { return !IsRename(change) })
	checked.Changes = append(checked.Changes, schema.Diff(checked.From, checked.To)...)
	return &checked
}

// IsChange reports whether a change is of the type T.
func IsChange[T schema.Change](change schema.Change) bool {
	_, ok := change.(T)
	return ok
}

// IsRename reports whether a change renames a table or a column.
func IsRename(change schema.Change) bool {
	return IsChange[schema.RenameTable](change) || IsChange[schema.RenameColumn](change)
}

// hideRowKey makes a table keyless if its only key is an invisible counter that the rows lack. The server fills that.
func hideRowKey(load *dialect.TableLoad) {
	table := load.Table
	if len(table.PrimaryKey) != 1 || len(load.Key) > 0 || slices.Contains(load.Columns, table.PrimaryKey[0]) {
		return
	}
	if key := *table.Column(table.PrimaryKey[0]); key.AutoIncrement && key.Options.MySQL.Get().Invisible {
		table.PrimaryKey = nil
		table.Columns = slices.DeleteFunc(table.Columns, func(c schema.Column) bool { return c.Name == key.Name })
	}
}
