package mysql

import (
	"context"
	"crypto/sha256"
	"database/sql"
	"errors"
	"fmt"
	"time"

	"github.com/schemactl/schemactl/dialect"
	"github.com/schemactl/schemactl/schema"
)

// tx is one pinned session. With [dialect.ReadWrite] it is a transaction only
// from a Load until the next DDL statement or Commit.
type tx struct {
	planner
	*conn
	access dialect.Access
	// origin names the database in the place of a row.
	origin string
	// restore gives a caller's session its settings back. It is nil on our own.
	restore func() error

	locked, loading, ended bool
	// searchesStage is set while staged rows are looked up by key, not only read through.
	searchesStage bool
	// loaded holds the counters of the tables in the open load as they were
	// before it, and advances those that are to move once it has committed.
	loaded, advances map[string]int64
	// lockedTables are held through LOCK TABLES.
	lockedTables   []schema.Name
	enlargedBuffer bool
	// journals holds the journals that this transaction has read or written, by their memo tables.
	journals map[string]*journal
	// normalized is set once a comparison has had the chance to finish a stopped run.
	normalized bool
	// frozen is set on a source.
	frozen *frozen
	// seen is what the last Inspect learnt beside the schema.
	seen *inspection
}

// Begin implements [dialect.Transactor].
func (db *DB) Begin(ctx context.Context, access dialect.Access) (dialect.Tx, error) {
	t, err := db.begin(ctx, access)
	if err != nil {
		return nil, err
	}
	return t, nil
}

func (db *DB) begin(ctx context.Context, access dialect.Access) (*tx, error) {
	c, err := db.connect(ctx, db.pool)
	if err != nil {
		return nil, err
	}
	t := newTx(db.server, c, access)
	// READ COMMITTED lets a preview copy stored rows without locking them.
	isolation := "READ COMMITTED"
	if access == dialect.ReadOnly || db.server.logsStatements {
		isolation = "REPEATABLE READ"
	}
	if err = c.run(ctx, "SET SESSION TRANSACTION ISOLATION LEVEL "+isolation); err == nil {
		switch access {
		case dialect.ReadOnly:
			err = c.run(ctx, "START TRANSACTION WITH CONSISTENT SNAPSHOT, READ ONLY")
		case dialect.ReadWrite:
			err = t.lock(ctx, db.address.runTimeout)
		}
	}
	if err != nil {
		c.discard()
		return nil, err
	}
	return t, nil
}

func newTx(s server, c *conn, access dialect.Access) *tx {
	t := &tx{conn: c, access: access, origin: s.database, loaded: map[string]int64{}, advances: map[string]int64{}}
	t.journals = map[string]*journal{}
	c.hidden = map[string]string{}
	t.planner = planner{server: s, live: t}
	return t
}

// lockName is hashed, since it may have only 64 characters.
func (t *tx) lockName() string {
	return fmt.Sprintf("'schemactl:%.16x'", sha256.Sum256([]byte(t.database)))
}

func (t *tx) lock(ctx context.Context, timeout time.Duration) error {
	got, err := t.firstRow(ctx, fmt.Sprintf("SELECT GET_LOCK(%s, %s), IS_USED_LOCK(%[1]s)", t.lockName(), seconds(timeout)))
	switch {
	case err != nil:
		return err
	case got[0] == "1":
		t.locked = true
		return nil
	case ctx.Err() != nil:
		return context.Cause(ctx)
	default:
		return fmt.Errorf("timed out after %s waiting for the lock on %s, which another run holds (connection %s); "+
			"run again when it is done, or wait longer with lock-timeout=30m in the URL", timeout, t.database, got[1])
	}
}

func unknownIfLost(err error) error {
	if isLost(err) {
		return fmt.Errorf("%w: %w", dialect.ErrUnknownOutcome, err)
	}
	return err
}

// Commit implements [dialect.Tx].
func (t *tx) Commit(ctx context.Context) error {
	if t.ended {
		return sql.ErrTxDone
	}
	if t.isNested() {
		if err := t.run(ctx, "RELEASE "+savepoint); err != nil {
			return err
		}
		return t.end(nil)
	}
	if err := t.commitLoad(ctx); err != nil {
		return err
	}
	if err := t.publish(ctx); err != nil {
		return err
	}
	return t.Rollback()
}

// Rollback implements [dialect.Tx].
func (t *tx) Rollback() error {
	if t.ended {
		return nil
	}
	ctx := context.Background()
	if t.isNested() {
		return t.end(t.run(ctx, "ROLLBACK TO "+savepoint, "RELEASE "+savepoint))
	}
	t.frozen.release()
	err := errors.Join(t.lockTables(ctx, nil), t.rollBackLoad(ctx))
	if err == nil {
		// New tables that were not taken back have been reported as applied.
		err = t.publish(ctx)
		t.removeFinishedJournals(ctx)
	}
	if err == nil && t.enlargedBuffer {
		err = t.run(ctx, "SET innodb_ddl_buffer_size = DEFAULT")
	}
	return t.end(err)
}

func (t *tx) end(err error) error {
	t.ended = true
	if t.locked {
		err = errors.Join(err, t.run(context.Background(), "DO RELEASE_LOCK("+t.lockName()+")"))
	}
	switch {
	case t.isNested():
		return errors.Join(err, t.restore())
	case err != nil:
		t.discard() // the server then rolls back and unlocks, so nothing is left to report
	default:
		t.release()
	}
	return nil
}

// Inspect implements [dialect.Source] and [dialect.Backend].
func (t *tx) Inspect(ctx context.Context) (*schema.Schema, error) {
	if err := t.lockTables(ctx, nil); err != nil {
		return nil, err
	}
	seen, err := inspect(ctx, t, manyTables)
	if err != nil {
		return nil, err
	}
	if err := t.dropAbandoned(ctx, seen.abandoned); err != nil {
		return nil, err
	}
	t.seen = seen
	return seen.schema.Clone(), nil
}
