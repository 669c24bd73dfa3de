package postgres_test

import (
	"context"
	"strings"
	"testing"

	"github.com/schemactl/schemactl/dialect"
	"github.com/schemactl/schemactl/dialect/postgres"
	"github.com/schemactl/schemactl/internal/testdb"
	"github.com/schemactl/schemactl/row"
	"github.com/schemactl/schemactl/schema"
	schemasync "github.com/schemactl/schemactl/sync"
)

// readAfter takes a snapshot, lets an application run its SQL, and then counts the rows of t.
func readAfter(source, application database, sql string) (count int, err error) {
	t := source.t
	snapshot, end, err := dialect.Snapshot(t.Context(), source.DB)
	must(t, err)
	defer func() { must(t, end()) }()
	want, err := snapshot.Inspect(t.Context())
	must(t, err)
	application.exec(sql)
	contents, err := snapshot.Rows(t.Context(), want)
	if err != nil {
		return 0, err
	}
	if out, _ := application.psql("BEGIN; LOCK t NOWAIT"); !strings.Contains(out, "could not obtain lock") {
		t.Errorf("the table is not locked: %s", out)
	}
	reader, err := contents.Tables[schema.Name{Name: "t"}].Open(t.Context())
	must(t, err)
	err = row.Each(reader, func(batch *row.Batch) error {
		count += batch.Len()
		return nil
	})
	return count, err
}

func TestSourceThatIsRewrittenAfterItsSnapshot(t *testing.T) {
	const (
		plain       = "CREATE TABLE t (id int);"
		partitioned = "CREATE TABLE t (id int) PARTITION BY LIST (id); CREATE TABLE part PARTITION OF t DEFAULT;"
		fill        = "INSERT INTO t SELECT generate_series(1, 9);"
	)
	onEach(t, func(t *testing.T, server *testdb.Server) {
		role := newRole(t, server)
		d := newDatabase(t, server)
		pooled := openDatabase(t, server, testdb.Pooled(t, d.url))
		for _, c := range []struct {
			source                     database
			create, meanwhile, refusal string
		}{
			{d, plain, "TRUNCATE t;" + fill, ""},
			{pooled, plain, "TRUNCATE t;" + fill, ""},
			{d, partitioned, "TRUNCATE part;" + fill, ""},
			{d, plain, "DROP TABLE t;" + plain + fill, ""},
			{d, plain, "ALTER TABLE t DROP id, ADD id int", ""},
			{d, plain, "CREATE TABLE later (id int)", ""},
			{d.as(role), plain + "CREATE TABLE hidden (id int); GRANT SELECT (id) ON t TO " + role + ";", "TRUNCATE t;" + fill, ""},
			{d, plain, "ALTER TABLE t ALTER id TYPE bigint", "t: tables were created, altered"},
			{d, plain, "CREATE TABLE archive AS TABLE t; TRUNCATE t", "run it again"},
			{d, plain, "DROP TABLE t", "run it again"},
		} {
			d.empty()
			d.exec("GRANT USAGE ON SCHEMA public TO PUBLIC;" + c.create + fill)
			count, err := readAfter(c.source, d, c.meanwhile)
			if c.refusal != "" {
				wantError(t, err, c.refusal)
			} else if err != nil || count != 9 {
				t.Errorf("after %s: %d rows, %v", c.meanwhile, count, err)
			}
		}
	})
}

func TestReaderThatWaitsHoldsUpNoWriter(t *testing.T) {
	onEach(t, func(t *testing.T, server *testdb.Server) {
		source := newDatabase(t, server, "CREATE TABLE a (id int); CREATE TABLE z (id int); INSERT INTO a VALUES (1)")
		target := newDatabase(t, server)
		application := source.connect()
		defer application.Close(context.Background())
		_, err := application.Exec(t.Context(), "BEGIN; LOCK z")
		must(t, err)
		done := make(chan error, 1)
		go func() {
			_, err := schemasync.Load(t.Context(), source.with("lock_timeout=60s"), target.DB, keep)
			done <- err
		}()
		source.waitFor("SELECT 1" + waiting)
		_, err = application.Exec(t.Context(), "TRUNCATE a; INSERT INTO z VALUES (1); COMMIT")
		must(t, err)
		must(t, <-done)
		target.want("SELECT (SELECT count(*) FROM a), count(*) FROM z", "0|1")
	})
}

