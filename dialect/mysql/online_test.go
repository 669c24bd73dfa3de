package mysql_test

import (
	"fmt"
	"io"
	"net"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/schemactl/schemactl/internal/testdb"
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
			"rows whose v does not fit":        fmt.Sprintf(script, "int", "smallint"),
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

func TestAKilledCopyLeavesTheApplicationWorking(t *testing.T) {
	slow(t)
	testdb.Program(t, "pt-online-schema-change")
	onBoth(t, func(t *testing.T, server *testdb.Server) {
		wide := create(t, server, fmt.Sprintf(shop, "bigint"))
		narrow := create(t, server, fmt.Sprintf(shop, "int"))
		const stride = 13
		for changes, cut := int64(5), true; cut; changes += stride {
			db := create(t, server, fmt.Sprintf(shop, "int"))
			trade(db, 0)
			address, wasCut := killAfter(t, db.url, changes)
			_, err := schemasync.Sync(t.Context(), wide.DB, open(t, address), online)
			if cut = wasCut(); !cut {
				must(t, err)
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
