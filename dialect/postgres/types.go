package postgres

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/schemactl/schemactl/schema"
)

const (
	maxNameBytes = 63
	maxLength    = 10 << 20
	maxPrecision = 1000
)

// typeNames spells each kind as the server's format_type does.
var typeNames = map[schema.Kind]string{
	schema.Boolean: "boolean", schema.SmallInt: "smallint", schema.Integer: "integer", schema.BigInt: "bigint",
	schema.Decimal: "numeric", schema.SmallFloat: "real", schema.Float: "double precision",
	schema.String: "character varying", schema.Text: "text", schema.UUID: "uuid", schema.JSON: "json", schema.JSONB: "jsonb",
	schema.Blob: "bytea", schema.Date: "date", schema.Time: "time without time zone",
	schema.DateTime: "timestamp without time zone", schema.DateTimeTZ: "timestamp with time zone", schema.Interval: "interval",
}

// typeSQL spells a normalised type.
func typeSQL(t schema.Type) string {
	switch {
	case t.Kind == schema.Enum:
		return qualified(namedType(t))
	case t.Native != "":
		return t.Native
	default:
		return builtinSQL(t)
	}
}

// builtinSQL spells the built-in type that holds the same values: a domain's
// base, or text for an enum.
func builtinSQL(t schema.Type) string {
	name := typeNames[t.Kind]
	switch {
	case t.Kind == schema.Other && t.Native != "":
		return t.Native
	case name == "":
		return "text"
	case t.Fixed:
		return fmt.Sprintf("character(%d)", t.Length)
	case t.Length > 0:
		return fmt.Sprintf("%s(%d)", name, t.Length)
	case t.Precision > 0:
		return fmt.Sprintf("%s(%d,%d)", name, t.Precision, t.Scale)
	case t.Coarseness > 0:
		return strings.Replace(name, " ", fmt.Sprintf("(%d) ", 6-t.Coarseness), 1)
	default:
		return name
	}
}

// splitModifier takes the sizes out of the name of a type.
func splitModifier(spelling string) (bare, modifier string) {
	before, rest, found := strings.Cut(spelling, "(")
	if !found || strings.Contains(rest, `"`) {
		return spelling, ""
	}
	modifier, after, _ := strings.Cut(rest, ")")
	return before + after, modifier
}

// parseType reads what format_type prints.
func parseType(spelling string) schema.Type {
	bare, modifier := splitModifier(spelling)
	first, second, _ := strings.Cut(modifier, ",")
	size, _ := strconv.Atoi(first)
	scale, _ := strconv.Atoi(second)
	t := schema.Type{Kind: schema.Other}
	for kind, name := range typeNames {
		if name == bare {
			t.Kind = kind
		}
	}
	switch {
	case bare == "character" && size > 0:
		t = schema.Type{Kind: schema.String, Length: size, Fixed: true}
	case bare == "citext" || strings.HasSuffix(bare, ".citext"):
		t.Kind = schema.Text
	case t.Kind == schema.String:
		t.Length = size
	case t.Kind == schema.Decimal && (scale < 0 || scale > size):
		t.Kind = schema.Other
	case t.Kind == schema.Decimal:
		t.Precision, t.Scale = size, scale
	case t.Kind.IsTemporal() && modifier != "":
		t.Coarseness = 6 - size
	}
	if t.Kind == schema.Other || builtinSQL(t) != spelling {
		t.Native = spelling
	}
	return t
}

// namedType is the name of the type, or of its elements if it is an array.
func namedType(t schema.Type) schema.Name {
	if t.Native == "" {
		return schema.Name{}
	}
	name, _ := leadingName(tokenize(t.Native))
	return name
}

// holdingType is the type that stores every value of a neutral one.
func holdingType(t schema.Type) schema.Type {
	if t.Native != "" {
		return t
	}
	held := schema.Type{Kind: t.Kind}
	switch {
	case t.Unsigned && t.Kind == schema.SmallInt:
		held.Kind = schema.Integer
	case t.Unsigned && t.Kind == schema.Integer:
		held.Kind = schema.BigInt
	case t.Unsigned && t.Kind == schema.BigInt:
		held.Kind, held.Precision = schema.Decimal, 20
	case t.Kind == schema.Decimal && t.Precision <= maxPrecision:
		held.Precision, held.Scale = t.Precision, t.Scale
	case t.Kind == schema.Other, t.Kind == schema.String && t.Length > maxLength:
		held.Kind = schema.Text
	case t.Kind == schema.String:
		held.Length, held.Fixed = t.Length, t.Fixed && t.Length > 0
	case t.Kind == schema.Binary:
		held.Kind = schema.Blob
	case t.Kind == schema.Enum:
		held.Values = t.Values
	case t.Kind.IsTemporal() && t.Kind != schema.Date:
		held.Coarseness = t.Coarseness
	}
	return held
}

func isGeometric(t schema.Type) bool {
	switch namedType(t).Name {
	case "point", "box", "polygon", "circle", "geometry", "geography":
		return !strings.HasSuffix(t.Native, "]")
	}
	return false
}
