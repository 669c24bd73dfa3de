package conn

import (
	"context"
	"database/sql/driver"
	"io"

	"github.com/schemactl/schemactl/dialect/sqlite/internal/syntax"
	"github.com/schemactl/schemactl/row"
)

// Insertion is a compiled INSERT.
type Insertion interface {
	// Insert returns how many rows the engine wrote, which a trigger can make fewer than it was given.
	Insert(values []row.Value) (int64, error)
	io.Closer
}

// PrepareInsert compiles an INSERT whose values are parameters.
func (c Conn) PrepareInsert(ctx context.Context, sql string) (Insertion, error) {
	statement, err := c.PrepareContext(ctx, sql)
	if err != nil {
		return nil, explain(err)
	}
	if fast := nativeOf(statement); fast != nil {
		return fast, nil
	}
	return driverInsertion{statement}, nil
}

type driverInsertion struct{ driver.Stmt }

func (d driverInsertion) Insert(values []row.Value) (int64, error) {
	args := make([]driver.NamedValue, len(values))
	for i, value := range values {
		args[i] = driver.NamedValue{Ordinal: i + 1, Value: syntax.ToDriver(value)}
	}
	// A context that can be cancelled would cost a goroutine each time.
	result, err := d.Stmt.(driver.StmtExecContext).ExecContext(context.Background(), args)
	if err != nil {
		return 0, explain(err)
	}
	return result.RowsAffected()
}
