package mysql

import (
	"context"
	"database/sql"
	"errors"
	"fmt"

	"github.com/schemactl/schemactl/dialect"
	"github.com/schemactl/schemactl/dialect/mysql/internal/conn"
	"github.com/schemactl/schemactl/dialect/mysql/internal/inspect"
	"github.com/schemactl/schemactl/dialect/mysql/internal/memo"
	"github.com/schemactl/schemactl/dialect/mysql/internal/normalize"
	"github.com/schemactl/schemactl/dialect/mysql/internal/online"
	"github.com/schemactl/schemactl/dialect/mysql/internal/plan"
	"github.com/schemactl/schemactl/dialect/mysql/internal/rows"
	"github.com/schemactl/schemactl/schema"
)

// tx is one pinned session. With [dialect.ReadWrite] it is a transaction only
// from a Load until the next DDL statement or Commit.
type tx struct {
	planner
	conn *conn.Conn
	// loader writes rows, and source reads them.
	loader   *rows.Session
	source   *rows.Source
	journals *memo.Store
	// seen is what the last Inspect found.
	seen *inspect.Result
	// restore gives a caller's session its settings back. It is nil on our own.
	restore        func() error
	enlargedBuffer bool
	ended          bool
}

// Begin implements [dialect.Transactor].
func (db *DB) Begin(ctx context.Context, access dialect.Access) (dialect.Tx, error) {
	t, err := begin(ctx, db.pools, access)
	if err != nil {
		return nil, err
	}
	return t, nil
}

func begin(ctx context.Context, db *conn.Pool, access dialect.Access) (*tx, error) {
	if db.Server.IsOld() && access != dialect.ReadOnly {
		return nil, errOldTarget
	}
	c, err := db.Connect(ctx)
	if err != nil {
		return nil, err
	}
	// READ COMMITTED lets a preview copy stored rows without locking them.
	isolation := "READ COMMITTED"
	if access == dialect.ReadOnly || c.LogsStatements {
		isolation = "REPEATABLE READ"
	}
	if err = c.Run(ctx, "SET SESSION TRANSACTION ISOLATION LEVEL "+isolation); err == nil {
		switch access {
		case dialect.ReadOnly:
			err = c.Run(ctx, "START TRANSACTION WITH CONSISTENT SNAPSHOT, READ ONLY")
		case dialect.ReadWrite:
			err = c.Lock(ctx)
		}
	}
	if err != nil {
		c.Discard()
		return nil, err
	}
	return newTx(c, access), nil
}

func newTx(c *conn.Conn, access dialect.Access) *tx {
	c.Access = access
	c.HiddenNames = map[string]string{}
	return &tx{planner: newPlanner(c.Server), conn: c, loader: rows.NewSession(c), source: rows.NewSource(c), journals: memo.NewStore(c)}
}

// Normalize implements [dialect.Planner].
func (t *tx) Normalize(ctx context.Context, desired, current *schema.Schema) (schema.Notes, error) {
	if t.server.IsOld() {
		return nil, errOldTarget
	}
	if err := t.journals.Recall(ctx, desired, current); err != nil {
		return nil, err
	}
	return normalize.Schema(ctx, t.server, t.conn, t.seen, desired, current)
}

// Plan implements [dialect.Planner].
func (t *tx) Plan(ctx context.Context, m *dialect.Migration) ([]dialect.Statement, error) {
	live := &plan.Live{Conn: t.conn, Journals: t.journals.ByTable}
	if t.seen != nil {
		live.Definers = t.seen.Definers
		live.Grants = t.seen.Grants
	}
	return plan.Statements(ctx, t.server, live, m)
}

// Rows implements [dialect.Source].
func (t *tx) Rows(ctx context.Context, want *schema.Schema) (*dialect.Contents, error) {
	if len(want.Tables) == 0 {
		return t.source.Rows(ctx, want, want)
	}
	if t.seen == nil {
		if _, err := t.Inspect(ctx); err != nil {
			return nil, err
		}
	}
	return t.source.Rows(ctx, t.seen.Schema, want)
}

