package sqlite

import (
	"context"
	"database/sql/driver"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"

	"modernc.org/sqlite"
	engine "modernc.org/sqlite/lib"

	"github.com/schemactl/schemactl/dialect"
	"github.com/schemactl/schemactl/row"
)

// privateDatabase names a new temporary database.
const privateDatabase = "file:"

// conn is one pinned connection. It is the driver's own, because database/sql
// adds a conversion and a lock to every value.
type conn struct{ link }

type link interface {
	driver.ExecerContext
	driver.QueryerContext
	driver.ConnPrepareContext
	io.Closer
}

// connect goes through the registered driver, so that a program's own functions
// and collations are known.
func connect(dsn string) (conn, error) {
	connector, err := sqlite.NewConnector(dsn)
	if err != nil {
		return conn{}, err
	}
	opened, err := connector.Connect(context.Background())
	if err != nil {
		return conn{}, explain(err)
	}
	return conn{opened.(link)}, nil
}

// exec runs one statement and returns how many rows it wrote.
func (c conn) exec(ctx context.Context, sql string) (int64, error) {
	result, err := c.ExecContext(ctx, sql, nil)
	if err != nil || result == nil {
		return 0, explain(err)
	}
	return result.RowsAffected()
}

func (c conn) run(ctx context.Context, statements ...string) error {
	for _, sql := range statements {
		if _, err := c.exec(ctx, sql); err != nil {
			return err
		}
	}
	return nil
}

// query calls each with every row. The slice is reused.
func (c conn) query(ctx context.Context, sql string, each func([]row.Value) error) (err error) {
	rows, err := c.open(ctx, sql)
	if err != nil {
		return err
	}
	defer rows.Close()
	values := make([]row.Value, len(rows.cells))
	for ctx.Err() == nil {
		if err := rows.next(values); errors.Is(err, io.EOF) {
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

// queryInt returns the number that a query selects, or 0.
func (c conn) queryInt(ctx context.Context, sql string) (number int64, err error) {
	err = c.query(ctx, sql, func(values []row.Value) error {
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

func (c conn) open(ctx context.Context, sql string) (cursor, error) {
	rows, err := c.QueryContext(ctx, sql, nil)
	if err != nil {
		return cursor{}, explain(err)
	}
	return cursor{rows, make([]driver.Value, len(rows.Columns()))}, nil
}

type rowSource interface {
	next(values []row.Value) error
	io.Closer
}

// stream is for many rows, which its caller may stop reading but cannot interrupt.
func (c conn) stream(ctx context.Context, sql string) (rowSource, error) {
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

func (c cursor) next(values []row.Value) error {
	if err := c.Next(c.cells); err != nil {
		return explain(err)
	}
	for i, cell := range c.cells {
		values[i] = fromDriver(cell)
	}
	return nil
}

// engineError is an error of the engine, without the driver's decoration.
type engineError struct {
	message string
	cause   error
}

func (e engineError) Error() string { return e.message }
func (e engineError) Unwrap() error { return e.cause }

var (
	decoration = regexp.MustCompile(`^(SQL logic error|constraint failed): | \(\d+\)( \(SQLITE_BUSY\))?$`)
	assertion  = regexp.MustCompile(`(?s)'` + assertionMark + `(.*)'`)
)

// explain rewords an error of the driver.
func explain(err error) error {
	var cause *sqlite.Error
	if !errors.As(err, &cause) {
		return err
	}
	return reword(cause.Code(), decoration.ReplaceAllString(cause.Error(), ""), cause)
}

// reword also marks the failures that rows may explain.
func reword(code int, message string, cause error) error {
	if found := assertion.FindStringSubmatch(message); found != nil {
		message = strings.ReplaceAll(found[1], "''", "'")
	}
	switch code & 0xff {
	case engine.SQLITE_CONSTRAINT, engine.SQLITE_MISMATCH:
		return fmt.Errorf("%w: %w", dialect.ErrRejected, engineError{message, cause})
	case engine.SQLITE_BUSY:
		message = "the database is locked by another program; try again when that has finished"
	case engine.SQLITE_NOTADB:
		message = "the file is not a SQLite database, or is encrypted"
	}
	return engineError{message, cause}
}

// cannotWrite reports whether the engine failed for want of the right to write.
func cannotWrite(err error) bool {
	cause, ok := errors.AsType[*sqlite.Error](err)
	return ok && (cause.Code()&0xff == engine.SQLITE_CANTOPEN || cause.Code()&0xff == engine.SQLITE_READONLY)
}

var missingPart = regexp.MustCompile(`no such (module|collation sequence|function)|unknown function|no query solution`)

// withAdvice gives the way on from the failure of a table that needs a part of its own application.
func withAdvice(err error) error {
	if _, ok := errors.AsType[engineError](err); !ok || !missingPart.MatchString(err.Error()) {
		return err
	}
	return fmt.Errorf("%w; the built-in SQLite lacks what the table needs, so leave it out with --exclude, "+
		"or write the SQL with export or diff and run that where it is known", err)
}
