package formula

import (
	"cmp"
	"errors"
	"math"
	"slices"
	"strings"
)

// aggregate works out the functions that take ranges, in which text is passed over.
func (c *calculation) aggregate(name string, operands []node) (Value, error) {
	numbers, filled, err := c.gather(operands)
	if _, shown := errors.AsType[Error](err); shown && strings.HasPrefix(name, "COUNT") {
		return Value{}, errArguments // these two go on past an error
	}
	switch {
	case err != nil:
		return Value{}, err
	case name == "COUNTA":
		return Number(float64(filled)), nil
	case name == "COUNT":
		return Number(float64(len(numbers))), nil
	case len(numbers) == 0 && name == "AVERAGE":
		return Value{}, Error("#DIV/0!")
	case len(numbers) == 0:
		return Number(0), nil
	case name == "MIN":
		return Number(slices.Min(numbers)), nil
	case name == "MAX":
		return Number(slices.Max(numbers)), nil
	}
	total, err := sum(numbers)
	if name == "AVERAGE" {
		total /= float64(len(numbers))
	}
	return Number(total), err
}

// gather returns the numbers among some arguments, and how many values they have. Programs disagree on whether a truth
// is a number, and on text that is not in a cell.
func (c *calculation) gather(operands []node) (numbers []float64, filled int, err error) {
	for _, operand := range operands {
		convertible := false
		take := func(_ int64, _ int, v Value) bool {
			filled++
			if v.Kind == IsNumber {
				numbers = append(numbers, v.Number)
			} else if v.Kind == IsTruth || operand.reference == nil {
				convertible = true
			}
			return true
		}
		if operand.reference != nil {
			err = c.each(operand.reference, operand.reference.Area(), take)
		} else {
			var v Value
			v, err = c.value(operand)
			take(0, 0, v)
		}
		if err != nil {
			return nil, 0, err
		}
		if convertible {
			return nil, 0, errConversion
		}
	}
	return numbers, filled, nil
}

// sum adds numbers in order, as Excel does. LibreOffice also makes up for each rounding, so the two must show the same.
func sum(numbers []float64) (float64, error) {
	var total, lost, largest float64
	for _, n := range numbers {
		next := total + n
		if math.Abs(total) >= math.Abs(n) {
			lost += (total - next) + n
		} else {
			lost += (n - next) + total
		}
		total = next
		largest = max(largest, math.Abs(n))
	}
	cancels := total != 0 && math.Abs(total) <= noise*largest
	if cancels || roundToDigits(total, shownDigits) != roundToDigits(total+lost, shownDigits) {
		return 0, errNoise
	}
	return total, nil
}

// lookUp is VLOOKUP with an exact match, for a key that has no wildcard.
func (c *calculation) lookUp(operands []node) (Value, error) {
	if len(operands) != 4 || operands[1].reference == nil {
		return Value{}, errArguments
	}
	key, keyErr := c.value(operands[0])
	offset, offsetErr := c.value(operands[2])
	nearest, nearestErr := c.value(operands[3])
	if err := cmp.Or(keyErr, offsetErr, nearestErr); err != nil {
		return Value{}, err
	}
	table := operands[1].reference
	keys := table.Area()
	inTable := offset.Number >= 1 && offset.Number <= float64(keys.Right-keys.Left+1) && offset.Number == math.Trunc(offset.Number)
	plainKey := key.Kind == IsNumber || key.Text != "" && !strings.ContainsAny(key.Text, "*?~")
	if !inTable || !plainKey || nearest.Kind == IsText || nearest.Number != 0 {
		return Value{}, errArguments
	}
	keys.Right = keys.Left
	var found int64
	var compareErr error
	err := c.each(table, keys, func(line int64, _ int, v Value) bool {
		var order int
		order, compareErr = compare(key, v)
		// LibreOffice finds a number by its digits.
		if v.Kind != key.Kind && strings.ContainsAny(v.Text+key.Text, "0123456789") {
			compareErr = errConversion
		}
		if order == 0 {
			found = line
		}
		return order != 0 && compareErr == nil
	})
	switch {
	case err != nil:
		return Value{}, errors.New("it searches a column with an error, or with a formula that is not calculated")
	case compareErr != nil:
		return Value{}, compareErr
	case found == 0:
		return Value{}, Error("#N/A")
	default:
		return c.cell(table, found, keys.Left+int(offset.Number)-1)
	}
}
