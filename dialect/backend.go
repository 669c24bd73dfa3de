// Package dialect is what a backend implements, and the statements, hazards and
// loads that pass between it and the sync package.
//
// A [Source] gives a schema and rows. A [Backend] also takes changes and rows.
// Everything else is an optional ability, found by type assertion:
//
//   - Either may be a [Transactor], an [Identifier], a fmt.Stringer or an io.Closer.
//   - A source may be a [Declarer], [Sheets] or a [Snapshotter].
//   - A backend may be a [Planner], a [Previewer], a [Limiter] or [Zoned].
//   - A limiter may be an [Extender] or a [Restorer].
//   - A planner may be a [Stepper], a [Splitter], a [Dumper] or an [Emulator].
//   - A transaction may be a [SnapshotLocker] or an [Undoer].
package dialect

import (
	"context"
	"errors"

	"github.com/schemactl/schemactl/row"
	"github.com/schemactl/schemactl/schema"
)

// Backend is somewhere a schema can be changed and rows loaded. One that is not
// a [Transactor] works, but its results are not atomic.
type Backend interface {
	// Inspect returns the schema. The caller may modify the result.
	Inspect(ctx context.Context) (*schema.Schema, error)
	// Apply carries out one statement. For a [Guard] that rows break it returns
	// a [*Violation].
	Apply(ctx context.Context, statement Statement) error
	// Load writes the rows of all the tables, which come parents first, and
	// returns the counts in the same order. When the engine rejects a row, the
	// error wraps [ErrRejected].
	Load(ctx context.Context, load *Load) ([]Counts, error)
}

// ErrRejected marks a failure that bad rows may explain, such as a broken
// constraint. The sync package then asks a [Previewer] which rows they are.
var ErrRejected = errors.New("rows were rejected")

// ErrUnknownOutcome marks a commit whose reply was lost.
var ErrUnknownOutcome = errors.New("it is not known whether the commit took effect")

// Access is what a transaction is for.
type Access int

// The kinds of access.
const (
	// ReadOnly sees one snapshot, and needs only the right to read.
	ReadOnly Access = iota
	// Scratch changes nothing, but may fill temporary tables.
	Scratch
	// ReadWrite holds the lock that keeps other runs out until it ends.
	ReadWrite
)

// Transactor is a source or backend that works in transactions. All further
// calls, and the search for optional abilities, go to the [Tx].
type Transactor interface {
	Begin(ctx context.Context, access Access) (Tx, error)
}

// Tx is one transaction. It is used by one goroutine at a time, and at most one
// of its row readers is open.
type Tx interface {
	Source
	Backend
	Commit(ctx context.Context) error
	// Rollback works even if the context of the work was cancelled, and does
	// nothing after a Commit that succeeded.
	Rollback() error
}

// Zoned is a backend whose clients may read times in a zone other than UTC.
type Zoned interface {
	// TimeZone names the zone that an ordinary session of the database has,
	// whatever this one has set. It is empty if that is UTC, under any name.
	TimeZone(ctx context.Context) (string, error)
}

// KeyValidator is a backend that records whether a foreign key holds for the old rows too.
type KeyValidator interface {
	// ValidateKey records that it does, unless a row has no parent, and reports whether it did.
	ValidateKey(ctx context.Context, table schema.Name, key string) (bool, error)
}

// Restorer is a [Limiter] whose engine may store values that its types refuse, such
// as a zero date. It takes them back from a source that was written for it.
type Restorer interface {
	// Restores reports whether the text of a value that the column's type refused is such a one.
	Restores(column *schema.Column, text string) bool
}

// Limiter is a backend that cannot hold every value of a type.
type Limiter interface {
	// Limit returns a converter that refuses such values, or nil. It is given
	// values that already have the column's type.
	Limit(table *schema.Table, column *schema.Column) row.Converter
}

// Extender is a [Limiter] whose types also have values of no [row.Kind], such as
// a date at infinity. As a source it gives them as text.
type Extender interface {
	// Holds reports whether text that the column's type refused is such a value.
	Holds(column *schema.Column, text string) bool
}