// LockSnapshot implements [dialect.SnapshotLocker].
func (t *tx) LockSnapshot(ctx context.Context) error { return t.source.LockSnapshot(ctx) }

// Load implements [dialect.Backend]. If it fails, it has taken its rows back.
func (t *tx) Load(ctx context.Context, load *dialect.Load) ([]dialect.Counts, error) {
	if t.conn.Access != dialect.ReadWrite {
		return nil, errReadOnly
	}
	if err := t.beforeLoad(ctx, load); err != nil {
		return nil, err
	}
	return t.loader.Load(ctx, load)
}

var (
	errReadOnly  = errors.New("the transaction may not write")
	errOldTarget = errors.New("a MySQL before 8.0.19 can only be a source; upgrade it to have it as a target")
)

// Preview implements [dialect.Previewer].
func (t *tx) Preview(ctx context.Context, m *dialect.Migration, load *dialect.Load) ([]dialect.Counts, error) {
	if t.conn.IsNested() && t.conn.Access == dialect.ReadWrite && len(m.Changes) > 0 {
		return nil, errNestedDDL
	}
	return t.loader.Preview(ctx, m, load)
}

// Identity implements [dialect.Identifier].
func (t *tx) Identity(ctx context.Context) ([]string, error) { return t.conn.Identity(ctx) }

// TimeZone implements [dialect.Zoned].
func (t *tx) TimeZone(context.Context) (string, error) { return t.server.TimeZone, nil }

// Commit implements [dialect.Tx].
func (t *tx) Commit(ctx context.Context) error {
	if t.ended {
		return sql.ErrTxDone
	}
	if t.conn.IsNested() {
		if err := t.conn.Run(ctx, "RELEASE "+conn.Savepoint); err != nil {
			return err
		}
		return t.end(nil)
	}
	if err := t.loader.CommitLoad(ctx); err != nil {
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
	if t.conn.IsNested() {
		return t.end(t.conn.Run(ctx, "ROLLBACK TO "+conn.Savepoint, "RELEASE "+conn.Savepoint))
	}
	t.source.UnlockSnapshot()
	err := errors.Join(t.conn.LockTables(ctx, nil), t.loader.RollBackLoad(ctx))
	if err == nil {
		// New tables that were not taken back have been reported as applied.
		err = t.publish(ctx)
		t.journals.RemoveFinished(ctx)
	}
	if err == nil && t.enlargedBuffer {
		err = t.conn.Run(ctx, "SET innodb_ddl_buffer_size = DEFAULT")
	}
	return t.end(err)
}

func (t *tx) end(err error) error {
	t.ended = true
	err = errors.Join(err, t.conn.Unlock())
	switch {
	case t.conn.IsNested():
		return errors.Join(err, t.restore())
	case err != nil:
		t.conn.Discard() // the server then rolls back and unlocks, so nothing is left to report
	default:
		t.conn.Release()
	}
	return nil
}

// Inspect implements [dialect.Source] and [dialect.Backend].
func (t *tx) Inspect(ctx context.Context) (*schema.Schema, error) {
	if err := t.conn.LockTables(ctx, nil); err != nil {
		return nil, err
	}
	seen, err := inspect.Read(ctx, t.conn, t.source.Snapshot())
	if err != nil {
		return nil, err
	}
	if online.IsUnfinished(seen) && t.conn.Access == dialect.ReadWrite && !t.conn.IsNested() && !t.loader.Loading {
		t.conn.Online = true // the table is in use
		if err := online.CleanUp(ctx, t.conn); err != nil {
			return nil, fmt.Errorf("remove what a stopped online change has left: %w", err)
		}
		if seen, err = inspect.Read(ctx, t.conn, nil); err != nil {
			return nil, err
		}
	}
	if err := t.dropAbandoned(ctx, seen); err != nil {
		return nil, err
	}
	t.seen = seen
	if dialect.IsForSchemaOnly(ctx) {
		return seen.Schema, nil
	}
	return seen.Schema.Clone(), nil
}
