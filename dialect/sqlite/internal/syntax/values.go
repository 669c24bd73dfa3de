package syntax

import (
	"database/sql/driver"
	"strconv"
	"strings"
	"time"

	"github.com/schemactl/schemactl/row"
)

// ToDriver returns the value as SQLite stores it. Dates and times are ISO text.
func ToDriver(v row.Value) driver.Value {
	switch v.Kind() {
	case row.Null:
		return nil
	case row.Bool, row.Int:
		return v.Int()
	case row.Float:
		return v.Float()
	case row.Decimal:
		if whole, ok := WholeDecimal(v); ok {
			return whole
		}
		return v.Float()
	case row.Bytes:
		return append([]byte{}, v.Text()...) // never nil, which would be NULL
	default:
		return v.String()
	}
}

// WholeDecimal returns a decimal that a 64-bit integer holds.
func WholeDecimal(v row.Value) (int64, bool) {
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

// FromDriver returns a value that the driver has read.
func FromDriver(cell driver.Value) row.Value {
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
