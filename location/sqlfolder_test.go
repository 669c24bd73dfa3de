package location

import (
	"crypto/rand"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/schemactl/schemactl/dialect"
	"github.com/schemactl/schemactl/dialect/sqlite"
	"github.com/schemactl/schemactl/internal/testdb"
	"github.com/schemactl/schemactl/schema"
	schemasync "github.com/schemactl/schemactl/sync"
)

func noError(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func writeFolder(t *testing.T, files map[string]string) string {
	folder := t.TempDir()
	for name, text := range files {
		noError(t, os.WriteFile(filepath.Join(folder, name), []byte(text), 0o600))
	}
	return folder
}

func textsIn(t *testing.T, folder string) map[string]string {
	texts := map[string]string{}
	noError(t, fs.WalkDir(os.DirFS(folder), ".", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		text, err := os.ReadFile(filepath.Join(folder, path))
		texts[path] = string(text)
		return err
	}))
	return texts
}

func exportFolder(t *testing.T, source dialect.Source, folder string) error {
	var options ExportOptions
	options.SchemaOnly = true
	_, err := exportSQLFolder(t.Context(), source, folder, &options)
	return err
}

// syncFrom gives a target the schema that a folder builds.
func syncFrom(t *testing.T, folder, location string, options Options) {
	t.Helper()
	source, err := openScript(t.Context(), folder, options)
	noError(t, err)
	target, err := OpenTarget(t.Context(), location, Options{})
	noError(t, err)
	_, err = schemasync.Sync(t.Context(), source, target, schemasync.Options{Prune: true})
	noError(t, errors.Join(err, source.Close(), target.Close()))
}

const (
	postgresGrants = `GRANT USAGE ON SCHEMA audit TO reader; GRANT SELECT, UPDATE (name) ON customers TO reader;
		GRANT SELECT ON sales, orders_2030 TO reader WITH GRANT OPTION; GRANT USAGE ON SEQUENCE invoice_no TO reader;
		REVOKE ALL ON PROCEDURE mark FROM PUBLIC; GRANT EXECUTE ON PROCEDURE mark TO reader;
		ALTER DEFAULT PRIVILEGES IN SCHEMA audit GRANT SELECT ON TABLES TO reader`
	mysqlGrants = `GRANT SELECT, UPDATE (name) ON customer TO reader; GRANT SELECT ON priced TO reader WITH GRANT OPTION;
		GRANT EXECUTE ON PROCEDURE restock TO reader; GRANT EXECUTE ON FUNCTION with_tax TO reader`
	// MySQL's dump has no grants, so its own tables stand in.
	mysqlPrivileges = `SELECT group_concat(line ORDER BY line SEPARATOR '\n') FROM (
		SELECT concat_ws(' ', user, table_name, table_priv) AS line FROM mysql.tables_priv WHERE db = DATABASE()
		UNION ALL SELECT concat_ws(' ', user, table_name, column_name, column_priv) FROM mysql.columns_priv WHERE db = DATABASE()
		UNION ALL SELECT concat_ws(' ', user, routine_name, proc_priv) FROM mysql.procs_priv WHERE db = DATABASE()) granted`
)

// newRole must come before the databases that grant to it, so that it is dropped after them.
func newRole(t *testing.T, server *testdb.Server) string {
	role := "reader_" + strings.ToLower(rand.Text()[:10])
	create := "CREATE ROLE " + role
	if server.Engine != testdb.Postgres {
		create = "CREATE USER " + role + " ACCOUNT LOCK"
	}
	admin := testdb.SQL(t, server.URL)
	_, err := admin.Exec(create)
	noError(t, err)
	t.Cleanup(func() {
		_, err := admin.Exec("DROP USER " + role)
		noError(t, err)
	})
	return role
}

