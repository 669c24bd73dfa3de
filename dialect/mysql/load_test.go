package mysql_test

import (
	"errors"
	"math"
	"strings"
	"testing"

	"github.com/schemactl/schemactl/dialect"
	"github.com/schemactl/schemactl/dialect/mysql"
	"github.com/schemactl/schemactl/internal/testdb"
	"github.com/schemactl/schemactl/row"
	"github.com/schemactl/schemactl/schema"
	schemasync "github.com/schemactl/schemactl/sync"
)

// sheet is rows of text, after a header: "id,name", "1,fern". An empty cell is NULL.
func sheet(table string, lines ...string) dialect.Sheet {
	s := dialect.Sheet{Table: schema.Name{Name: table}, Columns: strings.Split(lines[0], ",")}
	for _, line := range lines[1:] {
		values := make([]row.Value, len(s.Columns))
		for i, cell := range strings.SplitN(line, ",", len(s.Columns)) {
			if cell != "" {
				values[i] = row.NewText(cell)
			}
		}
		s.Rows = append(s.Rows, values)
	}
	return s
}

func (db *database) loadRows(target dialect.Backend, sheets ...dialect.Sheet) error {
	source := db.edited(func(*schema.Schema) {})
	source.Sheets = sheets
	_, err := schemasync.Load(db.t.Context(), source, target, schemasync.Options{})
	return err
}

func TestValuesThatTheServerWouldChange(t *testing.T) {
	onBoth(t, func(t *testing.T, server *testdb.Server) {
		db := create(t, server, `CREATE TABLE t (i int, v varchar(3), tiny tinyint, y year, b bit(3), f double, r float(5,2),
			ts timestamp NULL, c char(3),
			l varchar(9) CHARACTER SET latin1, m varchar(9) CHARACTER SET utf8mb3, small tinytext, bin binary(2), s set('a','b'),
			j json, big bit(64))`)
		cases := map[string]string{
			"i=many": "is not an integer", "v=lantern": "7 characters long",
			"tiny=128": "out of range for tinyint", "y=31": "out of range for year",
			"b=8": "out of range for bit(3)", "f=NaN": "is not a number that",
			"r=1.255": "does not fit float(5,2)", "ts=2038-01-20": "outside the years",
			`c=a` + " ": "ends with a space", "l=東": "latin1 lacks", "m=😀": "utf8mb3 lacks",
			"small=" + strings.Repeat("é", 128): "256 bytes long",
			"bin=a":                             "would pad it", "s=a,c": "is not a list of a, b", "v=\xff": "not valid UTF-8",
			"j=" + strings.Repeat("[", 101) + strings.Repeat("]", 101): "nested deeper",
		}
		if server.Engine == testdb.MySQL {
			cases[`j={"a":{"a":1},"b":["a","a"],"a":2}`], cases["j=[12345678901234567890.12]"] = `key "a" twice`, "would round"
		}
		for cell, want := range cases {
			column, value, _ := strings.Cut(cell, "=")
			failsWith(t, db.loadRows(db.DB, sheet("t", column, value)), "t row 1 ("+column+")", want)
		}
		db.expect("SELECT count(*) FROM t", "0")
		must(t, db.loadRows(db.DB,
			sheet("t", "tiny,y,b,r,big,l,j", `-128,1901,7,1.25,18446744073709551615,€,{"a": {"a": 1}, "b": ["a", "a", 0.1]}`)))
		db.expect("SELECT tiny, y, b + 0, r, big + 0, l, j FROM t",
			`-128,1901,7,1.25,18446744073709551615,€,{"a": {"a": 1}, "b": ["a", "a", 0.1]}`)
	})
}

func TestOddStoredValuesAreKeptOrRefusedByName(t *testing.T) {
	onBoth(t, func(t *testing.T, server *testdb.Server) {
		db := create(t, server, `SET sql_mode = 'NO_AUTO_VALUE_ON_ZERO';
			CREATE TABLE t (id bigint unsigned AUTO_INCREMENT PRIMARY KEY, flag tinyint(1), day date DEFAULT '0000-00-00',
			lasts time, big bigint unsigned);
			INSERT INTO t VALUES (0, 4, '0000-00-00', '-100:00:00', 18446744073709551615), (1, 1, '2031-00-00', '10:00:00', 0)`)
		copied := create(t, server, "")
		copied.load(db.DB, prune)
		same(t, "rows", db.rows("SELECT * FROM t"), copied.rows("SELECT * FROM t"))

		other := create(t, server, "CREATE TABLE t (id bigint PRIMARY KEY, flag bit(1), day timestamp NULL, lasts time(1), big bigint)")
		_, err := schemasync.Load(t.Context(), db.DB, other.DB, schemasync.Options{NoSync: true})
		failsWith(t, err, "(flag): 4 is not", `(day): "2031-00-00" is not`,
			"(big): 18446744073709551615 is out of range")
	})
}

