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

func AppendLiteral(to []byte, _ *schema.Column, value row.Value) []byte {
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
