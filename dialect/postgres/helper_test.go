package postgres_test

import (
	"bytes"
	"context"
	"crypto/rand"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/jackc/pgx/v5"

	"github.com/schemactl/schemactl/dialect"
	"github.com/schemactl/schemactl/dialect/postgres"
	"github.com/schemactl/schemactl/internal/testdb"
	schemasync "github.com/schemactl/schemactl/sync"
)

// database is one that a test fills and judges through the plain driver and pg_dump.
type database struct {
	*postgres.DB
	t      *testing.T
	server *testdb.Server
	url    string
}

// onEach runs a test on every version or, with -short, on the oldest.
func onEach(t *testing.T, test func(*testing.T, *testdb.Server)) {
	t.Helper()
	t.Parallel()
	testdb.Each(t, func(t *testing.T, server *testdb.Server) {
		t.Parallel()
		test(t, server)
	}, testdb.Postgres)
}

func newDatabase(t *testing.T, server *testdb.Server, scripts ...string) database {
	t.Helper()
	d := openDatabase(t, server, server.Database(t))
	for _, script := range scripts {
		d.exec(script)
	}
	return d
}

func openDatabase(t *testing.T, server *testdb.Server, address string) database {
	t.Helper()
	db, err := postgres.Open(t.Context(), address)
	must(t, err)
	t.Cleanup(func() { db.Close() })
	return database{db, t, server, address}
}

// newRole must come before the databases that use it, which are then dropped first.
func newRole(t *testing.T, server *testdb.Server) string {
	t.Helper()
	role := "test_" + strings.ToLower(rand.Text()[:12])
	admin := database{t: t, url: server.URL}
	admin.exec("CREATE ROLE " + role + " LOGIN PASSWORD 'sesame'")
	t.Cleanup(func() { admin.exec("DROP ROLE " + role) })
	return role
}

func editURL(t *testing.T, address string, edit func(*url.URL)) string {
	t.Helper()
	u, err := url.Parse(address)
	must(t, err)
	edit(u)
	return u.String()
}

func (d database) as(role string) database {
	return openDatabase(d.t, d.server, editURL(d.t, d.url, func(u *url.URL) { u.User = url.UserPassword(role, "sesame") }))
}

