package mysql_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/schemactl/schemactl/dialect"
	"github.com/schemactl/schemactl/dialect/mysql"
	"github.com/schemactl/schemactl/internal/testdb"
	"github.com/schemactl/schemactl/schema"
	schemasync "github.com/schemactl/schemactl/sync"
)

func dumpOf(t *testing.T, source *database) string {
	t.Helper()
	var script strings.Builder
	_, err := schemasync.Dump(t.Context(), &script, source.DB, mysql.Offline(), schemasync.Options{})
	must(t, err)
	return script.String()
}

// ownDump is what the server's own program dumps.
func (db *database) ownDump() string {
	return strings.ReplaceAll(db.dump("--compact", "--routines", "--events"), "`"+db.name()+"`.", "")
}

func TestCopyEqualsTheServersOwnDump(t *testing.T) {
	for name, c := range map[string]struct{ script, probe string }{
		"defaults": {
			`CREATE TABLE t (id int PRIMARY KEY, f float DEFAULT 1234567, g float NOT NULL DEFAULT 0.1234567, h float(9,2) DEFAULT 12345.67,
				m enum('🙂', '🙁') NOT NULL DEFAULT '🙁', u varchar(3) CHARACTER SET utf16 DEFAULT 'é🙂', v varchar(3) DEFAULT '🙂?')
				COLLATE utf8mb4_bin /*M! , COMMENT '' */; /*M! CREATE TABLE b (b blob NOT NULL DEFAULT '') */`,
			"INSERT INTO t (id) VALUES (1); SELECT f + 0e0, g + 0e0, h + 0e0, m, u, v FROM t",
		},
		"no backslash escapes": {
			`SET sql_mode = 'NO_BACKSLASH_ESCAPES';
			CREATE FUNCTION f(a text) RETURNS text DETERMINISTIC RETURN concat(replace(a, '/', '\'), ';');`,
			"SELECT f('a/b')",
		},
		"the connection's character set": {
			`SET NAMES latin1 COLLATE latin1_bin; CREATE VIEW v AS SELECT _utf8mb3'x' AS tag, 'a' = 'A' AS same;
			CREATE FUNCTION f() RETURNS int DETERMINISTIC RETURN 'a' = 'A'`,
			"SELECT charset(tag), same, f() FROM v",
		},
		"events": {
			`CREATE TABLE t (id int); SET time_zone = '+05:00';
			CREATE EVENT sweep ON SCHEDULE EVERY 1 DAY STARTS '2037-01-01 03:00:00' DO DELETE FROM t WHERE id < 0`,
			"SELECT time_zone, starts FROM information_schema.events WHERE event_schema = DATABASE()",
		},
		"counters within groups, and the order of indexes": {
			`CREATE TABLE g (grp int, n int AUTO_INCREMENT, PRIMARY KEY (grp, n)) ENGINE = MyISAM; INSERT INTO g (grp) VALUES (1), (1), (2);
			CREATE TABLE o (id int AUTO_INCREMENT, a int, KEY z (a) USING BTREE, KEY id (id))`,
			"INSERT INTO g (grp) VALUES (2); SELECT max(n) FROM g WHERE grp = 2",
		},
		"what a lax server stores": {
			`SET sql_mode = '', foreign_key_checks = 0; CREATE TABLE p (id int PRIMARY KEY);
			CREATE TABLE c (id int PRIMARY KEY, p int, e enum('a', 'b') NOT NULL, worked time, FOREIGN KEY (p) REFERENCES p (id));
			INSERT INTO c VALUES (1, 9, 'zz', '25:30:00'), (2, NULL, 'b', NULL)`,
			"SELECT p, e + 0, worked FROM c",
		},
	} {
		t.Run(name, func(t *testing.T) {
			onBoth(t, func(t *testing.T, server *testdb.Server) {
				source, copied := create(t, server, c.script), create(t, server, "")
				copied.load(source.DB, prune)
				same(t, "a second load changed something", false,
					copied.load(source.DB, schemasync.Options{Exclude: []string{"g"}}).Changed())
				restored := create(t, server, dumpOf(t, source))
				same(t, "dump of the copy", source.ownDump(), copied.ownDump())
				inSync(t, source.DB, restored.DB, prune)
				want := source.rows(c.probe)
				copied.expect(c.probe, want)
				restored.expect(c.probe, want)
			})
		})
	}
}

func TestSyncGivesTheOrderAndTheCaseOfNames(t *testing.T) {
	onBoth(t, func(t *testing.T, server *testdb.Server) {
		db := create(t, server, `CREATE TABLE t (z int, id int PRIMARY KEY, gone int, name text, v int, KEY i (v));
			INSERT INTO t VALUES (1, 2, 3, 'x', 4); CREATE PROCEDURE tidy() DO 1`)
		source := create(t, server,
			`CREATE TABLE t (first int, id int PRIMARY KEY, mid int, Name text, v int, z int, KEY i (v) USING BTREE);
			INSERT INTO t VALUES (NULL, 2, NULL, 'x', 4, 1); CREATE PROCEDURE Tidy() DO 1`)
		db.sync(source.DB, prune)
		same(t, "dump", source.ownDump(), db.ownDump())
	})
}

