package schema

import (
	"fmt"
	"math"
	"slices"
	"strings"
)

// Kind is the family of a type. Every engine has a way to store each.
type Kind string

// The kinds of type.
const (
	Boolean    Kind = "boolean"
	SmallInt   Kind = "smallint" // 16 bits
	Integer    Kind = "integer"  // 32 bits
	BigInt     Kind = "bigint"   // 64 bits
	Decimal    Kind = "decimal"
	SmallFloat Kind = "smallfloat" // 32 bits
	Float      Kind = "float"      // 64 bits
	String     Kind = "string"
	Text       Kind = "text"
	Enum       Kind = "enum"
	UUID       Kind = "uuid"
	JSON       Kind = "json"
	JSONB      Kind = "jsonb"
	Binary     Kind = "binary"
	Blob       Kind = "blob"
	Date       Kind = "date"
	Time       Kind = "time"
	DateTime   Kind = "datetime"   // a clock reading, with no zone
	DateTimeTZ Kind = "datetimetz" // an instant
	Interval   Kind = "interval"
	// Other is a type that only [Type.Native] can name. Its values pass as they
	// are, and on another engine it becomes text.
	Other Kind = "other"
)

// Kinds lists every kind.
func Kinds() []Kind {
	return []Kind{
		Boolean, SmallInt, Integer, BigInt, Decimal, SmallFloat, Float, String, Text, Enum, UUID, JSON, JSONB,
		Binary, Blob, Date, Time, DateTime, DateTimeTZ, Interval, Other,
	}
}

// IsInteger reports whether the kind holds whole numbers.
func (k Kind) IsInteger() bool { return k == SmallInt || k == Integer || k == BigInt }

// IsFloat reports whether the kind holds binary floating-point numbers.
func (k Kind) IsFloat() bool { return k == SmallFloat || k == Float }

// IsNumber reports whether the kind holds numbers of any sort.
func (k Kind) IsNumber() bool { return k.IsInteger() || k.IsFloat() || k == Decimal }

// IsText reports whether the kind holds free text.
func (k Kind) IsText() bool { return k == String || k == Text }

// IsBytes reports whether the kind holds bytes.
func (k Kind) IsBytes() bool { return k == Binary || k == Blob }

// IsTemporal reports whether the kind holds a date, a time of day or both.
func (k Kind) IsTemporal() bool { return k == Date || k == Time || k == DateTime || k == DateTimeTZ }

// Type is the type of a column.
type Type struct {
	Kind Kind `json:"kind"`
	// Length bounds a String in characters and a Binary in bytes; 0 is unbounded.
	Length int `json:"length,omitempty"`
	// Fixed marks a String or Binary that the engine pads to Length.
	Fixed bool `json:"fixed,omitempty"`
	// Precision and Scale bound a Decimal; a Precision of 0 is unbounded.
	Precision int `json:"precision,omitempty"`
	Scale     int `json:"scale,omitempty"`
	// Coarseness is how many of the six digits of a microsecond a Time,
	// DateTime or DateTimeTZ lacks: 0 for microseconds, 6 for whole seconds.
	Coarseness int      `json:"coarseness,omitempty"`
	Unsigned   bool     `json:"unsigned,omitempty"`
	Values     []string `json:"values,omitempty"` // of an Enum, in order
	// Native is the engine's own spelling, where the fields above cannot say it.
	Native string `json:"native,omitempty"`
}

// String is the neutral spelling, such as `decimal(12,2)`.
func (t Type) String() string {
	text := string(t.Kind)
	switch {
	case t.Kind == Other && t.Native != "":
		return t.Native
	case t.Kind == Enum:
		text += "(" + strings.Join(t.Values, ",") + ")"
	case t.Length > 0:
		text += fmt.Sprintf("(%d)", t.Length)
	case t.Precision > 0:
		text += fmt.Sprintf("(%d,%d)", t.Precision, t.Scale)
	case t.Coarseness > 0:
		text += fmt.Sprintf("(%d)", 6-t.Coarseness)
	}
	if t.Fixed {
		text += " fixed"
	}
	if t.Unsigned {
		text += " unsigned"
	}
	return text
}

