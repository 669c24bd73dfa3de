package mysql

import (
	"context"
	"database/sql"
	"fmt"
	"io"
	"strconv"
	"strings"
	"time"

	"github.com/schemactl/schemactl/dialect"
	"github.com/schemactl/schemactl/row"
	"github.com/schemactl/schemactl/schema"
)

// Rows implements [dialect.Source].
func (t *tx) Rows(ctx context.Context, want *schema.Schema) (*dialect.Contents, error) {
	if t.seen == nil {
		if _, err := t.Inspect(ctx); err != nil {
			return nil, err
		}
	}
	contents := &dialect.Contents{Tables: map[schema.Name]*dialect.Rows{}, Engine: schema.MySQL}
	stored := t.seen.schema.TablesByName()
	for i := range want.Tables {
		wanted := &want.Tables[i]
		table := stored[wanted.ID()]
		if table == nil {
			continue
		}
		rows := &dialect.Rows{}
		for _, column := range wanted.Columns {
			if column.Generated == "" && table.Column(column.Name) != nil {
				rows.Columns = append(rows.Columns, column.Name)
			}
		}
		rows.Open = func(ctx context.Context) (row.Reader, error) { return t.read(ctx, table, rows) }
		contents.Tables[table.ID()] = rows
	}
	return contents, t.eachRow(ctx, "SELECT table_name, table_rows, auto_increment FROM information_schema.tables WHERE "+t.here("table_schema"), func(facts []string) {
		if rows := contents.Tables[schema.Name{Name: facts[0]}]; rows != nil {
			rows.Size, rows.Counter = int64(atoi(facts[1])), handedOut(facts[2])
		}
	})
}

// read gives the rows in the order of their key, so that each pass is the same.
func (t *tx) read(ctx context.Context, table *schema.Table, rows *dialect.Rows) (row.Reader, error) {
	columns := each(rows.Columns, table.Column)
	selected := each(columns, func(column *schema.Column) string {
		switch {
		case column.Type.Kind == schema.SmallFloat: // as a float it would be sent with six digits
			return "CAST(" + quote(column.Name) + " AS DOUBLE)"
		case baseOf(column.Type) == "bit" || strings.HasSuffix(column.Type.Native, "zerofill"):
			return quote(column.Name) + " + 0"
		default:
			return quote(column.Name)
		}
	})
	if len(selected) == 0 {
		selected = []string{"1"}
	}
	query := "SELECT " + list(selected) + " FROM " + quote(table.Name)
	if table.PrimaryKeyNative == "" && table.PrimaryKey != nil {
		query += " ORDER BY " + list(each(table.PrimaryKey, quote))
	}
	result, err := t.runner.QueryContext(ctx, query)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", table.Name, explain(err))
	}
	r := &reader{origin: &row.Origin{File: t.origin, Sheet: table.Name}, width: len(columns), estimate: rows.Size}
	if r.scanner, err = newScanner(result, columns); err != nil {
		_ = result.Close() // the first error is the one to report
		return nil, err
	}
	return r, nil
}

type reader struct {
	*scanner
	origin         *row.Origin
	width          int
	line, estimate int64
}

func (r *reader) Read(batch *row.Batch) error {
	batch.Reset(r.width, r.origin)
	for !batch.Full() && r.rows.Next() {
		r.line++
		if err := r.scan(batch.Add(r.line)); err != nil {
			return err
		}
	}
	if err := r.rows.Err(); err != nil {
		return fmt.Errorf("%s: %w", r.origin.Sheet, explain(err))
	}
	if batch.Len() == 0 {
		return io.EOF
	}
	batch.Progress = float64(r.line) / float64(max(r.estimate, r.line))
	return nil
}

func (r *reader) Close() error { return r.rows.Close() }

// scanner turns the rows of a result into values.
type scanner struct {
	rows    *sql.Rows
	cells   []cell
	targets []any
}

// newScanner takes the columns that the result is of, if they are known.
func newScanner(rows *sql.Rows, columns []*schema.Column) (*scanner, error) {
	types, err := rows.ColumnTypes()
	s := &scanner{rows: rows, cells: make([]cell, len(types)), targets: make([]any, len(types))}
	for i, t := range types {
		s.targets[i] = &s.cells[i]
		switch name := t.DatabaseTypeName(); {
		case i < len(columns):
			s.cells[i].kind = columns[i].Type.Kind
		case name == "DECIMAL" || name == "UNSIGNED BIGINT":
			s.cells[i].kind = schema.Decimal
		case name == "DATE" || name == "DATETIME" || name == "TIME":
			s.cells[i].kind = schema.Kind(strings.ToLower(name))
		case name == "TIMESTAMP":
			s.cells[i].kind = schema.DateTimeTZ
		case name == "BIT" || name == "GEOMETRY" || strings.HasSuffix(name, "BLOB") || strings.HasSuffix(name, "BINARY"):
			s.cells[i].kind = schema.Blob
		}
	}
	return s, err
}

func (s *scanner) scan(into []row.Value) error {
	err := s.rows.Scan(s.targets...)
	for i := range into {
		into[i] = s.cells[i].value
	}
	return err
}

// cell takes a value from the driver without a copy in between.
type cell struct {
	kind  schema.Kind
	value row.Value
}

// Scan gives what no neutral type holds as it is, to be kept or refused by name:
// a boolean of 4 as an integer, and a zero date or a time of 100 hours as text.
func (c *cell) Scan(source any) error {
	switch v := source.(type) {
	case nil:
		c.value = row.Value{}
	case int64:
		if c.value = row.NewInt(v); c.kind == schema.Boolean && (v == 0 || v == 1) {
			c.value = row.NewBool(v == 1)
		}
	case float32:
		c.value = smallFloat(float64(v))
	case float64:
		if c.value = row.NewFloat(v); c.kind == schema.SmallFloat {
			c.value = smallFloat(v)
		}
	case []byte:
		c.value = c.parse(v)
	case time.Time: // a caller's connection may have parseTime
		layout := map[bool]string{true: time.DateOnly, false: time.DateTime + ".999999"}[c.kind == schema.Date]
		c.value = c.parse([]byte(strings.Replace(v.Format(layout), "0001-01-01", when(v.IsZero(), "0000-00-00")+when(!v.IsZero(), "0001-01-01"), 1)))
	case bool:
		c.value = row.NewBool(v)
	default:
		c.value = c.parse(fmt.Append(nil, v))
	}
	return nil
}

// smallFloat is the shortest number that gives a 32-bit float back.
func smallFloat(f float64) row.Value {
	short, _ := strconv.ParseFloat(strconv.FormatFloat(f, 'g', -1, 32), 64)
	return row.NewFloat(short)
}

func (c *cell) parse(bytes []byte) row.Value {
	if c.kind.IsBytes() {
		return row.NewBytes(bytes)
	}
	text := string(bytes)
	switch {
	case c.kind.IsNumber():
		if n, ok := row.ParseDecimal(text); ok {
			return n
		}
	case c.kind.IsTemporal():
		if moment, ok := row.ParseTemporal(text); ok && c.kind == schema.DateTimeTZ {
			return row.NewTemporal(row.Instant, moment.Micros())
		} else if ok {
			return moment
		}
	}
	return row.NewText(text)
}
