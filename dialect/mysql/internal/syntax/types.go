package syntax

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/schemactl/schemactl/dialect/kit/spell"
	"github.com/schemactl/schemactl/schema"
	"github.com/schemactl/schemactl/sqltext"
)

// The limits of both servers.
const (
	maxPrecision = 65
	maxScale     = 30
	MaxChar      = 255
	MaxRowBytes  = 65535
	MaxKeyBytes  = 3072
)

// ParseType reads a type as a server prints it or a person writes it. Native is
// set unless [typeSQL] gives the type back from the neutral fields. Sizes of text
// and blob always have it, so that a source which names none accepts any.
func (s Server) ParseType(c *sqltext.Cursor) schema.Type {
	base := strings.ToLower(c.Next().Text)
	if base == "double" {
		c.Accept("PRECISION")
	}
	inside := c.Group()
	var arguments []string
	if len(inside) > 0 {
		arguments = spell.Each(sqltext.SplitList(inside), func(item []sqltext.Token) string { return sqltext.At(item, 0).Value() })
	}
	size := func(i, fallback int) int {
		if i < len(arguments) {
			return Atoi(arguments[i])
		}
		return fallback
	}
	c.Accept("SIGNED")
	unsigned := c.Accept("UNSIGNED")
	zerofill := c.Accept("ZEROFILL")
	unsigned = unsigned || zerofill
	sized := func() string {
		sizes := spell.Around("(", strings.Join(arguments, ","), ")")
		return spell.Words(base+sizes, spell.When(unsigned, "unsigned"), spell.When(zerofill, "zerofill"))
	}

	switch base {
	case "bool", "boolean":
		return schema.Type{Kind: schema.Boolean}
	case "tinyint", "smallint", "mediumint", "int", "integer", "bigint":
		if base == "tinyint" && size(0, 0) == 1 && !unsigned {
			return schema.Type{Kind: schema.Boolean}
		}
		base = strings.TrimSuffix(base, "eger")
		kind, width := integerType(base, unsigned)
		if zerofill {
			arguments = []string{fmt.Sprint(size(0, width))}
		}
		if !zerofill && (s.Flavor == MySQL || size(0, width) == width) {
			arguments = nil // MySQL drops a display width, and MariaDB prints the usual one
		}
		return schema.Type{Kind: kind, Unsigned: unsigned,
			Native: spell.When(arguments != nil || base == "tinyint" || base == "mediumint", sized())}
	case "bit":
		arguments = []string{fmt.Sprint(size(0, 1))}
		if size(0, 1) == 1 {
			return schema.Type{Kind: schema.Boolean, Native: sized()}
		}
		return schema.Type{Kind: schema.BigInt, Unsigned: size(0, 1) == 64, Native: sized()}
	case "year":
		return schema.Type{Kind: schema.SmallInt, Native: base}
	case "decimal", "dec", "numeric", "fixed":
		base = "decimal"
		arguments = []string{fmt.Sprint(size(0, 10)), fmt.Sprint(size(1, 0))}
		return schema.Type{Kind: schema.Decimal, Precision: size(0, 0), Scale: size(1, 0),
			Unsigned: unsigned, Native: spell.When(zerofill, sized())}
	case "float", "double", "real":
		kind := schema.SmallFloat
		if base != "float" || len(arguments) == 1 && size(0, 0) > 24 {
			base = "double"
			kind = schema.Float
		}
		if len(arguments) == 1 {
			arguments = nil
		}
		return schema.Type{Kind: kind, Native: spell.When(arguments != nil || unsigned, sized())}
	case "char", "varchar", "binary", "varbinary":
		t := schema.Type{Kind: schema.Binary, Length: size(0, 1), Fixed: !strings.HasPrefix(base, "var")}
		if strings.HasSuffix(base, "char") {
			t.Kind = schema.String
		}
		t.Native = spell.When(t.Length == 0, sized())
		return t
	case "tinytext", "text", "mediumtext", "longtext":
		return schema.Type{Kind: schema.Text, Native: base}
	case "tinyblob", "blob", "mediumblob", "longblob":
		return schema.Type{Kind: schema.Blob, Native: base}
	case "enum":
		return schema.Type{Kind: schema.Enum, Values: arguments}
	case "set":
		return SetOf(arguments)
	case "json":
		return schema.Type{Kind: schema.JSON}
	case "date":
		return schema.Type{Kind: schema.Date}
	case "time", "datetime":
		return schema.Type{Kind: schema.Kind(base), Coarseness: 6 - size(0, 0)}
	case "timestamp":
		return schema.Type{Kind: schema.DateTimeTZ, Coarseness: 6 - size(0, 0), Native: base + fraction(6-size(0, 0))}
	case "uuid":
		return schema.Type{Kind: schema.UUID, Native: base}
	case "geomcollection":
		return schema.Type{Kind: schema.Blob, Native: "geometrycollection"}
	default:
		if t := (schema.Type{Kind: schema.Blob, Native: base}); IsGeometry(t) {
			return t
		}
		return schema.Type{Kind: schema.Other, Native: sized()}
	}
}

