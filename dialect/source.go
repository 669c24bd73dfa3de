package dialect

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/cespare/xxhash/v2"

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
	// need not be what Inspect returns, and may be empty.
	Rows(ctx context.Context, want *schema.Schema) (*Contents, error)
}

// Contents is the rows that a source has for a schema.
type Contents struct {
	// Tables lacks the tables that the source has no sheet for. It has the virtual
	// tables among the wanted objects that hold rows of their own.
	Tables map[schema.Name]*Rows
	// Skipped names the sheets and columns that match nothing in the schema.
	Skipped []string
	// Notes are shown with the result.
	Notes schema.Notes
	// Exact is set for the rows of a database. There NULL is a value, which never
	// takes a default, and a table or column with no place in the target is refused.
	Exact bool
	// Engine names the engine that stored the values, if one did. They pass
	// unconverted into the same type on that engine.
	Engine string
	// TimeZone is the zone in which the source's clients read times, if it is not UTC.
	TimeZone string
	// Sequences holds the last value that each sequence object has handed out.
	Sequences map[schema.Name]int64
	// Exports has a record for each file of the source that a database was exported to.
	Exports []Export
	// Mixed, if set, says how the rows have been changed or mixed with others since
	// they were read: "with steps". An export's edits can then no longer be told apart.
	Mixed string
	// Masked holds the [Identifier] marks of the database whose values the rows hide, if they are masked.
	// They are never loaded into it.
	Masked []string
}

// Clone returns a copy that shares nothing mutable with c.
func (c *Contents) Clone() *Contents {
	clone := *c
	clone.Skipped = slices.Clone(c.Skipped)
	clone.Notes = slices.Clone(c.Notes)
	clone.Sequences = maps.Clone(c.Sequences)
	clone.Exports = slices.Clone(c.Exports)
	clone.Masked = slices.Clone(c.Masked)
	clone.Tables = make(map[schema.Name]*Rows, len(c.Tables))
	for name, rows := range c.Tables {
		clone.Tables[name] = rows.Clone()
	}
	return &clone
}

// Opener starts a pass over rows.
type Opener = func(ctx context.Context) (row.Reader, error)

// Rows is the rows of one table.
type Rows struct {
	// Columns names the columns that the source fills, in the order of a batch.
	Columns []string
	// Open starts a pass over the rows. It may be called again after the reader
	// is closed, and must then give the same rows or fail. For rows that exist and
	// cannot be read, it fails with the reason.
	Open Opener
	// Size weighs the table against the source's others, for progress: bytes
	// or an estimate of rows, or 0.
	Size int64
	// AreFew, if set, reports whether the rows are so few that the source holds them
	// in memory. No query about them would then be quicker than Open.
	AreFew func(context.Context) (bool, error)
	// Counter is the highest auto-increment value that the source has handed
	// out, deleted rows included, or 0.
	Counter int64
	// Virtual is the shape of a virtual table, which the schema has only as an
	// object. It is nil for any other table.
	Virtual *schema.Table
	// Partial is set if these are a subset of the table's rows, which is therefore not mirrored.
	Partial bool
	// ComputedFrom names the tables that the rows of a view or a query are made of. It is nil for a stored table.
	ComputedFrom []schema.Name
	// RowIDs says whether the Lines of the batches are more than a count.
	RowIDs RowIDs
	// Dropped, if set, returns how many more rows the latest complete pass read
	// than it gave, because of steps. It is negative if they add rows.
	Dropped func() int64

	// Omitted, if set, yields the rows that the source has and leaves out as not
	// edited, and Unchanged counts them. Spare yields rows that it never had. A
	// mirror keeps both. They have the shape of the other rows, but only their
	// keys matter, and they are opened after those are read.
	Omitted, Spare Opener
	Unchanged      int64
	// Compared, if set, yields the stored rows that the source's edits rest on, as
	// they were read. Only they may be updated or deleted, and only if they are
	// still the same. A column that was not compared is [row.Absent] throughout.
	Compared Opener
	// AllNew is set if none of the rows is stored, and no stored row is to go.
	// They are appended, whatever the mode.
	AllNew bool
}