const allSettings = "SELECT name, setting FROM pg_settings WHERE name !~ '^application_name|^plpgsql'"

func TestNothingOutlivesARunInAPool(t *testing.T) {
	onEach(t, func(t *testing.T, server *testdb.Server) {
		source := newDatabase(t, server, afterOnline)
		target := newDatabase(t, server, beforeOnline+"CREATE SCHEMA app")
		pool := openDatabase(t, server, testdb.Pooled(t, target.url, "default_pool_size = 1"))
		before := pool.query(allSettings)
		pool.with("lock_timeout=60s").sync(source, schemasync.Options{Online: true})

		tenant := pool.with("search_path=app")
		tenant.load(newDatabase(t, server, beforeOnline), keep)
		target.want("SELECT count(*) FROM app.t", "1")
		_, err := schemasync.Sync(t.Context(), source, tenant.DB, online)
		wantError(t, err, "connect to the server directly")
		if out, err := pool.psql(tenant.script(tenant.plan(source, keep))); err != nil {
			t.Fatal(out)
		}
		tenant.wantInSync(source, keep)

		pool.want(allSettings, before...)
		target.want("SELECT locktype FROM pg_locks JOIN pg_database d ON d.oid = database AND datname = current_database() " +
			"WHERE pid <> pg_backend_pid() AND (locktype = 'advisory' OR relation::regclass::text = 't')")
	})
}

// script is what `diff --format sql` prints for this database.
func (d database) script(plan *schemasync.Plan) string {
	tx, err := d.Begin(d.t.Context(), dialect.ReadOnly)
	must(d.t, err)
	defer func() { must(d.t, tx.Rollback()) }()
	return tx.(dialect.Planner).Script(plan.Statements)
}

func TestMigrationLeavesTheSettingsAsItFoundThem(t *testing.T) {
	onEach(t, func(t *testing.T, server *testdb.Server) {
		source := newDatabase(t, server, other)
		target := newDatabase(t, server, narrow)
		steps := strings.Join(postgres.Offline().(dialect.Stepper).Steps(target.plan(source, keep).Statements), ";\n") + ";\n"
		if out, _ := target.psql("BEGIN ISOLATION LEVEL REPEATABLE READ;" + steps); !strings.Contains(out, "needs a READ COMMITTED") {
			t.Errorf("a guard ran in an old snapshot: %s", out)
		}
		const own = "BEGIN; SET LOCAL TimeZone = 'Asia/Tokyo'; SET LOCAL lock_timeout = '7s';"
		target.want(own+steps+allSettings, target.query(own+allSettings)...)
	})
}

func TestServersTimeoutsDoNotCutARun(t *testing.T) {
	onEach(t, func(t *testing.T, server *testdb.Server) {
		source := newDatabase(t, server, "CREATE TABLE t AS SELECT 1 AS id; CREATE TABLE u AS SELECT 1 AS id")
		target := newDatabase(t, server, `CREATE TABLE t (id int);
			CREATE FUNCTION slow() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN PERFORM pg_sleep(1.2); RETURN NULL; END';
			CREATE TRIGGER s AFTER INSERT ON t EXECUTE FUNCTION slow()`)
		const limits = "options=-cstatement_timeout%3D1s%20-cidle_in_transaction_session_timeout%3D1s"
		_, err := schemasync.Load(t.Context(), source, target.with("statement_timeout=1s").DB, keep)
		wantError(t, err, "statement timeout")
		target.with(limits).load(source.with(limits), keep)
		target.want("SELECT * FROM t, u", "1|1")
	})
}
