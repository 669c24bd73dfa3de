package parquet

import (
	"math/big"
	"strconv"
	"strings"

	"github.com/parquet-go/parquet-go"

	"github.com/schemactl/schemactl/row"
)

// The most digits that a decimal has in each size of integer. Few readers take more than 128 bits.
const (
	digitsIn32  = 9
	digitsIn64  = 18
	digitsIn128 = 38
)

// decimalDecoder reads an integer that is the number times 10^scale. As bytes it is in two's complement, highest first.
func decimalDecoder(scale int) decoder {
	return func(v *parquet.Value) row.Value {
		var digits string
		if v.Kind() == parquet.Int32 || v.Kind() == parquet.Int64 {
			unscaled := signed(v)
			if -1e18 < unscaled && unscaled < 1e18 && 0 <= scale && scale <= digitsIn64 {
				return row.NewDecimal(unscaled, scale)
			}
			digits = strconv.FormatInt(unscaled, 10)
		} else {
			bytes := v.ByteArray()
			unscaled := new(big.Int).SetBytes(bytes)
			if len(bytes) > 0 && bytes[0] >= 0x80 {
				unscaled.Sub(unscaled, powerOfTwo(8*len(bytes)))
			}
			digits = unscaled.String()
		}
		text := digits + "e" + strconv.Itoa(-scale)
		if number, ok := row.ParseDecimal(text); ok {
			return number
		}
		return row.NewInvalid(text, "is out of the range of decimals")
	}
}

func powerOfTwo(exponent int) *big.Int { return new(big.Int).Lsh(big.NewInt(1), uint(exponent)) }

// withoutPadding removes the zeros that end a decimal's fraction.
func withoutPadding(v row.Value) row.Value {
	text := v.String()
	if v.Kind() != row.Decimal || !strings.Contains(text, ".") {
		return v
	}
	trimmed, _ := row.ParseDecimal(strings.TrimSuffix(strings.TrimRight(text, "0"), "."))
	return trimmed
}

// decimalEncoding stores numbers that have at most so many digits, in all and after the point.
func decimalEncoding(precision, scale int) encoding {
	unscaled := func(v row.Value) string {
		whole, fraction, _ := strings.Cut(v.String(), ".")
		return whole + fraction + strings.Repeat("0", scale-len(fraction))
	}
	short := func(v row.Value) int64 {
		number, ownScale, ok := v.Unscaled()
		if !ok || ownScale != scale || v.Kind() != row.Decimal {
			number, _ = strconv.ParseInt(unscaled(v), 10, 64)
		}
		return number
	}
	switch {
	case precision <= digitsIn32:
		return encoding{parquet.Decimal(scale, precision, parquet.Int32Type), func(to *parquet.Value, v row.Value) {
			*to = parquet.Int32Value(int32(short(v)))
		}}
	case precision <= digitsIn64:
		return encoding{parquet.Decimal(scale, precision, parquet.Int64Type), func(to *parquet.Value, v row.Value) {
			*to = parquet.Int64Value(short(v))
		}}
	default:
		const size = 16
		return encoding{parquet.Decimal(scale, precision, parquet.FixedLenByteArrayType(size)), func(to *parquet.Value, v row.Value) {
			number, _ := new(big.Int).SetString(unscaled(v), 10)
			if number.Sign() < 0 {
				number.Add(number, powerOfTwo(8*size))
			}
			*to = parquet.FixedLenByteArrayValue(number.FillBytes(make([]byte, size)))
		}}
	}
}
