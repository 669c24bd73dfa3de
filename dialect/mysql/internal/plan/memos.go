package plan

import (
	"encoding/json"
	"maps"
	"slices"

	"github.com/schemactl/schemactl/dialect"
	"github.com/schemactl/schemactl/dialect/mysql/internal/memo"
	"github.com/schemactl/schemactl/dialect/mysql/internal/syntax"
	"github.com/schemactl/schemactl/schema"
)

// keepJournal plans the memo table for what this run owes.
func (p *planning) keepJournal() {
	j := &p.journal
	if p.live == nil || j.Grants == nil && j.Objects == nil {
		return
	}
	j.Version = memo.JournalVersion
	comment, _ := json.Marshal(memo.Marker{Version: memo.JournalVersion, Unfinished: j.Summary()}) // plain values always marshal
	p.addMemo(j.TableName(), schema.Name{}, comment, j.Encode())
}

// stoppedRuns returns the journals of the memo tables that the target has.
func (p *planning) stoppedRuns() (journals []*memo.Journal) {
	if p.live == nil {
		return nil
	}
	for _, name := range slices.Sorted(maps.Keys(p.live.Journals)) {
		if j := p.live.Journals[name]; p.from[schema.Name{Name: name}] != nil && j.RenamesIn(p.m.To) == len(j.Renamed) {
			journals = append(journals, j)
		}
	}
	return journals
}

// giveOwedGrants plans the grants of stopped runs, before their memo tables are dropped.
func (p *planning) giveOwedGrants() {
	for _, j := range p.stoppedRuns() {
		if p.to[schema.Name{Name: j.TableName()}] != nil {
			continue
		}
		grants := slices.Clone(j.Grants)
		objects := p.m.To.ObjectsByID()
		for _, owed := range j.Objects {
			if objects[owed.Object.ID()] != nil {
				grants = append(grants, owed.Grants...)
			}
		}
		for _, sql := range grants {
			p.add(dialect.Statement{Phase: dialect.CreateObjects, SQL: sql})
		}
	}
}

// remember plans a memo for a key that is about to be lifted, if the source lacks it.
func (p *planning) remember(table schema.Name, position int) {
	if !slices.Contains(p.m.KeptKeys[table], p.m.From.Table(table).ForeignKeys[position].Name) {
		return
	}
	key := memo.Key{Version: memo.KeyVersion, Table: table.Name, Key: p.from[table].ForeignKeys[position]}
	text, _ := json.Marshal(key) // plain values always marshal
	p.addMemo(memo.TableName(text), table, text, nil)
}

// addMemo plans a memo table that is there from before the renames until the objects are made.
func (p *planning) addMemo(name string, subject schema.Name, comment, journal []byte) {
	if p.memos[name] || p.from[schema.Name{Name: name}] != nil { // a run that was cut short may have left it
		return
	}
	p.memos[name] = true
	create := "CREATE TABLE " + syntax.Quote(name) + " (id int PRIMARY KEY) COMMENT " + syntax.QuoteText(string(comment))
	drop := "DROP TABLE " + syntax.Quote(name)
	p.add(dialect.Statement{Phase: dialect.SetAside, Table: subject, SQL: create, Undo: drop, Memo: journal})
	p.memoDrops = append(p.memoDrops,
		dialect.Statement{Phase: dialect.CreateObjects, Table: subject, SQL: drop, Undo: create, Memo: journal})
}

// owedDefiner is the account that an object ran as before a stopped run dropped it.
func (p *planning) owedDefiner(object *schema.Object) string {
	for _, j := range p.stoppedRuns() {
		for _, owed := range j.Objects {
			if owed.Object.ID() == object.ID() {
				return owed.Definer
			}
		}
	}
	return ""
}
