package grid

import (
	"bytes"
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
	unscaled, scale, plain := Plain(string(text))
	switch {
	case plain && scale == 0:
		return row.NewInt(unscaled), true
	case plain && len(bytes.TrimPrefix(text, []byte("-"))) <= doubleDigits:
		for ; scale > 0 && unscaled%10 == 0; scale-- {
			unscaled /= 10
		}
		if scale == 0 {
			return row.NewInt(unscaled), true
		}
		return row.NewDecimal(unscaled, scale), true
	}
	var f float64
	var err error
	if plain && max(unscaled, -unscaled) < 1<<53 {
		f = row.NewDecimal(unscaled, scale).Float()
	} else {
		f, err = strconv.ParseFloat(string(text), 64)
	}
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

// Plain reads a number as programs write one: an optional minus, and up to 18 characters that are digits or a point
// between two of them. Its value is unscaled / 10^scale.
func Plain(text string) (unscaled int64, scale int, ok bool) {
	digits := text
	if len(text) > 0 && text[0] == '-' {
		digits = text[1:]
	}
	if len(digits) == 0 || len(digits) > 18 {
		return 0, 0, false
	}
	for i := range len(digits) {
		if digit := digits[i] - '0'; digit <= 9 {
			unscaled = unscaled*10 + int64(digit)
			continue
		}
		if digits[i] != '.' || scale > 0 || i == 0 || i == len(digits)-1 {
			return 0, 0, false
		}
		scale = len(digits) - 1 - i
	}
	if len(digits) < len(text) {
		unscaled = -unscaled
	}
	return unscaled, scale, true
}

// Integer reads up to 18 digits with an optional minus.
func Integer(text string) (int64, bool) {
	n, scale, ok := Plain(text)
	return n, ok && scale == 0
}

// Exact reads a number of JSON or YAML with all its digits.
func Exact(text string) (row.Value, bool) {
	switch n, scale, ok := Plain(text); {
	case ok && scale == 0 && text != "-0":
		return row.NewInt(n), true
	case ok && n != 0:
		return row.NewDecimal(n, scale), true
	}
	v, ok := row.ParseDecimal(text)
	if ok && text[0] == '-' && v.Float() == 0 && v.FitsFloat() {
		return row.NewFloat(math.Copysign(0, -1)), true
	}
	return v, ok
}
