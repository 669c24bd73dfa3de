package sync

import (
	"fmt"
	"slices"

	"github.com/schemactl/schemactl/schema"
)

// withoutAbsentParents returns the schema without the foreign keys to tables for
// which the source has no sheet, and a note on each. A target may hold the parents.
func (j *job) withoutAbsentParents(declared *schema.Schema) (_ *schema.Schema, notes []string) {
	if declared == nil {
		return nil, nil
	}
	fed := map[schema.Name]bool{}
	for _, t := range j.feed.tables {
		fed[t.source] = true
	}
	known := declared.Clone()
	tables := known.TablesByName()
	for i := range known.Tables {
		table := &known.Tables[i]
		table.ForeignKeys = slices.DeleteFunc(table.ForeignKeys, func(key schema.ForeignKey) bool {
			absent := fed[table.ID()] && tables[key.Parent] != nil && !fed[key.Parent]
			if absent {
				notes = append(notes, fmt.Sprintf("%s: foreign key %s is not checked: the rows of %s are not among those read", table.ID(), key.Label(), key.Parent))
			}
			return absent
		})
	}
	return known, notes
}
