package spreadsheetdb_test

import (
	"testing"

	"github.com/schemactl/schemactl/schema"
	"github.com/schemactl/schemactl/spreadsheetdb"
	"github.com/schemactl/schemactl/spreadsheetdb/internal/booktest"
)

func TestLayoutChangesNothing(t *testing.T) {
	const rows = ` 1 "a, b" 2.5 | 2 "c" NULL`
	var cases []readCase
	for name, c := range map[string]struct{ data, skipped string }{
		"plain":                  {data: "id,name,price\n1,\"a, b\",2.5\n2,c,\n"},
		"CRLF":                   {data: "id,name,price\r\n1,\"a, b\",2.5\r\n2,c,"},
		"CR":                     {data: "id,name,price\r1,\"a, b\",2.5\r2,c,\r"},
		"a byte-order mark":      {data: "\ufeffid,name,price\n1,\"a, b\",2.5\n2,c,\n"},
		"semicolons":             {data: "id;name;price\n1;a, b;2,5\n2;c;\n"},
		"tabs":                   {data: "id\tname\tprice\n1\ta, b\t2.5\n2\tc\t\n"},
		"bars":                   {data: "id|name|price\n1|a, b|2.5\n2|c|\n"},
		"an announced delimiter": {data: "sep=^\nid^name^price\n1^a, b^2.5\n2^c^\n"},
		"spaces after commas":    {data: "id, name, price\n1, \"a, b\", 2.5\n2, c, \n"},
		"none before a quote":    {data: "id, name, price\n1,\"a, b\", 2.5\n2, c, \n"},
		"spaces in the header":   {data: " id , name , price \n1,\"a, b\",2.5\n2,c,\n"},
		"a trailing separator":   {data: "id,name,price,\n1,\"a, b\",2.5,\n2,c,,\n"},
		"one only after data":    {data: "id,name,price\n1,\"a, b\",2.5,\n2,c,,\n"},
		"blank rows":             {data: "\n\nid,name,price\n1,\"a, b\",2.5\n\n   \n,,\n2,c,\n,,\n"},
		"a title":                {"Prices\nid,name,price\n1,\"a, b\",2.5\n2,c,\n", "row 1"},
		"a title with a comma":   {"Prices, March\n\nid;name;price\n1;a, b;2,5\n2;c;\n", "rows 1-2"},
		"a title above bars":     {"Prices\n\nid|name|price\n1|a, b|2.5\n2|c|\n", "rows 1-2"},
		"export details":         {"Exported,2031-03-04\nSource,till\n\nid,name,price\n1,\"a, b\",2.5\n2,c,\n", "rows 1-3"},
		"group names":            {"Item,,Money\nid,name,price\n1,\"a, b\",2.5\n2,c,\n", "row 1"},
	} {
		if c.skipped != "" {
			c.skipped = "; skipped: t " + c.skipped + " (above the header)"
		}
		cases = append(cases,
			readCase{name: name, data: c.data, want: "t(*id bigint, name text, price float)" + rows + c.skipped},
			readCase{name: name + ", declared", data: c.data, columns: "id int, name text, price float",
				want: "t(id, name, price)" + rows + c.skipped})
	}
	runReadCases(t, cases)
}

