package spreadsheetdb

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/schemactl/schemactl/dialect"
	"github.com/schemactl/schemactl/schema"
	"github.com/schemactl/schemactl/spreadsheetdb/internal/stage"
)

// Scratch is an empty SQLite database that a [Target] merges and checks rows in,
// and closes after one transaction.
type Scratch = stage.Scratch

// Target is a workbook as a [dialect.Backend] and a [dialect.Transactor]. Changes
// are staged apart from the file, which a commit replaces at once. Whatever they
// do not concern stays: other sheets and columns, formatting and formulas.
type Target struct {
	dialect.AutoCommit
	path    string
	scratch func() (Scratch, error)
}

// NewTarget returns the workbook at a path, which the first commit creates if it
// is missing. It holds nothing open between transactions.
func NewTarget(path string, scratch func() (Scratch, error)) *Target {
	t := &Target{path: path, scratch: scratch}
	t.Transactor = t
	return t
}

// String is the workbook's name in messages.
func (t *Target) String() string { return t.path }

// Close implements [io.Closer].
func (*Target) Close() error { return nil }

// Begin implements [dialect.Transactor]. With [dialect.ReadWrite] it waits for
// any other run that is writing to the workbook.
func (t *Target) Begin(ctx context.Context, access dialect.Access) (_ dialect.Tx, err error) {
	tx := &targetTx{path: t.path, access: access, unlock: func() {}}
	defer func() {
		if err != nil {
			err = errors.Join(err, tx.Rollback())
		}
	}()
	if access == dialect.ReadWrite {
		if err := checkWritable(t.path); err != nil {
			return nil, err
		}
		unlock, err := lockWorkbook(ctx, t.path)
		if err != nil {
			return nil, err
		}
		tx.unlock = unlock
	}
	if tx.saved, err = openSaved(ctx, t.path); err != nil {
		return nil, err
	}
	tx.stage = stage.New(tx.saved.document.Schema, tx.saved, t.scratch)
	return tx, nil
}

type targetTx struct {
	path   string
	access dialect.Access
	saved  *savedBook
	stage  *stage.Stage
	// sequences holds how far a load has moved the sequences.
	sequences map[schema.Name]int64
	unlock    func()
	ended     bool
}

func (tx *targetTx) String() string { return tx.path }

func (tx *targetTx) usable(access dialect.Access) error {
	if tx.ended {
		return fmt.Errorf("%s: the transaction has ended", tx.path)
	}
	if tx.access < access {
		return fmt.Errorf("%s: the transaction may not write", tx.path)
	}
	return nil
}

func (tx *targetTx) Inspect(ctx context.Context) (*schema.Schema, error) {
	if err := tx.usable(dialect.ReadOnly); err != nil {
		return nil, err
	}
	if err := tx.stage.Settle(ctx); err != nil {
		return nil, err
	}
	s := tx.stage.Schema.Clone()
	stateEverything(s)
	s.Unstated = 0
	return s, nil
}

func (tx *targetTx) Rows(ctx context.Context, want *schema.Schema) (*dialect.Contents, error) {
	if err := tx.usable(dialect.ReadOnly); err != nil {
		return nil, err
	}
	if err := tx.stage.Settle(ctx); err != nil {
		return nil, err
	}
	contents := &dialect.Contents{Tables: map[schema.Name]*dialect.Rows{}, Sequences: tx.allSequences()}
	tables := tx.stage.Schema.TablesByName()
	for i := range want.Tables {
		table := tables[want.Tables[i].ID()]
		if table == nil {
			continue
		}
		own := writableColumns(table)
		columns := slices.DeleteFunc(writableColumns(&want.Tables[i]), func(name string) bool { return !slices.Contains(own, name) })
		rows, err := tx.stage.Rows(ctx, table, columns, false)
		if err != nil {
			return nil, err
		} else if rows != nil {
			contents.Tables[table.ID()] = rows
		}
	}
	return contents, nil
}

func (tx *targetTx) allSequences() map[schema.Name]int64 {
	all := map[schema.Name]int64{}
	for i := range tx.stage.Schema.Objects {
		name := tx.stage.Schema.Objects[i].ID().Name
		if last := max(tx.sequences[name], tx.saved.document.Sequences[name]); last != 0 {
			all[name] = last
		}
	}
	return all
}

func (tx *targetTx) Apply(ctx context.Context, statement dialect.Statement) error {
	if statement.Guard != nil && !tx.ended {
		return tx.stage.Check(ctx, statement.Guard)
	}
	if err := tx.usable(dialect.ReadWrite); err != nil {
		return err
	}
	if statement.SQL != "" {
		return fmt.Errorf("%s: a workbook runs no SQL", tx.path)
	}
	tx.stage.Schema.Engine = cmp.Or(tx.stage.Schema.Engine, statement.Engine)
	for _, change := range statement.Changes {
		if err := tx.stage.Apply(ctx, change); err != nil {
			return err
		}
	}
	return nil
}

func (tx *targetTx) Load(ctx context.Context, load *dialect.Load) ([]dialect.Counts, error) {
	if err := tx.usable(dialect.ReadWrite); err != nil {
		return nil, err
	}
	tx.sequences = load.Sequences
	return tx.stage.Load(ctx, load)
}

func (tx *targetTx) Preview(ctx context.Context, m *dialect.Migration, load *dialect.Load) ([]dialect.Counts, error) {
	if err := tx.usable(dialect.Scratch); err != nil {
		return nil, err
	}
	tx.stage.Schema.Engine = cmp.Or(tx.stage.Schema.Engine, m.To.Engine)
	return tx.stage.Preview(ctx, m, load)
}

func (tx *targetTx) Commit(ctx context.Context) error {
	if err := tx.usable(dialect.ReadOnly); err != nil {
		return err
	}
	if tx.access == dialect.ReadWrite {
		if err := tx.stage.Finish(ctx); err != nil {
			return err
		}
		if err := tx.save(ctx); err != nil {
			return err
		}
	}
	_ = tx.Rollback() // the workbook is saved, and only temporary files are left
	return nil
}

func (tx *targetTx) Rollback() (err error) {
	if tx.ended {
		return nil
	}
	tx.ended = true
	defer tx.unlock()
	if tx.stage != nil {
		err = tx.stage.Close()
	}
	if tx.saved != nil && tx.saved.book != nil {
		err = errors.Join(err, tx.saved.book.Close())
	}
	return err
}
