package rows

import (
	"context"
	"database/sql"
	"math"
	"math/bits"
	"slices"
	"strconv"
	"strings"

	"github.com/schemactl/schemactl/dialect/mysql/internal/conn"
	"github.com/schemactl/schemactl/dialect/mysql/internal/syntax"
	"github.com/schemactl/schemactl/row"
	"github.com/schemactl/schemactl/schema"
)

// A prepared INSERT has about this many values: with more, the server's work no longer fits the
// processor's cache. For a server that is far away it has as many as it can.
const (
	nearValues = 3 << 10
	farValues  = math.MaxUint16
	// chunkValues makes the wait for a commit short beside the work before it.
	chunkValues = 64 << 10
)

// arguments are rows for prepared INSERT statements, as the driver takes them.
type arguments struct {
	columns []*schema.Column
	// statementRows is how many rows a statement takes. mostRows and mostBytes bound the chunk.
	statementRows, mostRows, mostBytes int
	// isLogged is set for MySQL, which writes every argument out as text in case a log wants it.
	// A double then costs it less as text, and a date less as a number.
	isLogged bool

	values      []any
	rows, bytes int
	// blanks holds the position of the row of each enum that is blank.
	blanks []int
	// text holds the values that were formatted.
	text []byte
}

func newArguments(columns []*schema.Column, to *conn.Conn) *arguments {
	width := max(len(columns), 1)
	values := nearValues
	if to.IsFar() {
		values = farValues
	}
	a := &arguments{columns: columns, statementRows: max(values/width, 1), mostBytes: to.MaxPacket / 2, isLogged: to.Flavor == syntax.MySQL}
	a.mostRows = a.statementRows * (chunkValues / values)
	return a
}

func (a *arguments) isOneStatement() bool { return a.rows <= a.statementRows }

// otherBytes is the most that a value takes in a packet beside its text: the longest decimal.
const otherBytes = 70

// sizeOf is about the bytes that a row takes in a packet, and no less.
func sizeOf(values []row.Value) (size int) {
	for _, value := range values {
		if kind := value.Kind(); kind == row.Text || kind == row.Bytes {
			size += len(value.Text())
		}
	}
	return size + otherBytes*len(values)
}

// powerOfTwo is the greatest that is no more than n, and at least 1. With those as the sizes of statements, few are prepared.
func powerOfTwo(n int) int { return 1 << (bits.Len(uint(max(n, 1))) - 1) }

func (a *arguments) add(values []row.Value) bool {
	size := sizeOf(values)
	texts := a.bytes - otherBytes*len(a.values)
	if a.rows > 0 && (a.rows == a.mostRows || a.bytes+size > a.mostBytes || texts > chunkBytes) {
		return false
	}
	for range blanksIn(a.columns, values) {
		a.blanks = append(a.blanks, a.rows)
	}
	a.rows++
	a.bytes += size
	for c, value := range values {
		a.values = append(a.values, a.argument(a.columns[c], value))
	}
	return true
}

func (a *arguments) argument(column *schema.Column, value row.Value) any {
	switch kind := value.Kind(); {
	case kind == row.Null:
		return nil
	case kind == row.Bool || kind == row.Int:
		return value.Int()
	case kind == row.Float && (!a.isLogged || column.Type.Kind != schema.Float):
		return value.Float()
	case a.isLogged && (kind == row.Date || kind == row.DateTime || kind == row.Instant) && hasDigitForm(value):
		return digitForm(value)
	case syntax.IsVector(column.Type):
		packed, _ := syntax.PackVector(value.Text()) // a server has given it, or Limit has checked it
		return packed
	case kind == row.Text || kind == row.Bytes:
		return value.Text()
	case column.Type.Kind == schema.BigInt: // as text, a bit field would take it for its bytes
		number, _ := strconv.ParseUint(value.String(), 10, 64)
		return number
	default:
		start := len(a.text)
		a.text = syntax.Zoneless(value).Append(a.text)
		return a.text[start:]
	}
}

// hasDigitForm leaves out early years, whose shorter numbers the server would take for years of two digits.
func hasDigitForm(moment row.Value) bool {
	return moment.Micros()%1e6 == 0 && moment.Time().Year() >= 1000
}

// digitForm is the number YYYYMMDD or YYYYMMDDhhmmss.
func digitForm(moment row.Value) int64 {
	year, month, day := moment.Time().Date()
	date := int64(year*1e4 + int(month)*100 + day)
	if moment.Kind() == row.Date {
		return date
	}
	hour, minute, second := moment.Time().Clock()
	return date*1e6 + int64(hour*1e4+minute*100+second)
}

// send leaves strict mode for rows with a blank enum, and then takes any other warning for an error.
func (a *arguments) send(ctx context.Context, to *inserter) (written int64, err error) {
	defer func() {
		a.values = a.values[:0]
		a.text = a.text[:0]
		a.blanks = nil
		a.rows = 0
		a.bytes = 0
	}()
	if a.blanks == nil {
		return a.insert(ctx, to)
	}
	err = to.conn.With(ctx, []syntax.Setting{syntax.LaxMode()}, func() error {
		// A statement keeps some of the mode that it was prepared in.
		lax := &inserter{conn: to.conn, into: to.into, prepared: map[int]*sql.Stmt{}}
		defer lax.close()
		written, err = a.insert(ctx, lax)
		return err
	})
	return written, err
}

func (a *arguments) insert(ctx context.Context, to *inserter) (written int64, err error) {
	width := len(a.columns)
	for done := 0; done < a.rows; {
		rows := min(a.rows-done, a.statementRows)
		if len(to.prepared) > 1 && to.prepared[rows] == nil && rows < a.statementRows {
			rows = powerOfTwo(rows)
		}
		count, err := to.execute(ctx, rows, a.values[done*width:(done+rows)*width])
		if err == nil && a.blanks != nil {
			from, _ := slices.BinarySearch(a.blanks, done)
			until, _ := slices.BinarySearch(a.blanks, done+rows)
			err = to.checkWarnings(ctx, until-from)
		}
		if err != nil {
			return 0, err
		}
		written += count
		done += rows
	}
	return written, nil
}

func (in *inserter) execute(ctx context.Context, rows int, values []any) (written int64, err error) {
	err = in.conn.Interruptible(ctx, func(ctx context.Context) error {
		if in.prepared[rows] == nil {
			one := "(" + strings.TrimSuffix(strings.Repeat("?,", len(in.into.Columns)), ",") + ")"
			insert := "INSERT INTO " + in.into.SQL + " " + columnList(in.into.Columns) + " VALUES " + one
			statement, err := in.conn.Runner.PrepareContext(ctx, insert+strings.Repeat(","+one, rows-1))
			if err != nil {
				return err
			}
			in.prepared[rows] = statement
		}
		result, err := in.prepared[rows].ExecContext(ctx, values...)
		if err == nil {
			written, err = result.RowsAffected()
		}
		return err
	})
	return written, err
}
