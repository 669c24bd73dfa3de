// Package postgres is the backend for PostgreSQL 15 and later, on native pgx.
//
// [Open] gives a source and a target for the sync package, [InTx] one that works
// inside a caller's transaction, [ReadScript] a source from a SQL file, and
// [Offline] the engine's SQL without a server.
//
// This package only joins the parts, each of which may import those before it:
//
//   - internal/syntax spells and reads SQL: types, defaults, DDL and conversions.
//   - internal/online spells the hidden columns and indexes of a change beside traffic.
//   - internal/conn has URLs, connections, settings, locks and errors.
//   - internal/inspect reads the catalog.
//   - internal/normalize rewrites a schema to what the server would report.
//   - internal/plan turns changes into statements.
//   - internal/rows reads and loads rows, and moves counters.
//   - internal/script writes scripts and dumps, and runs SQL files.
package postgres

import (
	"context"
	"fmt"
	"io"

	"github.com/jackc/pgx/v5"

	"github.com/schemactl/schemactl/dialect"
	"github.com/schemactl/schemactl/dialect/postgres/internal/conn"
	"github.com/schemactl/schemactl/dialect/postgres/internal/rows"
	"github.com/schemactl/schemactl/schema"
)

// DB is a PostgreSQL database. Each of its transactions has a connection of its
// own, so it is safe for concurrent use, unless it comes from [InTx].
type DB struct {
	dialect.AutoCommit
	database *conn.Database
}

var (
	_ dialect.Source     = (*DB)(nil)
	_ dialect.Backend    = (*DB)(nil)
	_ dialect.Transactor = (*DB)(nil)
	_ fmt.Stringer       = (*DB)(nil)
	_ io.Closer          = (*DB)(nil)
)

// Open connects to the database at a URL or a keyword/value string. What that
// leaves out comes from the PG* variables, the service file and .pgpass.
func Open(ctx context.Context, url string) (*DB, error) {
	config, err := conn.ParseConfig(url)
	if err != nil {
		return nil, err
	}
	opened, err := conn.Open(ctx, config, conn.DisplayName(config))
	if err != nil {
		return nil, err
	}
	return newDB(opened), nil
}

// InTx returns the database as a caller's transaction sees it. Each piece of work
// is a savepoint, and the transaction itself is never committed or rolled back.
func InTx(tx pgx.Tx) *DB { return newDB(conn.Within(tx)) }

func newDB(opened *conn.Database) *DB {
	db := &DB{database: opened}
	db.Transactor = db
	return db
}

// String names the database, with no password.
func (db *DB) String() string { return db.database.Name }

// Close releases the idle connection. Open transactions are not affected.
func (db *DB) Close() error {
	db.database.Close()
	return nil
}

// Begin implements [dialect.Transactor].
func (db *DB) Begin(ctx context.Context, access dialect.Access) (dialect.Tx, error) {
	begun, err := db.begin(ctx, access)
	if err != nil {
		return nil, err
	}
	return begun, nil
}

func (db *DB) begin(ctx context.Context, access dialect.Access) (*tx, error) {
	begun, err := db.database.Begin(ctx, access)
	if err != nil {
		return nil, err
	}
	return &tx{Store: rows.NewStore(begun), applied: map[schema.ObjectID]string{}}, nil
}

// Apply implements [dialect.Backend]. A statement that comes before or after the transaction runs on a connection of its own.
func (db *DB) Apply(ctx context.Context, statement dialect.Statement) error {
	if statement.Phase.IsOutside() {
		return db.database.RunOutside(ctx, statement)
	}
	return db.AutoCommit.Apply(ctx, statement)
}
