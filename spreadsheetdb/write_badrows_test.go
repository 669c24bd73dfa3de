package spreadsheetdb_test

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/schemactl/schemactl/dialect/sqlite"
	"github.com/schemactl/schemactl/row"
	"github.com/schemactl/schemactl/schema"
	"github.com/schemactl/schemactl/spreadsheetdb"
	schemasync "github.com/schemactl/schemactl/sync"
)

// reportOn validates a workbook, and returns the report on it.
func reportOn(t *testing.T, path string) string {
	t.Helper()
	book, err := spreadsheetdb.Open(path, spreadsheetdb.Options{})
	noError(t, err)
	defer book.Close()
	scratch, err := sqlite.Memory()
	noError(t, err)
	defer scratch.Close()
	_, err = schemasync.Validate(t.Context(), book, scratch, schemasync.Options{})
	problems := new(row.Problems)
	report := filepath.Join(t.TempDir(), "report.xlsx")
	if !errors.As(err, &problems) {
		noError(t, err)
	}
	noError(t, spreadsheetdb.WriteReport(t.Context(), book, problems, report))
	return report
}

// markedCells lists the cells of a sheet that are both highlighted and explained.
func markedCells(t *testing.T, path, sheet string) (cells []string) {
	t.Helper()
	file := openXlsx(t, path)
	notes, err := file.GetComments(sheet)
	noError(t, err)
	for _, note := range notes {
		id, _ := file.GetCellStyle(sheet, note.Cell)
		paper := file.Styles.Fills.Fill[*file.Styles.CellXfs.Xf[id].FillID].PatternFill.FgColor
		highlighted := paper != nil && paper.RGB == "FFFFC7CE"
		equalTo(t, highlighted, strings.Contains(note.Paragraph[0].Text, "Problem: "))
		if highlighted {
			cells = append(cells, note.Cell)
		}
	}
	return cells
}

func TestReportMarksACopy(t *testing.T) {
	database := newDatabase(t, plants)
	xlsx := exportAs(t, database, "out.xlsx")
	folder := exportAs(t, database, "out")
	json := exportAs(t, database, "out.json")
	setCells(t, xlsx, "plant!C3", "many", "plant!B4", nil)
	replaceInFile(t, filepath.Join(folder, "plant.csv"), "20\n3,oak", "many\n3,")
	replaceInFile(t, json, `20},`, `"many"},`)
	replaceInFile(t, json, `"name": "oak", `, ``)
	for _, path := range []string{xlsx, folder, json} {
		report := reportOn(t, path)
		equalTo(t, markedCells(t, report, "plant"), []string{"C3", "B4"})
		equalTo(t, shownRows(t, report, "__problems"), []string{
			"cell|column|value|problem", `plant!C3|stock|many|"many" is not a bigint`, "plant!B4|name||a value is required",
		})
		file := openXlsx(t, report)
		_, link, _ := file.GetCellHyperLink("__problems", "A3")
		equalTo(t, []string{link, file.GetSheetName(file.GetActiveSheetIndex())}, []string{"'plant'!B4", "__problems"})

		setCells(t, report, "plant!C3", 21)
		equalTo(t, markedCells(t, reportOn(t, report), "plant"), []string{"B4"})
		setCells(t, report, "plant!B4", "oak")
		equalTo(t, loadInto(t, report, database, schemasync.Options{DryRun: true}), "plant +0 ~1 -0")
	}
}

func TestReportOnABrokenSchema(t *testing.T) {
	path := exportAs(t, newDatabase(t, plants), "out.xlsx")
	setCells(t, path, "__schema!C5", "txet")
	equalTo(t, len(markedCells(t, reportOn(t, path), "__schema")), 1)
}

func TestManyRejectsKeepTheirOrder(t *testing.T) {
	const count = 50_000
	path := filepath.Join(t.TempDir(), "rejects.csv")
	rejects, err := spreadsheetdb.NewRejects(t.Context(), path)
	noError(t, err)
	defer rejects.Close()
	want := []string{"id,__reason,__source"}
	for i := range int64(count) {
		place := row.Place{Sheet: "plant", Row: i + 2}
		values := []row.Value{row.NewInt(i)}
		noError(t, rejects.Add(schema.Name{Name: "plant"}, []string{"id"}, values, place, []row.Problem{{Message: "taken"}}))
		want = append(want, fmt.Sprintf("%d,taken,%s", i, place))
	}
	noError(t, rejects.Save(t.Context(), nil))
	saved, err := os.ReadFile(path)
	noError(t, err)
	equalTo(t, rejects.Len(), count)
	equalTo(t, strings.Split(strings.TrimSpace(strings.TrimPrefix(string(saved), "\uFEFF")), "\n"), want)
}
