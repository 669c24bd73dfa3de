package mysql_test

import (
	"flag"
	"fmt"
	"io"
	"net"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/schemactl/schemactl/dialect"
	"github.com/schemactl/schemactl/internal/testdb"
	"github.com/schemactl/schemactl/schema"
	schemasync "github.com/schemactl/schemactl/sync"
)

var online = schemasync.Options{Online: true}

func TestOnlineChangeMakesNobodyQueue(t *testing.T) {
	onBoth(t, func(t *testing.T, server *testdb.Server) {
		const script = "CREATE TABLE p (id int PRIMARY KEY); CREATE TABLE t (id int PRIMARY KEY, p int %s)"
		db := create(t, server, fmt.Sprintf(script, ""))
		source := create(t, server, fmt.Sprintf(script, ", n int, KEY (n), FOREIGN KEY (p) REFERENCES p (id)"))
		holder := db.begin("SELECT * FROM t")
		_, err := schemasync.Sync(t.Context(), source.DB, open(t, withOption(t, db.url, "lock-timeout=1s")), online)
		failsWith(t, err, "gave up after 1s")
		if server.Engine == testdb.MySQL && db.rows("SELECT @@performance_schema") == "1" {
			failsWith(t, err, "from connection ")
		}

		ended := make(chan error)
		go func() {
			_, err := schemasync.Sync(t.Context(), source.DB, db.DB, online)
			ended <- err
		}()
		db.whenQueued(1, func() { db.exec("INSERT INTO t (id) VALUES (1)") }) // it would wait for as long as the holder
		must(t, holder.Commit())
		must(t, <-ended)
		same(t, "tables", source.tables(), db.tables())
	})
}

func TestWhatCannotBeOnlineIsRefused(t *testing.T) {
	onBoth(t, func(t *testing.T, server *testdb.Server) {
		const script = `CREATE TABLE p (id %[1]s PRIMARY KEY); CREATE TABLE c (p %[1]s, v %[2]s, FOREIGN KEY (p) REFERENCES p (id))`
		db := create(t, server, fmt.Sprintf(script, "int", "int"))
		before := db.tables()
		for want, source := range map[string]string{
			"needs c to have a primary key":    fmt.Sprintf(script, "bigint", "int"),
			"check or compute a value":         fmt.Sprintf(script, "int", "smallint"),
			"the server cannot do this online": fmt.Sprintf(script, "int", "bigint"),
		} {
			_, err := schemasync.Sync(t.Context(), create(t, server, source).DB, db.DB, online)
			failsWith(t, err, want, "--online")
			same(t, "tables", before, db.tables())
		}
	})
}

const shop = `CREATE TABLE g (id int PRIMARY KEY); CREATE TABLE log (what char(1));
	CREATE TABLE p (id %[1]s AUTO_INCREMENT PRIMARY KEY, code int NOT NULL UNIQUE, n int, g int, FOREIGN KEY (g) REFERENCES g (id),
		CONSTRAINT sane CHECK (n >= 0), CHECK (n < 1000000));
	CREATE TABLE c (id int AUTO_INCREMENT PRIMARY KEY, p %[1]s, FOREIGN KEY (p) REFERENCES p (id) ON DELETE CASCADE);
	CREATE TABLE held (id int PRIMARY KEY, p %[1]s, FOREIGN KEY (p) REFERENCES p (id) ON UPDATE CASCADE);
	CREATE TABLE other (code int, FOREIGN KEY (code) REFERENCES p (code) ON DELETE CASCADE);
	CREATE TRIGGER one BEFORE UPDATE ON p FOR EACH ROW SET NEW.n = NEW.n + 1;
	CREATE TRIGGER two AFTER UPDATE ON p FOR EACH ROW INSERT INTO log VALUES ('u');
	INSERT INTO g VALUES (1); INSERT INTO p VALUES (1, -1, 0, 1);`

// trade is the nth piece of the shop's work. It leaves every second new row of p, with its children.
func trade(db *database, n int) {
	const work = `INSERT INTO p (code, n, g) VALUES (#, 0, 1); INSERT INTO c (p) SELECT id FROM p WHERE code = #;
		INSERT INTO other VALUES (#); UPDATE p SET g = 1 WHERE id = 1; DELETE FROM p WHERE code = # - 1 AND code % 2 = 0`
	for statement := range strings.SplitSeq(strings.ReplaceAll(work, "#", fmt.Sprint(n)), ";") {
		db.exec(statement)
	}
}

