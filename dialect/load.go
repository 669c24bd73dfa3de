package dialect

import (
	"context"
	"errors"

	"github.com/schemactl/schemactl/row"
	"github.com/schemactl/schemactl/schema"
)

// Mode says what a load does with a row whose key is, or is not, stored.
type Mode string

// The modes.
const (
	// Upsert inserts new keys, updates changed rows and leaves equal rows unwritten.
	Upsert Mode = "upsert"
	// Append only inserts, and fails on a known key.
	Append Mode = "append"
	// Skip inserts only new keys.
	Skip Mode = "skip"
	// Mirror upserts, and deletes the rows that the source lacks.
	Mirror Mode = "mirror"
)

// Load is the rows for a target.
type Load struct {
	// Schema is the target's schema while the rows go in, or for a preview the
	// one that it will end with.
	Schema *schema.Schema
	Tables []TableLoad
	// Sequences are the source's [Contents.Sequences]. Those of the target that
	// have the same names move on as far, and never back.
	Sequences map[schema.Name]int64
	// AllowEmpty lets a mirror delete every row of a table.
	AllowEmpty bool
	// ProblemLimit is the [row.Problems.Limit] for a preview.
	ProblemLimit int
	// Reject is set for a preview whose bad rows will be left out. The preview may make it the [row.Problems.Each] of those that it
	// returns, in place of listing them all, and may count among them the rows that hang from bad ones.
	Reject func(row.Problem)
	// TimeZone is the zone of times that have none, if the user has named one.
	TimeZone string
	// Verbatim is set for a copy within one engine. Orphans that the source has are
	// then copied into new tables, as the engine's own dump would be restored.
	Verbatim bool
	// Log, if set, takes every change to the rows. Only a [Previewer] is given one.
	Log ChangeLog
	// Digest asks for [Counts.Digest].
	Digest bool
	// Online forbids blocking a table's writers only to save time.
	Online bool
}

// ErrConflict marks a failure because another writer changed what a load had
// compared, or held a lock that it needed. Nothing is wrong with the rows.
var ErrConflict = errors.New("another writer changed the same rows during the load")

// TableLoad is the rows for one table. Their values have the columns' types.
//
// NULL in an auto-increment column asks for a new id. With Defaults, NULL in a
// NOT NULL column that has a default takes the default on insert, and keeps the
// stored value on update. Columns that the source does not fill do the same, and
// so does a [row.Absent] cell.
type TableLoad struct {
	Rows
	// Table is the table as it will be in the end, so it may have constraints
	// that are built only after the rows.
	Table *schema.Table
	// Fresh is set if this run creates the table.
	Fresh bool
	// Altered is set if this run changes the columns of a stored table.
	Altered bool
	Mode    Mode
	// Key names the columns that rows are matched on; it may be empty.
	Key      []string
	Defaults bool
	// Narrow, if set, may be called before Open, once the table is locked. Open then
	// leaves out so many rows that are equal on both sides. If the condition is not
	// empty, those are all the stored rows that do not meet it.
	Narrow func(ctx context.Context) (condition string, equal int64, err error)
	// OpenPacked, if set, may be called in place of Open by a backend that takes the batches of
	// its own engine's [row.Packer]. Its batches need not be packed.
	OpenPacked Opener
	// Verbatim marks each of Columns whose values this engine stored under the same type.
	Verbatim []bool
}

// IsBulk reports whether the rows are so many that it pays to check a key, or build an index,
// once after them all. [Rows.Size] may be in rows or in bytes.
func (t *TableLoad) IsBulk() bool { return t.Size >= 50_000 }

// Counts is what a load did, or would do, to one table.
type Counts struct {
	Inserted  int64 `json:"inserted"`
	Updated   int64 `json:"updated"`
	Unchanged int64 `json:"unchanged"`
	Deleted   int64 `json:"deleted"`
	// Rewritten counts the rows that were deleted and inserted again as they were,
	// which is how a table with no key is mirrored.
	Rewritten int64 `json:"-"`
	// Digest, if it was asked for, tells which rows are written and which stored
	// values they replace. A preview and its load give the same one.
	Digest uint64 `json:"-"`
	// Samples show a few of the rows, in a preview.
	Samples []Sample `json:"samples,omitempty"`
}

// Sample is one row that a load would write or delete.
type Sample struct {
	Action string `json:"action"` // insert, update or delete
	Key    string `json:"key,omitempty"`
	Cells  []Cell `json:"cells,omitempty"`
}

// Cell is a value before and after, each as [row.Value.Quoted] gives it.
type Cell struct {
	Column string `json:"column"`
	Old    string `json:"old,omitempty"`
	New    string `json:"new"`
}

// Previewer is a backend that can try a load without making it. That serves a
// dry run, finding the places of rejected rows, and checking the rows before a
// change that cannot be rolled back.
type Previewer interface {
	// Preview returns what the load would do after the migration, neither of
	// which has been applied. If rows would break a constraint, it returns them
	// all as [*row.Problems], along with the counts.
	Preview(ctx context.Context, migration *Migration, load *Load) ([]Counts, error)
}
