package conn

import (
	"context"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
)

// canceller asks the server to stop a statement when its context ends. Unlike the driver's
// handler it always lets the request finish: one that is cut short can crash PgBouncer 1.18.
type canceller struct {
	conn *pgconn.PgConn
	done chan struct{}
}

func (c *canceller) HandleCancel(context.Context) {
	deadline := time.Now().Add(CleanupTimeout / 2)
	_ = c.conn.Conn().SetDeadline(deadline) // it fails only if the connection is closed already
	c.done = make(chan struct{})
	go func() {
		defer close(c.done)
		ctx, cancel := context.WithDeadline(context.Background(), deadline)
		defer cancel()
		_ = c.conn.CancelRequest(ctx) // without it, the deadline ends the statement
		// The server's signal may still be on its way, and must not hit the next statement.
		time.Sleep(100 * time.Millisecond)
	}()
}

func (c *canceller) HandleUnwatchAfterCancel() {
	<-c.done
	_ = c.conn.Conn().SetDeadline(time.Time{})
}
