package schema

import (
	"cmp"
	"slices"
)

// ObjectKind is the sort of an [Object], in the words that a plan prints.
type ObjectKind string

// The kinds of object.
const (
	View                    ObjectKind = "view"
	MaterializedView        ObjectKind = "materialized view"
	Trigger                 ObjectKind = "trigger"
	VirtualTable            ObjectKind = "virtual table"
	Function                ObjectKind = "function"
	Procedure               ObjectKind = "procedure"
	Sequence                ObjectKind = "sequence"
	Domain                  ObjectKind = "domain"
	CompositeType           ObjectKind = "type"
	Extension               ObjectKind = "extension"
	Policy                  ObjectKind = "policy"
	Event                   ObjectKind = "event"
	CollationObject         ObjectKind = "collation"
	TextSearchConfiguration ObjectKind = "text search configuration"
	TextSearchDictionary    ObjectKind = "text search dictionary"
	Operator                ObjectKind = "operator"
	Cast                    ObjectKind = "cast"
	Rule                    ObjectKind = "rule"
	Statistics              ObjectKind = "statistics"
	Publication             ObjectKind = "publication"
	EventTrigger            ObjectKind = "event trigger"
	// TableSetting is an ALTER or COMMENT statement that completes its Table.
	TableSetting ObjectKind = "table setting"
	// Setting is a value that describes the whole database, such as SQLite's user_version.
	Setting ObjectKind = "setting"
	// Namespace is listed only if it has a comment, or nothing else implies it.
	Namespace ObjectKind = "schema"
	// Partition holds some of the rows of its Table, which reads and takes them.
	Partition ObjectKind = "partition"
	// OtherIndex is an index on a materialized view or on one partition.
	OtherIndex ObjectKind = "index"
	// OtherConstraint is a constraint that a [Table] has no field for, such as an
	// exclusion constraint.
	OtherConstraint ObjectKind = "constraint"
	// Grant is one privilege, and Name the role that has it. Arguments say which,
	// and unless that is Table, on what: "SELECT (price)", "EXECUTE ON FUNCTION f()".
	Grant ObjectKind = "grant"
	// Revoke is a privilege that the engine gives unasked, and that was taken away.
	Revoke ObjectKind = "revoke"
)

// ObjectKinds lists every kind.
func ObjectKinds() []ObjectKind {
	return []ObjectKind{
		View, MaterializedView, Trigger, VirtualTable, Function, Procedure, Sequence, Domain, CompositeType,
		Extension, Policy, Namespace, Partition, OtherIndex, OtherConstraint, Event, Setting, CollationObject,
		TextSearchConfiguration, TextSearchDictionary, Operator, Cast, Rule, Statistics, Publication, EventTrigger, TableSetting,
		Grant, Revoke,
	}
}

// Object is anything in a schema that is not a table. It is kept as the
// statement that creates it, in the spelling of [Schema.Engine]. On PostgreSQL,
// ALTER and COMMENT statements that complete it may follow, after semicolons.
type Object struct {
	Kind      ObjectKind `json:"kind"`
	Namespace string     `json:"namespace,omitempty"`
	Name      string     `json:"name"`
	// Table is the table or view, in Namespace, that it belongs to, if any.
	Table string `json:"table,omitempty"`
	// Arguments tell overloaded routines apart.
	Arguments  string `json:"arguments,omitempty"`
	Definition string `json:"definition"`
	// DependsOn names the tables and objects that must exist first.
	DependsOn []Name `json:"depends_on,omitempty"`
	Comment   string `json:"comment,omitempty"`
	// RenamedFrom is the former name of a [Partition].
	RenamedFrom string `json:"renamed_from,omitempty"`
}

// ObjectID tells an object from every other in its schema.
type ObjectID struct {
	Kind ObjectKind
	Name
	Table, Arguments string
}

// ID identifies the object.
func (o *Object) ID() ObjectID {
	return ObjectID{Kind: o.Kind, Name: Name{Namespace: o.Namespace, Name: o.Name}, Table: o.Table, Arguments: o.Arguments}
}

// String is for people: `trigger audit on orders`.
func (id ObjectID) String() string {
	if id.Kind == Grant || id.Kind == Revoke {
		return id.privilege()
	}
	text := string(id.Kind) + " " + id.Name.String()
	if id.Arguments != "" {
		text += "(" + id.Arguments + ")"
	}
	if id.Table != "" {
		text += " on " + id.Table
	}
	return text
}

func (id ObjectID) privilege() string {
	text := string(id.Kind) + " " + id.Arguments
	if id.Table != "" {
		text += " on " + Name{Namespace: id.Namespace, Name: id.Table}.String()
	}
	if id.Kind == Revoke {
		return text + " from " + id.Name.Name
	}
	return text + " to " + id.Name.Name
}

// IsPrivilege reports whether the object is a [Grant] or a [Revoke].
func (o *Object) IsPrivilege() bool { return o.Kind == Grant || o.Kind == Revoke }

// GrantedOn names the table or object that a privilege is on. It has no Name for
// one on a whole namespace or database.
func (o *Object) GrantedOn() Name {
	if o.Table == "" && len(o.DependsOn) > 0 {
		return o.DependsOn[0]
	}
	return Name{Namespace: o.Namespace, Name: o.Table}
}

// Compare orders objects by kind, then name.
func (id ObjectID) Compare(other ObjectID) int {
	return cmp.Or(cmp.Compare(id.Kind, other.Kind), id.Name.Compare(other.Name),
		cmp.Compare(id.Table, other.Table), cmp.Compare(id.Arguments, other.Arguments))
}

// ObjectsByID indexes the objects. The pointers are into s.Objects.
func (s *Schema) ObjectsByID() map[ObjectID]*Object {
	objects := make(map[ObjectID]*Object, len(s.Objects))
	for i := range s.Objects {
		objects[s.Objects[i].ID()] = &s.Objects[i]
	}
	return objects
}

// Partition returns the partition with this name, or nil.
func (s *Schema) Partition(name Name) *Object {
	return find(s.Objects, func(o *Object) bool { return o.Kind == Partition && o.ID().Name == name })
}

func (o *Object) clone() Object {
	clone := *o
	clone.DependsOn = slices.Clone(o.DependsOn)
	return clone
}

// Unmanaged is something that inspection met and the model cannot hold. It is
// reported and never changed, and a change that would destroy it is refused.
type Unmanaged struct {
	// Table is the table that it belongs to, if any.
	Table Name   `json:"table,omitzero"`
	What  string `json:"what"`
	// Definition is any text that two databases have alike only if the thing is the
	// same in both. It may be empty if What says all there is.
	Definition string `json:"definition,omitempty"`
	// HoldsRows is set if Table names the thing itself, and it has rows that cannot
	// be read. A load is then refused unless it is excluded.
	HoldsRows bool `json:"holds_rows,omitempty"`
}

// String is for people.
func (u Unmanaged) String() string {
	if u.Table.Name == "" {
		return u.What
	}
	return u.Table.String() + ": " + u.What
}

// IsShared reports whether the object is outside the default namespace, or is of a kind that a whole database has in common.
func (o *Object) IsShared() bool {
	return o.Namespace != "" || slices.Contains([]ObjectKind{Namespace, Extension, Publication, EventTrigger, Cast}, o.Kind)
}
