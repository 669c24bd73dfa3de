package conn

import (
	"context"
	"errors"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/schemactl/schemactl/dialect"
	"github.com/schemactl/schemactl/dialect/kit/spell"
	"github.com/schemactl/schemactl/dialect/postgres/internal/online"
	"github.com/schemactl/schemactl/dialect/postgres/internal/syntax"
)

var ErrOnlineThroughPool = errors.New("an index is built or dropped concurrently outside a transaction, where a pooler " +
	"cannot be given the URL's search_path; connect to the server directly, or go without --online")

// RunsAlone reports whether a statement refuses to run in a transaction: it builds or drops an index concurrently, or commits as it goes.
func RunsAlone(statement dialect.Statement) bool {
	return statement.Phase.IsOutside() && (lexicon.Has(statement.SQL, "INDEX CONCURRENTLY") || online.IsBackfill(statement.SQL))
}

// noticeClient has the server stop a long statement whose client was killed. A server on Windows cannot.
var noticeClient = syntax.Block("BEGIN PERFORM set_config('client_connection_check_interval', '1s', false); " +
	"EXCEPTION WHEN invalid_parameter_value THEN NULL; END")

// RunOutside runs, on a connection of its own, a statement that comes before or after the transaction of an online change.
func (db *Database) RunOutside(ctx context.Context, statement dialect.Statement) error {
	if db.caller != nil {
		return ErrOnlineInTx
	}
	// A pooler keeps these for each client, so they need no transaction.
	config := db.config.Copy()
	delete(config.RuntimeParams, "timezone")
	config.RuntimeParams["TimeZone"] = syntax.UTC
	config.RuntimeParams["standard_conforming_strings"] = "on"
	config.OnNotice = func(_ *pgconn.PgConn, notice *pgconn.Notice) {
		if done, ok := online.ProgressIn(notice.Message); ok {
			dialect.ReportProgress(ctx, done)
		}
	}
	conn, err := Connect(ctx, config)
	if err != nil {
		return err
	}
	defer Disconnect(conn)
	if RunsAlone(statement) {
		return db.runAlone(ctx, conn, statement.SQL)
	}
	l := Link{conn}
	sets, err := l.Batch(ctx, beginSQL[dialect.ReadWrite]+"; "+setupQuery(db.settings, true))
	if err != nil {
		return err
	}
	facts, err := readSetup(db.settings, conn, sets)
	if err != nil {
		return err
	}
	// A wait that queues no reader or writer behind it may be long.
	wait := spell.When(!statement.Has(dialect.BlocksWrites), "SET LOCAL lock_timeout = "+db.settings.valueOr("lock_timeout", "DEFAULT"))
	return l.Run(ctx, []string{facts.setPatience("LOCAL"), wait, syntax.TakeLocks(syntax.Blocked(statement)), statement.SQL, "COMMIT"})
}

// setPatience has an online change try for its locks for as long as the URL or the session says, if either does.
func (f sessionFacts) setPatience(scope string) string {
	own := spell.When(f.Patience.forRun == f.Patience.ForTables, f.Patience.ForTables)
	return "SET " + scope + " " + syntax.PatienceSetting + " = " + syntax.Literal(own)
}

// Pause ends a transaction that has changed nothing yet, so that its locks are not in the way of the statements which come
// before it. The session goes on keeping other runs out, unless a pooler may give it to another client.
func (t *Tx) Pause(ctx context.Context) error {
	if t.InCaller {
		return ErrOnlineInTx
	}
	if t.paused {
		return nil
	}
	t.paused = true
	hold := strings.ReplaceAll(t.runLockSQL(), "_xact_", "_") + "; SET idle_session_timeout = 0; "
	_, err := t.Batch(ctx, spell.When(!t.pooled, hold)+"COMMIT")
	return err
}

// Resume begins the transaction again after [Tx.Pause].
func (t *Tx) Resume(ctx context.Context) error {
	if !t.paused {
		return nil
	}
	if _, err := t.Batch(ctx, beginSQL[t.Access]+"; "+setupQuery(t.Database.settings, true)); err != nil {
		return err
	}
	if err := t.lock(ctx); err != nil {
		return err
	}
	_, err := t.Batch(ctx, spell.When(!t.pooled, "SELECT pg_advisory_unlock_all()"))
	t.paused = err != nil
	return err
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
		if _, err := l.Batch(ctx, setupQuery(db.settings, false)+wait+"; "+facts.setPatience("SESSION")+"; "+noticeClient); err != nil {
			return err
		}
		if lexicon.Has(sql, "INDEX CONCURRENTLY") {
			defer db.watchBuild(ctx, conn.PID())()
		}
	}
	_, err = l.Exec(ctx, sql)
	return err
}

func (f sessionFacts) NeedsOwnPathInPool() bool {
	return f.pooled && f.Path != f.Earlier["search_path"]
}
