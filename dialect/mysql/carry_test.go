package mysql_test

import (
	"strings"
	"testing"

	"github.com/schemactl/schemactl/dialect"
	"github.com/schemactl/schemactl/dialect/sqlite"
	"github.com/schemactl/schemactl/internal/testdb"
	"github.com/schemactl/schemactl/schema"
	schemasync "github.com/schemactl/schemactl/sync"
)

func fromSQLite(t *testing.T, script string) dialect.Source {
	t.Helper()
	source, err := sqlite.ReadScript(t.Context(), "source.sql", strings.NewReader(script))
	must(t, err)
	t.Cleanup(func() { must(t, source.Close()) })
	return source
}

func TestRefusedConstraintsAreNamedAndCanBeExcluded(t *testing.T) {
	onBoth(t, func(t *testing.T, server *testdb.Server) {
		db := create(t, server, "")
		for pattern, items := range map[string]string{
			"t.own_parent":   "CHECK (parent > 0), CONSTRAINT own_parent CHECK (parent <> id)",
			"t.check2":       "CHECK (n > 0), CHECK (parent > 0), FOREIGN KEY (parent) REFERENCES t ON DELETE SET NULL",
			"t.foreign_key1": "FOREIGN KEY (parent) REFERENCES t ON DELETE SET DEFAULT",
		} {
			source := fromSQLite(t, "CREATE TABLE t (id INTEGER PRIMARY KEY AUTOINCREMENT, parent INTEGER, n INTEGER, "+items+")")
			_, err := schemasync.Sync(t.Context(), source, db.DB, schemasync.Options{})
			failsWith(t, err, `--exclude "`+pattern+`"`)
			if strings.Contains(err.Error(), "schemactl_") || strings.Contains(err.Error(), "\n") {
				t.Errorf("the refusal names more than %s: %v", pattern, err)
			}
			db.sync(source, schemasync.Options{Exclude: []string{pattern}})
			db.exec("DROP TABLE t")
		}
	})
}

func TestDeferredKeyIsCarriedAsImmediate(t *testing.T) {
	onBoth(t, func(t *testing.T, server *testdb.Server) {
		db := create(t, server, "")
		result := db.load(fromSQLite(t, `CREATE TABLE t (id INTEGER PRIMARY KEY, parent INTEGER REFERENCES t DEFERRABLE INITIALLY DEFERRED);
			INSERT INTO t VALUES (1, 2), (2, 1)`), prune)
		if notes := result.Plan.Notes.Lines(); len(notes) != 1 || !strings.Contains(notes[0], "cannot defer") {
			t.Errorf("notes: %q", notes)
		}
		_, err := db.sql.Exec("INSERT INTO t VALUES (3, 4)")
		failsWith(t, err, "foreign key constraint fails")
	})
}

func TestCarriedChecksStillTellCaseApart(t *testing.T) {
	onBoth(t, func(t *testing.T, server *testdb.Server) {
		db := create(t, server, "")
		db.load(fromSQLite(t, `CREATE TABLE t (code TEXT CHECK (code = upper(code)), size VARCHAR(2) CHECK (size IN ('s', 'm')),
			old TEXT, new TEXT, name TEXT CHECK (length(name) > 0), kind TEXT, big BOOLEAN AS (kind = 'B'), CHECK (old <> new));
			INSERT INTO t VALUES ('AB', 's', 'x', 'X', 'Fern', 'b')`), prune)
		for _, change := range []string{"code = 'ab'", "size = 'S'"} {
			_, err := db.sql.Exec("UPDATE t SET " + change)
			if err == nil {
				t.Errorf("the checks allow %s", change)
			}
		}
		db.expect("SELECT big, name = 'FERN' FROM t", "0,1")

		// A new check does not change the collation of a stored column.
		db = create(t, server, "CREATE TABLE t (size longtext); INSERT INTO t VALUES ('s')")
		db.sync(fromSQLite(t, "CREATE TABLE t (size TEXT CHECK (size IN ('s', 'm')))"), prune)
		db.expect("SELECT size = 'S' FROM t", "1")
	})
}

func TestTheKeyKeepsTheOnlyCounter(t *testing.T) {
	onBoth(t, func(t *testing.T, server *testdb.Server) {
		serial := func(name string) schema.Column {
			return schema.Column{Name: name, Type: schema.Type{Kind: schema.Integer}, AutoIncrement: true}
		}
		source := static(schema.Table{Name: "t", Columns: []schema.Column{serial("ticket"), serial("id")}, PrimaryKey: []string{"id"}})
		source.Schema.Engine = schema.Postgres
		db := create(t, server, "")
		if notes := db.sync(source, prune).Plan.Notes.Lines(); len(notes) != 1 ||
			!strings.Contains(notes[0], "ticket does not auto-increment") {
			t.Errorf("notes: %q", notes)
		}
		db.expect("SELECT column_name FROM information_schema.columns WHERE table_schema = DATABASE() AND extra = 'auto_increment'", "id")
	})
}
