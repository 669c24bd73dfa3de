// Package sqlite is the SQLite backend. The engine is embedded, so there is
// nothing to install.
//
// [Open] gives a database file, [Memory] a throwaway database, [ReadScript] what
// a file of SQL builds, and [InTx] the inside of a caller's transaction.
// [Offline] writes SQL with no database at all.
//
// A [DB] is a [dialect.Source], a [dialect.Backend] and a [dialect.Transactor]. Its transactions are also a [dialect.Planner], a
// [dialect.Dumper], a [dialect.Previewer], a [dialect.Limiter], a [dialect.Emulator] and a [dialect.Identifier].
//
// The work is done in the internal packages, each of which imports only those before it: syntax, conn, inspect, normalize, plan,
// rows and script.
package sqlite

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"io"

	"github.com/schemactl/schemactl/dialect/kit/sqlfile"

	"github.com/schemactl/schemactl/dialect"
	"github.com/schemactl/schemactl/dialect/sqlite/internal/conn"
	"github.com/schemactl/schemactl/dialect/sqlite/internal/rows"
	"github.com/schemactl/schemactl/dialect/sqlite/internal/script"
	"github.com/schemactl/schemactl/schema"
)

// DB is a SQLite database.
type DB struct {
	dialect.AutoCommit
	name  string
	store conn.Store
	// unmanaged is what a script made beside the database.
	unmanaged []schema.Unmanaged
}

var (
	_ dialect.Source     = (*DB)(nil)
	_ dialect.Backend    = (*DB)(nil)
	_ dialect.Transactor = (*DB)(nil)
	_ io.Closer          = (*DB)(nil)
	_ fmt.Stringer       = (*DB)(nil)

	_ dialect.Tx         = (*transaction)(nil)
	_ dialect.Dumper     = (*transaction)(nil)
	_ dialect.Previewer  = (*transaction)(nil)
	_ dialect.Limiter    = (*transaction)(nil)
	_ dialect.Identifier = (*transaction)(nil)

	_ dialect.Dumper   = planner{}
	_ dialect.Limiter  = planner{}
	_ dialect.Emulator = planner{}
)

func newDB(name string, store conn.Store) *DB {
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
	file, err := conn.NewFileStore(path)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return newDB(path, file), nil
}

// Memory returns an empty database that lasts until it is closed. What outgrows
// its cache goes to a nameless temporary file. Its transactions take turns.
func Memory() (*DB, error) {
	c, err := conn.Connect(conn.PrivateDatabase)
	if err != nil {
		return nil, err
	}
	return newDB("memory", conn.NewMemoryStore(c)), nil
}

// ReadScript runs hand-written SQL, or what the shell's .dump or .schema printed,
// in a throwaway database, and returns that. The name is for messages.
//
// The script can touch no file: ATTACH gets another throwaway database, and
// VACUUM and the pragmas that do not affect what it builds are passed over.
func ReadScript(ctx context.Context, name string, text io.Reader) (*DB, error) {
	db, err := ReadSQL(ctx, sqlfile.FromReader(name, text))
	if failure, ok := errors.AsType[*sqlfile.Error](err); ok {
		return nil, fmt.Errorf("%s: line %d: %w", name, failure.Line, failure.Err)
	}
	return db, err
}

// ReadSQL is [ReadScript] for a file, a folder of them or a folder of migrations.
func ReadSQL(ctx context.Context, text *sqlfile.Script) (*DB, error) {
	c, err := conn.Connect(conn.PrivateDatabase)
	if err != nil {
		return nil, err
	}
	attached, err := script.Run(ctx, c, text)
	if err != nil {
		return nil, errors.Join(err, c.Close())
	}
	db := newDB(text.Name, conn.NewMemoryStore(c))
	db.unmanaged = attached
	return db, nil
}

// InTx returns the database as the caller's transaction sees it. Each piece of
// work is a savepoint; the transaction itself is never committed or rolled back.
//
// SQLite cannot switch foreign keys off inside a transaction. If they are on,
// a change that must rebuild a table that others refer to is refused.
func InTx(tx *sql.Tx) *DB { return newDB("the transaction", conn.CallerStore{Tx: tx}) }

// Begin implements [dialect.Transactor].
func (db *DB) Begin(ctx context.Context, access dialect.Access) (dialect.Tx, error) {
	open, err := conn.Begin(ctx, db.store, db.name, access)
	if err != nil {
		return nil, err
	}
	return &transaction{open: open, loader: rows.NewLoader(open), unmanaged: db.unmanaged}, nil
}

// Close releases the database.
func (db *DB) Close() error { return db.store.Close() }

// String is the name of the file.
func (db *DB) String() string { return db.name }