func wantTrades(db *database, n int) {
	db.expect("SELECT n, (SELECT count(*) FROM log), (SELECT count(*) - 1 FROM p), (SELECT count(*) FROM c JOIN p ON p.id = c.p), "+
		"(SELECT count(*) FROM c), (SELECT count(*) FROM other) FROM p WHERE id = 1",
		fmt.Sprintf("%[1]d,%[1]d,%[2]d,%[2]d,%[2]d,%[2]d", n, (n+1)/2))
}

func TestReferencedKeyIsWidenedOnline(t *testing.T) {
	slow(t)
	testdb.Program(t, "pt-online-schema-change")
	onBoth(t, func(t *testing.T, server *testdb.Server) {
		db := create(t, server, fmt.Sprintf(shop, "int"))
		source := create(t, server, fmt.Sprintf(shop, "bigint"))
		ended := make(chan error, 1)
		go func() {
			_, err := schemasync.Sync(t.Context(), source.DB, db.DB, online)
			ended <- err
		}()
		n := 0
		for ; len(ended) == 0; n++ {
			trade(db, n)
			time.Sleep(5 * time.Millisecond)
		}
		must(t, <-ended)
		wantTrades(db, n)
		same(t, "catalog", source.catalog(), db.catalog())
	})
}

func TestACopyThatLosesARowIsNotSwappedIn(t *testing.T) {
	slow(t)
	testdb.Program(t, "pt-online-schema-change")
	onBoth(t, func(t *testing.T, server *testdb.Server) {
		db := create(t, server, "CREATE TABLE t (id int PRIMARY KEY, n int); INSERT INTO t VALUES (1, 1)")
		source := create(t, server, "CREATE TABLE t (id bigint PRIMARY KEY, n int UNIQUE)")
		before := db.catalog()
		options := online
		options.Progress = func(p schemasync.Progress) {
			if strings.Contains(p.Doing, "change column") { // the rows have been checked by now
				db.exec("INSERT IGNORE INTO t VALUES (2, 1)")
			}
		}
		_, err := schemasync.Sync(t.Context(), source.DB, db.DB, options)
		failsWith(t, err, "t has 2 rows and its copy 1")
		db.expect("SELECT id FROM t", "1; 2")
		same(t, "catalog", before, db.catalog())
	})
}

// wanted is a database's schema with the fills and conversions of some of t's columns.
func wanted(t *testing.T, source *database, fills, conversions map[string]string) dialect.Static {
	s, err := source.Inspect(t.Context())
	must(t, err)
	table := s.Table(schema.Name{Name: "t"})
	for i := range table.Columns {
		column := &table.Columns[i]
		column.Fill = fills[column.Name]
		column.Using = conversions[column.Name]
	}
	return dialect.Static{Schema: s}
}

