package postgres_test

import (
	"database/sql"
	"fmt"
	"strings"
	"testing"

	"github.com/schemactl/schemactl/dialect"
	"github.com/schemactl/schemactl/dialect/sqlite"
	"github.com/schemactl/schemactl/internal/testdb"
	schemasync "github.com/schemactl/schemactl/sync"
)

const ownTypes = `CREATE EXTENSION hstore; CREATE DOMAIN tenth AS numeric(5,1); CREATE TYPE pair AS (a tenth, b varchar(3));
	CREATE TYPE nest AS (p pair[], d date); CREATE TYPE span AS RANGE (SUBTYPE = tenth);`

// survivals has, for a type, text that it keeps in another spelling, and text that it would cut.
var survivals = []struct{ spelling, kept, cut string }{
	{"interval day", "1 days", "1 day 05:00:00"},
	{"interval year", "24 months", "1 year 5 mons"},
	{"interval", "PT90M", "1.0000001 seconds"},
	{"interval[]", "{0,1h}", "{90}"},
	{"pair", `(1.20,"a,""")`, "(1.26,ab)"},
	{"nest", `("{""(1,)""}",)`, `("{""(1,x)"",""(1.26,x)""}",2031-03-04)`},
	{"tenth[]", "{ 1.20, NULL }", "{{1},{1.26}}"},
	{"span", "[1.10,)", "[1,1.26)"},
	{"span_multirange", "{[1,2), empty}", "{[1,2), [3,4.26)}"},
	{`"char"`, "h", "hello"},
	{"name", strings.Repeat("x", 63), strings.Repeat("x", 64)},
	{"varchar(2)[]", "{ab}", `{"ab  "}`},
	{"oid", "007", "-1"},
	{"money", "$1,000.50", "1.005"},
	{"real[]", "{0.1,NaN}", "{0.123456789}"},
	{"jsonb", `{"a":{"a":1},"b":[{"a":"\":"}]}`, `{"a":1,"\u0061":2}`},
	{"jsonb[]", `{"{\"a\":1}"}`, `{"{\"a\":1,\"a\":2}"}`},
	{"date[]", `{"2031-03-04 00:00"}`, `{"2031-03-04 10:00"}`},
	{"tsrange", `["2031-03-04 10:00",)`, `["2031-03-04 10:00+05",)`},
	{"time(0)[]", "{10:00}", "{10:00:00.5}"},
	{"hstore", "b=>1, a=>2", "a=>1, a=>2"},
}

func TestValueSurvivesItsTypeOrIsRefused(t *testing.T) {
	onEach(t, func(t *testing.T, server *testdb.Server) {
		var typed, plain, header, kept, cut, same, refusals []string
		for i, c := range survivals {
			name := fmt.Sprint("v", i)
			header = append(header, name)
			typed = append(typed, name+" "+c.spelling)
			plain = append(plain, name+" text")
			kept = append(kept, c.kept)
			cut = append(cut, c.cut)
			same = append(same, fmt.Sprintf("%s::text = CAST($v$%s$v$ AS %s)::text", name, c.kept, c.spelling))
			refusals = append(refusals, "1 row whose "+name+" does not fit")
		}
		table := func(columns []string) string {
			return "CREATE TABLE t (id int PRIMARY KEY, " + strings.Join(columns, ", ") + ");"
		}
		allSame := "SELECT " + strings.Join(same, " AND ") + " FROM t"

		loaded := newDatabase(t, server, ownTypes, table(typed)).with("timezone=UTC")
		for i, name := range header {
			rows := sheet("t", "id|"+name, "1|"+kept[i], "2|"+cut[i])
			_, err := loaded.tryRows(schemasync.Options{DryRun: i%2 == 0}, rows)
			if err == nil || !strings.Contains(err.Error(), "t row 2 ("+name+")") || strings.Contains(err.Error(), "row 1") {
				t.Errorf("%s: %v", survivals[i].spelling, err)
			}
		}
		loaded.loadRows(sheet("t", "id|"+strings.Join(header, "|"), "1|"+strings.Join(kept, "|")))
		loaded.want(allSame, "t")

		insert := func(id int, values []string) string {
			return fmt.Sprintf("INSERT INTO t VALUES (%d, $v$%s$v$);", id, strings.Join(values, "$v$, $v$"))
		}
		// The types are made by the same run, and the last is an extension's, so its check comes later.
		converted := newDatabase(t, server, table(plain), insert(1, kept), insert(2, cut)).with("timezone=UTC")
		_, err := schemasync.Sync(t.Context(), loaded, converted.DB, keep)
		wantError(t, err, refusals[:len(refusals)-1]...)
		last := len(cut) - 1
		converted.exec("DELETE FROM t WHERE id = 2;" + insert(2, append(kept[:last:last], cut[last])))
		_, err = schemasync.Sync(t.Context(), loaded, converted.DB, keep)
		wantError(t, err, "whose "+header[last]+" does not fit")
		converted.exec("DELETE FROM t WHERE id = 2")
		converted.sync(loaded, keep)
		converted.want(allSame, "t")
	})
}

