package mysql_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/schemactl/schemactl/dialect"
	"github.com/schemactl/schemactl/internal/testdb"
	"github.com/schemactl/schemactl/schema"
	schemasync "github.com/schemactl/schemactl/sync"
)

// refused checks that a sync fails with the texts, and changes nothing.
func (db *database) refused(source dialect.Source, options schemasync.Options, texts ...string) {
	db.t.Helper()
	before := db.catalog()
	_, err := schemasync.Sync(db.t.Context(), source, db.DB, options)
	failsWith(db.t, err, texts...)
	same(db.t, "catalog", before, db.catalog())
}

func TestOnlyTheWidthChanges(t *testing.T) {
	onBoth(t, func(t *testing.T, server *testdb.Server) {
		db := create(t, server, "CREATE TABLE t (n INT UNSIGNED AUTO_INCREMENT COMMENT 'ticket' PRIMARY KEY) AUTO_INCREMENT=91; "+
			"INSERT INTO t VALUES (0x7)")
		db.sync(static(schema.Table{Name: "t", Unstated: schema.Everything, Columns: []schema.Column{
			{Name: "n", Type: schema.Type{Kind: schema.BigInt, Unsigned: true}, Unstated: schema.Everything &^ schema.DataType},
		}}), schemasync.Options{})
		same(t, "table", create(t, server, "CREATE TABLE t (n BIGINT UNSIGNED AUTO_INCREMENT COMMENT 'ticket' PRIMARY KEY)").tables(),
			db.tables())
		db.exec("INSERT INTO t VALUES ()")
		db.expect("SELECT n FROM t", "7; 91")
	})
}

