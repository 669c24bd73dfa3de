package mysql

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/schemactl/schemactl/dialect"
	"github.com/schemactl/schemactl/dialect/kit/spell"
	"github.com/schemactl/schemactl/schema"
)

const journalVersion = 2

// journal is what a run owes the target while it is among statements that belong
// together, and that no source would ask for again: grants, definers, and objects
// that only the target has.
//
// A memo table marks the target meanwhile, but the journal itself is a local file.
// Whoever may create a table could otherwise have an administrator's next run execute any GRANT.
type journal struct {
	Version int `json:"version"`
	// Renamed holds the new names that the rest depends on.
	Renamed []renamedPart `json:"renamed,omitempty"`
	// Grants are the statements that give the privileges of the old names to the new.
	Grants  []string     `json:"grants,omitempty"`
	Objects []owedObject `json:"objects,omitempty"`
}

// renamedPart is a table, or a column of one.
type renamedPart struct {
	Table  string `json:"table"`
	Column string `json:"column,omitempty"`
}

// owedObject is a view, trigger or routine as the run leaves it.
type owedObject struct {
	Object schema.Object `json:"object"`
	// Stale is the definition that it has until then, if it changes only to follow a rename.
	Stale   string   `json:"stale,omitempty"`
	Definer string   `json:"definer,omitempty"`
	Grants  []string `json:"grants,omitempty"`
	// GrantsUnread is set if whoever made the plan could not see the grants.
	GrantsUnread bool `json:"grants_unread,omitempty"`
}

// marker is the comment of a journal's memo table.
type marker struct {
	Version    int    `json:"version"`
	Unfinished string `json:"unfinished"`
}

func markerOf(table *schema.Table) (m marker, ok bool) {
	if !dialect.IsMemo(table.ID()) || json.Unmarshal([]byte(table.Comment), &m) != nil {
		return m, false
	}
	return m, m.Version == journalVersion && m.Unfinished != ""
}

func (j *journal) encode() []byte {
	text, _ := json.Marshal(j) // plain values always marshal
	return text
}

func (j *journal) tableName() string { return memoName(j.encode()) }