func TestKeysUnderACaseBlindCollation(t *testing.T) {
	onBoth(t, func(t *testing.T, server *testdb.Server) {
		db := create(t, server, "CREATE TABLE t (k varchar(9) PRIMARY KEY, note text) COLLATE utf8mb4_general_ci")
		failsWith(t, db.loadRows(db.DB, sheet("t", "k", "a", "b", "A")), "row 3", "also in row 1")
		long := strings.Repeat("x", 5000)
		must(t, db.loadRows(db.DB, sheet("t", "k,note", "a,word", "b,"+long+"a")))
		must(t, db.loadRows(db.DB, sheet("t", "k,note", "a,WORD", "b,"+long+"b")))
		db.expect("SELECT right(note, 4) FROM t", "WORD; xxxb")
	})
}

func TestLastRowIsCheckedBeforeAnyDDL(t *testing.T) {
	onBoth(t, func(t *testing.T, server *testdb.Server) {
		db := create(t, server, "CREATE TABLE t (id int PRIMARY KEY); INSERT INTO t VALUES (1)")
		source := create(t, server, "CREATE TABLE t (id int PRIMARY KEY, colour varchar(9) NOT NULL)").edited(func(*schema.Schema) {})
		source.Sheets = []dialect.Sheet{sheet("t", "id,colour", "1,red", "2,blue", "3,")}
		// A user who may not alter the table would get another error from any DDL.
		address, _ := db.user("writer", "SELECT, INSERT, UPDATE, CREATE TEMPORARY TABLES")
		_, err := schemasync.Load(t.Context(), source, open(t, address), schemasync.Options{})
		failsWith(t, err, "t row 3 (colour): a value is required")

		source.Sheets[0].Rows = source.Sheets[0].Rows[:2]
		db.load(source, schemasync.Options{})
		db.expect("SELECT * FROM t", "1,red; 2,blue")
	})
}

func TestFailedLoadLeavesRowsAndCounter(t *testing.T) {
	onBoth(t, func(t *testing.T, server *testdb.Server) {
		db := create(t, server, "CREATE TABLE p (`the id` int AUTO_INCREMENT PRIMARY KEY); CREATE TABLE c (p int, "+
			"FOREIGN KEY (p) REFERENCES p (`the id`))")
		failsWith(t, db.loadRows(db.DB, sheet("p", "the id", "1", "400"), sheet("c", "p", "5")), "no row in p has the id 5")
		db.exec("INSERT INTO p VALUES ()")
		must(t, db.loadRows(db.DB, sheet("p", "the id", "40")))
		db.exec("INSERT INTO p VALUES ()")
		db.expect("SELECT * FROM p", "1; 40; 41")
	})
}

func TestNonTransactionalTableIsRefused(t *testing.T) {
	onBoth(t, func(t *testing.T, server *testdb.Server) {
		db := create(t, server, "CREATE TABLE a (id int); CREATE TABLE m (id int) ENGINE=MyISAM")
		failsWith(t, db.loadRows(db.DB, sheet("a", "id", "1"), sheet("m", "id", "1")),
			"m: its storage engine, MyISAM, cannot roll back", "ENGINE=InnoDB")
		db.expect("SELECT (SELECT count(*) FROM a), (SELECT count(*) FROM m)", "0,0")

		db.exec("INSERT INTO m VALUES (1)")
		copied := create(t, server, "")
		copied.load(db.DB, prune)
		copied.expect("SELECT * FROM m", "1")
	})
}

func TestValuesOfEverySize(t *testing.T) {
	onBoth(t, func(t *testing.T, server *testdb.Server) {
		db := create(t, server, "CREATE TABLE t (id int PRIMARY KEY, b longblob, f double)")
		s := dialect.Sheet{Table: schema.Name{Name: "t"}, Columns: []string{"id", "b", "f"}}
		for id := range 3000 {
			size := map[bool]int{true: 3 << 20, false: id}[id%1000 == 999]
			s.Rows = append(s.Rows, []row.Value{row.NewInt(int64(id)), row.NewBytes([]byte(strings.Repeat("\x00\xff'", size/3))),
				row.NewFloat(math.MaxFloat64)})
		}
		must(t, db.loadRows(db.DB, s))
		db.expect("SELECT count(*), sum(b = repeat(x'00ff27', if(id % 1000 = 999, 1 << 20, id DIV 3))), min(f) FROM t",
			"3000,3000,1.7976931348623157e+308")
	})
}

