package stored

import (
	"database/sql"
	"flag"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	_ "modernc.org/sqlite"

	"github.com/schemactl/schemactl/command"
	"github.com/schemactl/schemactl/internal/testdb"
)

const version1 = "../../testdata/version1"

var binary = flag.String("binary", "", "the absolute path of a schemactl to test, instead of this checkout's")

// asCommand is set where the test binary is to be the command.
const asCommand = "SCHEMACTL_STORED_COMMAND"

func TestMain(m *testing.M) {
	if os.Getenv(asCommand) != "" {
		os.Exit(new(command.App).Main())
	}
	os.Exit(m.Run())
}

// A desk is a copy of one folder of stored files, in which the command runs.
type desk struct {
	*testing.T
	dir string
	// server is nil for SQLite.
	server *testdb.Server
}

func newDesk(t *testing.T, folder string) desk {
	d := desk{T: t, dir: t.TempDir()}
	d.must(os.CopyFS(d.dir, os.DirFS(filepath.Join(version1, folder))))
	return d
}

// eachEngine runs a test on SQLite, and on each server whose version has a folder.
func eachEngine(t *testing.T, test func(desk)) {
	t.Run("sqlite", func(t *testing.T) { test(newDesk(t, "sqlite")) })
	testdb.Each(t, func(t *testing.T, server *testdb.Server) {
		if _, err := os.Stat(filepath.Join(version1, server.Name)); err != nil {
			t.Skip("no files were stored from this version")
		}
		t.Parallel()
		d := newDesk(t, server.Name)
		d.server = server
		test(d)
	})
}

func (d desk) must(err error) {
	d.Helper()
	if err != nil {
		d.Fatal(err)
	}
}

func (d desk) path(name string) string { return filepath.Join(d.dir, name) }

func (d desk) read(name string) string {
	d.Helper()
	text, err := os.ReadFile(d.path(name))
	d.must(err)
	return string(text)
}

// try runs the command, and returns its exit code and all that it printed.
func (d desk) try(args ...string) (int, string) {
	d.Helper()
	program, err := os.Executable()
	d.must(err)
	if *binary != "" {
		program = *binary
	}
	cmd := exec.Command(program, args...)
	cmd.Dir = d.dir
	cmd.Env = append(os.Environ(), asCommand+"=1", "GORACE=atexit_sleep_ms=0")
	output, err := cmd.CombinedOutput()
	if cmd.ProcessState == nil {
		d.Fatal(err)
	}
	return cmd.ProcessState.ExitCode(), string(output)
}

func (d desk) run(args ...string) {
	d.Helper()
	if code, output := d.try(args...); code != 0 {
		d.Fatalf("%s %s: exit %d\n%s", args[0], args[1], code, output)
	}
}

// database makes a database from the desk's scripts, and returns its location.
func (d desk) database(scripts ...string) string {
	d.Helper()
	location := filepath.Join(d.TempDir(), "nursery.sqlite")
	if d.server != nil {
		location = d.server.Database(d.T)
	}
	for _, script := range scripts {
		d.exec(location, d.read(script))
	}
	return location
}

func (d desk) open(location string) *sql.DB {
	d.Helper()
	open := testdb.Open
	if d.server == nil {
		open = func(path string) (*sql.DB, error) { return sql.Open("sqlite", path) }
	}
	db, err := open(location)
	d.must(err)
	return db
}

func (d desk) exec(location, script string) {
	d.Helper()
	db := d.open(location)
	defer db.Close()
	_, err := db.Exec(script)
	d.must(err)
}

// query returns the values of a query's one column.
func (d desk) query(location, query string) (values []string) {
	d.Helper()
	db := d.open(location)
	defer db.Close()
	rows, err := db.Query(query)
	d.must(err)
	defer rows.Close()
	for rows.Next() {
		var value string
		d.must(rows.Scan(&value))
		values = append(values, value)
	}
	d.must(rows.Err())
	return values
}

func (d desk) expect(location, query string, want ...string) {
	d.Helper()
	d.same(query, want, d.query(location, query))
}

func (d desk) same(what string, want, got []string) {
	d.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		d.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

// incidental is what differs between the dumps of two equal databases: comments, the
// settings and the punctuation of the session that made an object, and MySQL's counters.
var incidental = regexp.MustCompile(`(?m)^(--|\\|/\*!5000\d SET ).*| AUTO_INCREMENT=\d+|\b_(ascii|utf8mb4)\b|,$|[;\x60]`)

// schemaOf returns the engine's own account of a schema, as sorted lines.
func (d desk) schemaOf(location string) []string {
	d.Helper()
	switch {
	case d.server == nil:
		return d.query(location, sqliteCatalog)
	case d.server.Engine == testdb.Postgres:
		return d.dump(location, "--schema-only")
	default:
		return d.dump(location, "--no-data", "--routines", "--compact")
	}
}

// rowsOf returns the engine's own account of the rows, as sorted lines.
func (d desk) rowsOf(location string) (lines []string) {
	d.Helper()
	switch {
	case d.server == nil:
		for _, query := range d.query(location, sqliteRowQueries) {
			lines = append(lines, d.query(location, query)...)
		}
		slices.Sort(lines)
		return lines
	case d.server.Engine == testdb.Postgres:
		return d.dump(location, "--data-only")
	default:
		return d.dump(location, "--no-create-info", "--skip-triggers", "--hex-blob", "--compact")
	}
}

func (d desk) dump(location string, flags ...string) []string {
	d.Helper()
	output, err := d.server.Dump(location, flags...).Output()
	d.must(err)
	lines := strings.Split(incidental.ReplaceAllString(string(output), ""), "\n")
	slices.Sort(lines)
	return slices.DeleteFunc(lines, func(line string) bool { return line == "" })
}

// SQLite keeps a statement as it was typed, so its pragmas stand in for a dump.
// They do not show conflict clauses, so those are counted in the text.
const sqliteCatalog = `
	SELECT json_array(m.name, c.name, c.type, c."notnull", c.dflt_value, c.pk, c.hidden)
		FROM sqlite_master m, pragma_table_xinfo(m.name) c
	UNION ALL SELECT json_array(m.name, i.name, i."unique", i.partial, c.seqno, c.name, c."desc", upper(c.coll))
		FROM sqlite_master m, pragma_index_list(m.name) i, pragma_index_xinfo(i.name) c
	UNION ALL SELECT json_array(m.name, k."table", k."from", k.on_update, k.on_delete)
		FROM sqlite_master m, pragma_foreign_key_list(m.name) k
	UNION ALL SELECT json_array(name, type, wr, strict) FROM pragma_table_list WHERE schema = 'main'
	UNION ALL SELECT json_array(name, value, (length(sql) - length(replace(sql, value, ''))) / length(value))
		FROM sqlite_master, json_each('["ON CONFLICT ABORT", "ON CONFLICT FAIL", "ON CONFLICT IGNORE", "ON CONFLICT REPLACE",
			"MATCH SIMPLE", "INITIALLY DEFERRED", "AUTOINCREMENT", "CHECK", "code_given"]') WHERE instr(sql, value)
	UNION ALL SELECT sql FROM sqlite_master WHERE type IN ('view', 'trigger')
	ORDER BY 1`

// sqliteRowQueries gives a query for each ordinary table, the counters included.
const sqliteRowQueries = `
	SELECT 'SELECT ' || group_concat('quote("' || c.name || '")', ' || '','' || ') || ' FROM ' || t.name
	FROM pragma_table_list t, pragma_table_info(t.name) c
	WHERE t.type = 'table' AND t.name NOT LIKE 'sqlite%schema' GROUP BY t.name`
