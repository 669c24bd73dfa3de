// Package sqlite is the SQLite backend. The engine is embedded, so there is
// nothing to install.
//
// [Open] gives a database file, [Memory] a throwaway database, [ReadScript] what
// a file of SQL builds, and [InTx] the inside of a caller's transaction.
// [Offline] writes SQL with no database at all.
package sqlite

import (
	"context"
	"database/sql"
	"errors"
	"fmt"

	"github.com/schemactl/schemactl/dialect"
	"github.com/schemactl/schemactl/schema"
)

// DB is a SQLite database: a [dialect.Source], a [dialect.Backend] and a
// [dialect.Transactor].
type DB struct {
	dialect.AutoCommit
	name  string
	store store
	// unmanaged is what a script made beside the database.
	unmanaged []schema.Unmanaged
}

// store is where a database lives, which decides how a transaction starts and ends.
type store interface {
	begin(ctx context.Context, access dialect.Access) (*transaction, error)
	close() error
}

func newDB(name string, store store) *DB {
	db := &DB{name: name, store: store}
	db.Transactor = db
	return db
}

// Open returns the database in a file, without touching it. A missing file reads
// as an empty database, and appears when a transaction that writes commits.
func Open(path string) (*DB, error) {
	if path == "" {
		return nil, errors.New("a SQLite database needs a file name")
	}
	file, err := newFileStore(path)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return newDB(path, file), nil
}

// Memory returns an empty database that lasts until it is closed. What outgrows
// its cache goes to a nameless temporary file. Its transactions take turns.
func Memory() (*DB, error) {
	c, err := connect(privateDatabase)
	if err != nil {
		return nil, err
	}
	return newDB("memory", newMemoryStore(c)), nil
}

// InTx returns the database as the caller's transaction sees it. Each piece of
// work is a savepoint; the transaction itself is never committed or rolled back.
//
// SQLite cannot switch foreign keys off inside a transaction. If they are on,
// a change that must rebuild a table that others refer to is refused.
func InTx(tx *sql.Tx) *DB { return newDB("the transaction", callerStore{tx}) }

// Begin implements [dialect.Transactor]. The transaction is also a
// [dialect.Planner], a [dialect.Previewer] and a [dialect.Limiter].
func (db *DB) Begin(ctx context.Context, access dialect.Access) (dialect.Tx, error) {
	tx, err := db.store.begin(ctx, access)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", db.name, err)
	}
	tx.name, tx.access, tx.unmanaged = db.name, access, db.unmanaged
	return tx, nil
}

// Close releases the database.
func (db *DB) Close() error { return db.store.close() }

// String is the name of the file.
func (db *DB) String() string { return db.name }
