package spreadsheetdb_test

import (
	"database/sql"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/xuri/excelize/v2"
	_ "modernc.org/sqlite"

	"github.com/schemactl/schemactl/internal/testdb"
	"github.com/schemactl/schemactl/location"
	"github.com/schemactl/schemactl/spreadsheetdb"
	schemasync "github.com/schemactl/schemactl/sync"
)

func noError(t *testing.T, errs ...error) {
	t.Helper()
	if err := errors.Join(errs...); err != nil {
		t.Fatal(err)
	}
}

func errorHas(t *testing.T, err error, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) {
			t.Fatalf("got error %v, want one with %q", err, part)
		}
	}
}

func equalTo[T any](t *testing.T, got, want T) {
	t.Helper()
	if difference := cmp.Diff(want, got); difference != "" {
		t.Fatalf("-want +got:\n%s", difference)
	}
}

// newDatabase returns a SQLite file that a script has filled.
func newDatabase(t *testing.T, script string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "db.sqlite")
	runSQL(t, path, script)
	return path
}

func openSQL(t *testing.T, address string) *sql.DB {
	t.Helper()
	open := testdb.Open
	if !strings.Contains(address, "://") {
		open = func(path string) (*sql.DB, error) { return sql.Open("sqlite", path+"?_pragma=synchronous(off)") }
	}
	db, err := open(address)
	noError(t, err)
	return db
}

func runSQL(t *testing.T, address, script string) {
	t.Helper()
	db := openSQL(t, address)
	defer db.Close()
	_, err := db.Exec(script)
	noError(t, err)
}

// querySQL reads past the product, and returns sorted rows as `a|b|NULL`.
func querySQL(t *testing.T, address, query string) []string {
	t.Helper()
	db := openSQL(t, address)
	defer db.Close()
	rows, err := db.Query(query)
	noError(t, err)
	defer rows.Close()
	columns, err := rows.Columns()
	noError(t, err)
	lines := []string{}
	for rows.Next() {
		cells, into, texts := make([]sql.NullString, len(columns)), make([]any, len(columns)), make([]string, len(columns))
		for i := range cells {
			into[i] = &cells[i]
		}
		noError(t, rows.Scan(into...))
		for i, cell := range cells {
			texts[i] = cell.String
			if !cell.Valid {
				texts[i] = "NULL"
			}
		}
		lines = append(lines, strings.Join(texts, "|"))
	}
	noError(t, rows.Err())
	slices.Sort(lines)
	return lines
}

func tryExport(t *testing.T, from, path string, options spreadsheetdb.ExportOptions) error {
	t.Helper()
	source, err := location.OpenSource(t.Context(), from, location.Options{})
	noError(t, err)
	defer source.Close()
	_, err = location.Export(t.Context(), source, path, location.ExportOptions{ExportOptions: options})
	return err
}

// exportAs writes a file of this name in a new folder.
func exportAs(t *testing.T, from, name string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	noError(t, tryExport(t, from, path, spreadsheetdb.ExportOptions{}))
	return path
}

func tryLoad(t *testing.T, from, to string, options schemasync.Options) (*schemasync.Result, error) {
	t.Helper()
	source, err := location.OpenSource(t.Context(), from, location.Options{})
	noError(t, err)
	defer source.Close()
	target, err := location.OpenTarget(t.Context(), to, location.Options{})
	noError(t, err)
	defer target.Close()
	return schemasync.Load(t.Context(), source, target, options)
}

// loadInto returns what the load changed: `orders +1 ~2 -0`, and the changes of schema.
func loadInto(t *testing.T, from, to string, options schemasync.Options) string {
	t.Helper()
	result, err := tryLoad(t, from, to, options)
	noError(t, err)
	var changes []string
	for _, change := range result.Plan.Changes {
		changes = append(changes, schemasync.Describe(change))
	}
	for _, table := range result.Tables {
		if table.Inserted+table.Updated+table.Deleted > 0 {
			changes = append(changes, fmt.Sprintf("%s +%d ~%d -%d", table.Name, table.Inserted, table.Updated, table.Deleted))
		}
	}
	return strings.Join(changes, "; ")
}

func openXlsx(t *testing.T, path string) *excelize.File {
	t.Helper()
	file, err := excelize.OpenFile(path)
	noError(t, err)
	t.Cleanup(func() { _ = file.Close() })
	return file
}

// editXlsx changes a workbook with another program than ours.
func editXlsx(t *testing.T, path string, edit func(*excelize.File) error) {
	t.Helper()
	file := openXlsx(t, path)
	noError(t, edit(file), file.Save())
}

// setCells takes `sheet!A1` and a value, in turns.
func setCells(t *testing.T, path string, pairs ...any) {
	t.Helper()
	editXlsx(t, path, func(file *excelize.File) (err error) {
		for pair := range slices.Chunk(pairs, 2) {
			sheet, cell, _ := strings.Cut(pair[0].(string), "!")
			err = errors.Join(err, file.SetCellValue(sheet, cell, pair[1]))
		}
		return err
	})
}

// shownRows returns a sheet as it is displayed, each row as `a|b`.
func shownRows(t *testing.T, path, sheet string) []string {
	t.Helper()
	rows, err := openXlsx(t, path).GetRows(sheet)
	noError(t, err)
	lines := make([]string, len(rows))
	for i, cells := range rows {
		lines[i] = strings.Join(cells, "|")
	}
	return lines
}

func fileText(t *testing.T, path string) string {
	t.Helper()
	data, err := os.ReadFile(path)
	noError(t, err)
	return string(data)
}

func replaceInFile(t *testing.T, path, old, new string) {
	t.Helper()
	text := fileText(t, path)
	if !strings.Contains(text, old) {
		t.Fatalf("%s lacks %q:\n%s", path, old, text)
	}
	noError(t, os.WriteFile(path, []byte(strings.Replace(text, old, new, 1)), 0o600))
}

func folderEntries(t *testing.T, path string) (names []string) {
	t.Helper()
	entries, err := os.ReadDir(path)
	noError(t, err)
	for _, entry := range entries {
		names = append(names, entry.Name())
	}
	return names
}

// resaveAll has LibreOffice open the workbooks, and save them in a format.
func resaveAll(t *testing.T, format string, paths ...string) []string {
	t.Helper()
	program, folder := testdb.Program(t, "soffice", "libreoffice"), t.TempDir()
	arguments := []string{"-env:UserInstallation=file://" + filepath.ToSlash(filepath.Join(folder, "profile")),
		"--headless", "--convert-to", format, "--outdir", folder}
	if output, err := exec.CommandContext(t.Context(), program, append(arguments, paths...)...).CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, output)
	}
	saved := make([]string, len(paths))
	for i, path := range paths {
		saved[i] = filepath.Join(folder, strings.TrimSuffix(filepath.Base(path), ".xlsx")+"."+format)
	}
	return saved
}
