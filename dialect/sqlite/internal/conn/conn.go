package conn

import (
	"context"
	"database/sql/driver"
	"errors"
	"io"

	"modernc.org/sqlite"

	"github.com/schemactl/schemactl/dialect/sqlite/internal/syntax"
	"github.com/schemactl/schemactl/row"
)

// PrivateDatabase names a new temporary database.
const PrivateDatabase = "file:"

// Conn is one pinned connection. It is the driver's own, because database/sql
// adds a conversion and a lock to every value.
type Conn struct{ Link }

// Link is what is used of a driver's connection.
type Link interface {
	driver.ExecerContext
	driver.QueryerContext
	driver.ConnPrepareContext
	io.Closer
}

// Connect goes through the registered driver, so that a program's own functions
// and collations are known.
func Connect(dsn string) (Conn, error) {
	connector, err := sqlite.NewConnector(dsn)
	if err != nil {
		return Conn{}, err
	}
	opened, err := connector.Connect(context.Background())
	if err != nil {
		return Conn{}, explain(err)
	}
	return Conn{opened.(Link)}, nil
}

// Exec runs one statement and returns how many rows it wrote.
func (c Conn) Exec(ctx context.Context, sql string) (int64, error) {
	result, err := c.ExecContext(ctx, sql, nil)
	if err != nil || result == nil {
		return 0, explain(err)
	}
	return result.RowsAffected()
}

// Run runs the statements in order, until one fails.
func (c Conn) Run(ctx context.Context, statements ...string) error {
	for _, sql := range statements {
		if _, err := c.Exec(ctx, sql); err != nil {
			return err
		}
	}
	return nil
}

// Query calls each with every row. The slice is reused.
func (c Conn) Query(ctx context.Context, sql string, each func([]row.Value) error) (err error) {
	rows, err := c.open(ctx, sql)
	if err != nil {
		return err
	}
	defer rows.Close()
	values := make([]row.Value, len(rows.cells))
	for ctx.Err() == nil {
		if err := rows.Next(values); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		if err := each(values); err != nil {
			return err
		}
	}
	return ctx.Err()
}

// QueryInt returns the number that a query selects, or 0.
func (c Conn) QueryInt(ctx context.Context, sql string) (number int64, err error) {
	err = c.Query(ctx, sql, func(values []row.Value) error {
		number = values[0].Int()
		return nil
	})
	return number, err
}

// cursor reads values as they are stored: integers, floats, text and bytes.
type cursor struct {
	driver.Rows
	cells []driver.Value
}

func (c Conn) open(ctx context.Context, sql string) (cursor, error) {
	rows, err := c.QueryContext(ctx, sql, nil)
	if err != nil {
		return cursor{}, explain(err)
	}
	return cursor{rows, make([]driver.Value, len(rows.Columns()))}, nil
}

// RowSource gives the rows of a query. Next returns io.EOF after the last.
type RowSource interface {
	Next(values []row.Value) error
	io.Closer
}

// TypedRows is a [RowSource] that gives even the values of a column with a declared type as they are stored.
type TypedRows interface {
	// DeclaredTypes gives the type of each selected column, or "" for an expression.
	DeclaredTypes() []string
}

// Stream is for many rows, which its caller may stop reading but cannot interrupt.
func (c Conn) Stream(ctx context.Context, sql string) (RowSource, error) {
	statement, err := c.PrepareContext(ctx, sql)
	if err != nil {
		return nil, explain(err)
	}
	if fast := nativeOf(statement); fast != nil {
		return fast, nil
	}
	if err := statement.Close(); err != nil {
		return nil, err
	}
	return c.open(context.WithoutCancel(ctx), sql)
}

func (c cursor) Next(values []row.Value) error {
	if err := c.Rows.Next(c.cells); err != nil {
		return explain(err)
	}
	for i, cell := range c.cells {
		values[i] = syntax.FromDriver(cell)
	}
	return nil
}
