package conn

import (
	"context"
	"errors"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/schemactl/schemactl/dialect"
	"github.com/schemactl/schemactl/dialect/kit/spell"
	"github.com/schemactl/schemactl/dialect/postgres/internal/syntax"
)

var ErrOnlineThroughPool = errors.New("an index is built or dropped concurrently outside a transaction, where a pooler " +
	"cannot be given the URL's search_path; connect to the server directly, or go without --online")

// IsConcurrent reports whether a statement refuses to run in a transaction.
func IsConcurrent(statement dialect.Statement) bool {
	return statement.Phase == dialect.Finish && lexicon.Has(statement.SQL, "INDEX CONCURRENTLY")
}

// Finish runs a statement that follows the commit of an online change.
func (db *Database) Finish(ctx context.Context, statement dialect.Statement) error {
	if db.caller != nil {
		return ErrOnlineInTx
	}
	// A pooler keeps these for each client, so they need no transaction.
	config := db.config.Copy()
	delete(config.RuntimeParams, "timezone")
	config.RuntimeParams["TimeZone"] = syntax.UTC
	config.RuntimeParams["standard_conforming_strings"] = "on"
	conn, err := Connect(ctx, config)
	if err != nil {
		return err
	}
	defer Disconnect(conn)
	if IsConcurrent(statement) {
		return db.runAlone(ctx, conn, statement.SQL)
	}
	l := Link{conn}
	if _, err := l.Batch(ctx, "BEGIN; "+setupQuery(db.settings, true)); err != nil {
		return err
	}
	if !statement.Has(dialect.BlocksWrites) {
		// Its wait queues no reader or writer behind it.
		if _, err := l.Exec(ctx, "SET LOCAL lock_timeout = "+db.settings.valueOr("lock_timeout", "DEFAULT")); err != nil {
			return err
		}
	}
	return l.Run(ctx, spell.Present([]string{syntax.TakeLocks(syntax.Blocked(statement)), statement.SQL, "COMMIT"}))
}

// runAlone runs a statement outside any transaction. It makes settings only in a
// session that ends with the connection, which one behind a pooler does not.
func (db *Database) runAlone(ctx context.Context, conn *pgconn.PgConn, sql string) error {
	l := Link{conn}
	sets, err := l.Batch(ctx, setupQuery(db.settings, true))
	if err != nil {
		return err
	}
	facts, err := readSetup(db.settings, conn, sets)
	switch {
	case err != nil:
		return err
	case facts.NeedsOwnPathInPool():
		return ErrOnlineThroughPool
	case !facts.pooled:
		// Waiting for older transactions counts as a lock wait, but queues nobody.
		wait := "; SET lock_timeout = " + db.settings.valueOr("lock_timeout", "DEFAULT")
		if _, err := l.Batch(ctx, setupQuery(db.settings, false)+wait); err != nil {
			return err
		}
	}
	_, err = l.Exec(ctx, sql)
	return err
}

func (f sessionFacts) NeedsOwnPathInPool() bool {
	return f.pooled && f.Path != f.Earlier["search_path"]
}
