package sync_test

import (
	"context"
	"testing"

	"github.com/schemactl/schemactl/compose"
	"github.com/schemactl/schemactl/dialect"
	"github.com/schemactl/schemactl/internal/testdb"
	"github.com/schemactl/schemactl/row"
	"github.com/schemactl/schemactl/schema"
	schemasync "github.com/schemactl/schemactl/sync"
)

func TestEachTableAndColumnOfADatabaseIsLoadedExcludedOrRefused(t *testing.T) {
	const script = "CREATE TABLE person (id int PRIMARY KEY, full_name varchar(9))"
	source := inSQLite(t, `CREATE TABLE PERSON (ID integer PRIMARY KEY, "Full_Name " text, phone text);
		INSERT INTO PERSON VALUES (41, 'Ann', '5');
		CREATE TABLE invoices (i int)`)
	testdb.Each(t, func(t *testing.T, server *testdb.Server) {
		for _, options := range []schemasync.Options{{NoSync: true}, {Schema: on(t, server, script)}} {
			db := on(t, server, script)
			// A wrapper must hide nothing from the account.
			err := db.load(compose.Concat(source), options)
			wantError(t, err, `table invoices has no place in the schema; to go without it, pass --exclude "invoices"`)
			wantError(t, err, `--exclude "PERSON.phone"`)
			db.expect("SELECT * FROM person")

			options.Exclude = []string{"invoices", "person.phone"}
			result, err := schemasync.Load(t.Context(), source, db, options)
			must(t, err)
			db.expect("SELECT * FROM person", "41 Ann")
			if len(result.Plan.Notes) > 0 {
				t.Errorf("the notes are %v", result.Plan.Notes)
			}
		}
	})
}

func TestAnIncludeThatMatchesNothingIsRefusedWithoutASync(t *testing.T) {
	const script = "CREATE TABLE t (id integer PRIMARY KEY)"
	err := inSQLite(t, script).load(inSQLite(t, script), schemasync.Options{NoSync: true, Include: []string{"typo"}})
	wantError(t, err, "--include typo matches nothing")
}

func TestTheRowsOfAVirtualTableAreCopiedOrRefused(t *testing.T) {
	source := inSQLite(t, `CREATE TABLE t (id integer PRIMARY KEY);
		CREATE VIRTUAL TABLE memo USING fts5(body);
		INSERT INTO memo VALUES ('only copy')`)
	copied := inSQLite(t, "CREATE TABLE t (id integer PRIMARY KEY)")
	wantError(t, copied.load(source, schemasync.Options{NoSync: true}), `--exclude "memo"`)
	must(t, copied.load(source, schemasync.Options{}))
	copied.expect("SELECT body FROM memo('copy')", "only copy")

	db := on(t, testdb.First(t, testdb.Postgres), "")
	wantError(t, db.load(source, schemasync.Options{}), `--exclude "memo"`)
	must(t, db.load(source, schemasync.Options{Exclude: []string{"memo"}}))
}

// forgetfulStore says that it inserted one row fewer than it was given.
type forgetfulStore struct{ store }

func (s *forgetfulStore) Load(ctx context.Context, load *dialect.Load) ([]dialect.Counts, error) {
	counts, err := s.store.Load(ctx, load)
	counts[0].Inserted--
	return counts, err
}

func TestTheCountsMustAddUp(t *testing.T) {
	backend := &forgetfulStore{store{schema: &schema.Schema{}}}
	_, err := schemasync.Load(t.Context(), plants("fern", "moss"), backend, schemasync.Options{})
	wantError(t, err, "plants: the source has 2 rows, and the target accounts for 1")
}

func TestARowThatATriggerSwallowsFailsTheLoad(t *testing.T) {
	db := inSQLite(t, `CREATE TABLE plants (id integer PRIMARY KEY, name varchar(6) NOT NULL);
		CREATE TRIGGER no_moss BEFORE INSERT ON plants WHEN new.name = 'moss' BEGIN SELECT RAISE(IGNORE); END`)
	wantError(t, db.load(plants("fern", "moss"), schemasync.Options{NoSync: true}), "plants")
	db.expect("SELECT * FROM plants")
}

func sheetOf(columns []string, rows ...[]row.Value) dialect.Static {
	return dialect.Static{Schema: &schema.Schema{}, Sheets: []dialect.Sheet{{Table: schema.Name{Name: "t"}, Columns: columns, Rows: rows}}}
}

