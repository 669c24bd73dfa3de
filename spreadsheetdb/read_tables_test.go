package spreadsheetdb_test

import (
	"strings"
	"testing"

	"github.com/schemactl/schemactl/spreadsheetdb"
	"github.com/schemactl/schemactl/spreadsheetdb/internal/booktest"
)

// drawnSheet returns a workbook with the lines of a text as its rows, in which bars separate the cells.
func drawnSheet(text string, merged ...string) string {
	var rows [][]string
	for line := range strings.SplitSeq(text, "\n") {
		rows = append(rows, strings.Split(line, "|"))
	}
	var ranges string
	for _, cells := range merged {
		ranges += `<mergeCell ref="` + cells + `"/>`
	}
	return booktest.Xlsx(sheetXML(rows...)+"<mergeCells>"+ranges+"</mergeCells>", "")
}

func inXlsx(cases []readCase) []readCase {
	for i := range cases {
		cases[i].file = "t.xlsx"
	}
	return cases
}

func overrides(t *testing.T, texts ...string) spreadsheetdb.Options {
	t.Helper()
	options := spreadsheetdb.Options{For: make([]spreadsheetdb.Override, len(texts))}
	for i, text := range texts {
		noError(t, options.For[i].UnmarshalText([]byte(text)))
	}
	return options
}

func TestHeadersOfSeveralRows(t *testing.T) {
	const (
		groups = "Shop|Spring||Autumn|\n|Qty|Value|Qty|Value\nnorth|1|10|2|20\nsouth|3|30|4|40"
		rows   = `"north" 1 10 2 20 | "south" 3 30 4 40`
		joined = "t(Shop text, Spring Qty bigint, Spring Value bigint, Autumn Qty bigint, Autumn Value bigint) " + rows
		units  = "id,mass\n,kg\n1,2\n2,3\n"
	)
	runReadCases(t, inXlsx([]readCase{
		{name: "merged groups", data: drawnSheet(groups, "A1:A2", "B1:C1", "D1:E1"), want: joined},
		{name: "groups that are not merged", data: drawnSheet(groups), want: joined},
		{
			name: "below a merged title", data: drawnSheet("Yearly report\n"+groups, "A1:E1", "A2:A3", "B2:C2", "D2:E2"),
			want: joined + "; skipped: t row 1 (above the header)",
		},
		{
			name: "years as groups", data: drawnSheet("|2030||2031|\nShop|Qty|Value|Qty|Value\nnorth|1|10|2|20", "B1:C1", "D1:E1"),
			want: `t(Shop text, 2030 Qty bigint, 2030 Value bigint, 2031 Qty bigint, 2031 Value bigint) "north" 1 10 2 20`,
		},
		{
			name: "a unit above a narrow table", data: drawnSheet("Days lost\n\n|millions\nYear|Days\n1993|1.5\n1994|2.5"),
			want: "t(Year bigint, Days float) 1993 1.5 | 1994 2.5; skipped: t rows 1-3 (above the header)",
		},
	}))
	runReadCases(t, []readCase{
		{name: "in CSV", data: strings.ReplaceAll(groups, "|", ","), want: joined},
		{name: "in doubt", data: units, fails: []string{"--header-row 1-2", "--header-row 1 --range A3"}},
		{
			name: "labelled details", data: "Title,a,b\nCode,X1,X2\nUnit,,\nDay,2031-03-04,\n" + strings.Repeat("1960,,5\n", 5),
			fails: []string{"--header-row 1-4"},
		},
		{name: "given", data: units, options: spreadsheetdb.Options{HeaderRows: "1-2"}, want: "t(*id bigint, mass kg bigint) 1 2 | 2 3"},
		{
			name: "left out", data: units, options: spreadsheetdb.Options{HeaderRow: 1, Range: "A3"},
			want: "t(*id bigint, mass bigint) 1 2 | 2 3",
		},
	})
}

