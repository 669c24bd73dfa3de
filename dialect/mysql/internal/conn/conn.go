// Package conn connects to a server. It holds the URL, a session with its settings and locks, the privileges, and the errors.
package conn

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"time"

	"golang.org/x/sync/errgroup"

	mysqldriver "github.com/go-sql-driver/mysql"

	"github.com/schemactl/schemactl/dialect"
	"github.com/schemactl/schemactl/dialect/kit/spell"
	"github.com/schemactl/schemactl/dialect/mysql/internal/syntax"
	"github.com/schemactl/schemactl/schema"
)

// runner is a [sql.Conn] or a [sql.Tx].
type runner interface {
	ExecContext(ctx context.Context, query string, args ...any) (sql.Result, error)
	QueryContext(ctx context.Context, query string, args ...any) (*sql.Rows, error)
	PrepareContext(ctx context.Context, query string) (*sql.Stmt, error)
}

// Conn is one session. Inside a caller's transaction it has only the runner.
type Conn struct {
	syntax.Server
	Runner runner
	pinned *sql.Conn
	DB     *Pool
	// Access is that of the transaction.
	Access dialect.Access
	// Online is set while others must not queue behind this session.
	Online bool
	// Gate, if set, names the table at which such a statement holds new transactions back while it asks for its locks.
	Gate string
	// hasTurn is set while the session holds the lock that runs take turns by.
	hasTurn bool
	// LockedTables are held through LOCK TABLES.
	LockedTables []schema.Name
	id           string
	// HiddenNames holds the name that each new table has until it is published.
	HiddenNames map[string]string
}

// explain adds what to do to the error of a statement, and calls new tables by the names that they will have.
func (c *Conn) explain(err error) error {
	var failure *mysqldriver.MySQLError
	if errors.As(err, &failure) {
		failure.Message = c.WithOwnNames(failure.Message)
	}
	return Explain(err)
}

// Interruptible runs a statement so that cancelling ctx stops it on the server
// and waits for its true outcome. The driver would only hang up, and leave an
// ALTER TABLE running.
func (c *Conn) Interruptible(ctx context.Context, do func(context.Context) error) error {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	asked := time.Now()
	err := c.killable(ctx, do)
	if err == nil && c.DB != nil {
		c.DB.noteAnswer(time.Since(asked))
	}
	return err
}

