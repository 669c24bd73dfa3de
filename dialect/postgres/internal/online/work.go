// Package online spells the statements that prepare a change beside a table's traffic: hidden columns that a
// trigger keeps filled, their backfill, hidden indexes, and the memo table by which a later run finds them all.
package online

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/schemactl/schemactl/dialect"
	"github.com/schemactl/schemactl/dialect/kit/spell"
	"github.com/schemactl/schemactl/dialect/postgres/internal/syntax"
	"github.com/schemactl/schemactl/schema"
	"github.com/schemactl/schemactl/sqltext"
)

var lexicon = sqltext.Postgres

const (
	hiddenPrefix = "schemactl_online_"
	idLength     = 12
	memoVersion  = 1
)

// Work is what is prepared for one table. Everything that it adds has its ID in its name.
type Work struct {
	Table schema.Name
	ID    string
}

// NewWork gives the same ID to the same definition, so that a later run goes on with it, and only with it.
func NewWork(table schema.Name, definition ...string) Work {
	return Work{table, digest(table.String() + "\x00" + strings.Join(definition, "\x00"))}
}

func digest(text string) string { return fmt.Sprintf("%x", sha256.Sum256([]byte(text)))[:idLength] }

// Name is that of the function, of the column that marks a row as filled, and of the check that proves it.
func (w Work) Name() string { return hiddenPrefix + w.ID }

// NameFor names the hidden counterpart of a column or an index.
func (w Work) NameFor(part ...string) string {
	return w.Name() + "_" + digest(strings.Join(part, "\x00"))
}

// Memo names the memo table.
func (w Work) Memo() schema.Name {
	return schema.Name{Namespace: w.Table.Namespace, Name: dialect.MemoPrefix + w.ID}
}

// MemoOf returns the name of the memo table that goes with a hidden name, or "" for any other name.
func MemoOf(name string) string {
	_, rest, found := strings.Cut(name, hiddenPrefix)
	if !found || len(rest) < idLength {
		return ""
	}
	return dialect.MemoPrefix + rest[:idLength]
}

func (w Work) function() string {
	return lexicon.QuoteName(schema.Name{Namespace: w.Table.Namespace, Name: w.Name()}) + "()"
}

// memo is the comment of a memo table, which has no rows. Its format is stored.
type memo struct {
	Version int `json:"version"`
	// Table is in the memo table's namespace.
	Table string `json:"table"`
	// Unproven lists the constraints that held before the swap, and have yet to be validated again.
	Unproven []Constraint `json:"unproven,omitempty"`
}

// Constraint names a foreign key or a check.
type Constraint struct {
	Table schema.Name `json:"table"`
	Name  string      `json:"name"`
}

func readMemo(table *schema.Table) (m memo, ok bool) {
	ok = dialect.IsMemo(table.ID()) && json.Unmarshal([]byte(table.Comment), &m) == nil && m.Version == memoVersion && m.Table != ""
	return m, ok
}

// WorkOf returns the work that a table is the memo of, if it is one.
func WorkOf(table *schema.Table) (Work, bool) {
	m, ok := readMemo(table)
	return Work{schema.Name{Namespace: table.Namespace, Name: m.Table}, strings.TrimPrefix(table.Name, dialect.MemoPrefix)}, ok
}

// CreateMemo may be run again.
func (w Work) CreateMemo() string { return syntax.Block("BEGIN " + w.createMemo() + " END") }

func (w Work) createMemo() string {
	name := lexicon.QuoteName(w.Memo())
	return fmt.Sprintf("IF to_regclass(%s) IS NULL THEN CREATE TABLE %s (); %s; END IF;", syntax.Literal(name), name, w.Note(nil))
}

// Note records the constraints that a later run must validate, should this one stop.
func (w Work) Note(unproven []Constraint) string {
	text, _ := json.Marshal(memo{memoVersion, w.Table.Name, unproven}) // it holds only strings
	return syntax.CommentSQL("TABLE "+lexicon.QuoteName(w.Memo()), string(text))
}

