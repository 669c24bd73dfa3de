// Package memo keeps what finishes a run that stops among statements which belong together.
package memo

import (
	"encoding/json"
	"errors"

	"github.com/schemactl/schemactl/dialect"
	"github.com/schemactl/schemactl/dialect/kit/spell"
	"github.com/schemactl/schemactl/dialect/mysql/internal/syntax"
	"github.com/schemactl/schemactl/schema"
)

// JournalVersion follows [KeyVersion], since a memo table has one or the other.
const JournalVersion = 2

// Journal is what a run owes the target while it is among statements that belong
// together, and that no source would ask for again: grants, definers, and objects
// that only the target has.
//
// A memo table marks the target meanwhile, but the journal itself is a local file.
// Whoever may create a table could otherwise have an administrator's next run execute any GRANT.
type Journal struct {
	Version int `json:"version"`
	// Renamed holds the new names that the rest depends on.
	Renamed []RenamedPart `json:"renamed,omitempty"`
	// Grants are the statements that give the privileges of the old names to the new.
	Grants  []string     `json:"grants,omitempty"`
	Objects []OwedObject `json:"objects,omitempty"`
}

// RenamedPart is a table, or a column of one.
type RenamedPart struct {
	Table  string `json:"table"`
	Column string `json:"column,omitempty"`
}

// OwedObject is a view, trigger or routine as the run leaves it.
type OwedObject struct {
	Object schema.Object `json:"object"`
	// Stale is the definition that it has until then, if it changes only to follow a rename.
	Stale   string   `json:"stale,omitempty"`
	Definer string   `json:"definer,omitempty"`
	Grants  []string `json:"grants,omitempty"`
	// GrantsUnread is set if whoever made the plan could not see the grants.
	GrantsUnread bool `json:"grants_unread,omitempty"`
}

// Marker is the comment of a journal's memo table.
type Marker struct {
	Version    int    `json:"version"`
	Unfinished string `json:"unfinished"`
}

func markerOf(table *schema.Table) (m Marker, ok bool) {
	if !dialect.IsMemo(table.ID()) || json.Unmarshal([]byte(table.Comment), &m) != nil {
		return m, false
	}
	return m, m.Version == JournalVersion && m.Unfinished != ""
}

// Encode is the journal as its file has it.
func (j *Journal) Encode() []byte {
	text, _ := json.Marshal(j) // plain values always marshal
	return text
}

// TableName is the name of the memo table that marks the journal.
func (j *Journal) TableName() string { return TableName(j.Encode()) }

// Summary says what is owed, briefly enough for a comment.
func (j *Journal) Summary() string {
	const most = 5
	var parts []string
	if j.Grants != nil {
		parts = append(parts, "the grants on what was renamed")
	}
	for _, owed := range j.Objects[:min(len(j.Objects), most)] {
		parts = append(parts, owed.Object.ID().String())
	}
	return spell.List(parts) + spell.When(len(j.Objects) > most, " and more")
}

// RenamesIn counts the journal's new names that a schema has.
func (j *Journal) RenamesIn(s *schema.Schema) (count int) {
	for _, part := range j.Renamed {
		if table := s.Table(schema.Name{Name: part.Table}); table != nil && (part.Column == "" || table.Column(part.Column) != nil) {
			count++
		}
	}
	return count
}

// restore makes desired ask for the objects that the stopped run had not reached.
func (j *Journal) restore(database string, desired, current *schema.Schema) error {
	switch made := j.RenamesIn(current); {
	case made == len(j.Renamed):
	case made == 0:
		return nil // it stopped before it had changed anything that the journal is about
	default:
		return errors.New("a run stopped among its renames; run that sync again")
	}
	wanted := desired.ObjectsByID()
	stored := current.ObjectsByID()
	// MariaDB prints the database before a table that is gone.
	isStale := func(old *schema.Object, owed OwedObject) bool {
		bare := func(sql string) string {
			return syntax.Unqualify(syntax.LexiconOf(sql), sql, database, func(string) bool { return true })
		}
		return bare(syntax.DefinitionOf(old).String()) == bare(owed.Stale)
	}
	var missing []schema.Object
	for _, owed := range j.Objects {
		object := wanted[owed.Object.ID()]
		old := stored[owed.Object.ID()]
		switch {
		case object == nil && old == nil:
			missing = append(missing, owed.Object)
		case object != nil && old != nil && object.Definition == old.Definition && isStale(old, owed):
			object.Definition = owed.Object.Definition
		}
	}
	desired.Objects = append(desired.Objects, missing...)
	return nil
}

var errGrantsUnread = errors.New("MySQL revokes the privileges on a routine that is replaced, " +
	"and they could not be read to give them again")
