package postgres_test

import (
	"cmp"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/schemactl/schemactl/dialect"
	"github.com/schemactl/schemactl/dialect/sqlite"
	"github.com/schemactl/schemactl/internal/testdb"
	"github.com/schemactl/schemactl/row"
	"github.com/schemactl/schemactl/schema"
	schemasync "github.com/schemactl/schemactl/sync"
)

// sheet takes a header and rows with bars between the cells. An empty cell is NULL.
func sheet(table, header string, lines ...string) dialect.Sheet {
	s := dialect.Sheet{Table: schema.Name{Name: table}, Columns: strings.Split(header, "|")}
	for _, line := range lines {
		var values []row.Value
		for cell := range strings.SplitSeq(line, "|") {
			values = append(values, row.Value{})
			if cell != "" {
				values[len(values)-1] = row.NewText(cell)
			}
		}
		s.Rows = append(s.Rows, values)
	}
	return s
}

func (d database) tryRows(options schemasync.Options, sheets ...dialect.Sheet) (*schemasync.Result, error) {
	options.NoSync = true
	return schemasync.Load(d.t.Context(), dialect.Static{Schema: &schema.Schema{}, Sheets: sheets}, d.DB, options)
}

func (d database) loadRows(sheets ...dialect.Sheet) {
	d.t.Helper()
	_, err := d.tryRows(keep, sheets...)
	must(d.t, err)
}

func (d database) refuseRows(sheets []dialect.Sheet, parts ...string) {
	d.t.Helper()
	_, err := d.tryRows(keep, sheets...)
	wantError(d.t, err, parts...)
}

const extremes = `
CREATE TYPE size AS ENUM ('s', 'm'); CREATE DOMAIN positive AS numeric NOT NULL DEFAULT 1 CHECK (VALUE > 0);
	CREATE TYPE pair AS (a int, b text);
CREATE TABLE plain (id int PRIMARY KEY, a smallint, b bigint, c numeric, d real, e float8, f text, g char(3), h uuid, i json, j jsonb,
	k bytea,
  l date, m time, n timestamp, o timestamptz, p boolean, q size, r positive, twice int GENERATED ALWAYS AS (id * 2) STORED);
INSERT INTO plain VALUES
  (1, -32768, -9223372036854775808, -0.000000000000000001, 0.1, 'NaN', E'a\tb\n\\.\n\\N', 'a', gen_random_uuid(), '{"b": 1,  "a":2}',
  '[1.0]', '\x005c',
   '0001-01-01', '24:00', '1969-12-31 23:59:59.999999', '1800-01-01 00:00+05:30', true, 's', 1.50),
  (2, 32767, 9223372036854775807, 123456789012345678901234567890.000000000000000000001, '-Infinity', 5e-324, '', '', NULL, 'null', '"é"',
  '',
   '0044-03-15 BC', '00:00', 'infinity', '-infinity', false, 'm', 10000),
  (3, NULL, NULL, 'NaN', 3.4028235e38, '-0', NULL, NULL, NULL, NULL, NULL, NULL, 'infinity', NULL, '12000-01-01 10:00',
  '0044-03-15 12:00+00 BC', NULL, NULL, 1),
  (4, 0, 0, 'Infinity', 0, 0, '😀', 'abc', NULL, NULL, NULL, NULL, '1999-12-31', '23:59:59.999999', '0001-12-31 BC',
  '12000-01-01 10:00+00', NULL, NULL, 0.0001);
CREATE TABLE native (a int[], b text[], c interval, d inet, e point, f pair, g tstzrange, h xml, i bytea, j text, k money, l bit(3),
	m timetz, n date);
INSERT INTO native VALUES ('{{1,2},{3,NULL}}', '{"a\\b","",NULL}', '1 year -2 days 03:00:00.5', '10.0.0.0/8', '(1.5,2)', '(1,"a,b")',
  '[2031-01-01,)', '<a/>', '\x5c00', E'\\N\r\n', 12.34, '101', '10:00+05:30', '0044-03-15 BC'),
  (DEFAULT, DEFAULT, DEFAULT, DEFAULT, DEFAULT, DEFAULT,
  DEFAULT, DEFAULT, DEFAULT, DEFAULT, DEFAULT, DEFAULT, DEFAULT, DEFAULT);`

func (d database) wantRowsOf(like database, tables ...string) {
	d.t.Helper()
	for _, table := range tables {
		query := "SELECT to_jsonb(t)::text || (SELECT string_agg(key || value, '' ORDER BY key) FROM json_each_text(to_json(t))) " +
			"FROM ONLY " + table + " t ORDER BY 1"
		d.want(query, like.query(query)...)
	}
}