// integerType returns the kind that holds an integer type, and its usual display width.
func integerType(base string, unsigned bool) (kind schema.Kind, width int) {
	sign := 1
	if unsigned {
		sign = 0
	}
	switch base {
	case "tinyint":
		return schema.SmallInt, 3 + sign
	case "smallint":
		return schema.SmallInt, 5 + sign
	case "mediumint":
		return schema.Integer, 8 + sign
	case "int":
		return schema.Integer, 10 + sign
	default:
		return schema.BigInt, 20
	}
}

// SetOf is the type SET with these members.
func SetOf(members []string) schema.Type {
	return schema.Type{Kind: schema.Text, Native: "set(" + strings.Join(spell.Each(members, QuoteText), ",") + ")"}
}

// Members lists the values of an enum or a set.
func Members(t schema.Type) []string {
	if BaseOf(t) == "set" {
		return sqltext.MySQL.Cursor(t.Native[len("set"):]).Names()
	}
	return t.Values
}

func fraction(coarseness int) string {
	return spell.When(coarseness < 6, fmt.Sprintf("(%d)", 6-coarseness))
}

// TypeSQL spells a type that [normalizer.storable] has passed.
func TypeSQL(t schema.Type) string {
	if t.Native != "" {
		return t.Native
	}
	unsigned := spell.When(t.Unsigned, " unsigned")
	switch t.Kind {
	case schema.Boolean:
		return "tinyint(1)"
	case schema.Integer:
		return "int" + unsigned
	case schema.Decimal:
		return fmt.Sprintf("decimal(%d,%d)%s", t.Precision, t.Scale, unsigned)
	case schema.SmallFloat:
		return "float"
	case schema.Float:
		return "double"
	case schema.String:
		return fmt.Sprintf("%schar(%d)", spell.When(!t.Fixed, "var"), t.Length)
	case schema.Binary:
		return fmt.Sprintf("%sbinary(%d)", spell.When(!t.Fixed, "var"), t.Length)
	case schema.Text, schema.Blob:
		return "long" + string(t.Kind)
	case schema.Enum:
		return "enum(" + strings.Join(spell.Each(t.Values, QuoteText), ",") + ")"
	case schema.Time, schema.DateTime:
		return string(t.Kind) + fraction(t.Coarseness)
	default:
		return string(t.Kind) + unsigned
	}
}