// RowIDs says why the Lines of a table's batches are the ids that SQLite keeps
// beside its columns. If neither field is set, they only count the rows.
type RowIDs struct {
	// Gaps is set if they are not 1, 2, 3 and so on. A new table keeps them.
	Gaps bool
	// Needed is set if other rows refer to them, so any SQLite table must take them.
	Needed bool
}

// Clone returns a copy whose fields can be changed.
func (r *Rows) Clone() *Rows {
	clone := *r
	clone.Columns = slices.Clone(r.Columns)
	return &clone
}

// Openers points to each field that yields rows in the shape of Columns, Open
// first, so that a caller can wrap them all. Those but Open may be nil.
func (r *Rows) Openers() []*Opener { return []*Opener{&r.Open, &r.Omitted, &r.Spare, &r.Compared} }

// Export is a file's record of the database that it was exported from. A load
// into that database takes only what was edited in the file.
type Export struct {
	// File names the file in messages.
	File string
	// Masked holds the [HashMarks] of that database, if the file's values are masked.
	Masked []string
	// Edits returns a source of those edits, or nil if the file came from another
	// database. It is called in the target's transaction, perhaps more than once in
	// a run. A result that is an io.Closer is closed after use.
	Edits func(ctx context.Context, target Merge) (Source, error)
}

// Merge is the database that the edits of an [Export] are wanted for.
type Merge struct {
	Target   Source
	Current  *schema.Schema
	Identity []string
	// Mode returns the mode that a table of the source is loaded in.
	Mode func(schema.Name) Mode
	// HasColumn reports whether the run takes a column of the source.
	HasColumn func(table *schema.Table, column string) bool
	// Overwrite is set if the file is to be loaded whole. Edits then only refuses one that must never be.
	Overwrite bool
}

// Rememberer is a source of edits that takes each of them only once.
type Rememberer interface {
	// Remember is called once the rows are written, but for those that were left out, and before the commit.
	// The result is called when it is known whether they were committed.
	Remember(ctx context.Context, leftOut []row.Place) (settle func(committed bool), err error)
}

// Identifier is a database that can tell itself from every other.
type Identifier interface {
	// Identity returns marks. Two databases that share any are the same one.
	Identity(ctx context.Context) ([]string, error)
}

// HashMarks returns the marks of an [Identifier] as they are stored, showing no path or host.
func HashMarks(identity []string) []string {
	hashes := make([]string, len(identity))
	for i, mark := range identity {
		hashes[i] = fmt.Sprintf("%016x", xxhash.Sum64String(mark))
	}
	return hashes
}

// Declarer is a source whose Inspect may have to infer the schema from the rows.
type Declarer interface {
	// Declared returns the schema that the source states, or nil. It reads no rows.
	Declared(ctx context.Context) (*schema.Schema, error)
}

// Sheets is a source that may have more than its schema declares, as a workbook does.
type Sheets interface {
	// Headers lists the columns of the table's sheet, or nil if it has none.
	Headers(ctx context.Context, table schema.Name) ([]string, error)
	// Infer returns the table that the sheet would be without a schema, or nil.
	Infer(ctx context.Context, table schema.Name) (*schema.Table, error)
}

// Snapshotter is a source that is made of others, which may be databases.
type Snapshotter interface {
	// Snapshot is the function [Snapshot] for this source.
	Snapshot(ctx context.Context) (Source, func() error, error)
}

// SnapshotLocker is a [ReadOnly] transaction that needs locks to keep its rows as
// they are, which one that only inspects can go without.
type SnapshotLocker interface {
	// LockSnapshot locks the tables against rewrites, and then takes the snapshot.
	// [Snapshot] calls it before anything is read.
	LockSnapshot(ctx context.Context) error
}

// Snapshot returns a view of the source that does not change while it is read,
// if the source is a [Transactor] or a [Snapshotter], and the function that ends it.
func Snapshot(ctx context.Context, source Source) (Source, func() error, error) {
	switch s := source.(type) {
	case Snapshotter:
		return s.Snapshot(ctx)
	case Transactor:
		tx, err := s.Begin(ctx, ReadOnly)
		if err != nil {
			return nil, nil, err
		}
		if locker, ok := tx.(SnapshotLocker); ok {
			if err := locker.LockSnapshot(ctx); err != nil {
				return nil, nil, errors.Join(err, tx.Rollback())
			}
		}
		return tx, tx.Rollback, nil
	default:
		return source, func() error { return nil }, nil
	}
}
