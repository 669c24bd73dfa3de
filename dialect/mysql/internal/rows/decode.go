package rows

import (
	"database/sql"
	"fmt"
	"strings"
	"time"

	"github.com/schemactl/schemactl/dialect/kit/spell"
	"github.com/schemactl/schemactl/dialect/mysql/internal/syntax"
	"github.com/schemactl/schemactl/row"
	"github.com/schemactl/schemactl/schema"
)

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
		s.cells[i].isVector = t.DatabaseTypeName() == "VECTOR" || i < len(columns) && syntax.IsVector(columns[i].Type)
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
		if column := s.cells[i].checked; column != "" && !into[i].IsNull() && strings.HasPrefix(into[i].Text(), string([]byte{notText})) {
			return fmt.Errorf("%s holds bytes that its character set has no characters for (%.40X); "+
				"mend the value, or change the column to varbinary and then to the character set that the bytes are "+
				"in", column, into[i].Text()[1:])
		}
	}
	return err
}

// cell takes a value from the driver without a copy in between.
type cell struct {
	kind  schema.Kind
	value row.Value
	// checked names the column, if it is selected with [textOrBytes].
	checked  string
	isVector bool
}

// Scan gives what no neutral type holds as it is, to be kept or refused by name:
// a boolean of 4 as an integer, and a zero date or a time of 100 hours as text.
func (c *cell) Scan(source any) error {
	switch v := source.(type) {
	case nil:
		c.value = row.Value{}
	case int64:
		c.value = row.NewInt(v)
		if c.kind == schema.Boolean && (v == 0 || v == 1) {
			c.value = row.NewBool(v == 1)
		}
	case float32:
		c.value = syntax.SmallFloat(float64(v))
	case float64:
		c.value = row.NewFloat(v)
		if c.kind == schema.SmallFloat {
			c.value = syntax.SmallFloat(v)
		}
	case []byte:
		c.value = c.parse(v)
	case time.Time: // a caller's connection may have parseTime
		text := v.Format(time.DateOnly + spell.When(c.kind != schema.Date, " 15:04:05.999999"))
		if v.IsZero() {
			text = strings.Replace(text, "0001-01-01", "0000-00-00", 1)
		}
		c.value = c.parse([]byte(text))
	case bool:
		c.value = row.NewBool(v)
	default:
		c.value = c.parse(fmt.Append(nil, v))
	}
	return nil
}

func (c *cell) parse(bytes []byte) row.Value {
	if c.isVector {
		return row.NewText(syntax.VectorText(bytes))
	}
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
