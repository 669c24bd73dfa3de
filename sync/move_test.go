package sync_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/schemactl/schemactl/dialect"
	"github.com/schemactl/schemactl/internal/testdb"
	"github.com/schemactl/schemactl/pipeline"
	"github.com/schemactl/schemactl/pipeline/step"
	schemasync "github.com/schemactl/schemactl/sync"
	"github.com/schemactl/schemactl/sync/convert"
)

// laxMySQL runs its statements as an old server would, which stores whatever it is given.
func laxMySQL(t *testing.T, script string) *database {
	db := on(t, testdb.First(t, testdb.MySQL), "")
	db.plain.SetMaxOpenConns(1)
	db.exec("SET sql_mode = ''")
	for statement := range strings.SplitSeq(script, ";\n") {
		db.exec(statement)
	}
	return db
}

// into runs a test with an empty SQLite database, and with one on each server of these engines.
func into(t *testing.T, test func(*testing.T, *database), engines ...testdb.Engine) {
	t.Run("sqlite", func(t *testing.T) { test(t, inSQLite(t, "")) })
	testdb.Each(t, func(t *testing.T, server *testdb.Server) { test(t, on(t, server, "")) }, engines...)
}

func converting(pairs ...string) []schemasync.Conversion {
	var conversions []schemasync.Conversion
	for _, pair := range pairs {
		columns, rule, _ := strings.Cut(pair, "=")
		conversions = append(conversions, schemasync.Conversion{Columns: columns, Rule: convert.Rule(rule)})
	}
	return conversions
}

func TestAMappingThatLosesNothingIsChosenFromTheRows(t *testing.T) {
	source := laxMySQL(t, `CREATE TABLE t (id int PRIMARY KEY, d date NOT NULL, n tinyint(1) NOT NULL DEFAULT 0, flag tinyint(1),
			e enum('a', 'b') NOT NULL DEFAULT 'a');
		INSERT INTO t VALUES (1, '0000-00-00', 2, 1, 'zz'), (2, '2031-03-04', 1, 0, 'b')`)
	into(t, func(t *testing.T, db *database) {
		options := schemasync.Options{DryRun: true, Digest: true}
		preview, err := schemasync.Load(t.Context(), source, db, options)
		must(t, err)
		want := "t.d: zero dates become NULL\nt.n: smallint, since it holds more than 0 and 1\n" +
			"t.e: enum(,a,b), since it holds the empty value"
		if got := strings.Join(preview.Plan.Notes.Lines(), "\n"); got != want {
			t.Errorf("the notes are\n%s", got)
		}
		must(t, db.load(source, schemasync.Options{Approved: preview.Digest, Verify: true}))
		db.expect("SELECT id, n + 0, CAST(e AS text) || '.' FROM t WHERE d IS NULL AND flag", "1 2 .")
		db.expectInSync(source, schemasync.Options{})
		comparison, err := schemasync.Compare(t.Context(), source, db, schemasync.Options{})
		must(t, err)
		if counts := comparison.Tables[0].Counts; counts.Unchanged != 2 {
			t.Errorf("the copy compares as %+v", counts)
		}
		if again, err := schemasync.Load(t.Context(), source, db, schemasync.Options{}); err != nil || again.Changed() {
			t.Errorf("the second load: %+v, %v", again, err)
		}
	}, testdb.Postgres)
}

func TestASecondRunWidens(t *testing.T) {
	testdb.Each(t, func(t *testing.T, server *testdb.Server) {
		source := inSQLite(t, `CREATE TABLE t (id INTEGER NOT NULL, n INTEGER, flag BOOLEAN, PRIMARY KEY (id));
			INSERT INTO t VALUES (1, 7, 1)`)
		db := on(t, server, "")
		must(t, db.load(source, schemasync.Options{}))
		source.exec("INSERT INTO t VALUES (2, 'n/a', 5)")
		must(t, db.load(source, schemasync.Options{}))
		db.exec("INSERT INTO t (n) VALUES ('next')")
		db.expect("SELECT * FROM t ORDER BY id", "1 7 1", "2 n/a 5", "3 next NULL")
		db.expectInSync(source, schemasync.Options{})
	})
}

