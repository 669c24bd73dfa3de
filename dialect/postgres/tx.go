package postgres

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/schemactl/schemactl/dialect"
	"github.com/schemactl/schemactl/dialect/kit/relational"
	"github.com/schemactl/schemactl/dialect/kit/spell"
	"github.com/schemactl/schemactl/schema"
)

// tx is a transaction, or a savepoint in the caller's.
type tx struct {
	link
	db     *DB
	access dialect.Access
	done   bool
	sessionFacts
	// inspected is the schema in the snapshot of a transaction that only reads.
	inspected *schema.Schema
	// converted holds the types, of those that only the server can read, whose values come from another type.
	converted map[string]bool
	// applied holds the definitions that objects were given here.
	applied map[schema.ObjectID]string
	// created holds the tables that were made here.
	created map[schema.Name]bool
	// atCommit holds statements that a rollback would not take back.
	atCommit []string
	cursors  int
}

// Begin implements [dialect.Transactor].
func (db *DB) Begin(ctx context.Context, access dialect.Access) (dialect.Tx, error) {
	if db.caller != nil {
		return db.begin(ctx, link{db.caller.Conn().PgConn()}, access)
	}
	if conn := db.takeIdle(); conn != nil {
		// The server may have ended the connection while it was idle.
		if t, err := db.begin(ctx, link{conn}, access); err == nil || !conn.IsClosed() {
			return t, err
		}
	}
	conn, err := connect(ctx, db.config)
	if err != nil {
		return nil, err
	}
	return db.begin(ctx, link{conn}, access)
}

var beginSQL = map[dialect.Access]string{
	dialect.ReadOnly:  "BEGIN ISOLATION LEVEL REPEATABLE READ, READ ONLY",
	dialect.Scratch:   "BEGIN ISOLATION LEVEL REPEATABLE READ",
	dialect.ReadWrite: "BEGIN ISOLATION LEVEL READ COMMITTED",
}

func (db *DB) begin(ctx context.Context, l link, access dialect.Access) (dialect.Tx, error) {
	if err := checkVersion(l.conn); err != nil {
		return nil, err
	}
	start := beginSQL[access]
	if db.caller != nil {
		if l.conn.TxStatus() != 'T' {
			return nil, errors.New("the caller's transaction has ended or failed")
		}
		start = "SAVEPOINT schemactl"
	}
	t := &tx{
		link: l, db: db, access: access,
		converted: map[string]bool{}, applied: map[schema.ObjectID]string{}, created: map[schema.Name]bool{},
	}
	sets, err := l.script(ctx, start+"; "+setupQuery(db.settings, true))
	if err == nil {
		t.sessionFacts, err = readSetup(db.settings, l.conn, sets)
	}
	if err == nil && access == dialect.ReadWrite {
		err = t.lock(ctx)
	}
	if err != nil {
		return nil, errors.Join(err, t.Rollback())
	}
	return t, nil
}

// TimeZone implements [dialect.Zoned].
func (t *tx) TimeZone(context.Context) (string, error) { return spell.When(t.zone != utc, t.zone), nil }

func (t *tx) lock(ctx context.Context) error {
	forRun, forTables := t.patience.forRun, t.patience.forTables
	_, err := t.script(ctx, fmt.Sprintf("SET LOCAL lock_timeout = %s; SELECT pg_advisory_xact_lock(%d); SET LOCAL lock_timeout = %s",
		text(forRun), int64(runLock), text(forTables)))
	if codeOf(err) == lockNotAvailable {
		return &explained{"another run is still changing this database after " + forRun + "; try again when it has finished", []error{err}}
	}
	return err
}

// Commit implements [dialect.Tx].
func (t *tx) Commit(ctx context.Context) error {
	if t.done {
		return errors.New("the transaction has already ended")
	}
	if t.access != dialect.ReadWrite {
		return t.Rollback()
	}
	last := t.atCommit
	if t.db.caller != nil {
		for name, value := range t.earlier {
			last = append(last, fmt.Sprintf("SELECT set_config('%s', %s, true)", name, text(value)))
		}
		_, err := t.script(ctx, strings.Join(append(last, "RELEASE schemactl"), "; "))
		t.done = err == nil
		return err
	}
	// This also finds a transaction that has failed or lost its connection, whose
	// outcome is known.
	if _, err := t.script(ctx, strings.Join(append([]string{"SET CONSTRAINTS ALL IMMEDIATE"}, last...), "; ")); err != nil {
		return err
	}
	_, err := t.Exec(context.WithoutCancel(ctx), "COMMIT")
	if err != nil && t.conn.IsClosed() {
		err = fmt.Errorf("%w: %w", dialect.ErrUnknownOutcome, err)
	}
	t.done = true
	t.db.release(t.conn)
	return err
}

// Rollback implements [dialect.Tx].
func (t *tx) Rollback() error {
	if t.done {
		return nil
	}
	t.done = true
	ctx, cancel := context.WithTimeout(context.Background(), cleanupTimeout)
	defer cancel()
	if t.db.caller != nil {
		_, err := t.script(ctx, "ROLLBACK TO schemactl; RELEASE schemactl")
		return err
	}
	_, _ = t.script(ctx, "ROLLBACK") // if it fails, release disconnects, which rolls back too
	t.db.release(t.conn)
	return nil
}

// Apply implements [dialect.Backend].
func (t *tx) Apply(ctx context.Context, statement dialect.Statement) error {
	if statement.Guard != nil {
		return t.guard(ctx, statement)
	}
	if _, err := t.Exec(ctx, statement.SQL); err != nil {
		return err
	}
	for _, change := range statement.Changes {
		switch c := change.(type) {
		case schema.AddTable:
			t.created[c.Table.ID()] = true
		case schema.AddObject:
			t.applied[c.Object.ID()] = c.Object.Definition
		case schema.ModifyObject:
			t.applied[c.To.ID()] = c.To.Definition
		}
	}
	return nil
}

// guard runs the guard's own SQL where it can, because that takes the lock which
// keeps the rows as they were checked.
func (t *tx) guard(ctx context.Context, statement dialect.Statement) error {
	var failure error
	if t.access == dialect.ReadWrite {
		failure = t.attempt(ctx, true, func() error {
			_, err := t.Exec(ctx, statement.SQL)
			return err
		})
		if codeOf(failure) != raisedException {
			return failure
		}
	}
	if err := relational.CheckGuard(ctx, &session{tx: t}, statement); err != nil {
		return err
	}
	return failure
}
