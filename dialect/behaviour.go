package dialect

import "github.com/schemactl/schemactl/schema"

// BehaviourKind is something that one engine does for a column, and another must be made to do.
type BehaviourKind int

// The kinds of behaviour.
const (
	// RenewsOnUpdate sets the column to the current time when its row changes and
	// the update does not set the column itself.
	RenewsOnUpdate BehaviourKind = iota + 1
	// IgnoresCase compares the column's text regardless of case. It is asked for the
	// columns of unique and foreign keys, at both ends.
	IgnoresCase
)

// Behaviour is what a column of the source does. It is named as in the target.
type Behaviour struct {
	Kind   BehaviourKind
	Table  schema.Name
	Column string
}

// Emulator is a planner that can give columns the behaviour that they had on another engine.
// Its Normalize also keeps the [schema.IndexPart.Prefix] of a unique index, in some form.
type Emulator interface {
	// Emulate changes the columns of desired and adds objects to it, the same way
	// each time, and returns the behaviours that it cannot give. desired is in this
	// engine's spelling, and has not been filled in from current or normalized. A
	// table that current has is not to be changed in a way that its owner did not ask for.
	Emulate(desired, current *schema.Schema, wanted []Behaviour) (unmet []Behaviour)
}
