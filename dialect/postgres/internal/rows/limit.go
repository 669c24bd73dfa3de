package rows

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5/pgtype"

	"github.com/schemactl/schemactl/dialect/postgres/internal/syntax"
	"github.com/schemactl/schemactl/row"
	"github.com/schemactl/schemactl/schema"
)

var (
	errJSONNUL = errors.New(`holds \u0000, which jsonb cannot store`)
	escapedNUL = regexp.MustCompile(`(^|[^\\])(\\\\)*\\u0000`)
)

// Limit implements [dialect.Limiter]. It notes the types that only the server can judge, for the load to ask.
func (t *Store) Limit(_ *schema.Table, column *schema.Column) row.Converter {
	if kind := column.Type.Kind; kind == schema.Other || kind == schema.Interval && column.Type.Native != "" {
		t.converted[syntax.TypeSQL(column.Type)] = true
		return syntax.StorableText
	}
	return Limit(column)
}

// Holds implements [dialect.Extender].
func (*Store) Holds(column *schema.Column, value string) bool { return Holds(column.Type, value) }

var farYear = regexp.MustCompile(`^\d{4}-.* BC$|^\d{5}`)

// Holds knows the values that reading gives as text, and only in that spelling.
func Holds(t schema.Type, value string) bool {
	switch t.Kind {
	case schema.Decimal:
		return value == "NaN" || t.Precision == 0 && (value == "Infinity" || value == "-Infinity")
	case schema.Time:
		return value == "24:00:00"
	case schema.Date, schema.DateTime, schema.DateTimeTZ:
		if !farYear.MatchString(value) || t.Coarseness > 0 && strings.Contains(value, ".") {
			return value == "infinity" || value == "-infinity"
		}
		codecs := pgtype.NewMap()
		oid, parsed, err := parseAs(codecs, forms[t.Kind], value)
		if err != nil {
			return false
		}
		again, err := codecs.Encode(oid, pgtype.TextFormatCode, parsed, nil)
		return err == nil && string(again) == value
	default:
		return false
	}
}

func Limit(column *schema.Column) row.Converter {
	switch column.Type.Kind {
	case schema.String, schema.Text, schema.JSON:
		return syntax.StorableText
	case schema.Interval, schema.Other:
		return unrounded(column.Type.Native).Then(syntax.StorableText)
	case schema.JSONB:
		return func(v row.Value) (row.Value, error) {
			if strings.Contains(v.Text(), `\u0000`) && escapedNUL.MatchString(v.Text()) {
				return v, errJSONNUL
			}
			if key, found := repeatedKey(v.Text()); found {
				return v, fmt.Errorf("has the key %s twice, and jsonb would keep only one", row.NewText(key).Quoted())
			}
			return syntax.StorableText(v)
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
// value. It serves for a plain interval, and where there is no server to ask.
func unrounded(native string) row.Converter {
	places := 2
	if match := roundingType.FindStringSubmatch(native); match != nil {
		places = int(syntax.Number(match[1]))
	} else if native == "" {
		places = 6
	} else if native != "money" && native != "money[]" {
		return row.Unchanged
	}
	tooFine := errors.New("has more decimal places than " + cmp.Or(native, "interval"))
	return func(v row.Value) (row.Value, error) {
		if places > 0 && !strings.Contains(v.String(), ".") {
			return v, nil
		}
		for _, match := range decimals.FindAllStringSubmatch(v.String(), -1) {
			digits := match[1] + match[2]
			if kept := max(len(match[1])+places, 0); kept < len(digits) && strings.Trim(digits[kept:], "0") != "" {
				return v, tooFine
			}
		}
		return v, nil
	}
}

// repeatedKey finds a key that an object has twice, in valid JSON.
func repeatedKey(document string) (string, bool) {
	keys := make([]string, 0, 16)
	// starts holds where the keys of each open object begin.
	starts := make([]int, 0, 4)
	var last string
	for at := 0; at < len(document); at++ {
		switch document[at] {
		case '"':
			first := at
			for at++; at < len(document) && document[at] != '"'; at++ {
				if document[at] == '\\' {
					at++
				}
			}
			last = document[first+1 : min(at, len(document))]
		case ':':
			keys = append(keys, unescaped(last))
		case '{':
			starts = append(starts, len(keys))
		case '}':
			if len(starts) == 0 {
				return "", false
			}
			start := starts[len(starts)-1]
			own := keys[start:]
			slices.Sort(own)
			for i := 1; i < len(own); i++ {
				if own[i] == own[i-1] {
					return own[i], true
				}
			}
			keys = keys[:start]
			starts = starts[:len(starts)-1]
		}
	}
	return "", false
}

func unescaped(key string) string {
	if !strings.Contains(key, `\`) {
		return key
	}
	var plain string
	_ = json.Unmarshal([]byte(`"`+key+`"`), &plain) // the document is valid
	return plain
}
