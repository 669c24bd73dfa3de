package spreadsheetdb_test

import (
	"context"
	"errors"
	"fmt"
	"html"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/xuri/excelize/v2"
	"go.yaml.in/yaml/v3"

	"github.com/schemactl/schemactl/dialect"
	"github.com/schemactl/schemactl/dialect/sqlite"
	"github.com/schemactl/schemactl/row"
	"github.com/schemactl/schemactl/schema"
	"github.com/schemactl/schemactl/spreadsheetdb"
	schemasync "github.com/schemactl/schemactl/sync"
)

func staticTable(t *testing.T, name string, columns []string, rows ...[]row.Value) dialect.Static {
	t.Helper()
	table := schema.Table{Name: name}
	for _, text := range columns {
		name, spelling, _ := strings.Cut(text, " ")
		columnType, err := spreadsheetdb.ParseType(spelling)
		noError(t, err)
		table.Columns = append(table.Columns, schema.Column{Name: name, Type: columnType, Nullable: true})
	}
	return dialect.Static{Schema: &schema.Schema{Tables: []schema.Table{table}},
		Sheets: []dialect.Sheet{{Table: table.ID(), Columns: table.ColumnNames(), Rows: rows}}}
}

func exportStatic(t *testing.T, source dialect.Source, name string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	_, err := spreadsheetdb.Export(t.Context(), source, path, spreadsheetdb.ExportOptions{})
	noError(t, err)
	return path
}

func TestExportOfValuesThatBreakOtherTools(t *testing.T) {
	wide, _ := row.ParseDecimal("12345678901234567.89")
	source := staticTable(t, "t", []string{"n bigint", "d decimal(20,2)", "f text", "e text"},
		[]row.Value{row.NewInt(9007199254740993), wide, row.NewText("=tbd"), row.NewText("")}, make([]row.Value, 4))
	for _, name := range []string{"t.xlsx", "t.csv", "t.tsv.zst", "t.jsonl", "t.json.gz", "t.yaml", "t"} {
		book, err := spreadsheetdb.Open(exportStatic(t, source, name), spreadsheetdb.Options{})
		noError(t, err)
		equalTo(t, typedRows(t, book, source.Schema), typedRows(t, source, source.Schema))
		noError(t, book.Close())
	}
	equalTo(t, fileText(t, exportStatic(t, source, "t.csv")),
		"n,d,f,e\n"+`9007199254740993,12345678901234567.89,"""=tbd""",""""""`+"\n"+`\N,,,`+"\n")
	path := exportStatic(t, source, "t.xlsx")
	equalTo(t, shownRows(t, path, "t")[1], `9007199254740993|12345678901234567.89|=tbd|""`)
	formula, err := openXlsx(t, path).GetCellFormula("t", "C2")
	noError(t, err)
	equalTo(t, formula, "")
}

func TestExportedYAMLMeansTheSameToAnotherParser(t *testing.T) {
	source := staticTable(t, "t", []string{"v text"})
	var want []map[string]any
	for _, text := range awkwardTexts {
		if !strings.HasPrefix(text, `\`) && !strings.HasPrefix(text, `"`) {
			source.Sheets[0].Rows, want = append(source.Sheets[0].Rows,
				[]row.Value{row.NewText(text)}), append(want, map[string]any{"v": text})
		}
	}
	var book map[string][]map[string]any
	noError(t, yaml.Unmarshal([]byte(fileText(t, exportStatic(t, source, "t.yaml"))), &book))
	equalTo(t, book["t"], want)
}

