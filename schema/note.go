package schema

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

// NoteKind says what a [Note] is about. The gravest kinds come first.
type NoteKind int

// The kinds of note.
const (
	// NotCarried is a part of the source's schema that the target goes without.
	NotCarried NoteKind = iota + 1
	// Altered is a part that the target gets in another form.
	Altered
	// Caution is something that may fail later, outside this run.
	Caution
	// NotChecked is a rule that the rows were not checked against.
	NotChecked
	// NotCompared is a part that could not be read, or that the model cannot hold.
	NotCompared
	// UnusedOption is an option that had no effect.
	UnusedOption
	// ReadAsText is a column of a sheet whose values only look like another type.
	ReadAsText
	// Remark is anything else.
	Remark
)

// Note is something that a person should know of a run, and that is no error.
// Its subject is an Object, a Table, a Column of that table, or nothing.
type Note struct {
	Kind   NoteKind
	Object ObjectID
	Table  Name
	Column string
	// Text does not repeat the subject, so that notes with equal texts can be grouped.
	Text string
	// SQL is the definition of what was not carried, in the source's spelling. It may be empty.
	SQL string
}

// Note makes a note with no subject.
func (k NoteKind) Note(format string, args ...any) Note {
	return Note{Kind: k, Text: fmt.Sprintf(format, args...)}
}

// OnTable makes a note about a table.
func (k NoteKind) OnTable(table Name, format string, args ...any) Note {
	return Note{Kind: k, Table: table, Text: fmt.Sprintf(format, args...)}
}

// OnColumn makes a note about a column.
func (k NoteKind) OnColumn(table Name, column, format string, args ...any) Note {
	return Note{Kind: k, Table: table, Column: column, Text: fmt.Sprintf(format, args...)}
}

// OnObject makes a note about an object.
func (k NoteKind) OnObject(object ObjectID, format string, args ...any) Note {
	return Note{Kind: k, Object: object, Text: fmt.Sprintf(format, args...)}
}

// With returns the note with its [Note.SQL].
func (n Note) With(sql string) Note {
	n.SQL = sql
	return n
}

// Subject names what the note is about, or is empty.
func (n Note) Subject() string {
	switch {
	case n.Object.Kind != "":
		return n.Object.String()
	case n.Column != "":
		return n.Table.String() + "." + n.Column
	default:
		return n.Table.String()
	}
}

// String is the note for people.
func (n Note) String() string {
	if subject := n.Subject(); subject != "" {
		return subject + ": " + n.Text
	}
	return n.Text
}

// MarshalText writes the note for people, which is how JSON output has it.
func (n Note) MarshalText() ([]byte, error) { return []byte(n.String()), nil }

// UnmarshalText reads a note that only needs to be shown again.
func (n *Note) UnmarshalText(text []byte) error {
	*n = Note{Kind: Remark, Text: string(text)}
	return nil
}

// Notes is a list of notes, in the order in which they were made.
type Notes []Note

// Add appends the notes that the list lacks.
func (n *Notes) Add(notes ...Note) {
	for _, note := range notes {
		if !slices.Contains(*n, note) {
			*n = append(*n, note)
		}
	}
}

// Lines returns each note for people, the gravest first.
func (n Notes) Lines() []string {
	var lines []string
	for _, note := range n.gravestFirst() {
		lines = append(lines, note.String())
	}
	return lines
}

func (n Notes) gravestFirst() Notes {
	return slices.SortedStableFunc(slices.Values(n), func(a, b Note) int { return cmp.Compare(a.Kind, b.Kind) })
}

// Grouped is like [Notes.Lines], but notes that say the same of several subjects
// share a line. It names at most so many of those, or with 0 all.
func (n Notes) Grouped(most int) []string {
	var groups []Note
	subjects := map[Note][]string{}
	for _, note := range n.gravestFirst() {
		group := Note{Kind: note.Kind, Text: note.Text}
		if _, known := subjects[group]; !known {
			groups = append(groups, group)
			subjects[group] = nil
		}
		if subject := note.Subject(); subject != "" {
			subjects[group] = append(subjects[group], subject)
		}
	}
	lines := make([]string, len(groups))
	for i, group := range groups {
		named := slices.Compact(subjects[group])
		switch {
		case len(named) == 0:
			lines[i] = group.Text
		case most > 0 && len(named) > most+1:
			lines[i] = fmt.Sprintf("%s and %d more: %s", strings.Join(named[:most], ", "), len(named)-most, group.Text)
		default:
			lines[i] = strings.Join(named, ", ") + ": " + group.Text
		}
	}
	return lines
}
