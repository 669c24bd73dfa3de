package mysql_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/schemactl/schemactl/dialect"
	"github.com/schemactl/schemactl/dialect/mysql"
	"github.com/schemactl/schemactl/internal/testdb"
	"github.com/schemactl/schemactl/schema"
	schemasync "github.com/schemactl/schemactl/sync"
)

func cannotOpen(t *testing.T, address string, texts ...string) {
	t.Helper()
	_, err := mysql.Open(t.Context(), address)
	failsWith(t, err, texts...)
	if strings.Contains(err.Error(), "s3cret") {
		t.Errorf("the error shows the password: %v", err)
	}
}

func listen(t *testing.T) net.Listener {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	return listener
}

func TestBadURLs(t *testing.T) {
	silent := listen(t)
	start := "mysql://u:s3cret@" + silent.Addr().String()
	for address, want := range map[string]string{
		"mysql://u:s3cret/x@" + silent.Addr().String() + "/d":    "write / ? # %",
		"mysql://u:s3cret%zz@" + silent.Addr().String() + "/d":   "write / ? # %",
		"mysql://u:s3cret@tcp(" + silent.Addr().String() + ")/d": "is not of the form",
		start:                                 "names no database",
		start + "/d?ssl-mod=required":         `did you mean "ssl-mode"`,
		start + "/d?sslmode=sometimes":        "ssl-mode is disabled, preferred",
		start + "/d?lock_timeout=soon":        "is not a length of time",
		start + "/d?ssl-ca=testdata/rows.sql": "holds no PEM certificate",
		start + "/d?connect-timeout=50ms":     "no answer within 50ms",
		start + "/d?socket=" + url.QueryEscape(t.TempDir()+"/none"): "the path of its socket",
	} {
		cannotOpen(t, address, want)
	}
	must(t, silent.Close())
	cannotOpen(t, start+"/d", "refused", "check that the server is running")
}

func TestSigningIn(t *testing.T) {
	onBoth(t, func(t *testing.T, server *testdb.Server) {
		db := create(t, server, "")
		address, _ := db.user("reader", "SELECT")
		cannotOpen(t, strings.Replace(address, "s3cret-word", "s3cret-wrong", 1), "Access denied", "check the user and the password")
		cannotOpen(t, address+"x", "GRANT this user")
		missing := parse(t, db.url)
		missing.Path += "x"
		cannotOpen(t, missing.String(), "Unknown database", "CREATE DATABASE")

		reader := open(t, address)
		if shown := reader.String(); strings.Contains(shown, "s3cret") || !strings.HasSuffix(shown, db.name()) {
			t.Errorf("String is %q", shown)
		}
		_, err := schemasync.Sync(t.Context(), create(t, server, "CREATE TABLE t (n int)").DB, reader, prune)
		failsWith(t, err, "a privilege is missing", "CREATE command denied")
	})
}

func TestSocketAndTLS(t *testing.T) {
	onBoth(t, func(t *testing.T, server *testdb.Server) {
		db := create(t, server, "")
		u := parse(t, db.url)
		u.RawQuery = ""
		facts := db.cells("SELECT @@socket, @@datadir, @@ssl_ca")[0]
		local := *u
		local.Host, local.RawQuery = "", "socket="+url.QueryEscape(facts[0])
		open(t, local.String())
		if facts[2] == "NULL" {
			cannotOpen(t, u.String()+"?ssl-mode=required", "ssl-mode=disabled")
			return
		}
		address, account := db.user("secure", "SELECT")
		db.exec("ALTER USER " + account + " REQUIRE SSL")
		address, _, _ = strings.Cut(address, "?")
		authority := "ssl-ca=" + url.QueryEscape(facts[1]+facts[2])
		open(t, address)
		open(t, address+"?"+authority)
		cannotOpen(t, address+"?ssl-mode=DISABLED", "Access denied")
		cannotOpen(t, address+"?ssl-mode=VERIFY_CA", "ssl-ca=FILE")
		cannotOpen(t, address+"?ssl-mode=verify-identity&"+authority, "certificate")
	})
}

func TestWhatAUserCannotSeeIsNamed(t *testing.T) {
	onBoth(t, func(t *testing.T, server *testdb.Server) {
		script := "CREATE TABLE t (n int); CREATE VIEW v AS SELECT n FROM t; " +
			"CREATE TRIGGER r BEFORE INSERT ON t FOR EACH ROW SET NEW.n = 1; CREATE PROCEDURE p() SELECT 1"
		db, source := create(t, server, script), create(t, server, script)
		address, _ := db.user("reader", "SELECT")
		notes := errors.New(strings.Join(inSync(t, source.DB, open(t, address), prune).Notes.Lines(), "\n"))
		failsWith(t, notes, "view v: not compared", "trigger r on t: not compared", "procedure p: not compared")
		// What is unseen in a source is not pruned from the target.
		inSync(t, open(t, address), source.DB, prune)
		same(t, "notes for an administrator", 0, len(inSync(t, source.DB, db.DB, prune).Notes))
	})
}

