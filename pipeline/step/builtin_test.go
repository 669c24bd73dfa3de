package step_test

import (
	"testing"

	"golang.org/x/text/language"

	"github.com/schemactl/schemactl/pipeline/step"
	"github.com/schemactl/schemactl/row"
)

type names = map[string]string

func TestRename(t *testing.T) {
	const sheet = "id,a,b\n1,x,2\n"
	check(t, book(t, "t", sheet), on(step.Rename{Columns: names{"a": "b", "B": "a"}}), "id bigint, b text, a bigint, key(id)", "1|x|2")
	check(t, book(t, "t", sheet), on(step.Rename{Columns: names{"id": "ext_id"}, NewKey: "id"}),
		"id bigint, ext_id bigint, a text, b bigint, key(id), key(ext_id)", "|1|x|2")
	check(t, book(t, "t", "_id,a\nk,x\n"), on(step.Rename{Columns: names{"_id": "ext_id"}, NewKey: "id"}),
		"id bigint, ext_id text, a text, key(id), key(ext_id)", "|k|x")
	checkError(t, book(t, "t", sheet), on(step.Rename{Columns: names{"a": "b"}}),
		`t: step 1: rename: cannot rename "a": t already has a column "b"`)
	checkError(t, book(t, "t", "name\nx\n"), on(step.Rename{Columns: names{"naame": "b"}}), `no column "naame"; did you mean "name"?`)
	check(t, book(t, "week", sheet), step.Options{Steps: map[string][]step.Step{"week": {step.Rename{Table: "t"}}}},
		"id bigint, a text, b bigint, key(id)", "1|x|2")
}

func TestSelect(t *testing.T) {
	const sheet = "id,a,b\n1,x,2\n"
	check(t, book(t, "t", sheet), on(step.Select{Columns: []string{"b", "a"}}), "b bigint, a text", "2|x")
	check(t, book(t, "t", sheet), on(step.Select{Except: []string{"a"}}), "id bigint, b bigint, key(id)", "1|2")
	checkError(t, book(t, "t", sheet), on(step.Select{Except: []string{"a"}}, step.Filter{Where: `a == "x"`}), `no column "a"`)
}

func TestBrokenLineIsReportedThoughItsCellIsDropped(t *testing.T) {
	const sheet = "id,a,b\n1,x,y\n2,x,x,y\n3,x,y\n"
	checkError(t, book(t, "t", sheet), on(step.Select{Except: []string{"b"}}), "t!C3", "4 fields")
	checkError(t, book(t, "t", sheet), on(step.Filter{Where: "id != 2"}), "t!C3", "4 fields")
}

func TestText(t *testing.T) {
	check(t, book(t, "t", "a,b,n\n\"\u00a0ÉMILE o'neil-smith \",\"  \",1\n"),
		on(step.Trim{}, step.Case{To: "title", Columns: []string{"a"}}), "a text, b text, n bigint", "Émile O'neil-Smith|NULL|1")
	check(t, book(t, "t", "a\nistanbul\n"), on(step.Case{To: "upper", Columns: []string{"a"}, Language: language.Turkish}),
		"a text", "İSTANBUL")
	check(t, book(t, "t", "a,b\n$1.50,Doe; Jane\n"), on(
		step.Replace{Columns: []string{"a"}, Find: "$"},
		step.Replace{Columns: []string{"b"}, Pattern: `(\w+); (\w+)`, With: "$2 $1"},
		step.Cast{{Column: "a", Type: "decimal(5,2)"}},
	), "a decimal(5,2), b text", "1.50|Jane Doe")
}

func TestReplacementLosesNoGroup(t *testing.T) {
	replace := func(with string) step.Options {
		return on(step.Replace{Columns: []string{"a"}, Pattern: `(\w)-(?P<last>\w)`, With: with})
	}
	check(t, book(t, "t", "a\np-q\n"), replace("$2x$1_$$5 ${last}!"), "a text", "qxp_$5 q!")
	checkError(t, book(t, "t", "a\np-q\n"), replace("$5"), "no group $5; write a dollar sign as $$")
	checkError(t, book(t, "t", "a\np-q\n"), replace("$lastly"), "no group $lastly")
	checkError(t, book(t, "t", "a\np-q\n"), replace(`\2`), `as $2, not as \2`)
}