// NeutralType is the type that holds every value of one with no native spelling.
// width is the most bytes in a character of its text.
func NeutralType(t schema.Type, width int) schema.Type {
	text := schema.Type{Kind: schema.Text, Native: "longtext"}
	blob := schema.Type{Kind: schema.Blob, Native: "longblob"}
	switch kind := t.Kind; {
	case kind.IsInteger():
		return schema.Type{Kind: kind, Unsigned: t.Unsigned}
	case kind == schema.Decimal && t.Precision == 0:
		return schema.Type{Kind: kind, Precision: maxPrecision, Scale: maxScale, Unsigned: t.Unsigned}
	case kind == schema.Decimal:
		return schema.Type{Kind: kind, Precision: min(t.Precision, maxPrecision), Scale: min(t.Scale, maxScale), Unsigned: t.Unsigned}
	case kind.IsText() && t.Length > 0 && t.Length*width < MaxRowBytes-2:
		return schema.Type{Kind: schema.String, Length: t.Length, Fixed: t.Fixed && t.Length <= MaxChar}
	case kind.IsBytes() && t.Length > 0 && t.Length < MaxRowBytes-2:
		return schema.Type{Kind: schema.Binary, Length: t.Length, Fixed: t.Fixed && t.Length <= MaxChar}
	case kind.IsBytes():
		return blob
	case kind == schema.Enum:
		return schema.Type{Kind: kind, Values: t.Values}
	case kind == schema.UUID:
		return schema.Type{Kind: schema.String, Length: 36, Fixed: true}
	case kind == schema.JSON || kind == schema.JSONB:
		return schema.Type{Kind: schema.JSON}
	case kind == schema.Time:
		return schema.Type{Kind: kind, Coarseness: t.Coarseness}
	case kind == schema.DateTime || kind == schema.DateTimeTZ: // a timestamp ends in 2038
		return schema.Type{Kind: schema.DateTime, Coarseness: t.Coarseness}
	case kind == schema.Interval:
		return schema.Type{Kind: schema.String, Length: MaxChar}
	case kind == schema.Boolean || kind == schema.Date || kind.IsFloat():
		return schema.Type{Kind: kind}
	default:
		return text
	}
}

// BaseOf is the first word of a type's native spelling.
func BaseOf(t schema.Type) string {
	if end := strings.IndexAny(t.Native, "( "); end >= 0 {
		return t.Native[:end]
	}
	return t.Native
}

// SizesOf returns the numbers in a type's native spelling.
func SizesOf(t schema.Type) (first, second int) {
	_, _ = fmt.Sscanf(strings.TrimPrefix(t.Native, BaseOf(t)), "(%d,%d)", &first, &second) // those that it lacks are 0
	return first, second
}

// IsGeometry reports whether the type is one of the spatial ones.
func IsGeometry(t schema.Type) bool {
	return t.Kind == schema.Blob && slices.Contains([]string{
		"geometry", "point", "linestring", "polygon", "multipoint", "multilinestring", "multipolygon", "geometrycollection",
	}, t.Native)
}

// HasCollation reports whether values of the type are text.
func HasCollation(t schema.Type) bool { return t.Kind.IsText() || t.Kind == schema.Enum }

// IsLong reports whether the type is a text or a blob, which an index takes only a prefix of.
func IsLong(t schema.Type) bool { return ByteLimit(t) > 0 }

// ByteLimit is the most bytes in a text or a blob, and 0 for other types.
func ByteLimit(t schema.Type) int64 {
	size, isLong := strings.CutSuffix(cmp.Or(t.Native, "long"+string(t.Kind)), string(t.Kind))
	switch {
	case !isLong || t.Kind != schema.Text && t.Kind != schema.Blob:
		return 0
	case size == "tiny":
		return math.MaxUint8
	case size == "":
		return math.MaxUint16
	case size == "medium":
		return 1<<24 - 1
	default:
		return math.MaxUint32
	}
}

// IntegerRange returns the bounds of a boolean or an integer, whatever its native size.
func IntegerRange(t schema.Type) (lowest int64, highest uint64) {
	var bits int
	switch base := BaseOf(t); {
	case t.Kind == schema.Boolean:
		return 0, 1
	case base == "year":
		return 0, 2155
	case base == "bit":
		bits, _ = SizesOf(t)
		return 0, math.MaxUint64 >> (64 - bits)
	case base == "tinyint":
		bits = 8
	case base == "mediumint":
		bits = 24
	default:
		return t.IntegerRange()
	}
	if t.Unsigned {
		return 0, 1<<bits - 1
	}
	return -1 << (bits - 1), 1<<(bits-1) - 1
}

// MayBeBlank reports whether a column is an enum that holds a blank only in place of a value that was refused.
func MayBeBlank(column *schema.Column) bool {
	return column.Type.Kind == schema.Enum && !slices.Contains(column.Type.Values, "")
}
