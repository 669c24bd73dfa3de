package syntax

import (
	"fmt"
	"slices"
	"strings"

	"github.com/schemactl/schemactl/dialect/kit/spell"
	"github.com/schemactl/schemactl/schema"
	"github.com/schemactl/schemactl/sqltext"
)

// The server cuts or rounds some text as it reads it, with no error. To find
// that, the text is taken apart as its type is: an array into its elements, a row
// into its fields, a range into its bounds. The server then reads each part both
// as its own type and as the widest of its family, and compares the two.

// layout says what one of the user's types is made of. One field is set, or none for an enum.
type layout struct {
	base, bounds string
	fields       []string
}

// layouts are by the name of the type.
type layouts map[schema.Name]layout

// LayoutsOf reads the definitions, so it also knows types that are not created yet.
func LayoutsOf(s *schema.Schema) layouts {
	all := layouts{}
	for i := range s.Tables {
		table := &s.Tables[i]
		all[table.ID()] = layout{fields: spell.Each(table.Columns, func(c schema.Column) string { return TypeSQL(c.Type) })}
	}
	for _, object := range append(ImpliedObjects(s), s.Objects...) {
		if !IsType(&object) {
			continue
		}
		name := object.ID().Name
		create := lexicon.Statements(object.Definition)[0]
		switch {
		case object.Kind == schema.Domain:
			all[name] = layout{base: ParseDomain(create).Base}
		case IsComposite(create):
			all[name] = layout{fields: spell.Each(AttributesOf(create), func(a Attribute) string { return a.Spelling })}
		case lexicon.Has(create, "AS RANGE"):
			all[name] = layout{bounds: rangeOption(create, "SUBTYPE")}
			multirange, _ := LeadingName(lexicon.Tokens(rangeOption(create, "MULTIRANGE_TYPE_NAME")))
			all[multirange] = all[name]
		default:
			all[name] = layout{}
		}
	}
	return all
}

func rangeOption(create, name string) string {
	options, _ := sqltext.Group(lexicon.Tokens(create))
	for _, option := range sqltext.SplitList(options) {
		if sqltext.StartsWith(option, name+" =") {
			return sqltext.Span(create, option[2:])
		}
	}
	return ""
}

var builtinBounds = map[string]string{
	"daterange": "date", "datemultirange": "date", "tsrange": "timestamp", "tsmultirange": "timestamp",
	"tstzrange": "timestamptz", "tstzmultirange": "timestamptz",
}

// How a row and a range are written. Quotes and backslashes protect what would end a part.
const (
	protected    = `"(?:[^"\\]|\\.)*"|\\.`
	fieldPattern = `((?:` + protected + `|[^,"\\])*),`
	boundPattern = `(?:` + protected + `|[^][(){},"\\])+`
)

// partTest is a condition on the text of a value whose type has no parts, or "" if it never holds.
type partTest func(spelling, value string) string

// AnyPart is a condition that the test holds for some part of a value, or "" if it never does.
// The value is SQL for text, and the spelling names the type that is to read it.
func (l layouts) AnyPart(spelling, value string, test partTest) string {
	tokens := lexicon.Tokens(spelling)
	tokens = tokens[:sqltext.Find(tokens, "COLLATE")]
	spelling = sqltext.Span(spelling, tokens)
	if bracket := sqltext.Find(tokens, "["); bracket < len(tokens) {
		element := l.AnyPart(sqltext.Span(spelling, tokens[:bracket]), "part", test)
		return spell.Around("EXISTS (SELECT FROM unnest("+Cast(value, "text[]")+") element(part) WHERE ", element, ")")
	}
	name, _ := LeadingName(tokens)
	parts, isUsers := l[name]
	if isBuiltin(spelling) {
		parts = layout{bounds: builtinBounds[name.Name]}
		isUsers = false
	}
	switch {
	case parts.base != "":
		return l.AnyPart(parts.base, value, test)
	case parts.bounds != "":
		bound := spell.Around(`CASE WHEN part !~* '^\s*(empty)?\s*$' THEN `, l.AnyPart(parts.bounds, "part", test), " END")
		return anyMatch(value, boundPattern, bound)
	case isUsers:
		var cases []string
		for i, field := range parts.fields {
			cases = append(cases, spell.Around(fmt.Sprint("WHEN ", i+1, " THEN "), l.AnyPart(field, "part", test), ""))
		}
		fields := "substring(" + value + ` FROM '^\s*\((.*)\)\s*$') || ','`
		return anyMatch(fields, fieldPattern, spell.Around("CASE place ", spell.Words(cases...), " END"))
	default:
		return test(spelling, value)
	}
}

// anyMatch gives the condition each match as `part`, without its quotes, and its number as `place`.
func anyMatch(value, pattern, condition string) string {
	const unquoted = `nullif(regexp_replace(nullif(found[1], '""'), '\\(.)|"(")|"', '\1\2', 'g'), '')`
	matches := fmt.Sprintf("SELECT %s, n FROM regexp_matches(%s, '%s', 'g') WITH ORDINALITY m(found, n)", unquoted, value, pattern)
	return spell.Around("EXISTS (SELECT FROM ("+matches+") piece(part, place) WHERE ", condition, ")")
}

