package postgres_test

import (
	"fmt"
	"net/url"
	"testing"

	"github.com/schemactl/schemactl/dialect/postgres"
	"github.com/schemactl/schemactl/internal/testdb"
	"github.com/schemactl/schemactl/schema"
)

const tenantSchema = `CREATE SCHEMA %[1]s; SET search_path = %[1]s;
CREATE TYPE mood AS ENUM ('a'); CREATE TYPE pair AS (a int, b text); CREATE DOMAIN positive AS int CHECK (VALUE > 0);
ALTER DOMAIN positive ADD CONSTRAINT small CHECK (VALUE < 9) NOT VALID; CREATE TYPE span AS RANGE (subtype = text);
CREATE COLLATION plain (locale = 'C'); CREATE SEQUENCE tickets;
CREATE TABLE t (id serial PRIMARY KEY, m mood, p pair, n positive, s text COLLATE plain UNIQUE CHECK (s <> ''),
  plan int REFERENCES common.plans, own int GENERATED ALWAYS AS IDENTITY);
CREATE INDEX lowered ON t (lower(s)); COMMENT ON INDEX lowered IS 'i'; COMMENT ON COLUMN t.s IS 'c';
CREATE TABLE parts (id int PRIMARY KEY) PARTITION BY RANGE (id); CREATE TABLE part PARTITION OF parts DEFAULT;
ALTER INDEX part_pkey RENAME TO other_name; CREATE TABLE child () INHERITS (t);
CREATE FUNCTION f() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RETURN NEW; END';
CREATE TRIGGER g BEFORE UPDATE OF s ON t FOR EACH ROW EXECUTE FUNCTION f(); COMMENT ON TRIGGER g ON t IS 't';
CREATE VIEW v AS SELECT id FROM t; CREATE MATERIALIZED VIEW mv AS SELECT id FROM v; CREATE INDEX ON mv (id);
CREATE POLICY mine ON t USING (id > 0); CREATE RULE quiet AS ON DELETE TO t DO INSTEAD NOTHING; CREATE STATISTICS st ON id, s FROM t;
GRANT SELECT ON t TO PUBLIC; GRANT UPDATE (s) ON t TO PUBLIC; REVOKE EXECUTE ON FUNCTION f FROM PUBLIC;
ALTER DEFAULT PRIVILEGES IN SCHEMA %[1]s GRANT SELECT ON TABLES TO PUBLIC; RESET search_path;`

func TestATenantIsInspectedWholeAndWithoutTheOthers(t *testing.T) {
	testdb.Each(t, func(t *testing.T, server *testdb.Server) {
		address := server.Database(t)
		run := func(sql string) {
			if _, err := testdb.SQL(t, address).Exec(sql); err != nil {
				t.Fatal(err)
			}
		}
		inspect := func(parameters url.Values) *schema.Schema {
			db, err := postgres.Open(t.Context(), address+"?"+parameters.Encode())
			if err != nil {
				t.Fatal(err)
			}
			defer db.Close()
			found, err := db.Inspect(t.Context())
			if err != nil {
				t.Fatal(err)
			}
			return found
		}
		run(`CREATE SCHEMA common; CREATE TABLE common.plans (id int PRIMARY KEY); CREATE SCHEMA named; CREATE TABLE named.t ();` +
			fmt.Sprintf(tenantSchema, "a") + `CREATE SCHEMA reports; CREATE VIEW reports.r AS SELECT id FROM a.v;
			CREATE SCHEMA further; CREATE VIEW further.r AS SELECT id FROM reports.r`)
		alone := inspect(url.Values{"search_path": {"a"}})
		run(fmt.Sprintf(tenantSchema, "b"))
		among := inspect(url.Values{"search_path": {"a"}, postgres.TenantParameter: {`["named"]`}})
		if among.Hash() != alone.Hash() {
			t.Fatalf("among others the tenant differs by %v, and has %v in place of %v",
				schema.Diff(alone, among), among.Unmanaged, alone.Unmanaged)
		}
	}, testdb.Postgres)
}
