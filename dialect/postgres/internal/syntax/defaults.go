package syntax

import (
	"strings"

	"github.com/schemactl/schemactl/row"
	"github.com/schemactl/schemactl/schema"
	"github.com/schemactl/schemactl/sqltext"
)

// functions are the portable defaults as they are usually written.
var functions = map[schema.DefaultKind]string{
	schema.Now: "now()", schema.CurrentDate: "CURRENT_DATE", schema.CurrentTime: "LOCALTIME", schema.RandomUUID: "gen_random_uuid()",
}

// Synonyms are their other spellings, which a column's native clauses record.
var Synonyms = map[string]schema.DefaultKind{
	"CURRENT_TIMESTAMP": schema.Now, "LOCALTIMESTAMP": schema.Now, "CURRENT_TIME": schema.CurrentTime,
}

// ParseDefault reads what pg_get_expr prints for a column of a type.
func ParseDefault(sql string, t schema.Type) (_ schema.Default, synonym string) {
	if kind, ok := Synonyms[sql]; ok {
		return schema.Default{Kind: kind}, sql
	}
	for kind, function := range functions {
		if sql == function {
			return schema.Default{Kind: kind}, ""
		}
	}
	expression := schema.Default{Kind: schema.Expression, Value: sql}
	tokens := lexicon.Tokens(sql)
	if len(tokens) == 0 {
		return schema.Default{}, ""
	}
	first := tokens[0]
	cast := ""
	if len(tokens) > 2 && tokens[1].Is("::") {
		cast = sqltext.Span(sql, tokens[2:])
	}
	// The server wraps any operation in parentheses, so this is one constant,
	// provided that the cast does not change it.
	own, _ := SplitModifier(TypeSQL(t))
	kind := ParseType(cast).Kind
	switch plain := len(tokens) == 1 || cast == own || cast == t.Native || kind == t.Kind && kind != schema.Other ||
		kind.IsNumber() && t.Kind.IsNumber() || (kind.IsText() || cast == "bpchar") && t.Kind.IsText(); {
	case !plain || len(tokens) > 1 && cast == "":
		return expression, ""
	case first.Is("NULL") && t.Native == "":
		return schema.Default{}, ""
	case first.Kind == sqltext.String && t.Kind == schema.Blob:
		return schema.Default{Kind: schema.Literal, Value: strings.TrimPrefix(first.Value(), `\x`)}, ""
	case first.Kind == sqltext.String || first.Kind == sqltext.Number || first.Is("true") || first.Is("false"):
		if _, err := LiteralValue(first.Value(), t); err == nil {
			return schema.Default{Kind: schema.Literal, Value: first.Value()}, ""
		}
	}
	return expression, ""
}

func LiteralValue(literal string, t schema.Type) (row.Value, error) {
	if t.Kind == schema.Blob {
		return row.NewText(strings.ToLower(literal)), nil
	}
	return row.To(t)(row.NewText(literal))
}

// SameLiteral reports whether two literals are one value of the type.
func SameLiteral(a, b string, t schema.Type) bool {
	x, errA := LiteralValue(a, t)
	y, errB := LiteralValue(b, t)
	if errA != nil || errB != nil {
		return false
	}
	trim := func(number string) string {
		if t.Kind == schema.Decimal && strings.Contains(number, ".") {
			return strings.TrimSuffix(strings.TrimRight(number, "0"), ".")
		}
		return number
	}
	return trim(x.String()) == trim(y.String())
}

// DefaultSQL is what follows DEFAULT, or "".
func DefaultSQL(column *schema.Column) string {
	d := column.Default
	kind := column.Type.Kind
	switch d.Kind {
	case schema.NoDefault:
		return ""
	case schema.Expression:
		return "(" + d.Value + ")"
	case schema.Literal:
		_, number := row.ParseDecimal(d.Value)
		switch {
		case kind == schema.Blob:
			return Literal(`\x` + d.Value)
		case kind.IsNumber() && number, kind == schema.Boolean && (d.Value == "true" || d.Value == "false"):
			return d.Value
		default:
			return Literal(d.Value)
		}
	}
	if synonym := column.Options.Postgres.Get().Synonym; Synonyms[synonym] == d.Kind {
		return synonym
	}
	return functions[d.Kind]
}
