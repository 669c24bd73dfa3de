package schema

import (
	"fmt"
	"slices"
	"strings"
)

// Aspect is a set of the parts of a definition. It says what a change alters,
// and what a source left unstated.
type Aspect uint32

// The aspects of a column, a table and a schema.
const (
	DataType Aspect = 1 << iota
	Nullability
	DefaultValue
	AutoIncrement
	Generation
	Collation
	Comment       // of a column or a table
	EngineOptions // of a column or a table
	// Spelling is unstated for names taken from sheets and headers, which
	// match the target's regardless of case, spaces and Unicode form.
	Spelling
	Columns
	PrimaryKey
	Indexes
	ForeignKeys
	Checks
	DeleteAction // of a foreign key
	UpdateAction
	Tables
	Objects

	// Everything is unstated in a schema that was inferred from rows.
	Everything = Objects<<1 - 1
)

var aspectNames = []string{
	"type", "nullable", "default", "auto_increment", "generated", "collation", "comment", "options",
	"spelling", "columns", "primary_key", "indexes", "foreign_keys", "checks", "on_delete", "on_update",
	"tables", "objects",
}

// Has reports whether a holds any of the given aspects.
func (a Aspect) Has(aspects Aspect) bool { return a&aspects != 0 }

func (a Aspect) when(condition bool) Aspect {
	if condition {
		return a
	}
	return 0
}

// String lists the aspects, separated by commas.
func (a Aspect) String() string {
	var names []string
	for bit, name := range aspectNames {
		if a.Has(1 << bit) {
			names = append(names, name)
		}
	}
	return strings.Join(names, ",")
}

// MarshalText writes names, so that stored files do not depend on bit numbers.
func (a Aspect) MarshalText() ([]byte, error) { return []byte(a.String()), nil }

// UnmarshalText reads what MarshalText writes.
func (a *Aspect) UnmarshalText(text []byte) error {
	*a = 0
	for name := range strings.FieldsFuncSeq(string(text), func(r rune) bool { return r == ',' }) {
		bit := slices.Index(aspectNames, name)
		if bit < 0 {
			return fmt.Errorf("unknown aspect %q", name)
		}
		*a |= 1 << bit
	}
	return nil
}