func TestNoZoneIsGuessed(t *testing.T) {
	onEach(t, func(t *testing.T, server *testdb.Server) {
		source := newDatabase(t, server, "CREATE TABLE t (a timestamptz, b timestamp, c timestamptz, d timestamptz)")
		target := newDatabase(t, server, `CREATE TABLE t (a timestamp, b timestamptz, c text, d text); CREATE TABLE r (r tstzrange);
			INSERT INTO t VALUES ('2031-03-04 10:00', '2031-03-04 09:00Z', '2031-03-04 10:00', '2031-03-04 14:00+05'),
			('2031-03-30 02:30', NULL, '2031-10-26 02:30', NULL)`).with("timezone=Europe/Berlin")
		_, err := schemasync.Sync(t.Context(), source, target.DB, keep)
		wantError(t, err, "2 rows whose a", "1 row whose b", "2 rows whose c", "--time-zone")
		berlin := schemasync.Options{TimeZone: "Europe/Berlin"}
		_, err = schemasync.Sync(t.Context(), source, target.DB, berlin)
		wantError(t, err, "1 row whose a", "1 row whose c") // the clocks skip the one, and repeat the other
		target.exec("DELETE FROM t WHERE b IS NULL")
		target.sync(source, berlin)
		target.want("TABLE t", "2031-03-04 09:00:00+00|2031-03-04 10:00:00|2031-03-04 09:00:00+00|2031-03-04 09:00:00+00")

		ranges := sheet("r", "r", `["2031-03-04 10:00Z",)`, `["2031-03-04 10:00",)`)
		target.refuseRows([]dialect.Sheet{ranges}, "r row 2 (r)", "--time-zone")
		_, err = target.tryRows(schemasync.Options{TimeZone: "Asia/Tokyo"}, ranges)
		must(t, err)
		target.want("SELECT lower(r) FROM r ORDER BY 1", "2031-03-04 01:00:00+00", "2031-03-04 10:00:00+00")
	})
}

func TestSequencesAreAccountedFor(t *testing.T) {
	onEach(t, func(t *testing.T, server *testdb.Server) {
		reader := newRole(t, server)
		d := newDatabase(t, server, `CREATE SEQUENCE "A"; CREATE SEQUENCE b; CREATE SEQUENCE bills; SELECT nextval('bills');
			CREATE TABLE t (id int PRIMARY KEY DEFAULT nextval('"A"'::text)::int, n numeric(9,1) DEFAULT nextval('public.b'::text));
			GRANT SELECT ON t TO `+reader)
		d.loadRows(sheet("t", "id|n", "7|20"))
		d.want("INSERT INTO t DEFAULT VALUES RETURNING *", "8|21.0")

		target := newDatabase(t, server)
		_, err := schemasync.Load(t.Context(), d.as(reader), target.DB, keep)
		wantError(t, err, "counter of sequence bills", "--exclude")
		target.load(d.as(reader), schemasync.Options{Exclude: []string{"bills"}})
		target.want("INSERT INTO t DEFAULT VALUES RETURNING *", "9|22.0")
	})
}

func TestPaddingStaysBehind(t *testing.T) {
	source := newDatabase(t, testdb.First(t, testdb.Postgres),
		"CREATE TABLE t (c char(4) PRIMARY KEY CHECK (c IN ('a', 'bb')), v varchar(4)); INSERT INTO t VALUES ('a', 'a ')")
	path := t.TempDir() + "/copy.sqlite"
	target, err := sqlite.Open(path)
	must(t, err)
	defer target.Close()
	_, err = schemasync.Load(t.Context(), source, target, keep)
	must(t, err)
	var got string
	judge, err := sql.Open("sqlite", path)
	must(t, err)
	defer judge.Close()
	must(t, judge.QueryRowContext(t.Context(), "SELECT c || '|' || v || '|' FROM t").Scan(&got))
	if got != "a|a |" {
		t.Errorf("the copy has %q", got)
	}
}
