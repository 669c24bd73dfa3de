package mysql_test

import (
	"bytes"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/schemactl/schemactl/dialect"
	"github.com/schemactl/schemactl/internal/testdb"
	schemasync "github.com/schemactl/schemactl/sync"
)

// during runs the application's statement when the run first reports that it is doing something.
func (db *database) during(doing, statement string) func(schemasync.Progress) {
	done := false
	return func(p schemasync.Progress) {
		if !done && strings.Contains(p.Doing, doing) {
			done = true
			db.exec(statement)
		}
	}
}

// whenQueued runs do once some session waits for a table.
func (db *database) whenQueued(count int, do func()) {
	const query = "SELECT count(*) FROM information_schema.processlist WHERE db = DATABASE() AND state LIKE '%lock'"
	for deadline := time.Now().Add(30 * time.Second); db.rows(query) != fmt.Sprint(count); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			db.t.Fatal("nobody waits for a lock")
		}
	}
	do()
}

func (db *database) begin(statement string) *sql.Tx {
	tx, err := db.sql.Begin()
	must(db.t, err)
	db.t.Cleanup(func() { _ = tx.Rollback() })
	_, err = tx.Exec(statement)
	must(db.t, err)
	return tx
}

func saved(t *testing.T, source dialect.Source, target dialect.Backend) *schemasync.Plan {
	t.Helper()
	plan, err := schemasync.Diff(t.Context(), source, target, schemasync.Options{})
	must(t, err)
	var file bytes.Buffer
	must(t, plan.Save(&file))
	plan, err = schemasync.ReadPlan(&file)
	must(t, err)
	return plan
}

func TestRowThatArrivesAfterTheCheckIsNotCut(t *testing.T) {
	onBoth(t, func(t *testing.T, server *testdb.Server) {
		for _, c := range []struct{ columns, insert, problem string }{
			{"v decimal(10,2)", "1.2345", "does not fit"},
			{"v decimal(10,4), needed int NOT NULL", "1.2345", "with no needed"},
		} {
			db, source := create(t, server, "CREATE TABLE p (v decimal(10,4))"), create(t, server, "CREATE TABLE p ("+c.columns+")")
			plan, err := schemasync.Diff(t.Context(), source.DB, db.DB, prune)
			must(t, err)
			script, err := plan.SQL()
			must(t, err)
			options := schemasync.Options{Progress: db.during(" column ", "INSERT INTO p VALUES ("+c.insert+")")}
			_, err = schemasync.Apply(t.Context(), saved(t, source.DB, db.DB), db.DB, options)
			failsWith(t, err, c.problem)
			db.expect("SELECT * FROM p", c.insert)

			db.exec("DELETE FROM p")
			failsWith(t, db.client(strings.Replace(script, "LOCK TABLES", "INSERT INTO p VALUES ("+c.insert+"); LOCK TABLES", 1)),
				c.problem)
			db.expect("SELECT * FROM p", c.insert)
		}
	})
}

func TestNoWriteSlipsPastATriggerOrAKey(t *testing.T) {
	const script = `CREATE TABLE p (id %[1]s PRIMARY KEY); CREATE TABLE audit (id int);
		CREATE TABLE t (id %[1]s, FOREIGN KEY (id) REFERENCES p (id)); INSERT INTO p VALUES (1), (2);
		CREATE TRIGGER %[2]s AFTER INSERT ON t FOR EACH ROW INSERT INTO audit VALUES (NEW.id %[3]s)`
	onBoth(t, func(t *testing.T, server *testdb.Server) {
		for _, c := range []struct{ source, insert, want string }{
			{fmt.Sprintf(script, "int", "tr", "+ 0"), "2", "1; 2"},
			{fmt.Sprintf(script, "int", "other", ""), "2", "1; 2"},
			{fmt.Sprintf(script, "bigint", "tr", ""), "9", "1"},
		} {
			db, source := create(t, server, fmt.Sprintf(script, "int", "tr", "")), create(t, server, c.source)
			first := db.begin("INSERT INTO t VALUES (1)")
			var running errgroup.Group
			running.Go(func() error {
				_, err := schemasync.Sync(t.Context(), source.DB, db.DB, prune)
				return err
			})
			db.whenQueued(1, func() {
				running.Go(func() error {
					_, _ = db.sql.Exec("INSERT INTO t VALUES (" + c.insert + ")") // an orphan is refused
					return nil
				})
			})
			db.whenQueued(2, func() { must(t, first.Commit()) })
			must(t, running.Wait())
			db.expect("SELECT id FROM audit ORDER BY id", c.want)
			db.expect("SELECT id FROM t ORDER BY id", c.want)
		}
	})
}