// summary says what is owed, briefly enough for a comment.
func (j *journal) summary() string {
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

// renamesIn counts the journal's new names that a schema has.
func (j *journal) renamesIn(s *schema.Schema) (count int) {
	for _, part := range j.Renamed {
		if table := s.Table(schema.Name{Name: part.Table}); table != nil && (part.Column == "" || table.Column(part.Column) != nil) {
			count++
		}
	}
	return count
}

// restore makes desired ask for the objects that the stopped run had not reached.
func (j *journal) restore(database string, desired, current *schema.Schema) error {
	switch made := j.renamesIn(current); {
	case made == len(j.Renamed):
	case made == 0:
		return nil // it stopped before it had changed anything that the journal is about
	default:
		return errors.New("a run stopped among its renames; run that sync again")
	}
	wanted, stored := desired.ObjectsByID(), current.ObjectsByID()
	// MariaDB prints the database before a table that is gone.
	isStale := func(old *schema.Object, owed owedObject) bool {
		bare := func(sql string) string { return unqualify(sql, database, func(string) bool { return true }) }
		return bare(definitionOf(old).String()) == bare(owed.Stale)
	}
	var missing []schema.Object
	for _, owed := range j.Objects {
		object, old := wanted[owed.Object.ID()], stored[owed.Object.ID()]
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

// recallJournals replaces each memo table that marks a journal with what the journal owes.
func (t *tx) recallJournals(ctx context.Context, desired, current *schema.Schema) error {
	t.normalized = true
	for i := range desired.Tables {
		table := &desired.Tables[i]
		if _, isMarker := markerOf(table); !isMarker {
			continue
		}
		j, err := t.readJournal(ctx, table)
		if err == nil {
			err = j.restore(t.database, desired, current)
		}
		if err != nil {
			return fmt.Errorf("%w, or DROP TABLE %s to leave it unfinished", err, table.Name)
		}
	}
	desired.Tables = slices.DeleteFunc(desired.Tables, func(table schema.Table) bool { return t.journals[table.Name] != nil })
	return nil
}

// refuseUnfinished keeps a load that compares no schema from a target that may lack a trigger or a key.
func (t *tx) refuseUnfinished() error {
	if t.normalized || t.seen == nil {
		return nil
	}
	for i := range t.seen.schema.Tables {
		if table := &t.seen.schema.Tables[i]; dialect.IsMemo(table.ID()) {
			return fmt.Errorf("a run stopped before it had finished changing the schema, as %s shows; run that sync again first", table.Name)
		}
	}
	return nil
}

func (t *tx) journalPath(ctx context.Context, table string) (string, error) {
	folder, err := os.UserConfigDir()
	if err != nil {
		return "", fmt.Errorf("find the folder for what would finish a stopped run: %w", err)
	}
	identity, err := t.Identity(ctx)
	if err != nil {
		return "", err
	}
	return filepath.Join(folder, "schemactl", "unfinished", fmt.Sprintf("%.8x-%s.json", sha256.Sum256([]byte(identity[0])), table)), nil
}

func (t *tx) readJournal(ctx context.Context, table *schema.Table) (*journal, error) {
	path, err := t.journalPath(ctx, table.Name)
	if err != nil {
		return nil, err
	}
	text, err := os.ReadFile(path)
	j := &journal{}
	if err == nil {
		err = json.Unmarshal(text, j)
	}
	if err == nil && j.Version != journalVersion {
		err = fmt.Errorf("%s has format version %d", path, j.Version)
	}
	if err != nil {
		m, _ := markerOf(table)
		return nil, fmt.Errorf("a run has not finished with %s, and what finishes it is in a file that cannot be read here (%w); "+
			"run again as the same user on the machine of that run", m.Unfinished, err)
	}
	t.journals[table.Name] = j
	return j, nil
}

// saveJournal writes a statement's journal, if it has one, and refuses one that this user could not finish.
func (t *tx) saveJournal(ctx context.Context, text json.RawMessage) error {
	if text == nil {
		return nil
	}
	j := &journal{}
	if err := json.Unmarshal(text, j); err != nil {
		return fmt.Errorf("the plan is damaged: %w", err)
	}
	if t.journals[j.tableName()] != nil {
		return nil
	}
	for _, owed := range j.Objects {
		if owed.GrantsUnread {
			return fmt.Errorf("%s: %w; plan and run as a user who may read mysql.procs_priv", owed.Object.ID(), errGrantsUnread)
		}
		if err := t.mayName(ctx, owed.Definer); err != nil {
			return fmt.Errorf("%s: %w", owed.Object.ID(), err)
		}
	}
	path, err := t.journalPath(ctx, j.tableName())
	if err != nil {
		return err
	}
	if err := writePrivate(path, j.encode()); err != nil {
		return fmt.Errorf("save what would finish this run if it stopped: %w", err)
	}
	t.journals[j.tableName()] = j
	return nil
}

// writePrivate need not be atomic, since the memo table that leads to the file comes after it.
func writePrivate(path string, text []byte) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return err
	}
	_, err = file.Write(text)
	return errors.Join(err, file.Sync(), file.Close())
}

// removeFinishedJournals removes the files whose memo tables are gone. One that stays does no harm.
func (t *tx) removeFinishedJournals(ctx context.Context) {
	if t.access != dialect.ReadWrite {
		return
	}
	for table := range t.journals {
		if _, err := t.resultNames(ctx, "SELECT 1 FROM "+quote(table)); !hasNumber(err, errNoSuchTable) {
			continue
		}
		if path, err := t.journalPath(ctx, table); err == nil {
			_ = os.Remove(path)
		}
	}
}

var errGrantsUnread = errors.New("MySQL revokes the privileges on a routine that is replaced, and they could not be read to give them again")

// mayName fails unless this user may create an object with the definer.
func (t *tx) mayName(ctx context.Context, definer string) error {
	if definer == "" || definer == account(t.user) {
		return nil
	}
	held, err := t.privileges(ctx)
	if err == nil && !held.onServer("SUPER", "SET_ANY_DEFINER", "SET_USER_ID", "SET USER") {
		return fmt.Errorf("it runs as %s, and replacing it would change that; connect as that user, or as one who may name a DEFINER", definer)
	}
	return err
}

// keepJournal plans the memo table for what this run owes.
func (p *planning) keepJournal() {
	j := &p.journal
	if p.live == nil || j.Grants == nil && j.Objects == nil {
		return
	}
	j.Version = journalVersion
	comment, _ := json.Marshal(marker{journalVersion, j.summary()}) // plain values always marshal
	p.addMemo(j.tableName(), schema.Name{}, comment, j.encode())
}

// stoppedRuns returns the journals of the memo tables that the target has.
func (p *planning) stoppedRuns() (journals []*journal) {
	if p.live == nil {
		return nil
	}
	for _, name := range slices.Sorted(maps.Keys(p.live.journals)) {
		if j := p.live.journals[name]; p.from[schema.Name{Name: name}] != nil && j.renamesIn(p.m.To) == len(j.Renamed) {
			journals = append(journals, j)
		}
	}
	return journals
}

// giveOwedGrants plans the grants of stopped runs, before their memo tables are dropped.
func (p *planning) giveOwedGrants() {
	for _, j := range p.stoppedRuns() {
		if p.to[schema.Name{Name: j.tableName()}] != nil {
			continue
		}
		grants, objects := slices.Clone(j.Grants), p.m.To.ObjectsByID()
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
