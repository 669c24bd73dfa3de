package conn

import (
	"context"
	"strings"
	"sync"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
)

// Database hands out transactions, each on a connection of its own, or as savepoints in a caller's.
type Database struct {
	Name string
	// Exactly one of config and caller is set.
	config   *pgconn.Config
	caller   pgx.Tx
	settings urlSettings
	// tenant is nil for a whole database.
	tenant *Tenant

	mutex sync.Mutex
	idle  *pgconn.PgConn
}

// Open connects once, to report a database that cannot be reached. The name is for messages.
func Open(ctx context.Context, config *pgconn.Config, name string) (*Database, error) {
	config = config.Copy()
	tenant, err := takeTenant(config)
	if err != nil {
		return nil, err
	}
	db := &Database{Name: name, config: config, settings: TakeSettings(config), tenant: tenant}
	idle, err := Connect(ctx, config)
	if err != nil {
		return nil, err
	}
	db.idle = idle
	return db, nil
}

// Within is the database as a caller's transaction sees it.
func Within(caller pgx.Tx) *Database {
	return &Database{Name: DisplayName(&caller.Conn().Config().Config), caller: caller}
}

// Close releases the idle connection.
func (db *Database) Close() {
	if idle := db.takeIdle(); idle != nil {
		Disconnect(idle)
	}
}

func (db *Database) takeIdle() *pgconn.PgConn {
	db.mutex.Lock()
	defer db.mutex.Unlock()
	conn := db.idle
	db.idle = nil
	return conn
}

func (db *Database) release(conn *pgconn.PgConn) {
	db.mutex.Lock()
	defer db.mutex.Unlock()
	if db.idle == nil && !conn.IsClosed() && !conn.IsBusy() && conn.TxStatus() == 'I' {
		db.idle = conn
	} else {
		Disconnect(conn)
	}
}

// NamesOneSchema reports whether the URL sets the search path, as it does for one tenant among others.
func (db *Database) NamesOneSchema() bool {
	_, stated := db.settings["search_path"]
	return stated || db.config != nil && strings.Contains(db.config.RuntimeParams["options"], "search_path")
}
