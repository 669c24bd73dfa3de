package spreadsheetdb_test

import (
	"archive/zip"
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/klauspost/compress/zstd"
	"github.com/xuri/excelize/v2"

	"github.com/schemactl/schemactl/row"
	"github.com/schemactl/schemactl/schema"
	"github.com/schemactl/schemactl/spreadsheetdb"
	"github.com/schemactl/schemactl/spreadsheetdb/internal/booktest"
)

func gzipped(text string) string {
	var out bytes.Buffer
	w := gzip.NewWriter(&out)
	_, _ = io.WriteString(w, text)
	_ = w.Close()
	return out.String()
}

func zstdCompressed(text string) string {
	w, _ := zstd.NewWriter(nil, zstd.WithEncoderConcurrency(1))
	return string(w.EncodeAll([]byte(text), nil))
}

func TestEveryFormatGivesTheSameRows(t *testing.T) {
	const text = "id,name,day\n1,Zoë,2031-03-04\n2,,\n"
	const objects = `{"id": 1, "name": "Zo\u00eb", "day": "2031-03-04"}` + "\n" + `{"day": null, "id": 2}`
	var cases []readCase
	for file, data := range map[string]string{
		"t.csv":        text,
		"t.tsv":        strings.ReplaceAll(text, ",", "\t"),
		"t.csv.gz":     gzipped(text),
		"t.CSV.zst":    zstdCompressed(text),
		"t.jsonl":      objects,
		"t.ndjson":     "[" + strings.ReplaceAll(objects, "\n", ",") + "]",
		"t.json":       "[" + strings.ReplaceAll(objects, "\n", ",") + "]",
		"book.json.gz": gzipped(`{"t": [["id", "name", "day"], [1, "Zoë", "2031-03-04"], [2]]}`),
		"book.yaml":    "t:\n  - id: 1\n    name: Zoë # a comment\n    day: 2031-03-04\n  - id: 2\n",
		"t.yml":        "- [id, name, day]\n- [1, Zoë, 2031-03-04]\n- [2, ~]\n",
		"book.xlsm": booktest.Xlsx(sheetXML([]string{"id", "name", "day"},
			[]string{"1", ` t="s"><v>0</v>`, styledCell(booktest.DateStyle, "47911")}, []string{"2"}), "", "<si><t>Zoë</t></si>"),
	} {
		cases = append(cases, readCase{name: file, file: file, data: data,
			want: `t(*id bigint, name text, day date) 1 "Zoë" 2031-03-04 | 2 NULL NULL`})
	}
	runReadCases(t, append(cases,
		readCase{
			name: "JSON keeps its own types", file: "t.json",
			data: `[{"a": "12", "b": "", "c": {"k": [1, 2]}, "d": 12345678901234567.89}, {}]`,
			want: `t(a text, b text, c json, d decimal) "12" "" "{\"k\":[1,2]}" 12345678901234567.89 | NULL NULL NULL NULL`,
		},
		readCase{name: "a code page", data: "v\n\x80 \xe9\n",
			options: spreadsheetdb.Options{Encoding: "windows-1252"}, want: `t(v text) "€ é"`},
		readCase{name: "UTF-16", data: "\xff\xfev\x00\n\x00\xe9\x00", want: `t(v text) "é"`},
		readCase{
			name: "a quote and an escape", data: "a:b\n'x:\\'y':z\\:\n", want: `t(a text, b text) "x:'y" "z:"`,
			options: spreadsheetdb.Options{Delimiter: ":", Quote: "'", Escape: `\`},
		},
		readCase{
			name: "a database's dump", data: "a\tb\tc\n\"x\\ty\t\\N\t\\\\N\n", want: `t(a text, b text, c text) "\"x\ty" NULL "\\N"`,
			options: spreadsheetdb.Options{Format: "tsv", Quote: "none", Escape: `\`, Null: []string{`\N`}},
		},
	))
}

func TestUnreadableFilesSayWhy(t *testing.T) {
	var locked bytes.Buffer
	if err := excelize.NewFile().Write(&locked, excelize.Options{Password: "secret"}); err != nil {
		t.Fatal(err)
	}
	good := columnXlsx("", "12345")
	packed := gzipped("v\n" + strings.Repeat("1\n", 100))
	failing := func(name, file, data string, parts ...string) readCase {
		return readCase{name: name, file: file, data: data, fails: append(parts, file)}
	}
	runReadCases(t, []readCase{
		failing("a password", "t.xlsx", locked.String(), "password"),
		failing("a password in ODS", "t.ods", booktest.Zip(map[string]string{"META-INF/manifest.xml": "<m><m:encryption-data/></m>"}),
			"password"),
		failing("old Excel", "t.xls", "\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1", "old .xls"),
		failing("truncated", "t.xlsx", good[:len(good)/2], "truncated"),
		failing("a changed byte", "t.xlsx", strings.Replace(good, "12345", "12346", 1), "damaged"),
		failing("HTML", "t.xls", "<html>", "HTML"),
		failing("text as xlsx", "t.xlsx", "a,b\n", "not a workbook"),
		failing("xlsx as text", "t.csv", good, "not text"),
		failing("ODS as xlsx", "t.xlsx", booktest.Ods(""), "OpenDocument"),
		failing("empty", "t.xlsx", "", "empty"),
		failing("truncated gzip", "t.csv.gz", packed[:len(packed)-6], "truncated"),
		failing("not UTF-8", "t.csv", "v\nok\ncaf\xe9\nx\n", "line 3", "--encoding"),
		failing("not UTF-8 far down", "t.jsonl", strings.Repeat(`{"v":"é"}`+"\n", 90_000)+"{\"v\":\"\xe9\"}", "line 90001", "--encoding"),
		failing("UTF-16 with no mark", "t.csv", "v\x00,\x00w\x00\n\x00", "utf-16le"),
		failing("an open quote", "t.csv", "a,b\n1,2\n3,\"x\n4,y\n", "line 3", "never closed"),
		failing("JSON as CSV", "t.csv", `{"a": 1}`, "--input-format"),
		failing("a trailing comma", "t.json", "[\n{\"a\": 1},\n]", "line 2", "comma"),
		failing("short JSON", "t.json", `{"t": [{"a": 1}`, "cut short"),
		failing("short JSON Lines", "t.jsonl", "{\"a\": 1}\n{\"a\": 2", "cut short"),
		failing("JSON Lines as JSON", "t.json", "{\"a\": 1}\n{\"a\": 2}", ".jsonl"),
		failing("a key twice", "t.json", `{"t": [{"a": 1, "a": 2}]}`, "t row 1", "twice"),
		failing("single values", "t.json", "[1]", "row 1", "not a single value"),
		failing("a tab in YAML", "t.yaml", "t:\n  - a: 1\n\tb: 2\n", "line 3", "tab"),
		failing("two YAML documents", "t.yaml", "- a: 1\n---\n- a: 2\n", "second document"),
		failing("an unknown extension", "t.doc", "", "--input-format"),
	})
}

func TestLimits(t *testing.T) {
	var chain []string
	for line := 2; line < 5100; line++ {
		chain = append(chain, fmt.Sprintf("><f>A%d+1</f>", line+1))
	}
	if testing.Short() {
		t.Skip("reads up to each limit")
	}
	var bomb bytes.Buffer
	archive := zip.NewWriter(&bomb)
	if _, err := archive.CreateRaw(&zip.FileHeader{Name: "xl/workbook.xml", Method: zip.Deflate, UncompressedSize64: 1 << 40}); err != nil {
		t.Fatal(err)
	}
	if err := archive.Close(); err != nil {
		t.Fatal(err)
	}
	aliases := "- v: &a0 [" + strings.Repeat("x", 1000) + "]\n"
	for i := range 30 {
		aliases += fmt.Sprintf("- v: &a%d [*a%d, *a%d]\n", i+1, i, i)
	}
	deep := `[{"v": ` + strings.Repeat("[", 600) + strings.Repeat("]", 600) + "}]"
	mebibyte := func(text string) string { return gzipped(strings.Repeat(text, 1<<20/len(text))) }
	runReadCases(t, []readCase{
		{name: "a zip bomb", file: "t.xlsx", data: bomb.String(), fails: []string{"limit of 500 times"}},
		{name: "a gzip bomb", file: "t.jsonl.gz", data: strings.Repeat(mebibyte("\n"), 1000), fails: []string{"limit of 500 times"}},
		{name: "a bomb is refused before its rows are read", file: "t.csv.gz",
			data: gzipped("\xff\n") + strings.Repeat(mebibyte("\n"), 200), fails: []string{"limit of 500 times"}},
		{name: "a long row", file: "t.csv.gz", data: strings.Repeat(mebibyte("x"), 65), fails: []string{"limit of 64 MiB"}},
		{name: "columns", data: strings.Repeat("a,", 17_000), fails: []string{"16,384 columns"}},
		{name: "columns in xlsx", file: "t.xlsx", data: booktest.Xlsx(`<sheetData><row><c r="ZZZ1"><v>1</v></c></row></sheetData>`, ""),
			fails: []string{"16,384 columns"}},
		{name: "empty cells", file: "t.json", data: "[[" + strings.Repeat("0,", 16_000) + "0]" + strings.Repeat(",[]", 10_000) + "]",
			fails: []string{"50 million empty cells"}},
		{
			name: "empty cells in a declared xlsx", file: "t.xlsx", columns: "v int", fails: []string{"50 million empty cells"},
			data: booktest.Xlsx(strings.Replace(sheetXML([]string{"v"}), "</sheetData>",
				strings.Repeat(`<row><c r="XFD"><v>1</v></c></row>`, 4000)+"</sheetData>", 1), ""),
		},
		{name: "sheets", file: "t.json", data: "{" + strings.Repeat(`"a":1,`, 100_000) + `"b":[]}`, fails: []string{"100,000 sheets"}},
		{
			name: "one part for many sheets", file: "t.xlsx", fails: []string{"has the part of another"},
			data: booktest.Xlsx("", `<sheets><sheet name="u" r:id="r1"/></sheets>`),
		},
		{
			name: "repeated text", file: "t.ods", fails: []string{"1 GiB"},
			data: booktest.Ods(`<table:table-row table:number-rows-repeated="999999"><table:table-cell><text:p>` +
				strings.Repeat("x", 2000) +
				`</text:p></table:table-cell></table:table-row>`),
		},
		{name: "values in one row of YAML", file: "t.yaml", data: "- v: [" + strings.Repeat("1,", 1_000_000) + "1]\n",
			fails: []string{"line 1", "a million values"}},
		{name: "values in YAML that is parsed whole", file: "t.yaml", data: "[" + strings.Repeat("[1],", 600_000) + "]",
			fails: []string{"a million values"}},
		{name: "a chain of formulas", file: "t.xlsx", data: columnXlsx("", chain...), fails: []string{"t!A2", "5000 other formulas"}},
		{name: "nesting in JSON", file: "t.json", data: deep, fails: []string{"500 levels"}},
		{name: "nesting in YAML", file: "t.yaml", data: deep, fails: []string{"500 levels"}},
		{name: "an alias to itself", file: "t.yaml", data: "- &a {v: *a}\n", fails: []string{"500 levels"}},
		{name: "aliases", file: "t.yaml", data: aliases, fails: []string{"limit"}},
		{name: "entities", file: "t.ods", data: booktest.Zip(map[string]string{"content.xml": `<!DOCTYPE a [<!ENTITY b "c">]><a/>`}),
			fails: []string{"DOCTYPE"}},
		{
			name: "repeats", file: "t.ods", fails: []string{"50 million"},
			data: booktest.Ods(`<table:table-row table:number-rows-repeated="999999"><table:table-cell ` +
				`table:number-columns-repeated="999" ` +
				`office:value-type="float" office:value="1"/></table:table-row>`),
		},
	})
}

func TestBadOptions(t *testing.T) {
	var cases []readCase
	for flag, options := range map[string]spreadsheetdb.Options{
		"--date-order": {DateOrder: "uk"}, "--decimal": {Decimal: ";"}, "--encoding": {Encoding: "ansi-ish"}, "--quote": {Quote: "<>"},
		"--delimiter": {Delimiter: `"`}, "--header-row": {HeaderRow: -1}, "--input-format": {Format: "doc"},
	} {
		cases = append(cases, readCase{name: flag, options: options, fails: []string{flag}})
	}
	runReadCases(t, cases)
}

func TestReaderIsReadOnceAndReplayed(t *testing.T) {
	text := "id\n" + strings.Repeat("7\n", 100_000)
	for format, data := range map[string]string{"": text, "csv.gz": gzipped(text), "xlsx": columnXlsx("", "7")} {
		book, err := spreadsheetdb.OpenReader("stdin", iotest.HalfReader(strings.NewReader(data)), spreadsheetdb.Options{Format: format})
		if err != nil {
			t.Fatal(err)
		}
		defer book.Close()
		first, err := readBook(t.Context(), book, nil)
		second, _ := readBook(t.Context(), book, nil)
		if want := map[bool]int{true: 1, false: 100_000}[format == "xlsx"]; err != nil ||
			first != second || strings.Count(first, "7") != want {
			t.Errorf("format %q: %d values, want %d on both passes; error %v", format, strings.Count(first, "7"), want, err)
		}
	}
}

func TestReaderFailureIsNotAnEnd(t *testing.T) {
	broken := errors.New("the command failed")
	for _, format := range []string{"csv", "jsonl", "yaml"} {
		data := map[string]string{"csv": "v\n1\n", "jsonl": "{\"v\":1}\n", "yaml": "- v: 1\n"}[format]
		source := io.MultiReader(strings.NewReader(strings.Repeat(data, 50_000)), iotest.ErrReader(broken))
		book, err := spreadsheetdb.OpenReader("t", source, spreadsheetdb.Options{Format: format})
		if err != nil {
			t.Fatal(err)
		}
		defer book.Close()
		if _, err := readBook(t.Context(), book, declaredTable(t, "v text")); !errors.Is(err, broken) {
			t.Errorf("%s: error %v", format, err)
		}
	}
}

func TestSilentReaderCanBeCancelled(t *testing.T) {
	silent, feeder := io.Pipe()
	defer feeder.Close()
	book, err := spreadsheetdb.OpenReader("t", silent, spreadsheetdb.Options{})
	if err != nil {
		t.Fatal(err)
	}
	defer book.Close()
	ctx, cancel := context.WithCancel(t.Context())
	go func() {
		_, _ = io.WriteString(feeder, "v\n")
		cancel()
	}()
	if _, err := book.Inspect(ctx); !errors.Is(err, context.Canceled) {
		t.Errorf("error %v", err)
	}
}

func TestChangedFileIsAnError(t *testing.T) {
	long := "v\n" + strings.Repeat("0\n", 5000) // a short file is read only once
	for file, versions := range map[string][2]string{"t.csv": {long + "1\n", long + "2\n"},
		"t.xlsx": {columnXlsx("", "1"), columnXlsx("", "22")}} {
		t.Chdir(t.TempDir())
		putFile(t, file, versions[0])
		before, _ := os.Stat(file)
		book, err := spreadsheetdb.Open(file, spreadsheetdb.Options{})
		if err != nil {
			t.Fatal(err)
		}
		defer book.Close()
		if _, err := readBook(t.Context(), book, declaredTable(t, "v int")); err != nil {
			t.Fatal(err)
		}
		putFile(t, file, versions[1])
		if err := os.Chtimes(file, before.ModTime(), before.ModTime()); err != nil {
			t.Fatal(err)
		}
		if got, err := readBook(t.Context(), book, declaredTable(t, "v int")); !errors.Is(err, spreadsheetdb.ErrChanged) {
			t.Errorf("%s: got %s, error %v", file, got, err)
		}
	}
}

func TestLargeSheetsKeepPlacesAndProgress(t *testing.T) {
	const count = 60_000
	var text, lines, cells strings.Builder
	for i := range count {
		fmt.Fprintf(&text, "%d,x\n", i)
		fmt.Fprintf(&cells, "<row><c><v>%d</v></c></row>", i)
		// Later rows have more keys, so the stored ones grow wider.
		fmt.Fprintf(&lines, `{"id":%d,"k%d":1}`+"\n", i, i/20_000)
	}
	for file, data := range map[string]string{
		"t.csv": "id,v\n" + text.String(), "t.jsonl": lines.String(),
		"t.xlsx": booktest.Xlsx(strings.Replace(sheetXML([]string{"id"}), "</sheetData>", cells.String()+"</sheetData>", 1), ""),
	} {
		t.Chdir(t.TempDir())
		putFile(t, file, data)
		book, err := spreadsheetdb.Open(file, spreadsheetdb.Options{})
		if err != nil {
			t.Fatal(err)
		}
		defer book.Close()
		s, err := book.Inspect(t.Context())
		if err != nil {
			t.Fatal(err)
		}
		contents, err := book.Rows(t.Context(), s)
		if err != nil {
			t.Fatal(err)
		}
		reader, err := contents.Tables[schema.Name{Name: "t"}].Open(t.Context())
		if err != nil {
			t.Fatal(err)
		}
		next, progress, firstLine := int64(0), 0.0, map[bool]int64{true: 1, false: 2}[file == "t.jsonl"]
		err = row.Each(reader, func(batch *row.Batch) error {
			for i, line := range batch.Lines {
				if id := batch.Row(i)[0].Int(); id != next || line != next+firstLine || batch.Progress < progress {
					return fmt.Errorf("row %d has id %d, line %d, progress %v after %v", next, id, line, batch.Progress, progress)
				}
				next, progress = next+1, batch.Progress
			}
			return nil
		})
		if err != nil || next != count || progress != 1 {
			t.Errorf("%s: %d rows, progress %v, error %v", file, next, progress, err)
		}
	}
}

// No text may crash the search for a delimiter and a header, and whatever type is
// inferred must hold every value of a well-formed row.
func FuzzInference(f *testing.F) {
	for _, seed := range []string{"a,b\n1,2\n", "T\n\na;b\n1.234;7,25\n", "v\n03/04/2031\n25/04/2031 1:05 PM\n",
		"id\n1e5\n-0\n1 234\n", "v\n1,234\n.5\n", "00A;B\nA;A;b\n4;,"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		book, err := spreadsheetdb.OpenReader("t.csv", strings.NewReader(text), spreadsheetdb.Options{})
		if err != nil {
			t.Fatal(err)
		}
		defer book.Close()
		if _, err := book.Inspect(t.Context()); err != nil {
			return
		}
		_, err = readBook(t.Context(), book, nil)
		if problems, ok := errors.AsType[*row.Problems](err); ok {
			ragged := map[int64]bool{}
			for _, problem := range problems.List {
				ragged[problem.Row] = ragged[problem.Row] || strings.Contains(problem.Message, "is in a ")
			}
			for _, problem := range problems.List {
				if !ragged[problem.Row] && problems.Total == int64(len(problems.List)) {
					t.Fatal(problem)
				}
			}
		} else if err != nil {
			t.Fatal(err)
		}
	})
}
