package schemasheet

import (
	"slices"

	"github.com/schemactl/schemactl/schema"
)

// StateEverything makes the definitions of a schema hold as they stand.
func StateEverything(s *schema.Schema) {
	s.Unstated &= schema.Tables | schema.Objects
	for i := range s.Tables {
		table := &s.Tables[i]
		table.Unstated = 0
		for c := range table.Columns {
			table.Columns[c].Unstated = 0
		}
		for k := range table.ForeignKeys {
			table.ForeignKeys[k].Unstated = 0
		}
	}
}

// KeepOneTable leaves a schema silent about all but one table.
func KeepOneTable(s *schema.Schema, at int) {
	s.Tables = s.Tables[at : at+1]
	s.Objects = nil
	s.Unmanaged = nil
	s.Unstated |= schema.Tables | schema.Objects
}

// DropOutsideReferences removes the foreign keys to tables that are not in the
// schema. A target keeps its own.
func DropOutsideReferences(s *schema.Schema) {
	tables := s.TablesByName()
	for _, table := range tables {
		before := len(table.ForeignKeys)
		table.ForeignKeys = slices.DeleteFunc(table.ForeignKeys, func(key schema.ForeignKey) bool { return tables[key.Parent] == nil })
		if len(table.ForeignKeys) < before {
			table.Unstated |= schema.ForeignKeys
		}
	}
}
