package spreadsheetdb_test

import (
	"archive/zip"
	"compress/gzip"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/xuri/excelize/v2"
	"golang.org/x/text/encoding/unicode"

	"github.com/schemactl/schemactl/dialect"
	"github.com/schemactl/schemactl/schema"
	"github.com/schemactl/schemactl/spreadsheetdb"
	"github.com/schemactl/schemactl/spreadsheetdb/internal/booktest"
	schemasync "github.com/schemactl/schemactl/sync"
)

// Each target loses its row 2, gets another n in row 3, and gains a row 4.
func TestTextTargetsChangeOnlyTheirCells(t *testing.T) {
	source := textFile(t, "t.csv", "id,n\n1,5\n3,8\n4,9\n")
	for _, c := range []struct{ name, before, after string }{
		{
			"t.csv", "Stock\r\n\r\nid,n,v,at\r\n1,\"5\",1.10,2031-03-04T10:00+05:00\r\n2,6,1.1,\r\n\r\n3,7,2.50,\r\n\r\nSource: us.",
			"Stock\r\n\r\nid,n,v,at\r\n1,\"5\",1.10,2031-03-04T10:00+05:00\r\n\r\n3,8,2.50,\r\n4,9,,\r\n\r\nSource: us.",
		},
		{"t.csv", "id, n, v,\n1, 5, \"a, b\",\n2, 6, x,\n3, 7, y,", "id, n, v,\n1, 5, \"a, b\",\n3, 8, y,\n4, 9, ,\n"},
		{"t.tsv", "n\tid\n5\t1\n6\t2\n7\t3\n", "n\tid\n5\t1\n8\t3\n9\t4\n"},
		{
			"t.jsonl", "{\"id\":1,\"n\":5,\"v\":1.10}\n{\"id\":2}\n\n{\"id\":3, \"v\":1e2}\n",
			"{\"id\":1,\"n\":5,\"v\":1.10}\n\n{\"id\":3, \"v\":1e2, \"n\":8}\n\n{\"id\": 4, \"n\": 9, \"v\": null}\n",
		},
		{"t.json", `[ ["id","n"], [1,5], [2,6], [3] ]`, `[ ["id","n"], [1,5], [3, 8], [4, 9] ]`},
		{
			"b.json", "{\"k\": 1.0,\n \"t\": [\n  {\"id\": 2},\n  {\"id\": 1, \"n\": 5},\n  {\"id\": 3, \"n\": 7}\n ]}",
			"{\"k\": 1.0,\n \"t\": [\n  {\"id\": 1, \"n\": 5},\n  {\"id\": 3, \"n\": 8},\n  {\"id\": 4, \"n\": 9}\n ]}",
		},
		{
			"b.yaml", "# top\nt:\n- {id: 1, n: 5, v: 1.10} # one\n\n# two\n- id: 2\n  v: 2\n- v: 3.0\n  n:   7 # é\n  id: 3\n# end\n",
			"# top\nt:\n- {id: 1, n: 5, v: 1.10} # one\n\n# two\n- v: 3.0\n  n:   8 # é\n  id: 3\n- id: 4\n  \"n\": 9\n  v: null\n# end\n",
		},
		{
			"t.yaml", "- id: 3\n  v: >\n    folded\n    text\n  n:\n- {id: 1, n: 5, v: 'it''s'}\n- id: 2\n  v: |\n    # no comment\n",
			"- id: 3\n  v: >\n    folded\n    text\n  n: 8\n- {id: 1, n: 5, v: 'it''s'}\n- id: 4\n  v: null\n  \"n\": 9\n",
		},
		{"b.yaml", "{t: [{id: 1, n: 5}, {id: 3}, {id: 2}]} # x\n", "{t: [{id: 1, n: 5}, {id: 3, \"n\": 8}, {id: 4, \"n\": 9}]} # x\n"},
	} {
		path := textFile(t, c.name, c.before)
		equalTo(t, loadInto(t, source, path, mirror), "t +1 ~1 -1")
		equalTo(t, fileText(t, path), c.after)
		equalTo(t, folderEntries(t, filepath.Dir(path)), []string{c.name})
	}
}