func TestAColumnThatOneFileLacksErasesNothing(t *testing.T) {
	testdb.Each(t, func(t *testing.T, server *testdb.Server) {
		db := on(t, server, `CREATE TABLE t (id int PRIMARY KEY, qty int, channel varchar(9) DEFAULT 'shop');
			INSERT INTO t VALUES (1, 0, 'mail'), (2, 0, 'mail')`)
		older := sheetOf([]string{"id", "qty"}, []row.Value{row.NewInt(1), row.NewInt(5)}, []row.Value{row.NewInt(3), row.NewInt(7)})
		newer := sheetOf([]string{"id", "channel"}, []row.Value{row.NewInt(2), {}}, []row.Value{row.NewInt(4), row.NewText("web")})
		must(t, db.load(compose.Concat(older, newer), schemasync.Options{NoSync: true}))
		db.expect("SELECT * FROM t ORDER BY id", "1 5 mail", "2 0 NULL", "3 7 shop", "4 NULL web")
	})
}

func TestASourceWithNoTablePrunesNothing(t *testing.T) {
	db := inSQLite(t, "CREATE TABLE t (id int)")
	empty := inSQLite(t, "CREATE VIEW v AS SELECT 1")
	_, err := schemasync.Sync(t.Context(), empty, db, schemasync.Options{Prune: true})
	wantError(t, err, "--allow-empty")
	_, err = schemasync.Diff(t.Context(), empty, db, schemasync.Options{Prune: true})
	wantError(t, err, "--allow-empty")
	wantError(t, db.load(empty, schemasync.Options{Prune: true}), "--allow-empty")
	db.expect("SELECT name FROM sqlite_schema", "t")

	must(t, db.load(empty, schemasync.Options{Prune: true, AllowEmpty: true}))
	db.expect("SELECT name FROM sqlite_schema", "v")
}

func TestATimeWithNoZoneIsRefusedWhereItsZoneIsAGuess(t *testing.T) {
	db := on(t, testdb.First(t, testdb.Postgres), `CREATE TABLE t (id int PRIMARY KEY, at timestamptz, clock timestamp);
		DO $$BEGIN EXECUTE format('ALTER DATABASE %I SET timezone = ''Europe/Berlin''', current_database()); END$$`)
	cell := func(column, text string) dialect.Source {
		return sheetOf([]string{"id", column}, []row.Value{row.NewInt(1), row.NewText(text)})
	}
	const stored = "SELECT (at AT TIME ZONE 'UTC')::text, clock::text FROM t"
	options := schemasync.Options{NoSync: true}
	wantError(t, db.load(cell("at", "2031-03-04 10:00"), options), "Europe/Berlin; say which it is in with --time-zone")
	wantError(t, db.load(cell("clock", "2031-03-04 10:00Z"), options), "--time-zone")
	must(t, db.load(cell("at", "2031-03-04 10:00+05:00"), options))
	must(t, db.load(cell("clock", "2031-03-04 10:00"), options))
	db.expect(stored, "2031-03-04 05:00:00 2031-03-04 10:00:00")

	options.TimeZone = "Europe/Berlin"
	must(t, db.load(cell("at", "2031-03-04 10:00"), options))
	must(t, db.load(cell("clock", "2031-03-04 10:00Z"), options))
	db.expect(stored, "2031-03-04 09:00:00 2031-03-04 11:00:00")

	options.TimeZone = "UTC"
	must(t, db.load(cell("at", "2031-03-04 10:00"), options))
	db.expect(stored, "2031-03-04 10:00:00 2031-03-04 11:00:00")

	options.TimeZone = "Berlin"
	wantError(t, db.load(cell("at", "2031-03-04 10:00"), options), "is not a time zone")
}

func TestAValueIsNotLostToAGeneratedColumn(t *testing.T) {
	source := inSQLite(t, "CREATE TABLE t (id integer PRIMARY KEY, v int, w AS (id * 2));\nINSERT INTO t VALUES (1, 7)")
	db := inSQLite(t, "CREATE TABLE t (id integer PRIMARY KEY, v AS (id + 1), w AS (id * 2))")
	wantError(t, db.load(source, schemasync.Options{NoSync: true}), `--exclude "t.v"`)
	must(t, db.load(source, schemasync.Options{NoSync: true, Exclude: []string{"t.v"}}))
	db.expect("SELECT * FROM t", "1 2 2")
}

func TestADescribedDatabaseLosesNoColumn(t *testing.T) {
	source := inSQLite(t, "CREATE TABLE T (ID integer PRIMARY KEY, w text);\nINSERT INTO T VALUES (1, 'x')")
	options := schemasync.Options{Schema: inSQLite(t, "CREATE TABLE t (id integer PRIMARY KEY)")}
	_, err := schemasync.Described(t.Context(), source, options)
	wantError(t, err, `--exclude "T.w"`)
	options.Exclude = []string{"t.w"}
	described, err := schemasync.Described(t.Context(), source, options)
	must(t, err)
	db := inSQLite(t, "")
	must(t, db.load(described, schemasync.Options{}))
	db.expect("SELECT id FROM t", "1")
}