func TestHeaders(t *testing.T) {
	runReadCases(t, []readCase{
		{name: "case, spaces and form", columns: "id int, café text", data: "CAFE\u0301 ,Id\nx,1\n", want: `t(id, café) 1 "x"`},
		{name: "twice", data: "id,Size,size\n1,2,3\n", want: "t(*id bigint, Size bigint, size_2 bigint) 1 2 3"},
		{name: "twice, declared", columns: "id int, size int", data: "id,Size,size\n1,2,3\n", fails: []string{"t!C1", "B1"}},
		{name: "a database's two spellings", columns: "size int, Size int", data: "Size,size\n1,2\n", want: "t(size, Size) 2 1"},
		{name: "names as data", columns: "a text, b text, c text", data: "a,b\nb,a\nx,y\n", want: `t(a, b) "b" "a" | "x" "y"`},
		{name: "a further column", columns: "id int", data: "id,note\n1,x\n", want: "t(id) 1; skipped: t.note"},
		{name: "a missing column", columns: "id int, name text", data: "id\n1\n", want: "t(id) 1"},
		{name: "a typo", columns: "id int, name text", data: "id,naem\n1,x\n", fails: []string{"t!B1", `did you mean "name"`}},
		{name: "no name matches", columns: "id int, name text", data: "1,x\n",
			fails: []string{"no header names a column of t", "--no-header"}},
		{name: "bookkeeping", data: "id,__reason,__v\n1,x,2\n", want: "t(*id bigint, __v bigint) 1 2"},
		{name: "too many fields", data: "a,b\n1,2\n3,4,5\n6,7\n", fails: []string{"t!B3", "3 fields", `"5"`}},
		{name: "too many, and the last empty", columns: "a int, b float, c text",
			data: "a,b,c\n1,2,\n3,7,25,\n", fails: []string{"t!C3", "4 fields"}},
		{name: "too few fields", data: "a,b\n1,2\n3,4\n5", fails: []string{"t!A4", "cut short"}},
		{name: "commas under one column", data: "name\nOak, white\nElm, red\n", fails: []string{"t!A2", "2 fields"}},
		{name: "a line after a quoted line end", columns: "a text, b int", data: "a,b\n\"x\r\ny\",1\nz,q\n", fails: []string{"t!B4"}},
		{name: "values, not names", data: "1,x\n2,y\n", fails: []string{"row 1", "--no-header"}},
		{name: "no header", data: "1,x\n", options: spreadsheetdb.Options{NoHeader: true}, want: `t(column_a bigint, column_b text) 1 "x"`},
		{name: "no header, declared", columns: "id int, v text", data: "1,x\n",
			options: spreadsheetdb.Options{NoHeader: true}, want: `t(id, v) 1 "x"`},
		{name: "years as names", data: "Sales\n\ntown,2030,2031\nx,1,2\n",
			want: `t(town text, 2030 bigint, 2031 bigint) "x" 1 2; skipped: t rows 1-2 (above the header)`},
		{name: "a given row", data: "a,b\nc,d\ne,f\n", options: spreadsheetdb.Options{HeaderRow: 2},
			want: `t(c text, d text) "e" "f"; skipped: t row 1 (above the header)`},
		{name: "a given row that is empty", data: "a\n\nb\n", options: spreadsheetdb.Options{HeaderRow: 2},
			fails: []string{"row 2", "empty"}},
		{name: "row labels", data: ",a\nx,y\nz,w\n", want: `t(column_a text, a text) "x" "y" | "z" "w"`},
		{name: "a column with no name", data: "a,,c\n1,2,3\n", want: "t(a bigint, column_b bigint, c bigint) 1 2 3"},
		{name: "one that is not declared", columns: "a int, c int", data: "a,,c\n1,2,3\n",
			want: "t(a, c) 1 3; skipped: t column B (no header)"},
		{name: "a title over one column", data: "Counts\n\nn\n1\n", want: "t(n bigint) 1; skipped: t rows 1-2 (above the header)"},
		{name: "units", data: "id,mass\n,kg\n1,2\n2,3\n", fails: []string{"row 2", "units"}},
		{name: "units, one of them a dash", data: "id,price,stock\n,$,-\n1,2,5\n2,3,6\n", fails: []string{"row 2", "units"}},
		{name: "no units, but no values", data: "a,b\nNA,-\n1,2\n3,4\n", want: `t(a text, b text) "NA" "-" | "1" "2" | "3" "4"`},
		{name: "totals", data: "item,mass\na,2\nb,3\nTotal,5\n",
			want: `t(item text, mass bigint) "a" 2 | "b" 3; skipped: t row 4 (a total of the rows above)`},
		{name: "a firm named Total", data: "firm,n\na,2\nb,3\nTotal,9\n", want: `t(firm text, n bigint) "a" 2 | "b" 3 | "Total" 9`},
		{name: "only a header", data: "id,v\n", want: "t(id text, v text)"},
		{name: "nothing, declared", columns: "v int", data: "\n", fails: []string{"t.csv", "empty"}},
		{name: "nothing", data: "", fails: []string{"t.csv", "empty"}},
		{
			name: "a table away from the corner", file: "t.xlsx", want: `t(a bigint, b text) 1 "x"`,
			data: booktest.Xlsx(sheetXML(nil, []string{"", "a", "b"}, []string{"", "1", "x"}), ""),
		},
		{
			name: "a stray cell", file: "t.xlsx", want: `t(a bigint, column_c text) 1 NULL | 2 "note" | 3 NULL`,
			data: booktest.Xlsx(sheetXML([]string{"a"}, []string{"1"}, []string{"2", "", "note"}, []string{"3"}), ""),
		},
	})
}

