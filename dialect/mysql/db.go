// Package mysql is the backend for MySQL 8 and MariaDB.
//
// [Open] connects to a database, [InTx] works inside a caller's transaction,
// [ReadScript] reads a .sql file through a throwaway database, and [Offline]
// writes DDL and dumps with no server.
//
// DDL commits on these servers. Every DDL statement therefore has the hazard
// [dialect.NotAtomic], while all the rows of a load go in one transaction.
package mysql

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"fmt"

	mysqldriver "github.com/go-sql-driver/mysql"

	"github.com/schemactl/schemactl/dialect"
)

// DB is one database on a server. It is safe for concurrent use.
type DB struct {
	dialect.AutoCommit
	address address
	pool    *sql.DB
	// batches takes several statements at once. Only catalog reads go there, so
	// that no text from a schema can carry a second statement.
	batches *sql.DB
	server  server
}

// Open connects to the database that a mysql:// or mariadb:// URL names. Either
// scheme reaches either server.
func Open(ctx context.Context, url string) (*DB, error) {
	address, err := parseURL(url)
	if err != nil {
		return nil, err
	}
	if address.config.DBName == "" {
		return nil, fmt.Errorf("%s names no database; end the URL with /NAME", address)
	}
	return open(ctx, address)
}

func open(ctx context.Context, address address) (_ *DB, err error) {
	db := &DB{address: address}
	db.AutoCommit = dialect.AutoCommit{Transactor: db}
	if db.pool, err = newPool(address.config, false); err != nil {
		return nil, err
	}
	if db.batches, err = newPool(address.config, true); err != nil {
		return nil, errors.Join(err, db.pool.Close())
	}
	conn, err := db.dial(ctx, db.pool)
	if err == nil {
		db.server, err = identify(ctx, conn)
		conn.release()
	}
	if err != nil {
		return nil, errors.Join(err, db.Close())
	}
	return db, nil
}

func newPool(config *mysqldriver.Config, batches bool) (*sql.DB, error) {
	config = config.Clone()
	config.MultiStatements = batches
	connector, err := mysqldriver.NewConnector(config)
	if err != nil {
		return nil, err
	}
	return sql.OpenDB(connector), nil
}

// String is the URL without its password and options.
func (db *DB) String() string { return db.address.String() }

// Close closes the connections.
func (db *DB) Close() error { return errors.Join(db.pool.Close(), db.batches.Close()) }

// dial takes a connection with the server's own settings.
func (db *DB) dial(ctx context.Context, pool *sql.DB) (*conn, error) {
	// The driver's own timeout ends with the dial, before the server's greeting.
	limited, cancel := context.WithTimeout(ctx, db.address.connectTimeout)
	defer cancel()
	pinned, err := pool.Conn(limited)
	if err != nil {
		if ctx.Err() != nil {
			return nil, context.Cause(ctx)
		}
		return nil, db.address.explainConnect(err)
	}
	c := &conn{runner: pinned, pinned: pinned, db: db}
	facts, err := c.firstRow(ctx, "SELECT CONNECTION_ID(), @@autocommit")
	if err == nil && facts[1] == "0" {
		err = c.run(ctx, "SET autocommit = 1")
	}
	if err != nil {
		c.discard()
		return nil, err
	}
	c.id = facts[0]
	return c, nil
}

// connect takes a connection with the settings that this package relies on.
func (db *DB) connect(ctx context.Context, pool *sql.DB) (*conn, error) {
	c, err := db.dial(ctx, pool)
	if err != nil {
		return nil, err
	}
	settings := db.server.settings(db.address.lockTimeout)
	if db.server.flavor == mySQL || db.server.version >= 101000 {
		// Otherwise a timestamp gets a default and an ON UPDATE that nobody asked for.
		settings = append(settings, setting{"explicit_defaults_for_timestamp", "1"})
	}
	if err := c.run(ctx, "SET NAMES utf8mb4, "+assignments(settings)); err != nil {
		c.discard()
		return nil, err
	}
	return c, nil
}

// release returns the connection to its pool.
func (c *conn) release() { _ = c.pinned.Close() } // fails only if it is closed already

// discard closes the connection, which ends its transaction and frees its locks.
func (c *conn) discard() { _ = c.pinned.Raw(func(any) error { return driver.ErrBadConn }) }
