package spreadsheetdb_test

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/xuri/excelize/v2"

	"github.com/schemactl/schemactl/dialect"
	"github.com/schemactl/schemactl/internal/testdb"
	"github.com/schemactl/schemactl/row"
	"github.com/schemactl/schemactl/spreadsheetdb"
	schemasync "github.com/schemactl/schemactl/sync"
)

func textFile(t *testing.T, name, text string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	noError(t, os.WriteFile(path, []byte(text), 0o600))
	return path
}

// personalWorkbook has no __schema, and all that a person adds to a table.
func personalWorkbook(t *testing.T) string {
	t.Helper()
	path, file := filepath.Join(t.TempDir(), "mine.xlsx"), excelize.NewFile()
	yellow, err := file.NewStyle(&excelize.Style{NumFmt: 2, Fill: excelize.Fill{Type: "pattern", Pattern: 1, Color: []string{"FFFF00"}}})
	_, sheetErr := file.NewSheet("Totals")
	noError(t, err, sheetErr, file.SetSheetName("Sheet1", "plant"),
		file.SetCellValue("plant", "A1", "Spring stock"),
		file.SetSheetRow("plant", "A3", &[]any{"ID", "Name", "Stock", "Double", "Remark"}),
		file.SetSheetRow("plant", "A4", &[]any{1, "ash", 10, nil, "first"}),
		file.SetSheetRow("plant", "A5", &[]any{2, "elm", 20}),
		file.SetSheetRow("plant", "A6", &[]any{3, "oak", 30, nil, `"=x"`}),
		file.SetCellFormula("plant", "D4", "C4*2"), file.SetCellFormula("plant", "D6", "C6*2"),
		file.SetCellStyle("plant", "C4", "C6", yellow),
		file.AddComment("plant", excelize.Comment{Cell: "B6", Text: "slow"}),
		file.AddTable("plant", &excelize.Table{Range: "A3:E6", Name: "Stock"}),
		file.SetSheetRow("Totals", "A1", &[]any{"sum", "sum"}), file.SetCellFormula("Totals", "A2", "SUM(plant!C4:C6)"),
		file.SaveAs(path), file.Close())
	return path
}

func TestTargetKeepsWhatIsThePersons(t *testing.T) {
	path := personalWorkbook(t)
	source := textFile(t, "plant.csv", "id,name,stock,sown\n1,ash,11,2031-03-04\n3,oak,30,\n4,fir,7,\n5,yew,8,\n")
	equalTo(t, loadInto(t, source, path, mirror), "plant: add column sown date; plant +2 ~1 -1")
	file := openXlsx(t, path)
	equalTo(t, file.GetSheetList(), []string{"plant", "Totals", "__schema"})
	equalTo(t, shownRows(t, path, "plant"), []string{
		"Spring stock", "", "ID|Name|Stock|Double|Remark|sown", "1|ash|11.00||first|2031-03-04",
		`3|oak|30.00||"=x"`, "4|fir|7.00", "5|yew|8.00",
	})
	moved, _ := file.GetCellFormula("plant", "D5")
	total, _ := file.CalcCellValue("Totals", "A2")
	notes, _ := file.GetComments("plant")
	tables, _ := file.GetTables("plant")
	equalTo(t, []string{moved, total, notes[0].Cell, tables[0].Range}, []string{"C5*2", "41", "B5", "A3:E7"})
	equalTo(t, strings.Contains(strings.Join(shownRows(t, path, "__schema"), ""), "Totals"), false)

	before := fileText(t, path)
	equalTo(t, loadInto(t, source, path, mirror), "")
	equalTo(t, fileText(t, path) == before, true)
	equalTo(t, folderEntries(t, filepath.Dir(path)), []string{"mine.xlsx"})
}

func TestTargetNeverReplacesAFormula(t *testing.T) {
	path := personalWorkbook(t)
	before := fileText(t, path)
	_, err := tryLoad(t, textFile(t, "plant.csv", "id,double\n1,5\n"), path, schemasync.Options{})
	errorHas(t, err, "plant!D4: 5 would replace the formula =C4*2")
	equalTo(t, fileText(t, path) == before, true)

	equalTo(t, loadInto(t, textFile(t, "plant.csv", "id,stock,double\n1,4,8\n"), path, schemasync.Options{}), "plant +0 ~1 -0")
	formula, _ := openXlsx(t, path).GetCellFormula("plant", "D4")
	equalTo(t, formula, "C4*2")
}

