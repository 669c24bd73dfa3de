package sqlite

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"fmt"
	"io"

	"github.com/schemactl/schemactl/dialect"
	"github.com/schemactl/schemactl/row"
)

// callerStore works in savepoints of someone else's transaction.
type callerStore struct{ tx *sql.Tx }

func (callerStore) close() error { return nil }

func (s callerStore) begin(ctx context.Context, _ dialect.Access) (*transaction, error) {
	c := conn{callerLink(s)}
	var enforced, legacy, deferred int64
	for pragma, setting := range map[string]*int64{"foreign_keys": &enforced, "legacy_alter_table": &legacy, "defer_foreign_keys": &deferred} {
		var err error
		if *setting, err = c.queryInt(ctx, "PRAGMA "+pragma); err != nil {
			return nil, err
		}
	}
	if err := c.run(ctx, "SAVEPOINT schemactl"); err != nil {
		return nil, err
	}
	tx := &transaction{session: session{conn: c}, enforced: enforced != 0}
	err := c.query(ctx, "SELECT file FROM pragma_database_list WHERE name = 'main'", func(values []row.Value) error {
		tx.path = values[0].Text()
		return nil
	})
	undo := []string{"ROLLBACK TO schemactl"}
	tx.commit = func(context.Context) error {
		undo = nil
		return nil
	}
	tx.release = func() error {
		return c.run(context.Background(), append(undo, "RELEASE schemactl",
			fmt.Sprint("PRAGMA legacy_alter_table = ", legacy), fmt.Sprint("PRAGMA defer_foreign_keys = ", deferred))...)
	}
	if err = errors.Join(err, c.run(ctx, "PRAGMA legacy_alter_table = OFF")); err != nil {
		return nil, errors.Join(err, tx.release())
	}
	return tx, nil
}

// callerLink gives a [sql.Tx] the shape of a driver's connection. It stops
// between statements and never within one: SQLite answers an interrupted write
// by rolling back the whole transaction.
type callerLink struct{ tx *sql.Tx }

func (l callerLink) ExecContext(ctx context.Context, query string, _ []driver.NamedValue) (driver.Result, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	return l.tx.ExecContext(context.WithoutCancel(ctx), query)
}

func (l callerLink) QueryContext(ctx context.Context, query string, _ []driver.NamedValue) (driver.Rows, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	rows, err := l.tx.QueryContext(context.WithoutCancel(ctx), query)
	if err != nil {
		return nil, err
	}
	columns, err := rows.Columns()
	if err != nil {
		return nil, errors.Join(err, rows.Close())
	}
	return callerRows{rows, columns}, nil
}

func (l callerLink) PrepareContext(ctx context.Context, query string) (driver.Stmt, error) {
	statement, err := l.tx.PrepareContext(ctx, query)
	return callerStatement{statement: statement}, err
}

func (callerLink) Close() error { return nil }

type callerRows struct {
	*sql.Rows
	columns []string
}

func (r callerRows) Columns() []string { return r.columns }

func (r callerRows) Next(cells []driver.Value) error {
	if !r.Rows.Next() {
		if err := r.Err(); err != nil {
			return err
		}
		return io.EOF
	}
	targets := make([]any, len(cells))
	for i := range cells {
		targets[i] = (*any)(&cells[i])
	}
	return r.Scan(targets...)
}

// callerStatement has the two methods that an insert calls.
type callerStatement struct {
	driver.Stmt
	statement *sql.Stmt
}

func (s callerStatement) ExecContext(ctx context.Context, named []driver.NamedValue) (driver.Result, error) {
	args := make([]any, len(named))
	for i := range named {
		args[i] = named[i].Value
	}
	return s.statement.ExecContext(ctx, args...)
}

func (s callerStatement) Close() error { return s.statement.Close() }