// DropMemo ends the work.
func (w Work) DropMemo() string { return dropMemo + lexicon.QuoteName(w.Memo()) }

const dropMemo = "/* the online change is over */ DROP TABLE IF EXISTS "

// DropsMemo reports whether a statement is one that [Work.DropMemo] gave, which nobody else notices.
func DropsMemo(sql string) bool { return strings.HasPrefix(sql, dropMemo) }

// discard finds the table by the trigger if it can, since it may have been renamed. Dropping the columns drops the check.
const discard = `root := coalesce((SELECT tgrelid FROM pg_trigger JOIN pg_attribute ON attrelid = tgrelid
WHERE tgfoid = to_regprocedure(%[1]s) AND attname = %[4]s AND attinhcount = 0), to_regclass(%[2]s));
DROP FUNCTION IF EXISTS %[3]s CASCADE;
FOR step IN WITH RECURSIVE family(id) AS (SELECT root::oid UNION SELECT inhrelid FROM pg_inherits JOIN family ON inhparent = id)
SELECT format('DROP INDEX %%s', indexrelid::regclass) FROM family JOIN pg_index ON indrelid = id JOIN pg_class c ON c.oid = indexrelid
WHERE starts_with(relname, %[4]s)
LOOP EXECUTE step; END LOOP;
FOR step IN SELECT format('ALTER TABLE %%s DROP CONSTRAINT %%I', root, conname) FROM pg_constraint WHERE conrelid = root AND conname = %[4]s
LOOP EXECUTE step; END LOOP;
FOR step IN SELECT format('ALTER TABLE %%s DROP COLUMN %%I', root, attname) FROM pg_attribute
WHERE attrelid = root AND starts_with(attname, %[4]s) LOOP EXECUTE step; END LOOP;`

const discardVariables = "DECLARE root regclass; step text; "

func (w Work) discard() string {
	table := syntax.Literal(lexicon.QuoteName(w.Table))
	return fmt.Sprintf(syntax.OneLine(discard), syntax.Literal(w.function()), table, w.function(), syntax.Literal(w.Name()))
}

// Discard removes whatever there is of the work, but for its memo table.
func (w Work) Discard() string {
	return syntax.Block("/* remove what an online change has left */ " + discardVariables + "BEGIN " + w.discard() + " END")
}

// Abandon is Discard and DropMemo in one.
func (w Work) Abandon() string {
	return syntax.Block(discardVariables + "BEGIN " + w.discard() + " " + w.DropMemo() + "; END")
}

// Conclude takes the memo tables out of a wanted schema, so that every run finishes or removes their work, and asks for
// the validation of the constraints that they list. With oneTenant it leaves other namespaces alone.
func Conclude(desired, current *schema.Schema, oneTenant bool) {
	for i := 0; current != nil && i < len(current.Tables); i++ {
		id := current.Tables[i].ID()
		m, ok := readMemo(&current.Tables[i])
		if !ok || oneTenant && id.Namespace != "" {
			continue
		}
		desired.Tables = slices.DeleteFunc(desired.Tables, func(table schema.Table) bool { return table.ID() == id })
		for _, constraint := range m.Unproven {
			if table := desired.Table(constraint.Table); table != nil {
				markValid(table, constraint.Name)
			}
		}
	}
}

func markValid(table *schema.Table, name string) {
	for i := range table.ForeignKeys {
		if key := &table.ForeignKeys[i]; key.Name == name {
			key.Options.Postgres.NotValid = false
		}
	}
	for i := range table.Checks {
		if check := &table.Checks[i]; check.Name == name {
			check.Options.Postgres.NotValid = false
		}
	}
}

// Analyze gives hidden columns their statistics, which they keep when they get their names.
func (w Work) Analyze(columns []string) string {
	hidden := spell.Each(columns, func(name string) string { return w.NameFor(name) })
	return "ANALYZE " + lexicon.QuoteName(w.Table) + " " + lexicon.QuoteList(hidden)
}