func TestExportedXlsxIsPleasant(t *testing.T) {
	day, _ := row.ParseTemporal("2031-03-04")
	source := staticTable(t, "jar",
		[]string{"zip varchar(9)", "made date", "price decimal(6,2)", "full boolean", "size text", "lid text", "shelf integer"},
		[]row.Value{row.NewText("0042"), day, row.NewDecimal(150, 2), row.NewBool(true),
			row.NewText("s"), row.NewText("a,b"), row.NewInt(7)})
	shelf := staticTable(t, "shelf & co", []string{"id integer"}, []row.Value{row.NewInt(7)}, []row.Value{row.NewInt(8)})
	source.Schema.Tables = append(source.Schema.Tables, shelf.Schema.Tables...)
	source.Sheets = append(source.Sheets, shelf.Sheets...)
	jar := &source.Schema.Tables[0]
	jar.Columns[0].Nullable = false
	jar.Columns[0].Comment = "Postal code"
	jar.Columns[4].Type = schema.Type{Kind: schema.Enum, Values: []string{"s", "m"}}
	jar.Columns[5].Type = schema.Type{Kind: schema.Enum, Values: []string{"a,b", "c"}}
	jar.ForeignKeys = []schema.ForeignKey{{Columns: []string{"shelf"},
		Parent: schema.Name{Name: "shelf & co"}, ParentColumns: []string{"id"}}}
	path := exportStatic(t, source, "out.xlsx")
	file := openXlsx(t, path)

	equalTo(t, shownRows(t, path, "jar"), []string{"zip|made|price|full|size|lid|shelf", "0042|2031-03-04|1.50|TRUE|s|a,b|7"})
	serial, _ := file.GetCellValue("jar", "B2", excelize.Options{RawCellValue: true})
	equalTo(t, serial, "47911")
	id, _ := file.GetColStyle("jar", "A")
	style, _ := file.GetStyle(id)
	equalTo(t, style.NumFmt, 49)
	panes, _ := file.GetPanes("jar")
	equalTo(t, panes.Freeze && panes.YSplit == 1, true)
	equalTo(t, file.GetDefinedName()[0].RefersTo, "'jar'!$A$1:$G$2")
	notes, _ := file.GetComments("jar")
	equalTo(t, notes[0].Paragraph[0].Text, "string(9), required\nPostal code")
	var lists []string
	validations, _ := file.GetDataValidations("jar")
	for _, list := range validations {
		lists = append(lists, list.Sqref[:1]+" "+html.UnescapeString(list.Formula1))
	}
	equalTo(t, lists, []string{`D "TRUE,FALSE"`, `E "s,m"`, "F '__schemactl_lists'!$A$2:$A$3", "G 'shelf & co'!$A$2:$A$3"})
	visible, _ := file.GetSheetVisible("__schemactl_lists")
	equalTo(t, visible, false)
	equalTo(t, shownRows(t, path, "__schema")[3], "column|jar.zip|string|9|||FALSE|||Postal code")
}

func TestExportGivesTheSameBytes(t *testing.T) {
	database := newDatabase(t, plants)
	for _, name := range []string{"a.xlsx", "a.json.gz", "a.yaml.zst", "plant.csv"} {
		first, second := exportAs(t, database, name), exportAs(t, database, name)
		equalTo(t, first != second && fileText(t, first) == fileText(t, second), true)
	}
}

func TestExportContinuesOnFurtherSheets(t *testing.T) {
	if testing.Short() {
		t.Skip("writes a million rows")
	}
	t.Parallel()
	const rows = excelize.TotalRows + 1
	source := staticTable(t, "t", []string{"n integer"})
	values := make([]row.Value, rows)
	for i := range values {
		values[i] = row.NewInt(int64(i))
		source.Sheets[0].Rows = append(source.Sheets[0].Rows, values[i:i+1])
	}
	book, err := spreadsheetdb.Open(exportStatic(t, source, "t.xlsx"), spreadsheetdb.Options{})
	noError(t, err)
	defer book.Close()
	contents, err := book.Rows(t.Context(), source.Schema)
	noError(t, err)
	reader, err := contents.Tables[schema.Name{Name: "t"}].Open(t.Context())
	noError(t, err)
	next := int64(0)
	last := ""
	noError(t, row.Each(reader, func(batch *row.Batch) error {
		for _, v := range batch.Values {
			if next++; v.Int() != next-1 {
				return fmt.Errorf("row %d is %s", next, v)
			}
		}
		last = batch.Origin.Sheet + "!" + batch.Place(batch.Len()-1, 0).Cell
		return nil
	}))
	equalTo(t, fmt.Sprint(next, " ", last), fmt.Sprint(rows, " t (2)!A3"))
}

