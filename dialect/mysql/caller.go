package mysql

import (
	"context"
	"database/sql"
	"errors"

	"github.com/schemactl/schemactl/dialect"
	"github.com/schemactl/schemactl/dialect/mysql/internal/conn"
)

// Nested is a caller's transaction as a source and a backend.
type Nested struct {
	dialect.AutoCommit
	outer *sql.Tx
}

// InTx works inside the caller's transaction, through a savepoint, and never
// commits it. A change of schema is refused, since DDL would commit it. The
// session's settings are put back afterwards.
func InTx(outer *sql.Tx) *Nested {
	n := &Nested{outer: outer}
	n.AutoCommit = dialect.AutoCommit{Transactor: n}
	return n
}

// String names the backend in messages.
func (*Nested) String() string { return "the caller's MySQL transaction" }

// Begin implements [dialect.Transactor].
func (n *Nested) Begin(ctx context.Context, access dialect.Access) (dialect.Tx, error) {
	c, err := conn.Borrow(ctx, n.outer)
	if err != nil {
		return nil, err
	}
	if c.IsOld() && access != dialect.ReadOnly {
		return nil, errOldTarget
	}
	t := newTx(c, access)
	if t.restore, err = c.UseOwnSettings(ctx); err != nil {
		return nil, err
	}
	if err := c.Run(ctx, conn.Savepoint); err != nil {
		return nil, errors.Join(err, t.restore())
	}
	if access == dialect.ReadWrite {
		if err := c.Lock(ctx); err != nil {
			return nil, errors.Join(err, t.Rollback())
		}
	}
	return t, nil
}

var errNestedDDL = errors.New("the schema has to change, and on MySQL that would commit the caller's transaction; " +
	"sync the schema first, outside the transaction")