func TestWordsThatLookLikeData(t *testing.T) {
	const (
		codes   = "Kinds of shop\n\nA|Food\nB|Tools and paint\nC|Books"
		outline = "Kinds of shop\n\nA|Food\n|01|Bread\n|02|Fish\n|03|Milk\n\nB|Tools\n|11|Saws\n|12|Nails\n|13|Glue"
		late    = "oak|tall|a\nelm|wide|b\nash|thin|c\nfir|dark|d\n\nyew|old|e|many\nbox|low|f|5"
		details = "Bank|North\nAccount|Savings\nOwner|Ann\nBranch|Mill Lane\n\nwho|what|sum\nBob|rent|5"
		wide    = "code|name|size|kind\n"
	)
	fromRow3 := spreadsheetdb.Options{NoHeader: true, Range: "3:"}
	runReadCases(t, inXlsx([]readCase{
		{name: "codes", data: drawnSheet(codes), fails: []string{"row 3", "--no-header --range 3:", "--header-row 3"}},
		{
			name: "codes, with no header", data: drawnSheet(codes), options: fromRow3,
			want: `t(column_a text, column_b text) "A" "Food" | "B" "Tools and paint" | "C" "Books"`,
		},
		{name: "an indented list", data: drawnSheet(outline + "\n\nC|Books"), fails: []string{"row 3", "--no-header --range 3:"}},
		{name: "addresses", data: drawnSheet("Ann|a@x.example\nBob|bo@y.example\nCy|c@x.example"), fails: []string{"row 1", "--no-header"}},
		{name: "a word that recurs", data: drawnSheet("fern|shade\nmoss|shade\nivy|shade"), fails: []string{"row 1", "--no-header"}},
		{name: "names over codes", data: drawnSheet("ID|Code\nDE|X-1\nFR|Y-22"), want: `t(*ID text, Code text) "DE" "X-1" | "FR" "Y-22"`},
		{name: "many rows above", data: drawnSheet(late), fails: []string{"row 1", "--no-header --range 1:", "--header-row 6"}},
		{
			name: "many rows above, with no header", data: drawnSheet(late), options: spreadsheetdb.Options{NoHeader: true, Range: "1:"},
			want: `t(column_a text, column_b text, column_c text, column_d text) "oak" "tall" "a" NULL | "elm" "wide" "b" NULL | ` +
				`"ash" "thin" "c" NULL | "fir" "dark" "d" NULL | "yew" "old" "e" "many" | "box" "low" "f" "5"`,
		},
		{
			name: "many details above", data: drawnSheet(details),
			want: `t(who text, what text, sum bigint) "Bob" "rent" 5; skipped: t rows 1-5 (above the header)`,
		},
		{
			name: "a last row like the one before", data: drawnSheet(wide + "a|Food|1|x\nb|Tools\n\nc|Books, maps and other print"),
			want: `t(code text, name text, size bigint, kind text) "a" "Food" 1 "x" | "b" "Tools" NULL NULL | ` +
				`"c" "Books, maps and other print" NULL NULL`,
		},
		{
			name: "a last row with a code", data: drawnSheet(wide + "K1|Food|1|x\nK2|Tools|2|y\n\nK3|Books, maps and other print"),
			want: `t(code text, name text, size bigint, kind text) "K1" "Food" 1 "x" | "K2" "Tools" 2 "y" | ` +
				`"K3" "Books, maps and other print" NULL NULL`,
		},
		{
			name: "a note like the row before", data: drawnSheet(wide + "a|Food|1|x\nb|Tools\n\nSource:|our own count"),
			want: `t(code text, name text, size bigint, kind text) "a" "Food" 1 "x" | "b" "Tools" NULL NULL; ` +
				`skipped: t row 5 (notes below the table)`,
		},
	}))
}

