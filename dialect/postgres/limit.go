package postgres

import (
	"errors"
	"regexp"
	"strings"
	"unicode/utf8"

	"github.com/schemactl/schemactl/row"
	"github.com/schemactl/schemactl/schema"
)

var (
	errNUL     = errors.New("holds a NUL character, which PostgreSQL cannot store in text")
	errNotUTF8 = errors.New("is not valid UTF-8")
	errJSONNUL = errors.New(`holds \u0000, which jsonb cannot store`)
	escapedNUL = regexp.MustCompile(`(^|[^\\])(\\\\)*\\u0000`)
)

// Limit implements [dialect.Limiter].
func (*tx) Limit(_ *schema.Table, column *schema.Column) row.Converter { return limit(column) }

// Limit implements [dialect.Limiter].
func (offline) Limit(_ *schema.Table, column *schema.Column) row.Converter { return limit(column) }

func limit(column *schema.Column) row.Converter {
	switch column.Type.Kind {
	case schema.String, schema.Text, schema.JSON:
		return storableText
	case schema.Interval, schema.Other:
		return unrounded(column.Type.Native).Then(storableText)
	case schema.JSONB:
		return func(v row.Value) (row.Value, error) {
			if strings.Contains(v.Text(), `\u0000`) && escapedNUL.MatchString(v.Text()) {
				return v, errJSONNUL
			}
			return storableText(v)
		}
	default:
		return nil
	}
}

var (
	roundingType = regexp.MustCompile(`^(?:numeric\(\d+,|(?:time|timestamp|interval[a-z ]*)\()(-?\d+)\)`)
	decimals     = regexp.MustCompile(`(\d+)(?:\.(\d*))?`)
)

// unrounded refuses the digits that the server would round away as it reads a
// value: in an array of decimals or times, in money, in an interval.
func unrounded(native string) row.Converter {
	places := 2
	if match := roundingType.FindStringSubmatch(native); match != nil {
		places = int(number(match[1]))
	} else if native != "money" && native != "money[]" {
		return row.Unchanged
	}
	tooFine := errors.New("has more decimal places than " + native)
	return func(v row.Value) (row.Value, error) {
		for _, match := range decimals.FindAllStringSubmatch(v.String(), -1) {
			digits := match[1] + match[2]
			if kept := max(len(match[1])+places, 0); kept < len(digits) && strings.Trim(digits[kept:], "0") != "" {
				return v, tooFine
			}
		}
		return v, nil
	}
}

func storableText(v row.Value) (row.Value, error) {
	switch {
	case v.Kind() != row.Text:
		return v, nil
	case strings.IndexByte(v.Text(), 0) >= 0:
		return v, errNUL
	case !utf8.ValidString(v.Text()):
		return v, errNotUTF8
	default:
		return v, nil
	}
}