func (d database) with(query string) database {
	return openDatabase(d.t, d.server, editURL(d.t, d.url, func(u *url.URL) { u.RawQuery = strings.TrimPrefix(u.RawQuery+"&"+query, "&") }))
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

func (d database) connect() *pgx.Conn {
	d.t.Helper()
	conn, err := pgx.Connect(context.Background(), d.url)
	must(d.t, err)
	return conn
}

// query gives each row of the last statement as its values between bars.
func (d database) query(sql string) (lines []string) {
	d.t.Helper()
	conn := d.connect()
	defer conn.Close(context.Background())
	results, err := conn.PgConn().Exec(context.Background(), "SET TimeZone = 'UTC'; "+sql).ReadAll()
	must(d.t, err)
	for _, values := range results[len(results)-1].Rows {
		for i := range values {
			if values[i] == nil {
				values[i] = []byte("NULL")
			}
		}
		lines = append(lines, string(bytes.Join(values, []byte("|"))))
	}
	return lines
}

func (d database) exec(sql string) {
	d.t.Helper()
	d.query(sql)
}

func (d database) want(query string, rows ...string) {
	d.t.Helper()
	if got := d.query(query); !slices.Equal(got, rows) {
		d.t.Errorf("%s\n got %q\nwant %q", query, got, rows)
	}
}

// empty removes everything, which is quicker than a new database.
func (d database) empty() {
	d.exec(`DO $$ DECLARE s text; BEGIN
		FOR s IN SELECT nspname FROM pg_namespace WHERE nspname !~ '^pg_|^information_schema'
		LOOP EXECUTE format('DROP SCHEMA %I CASCADE', s); END LOOP;
		FOR s IN SELECT 'PUBLICATION ' || pubname FROM pg_publication UNION ALL SELECT 'FOREIGN DATA WRAPPER ' || fdwname
			FROM pg_foreign_data_wrapper UNION ALL SELECT 'ACCESS METHOD ' || amname FROM pg_am WHERE oid >= 16384
			LOOP EXECUTE 'DROP ' || s || ' CASCADE'; END LOOP;
		END $$; CREATE SCHEMA public`)
}

func (d database) psql(script string) (string, error) {
	client := d.server.Client(d.url)
	client.Stdin = strings.NewReader(script)
	out, err := client.CombinedOutput()
	return string(out), err
}

func (d database) pgDump(args ...string) string {
	d.t.Helper()
	out, err := d.server.Dump(d.url, args...).CombinedOutput()
	if err != nil {
		d.t.Fatalf("pg_dump: %v\n%s", err, out)
	}
	return string(out)
}

var (
	dumpNoise = regexp.MustCompile(`(?m)^(--|\\(un)?restrict|SET |$).*\n`)
	// PostgreSQL 18 keeps the name that it gave a NOT NULL before a rename.
	notNullName = regexp.MustCompile(`CONSTRAINT \S+_not_null\d* NOT NULL`)
	// The server prints a list of varchar in a second way once it has read the first.
	varcharList = strings.NewReplacer("::character varying", "", "::text[]", "", "::text", "", "(", "", ")", "")
)

// catalog is pg_dump's account of the schema, the order of columns aside.
func (d database) catalog() (statements []string) {
	d.t.Helper()
	dump := notNullName.ReplaceAllString(dumpNoise.ReplaceAllString(d.pgDump("--schema-only"), ""), "NOT NULL")
	for statement := range strings.SplitSeq(dump, ";\n") {
		lines := strings.Split(statement, "\n")
		for i, line := range lines {
			lines[i] = strings.TrimSuffix(line, ",")
			if strings.Contains(line, "ARRAY[") && strings.Contains(line, "::character varying") {
				lines[i] = varcharList.Replace(lines[i])
			}
		}
		if strings.HasSuffix(lines[0], "(") && strings.Contains(lines[0], " TABLE ") {
			slices.Sort(lines[1:])
		}
		statements = append(statements, strings.Join(lines, "\n"))
	}
	slices.Sort(statements)
	return statements
}

func (d database) wantCatalog(want []string) {
	d.t.Helper()
	if diff := cmp.Diff(want, d.catalog()); diff != "" {
		d.t.Errorf("pg_dump differs (-want +got):\n%s", diff)
	}
}

func (d database) plan(source dialect.Source, options schemasync.Options) *schemasync.Plan {
	d.t.Helper()
	plan, err := schemasync.Diff(d.t.Context(), source, d.DB, options)
	must(d.t, err)
	return plan
}

func sqlOf(plan *schemasync.Plan) string { return postgres.Offline().Script(plan.Statements) }

func (d database) wantInSync(source dialect.Source, options schemasync.Options) {
	d.t.Helper()
	if plan := d.plan(source, options); !plan.InSync(!options.Prune) {
		d.t.Errorf("the second plan has %v and %v:\n%s", plan.Changes, plan.Extras, sqlOf(plan))
	}
}

// sync also makes sure that a second run would do nothing.
func (d database) sync(source dialect.Source, options schemasync.Options) *schemasync.Plan {
	d.t.Helper()
	result, err := schemasync.Sync(d.t.Context(), source, d.DB, options)
	if err != nil {
		d.t.Fatalf("%v\n%s", err, sqlOf(d.plan(source, options)))
	}
	d.wantInSync(source, options)
	return result.Plan
}

func (d database) load(source dialect.Source, options schemasync.Options) *schemasync.Result {
	d.t.Helper()
	result, err := schemasync.Load(d.t.Context(), source, d.DB, options)
	must(d.t, err)
	return result
}

var (
	keep  = schemasync.Options{}
	prune = schemasync.Options{Prune: true, AllowEmpty: true}
)

// restoreDumpOf dumps a source, and has psql run the dump.
func (d database) restoreDumpOf(source dialect.Source) {
	d.t.Helper()
	var dump strings.Builder
	_, err := schemasync.Dump(d.t.Context(), &dump, source, postgres.Offline(), keep)
	must(d.t, err)
	if out, err := d.psql(dump.String()); err != nil {
		d.t.Fatalf("%s\n%s", out, &dump)
	}
}
