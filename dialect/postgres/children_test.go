package postgres_test

import (
	"context"
	"testing"

	"github.com/schemactl/schemactl/dialect"
	"github.com/schemactl/schemactl/internal/testdb"
	schemasync "github.com/schemactl/schemactl/sync"
)

const parents = "CREATE TABLE p (id int PRIMARY KEY); INSERT INTO p SELECT generate_series(1, 1000);"

// unindexedChildren has 600 parents too many, and notes how often their deletion has read the children in full.
const unindexedChildren = `INSERT INTO p SELECT generate_series(1001, 1600);
	INSERT INTO c SELECT n % 1000 + 1, repeat('x', 1000) FROM generate_series(1, 1500) n;
	CREATE TABLE scans (n bigint);
	CREATE FUNCTION note() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
		INSERT INTO scans SELECT sum(pg_stat_get_xact_numscans(oid)) FROM pg_class WHERE relname IN ('c', 'c_rows');
		RETURN NULL; END $$;
	CREATE TRIGGER note AFTER DELETE ON p EXECUTE FUNCTION note()`

const plainChildren = "CREATE TABLE c (p int REFERENCES p, note text);"

var mirroring = schemasync.Options{Mode: dialect.Mirror}

func TestDeletingManyParentsReadsTheirChildrenOnce(t *testing.T) {
	onEach(t, func(t *testing.T, server *testdb.Server) {
		source := newDatabase(t, server, parents)
		for _, children := range []string{
			plainChildren,
			"CREATE TABLE c (p int REFERENCES p, note text) PARTITION BY LIST (p); CREATE TABLE c_rows PARTITION OF c DEFAULT;",
		} {
			d := newDatabase(t, server, parents+children+unindexedChildren)
			before := d.catalog()
			d.load(source.DB, mirroring)
			d.want("SELECT count(*), max(id) FROM p", "1000|1000")
			d.want("SELECT max(n) < 10 FROM scans", "t")
			d.wantCatalog(before)
		}
	})
}

func TestDeletingManyParentsBesideOtherSessions(t *testing.T) {
	onEach(t, func(t *testing.T, server *testdb.Server) {
		role := newRole(t, server)
		source := newDatabase(t, server, parents)
		d := newDatabase(t, server, parents+plainChildren+unindexedChildren)
		d.exec("GRANT ALL ON ALL TABLES IN SCHEMA public TO " + role)
		before := d.catalog()
		other := d.connect()
		defer other.Close(context.Background())
		loadWhile := func(target database, sql string, options schemasync.Options) {
			t.Helper()
			_, err := other.Exec(t.Context(), "BEGIN; "+sql)
			must(t, err)
			target.load(source.DB, options)
			_, err = other.Exec(t.Context(), "COMMIT")
			must(t, err)
			d.want("SELECT count(*) FROM p", "1000")
			d.exec("INSERT INTO p SELECT generate_series(1001, 1600)")
		}

		loadWhile(d, "INSERT INTO c VALUES (NULL)", mirroring)
		loadWhile(d.as(role), "SELECT", mirroring)
		loadWhile(d, "SELECT", schemasync.Options{Mode: dialect.Mirror, Online: true})
		d.want("SELECT min(n) >= 600 FROM scans", "t")
		d.wantCatalog(before)

		// A reader keeps the index from being dropped, which is left to the next run.
		loadWhile(d.with("lock_timeout=100ms"), "SELECT FROM c", mirroring)
		d.want("SELECT count(*) FROM pg_indexes WHERE tablename = 'c'", "1")
		d.sync(source.DB, keep)
		d.wantCatalog(before)
	})
}