// strictTypes are built in, and reject the text that they cannot hold.
var strictTypes = strings.Fields(`inet cidr macaddr macaddr8 xml tsvector tsquery jsonpath oid pg_lsn
	point line lseg box path polygon circle
	int4range int8range numrange int4multirange int8multirange nummultirange regclass regconfig regtype regproc regprocedure regrole`)

func familyOf(spelling string) string {
	bare, _ := SplitModifier(spelling)
	if strings.HasPrefix(strings.ToLower(bare), "interval ") {
		return "interval"
	}
	return LongTypeName(bare)
}

func isBuiltin(spelling string) bool {
	family := familyOf(spelling)
	others := []string{"character", `"char"`, "name", "bit", "bit varying", "money", "time with time zone"}
	return ParseType(family).Kind != schema.Other || builtinBounds[family] != "" ||
		slices.Contains(others, family) || slices.Contains(strictTypes, family)
}

// belowMicroseconds matches the digits that no type of time keeps.
const belowMicroseconds = `\.\d{6}\d*[1-9]`

// IsCut is the [partTest] for text that its type would cut or round.
func IsCut(spelling, value string) string {
	family := familyOf(spelling)
	stored := Cast(Cast(value, spelling), "text")
	differsAs := func(widest string) string { return Cast(stored, widest) + " <> " + Cast(value, widest) }
	isSized := strings.Contains(spelling, "(")
	tooFine := value + " ~ '" + belowMicroseconds + "'"
	switch family {
	case "numeric":
		return spell.When(isSized, differsAs("numeric"))
	case "real":
		return differsAs("float8") + " AND " + Cast(value, "real") + " <> " + Cast(value, "float8")
	case "double precision":
		// Long fractions are how programs print doubles. A long whole number would lose its last digits.
		return fmt.Sprintf(`CASE WHEN %s ~ '^\s*[+-]?\d{16,}\s*$' THEN %s END`, value, differsAs("numeric"))
	case "character varying":
		return spell.When(isSized, differsAs("text"))
	case "character":
		return spell.When(isSized, differsAs("bpchar"))
	case "oid":
		return value + ` ~ '^\s*-'`
	case `"char"`, "name":
		return differsAs("text")
	case "bit", "bit varying":
		return differsAs("varbit")
	case "date", "timestamp without time zone", "timestamp with time zone":
		return firstOf(tooFine, differsAs("timestamptz"))
	case "time without time zone", "time with time zone":
		return firstOf(tooFine, value+` ~ '\d-\d+-\d'`, differsAs("timetz"))
	case "interval":
		return firstOf(tooFine, differsAs("interval"))
	case "jsonb":
		return repeatsKey(value)
	case "money":
		// The server's locale decides how money is written, so only a plain number can be read as one.
		const digits = `btrim(regexp_replace(%s, '\D', '', 'g'), '0')`
		return fmt.Sprintf("CASE WHEN %s ~ %s THEN %s <> %s ELSE "+digits+" <> "+digits+" END",
			value, numberPattern, Cast(Cast(value, "money"), "numeric"), Cast(value, "numeric"), value, stored)
	}
	if isBuiltin(spelling) {
		return ""
	}
	// An extension's type has no wider one, so it must print as many letters and digits as it read.
	// One that prints its bytes, as a geometry does, cannot be judged so.
	const significant = `length(regexp_replace(%s, '(?<=\d)[eE][+-]?\d+|[^[:alpha:]1-9]', '', 'g'))`
	return fmt.Sprintf("%s !~ '^[0-9A-F]{18,}$' AND "+significant+" < "+significant, stored, stored, value)
}

// repeatsKey holds for JSON of which jsonb would keep fewer strings, as it keeps one value of each key.
func repeatsKey(value string) string {
	const count = `regexp_count(%s, '"([^"\\]|\\.)*"')`
	return fmt.Sprintf(count+" <> "+count, value, Cast(Cast(value, "jsonb"), "text"))
}

// LacksUnit is the [partTest] for a number that an interval would take as seconds.
func LacksUnit(spelling, value string) string {
	return spell.When(familyOf(spelling) == "interval", value+` ~ '^\s*[+-]?[0-9.]*[1-9][0-9.]*\s*$'`)
}

// LacksZone is the [partTest] for a time that its type would place in the session's zone.
func LacksZone(spelling, value string) string {
	return spell.When(strings.HasSuffix(familyOf(spelling), "with time zone"), value+` ~ '\d' AND NOT `+hasZone(value))
}

func hasZone(value string) string {
	return value + ` ~* '\d:\d\d[0-9:.]*\s*([ap]m)?\s*(z|[+-]\d|[a-z]{3})'`
}
