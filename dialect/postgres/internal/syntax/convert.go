package syntax

import (
	"fmt"
	"strings"

	"github.com/schemactl/schemactl/dialect/kit/spell"
	"github.com/schemactl/schemactl/schema"
)

// The text that converts to each kind. It is what the server reads the same way
// whatever its settings.
const (
	numberPattern  = `'^\s*[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][+-]?[0-9]{1,3})?\s*$'`
	booleanPattern = `'^\s*(t|true|y|yes|1|f|false|n|no|0)\s*$'`
	uuidPattern    = `'^([0-9a-f]{32}|[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12})$'`
	dayPattern     = `(?!0000)[0-9]{4}-(0[1-9]|1[0-2])-(0[1-9]|[12][0-9]|3[01])`
	clockPattern   = `([01]?[0-9]|2[0-3]):[0-5][0-9](:[0-5][0-9](\.[0-9]{1,6}0*)?)?`
	zonePattern    = `( ?(Z|UTC|[+-](0[0-9]|1[0-5])(:?[0-5][0-9])?))?`
)

func (s Dialect) Convert(from, to *schema.Column, value string) string {
	converted := Cast(s.Convertible(from.Type, to.Type, value), s.ValueType(to.Type))
	if to.Collation != "" {
		return "(" + converted + " " + Collate(to.Collation) + ")"
	}
	return converted
}

// Convertible is the value in a form that casts to the type. Through text, a
// cast exists between any two types, and fails rather than guess. It relies on
// the session's zone being UTC.
func (s Dialect) Convertible(from, to schema.Type, value string) string {
	asText := Cast(value, "text")
	switch a, b := from.Kind, to.Kind; {
	case s.Zone != UTC && s.Zone != "" && crossesZones(a, b):
		return inZone(a, b, value, s.Zone)
	case a == b && a != schema.Other && a != schema.Enum, a.IsText() && b.IsText(), a.IsInteger() && b.IsNumber(),
		isDay(a) && isDay(b):
		return value
	case a == schema.Boolean && b.IsNumber():
		return Cast(value, "integer")
	case a == schema.Blob && b.IsText():
		return "convert_from(" + value + ", 'UTF8')"
	case a == schema.Other && b == schema.Blob: // a `using` expression may give either
		return fmt.Sprintf("CASE WHEN pg_typeof(%s) = 'bytea'::regtype THEN %s ELSE convert_to(%s, 'UTF8') END",
			value, Cast(asText, "bytea"), asText)
	case b == schema.Blob:
		return "convert_to(" + asText + ", 'UTF8')"
	case b.IsInteger():
		return Cast(asText, "numeric")
	case isDay(b):
		return Cast(asText, "timestamptz")
	default:
		return asText
	}
}

func isDay(kind schema.Kind) bool { return kind.IsTemporal() && kind != schema.Time }

// firstOf is true if one of the conditions is. It tries them in order, so each
// may rely on those before it being false.
func firstOf(conditions ...string) string {
	conditions = spell.Present(conditions)
	last := len(conditions) - 1
	if last < 1 {
		return strings.Join(conditions, "")
	}
	return "CASE WHEN " + strings.Join(conditions[:last], " THEN true WHEN ") + " THEN true ELSE " + conditions[last] + " END"
}

func (s Dialect) Misfit(from, to *schema.Column, value string) string {
	a, b := from.Type, to.Type
	if b.Holds(a) && (b.Kind != schema.Interval || b.Native == "" || b.Native == a.Native) {
		return ""
	}
	return firstOf(s.zoneGuess(a, b, value), s.loss(a, b, value))
}

// loss is a condition that converting a value would cut, round or reject it.
func (s Dialect) loss(from, to schema.Type, value string) string {
	asText := "(" + Cast(value, "text") + ` COLLATE "C")`
	switch kind := to.Kind; {
	case kind.IsText() && from.Kind == schema.Blob:
		return firstOf(notUTF8(value), textMisfit(to, s.Convertible(from, to, value)))
	case kind.IsText():
		return textMisfit(to, asText)
	case kind.IsNumber() && from.Kind == schema.Boolean:
		return numberMisfit(schema.Type{Kind: schema.Integer}, to, Cast(value, "integer"))
	case kind.IsNumber():
		return numberMisfit(from, to, value)
	case kind.IsTemporal():
		return s.temporalMisfit(from, to, value, asText)
	case kind == schema.Boolean:
		return asText + " !~* " + booleanPattern
	case kind == schema.UUID:
		return asText + " !~* " + uuidPattern
	case kind == schema.Enum:
		return asText + " NOT IN (" + spell.List(spell.Each(to.Values, Literal)) + ")"
	case kind == schema.JSON || kind == schema.JSONB:
		return jsonMisfit(from, to, asText)
	case kind == schema.Blob:
		return ""
	default:
		// What such a type would reject, its own input function rejects.
		spelling := TypeSQL(to)
		return firstOf(s.Layouts.AnyPart(spelling, asText, LacksUnit), s.Layouts.AnyPart(spelling, asText, IsCut))
	}
}

func textMisfit(to schema.Type, asText string) string {
	if to.Length == 0 {
		return ""
	}
	return fmt.Sprintf("length(%s) > %d%s", asText, to.Length, spell.When(to.Fixed, " OR right("+asText+", 1) = ' '"))
}