func TestEveryValueIsCopiedAndDumped(t *testing.T) {
	onEach(t, func(t *testing.T, server *testdb.Server) {
		source := newDatabase(t, server, extremes)
		target := newDatabase(t, server)
		odd := "timezone=Asia/Kolkata&datestyle=SQL,DMY&intervalstyle=sql_standard&extra_float_digits=-5&bytea_output=escape"
		target.with("timezone=America/Lima").load(source.with(odd), keep)
		target.wantRowsOf(source, "plain", "native")
		for _, options := range []schemasync.Options{{DryRun: true}, {Mode: dialect.Mirror}} {
			if result := target.load(source, options); result.Changed() {
				t.Errorf("a second load gives %+v", result.Tables)
			}
		}

		target.empty()
		target.restoreDumpOf(source)
		target.wantRowsOf(source, "plain", "native")
	})
}

func TestDecimalsInBinary(t *testing.T) {
	onEach(t, func(t *testing.T, server *testdb.Server) {
		random := rand.New(rand.NewPCG(1, 2))
		var lines []string
		for i := range 3000 {
			value := row.NewDecimal((random.Int64N(2e18)-1e18)>>random.IntN(64), random.IntN(19))
			lines = append(lines, fmt.Sprintf("%d|%s|%[2]s", i, value))
		}
		d := newDatabase(t, server, "CREATE TABLE t (id int PRIMARY KEY, n numeric, spelled text)")
		d.loadRows(sheet("t", "id|n|spelled", lines...))
		d.want("SELECT count(*), count(*) FILTER (WHERE n::text = spelled AND n = spelled::numeric) FROM t", "3000|3000")
	})
}

func TestCounters(t *testing.T) {
	onEach(t, func(t *testing.T, server *testdb.Server) {
		writer := newRole(t, server)
		d := newDatabase(t, server, `CREATE TABLE "My t" ("Id" int GENERATED ALWAYS AS IDENTITY PRIMARY KEY);
			CREATE TABLE late (id int PRIMARY KEY); CREATE SEQUENCE shared; CREATE TABLE s (id int PRIMARY KEY DEFAULT nextval('shared'));
			CREATE TABLE down (id int GENERATED BY DEFAULT AS IDENTITY (INCREMENT -1) PRIMARY KEY)`)
		d.loadRows(sheet("My t", "Id", "1", "40"), sheet("s", "id", "7"), sheet("down", "id", "-5"))
		d.want(`SELECT nextval('"My t_Id_seq"'), nextval('shared'), nextval('down_id_seq')`, "41|8|-6")
		d.loadRows(sheet("My t", "Id", "2"))
		d.want(`SELECT nextval('"My t_Id_seq"')`, "42")

		d.refuseRows([]dialect.Sheet{sheet("My t", "Id", "900"), sheet("late", "id", "1", "1")}, "is also in row 1")
		tx, err := d.Begin(t.Context(), dialect.ReadWrite)
		must(t, err)
		_, err = schemasync.Load(t.Context(), dialect.Static{Sheets: []dialect.Sheet{sheet("My t", "Id", "900")}}, tx,
			schemasync.Options{NoSync: true})
		must(t, errors.Join(err, tx.Rollback()))
		d.want(`SELECT nextval('"My t_Id_seq"')`, "43")

		d.exec(`GRANT SELECT, INSERT, UPDATE ON "My t", "My t_Id_seq" TO ` + writer)
		d.as(writer).loadRows(sheet("My t", "Id", "500"))
		d.want(`SELECT nextval('"My t_Id_seq"')`, "501")

		d.exec(`SELECT setval('shared', 70); ALTER SEQUENCE "My t_Id_seq" RESTART 1000`)
		copied := newDatabase(t, server)
		copied.load(d, keep)
		copied.want(`SELECT nextval('"My t_Id_seq"'), nextval('shared'), nextval('down_id_seq')`, "1000|71|-7")
	})
}

func TestRowsThatReferForward(t *testing.T) {
	onEach(t, func(t *testing.T, server *testdb.Server) {
		d := newDatabase(t, server, `CREATE TABLE a (id int PRIMARY KEY, b int NOT NULL);
			CREATE TABLE b (id int PRIMARY KEY, a int NOT NULL REFERENCES a);
			ALTER TABLE a ADD FOREIGN KEY (b) REFERENCES b; CREATE TABLE tree (id int PRIMARY KEY, up int REFERENCES tree);
			INSERT INTO tree VALUES (1, NULL)`)
		before := d.catalog()
		d.loadRows(sheet("a", "id|b", "1|2"), sheet("b", "id|a", "2|1"), sheet("tree", "id|up", "1|2", "2|"))
		d.want("SELECT * FROM a, b, tree WHERE tree.id = 1", "1|2|2|1|1|2")
		d.refuseRows([]dialect.Sheet{sheet("a", "id|b", "3|9")}, "a row 1 (b): no row in b has id 9")
		d.loadRows(sheet("a", "id|b", "1|4", "5|4"), sheet("b", "id|a", "4|5"))
		d.want("SELECT * FROM a ORDER BY id", "1|4", "5|4")
		d.wantCatalog(before)
	})
}

