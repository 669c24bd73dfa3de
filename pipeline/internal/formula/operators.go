package formula

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/cockroachdb/apd/v3"
	"github.com/expr-lang/expr/builtin"
	"github.com/expr-lang/expr/vm/runtime"
)

const (
	// quotientDigits is the precision of a quotient, and of nothing else.
	quotientDigits = 34
	mostDigits     = 1000
	longestText    = 16 << 20
)

var errDivisionByZero = errors.New("division by zero")

type operator func(a, b any) (any, error)

func operatorFor(symbol string) operator {
	switch symbol {
	case "+":
		return add
	case "-":
		return arithmetic{func(a, b int) (int, bool) { return a - b, (a-b < a) == (b > 0) }, apd.BaseContext.Sub, runtime.Subtract}.apply
	case "*":
		return arithmetic{multiplyInts, apd.BaseContext.Mul, runtime.Multiply}.apply
	case "/":
		return dividing(arithmetic{nil, quotient, func(a, b any) any { return runtime.Divide(a, b) }})
	case "%":
		return dividing(arithmetic{func(a, b int) (int, bool) { return a % b, true }, apd.BaseContext.WithPrecision(mostDigits).Rem,
			func(a, b any) any { return math.Mod(runtime.ToFloat64(a), runtime.ToFloat64(b)) }})
	case "**", "^":
		return arithmetic{other: func(a, b any) any { return runtime.Exponent(a, b) }}.apply
	case "==":
		return func(a, b any) (any, error) { return equal(a, b), nil }
	case "!=":
		return func(a, b any) (any, error) { return !equal(a, b), nil }
	case "<":
		return ordering(func(order int) bool { return order < 0 })
	case "<=":
		return ordering(func(order int) bool { return order <= 0 })
	case ">":
		return ordering(func(order int) bool { return order > 0 })
	case ">=":
		return ordering(func(order int) bool { return order >= 0 })
	case "in":
		return contained
	default:
		return nil
	}
}

// arithmetic is one operation: on integers unless they overflow, on exact
// numbers, and on whatever else expr allows.
type arithmetic struct {
	ints     func(a, b int) (int, bool)
	decimals func(result, a, b *apd.Decimal) (apd.Condition, error)
	other    func(a, b any) any
}

func (op arithmetic) apply(a, b any) (any, error) {
	if a == nil || b == nil {
		return nil, nil
	}
	if x, y, ok := both[int](a, b); ok && op.ints != nil {
		if result, ok := op.ints(x, y); ok {
			return result, nil
		}
	}
	if op.decimals != nil && isExact(a) && isExact(b) {
		numbers := [3]apd.Decimal{1: exactOf(a), 2: exactOf(b)}
		if _, err := op.decimals(&numbers[0], &numbers[1], &numbers[2]); err != nil {
			return nil, fmt.Errorf("the number is out of range: %w", err)
		}
		return decimal{numbers[0]}, nil
	}
	return op.other(plain(a), plain(b)), nil
}

func add(a, b any) (any, error) {
	if x, y, ok := both[string](a, b); ok && len(x)+len(y) > longestText {
		return nil, fmt.Errorf("the text is longer than %d MB", longestText>>20)
	}
	return arithmetic{func(a, b int) (int, bool) { return a + b, (a+b > a) == (b > 0) }, apd.BaseContext.Add, runtime.Add}.apply(a, b)
}

func multiplyInts(a, b int) (int, bool) {
	product := a * b
	return product, a == 0 || product/a == b && (a != -1 || b != math.MinInt)
}

func quotient(result, a, b *apd.Decimal) (apd.Condition, error) {
	condition, err := apd.BaseContext.WithPrecision(quotientDigits).Quo(result, a, b)
	result.Reduce(result)
	return condition, err
}

func dividing(op arithmetic) operator {
	return func(a, b any) (any, error) {
		if a != nil && equal(b, 0) {
			return nil, errDivisionByZero
		}
		return op.apply(a, b)
	}
}

func sign(symbol string) func(...any) (any, error) {
	multiply := operatorFor("*")
	factor := map[string]int{"-": -1, "+": 1}[symbol]
	return func(v ...any) (any, error) { return multiply(v[0], factor) }
}

