package mysql_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/schemactl/schemactl/dialect"
	"github.com/schemactl/schemactl/internal/testdb"
	"github.com/schemactl/schemactl/schema"
	schemasync "github.com/schemactl/schemactl/sync"
)

const family = `CREATE TABLE %[1]s (id %[2]s PRIMARY KEY, boss %[2]s, FOREIGN KEY (boss) REFERENCES %[1]s (id));
	CREATE TABLE child (parent_id %[2]s, other %[2]s, FOREIGN KEY (parent_id) REFERENCES %[1]s (id) ON DELETE CASCADE,
		CONSTRAINT named FOREIGN KEY (other) REFERENCES %[1]s (id));
	INSERT INTO %[1]s VALUES (1, NULL); INSERT INTO child VALUES (1, 1)`

// widerParent knows none of the family's foreign keys.
func widerParent() dialect.Static {
	big := schema.Type{Kind: schema.BigInt}
	return static(schema.Table{
		Name: "parent", RenamedFrom: "old", PrimaryKey: []string{"id"},
		Columns: []schema.Column{{Name: "id", Type: big}, {Name: "boss", Type: big, Nullable: true}},
	})
}

// stopAfter leaves what a kill after some statements of a sync would, and
// returns how many were still to come.
func (db *database) stopAfter(count int, source dialect.Source) (remaining int) {
	db.t.Helper()
	plan, err := schemasync.Diff(db.t.Context(), source, db.DB, schemasync.Options{})
	must(db.t, err)
	tx, err := db.Begin(db.t.Context(), dialect.ReadWrite)
	must(db.t, err)
	for _, statement := range plan.Statements[:count] {
		must(db.t, tx.Apply(db.t.Context(), statement))
	}
	must(db.t, tx.Rollback())
	return len(plan.Statements) - count
}

func TestKeysThatOnlyTheTargetHasOutliveAKill(t *testing.T) {
	slow(t)
	onBoth(t, func(t *testing.T, server *testdb.Server) {
		want := create(t, server, fmt.Sprintf(family, "parent", "bigint")).tables()
		for count, remaining := 0, 1; remaining > 0; count++ {
			db := create(t, server, fmt.Sprintf(family, "old", "int"))
			remaining = db.stopAfter(count, widerParent())
			for _, rerun := range []func(dialect.Source, schemasync.Options) *schemasync.Result{db.sync, db.load}[count%2:] {
				rerun(widerParent(), schemasync.Options{})
			}
			same(t, fmt.Sprintf("tables after a kill at statement %d", count), want, db.tables())
			db.expect("SELECT * FROM child", "1,1")
		}
	})
}

func TestMemoThatDoesNotFitIsKeptAndNotCopied(t *testing.T) {
	onBoth(t, func(t *testing.T, server *testdb.Server) {
		const memo = `CREATE TABLE schemactl_memo_%d (id int PRIMARY KEY) COMMENT '{"version":%d,"table":"t","foreign_key":` +
			`{"name":"k","columns":["%s"],"parent":{"name":"t"},"parent_columns":["id"],"on_delete":"%s"}}';`
		const table = "CREATE TABLE t (id int PRIMARY KEY, up int);"
		db := create(t, server, table+fmt.Sprintf(memo, 1, 2, "up", "")+fmt.Sprintf(memo, 2, 1,
			"gone", "")+fmt.Sprintf(memo, 3, 1, "up", "CASCADE, ADD x int"))
		before, other := db.tables(), create(t, server, table)
		notes := db.sync(other.DB, prune).Plan.Notes.Lines()
		failsWith(t, errors.New(strings.Join(notes, "\n")), "schemactl_memo_1: its comment", "schemactl_memo_2: ", "schemactl_memo_3: ")
		same(t, "tables", before, db.tables())
		other.load(db.DB, prune)
		other.expect("SHOW TABLES", "t")

		db.exec(fmt.Sprintf(memo, 4, 1, "up", "SET NULL"))
		db.sync(other.DB, schemasync.Options{})
		db.expect("SELECT constraint_name, delete_rule FROM information_schema.referential_constraints "+
			"WHERE constraint_schema = DATABASE()", "k,SET NULL")
	})
}