func TestValuesAreCheckedAndComputedOnline(t *testing.T) {
	slow(t)
	testdb.Program(t, "pt-online-schema-change")
	onBoth(t, func(t *testing.T, server *testdb.Server) {
		db := create(t, server, `SET time_zone = '+00:00';
			CREATE TABLE t (id bigint AUTO_INCREMENT PRIMARY KEY, name varchar(255), price decimal(10,4),
				weight varchar(9), at timestamp NULL);
			INSERT INTO t VALUES (1, 'Zoë', 1.5, '3kg', '2020-01-01 23:00');
			SET sql_mode = 'NO_AUTO_VALUE_ON_ZERO'; INSERT INTO t VALUES (0, 'Nil', 0, '0', '2020-01-01');`)
		source := create(t, server, "CREATE TABLE t (id int AUTO_INCREMENT PRIMARY KEY, name varchar(5) NOT NULL, price decimal(6,2), "+
			"`é?` varchar(40) NOT NULL, weight int, at timestamp NULL, token char(36) CHARSET ascii NOT NULL UNIQUE)")
		want := wanted(t, source, map[string]string{"é?": "concat(name, ' ñ?; ', id > 0, ' ', date(at), @@time_zone)", "token": "uuid()"},
			map[string]string{"weight": "replace(weight, 'kg', '')"})
		writer, err := db.sql.Conn(t.Context())
		must(t, err)
		defer writer.Close()
		write := func(sql string) error {
			_, err := writer.ExecContext(t.Context(), sql)
			return err
		}
		must(t, write("SET time_zone = '+05:00', sql_mode = ''"))
		ended := make(chan error, 1)
		go func() {
			_, err := schemasync.Sync(t.Context(), want, db.DB, online)
			ended <- err
		}()
		const feeders = "SELECT count(*) FROM information_schema.triggers WHERE trigger_schema = DATABASE()"
		for len(ended) == 0 && db.rows(feeders) == "0" {
			time.Sleep(time.Millisecond)
		}
		must(t, write("BEGIN")) // the swap waits for it
		must(t, write("INSERT INTO t VALUES (2, 'Al', 2.25, '4kg', '2020-01-02 04:00')"))
		must(t, write("UPDATE t SET weight = '5kg' WHERE id = 1"))
		for _, misfit := range []string{"price = 1.234", "name = 'Al     '", "weight = '1.5kg'", "id = 1 << 40", "name = NULL"} {
			failsWith(t, write("UPDATE t SET "+misfit+" WHERE id = 2"), "t is being changed")
		}
		var zone string
		must(t, writer.QueryRowContext(t.Context(), "SELECT @@time_zone").Scan(&zone))
		same(t, "the writer's zone", "+05:00", zone)
		must(t, write("COMMIT"))
		must(t, <-ended)
		db.expect("SELECT id, name, price, `é?`, weight FROM t ORDER BY id",
			"0,Nil,0.00,Nil ñ?; 0 2020-01-01+00:00,0; 1,Zoë,1.50,Zoë ñ?; 1 2020-01-01+00:00,5; 2,Al,2.25,Al ñ?; 1 2020-01-01+00:00,4")
		same(t, "catalog", source.catalog(), db.catalog())
	})
}

func TestRowsAreFoundByKeysThatChange(t *testing.T) {
	slow(t)
	testdb.Program(t, "pt-online-schema-change")
	const tied = `CREATE TABLE t (id varchar(9) PRIMARY KEY, n int NOT NULL) COLLATE %[1]s;
		CREATE TABLE c (n int PRIMARY KEY, t varchar(9), FOREIGN KEY (t) REFERENCES t (id) ON DELETE CASCADE) COLLATE %[1]s;`
	onBoth(t, func(t *testing.T, server *testdb.Server) {
		for before, after := range map[string]string{
			fmt.Sprintf(tied, "utf8mb4_general_ci") + "SET foreign_key_checks = 0; INSERT INTO c VALUES (1, '1'), (2, '2');": fmt.Sprintf(
				tied, "utf8mb4_unicode_ci"),
			"CREATE TABLE t (id int NOT NULL UNIQUE, n int NOT NULL);": "CREATE TABLE t (id varchar(11) NOT NULL UNIQUE, n int NOT NULL)",
			"CREATE TABLE t (id int PRIMARY KEY, n int NOT NULL);": "CREATE TABLE t (id int, n int, PRIMARY KEY (id, n)) " +
				"PARTITION BY HASH (n) PARTITIONS 2",
		} {
			db := create(t, server, before+"INSERT INTO t VALUES (1, 0), (2, 0)")
			source := create(t, server, after)
			ended := make(chan error, 1)
			go func() {
				_, err := schemasync.Sync(t.Context(), source.DB, db.DB, schemasync.Options{Online: true, Prune: true})
				ended <- err
			}()
			n := 0
			for ; len(ended) == 0; n++ {
				db.exec("UPDATE t SET n = n + 1 WHERE id = '1'")
				db.exec("INSERT INTO t VALUES (3, 0)")
				db.exec("DELETE FROM t WHERE id = '3'")
				time.Sleep(5 * time.Millisecond)
			}
			must(t, <-ended)
			db.expect("SELECT * FROM t ORDER BY 1", fmt.Sprintf("1,%d; 2,0", n))
			same(t, "catalog", source.catalog(), db.catalog())
		}
	})
}

