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
	case schema.String, schema.Text, schema.JSON, schema.Interval, schema.Other:
		return storableText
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
