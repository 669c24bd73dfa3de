package postgres_test

import (
	"os"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/schemactl/schemactl/dialect/postgres"
	"github.com/schemactl/schemactl/internal/testdb"
	schemasync "github.com/schemactl/schemactl/sync"
)

func (d database) wantDumpOf(source database) {
	d.t.Helper()
	if diff := cmp.Diff(dumpNoise.ReplaceAllString(source.pgDump(), ""), dumpNoise.ReplaceAllString(d.pgDump(), "")); diff != "" {
		d.t.Errorf("pg_dump differs (-want +got):\n%s", diff)
	}
}

// TestCopiesEqualTheDump copies directly, through our dump, and from pg_dump's.
func TestCopiesEqualTheDump(t *testing.T) {
	text, err := os.ReadFile("testdata/copy.sql")
	must(t, err)
	onEach(t, func(t *testing.T, server *testdb.Server) {
		scratch := scratchAs(t, server)
		source := newDatabase(t, server, string(text))
		if source.query("SELECT current_setting('server_version_num')::int >= 180000")[0] == "t" {
			source.exec("CREATE TABLE late AS SELECT NULL::int v; ALTER TABLE late ADD NOT NULL v NOT VALID")
		}
		direct, scripted, read := newDatabase(t, server), newDatabase(t, server), newDatabase(t, server)
		direct.load(source, schemasync.Options{DryRun: true})
		direct.load(source, keep)
		scripted.restoreDumpOf(source)
		for _, d := range []database{direct, scripted} {
			d.wantDumpOf(source)
			d.wantInSync(source, prune)
		}
		file := readScript(t, scratch, source.pgDump())
		read.load(file, keep)
		read.wantInSync(file, prune)
		read.wantCatalog(source.catalog())
		source.wantInSync(file, prune)
	})
}

func TestUnmanagedThingsThatDifferAreNotInSync(t *testing.T) {
	const shared = `CREATE FOREIGN DATA WRAPPER w; CREATE SERVER s FOREIGN DATA WRAPPER w OPTIONS (host 'a', password 'sesame');
		CREATE FOREIGN TABLE f (a int) SERVER s; CREATE OPERATOR FAMILY o USING btree; CREATE TYPE shape AS (a int);`
	onEach(t, func(t *testing.T, server *testdb.Server) {
		source, target := newDatabase(t, server, shared), newDatabase(t, server)
		for _, change := range []string{
			"ALTER SERVER s OPTIONS (SET password 'another')",
			"ALTER SERVER s OPTIONS (SET host 'b')", "ALTER FOREIGN TABLE f ALTER a TYPE bigint",
			"ALTER FOREIGN DATA WRAPPER w OPTIONS (a 'b')",
			"CREATE USER MAPPING FOR PUBLIC SERVER s", "ALTER OPERATOR FAMILY o USING btree ADD OPERATOR 1 < (int, int)",
			"CREATE CONVERSION c FOR 'LATIN1' TO 'UTF8' FROM iso8859_1_to_utf8", "CREATE TEXT SEARCH TEMPLATE t (LEXIZE = dsimple_lexize)",
			"CREATE ACCESS METHOD m TYPE TABLE HANDLER heap_tableam_handler", "CREATE TYPE shell",
			"SELECT lo_create(0)",
		} {
			target.empty()
			target.exec(shared + change)
			if inSync := target.plan(source, keep).InSync(false); inSync != strings.Contains(change, "password") {
				t.Errorf("after %s, in sync is %t", change, inSync)
			}
		}
		_, err := schemasync.Load(t.Context(), target, source.DB, keep)
		wantError(t, err, "large objects", "--exclude")
		source.load(target, schemasync.Options{Exclude: []string{"pg_largeobject"}})
	})
}

func TestMaterializedViewsFollowALoad(t *testing.T) {
	onEach(t, func(t *testing.T, server *testdb.Server) {
		d := newDatabase(t, server, `CREATE TABLE t (id int PRIMARY KEY); CREATE TABLE other (id int); CREATE VIEW v AS TABLE t;
			CREATE MATERIALIZED VIEW z AS SELECT count(*) AS n FROM v; CREATE MATERIALIZED VIEW a AS SELECT 2 * n AS n FROM z;
			CREATE FUNCTION f() RETURNS bigint LANGUAGE sql AS 'SELECT count(*) FROM public.t';
			CREATE MATERIALIZED VIEW called AS SELECT f();
			CREATE MATERIALIZED VIEW unused AS TABLE t WITH NO DATA; CREATE MATERIALIZED VIEW apart AS SELECT count(*) FROM other;
			INSERT INTO other VALUES (1)`)
		d.loadRows(sheet("t", "id", "1", "2"))
		d.want("SELECT *, (SELECT relispopulated FROM pg_class WHERE relname = 'unused') FROM z, a, called, apart", "2|4|2|0|f")
	})
}