func TestBulkIntoEmptyTablesKeepsTheKeys(t *testing.T) {
	onEach(t, func(t *testing.T, server *testdb.Server) {
		d := newDatabase(t, server, `CREATE TABLE p (id int PRIMARY KEY);
			CREATE TABLE c (p_id int CONSTRAINT k REFERENCES p ON DELETE CASCADE);
			COMMENT ON CONSTRAINT k ON c IS 'kept'`)
		before := d.catalog()
		children := slices.Repeat([]string{"1"}, 50_000)
		d.refuseRows([]dialect.Sheet{sheet("p", "id", "1"), sheet("c", "p_id", append(children, "2")...)},
			"c row 50001 (p_id): no row in p has id 2")
		d.loadRows(sheet("p", "id", "1"), sheet("c", "p_id", children...))
		d.want("SELECT count(*) FROM c", "50000")
		d.wantCatalog(before)
	})
}

func TestFromSQLite(t *testing.T) {
	onEach(t, func(t *testing.T, server *testdb.Server) {
		source, err := sqlite.ReadScript(t.Context(), "in.sql", strings.NewReader(`CREATE TABLE t (id INTEGER PRIMARY KEY AUTOINCREMENT,
			made DATETIME DEFAULT (datetime('now')), word TEXT DEFAULT 'now', ok BOOLEAN DEFAULT 1 CHECK (ok IN (0, 1)),
			twice INTEGER AS (id * 2));
			INSERT INTO t (id) VALUES (7), (90); DELETE FROM t WHERE id = 90`))
		must(t, err)
		defer source.Close()
		d := newDatabase(t, server)
		d.load(source, keep)
		d.wantInSync(source, prune)
		d.want("INSERT INTO t DEFAULT VALUES RETURNING pg_typeof(id), id, made = now(), word, ok, twice", "bigint|91|t|now|t|182")
	})
}

func TestValuesThatTheEngineRefuses(t *testing.T) {
	onEach(t, func(t *testing.T, server *testdb.Server) {
		d := newDatabase(t, server, `CREATE DOMAIN positive AS int CHECK (VALUE > 0);
			CREATE TABLE t (id int PRIMARY KEY, a text, j jsonb, ip inet, p positive, prices numeric(5,2)[]);
			CREATE TABLE parts (id int) PARTITION BY LIST (id); CREATE TABLE one PARTITION OF parts FOR VALUES IN (1)`)
		d.refuseRows([]dialect.Sheet{sheet("t", "id|a|j", "1|a\x00b|", `2||"\u0000"`, `3||"\\u0000"`)}, "t row 1 (a)", "NUL",
			"t row 2 (j)", "jsonb cannot")
		d.refuseRows([]dialect.Sheet{sheet("t", "id|ip", "1|10.0.0.1", "2|soon")}, "t row 2 (ip)", `"soon"`)
		d.refuseRows([]dialect.Sheet{sheet("t", "id|p", "1|1", "2|-1")}, "t row 2 (p)", "positive_check")
		d.refuseRows([]dialect.Sheet{sheet("t", "id|prices", "1|{1.25,NULL}", "2|{1.255}")}, "t row 2 (prices)", "decimal places")
		d.refuseRows([]dialect.Sheet{sheet("parts", "id", "1", "2")}, "parts row 2", "no partition")
		d.want("SELECT (SELECT count(*) FROM t), count(*) FROM parts", "0|0")
	})
}

func TestZones(t *testing.T) {
	onEach(t, func(t *testing.T, server *testdb.Server) {
		d := newDatabase(t, server,
			"CREATE TABLE t (instant timestamptz, clock timestamp, local timestamp DEFAULT now(), stamp timestamptz DEFAULT now())")
		d.with("timezone=America/Lima").loadRows(sheet("t", "instant|clock", "2031-03-04T10:00:00+05:30|2031-03-04 10:00"))
		d.want("SELECT instant, clock, stamp - local FROM t", "2031-03-04 04:30:00+00|2031-03-04 10:00:00|05:00:00")
	})
}