func TestOneRefusalNamesEveryCauseWithItsWayOn(t *testing.T) {
	var rows []string
	for i := range 500 {
		rows = append(rows, fmt.Sprintf("(%d, '2020-00-00')", i))
	}
	source := laxMySQL(t, `CREATE TABLE a (id int PRIMARY KEY, born date);
		INSERT INTO a VALUES `+strings.Join(rows, ", ")+`;
		CREATE TABLE b (id int PRIMARY KEY, remark text, seen date, a int, FOREIGN KEY (a) REFERENCES a (id));
		SET foreign_key_checks = 0;
		INSERT INTO b VALUES (1, concat('x', char(0)), '0000-00-00', 999), (2, 'y', NULL, 1)`)
	db := on(t, testdb.First(t, testdb.Postgres), "")
	err := db.load(source, schemasync.Options{})
	for _, part := range []string{
		"and 497 more like these in a.born", `pass --type "a.born=text"`, `pass --convert "b.remark=strip-nul"`,
		`pass --convert "b.seen=zero-date-null"`, "pass --orphans keep",
	} {
		wantError(t, err, part)
	}
	options := schemasync.Options{
		Types: []schemasync.ColumnType{{Columns: "a.born", Type: "text"}}, Orphans: "keep",
		Conversions: converting("b.remark=strip-nul", "b.seen=zero-date-null"),
	}
	must(t, db.load(source, options))
	db.expect("SELECT * FROM b ORDER BY id", "1 x NULL 999", "2 y NULL 1")
	db.refuses("INSERT INTO b (id, a) VALUES (3, 998)")
	must(t, db.load(source, options))
}

func TestOrphansAreKeptOnEveryEngine(t *testing.T) {
	source := inSQLite(t, `PRAGMA foreign_keys = OFF;
		CREATE TABLE p (id INTEGER PRIMARY KEY);
		CREATE TABLE c (id INTEGER PRIMARY KEY, p INTEGER REFERENCES p (id));
		INSERT INTO c VALUES (2, 9)`)
	testdb.Each(t, func(t *testing.T, server *testdb.Server) {
		db := on(t, server, "")
		must(t, db.load(source, schemasync.Options{Orphans: "keep", DryRun: true}))
		must(t, db.load(source, schemasync.Options{Orphans: "keep"}))
		db.expect("SELECT * FROM c", "2 9")
		db.refuses("INSERT INTO c VALUES (4, 8)")
		db.expectInSync(source, schemasync.Options{})
	})
}

func TestOnlyKeysWithOrphansStayNotValid(t *testing.T) {
	source := inSQLite(t, `PRAGMA foreign_keys = OFF;
		CREATE TABLE p (id INTEGER PRIMARY KEY);
		CREATE TABLE c (id INTEGER PRIMARY KEY, bad INTEGER REFERENCES p (id), good INTEGER REFERENCES p (id));
		INSERT INTO p VALUES (1); INSERT INTO c VALUES (2, 9, 1)`)
	db := on(t, testdb.First(t, testdb.Postgres), "")
	must(t, db.load(source, schemasync.Options{Orphans: "keep"}))
	db.expect("SELECT conname FROM pg_constraint WHERE NOT convalidated", "c_bad_fkey")
	db.expectInSync(source, schemasync.Options{})
}

func TestCountsBecomeTimesAndIntervals(t *testing.T) {
	source := inSQLite(t, `CREATE TABLE t (id INTEGER PRIMARY KEY, s INTEGER DEFAULT 0, ms INTEGER, took BIGINT);
		INSERT INTO t VALUES (1, 1930384800, 1930384800250, -90000001)`)
	server := testdb.First(t, testdb.Postgres)
	made := on(t, server, "CREATE TABLE t (id int PRIMARY KEY, s timestamptz, ms timestamptz, took interval)")
	err := made.load(source, schemasync.Options{NoSync: true})
	conversions := []string{"t.s=epoch-seconds", "t.ms=epoch-millis", "t.took=duration-micros"}
	for _, conversion := range conversions {
		wantError(t, err, fmt.Sprintf("pass --convert %q", conversion))
	}
	fresh := on(t, server, "")
	for _, db := range []*database{made, fresh} {
		must(t, db.load(source, schemasync.Options{NoSync: db == made, Conversions: converting(conversions...)}))
		db.expect("SELECT (s AT TIME ZONE 'UTC')::text, (ms - s)::text, took::text FROM t",
			"2031-03-04 10:00:00 00:00:00.25 -00:01:30.000001")
	}
	fresh.expect("INSERT INTO t (id) VALUES (2) RETURNING extract(epoch FROM s)::int", "0")
	fresh.expectInSync(source, schemasync.Options{Conversions: converting(conversions...)})
	wantError(t, fresh.load(source, schemasync.Options{Conversions: converting("t.s=strip-nul")}), "matches no column")
}

