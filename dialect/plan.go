package dialect

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"

	"github.com/schemactl/schemactl/base/names"
	"github.com/schemactl/schemactl/schema"
)

// Planner is a backend with an engine of its own: it has its own terms for a
// schema and its own statements. A backend without it stores schemas as they
// are given, and is handed one statement for each change.
type Planner interface {
	Engine() Engine
	// Normalize rewrites desired, in place, to what Inspect would report once
	// the target has that schema. desired is already in this engine's spelling,
	// and parts of it were copied from current. Where the two say the same thing
	// in other words, current's words win. What the engine cannot do is an error,
	// or if it is only a plain index or a comment, removed and named in a note.
	// desired.Unstated has [schema.EngineOptions] if the source was not written
	// for this engine, and so could not choose between its synonyms.
	Normalize(ctx context.Context, desired, current *schema.Schema) (notes schema.Notes, err error)
	// Plan returns the statements for a migration, in order, guards first. It
	// changes nothing and needs only the right to read.
	Plan(ctx context.Context, migration *Migration) ([]Statement, error)
	// Script returns the statements as a script for the engine's own client,
	// which is as safe as applying them.
	Script(statements []Statement) string
}

// Stepper is a planner whose statements need settings of the session.
type Stepper interface {
	// Steps returns the statements and those settings for another program to send
	// in order on one connection. It adds no transaction, and no client's syntax.
	Steps(statements []Statement) []string
}

// Splitter is a planner whose online statements cannot all share one transaction.
type Splitter interface {
	// Parts is [Stepper.Steps] for such statements.
	Parts(statements []Statement) []Part
}

// Part is some steps that take effect together.
type Part struct {
	Steps []string
	// Alone is set for a single step that must be sent outside any transaction. Other parts need one each.
	Alone bool
	// Repeatable is set if a run of such parts may be started again, wherever it has stopped.
	Repeatable bool
}

// Dumper is a planner that can write a whole database as a script.
type Dumper interface {
	Planner
	// Dump writes a script that the engine's own client runs in an empty
	// database: the first statements, the rows and counters, then the rest.
	Dump(ctx context.Context, w io.Writer, before []Statement, load *Load, after []Statement) error
}

// Engine is what the sync package needs to know of an engine.
type Engine struct {
	// Name is the [schema.Schema.Engine] that it reports.
	Name string
	// FoldName, if set, gives one form to the names of columns, indexes and
	// constraints that the engine takes for the same. FoldTable does so for tables.
	FoldName, FoldTable func(name string) string
	// RenamesCase is set if a column is renamed when a source that was written for
	// this engine has it in another letter case. Otherwise it keeps its spelling.
	RenamesCase bool
	// LowersTables is set if the engine stores the names of tables in lower case.
	LowersTables bool
	// MaxNameBytes is the length of the longest name, or 0 if there is no limit.
	MaxNameBytes int
	// LimitsCharacters is set if that many characters fit, whatever their bytes.
	LimitsCharacters bool
	// OneTenant is set if the default namespace is one tenant's among others. Nothing
	// outside it is then pruned, or is drift.
	OneTenant bool
	// OrdersColumns is set if a column can be added, or moved, to any place.
	OrdersColumns bool
	// HasNamespaces is set if one target holds several. Without it, a table
	// audit.log of the source becomes audit_log.
	HasNamespaces bool
	// CommitsDDL is set if a change of schema cannot be rolled back.
	CommitsDDL bool
	// ConstraintsWithTable is set if foreign keys and unique constraints are
	// cheap to declare with a new table, and costly to add after its rows.
	ConstraintsWithTable bool
	// KeyAfterRows is set if a new table loads faster without its primary key.
	KeyAfterRows bool
	// NumberedKeys, if set, matches the names that the engine gives to foreign keys
	// by counting them. Two keys with such a name need have nothing else in common.
	NumberedKeys *regexp.Regexp
}

// Migration is one step from a schema to another. A load takes two: to a loose
// schema that the rows go into, and from there to the final one.
type Migration struct {
	// Stored is the schema as the database has it.
	Stored *schema.Schema
	// From is Stored with the renames applied; Changes point into From and To.
	From, To *schema.Schema
	Changes  []schema.Change
	// Fresh holds the tables of From that this run created. Nobody else uses
	// them yet, and their rows were checked by the load.
	Fresh map[schema.Name]bool
	// KeptKeys names, by table, the foreign keys of To that the source lacks.
	KeptKeys map[schema.Name][]string
	// Verbatim is set if the rows of the Fresh tables are those of a database of
	// this engine. They are taken as its own dump and restore would, old orphans too.
	Verbatim bool
	// RowsFollow is set if the same transaction goes on to load rows.
	RowsFollow bool
	// AfterRows is set if the same transaction has loaded rows, so that nothing can be of phase [Ahead].
	AfterRows bool
	// Online asks for statements that block nobody, at the cost of atomicity.
	Online bool
	// ForMigrationTool is set if another program will run the statements inside its
	// own transaction, so that they cannot count on any setting.
	ForMigrationTool bool
	// TimeZone is the IANA name of the zone that the user says times without one
	// are in. If it is empty and the database's zone is not UTC, a column of stored
	// times gains or loses its zone only by a `using` expression.
	TimeZone string
}

