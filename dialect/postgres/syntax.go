package postgres

import (
	"cmp"
	"fmt"

	"github.com/schemactl/schemactl/dialect/kit/spell"
	"github.com/schemactl/schemactl/schema"
)

// syntax implements relational.Syntax.
type syntax struct {
	// parents are the tables that others inherit from, whose own rows need ONLY.
	parents map[schema.Name]bool
	// typesExist is unset for guards, which run before a migration's types are made.
	typesExist bool
	layouts    layouts
	// zone is where a time with no zone is, or "" if that would be a guess.
	zone string
}

func syntaxFor(s *schema.Schema) syntax {
	parents := map[schema.Name]bool{}
	for i := range s.Tables {
		for _, parent := range parentsOf(&s.Tables[i]) {
			parents[parent] = true
		}
	}
	return syntax{parents: parents}
}

func (syntax) Name() string { return schema.Postgres }

func (s syntax) Table(name schema.Name) string {
	return spell.When(s.parents[name], "ONLY ") + qualified(name)
}

// valueType spells a type for values that may be NULL, which a domain can forbid.
func (s syntax) valueType(t schema.Type) string {
	if t.Kind == schema.Enum && s.typesExist || t.Kind == schema.Text && namedType(t).Name == "citext" {
		return typeSQL(t)
	}
	return builtinSQL(t)
}

func collate(collation string) string {
	return spell.When(collation != "", "COLLATE "+quote(collation))
}

func cast(value, to string) string { return "CAST(" + value + " AS " + to + ")" }

func (s syntax) Default(column *schema.Column) string {
	return cast(cmp.Or(defaultSQL(column), "NULL"), s.valueType(column.Type))
}

func (syntax) Exact(column *schema.Column, value string) string {
	switch t := column.Type; {
	case t.Kind.IsText() && t.Native == "" && column.Collation == "",
		t.Kind.IsNumber() && (t.Kind != schema.Decimal || t.Precision > 0),
		t.Kind.IsTemporal(), t.Kind.IsBytes(), t.Kind == schema.Boolean, t.Kind == schema.UUID:
		return value
	default: // these have no equality, or one that overlooks something
		return "(" + cast(value, "text") + ` COLLATE "C")`
	}
}

func (syntax) Same(a, b string) string { return a + " IS NOT DISTINCT FROM " + b }

func (syntax) Assert(query, message string) string { return assertion("", query, message) }

// assertion runs first, then fails if the query has rows.
func assertion(first, query, message string) string {
	// A column may have the name of a variable that every block has: found.
	const body = "#variable_conflict use_column BEGIN %sIF EXISTS (%s) THEN RAISE EXCEPTION USING MESSAGE = %s; END IF; END"
	return block(fmt.Sprintf(body, first, query, text(message)))
}