func TestEventsAsTyped(t *testing.T) {
	const script = `CREATE TABLE t (n int);
		DELIMITER //
		create event sweep on schedule every %s day starts current_timestamp + interval 1 year do begin delete from t; do 1; end //
		create event once on schedule at '2037-01-01' disable comment 'x' do delete from t //`
	onBoth(t, func(t *testing.T, server *testdb.Server) {
		db := create(t, server, "")
		db.sync(readScript(t, server, fmt.Sprintf(script, "1")), prune)
		changed := readScript(t, server, fmt.Sprintf(script, "'2'"))
		same(t, "changes", []string{"replace event sweep"}, changes(t, changed, db.DB))
		db.sync(changed, prune)
		const events = "SELECT event_name, interval_value, status FROM information_schema.events WHERE event_schema = DATABASE() ORDER BY 1"
		db.expect(events, "once,NULL,DISABLED; sweep,2,ENABLED")
		db.sync(readScript(t, server, "CREATE TABLE t (n int)"), prune)
		db.expect(events, "")
	})
}

func TestUnmanagedThingsAreCompared(t *testing.T) {
	t.Parallel()
	server := testdb.First(t, testdb.MariaDB)
	const script = `CREATE SEQUENCE s INCREMENT BY %d; CREATE TABLE t (n int PRIMARY KEY) WITH SYSTEM VERSIONING;
		INSERT INTO t VALUES (1); UPDATE t SET n = 2`
	source := create(t, server, fmt.Sprintf(script, 1))
	for step, want := range map[int]bool{1: true, 2: false} {
		same(t, "in sync", want, inSync(t, source.DB, create(t, server, fmt.Sprintf(script, step)).DB, prune).InSync(false))
	}
	copied := create(t, server, "")
	_, err := schemasync.Load(t.Context(), source.DB, copied.DB, prune)
	failsWith(t, err, "t is system-versioned", "skip-history=true")
	copied.load(open(t, withOption(t, source.url, "skip-history=true")), prune)
	copied.expect("SELECT * FROM t", "2")
}

func TestScriptLeavesTheSessionAsItWas(t *testing.T) {
	onBoth(t, func(t *testing.T, server *testdb.Server) {
		db := create(t, server, "")
		plan, err := schemasync.Diff(t.Context(), large(t, server).DB, db.DB, prune)
		must(t, err)
		script, err := plan.SQL()
		must(t, err)
		const state = "concat_ws(' ', @@sql_mode, @@time_zone, @@foreign_key_checks + 0, @@character_set_client, @@collation_connection)"
		must(t, db.client("SET NAMES latin1 COLLATE latin1_bin, sql_mode = 'NO_ZERO_DATE', time_zone = '+02:00', foreign_key_checks = 0;\n"+
			script+"CREATE TABLE state AS SELECT "+state+" AS state"))
		db.expect("SELECT * FROM state", "NO_ZERO_DATE +02:00 0 latin1 latin1_bin")
	})
}

func TestServersThatWantKeys(t *testing.T) {
	slow(t)
	t.Parallel()
	for _, hosting := range []testdb.Hosting{testdb.MySQLRequiredKeys, testdb.MySQLInvisibleKeys, testdb.MariaDBRequiredKeys} {
		server := testdb.Hosted(t, hosting)
		source := create(t, testdb.First(t, server.Engine),
			`CREATE TABLE log (who text, CHECK (who <> '')); INSERT INTO log VALUES ('a'), ('a');
			CREATE TABLE t (id int PRIMARY KEY, mood enum('🙂')); INSERT INTO t VALUES (1, NULL)`)
		db := create(t, server, "")
		db.load(source.DB, prune)
		source.exec("INSERT INTO log VALUES ('b'); UPDATE t SET mood = 1")
		_, err := schemasync.Load(t.Context(), source.DB, db.DB, schemasync.Options{})
		failsWith(t, err, "the table has no key")
		for _, dryRun := range []bool{true, false} {
			db.load(source.DB, schemasync.Options{Prune: true, Mode: dialect.Mirror, DryRun: dryRun})
		}
		same(t, "changed", false, db.load(source.DB, schemasync.Options{}).Changed())
		db.expect("SELECT * FROM log, t ORDER BY who", "a,1,🙂; a,1,🙂; b,1,🙂")
	}
}

func TestOrphansAreFoundBesideAnInvisibleKey(t *testing.T) {
	onBoth(t, func(t *testing.T, server *testdb.Server) {
		source := create(t, server, `CREATE TABLE p (id int PRIMARY KEY);
			CREATE TABLE c (n int AUTO_INCREMENT INVISIBLE PRIMARY KEY, p int,
			FOREIGN KEY (p) REFERENCES p (id))`).edited(func(*schema.Schema) {})
		db := create(t, server, "")
		source.Sheets = []dialect.Sheet{sheet("p", "id", "1"), sheet("c", "p", "1", "2")}
		_, err := schemasync.Load(t.Context(), source, db.DB, prune)
		failsWith(t, err, "no row in p has id 2")
		source.Sheets[1] = sheet("c", "p", "1", "1")
		db.load(source, prune)
		db.expect("SELECT n, p FROM c", "1,1; 2,1")
	})
}
