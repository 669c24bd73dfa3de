// Package syntax spells and reads the SQL of PostgreSQL: names, types, defaults, DDL and conversions. It needs no server.
package syntax

import (
	"cmp"
	"fmt"

	"github.com/schemactl/schemactl/dialect/kit/spell"
	"github.com/schemactl/schemactl/schema"
)

// Dialect implements relational.Syntax.
type Dialect struct {
	// Parents are the tables that others inherit from, whose own rows need ONLY.
	Parents map[schema.Name]bool
	// TypesExist is unset for guards, which run before a migration's types are made.
	TypesExist bool
	Layouts    layouts
	// Zone is where a time with no zone is, or "" if that would be a guess.
	Zone string
}

func For(s *schema.Schema) Dialect {
	parents := map[schema.Name]bool{}
	for i := range s.Tables {
		for _, parent := range ParentsOf(&s.Tables[i]) {
			parents[parent] = true
		}
	}
	return Dialect{Parents: parents}
}

func (Dialect) Name() string { return schema.Postgres }

func (s Dialect) Table(name schema.Name) string {
	return spell.When(s.Parents[name], "ONLY ") + lexicon.QuoteName(name)
}

// ValueType spells a type for values that may be NULL, which a domain can forbid.
func (s Dialect) ValueType(t schema.Type) string {
	if t.Kind == schema.Enum && s.TypesExist || t.Kind == schema.Text && NamedType(t).Name == "citext" {
		return TypeSQL(t)
	}
	return builtinSQL(t)
}

func Collate(collation string) string {
	return spell.When(collation != "", "COLLATE "+lexicon.Quote(collation))
}

func Cast(value, to string) string { return "CAST(" + value + " AS " + to + ")" }

func (s Dialect) Default(column *schema.Column) string {
	return Cast(cmp.Or(DefaultSQL(column), "NULL"), s.ValueType(column.Type))
}

func (Dialect) Exact(column *schema.Column, value string) string {
	switch t := column.Type; {
	case t.Kind.IsText() && t.Native == "" && column.Collation == "",
		t.Kind.IsNumber() && (t.Kind != schema.Decimal || t.Precision > 0),
		t.Kind.IsTemporal(), t.Kind.IsBytes(), t.Kind == schema.Boolean, t.Kind == schema.UUID:
		return value
	default: // these have no equality, or one that overlooks something
		return "(" + Cast(value, "text") + ` COLLATE "C")`
	}
}

func (Dialect) Same(a, b string) string { return a + " IS NOT DISTINCT FROM " + b }

func (Dialect) Assert(query, message string) string { return Assertion("", query, message) }

// Assertion runs first, then fails if the query has rows.
func Assertion(first, query, message string) string {
	// A column may have the name of a variable that every block has: found.
	const body = "#variable_conflict use_column BEGIN %sIF EXISTS (%s) THEN RAISE EXCEPTION USING MESSAGE = %s; END IF; END"
	return Block(fmt.Sprintf(body, first, query, Literal(message)))
}