func TestSourceIsOneSnapshot(t *testing.T) {
	onBoth(t, func(t *testing.T, server *testdb.Server) {
		db := create(t, server, "CREATE TABLE t (id int PRIMARY KEY); INSERT INTO t VALUES (1)")
		address, _ := db.user("reader", "SELECT")
		snapshot, release, err := dialect.Snapshot(t.Context(), open(t, address))
		must(t, err)
		db.exec("INSERT INTO t VALUES (2)")
		copied := create(t, server, "")
		copied.load(snapshot, schemasync.Options{})
		must(t, release())
		copied.expect("SELECT * FROM t", "1")
	})
}

func TestInTx(t *testing.T) {
	onBoth(t, func(t *testing.T, server *testdb.Server) {
		db := create(t, server, "CREATE TABLE t (id int PRIMARY KEY, up int, at timestamp NULL, FOREIGN KEY (up) REFERENCES t (id))")
		outer, err := db.sql.Begin()
		must(t, err)
		defer func() { _ = outer.Rollback() }()
		state := func() (rows, settings string) {
			must(t, outer.QueryRow("SELECT group_concat(id, ' ', coalesce(at, '-') ORDER BY id), concat_ws(' ', @@time_zone, "+
				"@@sql_mode, @@foreign_key_checks + 0) FROM t").Scan(&rows, &settings))
			return rows, settings
		}
		_, err = outer.Exec("SET time_zone = '-03:00', sql_mode = 'ANSI_QUOTES'; INSERT INTO t (id) VALUES (1)")
		must(t, err)

		must(t, db.loadRows(mysql.InTx(outer), sheet("t", "id,up,at", "2,3,2031-03-04T10:00:00+05:30", "3,1,")))
		failsWith(t, db.loadRows(mysql.InTx(outer), sheet("t", "id,up", "4,1", "5,99")), "no row in t has id 99")
		changed := db.edited(func(s *schema.Schema) { s.Tables[0].Comment = "changed" })
		_, err = schemasync.Sync(t.Context(), changed, mysql.InTx(outer), schemasync.Options{})
		failsWith(t, err, "would commit the caller's transaction")
		if partial := new(schemasync.PartialError); errors.As(err, &partial) {
			t.Errorf("a refusal is reported as partly applied: %v", err)
		}

		rows, settings := state()
		same(t, "rows", "1 -,2 2031-03-04 01:30:00,3 -", rows)
		same(t, "settings", "-03:00 ANSI_QUOTES 1", settings)
		must(t, outer.Rollback())
		db.expect("SELECT count(*) FROM t", "0")
	})
}

// A load into a stored table changes an index that a foreign key needs, and adds a key.
func TestLoadBetweenIndexes(t *testing.T) {
	onBoth(t, func(t *testing.T, server *testdb.Server) {
		db := create(t, server, `CREATE TABLE p (id int PRIMARY KEY, n int); INSERT INTO p VALUES (1, 1);
			CREATE TABLE c (id int PRIMARY KEY, p int, KEY k (p), CONSTRAINT f FOREIGN KEY (p) REFERENCES p (id));
			INSERT INTO c VALUES (1, 1)`)
		source := create(t, server, `CREATE TABLE p (id int PRIMARY KEY, n int); INSERT INTO p VALUES (1, 1), (2, 2);
			CREATE TABLE c (id int PRIMARY KEY, p int, KEY k (p, id), CONSTRAINT f FOREIGN KEY (p) REFERENCES p (id));
			INSERT INTO c VALUES (1, 2)`)
		db.load(source.DB, prune)
		same(t, "catalog", source.catalog(), db.catalog())
		db.expect("SELECT * FROM c", "1,2")
	})
}

func TestOnlyNewOrphansFailInATree(t *testing.T) {
	onBoth(t, func(t *testing.T, server *testdb.Server) {
		db := create(t, server, `CREATE TABLE t (id int PRIMARY KEY, up int, tag text, FOREIGN KEY (up) REFERENCES t (id));
			SET foreign_key_checks = 0; INSERT INTO t VALUES (1, 99, 'a')`)
		load := func(mode dialect.Mode, lines ...string) error {
			source := db.edited(func(*schema.Schema) {})
			source.Sheets = []dialect.Sheet{sheet("t", append([]string{"id,up,tag"}, lines...)...)}
			_, err := schemasync.Load(t.Context(), source, db.DB, schemasync.Options{Mode: mode})
			return err
		}
		must(t, load(dialect.Upsert, "1,99,b", "2,3,c", "3,1,d"))
		failsWith(t, load(dialect.Upsert, "1,99,e", "2,99,c"), "no row in t has id 99")
		failsWith(t, load(dialect.Append, "4,1,f", "5,99,g"), "no row in t has id 99")
		must(t, load(dialect.Append, "4,5,f", "5,1,g"))
		db.expect("SELECT * FROM t ORDER BY id", "1,99,b; 2,3,c; 3,1,d; 4,5,f; 5,1,g")
	})
}