func TestInheritedRowsStayInTheirTables(t *testing.T) {
	onEach(t, func(t *testing.T, server *testdb.Server) {
		d := newDatabase(t, server, `CREATE TABLE city (id int PRIMARY KEY, name text); CREATE TABLE capital () INHERITS (city);
			INSERT INTO city VALUES (1, 'a'), (2, 'b'); INSERT INTO capital VALUES (1, 'c'), (3, 'd')`)
		_, err := d.tryRows(schemasync.Options{Mode: dialect.Mirror}, sheet("city", "id|name", "1|x"))
		must(t, err)
		d.want("SELECT tableoid::regclass, * FROM city", "city|1|x", "capital|1|c", "capital|3|d")
	})
}

func TestNewEnumValueWithItsRows(t *testing.T) {
	onEach(t, func(t *testing.T, server *testdb.Server) {
		source := newDatabase(t, server, `CREATE TYPE size AS ENUM ('s', 'l'); CREATE FUNCTION ok(size) RETURNS boolean RETURN $1 <> 's';
			CREATE TABLE t (id int PRIMARY KEY, a size CHECK (ok(a) OR id = 1)); INSERT INTO t VALUES (1, 's'), (2, 'l')`)
		target := newDatabase(t, server,
			"CREATE TYPE size AS ENUM ('s'); CREATE TABLE t (id int PRIMARY KEY, a size); INSERT INTO t VALUES (1, 's')")
		before := target.catalog()
		if counts := target.load(source, schemasync.Options{DryRun: true}).Tables[0]; counts.Inserted != 1 || counts.Unchanged != 1 {
			t.Errorf("the dry run gives %+v", counts)
		}
		target.wantCatalog(before)
		target.load(source, keep)
		target.wantCatalog(source.catalog())
		target.wantRowsOf(source, "t")
	})
}

func TestRowSecurityHidesNothing(t *testing.T) {
	onEach(t, func(t *testing.T, server *testdb.Server) {
		role := newRole(t, server)
		source := newDatabase(t, server, `CREATE TABLE t (id int PRIMARY KEY); INSERT INTO t VALUES (1), (2);
			CREATE POLICY p ON t USING (id = 1);
			ALTER TABLE t ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY; GRANT SELECT ON t TO `+role)
		target := newDatabase(t, server, "GRANT CREATE ON SCHEMA public TO "+role)
		_, err := schemasync.Load(t.Context(), source.as(role), target.DB, keep)
		wantError(t, err, "row-level security", "BYPASSRLS")
		target.as(role).load(source, keep)
		target.want("SELECT count(*), (SELECT relforcerowsecurity FROM pg_class WHERE relname = 't') FROM t", "2|t")
	})
}

func TestSourceIsOneSnapshot(t *testing.T) {
	onEach(t, func(t *testing.T, server *testdb.Server) {
		source := newDatabase(t, server, "CREATE TABLE a AS SELECT generate_series(1, 45000) AS id; CREATE TABLE b (id int)")
		target := newDatabase(t, server)
		written := false
		target.load(source, schemasync.Options{Progress: func(p schemasync.Progress) {
			if p.Rows > 0 && !written {
				written = true
				source.exec("INSERT INTO b VALUES (1)")
			}
		}})
		source.want("TABLE b", "1")
		target.want("SELECT count(DISTINCT id), (SELECT count(*) FROM b) FROM a", "45000|0")
	})
}

func TestDumpNumbersBlankRowsLast(t *testing.T) {
	onEach(t, func(t *testing.T, server *testdb.Server) {
		columns := []schema.Column{
			{Name: "id", Type: schema.Type{Kind: schema.Integer}, AutoIncrement: true},
			{Name: "note", Type: schema.Type{Kind: schema.Text}, Default: schema.Default{Kind: schema.Literal, Value: "none"}},
		}
		source := dialect.Static{
			Schema: &schema.Schema{Tables: []schema.Table{{Name: "t", PrimaryKey: []string{"id"}, Columns: columns}}},
			Sheets: []dialect.Sheet{sheet("t", "id|note", `|it's \ :x`, "1|", "5|five")},
		}
		d := newDatabase(t, server)
		d.restoreDumpOf(source)
		d.want("INSERT INTO t DEFAULT VALUES; SELECT * FROM t ORDER BY id", "1|none", "5|five", `6|it's \ :x`, "7|none")
	})
}

