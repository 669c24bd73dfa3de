package mysql

import (
	"context"
	"encoding/hex"
	"strconv"

	"golang.org/x/sync/errgroup"

	"github.com/schemactl/schemactl/dialect/internal/relational"
	"github.com/schemactl/schemactl/row"
	"github.com/schemactl/schemactl/schema"
)

// statementBytes keeps the server's parse of an INSERT within the processor's cache.
const statementBytes = 64 << 10

// Copy implements [relational.Session] with INSERT statements, which unlike LOAD
// DATA LOCAL need no setting and fail on a bad row. The next is written while the
// server runs one.
func (t *tx) Copy(ctx context.Context, into relational.Destination, rows row.Reader) (copied int64, err error) {
	statements := make(chan string, 4)
	group, failed := errgroup.WithContext(ctx)
	group.Go(func() error {
		for statement := range statements {
			if err := t.run(ctx, statement); err != nil {
				return err
			}
		}
		return nil
	})
	head := "INSERT INTO " + into.SQL + " " + columnList(into.Columns) + " VALUES "
	statement := []byte(head)
	send := func(end int) error {
		if end == len(head) {
			return nil
		}
		select {
		case statements <- string(statement[:end-1]):
			statement = append(statement[:len(head)], statement[end:]...)
			return nil
		case <-failed.Done():
			return context.Cause(failed)
		}
	}
	err = row.Each(rows, func(batch *row.Batch) error {
		for i := range batch.Len() {
			start := len(statement)
			if statement = appendRow(statement, into.Columns, batch.Row(i)); len(statement) > statementBytes {
				if err := send(start); err != nil {
					return err
				}
			}
		}
		copied += int64(batch.Len())
		return nil
	})
	if err == nil {
		err = send(len(statement))
	}
	close(statements)
	if failure := group.Wait(); failure != nil {
		return 0, failure
	}
	return copied, err
}

func appendRow(to []byte, columns []*schema.Column, values []row.Value) []byte {
	to = append(to, '(')
	for c, value := range values {
		if c > 0 {
			to = append(to, ',')
		}
		if value.Kind() == row.Bytes { // half the size of hexadecimal
			to = appendQuoted(append(to, "_binary"...), value.Text())
		} else {
			to = appendLiteral(to, columns[c], value)
		}
	}
	return append(to, "),"...)
}

func appendLiteral(to []byte, _ *schema.Column, value row.Value) []byte {
	switch value.Kind() {
	case row.Null:
		return append(to, "NULL"...)
	case row.Bool, row.Int:
		return strconv.AppendInt(to, value.Int(), 10)
	case row.Float:
		return strconv.AppendFloat(to, value.Float(), 'e', -1, 64)
	case row.Decimal:
		return value.Append(to)
	case row.Bytes:
		return append(hex.AppendEncode(append(to, "x'"...), []byte(value.Text())), '\'')
	case row.Instant: // the session is in UTC
		return append(row.NewTemporal(row.DateTime, value.Micros()).Append(append(to, '\'')), '\'')
	case row.Date, row.Time, row.DateTime:
		return append(value.Append(append(to, '\'')), '\'')
	default:
		return appendQuoted(to, value.String())
	}
}
