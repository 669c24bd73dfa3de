// Package dialect is what a backend implements, and the statements, hazards and
// loads that pass between it and the sync package.
//
// A [Source] gives a schema and rows. A [Backend] also takes changes and rows.
// Everything else is an optional ability, found by type assertion: [Transactor],
// [Planner], [Previewer] and [Limiter].
package dialect

import (
	"context"
	"errors"

	"github.com/schemactl/schemactl/row"
	"github.com/schemactl/schemactl/schema"
)

// Source is somewhere a schema and rows can be read. A source that holds a file
// or a connection is also an io.Closer; one that is a fmt.Stringer is named so
// in messages, and must show no password.
type Source interface {
	// Inspect returns the schema. The caller may modify the result.
	Inspect(ctx context.Context) (*schema.Schema, error)
	// Rows says which tables and columns of want the source has rows for. want
	// uses the source's names and the types that the values are headed for. It
	// need not be what Inspect returns.
	Rows(ctx context.Context, want *schema.Schema) (*Contents, error)
}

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

// Contents is the rows that a source has for a schema.
type Contents struct {
	// Tables lacks the tables that the source has no sheet for.
	Tables map[schema.Name]*Rows
	// Skipped names the sheets and columns that match nothing in the schema.
	Skipped []string
	// Virtual gives the shape of each virtual table that has rows in Tables. Only
	// the same engine takes them.
	Virtual []schema.Table
	// Notes are shown with the result.
	Notes schema.Notes
	// Engine is set by a live database. Its values are exact: NULL is never
	// defaulted, and they pass unconverted into the same type on the same engine.
	Engine string
	// Sequences holds the last value that each sequence object has handed out.
	Sequences map[schema.Name]int64
}

// Rows is the rows of one table.
type Rows struct {
	// Columns names the columns that the source fills, in the order of a batch.
	Columns []string
	// Open starts a pass over the rows. It may be called again after the reader
	// is closed, and must then give the same rows or fail.
	Open func(ctx context.Context) (row.Reader, error)
	// Size weighs the table against the source's others, for progress: bytes
	// or an estimate of rows, or 0.
	Size int64
	// Counter is the highest auto-increment value that the source has handed
	// out, deleted rows included, or 0.
	Counter int64

	// Omitted, if set, yields the rows that the source has and leaves out as not
	// edited, and Unchanged counts them. Spare yields rows that it never had. A
	// mirror keeps both. They have the shape of the other rows, but only their
	// keys matter, and they are opened after those are read.
	Omitted, Spare func(ctx context.Context) (row.Reader, error)
	Unchanged      int64
	// AllNew is set if none of the rows is stored, and no stored row is to go.
	// They are appended, whatever the mode.
	AllNew bool
}

// Identifier is a database that can tell itself from every other.
type Identifier interface {
	// Identity returns marks. Two databases that share any are the same one.
	Identity(ctx context.Context) ([]string, error)
}

// Merger is a source that remembers the database it was exported from.
type Merger interface {
	// MergeWith returns what to load into a target: only the edits if that is
	// where the source came from, and otherwise the source itself. It is called
	// in the target's transaction, perhaps more than once in a run. A result that
	// is another source and an io.Closer is closed after use.
	MergeWith(ctx context.Context, merge Merge) (Source, error)
}

// Merge is the target of a [Merger].
type Merge struct {
	Target   Source
	Current  *schema.Schema
	Identity []string
	// Mode returns the mode that a table of the source is loaded in.
	Mode func(schema.Name) Mode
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

// Snapshot returns a view of the source that does not change while it is read,
// if the source is a [Transactor], and the function that ends it.
func Snapshot(ctx context.Context, source Source) (Source, func() error, error) {
	transactor, ok := source.(Transactor)
	if !ok {
		return source, func() error { return nil }, nil
	}
	tx, err := transactor.Begin(ctx, ReadOnly)
	if err != nil {
		return nil, nil, err
	}
	return tx, tx.Rollback, nil
}