// TestLargeReloads covers the rows that are compared without being staged.
func TestLargeReloads(t *testing.T) {
	const size = 30_000
	lines := func(edit func(id int) string, more ...string) dialect.Sheet {
		var all []string
		for id := 1; id <= size; id++ {
			if note := edit(id); note != "gone" {
				all = append(all, fmt.Sprint(2*id, "|", note))
			}
		}
		return sheet("t", "id|note", append(all, more...)...)
	}
	same := func(id int) string { return fmt.Sprint("n", id) }
	some := func(id int) string {
		return cmp.Or(map[int]string{1: "gone", 7: "edited", 20_000: "gone", size: "edited"}[id], same(id))
	}
	onEach(t, func(t *testing.T, server *testdb.Server) {
		d := newDatabase(t, server, "CREATE TABLE t (id serial PRIMARY KEY, note text)")
		for _, c := range []struct {
			mode dialect.Mode
			rows dialect.Sheet
			want string // inserted, updated, unchanged, deleted; then what the table has
		}{
			{dialect.Mirror, lines(same), "0 0 30000 0; 30000|0"},
			{dialect.Upsert, lines(some, "3|edited"), "1 2 29996 0; 30001|3"},
			{dialect.Mirror, lines(some, "3|edited"), "1 2 29996 2; 29999|3"},
			{dialect.Mirror, sheet("t", "id|note", "4|n2", "8|n4"), "0 0 2 29998; 2|0"},
			{dialect.Skip, lines(some), "0 0 29998 0; 30000|0"},
			{dialect.Mirror, lines(func(int) string { return "edited" }), "0 30000 0 0; 30000|30000"},
			{dialect.Upsert, lines(some, "|n1", "|n2"), "1 2 29997 0; 30001|2"},
			{dialect.Upsert, sheet("t", "id|note", "2|n1", "60000|n30000", "4|edited"), "0 1 2 0; 30000|1"},
		} {
			d.exec(fmt.Sprintf("TRUNCATE t; INSERT INTO t SELECT 2 * i, 'n' || i FROM generate_series(1, %d) i", size))
			result, err := d.tryRows(schemasync.Options{Mode: c.mode}, c.rows)
			must(t, err)
			n := result.Tables[0]
			stored := d.query("SELECT count(*), count(*) FILTER (WHERE note = 'edited') FROM t")[0]
			if got := fmt.Sprint(n.Inserted, n.Updated, n.Unchanged, n.Deleted, "; ", stored); got != c.want {
				t.Errorf("%s gives %s, want %s", c.mode, got, c.want)
			}
		}
		d.refuseRows([]dialect.Sheet{lines(same, "10|n5")}, "t row 30001 (id): 10 is also in row 5")

		d.exec("CREATE TABLE u (id serial PRIMARY KEY, code int UNIQUE); INSERT INTO u (code) VALUES (1), (2), (NULL), (3), (4)")
		_, err := d.tryRows(schemasync.Options{Mode: dialect.Mirror}, sheet("u", "code", "1", "3"))
		must(t, err)
		d.want("SELECT code FROM u ORDER BY id", "1", "3")
	})
}

func TestValuesThatOnlyThisEngineHas(t *testing.T) {
	onEach(t, func(t *testing.T, server *testdb.Server) {
		const header = "id|a|b|c|d|e"
		d := newDatabase(t, server, "CREATE TABLE t (id int PRIMARY KEY, a numeric(5,2), b date, c timestamp, d timestamptz, e time)")
		lines := []string{"1|NaN|infinity|-infinity|infinity|24:00:00", "2|1.00|0044-03-15 BC|12000-01-01 10:00:00|-infinity|10:00:00"}
		d.loadRows(sheet("t", header, lines...))
		d.want("TABLE t", lines...)
		d.refuseRows([]dialect.Sheet{sheet("t", header, "3|Infinity|0044-02-30 BC|soon||24:00:01")}, `"Infinity" is not`, `BC" is not`,
			`"soon" is not`, `01" is not`)
	})
}

func TestRowsOlderThanTheirConstraintsAreCopied(t *testing.T) {
	onEach(t, func(t *testing.T, server *testdb.Server) {
		source := newDatabase(t, server, `CREATE TABLE t (id int PRIMARY KEY, up int); INSERT INTO t VALUES (1, -1);
			ALTER TABLE t ADD CHECK (up > 0) NOT VALID, ADD FOREIGN KEY (up) REFERENCES t NOT VALID`)
		direct := newDatabase(t, server)
		scripted := newDatabase(t, server)
		direct.load(source, schemasync.Options{DryRun: true})
		direct.load(source, keep)
		scripted.restoreDumpOf(source)
		for _, d := range []database{direct, scripted} {
			d.wantInSync(source, prune)
			d.want("TABLE t", "1|-1")
		}
	})
}
