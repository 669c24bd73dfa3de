package memo

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/schemactl/schemactl/dialect"
	"github.com/schemactl/schemactl/dialect/kit/spell"
	"github.com/schemactl/schemactl/schema"
)

// KeyVersion is the format version of a [Key].
const KeyVersion = 1

// Key is a foreign key that only the target has, and that is dropped while its
// columns change. No source would bring it back after a kill, so meanwhile it is
// kept as the comment of an empty table, with the names that the run leads to.
type Key struct {
	Version int               `json:"version"`
	Table   string            `json:"table"`
	Key     schema.ForeignKey `json:"foreign_key"`
}

// TableName names a memo table after its contents, so that a second run finds the first one's.
func TableName(text []byte) string {
	return fmt.Sprintf("%s%.6x", dialect.MemoPrefix, sha256.Sum256(text))
}

// RecallKeys replaces each memo with its key.
func RecallKeys(s *schema.Schema) (notes schema.Notes) {
	var restored []string
	for i := range s.Tables {
		stored := &s.Tables[i]
		if !dialect.IsMemo(stored.ID()) {
			continue
		}
		var m Key
		if json.Unmarshal([]byte(stored.Comment), &m) == nil && m.Version == KeyVersion && m.restore(s) {
			restored = append(restored, stored.Name)
		} else {
			notes = append(notes, schema.Caution.OnTable(stored.ID(), "its comment is a foreign key that a stopped run had dropped, "+
				"and that does not fit this schema; run that sync again, or drop the table to go without the key"))
		}
	}
	s.Tables = slices.DeleteFunc(s.Tables, func(t schema.Table) bool { return slices.Contains(restored, t.Name) })
	return notes
}

func (m *Key) restore(s *schema.Schema) bool {
	has := func(table *schema.Table, columns []string) bool {
		return table != nil && !slices.Contains(spell.Each(columns, table.Column), nil)
	}
	// The actions become SQL as they are.
	known := func(action schema.Action) bool {
		return slices.Contains([]schema.Action{schema.NoAction, schema.Restrict, schema.Cascade, schema.SetNull}, action)
	}
	child := s.Table(schema.Name{Name: m.Table})
	if !has(child, m.Key.Columns) || !has(s.Table(m.Key.Parent), m.Key.ParentColumns) || !known(m.Key.OnDelete) || !known(m.Key.OnUpdate) {
		return false
	}
	if !slices.ContainsFunc(child.ForeignKeys, func(key schema.ForeignKey) bool { return key.Like(&m.Key) }) {
		child.ForeignKeys = append(child.ForeignKeys, m.Key)
	}
	return true
}
