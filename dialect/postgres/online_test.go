package postgres_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/schemactl/schemactl/internal/testdb"
	schemasync "github.com/schemactl/schemactl/sync"
)

const (
	beforeOnline = `CREATE TABLE p (id int, code text); CREATE TABLE t (id int PRIMARY KEY, a int, code text);
		CREATE INDEX gone ON t (code); CREATE UNIQUE INDEX changed ON t (a); INSERT INTO p VALUES (1, 'x');
		INSERT INTO t VALUES (1, 1, 'x');`
	afterOnline = `CREATE TABLE p (id int, code text UNIQUE);
		CREATE TABLE t (id int PRIMARY KEY, a int NOT NULL CHECK (a > 0), code text REFERENCES p (code));
		CREATE INDEX added ON t (a DESC); CREATE UNIQUE INDEX changed ON t (a, id); COMMENT ON INDEX changed IS 'c';
		CREATE TABLE fresh (a int UNIQUE);`
)

var online = schemasync.Options{Prune: true, AllowEmpty: true, Online: true}

func TestOnline(t *testing.T) {
	onEach(t, func(t *testing.T, server *testdb.Server) {
		source := newDatabase(t, server, afterOnline)
		target := newDatabase(t, server, beforeOnline)
		want := source.catalog()
		plan := target.plan(source, online)
		script := sqlOf(plan)
		for _, part := range []string{
			`CREATE INDEX CONCURRENTLY "added"`, `DROP INDEX CONCURRENTLY "gone"`, "NOT VALID", "UNIQUE USING INDEX",
			`VALIDATE CONSTRAINT "t_code_fkey"`,
		} {
			if !strings.Contains(script, part) || plan.Atomic() {
				t.Errorf("the plan is atomic or lacks %s:\n%s", part, script)
			}
		}
		if out, err := target.psql(script); err != nil {
			t.Fatalf("%s\n%s", out, script)
		}
		target.wantCatalog(want)

		// Wherever a run stops after its commit, the next one finishes the work.
		_, rest, _ := strings.Cut(script, "COMMIT;\n")
		for cut := len(script) - len(rest); cut < len(script); cut += strings.Index(script[cut:], "\n") + 1 {
			if strings.HasPrefix(script[cut:], "SET") || strings.HasPrefix(script[cut:], "RESET") {
				continue
			}
			target.exec("DROP TABLE IF EXISTS t, p, fresh; " + beforeOnline)
			if out, err := target.psql(script[:cut]); err != nil {
				t.Fatal(out)
			}
			target.sync(source, schemasync.Options{Online: true})
			target.exec("DROP INDEX IF EXISTS gone")
			target.wantCatalog(want)
		}
	})
}

func TestInterruptedBuildIsMended(t *testing.T) {
	onEach(t, func(t *testing.T, server *testdb.Server) {
		source := newDatabase(t, server, "CREATE TABLE t (a int); CREATE UNIQUE INDEX u ON t (a)")
		target := newDatabase(t, server)
		for _, options := range []schemasync.Options{online, keep} {
			target.exec("DROP TABLE IF EXISTS t; CREATE TABLE t (a int); INSERT INTO t VALUES (1), (1)")
			if _, err := target.psql("CREATE UNIQUE INDEX CONCURRENTLY u ON t (a)"); err == nil {
				t.Fatal("the build did not fail")
			}
			target.exec("DELETE FROM t")
			target.sync(source, options)
			target.want("SELECT indisvalid FROM pg_index WHERE indrelid = 't'::regclass", "t")
		}
	})
}

func TestOnlineLetsTrafficPassWhileItWaits(t *testing.T) {
	onEach(t, func(t *testing.T, server *testdb.Server) {
		source := newDatabase(t, server, "CREATE TABLE t (a int, b int)")
		target := newDatabase(t, server, "CREATE TABLE t (a int)")
		holder := target.connect()
		defer holder.Close(t.Context())
		_, err := holder.Exec(t.Context(), "BEGIN; TABLE t")
		must(t, err)
		_, err = schemasync.Sync(t.Context(), source, target.with("lock_timeout=300ms").DB, online)
		wantError(t, err, fmt.Sprint("t is held by process ", holder.PgConn().PID()), "idle in transaction")

		patient := target.with("lock_timeout=5min")
		done := make(chan error)
		go func() {
			_, err := schemasync.Sync(t.Context(), source, patient.DB, online)
			done <- err
		}()
		const sleeping = "SELECT 1 FROM pg_stat_activity WHERE datname = current_database() AND wait_event = 'PgSleep'"
		for len(target.query(sleeping)) == 0 {
			select {
			case err := <-done:
				t.Fatalf("it did not wait: %v", err)
			case <-time.After(20 * time.Millisecond):
			}
		}
		target.exec("SET lock_timeout = '30s'; INSERT INTO t VALUES (1)")
		_, err = holder.Exec(t.Context(), "COMMIT")
		must(t, err)
		must(t, <-done)
		target.want("TABLE t", "1|NULL")
	})
}

func TestOnlineMeasuresWhatAStatementGoesThrough(t *testing.T) {
	const tables = `CREATE DOMAIN d AS int; CREATE TABLE t (a d, k int) PARTITION BY LIST (k);
		CREATE TABLE t0 PARTITION OF t FOR VALUES IN (0);`
	onEach(t, func(t *testing.T, server *testdb.Server) {
		target := newDatabase(t, server, tables, "INSERT INTO t SELECT generate_series(1, 50000), 0")
		for _, blocking := range []string{"CREATE INDEX ON t0 (a)", "ALTER DOMAIN d ADD CHECK (VALUE > 0)"} {
			_, err := schemasync.Sync(t.Context(), newDatabase(t, server, tables, blocking), target.DB, online)
			wantError(t, err, "cannot be done online")
		}
		target.sync(newDatabase(t, server, tables, "CREATE TABLE t1 PARTITION OF t FOR VALUES IN (1)"), online)
	})
}

func TestOnlineRefusesToRewriteALargeTable(t *testing.T) {
	onEach(t, func(t *testing.T, server *testdb.Server) {
		target := newDatabase(t, server, "CREATE TABLE t AS SELECT generate_series(1, 50000) AS a")
		generated := newDatabase(t, server, "CREATE TABLE t (a int, b int GENERATED ALWAYS AS (a) STORED)")
		_, err := schemasync.Sync(t.Context(), generated, target.DB, online)
		wantError(t, err, "cannot be done online", "STORED")
		_, err = schemasync.Load(t.Context(), newDatabase(t, server, "CREATE TABLE t (a bigint)"), target.DB, online)
		wantError(t, err, "run sync --online before the load", "TYPE bigint")
		target.sync(newDatabase(t, server, "CREATE TABLE t (a int NOT NULL UNIQUE)"), online)
	})
}