// Each good value is kept or converted as shown, and each bad one is refused
// with its key. Most of the bad ones the server would take, and change.
func TestConversions(t *testing.T) {
	slow(t)
	onBoth(t, func(t *testing.T, server *testdb.Server) {
		t.Parallel()
		db, source := create(t, server, ""), create(t, server, "")
		for _, c := range []struct{ from, to, good, want, bad string }{
			{"varchar(20)", "int", "'-12'", "-12", "'12kg'|'007'|'1.5'|''|'2147483648'|'1\\n'|' 1'|'1e2'"},
			{"varchar(20)", "boolean", "'1'", "1", "'2'|'yes'"},
			{"varchar(30)", "decimal(5,2)", "'1.5'", "1.50", "'1.255'|'1000'|'1,5'"},
			{"varchar(30)", "double", "'1.5e3'", "1500", "'x'|'9007199254740993'"},
			{"varchar(30)", "datetime", "'2031-05-06'", "2031-05-06 00:00:00",
				"'2031-02-30'|'2031-05-06 10:00:00.5'|'06/05/31'|'2031-00-00'|'2031-05-06 10:00:00+02:00'"},
			{"varchar(30)", "time", "'10:00'", "10:00:00", "'1000'|'10:61:00'"},
			{"varchar(40)", "json", `'{"k": 1}'`, `{"k": 1}`, "'{k:1}'"},
			{"varchar(9)", "varchar(4)", "'ABCD'", "ABCD", "'ABCDEFG'|'ABCD '"},
			{"varchar(9)", "char(9)", "'a'", "a", "'a '"},
			{"varchar(9)", "varchar(9) CHARACTER SET latin1", "'é'", "é", "'東'"},
			{"varchar(9)", "enum('a','b')", "'b'", "b", "'B'|'2'|''"},
			{"varchar(9)", "set('a','b')", "'a,b'", "a,b", "'a,c'|'3'"},
			{"text", "tinytext", "'a'", "a", "repeat('é', 128)"},
			{"tinytext CHARACTER SET latin1", "tinytext", "'é'", "é", "repeat('é', 128)"},
			{"blob", "text", "x'c3a9'", "é", "x'ff'"},
			{"varbinary(9)", "binary(2)", "'ab'", "ab", "'a'|'abc'"},
			{"int", "tinyint unsigned", "255", "255", "256|-1"},
			{"int", "year", "2031", "2031", "31|2156"},
			{"int", "varchar(2)", "-1", "-1", "100"},
			{"int", "enum('2','1')", "1", "1", "3"},
			{"int", "date", "NULL", "NULL", "20310506"},
			{"int", "json", "5", "5", ""},
			{"bigint", "double", "9007199254740992", "9.007199254740992e+15", "9007199254740993"},
			{"boolean", "smallint", "4", "4", ""},
			{"boolean", "bit(1)", "1", "\x01", "4"},
			{"bit(8)", "varchar(9)", "65", "65", ""},
			{"bit(8)", "tinyint", "65", "65", "200"},
			{"enum('10','20')", "int", "'20'", "20", ""},
			{"enum('a','b')", "enum('b','c')", "'b'", "b", "'a'"},
			{"decimal(6,3)", "decimal(5,2)", "1.25", "1.25", "1.255"},
			{"decimal(6,3)", "int", "2", "2", "2.5"},
			{"double", "decimal(5,2)", "0.3", "0.30", "0.1e0 + 0.2e0|1e10"},
			{"double", "float", "1.1", "1.1", "1.23456789012|1e300"},
			{"double", "double(5,2)", "1.25", "1.25", "1.255"},
			{"float", "decimal(5,2)", "1.1", "1.10", "1.111"},
			{"float", "varchar(20)", "1.1", "1.1", "1.2345678"},
			{"datetime(3)", "datetime", "'2031-05-06 10:00:00'", "2031-05-06 10:00:00", "'2031-05-06 10:00:00.5'"},
			{"datetime", "date", "'2031-05-06'", "2031-05-06", "'2031-05-06 00:00:01'"},
			{"datetime", "timestamp NULL", "NULL", "NULL", "'2040-01-01'"},
			{"date", "time", "NULL", "NULL", "'2031-05-06'"},
			{"json", "varchar(9)", "'[1]'", "[1]", "'[1, 2, 3, 4]'"},
		} {
			t.Run(c.from+" to "+c.to, func(t *testing.T) {
				db.t, source.t = t, t
				db.exec("DROP TABLE IF EXISTS t; CREATE TABLE t (id int PRIMARY KEY, v " +
					c.from + "); INSERT INTO t VALUES (1, " + c.good + ")")
				source.exec("DROP TABLE IF EXISTS t; CREATE TABLE t (id int PRIMARY KEY, v " + c.to + ")")
				for bad := range strings.FieldsFuncSeq(c.bad, func(r rune) bool { return r == '|' }) {
					db.exec("REPLACE INTO t VALUES (7, " + bad + ")")
					var violation *dialect.Violation
					if _, err := schemasync.Sync(t.Context(), source.DB, db.DB, prune); !errors.As(err, &violation) ||
						violation.Count != 1 {
						t.Fatalf("%s is not refused by a guard: %v", bad, err)
					}
					failsWith(t, violation, "id=7")
				}
				db.exec("DELETE FROM t WHERE id = 7")
				db.sync(source.DB, prune)
				db.expect("SELECT v FROM t", c.want)
			})
		}
		db.t, source.t = t, t
	})
}

func TestUsingFiresNothingAndKeepsEverything(t *testing.T) {
	onBoth(t, func(t *testing.T, server *testdb.Server) {
		script := `CREATE TABLE t (size %s NOT NULL, other int, digits int AS (char_length(size)) STORED,
				changed datetime DEFAULT '2020-01-01' ON UPDATE CURRENT_TIMESTAMP, PRIMARY KEY (size), KEY (other, size),
				CONSTRAINT c CHECK (size IS NOT NULL));
			CREATE TABLE child (size %[1]s, FOREIGN KEY (size) REFERENCES t (size));
			CREATE TRIGGER never BEFORE UPDATE ON t FOR EACH ROW SIGNAL SQLSTATE '45000';`
		db := create(t, server, fmt.Sprintf(script,
			"varchar(9)")+"INSERT INTO t (size) VALUES ('12kg'), ('7'); INSERT INTO child VALUES ('12kg')")
		fresh := create(t, server, fmt.Sprintf(script, "int"))
		using := func(expression string) dialect.Static {
			return fresh.edited(func(s *schema.Schema) {
				s.Tables[0].Columns[0].Using, s.Tables[1].Columns[0].Using = expression, expression
			})
		}
		db.refused(using("replace(size, 'g', '')"), prune, "does not fit integer", "12kg")
		db.refused(using("char_length(size) * 0"), prune, "the primary key")
		db.sync(using("replace(size, 'kg', '')"), prune)
		same(t, "catalog", fresh.catalog(), db.catalog())
		db.expect("SELECT *, (SELECT size FROM child) FROM t", "7,NULL,1,2020-01-01 00:00:00,12; 12,NULL,2,2020-01-01 00:00:00,12")
	})
}

