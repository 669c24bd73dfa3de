package relational_test

import (
	"database/sql"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/schemactl/schemactl/dialect"
	"github.com/schemactl/schemactl/internal/testdb"
	"github.com/schemactl/schemactl/location"
	schemasync "github.com/schemactl/schemactl/sync"
)

var (
	upsert = schemasync.Options{}
	mirror = schemasync.Options{Mode: dialect.Mirror}
)

// database is a target, with the plain driver as its application and its judge.
type database struct {
	*testing.T
	url      string
	postgres bool
	db       *sql.DB
}

func newDatabase(t *testing.T, server *testdb.Server, script string) database {
	url := server.Database(t)
	d := database{T: t, url: url, postgres: server.Engine == testdb.Postgres, db: testdb.SQL(t, url)}
	d.exec(script)
	return d
}

func eachServer(t *testing.T, script string, test func(d database), engines ...testdb.Engine) {
	t.Parallel()
	testdb.Each(t, func(t *testing.T, server *testdb.Server) { test(newDatabase(t, server, script)) }, engines...)
}

func (d database) must(err error) {
	d.Helper()
	if err != nil {
		d.Fatal(err)
	}
}

func (d database) exec(script string) {
	d.Helper()
	_, err := d.db.Exec(script)
	d.must(err)
}

// rows returns the rows of a query, with spaces between cells and commas between rows.
func (d database) rows(query string) string {
	d.Helper()
	rows, err := d.db.Query(query)
	d.must(err)
	defer rows.Close()
	names, err := rows.Columns()
	d.must(err)
	var lines []string
	for rows.Next() {
		cells, targets := make([]sql.NullString, len(names)), make([]any, len(names))
		for i := range cells {
			targets[i] = &cells[i]
		}
		d.must(rows.Scan(targets...))
		var texts []string
		for _, cell := range cells {
			texts = append(texts, cell.String)
		}
		lines = append(lines, strings.Join(texts, " "))
	}
	d.must(rows.Err())
	return strings.Join(lines, ", ")
}

func (d database) want(query, want string) {
	d.Helper()
	if got := d.rows(query); got != want {
		d.Errorf("%s: got %q, want %q", query, got, want)
	}
}

func (d database) wantError(err error, want string) {
	d.Helper()
	if err == nil || !strings.Contains(err.Error(), want) {
		d.Errorf("got %v, want an error with %q", err, want)
	}
}

// file writes a CSV file for a table.
func (d database) file(table, text string) string {
	path := filepath.Join(d.TempDir(), table+".csv")
	d.must(os.WriteFile(path, []byte(text), 0o600))
	return path
}

func (d database) load(from string, options schemasync.Options) (*schemasync.Result, error) {
	source, err := location.OpenSource(d.Context(), from, location.Options{})
	if err != nil {
		return nil, err
	}
	defer source.Close()
	target, err := location.OpenTarget(d.Context(), d.url, location.Options{})
	if err != nil {
		return nil, err
	}
	defer target.Close()
	return schemasync.Load(d.Context(), source, target, options)
}

// loadDuring loads while the application has run a statement and not yet committed.
// It commits once the load waits for it, after running the later statements.
func (d database) loadDuring(statement, from string, options schemasync.Options, later ...string) error {
	d.Helper()
	app, err := d.db.Begin()
	d.must(err)
	defer func() { _ = app.Rollback() }() // it has committed, unless the test has failed
	_, err = app.Exec(statement)
	d.must(err)
	done := make(chan error, 1)
	go func() {
		_, err := d.load(from, options)
		done <- err
	}()
	waiting := `SELECT count(*) FROM information_schema.innodb_trx JOIN information_schema.processlist ON id = trx_mysql_thread_id
		WHERE db = database() AND trx_state = 'LOCK WAIT'`
	if d.postgres {
		waiting = "SELECT count(*) FROM pg_stat_activity WHERE datname = current_database() AND wait_event_type = 'Lock'"
	}
	// InnoDB refreshes its list of transactions only if nobody has read it for 100 ms.
	for deadline := time.Now().Add(3 * time.Second); len(done) == 0 && time.Now().Before(deadline) && d.rows(waiting) == "0"; {
		time.Sleep(150 * time.Millisecond)
	}
	for _, statement := range later {
		_, err = app.Exec(statement)
		d.must(err)
	}
	d.must(app.Commit())
	return <-done
}
