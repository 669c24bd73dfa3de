package mysql_test

import (
	"context"
	"io"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/schemactl/schemactl/dialect"
	"github.com/schemactl/schemactl/dialect/mysql"
	"github.com/schemactl/schemactl/internal/testdb"
	schemasync "github.com/schemactl/schemactl/sync"
)

func (db *database) dump(args ...string) string {
	db.t.Helper()
	text, err := db.server.Dump(db.url, args...).Output()
	must(db.t, err)
	return string(text)
}

func TestReadsMysqldump(t *testing.T) {
	slow(t)
	onBoth(t, func(t *testing.T, server *testdb.Server) {
		// mysqldump itself writes an emoji in a definition as a question mark.
		original := create(t, server, strings.ReplaceAll(testdata(t, "large.sql")+testdata(t, "rows.sql"), "😀", "x"))
		original.exec("CREATE PROCEDURE qualified() DELETE FROM `" + original.name() +
			"`.audit; CREATE EVENT nightly ON SCHEDULE EVERY 1 DAY DISABLE DO SET @a = 1")
		original.exec("UPDATE product SET weight = 0.5") // and a float with six digits
		catalog, contents := original.catalog(), original.contents()
		for _, args := range [][]string{{"--routines", "--events"}, {"--routines", "--events", "--add-drop-database", "--databases"}} {
			source := readScript(t, server, original.dump(args...))
			copied := create(t, server, "")
			copied.load(source, prune)
			inSync(t, original.DB, copied.DB, prune)
			same(t, "tables", original.tables(), copied.tables())
			same(t, "rows", contents, copied.contents())
			copied.exec("CALL qualified()")
			copied.expect("SELECT count(*) FROM audit", "0")
		}
		same(t, "the original's catalog", catalog, original.catalog())
		same(t, "the original's rows", contents, original.contents())

		other := testdb.First(t, map[testdb.Engine]testdb.Engine{testdb.MySQL: testdb.MariaDB, testdb.MariaDB: testdb.MySQL}[server.Engine])
		simple := create(t, server,
			"CREATE TABLE t (s varchar(9)); CREATE TRIGGER r BEFORE INSERT ON t FOR EACH ROW SET NEW.s = 'x'; INSERT INTO t VALUES ('')")
		copied := create(t, other, "")
		copied.load(readScript(t, other, simple.dump("--databases")), prune)
		copied.expect("SELECT * FROM t", "x")
	})
}

func TestReadsHandWrittenScript(t *testing.T) {
	onBoth(t, func(t *testing.T, server *testdb.Server) {
		neighbour := create(t, server, "CREATE TABLE item (n int); INSERT INTO item VALUES (1)")
		script := strings.ReplaceAll("\uFEFF-- it's a comment; "+
			"with a quote\r\nDROP DATABASE IF EXISTS shop;\r\nCREATE DATABASE shop; # another's\r\n"+
			"CREATE USER IF NOT EXISTS app; GRANT ALL ON shop.* TO app; SET GLOBAL max_connections = 5;\n"+
			"DROP TABLE IF EXISTS shop.item;\nCREATE TABLE shop.item (n int PRIMARY KEY, /* a; "+
			"b */ `s;` varchar(9) DEFAULT ';\\'');\nuse shop\n"+
			"CREATE TABLE part (n int, FOREIGN KEY (n) REFERENCES shop.item (n)); CREATE INDEX i ON shop.item (`s;`);\n"+
			"CREATE DEFINER='nobody'@'nowhere' VIEW shop.v AS SELECT shop.item.n FROM shop.item;\n"+
			"delimiter $$\nCREATE TRIGGER shop.r BEFORE INSERT ON shop.item FOR EACH ROW BEGIN SET NEW.n = NEW.n + 1; END$$\ndelimiter ;\n"+
			"INSERT INTO shop.item (n) VALUES (4); START TRANSACTION; INSERT INTO part SELECT n FROM shop.item", "shop", neighbour.name())
		db := create(t, server, "ALTER DATABASE COLLATE utf8mb4_unicode_ci")
		db.load(readScript(t, server, script), prune)
		db.expect("SELECT * FROM item, v, part", "5,;',5,5")
		db.expect("SELECT DISTINCT table_collation FROM information_schema.tables WHERE table_schema = DATABASE() AND table_name <> 'v'",
			"utf8mb4_unicode_ci")
		neighbour.expect("SELECT * FROM item", "1")
		neighbour.expect("SELECT count(*) FROM mysql.user WHERE user = 'app'", "0")
	})
}

// cancelling cancels a context once the script has been read this far.
type cancelling func()

