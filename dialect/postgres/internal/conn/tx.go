package conn

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/schemactl/schemactl/dialect"
	"github.com/schemactl/schemactl/dialect/postgres/internal/syntax"
)

// Tx is a transaction, or a savepoint in the caller's.
type Tx struct {
	Link
	sessionFacts
	Database *Database
	Access   dialect.Access
	// InCaller is set for a savepoint.
	InCaller bool
	// AtCommit holds statements that a rollback would not take back.
	AtCommit []string
	done     bool
	scope    scope
	// paused is set between Pause and Resume, while the session itself may hold the lock that keeps other runs out.
	paused bool
}

// Begin starts a transaction. One that may write holds the lock that keeps other runs out.
func (db *Database) Begin(ctx context.Context, access dialect.Access) (*Tx, error) {
	if db.caller != nil {
		return db.begin(ctx, Link{db.caller.Conn().PgConn()}, access)
	}
	if conn := db.takeIdle(); conn != nil {
		// The server may have ended the connection while it was idle.
		if t, err := db.begin(ctx, Link{conn}, access); err == nil || !conn.IsClosed() {
			return t, err
		}
	}
	conn, err := Connect(ctx, db.config)
	if err != nil {
		return nil, err
	}
	return db.begin(ctx, Link{conn}, access)
}

var beginSQL = map[dialect.Access]string{
	dialect.ReadOnly:  "BEGIN ISOLATION LEVEL REPEATABLE READ, READ ONLY",
	dialect.Scratch:   "BEGIN ISOLATION LEVEL REPEATABLE READ",
	dialect.ReadWrite: "BEGIN ISOLATION LEVEL READ COMMITTED",
}

func (db *Database) begin(ctx context.Context, l Link, access dialect.Access) (*Tx, error) {
	if err := checkVersion(l.Conn); err != nil {
		return nil, err
	}
	start := beginSQL[access]
	if db.caller != nil {
		if l.Conn.TxStatus() != 'T' {
			return nil, errors.New("the caller's transaction has ended or failed")
		}
		start = "SAVEPOINT schemactl"
	}
	t := &Tx{Link: l, Database: db, Access: access, InCaller: db.caller != nil}
	sets, err := l.Batch(ctx, start+"; "+setupQuery(db.settings, true))
	if err == nil {
		t.sessionFacts, err = readSetup(db.settings, l.Conn, sets)
	}
	if err == nil && access == dialect.ReadWrite {
		err = t.lock(ctx)
	}
	if err != nil {
		return nil, errors.Join(err, t.Rollback())
	}
	return t, nil
}

func (t *Tx) lock(ctx context.Context) error {
	forRun, forTables := t.Patience.forRun, t.Patience.ForTables
	_, err := t.Batch(ctx, fmt.Sprintf("SET LOCAL lock_timeout = %s; %s; SET LOCAL lock_timeout = %s; %s",
		syntax.Literal(forRun), t.runLockSQL(), syntax.Literal(forTables), t.setPatience("LOCAL")))
	if CodeOf(err) == LockNotAvailable {
		return Reword(err, "another run is still changing this database after "+forRun+"; try again when it has finished")
	}
	return err
}

// Commit implements [dialect.Tx].
func (t *Tx) Commit(ctx context.Context) error {
	if t.done {
		return errors.New("the transaction has already ended")
	}
	if t.Access != dialect.ReadWrite {
		return t.Rollback()
	}
	last := t.AtCommit
	if t.InCaller {
		for name, value := range t.Earlier {
			last = append(last, fmt.Sprintf("SELECT set_config('%s', %s, true)", name, syntax.Literal(value)))
		}
		_, err := t.Batch(ctx, strings.Join(append(last, "RELEASE schemactl"), "; "))
		t.done = err == nil
		return err
	}
	// This also finds a transaction that has failed or lost its connection, whose
	// outcome is known.
	if _, err := t.Batch(ctx, strings.Join(append([]string{"SET CONSTRAINTS ALL IMMEDIATE"}, last...), "; ")); err != nil {
		return err
	}
	_, err := t.Exec(context.WithoutCancel(ctx), "COMMIT")
	if err != nil && t.Conn.IsClosed() {
		err = fmt.Errorf("%w: %w", dialect.ErrUnknownOutcome, err)
	}
	t.done = true
	t.Database.release(t.Conn)
	return err
}

// Rollback implements [dialect.Tx].
func (t *Tx) Rollback() error {
	if t.done {
		return nil
	}
	t.done = true
	ctx, cancel := context.WithTimeout(context.Background(), CleanupTimeout)
	defer cancel()
	if t.InCaller {
		_, err := t.Batch(ctx, "ROLLBACK TO schemactl; RELEASE schemactl")
		return err
	}
	if t.paused {
		Disconnect(t.Conn)
		return nil
	}
	_, _ = t.Batch(ctx, "ROLLBACK") // if it fails, release disconnects, which rolls back too
	t.Database.release(t.Conn)
	return nil
}

// Restart begins the transaction again. The work runs before it takes its snapshot, so it must send no query.
func (t *Tx) Restart(ctx context.Context, work func() error) error {
	begin := "ROLLBACK; " + beginSQL[t.Access] + "; SET LOCAL statement_timeout = 0; SET LOCAL search_path = " + lexicon.Quote(t.Home)
	if _, err := t.Batch(ctx, begin); err != nil {
		return err
	}
	if err := work(); err != nil {
		return err
	}
	_, err := t.Batch(ctx, "SET LOCAL search_path = DEFAULT; "+setupQuery(t.Database.settings, true))
	return err
}