func both[T any](a, b any) (x, y T, ok bool) {
	if x, ok = a.(T); ok {
		y, ok = b.(T)
	}
	return x, y, ok
}

func compare(a, b any) int {
	if x, y, ok := both[int](a, b); ok {
		return cmp.Compare(x, y)
	}
	if isExact(a) && isExact(b) {
		x := exactOf(a)
		y := exactOf(b)
		return x.Cmp(&y)
	}
	if a, b = plain(a), plain(b); runtime.Less(a, b) {
		return -1
	} else if runtime.More(a, b) {
		return 1
	}
	return 0
}

func equal(a, b any) bool {
	if x, y, ok := both[string](a, b); ok {
		return x == y
	}
	if isExact(a) && isExact(b) {
		return compare(a, b) == 0
	}
	return runtime.Equal(plain(a), plain(b))
}

func ordering(holds func(order int) bool) operator {
	unordered := func(v any) bool {
		f, isFloat := v.(float64)
		return v == nil || isFloat && math.IsNaN(f)
	}
	return func(a, b any) (any, error) { return !unordered(a) && !unordered(b) && holds(compare(a, b)), nil }
}

func contained(item, collection any) (any, error) {
	if list, ok := collection.([]any); ok {
		return slices.ContainsFunc(list, func(member any) bool { return equal(item, member) }), nil
	}
	return item != nil && runtime.In(plain(item), collection), nil
}

func truth(v any) (bool, error) {
	if holds, ok := v.(bool); ok || v == nil {
		return holds, nil
	}
	return false, fmt.Errorf("%v is neither true nor false", plain(v))
}

// functionFor returns the exact version of one of expr's functions, or nil.
func functionFor(name string) func(...any) (any, error) {
	switch name {
	case "round":
		return rounding(apd.RoundHalfUp)
	case "floor":
		return rounding(apd.RoundFloor)
	case "ceil":
		return rounding(apd.RoundCeiling)
	case "int":
		truncate := rounding(apd.RoundDown)
		return func(v ...any) (any, error) {
			if text, ok := v[0].(string); ok {
				return builtin.Int(text), nil
			}
			return truncate(v...)
		}
	case "abs":
		negate := sign("-")
		return func(v ...any) (any, error) {
			if v[0] != nil && compare(v[0], 0) < 0 {
				return negate(v...)
			}
			return v[0], nil
		}
	case "min":
		return extreme(slices.MinFunc[[]any])
	case "max":
		return extreme(slices.MaxFunc[[]any])
	case "string":
		return asText
	default:
		return nil
	}
}

// rounding gives an integer, or with a second argument so many decimals.
func rounding(mode apd.Rounder) func(...any) (any, error) {
	context := apd.BaseContext.WithPrecision(mostDigits)
	context.Rounding = mode
	return func(v ...any) (any, error) {
		if slices.Contains(v, nil) {
			return nil, nil
		}
		number, ok := exact(v[0])
		if !ok {
			return nil, fmt.Errorf("cannot round %v", v[0])
		}
		digits := 0
		if len(v) > 1 {
			digits = max(-mostDigits, min(runtime.ToInt(plain(v[1])), mostDigits))
		}
		// Quantize flushes a number far below its unit to zero, whatever the
		// mode; Floor and Ceil do not.
		var result apd.Decimal
		var err error
		switch mode {
		case apd.RoundFloor:
			_, err = context.Floor(&result, &number)
		case apd.RoundCeiling:
			_, err = context.Ceil(&result, &number)
		default:
			_, err = context.Quantize(&result, &number, int32(-digits))
		}
		if err != nil {
			return nil, fmt.Errorf("the number is out of range: %w", err)
		}
		if len(v) == 1 {
			if whole, err := result.Int64(); err == nil {
				return int(whole), nil
			}
		}
		return decimal{result}, nil
	}
}

// extreme skips NULL, as an aggregate does.
func extreme(pick func([]any, func(a, b any) int) any) func(...any) (any, error) {
	return func(v ...any) (any, error) {
		if v = flattened(nil, v); len(v) == 0 {
			return nil, nil
		}
		return pick(v, compare), nil
	}
}
