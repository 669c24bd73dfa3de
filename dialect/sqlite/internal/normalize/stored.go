package normalize

import (
	"github.com/schemactl/schemactl/dialect/kit/stored"
	"github.com/schemactl/schemactl/dialect/sqlite/internal/syntax"
	"github.com/schemactl/schemactl/row"
	"github.com/schemactl/schemactl/schema"
	"github.com/schemactl/schemactl/sqltext"
)

// SameTable reports whether a table is the stored one, word for word.
func SameTable(table, old *schema.Table) bool {
	for i := range min(len(table.Columns), len(old.Columns)) {
		column := &table.Columns[i]
		before := &old.Columns[i]
		if column.Name != before.Name || column.Differences(before) != 0 || column.DefaultNative != before.DefaultNative {
			return false
		}
	}
	return len(table.Columns) == len(old.Columns) && table.Comment == "" && table.Options == old.Options &&
		table.SamePrimaryKey(old) && table.PrimaryKeyName == old.PrimaryKeyName &&
		sameItems(table.Indexes, old.Indexes, (*schema.Index).Equal) && sameItems(table.Checks, old.Checks, (*schema.Check).Equal) &&
		sameItems(table.ForeignKeys, old.ForeignKeys, (*schema.ForeignKey).Equal)
}

func sameItems[T any](items, stored []T, equal func(a, b *T) bool) bool {
	for i := range items {
		found := false
		for s := 0; s < len(stored) && !found; s++ {
			found = equal(&items[i], &stored[s])
		}
		if !found {
			return false
		}
	}
	return len(items) == len(stored)
}

var spellingRules = stored.Rules{Expression: sqltext.SQLite.Equivalent, Name: syntax.SameName}

// keepStoredSpelling gives a table the stored one's words wherever they say the same.
func keepStoredSpelling(table, old *schema.Table) {
	spellingRules.KeepSpelling(table, old)
	for i := range table.Columns {
		column := &table.Columns[i]
		before := old.Column(column.Name)
		if before == nil {
			continue
		}
		if column.Type.Kind == before.Type.Kind && column.Generated == "" && sameDefault(column.Default, before.Default, column.Type) {
			column.Default = before.Default
			column.DefaultNative = before.DefaultNative
		}
		// A key that numbers itself is NOT NULL whether or not it says so.
		options := column.Options.SQLite.Get()
		options.NotNull = before.Options.SQLite.Get().NotNull
		if column.AutoIncrement && before.AutoIncrement && column.Numbering == before.Numbering && options == before.Options.SQLite.Get() {
			column.Options = before.Options
		}
	}
}

// sameDefault reports whether two defaults of a type give the same value.
func sameDefault(a, b schema.Default, t schema.Type) bool {
	switch {
	case a == b:
		return true
	case a.Kind == schema.Expression && b.Kind == schema.Expression:
		return sqltext.SQLite.Equivalent(a.Value, b.Value)
	case a.Kind != schema.Literal || b.Kind != schema.Literal || !t.Kind.IsNumber():
		return false
	}
	first, firstOK := row.ParseDecimal(a.Value)
	second, secondOK := row.ParseDecimal(b.Value)
	return firstOK && secondOK && syntax.ToDriver(first) == syntax.ToDriver(second)
}