func TestDataIsNeverTheHeader(t *testing.T) {
	runReadCases(t, []readCase{
		{name: "a header that lacks names", data: "name,,\nfern,shade,green\nrose,sun,red\n", fails: []string{"row 1", "--header-row 2"}},
		{
			name: "one that is given", data: "name,,\nfern,shade,green\n", options: spreadsheetdb.Options{HeaderRow: 1},
			want: `t(name text, column_b text, column_c text) "fern" "shade" "green"`,
		},
		{name: "a word and numbers", data: "bolt,8,10\nnut,6,20\n", fails: []string{"holds values"}},
		{name: "a year among years", data: "Ann,1984\nBob,1990\n", fails: []string{"holds values"}},
		{name: "a date among dates", data: "Ann,2031-03-04\nBob,2031-03-05\n", fails: []string{"holds values"}},
		{name: "dates above numbers", data: "who,2031-03-04\nBob,5\n", want: `t(who text, 2031-03-04 bigint) "Bob" 5`},
		{name: "numbered columns", data: ",0,1\n0,a,b\n", want: `t(column_a bigint, 0 text, 1 text) 0 "a" "b"`},
		{name: "lists in one column", data: "tags\nred;blue\ngreen;teal\n", want: `t(tags text) "red;blue" | "green;teal"`},
		{name: "a name that is taken", data: "a,a,a_2\n1,2,3\n", want: "t(a bigint, a_3 bigint, a_2 bigint) 1 2 3"},
		{name: "distinct names, declared", columns: "a int, a_2 int", data: "a,a\n1,2\n", want: "t(a, a_2) 1 2"},
	})
}

func TestMergedCellsAmongTheRows(t *testing.T) {
	freight := drawnSheet("item|freight\nbolt|90\nnut|\ncog|15", "B2:B3")
	merging := func(how string) spreadsheetdb.Options { return spreadsheetdb.Options{Merged: how} }
	runReadCases(t, inXlsx([]readCase{
		{name: "a number", data: freight, fails: []string{"t!B2", "B2:B3", "--merged fill", "--merged first"}},
		{name: "a number, declared", columns: "item text, freight int", data: freight, fails: []string{"B2:B3", "--merged"}},
		{name: "a number that is not loaded", columns: "item text", data: freight,
			want: `t(item) "bolt" | "nut" | "cog"; skipped: t.freight`},
		{name: "first", data: freight, options: merging("first"), want: `t(item text, freight bigint) "bolt" 90 | "nut" NULL | "cog" 15`},
		{name: "fill", data: freight, options: merging("fill"), want: `t(item text, freight bigint) "bolt" 90 | "nut" 90 | "cog" 15`},
		{name: "text, declared", columns: "a text, b int", data: drawnSheet("a|b\nx|1\n|2", "A2:A3"), want: `t(a, b) "x" 1 | "x" 2`},
		{name: "a year in front", data: drawnSheet("year|n\n2031|1\n|2", "A2:A3"), want: "t(year bigint, n bigint) 2031 1 | 2031 2"},
		{name: "rows two lines high", data: drawnSheet("a|b\nx|1\n\ny|2", "A2:A3", "B2:B3"), want: `t(a text, b bigint) "x" 1 | "y" 2`},
		{name: "a heading across", data: drawnSheet("a|b\nx|1\nEast\ny|2", "A3:B3"),
			want: `t(a text, b bigint) "x" 1 | "East" NULL | "y" 2`},
	}))
}

