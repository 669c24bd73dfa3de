package postgres_test

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/schemactl/schemactl/dialect"
	"github.com/schemactl/schemactl/internal/testdb"
	"github.com/schemactl/schemactl/row"
	"github.com/schemactl/schemactl/schema"
	schemasync "github.com/schemactl/schemactl/sync"
)

// largeTable has enough values to be read in parts. Its keys lie so far apart that most parts are empty.
const largeTable = `CREATE TABLE t (id bigint PRIMARY KEY, a int, b int, c int, d int, e int, f int, g int, h int, note text);
	INSERT INTO t (id, note) SELECT -9223372036854775808, 'old'
		UNION ALL SELECT n * 100000000000000, 'old' FROM generate_series(1, 59998) n UNION ALL SELECT 9223372036854775807, 'old';
	ANALYZE t`

const ourSessions = "SELECT count(*) FROM pg_stat_activity WHERE datname = current_database() AND application_name = 'schemactl'"

// await waits for a query to give one value.
func (d database) await(query, value string) {
	d.t.Helper()
	for deadline := time.Now().Add(20 * time.Second); d.query(query)[0] != value; time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			d.t.Fatalf("%s gives %s, not %s", query, d.query(query), value)
		}
	}
}

// snapshotOfT returns the rows of table t, and what ends their snapshot.
func (d database) snapshotOfT() (*dialect.Rows, func() error) {
	source, release, err := dialect.Snapshot(d.t.Context(), d.DB)
	must(d.t, err)
	d.t.Cleanup(func() { must(d.t, release()) })
	stored, err := source.Inspect(d.t.Context())
	must(d.t, err)
	contents, err := source.Rows(d.t.Context(), stored)
	must(d.t, err)
	return contents.Tables[schema.Name{Name: "t"}], release
}

func wantLargeTable(t *testing.T, reader row.Reader) {
	t.Helper()
	var ids []int64
	must(t, row.Each(reader, func(batch *row.Batch) error {
		for i, line := range batch.Lines {
			ids = append(ids, batch.Row(i)[0].Int())
			if note := batch.Row(i)[9].Text(); note != "old" || line != int64(len(ids)) {
				return fmt.Errorf("row %d is line %d, and has the note %q", len(ids), line, note)
			}
		}
		return nil
	}))
	if !slices.IsSorted(ids) || len(ids) != 60_000 || len(slices.Compact(ids)) != 60_000 {
		t.Errorf("the %d ids are not the table's, in order", len(ids))
	}
}

func TestLargeTableIsReadInOneSnapshot(t *testing.T) {
	onEach(t, func(t *testing.T, server *testdb.Server) {
		d := newDatabase(t, server, largeTable)
		rows, _ := d.snapshotOfT()
		d.exec("UPDATE t SET note = 'new' WHERE id % 7 = 0; DELETE FROM t WHERE id % 11 = 0; INSERT INTO t (id) VALUES (5)")
		for jobs, sessions := range map[int]string{0: "4", 1: "1", 5: "6"} {
			ctx := dialect.WithJobs(t.Context(), jobs)
			reader, err := rows.Open(ctx)
			must(t, err)
			d.want(ourSessions, sessions)
			wantLargeTable(t, reader)

			reader, err = rows.Open(ctx)
			must(t, err)
			must(t, reader.Read(new(row.Batch)))
			must(t, reader.Close())
			d.await(ourSessions, "1")
		}
	})
}

func TestLargeTableIsReadWithoutMoreConnections(t *testing.T) {
	onEach(t, func(t *testing.T, server *testdb.Server) {
		role := newRole(t, server)
		d := newDatabase(t, server, largeTable, "GRANT SELECT ON t TO "+role+"; ALTER ROLE "+role+" CONNECTION LIMIT 1")
		rows, release := d.as(role).snapshotOfT()
		reader, err := rows.Open(t.Context())
		must(t, err)
		wantLargeTable(t, reader)
		must(t, release())

		// Another connection would queue behind the TRUNCATE, which waits for the snapshot.
		rows, release = d.snapshotOfT()
		other := d.connect()
		defer other.Close(context.Background())
		truncated := make(chan error, 1)
		go func() {
			_, err := other.Exec(context.Background(), "TRUNCATE t")
			truncated <- err
		}()
		d.await("SELECT count(*) FROM pg_stat_activity WHERE datname = current_database() AND wait_event_type = 'Lock'", "1")
		reader, err = rows.Open(t.Context())
		must(t, err)
		wantLargeTable(t, reader)
		must(t, release())
		must(t, <-truncated)
	})
}

