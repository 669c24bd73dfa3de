package syntax

import (
	"fmt"
	"strings"

	"github.com/schemactl/schemactl/schema"
)

// SQLite implements [relational.Syntax]. It uses only SQLite's own functions, so
// that a printed guard works in any client.
type SQLite struct{}

func (SQLite) Name() string                         { return schema.SQLite }
func (SQLite) Table(name schema.Name) string        { return Quote(name.Name) }
func (SQLite) Default(column *schema.Column) string { return DefaultSQL(column) }
func (SQLite) Same(a, b string) string              { return "(" + a + ") IS (" + b + ")" }

// Exact gives all the ways to write one moment the usual text, which is known at
// a glance for the commonest values.
func (SQLite) Exact(column *schema.Column, value string) string {
	const fraction = " || iif(instr($, '.') AND CAST(substr($, instr($, '.')) AS REAL), CAST(substr($, instr($, '.')) AS REAL), '')"
	template := "($) COLLATE BINARY"
	switch column.Type.Kind {
	case schema.Date, schema.DateTime, schema.DateTimeTZ:
		template = "CASE WHEN $ GLOB '?????????? ????????' THEN $ " +
			"WHEN " + isDay + " THEN coalesce(datetime($)" + fraction + ", $) ELSE $ END COLLATE BINARY"
	case schema.Time:
		template = "CASE WHEN $ GLOB '[0-2][0-9]:*' THEN coalesce(time($)" + fraction + ", $) ELSE $ END COLLATE BINARY"
	}
	return Fill(template, value)
}

// AssertionMark starts the message of a failed guard, so that it can be found in the error.
const AssertionMark = "schemactl stopped: "

func (SQLite) Assert(query, message string) string { return FailIf("EXISTS ("+query+")", message) }

// FailIf uses the message as a JSON path, since RAISE works only in a trigger. It
// is no valid path, and the error quotes it.
func FailIf(condition, message string) string {
	return "SELECT json_extract('{}', " + QuoteText(AssertionMark+message) + ") WHERE " + condition
}

// KeepsValues reports whether a change of type leaves every value as it is stored.
func KeepsValues(from, to schema.Type) bool {
	return from.Equal(to) && from.Kind != schema.Other || AffinityOf(to) == NoAffinity && to.Kind == schema.Other ||
		to.Holds(from) && AffinityOf(from) == AffinityOf(to)
}

// Fill puts the value for each $ in a template.
func Fill(template, value string) string { return strings.ReplaceAll(template, "$", value) }

const (
	trueWords  = "'1', '1.0', 'true', 't', 'yes', 'y'"
	falseWords = "'0', '0.0', 'false', 'f', 'no', 'n'"
)

func (SQLite) Convert(from, to *schema.Column, value string) string {
	template := "$"
	switch class := AffinityOf(to.Type); {
	case KeepsValues(from.Type, to.Type):
	case to.Type.Kind == schema.Boolean:
		template = "(lower($) IN (" + trueWords + "))"
	case to.Type.Kind == schema.Date:
		template = "substr($, 1, 10)"
	case to.Type.Kind.IsBytes():
		template = "CAST($ AS BLOB)"
	case to.Type.Kind.IsNumber() || class == TextAffinity:
		template = "CAST($ AS " + string(class) + ")"
	}
	value = Fill(template, value)
	if from.Collation == "" && to.Collation == "" {
		return value
	} else if to.Collation == "" {
		return value + " COLLATE BINARY"
	}
	return value + CollateClause(to.Collation)
}

func (SQLite) Misfit(from, to *schema.Column, value string) string {
	if KeepsValues(from.Type, to.Type) {
		return ""
	}
	conditions := []string{"typeof($) <> 'blob'"}
	if to.Type.Kind.IsBytes() {
		conditions = nil
	}
	conditions = append(conditions, fits(to.Type)...)
	if class := AffinityOf(to.Type); class == TextAffinity {
		conditions = append(conditions, "(typeof($) <> 'real' OR CAST(CAST($ AS TEXT) AS REAL) = $)")
	} else if kind := to.Type.Kind; class != NoAffinity && !kind.IsNumber() && !kind.IsBytes() && kind != schema.Boolean {
		conditions = append(conditions, SurvivesAffinity)
	}
	sql := Fill(strings.Join(conditions, " AND "), value)
	if to.Type.Kind == schema.Enum {
		sql += " AND CAST(" + value + " AS TEXT)" + CollateClause("BINARY") + " IN " + textList(to.Type.Values)
	}
	return "(" + sql + ") IS NOT 1"
}

