package rows

import (
	"context"

	"github.com/schemactl/schemactl/dialect/kit/relational"
	"github.com/schemactl/schemactl/dialect/mysql/internal/syntax"
	"github.com/schemactl/schemactl/row"
	"github.com/schemactl/schemactl/schema"
)

// literals is rows that are written out in one INSERT. That costs the server more than prepared
// statements do, but those take only so many values each, so it suits a server that is far away.
type literals struct {
	into relational.Destination
	text []byte
	// mostBytes bounds both the text before a row, and the row, which escapes may double.
	mostBytes int
	// prepared takes the chunk instead, if its first row is too long or has a blank enum.
	prepared *arguments
}

func (l *literals) add(values []row.Value) bool {
	if l.prepared.rows > 0 || sizeOf(values) > l.mostBytes || blanksIn(l.into.Columns, values) > 0 {
		return len(l.text) == 0 && l.prepared.add(values)
	}
	if len(l.text) >= l.mostBytes {
		return false
	}
	l.text = appendRow(l.text, l.into.Columns, values)
	return true
}

func (l *literals) isOneStatement() bool { return l.prepared.isOneStatement() }

func (l *literals) send(ctx context.Context, to *inserter) (int64, error) {
	if len(l.text) == 0 {
		return l.prepared.send(ctx, to)
	}
	insert := insertOf(l.into, l.text)
	l.text = l.text[:0]
	return to.conn.ExecValues(ctx, insert)
}

// appendRow appends a row in brackets, and a comma.
func appendRow(to []byte, columns []*schema.Column, values []row.Value) []byte {
	to = append(to, '(')
	for c, value := range values {
		if c > 0 {
			to = append(to, ',')
		}
		if value.IsNull() {
			to = append(to, "NULL"...)
		} else {
			to = syntax.AppendLiteral(to, columns[c], value)
		}
	}
	return append(to, "),"...)
}

// insertOf takes what appendRow has written.
func insertOf(into relational.Destination, rows []byte) string {
	return "INSERT INTO " + into.SQL + " " + columnList(into.Columns) + " VALUES " + string(rows[:len(rows)-1])
}