func TestWhatFollowsTheRows(t *testing.T) {
	const (
		head = "item,qty,price\nbolt,1,10\nnut,2,20\n"
		rows = `"bolt" 1 10 | "nut" 2 20`
	)
	var cases []readCase
	for name, c := range map[string]struct{ tail, rows, skipped string }{
		"notes":                   {tail: "\n* Without tax.\nCounted in March\n", skipped: "rows 5-6 (notes below the table)"},
		"a source with no gap":    {tail: "Source: the stock count,,\n", skipped: "row 4 (notes below the table)"},
		"a total":                 {tail: "Total,3,30\n", skipped: "row 4 (a total of the rows above)"},
		"the header again":        {"item,qty,price\ncog,3,5\n", ` | "cog" 3 5`, "row 4 (the header again)"},
		"a row with only a name":  {tail: "\nwing nut,,\n", rows: ` | "wing nut" NULL NULL`},
		"a total that is not one": {tail: "Total,9,99\n", rows: ` | "Total" 9 99`},
		"a remark between rows":   {tail: "\nNote: new,,\ncog,3,5\n", rows: ` | "Note: new" NULL NULL | "cog" 3 5`},
	} {
		want := rows + c.rows
		if c.skipped != "" {
			want += "; skipped: t " + c.skipped
		}
		cases = append(cases,
			readCase{name: name, data: head + c.tail, want: "t(item text, qty bigint, price bigint) " + want},
			readCase{name: name + ", declared", data: head + c.tail, columns: "item text, qty int, price int",
				want: "t(item, qty, price) " + want})
	}
	large := head + strings.Repeat("washer,0,0\n", 100_000)
	runReadCases(t, append(cases,
		readCase{name: "a second table", data: head + "\ntown,men,women\nOslo,1,2\n",
			fails: []string{"row 5", "--range A1:C3", "--range 5:"}},
		readCase{name: "a total too far to see", columns: "item text, qty int",
			data: large + "Total,3,30\n", fails: []string{"--range A1:C100003"}},
		readCase{
			name: "a total that is asked for", data: head + "Total,3,30\n", options: spreadsheetdb.Options{Range: "A1:C4"},
			want: "t(item text, qty bigint, price bigint) " + rows + ` | "Total" 3 30`,
		},
		readCase{
			name: "short rows", data: "id,item,note\n1,bolt,new\n2,nut\n3\n", options: spreadsheetdb.Options{ShortRows: "pad"},
			want: `t(*id bigint, item text, note text) 1 "bolt" "new" | 2 "nut" NULL | 3 NULL NULL`,
		},
		readCase{
			name: "a block", data: "Stock,of,March\n\nx,item,qty,other\nx,bolt,1,9\nx,below,8,9\n",
			options: spreadsheetdb.Options{Range: "b3:C4"},
			want:    `t(item text, qty bigint) "bolt" 1`,
		},
	))
}

func TestOptionsForOneSheetOrColumn(t *testing.T) {
	const countries = "code,people\nNA,NA\nDE,83\n"
	const blanked = `t(code text, people bigint) "NA" NULL | "DE" 83`
	folder := map[string]string{"a.csv": "x;y\n1;03/04/2031\n", "b.csv": "junk\nv\n1\n"}
	const stored = "type,name,read,aliases\nmetadata,schema,,\ntable,t,\"{\"\"delimiter\"\":\"\"~\"\"}\",\ncolumn,t.code,,iso\n" +
		"column,t.people,\"{\"\"null\"\":[\"\"NA\"\",\"\"-\"\"]}\",\"heads, folk\"\n"
	runReadCases(t, []readCase{
		{name: "a column", data: countries, options: overrides(t, "t.People:null=NA"), want: blanked},
		{name: "that of any sheet", data: countries, options: overrides(t, "*.people:null=NA"), want: blanked},
		{
			name: "sheets", file: ".", more: folder, options: overrides(t, "a:date_order=dmy", "b:header-row=2"),
			want: "a(x bigint, y date) 1 2031-04-03; b(v bigint) 1; skipped: b row 1 (above the header)",
		},
		{
			name: "stored, with aliases", data: "ISO~folk\nNA~NA\nDE~-\n", more: map[string]string{"t.__schema.csv": stored},
			want: `t(code string, people string) "NA" NULL | "DE" NULL`,
		},
		{name: "a name and its alias", data: "code~iso\nx~y\n", more: map[string]string{"t.__schema.csv": stored},
			fails: []string{"same column"}},
		{name: "no such column", data: countries, options: overrides(t, "t.poeple:null=NA"), fails: []string{`"t.poeple"`}},
		{name: "no such option", data: countries, options: overrides(t, "t:nul=NA"), fails: []string{`did you mean "null"`}},
		{name: "not for a column", data: countries, options: overrides(t, "t.code:range=A2"), fails: []string{"--range has no effect"}},
		{name: "not for the format", file: "t.json", data: "[]", options: spreadsheetdb.Options{Delimiter: ";"},
			fails: []string{"no effect"}},
		{name: "a namespace", data: "v\n1\n", options: spreadsheetdb.Options{Sheets: []string{"t=raw.w"}}, want: "raw.w(v bigint) 1"},
		{name: "text files", file: ".", more: map[string]string{"a.txt": "v\n1\n"}, fails: []string{"--input-format csv"}},
		{
			name: "text files as CSV", file: ".", more: map[string]string{"a.txt": "v\n1\n", "README.md": "x"},
			options: spreadsheetdb.Options{Format: "csv"}, want: "a(v bigint) 1",
		},
	})
}

