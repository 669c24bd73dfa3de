package postgres_test

import (
	"strings"
	"testing"

	"github.com/schemactl/schemactl/internal/testdb"
	schemasync "github.com/schemactl/schemactl/sync"
)

const grantables = `CREATE SCHEMA app;
CREATE TABLE app.t (id serial PRIMARY KEY, a int, "B" text);
CREATE TABLE p (id int GENERATED ALWAYS AS IDENTITY, a int) PARTITION BY RANGE (a); CREATE TABLE p1 PARTITION OF p DEFAULT;
CREATE VIEW v AS SELECT a FROM app.t; CREATE SEQUENCE s; CREATE TYPE mood AS ENUM ('ok'); CREATE TYPE pair AS (a int);
CREATE FUNCTION f(int) RETURNS int LANGUAGE sql SECURITY DEFINER AS 'SELECT 1';
CREATE FUNCTION f(text) RETURNS int LANGUAGE sql AS 'SELECT 2';`

const grants = `GRANT USAGE ON SCHEMA app TO reader; GRANT CREATE ON SCHEMA public TO reader; REVOKE USAGE ON SCHEMA public FROM PUBLIC;
GRANT SELECT, INSERT, UPDATE (a, "B") ON app.t TO reader; GRANT DELETE ON app.t TO reader WITH GRANT OPTION;
GRANT SELECT (a) ON v, p1 TO PUBLIC; GRANT USAGE ON SEQUENCE s, app.t_id_seq, p_id_seq TO reader;
REVOKE EXECUTE ON FUNCTION f(int) FROM PUBLIC; GRANT EXECUTE ON FUNCTION f(int) TO reader; REVOKE USAGE ON TYPE mood, pair FROM PUBLIC;
ALTER DEFAULT PRIVILEGES IN SCHEMA app GRANT SELECT ON TABLES TO reader; ALTER DEFAULT PRIVILEGES REVOKE EXECUTE ON FUNCTIONS FROM PUBLIC;`

func grantsTo(role string) string { return strings.ReplaceAll(grants, "reader", role) }

// privileges are the statements in which pg_dump gives them.
func (d database) privileges() string {
	var lines []string
	for line := range strings.Lines(d.pgDump("--schema-only")) {
		if strings.Contains(line, "GRANT ") || strings.Contains(line, "REVOKE ") {
			lines = append(lines, line)
		}
	}
	return strings.Join(lines, "")
}

func (d database) wantPrivilegesOf(other database) {
	d.t.Helper()
	if got, want := d.privileges(), other.privileges(); got != want || want == "" {
		d.t.Errorf("the privileges are\n%s\nwant\n%s", got, want)
	}
}

func TestPrivilegesAreCopiedAndPruned(t *testing.T) {
	onEach(t, func(t *testing.T, server *testdb.Server) {
		role, other := newRole(t, server), newRole(t, server)
		source, target := newDatabase(t, server, grantables, grantsTo(role)), newDatabase(t, server)
		target.load(source, keep)
		target.wantPrivilegesOf(source)

		target.exec("GRANT SELECT ON s TO " + other + "; GRANT UPDATE ON app.t TO " + role + ";" +
			"GRANT EXECUTE ON FUNCTION f(int) TO PUBLIC;" +
			"GRANT SELECT ON app.t TO " + role + " WITH GRANT OPTION; REVOKE EXECUTE ON FUNCTION f(text) FROM PUBLIC")
		target.sync(source, keep)
		target.want("SELECT has_function_privilege('public', 'f(int)', 'EXECUTE') < "+
			"has_sequence_privilege('"+other+"', 's', 'SELECT')", "t")
		target.sync(source, prune)
		target.wantPrivilegesOf(source)

		const edits = `ALTER TABLE app.t RENAME "B" TO b; ALTER TABLE app.t RENAME TO u; DROP FUNCTION f(int)`
		silent := newDatabase(t, server, grantables, edits)
		renames := []schemasync.Rename{{Old: "app.t", New: "u"}, {Old: "app.u.B", New: "b"}}
		target.sync(silent, schemasync.Options{Prune: true, Renames: renames})
		source.exec(edits)
		target.wantPrivilegesOf(source)
	})
}

func TestPrivilegesInSQL(t *testing.T) {
	onEach(t, func(t *testing.T, server *testdb.Server) {
		role := newRole(t, server)
		source := readScript(t, scratchAs(t, server), grantables+grantsTo("no_such_reader"))
		target := newDatabase(t, server)
		_, err := schemasync.Diff(t.Context(), source, target, keep)
		wantError(t, err, "no_such_reader", "--role", "--no-grants")

		target.sync(source, schemasync.Options{NoGrants: true})
		target.want("SELECT has_function_privilege('public', 'f(int)', 'EXECUTE')", "f")
		mapped := schemasync.Options{Prune: true, Roles: map[string]string{"no_such_reader": role}}
		target.sync(source, mapped)
		target.wantInSync(source, mapped)
		target.wantPrivilegesOf(newDatabase(t, server, grantables, grantsTo(role)))
	})
}
