package mysql

import (
	"context"
	"database/sql"
	"errors"

	"github.com/schemactl/schemactl/dialect"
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

const savepoint = "SAVEPOINT schemactl"

// Begin implements [dialect.Transactor].
func (n *Nested) Begin(ctx context.Context, access dialect.Access) (dialect.Tx, error) {
	c := &conn{runner: n.outer}
	s, err := identify(ctx, c)
	if err != nil {
		return nil, err
	}
	if s.database == "" {
		return nil, errors.New("the transaction's connection has no current database")
	}
	t := newTx(s, c, access)
	text := []setting{{"character_set_client", "utf8mb4"}, {"character_set_results", "utf8mb4"}, {"collation_connection", s.charsets["utf8mb4"].collation}}
	if t.restore, err = c.change(ctx, append(text, s.settings(defaultLockTimeout)...)...); err != nil {
		return nil, err
	}
	if err := c.run(ctx, savepoint); err != nil {
		return nil, errors.Join(err, t.restore())
	}
	if access == dialect.ReadWrite {
		if err := t.lock(ctx, defaultRunTimeout); err != nil {
			return nil, errors.Join(err, t.Rollback())
		}
	}
	return t, nil
}

func (t *tx) isNested() bool { return t.restore != nil }

var errNestedDDL = errors.New("the schema has to change, and on MySQL that would commit the caller's transaction; " +
	"sync the schema first, outside the transaction")
