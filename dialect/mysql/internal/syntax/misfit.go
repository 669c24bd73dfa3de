package syntax

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/schemactl/schemactl/dialect/kit/spell"
	"github.com/schemactl/schemactl/schema"
)

// Holds reports whether every value of one column fits another unchanged.
func Holds(to, from *schema.Column) bool {
	t := to.Type
	old := from.Type
	if HasCollation(t) && HasCollation(old) && to.Charset != from.Charset && to.Charset != "utf8mb4" {
		return false
	}
	switch {
	case t.Equal(old):
		return !IsLong(t) || to.Charset == from.Charset || ByteLimit(t) > 1<<24
	case old.Kind == schema.Other || IsGeometry(t) || IsGeometry(old):
		return t.Native == "geometry" && IsGeometry(old)
	case isWhole(t) && isWhole(old):
		low, high := IntegerRange(t)
		oldLow, oldHigh := IntegerRange(old)
		if old.Kind == schema.Boolean && old.Native == "" { // a tinyint(1) holds any tinyint
			oldLow, oldHigh = -128, 127
		}
		return low <= oldLow && high >= oldHigh && BaseOf(t) != "year"
	case BaseOf(t) == "set":
		return HasCollation(old) && Members(old) != nil &&
			!slices.ContainsFunc(Members(old), func(member string) bool { return !slices.Contains(Members(t), member) })
	case IsLong(t) && (HasCollation(old) && t.Kind == schema.Text || old.Kind.IsBytes() && t.Kind == schema.Blob):
		return ByteLimit(t) > 1<<24 || to.Charset == from.Charset && ByteLimit(t) >= cmp.Or(ByteLimit(old), MaxRowBytes)
	case t.Kind.IsFloat() && t.Native != "", t.Kind == schema.DateTimeTZ && old.Kind != t.Kind:
		return false
	default:
		return t.Holds(old) && (old.Kind != schema.JSON || ByteLimit(t) > 1<<24)
	}
}

// Misfit implements [relational.Syntax]. Strict mode alone would let a decimal
// be rounded, a fraction of a second go, and trailing spaces be cut.
func (s Server) Misfit(from, to *schema.Column, value string) string {
	if Holds(to, from) {
		return ""
	}
	t := to.Type
	text := asText(from, value)
	switch {
	case IsVector(t) || IsVector(from.Type):
		return vectorMisfit(from.Type, t, value)
	case t.Kind.IsNumber() || t.Kind == schema.Boolean:
		return s.numberMisfit(from, to, value)
	case t.Kind.IsTemporal():
		return s.timeMisfit(from, to, value)
	case t.Kind == schema.Enum:
		return BytesOf(text) + " NOT IN (" + spell.List(spell.Each(t.Values, QuoteText)) + ")"
	case BaseOf(t) == "set":
		rest := "CONCAT(',', " + BytesOf(text) + ", ',')"
		for _, member := range Members(t) {
			rest = "REPLACE(" + rest + ", " + QuoteText(","+member+",") + ", ',')"
		}
		return "LENGTH(" + text + ") > 0 AND " + rest + " <> ','"
	case t.Kind == schema.JSON:
		return s.jsonMisfit(text)
	case t.Kind == schema.UUID:
		return lacks(text, `^[0-9a-fA-F]{8}(-?[0-9a-fA-F]{4}){4}[0-9a-fA-F]{8}\z`)
	case t.Kind.IsText():
		return s.textMisfit(from, to, value)
	case IsGeometry(t):
		if IsGeometry(from.Type) {
			kind := "REPLACE(ST_GeometryType(" + value + "), 'GEOMCOLLECTION', 'GEOMETRYCOLLECTION')"
			return kind + " <> " + QuoteText(strings.ToUpper(t.Native))
		}
		return ""
	case t.Kind.IsBytes():
		size := "LENGTH(" + s.Convert(from, to, value) + ")"
		if t.Fixed {
			return fmt.Sprintf("%s <> %d", size, t.Length)
		}
		return fmt.Sprintf("%s > %d", size, cmp.Or(ByteLimit(t), int64(t.Length)))
	default:
		return ""
	}
}

// jsonMisfit also finds what MySQL loses as it parses: a repeated key, and the digits of a number beyond 64 bits.
func (s Server) jsonMisfit(text string) string {
	text = inUnicode(text)
	invalid := "NOT JSON_VALID(" + text + ")"
	if s.Flavor != MySQL {
		return invalid
	}
	// A key that is dropped takes its colon along. One inside a string may be written \u003a.
	colons := func(json string) string { return fmt.Sprintf("LENGTH(%s) - LENGTH(REPLACE(%[1]s, ':', ''))", json) }
	written := fmt.Sprintf("REPLACE(LOWER(REPLACE(%s, %s, '')), %s, ':')", text, QuoteText(`\\`), QuoteText(`\u003a`))
	parsed := "CAST(CAST(" + text + " AS JSON) AS CHAR)"
	longNumber := "NOT " + lacks(text, `(^|[,:\[])\s*-?([0-9]{20}|(?=[0-9]+\.)[0-9.]{19})`)
	return fmt.Sprintf("CASE WHEN %s THEN 1 ELSE %s <> %s OR %s END", invalid, colons(written), colons(parsed), longNumber)
}

func inUnicode(text string) string { return "CONVERT(" + text + " USING utf8mb4)" }

// BytesOf is the SQL for the UTF-8 bytes of a text.
func BytesOf(text string) string { return "CAST(" + inUnicode(text) + " AS BINARY)" }

