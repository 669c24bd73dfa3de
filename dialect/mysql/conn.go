package mysql

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"strings"

	mysqldriver "github.com/go-sql-driver/mysql"

	"github.com/schemactl/schemactl/dialect/kit/spell"
)

// runner is a [sql.Conn] or a [sql.Tx].
type runner interface {
	ExecContext(ctx context.Context, query string, args ...any) (sql.Result, error)
	QueryContext(ctx context.Context, query string, args ...any) (*sql.Rows, error)
	PrepareContext(ctx context.Context, query string) (*sql.Stmt, error)
}

// conn is one session. Inside a caller's transaction it has only the runner.
type conn struct {
	runner runner
	pinned *sql.Conn
	db     *DB
	id     string
	// hidden holds the name that each new table has until it is published.
	hidden map[string]string
}

// explain adds what to do to the error of a statement, and calls new tables by the names that they will have.
func (c *conn) explain(err error) error {
	var failure *mysqldriver.MySQLError
	if errors.As(err, &failure) && strings.Contains(failure.Message, hiddenPrefix) {
		for name, hidden := range c.hidden {
			failure.Message = strings.ReplaceAll(failure.Message, hidden, name)
		}
	}
	return explain(err)
}

// interruptible runs a statement so that cancelling ctx stops it on the server
// and waits for its true outcome. The driver would only hang up, and leave an
// ALTER TABLE running.
func (c *conn) interruptible(ctx context.Context, do func(context.Context) error) error {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	if c.id == "" || ctx.Done() == nil {
		return c.explain(do(ctx))
	}
	running, hangUp := context.WithCancel(context.WithoutCancel(ctx))
	defer hangUp()
	killed := make(chan struct{})
	stop := context.AfterFunc(ctx, func() {
		defer close(killed)
		limited, cancel := context.WithTimeout(context.WithoutCancel(ctx), c.db.address.connectTimeout)
		defer cancel()
		if _, err := c.db.batches.ExecContext(limited, "KILL QUERY "+c.id); err != nil {
			hangUp()
		}
	})
	err := do(running)
	if !stop() {
		<-killed // or it could hit the next statement
		if err != nil && running.Err() != nil {
			return fmt.Errorf("%w: %w", context.Cause(ctx), sql.ErrConnDone)
		} else if err != nil {
			return context.Cause(ctx)
		}
	}
	return c.explain(err)
}

// Exec implements [relational.Session].
func (c *conn) Exec(ctx context.Context, statement string) (written int64, err error) {
	err = c.interruptible(ctx, func(ctx context.Context) error {
		result, err := c.runner.ExecContext(ctx, statement)
		if err == nil {
			written, err = result.RowsAffected()
		}
		return err
	})
	return written, err
}

func (c *conn) run(ctx context.Context, statements ...string) error {
	for _, statement := range statements {
		if _, err := c.Exec(ctx, statement); err != nil {
			return err
		}
	}
	return nil
}

// results hands the result of a query to read.
func (c *conn) results(ctx context.Context, query string, read func(*sql.Rows) error) error {
	return c.interruptible(ctx, func(ctx context.Context) error {
		rows, err := c.runner.QueryContext(ctx, query)
		if err != nil {
			return err
		}
		defer rows.Close()
		if err := read(rows); err != nil {
			return err
		}
		return rows.Err()
	})
}

// null is how a NULL comes out of [conn.eachRow]. No catalog text holds it.
const null = "\x00NULL"

// eachRow reads a catalog query as text. The slice is reused.
func (c *conn) eachRow(ctx context.Context, query string, each func([]string)) error {
	return c.results(ctx, query, func(rows *sql.Rows) error { return scanText(rows, each) })
}

func scanText(rows *sql.Rows, each func([]string)) error {
	columns, err := rows.Columns()
	if err != nil {
		return err
	}
	texts, targets := make([]string, len(columns)), make([]any, len(columns))
	for i := range texts {
		targets[i] = (*textCell)(&texts[i])
	}
	for rows.Next() {
		if err := rows.Scan(targets...); err != nil {
			return err
		}
		each(texts)
	}
	return rows.Err()
}

type textCell string

// Scan keeps the last row's text if it is the same, as in a catalog it mostly is.
func (cell *textCell) Scan(value any) error {
	switch v := value.(type) {
	case nil:
		*cell = null
	case []byte:
		if string(*cell) != string(v) {
			*cell = textCell(v)
		}
	default:
		*cell = textCell(fmt.Sprint(v))
	}
	return nil
}

// firstRow reads a query that has one row.
func (c *conn) firstRow(ctx context.Context, query string) (first []string, err error) {
	if err = c.eachRow(ctx, query, func(row []string) { first = row }); err == nil && first == nil {
		err = fmt.Errorf("%s: %w", query, sql.ErrNoRows)
	}
	return first, err
}

// showAll runs SHOW statements, in one round trip where it can, and gives each
// the row of every one. It gives nil for one that is denied or whose table is gone.
func (c *conn) showAll(ctx context.Context, statements []string, each func(i int, row []string)) error {
	batch := 1
	if c.db != nil && len(statements) > 8 {
		side, err := c.db.connect(ctx, c.db.batches)
		if err != nil {
			return err
		}
		defer side.release()
		c, batch = side, 5000
	}
	for next := 0; next < len(statements); {
		err := c.results(ctx, strings.Join(statements[next:min(next+batch, len(statements))], ";"), func(rows *sql.Rows) error {
			for more := true; more; more = rows.NextResultSet() {
				if err := scanText(rows, func(row []string) { each(next, row) }); err != nil {
					return err
				}
				next++
			}
			return nil
		})
		if isDenied(err) || hasNumber(err, errNoSuchTable) {
			each(next, nil)
			next++
		} else if err != nil {
			return err
		}
	}
	return nil
}

// setting is a session variable with its value in SQL.
type setting struct{ name, value string }

func assignments(settings []setting) string {
	return spell.List(spell.Each(settings, func(s setting) string { return s.name + " = " + s.value }))
}

// change sets session variables, and returns the function that sets them back.
func (c *conn) change(ctx context.Context, settings ...setting) (restore func() error, err error) {
	values, err := c.firstRow(ctx, "SELECT "+spell.List(spell.Each(settings, func(s setting) string { return "@@" + s.name })))
	if err != nil {
		return nil, err
	}
	before := make([]setting, len(settings))
	for i, value := range values {
		if value == null {
			value = "NULL"
		} else if !isDigits(value) {
			value = quoteText(value)
		}
		before[i] = setting{settings[i].name, value}
	}
	restore = func() error { return c.run(context.WithoutCancel(ctx), "SET "+assignments(before)) }
	return restore, c.run(ctx, "SET "+assignments(settings))
}

// with runs do under other settings.
func (c *conn) with(ctx context.Context, settings []setting, do func() error) error {
	if len(settings) == 0 {
		return do()
	}
	restore, err := c.change(ctx, settings...)
	if err != nil {
		return err
	}
	err = do()
	restoreErr := restore()
	if err == nil {
		err = restoreErr
	}
	return err
}

// resultNames returns the names of a query's columns, and reads no row.
func (c *conn) resultNames(ctx context.Context, query string) (names []string, err error) {
	err = c.results(ctx, query+" LIMIT 0", func(rows *sql.Rows) (err error) {
		names, err = rows.Columns()
		return err
	})
	return names, err
}
