package schema

import (
	"cmp"
	"slices"
	"strings"
)

// Action is what a foreign key does to a child when its parent changes.
type Action string

// The referential actions. The zero value is NO ACTION.
const (
	NoAction   Action = ""
	Restrict   Action = "RESTRICT"
	Cascade    Action = "CASCADE"
	SetNull    Action = "SET NULL"
	SetDefault Action = "SET DEFAULT"
)

// String is the action in SQL.
func (a Action) String() string { return cmp.Or(string(a), "NO ACTION") }

// Deferral says when a constraint is checked. Its value is its SQL.
type Deferral string

// The deferrals. The zero value is checked by each statement.
const (
	Immediate  Deferral = ""
	Deferrable Deferral = "DEFERRABLE"
	Deferred   Deferral = "DEFERRABLE INITIALLY DEFERRED"
)

// ForeignKey makes Columns refer, pair by pair, to ParentColumns of Parent.
type ForeignKey struct {
	Name          string   `json:"name,omitempty"`
	Columns       []string `json:"columns"`
	Parent        Name     `json:"parent"`
	ParentColumns []string `json:"parent_columns"`
	OnDelete      Action   `json:"on_delete,omitempty"`
	OnUpdate      Action   `json:"on_update,omitempty"`
	Deferral      Deferral `json:"deferral,omitempty"`
	// SetColumns are the columns that OnDelete sets, if not all of Columns.
	SetColumns []string          `json:"set_columns,omitempty"`
	Options    ForeignKeyOptions `json:"options,omitzero"`
	Comment    string            `json:"comment,omitempty"`
	// Unstated holds the actions that the source did not say. The target's are kept.
	Unstated Aspect `json:"unstated,omitempty"`
}

// Link is the relation for people: `(customer_id) -> customers(id)`.
func (k *ForeignKey) Link() string {
	return "(" + strings.Join(k.Columns, ", ") + ") -> " + k.Parent.String() + "(" + strings.Join(k.ParentColumns, ", ") + ")"
}

// Label is the name or, without one, the relation.
func (k *ForeignKey) Label() string {
	if k.Name != "" {
		return k.Name
	}
	return k.Link()
}

// Like reports whether two foreign keys relate the same columns.
func (k *ForeignKey) Like(other *ForeignKey) bool {
	return k.Parent == other.Parent && slices.Equal(k.Columns, other.Columns) &&
		slices.Equal(k.ParentColumns, other.ParentColumns)
}

// Equal reports whether two foreign keys are the same.
func (k *ForeignKey) Equal(other *ForeignKey) bool {
	return k.Name == other.Name && k.Like(other) && k.OnDelete == other.OnDelete && k.OnUpdate == other.OnUpdate &&
		k.Deferral == other.Deferral && slices.Equal(k.SetColumns, other.SetColumns) &&
		k.Options == other.Options && k.Comment == other.Comment
}

// Clone returns a copy that shares nothing mutable with k.
func (k *ForeignKey) Clone() ForeignKey {
	clone := *k
	clone.Columns = slices.Clone(k.Columns)
	clone.SetColumns = slices.Clone(k.SetColumns)
	clone.ParentColumns = slices.Clone(k.ParentColumns)
	return clone
}

// Check is a condition that no row may make false.
type Check struct {
	Name       string       `json:"name,omitempty"`
	Expression string       `json:"expression"`
	Options    CheckOptions `json:"options,omitzero"`
	Comment    string       `json:"comment,omitempty"`
}

// Label is the name or, without one, the condition.
func (c *Check) Label() string { return cmp.Or(c.Name, "("+c.Expression+")") }

// Like reports whether two checks have the same condition.
func (c *Check) Like(other *Check) bool { return c.Expression == other.Expression }

// Equal reports whether two checks are the same.
func (c *Check) Equal(other *Check) bool { return *c == *other }