func lacks(text, pattern string) string {
	return "(" + inUnicode(text) + " NOT REGEXP " + QuoteText(pattern) + ")"
}

func anyOf(conditions ...string) string {
	return strings.Join(spell.Present(conditions), " OR ")
}

func (s Server) numberMisfit(from, to *schema.Column, value string) string {
	t := to.Type
	old := from.Type
	notNumber := ""
	switch {
	case isWhole(old):
		value = "(" + value + " + 0)"
	case !old.Kind.IsNumber():
		// Leading zeros would be lost. The digits are bounded so that the cast is exact.
		pattern := `^-?(0|[1-9][0-9]{0,34})(\.[0-9]{1,30})?\z`
		if t.Kind.IsFloat() {
			pattern = `^-?(0|[1-9][0-9]{0,34})(\.[0-9]{1,30})?(e[-+]?[0-9]{1,2})?\z`
		}
		text := asText(from, value)
		notNumber = lacks(text, pattern)
		value = "CAST(" + text + " AS DECIMAL(65,30))"
		if t.Kind.IsFloat() {
			notNumber += " OR " + lacks(text, "e") + " AND CAST(CAST(" + text + " AS DOUBLE) AS DECIMAL(65,30)) <> " + value
			value = "CAST(" + text + " AS DOUBLE)"
			old = schema.Type{Kind: schema.Float}
		}
	}
	// A float's value is the one that it prints as.
	differs := func(converted string) string {
		if old.Kind == schema.SmallFloat {
			converted = "CAST(" + converted + " AS FLOAT)"
		}
		return converted + " <> " + value
	}
	var misfit string
	switch digits, places := SizesOf(t); {
	case isWhole(t):
		low, high := IntegerRange(t)
		if t.Kind == schema.Boolean && t.Native == "" && isWhole(old) {
			low, high = -128, 127
		}
		misfit = anyOf(fmt.Sprintf("%s NOT BETWEEN %d AND %d", value, low, high), spell.When(!isWhole(old), value+" <> FLOOR("+value+")"),
			spell.When(BaseOf(t) == "year", value+" BETWEEN 1 AND 1900"))
	case t.Kind == schema.Decimal:
		misfit = anyOf(differs(s.cast(to, value)), spell.When(t.Unsigned, value+" < 0"))
	case digits > 0:
		misfit = differs(fmt.Sprintf("CAST(%s AS DECIMAL(%d,%d))", value, min(digits, maxPrecision), places))
	case t.Kind == schema.SmallFloat:
		const rounded = "CAST(%[1]s AS FLOAT) <> %[1]s AND CAST(CAST(CAST(%[1]s AS FLOAT) AS CHAR) AS DOUBLE) <> %[1]s"
		misfit = fmt.Sprintf("CASE WHEN ABS(%[1]s) > 3.4e38 THEN 1 ELSE "+rounded+" END", value)
	case !old.Kind.IsFloat():
		misfit = fmt.Sprintf("CAST(CAST(%s AS DOUBLE) AS DECIMAL(65,%d)) <> %[1]s", value, old.Scale)
	}
	return anyOf(notNumber, misfit, spell.When(t.Kind.IsFloat() && strings.Contains(t.Native, "unsigned"), value+" < 0"))
}

func (s Server) timeMisfit(from, to *schema.Column, value string) string {
	t := to.Type
	old := from.Type
	const clock = `[0-9]{2}:[0-9]{2}(:[0-9]{2}(\.[0-9]{1,6})?)?`
	fine := "DATETIME(6)"
	pattern := `^[0-9]{4}-(?!00)[0-9]{2}-(?!00)[0-9]{2}([ T]` + clock + `)?\z`
	if t.Kind == schema.Time {
		fine = "TIME(6)"
		pattern = `^` + clock + `\z`
	}
	malformed := ""
	if !old.Kind.IsTemporal() {
		value = asText(from, value)
		malformed = lacks(value, pattern)
	} else if (old.Kind == schema.Time) != (t.Kind == schema.Time) {
		return "1 = 1"
	}
	exact := "CAST(" + value + " AS " + fine + ")"
	return anyOf(malformed, "NOT (CAST("+s.cast(to, value)+" AS "+fine+") <=> "+exact+")", spell.When(malformed != "", exact+" IS NULL"),
		spell.When(t.Kind == schema.DateTimeTZ, exact+" NOT BETWEEN '1970-01-01 00:00:01' AND '2038-01-19 03:14:07.999999'"))
}

func (s Server) textMisfit(from, to *schema.Column, value string) string {
	t := to.Type
	old := from.Type
	converted := s.Convert(from, to, value)
	lost := spell.When(to.Charset != from.Charset && to.Charset != "utf8mb4", BytesOf(converted)+" <> "+BytesOf(asText(from, value)))
	switch {
	case old.Kind == schema.Other && lost != "": // an expression such as uuid() gives another value each time
		lost = "NOT " + lacks(asText(from, value), `[^ -~]`) + " AND " + lost
	case old.Kind.IsBytes():
		lost = "NOT (CAST(" + converted + " AS BINARY) <=> " + value + ")"
	case old.Kind == schema.SmallFloat: // it prints with six digits
		lost = "CAST(" + converted + " AS FLOAT) <> " + value
	}
	tooLong := fmt.Sprintf("CHAR_LENGTH(%s) > %d", converted, t.Length)
	if IsLong(t) {
		tooLong = fmt.Sprintf("LENGTH(%s) > %d", converted, ByteLimit(t))
	}
	return anyOf(tooLong, lost, spell.When(t.Fixed, "RIGHT("+BytesOf(converted)+", 1) = ' '"))
}