func TestUndoTakesBackOnlyWhatNobodyHasUsed(t *testing.T) {
	onBoth(t, func(t *testing.T, server *testdb.Server) {
		source := create(t, server, `CREATE TABLE a (p decimal(10,4), note varchar(9), n int DEFAULT 7); CREATE TABLE fresh (n int);
			CREATE VIEW v AS SELECT n FROM fresh; CREATE VIEW w AS SELECT n FROM v`)
		for write, want := range map[string]string{
			"UPDATE a SET p = 2.25":        "",
			"UPDATE a SET p = 1.2345":      "1.2345,NULL,7",
			"UPDATE a SET note = 'mine'":   "1.5000,mine,7",
			"UPDATE a SET n = NULL":        "1.5000,NULL,NULL",
			"INSERT INTO fresh VALUES (3)": "3",
		} {
			db := create(t, server, "CREATE TABLE a (p decimal(8,2)); INSERT INTO a VALUES (1.5)")
			before := db.catalog()
			ctx, interrupt := context.WithCancel(t.Context())
			_, err := schemasync.Sync(ctx, source.DB, db.DB, schemasync.Options{Progress: func(p schemasync.Progress) {
				if p.Doing == "create view w" {
					db.exec(write)
					interrupt()
				}
			}})
			interrupt()
			var partial *schemasync.PartialError
			same(t, write+": partial", want != "", errors.As(err, &partial))
			switch want {
			case "":
				same(t, "catalog", before, db.catalog())
			case "3":
				db.expect("SELECT * FROM fresh", want)
			default:
				db.expect("SELECT * FROM a", want)
			}
		}
	})
}

func TestNewTablesAppearTogether(t *testing.T) {
	onBoth(t, func(t *testing.T, server *testdb.Server) {
		source := create(t, server, `CREATE TABLE p (id int AUTO_INCREMENT PRIMARY KEY, n int UNIQUE CHECK (n > 0)) AUTO_INCREMENT 50;
			CREATE TABLE c (p int, FOREIGN KEY (p) REFERENCES p (id)); INSERT INTO p VALUES (1, 1); INSERT INTO c VALUES (1);
			CREATE FUNCTION f() RETURNS int READS SQL DATA RETURN (SELECT max(id) FROM p);
			CREATE TRIGGER r BEFORE INSERT ON c FOR EACH ROW SET NEW.p = f()`)
		db := create(t, server, `CREATE TABLE schemactl_new_0123456789abcdef01234567 (id int PRIMARY KEY, up int,
			CONSTRAINT c_ibfk_1 FOREIGN KEY (up) REFERENCES schemactl_new_0123456789abcdef01234567 (id));
			CREATE TRIGGER r BEFORE INSERT ON schemactl_new_0123456789abcdef01234567 FOR EACH ROW SET NEW.id = 1`)
		abandoned, err := db.Inspect(t.Context())
		must(t, err)
		same(t, "what a killed run has left", 0, len(abandoned.Tables)+len(abandoned.Objects))
		_, err = schemasync.Load(t.Context(), source.DB, db.DB, schemasync.Options{Progress: func(p schemasync.Progress) {
			if seen := db.rows("SELECT table_name FROM information_schema.tables WHERE table_schema = DATABASE() " +
				"AND length(table_name) = 1"); seen != "" {
				t.Errorf("while %s, there is %s", p.Doing, seen)
			}
		}})
		must(t, err)
		same(t, "catalog", source.catalog(), db.catalog())
		db.exec("INSERT INTO p (n) VALUES (2); INSERT INTO c VALUES (NULL)")
		db.expect("SELECT p FROM c ORDER BY p", "1; 50")
	})
}

