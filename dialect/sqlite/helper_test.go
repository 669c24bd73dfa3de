package sqlite_test

import (
	"bytes"
	"database/sql"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/schemactl/schemactl/dialect"
	"github.com/schemactl/schemactl/dialect/sqlite"
	"github.com/schemactl/schemactl/internal/testdb"
	schemasync "github.com/schemactl/schemactl/sync"
)

// file is a database that a test fills and judges through the plain driver.
type file struct {
	*sqlite.DB
	t    *testing.T
	path string
}

// newFile runs the SQL in a new file. With none, the file is left missing.
func newFile(t *testing.T, script ...string) file {
	t.Helper()
	return openFile(t, filepath.Join(t.TempDir(), "test.sqlite"), script...)
}

func openFile(t *testing.T, path string, script ...string) file {
	t.Helper()
	db, err := sqlite.Open(path)
	must(t, err)
	f := file{db, t, path}
	for _, statements := range script {
		f.exec(statements)
	}
	return f
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantError(t *testing.T, err error, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) {
			t.Fatalf("got error %v, want one with %q", err, part)
		}
	}
}

func (f file) plain() *sql.DB {
	db, err := sql.Open("sqlite", f.path+"?_pragma=synchronous(off)")
	must(f.t, err)
	db.SetMaxOpenConns(1)
	return db
}

func (f file) try(statements string) error {
	db := f.plain()
	defer db.Close()
	_, err := db.Exec(statements)
	return err
}

func (f file) exec(statements string) {
	f.t.Helper()
	must(f.t, f.try(statements))
}

type querier interface {
	Query(query string, args ...any) (*sql.Rows, error)
}

// selectRows gives each row as its values between bars.
func selectRows(t *testing.T, db querier, query string) (lines []string) {
	t.Helper()
	rows, err := db.Query(query)
	must(t, err)
	defer rows.Close()
	columns, err := rows.Columns()
	must(t, err)
	for rows.Next() {
		cells := make([]string, len(columns))
		targets := make([]any, len(columns))
		for i := range targets {
			targets[i] = new(sql.NullString)
		}
		must(t, rows.Scan(targets...))
		for i, target := range targets {
			cells[i] = "NULL"
			if target.(*sql.NullString).Valid {
				cells[i] = target.(*sql.NullString).String
			}
		}
		lines = append(lines, strings.Join(cells, "|"))
	}
	must(t, rows.Err())
	return lines
}

func (f file) query(query string) []string {
	f.t.Helper()
	db := f.plain()
	defer db.Close()
	return selectRows(f.t, db, query)
}

func (f file) want(query string, rows ...string) {
	f.t.Helper()
	if got := f.query(query); !slices.Equal(got, rows) {
		f.t.Errorf("%s\n got %q\nwant %q", query, got, rows)
	}
}

// catalog is what the engine says of the schema, the order of columns aside.
func (f file) catalog() []string {
	f.t.Helper()
	const tables = ` FROM pragma_table_list t, `
	const own = ` WHERE t.schema = 'main' AND t.type = 'table' AND t.name NOT LIKE 'sqlite_%'`
	return f.query(`
		SELECT 'table ' || name || ' ' || type || ' ' || wr || strict FROM pragma_table_list
			WHERE schema = 'main' AND name NOT LIKE 'sqlite_%'
		UNION ALL SELECT 'column ' || t.name || '.' || c.name || ' ' || c.type || ' ' ||
			c."notnull" || c.pk || c.hidden || ' ' || ifnull(c.dflt_value, '-')` +
		tables + `pragma_table_xinfo(t.name) c` + own + `
		UNION ALL SELECT 'index ' || t.name || ' ' || iif(i.origin = 'c', i.name, i.origin) || ' ' || i."unique" || i.partial || ' ' ||
			(SELECT group_concat(ifnull(name, 'expression') || ' ' || upper(coll) || desc) FROM pragma_index_xinfo(i.name) WHERE key)` +
		tables + `pragma_index_list(t.name) i` + own + `
		UNION ALL SELECT 'key ' || t.name || ' ' || k.seq || k."from" || ' ' || k."table" || ' ' ||
			coalesce(k."to", (SELECT name FROM pragma_table_info(k."table") WHERE pk = k.seq + 1), '-') || ' ' ||
				k.on_update || ' ' || k.on_delete` +
		tables + `pragma_foreign_key_list(t.name) k` + own + `
		UNION ALL SELECT replace(sql, '"', '') FROM sqlite_master WHERE type IN ('view', 'trigger') OR sql LIKE 'CREATE VIRTUAL%'
		UNION ALL SELECT 'words ' || name || ' ' || word || ' ' || ((length(sql) - length(replace(upper(sql), word, ''))) / length(word))
			FROM sqlite_master, (SELECT value AS word FROM json_each('["CHECK","NOCASE","RTRIM","AUTOINCREMENT","DEFERRED","ON CONFLICT"]'))
			WHERE type = 'table' AND instr(upper(sql), word)
		ORDER BY 1`)
}