func TestTableCollationIsCheckedAgainstRows(t *testing.T) {
	onBoth(t, func(t *testing.T, server *testdb.Server) {
		db := create(t, server, "CREATE TABLE t (k varchar(9) PRIMARY KEY) COLLATE utf8mb4_bin; INSERT INTO t VALUES ('a'), ('A'), ('東')")
		db.refused(create(t, server, "CREATE TABLE t (k varchar(9) PRIMARY KEY) COLLATE utf8mb4_general_ci").DB,
			prune, "2 rows with the same k")
		db.refused(create(t, server, "CREATE TABLE t (k varchar(9) PRIMARY KEY) COLLATE latin1_bin").DB, prune, "東")
	})
}

func TestRenames(t *testing.T) {
	onBoth(t, func(t *testing.T, server *testdb.Server) {
		tables := `CREATE TABLE shelf (id int PRIMARY KEY, tel varchar(9), digits int AS (length(tel)), up int, CHECK (tel <> ''),
			CHECK (up <> 0),
				/*!80013 KEY by_tel ((lower(tel))), */ KEY up (up), FOREIGN KEY (up) REFERENCES shelf (id));
			CREATE TABLE jar (id int PRIMARY KEY, tel int, shelf_id int, FOREIGN KEY (shelf_id) REFERENCES shelf (id) ON DELETE CASCADE);`
		db := create(t, server, tables+`CREATE VIEW v AS SELECT s.tel, jar.tel AS other FROM shelf s JOIN jar ON shelf_id = s.id;
			CREATE TRIGGER tidy BEFORE INSERT ON shelf FOR EACH ROW SET NEW.tel = trim(NEW.tel);
			CREATE TRIGGER touch AFTER INSERT ON jar FOR EACH ROW SET @n = (SELECT count(shelf.tel) FROM shelf);
			INSERT INTO shelf (id, tel) VALUES (7, '555'); INSERT INTO jar VALUES (1, 9, 7)`)
		address, account := db.user("clerk", "")
		db.exec("GRANT SELECT (tel), DELETE ON shelf TO " + account)
		source := create(t, server, strings.NewReplacer("shelf ", "rack ", "tel varchar", "phone varchar",
			"(tel", "(phone", "up int", "up2 int", "(up", "(up2").Replace(tables))

		db.sync(source.DB, schemasync.Options{Renames: []schemasync.Rename{{Old: "shelf", New: "rack"},
			{Old: "rack.tel", New: "phone"}, {Old: "rack.up", New: "up2"}}})
		same(t, "tables", source.tables(), db.tables())
		db.exec("INSERT INTO rack (id, phone) VALUES (8, ' 1 '); INSERT INTO jar VALUES (2, 0, 8)")
		db.expect("SELECT tel, other FROM v ORDER BY 1", "1,0; 555,9")
		_, err := testdb.SQL(t, address).Exec("SELECT phone FROM rack; DELETE FROM rack WHERE phone = ''")
		must(t, err)
	})
}