func TestReplaceTakesThePlaceOfSeededRows(t *testing.T) {
	const script = `CREATE TABLE kind (id int PRIMARY KEY, name varchar(9) UNIQUE);
		CREATE TABLE perm (id int PRIMARY KEY, kind int NOT NULL, code varchar(9) UNIQUE, FOREIGN KEY (kind) REFERENCES kind (id));
		CREATE TABLE log (id int PRIMARY KEY);
		`
	source := inSQLite(t, script+`INSERT INTO kind VALUES (1, 'b'), (2, 'a');
		INSERT INTO perm VALUES (1, 1, 'y'), (2, 2, 'x')`)
	into(t, func(t *testing.T, db *database) {
		for statement := range strings.SplitSeq(script+`INSERT INTO kind VALUES (1, 'a'), (2, 'b'), (3, 'c');
			INSERT INTO perm VALUES (1, 1, 'x'), (2, 2, 'y'), (3, 3, 'z');
			INSERT INTO log VALUES (1)`, ";\n") {
			db.exec(statement)
		}
		must(t, db.load(source, schemasync.Options{NoSync: true, Mode: schemasync.Replace, Verify: true}))
		db.expect("SELECT perm.id, name, code FROM perm JOIN kind ON kind.id = perm.kind ORDER BY 1", "1 b y", "2 a x")
		db.expect("SELECT (SELECT count(*) FROM kind), count(*) FROM log", "2 0")
	})
}

func TestVerifyFindsAValueThatATriggerChanged(t *testing.T) {
	db := on(t, testdb.First(t, testdb.Postgres), `CREATE TABLE plants (id int PRIMARY KEY, name text);
		CREATE FUNCTION shout() RETURNS trigger LANGUAGE plpgsql
			AS 'BEGIN new.name = replace(new.name, ''moss'', ''MOSS''); RETURN new; END';
		CREATE TRIGGER shout BEFORE INSERT ON plants FOR EACH ROW EXECUTE FUNCTION shout()`)
	options := schemasync.Options{NoSync: true, Verify: true, Mode: dialect.Append}
	wantError(t, db.load(plants("fern", "moss"), options), "plants: 1 row did not read back as sent")
	db.expect("SELECT * FROM plants")
	must(t, db.load(plants("fern", "ivy"), options))
}

func TestVerifyTakesEveryEnginesSpelling(t *testing.T) {
	source := on(t, testdb.First(t, testdb.Postgres), `CREATE TABLE t (id int PRIMARY KEY, d numeric, f real, c char(5), u uuid, j json,
			b bytea, at timestamptz, day date, flag boolean, took interval);
		INSERT INTO t VALUES (1, 1.50, 0.1, 'ab', gen_random_uuid(), '{"b": 1,  "a": [1.0]}', '\x00ff', now(), '2031-03-04', true, '1 day');
		INSERT INTO t (id) VALUES (2)`)
	into(t, func(t *testing.T, db *database) { must(t, db.load(source, schemasync.Options{Verify: true})) })
}

