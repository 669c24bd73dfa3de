package changes_test

import (
	"database/sql"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/schemactl/schemactl/changes"
	"github.com/schemactl/schemactl/internal/testdb"
	"github.com/schemactl/schemactl/location"
	schemasync "github.com/schemactl/schemactl/sync"
)

// database has the plain driver as its application and its judge.
type database struct {
	*testing.T
	url string
	db  *sql.DB
}

// eachEngine gives a test the way to make databases from a script. BYTES and MOMENT in it stand for the engine's types.
func eachEngine(t *testing.T, test func(t *testing.T, create func(script string) database)) {
	t.Parallel()
	run := func(t *testing.T, types *strings.Replacer, open func() (string, *sql.DB)) {
		test(t, func(script string) database {
			d := database{T: t}
			d.url, d.db = open()
			d.exec(types.Replace(script))
			return d
		})
	}
	usual := strings.NewReplacer("BYTES", "blob", "MOMENT", "datetime(6)")
	t.Run("sqlite", func(t *testing.T) {
		run(t, usual, func() (string, *sql.DB) {
			path := filepath.Join(t.TempDir(), "test.sqlite")
			db, err := sql.Open("sqlite", path)
			must(t, err)
			t.Cleanup(func() { must(t, db.Close()) })
			return path, db
		})
	})
	testdb.Each(t, func(t *testing.T, server *testdb.Server) {
		types := usual
		if server.Engine == testdb.Postgres {
			types = strings.NewReplacer("BYTES", "bytea", "MOMENT", "timestamp")
		}
		run(t, types, func() (string, *sql.DB) {
			url := server.Database(t)
			return url, testdb.SQL(t, url)
		})
	})
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func (d database) exec(script string) {
	d.Helper()
	_, err := d.db.Exec(script)
	must(d.T, err)
}

// dump returns the rows of tables, sorted.
func (d database) dump(tables ...string) []string {
	var lines []string
	for _, table := range tables {
		lines = append(lines, d.rows("SELECT * FROM "+table)...)
	}
	slices.Sort(lines)
	return lines
}

func (d database) rows(query string) (lines []string) {
	d.Helper()
	rows, err := d.db.Query(query)
	must(d.T, err)
	defer rows.Close()
	names, err := rows.Columns()
	must(d.T, err)
	for rows.Next() {
		cells, targets := make([]sql.NullString, len(names)), make([]any, len(names))
		for i := range cells {
			targets[i] = &cells[i]
		}
		must(d.T, rows.Scan(targets...))
		var texts []string
		for _, cell := range cells {
			if !cell.Valid {
				cell.String = "NULL"
			}
			texts = append(texts, cell.String)
		}
		lines = append(lines, strings.Join(texts, " "))
	}
	must(d.T, rows.Err())
	return lines
}

// logged runs an operation with a file of changes, and returns the file's path.
func (d database) logged(options schemasync.Options, do func(schemasync.Options) error) string {
	d.Helper()
	path := filepath.Join(d.TempDir(), "changes.jsonl")
	file, err := changes.Create(path)
	must(d.T, err)
	defer file.Close()
	options.Log = file
	must(d.T, do(options))
	return path
}

func (d database) load(from string, options schemasync.Options) error {
	source, err := location.OpenSource(d.Context(), from, location.Options{})
	must(d.T, err)
	defer source.Close()
	target, err := location.OpenTarget(d.Context(), d.url, location.Options{})
	must(d.T, err)
	defer target.Close()
	_, err = schemasync.Load(d.Context(), source, target, options)
	return err
}

func (d database) compare(from string, options schemasync.Options) (*schemasync.Comparison, error) {
	source, err := location.OpenSource(d.Context(), from, location.Options{})
	must(d.T, err)
	defer source.Close()
	target, err := location.OpenSource(d.Context(), d.url, location.Options{})
	must(d.T, err)
	defer target.Close()
	return schemasync.Compare(d.Context(), source, target, options)
}

func (d database) undo(path string) error {
	target, err := location.OpenTarget(d.Context(), d.url, location.Options{})
	must(d.T, err)
	defer target.Close()
	_, err = changes.Undo(d.Context(), path, target, schemasync.Options{})
	return err
}

func same(t *testing.T, what string, got, want []string) {
	t.Helper()
	for i := range max(len(got), len(want)) {
		if i >= len(got) || i >= len(want) || got[i] != want[i] {
			t.Fatalf("%s: from line %d, got %s, want %s", what, i, firstOf(got[i:]), firstOf(want[i:]))
		}
	}
}

func firstOf(lines []string) string { return fmt.Sprintf("%q", lines[:min(len(lines), 3)]) }
