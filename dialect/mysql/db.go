// Package mysql is the backend for MySQL 8 and MariaDB.
//
// [Open] connects to a database, [InTx] works inside a caller's transaction,
// [ReadScript] reads a .sql file through a throwaway database, and [Offline]
// writes DDL and dumps with no server.
//
// DDL commits on these servers. Every DDL statement therefore has the hazard
// [dialect.NotAtomic], while all the rows of a load go in one transaction.
//
// This package holds the transaction, which applies statements under their locks and
// takes them back. Each other job has a package under internal.
package mysql

import (
	"context"
	"fmt"

	"github.com/schemactl/schemactl/dialect"
	"github.com/schemactl/schemactl/dialect/mysql/internal/conn"
)

var (
	_ dialect.Source     = (*DB)(nil)
	_ dialect.Backend    = (*DB)(nil)
	_ dialect.Transactor = (*DB)(nil)
	_ dialect.Source     = (*Nested)(nil)
	_ dialect.Backend    = (*Nested)(nil)
	_ dialect.Transactor = (*Nested)(nil)
	_ dialect.Source     = (*Throwaway)(nil)
	_ dialect.Transactor = (*Throwaway)(nil)

	_ dialect.Dumper   = planner{}
	_ dialect.Stepper  = planner{}
	_ dialect.Limiter  = planner{}
	_ dialect.Restorer = planner{}
	_ dialect.Extender = planner{}

	_ dialect.Tx             = (*tx)(nil)
	_ dialect.Planner        = (*tx)(nil)
	_ dialect.Previewer      = (*tx)(nil)
	_ dialect.Identifier     = (*tx)(nil)
	_ dialect.Zoned          = (*tx)(nil)
	_ dialect.SnapshotLocker = (*tx)(nil)
	_ dialect.Undoer         = (*tx)(nil)
)

// DB is one database on a server. It is safe for concurrent use.
type DB struct {
	dialect.AutoCommit
	pools *conn.Pool
}

// Open connects to the database that a mysql:// or mariadb:// URL names. Either
// scheme reaches either server.
func Open(ctx context.Context, url string) (*DB, error) {
	address, err := conn.ParseURL(url)
	if err != nil {
		return nil, err
	}
	if address.Config.DBName == "" {
		return nil, fmt.Errorf("%s names no database; end the URL with /NAME", address)
	}
	opened, err := conn.Open(ctx, address)
	if err != nil {
		return nil, err
	}
	return newDB(opened), nil
}

func newDB(opened *conn.Pool) *DB {
	db := &DB{pools: opened}
	db.AutoCommit = dialect.AutoCommit{Transactor: db}
	return db
}

// String is the URL without its password and options.
func (db *DB) String() string { return db.pools.Address.String() }

// Close closes the connections.
func (db *DB) Close() error { return db.pools.Close() }

// fails only if it is closed already
