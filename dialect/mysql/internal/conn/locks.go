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
func (c *Conn) LockTables(ctx context.Context, tables []schema.Name) error {
	if slices.Equal(c.LockedTables, tables) {
		return nil
	}
	if c.LockedTables != nil {
		if err := c.Run(context.WithoutCancel(ctx), "UNLOCK TABLES"); err != nil {
			return err
		}
		c.LockedTables = nil
	}
	if len(tables) == 0 {
		return nil
	}
	err := c.RunDDL(ctx, syntax.LockSQL(tables))
	if IsDenied(err) {
		return fmt.Errorf("this change needs the LOCK TABLES privilege, to keep other sessions out while it is made: %w", err)
	}
	if err == nil {
		c.LockedTables = tables
	}
	return err
}

// lockName is hashed, since it may have only 64 characters.
func (c *Conn) lockName() string {
	return fmt.Sprintf("'schemactl:%.16x'", sha256.Sum256([]byte(c.Database)))
}

// Lock waits for the turn of this run.
func (c *Conn) Lock(ctx context.Context) error {
	timeout := defaultRunTimeout
	if c.DB != nil {
		timeout = c.DB.Address.runTimeout
	}
	got, err := c.FirstRow(ctx, fmt.Sprintf("SELECT GET_LOCK(%s, %s), IS_USED_LOCK(%[1]s)", c.lockName(), syntax.Seconds(timeout)))
	switch {
	case err != nil:
		return err
	case got[0] == "1":
		c.hasTurn = true
		return nil
	case ctx.Err() != nil:
		return context.Cause(ctx)
	default:
		return fmt.Errorf("timed out after %s waiting for the lock on %s, which another run holds (connection %s); "+
			"run again when it is done, or wait longer with lock-timeout=30m in the URL", timeout, c.Database, got[1])
	}
}

// Unlock lets the next run have its turn.
func (c *Conn) Unlock() error {
	if !c.hasTurn {
		return nil
	}
	c.hasTurn = false
	return c.Run(context.Background(), "DO RELEASE_LOCK("+c.lockName()+")")
}
