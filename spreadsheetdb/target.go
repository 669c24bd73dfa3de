package spreadsheetdb

import (
	"context"

	"github.com/schemactl/schemactl/dialect"
	"github.com/schemactl/schemactl/spreadsheetdb/internal/stage"
	"github.com/schemactl/schemactl/spreadsheetdb/internal/target"
)

// Scratch is an empty SQLite database that a [Target] merges and checks rows in, and closes after one transaction.
type Scratch = stage.Scratch

// Target is a workbook that can be changed. Changes are staged apart from the file, which a commit replaces at once.
// Whatever they do not concern stays as it is written: other cells, sheets and columns, comments, formatting and formulas.
type Target struct {
	dialect.AutoCommit
	path    string
	scratch func() (Scratch, error)
}

var (
	_ dialect.Backend    = (*Target)(nil)
	_ dialect.Transactor = (*Target)(nil)
)

// NewTarget returns the workbook at a path, which the first commit creates if it is missing. It holds nothing open
// between transactions.
func NewTarget(path string, scratch func() (Scratch, error)) *Target {
	t := &Target{path: path, scratch: scratch}
	t.Transactor = t
	return t
}

// String is the workbook's name in messages.
func (t *Target) String() string { return t.path }

// Close implements [io.Closer].
func (*Target) Close() error { return nil }

// Begin implements [dialect.Transactor]. With [dialect.ReadWrite] it waits for any other run that is writing to the workbook.
func (t *Target) Begin(ctx context.Context, access dialect.Access) (dialect.Tx, error) {
	tx, err := target.Begin(ctx, t.path, access, t.scratch)
	if err != nil {
		return nil, err
	}
	return tx, nil
}
