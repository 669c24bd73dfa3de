package postgres_test

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/schemactl/schemactl/dialect"
	"github.com/schemactl/schemactl/dialect/postgres"
	"github.com/schemactl/schemactl/internal/testdb"
	schemasync "github.com/schemactl/schemactl/sync"
)

func wantOpenError(t *testing.T, address string, parts ...string) {
	t.Helper()
	_, err := postgres.Open(t.Context(), address)
	wantError(t, err, parts...)
	if text := fmt.Sprintf("%v %+v", err, errors.Unwrap(err)); strings.Contains(text, "hunter") {
		t.Errorf("the password shows: %s", text)
	}
}

func TestUnusableAddresses(t *testing.T) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	closed := listener.Addr().String()
	must(t, listener.Close())
	wantOpenError(t, "postgres://u:hunter2@"+closed+"/db", "postgres://u@"+closed+"/db", "check that the server is running")
	wantOpenError(t, "postgres://u:hunter2@"+closed+"/db?sslmode=sure", "sslmode")
}

func TestRefusedConnections(t *testing.T) {
	onEach(t, func(t *testing.T, server *testdb.Server) {
		role := newRole(t, server)
		d := newDatabase(t, server)
		as := func(password, path string) string {
			return editURL(t, d.url, func(u *url.URL) { u.User, u.Path = url.UserPassword(role, password), u.Path+path })
		}
		wantOpenError(t, as("hunter2", ""), "password authentication failed", "PGPASSWORD")
		wantOpenError(t, as("sesame", "_missing"), "does not exist", "CREATE DATABASE")
		d.exec("REVOKE CONNECT ON DATABASE " + d.query("SELECT current_database()")[0] + " FROM PUBLIC")
		wantOpenError(t, as("sesame", ""), "GRANT CONNECT")
	})
}

func TestEnvironmentAndPasswordFile(t *testing.T) {
	server := testdb.First(t, testdb.Postgres)
	u, err := url.Parse(newDatabase(t, server, "CREATE TABLE t (id int)").url)
	must(t, err)
	password, _ := u.User.Password()
	file := filepath.Join(t.TempDir(), "pgpass")
	must(t, os.WriteFile(file, []byte("*:*:*:*:"+password), 0o600))
	for name, value := range map[string]string{
		"PGHOST": u.Hostname(), "PGPORT": u.Port(), "PGUSER": u.User.Username(), "PGDATABASE": u.Path[1:], "PGPASSFILE": file,
	} {
		t.Setenv(name, value)
	}
	s, err := openDatabase(t, server, "postgres://").Inspect(t.Context())
	if err != nil || len(s.Tables) != 1 {
		t.Errorf("got %v, %v", s, err)
	}
}

const (
	narrow = "CREATE TABLE t (id int PRIMARY KEY, n numeric(9,3));"
	other  = "CREATE TABLE t (id int PRIMARY KEY, n numeric(9,2));"
)

func TestMissingPrivilege(t *testing.T) {
	onEach(t, func(t *testing.T, server *testdb.Server) {
		role := newRole(t, server)
		source := newDatabase(t, server, other)
		target := newDatabase(t, server, narrow).as(role)
		if plan := target.plan(source, keep); len(plan.Changes) != 1 || !strings.Contains(fmt.Sprint(plan.Notes), "permission denied") {
			t.Errorf("got %v and %v", plan.Changes, plan.Notes)
		}
		_, err := schemasync.Sync(t.Context(), source, target.DB, keep)
		wantError(t, err, "permission denied for table t", "connect as the owner")
	})
}

// waitFor returns once a query has a row.
func (d database) waitFor(query string) {
	d.t.Helper()
	for deadline := time.Now().Add(30 * time.Second); len(d.query(query)) == 0; time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			d.t.Fatal("gave up waiting for " + query)
		}
	}
}

const waiting = " FROM pg_stat_activity WHERE datname = current_database() AND wait_event_type = 'Lock'"

func TestLocks(t *testing.T) {
	onEach(t, func(t *testing.T, server *testdb.Server) {
		source := newDatabase(t, server, other)
		target := newDatabase(t, server, narrow)
		writer := target.connect()
		defer writer.Close(context.Background())
		_, err := writer.Exec(t.Context(), "BEGIN; INSERT INTO t VALUES (1, 1.255)")
		must(t, err)
		start := func(ctx context.Context) chan error {
			done := make(chan error, 1)
			go func() {
				_, err := schemasync.Sync(ctx, source, target.DB, keep)
				done <- err
			}()
			target.waitFor("SELECT 1" + waiting)
			return done
		}
		wantError(t, <-start(t.Context()), "lock timeout", "?lock_timeout=60s")

		ctx, cancel := context.WithCancel(t.Context())
		done := start(ctx)
		cancel()
		if err := <-done; !errors.Is(err, context.Canceled) {
			t.Errorf("got %v after an interrupt", err)
		}
		target.want("SELECT 1" + waiting)

		done = start(t.Context())
		target.exec("SELECT pg_terminate_backend(pid)" + waiting)
		wantError(t, <-done, "connection to PostgreSQL was lost", "run it again")

		// A row that arrives while the run waits is checked too, not rounded.
		done = start(t.Context())
		_, err = writer.Exec(t.Context(), "COMMIT")
		must(t, err)
		wantError(t, <-done, "t has 1 row whose n does not fit decimal(9,2): id=1, n=1.255")

		tx, err := target.Begin(t.Context(), dialect.ReadWrite)
		must(t, err)
		_, err = target.with("lock_timeout=50ms").Begin(t.Context(), dialect.ReadWrite)
		wantError(t, err, "another run is still changing this database")
		must(t, tx.Rollback())
	})
}

