// Package syntax spells and reads the SQL of PostgreSQL: names, types, defaults, DDL and conversions. It needs no server.
package syntax

import (
	"cmp"
	"fmt"
	"strings"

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
	if t.Kind == schema.Enum && s.TypesExist {
		return TypeSQL(t)
	}
	if base := s.baseOf(t); t.Kind == schema.Text && NamedType(base).Name == "citext" {
		return TypeSQL(base)
	}
	return builtinSQL(t)
}

func Collate(collation string) string {
	return spell.When(collation != "", "COLLATE "+lexicon.QuoteName(ParseCollation(collation)))
}

// Collate is the function of that name, for the kit.
func (Dialect) Collate(collation string) string { return Collate(collation) }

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

// baseOf looks through domains.
func (s Dialect) baseOf(t schema.Type) schema.Type {
	for range len(s.Layouts) {
		base := s.Layouts[NamedType(t)].base
		if base == "" || strings.HasSuffix(t.Native, "]") {
			break
		}
		t = ParseType(base)
	}
	return t
}

// Equal implements relational.Comparer. A plain = would compare char(n) with text
// as text, and miss the operator of an extension that is off the search path.
func (s Dialect) Equal(column *schema.Column, a, b string) string {
	base, operator := s.baseOf(column.Type), "="
	name := NamedType(base)
	_, ownType := s.Layouts[name]
	switch {
	case base.Kind == schema.String && base.Fixed:
		b = Cast(b, "bpchar")
	case base.Kind == schema.String:
		b = Cast(b, "text")
	case name.Namespace != "" && !ownType && base.Kind != schema.Enum && !strings.HasSuffix(base.Native, "]"):
		operator = "OPERATOR(" + lexicon.Quote(name.Namespace) + ".=)"
	}
	return spell.Words(a, operator, b, Collate(column.Collation))
}

func (Dialect) Same(a, b string) string { return a + " IS NOT DISTINCT FROM " + b }

func (Dialect) Assert(query, message string) string { return Assertion("", query, message) }

// Assertion runs first, then fails if the query has rows.
func Assertion(first, query, message string) string {
	// A column may have the name of a variable that every block has: found.
	const body = "#variable_conflict use_column BEGIN %sIF EXISTS (%s) THEN RAISE EXCEPTION USING MESSAGE = %s; END IF; END"
	return Block(fmt.Sprintf(body, first, query, Literal(message)))
}
