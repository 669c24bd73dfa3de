package row

import (
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/schemactl/schemactl/base/names"
	"github.com/schemactl/schemactl/schema"
)

// Converter turns a value into the one that a column holds, or says why it
// cannot. It is never given NULL. The error's text follows the quoted value in
// a message: "is not a decimal(12,2)".
type Converter func(Value) (Value, error)

// Convert applies the converter to any value: NULL passes, and an Invalid
// value fails with its own reason.
func (c Converter) Convert(v Value) (Value, error) {
	switch v.kind {
	case Null:
		return v, nil
	case Invalid:
		return v, errors.New(v.text[v.number:])
	}
	if v.scale == asStored {
		v.scale = 0
		return v, nil
	}
	return c(v)
}

// Then returns a converter that applies c and then next.
func (c Converter) Then(next Converter) Converter {
	return func(v Value) (Value, error) {
		converted, err := c(v)
		if err != nil {
			return v, err
		}
		return next(converted)
	}
}

// Unchanged is the converter that accepts every value as it is.
func Unchanged(v Value) (Value, error) { return v, nil }

// To returns the strict converter for a type: nothing is cut, rounded or
// guessed. Text must be in the canonical form, with a point for decimals and
// ISO dates; local forms are for the source to read.
//
// An instant in a column without a zone is stored as its reading in UTC, and a
// reading without a zone in a column of instants is taken to be in UTC.
func To(t schema.Type) Converter {
	article := "a"
	if strings.ContainsAny(t.String()[:1], "aeio") {
		article = "an"
	}
	mismatch := fmt.Errorf("is not %s %s", article, t)
	switch kind := t.Kind; {
	case kind == schema.Boolean:
		return toBool(mismatch)
	case kind.IsInteger():
		return toInteger(t, mismatch)
	case kind == schema.Decimal:
		return toDecimal(t, mismatch)
	case kind.IsFloat():
		return toFloat(t, mismatch)
	case kind.IsTemporal():
		return toTemporal(t, mismatch)
	case kind.IsBytes():
		return toBytes(t, mismatch)
	case kind == schema.Enum:
		return toTextThat(func(s string) bool { return slices.Contains(t.Values, s) },
			fmt.Errorf("is not one of %s", names.Abridge(strings.Join(t.Values, ", "), 200)))
	case kind == schema.UUID:
		return toTextThat(isUUID, mismatch)
	case kind == schema.JSON || kind == schema.JSONB:
		return toTextThat(func(s string) bool { return json.Valid([]byte(s)) }, errors.New("is not valid JSON"))
	case kind == schema.Interval:
		return toTextThat(hasUnit, errors.New(`has no unit, which an interval needs; write one, as in "90 seconds", or add it in a step`))
	case kind == schema.Other:
		return Unchanged
	default:
		return toText(t)
	}
}

func toBool(mismatch error) Converter {
	return func(v Value) (Value, error) {
		if v.kind == Bool {
			return v, nil
		}
		switch strings.ToLower(strings.TrimSpace(v.String())) {
		case "true", "1", "t", "yes", "y":
			return NewBool(true), nil
		case "false", "0", "f", "no", "n":
			return NewBool(false), nil
		default:
			return v, mismatch
		}
	}
}

// number returns v as an Int, a Float or a Decimal.
func number(v Value) (Value, bool) {
	switch v.kind {
	case Int, Float, Decimal:
		return v, true
	case Bool:
		return NewInt(v.number), true
	case Text:
		return ParseDecimal(strings.TrimSpace(v.text))
	default:
		return v, false
	}
}

// exactly returns a number as a Decimal with so many decimals.
func exactly(n Value, scale int) (Value, bool) {
	switch n.kind {
	case Float:
		return floatAtScale(n.Float(), scale)
	case Int:
		return NewDecimal(n.number, 0).atScale(scale)
	default:
		return n.atScale(scale)
	}
}

func toInteger(t schema.Type, mismatch error) Converter {
	lowest, highest := t.IntegerRange()
	outOfRange := fmt.Errorf("is out of range for %s", t)
	return func(v Value) (Value, error) {
		if v.kind == Int && v.number >= 0 && uint64(v.number) <= highest {
			return NewInt(v.number), nil
		}
		n, ok := number(v)
		if ok && n.kind == Float && math.Abs(n.Float()) > 1<<53 {
			return v, errors.New("is a floating-point number too large to have exact digits")
		}
		if ok && n.kind != Int && (n.kind != Decimal || n.scale != 0 || n.text != "") {
			n, ok = exactly(n, 0)
		}
		if !ok {
			return v, mismatch
		}
		if n.text != "" {
			if huge, err := strconv.ParseUint(n.text, 10, 64); err == nil && huge > math.MaxInt64 && huge <= highest {
				return n, nil // an Int cannot hold it
			}
			var err error
			if n.number, err = strconv.ParseInt(n.text, 10, 64); err != nil {
				return v, outOfRange
			}
		}
		if n.number < lowest || n.number > 0 && uint64(n.number) > highest {
			return v, outOfRange
		}
		return NewInt(n.number), nil
	}
}

