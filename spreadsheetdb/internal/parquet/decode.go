package parquet

import (
	"encoding/binary"
	"fmt"
	"math"
	"slices"
	"strconv"
	"time"
	"unicode/utf8"

	"github.com/parquet-go/parquet-go"
	logical "github.com/parquet-go/parquet-go/format"

	"github.com/schemactl/schemactl/row"
	"github.com/schemactl/schemactl/schema"
	"github.com/schemactl/schemactl/spreadsheetdb/internal/grid"
)

// column is a field of a file's schema, at any depth.
type column struct {
	name  string
	field *parquet.Column
	typ   schema.Type
	// decode is set for a leaf, and children for a group.
	decode   decoder
	children []column
	// leaves counts the leaves at or below it.
	leaves int
	// nested is set unless a row has just one value for it.
	nested bool
}

// decoder reads a value that is not NULL. It takes a pointer, since copying the value takes longer than reading it.
type decoder func(*parquet.Value) row.Value

func columnOf(field *parquet.Column, h hints) column {
	c := column{name: field.Name(), field: field}
	if field.Leaf() {
		c.leaves = 1
		c.typ, c.decode = leafType(field.Type())
	}
	for _, child := range field.Columns() {
		c.children = append(c.children, columnOf(child, hints{}))
		c.leaves += c.children[len(c.children)-1].leaves
	}
	c.nested = c.decode == nil || field.Repeated()
	decode := c.decode
	switch {
	case c.nested:
		c.typ = schema.Type{Kind: schema.JSON}
	case slices.Contains(h.Mixed, c.name):
		c.typ = schema.Type{Kind: schema.Other}
		c.decode = func(v *parquet.Value) row.Value { return grid.ReadUntyped(grid.Unescape(decode(v).Text())) }
	case slices.Contains(h.Padded, c.name):
		c.typ = schema.Type{Kind: schema.Decimal}
		c.decode = func(v *parquet.Value) row.Value { return withoutPadding(decode(v)) }
	}
	return c
}

// flatCell gives the value of a column that is not nested.
func (c *column) flatCell(v *parquet.Value) row.Value {
	if v.IsNull() {
		return row.Value{}
	}
	return c.decode(v)
}

func annotationOf(t parquet.Type) logical.LogicalTypeValue {
	if annotation := t.LogicalType(); annotation != nil {
		return annotation.Value
	}
	return nil
}

func leafType(t parquet.Type) (schema.Type, decoder) {
	of := func(kind schema.Kind) schema.Type { return schema.Type{Kind: kind} }
	switch a := annotationOf(t).(type) {
	case *logical.StringType, *logical.EnumType, *logical.NullType:
		return of(schema.Text), textDecoder()
	case *logical.JsonType:
		return of(schema.JSON), textDecoder()
	case *logical.UUIDType:
		return of(schema.UUID), decodeUUID
	case *logical.IntType:
		return integerType(a)
	case *logical.DecimalType:
		return schema.Type{Kind: schema.Decimal, Precision: int(a.Precision), Scale: int(a.Scale)}, decimalDecoder(int(a.Scale))
	case *logical.Float16Type:
		return of(schema.SmallFloat), decodeHalf
	case *logical.DateType:
		return of(schema.Date), momentDecoder(row.Date, 24*time.Hour)
	case *logical.TimeType:
		return of(schema.Time), momentDecoder(row.Time, a.Unit.Value.Duration())
	case *logical.TimestampType:
		if a.IsAdjustedToUTC {
			return of(schema.DateTimeTZ), momentDecoder(row.Instant, a.Unit.Value.Duration())
		}
		return of(schema.DateTime), momentDecoder(row.DateTime, a.Unit.Value.Duration())
	}
	switch kind := t.Kind(); {
	case parquet.EqualTypes(t, parquet.IntervalNode().Type()):
		return of(schema.Interval), decodeInterval
	case kind == parquet.Boolean:
		return of(schema.Boolean), func(v *parquet.Value) row.Value { return row.NewBool(v.Boolean()) }
	case kind == parquet.Int32:
		return of(schema.Integer), decodeSigned
	case kind == parquet.Int64:
		return of(schema.BigInt), decodeSigned
	case kind == parquet.Int96:
		return of(schema.DateTime), decodeInt96
	case kind == parquet.Float:
		return of(schema.SmallFloat), func(v *parquet.Value) row.Value { return row.NewFloat(widen(v.Float())) }
	case kind == parquet.Double:
		return of(schema.Float), func(v *parquet.Value) row.Value { return row.NewFloat(v.Double()) }
	default:
		return of(schema.Blob), func(v *parquet.Value) row.Value { return row.NewBytes(v.ByteArray()) }
	}
}

// integerType is the smallest signed type that holds every value.
func integerType(t *logical.IntType) (schema.Type, decoder) {
	bits := int(t.BitWidth)
	decode := decodeSigned
	if !t.IsSigned {
		bits++
		decode = decodeUnsigned
	}
	switch {
	case bits <= 16:
		return schema.Type{Kind: schema.SmallInt}, decode
	case bits <= 32:
		return schema.Type{Kind: schema.Integer}, decode
	case bits <= 64:
		return schema.Type{Kind: schema.BigInt}, decode
	default:
		return schema.Type{Kind: schema.Decimal, Precision: 20}, decode
	}
}

