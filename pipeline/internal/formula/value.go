package formula

import (
	"encoding/json"
	"fmt"
	"math"
	"reflect"
	"strconv"
	"time"

	"github.com/cockroachdb/apd/v3"

	"github.com/schemactl/schemactl/row"
	"github.com/schemactl/schemactl/schema"
)

// decimal is an exact number. It hides apd's methods from expressions.
type decimal struct{ number apd.Decimal }

// MarshalJSON serves lists and maps, which are stored as JSON.
func (d decimal) MarshalJSON() ([]byte, error) { return []byte(d.value().String()), nil }

func (d decimal) value() row.Value {
	if n := &d.number; n.Coeff.IsInt64() {
		unscaled := n.Coeff.Int64()
		if n.Negative {
			unscaled = -unscaled
		}
		return row.NewDecimal(unscaled, -int(n.Exponent))
	}
	number := d.number // a copy, so that the short path allocates nothing
	v, _ := row.ParseDecimal(number.Text('f'))
	return v
}

func isExact(v any) bool {
	switch v.(type) {
	case int, decimal:
		return true
	default:
		return false
	}
}

// exactOf takes what [isExact] accepts.
func exactOf(v any) (number apd.Decimal) {
	if d, ok := v.(decimal); ok {
		return d.number
	}
	number.SetInt64(int64(v.(int)))
	return number
}

// exact takes any finite number. A float stands for its shortest spelling.
func exact(v any) (number apd.Decimal, ok bool) {
	if !isExact(v) {
		v = plain(v)
	}
	if f, ok := v.(float64); ok && !math.IsNaN(f) && !math.IsInf(f, 0) {
		_, _, err := number.SetString(strconv.FormatFloat(f, 'f', -1, 64))
		return number, err == nil
	}
	if !isExact(v) {
		return number, false
	}
	return exactOf(v), true
}

// plain returns the value in the types that expr's own operations take.
func plain(v any) any {
	switch v := v.(type) {
	case decimal:
		return v.value().Float()
	case time.Month:
		return int(v)
	case time.Weekday:
		return int(v)
	case int64:
		return int(v)
	case []any:
		items := make([]any, len(v))
		for i, item := range v {
			items[i] = plain(item)
		}
		return items
	default:
		return v
	}
}

// flattened appends the members of lists at any depth, without NULL.
func flattened(to []any, v any) []any {
	list := reflect.ValueOf(v)
	switch list.Kind() {
	case reflect.Invalid:
		return to
	case reflect.Slice:
		for i := range list.Len() {
			to = flattened(to, list.Index(i).Interface())
		}
		return to
	default:
		return append(to, v)
	}
}

func fromValue(v row.Value) any {
	switch v.Kind() {
	case row.Null:
		return nil
	case row.Bool:
		return v.Bool()
	case row.Int:
		return int(v.Int())
	case row.Float:
		return asTyped(v.Float())
	case row.Decimal:
		if unscaled, scale, ok := v.Unscaled(); ok {
			var d decimal
			d.number.SetFinite(unscaled, int32(-scale))
			return d
		}
		number, _, _ := apd.NewFromString(v.String()) // canonical text always parses
		return decimal{*number}
	case row.Date, row.DateTime, row.Instant:
		return v.Time()
	case row.Bytes:
		return v.Text()
	default:
		return v.String()
	}
}

// asTyped returns the short decimal that a float stands for, if there is one.
// A sheet holds its prices as floats, and 0.1 times 3 must still be 0.3.
func asTyped(f float64) any {
	for scale, power := int32(0), 1.0; scale <= 9; scale, power = scale+1, power*10 {
		if unscaled := math.Round(f * power); math.Abs(unscaled) < 1e15 && unscaled/power == f {
			var d decimal
			d.number.SetFinite(int64(unscaled), -scale)
			return d
		}
	}
	return f
}

func toValue(result any, kind schema.Kind) (row.Value, error) {
	if d, ok := result.(decimal); ok {
		if kind.IsFloat() {
			return row.NewFloat(d.value().Float()), nil
		}
		return d.value(), nil
	}
	if _, list := result.([]any); !list {
		result = plain(result)
	}
	switch v := result.(type) {
	case nil:
		return row.Value{}, nil
	case bool:
		return row.NewBool(v), nil
	case int:
		return row.NewInt(int64(v)), nil
	case float64:
		return row.NewFloat(v), nil
	case string:
		return row.NewText(v), nil
	case time.Time:
		if kind == schema.DateTimeTZ {
			return row.NewInstant(v), nil
		}
		if kind == schema.Time {
			return row.NewTemporal(row.Time, row.NewDateTime(v).SinceMidnight()), nil
		}
		return row.NewDateTime(v), nil
	case time.Duration:
		return row.NewText("PT" + strconv.FormatFloat(v.Seconds(), 'f', -1, 64) + "S"), nil
	default:
		text, err := json.Marshal(v)
		if err != nil {
			return row.Value{}, fmt.Errorf("the result cannot be stored: %w", err)
		}
		return row.NewText(string(text)), nil
	}
}

// asText spells a value as a column does, and a time at midnight as a date.
func asText(v ...any) (any, error) {
	value, err := toValue(v[0], "")
	if err != nil || value.IsNull() {
		return nil, err
	}
	if value.Kind() == row.DateTime && value.SinceMidnight() == 0 {
		value = row.NewTemporal(row.Date, value.Micros())
	}
	return value.String(), nil
}

// Add returns the sum of two numbers, exactly unless one is a long float.
func Add(a, b row.Value) (row.Value, error) {
	sum, err := add(fromValue(a), fromValue(b))
	if err != nil {
		return row.Value{}, err
	}
	return toValue(sum, "")
}

// Compare orders two values of one type, neither of them NULL.
func Compare(a, b row.Value) int {
	if a.Kind() == row.Bool {
		return int(a.Int() - b.Int())
	}
	return compare(fromValue(a), fromValue(b))
}

// Mean returns a sum divided by a count, as the float nearest to the exact result.
func Mean(sum row.Value, count int64) row.Value {
	mean, err := operatorFor("/")(fromValue(sum), int(count))
	if err != nil {
		return row.NewInvalid(sum.String(), "has no mean: "+err.Error())
	}
	return row.NewFloat(plain(mean).(float64))
}