func TestTargetDeletesNothingThatAFormulaReads(t *testing.T) {
	path, source := personalWorkbook(t), textFile(t, "plant.csv", "id\n2\n3\n")
	editXlsx(t, path, func(file *excelize.File) error { return file.SetCellFormula("Totals", "B2", "plant!C4") })
	_, err := tryLoad(t, source, path, mirror)
	errorHas(t, err, "Totals!B2: the formula =plant!C4 reads plant!C4, which would be deleted")
	_, err = tryLoad(t, newDatabase(t, "CREATE TABLE other (n)"), path, schemasync.Options{Prune: true})
	errorHas(t, err, "Totals!A2", "would be deleted")

	// Cells are not moved under an array formula.
	kind, area := excelize.STCellFormulaTypeArray, "B2:B4"
	editXlsx(t, path, func(file *excelize.File) error {
		return file.SetCellFormula("Totals", "B2", "plant!C4:C6", excelize.FormulaOpts{Type: &kind, Ref: &area})
	})
	equalTo(t, loadInto(t, source, path, mirror), "plant +0 ~0 -1")
	equalTo(t, shownRows(t, path, "plant")[3:5], []string{"", "2|elm|20.00"})
}

func TestTargetKeepsSharedFormulasWhenTheirFirstRowGoes(t *testing.T) {
	path, kind, area := personalWorkbook(t), excelize.STCellFormulaTypeShared, "D4:D6"
	editXlsx(t, path, func(file *excelize.File) error {
		return file.SetCellFormula("plant", "D4", "C4*3", excelize.FormulaOpts{Type: &kind, Ref: &area})
	})
	equalTo(t, loadInto(t, textFile(t, "plant.csv", "id\n2\n3\n"), path, mirror), "plant +0 ~0 -1")
	plant, totals := cellContents(t, path, "plant"), cellContents(t, path, "Totals")
	equalTo(t, []string{plant["D4"], plant["D5"], totals["A2"]}, []string{"C4*3", "C5*3", "SUM(plant!C4:C5)"})
}

func TestTargetTurnsOnEscapesWithoutChangingOldCells(t *testing.T) {
	path, copied := personalWorkbook(t), filepath.Join(t.TempDir(), "copy.sqlite")
	loadInto(t, textFile(t, "plant.json", `[{"id": 2, "remark": ""}]`), path, schemasync.Options{})
	loadInto(t, path, copied, schemasync.Options{})
	equalTo(t, querySQL(t, copied, "SELECT remark FROM plant"), []string{"", `"=x"`, "first"})
}

func TestTargetWritesDatesInItsOwnSystem(t *testing.T) {
	path, yes := personalWorkbook(t), true
	editXlsx(t, path, func(file *excelize.File) error {
		return file.SetWorkbookProps(&excelize.WorkbookPropsOptions{Date1904: &yes})
	})
	loadInto(t, textFile(t, "day.csv", "id,at\n1,2029-12-10\n"), path, schemasync.Options{})
	serial, _ := openXlsx(t, path).GetCellValue("day", "B2", excelize.Options{RawCellValue: true})
	equalTo(t, serial, "46000")
}

func TestTargetTakesOverASheetThatWasNotDeclared(t *testing.T) {
	path := exportAs(t, newDatabase(t, plants), "out.xlsx")
	editXlsx(t, path, func(file *excelize.File) error { _, err := file.NewSheet("bed"); return err })
	setCells(t, path, "bed!A1", "id", "bed!B1", "mine", "bed!A2", 1, "bed!B2", "kept", "bed!A3", 2)
	source := textFile(t, "bed.csv", "id,soil\n1,clay\n3,sand\n")
	for _, dryRun := range []bool{true, false} {
		equalTo(t, loadInto(t, source, path, schemasync.Options{DryRun: dryRun}), "create table bed; bed +1 ~1 -0")
	}
	equalTo(t, shownRows(t, path, "bed"), []string{"id|mine|soil", "1|kept|clay", "2", "3||sand"})
}

func TestTargetPrunesAndRenames(t *testing.T) {
	path := exportAs(t, newDatabase(t, plants), "out.xlsx")
	source := newDatabase(t, "CREATE TABLE tree (id INTEGER PRIMARY KEY AUTOINCREMENT, left INTEGER NOT NULL DEFAULT 5)")
	options := schemasync.Options{Prune: true}
	for _, text := range []string{"plant=tree", "tree.stock=left"} {
		rename, err := schemasync.ParseRename(text)
		noError(t, err)
		options.Renames = append(options.Renames, rename)
	}
	loadInto(t, source, path, options)
	equalTo(t, openXlsx(t, path).GetSheetList(), []string{"tree", "__schema", "__export"})
	equalTo(t, shownRows(t, path, "tree"), []string{"id|left", "1|10", "2|20", "3|30"})
}