func TestSourceIsLockedAgainstRewrites(t *testing.T) {
	onBoth(t, func(t *testing.T, server *testdb.Server) {
		const script = `CREATE TABLE a (id int PRIMARY KEY); CREATE TABLE z (id int PRIMARY KEY); CREATE TABLE y (id int PRIMARY KEY);
			CREATE TABLE m (id int PRIMARY KEY) ENGINE = MyISAM; INSERT INTO z VALUES (1); INSERT INTO m VALUES (1)`
		db := create(t, server, script)
		snapshot, release, err := dialect.Snapshot(t.Context(), db.DB)
		must(t, err)
		writes := []string{"TRUNCATE z", "RENAME TABLE a TO x, y TO a, x TO y", "INSERT INTO m VALUES (2)"}
		var writing errgroup.Group
		for _, write := range writes {
			writing.Go(func() error {
				_, err := db.sql.Exec(write)
				return err
			})
		}
		copied := create(t, server, "")
		db.whenQueued(len(writes), func() { copied.load(snapshot, schemasync.Options{}) })
		must(t, errors.Join(release(), writing.Wait()))
		copied.expect("SELECT * FROM z, m", "1,1")

		// The snapshot is taken after the wait for a table, and not before.
		holder, err := db.sql.Conn(t.Context())
		must(t, err)
		defer holder.Close()
		_, err = holder.ExecContext(t.Context(), "LOCK TABLES z WRITE")
		must(t, err)
		var copying errgroup.Group
		copying.Go(func() error {
			_, err := schemasync.Load(t.Context(), db.DB, copied.DB, schemasync.Options{Include: []string{"z"}})
			return err
		})
		db.whenQueued(1, func() {
			_, err = holder.ExecContext(t.Context(), "TRUNCATE z; INSERT INTO z VALUES (5); UNLOCK TABLES")
		})
		must(t, errors.Join(err, copying.Wait()))
		copied.expect("SELECT * FROM z", "1; 5")

		address, _ := db.user("reader", "SELECT")
		snapshot, release, err = dialect.Snapshot(t.Context(), open(t, address))
		must(t, err)
		db.exec("INSERT INTO m VALUES (3)")
		_, err = schemasync.Load(t.Context(), snapshot, create(t, server, "").DB, schemasync.Options{})
		must(t, release())
		failsWith(t, err, "m changed while it was being read", "LOCK TABLES")
	})
}

func TestValuesThatWouldNotSurviveAreRefused(t *testing.T) {
	onBoth(t, func(t *testing.T, server *testdb.Server) {
		db := create(t, server, `SET sql_mode = ''; CREATE TABLE t (id int PRIMARY KEY, s varchar(9) CHARACTER SET cp1250);
			INSERT INTO t VALUES (1, x'C43F'), (2, NULL), (3, x'C481C583')`)
		copied := create(t, server, "")
		_, err := schemasync.Load(t.Context(), db.DB, copied.DB, prune)
		failsWith(t, err, "t, row 3: s holds bytes", "C481C583")
		db.exec("DELETE FROM t WHERE id = 3")
		copied.load(db.DB, prune)
		copied.expect("SELECT hex(s) FROM t", "C43F; NULL")
		if server.Engine == testdb.MariaDB {
			return // its JSON is the text
		}
		db = create(t, server, `CREATE TABLE t (v text); INSERT INTO t VALUES ('{"a": {"b":1,"b":2}}'),
			('{"a:\\u003A":"\\\\u003a"}'), ('{')`)
		source := create(t, server, "CREATE TABLE t (v json)")
		_, err = schemasync.Sync(t.Context(), source.DB, db.DB, prune)
		failsWith(t, err, "t has 2 rows whose v does not fit json")
		db.exec("DELETE FROM t WHERE v NOT LIKE '%u003%'")
		db.sync(source.DB, prune)
		db.expect("SELECT * FROM t", `{"a::": "\\u003a"}`)
	})
}
