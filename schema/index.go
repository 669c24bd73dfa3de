package schema

import (
	"cmp"
	"slices"
	"strings"
)

// IndexType is what an index is for.
type IndexType string

// The types of index. The zero value is a regular index.
const (
	Regular  IndexType = ""
	Unique   IndexType = "unique"
	Fulltext IndexType = "fulltext"
	Spatial  IndexType = "spatial"
)

// String names the type, `regular` included.
func (t IndexType) String() string { return cmp.Or(string(t), "regular") }

// Index is an index or a unique constraint.
type Index struct {
	// Name may be empty: the engine's dialect then names it, if it must.
	Name  string      `json:"name,omitempty"`
	Type  IndexType   `json:"type,omitempty"`
	Parts []IndexPart `json:"parts"`
	// Constraint marks a unique index that is declared as a table constraint.
	Constraint bool         `json:"constraint,omitempty"`
	Deferral   Deferral     `json:"deferral,omitempty"`
	Clustered  bool         `json:"clustered,omitempty"`
	Where      string       `json:"where,omitempty"`
	Method     string       `json:"method,omitempty"`
	Include    []string     `json:"include,omitempty"`
	Options    IndexOptions `json:"options,omitzero"`
	Comment    string       `json:"comment,omitempty"`
}

// IndexPart is a column or an expression in an index.
type IndexPart struct {
	Column     string      `json:"column,omitempty"`
	Expression string      `json:"expression,omitempty"`
	Descending bool        `json:"descending,omitempty"`
	Prefix     int         `json:"prefix,omitempty"`
	Collation  string      `json:"collation,omitempty"`
	Options    PartOptions `json:"options,omitzero"`
}

// PartsOf returns ascending index parts for the columns.
func PartsOf(columns ...string) []IndexPart {
	parts := make([]IndexPart, len(columns))
	for i, column := range columns {
		parts[i].Column = column
	}
	return parts
}

// String is the column or expression, with its order.
func (p IndexPart) String() string {
	if p.Descending {
		return p.Column + p.Expression + " DESC"
	}
	return p.Column + p.Expression
}

// PartList is the parts for people, in parentheses.
func (x *Index) PartList() string {
	parts := make([]string, len(x.Parts))
	for i, part := range x.Parts {
		parts[i] = part.String()
	}
	return "(" + strings.Join(parts, ", ") + ")"
}

// Label is the name or, without one, the parts.
func (x *Index) Label() string {
	if x.Name != "" {
		return x.Name
	}
	return x.PartList()
}

// Columns lists the indexed columns, or nil if a part is an expression.
func (x *Index) Columns() []string {
	columns := make([]string, len(x.Parts))
	for i, part := range x.Parts {
		if part.Column == "" {
			return nil
		}
		columns[i] = part.Column
	}
	return columns
}

// UniqueKey lists the columns that the index makes unique over the whole
// table, or nil if it does not.
func (x *Index) UniqueKey() []string {
	if x.Type != Unique || x.Where != "" {
		return nil
	}
	return x.Columns()
}

// Like reports whether two indexes do the same job, however they are named
// and declared.
func (x *Index) Like(other *Index) bool {
	return x.Type == other.Type && slices.Equal(x.Parts, other.Parts) && x.Where == other.Where &&
		x.Method == other.Method && slices.Equal(x.Include, other.Include)
}

// Equal reports whether two indexes are the same.
func (x *Index) Equal(other *Index) bool {
	return x.Name == other.Name && x.Like(other) && x.Constraint == other.Constraint && x.Deferral == other.Deferral &&
		x.Clustered == other.Clustered && x.Options == other.Options && x.Comment == other.Comment
}

// Clone returns a copy that shares nothing mutable with x.
func (x *Index) Clone() Index {
	clone := *x
	clone.Parts = slices.Clone(x.Parts)
	clone.Include = slices.Clone(x.Include)
	return clone
}
