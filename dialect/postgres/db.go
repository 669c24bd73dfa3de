// Package postgres is the backend for PostgreSQL 15 and later, on native pgx.
//
// [Open] gives a source and a target for the sync package, [InTx] one that works
// inside a caller's transaction, [ReadScript] a source from a SQL file, and
// [Offline] the engine's SQL without a server.
package postgres

import (
	"context"
	"errors"
	"fmt"
	"net"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgconn/ctxwatch"

	"github.com/schemactl/schemactl/dialect"
)

const (
	oldestVersion  = 15
	connectTimeout = 15 * time.Second
	// cleanupTimeout bounds what still runs after the work was cancelled.
	cleanupTimeout = 10 * time.Second
)

// DB is a PostgreSQL database. Each of its transactions has a connection of its
// own, so it is safe for concurrent use, unless it comes from [InTx].
type DB struct {
	dialect.AutoCommit
	name string
	// Exactly one of config and caller is set.
	config *pgconn.Config
	caller pgx.Tx

	mutex sync.Mutex
	idle  *pgconn.PgConn
}

// Open connects to the database at a URL or a keyword/value string. What that
// leaves out comes from the PG* variables, the service file and .pgpass.
func Open(ctx context.Context, url string) (*DB, error) {
	config, err := parseConfig(url)
	if err != nil {
		return nil, err
	}
	return open(ctx, config, displayName(config))
}

func open(ctx context.Context, config *pgconn.Config, name string) (_ *DB, err error) {
	db := &DB{name: name, config: config}
	db.Transactor = db
	if db.idle, err = connect(ctx, config); err != nil {
		return nil, err
	}
	return db, nil
}

// InTx returns the database as a caller's transaction sees it. Each piece of work
// is a savepoint, and the transaction itself is never committed or rolled back.
func InTx(tx pgx.Tx) *DB {
	db := &DB{name: displayName(&tx.Conn().Config().Config), caller: tx}
	db.Transactor = db
	return db
}

// String names the database, with no password.
func (db *DB) String() string { return db.name }

// Close releases the idle connection. Open transactions are not affected.
func (db *DB) Close() error {
	if conn := db.takeIdle(); conn != nil {
		disconnect(conn)
	}
	return nil
}

// Apply implements [dialect.Backend]. A statement of phase [dialect.Finish] runs
// outside any transaction.
func (db *DB) Apply(ctx context.Context, statement dialect.Statement) error {
	if statement.Phase != dialect.Finish {
		return db.AutoCommit.Apply(ctx, statement)
	}
	if db.caller != nil {
		return errOnlineInTx
	}
	conn, err := connect(ctx, db.config)
	if err != nil {
		return err
	}
	defer disconnect(conn)
	l := link{conn}
	if _, err := l.script(ctx, setupQuery(false)); err != nil {
		return err
	}
	if !statement.Has(dialect.BlocksWrites) {
		// Waiting for older transactions counts as a lock wait, but queues nobody.
		if _, err := l.script(ctx, "RESET lock_timeout"); err != nil {
			return err
		}
	}
	_, err = l.Exec(ctx, statement.SQL)
	return err
}

func parseConfig(url string) (*pgconn.Config, error) {
	const escape = "percent-encode any @ / ? or % in the password, as %40 %2F %3F and %25"
	if hasStrayAt(url) {
		return nil, errors.New("the PostgreSQL URL has an @ out of place: " + escape)
	}
	config, err := pgconn.ParseConfig(url)
	if err != nil {
		// The parser quotes the URL, and cannot always find the password in a broken one.
		reason := "check its port and options, and " + escape
		if cause := errors.Unwrap(err); cause != nil && !strings.Contains(err.Error(), "failed to parse as") &&
			!strings.Contains(err.Error(), "invalid port") {
			reason = cause.Error()
		}
		return nil, errors.New("the PostgreSQL URL cannot be used: " + reason)
	}
	if config.ConnectTimeout == 0 {
		config.ConnectTimeout = connectTimeout
	}
	if config.RuntimeParams["application_name"] == "" {
		config.RuntimeParams["application_name"] = "schemactl"
	}
	config.RuntimeParams["client_encoding"] = "UTF8"
	// Closing the socket would leave the server working, with its locks held.
	config.BuildContextWatcherHandler = func(conn *pgconn.PgConn) ctxwatch.Handler {
		return &pgconn.CancelRequestContextWatcherHandler{Conn: conn, DeadlineDelay: cleanupTimeout / 2}
	}
	return config, nil
}

// hasStrayAt finds a password whose end would be taken for the host or the
// database, and then be shown. An @ may be in the value of an option.
func hasStrayAt(url string) bool {
	_, rest, isURL := strings.Cut(url, "://")
	if end := strings.IndexAny(rest, "@/"); end >= 0 && rest[end] == '@' {
		rest = rest[end+1:]
	}
	before, _, found := strings.Cut(rest, "@")
	_, options, _ := strings.Cut(before, "?")
	return isURL && found && !strings.Contains(options, "=")
}

func address(config *pgconn.Config) string {
	return net.JoinHostPort(config.Host, strconv.Itoa(int(config.Port)))
}

func displayName(config *pgconn.Config) string {
	if strings.HasPrefix(config.Host, "/") {
		return "postgres://" + config.User + "@/" + config.Database + "?host=" + config.Host
	}
	return "postgres://" + config.User + "@" + address(config) + "/" + config.Database
}

func connect(ctx context.Context, config *pgconn.Config) (*pgconn.PgConn, error) {
	conn, err := pgconn.ConnectConfig(ctx, config)
	if err != nil {
		return nil, explainConnect(ctx, config, err)
	}
	return conn, nil
}

func checkVersion(conn *pgconn.PgConn) error {
	var major int
	version := conn.ParameterStatus("server_version")
	if _, err := fmt.Sscanf(version, "%d", &major); err == nil && major < oldestVersion {
		return fmt.Errorf("the server is PostgreSQL %s, and %d or later is needed", version, oldestVersion)
	}
	return nil
}

func disconnect(conn *pgconn.PgConn) {
	ctx, cancel := context.WithTimeout(context.Background(), cleanupTimeout)
	defer cancel()
	_ = conn.Close(ctx) // the socket is closed whatever the farewell meets
}

func (db *DB) takeIdle() *pgconn.PgConn {
	db.mutex.Lock()
	defer db.mutex.Unlock()
	conn := db.idle
	db.idle = nil
	return conn
}

func (db *DB) release(conn *pgconn.PgConn) {
	db.mutex.Lock()
	defer db.mutex.Unlock()
	if db.idle == nil && !conn.IsClosed() && !conn.IsBusy() && conn.TxStatus() == 'I' {
		db.idle = conn
	} else {
		disconnect(conn)
	}
}
