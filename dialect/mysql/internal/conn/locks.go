package conn

import (
	"context"
	"crypto/sha256"
	"fmt"
	"slices"

	"github.com/schemactl/schemactl/dialect/mysql/internal/syntax"
	"github.com/schemactl/schemactl/schema"
)

// LockTables makes these the tables that the session has locked. If it has just those, it keeps its lock.
func (t *Conn) LockTables(ctx context.Context, tables []schema.Name) error {
	if slices.Equal(t.LockedTables, tables) {
		return nil
	}
	if t.LockedTables != nil {
		if err := t.Run(context.WithoutCancel(ctx), "UNLOCK TABLES"); err != nil {
			return err
		}
		t.LockedTables = nil
	}
	if len(tables) == 0 {
		return nil
	}
	err := t.Run(ctx, syntax.LockSQL(tables))
	if IsDenied(err) {
		return fmt.Errorf("this change needs the LOCK TABLES privilege, to keep other sessions out while it is made: %w", err)
	}
	if err == nil {
		t.LockedTables = tables
	}
	return err
}

// lockName is hashed, since it may have only 64 characters.
func (t *Conn) lockName() string {
	return fmt.Sprintf("'schemactl:%.16x'", sha256.Sum256([]byte(t.Database)))
}

// Lock waits for the turn of this run.
func (t *Conn) Lock(ctx context.Context) error {
	timeout := defaultRunTimeout
	if t.DB != nil {
		timeout = t.DB.Address.runTimeout
	}
	got, err := t.FirstRow(ctx, fmt.Sprintf("SELECT GET_LOCK(%s, %s), IS_USED_LOCK(%[1]s)", t.lockName(), syntax.Seconds(timeout)))
	switch {
	case err != nil:
		return err
	case got[0] == "1":
		t.hasTurn = true
		return nil
	case ctx.Err() != nil:
		return context.Cause(ctx)
	default:
		return fmt.Errorf("timed out after %s waiting for the lock on %s, which another run holds (connection %s); "+
			"run again when it is done, or wait longer with lock-timeout=30m in the URL", timeout, t.Database, got[1])
	}
}

// Unlock lets the next run have its turn.
func (t *Conn) Unlock() error {
	if !t.hasTurn {
		return nil
	}
	t.hasTurn = false
	return t.Run(context.Background(), "DO RELEASE_LOCK("+t.lockName()+")")
}
