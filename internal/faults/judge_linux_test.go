package faults

import (
	"database/sql"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/xuri/excelize/v2"
	_ "modernc.org/sqlite"

	"github.com/schemactl/schemactl/internal/testdb"
)

// A state is all that a target holds: each table as CSV and, under names that
// start with two underscores, its schema and counters. None of the product's
// code has a part in reading it.
type state map[string]string

func (s state) tables() map[string]string {
	tables := map[string]string{}
	for name, text := range s {
		if !strings.HasPrefix(name, "__") {
			tables[name] = text
		}
	}
	return tables
}

func isMissing(path string) bool {
	_, err := os.Stat(path)
	return errors.Is(err, fs.ErrNotExist)
}

func readFolder(t *testing.T, path string) state {
	s := state{}
	if isMissing(path) {
		return nil
	}
	files, err := filepath.Glob(filepath.Join(path, "*.csv"))
	must(t, err)
	for _, file := range files {
		text, err := os.ReadFile(file)
		must(t, err)
		s[strings.TrimSuffix(filepath.Base(file), ".csv")] = string(text)
	}
	return s
}

func readSpreadsheet(t *testing.T, path string) state {
	if isMissing(path) {
		return nil
	}
	book, err := excelize.OpenFile(path)
	must(t, err)
	defer book.Close()
	s := state{}
	for _, sheet := range book.GetSheetList() {
		lines, err := book.GetRows(sheet, excelize.Options{RawCellValue: true})
		must(t, err)
		var text strings.Builder
		for _, cells := range lines {
			text.WriteString(strings.Join(cells, ",") + "\n")
		}
		s[sheet] = text.String()
	}
	return s
}

// readSQLite reads a copy, so that it is the next run that meets a hot journal.
func readSQLite(t *testing.T, path string) state {
	if isMissing(path) {
		return nil
	}
	folder := t.TempDir()
	defer os.RemoveAll(folder)
	must(t, os.CopyFS(folder, os.DirFS(filepath.Dir(path))))
	db, err := sql.Open("sqlite", filepath.Join(folder, filepath.Base(path)))
	must(t, err)
	defer db.Close()
	return readDatabase(t, db, "SELECT name FROM sqlite_master WHERE type = 'table' AND name NOT LIKE 'sqlite%'",
		"PRAGMA integrity_check", "PRAGMA foreign_key_check",
		"SELECT name, sql FROM sqlite_master ORDER BY 1", "SELECT * FROM sqlite_sequence ORDER BY 1")
}

func readServer(t *testing.T, engine testdb.Engine, url string) state {
	db, err := testdb.Open(url)
	must(t, err)
	defer db.Close()
	db.SetMaxOpenConns(1)
	if engine == testdb.Postgres {
		awaitNone(t, db, `SELECT pid FROM pg_stat_activity
			WHERE datname = current_database() AND backend_type = 'client backend' AND pid <> pg_backend_pid()`)
		return readDatabase(t, db, "SELECT tablename FROM pg_tables WHERE schemaname = 'public'",
			`SELECT table_name, column_name, data_type, character_maximum_length, is_nullable, is_identity, column_default,
					format('(%s,%s)', numeric_precision, numeric_scale)
				FROM information_schema.columns WHERE table_schema = 'public' ORDER BY 1, 2`,
			"SELECT indexdef FROM pg_indexes WHERE schemaname = 'public' ORDER BY 1",
			"SELECT conname, pg_get_constraintdef(oid) FROM pg_constraint WHERE connamespace = 'public'::regnamespace ORDER BY 1",
			"SELECT sequencename, pg_sequence_last_value(sequencename::regclass) FROM pg_sequences ORDER BY 1")
	}
	awaitNone(t, db, "SELECT id FROM information_schema.processlist WHERE db = database() AND id <> connection_id()")
	return readDatabase(t, db, "SHOW TABLES",
		`SELECT table_name, column_name, column_type, is_nullable, column_default, extra
			FROM information_schema.columns WHERE table_schema = database() ORDER BY 1, 2`,
		`SELECT table_name, index_name, non_unique, column_name
			FROM information_schema.statistics WHERE table_schema = database() ORDER BY 1, 2, 4`,
		`SELECT constraint_name, referenced_table_name
			FROM information_schema.referential_constraints WHERE constraint_schema = database() ORDER BY 1`)
}

// awaitNone waits for the sessions of a run to end, since one may still be committing.
func awaitNone(t *testing.T, db *sql.DB, sessions string) {
	for deadline := time.Now().Add(2 * time.Minute); len(query(t, db, sessions)) > 1; time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("a session outlives its run")
		}
	}
}

func readDatabase(t *testing.T, db *sql.DB, tables string, catalog ...string) state {
	s := state{}
	for _, table := range query(t, db, tables)[1:] {
		s[table] = strings.Join(query(t, db, "SELECT * FROM "+table+" ORDER BY 1"), "\n") + "\n"
	}
	var lines []string
	for _, statement := range catalog {
		lines = slices.Concat(lines, query(t, db, statement))
	}
	s["__catalog"] = strings.Join(lines, "\n")
	return s
}

// query returns a header, and a line for each row.
func query(t *testing.T, db *sql.DB, statement string) []string {
	result, err := db.Query(statement)
	must(t, err)
	defer result.Close()
	cells, err := result.Columns()
	must(t, err)
	lines := []string{strings.Join(cells, ",")}
	values := make([]any, len(cells))
	for i := range values {
		values[i] = new(sql.NullString)
	}
	for result.Next() {
		must(t, result.Scan(values...))
		for i, value := range values {
			cells[i] = value.(*sql.NullString).String
		}
		lines = append(lines, strings.Join(cells, ","))
	}
	must(t, result.Err())
	return lines
}
