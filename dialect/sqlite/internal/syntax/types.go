package syntax

import (
	"slices"
	"strconv"
	"strings"

	"github.com/schemactl/schemactl/schema"
)

// ExactDigits is how many digits of any decimal number survive in a double.
const ExactDigits = 15

// Affinity is what a column turns values into where it can. Each is named by a
// type that has it.
type Affinity string

const (
	IntegerAffinity Affinity = "INTEGER"
	TextAffinity    Affinity = "TEXT"
	NoAffinity      Affinity = "BLOB"
	RealAffinity    Affinity = "REAL"
	NumericAffinity Affinity = "NUMERIC"
)

// AffinityOf is the affinity of a column of the type.
func AffinityOf(t schema.Type) Affinity { return declaredAffinity(strings.ToUpper(Declaration(t))) }

// declaredAffinity applies SQLite's rules, in their order.
func declaredAffinity(upper string) Affinity {
	has := func(parts ...string) bool {
		return slices.ContainsFunc(parts, func(part string) bool { return strings.Contains(upper, part) })
	}
	switch {
	case has("INT"):
		return IntegerAffinity
	case has("CHAR", "CLOB", "TEXT"):
		return TextAffinity
	case has("BLOB") || upper == "" || upper == "ANY": // as in a STRICT table, where ANY belongs
		return NoAffinity
	case has("REAL", "FLOA", "DOUB"): //nolint:misspell // as in the rules of affinity
		return RealAffinity
	default:
		return NumericAffinity
	}
}

// IsLooseAny reports whether the type is ANY outside a STRICT table, where it
// has numeric affinity after all.
func IsLooseAny(table *schema.Table, t schema.Type) bool {
	return t.Native == "ANY" && !table.Options.Strict
}

// Declaration is the type as a column declares it.
func Declaration(t schema.Type) string {
	switch kind := t.Kind; {
	case t.Native != "" || kind == schema.Other:
		return t.Native
	case kind == schema.SmallInt && !t.Unsigned:
		return "SMALLINT"
	case kind.IsInteger():
		return "INTEGER"
	case kind.IsFloat():
		return "REAL"
	case kind == schema.Decimal && t.Precision > 0:
		return "DECIMAL(" + strconv.Itoa(t.Precision) + "," + strconv.Itoa(t.Scale) + ")"
	case kind == schema.String && t.Length > 0:
		return "VARCHAR(" + strconv.Itoa(t.Length) + ")"
	case kind.IsText() || kind == schema.Enum:
		return "TEXT"
	case kind == schema.Binary && t.Length > 0:
		return "BLOB(" + strconv.Itoa(t.Length) + ")"
	case kind.IsBytes():
		return "BLOB"
	case kind == schema.Interval:
		return "DURATION TEXT" // INTERVAL holds INT, which would give it integer affinity
	case kind == schema.UUID || kind == schema.JSON || kind == schema.JSONB:
		return strings.ToUpper(string(kind)) + " TEXT" // without TEXT, 007 would become 7
	default:
		return strings.ToUpper(string(kind))
	}
}

// StrictTypes are all that a STRICT table may declare. SQLite reports them in
// upper case, however they were typed.
var StrictTypes = []string{"INTEGER", "INT", "REAL", "TEXT", "BLOB", "ANY"}

// StrictType is the nearest type that a STRICT table has.
func StrictType(t schema.Type) schema.Type {
	switch kind := t.Kind; {
	case slices.Contains(StrictTypes, strings.ToUpper(Declaration(t))):
		return t
	case kind.IsInteger() || kind == schema.Boolean:
		return schema.Type{Kind: schema.BigInt}
	case kind.IsNumber():
		return schema.Type{Kind: schema.Float}
	case kind.IsBytes():
		return schema.Type{Kind: schema.Blob}
	case kind == schema.Other:
		return schema.Type{Kind: schema.Other, Native: "ANY"}
	default:
		return schema.Type{Kind: schema.Text}
	}
}

var kindsByName = map[string]schema.Kind{
	"BOOLEAN": schema.Boolean, "BOOL": schema.Boolean,
	"SMALLINT": schema.SmallInt, "INT2": schema.SmallInt,
	"DECIMAL": schema.Decimal, "NUMERIC": schema.Decimal, "NUMBER": schema.Decimal, "DEC": schema.Decimal,
	"STRING": schema.Text,
	"UUID":   schema.UUID, "UUID TEXT": schema.UUID, "GUID": schema.UUID, "UNIQUEIDENTIFIER": schema.UUID,
	"JSON": schema.JSON, "JSON TEXT": schema.JSON, "JSONB": schema.JSONB, "JSONB TEXT": schema.JSONB,
	"BINARY": schema.Blob, "VARBINARY": schema.Blob, "BYTEA": schema.Blob,
	"DATE": schema.Date, "TIME": schema.Time,
	"DATETIME": schema.DateTime, "TIMESTAMP": schema.DateTime, "TIMESTAMP WITHOUT TIME ZONE": schema.DateTime,
	"DATETIMETZ": schema.DateTimeTZ, "TIMESTAMPTZ": schema.DateTimeTZ, "TIMESTAMP WITH TIME ZONE": schema.DateTimeTZ,
	"DURATION TEXT": schema.Interval,
	// These say nothing of their values, whatever affinity their letters give.
	"": schema.Other, "ANY": schema.Other, "INTERVAL": schema.Other, "POINT": schema.Other, "MULTIPOINT": schema.Other,
}

var kindsByAffinity = map[Affinity]schema.Kind{
	IntegerAffinity: schema.BigInt, TextAffinity: schema.Text, NoAffinity: schema.Blob,
	RealAffinity: schema.Float, NumericAffinity: schema.Other,
}

// ParseType reads a declared type. Native keeps any spelling but the usual one.
func ParseType(declared string) schema.Type {
	upper := strings.ToUpper(declared)
	if slices.Contains(StrictTypes, upper) {
		declared = upper
	}
	name, sizes, _ := strings.Cut(upper, "(")
	if strings.ContainsAny(name, " \t\r\n") {
		name = strings.Join(strings.Fields(name), " ")
	}
	kind, known := kindsByName[name]
	if !known {
		kind = kindsByAffinity[declaredAffinity(upper)]
	}
	t := schema.Type{Kind: kind}
	if sizes != "" {
		first, second, _ := strings.Cut(strings.TrimSuffix(sizes, ")"), ",")
		size, _ := strconv.Atoi(strings.TrimSpace(first))
		scale, _ := strconv.Atoi(strings.TrimSpace(second))
		switch {
		case size <= 0:
		case kind == schema.Text:
			t = schema.Type{Kind: schema.String, Length: size}
		case kind == schema.Blob:
			t = schema.Type{Kind: schema.Binary, Length: size}
		case kind == schema.Decimal && scale >= 0 && scale <= size:
			t.Precision = size
			t.Scale = scale
		}
	}
	if Declaration(t) != declared {
		t.Native = declared
	}
	return t
}