func (cancel cancelling) Read([]byte) (int, error) {
	cancel()
	return 0, io.EOF
}

func TestScriptsAsPeopleSaveThem(t *testing.T) {
	onBoth(t, func(t *testing.T, server *testdb.Server) {
		original := create(t, server, "CREATE TABLE t (word varchar(9) PRIMARY KEY); INSERT INTO t VALUES ('café'), ('tea')")
		output, err := server.Dump(original.url).Output()
		must(t, err)
		dump := string(output)
		undated, _, _ := strings.Cut(dump, "-- Dump completed")
		redirected, err := unicode.UTF16(unicode.LittleEndian,
			unicode.UseBOM).NewEncoder().String(strings.ReplaceAll(undated, "\n", "\r\n"))
		must(t, err)
		if original.load(readScript(t, server, redirected), schemasync.Options{Mode: dialect.Mirror}).Changed() {
			t.Error("the dump that PowerShell saves is not the same")
		}
		for want, script := range map[string]string{
			"it was cut short": dump[:strings.Index(dump, "é')")+len("é')")],
			"is not UTF-8":     "CREATE TABLE t (word varchar(9) DEFAULT 'caf\xe9')",
		} {
			_, err := mysql.ReadScript(t.Context(), server.URL+"?charset=utf8mb4", "schema.sql", strings.NewReader(script))
			failsWith(t, err, want)
		}
	})
}

func TestScriptStaysInItsThrowaway(t *testing.T) {
	slow(t)
	t.Parallel()
	for _, engine := range []testdb.Engine{testdb.MySQL, testdb.MariaDB} {
		t.Run(string(engine), func(t *testing.T) {
			server := testdb.Private(t, engine) // so that no other test's throwaway is counted
			other := create(t, server, "CREATE TABLE t (n int); INSERT INTO t VALUES (1)")
			const leftovers = "SELECT schema_name FROM information_schema.schemata WHERE schema_name LIKE 'schemactl0%' " +
				"UNION SELECT user FROM mysql.user WHERE user LIKE 'schemactl0%'"
			other.exec("CREATE DATABASE schemactl0tmpaaaaaaaaaaaaaaaa") // as a run that was killed leaves it
			for script, want := range map[string]string{
				"DELETE FROM OTHER.t":                            "x.sql:2: a script is read with rights to its own database alone",
				"DROP TABLE OTHER.t":                             "x.sql:2: this is for the database OTHER, and what came before for mine",
				"USE OTHER;\nDROP TABLE t":                       "x.sql:3: this is for the database OTHER",
				"PREPARE s FROM 'DROP TABLE OTHER.t'; EXECUTE s": "rights to its own database alone",
				"CREATE TRIGGER r BEFORE INSERT ON t FOR EACH ROW DELETE " +
					"FROM OTHER.t;\nINSERT INTO t VALUES (1)": "x.sql:3: a script is read with rights",
				"SELECT 1 INTO OUTFILE '" + t.TempDir() + "/out'":         "x.sql:2: ",
				"LOAD DATA LOCAL INFILE 'testdata/rows.sql' INTO TABLE t": "x.sql:2: ",
				"\nCREATE TABEL u (n int)": "x.sql:3: You " +
					"have an error in your SQL syntax",
				"INSERT INTO t VALUES ('1)": "x.sql:2: a " +
					"quote or a comment is not closed",
			} {
				script = "USE mine; CREATE TABLE t (n int);\n" + strings.ReplaceAll(script, "OTHER", other.name())
				_, err := mysql.ReadScript(t.Context(), server.URL, "x.sql", strings.NewReader(script))
				failsWith(t, err, strings.ReplaceAll(want, "OTHER", other.name()))
				other.expect(leftovers, "")
			}
			other.expect("SELECT * FROM t", "1")

			ctx, cancel := context.WithCancel(t.Context())
			_, err := mysql.ReadScript(ctx, server.URL, "x.sql",
				io.MultiReader(strings.NewReader("CREATE TABLE t (n int);\n"), cancelling(cancel)))
			failsWith(t, err, "canceled")
			other.expect(leftovers, "")

			// Two at once leave each other alone.
			t.Run("two", func(t *testing.T) {
				first, second := readScript(t, server, "CREATE TABLE a (n int)"), readScript(t, server, "CREATE TABLE a (n int)")
				inSync(t, first, second, schemasync.Options{})
			})
			other.expect(leftovers, "")

			address, _ := other.user("plain", "ALL")
			_, err = mysql.ReadScript(t.Context(), address, "x.sql", strings.NewReader(""))
			failsWith(t, err, "make a throwaway database and user for x.sql", "a privilege is missing")
		})
	}
}
