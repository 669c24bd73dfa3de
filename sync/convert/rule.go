// Package convert changes the values of a database's columns on their way to
// another engine: by a [Rule] that the user chose, or as a [Survey] of the rows
// shows that nothing is lost.
package convert

import (
	"cmp"
	"errors"
	"fmt"
	"math/big"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/charmap"

	"github.com/schemactl/schemactl/base/names"
	"github.com/schemactl/schemactl/row"
	"github.com/schemactl/schemactl/schema"
)

// Rule is a way to convert values.
type Rule string

// The rules.
const (
	// ZeroDateNull makes 0000-00-00 NULL.
	ZeroDateNull Rule = "zero-date-null"
	// StripNUL removes the character U+0000.
	StripNUL Rule = "strip-nul"
	// EpochSeconds and EpochMillis make an instant of a count since 1970 in UTC.
	EpochSeconds Rule = "epoch-seconds"
	EpochMillis  Rule = "epoch-millis"
	// DurationMicros makes an interval of a count of microseconds.
	DurationMicros Rule = "duration-micros"
	// Latin1UTF8 reads UTF-8 that was stored as if it were Latin-1.
	Latin1UTF8 Rule = "latin1-utf8"
)

// Validate reports a rule that is not known.
func (r Rule) Validate() error {
	var known []string
	for _, rule := range []Rule{ZeroDateNull, StripNUL, EpochSeconds, EpochMillis, DurationMicros, Latin1UTF8} {
		known = append(known, string(rule))
	}
	if slices.Contains(known, string(r)) {
		return nil
	}
	return fmt.Errorf("unknown rule %q: the rules are %s%s", string(r), strings.Join(known, ", "), names.Hint(string(r), known))
}

// Fits reports whether the rule is for such a column.
func (r Rule) Fits(table *schema.Table, column *schema.Column) bool {
	kind := column.Type.Kind
	isDated := kind.IsTemporal() && kind != schema.Time
	isCount := (kind.IsNumber() || kind == schema.Other) && !column.AutoIncrement
	switch {
	case column.Generated != "":
		return false
	case r == ZeroDateNull:
		return isDated || kind.IsText() && column.Unstated.Has(schema.DataType)
	case r == StripNUL:
		return kind.IsText() || kind == schema.JSON || kind == schema.JSONB || kind == schema.Other
	case r == Latin1UTF8:
		return kind.IsText() && slices.Contains([]string{"", "latin1"}, cmp.Or(column.Charset, table.Options.Charset))
	case r == DurationMicros:
		return isCount || kind == schema.Interval
	default:
		return isCount || isDated
	}
}

// Adjust gives a column that the rule fits the type, default and nullability of its new values.
func (r Rule) Adjust(table *schema.Table, column *schema.Column) {
	if column.Default.Kind == schema.Literal {
		value, err := r.Converter(column.Type)(row.NewText(column.Default.Value))
		if err != nil || value.IsNull() {
			column.Default = schema.Default{}
		} else {
			column.Default.Value = value.String()
		}
		column.DefaultNative = ""
	}
	retype := func(kind schema.Kind) {
		column.Type = schema.Type{Kind: kind}
		if column.Default.Kind == schema.Expression { // it gives a count
			column.Default = schema.Default{}
		}
	}
	switch {
	case r == ZeroDateNull:
		column.Nullable = column.Nullable || !slices.Contains(table.PrimaryKey, column.Name)
	case r == DurationMicros:
		retype(schema.Interval)
	case (r == EpochSeconds || r == EpochMillis) && !column.Type.Kind.IsTemporal():
		retype(schema.DateTimeTZ)
	case r == Latin1UTF8 && cmp.Or(column.Charset, table.Options.Charset) == "latin1":
		isExact := strings.HasSuffix(cmp.Or(column.Collation, table.Options.Collation), "_bin")
		column.Charset = "utf8mb4"
		column.Collation = "utf8mb4_general_ci"
		if isExact {
			column.Collation = "utf8mb4_bin"
		}
	}
}

// Converter returns the rule for a column of a type. A value that it is not about passes.
func (r Rule) Converter(from schema.Type) row.Converter {
	switch r {
	case ZeroDateNull:
		return func(v row.Value) (row.Value, error) {
			if IsZeroDate(v) {
				return row.Value{}, nil
			}
			return v, nil
		}
	case StripNUL:
		if from.Kind == schema.JSON || from.Kind == schema.JSONB {
			return onText(func(text string) string { return escapedNUL.ReplaceAllString(text, "$1") })
		}
		return onText(func(text string) string { return strings.ReplaceAll(text, "\x00", "") })
	case EpochSeconds:
		return onCount(1e6, instant)
	case EpochMillis:
		return onCount(1e3, instant)
	case DurationMicros:
		return onCount(1, duration)
	default:
		return onText(asUTF8)
	}
}

// escapedNUL also matches an escaped backslash, so that the u after one is left alone.
var escapedNUL = regexp.MustCompile(`(\\\\)|\\u0000`)

// IsZeroDate reports whether a value is MySQL's 0000-00-00, with or without its midnight.
func IsZeroDate(v row.Value) bool {
	return v.Kind() == row.Text && strings.HasPrefix(v.Text(), "0000-00-00") && strings.Trim(v.Text(), "0-:. ") == ""
}

func onText(change func(string) string) row.Converter {
	return func(v row.Value) (row.Value, error) {
		if v.Kind() == row.Text {
			return row.NewText(change(v.Text())), nil
		}
		return v, nil
	}
}

// onCount turns a number of units into microseconds, exactly.
func onCount(microsPerUnit int64, build func(micros int64) (row.Value, error)) row.Converter {
	return func(v row.Value) (row.Value, error) {
		number, ok := row.ParseDecimal(strings.TrimSpace(v.String()))
		if !ok || v.Kind() == row.Bytes {
			return v, nil
		}
		micros, _ := new(big.Rat).SetString(number.String())
		micros.Mul(micros, big.NewRat(microsPerUnit, 1))
		switch {
		case !micros.IsInt():
			return v, errors.New("has a part of a microsecond")
		case !micros.Num().IsInt64():
			return v, errOutOfRange
		default:
			return build(micros.Num().Int64())
		}
	}
}

var errOutOfRange = errors.New("is out of range in that unit")

func instant(micros int64) (row.Value, error) {
	value := row.NewTemporal(row.Instant, micros)
	if year := value.Time().Year(); year < 1 || year > 9999 {
		return value, errOutOfRange
	}
	return value, nil
}

// duration is in hours, since a day of an interval may not be 24 of them.
func duration(micros int64) (row.Value, error) {
	sign := ""
	size := uint64(micros)
	if micros < 0 {
		sign = "-"
		size = -size
	}
	seconds := size / 1e6
	fraction := strings.TrimRight(fmt.Sprintf(".%06d", size%1e6), ".0")
	return row.NewText(fmt.Sprintf("%s%02d:%02d:%02d%s", sign, seconds/3600, seconds/60%60, seconds%60, fraction)), nil
}

// asUTF8 leaves alone text that is not UTF-8 in disguise. MySQL's latin1 is
// Windows-1252, with the five bytes that it lacks as control characters.
func asUTF8(text string) string {
	stored := make([]byte, 0, len(text))
	for _, r := range text {
		b, ok := charmap.Windows1252.EncodeRune(r)
		if !ok && r > 0xff {
			return text
		}
		if !ok {
			b = byte(r)
		}
		stored = append(stored, b)
	}
	if !utf8.Valid(stored) {
		return text
	}
	return string(stored)
}