func TestMapKeepsATypeThatHoldsItsValues(t *testing.T) {
	blankTo := func(text string) step.Options {
		return on(step.Map{Column: "n", Values: map[string]row.Value{"": row.NewText(text)}})
	}
	check(t, book(t, "t", "a,n\nx,\ny,4\n"), blankTo("0"), "a text, n bigint", "x|0", "y|4")
	check(t, book(t, "t", "a,n\nx,\ny,4\n"), blankTo("007"), "a text, n text", "x|007", "y|4")
}

func TestMap(t *testing.T) {
	const sheet = "id,a\n1,Y\n2,\n3,maybe\n"
	values := map[string]row.Value{"Y": row.NewText("true"), "": row.NewBool(false)}
	check(t, book(t, "t", sheet), on(step.Map{Column: "a", Values: values}), "id bigint, a text, key(id)", "1|true", "2|false", "3|maybe")
	check(t, book(t, "t", sheet), on(step.Map{Column: "a", Values: values, Unmapped: "null", Type: "boolean"}),
		"id bigint, a boolean, key(id)", "1|true", "2|false", "3|NULL")
	checkError(t, book(t, "t", sheet), on(step.Map{Column: "a", Values: values, Unmapped: "error"}), `t!B4 (a): "maybe" is not among`)
}

func TestCast(t *testing.T) {
	const sheet = "n,day,at\n12kg,03/04/2031,20310403 1:05 PM\n7,5/6/2031,20311231 11:59 AM\n"
	check(t, book(t, "t", sheet), on(step.Cast{
		{Column: "n", Type: "integer", Invalid: "null"},
		{Column: "day", Type: "date", Format: "DD/MM/YYYY"},
		{Column: "at", Type: "datetime", Format: "YYYYMMDD h:mm AM"},
	}), "n integer, day date, at datetime", "NULL|2031-04-03|2031-04-03 13:05:00", "7|2031-06-05|2031-12-31 11:59:00")
	checkError(t, book(t, "t", sheet), on(step.Cast{{Column: "n", Type: "integer"}}), `t!A2 (n): "12kg" is not an integer`)
	checkError(t, book(t, "t", sheet), on(step.Cast{{Column: "day", Type: "date", Format: "dd/mm/yyyy"}}), "is not a format for date")
	checkError(t, book(t, "t", sheet), on(step.Cast{{Column: "n", Type: "intger"}}), `did you mean "integer"?`)
}

func TestExpressions(t *testing.T) {
	const sheet = "id,price,qty\n1,0.1,3\n2,2.5,0\n3,4,\n"
	check(t, book(t, "t", sheet), on(
		step.Compute{{Column: "total", Expression: "price * qty"}, {Column: "cents", Expression: "total * 100", Type: "integer"}},
		step.Filter{Where: "total != 0"},
	), "id bigint, price float, qty bigint, total float, cents integer, key(id)", "1|0.1|3|0.3|30", "3|4|NULL|NULL|NULL")
	checkError(t, book(t, "t", sheet), on(step.Assert{That: "qty > 0", Message: "nothing was ordered"}),
		"t!C3 (qty): nothing was ordered, where qty is 0", "t!C4 (qty): nothing was ordered, where qty is NULL")
	checkError(t, book(t, "t", sheet), on(step.Compute{{Column: "each", Expression: "price / qty"}}),
		"t!B3 (price): cannot compute each: division by zero")
	checkError(t, book(t, "t", sheet), on(step.Filter{Where: "qty + 1"}), "not true or false")
	checkError(t, book(t, "t", sheet), on(step.Compute{{Column: "x", Expression: `qty > 1 ? 1 : "a"`}}), "state it with the setting `type`")
}

func TestSplit(t *testing.T) {
	const sheet = "id,tags,note\n1,a; b;;c,x\n2,,y\n"
	// The later step must not see its own work on the earlier parts.
	check(t, book(t, "t", sheet), on(step.Split{Column: "tags", Separator: ";"}, step.Compute{{Column: "note", Expression: `note + "!"`}}),
		"id bigint, tags text, note text, key(id tags)", "1|a|x!", "1|b|x!", "1|c|x!")
	check(t, book(t, "t", sheet), on(step.Split{Column: "tags", Separator: ";", Position: "n", KeepEmpty: true}),
		"id bigint, tags text, note text, n bigint, key(id n)", "1|a|x|1", "1|b|x|2", "1|c|x|3", "2|NULL|y|1")
}