func TestRowThatArrivesBeforeTheCopyIsNotRounded(t *testing.T) {
	slow(t)
	testdb.Program(t, "pt-online-schema-change")
	onBoth(t, func(t *testing.T, server *testdb.Server) {
		const script = "CREATE TABLE t (id int PRIMARY KEY, v decimal(10,%d))"
		db := create(t, server, fmt.Sprintf(script, 4))
		before := db.catalog()
		plan, err := schemasync.Diff(t.Context(), create(t, server, fmt.Sprintf(script, 2)).DB, db.DB, online)
		must(t, err)
		options := schemasync.Options{Progress: db.during(" column ", "INSERT INTO t VALUES (7, 1.2345)")}
		_, err = schemasync.Apply(t.Context(), plan, db.DB, options)
		failsWith(t, err, "does not fit", "id=7")
		db.expect("SELECT v FROM t", "1.2345")
		same(t, "catalog", before, db.catalog())
	})
}

func TestPrunedTriggerStaysUntilItsSuccessor(t *testing.T) {
	onBoth(t, func(t *testing.T, server *testdb.Server) {
		const tables = "CREATE TABLE audit (id int); CREATE TABLE u (id int); CREATE TABLE t (id int %s);"
		const trigger = "CREATE TRIGGER %s AFTER INSERT ON %s FOR EACH ROW INSERT INTO audit VALUES (NEW.id);"
		for _, triggers := range []string{
			fmt.Sprintf(trigger, "later", "t"),
			fmt.Sprintf(trigger, "later", "t") + fmt.Sprintf(trigger, "early", "u"),
		} {
			db := create(t, server, fmt.Sprintf(tables, "")+fmt.Sprintf(trigger, "early", "t"))
			source := create(t, server, fmt.Sprintf(tables, ", n int")+triggers)
			plan, err := schemasync.Diff(t.Context(), source.DB, db.DB, prune)
			must(t, err)
			script, err := plan.SQL()
			must(t, err)
			// A write comes wherever the script holds no lock.
			const write = "INSERT INTO t (id) VALUES (1);"
			must(t, db.client(strings.NewReplacer("ALTER TABLE", write+"ALTER TABLE", "UNLOCK TABLES;", "UNLOCK TABLES;"+write,
				"\nLOCK TABLES", "\n"+write+"LOCK TABLES").Replace(script)))
			db.expect("SELECT count(*), (SELECT count(*) FROM audit) FROM t", "3,3")
			inSync(t, source.DB, db.DB, prune)
		}
	})
}

var changeOfSchema = regexp.MustCompile(`\x03(ALTER TABLE|RENAME TABLE|DROP T|CREATE (DEFINER|TRIGGER|TABLE))`)

// killAfter returns a URL whose connections all break, as at a kill, in the place of the statement that follows some changes of schema.
func killAfter(t *testing.T, address string, changes int64) (_ string, wasCut func() bool) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	t.Cleanup(func() { listener.Close() })
	u := parse(t, withOption(t, address, "ssl-mode=disabled"))
	host := u.Host
	var seen atomic.Int64
	wasCut = func() bool { return seen.Load() > changes }
	forward := func(client net.Conn) {
		defer client.Close()
		server, err := net.Dial("tcp", host)
		if err != nil {
			return
		}
		defer server.Close()
		go func() { _, _ = io.Copy(client, server) }()
		packet := make([]byte, 1<<16)
		for err == nil {
			var size int
			size, err = client.Read(packet)
			seen.Add(int64(len(changeOfSchema.FindAll(packet[:size], 1))))
			if err != nil || wasCut() {
				return
			}
			_, err = server.Write(packet[:size])
		}
	}
	go func() {
		for client, err := listener.Accept(); err == nil; client, err = listener.Accept() {
			go forward(client)
		}
	}()
	u.Host = listener.Addr().String()
	return u.String(), wasCut
}

var stride = flag.Int64("stride", 17, "the number of changes of schema between two kills of an online copy")

