package sqlite

import (
	"database/sql/driver"
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/schemactl/schemactl/row"
	"github.com/schemactl/schemactl/schema"
)

// toDriver returns the value as SQLite stores it. Dates and times are ISO text.
func toDriver(v row.Value) driver.Value {
	switch v.Kind() {
	case row.Null:
		return nil
	case row.Bool, row.Int:
		return v.Int()
	case row.Float:
		return v.Float()
	case row.Decimal:
		if whole, ok := wholeDecimal(v); ok {
			return whole
		}
		return v.Float()
	case row.Bytes:
		return append([]byte{}, v.Text()...) // never nil, which would be NULL
	default:
		return v.String()
	}
}

// wholeDecimal returns a decimal that a 64-bit integer holds.
func wholeDecimal(v row.Value) (int64, bool) {
	number, scale, short := v.Unscaled()
	if !short {
		whole, fraction, _ := strings.Cut(v.String(), ".")
		number, err := strconv.ParseInt(whole, 10, 64)
		return number, err == nil && strings.Trim(fraction, "0") == ""
	}
	for ; scale > 0 && number%10 == 0; scale-- {
		number /= 10
	}
	return number, scale == 0
}

func fromDriver(cell driver.Value) row.Value {
	switch v := cell.(type) {
	case int64:
		return row.NewInt(v)
	case float64:
		return row.NewFloat(v)
	case string:
		return row.NewText(v)
	case []byte:
		return row.NewBytes(v)
	case bool:
		return row.NewBool(v)
	case time.Time:
		// Only the samples in messages get here: rows are read through expressions,
		// which the driver leaves as they are.
		if v.Equal(v.Truncate(24 * time.Hour)) {
			return row.NewTemporal(row.Date, v.UnixMicro())
		}
		return row.NewDateTime(v)
	default:
		return row.Value{}
	}
}

// typed returns the function that gives a stored value the column's type, or
// nil if it has it already. A value changes only if writing it back would store
// the same again, so whatever does not fit the type passes as it is.
func typed(t schema.Type) func(row.Value) row.Value {
	switch kind := t.Kind; {
	case kind == schema.Boolean:
		return func(v row.Value) row.Value {
			if v.Kind() == row.Int && uint64(v.Int()) <= 1 {
				return row.NewBool(v.Bool())
			}
			return v
		}
	case kind == schema.Decimal:
		convert := row.To(t)
		return func(v row.Value) row.Value {
			if v.Kind() == row.Int || v.Kind() == row.Float {
				if decimal, err := convert(v); err == nil && (v.Kind() == row.Int || decimal.Float() == v.Float() && math.Abs(v.Float()) < 1<<53) {
					return decimal
				}
			}
			return v
		}
	case kind.IsTemporal():
		wanted := map[schema.Kind]row.Kind{schema.Date: row.Date, schema.Time: row.Time, schema.DateTime: row.DateTime, schema.DateTimeTZ: row.Instant}[kind]
		return func(v row.Value) row.Value {
			var buffer [40]byte
			if moment, ok := row.ParseTemporal(v.Text()); ok && v.Kind() == row.Text && moment.Kind() == wanted && string(moment.Append(buffer[:0])) == v.Text() {
				return moment
			}
			return v
		}
	default:
		return nil
	}
}

var (
	errNaN     = errors.New("cannot be stored: SQLite would make it NULL")
	errInexact = errors.New("has more digits than SQLite keeps of a number; store it in a text column")
)

// limit returns the converter that refuses what would not read back equal, or nil.
func limit(table *schema.Table, t schema.Type) row.Converter {
	kind, class := t.Kind, affinityOf(t)
	if isLooseAny(table, t) {
		class = numericAffinity
	}
	if class == textAffinity || kind.IsInteger() || kind.IsTemporal() || kind.IsBytes() || kind == schema.Boolean ||
		kind == schema.Decimal && t.Precision > 0 && t.Precision <= exactDigits {
		return nil
	}
	becomesNumber := fmt.Errorf("would be stored as a number, and not as typed, in a column declared %s; declare it TEXT", declaration(t))
	return func(v row.Value) (row.Value, error) {
		switch v.Kind() {
		case row.Float:
			if math.IsNaN(v.Float()) {
				return v, errNaN
			}
		case row.Decimal:
			if _, whole := wholeDecimal(v); !whole && !v.FitsFloat() {
				return v, errInexact
			}
		case row.Text:
			if class != noAffinity && changesAsNumber(v.Text()) {
				return v, becomesNumber
			}
		}
		return v, nil
	}
}

// changesAsNumber reports whether a numeric column would give other text back.
func changesAsNumber(text string) bool {
	trimmed := strings.Trim(text, " \t\n\v\f\r")
	if !numberPattern.MatchString(trimmed) {
		return false
	}
	number, ok := row.ParseDecimal(trimmed)
	return !ok || fromDriver(toDriver(number)).String() != text
}

// appendLiteral appends the value as SQL that stores the same as binding it.
func appendLiteral(to []byte, _ *schema.Column, v row.Value) []byte {
	switch stored := toDriver(v).(type) {
	case int64:
		return strconv.AppendInt(to, stored, 10)
	case float64:
		if math.IsInf(stored, 0) {
			return fmt.Appendf(to, "%.0fe999", math.Copysign(9, stored))
		}
		text := row.NewFloat(stored).String()
		if !strings.ContainsAny(text, ".e") {
			text += ".0"
		}
		return append(to, text...)
	case []byte:
		return fmt.Appendf(to, "X'%X'", stored)
	case string:
		return append(to, textLiteral(stored)...)
	default:
		return append(to, "NULL"...)
	}
}

// textLiteral spells out the text that the sqlite3 shell would not pass on whole.
func textLiteral(text string) string {
	if strings.ContainsAny(text, "\x00\r") || !utf8.ValidString(text) {
		return fmt.Sprintf("CAST(X'%X' AS TEXT)", text)
	}
	return quoteText(text)
}
