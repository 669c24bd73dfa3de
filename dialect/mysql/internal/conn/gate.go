package conn

import (
	"context"
	"sync"
	"time"

	"github.com/schemactl/schemactl/dialect/mysql/internal/syntax"
	"github.com/schemactl/schemactl/schema"
)

// drainTime is how long the transactions that have passed a gate get to end.
const drainTime = 60 * time.Millisecond

// closeGate keeps new transactions from a table, without locking it, until open is called.
//
// A statement that needs several tables locks them in the order of their names. A transaction that has a later one and wants
// an earlier one deadlocks with it, and the server fails the transaction. A parent is what most take first, so they are held back there
// by a request for its lock, which a second session keeps from being granted.
func (c *Conn) closeGate(ctx context.Context, table string) (open func(), err error) {
	reader, err := c.DB.Dial(ctx)
	if err != nil {
		return nil, err
	}
	asker, err := c.DB.Dial(ctx)
	if err != nil {
		reader.Release()
		return nil, err
	}
	asking, stop := context.WithCancel(ctx)
	var asked sync.WaitGroup
	open = sync.OnceFunc(func() {
		stop()
		asked.Wait()
		asker.Discard()
		reader.Discard()
	})
	if err := reader.Run(ctx, "START TRANSACTION", "SELECT 1 FROM "+syntax.Quote(table)+" LIMIT 0"); err != nil {
		open()
		return nil, err
	}
	asked.Go(func() { _ = asker.Run(asking, syntax.LockSQL([]schema.Name{{Name: table}})) }) // it is only ever stopped
	time.Sleep(drainTime)
	return open, nil
}