func TestLostConnectionOfAPartFailsTheRead(t *testing.T) {
	onEach(t, func(t *testing.T, server *testdb.Server) {
		d := newDatabase(t, server, largeTable)
		rows, _ := d.snapshotOfT()
		reader, err := rows.Open(t.Context())
		must(t, err)
		d.exec(`SELECT pg_terminate_backend(pid, 5000) FROM (SELECT pid FROM pg_stat_activity
			WHERE datname = current_database() AND application_name = 'schemactl' ORDER BY backend_start DESC LIMIT 1) newest`)
		wantError(t, row.Each(reader, func(*row.Batch) error { return nil }), "reading t", "the connection to PostgreSQL was lost")
	})
}

func TestRowsPassThroughInBinary(t *testing.T) {
	onEach(t, func(t *testing.T, server *testdb.Server) {
		source := newDatabase(t, server, `CREATE TYPE mood AS ENUM ('low', 'high');
			CREATE TABLE t (id int GENERATED ALWAYS AS IDENTITY PRIMARY KEY, s smallint DEFAULT 1, n numeric, r real, ok boolean,
				c char(3), at timestamptz, day date, clock time, u uuid, j json, jb jsonb, b bytea, m mood, twice int
				GENERATED ALWAYS AS (s * 2) STORED);
			INSERT INTO t (s, n, r, ok, c, at, day, clock, u, j, jb, b, m) VALUES
				(-1, 'NaN', '-0', true, 'é', 'infinity', '0044-03-15 BC', '24:00', gen_random_uuid(), '{"a":  1}', '[1.50]', '', 'high'),
				(NULL, 1e-40, 'NaN', NULL, '', NULL, NULL, NULL, NULL, NULL, 'null', '\x00ff', NULL);
			ALTER TABLE t ALTER id RESTART 1`)
		rows, release := source.snapshotOfT()
		reader, err := rows.Open(t.Context())
		must(t, err)
		reader.(row.Packer).Pack()
		var batch row.Batch
		must(t, reader.Read(&batch))
		if !batch.IsPacked() || batch.Len() != 2 {
			t.Errorf("the batch has %d rows and %d packed bytes", batch.Len(), len(batch.Packed))
		}
		must(t, reader.Close())
		must(t, release())

		for _, options := range []schemasync.Options{keep, {Verify: true}} {
			target := newDatabase(t, server)
			target.load(source.DB, options)
			target.want("SELECT t::text FROM t ORDER BY id", source.query("SELECT t::text FROM t ORDER BY id")...)
			target.want("INSERT INTO t DEFAULT VALUES RETURNING id", "3")
		}

		strict := newDatabase(t, server, "CREATE TABLE t (id int PRIMARY KEY CHECK (id < 2))")
		_, err = schemasync.Load(t.Context(), source.DB, strict.DB, keep)
		wantError(t, err, "t row 2", "fails the check")
	})
}

// Tables of this size are packed, and have few enough rows to be taken for small ones.
func TestSeveralTablesPassThrough(t *testing.T) {
	const sums = `SELECT count(*), sum(hashtext(t::text)) FROM a t UNION ALL SELECT count(*), sum(hashtext(t::text)) FROM b t`
	onEach(t, func(t *testing.T, server *testdb.Server) {
		source := newDatabase(t, server, `CREATE TABLE a AS SELECT n, repeat(md5(n::text), 9) AS s FROM generate_series(1, 20000) n;
			CREATE TABLE b AS SELECT n FROM generate_series(1, 12000) n; ANALYZE`)
		target := newDatabase(t, server)
		target.load(source.DB, keep)
		target.want(sums, source.query(sums)...)
	})
}

func TestBulkIntoEmptyTablesBuildsPlainIndexesLast(t *testing.T) {
	const tables = `CREATE TABLE p (id int PRIMARY KEY); CREATE TABLE c (p_id int REFERENCES p, n int);
		CREATE INDEX plain ON c (p_id DESC) INCLUDE (n) WITH (fillfactor = 70); CREATE UNIQUE INDEX sole ON c (n);
		CREATE INDEX told ON c (p_id); COMMENT ON INDEX told IS 'kept'; CREATE INDEX sorted ON c (n, p_id); CLUSTER c USING sorted;`
	const remade = "SELECT relname FROM pg_class WHERE relkind = 'i' AND oid > 'sorted'::regclass::oid"
	onEach(t, func(t *testing.T, server *testdb.Server) {
		role := newRole(t, server)
		rows := []dialect.Sheet{sheet("p", "id", "1"), sheet("c", "p_id", slices.Repeat([]string{"1"}, 50_000)...)}
		d := newDatabase(t, server, tables)
		before := d.catalog()
		d.loadRows(rows...)
		d.want(remade, "plain")
		d.wantCatalog(before)

		// An owner needs a right to the schema too, to make an index.
		d = newDatabase(t, server, tables+strings.ReplaceAll("ALTER TABLE p OWNER TO ?; ALTER TABLE c OWNER TO ?", "?", role))
		d.as(role).loadRows(rows...)
		d.want(remade)
		d.want("SELECT count(*) FROM c", "50000")
	})
}
