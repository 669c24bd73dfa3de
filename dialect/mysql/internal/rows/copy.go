package rows

import (
	"context"
	"database/sql"
	"fmt"
	"math/bits"
	"strconv"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/schemactl/schemactl/dialect"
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
func (s *Session) Copy(ctx context.Context, into relational.Destination, rows row.Reader) (copied int64, err error) {
	const inFlight = 4
	filled := make(chan *arguments, inFlight)
	emptied := make(chan *arguments, inFlight)
	for range inFlight {
		emptied <- &arguments{}
	}
	inserter := inserter{conn: s.Conn, into: into, prepared: map[int]*sql.Stmt{}}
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
	mostRows := 1 << (bits.Len(uint(max(insertValues/max(len(into.Columns), 1), 1))) - 1)
	mostBytes := min(insertBytes, s.MaxPacket/2)
	next := <-emptied
	err = row.Each(rows, func(batch *row.Batch) error {
		for i := range batch.Len() {
			size := sizeOf(batch.Row(i))
			if next.rows == mostRows || next.rows > 0 && next.bytes+size > mostBytes {
				filled <- next
				select {
				case next = <-emptied:
					*next = arguments{values: next.values[:0], text: next.text[:0]}
				case <-failed.Done():
					return context.Cause(failed)
				}
			}
			next.bytes += size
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
	// blanks counts the enums that are blank, which they take only with a warning.
	blanks int
	// text holds the values that were formatted.
	text []byte
}

// sizeOf is about the bytes that a row takes in a packet, and no less.
func sizeOf(values []row.Value) (size int) {
	const others = 70 // the longest decimal
	for _, value := range values {
		if kind := value.Kind(); kind == row.Text || kind == row.Bytes {
			size += len(value.Text())
		}
	}
	return size + others*len(values)
}

func (a *arguments) textArgument(column *schema.Column, text string) any {
	switch {
	case text == "" && syntax.MayBeBlank(column):
		a.blanks++
	case syntax.IsVector(column.Type):
		packed, _ := syntax.PackVector(text) // a server has given it, or Limit has checked it
		return packed
	}
	return text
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
			argument = a.textArgument(columns[c], value.Text())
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

// insert leaves strict mode for rows with a blank enum, and then takes any other warning for an error.
func (in inserter) insert(ctx context.Context, a *arguments) error {
	if a.blanks == 0 {
		return in.send(ctx, a, func() error { return nil })
	}
	warnings := 0
	err := in.conn.With(ctx, []syntax.Setting{syntax.LaxMode()}, func() error {
		// A statement keeps some of the mode that it was prepared in.
		lax := inserter{conn: in.conn, into: in.into, prepared: map[int]*sql.Stmt{}}
		defer lax.close()
		return lax.send(ctx, a, func() error {
			count, err := in.conn.FirstRow(ctx, "SHOW COUNT(*) WARNINGS")
			if err == nil {
				warnings += syntax.Atoi(count[0])
			}
			return err
		})
	})
	if err == nil && warnings > a.blanks {
		return fmt.Errorf("%w: the server would change a value in the rows beside a blank enum", dialect.ErrRejected)
	}
	return err
}

// send inserts many rows in powers of two, so that there are few statements. It calls sent after each.
func (in inserter) send(ctx context.Context, a *arguments, sent func() error) error {
	values := a.values
	width := len(in.into.Columns)
	for left := a.rows; left > 0; {
		rows := left
		if len(in.prepared) > 1 && in.prepared[rows] == nil {
			rows = 1 << (bits.Len(uint(left)) - 1)
		}
		err := in.conn.Interruptible(ctx, func(ctx context.Context) (err error) {
			if in.prepared[rows] == nil {
				one := "(" + strings.TrimSuffix(strings.Repeat("?,", width), ",") + ")"
				insert := "INSERT INTO " + in.into.SQL + " " + columnList(in.into.Columns) +
					" VALUES " + one + strings.Repeat(","+one, rows-1)
				statement, err := in.conn.Runner.PrepareContext(ctx, insert)
				if err != nil {
					return err
				}
				in.prepared[rows] = statement
			}
			_, err = in.prepared[rows].ExecContext(ctx, values[:rows*width]...)
			return err
		})
		if err == nil {
			err = sent()
		}
		if err != nil {
			return err
		}
		values = values[rows*width:]
		left -= rows
	}
	return nil
}

func (in inserter) close() {
	for _, statement := range in.prepared {
		_ = statement.Close() // the server does not answer this
	}
}
