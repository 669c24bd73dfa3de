package rows

import (
	"context"
	"database/sql"
	"math/bits"
	"strconv"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/schemactl/schemactl/dialect/kit/relational"
	"github.com/schemactl/schemactl/dialect/mysql/internal/conn"
	"github.com/schemactl/schemactl/dialect/mysql/internal/syntax"
	"github.com/schemactl/schemactl/row"
	"github.com/schemactl/schemactl/schema"
)

// An INSERT has about this many values, or bytes. With fewer the round trips
// show, and with more the server's work no longer fits the processor's cache.
const (
	insertValues = 3 << 10
	insertBytes  = 1 << 20
)

// Copy implements [relational.Session] with prepared INSERT statements, which
// unlike LOAD DATA LOCAL need no setting and fail on a bad row. The next rows are
// read while the server takes the last.
func (t *Session) Copy(ctx context.Context, into relational.Destination, rows row.Reader) (copied int64, err error) {
	const inFlight = 4
	filled, emptied := make(chan *arguments, inFlight), make(chan *arguments, inFlight)
	for range inFlight {
		emptied <- &arguments{}
	}
	inserter := inserter{conn: t.Conn, into: into, prepared: map[int]*sql.Stmt{}}
	group, failed := errgroup.WithContext(ctx)
	group.Go(func() error {
		defer inserter.close()
		for next := range filled {
			if err := inserter.insert(ctx, next); err != nil {
				return err
			}
			emptied <- next
		}
		return nil
	})
	most, next := 1<<(bits.Len(uint(max(insertValues/max(len(into.Columns), 1), 1)))-1), <-emptied
	err = row.Each(rows, func(batch *row.Batch) error {
		for i := range batch.Len() {
			if next.rows == most || next.bytes >= insertBytes {
				filled <- next
				select {
				case next = <-emptied:
					*next = arguments{values: next.values[:0], text: next.text[:0]}
				case <-failed.Done():
					return context.Cause(failed)
				}
			}
			next.add(into.Columns, batch.Row(i))
		}
		copied += int64(batch.Len())
		return nil
	})
	if err == nil {
		filled <- next
	}
	close(filled)
	if failure := group.Wait(); failure != nil {
		return 0, failure
	}
	return copied, err
}

// arguments are some rows as the driver takes them.
type arguments struct {
	values      []any
	rows, bytes int
	// text holds the values that were formatted.
	text []byte
}

func (a *arguments) add(columns []*schema.Column, values []row.Value) {
	a.rows++
	for c, value := range values {
		var argument any
		switch kind := value.Kind(); {
		case kind == row.Null:
		case kind == row.Bool || kind == row.Int:
			argument = value.Int()
		case kind == row.Float:
			argument = value.Float()
		case kind == row.Text || kind == row.Bytes:
			argument, a.bytes = value.Text(), a.bytes+len(value.Text())
		case columns[c].Type.Kind == schema.BigInt: // as text, a bit field would take it for its bytes
			argument, _ = strconv.ParseUint(value.String(), 10, 64)
		default:
			start := len(a.text)
			a.text = syntax.Zoneless(value).Append(a.text)
			argument = a.text[start:]
		}
		a.values = append(a.values, argument)
	}
}

// inserter has a prepared statement for each number of rows that it has met.
type inserter struct {
	conn     *conn.Conn
	into     relational.Destination
	prepared map[int]*sql.Stmt
}

// insert sends many rows in powers of two, so that there are few statements.
func (in inserter) insert(ctx context.Context, a *arguments) error {
	values, width := a.values, len(in.into.Columns)
	for left := a.rows; left > 0; {
		rows := left
		if len(in.prepared) > 1 && in.prepared[rows] == nil {
			rows = 1 << (bits.Len(uint(left)) - 1)
		}
		err := in.conn.Interruptible(ctx, func(ctx context.Context) (err error) {
			if in.prepared[rows] == nil {
				one := "(" + strings.TrimSuffix(strings.Repeat("?,", width), ",") + ")"
				insert := "INSERT INTO " + in.into.SQL + " " + columnList(in.into.Columns) + " VALUES " + one + strings.Repeat(","+one, rows-1)
				statement, err := in.conn.Runner.PrepareContext(ctx, insert)
				if err != nil {
					return err
				}
				in.prepared[rows] = statement
			}
			_, err = in.prepared[rows].ExecContext(ctx, values[:rows*width]...)
			return err
		})
		if err != nil {
			return err
		}
		values, left = values[rows*width:], left-rows
	}
	return nil
}

func (in inserter) close() {
	for _, statement := range in.prepared {
		_ = statement.Close() // the server does not answer this
	}
}
