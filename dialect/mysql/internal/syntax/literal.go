package syntax

import (
	"encoding/hex"
	"strconv"

	"github.com/schemactl/schemactl/row"
	"github.com/schemactl/schemactl/schema"
)

// Zoneless gives an instant as the session, which is in UTC, reads it.
func Zoneless(value row.Value) row.Value {
	if value.Kind() == row.Instant {
		return row.NewTemporal(row.DateTime, value.Micros())
	}
	return value
}

// AppendLiteral appends a value of the column as SQL.
func AppendLiteral(to []byte, column *schema.Column, value row.Value) []byte {
	if IsVector(column.Type) {
		packed, _ := PackVector(value.Text()) // a server has given it, or Limit has checked it
		value = row.NewBytes(packed)
	}
	switch value.Kind() {
	case row.Bool, row.Int:
		return strconv.AppendInt(to, value.Int(), 10)
	case row.Float:
		return strconv.AppendFloat(to, value.Float(), 'e', -1, 64)
	case row.Decimal:
		return value.Append(to)
	case row.Bytes:
		return append(hex.AppendEncode(append(to, "x'"...), []byte(value.Text())), '\'')
	default:
		return appendQuoted(to, Zoneless(value).String())
	}
}

// SmallFloat is the shortest number that gives a 32-bit float back.
func SmallFloat(f float64) row.Value {
	short, _ := strconv.ParseFloat(strconv.FormatFloat(f, 'g', -1, 32), 64)
	return row.NewFloat(short)
}