func TestTextTargetsChangeOnlyTheirColumns(t *testing.T) {
	source := newDatabase(t, "CREATE TABLE t (id INTEGER PRIMARY KEY, price REAL, added TEXT DEFAULT 'x')")
	rename, err := schemasync.ParseRename("t.cost=price")
	noError(t, err)
	for _, c := range []struct{ name, before, after string }{
		{"t.csv", "gone,id,cost\na,1,1.10\n", "id,price,added\n1,1.10,x\n"},
		{"t.json", `[{"gone": "a", "id": 1, "cost": 1.10}]`, `"t": [{"id": 1, "price": 1.10, "added": "x"}]`},
		{"t.yaml", "- gone: a\n  id: 1 # key\n  cost: 1.10\n", "t:\n- id: 1 # key\n  price: 1.10\n  added: x\n__schema:\n"},
		{"t.yaml", "[[id, cost, gone], [1, 1.10, a]]", "t:\n [[id, price, added], [1, 1.10, x]]\n__schema:\n"},
	} {
		path := textFile(t, c.name, c.before)
		options := schemasync.Options{Prune: true, Renames: []schemasync.Rename{rename}}
		loadInto(t, source, path, options)
		if text := fileText(t, path); !strings.Contains(text, c.after) {
			t.Errorf("%s lacks %q:\n%s", c.name, c.after, text)
		}
	}
}

func TestTargetKeepsTheCommentsInItsSchema(t *testing.T) {
	const before = "__schema:\n  # Who we sell to.\n  - {type: column, name: t.id, data_type: int, primary_key: yes} # never reused\n"
	path := textFile(t, "b.yaml", before+"t:\n  - id: 1\n")
	equalTo(t, loadInto(t, textFile(t, "t.csv", "id,town\n1,Oslo\n"), path, schemasync.Options{}), "t: add column town text; t +0 ~1 -0")
	text := fileText(t, path)
	if !strings.HasPrefix(text, before+"  - type: column\n    name: t.town\n") ||
		!strings.HasSuffix(text, "t:\n  - id: 1\n    town: Oslo\n") {
		t.Error(text)
	}
}

func TestTargetRefusesWhatItCannotKeep(t *testing.T) {
	source := textFile(t, "t.csv", "id,n\n1,9\n")
	for name, c := range map[string][2]string{
		"t.yaml": {"- {id: 1, n: &five 5}\n- {id: 2, n: *five}\n", "replace the alias"},
		"t.csv":  {"item,id,n\na,1,5\nb,2,6\nTotal,,11\n", "total"},
		"b.json": {`{"data": {"t": [{"id": 1, "n": 5}]}}`, "not a list at the top"},
	} {
		path := textFile(t, name, c[0])
		_, err := tryLoad(t, source, path, schemasync.Options{})
		errorHas(t, err, c[1])
		equalTo(t, fileText(t, path), c[0])
	}
}

func TestCompressedTargetKeepsItsEncoding(t *testing.T) {
	inUTF16 := func(text string) string {
		encoded, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(text)
		noError(t, err)
		return encoded
	}
	path := textFile(t, "t.csv.gz", gzipped(inUTF16("id,v\n1,é\n")))
	loadInto(t, textFile(t, "t.csv", "id,v\n2,ü\n"), path, schemasync.Options{})
	inflated, err := gzip.NewReader(strings.NewReader(fileText(t, path)))
	noError(t, err)
	text, err := io.ReadAll(inflated)
	noError(t, err)
	equalTo(t, string(text), inUTF16("id,v\n1,é\n2,ü\n"))
}

// Row 2 alone shows that the day comes first, and that 1.250 has thousands.
func TestTargetStoresHowItsCellsAreRead(t *testing.T) {
	path, copied := textFile(t, "t.csv", "id;day;n\n1;03/04/2031;1.250\n2;25/04/2031;7,5\n"), filepath.Join(t.TempDir(), "db.sqlite")
	loadInto(t, textFile(t, "t.csv", "id\n1\n"), path, mirror)
	equalTo(t, fileText(t, path), "id;day;n\n1;03/04/2031;1.250\n")
	loadInto(t, path, copied, schemasync.Options{})
	equalTo(t, querySQL(t, copied, "SELECT date(day), n FROM t"), []string{"2031-04-03|1250"})
}

func partText(t *testing.T, path, part string) string {
	t.Helper()
	archive, err := zip.OpenReader(path)
	noError(t, err)
	defer archive.Close()
	data, err := fs.ReadFile(archive, part)
	noError(t, err)
	return string(data)
}

