package normalize

import (
	"regexp"
	"slices"

	"github.com/schemactl/schemactl/dialect/kit/stored"
	"github.com/schemactl/schemactl/dialect/postgres/internal/syntax"
	"github.com/schemactl/schemactl/schema"
)

// sameClause is for SQL that names things and sets options, and computes nothing.
var sameClause stored.Same = func(a, b string) bool {
	return slices.Equal(syntax.Canonical(lexicon.Tokens(a)), syntax.Canonical(lexicon.Tokens(b)))
}

// sameParameters is for a list of options in any order.
var sameParameters stored.Same = func(a, b string) bool {
	return slices.Equal(syntax.Items(lexicon.Tokens(a), ","), syntax.Items(lexicon.Tokens(b), ","))
}

func (c *speller) keepTable(table, old *schema.Table) {
	for i := range table.Columns {
		if before := c.storedColumn(table, &table.Columns[i]); before != nil {
			c.keepColumn(&table.Columns[i], before)
		}
	}
	stored.Rules{
		Expression: func(a, b string) bool { return c.sameExpression(table, old, a, b) },
		LendsNames: true,
		Index:      keepIndexOptions,
	}.KeepSpelling(table, old)
	// The name that the server would give follows the table, unless the source chose it.
	hasServersName := table.RenamedFrom != "" && table.PrimaryKeyName == syntax.ServerName(table.RenamedFrom, "", "pkey")
	if hasServersName && c.desired.Unstated.Has(schema.EngineOptions) {
		table.PrimaryKeyName = syntax.ServerName(table.Name, "", "pkey")
	}
	sameClause.Keep(&table.PrimaryKeyDetail.Options.Postgres.Parameters, old.PrimaryKeyDetail.Options.Postgres.Parameters)
	sameClause.Keep(&table.Options.Partitioning, old.Options.Partitioning)
	sameParameters.Keep(&table.Options.Parameters, old.Options.Parameters)
}

func keepIndexOptions(index, before *schema.Index) {
	sameClause.Keep(&index.Options.Postgres.Parameters, before.Options.Postgres.Parameters)
	for i := range index.Parts {
		sameClause.Keep(&index.Parts[i].Options.Postgres.OperatorClass, before.Parts[i].Options.Postgres.OperatorClass)
	}
}

// keepType returns the stored type, if the wanted one only spells it in another way.
func (c *speller) keepType(wanted, before schema.Type) schema.Type {
	asServerSeesIt := func(t schema.Type) string {
		null := syntax.Cast("NULL", syntax.TypeSQL(t))
		return c.key("SELECT v, pg_typeof(v) FROM (SELECT 1) one LEFT JOIN (SELECT " + null + " AS v WHERE false) none ON true")
	}
	isFreeText := func(t schema.Type) bool { return t.Kind.IsText() && t.Length == 0 }
	switch {
	case wanted.Kind == schema.Other && wanted.Native == before.Native:
		return before
	case wanted.Native == "":
		// A source from elsewhere may have only one word for both.
		alike := isFreeText(wanted) && isFreeText(before) || wanted.Kind == schema.JSON && before.Kind == schema.JSONB
		if alike && c.desired.Unstated.Has(schema.EngineOptions) {
			return before
		}
	case wanted.Native == before.Native:
	case wanted.Kind == schema.Enum:
		if before.Kind == schema.Enum && syntax.NamedType(wanted) == syntax.NamedType(before) {
			wanted.Native = before.Native
		}
	case asServerSeesIt(wanted) == asServerSeesIt(before):
		return before
	}
	return wanted
}

var serversNotNullName = regexp.MustCompile(`_not_null\d*$`)

func (c *speller) keepColumn(column, before *schema.Column) {
	column.Type = c.keepType(column.Type, before.Type)
	if column.Default != before.Default && c.sameDefault(column, before) {
		column.Default = before.Default
	}
	if column.Options != before.Options {
		own, other := column.Options.Postgres.Get(), before.Options.Postgres.Get()
		own.Inherited = other.Inherited
		if column.Default.Kind == before.Default.Kind {
			own.Synonym = other.Synonym
		}
		// It only spells the lack of a default, so it is set with a new column alone.
		own.NullDefault = other.NullDefault && column.Default.Kind == schema.NoDefault && !column.AutoIncrement
		// The server keeps the name that it made up when a table or a column is renamed.
		if own.NotNullName == "" && !column.Nullable && serversNotNullName.MatchString(other.NotNullName) {
			own.NotNullName = other.NotNullName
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
