// Package risk says what a change of schema can do to the rows that are stored. It judges by the neutral model alone.
package risk

import "github.com/schemactl/schemactl/schema"

// Tightens reports whether the change adds a rule that stored rows could break.
func Tightens(change schema.Change) bool {
	switch c := change.(type) {
	case schema.AddColumn:
		return c.Column.Fill != "" || !c.Column.Nullable && c.Column.Default.Kind == schema.NoDefault
	case schema.ModifyColumn:
		return c.From.Nullable && !c.To.Nullable
	case schema.AddIndex:
		return c.Index.Type == schema.Unique
	case schema.ModifyPrimaryKey, schema.AddCheck, schema.AddForeignKey:
		return true
	default:
		return false
	}
}

// Converts reports whether the change gives a column another type, collation or expression. Its values may then not fit, or may break
// a rule that stays as it is.
func Converts(change schema.Change) bool {
	c, ok := change.(schema.ModifyColumn)
	return ok && c.Changed.Has(schema.DataType|schema.Collation|schema.Generation)
}

// Narrows reports whether the change gives a column a type that does not hold every value of its old one.
func Narrows(change schema.Change) bool {
	c, ok := change.(schema.ModifyColumn)
	return ok && !c.To.Type.Holds(c.From.Type)
}

// MayFail reports whether stored rows must be checked before the change is made.
func MayFail(change schema.Change) bool { return Tightens(change) || Converts(change) }