func notUTF8(value string) string {
	const more = "[89ab]."
	return "encode(" + value + ", 'hex') !~ '^(0[1-9a-f]|[1-7].|(c[2-9a-f]|d.)" + more +
		"|(e0[ab].|e[1-9abcef]" + more + "|ed[89].)" + more + "|(f0[9ab].|f[123]" + more + "|f48.)" + more + more + ")*$'"
}

func numberMisfit(from, to schema.Type, value string) string {
	asText := Cast(value, "text")
	number := Cast(asText, "numeric")
	malformed := ""
	if from.Kind.IsInteger() || from.Kind == schema.Decimal {
		number = Cast(value, "numeric")
	} else if !from.Kind.IsFloat() {
		malformed = "length(" + asText + ") > 16000 OR " + asText + " !~ " + numberPattern
	}
	if from.Kind.IsText() {
		// A code or a phone number, such as 007 or +49, would not read the same as a number.
		malformed += " OR " + asText + ` ~ '^\s*(\+|-?0[0-9])'`
	}
	var lossy string
	switch {
	case to.Kind.IsInteger():
		lowest, highest := to.IntegerRange()
		return firstOf(malformed, fmt.Sprintf("%[1]s <> trunc(%[1]s) OR %[1]s NOT BETWEEN %d AND %d", number, lowest, highest))
	case to.Kind == schema.Decimal && to.Precision > 0:
		lossy = fmt.Sprintf("%[1]s <> round(%[1]s, %[2]d) OR abs(%[1]s) >= 1e%[3]d", number, to.Scale, to.Precision-to.Scale)
	case to.Kind.IsFloat():
		limits := map[schema.Kind]string{schema.SmallFloat: "1.5e-45 AND 3.4e38", schema.Float: "5e-324 AND 1.797e308"}
		lossy = firstOf(fmt.Sprintf("%[1]s <> 0 AND abs(%[1]s) NOT BETWEEN %s", number, limits[to.Kind]),
			number+" <> "+Cast(Cast(Cast(asText, builtinSQL(to)), "text"), "numeric"))
	}
	if misfit := firstOf(malformed, lossy); misfit != "" && !from.Kind.IsInteger() {
		held := "'NaN'" + spell.When(to.Precision == 0, ", 'Infinity', '-Infinity'")
		return "CASE WHEN " + asText + " IN (" + held + ") THEN false ELSE " + misfit + " END"
	}
	return lossy
}

func (s Dialect) temporalMisfit(from, to schema.Type, value, asText string) string {
	exact := s.Convertible(from, to, value)
	converted := Cast(exact, builtinSQL(to))
	var unplaced string
	if s.Zone != UTC && s.Zone != "" && to.Kind == schema.DateTimeTZ && crossesZones(from.Kind, to.Kind) {
		unplaced = changesSide(from.Kind, to.Kind, value) + " AND " + isSkippedOrRepeated(Cast(asText, "timestamp"), s.Zone)
	}
	switch {
	case from.Kind == to.Kind || isDay(from.Kind) && isDay(to.Kind):
		return firstOf(unplaced, converted+" <> "+exact)
	case to.Kind == schema.Time:
		return firstOf(asText+` !~ '^\s*`+clockPattern+`\s*$'`, converted+" <> "+Cast(asText, "time"))
	default:
		const noSuchDay = "to_char(CAST(left(%[1]s, 8) || '01' AS date) + CAST(right(%[1]s, 2) AS integer) - 1, 'YYYY-MM-DD') <> %[1]s"
		malformed := asText + ` !~ '^\s*` + dayPattern + `([ T]` + clockPattern + zonePattern + `)?\s*$'`
		return firstOf(malformed, fmt.Sprintf(noSuchDay, "substring("+asText+" FROM '[0-9-]{10}')"), unplaced, converted+" <> "+exact)
	}
}

// jsonMisfit parses without a cast, which would fail: strings become \1 and other
// scalars \2, then arrays and objects of those become \2 until nothing changes.
func jsonMisfit(from, to schema.Type, asText string) string {
	unstorable := spell.When(to.Kind == schema.JSONB, asText+` ~ '(^|[^\\])(\\\\)*\\u0000'`)
	repeats := spell.When(to.Kind == schema.JSONB, repeatsKey(asText))
	if from.Kind == schema.JSON || from.Kind == schema.JSONB {
		return firstOf(unstorable, repeats)
	}
	const (
		str     = `'"([^"\\\x01-\x1f]|\\["\\/bfnrt]|\\u[0-9a-fA-F]{4})*"'`
		scalar  = `'true|false|null|-?(0|[1-9][0-9]*)(\.[0-9]+)?([eE][+-]?[0-9]+)?'`
		element = `[\x01\x02]`
		nested  = `'\[(` + element + `(,` + element + `)*)?\]|\{(\x01:` + element + `(,\x01:` + element + `)*)?\}'`
	)
	replace := func(in, pattern, with string) string {
		return "regexp_replace(" + in + ", " + pattern + ", " + with + ", 'g')"
	}
	reduced := replace(replace(replace(asText, str, "chr(1)"), scalar, "chr(2)"), `'[ \t\r\n]'`, "''")
	steps := "WITH RECURSIVE r(s) AS (SELECT " + reduced + " UNION SELECT " + replace("s", nested, "chr(2)") + " FROM r)"
	malformed := "NOT EXISTS (" + steps + " SELECT 1 FROM r WHERE s IN (chr(1), chr(2)))"
	return firstOf(asText+` ~ '`+element+`'`, unstorable, malformed, repeats)
}