func withOption(t *testing.T, address, option string) string {
	u := parse(t, address)
	u.RawQuery = strings.TrimPrefix(u.RawQuery+"&"+option, "&")
	return u.String()
}

func TestLocks(t *testing.T) {
	onBoth(t, func(t *testing.T, server *testdb.Server) {
		db := create(t, server, "CREATE TABLE t (n int)")
		source, impatient := create(t, server, "CREATE TABLE fresh (n int); CREATE TABLE t (n bigint)"), open(t,
			withOption(t, db.url, "lock-timeout=1s"))
		before := db.catalog()

		run, err := db.Begin(t.Context(), dialect.ReadWrite)
		must(t, err)
		_, err = schemasync.Sync(t.Context(), source.DB, impatient, prune)
		failsWith(t, err, "which another run holds", "lock-timeout=")
		must(t, run.Rollback())

		reading, err := db.sql.Begin()
		must(t, err)
		_, err = reading.Exec("SELECT * FROM t")
		must(t, err)
		_, err = schemasync.Sync(t.Context(), source.DB, impatient, prune)
		failsWith(t, err, "timed out waiting for a lock", "SHOW PROCESSLIST")

		// An interrupt stops the waiting statement on the server, and the new table is dropped again.
		ctx, cancel := context.WithCancel(t.Context())
		go func() {
			defer cancel()
			for waiting := 0; waiting == 0 && ctx.Err() == nil; time.Sleep(10 * time.Millisecond) {
				_ = db.sql.QueryRow("SELECT count(*) FROM information_schema.processlist WHERE db = DATABASE() " +
					"AND info LIKE 'ALTER%'").Scan(&waiting)
			}
		}()
		if _, err = schemasync.Sync(ctx, source.DB, db.DB, prune); !errors.Is(err, context.Canceled) {
			t.Errorf("got %v", err)
		}
		must(t, reading.Rollback())
		same(t, "catalog", before, db.catalog())
	})
}

// cutAfter passes connections to the server, and cuts the one that sends the
// text once the server has answered it.
func cutAfter(t *testing.T, address, text string) string {
	t.Helper()
	listener, u := listen(t), parse(t, address)
	host := u.Host
	relay := func(client net.Conn) {
		defer client.Close()
		upstream, err := net.Dial("tcp", host)
		if err != nil {
			return
		}
		defer upstream.Close()
		cut := make(chan struct{})
		go func() {
			defer upstream.Close()
			for buffer := make([]byte, 1<<16); ; {
				n, err := client.Read(buffer)
				if bytes.HasSuffix(buffer[:n], []byte(text)) {
					close(cut)
				}
				if _, writeErr := upstream.Write(buffer[:n]); err != nil || writeErr != nil {
					return
				}
			}
		}()
		_, _ = io.Copy(unlessCut{client, cut}, upstream)
	}
	go func() {
		for client, err := listener.Accept(); err == nil; client, err = listener.Accept() {
			go relay(client)
		}
	}()
	u.Host, u.RawQuery = listener.Addr().String(), "ssl-mode=disabled"
	return u.String()
}

type unlessCut struct {
	io.Writer
	cut chan struct{}
}

func (w unlessCut) Write(p []byte) (int, error) {
	select {
	case <-w.cut:
		return 0, io.ErrClosedPipe
	default:
		return w.Writer.Write(p)
	}
}

func TestLostConnection(t *testing.T) {
	onBoth(t, func(t *testing.T, server *testdb.Server) {
		db := create(t, server, "CREATE TABLE t (id int PRIMARY KEY)")
		var partial *schemasync.PartialError

		err := db.loadRows(open(t, cutAfter(t, db.url, "START TRANSACTION")), sheet("t", "id", "1"))
		failsWith(t, err, "the connection to the server was lost", "run again")
		if errors.As(err, &partial) {
			t.Errorf("nothing was written, but: %v", err)
		}
		db.expect("SELECT count(*) FROM t", "0")

		err = db.loadRows(open(t, cutAfter(t, db.url, "COMMIT")), sheet("t", "id", "1"))
		if !errors.Is(err, dialect.ErrUnknownOutcome) || !errors.As(err, &partial) {
			t.Errorf("the reply to COMMIT was lost, but: %v", err)
		}
		db.expect("SELECT count(*) FROM t", "1")
		failsWith(t, err, "If they are not, run again")

		source := create(t, server, "CREATE TABLE t (id int PRIMARY KEY); INSERT INTO t VALUES (2)")
		_, err = schemasync.Load(t.Context(), source.DB, open(t, cutAfter(t, db.url, "COMMIT")), schemasync.Options{Mode: dialect.Append})
		failsWith(t, err, "appending again would repeat them")
	})
}