// MemoPrefix starts the name of a table in which a planner notes what a later
// run must restore, should this one stop. A sync never copies or prunes one, and
// leaves it to [Planner.Normalize] to remove.
const MemoPrefix = "schemactl_memo_"

// IsMemo reports whether a table's name starts with [MemoPrefix].
func IsMemo(table schema.Name) bool { return strings.HasPrefix(table.Name, MemoPrefix) }

// PlainStatements returns a statement for each change, in order and with no SQL,
// for a backend that works from the changes.
func (m *Migration) PlainStatements() []Statement {
	statements := make([]Statement, len(m.Changes))
	for i, change := range m.Changes {
		statement := Statement{Phase: Alter, Table: change.Subject(), Changes: []schema.Change{change}, Engine: m.To.Engine}
		switch change.(type) {
		case schema.RenameTable, schema.RenameColumn:
			statement.Phase = Rename
		case schema.DropTable, schema.DropColumn:
			statement.Phase = Drop
			statement.Hazards = []Hazard{LosesData}
		}
		statements[i] = statement
	}
	SortByPhase(statements)
	return statements
}

// StoredTable returns the name that a table of From has in Stored.
func (m *Migration) StoredTable(table schema.Name) schema.Name {
	for _, change := range m.renames() {
		if rename, ok := change.(schema.RenameTable); ok && rename.To == table {
			return rename.From
		}
	}
	return table
}

// StoredColumn returns the name that a column of From has in Stored.
func (m *Migration) StoredColumn(table schema.Name, column string) string {
	for _, change := range m.renames() {
		if rename, ok := change.(schema.RenameColumn); ok && rename.Table == table && rename.To == column {
			return rename.From
		}
	}
	return column
}

// renames returns the changes that lead the list.
func (m *Migration) renames() []schema.Change {
	for i, change := range m.Changes {
		switch change.(type) {
		case schema.RenameTable, schema.RenameColumn:
		default:
			return m.Changes[:i]
		}
	}
	return m.Changes
}

// Phase is a statement's place in the one order of a migration.
type Phase int

// The phases, in order.
const (
	Check           Phase = iota // guards, which read the stored rows
	Ahead                        // before the transaction, for slow work that stays hidden until then
	SetAside                     // views and triggers in the way
	DropConstraints              // outgoing foreign keys, then keys, indexes and checks
	Rename
	Prepare // what tables depend on: namespaces, extensions, types
	Alter   // create, widen and convert tables and columns
	Tighten
	BuildIndexes
	AddForeignKeys
	CreateObjects
	Drop
	Finish // after the commit, for what cannot run in a transaction
)

var phaseNames = []string{
	"check", "ahead", "set_aside", "drop_constraints", "rename", "prepare", "alter", "tighten", "build_indexes",
	"add_foreign_keys", "create_objects", "drop", "finish",
}

// IsOutside reports whether the statements of a phase each commit on their own.
func (p Phase) IsOutside() bool { return p == Ahead || p == Finish }

// MarshalText writes a name, so that saved plans do not depend on the numbers.
func (p Phase) MarshalText() ([]byte, error) { return []byte(phaseNames[p]), nil }

// UnmarshalText reads what MarshalText writes.
func (p *Phase) UnmarshalText(text []byte) error {
	if *p = Phase(slices.Index(phaseNames, string(text))); *p < 0 {
		return fmt.Errorf("unknown phase %q", text)
	}
	return nil
}

// Hazard is a risk that a reviewer should know of.
type Hazard string

// The hazards.
const (
	LosesData     Hazard = "loses data"
	MayFail       Hazard = "may fail"
	RewritesTable Hazard = "rewrites the table"
	BlocksWrites  Hazard = "blocks writes"
	// BlocksReads goes with BlocksWrites, for a lock that keeps everybody out.
	BlocksReads Hazard = "blocks reads"
	// BreaksClients marks a statement that takes away a name which a program may use.
	BreaksClients Hazard = "breaks running clients"
	// NotAtomic marks a statement that a rollback does not take back.
	NotAtomic Hazard = "not atomic"
)