func TestAKilledCopyLeavesTheApplicationWorking(t *testing.T) {
	slow(t)
	testdb.Program(t, "pt-online-schema-change")
	onBoth(t, func(t *testing.T, server *testdb.Server) {
		wide := create(t, server, fmt.Sprintf(shop, "bigint"))
		narrow := create(t, server, fmt.Sprintf(shop, "int"))
		for changes, cut := int64(5), true; cut; changes += *stride {
			db := create(t, server, fmt.Sprintf(shop, "int"))
			trade(db, 0)
			db.exec("INSERT INTO g VALUES (2), (3)")
			db.exec("INSERT INTO p (code, n, g) VALUES (-2, 0, 2), (-3, 0, 3)")
			db.exec("INSERT INTO held SELECT code, id FROM p WHERE code < -1")
			address, wasCut := killAfter(t, db.url, changes)
			_, err := schemasync.Sync(t.Context(), wide.DB, open(t, address), online)
			if cut = wasCut(); !cut {
				must(t, err)
			}
			for _, held := range []string{
				"DELETE FROM g WHERE id = 2", "UPDATE g SET id = 9 WHERE id = 2", "DELETE FROM p WHERE code = -2",
			} {
				if _, err := db.sql.Exec(held); err == nil {
					t.Fatalf("after %d changes, the server took %s", changes, held)
				}
			}
			_, _ = db.sql.Exec("DELETE IGNORE FROM p WHERE code = -2")
			db.exec("DELETE IGNORE FROM g WHERE id = 2")
			db.expect("SELECT p.g FROM held JOIN p ON p.id = held.p JOIN g ON g.id = p.g ORDER BY 1", "2; 3")
			// Rows that are gone hold no parent, whatever hidden table still has them.
			for _, freed := range []string{
				"DELETE FROM held", "DELETE FROM p WHERE code < -1", "DELETE FROM g WHERE id = 2", "UPDATE g SET id = 9 WHERE id = 3",
			} {
				if _, err := db.sql.Exec(freed); err != nil {
					t.Fatalf("after %d changes, %s: %v", changes, freed, err)
				}
			}
			for n := 1; n < 4; n++ {
				trade(db, n)
			}
			wantTrades(db, 4)
			for _, broken := range []string{"INSERT INTO c (p) VALUES (99)", "INSERT INTO other VALUES (99)", "UPDATE p SET n = -5"} {
				if _, err := db.sql.Exec(broken); err == nil {
					t.Fatalf("after %d changes, the server took %s", changes, broken)
				}
			}
			next := []*database{wide, narrow}[changes%2]
			seen, err := db.Inspect(t.Context())
			must(t, err)
			for _, key := range seen.Table(schema.Name{Name: "p"}).ForeignKeys {
				same(t, "the action that a reader sees", schema.NoAction, key.OnDelete)
			}
			db.sync(next.DB, schemasync.Options{})
			trade(db, 4)
			wantTrades(db, 5)
			same(t, fmt.Sprint("catalog after a kill at change ", changes), next.catalog(), db.catalog())
		}
	})
}

func TestOnlineCopyKeepsEveryWrite(t *testing.T) {
	slow(t)
	testdb.Program(t, "pt-online-schema-change")
	onBoth(t, func(t *testing.T, server *testdb.Server) {
		const script = `CREATE TABLE p (id int PRIMARY KEY); INSERT INTO p VALUES (1);
			CREATE TABLE t (id int AUTO_INCREMENT PRIMARY KEY, n %s COMMENT 'é', p int, FOREIGN KEY (p) REFERENCES p (id));`
		const copied = "`zz_schemactl_new_000000000123456789abcdef`"
		// A run that was killed has left a copy and its trigger.
		db := create(t, server, fmt.Sprintf(script, "int")+"CREATE TABLE "+copied+" (id int);"+
			"CREATE TRIGGER pt_osc_x_t_ins AFTER INSERT ON t FOR EACH ROW INSERT INTO "+copied+" VALUES (NEW.id)")
		source := create(t, server, fmt.Sprintf(script, "bigint"))
		ended := make(chan error, 1)
		go func() {
			_, err := schemasync.Sync(t.Context(), source.DB, db.DB, online)
			ended <- err
		}()
		written := 0
		for ; len(ended) == 0; written++ {
			db.exec("INSERT INTO t (n, p) VALUES (1, 1)")
			time.Sleep(2 * time.Millisecond)
		}
		must(t, <-ended)
		db.expect("SELECT sum(n) FROM t", fmt.Sprint(written))
		same(t, "catalog", source.catalog(), db.catalog())
	})
}
