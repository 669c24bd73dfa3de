package spreadsheetdb_test

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/schemactl/schemactl/spreadsheetdb"
	"github.com/schemactl/schemactl/spreadsheetdb/internal/booktest"
)

// oneColumn is CSV with the values under the header v.
func oneColumn(values ...string) string { return "v\n\"" + strings.Join(values, "\"\n\"") + "\"\n" }

func TestInferredTypesLoseNothing(t *testing.T) {
	var cases []readCase
	for _, c := range []struct{ values, want string }{
		{"0042|17", `text) "0042" | "17"`},
		{"+4400|17", `text) "+4400" | "17"`},
		{"Na|17", `text) "Na" | "17"`},
		{"NA|1.5", `text) "NA" | "1.5"`},
		{"5m|17", `text) "5m" | "17"`},
		{"NaN|1.5", `text) "NaN" | "1.5"`},
		{"12E3|17", `text) "12E3" | "17"`},
		{"1.|2.", `text) "1." | "2."`},
		{"0|1", `bigint) 0 | 1`},
		{" 12 |-3", `bigint) 12 | -3`},
		{"9007199254740993|9223372036854775807", `bigint) 9007199254740993 | 9223372036854775807`},
		{"9223372036854775808|1", `text) "9223372036854775808" | "1"`},
		{"100000000000000000000|1", `text) "100000000000000000000" | "1"`},
		{"1.5e3|0.30000000000000004", `float) 1500 | 0.30000000000000004`},
		{"12345678901234567.89|1", `decimal) 12345678901234567.89 | 1`},
		{"9007199254740993|0.5", `decimal) 9007199254740993 | 0.5`},
		{"1.234|5.678", `float) 1.234 | 5.678`},
		{"7,25|3", `float) 7.25 | 3`},
		{"1.234|7,25", `float) 1234 | 7.25`},
		{"1,234|7,25", `float) 1.234 | 7.25`},
		{"1,234|7.25", `float) 1234 | 7.25`},
		{"1,234|1,234,567", `bigint) 1234 | 1234567`},
		{"1 234,5|\u22122", `float) 1234.5 | -2`},
		{"1,234|5,678", `text) "1,234" | "5,678"`},
		{"7,25|7.25", `text) "7,25" | "7.25"`},
		{"192.168.100.200|10.100.100.100", `text) "192.168.100.200" | "10.100.100.100"`},
		{"555 123 456", `text) "555 123 456"`},
		{"(3.5)|2-|１２．５", `float) -3.5 | -2 | 12.5`},
		{"(3)|2", `text) "(3)" | "2"`},
		{"０４２|2", `text) "０４２" | "2"`},
		{"12.0|3.00", `float) 12 | 3`},
		{"TRUE|false", `boolean) true | false`},
		{"yes|no", `text) "yes" | "no"`},
		{"2031-03-04|2031/3/5|6 Mar 2031|March 7, 2031", `date) 2031-03-04 | 2031-03-05 | 2031-03-06 | 2031-03-07`},
		{"2031-03-04|2031-03-04T10:00", `datetime) 2031-03-04 00:00:00 | 2031-03-04 10:00:00`},
		{"2031-03-04T10:00:00+05:30", `datetimetz) 2031-03-04 04:30:00+00:00`},
		{"2031-03-04T10:00:00Z|2031-03-04T10:00:00", `text) "2031-03-04T10:00:00Z" | "2031-03-04T10:00:00"`},
		{"03/04/2031|25/04/2031", `date) 2031-04-03 | 2031-04-25`},
		{"3/4/2031 12:05 AM|4/25/2031 1:05:07 PM", `datetime) 2031-03-04 00:05:00 | 2031-04-25 13:05:07`},
		{"03/04/2031|05/06/2031", `text) "03/04/2031" | "05/06/2031"`},
		{"25/04/2031|04/25/2031", `text) "25/04/2031" | "04/25/2031"`},
		{"25/04/31|1.2.10", `text) "25/04/31" | "1.2.10"`},
		{"2031-02-30", `text) "2031-02-30"`},
		{"09:30|9:30 PM", `time) 09:30:00 | 21:30:00`},
		{"8c8c7d02-0e0c-4132-ba3f-1f753361127d", `uuid) "8c8c7d02-0e0c-4132-ba3f-1f753361127d"`},
	} {
		cases = append(cases, readCase{name: c.values, data: oneColumn(strings.Split(c.values, "|")...), want: "t(v " + c.want})
	}
	runReadCases(t, append(cases,
		readCase{name: "a fraction after many integers", data: "v\n" + strings.Repeat("1\n", 5000) + "2.75\n",
			want: "t(v float)" + strings.Repeat(" 1 |", 5000) + " 2.75"},
		readCase{name: "a key", data: "ID\n3\n4\n1\n", want: "t(*ID bigint) 3 | 4 | 1"},
		readCase{name: "a key from a data frame", data: "id\n1.0\n2.0\n", want: "t(*id bigint) 1 | 2"},
		readCase{name: "a key of text", data: "id\n01\n1\n", want: `t(*id text) "01" | "1"`},
		readCase{name: "a repeated id", data: "id\n3\n4\n1\n4\n", want: "t(id bigint) 3 | 4 | 1 | 4"},
		readCase{name: "a blank id", data: "id,v\n1,a\n,b\n", want: `t(id bigint, v text) 1 "a" | NULL "b"`},
		readCase{name: "1.234 among decimal commas", data: "a;b\n1.234;7,25\n", want: `t(a text, b float) "1.234" 7.25`},
		readCase{name: "1.234 among decimal points", data: "a;b\n1.234;7.25\n", want: `t(a float, b float) 1.234 7.25`},
		readCase{name: "a given mark", data: "a;b\n1.234;x\n", options: spreadsheetdb.Options{Decimal: "comma"},
			want: `t(a bigint, b text) 1234 "x"`},
		readCase{name: "a given order", data: "v\n03/04/31\n", options: spreadsheetdb.Options{DateOrder: "mdy"},
			want: "t(v date) 2031-03-04"},
		readCase{name: "words for NULL", data: "v\nNA\n-999\n2\n", options: spreadsheetdb.Options{Null: []string{"NA", "-999"}},
			want: "t(v bigint) NULL | NULL | 2"},
	))
}