// Hazards lists every hazard.
func Hazards() []Hazard {
	return []Hazard{LosesData, MayFail, RewritesTable, BlocksWrites, BlocksReads, BreaksClients, NotAtomic}
}

// Statement is one step of a plan.
type Statement struct {
	Phase Phase `json:"phase"`
	// Table is the table or object concerned.
	Table schema.Name `json:"table"`
	// SQL is one statement with no closing semicolon. It is empty for a backend
	// that works from Changes. For a guard it is what fails in a script.
	SQL string `json:"sql,omitempty"`
	// Changes are the causes. When several statements make one change, the first
	// has it. A step that only serves another has none.
	Changes []schema.Change `json:"-"`
	// Engine is whose spelling the changes use, for a backend that works from them.
	Engine  string   `json:"engine,omitempty"`
	Hazards []Hazard `json:"hazards,omitempty"`
	// AlsoBlocks lists the other tables that the statement locks.
	AlsoBlocks []Blocked `json:"also_blocks,omitempty"`
	// Bytes is the size of the table, if known, for a statement that reads or rewrites all of it.
	Bytes int64  `json:"-"`
	Guard *Guard `json:"guard,omitempty"`
	// Doing says in words what a step that only serves another does.
	Doing string `json:"doing,omitempty"`
	// StopsIf says in words when SQL fails, if failing is all that it is for and
	// it has no guard.
	StopsIf string `json:"stops_if,omitempty"`
	// Lock names the tables that nobody else may use while the statement runs, where
	// DDL commits. Neighbours with the same list run under one lock, with no gap.
	Lock []schema.Name `json:"lock,omitempty"`
	// Recheck holds guards that run again under the lock, just before the statement.
	Recheck []Statement `json:"recheck,omitempty"`
	// Undo takes a [NotAtomic] statement back, where SQL can. An [Undoer] runs it.
	Undo string `json:"undo,omitempty"`
	// UndoUnless holds queries for the rows that Undo would lose or change.
	UndoUnless []string `json:"undo_unless,omitempty"`
	// Memo is set on the statements that create and drop a memo table (see
	// [MemoPrefix]) whose contents the engine keeps in a local file.
	Memo json.RawMessage `json:"memo,omitempty"`
}

// Blocked is a table that a statement locks, and the worse of [BlocksReads] and [BlocksWrites] that holds for it.
type Blocked struct {
	Table  schema.Name `json:"table"`
	Hazard Hazard      `json:"hazard"`
}

// Batcher is a backend that can send several statements in one round trip.
type Batcher interface {
	// ApplySome carries out as many of the first statements as can go together, which
	// may be none, and calls applied after each. An error is that of the next one.
	ApplySome(ctx context.Context, statements []Statement, applied func()) error
}

// Undoer is a transaction that can take back statements which a rollback will not.
type Undoer interface {
	// Undo rolls back the rows that are not committed, and then takes back the
	// statements, the last first. It stops at one that has no Undo, that fails, or
	// whose work somebody has used, and returns how many it took back.
	Undo(ctx context.Context, applied []Statement) int
}

// Has reports whether the statement has the hazard.
func (s *Statement) Has(hazard Hazard) bool { return slices.Contains(s.Hazards, hazard) }

// Refusal says when a statement that only checks fails, and is empty for any other.
func (s *Statement) Refusal() string {
	if s.Guard != nil {
		return "there are rows " + s.Guard.Problem
	}
	return s.StopsIf
}

// SortByPhase orders statements by phase, keeping their order within each.
func SortByPhase(statements []Statement) {
	slices.SortStableFunc(statements, func(a, b Statement) int { return int(a.Phase - b.Phase) })
}

// Guard is a check that no stored row would be cut, rounded or rejected.
type Guard struct {
	// Problem follows a count of rows: "where tag is NULL".
	Problem string `json:"problem"`
	// Advice says what to do about such rows.
	Advice string `json:"advice,omitempty"`
	// Query selects those rows. Its columns are named by Sample.
	Query  string   `json:"query"`
	Sample []string `json:"sample"`
}

// Violation is the error for stored rows that break a [Guard].
type Violation struct {
	Table   schema.Name `json:"table"`
	Problem string      `json:"problem"`
	Advice  string      `json:"advice,omitempty"`
	Count   int64       `json:"count"`
	// Samples show the first few rows: `id=7, size="12kg"`.
	Samples []string `json:"samples"`
}

func (v *Violation) Error() string {
	text := fmt.Sprintf("%s has %s %s: %s", v.Table, names.Count(v.Count, "row"), v.Problem, strings.Join(v.Samples, "; "))
	if v.Count > int64(len(v.Samples)) {
		text += "; ..."
	}
	if v.Advice != "" {
		text += "\n  " + v.Advice
	}
	return text
}
