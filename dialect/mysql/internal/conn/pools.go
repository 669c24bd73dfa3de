package conn

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"sync/atomic"
	"time"

	mysqldriver "github.com/go-sql-driver/mysql"

	"github.com/schemactl/schemactl/dialect/mysql/internal/syntax"
)

// Pool holds the connections to one database.
type Pool struct {
	Address Address
	db      *sql.DB
	Server  syntax.Server
	// isNear is set once any statement has been answered within nearTime.
	isNear atomic.Bool
}

// nearTime is about what the server takes for some hundred rows.
const nearTime = 2 * time.Millisecond

// noteAnswer takes the time that a statement took. A busy machine delays some answers, but distance delays them all.
func (p *Pool) noteAnswer(after time.Duration) {
	if after < nearTime {
		p.isNear.Store(true)
	}
}

// IsFar reports whether round trips cost more than the server's work.
func (c *Conn) IsFar() bool { return c.DB != nil && !c.DB.isNear.Load() }

// Open connects, and finds out what the server is.
func Open(ctx context.Context, address Address) (*Pool, error) {
	db := &Pool{Address: address}
	config := address.Config.Clone()
	config.MultiStatements = true
	connector, err := mysqldriver.NewConnector(config)
	if err != nil {
		return nil, err
	}
	db.db = sql.OpenDB(connector)
	conn, err := db.Dial(ctx)
	if err == nil {
		db.Server, err = identify(ctx, conn)
		conn.Release()
	}
	if err != nil {
		return nil, errors.Join(err, db.Close())
	}
	return db, nil
}

// Close closes the connections.
func (p *Pool) Close() error { return p.db.Close() }

// Dial takes a connection with the server's own settings.
func (p *Pool) Dial(ctx context.Context) (*Conn, error) {
	// The driver's own timeout ends with the dial, before the server's greeting.
	limited, cancel := context.WithTimeout(ctx, p.Address.connectTimeout)
	defer cancel()
	pinned, err := p.db.Conn(limited)
	if err != nil {
		if ctx.Err() != nil {
			return nil, context.Cause(ctx)
		}
		return nil, p.Address.explainConnect(err)
	}
	c := &Conn{Server: p.Server, Runner: single{pinned}, pinned: pinned, DB: p}
	facts, err := c.FirstRow(ctx, "SELECT CONNECTION_ID(), @@autocommit")
	if err == nil && facts[1] == "0" {
		err = c.Run(ctx, "SET autocommit = 1")
	}
	if err != nil {
		c.Discard()
		return nil, err
	}
	c.id = facts[0]
	return c, nil
}

// Connect takes a connection with the settings that this package relies on.
func (p *Pool) Connect(ctx context.Context) (*Conn, error) {
	c, err := p.Dial(ctx)
	if err != nil {
		return nil, err
	}
	settings := p.Server.Settings(p.Address.lockTimeout)
	if p.Server.Flavor == syntax.MySQL || p.Server.Version >= 101000 {
		// Otherwise a timestamp gets a default and an ON UPDATE that nobody asked for.
		settings = append(settings, syntax.Setting{Name: "explicit_defaults_for_timestamp", Value: "1"})
	}
	if !p.Server.IsOld() {
		// These servers take only as much as a query needs. By default they cannot sort wide rows.
		settings = append(settings, atLeast("sort_buffer_size"))
	}
	if !p.Server.IsOld() && p.Server.Flavor == syntax.MySQL {
		// By default a join without an index reads one table again for each 256 KB of the other.
		settings = append(settings, atLeast("join_buffer_size"))
	}
	if err := c.Run(ctx, "SET NAMES utf8mb4, "+syntax.Assignments(settings)); err != nil {
		c.Discard()
		return nil, err
	}
	return c, nil
}

// atLeast gives one of the session's buffers 32 MB, unless it has more.
func atLeast(buffer string) syntax.Setting {
	return syntax.Setting{Name: buffer, Value: "GREATEST(@@" + buffer + ", 32 << 20)"}
}

// Release returns the connection to its pool.
func (c *Conn) Release() { _ = c.pinned.Close() }

// Discard closes the connection, which ends its transaction and frees its locks.
func (c *Conn) Discard() { _ = c.pinned.Raw(func(any) error { return driver.ErrBadConn }) }
