package conn

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"strings"

	"github.com/schemactl/schemactl/dialect/mysql/internal/syntax"
)

// Our connections take several statements at once, which saves round trips. But text
// from a schema must never carry a second statement, so single checks all that is
// not sent as a batch.
type single struct{ *sql.Conn }

func (s single) ExecContext(ctx context.Context, query string, args ...any) (sql.Result, error) {
	if err := s.check(ctx, query); err != nil {
		return nil, err
	}
	return s.Conn.ExecContext(ctx, query, args...)
}

func (s single) QueryContext(ctx context.Context, query string, args ...any) (*sql.Rows, error) {
	if err := s.check(ctx, query); err != nil {
		return nil, err
	}
	return s.Conn.QueryContext(ctx, query, args...)
}

// check lets the server judge a semicolon. It prepares only one statement, and
// reads all of it before it says that this kind cannot be prepared.
func (s single) check(ctx context.Context, query string) error {
	if !strings.Contains(query, ";") {
		return nil
	}
	prepared, err := s.PrepareContext(ctx, query)
	if HasNumber(err, errCannotPrepare) {
		return nil
	} else if err != nil {
		return err
	}
	return prepared.Close()
}

// Batched is a statement among several that take one round trip.
type Batched struct {
	SQL string
	// Read takes the rows of a query. It is nil for any other statement.
	Read func(*sql.Rows) error
	// Done, if set, is told how many rows the statement wrote, once it has succeeded.
	Done func(written int64)
	// OnlyValues is set if any semicolon in SQL is in a value or a name that we have quoted.
	OnlyValues bool
}

// Batch runs statements in as few round trips as it can. It stops at the first that
// fails, and returns how many came before that.
func (c *Conn) Batch(ctx context.Context, statements []Batched) (done int, err error) {
	for err == nil && done < len(statements) {
		var more int
		if some := c.fitting(statements[done:]); len(some) > 0 {
			more, err = c.runTogether(ctx, some)
		} else if err = c.runAlone(ctx, statements[done]); err == nil {
			more = 1
		}
		done += more
	}
	return done, err
}

// ExecValues is [Conn.Exec] for a statement that is [Batched.OnlyValues], and so needs no check of its semicolons.
func (c *Conn) ExecValues(ctx context.Context, statement string) (written int64, err error) {
	_, err = c.Batch(ctx, []Batched{{SQL: statement, OnlyValues: true, Done: func(count int64) { written = count }}})
	return written, err
}

// countSQL follows each statement that gives no rows, since the driver skips such results.
const countSQL = "SELECT ROW_COUNT()"

// fitting returns the first statements, as many as can go in one packet.
func (c *Conn) fitting(statements []Batched) []Batched {
	room := c.MaxPacket / 2
	for i, statement := range statements {
		room -= len(statement.SQL) + len(countSQL) + len("\n;;")
		if room < 0 || c.IsNested() || !statement.OnlyValues && strings.Contains(statement.SQL, ";") {
			return statements[:i]
		}
	}
	return statements
}

func (c *Conn) runAlone(ctx context.Context, statement Batched) (err error) {
	var written int64
	if statement.Read != nil {
		err = c.Results(ctx, statement.SQL, statement.Read)
	} else {
		written, err = c.Exec(ctx, statement.SQL)
	}
	if err == nil && statement.Done != nil {
		statement.Done(written)
	}
	return err
}

func (c *Conn) runTogether(ctx context.Context, statements []Batched) (done int, err error) {
	texts := make([]string, len(statements))
	for i, statement := range statements {
		texts[i] = statement.SQL + "\n" // it may end in a comment
		if statement.Read == nil {
			texts[i] += ";" + countSQL
		}
	}
	err = c.results(ctx, c.pinned, strings.Join(texts, ";"), func(rows *sql.Rows) error {
		for more := true; more && done < len(statements); more = rows.NextResultSet() {
			if err := statements[done].take(rows); err != nil {
				return err
			}
			done++
		}
		return nil
	})
	if done == len(statements) {
		return done, nil // an interrupt that came too late to stop any is left to the next statement
	}
	return done, cmp.Or(err, errors.New("the server's answers ended early"))
}

// take reads the statement's result to its end.
func (b Batched) take(rows *sql.Rows) error {
	var written int64
	read := b.Read
	if read == nil {
		read = func(rows *sql.Rows) error {
			return scanText(rows, func(r []string) { written = int64(syntax.Atoi(r[0])) })
		}
	}
	if err := cmp.Or(read(rows), rows.Err()); err != nil {
		return err
	}
	if b.Done != nil {
		b.Done(written)
	}
	return nil
}
