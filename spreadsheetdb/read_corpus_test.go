package spreadsheetdb_test

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/schemactl/schemactl/internal/testdb"
	"github.com/schemactl/schemactl/spreadsheetdb"
	schemasync "github.com/schemactl/schemactl/sync"
)

// Each of readxl's workbooks gives a value that it is there to test, or is
// refused for its true cause. The xlsx package checks all their cells.
func TestReadxlCorpus(t *testing.T) {
	folder := filepath.Join(testdb.Corpus(t), "readxl")
	refused := map[string]string{
		"color-date-xlsx": "holds values, not column names", "dates-1900-LibreOffice": "holds values, not column names",
		"missing-first-column": "holds values, not column names", "dates-leap-year-1900-xlsx": "1900-02-29",
		"types": `"#N/A" is a formula error`,
	}
	holds := map[string]string{
		"names-need-repair-xlsx": "(a b bigint, a b_2 text, column_c text, ", "richtext-coloured": "(abcd text, abcd_2 text, ",
		"unnamed-duplicated-columns": "(column_a bigint, var2 text, column_c float, var2_2 text)",
		"big-texty-numbers-xlsx":     `"2147483648" "2147483648"`, "currency-formats-xlsx": "0.5 0.5 0.5",
		"datetime-rounding": "2016-03-23 09:50:00 2016-03-23 09:50:00",
		"empty-sheets":      "skipped: empty", "missing-v-node-xlsx": " 1 2 3", "new_line_errors": `\"_x000D_\"`,
		"skipping":         "two_occupied_rows(var1 text, var2 text)",
		"texty-dates-xlsx": "1985-03-11 13:23:32", "whitespace-xlsx": `" <-space" | "space-> "`, "sheet-xml-lookup": `Africa(country text`,
	}
	paths, _ := filepath.Glob(filepath.Join(folder, "*.xlsx"))
	if len(paths) < len(refused)+len(holds) {
		t.Fatalf("only %d workbooks in %s", len(paths), folder)
	}
	for _, path := range paths {
		name := strings.TrimSuffix(filepath.Base(path), ".xlsx")
		got, err := readPath(t, path, spreadsheetdb.Options{}, nil)
		if cause := refused[name]; (err != nil) != (cause != "") || err != nil && !strings.Contains(err.Error(), cause) ||
			!strings.Contains(got, holds[name]) {
			t.Errorf("%s: got %.300s\nerror: %v", name, got, err)
		}
	}
	for name, want := range map[string]string{"dates-1900-LibreOffice": ") 2000-01-01 2000-01-01 2000-01-01",
		"color-date-xlsx": "(column_a bigint) 0 | 0"} {
		if got, err := readPath(t, filepath.Join(folder, name+".xlsx"), spreadsheetdb.Options{NoHeader: true}, nil); err != nil ||
			!strings.Contains(got, want) {
			t.Errorf("%s with no header: got %s\nerror: %v", name, got, err)
		}
	}
}

func TestDerafuCorpus(t *testing.T) {
	folder := filepath.Join(testdb.Corpus(t), "derafu")
	declaration, err := spreadsheetdb.Open(filepath.Join(folder, "spreadsheet-schema.yaml"), spreadsheetdb.Options{})
	if err != nil {
		t.Fatal(err)
	}
	defer declaration.Close()
	declared, err := declaration.Inspect(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	keys := 0
	for _, table := range declared.Tables {
		keys += len(table.ForeignKeys)
	}
	if len(declared.Tables) != 7 || keys != 8 {
		t.Errorf("%d tables and %d foreign keys, want 7 and 8", len(declared.Tables), keys)
	}
	data := filepath.Join(folder, "spreadsheet-data.xlsx")
	inferred, err := readPath(t, data, spreadsheetdb.Options{}, nil)
	if rows := strings.Count(inferred, " | ") + 7; err != nil || rows != 133 ||
		!strings.Contains(inferred, "item(*id uuid, name text, description text, unit_price float") {
		t.Errorf("%d rows, error %v: %.200s", rows, err, inferred)
	}
	if typed, err := readPath(t, data, spreadsheetdb.Options{}, declared); err != nil || !strings.Contains(typed, " 2021-06-07 ") {
		t.Errorf("the serial 44354 was not read as a date; error %v", err)
	}
}

func TestDerafuOrphansLeaveNoFile(t *testing.T) {
	folder, target := filepath.Join(testdb.Corpus(t), "derafu"), t.TempDir()
	declaration, err := spreadsheetdb.Open(filepath.Join(folder, "spreadsheet-schema.yaml"), spreadsheetdb.Options{})
	noError(t, err)
	defer declaration.Close()
	data, database := filepath.Join(folder, "spreadsheet-data.xlsx"), filepath.Join(target, "db.sqlite")
	_, err = tryLoad(t, data, database, schemasync.Options{Schema: declaration})
	errorHas(t, err, "item!E2 (parent_item_id): no row in item", "item!E16")
	equalTo(t, strings.Count(err.Error(), "(parent_item_id): no row in item"), 14)
	equalTo(t, folderEntries(t, target), nil)

	loadInto(t, data, database, schemasync.Options{})
	equalTo(t, querySQL(t, database, "SELECT count(*) FROM invoice_line"), []string{"50"})
}
