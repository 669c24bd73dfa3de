package postgres_test

import (
	"maps"
	"strings"
	"testing"

	"github.com/schemactl/schemactl/dialect"
	"github.com/schemactl/schemactl/internal/testdb"
	schemasync "github.com/schemactl/schemactl/sync"
)

const beforeLocks = `CREATE TABLE parent (id int PRIMARY KEY); CREATE TABLE other (id int PRIMARY KEY);
CREATE TABLE t (id int PRIMARY KEY, p int, o int REFERENCES other, n numeric(9,2), old text, gone text, r int);
CREATE INDEX stale ON t (n); CREATE TABLE doomed (o int REFERENCES other); CREATE VIEW v AS SELECT 1 AS a;
CREATE TABLE kept (p int REFERENCES parent); CREATE TABLE parted (a int) PARTITION BY LIST (a);
CREATE FUNCTION f() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RETURN NEW; END';
CREATE TRIGGER was BEFORE INSERT ON t FOR EACH ROW EXECUTE FUNCTION f();
INSERT INTO t (id, n, r) VALUES (1, 1, 1)`

const afterLocks = `CREATE TABLE parent (id bigint PRIMARY KEY) WITH (fillfactor = 70); CREATE TABLE other (id int PRIMARY KEY);
CREATE TABLE t (id int PRIMARY KEY, p int REFERENCES parent, o int, n numeric(8,1) CHECK (n > 0),
	new text UNIQUE, r int NOT NULL, more int);
CREATE INDEX ON t (r); ALTER TABLE t ALTER r SET STATISTICS 10; COMMENT ON TABLE t IS 'x'; CREATE POLICY mine ON t USING (true);
CREATE TABLE born (o int REFERENCES other); CREATE VIEW v AS SELECT 1 AS a, 2 AS b; CREATE TABLE kept (p int REFERENCES parent);
CREATE TABLE parted (a int) PARTITION BY LIST (a); CREATE TABLE part PARTITION OF parted DEFAULT;
CREATE FUNCTION f() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RETURN NEW; END';
CREATE TRIGGER now BEFORE INSERT ON t FOR EACH ROW EXECUTE FUNCTION f(); GRANT SELECT ON t TO PUBLIC`

// heldLocks gives the hazard of each lock on a relation that was there at the start.
const heldLocks = `SELECT name, min(CASE mode WHEN 'AccessExclusiveLock' THEN 'blocks reads' ELSE 'blocks writes' END)
FROM pg_locks JOIN was.relations ON id = relation
WHERE pid = pg_backend_pid() AND mode IN ('ShareLock', 'ShareRowExclusiveLock', 'ExclusiveLock', 'AccessExclusiveLock') GROUP BY 1`

func TestHazardsNameTheRealLocks(t *testing.T) {
	onEach(t, func(t *testing.T, server *testdb.Server) {
		d := newDatabase(t, server, beforeLocks)
		options := schemasync.Options{Prune: true, Renames: []schemasync.Rename{{Old: "t.old", New: "new"}}}
		plan := d.plan(newDatabase(t, server, afterLocks), options)
		d.exec(`CREATE SCHEMA was; CREATE TABLE was.relations AS
			SELECT oid AS id, relname AS name FROM pg_class WHERE relkind IN ('r', 'p', 'v') AND relnamespace = 'public'::regnamespace`)
		breaking := 0
		for _, s := range plan.Statements {
			if strings.Contains(s.SQL, "schemactl.grants") { // these two need one transaction
				continue
			}
			held := map[string]bool{}
			for _, lock := range d.query(s.SQL + ";\n" + heldLocks) {
				held[lock] = true
			}
			if named := namedLocks(s); !maps.Equal(held, named) {
				t.Errorf("%s\nholds %v, and its hazards name %v", s.SQL, held, named)
			}
			if s.Has(dialect.RewritesTable) && s.Table.Name == "t" && s.Bytes == 0 {
				t.Errorf("%s has no size", s.SQL)
			}
			if s.Has(dialect.BreaksClients) {
				breaking++
			}
		}
		if breaking != 3 {
			t.Errorf("%d statements break clients, want those of the rename and the two drops", breaking)
		}
	})
}

func namedLocks(s dialect.Statement) map[string]bool {
	named := map[string]bool{}
	if s.Has(dialect.BlocksReads) {
		named[s.Table.Name+"|"+string(dialect.BlocksReads)] = true
	} else if s.Has(dialect.BlocksWrites) {
		named[s.Table.Name+"|"+string(dialect.BlocksWrites)] = true
	}
	for _, other := range s.AlsoBlocks {
		named[other.Table.Name+"|"+string(other.Hazard)] = true
	}
	return named
}
