package conn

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

// CallerStore works in savepoints of someone else's transaction.
type CallerStore struct{ Tx *sql.Tx }

func (CallerStore) Close() error { return nil }

func (s CallerStore) begin(ctx context.Context, _ dialect.Access) (*Tx, error) {
	c := Conn{callerLink{s.Tx}}
	tx := &Tx{Conn: c}
	var legacy, deferred bool
	err := c.Query(ctx, "SELECT foreign_keys, legacy_alter_table, defer_foreign_keys, file FROM pragma_foreign_keys, "+
		"pragma_legacy_alter_table, pragma_defer_foreign_keys, pragma_database_list WHERE name = 'main'", func(values []row.Value) error {
		tx.Enforced = values[0].Bool()
		legacy = values[1].Bool()
		deferred = values[2].Bool()
		tx.path = values[3].Text()
		return nil
	})
	if err != nil {
		return nil, err
	}
	if err := c.Run(ctx, "SAVEPOINT schemactl"); err != nil {
		return nil, err
	}
	undo := []string{"ROLLBACK TO schemactl"}
	tx.commit = func(context.Context) error {
		undo = nil
		return nil
	}
	tx.release = func() error {
		ctx := context.Background()
		// The settings are put back even if the savepoint has gone with the whole transaction.
		return errors.Join(c.Run(ctx, append(undo, "RELEASE schemactl")...), restoreSettings(ctx, c, legacy, deferred))
	}
	if err := c.Run(ctx, "PRAGMA legacy_alter_table = OFF"); err != nil {
		return nil, errors.Join(err, tx.release())
	}
	return tx, nil
}

func restoreSettings(ctx context.Context, c Conn, legacy, deferred bool) error {
	if err := c.Run(ctx, fmt.Sprint("PRAGMA legacy_alter_table = ", legacy)); err != nil {
		return err
	}
	now, err := c.QueryInt(ctx, "PRAGMA defer_foreign_keys")
	if err != nil || deferred || now == 0 {
		return err
	}
	// Turning this off makes SQLite forget the broken deferred keys that should stop the caller's commit. Going back to a savepoint
	// restores its count of them, and leaves the setting.
	return c.Run(ctx, "SAVEPOINT schemactl", "PRAGMA defer_foreign_keys = OFF", "ROLLBACK TO schemactl", "RELEASE schemactl")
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