func TestTargetChecksConstraints(t *testing.T) {
	database := newDatabase(t,
		plants+"CREATE TABLE pot (id INTEGER PRIMARY KEY, plant_id INTEGER REFERENCES plant, size INTEGER CHECK (size > 0))")
	for _, name := range []string{"out.xlsx", "out.yaml"} {
		path := exportAs(t, database, name)
		before := fileText(t, path)
		_, err := tryLoad(t, textFile(t, "in.json", `{"plant": [{"id": 9, "name": "ash"}], "pot": [{"id": 1, "plant_id": 77, "size": 0}]}`),
			path, schemasync.Options{})
		errorHas(t, err, "plant row 1 (name)", "no row in plant has id 77", "size > 0")
		equalTo(t, fileText(t, path) == before, true)
	}
}

func TestTargetWithBadCellsIsRefused(t *testing.T) {
	path := exportAs(t, newDatabase(t, plants), "out.xlsx")
	setCells(t, path, "plant!C2", "many", "plant!B9", "fir")
	_, err := tryLoad(t, textFile(t, "plant.csv", "id,name\n4,yew\n"), path, schemasync.Options{})
	errorHas(t, err, "mend them first", "out.xlsx: plant!C2", "out.xlsx: plant!A9")
}

func TestTextTargetsKeepTheRest(t *testing.T) {
	source := textFile(t, "plant.csv", "id,price\n1,1.5\n3,2\n")
	for name, texts := range map[string][]string{
		"plant.csv": {"Stock list\n\nid;price;mine\n1;7,25;=A1\n2;8,5;\n", "Stock list\n\nid;price;mine\n1;1,5;=A1\n2;8,5;\n3;2;\n"},
		"b.json": {`{"notes": [{"a": {"b": 1}}], "plant": [{"id": 1, "price": 7.25, "mine": {"k":[1]}}]}`,
			`"notes": [{"a": {"b": 1}}]`, `{"id": 1, "price": 1.5, "mine": {"k":[1]}}`},
		"b.yaml": {"# mine\nnotes:\n  - a: 1 # why\nplant:\n  - {id: 1, price: 7.25}\n",
			"# mine\nnotes:\n  - a: 1 # why\n", "  - id: 3\n    price: 2\n"},
	} {
		path := textFile(t, name, texts[0])
		equalTo(t, loadInto(t, source, path, schemasync.Options{}), "plant +1 ~1 -0")
		for _, part := range texts[1:] {
			if text := fileText(t, path); !strings.Contains(text, part) {
				t.Errorf("%s lacks %q:\n%s", name, part, text)
			}
		}
		equalTo(t, loadInto(t, source, path, schemasync.Options{}), "")
	}
}

func TestTargetOfOneTableTakesNoSecond(t *testing.T) {
	path := textFile(t, "other.csv", "a\n1\n")
	_, err := tryLoad(t, textFile(t, "plant.csv", "id\n1\n"), path, schemasync.Options{})
	errorHas(t, err, "holds one table")
	equalTo(t, folderEntries(t, filepath.Dir(path)), []string{"other.csv"})
}

func TestTargetIsLockedAndWatched(t *testing.T) {
	path := exportAs(t, newDatabase(t, plants), "out.xlsx")
	target, source := spreadsheetdb.NewTarget(path, memoryScratch), textFile(t, "plant.csv", "id,name\n4,yew\n")
	tx, err := target.Begin(t.Context(), dialect.ReadWrite)
	noError(t, err)
	ctx, cancel := context.WithTimeout(t.Context(), 100*time.Millisecond)
	defer cancel()
	_, err = target.Begin(ctx, dialect.ReadWrite)
	equalTo(t, errors.Is(err, context.DeadlineExceeded), true)
	noError(t, tx.Rollback())

	_, err = tryLoad(t, source, path, schemasync.Options{Progress: func(p schemasync.Progress) {
		if p.Doing == "committing" {
			setCells(t, path, "plant!B2", "saved meanwhile")
		}
	}})
	equalTo(t, errors.Is(err, spreadsheetdb.ErrChanged), true)
	equalTo(t, shownRows(t, path, "plant")[1], "1|saved meanwhile|10")

	noError(t, os.WriteFile(filepath.Join(filepath.Dir(path), "~$out.xlsx"), nil, 0o600))
	_, err = tryLoad(t, source, path, schemasync.Options{})
	errorHas(t, err, "is open in a spreadsheet program")
}