// Conditions on a value, for [fill]. A comparison with a CAST turns text into a
// number only if all of it is one.
const (
	isNumber = "CAST($ AS NUMERIC) = $"
	// Numeric affinity leaves the value alone, or makes a number that reads the same.
	SurvivesAffinity = "(typeof($) <> 'text' OR CAST($ AS NUMERIC) <> $ OR CAST(CAST($ AS NUMERIC) AS TEXT) = $)"
	// Leading zeros and a plus sign mark a code, which a number would lose.
	isNoCode = "$ NOT GLOB '0[0-9]*' AND $ NOT GLOB '+*'"
	digits   = "length(trim(replace($, '.', ''), '-0'))"
	isDay    = "typeof($) = 'text' AND date(substr($, 1, 10), '+0 days') = substr($, 1, 10)"
)

// fits returns the conditions that a value is one of the type.
func fits(t schema.Type) []string {
	switch kind := t.Kind; {
	case kind == schema.Boolean:
		return []string{"lower($) IN (" + trueWords + ", " + falseWords + ")"}
	case kind == schema.SmallInt:
		return append(fits(schema.Type{Kind: schema.BigInt}), "CAST($ AS INTEGER) BETWEEN -32768 AND 32767")
	case kind.IsInteger():
		return []string{
			"CAST($ AS INTEGER) = $",
			"(typeof($) <> 'text' OR $ GLOB CAST($ AS INTEGER) || '.0*' AND rtrim($, '0') GLOB '*.' " +
				"OR CAST(CAST($ AS INTEGER) AS TEXT) = $)",
		}
	case kind == schema.Decimal:
		return decimalFits(t)
	case kind.IsFloat():
		return []string{"CAST($ AS REAL) = $", isNoCode, "(typeof($) <> 'text' OR " + digits + " <= 17)"}
	case kind == schema.Date:
		return []string{isDay, "trim(substr($, 11), ' T0:.') = ''"}
	case kind == schema.Time:
		return []string{"$ GLOB '[0-2][0-9]:*'", "time($) < '24'"}
	case kind.IsTemporal():
		return []string{isDay, "julianday($) IS NOT NULL"}
	case kind == schema.UUID:
		return []string{
			"(length($) = 32 OR $ LIKE '________-____-____-____-____________')",
			"length(replace($, '-', '')) = 32", "$ NOT GLOB '*[^0-9a-fA-F-]*'",
		}
	case kind == schema.JSON || kind == schema.JSONB:
		return []string{"json_valid(CAST($ AS TEXT))"}
	case kind == schema.Binary:
		return append(fits(schema.Type{Kind: schema.Blob}), fmt.Sprint("length(CAST($ AS BLOB)) <= ", t.Length))
	case kind == schema.Blob:
		return []string{"typeof($) IN ('blob', 'text')"}
	case t.Length > 0:
		return []string{fmt.Sprint("length($) <= ", t.Length)}
	default:
		return nil
	}
}

func decimalFits(t schema.Type) []string {
	isExact := fmt.Sprint("(typeof($) <> 'text' OR CAST(CAST($ AS INTEGER) AS TEXT) = $ OR ", digits, " <= ", ExactDigits, ")")
	conditions := []string{isNumber, isNoCode, isExact}
	if t.Precision == 0 {
		return conditions
	}
	return append(conditions,
		fmt.Sprintf("(CAST($ AS INTEGER) = $ OR round($, %d) = CAST($ AS REAL))", t.Scale),
		fmt.Sprintf("CAST($ AS NUMERIC) > -1e%d AND CAST($ AS NUMERIC) < 1e%[1]d", t.Precision-t.Scale))
}