// decoratedWorkbook has the ids 1 to 5 in rows 2 to 6, and all that can point at cells.
func decoratedWorkbook(t *testing.T) string {
	t.Helper()
	path, file := filepath.Join(t.TempDir(), "w.xlsx"), excelize.NewFile()
	noError(t, file.SetSheetName("Sheet1", "t"), file.SetSheetRow("t", "A1", &[]any{"id", "v", "twice"}))
	for id, line := range []string{"2", "3", "4", "5", "6"} {
		noError(t, file.SetSheetRow("t", "A"+line, &[]any{id + 1, id * 10}), file.SetCellFormula("t", "C"+line, "B"+line+"*2"),
			file.AddComment("t", excelize.Comment{Cell: "B" + line, Author: "Ann", Text: "note" + line}))
	}
	red, err := file.NewConditionalStyle(&excelize.Style{Font: &excelize.Font{Color: "FF0000"}})
	list := excelize.NewDataValidation(true)
	list.Sqref = "B5:B6"
	noError(t, err, list.SetDropList([]string{"30", "40"}), file.AddDataValidation("t", list),
		file.SetConditionalFormat("t", "B2:B6", []excelize.ConditionalFormatOptions{{Type: "formula", Criteria: "$B2>$B$6", Format: &red}}),
		file.SetCellHyperLink("t", "A6", "t!B4", "Location"),
		file.SetDefinedName(&excelize.DefinedName{Name: "last", RefersTo: "t!$B$6"}),
		file.AddChart("t", "E8", &excelize.Chart{Type: excelize.Col, Series: []excelize.ChartSeries{{Values: "t!$B$2:$B$6"}}}),
		file.SaveAs(path), file.Close())
	return path
}

func notesOf(t *testing.T, path, sheet string) (notes []string) {
	t.Helper()
	found, err := openXlsx(t, path).GetComments(sheet)
	noError(t, err)
	for _, note := range found {
		for _, run := range note.Paragraph {
			note.Text += run.Text
		}
		notes = append(notes, note.Cell+" "+note.Text)
	}
	return notes
}

func TestAllThatPointsAtCellsFollowsThem(t *testing.T) {
	t.Parallel()
	original := decoratedWorkbook(t)
	for _, path := range []string{original, resaveAll(t, "xlsx", original)[0]} {
		equalTo(t, loadInto(t, textFile(t, "t.csv", "id\n3\n4\n5\n"), path, mirror), "t +0 ~0 -2")
		equalTo(t, notesOf(t, path, "t"), []string{"B2 note4", "B3 note5", "B4 note6"})
		for part, texts := range map[string][]string{
			"xl/worksheets/sheet1.xml":    {`sqref="B2:B4"`, "$B2&gt;$B$4<", `sqref="B3:B4"`, `ref="A4"`, `location="t!B2"`, ">B4*2<"},
			"xl/charts/chart1.xml":        {"t!$B$2:$B$4<"},
			"xl/workbook.xml":             {"t!$B$4<"},
			"xl/drawings/drawing1.xml":    {"row>5<"},
			"xl/drawings/vmlDrawing1.vml": {"Row>3<"},
		} {
			for _, text := range texts {
				if xml := partText(t, path, part); !strings.Contains(xml, text) {
					t.Errorf("%s lacks %s:\n%s", part, text, xml)
				}
			}
		}
		_, err := tryLoad(t, textFile(t, "t.csv", "id\n3\n4\n"), path, mirror)
		errorHas(t, err, "reads", "$B$4, which would be deleted")
	}
}

func TestOnlyTheResultsThatAChangeReachesAreCleared(t *testing.T) {
	t.Parallel()
	path := resaveAll(t, "xlsx", decoratedWorkbook(t))[0]
	chart := partText(t, path, "xl/charts/chart1.xml")
	loadInto(t, textFile(t, "t.csv", "id,v,added\n2,11,x\n"), path, schemasync.Options{})
	equalTo(t, shownRows(t, path, "t")[2:4], []string{"2|11||x", "3|20|40"})
	equalTo(t, partText(t, path, "xl/charts/chart1.xml"), chart)

	setCells(t, path, "t!A4", "oops")
	resaved := resaveAll(t, "xlsx", path)[0]
	equalTo(t, shownRows(t, resaved, "t")[2], "2|11|22|x")
	equalTo(t, strings.Join(notesOf(t, reportOn(t, resaved), "t"), "; "),
		`B2 note2; B3 note3; B4 note4; B5 note5; B6 note6; D1 text; A4 Problem: "oops" is not a bigint`)
}

