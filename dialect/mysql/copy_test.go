package mysql_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/schemactl/schemactl/dialect"
	"github.com/schemactl/schemactl/internal/testdb"
	"github.com/schemactl/schemactl/row"
	"github.com/schemactl/schemactl/schema"
	schemasync "github.com/schemactl/schemactl/sync"
)

// Many rows go in by LOAD DATA where the server allows it, as MariaDB does, and over several sessions if their table is new.
func TestManyRowsArriveAsTheyAre(t *testing.T) {
	const table = `CREATE TABLE t (id int AUTO_INCREMENT PRIMARY KEY, s text, l varchar(9) CHARACTER SET latin1, b blob, f float, d double,
		n decimal(30,10), at timestamp(6) NULL, span time, ok boolean, e enum('2', '1', 'NULL'), j json, g point, u bigint unsigned);`
	const rows = `SET sql_mode = ''; INSERT INTO t WITH RECURSIVE n (i) AS (SELECT 0 UNION ALL SELECT i + 1 FROM n WHERE i < 149)
		SELECT a.i * 150 + b.i + 1, elt(b.i % 7 + 1, '\\N', 'NULL', 'a\tb\nc\r\0\\', '', '😀"', repeat('x', 1500)), 'é', unhex(sha1(b.i)),
			a.i / 7, b.i / 3e300, -b.i / 8, from_unixtime(1e9 + b.i / 4), '-30:00:00', b.i % 3, b.i % 4, '{"a": "\\t"}', point(a.i, 1), ~b.i
		FROM n a, n b`
	const sum = `SELECT count(*), sum(crc32(concat_ws('|', id, hex(s), hex(l), hex(b), f * 1e0, d, n, at, span, ok, e + 0, j,
		hex(g), u))) FROM t`
	onBoth(t, func(t *testing.T, server *testdb.Server) {
		source := create(t, server, table+rows)
		db := create(t, server, "")
		db.load(source.DB, prune)
		db.expect(sum, source.rows(sum))
		db.exec("UPDATE t SET ok = 9")
		db.load(source.DB, prune)
		db.expect(sum, source.rows(sum))
	})
}

func TestBadRowAmongManyLeavesNoRows(t *testing.T) {
	onBoth(t, func(t *testing.T, server *testdb.Server) {
		lines := []string{"id,n"}
		for id := range 40000 {
			lines = append(lines, fmt.Sprintf("%d,1", id))
		}
		integer := schema.Type{Kind: schema.Integer}
		source := static(schema.Table{
			Name: "t", PrimaryKey: []string{"id"}, Checks: []schema.Check{{Expression: "n > 0"}},
			Columns: []schema.Column{{Name: "id", Type: integer}, {Name: "n", Type: integer}},
		})
		for _, last := range []string{"7,1", "40000,0"} {
			db := create(t, server, "")
			source.Sheets = []dialect.Sheet{sheet("t", append(lines, last)...)}
			_, err := schemasync.Load(t.Context(), source, db.DB, schemasync.Options{})
			var problems *row.Problems
			same(t, fmt.Sprint("the row is named in: ", err), true, errors.As(err, &problems))
			db.expect("SHOW TABLES", "")
		}
	})
}

// A distant server gets long statements, and more sessions only for a table that repays them.
func TestManyRowsToADistantServer(t *testing.T) {
	const table = `CREATE TABLE t (id int PRIMARY KEY, s longtext, y year, e enum('a'));
		SET sql_mode = ''; INSERT INTO t WITH RECURSIVE n (i) AS (SELECT 0 UNION ALL SELECT i + 1 FROM n WHERE i < 219)
		SELECT a.i * 220 + b.i, concat(nullif(b.i, 7), '\\'');', repeat('x', 400)), 2000 + b.i % 9, 'a' FROM n a, n b;
		UPDATE t SET e = '' WHERE id = 9000; UPDATE t SET s = repeat('\\', 3e6) WHERE id = 30000`
	const sum = "SELECT count(*), sum(crc32(concat_ws('|', id, s, y, e + 0))) FROM t"
	onBoth(t, func(t *testing.T, server *testdb.Server) {
		source := create(t, server, table)
		db := create(t, server, "")
		proxy, err := testdb.NewProxy(db.url, 3*time.Millisecond)
		must(t, err)
		defer proxy.Close()
		_, err = schemasync.Load(t.Context(), source.DB, open(t, proxy.URL), schemasync.Options{})
		must(t, err)
		db.expect(sum, source.rows(sum))
		if trips := proxy.RoundTrips(); trips > 100 {
			t.Errorf("the load took %d round trips", trips)
		}
	})
}

// MySQL is sent doubles as text and dates as numbers, unless it takes LOAD DATA.
func TestManyDoublesAndDatesArriveAsTheyAre(t *testing.T) {
	const script = `CREATE TABLE t (id int PRIMARY KEY, f double, d date, at datetime(6), ts timestamp NULL, y year);
		SET sql_mode = '', time_zone = '+00:00';
		INSERT INTO t WITH RECURSIVE n (i) AS (SELECT 0 UNION ALL SELECT i + 1 FROM n WHERE i < 59)
		SELECT a.i * 60 + b.i,
			elt(b.i % 8 + 1, '5e-324', '-1.7976931348623157e308', '2.2250738585072014e-308', '-0', '0.1', '1e21', '1e-7', rand(a.i) * 1e17),
			elt(b.i % 6 + 1, '0001-01-01', '0069-12-31', '0999-12-31', '1000-01-01', '9999-12-31', '0000-00-00'),
			elt(b.i % 6 + 1, '0099-01-01', '1000-01-01', '9999-12-31 23:59:59', '1969-12-31 23:59:59.5', '1901-02-03 04:05:06', NULL),
			elt(b.i % 2 + 1, '1970-01-01 00:00:01', '2038-01-19 03:14:07'), 2000
		FROM n a, n b`
	const sum = "SELECT count(*), sum(crc32(concat_ws('|', id, f, d, at, unix_timestamp(ts)))) FROM t"
	onBoth(t, func(t *testing.T, server *testdb.Server) {
		source := create(t, server, script)
		db := create(t, server, "")
		db.load(source.DB, prune)
		db.expect(sum, source.rows(sum))
	})
}

func TestWideRowsWithNoKeyAreCompared(t *testing.T) {
	columns := make([]string, 180)
	for i := range columns {
		columns[i] = fmt.Sprintf("c%d text", i)
	}
	script := "CREATE TABLE t (" + strings.Join(columns, ", ") + "); INSERT INTO t (c0) VALUES ('a'), ('a'), ('b')"
	onBoth(t, func(t *testing.T, server *testdb.Server) {
		source := create(t, server, script)
		db := create(t, server, script+", ('c')")
		db.load(source.DB, schemasync.Options{Mode: dialect.Mirror})
		db.expect("SELECT c0 FROM t ORDER BY 1", "a; a; b")
	})
}
