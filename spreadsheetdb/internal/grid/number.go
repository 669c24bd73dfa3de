package grid

import (
	"math"
	"strconv"

	"github.com/schemactl/schemactl/row"
)

// doubleDigits is how many decimal digits always survive in a double.
const doubleDigits = 15

// Double reads the stored text of a spreadsheet's number. A whole number is an
// Int. One that is short enough to be just what a person typed is a Decimal,
// which spares parsing a float, and any other a Float.
func Double(text []byte) (row.Value, bool) {
	if v, ok := shortDouble(text); ok {
		return v, true
	}
	f, err := strconv.ParseFloat(string(text), 64)
	if f == math.Trunc(f) && math.Abs(f) < 1<<53 {
		return row.NewInt(int64(f)), err == nil
	}
	// Some programs write all the digits of a 64-bit integer.
	if math.Abs(f) >= 1<<53 && len(text) <= 20 {
		if n, err := strconv.ParseInt(string(text), 10, 64); err == nil {
			return row.NewInt(n), true
		}
	}
	return row.NewFloat(f), err == nil
}

func shortDouble(text []byte) (row.Value, bool) {
	negative := len(text) > 0 && text[0] == '-'
	if negative {
		text = text[1:]
	}
	if len(text) == 0 || len(text) > doubleDigits || text[0] == '.' {
		return row.Value{}, false
	}
	var unscaled int64
	scale := -1
	for i, c := range text {
		switch {
		case c-'0' <= 9:
			unscaled = unscaled*10 + int64(c-'0')
		case c == '.' && scale < 0:
			scale = len(text) - i - 1
		default:
			return row.Value{}, false
		}
	}
	if negative {
		unscaled = -unscaled
	}
	for ; scale > 0 && unscaled%10 == 0; scale-- {
		unscaled /= 10
	}
	if scale <= 0 {
		return row.NewInt(unscaled), true
	}
	return row.NewDecimal(unscaled, scale), true
}

// Integer reads up to 18 digits with an optional minus.
func Integer(text string) (int64, bool) {
	digits := text
	if len(text) > 0 && text[0] == '-' {
		digits = text[1:]
	}
	if len(digits) == 0 || len(digits) > 18 {
		return 0, false
	}
	var n int64
	for i := range len(digits) {
		digit := digits[i] - '0'
		if digit > 9 {
			return 0, false
		}
		n = n*10 + int64(digit)
	}
	if len(digits) < len(text) {
		n = -n
	}
	return n, true
}

// Exact reads a number of JSON or YAML with all its digits.
func Exact(text string) (row.Value, bool) {
	if n, ok := Integer(text); ok && text != "-0" {
		return row.NewInt(n), true
	}
	v, ok := row.ParseDecimal(text)
	if ok && text[0] == '-' && v.Float() == 0 && v.FitsFloat() {
		return row.NewFloat(math.Copysign(0, -1)), true
	}
	return v, ok
}