func TestDeclaredTypesReadLocalForms(t *testing.T) {
	late := strings.Repeat("2031-01-01\n", 6000)
	runReadCases(t, []readCase{
		{name: "a decimal comma is never 725", columns: "v int", data: oneColumn("7,25"),
			fails: []string{"t!A2", "7.25 is not an integer"}},
		{name: "a later value shows the mark", columns: "v decimal(8,2)", data: oneColumn("1.234", "7,25"), want: "t(v) 1234.00 | 7.25"},
		{name: "nothing shows the mark", columns: "v decimal(8,3)", data: oneColumn("1,234"), fails: []string{"t!A2", "--decimal"}},
		{name: "semicolons leave a point in doubt", columns: "a int, v float",
			data: "a;v\n1;1.234\n", fails: []string{"t!B2", "--decimal"}},
		{name: "two marks", columns: "v float", data: oneColumn("7.25", "7,25"), fails: []string{"t!A3", "decimal point", "--decimal"}},
		{name: "a mark that comes too late", columns: "v float", data: "v\n" + strings.Repeat("1.234\n", 6000) + `"7,25"`,
			fails: []string{"t!A6002", "--decimal"}},
		{name: "against the flag", columns: "v float", data: oneColumn("7.25"),
			options: spreadsheetdb.Options{Decimal: ","}, fails: []string{"as --decimal says"}},
		{name: "broken groups", columns: "v float", data: oneColumn("1,23,4"), fails: []string{"is not a float"}},
		{name: "special floats", columns: "v float", data: oneColumn("NaN", "-Infinity", "-0", "1e3"),
			want: "t(v) NaN | -Infinity | -0 | 1000"},
		{name: "a later value shows the order", columns: "v date", data: oneColumn("03/04/2031", "25/04/2031"),
			want: "t(v) 2031-04-03 | 2031-04-25"},
		{
			name: "the last value shows the order", columns: "v date", data: "v\n03/04/2031\n" + late + "04/25/2031\n",
			want: "t(v) 2031-03-04 |" + strings.Repeat(" 2031-01-01 |", 6000) + " 2031-04-25",
		},
		{name: "nothing shows the order", columns: "v date", data: oneColumn("03/03/2031", "03/04/2031"),
			fails: []string{"t!A3", "--date-order"}},
		{name: "two orders", columns: "v date", data: oneColumn("25/04/2031", "04/25/2031"), fails: []string{"t!A3", "day first"}},
		{name: "a short year", columns: "v date", data: oneColumn("25/04/31"), fails: []string{"--date-order"}},
		{name: "a year in front", columns: "v date", data: oneColumn("31/04/25", "69.1.2"),
			options: spreadsheetdb.Options{DateOrder: "ymd"}, want: "t(v) 2031-04-25 | 1969-01-02"},
		{name: "text is no serial", columns: "v date", data: oneColumn("46000"), fails: []string{"is not a date", "serial"}},
		{name: "digits that Excel dropped", columns: "v bigint", data: oneColumn("4.00638E+12"), fails: []string{"losing digits"}},
		{name: "spaces stay only in text", columns: "a text, b int, c int", data: "a,b,c\n x , 7 , \n", want: `t(a, b, c) " x " 7 NULL`},
		{name: "an empty cell, quoted or not", columns: "a text, b text, c int", data: "a,b,c\n\"\",,1\n", want: "t(a, b, c) NULL NULL 1"},
	})
}

