package sqlite

import (
	"context"
	"errors"

	"github.com/schemactl/schemactl/dialect"
)

// memoryStore lends its one connection, which is the database, to one
// transaction at a time. The channel is closed along with the database.
type memoryStore chan conn

func newMemoryStore(c conn) memoryStore {
	m := make(memoryStore, 1)
	m <- c
	return m
}

func (m memoryStore) begin(ctx context.Context, _ dialect.Access) (*transaction, error) {
	select {
	case <-ctx.Done():
		return nil, ctx.Err()
	case c, open := <-m:
		if !open {
			return nil, errors.New("the database is closed")
		}
		tx := &transaction{session: session{conn: c}}
		tx.commit = func(ctx context.Context) error { return c.run(context.WithoutCancel(ctx), "COMMIT") }
		tx.release = func() error {
			defer func() { m <- c }()
			// The savepoint gives ROLLBACK something to end, whether or not a commit
			// or an interrupt has ended the transaction.
			return c.run(context.Background(), "SAVEPOINT ending", "ROLLBACK", "PRAGMA legacy_alter_table = OFF")
		}
		if err := c.run(ctx, tuning, "BEGIN"); err != nil {
			return nil, errors.Join(err, tx.release())
		}
		return tx, nil
	}
}

func (m memoryStore) close() error {
	c, open := <-m
	if !open {
		return nil
	}
	close(m)
	return c.Close()
}
