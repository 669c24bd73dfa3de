package conn

import (
	"context"

	"github.com/schemactl/schemactl/dialect"
	"github.com/schemactl/schemactl/dialect/postgres/internal/syntax"
)

// CanShare reports whether other connections can join the transaction's snapshot. They would not see
// what it has written, and a pooler may keep them waiting for the very session that it holds.
func (t *Tx) CanShare() bool { return t.Access == dialect.ReadOnly && !t.InCaller && !t.pooled }

// Join returns a transaction on a new connection, in the snapshot that pg_export_snapshot has named. [Disconnect] ends it.
func (t *Tx) Join(ctx context.Context, snapshot string) (*Tx, error) {
	conn, err := Connect(ctx, t.Database.config)
	if err != nil {
		return nil, err
	}
	joined := &Tx{Link: Link{Conn: conn}, sessionFacts: t.sessionFacts, Database: t.Database, Access: t.Access}
	begin := beginSQL[t.Access] + "; SET TRANSACTION SNAPSHOT " + syntax.Literal(snapshot)
	if _, err := joined.Batch(ctx, begin+"; "+setupQuery(t.Database.settings, true)); err != nil {
		Disconnect(conn)
		return nil, err
	}
	return joined, nil
}