func TestSpreadsheetCells(t *testing.T) {
	const mac = `<workbookPr date1904="1"/>`
	date, moment, clock := booktest.DateStyle, booktest.DateTimeStyle, booktest.TimeStyle
	merged := func(ranges string, rows ...[]string) string {
		return booktest.Xlsx(sheetXML(rows...)+`<mergeCells><mergeCell ref="`+ranges+`"/></mergeCells>`, "")
	}
	cases := []readCase{
		{name: "the stored value, not the shown", data: columnXlsx("", styledCell(booktest.OneDecimalStyle, "19.996")),
			want: "t(v float) 19.996"},
		{name: "a double's noise", columns: "v decimal(5,2)", data: columnXlsx("", "0.30000000000000004"), want: "t(v) 0.30"},
		{name: "1900", data: columnXlsx("", styledCell(date, "46000"), styledCell(date, "15")), want: "t(v date) 2025-12-09 | 1900-01-15"},
		{name: "1904", data: columnXlsx(mac, styledCell(date, "46000")), want: "t(v date) 2029-12-10"},
		{name: "no style", columns: "v date", data: columnXlsx(mac, "46000"), want: "t(v) 2029-12-10"},
		{name: "1900-02-29", data: columnXlsx("", styledCell(date, "60")), fails: []string{"t!A2", "1900-02-29"}},
		{name: "a hidden time of day", data: columnXlsx("", styledCell(date, "46000.5")), want: "t(v datetime) 2025-12-09 12:00:00"},
		{name: "a rounded serial", data: columnXlsx("", styledCell(moment, "42452.4097222222")), want: "t(v datetime) 2016-03-23 09:50:00"},
		{name: "a time", data: columnXlsx("", styledCell(clock, "0.75")), want: "t(v time) 18:00:00"},
		{name: "a length of time", columns: "v dateinterval",
			data: columnXlsx("", styledCell(booktest.ElapsedStyle, "1.5")), want: `t(v) "36:00:00"`},
		{name: "a number as text", columns: "v text", data: columnXlsx("", "1200", "1.2E3"), want: `t(v) "1200" | "1200"`},
		{name: "a type wins over a style", columns: "v float", data: columnXlsx("", styledCell(date, "12.3456789012")),
			want: "t(v) 12.3456789012"},
		{name: "a cached result", data: columnXlsx("", "><f>6*7</f><v>41</v>", ` t="str"><f>""</f><v></v>`), want: "t(v bigint) 41"},
		{name: "no cached result", data: columnXlsx("", "><f>6*7</f>", "><f>A2+1</f><v/>"), want: "t(v bigint) 42 | 43"},
		{name: "a placeholder result", data: columnXlsx(`<calcPr fullCalcOnLoad="1"/>`, "><f>6*7</f><v>0</v>"), want: "t(v bigint) 42"},
		{name: "a formula that fails", data: columnXlsx("", "><f>NOSUCH(1)</f>"), fails: []string{"t!A2", "no saved result"}},
		{name: "an error", data: columnXlsx("", "1", ` t="e"><v>#N/A</v>`), fails: []string{`t!A3: "#N/A" is a formula error`}},
		{name: "an error as NULL", data: columnXlsx("", "1", ` t="e"><v>#N/A</v>`),
			options: spreadsheetdb.Options{Null: []string{"#N/A"}}, want: "t(v bigint) 1 | NULL"},
		{
			name: "styles past the data, and a wrong dimension", want: "t(v bigint) 1 | 2",
			data: booktest.Xlsx(`<dimension ref="A1"/>`+strings.Replace(sheetXML([]string{"v"}, []string{"1"}, nil, nil, []string{"2"}),
				"</sheetData>",
				strings.Repeat(`<row><c s="1"/><c s="4"/></row>`, 49_995)+"</sheetData>", 1), ""),
		},
		{name: "merged data", data: merged("A2:A3", []string{"a", "b"}, []string{"x", "1"}, []string{"", "2"}),
			want: `t(a text, b bigint) "x" 1 | "x" 2`},
		{
			name: "a merged title", data: merged("A1:B1", []string{"Title"}, []string{"a", "b"}, []string{"x", "1"}),
			want: `t(a text, b bigint) "x" 1; skipped: t row 1 (above the header)`,
		},
		{name: "merged over no column", data: merged("A2:B2", []string{"a", "", "c"}, []string{"x", "", "1"}),
			want: `t(a text, c bigint) "x" 1`},
	}
	for i := range cases {
		cases[i].file = "t.xlsx"
	}
	text := func(s string) string {
		return `<table:table-cell office:value-type="string"><text:p>` + s + `</text:p></table:table-cell>`
	}
	ods := func(cells ...string) string {
		return booktest.Ods("<table:table-row>" + text("v") + "</table:table-row><table:table-row>" +
			strings.Join(cells, "</table:table-row><table:table-row>") + "</table:table-row>")
	}
	runReadCases(t, append(cases,
		readCase{name: "a serial in ODS", file: "t.ods", columns: "v date",
			data: ods(`<table:table-cell office:value-type="float" office:value="46000"/>`), want: "t(v) 2025-12-09"},
		readCase{
			name: "merged in ODS", file: "t.ods", fails: []string{"A2:A3 are merged"},
			data: ods(`<table:table-cell office:value-type="float" office:value="1" table:number-rows-spanned="2"/>`,
				`<table:covered-table-cell/>`+text("x")),
		},
	))
}

