// Package postgres is the backend for PostgreSQL 15 and later, on native pgx.
//
// [Open] gives a source and a target for the sync package, [InTx] one that works
// inside a caller's transaction, [ReadScript] a source from a SQL file, and
// [Offline] the engine's SQL without a server.
package postgres

import (
	"context"
	"sync"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/schemactl/schemactl/dialect"
)

// DB is a PostgreSQL database. Each of its transactions has a connection of its
// own, so it is safe for concurrent use, unless it comes from [InTx].
type DB struct {
	dialect.AutoCommit
	name string
	// Exactly one of config and caller is set.
	config   *pgconn.Config
	caller   pgx.Tx
	settings urlSettings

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
	config = config.Copy()
	db := &DB{name: name, config: config, settings: takeSettings(config)}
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
	return db.finish(ctx, statement)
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