func TestLargeSchemaGoesToAFolderAndBack(t *testing.T) {
	testdb.Each(t, func(t *testing.T, server *testdb.Server) {
		path := "../dialect/mysql/testdata/large.sql"
		flags := []string{"--no-data", "--routines", "--events", "--skip-comments"}
		grants := mysqlGrants
		if server.Engine == testdb.Postgres {
			path = "../dialect/postgres/testdata/large/schema.sql"
			flags = []string{"--schema-only"}
			grants = postgresGrants
		}
		role := newRole(t, server)
		original := server.Database(t)
		syncFrom(t, path, original, Options{Scratch: server.URL})
		_, err := testdb.SQL(t, original).Exec(strings.ReplaceAll(grants, "reader", role))
		noError(t, err)
		source, err := OpenSource(t.Context(), original, Options{})
		noError(t, err)
		defer source.Close()
		folder := t.TempDir()
		noError(t, exportFolder(t, source, folder))
		copied := server.Database(t)
		syncFrom(t, folder, copied, Options{Scratch: server.URL})

		dump := func(url string) []string {
			text, err := server.Dump(url, flags...).Output()
			noError(t, err)
			if server.Engine != testdb.Postgres {
				var privileges string
				noError(t, testdb.SQL(t, url).QueryRow(mysqlPrivileges).Scan(&privileges))
				text = append(text, privileges...)
			}
			if !strings.Contains(string(text), role) {
				t.Errorf("the dump has no grant to %s", role)
			}
			unnamed := strings.ReplaceAll(string(text), url[strings.LastIndexByte(url, '/')+1:], "")
			return slices.DeleteFunc(strings.Split(unnamed, "\n"), func(line string) bool { return strings.HasPrefix(line, `\`) })
		}
		if diff := cmp.Diff(dump(original), dump(copied)); diff != "" {
			t.Error(diff)
		}
	})
}

func TestHandWrittenFolderOnAPrivateServer(t *testing.T) {
	folder := writeFolder(t, map[string]string{
		"a.sql": "BEGIN; CREATE VIEW leads AS SELECT m.phone FROM team t JOIN member m ON m.id = t.head; COMMIT;",
		"member.sql": "CREATE TABLE member (id int PRIMARY KEY, team int,\n phone text, -- schemactl: renamed_from=tel\n" +
			"CONSTRAINT plays FOREIGN KEY (team) REFERENCES team (id) ON DELETE SET NULL);",
		"team.sql": "CREATE TABLE team (id int PRIMARY KEY, head int REFERENCES member (id) ON DELETE CASCADE);",
	})
	for _, engine := range []string{"postgres", "mariadb"} {
		t.Run(engine, func(t *testing.T) {
			if _, ok := testdb.Oldest(testdb.Engine(engine)); !ok || testing.Short() {
				t.Skip("it starts a server")
			}
			source, err := openScript(t.Context(), folder, Options{SQLDialect: engine})
			noError(t, err)
			s, err := source.Inspect(t.Context())
			noError(t, errors.Join(err, source.Close()))
			member := s.Table(schema.Name{Name: "member"})
			team := s.Table(schema.Name{Name: "team"})
			if member.ForeignKeys[0].Name != "plays" || team.ForeignKeys[0].OnDelete != schema.Cascade ||
				member.Column("phone").RenamedFrom != "tel" ||
				!slices.ContainsFunc(s.Objects, func(o schema.Object) bool { return o.Name == "leads" }) {
				t.Errorf("got %+v", s)
			}
		})
	}
}

func TestSearchPathStaysWithItsFile(t *testing.T) {
	folder := writeFolder(t, map[string]string{
		"a.sql": "CREATE SCHEMA app; SET search_path = app; CREATE TABLE one (x public.mood); CREATE TABLE two (x int); " +
			"COPY two FROM stdin;\n7\n\\.\n\\ir more.sql\n",
		"b.sql":    "CREATE TYPE mood AS ENUM ('fine'); CREATE TABLE three (x int);",
		"more.sql": "CREATE TABLE four (x int)",
	})
	testdb.Each(t, func(t *testing.T, server *testdb.Server) {
		url := server.Database(t)
		syncFrom(t, folder, url, Options{Scratch: server.URL})
		var tables string
		noError(t, testdb.SQL(t, url).QueryRow(`SELECT string_agg(schemaname || '.' || relname, ' ' ORDER BY relname)
			FROM pg_stat_user_tables`).Scan(&tables))
		if tables != "app.four app.one public.three app.two" {
			t.Errorf("got %s", tables)
		}
	}, testdb.Postgres)
}

func TestMigrationWithARoutineAndNoDelimiter(t *testing.T) {
	folder := writeFolder(t, map[string]string{"1_t.sql": `-- +goose Up
		CREATE TABLE t (a int);
		-- +goose StatementBegin
		CREATE TRIGGER doubled BEFORE INSERT ON t FOR EACH ROW BEGIN IF new.a > 0 THEN SET new.a = 2 * new.a; END IF; END;
		-- +goose StatementEnd
		-- +goose Down
		DROP TABLE t;`})
	testdb.Each(t, func(t *testing.T, server *testdb.Server) {
		url := server.Database(t)
		syncFrom(t, folder, url, Options{Scratch: server.URL})
		var a int
		db := testdb.SQL(t, url)
		_, err := db.Exec("INSERT INTO t VALUES (4)")
		if err = errors.Join(err, db.QueryRow("SELECT a FROM t").Scan(&a)); err != nil || a != 8 {
			t.Errorf("got %d, %v", a, err)
		}
	}, testdb.MySQL, testdb.MariaDB)
}

func TestExportUpdatesAFolder(t *testing.T) {
	folder := t.TempDir()
	export := func(script string) error {
		db, err := sqlite.ReadScript(t.Context(), "schema.sql", strings.NewReader(script))
		noError(t, err)
		defer db.Close()
		return exportFolder(t, db, folder)
	}
	const kept = `CREATE TABLE "../up" (a); CREATE INDEX i ON "../up" (a); CREATE TABLE up (a);`
	noError(t, export(kept+"CREATE TABLE gone (a); CREATE VIEW v AS SELECT 1"))
	noError(t, os.WriteFile(filepath.Join(folder, "tables/mine.sql"), []byte("CREATE TABLE mine (a)"), 0o600))
	noError(t, export(kept))
	want := map[string]string{
		"tables/%2E%2E%2Fup.sql": "-- schemactl export 1\n\nCREATE TABLE \"../up\" (a);\n\nCREATE INDEX i ON \"../up\" (a);\n",
		"tables/%75p.sql":        "-- schemactl export 1\n\nCREATE TABLE up (a);\n",
		"tables/mine.sql":        "CREATE TABLE mine (a)",
	}
	if err := export("CREATE TABLE mine (b)"); !errors.Is(err, fs.ErrExist) {
		t.Errorf("got %v for a file that is in the way", err)
	}
	if diff := cmp.Diff(want, textsIn(t, folder)); diff != "" {
		t.Error(diff)
	}
}

func TestErrorInSQLOfNoStatedDialect(t *testing.T) {
	_, err := openScriptReader(t.Context(), "stdin", strings.NewReader("\n\nCREATE TABEL t"), Options{})
	if err == nil || !strings.HasPrefix(err.Error(), "stdin:3: ") || !strings.Contains(err.Error(), "--sql-dialect") {
		t.Errorf("got %v", err)
	}
}