// Equal reports whether two types are the same, native spelling included.
func (t Type) Equal(other Type) bool { return t.Native == other.Native && t.Like(other) }

// Like reports whether two types are the same but for their native spelling.
func (t Type) Like(other Type) bool {
	return t.Kind == other.Kind && t.Length == other.Length && t.Fixed == other.Fixed &&
		t.Precision == other.Precision && t.Scale == other.Scale && t.Coarseness == other.Coarseness &&
		t.Unsigned == other.Unsigned && slices.Equal(t.Values, other.Values) &&
		(t.Kind != Other || t.Native == other.Native)
}

// IntegerRange returns the bounds of an integer type.
func (t Type) IntegerRange() (lowest int64, highest uint64) {
	unused := 0
	switch t.Kind {
	case SmallInt:
		unused = 48
	case Integer:
		unused = 32
	}
	if t.Unsigned {
		return 0, math.MaxUint64 >> unused
	}
	return math.MinInt64 >> unused, math.MaxInt64 >> unused
}

// Holds reports whether every value of the other type fits t unchanged, so
// that no stored row needs checking. It judges by the neutral fields.
func (t Type) Holds(other Type) bool {
	bounds := func(mine, theirs int) bool { return mine == 0 || theirs != 0 && mine >= theirs }
	switch {
	case t.Like(other):
		return true
	case t.Fixed || t.Unsigned && !other.Unsigned:
		return false
	case t.Kind.IsInteger() && other.Kind.IsInteger():
		_, mine := t.IntegerRange()
		_, theirs := other.IntegerRange()
		return mine >= theirs
	case t.Kind == Decimal && other.Kind.IsInteger():
		_, highest := other.IntegerRange()
		return t.Precision == 0 || t.Precision-t.Scale >= len(fmt.Sprint(highest))
	case t.Kind == Decimal && other.Kind == Decimal:
		return t.Precision == 0 ||
			other.Precision > 0 && t.Scale >= other.Scale && t.Precision-t.Scale >= other.Precision-other.Scale
	case t.Kind == Float:
		return other.Kind == SmallInt || other.Kind == Integer || other.Kind == SmallFloat
	case t.Kind.IsText() && other.Kind.IsText(), t.Kind.IsBytes() && other.Kind.IsBytes():
		return bounds(t.Length, other.Length)
	case t.Kind.IsText():
		return t.Length == 0 && (other.Kind == Enum || other.Kind == UUID || other.Kind == JSON)
	case t.Kind == Enum && other.Kind == Enum:
		return !slices.ContainsFunc(other.Values, func(v string) bool { return !slices.Contains(t.Values, v) })
	case t.Kind.IsTemporal() && t.Kind == other.Kind:
		return t.Coarseness <= other.Coarseness
	default:
		return t.Kind == DateTime && other.Kind == Date
	}
}

// Union returns a type that holds the values of both. Where there is no closer
// one, that is text.
func (t Type) Union(other Type) Type {
	either := func(kind Kind) bool { return t.Kind == kind || other.Kind == kind }
	switch {
	case t.Holds(other):
		return t
	case other.Holds(t):
		return other
	case t.Kind.IsInteger() && other.Kind.IsInteger() && t.Unsigned == other.Unsigned:
		return Type{Kind: BigInt, Unsigned: t.Unsigned}
	case t.Kind.IsNumber() && other.Kind.IsNumber():
		if !either(Decimal) && (t.Kind.IsFloat() || other.Kind.IsFloat()) {
			return Type{Kind: Float}
		}
		return Type{Kind: Decimal}
	case t.Kind.IsBytes() && other.Kind.IsBytes():
		return Type{Kind: Blob}
	default:
		return Type{Kind: Text}
	}
}