func TestForeignKeysOfPartitionsOrderTheLoad(t *testing.T) {
	onEach(t, func(t *testing.T, server *testdb.Server) {
		d := newDatabase(t, server,
			`CREATE TABLE a (id int PRIMARY KEY, z int) PARTITION BY RANGE (id); CREATE TABLE a1 PARTITION OF a DEFAULT;
			CREATE TABLE z (id int PRIMARY KEY, a int); ALTER TABLE a1 ADD FOREIGN KEY (z) REFERENCES z`)
		d.loadRows(sheet("a", "id|z", "1|1"), sheet("z", "id|a", "1|"))
		d.exec("ALTER TABLE z ADD FOREIGN KEY (a) REFERENCES a1")
		before := d.catalog()
		d.loadRows(sheet("a", "id|z", "2|2"), sheet("z", "id|a", "2|2"))
		d.want("SELECT count(*) FROM a JOIN z ON z.id = a.z", "2")
		d.wantCatalog(before)
	})
}

func TestRowsThatAnExtensionKeepsElsewhere(t *testing.T) {
	onEach(t, func(t *testing.T, server *testdb.Server) {
		const metrics = "CREATE EXTENSION hstore; CREATE TABLE metrics (v int); CREATE TABLE own () INHERITS (metrics);"
		source := newDatabase(t, server, metrics, `CREATE SCHEMA _internal; ALTER EXTENSION hstore ADD SCHEMA _internal;
			CREATE TABLE _internal.chunk () INHERITS (metrics); CREATE INDEX ON _internal.chunk (v);
			INSERT INTO _internal.chunk VALUES (1); INSERT INTO own VALUES (2)`)
		target := newDatabase(t, server)
		target.load(source, keep)
		target.want("SELECT tableoid::regclass, v FROM metrics ORDER BY v", "metrics|1", "own|2")
		if plan := source.plan(target, prune); len(plan.Statements) > 0 {
			t.Errorf("pruning would run %s", postgres.Offline().Script(plan.Statements))
		}
	})
}

func TestPruningOneTenantSparesTheOthers(t *testing.T) {
	onEach(t, func(t *testing.T, server *testdb.Server) {
		source := newDatabase(t, server, "CREATE TABLE t (id int)")
		target := newDatabase(t, server, `CREATE SCHEMA a CREATE TABLE t (id int) CREATE TABLE old (id int);
			CREATE SCHEMA b CREATE TABLE t (id int) CREATE VIEW v AS TABLE t; CREATE SCHEMA c; CREATE PUBLICATION p`)
		target.with("search_path=a").sync(source, prune)
		target.want("SELECT to_regclass('a.old'), to_regclass('b.v'), to_regnamespace('c'), pubname FROM pg_publication", "NULL|b.v|c|p")
	})
}

// The extension is made to look like PostGIS, whose table has both its own rows and the user's.
func TestUsersRowsInAnExtensionsTableAreNotLeftBehindUnasked(t *testing.T) {
	onEach(t, func(t *testing.T, server *testdb.Server) {
		source := newDatabase(t, server, `CREATE EXTENSION citext; CREATE TABLE t (id int); CREATE TABLE systems (id int);
			INSERT INTO systems VALUES (1); ALTER EXTENSION citext ADD TABLE systems;
			CREATE VIEW v AS TABLE systems; CREATE RULE r AS ON DELETE TO v DO INSTEAD NOTHING; ALTER EXTENSION citext ADD VIEW v;
			UPDATE pg_extension SET extconfig = ARRAY['systems'::regclass], extcondition = '{WHERE id > 100}' WHERE extname = 'citext'`)
		target := newDatabase(t, server)
		result, err := schemasync.Load(t.Context(), source.DB, target.DB, keep)
		if err != nil || len(result.Plan.Notes) > 0 {
			t.Fatalf("with none of the user's rows: %v, %v", result, err)
		}
		source.exec("INSERT INTO systems VALUES (101)")
		_, err = schemasync.Load(t.Context(), source.DB, target.DB, keep)
		if err == nil || !strings.Contains(err.Error(), `--exclude "systems"`) {
			t.Errorf("with one: %v", err)
		}
		target.load(source.DB, schemasync.Options{Exclude: []string{"systems"}})
	})
}