func TestAViewIsCarriedOnlyIfItGivesTheSameRows(t *testing.T) {
	source := laxMySQL(t, `CREATE TABLE sale (id int PRIMARY KEY, who varchar(9), total decimal(9,2), day date);
		INSERT INTO sale VALUES (1, 'Ann', 5, '2031-03-04'), (2, 'ann', 50.10, NULL), (3, '7', 70.20, '2031-03-05');
		CREATE VIEW big AS SELECT who, total AS amount, day FROM sale WHERE total > 10;
		CREATE VIEW bigger AS SELECT sum(amount) AS total FROM big;
		CREATE VIEW anns AS SELECT id FROM sale WHERE who = 'ANN';
		CREATE VIEW sevens AS SELECT id FROM sale WHERE who = id + 4;
		CREATE VIEW ratios AS SELECT total DIV 2 AS half FROM sale`)
	into(t, func(t *testing.T, db *database) {
		result, err := schemasync.Load(t.Context(), source, db, schemasync.Options{})
		must(t, err)
		db.expect("SELECT who FROM big ORDER BY amount", "ann", "7")
		db.expect("SELECT count(*) FROM bigger", "1")
		db.refuses("SELECT * FROM anns")
		left := result.Plan.LeftToDo()
		if !strings.Contains(left, "view anns: not carried from mysql to "+result.Plan.Engine+", since it gives other rows there") ||
			!strings.Contains(left, "DIV 2") || strings.Contains(left, "view big") {
			t.Errorf("left to do:\n%s", left)
		}
		db.expectInSync(source, schemasync.Options{})
	}, testdb.Postgres)
}

func TestThePrefixOfAPrimaryKeyStaysUnique(t *testing.T) {
	source := laxMySQL(t, "CREATE TABLE t (code varchar(90), PRIMARY KEY (code(3)))")
	into(t, func(t *testing.T, db *database) {
		must(t, db.load(source, schemasync.Options{}))
		db.exec("INSERT INTO t VALUES ('abcd'), ('abd')")
		db.refuses("INSERT INTO t VALUES ('abce')")
		db.expectInSync(source, schemasync.Options{})
	}, testdb.Postgres)
}

func TestTriggersAreKeptFromFiringOrTheLoadIsRefused(t *testing.T) {
	const tables = "CREATE TABLE plants (id int PRIMARY KEY, name varchar(6));\nCREATE TABLE log (n int);\n"
	const trigger = "CREATE TRIGGER logged AFTER INSERT ON plants FOR EACH ROW "
	options := schemasync.Options{NoSync: true, NoTriggers: true}
	for _, db := range []*database{
		inSQLite(t, tables+trigger+"BEGIN INSERT INTO log VALUES (new.id); END"),
		on(t, testdb.First(t, testdb.Postgres), tables+
			"CREATE FUNCTION f() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN INSERT INTO log VALUES (new.id); RETURN new; END';\n"+
			trigger+"EXECUTE FUNCTION f()"),
	} {
		must(t, db.load(plants("fern"), options))
		db.exec("INSERT INTO plants VALUES (2, 'moss')")
		db.expect("SELECT n FROM log", "2")
	}
	db := on(t, testdb.First(t, testdb.MySQL), tables+trigger+"INSERT INTO log VALUES (new.id)")
	wantError(t, db.load(plants("fern"), options), "cannot keep trigger logged on plants from firing")
	db.expect("SELECT * FROM plants")
}

func TestAWordInADatabaseBecomesNull(t *testing.T) {
	source := inSQLite(t, "CREATE TABLE t (id INTEGER PRIMARY KEY, n INTEGER);\nINSERT INTO t VALUES (1, 7), (2, 'n/a')")
	db := on(t, testdb.First(t, testdb.Postgres), "")
	must(t, db.load(convert.Nulls(source, []string{"n/a"}), schemasync.Options{}))
	db.expect("SELECT n + 1 FROM t ORDER BY id", "8", "NULL")
}

func TestARuleIsAlsoAStep(t *testing.T) {
	source := laxMySQL(t, "CREATE TABLE t (id int PRIMARY KEY, d date NOT NULL, s int);\nINSERT INTO t VALUES (1, '0000-00-00', 60)")
	db := inSQLite(t, "")
	rules := step.Convert{{Column: "d", Rule: convert.ZeroDateNull}, {Column: "s", Rule: convert.EpochSeconds}}
	_, err := pipeline.Extract(source).Transform("t", rules).Load(db, schemasync.Options{}).Execute(t.Context())
	must(t, err)
	db.expect("SELECT d IS NULL, unixepoch(s) FROM t", "1 60")
}