func (c *Conn) killable(ctx context.Context, do func(context.Context) error) error {
	if c.id == "" || ctx.Done() == nil {
		return c.explain(do(ctx))
	}
	running, hangUp := context.WithCancel(context.WithoutCancel(ctx))
	defer hangUp()
	killed := make(chan struct{})
	stop := context.AfterFunc(ctx, func() {
		defer close(killed)
		limited, cancel := context.WithTimeout(context.WithoutCancel(ctx), c.DB.Address.connectTimeout)
		defer cancel()
		if _, err := c.DB.db.ExecContext(limited, "KILL QUERY "+c.id); err != nil {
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
func (c *Conn) Exec(ctx context.Context, statement string) (written int64, err error) {
	err = c.Interruptible(ctx, func(ctx context.Context) error {
		result, err := c.Runner.ExecContext(ctx, statement)
		if err == nil {
			written, err = result.RowsAffected()
		}
		return err
	})
	return written, err
}

// Run runs the statements in order, and stops at the first error.
func (c *Conn) Run(ctx context.Context, statements ...string) error {
	for _, statement := range statements {
		if _, err := c.Exec(ctx, statement); err != nil {
			return err
		}
	}
	return nil
}

// Results hands the result of a query to read.
func (c *Conn) Results(ctx context.Context, query string, read func(*sql.Rows) error) error {
	return c.results(ctx, c.Runner, query, read)
}

func (c *Conn) results(ctx context.Context, through runner, query string, read func(*sql.Rows) error) error {
	return c.Interruptible(ctx, func(ctx context.Context) error {
		rows, err := through.QueryContext(ctx, query)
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

// Null is how a NULL comes out of [conn.eachRow]. No catalog text holds it.
const Null = "\x00NULL"

// EachRow reads a catalog query as text. The slice is reused.
func (c *Conn) EachRow(ctx context.Context, query string, each func([]string)) error {
	return c.Results(ctx, query, func(rows *sql.Rows) error { return scanText(rows, each) })
}

// Text is a catalog query for a [Conn.Batch], which is read as by [Conn.EachRow].
func Text(query string, each func([]string)) Batched {
	return Batched{SQL: query, Read: func(rows *sql.Rows) error { return scanText(rows, each) }}
}

func scanText(rows *sql.Rows, each func([]string)) error {
	columns, err := rows.Columns()
	if err != nil {
		return err
	}
	texts := make([]string, len(columns))
	targets := make([]any, len(columns))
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
		*cell = Null
	case []byte:
		if string(*cell) != string(v) {
			*cell = textCell(v)
		}
	default:
		*cell = textCell(fmt.Sprint(v))
	}
	return nil
}

// FirstRow reads a query that has one row.
func (c *Conn) FirstRow(ctx context.Context, query string) (first []string, err error) {
	if err = c.EachRow(ctx, query, func(row []string) { first = row }); err == nil && first == nil {
		err = fmt.Errorf("%s: %w", query, sql.ErrNoRows)
	}
	return first, err
}

// ShowAll runs SHOW statements, in few round trips where it can, and returns the row
// of each. That is nil for one that is denied or whose table is gone.
func (c *Conn) ShowAll(ctx context.Context, statements []string) ([][]string, error) {
	shown := make([][]string, len(statements))
	// The server takes a third of a millisecond for each, so many are shared with a second session.
	const mostAlone = 200
	if c.DB == nil || len(statements) <= mostAlone {
		return shown, c.show(ctx, statements, shown)
	}
	half := len(statements) / 2
	var second errgroup.Group
	second.Go(func() error {
		side, err := c.DB.Connect(ctx)
		if err != nil {
			return err
		}
		defer side.Release()
		return side.show(ctx, statements[half:], shown[half:])
	})
	err := c.show(ctx, statements[:half], shown[:half])
	return shown, cmp.Or(second.Wait(), err)
}

func (c *Conn) show(ctx context.Context, statements []string, shown [][]string) error {
	batch := make([]Batched, len(statements))
	for i, statement := range statements {
		batch[i] = Text(statement, func(row []string) { shown[i] = row })
		batch[i].OnlyValues = true
	}
	for len(batch) > 0 {
		done, err := c.Batch(ctx, batch)
		if !IsDenied(err) && !HasNumber(err, ErrNoSuchTable) {
			return err
		}
		batch = batch[done+1:]
	}
	return nil
}

// change sets session variables, and returns the function that sets them back.
func (c *Conn) change(ctx context.Context, settings ...syntax.Setting) (restore func() error, err error) {
	values, err := c.FirstRow(ctx, "SELECT "+spell.List(spell.Each(settings, func(s syntax.Setting) string { return "@@" + s.Name })))
	if err != nil {
		return nil, err
	}
	before := make([]syntax.Setting, len(settings))
	for i, value := range values {
		if value == Null {
			value = "NULL"
		} else if !syntax.IsDigits(value) {
			value = syntax.QuoteText(value)
		}
		before[i] = syntax.Setting{Name: settings[i].Name, Value: value}
	}
	restore = func() error { return c.Run(context.WithoutCancel(ctx), "SET "+syntax.Assignments(before)) }
	return restore, c.Run(ctx, "SET "+syntax.Assignments(settings))
}

// With runs do under other settings.
func (c *Conn) With(ctx context.Context, settings []syntax.Setting, do func() error) error {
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

// ResultNames returns the names of a query's columns, and reads no row.
func (c *Conn) ResultNames(ctx context.Context, query string) (names []string, err error) {
	err = c.Results(ctx, query+" LIMIT 0", func(rows *sql.Rows) (err error) {
		names, err = rows.Columns()
		return err
	})
	return names, err
}

// Borrow returns the session of a caller's transaction.
func Borrow(ctx context.Context, outer *sql.Tx) (_ *Conn, err error) {
	c := &Conn{Runner: outer}
	if c.Server, err = identify(ctx, c); err != nil {
		return nil, err
	}
	if c.Database == "" {
		return nil, errors.New("the transaction's connection has no current database")
	}
	return c, nil
}

// UseOwnSettings gives a borrowed session the settings that this engine relies on, and returns the function that sets them back.
func (c *Conn) UseOwnSettings(ctx context.Context) (restore func() error, err error) {
	text := []syntax.Setting{
		{Name: "character_set_client", Value: "utf8mb4"}, {Name: "character_set_results", Value: "utf8mb4"},
		{Name: "collation_connection", Value: c.Charsets["utf8mb4"].Collation},
	}
	return c.change(ctx, append(text, c.Settings(defaultLockTimeout)...)...)
}

// Savepoint marks where our work starts in a caller's transaction.
const Savepoint = "SAVEPOINT schemactl"

// IsNested reports whether the session is a caller's, inside its transaction.
func (c *Conn) IsNested() bool { return c.pinned == nil }