// openpyxl keeps notes in parts of other names, which it refers to by absolute paths.
func TestNotesInPartsOfAnyName(t *testing.T) {
	original := exportAs(t, newDatabase(t, plants), "out.xlsx")
	setCells(t, original, "plant!C3", "many")
	archive, err := zip.OpenReader(original)
	noError(t, err)
	defer archive.Close()
	rename := strings.NewReplacer("../comments1", "/xl/comments/comment1", "xl/comments1", "xl/comments/comment1",
		"../drawings/vmlDrawing1", "/xl/drawings/commentsDrawing1", "vmlDrawing1", "commentsDrawing1")
	parts := map[string]string{}
	for _, part := range archive.File {
		parts[rename.Replace(part.Name)] = rename.Replace(partText(t, original, part.Name))
	}
	report := reportOn(t, textFile(t, "out.xlsx", booktest.Zip(parts)))
	equalTo(t, strings.Count(partText(t, report, "xl/comments/comment1.xml"), "<comment "), 4)
	equalTo(t, strings.Count(partText(t, report, "xl/drawings/commentsDrawing1.vml"), "<v:shape "), 4)
}

func TestCountersSurviveALoadThatChangesNoRow(t *testing.T) {
	database := newDatabase(t, plants)
	path := exportAs(t, database, "out.yaml")
	runSQL(t, database, "INSERT INTO plant (id, name) VALUES (70, 'gone'); DELETE FROM plant WHERE id = 70")
	loadInto(t, database, path, schemasync.Options{})
	copied := filepath.Join(t.TempDir(), "copy.sqlite")
	loadInto(t, path, copied, schemasync.Options{})
	equalTo(t, querySQL(t, copied, "SELECT seq FROM sqlite_sequence"), []string{"70"})

	sequence := schema.Object{Kind: schema.Sequence, Name: "down", Definition: "CREATE SEQUENCE down INCREMENT -1"}
	target := spreadsheetdb.NewTarget(filepath.Join(t.TempDir(), "b.json"), memoryScratch)
	noError(t, target.Apply(t.Context(), dialect.Statement{Changes: []schema.Change{schema.AddObject{Object: &sequence}}}))
	_, err := target.Load(t.Context(), &dialect.Load{Sequences: map[schema.Name]int64{{Name: "down"}: -4}})
	noError(t, err)
	contents, err := target.Rows(t.Context(), new(schema.Schema))
	noError(t, err)
	equalTo(t, contents.Sequences, map[schema.Name]int64{{Name: "down"}: -4})
}

func TestExportRefusesRowsThatItHasNoSheetFor(t *testing.T) {
	database := newDatabase(t, plants+"CREATE VIRTUAL TABLE memo USING fts5(body)")
	exportAs(t, database, "empty.json")
	runSQL(t, database, "INSERT INTO memo VALUES ('only copy')")
	path := filepath.Join(t.TempDir(), "out.json")
	errorHas(t, tryExport(t, database, path, spreadsheetdb.ExportOptions{}), "memo is a virtual table", `--exclude "memo"`)
	_, err := os.Stat(path)
	equalTo(t, errors.Is(err, fs.ErrNotExist), true)
}

func TestCSVForOtherReaders(t *testing.T) {
	const values = `SELECT quote(v), n FROM t`
	database := newDatabase(t, `CREATE TABLE t (v TEXT, n REAL); INSERT INTO t VALUES
		('+49 (30) 1234', 1.125), ('- call back', 2), ('=1+1', 3), ('-cmd|x!A0', 4), ('+A1(2)', 5), ('', 6), ('"- a"', 7)`)
	for want, options := range map[string]spreadsheetdb.ExportOptions{
		`v;n +49 (30) 1234;1,1250 - call back;2 """=1+1""";3 """-cmd|x!A0""";4 """+A1(2)""";5 """""";6 """\""- a\""""";7 `: {
			Delimiter: ";", Decimal: "comma",
		},
		`v,n +49 (30) 1234,1.125 - call back,2 =1+1,3 "-cmd|x!A0",4 +A1(2),5 ,6 """- a""",7 `: {Plain: true},
	} {
		path, copied := filepath.Join(t.TempDir(), "t.csv"), filepath.Join(t.TempDir(), "copy.sqlite")
		noError(t, tryExport(t, database, path, options))
		equalTo(t, strings.ReplaceAll(fileText(t, path), "\n", " "), want)
		if !options.Plain {
			loadInto(t, path, copied, schemasync.Options{})
			equalTo(t, querySQL(t, copied, values), querySQL(t, database, values))
		}
	}
	err := tryExport(t, database, filepath.Join(t.TempDir(), "t.json"), spreadsheetdb.ExportOptions{Delimiter: ";"})
	errorHas(t, err, "--delimiter is for CSV")
}