func TestDedupe(t *testing.T) {
	const sheet = "k,v\nb,1\na,2\n,3\nb,4\n,3\n"
	check(t, book(t, "t", sheet), on(step.Dedupe{Key: []string{"k"}}), "k text, v bigint", "b|1", "a|2", "NULL|3", "NULL|3")
	check(t, book(t, "t", sheet), on(step.Dedupe{Key: []string{"k"}, Keep: "last"}), "k text, v bigint", "a|2", "NULL|3", "b|4", "NULL|3")
	check(t, book(t, "t", sheet), on(step.Dedupe{}), "k text, v bigint", "b|1", "a|2", "NULL|3", "b|4")
}

func TestGroup(t *testing.T) {
	const sheet = "id,k,v\n1,b,0.1\n2,a,\n3,b,0.2\n"
	check(t, book(t, "t", sheet), on(step.Group{By: []string{"k"}, Columns: []step.Aggregate{
		{Column: "n", Value: "count()"}, {Column: "filled", Value: "count(v)"},
		{Column: "v", Value: "sum(v)"}, {Column: "mean", Value: "avg(v)"},
		{Column: "low", Value: "min(v)"}, {Column: "high", Value: "max(id)"},
		{Column: "ids", Value: "join(id)"}, {Column: "end", Value: "last(v)"},
	}}), "k text, n bigint, filled bigint, v float, mean float, low float, high bigint, ids text, end float, key(k)",
		"b|2|2|0.3|0.15|0.1|3|1, 3|0.2", "a|1|0|NULL|NULL|NULL|2|2|NULL")
	check(t, book(t, "t", sheet), on(step.Group{Columns: []step.Aggregate{{Column: "n", Value: "count(*)"}}}), "n bigint", "3")
	checkError(t, book(t, "t", sheet), on(step.Group{Columns: []step.Aggregate{{Column: "n", Value: "sum(k)"}}}), "cast it first")
}

func TestLookup(t *testing.T) {
	sheets := []string{"t", "id,code\n1,de\n2,\n3,xx\n", "countries", "code,name\nDE,Germany\nFR,France\nFR,Frankreich\n"}
	options := func(missing string) step.Options {
		o := on(step.Lookup{Table: "countries", Match: []step.Pair{{Column: "code", Other: "code"}},
			Columns: []step.Pair{{Column: "country", Other: "name"}}, Missing: missing})
		o.Steps["countries"] = []step.Step{step.Case{To: "lower", Columns: []string{"code"}}}
		return o
	}
	const heading = "id bigint, code text, country text, key(id)"
	check(t, book(t, sheets...), options("null"), heading, "1|de|Germany", "2|NULL|NULL", "3|xx|NULL")
	check(t, book(t, sheets...), options("drop"), heading, "1|de|Germany")
	checkError(t, book(t, sheets...), options(""), `t!B4 (code): no row in countries has code "xx"`)
	sheets[1] = "id,code\n1,fr\n"
	checkError(t, book(t, sheets...), options(""), `several rows in countries have code "fr", and they differ`)

	check(t, book(t, "t", "id,name,boss\n1,Ada,\n2,Bo,Ada\n"),
		on(step.Lookup{Table: "t", Match: []step.Pair{{Column: "boss", Other: "name"}},
			Columns: []step.Pair{{Column: "boss", Other: "id"}}}),
		"id bigint, name text, boss bigint, key(id)", "1|Ada|NULL", "2|Bo|1")

	circular := options("")
	circular.Steps["countries"] = []step.Step{step.Lookup{Table: "t", Match: []step.Pair{{Column: "code", Other: "code"}}}}
	checkError(t, book(t, sheets...), circular, "look each other up")
}

func TestUpsertComesLast(t *testing.T) {
	checkError(t, book(t, "t", "id\n1\n"), on(step.Upsert{Key: []string{"id"}}, step.Trim{}), "step 2: trim: it follows upsert")
}