// A table is added to, and changed in, workbooks that many programs have saved.
func TestTargetOnPublicWorkbooks(t *testing.T) {
	t.Parallel()
	paths, err := filepath.Glob(filepath.Join(testdb.Corpus(t), "*", "*.xlsx"))
	noError(t, err)
	for _, original := range paths {
		t.Run(filepath.Base(original), func(t *testing.T) {
			path := textFile(t, "book.xlsx", fileText(t, original))
			equalTo(t, loadInto(t, textFile(t, "added.csv", "id,at\n1,2031-03-04\n"), path, schemasync.Options{}),
				"create table added; added +1 ~0 -0")
			equalTo(t, loadInto(t, textFile(t, "added.csv", "id,at\n2,2031-03-05\n"), path, mirror), "added +1 ~0 -1")
			equalTo(t, shownRows(t, path, "added"), []string{"id|at", "2|2031-03-05"})
			book, err := spreadsheetdb.Open(original, spreadsheetdb.Options{})
			noError(t, err)
			defer book.Close()
			report := filepath.Join(t.TempDir(), "report.xlsx")
			noError(t, spreadsheetdb.WriteReport(t.Context(), book, new(row.Problems), report))
			before := openXlsx(t, original)
			for _, sheet := range slices.DeleteFunc(before.GetSheetList(), func(name string) bool { return name == "__schema" }) {
				if _, err := before.GetRows(sheet); err == nil {
					equalTo(t, cellContents(t, path, sheet), cellContents(t, original, sheet))
					equalTo(t, cellContents(t, report, sheet), cellContents(t, original, sheet))
				}
			}
		})
	}
}

// cellContents gives the formula of each cell or, with none, what it shows.
func cellContents(t *testing.T, path, sheet string) map[string]string {
	file, contents := openXlsx(t, path), map[string]string{}
	rows, err := file.GetRows(sheet)
	noError(t, err)
	for r, cells := range rows {
		for c, shown := range cells {
			cell, _ := excelize.CoordinatesToCellName(c+1, r+1)
			if formula, _ := file.GetCellFormula(sheet, cell); formula+shown != "" {
				contents[cell] = cmp.Or(formula, shown)
			}
		}
	}
	return contents
}

func TestTargetOfMostlyEmptyCellsTakesLittleMemory(t *testing.T) {
	database := newDatabase(t, plants)
	path := exportAs(t, database, "out.xlsx")
	editXlsx(t, path, func(file *excelize.File) error {
		_, err := file.NewSheet("far")
		noError(t, err)
		stream, err := file.NewStreamWriter("far")
		noError(t, err)
		for line := range 700 {
			noError(t, stream.SetRow(fmt.Sprint("XFD", line+1), []any{1}))
		}
		return stream.Flush()
	})
	runSQL(t, database, "UPDATE plant SET stock = 0")
	equalTo(t, loadInto(t, database, path, mirror), "plant +0 ~3 -0")
}

func TestCSVTargetKeepsItsPunctuation(t *testing.T) {
	source := newDatabase(t, "CREATE TABLE t (id INTEGER PRIMARY KEY, price REAL); INSERT INTO t VALUES (1, -1.125)")
	for before, after := range map[string]string{
		"\ufeffid;price\r\n1;1.234,5\r\n2;2,125\r\n": "\ufeffid;price\r\n1;-1,1250\r\n2;2,125\r\n",
		"id;price\n1;1.5\n":                          "id;price\n1;-1.1250\n",
		"id,price\n1,\"1,5\"\n":                      "id,price\n1,\"-1,1250\"\n",
		"Prices\n\nid|price\n1|1.5\n":                "Prices\n\nid|price\n1|-1.125\n",
		"sep=^\nid^price\n1^1.5\n":                   "sep=^\nid^price\n1^-1.125\n",
	} {
		path := filepath.Join(t.TempDir(), "t.csv")
		putFile(t, path, before)
		equalTo(t, loadInto(t, source, path, schemasync.Options{NoSync: true}), "t +0 ~1 -0")
		equalTo(t, fileText(t, path), after)
		equalTo(t, loadInto(t, source, path, schemasync.Options{NoSync: true}), "")
	}
}
