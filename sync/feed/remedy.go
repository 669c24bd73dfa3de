package feed

import (
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/schemactl/schemactl/row"
	"github.com/schemactl/schemactl/schema"
	"github.com/schemactl/schemactl/sync/convert"
)

// A count of seconds stays below this until the year 5138, and one of milliseconds has passed it since 1973.
const mostEpochSeconds = 1e11

// remedyFor returns the option that lets a database's value into a column, or "".
func (r *cellRule) remedyFor(value row.Value, err error) string {
	pass := func(purpose, flag, setting string) string {
		return fmt.Sprintf("to %s, pass %s %q", purpose, flag, r.glob+"="+setting)
	}
	kind := r.column.Type.Kind
	isNumber := value.Kind() == row.Int || value.Kind() == row.Float || value.Kind() == row.Decimal
	isBytes := value.Kind() == row.Bytes || value.Kind() == row.Text
	switch {
	case r.glob == "" || value.IsNull() || value.Kind() == row.Invalid || strings.Contains(err.Error(), "--time-zone"):
		return ""
	case convert.IsZeroDate(value) && (r.column.Nullable || r.mayRetype):
		return pass("make zero dates NULL", "--convert", string(convert.ZeroDateNull))
	case isNumber && kind == schema.Interval:
		return pass("read these as microseconds", "--convert", string(convert.DurationMicros))
	case isNumber && kind.IsTemporal() && kind != schema.Time && value.Float() < mostEpochSeconds:
		return pass("read these as seconds since 1970", "--convert", string(convert.EpochSeconds))
	case isNumber && kind.IsTemporal() && kind != schema.Time:
		return pass("read these as milliseconds since 1970", "--convert", string(convert.EpochMillis))
	case value.Kind() == row.Text &&
		(strings.Contains(value.Text(), "\x00") || kind == schema.JSONB && strings.Contains(value.Text(), `\u0000`)):
		return pass("go without the NUL characters", "--convert", string(convert.StripNUL))
	case !r.mayRetype:
		return ""
	case isBytes && !utf8.ValidString(value.Text()):
		return pass("keep these as bytes", "--type", "blob")
	case kind != schema.Text:
		return pass("keep these as text", "--type", "text")
	default:
		return ""
	}
}

// causeOf is what the problems of one group have in common: their message, whatever its numbers.
func causeOf(err error, remedy string) string {
	withoutDigits := func(r rune) rune {
		if r >= '0' && r <= '9' {
			return -1
		}
		return r
	}
	message, _, _ := strings.Cut(err.Error(), `"`)
	return strings.Map(withoutDigits, message) + remedy
}