func (f file) wantCatalog(like file) {
	f.t.Helper()
	if diff := cmp.Diff(like.catalog(), f.catalog()); diff != "" {
		f.t.Errorf("the catalog differs from a fresh create (-want +got):\n%s", diff)
	}
	f.want("PRAGMA integrity_check", "ok")
}

// contents is every stored value with its type, and the text of the schema.
func (f file) contents() []string {
	f.t.Helper()
	return append(f.query("SELECT sql FROM sqlite_master ORDER BY name"), f.values()...)
}

func (f file) values() (all []string) {
	f.t.Helper()
	for _, table := range f.query(`SELECT name FROM pragma_table_list WHERE schema = 'main' AND type IN ('table', 'virtual')
		AND name NOT IN ('sqlite_schema', 'sqlite_stat1', 'sqlite_stat4') ORDER BY 1`) {
		columns := f.query(fmt.Sprintf(`SELECT group_concat(printf('typeof("%%w") || hex("%%w") || quote("%%w")', name, name, name), ' || ')
			FROM (SELECT name FROM pragma_table_info('%s') ORDER BY name)`, strings.ReplaceAll(table, "'", "''")))
		all = append(all, table)
		all = append(all, f.query(fmt.Sprintf(`SELECT %s FROM "%s" ORDER BY 1`, columns[0], strings.ReplaceAll(table, `"`, `""`)))...)
	}
	return all
}

func (f file) wantValues(like file) {
	f.t.Helper()
	if diff := cmp.Diff(like.values(), f.values()); diff != "" {
		f.t.Errorf("the values differ (-want +got):\n%s", diff)
	}
}

// unchangedBy fails the test if do alters the schema or a value.
func (f file) unchangedBy(do func()) {
	f.t.Helper()
	before := f.contents()
	do()
	if diff := cmp.Diff(before, f.contents()); diff != "" {
		f.t.Errorf("the database changed:\n%s", diff)
	}
}

func (f file) plan(source dialect.Source, options schemasync.Options) *schemasync.Plan {
	f.t.Helper()
	plan, err := schemasync.Diff(f.t.Context(), source, f, options)
	must(f.t, err)
	return plan
}

func (f file) wantInSync(source dialect.Source, options schemasync.Options) {
	f.t.Helper()
	if plan := f.plan(source, options); len(plan.Statements) > 0 {
		f.t.Errorf("the second plan is not empty: %v\n%s", plan.Changes, sqlite.Offline().Script(plan.Statements))
	}
}

func (f file) sync(source dialect.Source, options schemasync.Options) error {
	f.t.Helper()
	_, err := schemasync.Sync(f.t.Context(), source, f, options)
	if err == nil {
		f.wantInSync(source, options)
	}
	return err
}

func (f file) load(source dialect.Source, options schemasync.Options) (total dialect.Counts, err error) {
	result, err := schemasync.Load(f.t.Context(), source, f, options)
	if err != nil {
		return total, err
	}
	for _, table := range result.Tables {
		total.Inserted += table.Inserted
		total.Updated += table.Updated
		total.Unchanged += table.Unchanged
		total.Deleted += table.Deleted
	}
	return total, nil
}

// wantLoad loads, and compares the counts of inserted, updated, unchanged and deleted rows.
func (f file) wantLoad(source dialect.Source, options schemasync.Options, want ...int64) {
	f.t.Helper()
	for _, options.DryRun = range []bool{true, false} {
		got, err := f.load(source, options)
		must(f.t, err)
		if counts := []int64{got.Inserted, got.Updated, got.Unchanged, got.Deleted}; !slices.Equal(counts, want) {
			f.t.Errorf("dry run %v: got counts %v, want %v", options.DryRun, counts, want)
		}
	}
}

// shell gives a script to the sqlite3 shell, which goes on after an error.
func (f file) shell(script string) (string, error) {
	f.t.Helper()
	command := exec.Command(testdb.Program(f.t, "sqlite3"), "-init", os.DevNull, "-cmd", "PRAGMA synchronous = OFF", f.path)
	command.Stdin = strings.NewReader(script)
	var output bytes.Buffer
	command.Stdout = &output
	command.Stderr = &output
	err := command.Run()
	return output.String(), err
}

func (f file) mustShell(script string) string {
	f.t.Helper()
	output, err := f.shell(script)
	if err != nil {
		f.t.Fatalf("%v: %s\n%s", err, output, script)
	}
	return output
}

func (f file) neighbours() (names []string) {
	entries, err := os.ReadDir(filepath.Dir(f.path))
	must(f.t, err)
	for _, entry := range entries {
		names = append(names, entry.Name())
	}
	return names
}

var prune = schemasync.Options{Prune: true}
