package row

import (
	"math"
	"strconv"
	"strings"
)

// A Decimal of up to shortDigits digits is an integer and a scale, so that it
// costs no allocation. A longer one is its text.
const (
	shortDigits = 18
	// A double holds this many decimal digits exactly, and it is all that a
	// spreadsheet shows or lets a person type.
	doubleDigits = 15
	maxExponent  = 1000
)

var powersOfTen = func() (powers [shortDigits + 1]int64) {
	powers[0] = 1
	for i := 1; i < len(powers); i++ {
		powers[i] = powers[i-1] * 10
	}
	return powers
}()

// NewDecimal returns the Decimal unscaled / 10^scale.
func NewDecimal(unscaled int64, scale int) Value {
	if limit := powersOfTen[shortDigits]; scale >= 0 && scale <= shortDigits && -limit < unscaled && unscaled < limit {
		return Value{kind: Decimal, number: unscaled, scale: uint8(scale)}
	}
	digits, negative := strings.CutPrefix(strconv.FormatInt(unscaled, 10), "-")
	return decimalOfDigits(negative, digits, scale)
}

// Unscaled returns a Decimal as unscaled / 10^scale. It reports false for one
// of more than 18 digits: use [Value.String] then.
func (v Value) Unscaled() (unscaled int64, scale int, ok bool) {
	return v.number, int(v.scale), v.text == ""
}

// ParseDecimal reads a number with an optional sign, point and exponent. It
// keeps every digit, trailing zeros too.
func ParseDecimal(text string) (Value, bool) {
	body, negative := strings.CutPrefix(text, "-")
	if !negative {
		body = strings.TrimPrefix(body, "+")
	}
	var unscaled int64
	digits, point := 0, -1
	for i := range len(body) {
		switch c := body[i]; {
		case c-'0' <= 9 && digits < shortDigits:
			unscaled = unscaled*10 + int64(c-'0')
			digits++
		case c == '.' && point < 0:
			point = digits
		default:
			return parseLongDecimal(negative, body)
		}
	}
	if point < 0 {
		point = digits
	}
	if negative {
		unscaled = -unscaled
	}
	return Value{kind: Decimal, number: unscaled, scale: uint8(digits - point)}, digits > 0
}

func parseLongDecimal(negative bool, body string) (Value, bool) {
	exponent := 0
	if at := strings.IndexAny(body, "eE"); at >= 0 {
		var err error
		if exponent, err = strconv.Atoi(body[at+1:]); err != nil || exponent > maxExponent || exponent < -maxExponent {
			return Value{}, false
		}
		body = body[:at]
	}
	whole, fraction, _ := strings.Cut(body, ".")
	digits := whole + fraction
	if digits == "" || strings.Trim(digits, "0123456789") != "" {
		return Value{}, false
	}
	return decimalOfDigits(negative, digits, len(fraction)-exponent), true
}

func decimalOfDigits(negative bool, digits string, scale int) Value {
	if scale < 0 {
		digits += strings.Repeat("0", -scale)
		scale = 0
	}
	digits = strings.TrimLeft(digits, "0")
	if len(digits) <= shortDigits && scale <= shortDigits {
		unscaled, _ := strconv.ParseInt("0"+digits, 10, 64)
		if negative {
			unscaled = -unscaled
		}
		return Value{kind: Decimal, number: unscaled, scale: uint8(scale)}
	}
	return Value{kind: Decimal, text: string(appendScaled(nil, negative && digits != "", []byte(digits), scale))}
}

func (v Value) appendDecimal(to []byte) []byte {
	if v.text != "" {
		return append(to, v.text...)
	}
	if v.number > 0 && v.scale > 0 && v.scale <= 8 {
		unit := powersOfTen[v.scale]
		return appendPadded(append(appendInt(to, v.number/unit), '.'), uint64(v.number%unit), int(v.scale))
	}
	var buffer [shortDigits]byte
	return appendScaled(to, v.number < 0, strconv.AppendInt(buffer[:0], max(v.number, -v.number), 10), int(v.scale))
}

func appendScaled(to []byte, negative bool, digits []byte, scale int) []byte {
	if negative {
		to = append(to, '-')
	}
	point := max(len(digits)-scale, 0)
	to = append(to, digits[:point]...)
	if point == 0 {
		to = append(to, '0')
	}
	if scale > 0 {
		to = append(to, '.')
	}
	for range scale - len(digits) {
		to = append(to, '0')
	}
	return append(to, digits[point:]...)
}

func (v Value) decimalFloat() float64 {
	if v.text == "" && max(v.number, -v.number) < 1<<53 {
		// Both are exact as doubles, so the quotient is correctly rounded.
		return float64(v.number) / float64(powersOfTen[v.scale])
	}
	f, _ := strconv.ParseFloat(v.String(), 64)
	return f
}

// FitsFloat reports whether an Int or a Decimal reads back equal from a double.
func (v Value) FitsFloat() bool {
	if v.text == "" && v.number < powersOfTen[doubleDigits] && v.number > -powersOfTen[doubleDigits] {
		return true
	}
	back, ok := decimalOfFloat(v.Float(), -1)
	return ok && trimFraction(back.String()) == trimFraction(v.String())
}

func trimFraction(number string) string {
	if !strings.Contains(number, ".") {
		return number
	}
	return strings.TrimSuffix(strings.TrimRight(number, "0"), ".")
}

// decimalOfFloat gives f to so many significant digits, or with -1 the fewest
// that read back as f.
func decimalOfFloat(f float64, digits int) (Value, bool) {
	return ParseDecimal(strconv.FormatFloat(f, 'g', digits, 64))
}

// floatAtScale returns f with so many decimals, if that is exact for the double
// or for the 15 digits that a spreadsheet means by it.
func floatAtScale(f float64, scale int) (Value, bool) {
	if scale <= doubleDigits {
		power := float64(powersOfTen[scale])
		if unscaled := math.Round(f * power); math.Abs(unscaled) < 1e15 && unscaled/power == f {
			return Value{kind: Decimal, number: int64(unscaled), scale: uint8(scale)}, true
		}
	}
	for _, digits := range []int{-1, doubleDigits} {
		if decimal, ok := decimalOfFloat(f, digits); ok {
			if scaled, exact := decimal.atScale(scale); exact {
				return scaled, true
			}
		}
	}
	return Value{}, false
}

// atScale returns a Decimal with so many decimals, if no digit is lost.
func (v Value) atScale(scale int) (Value, bool) {
	if v.text == "" && scale <= shortDigits {
		if lost := int(v.scale) - scale; lost >= 0 {
			return Value{kind: Decimal, number: v.number / powersOfTen[lost], scale: uint8(scale)}, v.number%powersOfTen[lost] == 0
		} else if max(v.number, -v.number) < powersOfTen[shortDigits+lost] {
			return Value{kind: Decimal, number: v.number * powersOfTen[-lost], scale: uint8(scale)}, true
		}
	}
	body, negative := strings.CutPrefix(trimFraction(v.String()), "-")
	whole, fraction, _ := strings.Cut(body, ".")
	if len(fraction) > scale {
		return Value{}, false
	}
	return decimalOfDigits(negative, whole+fraction+strings.Repeat("0", scale-len(fraction)), scale), true
}

// withinDigits reports whether a Decimal has at most so many digits, all its
// decimals counted.
func (v Value) withinDigits(precision int) bool {
	if v.text == "" {
		return precision >= shortDigits || max(v.number, -v.number) < powersOfTen[precision]
	}
	return len(strings.TrimLeft(strings.Replace(v.text, ".", "", 1), "-0")) <= precision
}
