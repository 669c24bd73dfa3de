package spreadsheetdb_test

import (
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/xuri/excelize/v2"

	"github.com/schemactl/schemactl/row"
	"github.com/schemactl/schemactl/schema"
	"github.com/schemactl/schemactl/spreadsheetdb"
)

// formulaBook has formulas with no results in column A of the sheet t, and what they read on the sheet d.
func formulaBook(t *testing.T, formulas []string) string {
	t.Helper()
	path, file := filepath.Join(t.TempDir(), "t.xlsx"), excelize.NewFile()
	_, err := file.NewSheet("d")
	noError(t, err, file.SetSheetName("Sheet1", "t"), file.SetSheetRow("t", "A1", &[]any{"v", "n"}))
	for i, values := range [][]any{{20437, 7, "fern"}, {0.1, 4.35, "Moss "}, {-2.5, nil, "5"}, {1.15, 0, true}, {0.2, 2.675, "é"}} {
		noError(t, file.SetSheetRow("d", fmt.Sprint("A", i+1), &values))
	}
	for i, formula := range formulas {
		noError(t, file.SetCellFormula("t", fmt.Sprint("A", i+2), formula), file.SetCellValue("t", fmt.Sprint("B", i+2), i))
	}
	noError(t, file.SaveAs(path), file.Close())
	return path
}

// results returns what each formula gives: its value to 15 digits, an error such as #N/A, or "?" for a bad cell.
func results(t *testing.T, path string) (shown []string) {
	t.Helper()
	book, err := spreadsheetdb.Open(path, spreadsheetdb.Options{})
	noError(t, err)
	defer book.Close()
	contents, err := book.Rows(t.Context(), declaredTable(t, "v text, n int"))
	noError(t, err)
	rows, err := contents.Tables[schema.Name{Name: "t"}].Open(t.Context())
	noError(t, err)
	noError(t, row.Each(rows, func(batch *row.Batch) error {
		for i := range batch.Len() {
			switch v := batch.Row(i)[0]; {
			case v.Kind() == row.Invalid && strings.HasPrefix(v.String(), "="):
				shown = append(shown, "?")
			case v.Kind() == row.Bool: // LibreOffice saves one that it has not formatted as a number
				shown = append(shown, fmt.Sprint(v.Int()))
			case v.Kind() >= row.Int && v.Kind() <= row.Decimal:
				shown = append(shown, strconv.FormatFloat(v.Float(), 'g', 15, 64))
			default:
				shown = append(shown, v.String())
			}
		}
		return nil
	}))
	return shown
}

var knownFormulas = [][2]string{
	{`"sku_"&d!A1*100+d!B1`, "sku_2043707"}, {`CONCATENATE(d!A1*1000,"x")`, "20437000x"}, {"ROUND(d!B5,2)", "2.68"},
	{"ROUND(-2.5,0)", "-3"}, {"ROUNDUP(0.001,0)", "1"}, {"INT(d!A3)", "-3"}, {"SUM(d!A1:B2,1)", "20449.45"}, {"-2*50%", "-1"},
	{`IF(d!B3=0,UPPER(d!C1),1/0)`, "FERN"}, {"1/d!B4", "#DIV/0!"}, {`IFERROR(VLOOKUP(9,d!A:C,3,FALSE),"none")`, "none"},
	{"VLOOKUP(-2.5,d!A1:C3,3,0)", "5"}, {"A3&LEN(TRIM(d!C2))", "20437000x4"},
	// Programs or languages disagree on these.
	{"ROUNDDOWN(5.8-5,1)", "?"}, {"ROUNDDOWN(4.35*100,0)", "?"}, {"ROUNDUP(0.1*3,1)", "?"}, {"INT(1.15*100)", "?"},
	{"0.1+0.2=0.3", "?"}, {"0.1+0.2-0.3", "?"}, {`d!A2&""`, "?"}, {"d!C3+1", "?"}, {`d!C1="FERN"`, "?"}, {"NOW()", "?"}, {"2^2", "?"},
}

func TestFormulasAreExactOrBadCells(t *testing.T) {
	var formulas, want []string
	for _, known := range knownFormulas {
		formulas = append(formulas, known[0])
		want = append(want, known[1])
	}
	circular := fmt.Sprintf("A%d+1", len(formulas)+2)
	equalTo(t, results(t, formulaBook(t, append(formulas, circular))), append(want, "?"))
}

func randomFormula(random *rand.Rand, depth int) string {
	pick := func(choices string) string {
		all := strings.Fields(choices)
		return all[random.IntN(len(all))]
	}
	if depth == 0 {
		return pick(`d!A1 d!A2 d!A3 d!A4 d!A5 d!B1 d!B2 d!B3 d!B4 d!B5 d!C1 d!C2 d!C3 d!C4 d!C5 3 100 0.3 5.8 0 1 "" "a" TRUE`)
	}
	formula := pick(`(#+#) (#-#) #*# #/# #+#*# -# #% (#&#) (#=#) (#<#) (#>=#) (#<>#) ROUND(#,1) ROUND(#,-1) ROUNDUP(#,1) ROUNDDOWN(#,2)
		INT(#) ABS(#) IF(#,#,#) IF(#,#) IFERROR(#,#) AND(#,#) OR(#,#) NOT(#) SUM(#,@) MIN(@) MAX(@,#) AVERAGE(@) COUNT(@) COUNTA(@)
		LEN(#) TRIM(#) LOWER(#) LEFT(#,2) RIGHT(#) VLOOKUP(#,d!A1:C5,2,0) VLOOKUP(#,d!C1:C2,1,0)`)
	for strings.Contains(formula, "@") {
		formula = strings.Replace(formula, "@", pick("d!A1:B5 d!A2:A5 d!B:B d!A1:C3 d!C1:C2 d!A4:C4"), 1)
	}
	parts := strings.Split(formula, "#")
	for i := range parts[1:] {
		parts[i] += randomFormula(random, random.IntN(depth))
	}
	return strings.Join(parts, "")
}

func TestFormulasAgreeWithLibreOffice(t *testing.T) {
	t.Parallel()
	random := rand.New(rand.NewPCG(1, 2))
	var formulas []string
	for _, known := range knownFormulas {
		formulas = append(formulas, known[0])
	}
	for range 3000 {
		formulas = append(formulas, randomFormula(random, 3))
	}
	path := formulaBook(t, formulas)
	ours, theirs := results(t, path), results(t, resaveAll(t, "xlsx", path)[0])
	calculated := 0
	for i, got := range ours {
		if got == "?" {
			continue
		}
		calculated++
		if got != theirs[i] && (got != "0" || theirs[i] != "-0") {
			t.Errorf("=%s gives %q, and in LibreOffice %q", formulas[i], got, theirs[i])
		}
	}
	if calculated < len(formulas)/3 {
		t.Errorf("only %d of %d formulas were calculated", calculated, len(formulas))
	}
}
