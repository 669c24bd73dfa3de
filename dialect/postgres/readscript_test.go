package postgres_test

import (
	"crypto/rand"
	"errors"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/schemactl/schemactl/dialect/kit/sqlfile"
	"github.com/schemactl/schemactl/dialect/postgres"
	"github.com/schemactl/schemactl/internal/testdb"
	schemasync "github.com/schemactl/schemactl/sync"
)

// scratchAs gives the URL of a user who may create databases and roles and no
// more, and makes sure in the end that nothing of its making is left.
func scratchAs(t *testing.T, server *testdb.Server) string {
	role := newRole(t, server)
	admin := database{t: t, url: server.URL}
	admin.exec("ALTER ROLE " + role + " CREATEDB CREATEROLE")
	t.Cleanup(func() {
		admin.want("SELECT roleid::regrole FROM pg_auth_members WHERE member = '" + role + "'::regrole")
	})
	return editURL(t, server.URL, func(u *url.URL) { u.User = url.UserPassword(role, "sesame") })
}

func readScript(t *testing.T, scratch, text string) *postgres.Script {
	t.Helper()
	script, err := postgres.ReadScript(t.Context(), scratch, "in.sql", strings.NewReader(text))
	must(t, err)
	t.Cleanup(func() { must(t, script.Close()) })
	return script
}

func TestReadsWhatPgDumpWrites(t *testing.T) {
	onEach(t, func(t *testing.T, server *testdb.Server) {
		scratch := scratchAs(t, server)
		role := newRole(t, server)
		original := newDatabase(t, server, strings.Replace(extremes, "'-0'", "0", 1),
			`CREATE TABLE big (id serial PRIMARY KEY, body text); INSERT INTO big (body) VALUES (repeat(E'x;\n', 90000)), ('\.');
			CREATE EXTENSION citext; CREATE EXTENSION pg_buffercache; ALTER TABLE big ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY;
			CREATE POLICY p ON big TO `+role+` USING (false);
			CREATE MATERIALIZED VIEW counted AS SELECT count(*) FROM big`)
		before := original.catalog()
		for _, flags := range [][]string{{"--create", "--clean", "--if-exists"}, {"--inserts"}} {
			script := readScript(t, scratch, original.pgDump(flags...))
			target := newDatabase(t, server)
			target.load(script, keep)
			target.wantInSync(script, prune)
			target.wantCatalog(before)
			target.wantRowsOf(original, "plain", "native", "big")
		}
		original.wantCatalog(before)
	})
}

func TestScriptReachesNothingElse(t *testing.T) {
	onEach(t, func(t *testing.T, server *testdb.Server) {
		bystander := newDatabase(t, server, "CREATE TABLE t (kept int)")
		name := bystander.query("SELECT current_database()")[0]
		file := filepath.Join(t.TempDir(), "written")
		script := readScript(t, server.URL, "\ufeffDROP DATABASE "+name+";\r\nCREATE DATABASE "+name+";\r\n\\connect "+name+`
			/* a ; /* nested */ comment */ DROP TABLE IF EXISTS public.t; DO $x$ BEGIN CREATE TABLE public.t (id int); END $x$;;
			CREATE FUNCTION f() RETURNS int BEGIN ATOMIC SELECT CASE WHEN true THEN 1 END; END; CREATE PUBLICATION p FOR ALL TABLES;
			BEGIN; INSERT INTO t VALUES (f()); COMMIT; GRANT ALL ON t TO nobody_at_all; ALTER TABLE t OWNER TO nobody_at_all;
			CREATE MATERIALIZED VIEW m AS SELECT id + 1 FROM t WITH NO DATA; REFRESH MATERIALIZED VIEW m; INSERT INTO t TABLE m`)
		target := newDatabase(t, server)
		target.load(script, schemasync.Options{NoGrants: true})
		target.want("SELECT pubname, puballtables FROM pg_publication", "p|t")
		target.want("TABLE t", "1", "2")

		scratch := scratchAs(t, server)
		for text, want := range map[string]string{
			"SELECT 1;\nCOPY (SELECT 1) TO '" + file + "';":                         "in.sql:2: ",
			"DO $$ BEGIN EXECUTE 'ALTER DATABASE " + name + " RENAME TO x'; END $$": "rights to its throwaway database alone",
			`\i other.sql`:                        `psql's command \i is not run`,
			"\n\nCREATE TABLE t (\n  a nothing);": "in.sql:4: type \"nothing\" does not exist",
			"CREATE TABLE t (a int);\nCOPY t FROM stdin;\n1\nx\n\\.\n":          "in.sql:4: invalid input",
			"CREATE TABLE t (a int);\nCOPY t FROM stdin;\n1\n":                  "cut short",
			"CREATE TABLE t (a int);\nCOPY t FROM stdin;\n1\n\\.\nSELECT 'open": "in.sql:5: a quote or a comment is not closed",
			"BEGIN; CREATE TABLE t (a int);":                                    "ends inside a transaction",
			"\\c a\nCREATE TABLE t (a int);\n\\c b\nCREATE TABLE u (a int);":    "more than one database",
		} {
			_, err := postgres.ReadScript(t.Context(), scratch, "in.sql", strings.NewReader(text))
			wantError(t, err, want)
		}
		bystander.want("SELECT count(kept) FROM t", "0")
		if _, err := os.Stat(file); err == nil {
			t.Error("the script wrote a file")
		}
	})
}

func TestLeftoversOfAKilledRunAreRemoved(t *testing.T) {
	onEach(t, func(t *testing.T, server *testdb.Server) {
		scratch := scratchAs(t, server)
		user := database{t: t, url: scratch}
		name := "schemactl_scratch_1700000000_" + strings.ToLower(rand.Text()[:12])
		user.exec("CREATE ROLE " + name + "; GRANT " + name + " TO CURRENT_USER")
		conn := user.connect()
		_, err := conn.Exec(t.Context(), "CREATE DATABASE "+name+" OWNER "+name)
		must(t, errors.Join(err, conn.Close(t.Context())))
		readScript(t, scratch, "DROP SCHEMA public; CREATE SCHEMA app AUTHORIZATION nobody_at_all")
		user.want("SELECT datname FROM pg_database WHERE datname = '" + name + "'")
	})
}

func TestPrivateServerInstallsWhatNeedsASuperuser(t *testing.T) {
	server := testdb.First(t, testdb.Postgres)
	files := sqlfile.FromReader("in.sql", strings.NewReader(`SET log_statement = 'none'; SET no_such_setting = 1;
		BEGIN; CREATE SCHEMA geo; CREATE EXTENSION earthdistance SCHEMA geo CASCADE; COMMIT;
		CREATE TABLE t (p geo.earth); INSERT INTO t VALUES (NULL); COPY t TO '/nowhere'`))
	files.Private = true
	_, err := postgres.ReadSQL(t.Context(), server.URL, files)
	wantError(t, err, "in.sql:3: ", "rights to its throwaway database alone")
}

func TestScriptAsTheTargetOfADiff(t *testing.T) {
	server := testdb.First(t, testdb.Postgres)
	from, to := readScript(t, server.URL, narrow), readScript(t, server.URL, other)
	plan, err := schemasync.Diff(t.Context(), to, from.Backend(), keep)
	must(t, err)
	if script := sqlOf(plan); !strings.Contains(script, `ALTER COLUMN "n" TYPE numeric(9,2)`) {
		t.Errorf("the plan is %s", script)
	}
}
