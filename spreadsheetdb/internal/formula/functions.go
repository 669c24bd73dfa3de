package formula

import (
	"cmp"
	"errors"
	"math"
	"slices"
	"strings"

	"github.com/cockroachdb/apd/v3"
)

func arithmetic(operator string, left, right Value) (Value, error) {
	a, leftErr := left.asNumber()
	b, rightErr := right.asNumber()
	if err := cmp.Or(leftErr, rightErr); err != nil {
		return Value{}, err
	}
	switch operator {
	case "*":
		return Number(a * b), nil
	case "/":
		if b == 0 {
			return Value{}, Error("#DIV/0!")
		}
		return Number(a / b), nil
	case "-":
		b = -b
	}
	sum, err := add(a, b)
	return Number(sum), err
}

func comparison(operator string, a, b Value) (Value, error) {
	order, err := compare(a, b)
	switch {
	case operator == "=":
		return Truth(order == 0), err
	case operator == "<>":
		return Truth(order != 0), err
	case a.Kind == IsText || b.Kind == IsText:
		return Value{}, errCollation
	case order == 0:
		return Truth(strings.HasSuffix(operator, "=")), err
	default:
		return Truth((order < 0) == (operator[0] == '<')), err
	}
}

func concatenate(values []Value) (Value, error) {
	const longestText = 32_767
	var joined strings.Builder
	for _, v := range values {
		text, err := v.asText()
		if err != nil {
			return Value{}, err
		}
		joined.WriteString(text)
	}
	if joined.Len() > longestText {
		return Value{}, errors.New("its result may be longer than a cell holds")
	}
	return Text(joined.String()), nil
}

// round works on the decimal digits of a number. Programs first drop its noise, keeping from 12 to 15 digits, so the
// result is known only if that makes no difference.
func round(name string, values []Value) (Value, error) {
	if name == "INT" {
		values = append(values, Number(0))
	}
	if len(values) != 2 {
		return Value{}, errArguments
	}
	number, numberErr := values[0].asNumber()
	places, placesErr := values[1].asNumber()
	if err := cmp.Or(numberErr, placesErr); err != nil {
		return Value{}, err
	}
	if places != math.Trunc(places) || math.Abs(places) > shownDigits || math.Abs(number) >= 1e15 {
		return Value{}, errArguments
	}
	context := apd.BaseContext.WithPrecision(100)
	context.Rounding = map[string]apd.Rounder{
		"ROUND": apd.RoundHalfUp, "ROUNDUP": apd.RoundUp, "ROUNDDOWN": apd.RoundDown, "INT": apd.RoundFloor,
	}[name]
	var results []float64
	for _, digits := range []int{17, shownDigits, 12} {
		var decimal apd.Decimal
		if _, err := decimal.SetFloat64(roundToDigits(number, digits)); err != nil {
			return Value{}, err
		}
		// Quantize takes a number that is far smaller than its last place for zero, in any direction.
		if number != 0 && math.Abs(number) < math.Pow10(-int(places)-1) {
			decimal.SetFinite(int64(math.Copysign(1, number)), -int32(places)-1)
		}
		if _, err := context.Quantize(&decimal, &decimal, -int32(places)); err != nil {
			return Value{}, err
		}
		result, _ := decimal.Float64() // it is within range
		results = append(results, result)
	}
	if slices.Min(results) != slices.Max(results) {
		return Value{}, errNoise
	}
	return Number(results[0]), nil
}

func absolute(values []Value) (Value, error) {
	if len(values) != 1 {
		return Value{}, errArguments
	}
	number, err := values[0].asNumber()
	return Number(math.Abs(number)), err
}

func logic(name string, values []Value) (Value, error) {
	truths := 0
	for _, v := range values {
		if v.Kind != IsTruth && v.Kind != IsNumber {
			return Value{}, errConversion
		}
		if v.Number != 0 {
			truths++
		}
	}
	switch count := len(values); {
	case name == "AND" && count > 0:
		return Truth(truths == count), nil
	case name == "OR" && count > 0:
		return Truth(truths > 0), nil
	case name == "NOT" && count == 1:
		return Truth(truths == 0), nil
	case (name == "TRUE" || name == "FALSE") && count == 0:
		return Truth(name == "TRUE"), nil
	default:
		return Value{}, errArguments
	}
}

func textFunction(name string, values []Value) (Value, error) {
	cuts := name == "LEFT" || name == "RIGHT"
	if cuts && len(values) == 1 {
		values = append(values, Number(1))
	}
	if cuts && len(values) != 2 || !cuts && len(values) != 1 {
		return Value{}, errArguments
	}
	text, err := values[0].asText()
	if err != nil {
		return Value{}, err
	}
	if !isASCII(text) {
		return Value{}, errCollation
	}
	switch name {
	case "LEN":
		return Number(float64(len(text))), nil
	case "UPPER":
		return Text(strings.ToUpper(text)), nil
	case "LOWER":
		return Text(strings.ToLower(text)), nil
	case "TRIM":
		return Text(strings.Join(strings.Fields(text), " ")), nil
	}
	count := values[1].Number
	if values[1].Kind != IsNumber || count < 0 || count > math.MaxInt16 || count != math.Trunc(count) {
		return Value{}, errArguments
	}
	kept := min(int(count), len(text))
	if name == "LEFT" {
		return Text(text[:kept]), nil
	}
	return Text(text[len(text)-kept:]), nil
}
