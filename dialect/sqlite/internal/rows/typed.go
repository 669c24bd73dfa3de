package rows

import (
	"math"

	"github.com/schemactl/schemactl/row"
	"github.com/schemactl/schemactl/schema"
)

// typeGiver returns the function that gives a stored value the column's type, or
// nil if it has it already. A value changes only if writing it back would store
// the same again, so whatever does not fit the type passes as it is.
func typeGiver(t schema.Type) func(row.Value) row.Value {
	switch kind := t.Kind; {
	case kind == schema.Boolean:
		return func(v row.Value) row.Value {
			if v.Kind() == row.Int && uint64(v.Int()) <= 1 {
				return row.NewBool(v.Bool())
			}
			return v
		}
	case kind == schema.Decimal:
		convert := row.To(t)
		return func(v row.Value) row.Value {
			if v.Kind() == row.Int || v.Kind() == row.Float {
				decimal, err := convert(v)
				if err == nil && (v.Kind() == row.Int || decimal.Float() == v.Float() && math.Abs(v.Float()) < 1<<53) {
					return decimal
				}
			}
			return v
		}
	case kind.IsTemporal():
		wanted := map[schema.Kind]row.Kind{
			schema.Date: row.Date, schema.Time: row.Time, schema.DateTime: row.DateTime, schema.DateTimeTZ: row.Instant,
		}[kind]
		return func(v row.Value) row.Value {
			var buffer [40]byte
			moment, ok := row.ParseTemporal(v.Text())
			if ok && v.Kind() == row.Text && moment.Kind() == wanted && string(moment.Append(buffer[:0])) == v.Text() {
				return moment
			}
			return v
		}
	default:
		return nil
	}
}