// dropCommitReply passes connections on to a server, and cuts one when the server
// reports a commit.
func dropCommitReply(t *testing.T, server string) string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	t.Cleanup(func() { listener.Close() })
	relay := func(to, from net.Conn, last string) {
		defer to.Close()
		for buffer := make([]byte, 1<<16); ; {
			n, err := from.Read(buffer)
			if err != nil || last != "" && strings.Contains(string(buffer[:n]), last) {
				return
			}
			if _, err := to.Write(buffer[:n]); err != nil {
				return
			}
		}
	}
	go func() {
		for client, err := listener.Accept(); err == nil; client, err = listener.Accept() {
			if upstream, err := net.Dial("tcp", server); err == nil {
				go relay(upstream, client, "")
				go relay(client, upstream, "COMMIT\x00")
			}
		}
	}()
	return listener.Addr().String()
}

func TestLostReplyToCommit(t *testing.T) {
	onEach(t, func(t *testing.T, server *testdb.Server) {
		source := newDatabase(t, server, narrow)
		target := newDatabase(t, server)
		relayed := openDatabase(t, server, editURL(t, target.url, func(u *url.URL) {
			u.Host = dropCommitReply(t, u.Host)
			u.RawQuery = "sslmode=disable"
		}))
		if _, err := schemasync.Sync(t.Context(), source, relayed.DB, keep); !errors.Is(err, dialect.ErrUnknownOutcome) {
			t.Errorf("got %v", err)
		}
		target.wantInSync(source, keep)
	})
}

func TestTooFewLocks(t *testing.T) {
	t.Parallel()
	server := testdb.Private(t, testdb.Postgres, "-c", "max_locks_per_transaction=10", "-c", "max_connections=10", "-c",
		"autovacuum_max_workers=1")
	var tables []string
	for i := range 2500 {
		tables = append(tables,
			fmt.Sprintf(`{"name": "t%d", "primary_key": ["id"], "columns": [{"name": "id", "type": {"kind": "text"}}]}`, i))
	}
	target := newDatabase(t, server)
	_, err := schemasync.Sync(t.Context(), declared(t, `{"tables": [`+strings.Join(tables, ",")+`]}`), target.DB, keep)
	wantError(t, err, "raise max_locks_per_transaction")
	target.want("SELECT 1 FROM pg_tables WHERE schemaname = 'public'")
}

func TestCallersTransaction(t *testing.T) {
	onEach(t, func(t *testing.T, server *testdb.Server) {
		source := newDatabase(t, server, other+"INSERT INTO t VALUES (1, 1.25)")
		target := newDatabase(t, server)
		conn := target.connect()
		defer conn.Close(context.Background())
		tx, err := conn.Begin(t.Context())
		must(t, err)
		_, err = tx.Exec(t.Context(), "SET LOCAL TimeZone = 'Asia/Tokyo'; "+narrow+"INSERT INTO t VALUES (2, 1.255)")
		must(t, err)
		_, err = schemasync.Load(t.Context(), source, postgres.InTx(tx), keep)
		wantError(t, err, "does not fit")
		_, err = tx.Exec(t.Context(), "DELETE FROM t")
		must(t, err)
		_, err = schemasync.Load(t.Context(), source, postgres.InTx(tx), keep)
		must(t, err)
		var got string
		const query = "SELECT concat_ws(' ', n, current_setting('TimeZone'), current_setting('lock_timeout')) FROM t"
		must(t, tx.QueryRow(t.Context(), query).Scan(&got))
		if got != "1.25 Asia/Tokyo 0" {
			t.Errorf("the caller sees %s", got)
		}
		must(t, tx.Rollback(t.Context()))
		target.want("SELECT to_regclass('t')", "NULL")
	})
}

func TestSearchPathNamesTheDefaultSchema(t *testing.T) {
	onEach(t, func(t *testing.T, server *testdb.Server) {
		source := newDatabase(t, server, `CREATE TYPE size AS ENUM ('s'); CREATE TABLE t (id serial PRIMARY KEY, a size);
			CREATE VIEW v AS TABLE t;
			CREATE FUNCTION f() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RETURN new; END';
			CREATE TRIGGER g AFTER INSERT ON t EXECUTE FUNCTION f();
			INSERT INTO t (a) VALUES ('s')`)
		target := newDatabase(t, server, "CREATE SCHEMA app; CREATE TABLE t (kept int)").with("search_path=app,public")
		target.load(source, keep)
		target.wantInSync(source, keep)
		target.want("SELECT *, (SELECT count(kept) FROM public.t) FROM app.v", "1|s|0")
		_, err := newDatabase(t, server).with("search_path=missing").Inspect(t.Context())
		wantError(t, err, "no schema of the search path (missing)")
	})
}

func TestIdentity(t *testing.T) {
	onEach(t, func(t *testing.T, server *testdb.Server) {
		role := newRole(t, server)
		identity := func(d database) []string {
			tx, err := d.Begin(t.Context(), dialect.ReadOnly)
			must(t, err)
			marks, err := tx.(dialect.Identifier).Identity(t.Context())
			must(t, errors.Join(err, tx.Rollback()))
			return marks
		}
		d := newDatabase(t, server)
		own := identity(d)
		if len(own) == 0 || !slices.Equal(own, identity(d.as(role))) || slices.Equal(own, identity(newDatabase(t, server))) {
			t.Errorf("%v does not tell the database from others", own)
		}
	})
}
