package mysql

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/schemactl/schemactl/dialect"
	"github.com/schemactl/schemactl/dialect/kit/spell"
	"github.com/schemactl/schemactl/schema"
)

const memoVersion = 1

// memo is a foreign key that only the target has, and that is dropped while its
// columns change. No source would bring it back after a kill, so meanwhile it is
// kept as the comment of an empty table, with the names that the run leads to.
type memo struct {
	Version int               `json:"version"`
	Table   string            `json:"table"`
	Key     schema.ForeignKey `json:"foreign_key"`
}

// remember plans a memo for a key that is about to be lifted, if the source lacks it.
func (p *planning) remember(table schema.Name, position int) {
	if !slices.Contains(p.m.KeptKeys[table], p.m.From.Table(table).ForeignKeys[position].Name) {
		return
	}
	text, _ := json.Marshal(memo{memoVersion, table.Name, p.from[table].ForeignKeys[position]}) // plain values always marshal
	p.addMemo(memoName(text), table, text, nil)
}

func memoName(text []byte) string {
	return fmt.Sprintf("%s%.6x", dialect.MemoPrefix, sha256.Sum256(text))
}

// addMemo plans a memo table that is there from before the renames until the objects are made.
func (p *planning) addMemo(name string, subject schema.Name, comment, journal []byte) {
	if p.memos[name] || p.from[schema.Name{Name: name}] != nil { // a run that was cut short may have left it
		return
	}
	p.memos[name] = true
	create := "CREATE TABLE " + quote(name) + " (id int PRIMARY KEY) COMMENT " + quoteText(string(comment))
	drop := "DROP TABLE " + quote(name)
	p.add(dialect.Statement{Phase: dialect.SetAside, Table: subject, SQL: create, Undo: drop, Memo: journal})
	p.memoDrops = append(p.memoDrops, dialect.Statement{Phase: dialect.CreateObjects, Table: subject, SQL: drop, Undo: create, Memo: journal})
}

// recall replaces each memo with its key.
func recall(s *schema.Schema) (notes schema.Notes) {
	var settled []string
	for i := range s.Tables {
		stored := &s.Tables[i]
		if !dialect.IsMemo(stored.ID()) {
			continue
		}
		var m memo
		if json.Unmarshal([]byte(stored.Comment), &m) == nil && m.Version == memoVersion && m.restore(s) {
			settled = append(settled, stored.Name)
		} else {
			notes = append(notes, schema.Caution.OnTable(stored.ID(), "its comment is a foreign key that a stopped run had dropped, "+
				"and that does not fit this schema; run that sync again, or drop the table to go without the key"))
		}
	}
	s.Tables = slices.DeleteFunc(s.Tables, func(t schema.Table) bool { return slices.Contains(settled, t.Name) })
	return notes
}

func (m *memo) restore(s *schema.Schema) bool {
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
