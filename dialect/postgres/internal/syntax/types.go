package syntax

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/schemactl/schemactl/schema"
)

const (
	MaxNameBytes = 63
	maxLength    = 10 << 20
	maxPrecision = 1000
)

// TypeNames spells each kind as the server's format_type does.
var TypeNames = map[schema.Kind]string{
	schema.Boolean: "boolean", schema.SmallInt: "smallint", schema.Integer: "integer", schema.BigInt: "bigint",
	schema.Decimal: "numeric", schema.SmallFloat: "real", schema.Float: "double precision",
	schema.String: "character varying", schema.Text: "text", schema.UUID: "uuid", schema.JSON: "json", schema.JSONB: "jsonb",
	schema.Blob: "bytea", schema.Date: "date", schema.Time: "time without time zone",
	schema.DateTime: "timestamp without time zone", schema.DateTimeTZ: "timestamp with time zone", schema.Interval: "interval",
}

// TypeSQL spells a normalised type.
func TypeSQL(t schema.Type) string {
	switch {
	case t.Kind == schema.Enum:
		return lexicon.QuoteName(NamedType(t))
	case t.Native != "":
		return t.Native
	default:
		return builtinSQL(t)
	}
}

// builtinSQL spells the built-in type that holds the same values: a domain's
// base, or text for an enum.
func builtinSQL(t schema.Type) string {
	name := TypeNames[t.Kind]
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

// SplitModifier takes the sizes out of the name of a type.
func SplitModifier(spelling string) (bare, modifier string) {
	before, rest, found := strings.Cut(spelling, "(")
	if !found || strings.Contains(rest, `"`) {
		return spelling, ""
	}
	modifier, after, _ := strings.Cut(rest, ")")
	return before + after, modifier
}

// ParseType reads what format_type prints.
func ParseType(spelling string) schema.Type {
	bare, modifier := SplitModifier(spelling)
	first, second, _ := strings.Cut(modifier, ",")
	size, _ := strconv.Atoi(first)
	scale, _ := strconv.Atoi(second)
	t := schema.Type{Kind: schema.Other}
	for kind, name := range TypeNames {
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
		t.Precision = size
		t.Scale = scale
	case t.Kind.IsTemporal() && modifier != "":
		t.Coarseness = 6 - size
	}
	if t.Kind == schema.Other || builtinSQL(t) != spelling {
		t.Native = spelling
	}
	return t
}

// NamedType is the name of the type, or of its elements if it is an array.
func NamedType(t schema.Type) schema.Name {
	if t.Native == "" {
		return schema.Name{}
	}
	name, _ := LeadingName(lexicon.Tokens(t.Native))
	return name
}

// HoldingType is the type that stores every value of a neutral one.
func HoldingType(t schema.Type) schema.Type {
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
		held.Kind = schema.Decimal
		held.Precision = 20
	case t.Kind == schema.Decimal && t.Precision <= maxPrecision:
		held.Precision = t.Precision
		held.Scale = t.Scale
	case t.Kind == schema.Other, t.Kind == schema.String && t.Length > maxLength:
		held.Kind = schema.Text
	case t.Kind == schema.String:
		held.Length = t.Length
		held.Fixed = t.Fixed && t.Length > 0
	case t.Kind == schema.Binary:
		held.Kind = schema.Blob
	case t.Kind == schema.Enum:
		held.Values = t.Values
	case t.Kind.IsTemporal() && t.Kind != schema.Date:
		held.Coarseness = t.Coarseness
	}
	return held
}

func IsGeometric(t schema.Type) bool {
	switch NamedType(t).Name {
	case "point", "box", "polygon", "circle", "geometry", "geography":
		return !strings.HasSuffix(t.Native, "]")
	}
	return false
}

// typeAliases lists the names of a type: the server's first, and one word last.
var typeAliases = [][]string{
	{"smallint", "int2"}, {"integer", "int", "int4"}, {"bigint", "int8"}, {"boolean", "bool"}, {"numeric", "decimal"},
	{"real", "float4"}, {"double precision", "float", "float8"}, {"character varying", "varchar"}, {"character", "char", "bpchar"},
	{"timestamp with time zone", "timestamptz"}, {"timestamp without time zone", "timestamp"},
	{"time with time zone", "timetz"}, {"time without time zone", "time"}, {"bit varying", "varbit"},
}

func aliasesOf(name string) []string {
	if !strings.Contains(name, `"`) {
		name = strings.ToLower(name)
	}
	for _, aliases := range typeAliases {
		if slices.Contains(aliases, name) {
			return aliases
		}
	}
	return []string{name}
}

func LongTypeName(name string) string { return aliasesOf(name)[0] }

func shortTypeName(name string) string {
	aliases := aliasesOf(name)
	return aliases[len(aliases)-1]
}
