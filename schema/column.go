package schema

import (
	"maps"
	"slices"
)

// Column is one column of a table.
type Column struct {
	Name     string  `json:"name"`
	Type     Type    `json:"type"`
	Nullable bool    `json:"nullable"`
	Default  Default `json:"default,omitzero"`
	// DefaultNative is the engine's own text for the default, where that is not
	// the usual one. It is never compared, and is used only while it says the same.
	DefaultNative string `json:"default_native,omitempty"`

	AutoIncrement bool `json:"auto_increment,omitempty"`
	// Numbering is the engine's own word for how it auto-increments, where it
	// has more than its usual way: `serial` or `always`, `rowid`.
	Numbering string `json:"numbering,omitempty"`

	// Generated is the expression that computes the column.
	Generated string `json:"generated,omitempty"`
	Stored    bool   `json:"stored,omitempty"`

	// Charset and Collation are empty when they are the table's.
	Charset   string     `json:"charset,omitempty"`
	Collation string     `json:"collation,omitempty"`
	Platforms []Platform `json:"platforms,omitempty"`

	Options ColumnOptions `json:"options,omitzero"`
	Comment string        `json:"comment,omitempty"`

	RenamedFrom string `json:"renamed_from,omitempty"`
	// Using is the SQL that converts stored values when the type changes.
	Using string `json:"using,omitempty"`
	// Fill is the SQL that gives the stored rows their values when the column is added.
	Fill string `json:"fill,omitempty"`
	// RenamedValues holds the new name of each value of an enum, by its old one.
	RenamedValues map[string]string `json:"renamed_values,omitempty"`

	// Unstated holds what the source did not say. The target's is kept.
	Unstated Aspect `json:"unstated,omitempty"`
}

// DefaultKind says how to read a [Default].
type DefaultKind string

// The kinds of default. The last four are functions that every engine has.
const (
	NoDefault   DefaultKind = ""
	Literal     DefaultKind = "literal"
	Expression  DefaultKind = "expression"
	Now         DefaultKind = "now"
	CurrentDate DefaultKind = "current_date"
	CurrentTime DefaultKind = "current_time"
	RandomUUID  DefaultKind = "uuid"
)

// Default is the value that a column takes when an insert leaves it out.
type Default struct {
	Kind DefaultKind `json:"kind"`
	// Value is the text of a [Literal], unquoted (booleans are `true` and
	// `false`, bytes are hexadecimal), or the SQL of an [Expression].
	Value string `json:"value,omitempty"`
}

// String is for people: a literal is quoted, to tell it from a function.
func (d Default) String() string {
	switch d.Kind {
	case Literal:
		return "'" + d.Value + "'"
	case Expression:
		return d.Value
	default:
		return string(d.Kind)
	}
}

// Clone returns a copy that shares nothing mutable with c.
func (c *Column) Clone() Column {
	clone := *c
	clone.Type.Values = slices.Clone(c.Type.Values)
	clone.Platforms = slices.Clone(c.Platforms)
	clone.RenamedValues = maps.Clone(c.RenamedValues)
	return clone
}

// Differences returns the aspects in which two columns differ, names aside.
func (c *Column) Differences(other *Column) Aspect {
	return DataType.when(!c.Type.Equal(other.Type)) |
		Nullability.when(c.Nullable != other.Nullable) |
		DefaultValue.when(c.Default != other.Default) |
		AutoIncrement.when(c.AutoIncrement != other.AutoIncrement || c.Numbering != other.Numbering) |
		Generation.when(c.Generated != other.Generated || c.Stored != other.Stored) |
		Collation.when(c.Charset != other.Charset || c.Collation != other.Collation) |
		EngineOptions.when(c.Options != other.Options) |
		Comment.when(c.Comment != other.Comment)
}

// Take copies the given aspects from another column.
func (c *Column) Take(aspects Aspect, from *Column) {
	if aspects.Has(DataType) {
		c.Type = from.Type
	}
	if aspects.Has(Nullability) {
		c.Nullable = from.Nullable
	}
	if aspects.Has(DefaultValue) {
		c.Default, c.DefaultNative = from.Default, from.DefaultNative
	}
	if aspects.Has(AutoIncrement) {
		c.AutoIncrement, c.Numbering = from.AutoIncrement, from.Numbering
	}
	if aspects.Has(Generation) {
		c.Generated, c.Stored = from.Generated, from.Stored
	}
	if aspects.Has(Collation) {
		c.Charset, c.Collation = from.Charset, from.Collation
	}
	if aspects.Has(EngineOptions) {
		c.Options = from.Options
	}
	if aspects.Has(Comment) {
		c.Comment = from.Comment
	}
}
