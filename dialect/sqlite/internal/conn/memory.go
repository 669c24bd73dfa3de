package conn

import (
	"context"
	"errors"

	"github.com/schemactl/schemactl/dialect"
)

// memoryStore lends its one connection, which is the database, to one
// transaction at a time. The channel is closed along with the database.
type memoryStore chan Conn

// NewMemoryStore returns the store of a throwaway database, and takes over its connection.
func NewMemoryStore(c Conn) Store {
	m := make(memoryStore, 1)
	m <- c
	return m
}

func (m memoryStore) begin(ctx context.Context, _ dialect.Access) (*Tx, error) {
	select {
	case <-ctx.Done():
		return nil, ctx.Err()
	case c, open := <-m:
		if !open {
			return nil, errors.New("the database is closed")
		}
		tx := &Tx{Conn: c, SharesConnection: true}
		tx.commit = func(ctx context.Context) error { return c.Run(context.WithoutCancel(ctx), "COMMIT") }
		tx.release = func() error {
			defer func() { m <- c }()
			// The savepoint gives ROLLBACK something to end, whether or not a commit
			// or an interrupt has ended the transaction.
			return c.Run(context.Background(), "SAVEPOINT ending", "ROLLBACK", "PRAGMA legacy_alter_table = OFF")
		}
		if err := c.Run(ctx, tuning, "BEGIN"); err != nil {
			return nil, errors.Join(err, tx.release())
		}
		return tx, nil
	}
}

func (m memoryStore) Close() error {
	c, open := <-m
	if !open {
		return nil
	}
	close(m)
	return c.Close()
}