func TestFailureAfterDDLIsAccountedFor(t *testing.T) {
	onBoth(t, func(t *testing.T, server *testdb.Server) {
		db := create(t, server, "CREATE TABLE t (id int PRIMARY KEY); INSERT INTO t VALUES (1)")
		source := create(t, server,
			"CREATE TABLE t (id int PRIMARY KEY, n int); CREATE VIEW v AS SELECT n FROM t; INSERT INTO t VALUES (1, 5)")
		address, _ := db.user("writer", "SELECT, INSERT, UPDATE, ALTER, CREATE, CREATE TEMPORARY TABLES")
		_, err := schemasync.Load(t.Context(), source.DB, open(t, address), prune)
		var partial *schemasync.PartialError
		if !errors.As(err, &partial) {
			t.Fatalf("got %v", err)
		}
		same(t, "applied", []string{"t: add column n integer", "load the rows"}, partial.Applied)
		same(t, "remaining", []string{"create view v"}, partial.Remaining)
		db.expect("SELECT * FROM t", "1,5")
		db.load(source.DB, prune)
		same(t, "catalog", source.catalog(), db.catalog())
	})
}

// The server's own settings do not show in the results.
func TestOddServer(t *testing.T) {
	slow(t)
	t.Parallel()
	for _, engine := range []testdb.Engine{testdb.MySQL, testdb.MariaDB} {
		t.Run(string(engine), func(t *testing.T) {
			server := testdb.Private(t, engine, "--sql-mode=ANSI,NO_BACKSLASH_ESCAPES",
				"--default-time-zone=+09:00", "--log-bin", "--server-id=1",
				"--local-infile=0", "--max-allowed-packet=1M", "--default-storage-engine=MyISAM", "--autocommit=0")
			db := create(t, server, "")
			original := large(t, testdb.First(t, engine))
			db.load(original.DB, prune)
			if db.load(original.DB, prune).Changed() {
				t.Error("a second load changed something")
			}
			db.expect("SELECT unix_timestamp(created), hex(bio) FROM customer WHERE id = 1",
				original.rows("SELECT unix_timestamp(created), hex(bio) FROM customer WHERE id = 1"))
			failsWith(t, db.loadRows(db.DB, sheet("product", "code,shop,picture", "fern,1,"+strings.Repeat("x", 2<<20))),
				"(picture)", "max_allowed_packet")

			const times = "CREATE TABLE t (at %s NULL, since timestamp NULL DEFAULT '2031-01-01 09:00:00');"
			zoned, naive := create(t, server, fmt.Sprintf(times, "timestamp")), create(t, server, fmt.Sprintf(times, "datetime"))
			naive.exec("INSERT INTO t (at) VALUES ('2031-03-04 10:00'); COMMIT")
			_, err := schemasync.Sync(t.Context(), zoned.DB, naive.DB, prune)
			failsWith(t, err, "would gain or lose its zone", "+09:00", "--time-zone")
			naive.sync(zoned.DB, schemasync.Options{TimeZone: "Asia/Tokyo"})
			naive.expect("SELECT * FROM t", "2031-03-04 10:00:00,2031-01-01 09:00:00")

			// With the binary log on, only an administrator may create these.
			script := readScript(t, server, `CREATE TABLE t (n int) ENGINE=InnoDB; CREATE FUNCTION f() RETURNS int NO SQL RETURN 5;
				CREATE TRIGGER r BEFORE INSERT ON t FOR EACH ROW SET NEW.n = 1; DROP TRIGGER r; DROP FUNCTION IF EXISTS g;
				CREATE TRIGGER r BEFORE INSERT ON t FOR EACH ROW SET NEW.n = f(); INSERT INTO t VALUES (0)`)
			s, err := script.Inspect(t.Context())
			must(t, err)
			same(t, "objects", []schema.ObjectKind{schema.Function, schema.Trigger},
				[]schema.ObjectKind{s.Objects[0].Kind, s.Objects[1].Kind})
			copied := create(t, testdb.First(t, engine), "")
			copied.load(script, prune)
			copied.expect("SELECT * FROM t", "5")
		})
	}
}
