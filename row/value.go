// Package row carries typed values in reusable batches: [Reader] and [Writer],
// strict conversion to a column's type, the place of each row for error
// messages, and a disk [Spool] for whatever needs a second pass.
package row

import (
	"encoding/hex"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/schemactl/schemactl/base/names"
)

// Kind is the sort of a [Value].
type Kind uint8

// The kinds of value. UUIDs, JSON, enums and intervals are Text.
const (
	Null Kind = iota
	Bool
	Int
	Float
	Decimal
	Text
	Bytes
	Date
	Time
	DateTime // a clock reading, with no zone
	Instant
	// Invalid is a cell that could not be read, such as #N/A. No type accepts
	// it, so it is reported in its place along with the other bad cells.
	Invalid
)

// Value is one cell. The zero value is NULL. Values are immutable, so they may
// be kept after their batch is reused, and comparable, so they can key a map.
type Value struct {
	text   string
	number int64
	kind   Kind
	scale  uint8
}

// NewBool returns a Bool.
func NewBool(b bool) Value {
	if b {
		return Value{kind: Bool, number: 1}
	}
	return Value{kind: Bool}
}

// NewInt returns an Int.
func NewInt(n int64) Value { return Value{kind: Int, number: n} }

// NewFloat returns a Float.
func NewFloat(f float64) Value { return Value{kind: Float, number: int64(math.Float64bits(f))} }

// NewText returns a Text.
func NewText(s string) Value { return Value{kind: Text, text: s} }

// NewBytes returns a Bytes that holds a copy of b.
func NewBytes(b []byte) Value { return Value{kind: Bytes, text: string(b)} }

// NewTemporal returns a Date, Time, DateTime or Instant from the microseconds
// since 1970-01-01 00:00 or, for a Time, since midnight.
func NewTemporal(kind Kind, micros int64) Value { return Value{kind: kind, number: micros} }

// NewInstant returns the Instant of t, to the microsecond.
func NewInstant(t time.Time) Value { return NewTemporal(Instant, t.UnixMicro()) }

// NewDateTime returns what the clock shows at t in its own zone.
func NewDateTime(t time.Time) Value {
	_, offset := t.Zone()
	return NewTemporal(DateTime, t.UnixMicro()+int64(offset)*microsPerSecond)
}

// NewInvalid returns a cell that shows text and cannot be used. The reason
// follows the quoted text in a message: "is a formula error".
func NewInvalid(text, reason string) Value {
	return Value{kind: Invalid, text: text + reason, number: int64(len(text))}
}

// asStored is a bit of a value's scale.
const asStored = 0x80

// AsStored marks a value that was read from the very column that it is headed
// for. [Converter.Convert], which must come before any other use, gives it back
// as it was, whether or not it fits the column's type.
func (v Value) AsStored() Value {
	if v.kind == Text || v.kind == Int || v.kind == Float || v.kind == Bytes {
		v.scale = asStored
	}
	return v
}

// Detached returns the value with text of its own, for one that outlives its batch by long.
func (v Value) Detached() Value {
	v.text = strings.Clone(v.text)
	return v
}

// Kind returns the sort of the value.
func (v Value) Kind() Kind { return v.kind }

// IsNull reports whether the value is NULL.
func (v Value) IsNull() bool { return v.kind == Null }

// Bool returns the value of a Bool.
func (v Value) Bool() bool { return v.number != 0 }

// Int returns the value of an Int, or 0 or 1 for a Bool.
func (v Value) Int() int64 { return v.number }

// Float returns the value of a Float, or the nearest to an Int or a Decimal.
func (v Value) Float() float64 {
	switch v.kind {
	case Float:
		return math.Float64frombits(uint64(v.number))
	case Decimal:
		return v.decimalFloat()
	default:
		return float64(v.number)
	}
}

// Text returns the contents of a Text or a Bytes.
func (v Value) Text() string { return v.text }

// Micros returns the microseconds of a Date, Time, DateTime or Instant, as
// [NewTemporal] takes them.
func (v Value) Micros() int64 { return v.number }

// Time returns a Date, Time, DateTime or Instant in UTC.
func (v Value) Time() time.Time { return time.UnixMicro(v.number).UTC() }

// String returns the canonical text, which converts back to the same value.
// NULL is empty, and bytes are hexadecimal after `\x`.
func (v Value) String() string {
	if v.kind == Text {
		return v.text
	}
	var buffer [40]byte
	return string(v.Append(buffer[:0]))
}

// Append appends what [Value.String] returns.
func (v Value) Append(to []byte) []byte {
	switch v.kind {
	case Null:
		return to
	case Bool:
		return strconv.AppendBool(to, v.Bool())
	case Int:
		return appendInt(to, v.number)
	case Float:
		return appendFloat(to, v.Float())
	case Decimal:
		return v.appendDecimal(to)
	case Bytes:
		return hex.AppendEncode(append(to, `\x`...), []byte(v.text))
	case Date, Time, DateTime, Instant:
		return v.appendTemporal(to)
	case Invalid:
		return append(to, v.text[:v.number]...)
	default:
		return append(to, v.text...)
	}
}

// Quoted is the value for a message: NULL, a number or quoted text, cut short if it is long.
func (v Value) Quoted() string {
	const most = 60
	if v.kind == Null {
		return "NULL"
	}
	text, rest := names.Cut(v.String(), most)
	if v.kind == Bool || v.kind == Int || v.kind == Float || v.kind == Decimal {
		return text + rest
	}
	return strconv.Quote(text) + rest
}

func appendFloat(to []byte, f float64) []byte {
	size := math.Abs(f)
	// No two numbers of 15 digits are the same double, so one that gives f back is its shortest form.
	if millionths := int64(min(size, 1e9)*1e6 + 0.5); size > 0 && size < 1e9 && float64(millionths)/1e6 == size {
		return appendMillionths(to, f < 0, millionths)
	}
	switch {
	case math.IsInf(f, 1):
		return append(to, "Infinity"...)
	case math.IsInf(f, -1):
		return append(to, "-Infinity"...)
	case size != 0 && (size < 1e-7 || size >= 1e21):
		return strconv.AppendFloat(to, f, 'e', -1, 64)
	default:
		return strconv.AppendFloat(to, f, 'f', -1, 64)
	}
}

func appendMillionths(to []byte, negative bool, millionths int64) []byte {
	if negative {
		to = append(to, '-')
	}
	return appendFraction(appendInt(to, millionths/1e6), millionths%1e6)
}