func TestExportRefusesAValueTooLongForACell(t *testing.T) {
	database, folder := newDatabase(t, `CREATE TABLE t (id INTEGER PRIMARY KEY, v TEXT);
		INSERT INTO t VALUES (1, printf('%.32767c', 'é')), (2, printf('%.32768c', 'x')), (3, printf('%.16384c', '😀'))`), t.TempDir()
	err := tryExport(t, database, filepath.Join(folder, "t.xlsx"), spreadsheetdb.ExportOptions{})
	errorHas(t, err, "(id=2) needs 32,768 characters", "(id=3) needs 32,768")
	equalTo(t, strings.Contains(err.Error(), "id=1"), false)
	equalTo(t, folderEntries(t, folder), nil)
}

func TestExportReplacesOnlyWhenForced(t *testing.T) {
	database := newDatabase(t, plants)
	file := exportAs(t, database, "out.json")
	folder := exportAs(t, database, "out")
	noError(t, os.WriteFile(filepath.Join(folder, "mine.csv"), []byte("a\n1\n"), 0o600))
	runSQL(t, database, "DROP TABLE visit")
	for _, path := range []string{file, folder} {
		equalTo(t, errors.Is(tryExport(t, database, path, spreadsheetdb.ExportOptions{}), fs.ErrExist), true)
		noError(t, tryExport(t, database, path, spreadsheetdb.ExportOptions{Force: true}))
	}
	equalTo(t, strings.Contains(fileText(t, file), "visit"), false)
	equalTo(t, folderEntries(t, folder), []string{"__export.csv", "__schema.csv", "mine.csv", "plant.csv"})
}

func TestInterruptedExportLeavesTheOldFiles(t *testing.T) {
	database := newDatabase(t, plants)
	source, err := sqlite.Open(database)
	noError(t, err)
	defer source.Close()
	for _, name := range []string{"out.xlsx", "out", "plant.csv"} {
		path := exportAs(t, database, name)
		before := folderEntries(t, filepath.Dir(path))
		ctx, cancel := context.WithCancel(t.Context())
		_, err := spreadsheetdb.Export(ctx, source, path,
			spreadsheetdb.ExportOptions{Force: true, NoRecord: true, Progress: func(string, int64, float64) { cancel() }})
		equalTo(t, errors.Is(err, context.Canceled), true)
		equalTo(t, folderEntries(t, filepath.Dir(path)), before)
		equalTo(t, loadInto(t, path, database, mirror), "")
	}
}

func TestExportReadsOneSnapshot(t *testing.T) {
	database := newDatabase(t, "PRAGMA journal_mode = WAL;"+plants)
	source, err := sqlite.Open(database)
	noError(t, err)
	defer source.Close()
	path := filepath.Join(t.TempDir(), "out")
	_, err = spreadsheetdb.Export(t.Context(), source, path,
		spreadsheetdb.ExportOptions{Progress: func(string, int64, float64) { runSQL(t, database, "DELETE FROM visit") }})
	noError(t, err)
	equalTo(t, fileText(t, filepath.Join(path, "visit.csv")), "who\na\na\nb\n")
}

func TestExportKeepsTheCounter(t *testing.T) {
	copied := filepath.Join(t.TempDir(), "copy.sqlite")
	loadInto(t, exportAs(t, newDatabase(t, plants+"INSERT INTO plant VALUES (90, 'x', 1); DELETE FROM plant WHERE id = 90"), "out.xlsx"),
		copied, schemasync.Options{})
	equalTo(t, querySQL(t, copied, "INSERT INTO plant (name) VALUES ('fir') RETURNING id"), []string{"91"})
}

func TestExportTellsNumbersFromTextInAColumnWithNoType(t *testing.T) {
	const query = "SELECT typeof(v), v FROM t"
	database := newDatabase(t,
		`CREATE TABLE t (v); INSERT INTO t VALUES (5), ('5'), ('''5'), ('05'), (-2.5), ('-2.5'), (1e30), (9007199254740993), (x'00'), `+
			`(''), (NULL)`)
	for _, name := range []string{"t.csv", "t.json", "t.yaml", "t.xlsx"} {
		t.Run(name, func(t *testing.T) {
			copied := filepath.Join(t.TempDir(), "copy.sqlite")
			loadInto(t, exportAs(t, database, name), copied, schemasync.Options{})
			equalTo(t, querySQL(t, copied, query), querySQL(t, database, query))
		})
	}
}