// The inference has stored dates by the time that the target asks for numbers.
func TestTargetTypeWinsAfterInference(t *testing.T) {
	t.Chdir(t.TempDir())
	putFile(t, "t.xlsx", columnXlsx("", styledCell(booktest.DateStyle, "46000")))
	book, err := spreadsheetdb.Open("t.xlsx", spreadsheetdb.Options{})
	if err != nil {
		t.Fatal(err)
	}
	defer book.Close()
	for _, c := range [][2]string{{"", "t(v date) 2025-12-09"}, {"v int", "t(v) 46000"}} {
		if got, err := readBook(t.Context(), book, declaredTable(t, c[0])); err != nil || got != c[1] {
			t.Errorf("got %s (%v), want %s", got, err, c[1])
		}
	}
}

func TestTextThatLooksTypedIsExplained(t *testing.T) {
	for values, want := range map[string]string{
		"1|n/a|2": `"n/a" in t!A3 is not a number`, "$7.25": "currency", "1,234": "--decimal", "03/04/2031": "--date-order",
		"7,25|7.25": "both", "0042|7": "", "oak|elm|3": "", "1|2": "",
	} {
		book, err := spreadsheetdb.OpenReader("t.csv", strings.NewReader(oneColumn(strings.Split(values, "|")...)), spreadsheetdb.Options{})
		if err != nil {
			t.Fatal(err)
		}
		defer book.Close()
		inferred, err := book.Inspect(t.Context())
		if err != nil {
			t.Fatal(err)
		}
		contents, err := book.Rows(t.Context(), inferred)
		if err != nil {
			t.Fatal(err)
		}
		if got := strings.Join(contents.Notes.Lines(), "\n"); (got == "") != (want == "") || !strings.Contains(got, want) {
			t.Errorf("%s: notes %q, want %q", values, got, want)
		}
	}
}

// Inference and reading judge a cell apart. They must agree on whatever can be
// put together from the pieces of numbers and dates.
func TestInferredTypeHoldsEveryValue(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	digits := []string{"1", "0", "25", "04", "234", "000", "2031", "9007199254740993", "12345678901234567890", "１", "Mar"}
	marks := []string{".", ".", ",", ",", "/", "-", " ", ":", "e", "E+", "'", ""}
	ends := []string{"", "", "", "", "", "", "-", "(", ")", "+", ".", ",", "\u2212", " PM", "Z", " 10:00"}
	pick := func(from []string) string { return from[random.IntN(len(from))] }
	for round := range 40 {
		const width = 400
		lines := make([][]string, 2+round%3)
		for column := range width {
			lines[0] = append(lines[0], fmt.Sprint("c", column))
			for i := 1; i < len(lines); i++ {
				text, mark := pick(ends)+pick(digits), pick(marks)
				for range random.IntN(3) {
					text += mark + pick(digits)
					if random.IntN(4) == 0 {
						mark = pick(marks)
					}
				}
				lines[i] = append(lines[i], text+pick(ends))
			}
		}
		var text strings.Builder
		for _, line := range lines {
			text.WriteString(strings.Join(line, "\t") + "\n")
		}
		options := spreadsheetdb.Options{Delimiter: "tab", HeaderRow: 1, Decimal: pick([]string{"", "", "point", "comma"}),
			DateOrder: pick([]string{"", "", "dmy", "ymd"})}
		book, err := spreadsheetdb.OpenReader("t", strings.NewReader(text.String()), options)
		if err != nil {
			t.Fatal(err)
		}
		if _, err := readBook(t.Context(), book, nil); errors.Join(err, book.Close()) != nil {
			t.Fatalf("round %d, %+v: %v", round, options, err)
		}
	}
}