func TestDependentsAreNotBroken(t *testing.T) {
	onBoth(t, func(t *testing.T, server *testdb.Server) {
		db := create(t, server, `CREATE TABLE t (id int, a int, b int, c int, free int); CREATE TABLE u (id int, free int);
			CREATE VIEW reads_a AS SELECT x.a, u.free FROM t x JOIN u USING (id);
			CREATE TRIGGER sets_b BEFORE INSERT ON t FOR EACH ROW SET NEW.b = 1;
			CREATE PROCEDURE reads_c() SELECT c FROM t`)
		without := func(column string) dialect.Static {
			return db.edited(func(s *schema.Schema) {
				s.Apply(schema.DropColumn{InTable: schema.InTable{New: &s.Tables[0]}, Column: &schema.Column{Name: column}}, nil)
			})
		}
		db.refused(without("a"), prune, "view reads_a uses t.a")
		db.refused(without("b"), prune, "trigger sets_b on t uses t.b")
		db.refused(without("c"), prune, "procedure reads_c uses t.c")
		db.refused(db.edited(func(s *schema.Schema) { s.Tables = s.Tables[:1] }), prune, "view reads_a uses u")
		db.refused(db.edited(func(s *schema.Schema) { s.Tables[0].Columns[3].Name, s.Tables[0].Columns[3].RenamedFrom = "d", "c" }),
			prune, "procedure reads_c may use t.c")
		db.sync(without("free"), prune)
	})
}

func TestReplacedObjectsKeepDefinerAndGrants(t *testing.T) {
	onBoth(t, func(t *testing.T, server *testdb.Server) {
		db := create(t, server, "CREATE TABLE t (n int)")
		_, owner := db.user("owner", "ALL")
		address, caller := db.user("caller", "")
		script := func(definer string, n int) string {
			return fmt.Sprintf(`CREATE TABLE IF NOT EXISTS t (n int); CREATE %s PROCEDURE p() SELECT %d;
				CREATE %[1]s VIEW v AS SELECT %[2]d AS n;
				CREATE %[1]s TRIGGER r BEFORE INSERT ON t FOR EACH ROW SET NEW.n = %[2]d;`, definer, n)
		}
		must(t, db.client(script("DEFINER="+owner, 1)+"GRANT EXECUTE ON PROCEDURE p TO "+caller+"; GRANT SELECT ON v TO "+caller))
		source := create(t, server, script("", 2))

		other, _ := db.user("other", "ALL")
		_, err := schemasync.Sync(t.Context(), source.DB, open(t, other), prune)
		failsWith(t, err, "it runs as `owner_")

		db.sync(source.DB, prune)
		db.expect(`SELECT count(*) FROM (SELECT definer FROM information_schema.views WHERE table_schema = DATABASE()
			UNION ALL SELECT definer FROM information_schema.routines WHERE routine_schema = DATABASE()
			UNION ALL SELECT definer FROM information_schema.triggers WHERE trigger_schema = DATABASE()) d
			WHERE definer LIKE 'owner%'`, "3")
		_, err = testdb.SQL(t, address).Exec("CALL p(); SELECT * FROM v")
		must(t, err)
	})
}

func TestWhatOnlyTheTargetHasSurvives(t *testing.T) {
	onBoth(t, func(t *testing.T, server *testdb.Server) {
		elsewhere := create(t, server, "CREATE TABLE far (id int PRIMARY KEY)")
		script := `CREATE TABLE t (id int PRIMARY KEY, s varchar(%d) /*!80013 ,
			KEY by_lower ((lower(s))) */) PARTITION BY HASH (id) PARTITIONS 2;
			CREATE TABLE u (id int, FOREIGN KEY (id) REFERENCES ` + elsewhere.name() + `.far (id));
			CREATE EVENT nightly ON SCHEDULE EVERY 1 DAY DISABLE DO SET @a = 1;`
		db := create(t, server, fmt.Sprintf(script, 5))
		result := db.sync(static(schema.Table{Name: "t", Unstated: schema.EngineOptions,
			PrimaryKey: []string{"id"}, Columns: []schema.Column{
				{Name: "id", Type: schema.Type{Kind: schema.Integer}},
				{Name: "s", Type: schema.Type{Kind: schema.String, Length: 9}, Nullable: true},
			}}), schemasync.Options{})
		same(t, "tables", create(t, server, fmt.Sprintf(script, 9)).tables(), db.tables())
		failsWith(t, errors.New(strings.Join(result.Plan.Notes.Lines(), "\n")), "u_ibfk_1")
		db.expect("SELECT event_name FROM information_schema.events WHERE event_schema = DATABASE()", "nightly")
	})
}