func TestSheets(t *testing.T) {
	const head = "type,name,properties\n"
	declared := func(properties string) string {
		return head + `table,t,"` + properties + `"` + "\ncolumn,t.v,\"{\"\"type\"\":\"\"text\"\"}\"\n"
	}
	two := `{"a": [{"v": 1}], "B": [{"v": 2}], "count": 2}`
	runReadCases(t, []readCase{
		{
			name: "a folder", file: ".", want: `t(v text) "1"; skipped: other`,
			more: map[string]string{"__schema.csv": declared("[]"), "T.CSV": "v\n1\n",
				"other.tsv": "\xff", "._t.csv": "\xff", "notes.txt": "x"},
		},
		{
			name: "the options are not the schema's", file: ".", want: `t(v text) "a,b"`,
			options: spreadsheetdb.Options{Delimiter: ";", Quote: "'", HeaderRow: 1},
			more:    map[string]string{"__schema.csv": declared("[]"), "t.csv": "v\n'a,b'\n"},
		},
		{name: "an empty folder", file: ".", fails: []string{"no .csv"}},
		{name: "two files for a table", file: ".", more: map[string]string{"t.csv": "v\n1\n", "t.tsv": "v\n2\n"},
			fails: []string{"t.csv", "t.tsv"}},
		{name: "a schema beside the file", data: "v\n1\n",
			more: map[string]string{"t.__schema.csv": declared("{}")}, want: `t(v text) "1"`},
		{
			name: "continued sheets", file: ".", want: `t(v text) "1" | "2"`,
			more: map[string]string{"__schema.csv": declared(`{""sheet"":[""x"",""a""]}`), "x.csv": "v\n1\n", "a.csv": "v\n2\n"},
		},
		{
			name: "a lost continuation", file: ".", fails: []string{`sheet "a", which is missing`},
			more: map[string]string{"__schema.csv": declared(`{""sheet"":[""x"",""a""]}`), "x.csv": "v\n1\n"},
		},
		{
			name: "escapes", data: "v\n\\N\n\"\"\"\"\"\"\n\"\"\"=tbd\"\"\"\n\"\"\"hi\"\"\"\nC:\\new\n\\x41\n",
			want: `t(v text) NULL | "" | "=tbd" | "\"hi\"" | "C:\\new" | "A"`,
			more: map[string]string{"t.__schema.csv": declared(`{""escapes"":true}`)},
		},
		{name: "a folder's schema is not a lone file's", data: "v\n1\n",
			more: map[string]string{"__schema.csv": declared("{}")}, want: "t(v bigint) 1"},
		{name: "no escapes unless declared", data: "v\n\\N\n\"\"\"\"\"\"\n", want: `t(v text) "\\N" | "\"\""`},
		{name: "all", file: "t.json", data: two, want: "a(v bigint) 1; B(v bigint) 2; skipped: count"},
		{name: "chosen", file: "t.json", data: two, options: spreadsheetdb.Options{Sheets: []string{"b"}}, want: "B(v bigint) 2"},
		{name: "renamed", file: "t.json", data: two, options: spreadsheetdb.Options{Sheets: []string{"a=t"}},
			columns: "v int", want: "t(v) 1"},
		{name: "named", data: "v\n1\n", options: spreadsheetdb.Options{Sheets: []string{"orders"}}, want: "orders(v bigint) 1"},
		{name: "unknown", file: "t.json", data: two, options: spreadsheetdb.Options{Sheets: []string{"aa"}},
			fails: []string{`no sheet "aa"`, `"a"`}},
		{name: "a fault in the schema", file: ".", more: map[string]string{"__schema.csv": head + "colum,t.v\n"},
			fails: []string{"__schema.csv: __schema!A2", `"column"`}},
		{
			name: "a schema in YAML", file: "t.yaml", want: "t(*id integer, on date) 1 2031-03-04",
			data: "__schema:\n- {type: column, name: t.id, properties: {type: int, primary_key: true}}\n- {type: column, name: t.on, " +
				"data_type: date}\n" +
				"t:\n- [id, on]\n- [1, 2031-03-04]\n",
		},
	})
}

func TestInferredSchemaStatesNothing(t *testing.T) {
	t.Chdir(t.TempDir())
	putFile(t, "t.csv", "id, Name \n1,x\n")
	book, err := spreadsheetdb.Open("t.csv", spreadsheetdb.Options{})
	if err != nil {
		t.Fatal(err)
	}
	defer book.Close()
	s, err := book.Inspect(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	if table := s.Tables[0]; s.Unstated&table.Unstated&table.Columns[0].Unstated&table.Columns[1].Unstated != schema.Everything {
		t.Errorf("the schema states something: %+v", s)
	}
	if headers, err := book.Headers(t.Context(), schema.Name{Name: "T"}); err != nil || len(headers) != 2 || headers[1] != "Name" {
		t.Errorf("headers %q, error %v", headers, err)
	}
	if table, err := book.Infer(t.Context(), schema.Name{Name: "other"}); table != nil || err != nil {
		t.Errorf("a table with no sheet gave %v, %v", table, err)
	}
}
