package mysql_test

import (
	"database/sql"
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/schemactl/schemactl/dialect"
	"github.com/schemactl/schemactl/dialect/mysql"
	"github.com/schemactl/schemactl/internal/testdb"
	"github.com/schemactl/schemactl/schema"
	schemasync "github.com/schemactl/schemactl/sync"
)

func onBoth(t *testing.T, test func(*testing.T, *testdb.Server)) {
	t.Helper()
	t.Parallel()
	testdb.Each(t, test, testdb.MySQL, testdb.MariaDB)
}

// slow marks a test that spends its time in the server's DDL.
func slow(t *testing.T) {
	t.Helper()
	if testing.Short() {
		t.Skip("slow")
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func same[T any](t *testing.T, what string, want, got T) {
	t.Helper()
	if difference := cmp.Diff(want, got); difference != "" {
		t.Fatalf("%s (-want +got):\n%s", what, difference)
	}
}

func failsWith(t *testing.T, err error, texts ...string) {
	t.Helper()
	for _, text := range texts {
		if err == nil || !strings.Contains(err.Error(), text) {
			t.Fatalf("want an error with %q, got: %v", text, err)
		}
	}
}

// database is a new database, seen through the backend and past it.
type database struct {
	*mysql.DB
	t      *testing.T
	server *testdb.Server
	url    string
	sql    *sql.DB
}

// create runs the script in a new database, with the server's own client.
func create(t *testing.T, server *testdb.Server, script string) *database {
	t.Helper()
	db := &database{t: t, server: server, url: server.Database(t)}
	db.sql = testdb.SQL(t, db.url)
	db.exec("ALTER DATABASE CHARACTER SET utf8mb4")
	if script != "" {
		must(t, db.client(script))
	}
	db.DB = open(t, db.url)
	return db
}

func open(t *testing.T, url string) *mysql.DB {
	t.Helper()
	db, err := mysql.Open(t.Context(), url)
	must(t, err)
	t.Cleanup(func() { must(t, db.Close()) })
	return db
}

func (db *database) client(script string) error {
	command := db.server.Client(db.url)
	command.Stdin = strings.NewReader(script)
	if output, err := command.CombinedOutput(); err != nil {
		return fmt.Errorf("%w: %s", err, output)
	}
	return nil
}

func (db *database) name() string { return strings.TrimPrefix(parse(db.t, db.url).Path, "/") }

func parse(t *testing.T, address string) *url.URL {
	t.Helper()
	u, err := url.Parse(address)
	must(t, err)
	return u
}

func (db *database) exec(statement string) {
	db.t.Helper()
	_, err := db.sql.Exec(statement)
	must(db.t, err)
}

func (db *database) cells(query string) (found [][]string) {
	db.t.Helper()
	rows, err := db.sql.Query(query)
	must(db.t, err)
	defer rows.Close()
	columns, err := rows.Columns()
	must(db.t, err)
	for rows.Next() {
		cells, targets := make([]sql.NullString, len(columns)), make([]any, len(columns))
		for i := range cells {
			targets[i] = &cells[i]
		}
		must(db.t, rows.Scan(targets...))
		texts := make([]string, len(cells))
		for i, cell := range cells {
			texts[i] = cell.String
			if !cell.Valid {
				texts[i] = "NULL"
			}
		}
		found = append(found, texts)
	}
	must(db.t, rows.Err())
	return found
}

// rows is the result as `1,a; 2,b`.
func (db *database) rows(query string) string {
	db.t.Helper()
	var lines []string
	for _, cells := range db.cells(query) {
		lines = append(lines, strings.Join(cells, ","))
	}
	return strings.Join(lines, "; ")
}

func (db *database) expect(query, want string) {
	db.t.Helper()
	same(db.t, query, want, db.rows(query))
}

// What depends on a table's history: its counter, a collation that is shown because
// it was once spelled out, and how MySQL respells expressions in an unrelated ALTER.
var (
	incidental     = regexp.MustCompile(` AUTO_INCREMENT=\d+|_(utf8mb[34]|ascii)\b|,$`)
	negative       = regexp.MustCompile(`-\((\d+)\)`)
	tableCollation = regexp.MustCompile(`DEFAULT CHARSET=(\w+)(?: COLLATE=(\w+))?`)
)

// tables is the server's own account of the tables, with the lines of each in order.
func (db *database) tables() string {
	db.t.Helper()
	var out strings.Builder
	for _, table := range db.cells("SHOW FULL TABLES WHERE table_type <> 'VIEW'") {
		text := db.cells("SHOW CREATE TABLE `" + strings.ReplaceAll(table[0], "`", "``") + "`")[0][1]
		if own := tableCollation.FindStringSubmatch(text); own[2] != "" {
			text = strings.NewReplacer(" CHARACTER SET "+own[1]+" COLLATE "+own[2], "", " COLLATE "+own[2], "").Replace(text)
		}
		lines := strings.Split(text, "\n")
		for i := range lines {
			lines[i] = negative.ReplaceAllString(incidental.ReplaceAllString(lines[i], ""), "-$1")
		}
		slices.Sort(lines[1:])
		out.WriteString(strings.Join(lines, "\n") + "\n")
	}
	return out.String()
}

// catalog is the tables, and the other objects as mysqldump has them.
func (db *database) catalog() string {
	db.t.Helper()
	objects := []string{db.tables()}
	listing := `SELECT 'VIEW', table_name, '' FROM information_schema.views WHERE table_schema = DATABASE()
		UNION ALL SELECT routine_type, routine_name, '' FROM information_schema.routines WHERE routine_schema = DATABASE() ORDER BY 1, 2`
	for _, object := range db.cells(listing) {
		objects = append(objects, strings.Join(db.cells("SHOW CREATE " + object[0] + " `" + object[1] + "`")[0][:3], "\n"))
	}
	for _, trigger := range db.cells(`SELECT trigger_name, event_object_table, action_timing, event_manipulation, action_order,
		action_statement, sql_mode, definer
		FROM information_schema.triggers WHERE trigger_schema = DATABASE() ORDER BY 1`) {
		objects = append(objects, strings.Join(trigger, " "))
	}
	return strings.NewReplacer("`"+db.name()+"`.", "", "_utf8mb4'", "'").Replace(strings.Join(objects, "\n"))
}

var prune = schemasync.Options{Prune: true}

// sync gives the database the source's schema, and checks that nothing is then left to do.
func (db *database) sync(source dialect.Source, options schemasync.Options) *schemasync.Result {
	db.t.Helper()
	result, err := schemasync.Sync(db.t.Context(), source, db.DB, options)
	must(db.t, err)
	inSync(db.t, source, db.DB, options)
	return result
}

func (db *database) load(source dialect.Source, options schemasync.Options) *schemasync.Result {
	db.t.Helper()
	result, err := schemasync.Load(db.t.Context(), source, db.DB, options)
	must(db.t, err)
	inSync(db.t, source, db.DB, options)
	return result
}

func inSync(t *testing.T, source dialect.Source, target dialect.Backend, options schemasync.Options) *schemasync.Plan {
	t.Helper()
	plan, err := schemasync.Diff(t.Context(), source, target, options)
	must(t, err)
	for _, change := range plan.Changes {
		t.Errorf("still to do: %s", schemasync.Describe(change))
	}
	return plan
}

// user returns the database's URL for a new user with the privileges on it.
func (db *database) user(name, privileges string) (address, account string) {
	db.t.Helper()
	name += "_" + db.name()[max(len(db.name())-12, 0):]
	account = "`" + name + "`@`%`"
	db.exec("CREATE USER " + account + " IDENTIFIED BY 's3cret-word'")
	db.t.Cleanup(func() { db.exec("DROP USER " + account) })
	if privileges != "" {
		db.exec("GRANT " + privileges + " ON `" + db.name() + "`.* TO " + account)
	}
	u := parse(db.t, db.url)
	u.User = url.UserPassword(name, "s3cret-word")
	return u.String(), account
}

func static(tables ...schema.Table) dialect.Static {
	return dialect.Static{Schema: &schema.Schema{Tables: tables}}
}
