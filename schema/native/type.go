package native

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/schemactl/schemactl/base/names"
	"github.com/schemactl/schemactl/schema"
)

// fractionDigits is how many digits of a second the finest time has.
const fractionDigits = 6

// TypeName is Doctrine's name for a kind.
func TypeName(kind schema.Kind) string {
	switch kind {
	case schema.UUID:
		return "guid"
	case schema.Interval:
		return "dateinterval"
	default:
		return string(kind)
	}
}

// kindsByName holds Doctrine's names, the model's, and those that people type.
// It is never written to.
var kindsByName = func() map[string]schema.Kind {
	kinds := make(map[string]schema.Kind)
	for kind, spellings := range map[schema.Kind]string{
		schema.Boolean:    "bool",
		schema.SmallInt:   "tinyint int2",
		schema.Integer:    "int int4 mediumint",
		schema.BigInt:     "int8",
		schema.Decimal:    "number numeric",
		schema.Float:      "double double_precision real float8",
		schema.SmallFloat: "float4",
		schema.String:     "ascii_string varchar nvarchar character_varying char character",
		schema.Text:       "simple_array mediumtext longtext",
		schema.Binary:     "varbinary",
		schema.Blob:       "bytea",
		schema.DateTime:   "timestamp timestamp_without_time_zone",
		schema.DateTimeTZ: "timestamptz timestamp_with_time_zone",
	} {
		for name := range strings.FieldsSeq(spellings) {
			kinds[name] = kind
		}
	}
	for _, kind := range schema.Kinds() {
		kinds[string(kind)], kinds[TypeName(kind)] = kind, kind
		if kind.IsTemporal() {
			kinds[string(kind)+"_mutable"], kinds[string(kind)+"_immutable"] = kind, kind
		}
	}
	return kinds
}()

// ReadType reads a name such as `string`, `decimal(10,2)` or `int unsigned`
// into t. It sets only what the name says.
func ReadType(spelling string, t *schema.Type) error {
	if kind, known := kindsByName[spelling]; known {
		t.Kind = kind
		return nil
	}
	name, arguments, sized := strings.Cut(spelling, "(")
	if closing := strings.LastIndex(arguments, ")"); closing >= 0 {
		name, arguments = name+" "+arguments[closing+1:], arguments[:closing]
	} else if sized {
		return fmt.Errorf("%q lacks a closing parenthesis", spelling)
	}
	name, unsigned := strings.CutSuffix(strings.Join(strings.Fields(names.Fold(name)), "_"), "_unsigned")
	kind, known := kindsByName[name]
	if !known {
		hint := names.Hint(name, slices.Sorted(maps.Keys(kindsByName)))
		if hint == "" {
			hint = "; use a name such as string, text, integer, decimal(10,2), boolean, date or datetime"
		}
		return fmt.Errorf("%q is not a known type%s", spelling, hint)
	}
	t.Kind = kind
	t.Unsigned = t.Unsigned || unsigned
	if !sized {
		return nil
	}
	t.Fixed = t.Fixed || name == "char" || name == "character"
	if kind == schema.Enum {
		t.Values = enumValues(arguments)
		return nil
	}
	var sizes []int
	for argument := range strings.SplitSeq(arguments, ",") {
		size, err := strconv.Atoi(strings.TrimSpace(argument))
		if err != nil {
			return fmt.Errorf("the size in %q is not a whole number", spelling)
		}
		sizes = append(sizes, size)
	}
	switch {
	case kind == schema.Decimal && len(sizes) <= 2:
		t.Precision, t.Scale = sizes[0], append(sizes, t.Scale)[1]
	case len(sizes) == 1 && (kind == schema.String || kind == schema.Binary):
		t.Length = sizes[0]
	case len(sizes) == 1 && kind.IsTemporal() && kind != schema.Date:
		t.Coarseness = fractionDigits - sizes[0]
	case len(sizes) == 1 && kind.IsInteger(): // MySQL's display width bounds nothing
	default:
		return fmt.Errorf("%s does not take the size (%s)", name, arguments)
	}
	return nil
}

// enumValues reads `small, large` or `'small','it”s large, very'`.
func enumValues(list string) []string {
	var values []string
	quoted, start := false, 0
	for at, c := range list + "," {
		if c == '\'' && (quoted || strings.HasPrefix(strings.TrimSpace(list[start:]), "'")) {
			quoted = !quoted
		} else if c == ',' && (!quoted || at == len(list)) {
			value := strings.TrimSpace(list[start:at])
			if len(value) >= 2 && value[0] == '\'' && value[len(value)-1] == '\'' {
				value = strings.ReplaceAll(value[1:len(value)-1], "''", "'")
			}
			values = append(values, value)
			start = at + 1
		}
	}
	return values
}

// ParseType is [ReadType] for a type that has nothing set yet.
func ParseType(spelling string) (schema.Type, error) {
	var t schema.Type
	err := ReadType(spelling, &t)
	return t, err
}
