package syntax

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/schemactl/schemactl/dialect/kit/spell"
	"github.com/schemactl/schemactl/schema"
)

// Name implements [relational.Syntax].
func (Server) Name() string { return schema.MySQL }

// Table implements [relational.Syntax]. Names are never qualified, so a saved
// plan or a script works on whichever database it is given.
func (Server) Table(name schema.Name) string { return Quote(name.Name) }

// Same implements [relational.Syntax].
func (Server) Same(a, b string) string { return a + " <=> " + b }

// Default implements [relational.Syntax].
func (s Server) Default(column *schema.Column) string {
	value := cmp.Or(DefaultSQL(column), "NULL")
	if column.Default.Kind == schema.Now && column.Type.Kind.IsTemporal() {
		return value
	}
	return s.cast(column, value)
}

// NullOf is a NULL of about the column's type.
func NullOf(column *schema.Column) string {
	return Server{Flavor: MariaDB}.cast(&schema.Column{Type: column.Type}, "NULL")
}

// Exact implements [relational.Syntax]. Sorting looks at only the first
// kilobyte of a value, so a longer one is cut and ends with its hash.
func (Server) Exact(column *schema.Column, value string) string {
	t := column.Type
	bytes := "CAST(" + value + " AS BINARY)"
	switch {
	case t.Kind == schema.JSON || IsVector(t) || IsLong(t) || IsGeometry(t) || t.Length > 128:
		return fmt.Sprintf("IF(LENGTH(%s) > 512, CONCAT(LEFT(%s, 512), UNHEX(SHA2(%[2]s, 256))), %[2]s)", value, bytes)
	case HasCollation(t):
		return bytes
	default:
		return value
	}
}

// Assert implements [relational.Syntax]. Outside a stored program nothing
// raises an error on a condition, but a bad setting does, and shows its value.
func (Server) Assert(query, message string) string {
	message = strings.NewReplacer(", ", " ", ",", " ").Replace(StoredComment(message)) // the server shows it up to a comma
	return fmt.Sprintf("SET sql_mode = IF(EXISTS (%s),\n  %s, @@sql_mode)", query, QuoteText(message))
}

// Convert implements [relational.Syntax].
func (s Server) Convert(from, to *schema.Column, value string) string {
	switch {
	case from.Type.Equal(to.Type) && !HasCollation(to.Type):
		return value
	case isWhole(from.Type) && to.Type.Kind.IsNumber():
		value = "(" + value + " + 0)"
	case from.Type.Kind == schema.JSON && to.Type.Kind == schema.JSON:
		return value
	case from.Type.Kind.IsTemporal() && to.Type.Kind.IsTemporal(), from.Type.Kind.IsNumber() && to.Type.Kind.IsNumber():
	case from.Type.Kind.IsBytes() && (to.Type.Kind.IsBytes() || HasCollation(to.Type)):
	case from.Type.Kind != schema.Other || to.Type.Kind == schema.JSON:
		value = asText(from, value)
	}
	return s.cast(to, value)
}

func isWhole(t schema.Type) bool { return t.Kind.IsInteger() || t.Kind == schema.Boolean }

// asText is a value as it is shown: an enum's name rather than its position, and
// a bit field's number rather than its bytes.
func asText(column *schema.Column, value string) string {
	switch {
	case column.Type.Kind.IsText() && BaseOf(column.Type) != "set":
		return value
	case BaseOf(column.Type) == "bit":
		value += " + 0"
	}
	return "CAST(" + value + " AS CHAR CHARACTER SET utf8mb4)"
}

// cast gives a value the type and collation of a column, as near as CAST can.
func (s Server) cast(column *schema.Column, value string) string {
	t := column.Type
	target := TypeSQL(schema.Type{Kind: t.Kind, Coarseness: t.Coarseness, Precision: t.Precision, Scale: t.Scale})
	switch {
	case HasCollation(t):
		value = "CONVERT(" + value + " USING " + cmp.Or(column.Charset, "utf8mb4") + ")"
		if column.Collation == "" {
			return value
		}
		return "(" + value + " COLLATE " + s.collationSQL(column.Collation) + ")"
	case isWhole(t):
		// Through a decimal, since a cast of "12.0" to an integer is a warning.
		return "CAST(CAST(" + value + " AS DECIMAL(65,0)) AS " + spell.When(t.Unsigned, "UN") + "SIGNED)"
	case t.Kind == schema.DateTimeTZ:
		target = "datetime" + fraction(t.Coarseness)
	case IsGeometry(t), t.Kind == schema.Other, t.Kind == schema.UUID:
		return value
	case t.Kind.IsBytes():
		target = "binary"
	case t.Kind == schema.JSON && s.Flavor != MySQL:
		return "(CONVERT(" + value + " USING utf8mb4) COLLATE utf8mb4_bin)"
	}
	return "CAST(" + value + " AS " + strings.ToUpper(target) + ")"
}

// ConvertsByItself reports whether MODIFY COLUMN gives what [server.Convert]
// does. It would take an enum's position for its name, and a bit's byte for its number.
func ConvertsByItself(from, to schema.Type) bool {
	plainText := func(t schema.Type) bool { return t.Kind.IsText() && BaseOf(t) != "set" }
	switch {
	case BaseOf(from) == "bit" || BaseOf(to) == "bit":
		return isWhole(from) && isWhole(to)
	case from.Kind == schema.Other || to.Kind == schema.Other:
		return true
	case plainText(from) || plainText(to) || from.Kind.IsBytes() || to.Kind.IsBytes():
		return true
	case HasCollation(from):
		return HasCollation(to)
	case from.Kind.IsTemporal():
		return to.Kind.IsTemporal()
	default:
		return (from.Kind.IsNumber() || isWhole(from)) && (to.Kind.IsNumber() || isWhole(to))
	}
}