func TestValuesThatAGuessCouldChange(t *testing.T) {
	runReadCases(t, []readCase{
		{name: "a leading zero", columns: "v int", data: "v\n01067\n", fails: []string{"t!A2", "--leading-zeros drop"}},
		{name: "a plus", columns: "v int", data: "v\n+4930123\n", fails: []string{"t!A2", "plus sign"}},
		{name: "dropped", columns: "v int", data: "v\n007\n+4\n", options: spreadsheetdb.Options{LeadingZeros: "drop"}, want: "t(v) 7 | 4"},
		{
			name: "declared", data: "v\n007\n", more: map[string]string{"t.__schema.csv": "type,name,data_type\ncolumn,t.v,int\n"},
			want: "t(v integer) 7",
		},
		{name: "thousands into an integer", columns: "v int", data: "v\n12\n25.000\n", fails: []string{"t!A3", "--decimal"}},
		{name: "thousands beside units", data: "v\n12\n25.000\n", want: `t(v text) "12" | "25.000"`},
		{name: "lists", data: oneColumn("2,10", "2,1"), want: `t(v text) "2,10" | "2,1"`},
		{name: "a rare list", data: oneColumn("2", "0", "3", "2", "2,4"), want: `t(v text) "2" | "0" | "3" | "2" | "2,4"`},
		{name: "money", columns: "v decimal(8,2)", data: oneColumn("$1,200", "-$3.50", "($4)"), want: "t(v) 1200.00 | -3.50 | -4.00"},
		{name: "money with commas", columns: "v decimal(8,2)", data: oneColumn("1.200 €", "3,5 €"), want: "t(v) 1200.00 | 3.50"},
		{name: "two currencies", columns: "v float", data: oneColumn("$1", "€1"), fails: []string{"t!A3", "another unit"}},
		{name: "percentages", columns: "v decimal(6,3)", data: oneColumn("12.5%", "-7 %"), want: "t(v) 0.125 | -0.070"},
		{name: "17 digits", data: oneColumn("0.10000000000000001", "1.250000000000000000e+00"), want: "t(v float) 0.1 | 1.25"},
		{name: "every byte", data: "v\na\x81\xe9\n", options: spreadsheetdb.Options{Encoding: "iso-8859-1"}, want: `t(v text) "a\u0081é"`},
		{
			name: "a fine fraction of a second", file: "t.xlsx", data: columnXlsx("", ` t="d"><v>2031-02-03T10:15:29.1234567</v>`),
			want: "t(v datetime) 2031-02-03 10:15:29.123",
		},
	})
}

// JSON is also YAML, so each case is read as both.
func TestRecordsInsideAnEnvelope(t *testing.T) {
	const nested = `{"data": {"orders": [{"id": 1}], "page": {"links": [{"to": "x"}]}}, "count": 1}`
	var cases []readCase
	for _, c := range []readCase{
		{name: "inside", data: nested, want: "orders(*id bigint) 1; skipped: count, data.page.links"},
		{name: "named", data: nested, options: spreadsheetdb.Options{Sheets: []string{"data.page.links"}}, want: `links(to text) "x"`},
		{name: "beside values", data: `{"tags": ["x"], "results": [{"id": 1}]}`, want: "results(*id bigint) 1; skipped: tags"},
		{name: "one record", data: `{"id": 7, "tags": ["x"], "note": null}`, want: `t(*id bigint, tags json, note text) 7 "[\"x\"]" NULL`},
		{name: "an empty reply", data: `{"count": 0, "results": []}`, fails: []string{"its lists have no rows"}},
		{name: "rows that are called tables", data: `{"tables": [{"name": "a", "columns": 4}]}`,
			want: `tables(name text, columns bigint) "a" 4`},
	} {
		for _, c.file = range []string{"t.json", "t.yaml"} {
			cases = append(cases, c)
		}
	}
	runReadCases(t, cases)
}