func toDecimal(t schema.Type, mismatch error) Converter {
	tooFine, tooLarge := fmt.Errorf("has more decimal places than %s", t), fmt.Errorf("is out of range for %s", t)
	return func(v Value) (Value, error) {
		n, ok := number(v)
		switch {
		case !ok:
			return v, mismatch
		case t.Unsigned && n.Float() < 0:
			return v, tooLarge
		case t.Precision == 0:
			if n.kind != Decimal {
				if n, ok = ParseDecimal(n.String()); !ok {
					return v, mismatch
				}
			}
			return n, nil
		}
		if n, ok = exactly(n, t.Scale); !ok {
			return v, tooFine
		}
		if !n.withinDigits(t.Precision) {
			return v, tooLarge
		}
		return n, nil
	}
}

func toFloat(t schema.Type, mismatch error) Converter {
	inexact := fmt.Errorf("has more digits than a %s holds", t)
	return func(v Value) (Value, error) {
		n, ok := number(v)
		if !ok {
			if v.kind != Text || v.text != "NaN" && v.text != "Infinity" && v.text != "-Infinity" {
				return v, mismatch
			}
			f, _ := strconv.ParseFloat(v.text, 64)
			return NewFloat(f), nil
		}
		f := n.Float()
		// Long fractions are how programs print doubles; a long whole number is
		// an identifier that would lose its last digits.
		if n.kind != Float && !n.FitsFloat() && (f == 0 || math.Abs(f) >= 1<<53) {
			return v, inexact
		}
		if t.Kind == schema.SmallFloat && !fitsSmallFloat(f) {
			return v, inexact
		}
		return NewFloat(f), nil
	}
}

func fitsSmallFloat(f float64) bool {
	small := float64(float32(f))
	if small == f || math.IsNaN(f) {
		return true
	}
	back, err := strconv.ParseFloat(strconv.FormatFloat(small, 'g', -1, 32), 64)
	return err == nil && back == f
}

func toTemporal(t schema.Type, mismatch error) Converter {
	kind := map[schema.Kind]Kind{schema.Date: Date, schema.Time: Time, schema.DateTime: DateTime, schema.DateTimeTZ: Instant}[t.Kind]
	tick := powersOfTen[t.Coarseness]
	return func(v Value) (Value, error) {
		moment, ok := temporal(v)
		switch {
		case !ok || (moment.kind == Time) != (kind == Time):
			return v, mismatch
		case kind == Date && moment.SinceMidnight() != 0:
			return v, errors.New("has a time of day, which a date would lose")
		case tick > 1 && moment.number%tick != 0:
			return v, fmt.Errorf("has a fraction of a second that %s would lose", t)
		default:
			return NewTemporal(kind, moment.number), nil
		}
	}
}

func toBytes(t schema.Type, mismatch error) Converter {
	return func(v Value) (Value, error) {
		if v.kind != Bytes && v.kind != Text {
			return v, mismatch
		}
		if t.Length > 0 && len(v.text) > t.Length {
			return v, fmt.Errorf("is %d bytes long, more than %s holds", len(v.text), t)
		}
		return Value{kind: Bytes, text: v.text}, nil
	}
}

func toText(t schema.Type) Converter {
	return func(v Value) (Value, error) {
		text := v.text
		if v.kind != Text && v.kind != Bytes {
			text = v.String()
		} else if v.kind == Bytes && !utf8.ValidString(text) {
			return v, errors.New("is not text")
		}
		if t.Length > 0 && len(text) > t.Length {
			if length := utf8.RuneCountInString(text); length > t.Length {
				return v, fmt.Errorf("is %d characters long, more than %s holds", length, t)
			}
		}
		return NewText(text), nil
	}
}

func toTextThat(valid func(string) bool, mismatch error) Converter {
	return toText(schema.Type{Kind: schema.Text}).Then(func(v Value) (Value, error) {
		if !valid(v.text) {
			return v, mismatch
		}
		return v, nil
	})
}

// hasUnit reports whether text is more than a bare number. Zero needs no unit.
func hasUnit(text string) bool {
	number, isNumber := ParseDecimal(strings.TrimSpace(text))
	return !isNumber || number.Float() == 0
}

// isUUID accepts 32 hexadecimal digits, plain or in the five usual groups.
func isUUID(text string) bool {
	grouped := len(text) == 36
	if !grouped && len(text) != 32 {
		return false
	}
	for i := range len(text) {
		c := text[i]
		if grouped && (i == 8 || i == 13 || i == 18 || i == 23) {
			if c != '-' {
				return false
			}
		} else if c-'0' > 9 && c|0x20-'a' > 5 {
			return false
		}
	}
	return true
}