func TestHazardsAndPrintedGuards(t *testing.T) {
	onBoth(t, func(t *testing.T, server *testdb.Server) {
		db := create(t, server, "CREATE TABLE t (a varchar(9), b int); CREATE TABLE old (a int); INSERT INTO t VALUES ('ABCDEFG', 1)")
		plan, err := schemasync.Diff(t.Context(),
			create(t, server, "CREATE TABLE t (a varchar(4)); CREATE TABLE fresh (a int)").DB, db.DB, prune)
		must(t, err)
		var found []string
		for _, statement := range plan.Statements[1:] {
			found = append(found, fmt.Sprint(strings.Fields(statement.SQL)[:3], statement.Hazards, statement.Undo))
		}
		same(t, "statements", []string{
			"[CREATE TABLE `fresh`] [not atomic]DROP TABLE `fresh`",
			"[ALTER TABLE `t`] [may fail rewrites the table blocks writes blocks reads not atomic]",
			"[ALTER TABLE `t`] [loses data rewrites the table breaks running clients not atomic]",
			"[DROP TABLE `old`] [loses data breaks running clients not atomic]",
		}, found)
		before := db.catalog()
		sql, err := plan.SQL()
		must(t, err)
		failsWith(t, db.client(sql), "t has rows whose a does not fit string(4)")
		same(t, "catalog", before, db.catalog())
	})
}

func TestServersOwnIndexOutlivesARename(t *testing.T) {
	onBoth(t, func(t *testing.T, server *testdb.Server) {
		const script = "CREATE TABLE p (id %[1]s PRIMARY KEY); CREATE TABLE c (%[2]s %[1]s, n int, " +
			"%[3]s FOREIGN KEY (%[2]s) REFERENCES p (id))"
		for _, source := range []string{fmt.Sprintf(script, "bigint", "b", ""), fmt.Sprintf(script, "int", "b", "KEY wider (b, n),")} {
			db := create(t, server, fmt.Sprintf(script, "int", "a", ""))
			db.sync(create(t, server, source).DB, schemasync.Options{Renames: []schemasync.Rename{{Old: "c.a", New: "b"}}})
			db.expect("SELECT column_name FROM information_schema.statistics WHERE table_schema = DATABASE() AND index_name = 'a'", "b")
		}
	})
}

func TestServersOwnIndexOutlivesItsKey(t *testing.T) {
	onBoth(t, func(t *testing.T, server *testdb.Server) {
		db := create(t, server, `CREATE TABLE c (id int PRIMARY KEY, a int, CONSTRAINT gone FOREIGN KEY (a) REFERENCES c (id));
			ALTER TABLE c DROP FOREIGN KEY gone`)
		db.sync(create(t, server, "CREATE TABLE c (id int PRIMARY KEY, a int, KEY wider (a, id))").DB, schemasync.Options{})
		same(t, "tables", create(t, server, "CREATE TABLE c (id int PRIMARY KEY, a int, KEY gone (a), KEY wider (a, id))").tables(),
			db.tables())
	})
}

func TestKeyColumnIsTightenedWhileItsTableIsCopied(t *testing.T) {
	onBoth(t, func(t *testing.T, server *testdb.Server) {
		const script = `CREATE TABLE p (id int PRIMARY KEY); INSERT INTO p VALUES (1);
			CREATE TABLE c (id int PRIMARY KEY, a int %s, n %s, CONSTRAINT k FOREIGN KEY (a) REFERENCES p (id));
			INSERT INTO c VALUES (1, 1, 1)`
		for _, other := range []string{"bigint", "int, CONSTRAINT positive CHECK (n > 0)"} {
			source := create(t, server, fmt.Sprintf(script, "NOT NULL", other))
			synced, loaded := create(t, server, fmt.Sprintf(script, "", "int")), create(t, server, fmt.Sprintf(script, "", "int"))
			synced.sync(source.DB, prune)
			loaded.load(source.DB, prune)
			same(t, "tables", []string{source.tables(), source.tables()}, []string{synced.tables(), loaded.tables()})
		}
	})
}
