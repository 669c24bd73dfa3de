package normalize

import (
	"slices"

	"github.com/schemactl/schemactl/dialect/postgres/internal/syntax"
	"github.com/schemactl/schemactl/schema"
)

func (c *speller) convergeTable(table, stored *schema.Table) {
	for i := range table.Columns {
		if before := c.storedColumn(table, &table.Columns[i]); before != nil {
			c.convergeColumn(table, stored, &table.Columns[i], before)
		}
	}
	if slices.Equal(table.PrimaryKey, stored.PrimaryKey) && table.PrimaryKeyName == "" {
		table.PrimaryKeyName = stored.PrimaryKeyName
	}
	// The name that the server would give follows the table, unless the source chose it.
	if c.desired.Unstated.Has(schema.EngineOptions) && table.RenamedFrom != "" && table.PrimaryKeyName == syntax.ServerName(table.RenamedFrom, "", "pkey") {
		table.PrimaryKeyName = syntax.ServerName(table.Name, "", "pkey")
	}
	adoptClause(&table.PrimaryKeyDetail.Options.Postgres.Parameters, stored.PrimaryKeyDetail.Options.Postgres.Parameters)
	adoptClause(&table.Options.Partitioning, stored.Options.Partitioning)
	if a, b := table.Options.Parameters, stored.Options.Parameters; a != b && slices.Equal(syntax.Items(lexicon.Tokens(a), ","), syntax.Items(lexicon.Tokens(b), ",")) {
		table.Options.Parameters = b
	}
	match(table.Indexes, stored.Indexes, func(x *schema.Index) *string { return &x.Name }, func(index, before *schema.Index) bool {
		return c.convergeIndex(table, stored, index, before)
	})
	match(table.ForeignKeys, stored.ForeignKeys, func(k *schema.ForeignKey) *string { return &k.Name }, func(key, before *schema.ForeignKey) bool {
		return key.Like(before)
	})
	match(table.Checks, stored.Checks, func(k *schema.Check) *string { return &k.Name }, func(check, before *schema.Check) bool {
		if c.sameExpression(table, stored, check.Expression, before.Expression) {
			check.Expression = before.Expression
		}
		return check.Like(before)
	})
}

func adoptClause(clause *string, stored string) {
	if *clause != stored && slices.Equal(syntax.Canonical(lexicon.Tokens(*clause)), syntax.Canonical(lexicon.Tokens(stored))) {
		*clause = stored
	}
}

// match offers each wanted item its stored namesake or else the stored items that
// are left. One that has no name takes the name of the first that is like it.
func match[T any](wanted, stored []T, name func(*T) *string, converge func(item, before *T) bool) {
	named := func(items []T, other *T) int {
		for i := range items {
			if *name(&items[i]) == *name(other) {
				return i
			}
		}
		return -1
	}
	for w := range wanted {
		item := &wanted[w]
		if at := named(stored, item); at >= 0 {
			converge(item, &stored[at])
			continue
		}
		for s := range stored {
			if before := &stored[s]; named(wanted, before) < 0 && converge(item, before) {
				if *name(item) == "" {
					*name(item) = *name(before)
				}
				break
			}
		}
	}
}

func (c *speller) convergeIndex(table, stored *schema.Table, index, before *schema.Index) bool {
	if index.Type != before.Type || index.Method != before.Method || len(index.Parts) != len(before.Parts) || !slices.Equal(index.Include, before.Include) {
		return false
	}
	same := c.sameExpression(table, stored, index.Where, before.Where)
	for i, part := range index.Parts {
		other := before.Parts[i]
		adoptClause(&part.Options.Postgres.OperatorClass, other.Options.Postgres.OperatorClass)
		if c.sameExpression(table, stored, part.Expression, other.Expression) {
			part.Expression = other.Expression
		}
		same = same && part == other
	}
	if same {
		index.Parts = slices.Clone(before.Parts)
		index.Where = before.Where
		adoptClause(&index.Options.Postgres.Parameters, before.Options.Postgres.Parameters)
	}
	return same
}

func (c *speller) convergeColumn(table, stored *schema.Table, column, before *schema.Column) {
	if a, b := column.Type, before.Type; a.Kind == schema.Other && a.Native == b.Native {
		column.Type = b
	} else if a.Native != b.Native && a.Native != "" {
		key := func(t schema.Type) string {
			return c.key("SELECT v, pg_typeof(v) FROM (SELECT 1) one LEFT JOIN (SELECT " + syntax.Cast("NULL", syntax.TypeSQL(t)) + " AS v WHERE false) none ON true")
		}
		if a.Kind == schema.Enum && b.Kind == schema.Enum && syntax.NamedType(a) == syntax.NamedType(b) {
			column.Type.Native = b.Native
		} else if a.Kind != schema.Enum && key(a) == key(b) {
			column.Type = b
		}
	}
	// A source from elsewhere may have only one word for both.
	isFreeText := func(t schema.Type) bool { return t.Kind.IsText() && t.Length == 0 }
	if a, b := column.Type, before.Type; c.desired.Unstated.Has(schema.EngineOptions) && a.Native == "" &&
		(isFreeText(a) && isFreeText(b) || a.Kind == schema.JSON && b.Kind == schema.JSONB) {
		column.Type = b
	}
	if column.Default != before.Default && c.sameDefault(column, before) {
		column.Default = before.Default
	}
	if c.sameExpression(table, stored, column.Generated, before.Generated) {
		column.Generated = before.Generated
	}
	if column.Options != before.Options {
		own, other := column.Options.Postgres.Get(), before.Options.Postgres.Get()
		own.Inherited = other.Inherited
		if column.Default.Kind == before.Default.Kind {
			own.Synonym = other.Synonym
		}
		if column.AutoIncrement && own.Sequence.Name == "" {
			own.Sequence.Name = other.Sequence.Name
		}
		column.Options.Postgres = schema.Pack(own)
	}
}

func (c *speller) sameDefault(column, before *schema.Column) bool {
	a, b := column.Default, before.Default
	switch {
	case a.Kind == schema.NoDefault || b.Kind == schema.NoDefault || column.Type.Kind != before.Type.Kind:
		return false
	case a.Kind == schema.Literal && b.Kind == schema.Literal && column.Type.Kind != schema.Other:
		if syntax.SameLiteral(a.Value, b.Value, column.Type) {
			return true
		}
		if kind := column.Type.Kind; kind != schema.JSONB && kind != schema.Interval && kind != schema.UUID {
			return false
		}
	}
	// A cast to a length would cut two values to the same.
	t := before.Type
	t.Length = 0
	t.Fixed = false
	t.Precision = 0
	as := syntax.Dialect{TypesExist: true}.ValueType(t)
	return c.sameValue(syntax.Cast(syntax.DefaultSQL(column), as), syntax.Cast(syntax.DefaultSQL(before), as), "")
}