func TestFailurePutsLiftedKeysBackAsTheyWere(t *testing.T) {
	onBoth(t, func(t *testing.T, server *testdb.Server) {
		db := create(t, server, fmt.Sprintf(family, "old", "int"))
		before := db.tables()
		ctx, interrupt := context.WithCancel(t.Context())
		defer interrupt()
		_, err := schemasync.Sync(ctx, widerParent(), db.DB, schemasync.Options{Progress: func(p schemasync.Progress) {
			if strings.Contains(p.Doing, "rename") {
				interrupt()
			}
		}})
		failsWith(t, err, "canceled")
		same(t, "tables", before, db.tables())
	})
}

const granted = `CREATE TABLE %[1]s (%[2]s int); CREATE TABLE log (n int);
	CREATE DEFINER = %[3]s TRIGGER r AFTER INSERT ON %[1]s FOR EACH ROW INSERT INTO log VALUES (NEW.%[4]s);
	CREATE DEFINER = %[3]s VIEW v AS SELECT %[2]s AS n FROM %[1]s;
	CREATE DEFINER = %[3]s PROCEDURE p() DELETE FROM %[5]s;
	GRANT SELECT ON %[1]s TO %[3]s; GRANT EXECUTE ON PROCEDURE p TO %[3]s`

func TestWhatNoSourceHoldsOutlivesAKill(t *testing.T) {
	slow(t)
	source := static(schema.Table{
		Name: "t", RenamedFrom: "old",
		Columns: []schema.Column{{Name: "b", RenamedFrom: "a", Type: schema.Type{Kind: schema.Integer}, Nullable: true}},
	})
	onBoth(t, func(t *testing.T, server *testdb.Server) {
		_, account := create(t, server, "").user("app", "")
		want := create(t, server, fmt.Sprintf(granted, "t", "b", account, "`b`", "`t`")).catalog()
		for count, remaining := 1, 1; remaining > 0; count++ {
			db := create(t, server, fmt.Sprintf(granted, "old", "a", account, "a", "old"))
			remaining = db.stopAfter(count, source)
			plan, err := schemasync.Diff(t.Context(), source, db.DB, schemasync.Options{})
			must(t, err)
			same(t, "in sync", remaining == 0, plan.InSync(true))
			[]func(dialect.Source, schemasync.Options) *schemasync.Result{db.sync, db.load}[count%2](source, schemasync.Options{})
			same(t, fmt.Sprintf("catalog after a kill at statement %d", count), want, db.catalog())
			db.expect(`SELECT table_priv FROM mysql.tables_priv WHERE db = DATABASE() AND table_name = 't'
				UNION ALL SELECT proc_priv FROM mysql.procs_priv WHERE db = DATABASE() AND proc_priv = 'Execute'`, "Select; Execute")
		}
	})
}

func TestJournalIsPrivateAndMissedElsewhere(t *testing.T) {
	const script = "CREATE TABLE t (n int PRIMARY KEY); CREATE TRIGGER r BEFORE INSERT ON t FOR EACH ROW SET NEW.n = %d"
	server := testdb.First(t, testdb.MariaDB)
	db, source := create(t, server, fmt.Sprintf(script, 1)), create(t, server, fmt.Sprintf(script, 2))
	moveTo := func(home string) {
		for _, name := range []string{"XDG_CONFIG_HOME", "HOME", "AppData"} {
			t.Setenv(name, home)
		}
	}
	home := t.TempDir()
	moveTo(home)
	folder, err := os.UserConfigDir()
	must(t, err)
	files := func() []string {
		found, err := filepath.Glob(filepath.Join(folder, "schemactl", "unfinished", "*"))
		must(t, err)
		return found
	}
	db.stopAfter(2, source.DB)
	info, err := os.Stat(files()[0])
	must(t, err)
	if runtime.GOOS != "windows" {
		same(t, "mode", 0o600, info.Mode().Perm())
	}
	_, err = schemasync.Load(t.Context(), source.DB, db.DB, schemasync.Options{NoSync: true})
	failsWith(t, err, "run that sync again first")

	moveTo(t.TempDir())
	_, err = schemasync.Diff(t.Context(), source.DB, db.DB, prune)
	failsWith(t, err, "has not finished with trigger r on t", "DROP TABLE schemactl_memo_")

	moveTo(home)
	db.sync(create(t, server, "CREATE TABLE t (n int PRIMARY KEY)").DB, schemasync.Options{})
	same(t, "catalog", source.catalog(), db.catalog())
	same(t, "files", 0, len(files()))
}