func signed(v *parquet.Value) int64 {
	if v.Kind() == parquet.Int32 {
		return int64(v.Int32())
	}
	return v.Int64()
}

func decodeSigned(v *parquet.Value) row.Value { return row.NewInt(signed(v)) }

func decodeUnsigned(v *parquet.Value) row.Value {
	switch {
	case v.Kind() == parquet.Int32:
		return row.NewInt(int64(v.Uint32()))
	case v.Int64() >= 0:
		return row.NewInt(v.Int64())
	default:
		huge, _ := row.ParseDecimal(strconv.FormatUint(v.Uint64(), 10))
		return huge
	}
}

// widen gives the double that reads as the float does: 0.1, and not 0.10000000149.
func widen(f float32) float64 {
	var buffer [32]byte
	wide, _ := strconv.ParseFloat(string(strconv.AppendFloat(buffer[:0], float64(f), 'g', -1, 32)), 64)
	return wide
}

// decodeHalf reads a float of 16 bits: a sign, 5 of exponent and 10 of fraction.
func decodeHalf(v *parquet.Value) row.Value {
	bits := binary.LittleEndian.Uint16(v.ByteArray())
	exponent := int(bits >> 10 & 31)
	fraction := float64(bits & 1023)
	var size float64
	switch {
	case exponent == 0:
		size = math.Ldexp(fraction, -24)
	case exponent < 31:
		size = math.Ldexp(1024+fraction, exponent-25)
	case fraction == 0:
		size = math.Inf(1)
	default:
		size = math.NaN()
	}
	return row.NewFloat(math.Copysign(size, float64(int16(bits))))
}

func textDecoder() decoder {
	var texts grid.Texts
	return func(v *parquet.Value) row.Value {
		text := texts.Keep(v.ByteArray())
		if !utf8.ValidString(text) {
			return row.NewInvalid(text, "is not valid UTF-8")
		}
		return row.NewText(text)
	}
}

func decodeUUID(v *parquet.Value) row.Value {
	id := v.ByteArray()
	return row.NewText(fmt.Sprintf("%x-%x-%x-%x-%x", id[:4], id[4:6], id[6:8], id[8:10], id[10:]))
}

// decodeInterval writes months, days and milliseconds as ISO 8601 does.
func decodeInterval(v *parquet.Value) row.Value {
	part := func(i int) uint32 { return binary.LittleEndian.Uint32(v.ByteArray()[4*i:]) }
	return row.NewText(fmt.Sprintf("P%dM%dDT%sS", part(0), part(1), withoutPadding(row.NewDecimal(int64(part(2)), 3))))
}

// momentDecoder reads a count of units since 1970, or since midnight.
func momentDecoder(kind row.Kind, unit time.Duration) decoder {
	return func(v *parquet.Value) row.Value {
		count := signed(v)
		// DuckDB writes the infinities as the largest counts.
		largest := int64(math.MaxInt64)
		if kind == row.Date {
			largest = math.MaxInt32
		}
		switch micros := unit.Microseconds(); {
		case count == largest:
			return row.NewText("infinity")
		case count == -largest:
			return row.NewText("-infinity")
		case micros == 0:
			return moment(kind, count/1000, count%1000)
		case count*micros/micros != count:
			return row.NewInvalid(strconv.FormatInt(count, 10), "is out of the range of dates")
		default:
			return moment(kind, count*micros, 0)
		}
	}
}

// decodeInt96 reads the timestamp of Impala and Spark: the nanoseconds of a day, and its Julian number.
func decodeInt96(v *parquet.Value) row.Value {
	const julianDayOf1970 = 2_440_588
	words := v.Int96()
	nanos := int64(words[1])<<32 | int64(words[0])
	days := int64(int32(words[2])) - julianDayOf1970
	return moment(row.DateTime, days*row.MicrosPerDay+nanos/1000, nanos%1000)
}

// moment gives as text what no temporal value holds, so that a column of times refuses it and one of text takes it whole.
func moment(kind row.Kind, micros, nanos int64) row.Value {
	switch {
	case kind == row.Time && (micros < 0 || nanos < 0 || micros > row.MicrosPerDay):
		return row.NewInvalid(strconv.FormatInt(micros, 10), "is not a time of day")
	case kind == row.Time && micros == row.MicrosPerDay:
		return row.NewText("24:00:00")
	case nanos == 0:
		return row.NewTemporal(kind, micros)
	}
	layout := "2006-01-02 15:04:05.000000000"
	switch kind {
	case row.Time:
		layout = "15:04:05.000000000"
	case row.Instant:
		layout += "-07:00"
	}
	return row.NewText(time.UnixMicro(micros).Add(time.Duration(nanos)).UTC().Format(layout))
}
