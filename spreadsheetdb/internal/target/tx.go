// Package target changes a workbook in a transaction. The changes are staged apart from its files, and a commit writes
// only the cells that differ into a copy, which it reads back and then puts in place.
package target

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/schemactl/schemactl/dialect"
	"github.com/schemactl/schemactl/schema"
	"github.com/schemactl/schemactl/spreadsheetdb/internal/output"
	"github.com/schemactl/schemactl/spreadsheetdb/internal/schemasheet"
	"github.com/schemactl/schemactl/spreadsheetdb/internal/stage"
)

// Begin starts a transaction on the workbook at a path. With [dialect.ReadWrite] it waits for any other run that is
// writing to the workbook.
func Begin(ctx context.Context, path string, access dialect.Access, scratch func() (stage.Scratch, error)) (_ *Tx, err error) {
	tx := &Tx{path: path, access: access, sequences: map[schema.Name]int64{}, unlock: func() {}}
	defer func() {
		if err != nil {
			err = errors.Join(err, tx.Rollback())
		}
	}()
	if access == dialect.ReadWrite {
		if err := checkWritable(path); err != nil {
			return nil, err
		}
		unlock, err := lockWorkbook(ctx, path)
		if err != nil {
			return nil, err
		}
		tx.unlock = unlock
	}
	if tx.saved, err = openSaved(ctx, path); err != nil {
		return nil, err
	}
	tx.stage = stage.New(tx.saved.document.Schema, tx.saved, scratch)
	return tx, nil
}

// Tx is a transaction on a workbook.
type Tx struct {
	path   string
	access dialect.Access
	saved  *savedBook
	stage  *stage.Stage
	// sequences holds how far a load has moved the sequences.
	sequences map[schema.Name]int64
	unlock    func()
	ended     bool
}

var (
	_ dialect.Tx        = (*Tx)(nil)
	_ dialect.Planner   = (*Tx)(nil)
	_ dialect.Previewer = (*Tx)(nil)
)

// String is the workbook's name in messages.
func (tx *Tx) String() string { return tx.path }

func (tx *Tx) usable(access dialect.Access) error {
	if tx.ended {
		return fmt.Errorf("%s: the transaction has ended", tx.path)
	}
	if tx.access < access {
		return fmt.Errorf("%s: the transaction may not write", tx.path)
	}
	return nil
}

// Inspect implements [dialect.Source].
func (tx *Tx) Inspect(ctx context.Context) (*schema.Schema, error) {
	if err := tx.usable(dialect.ReadOnly); err != nil {
		return nil, err
	}
	if err := tx.stage.CheckRows(ctx); err != nil {
		return nil, err
	}
	s := tx.stage.Schema.Clone()
	schemasheet.StateEverything(s)
	s.Unstated = 0
	return s, nil
}

// Rows implements [dialect.Source].
func (tx *Tx) Rows(ctx context.Context, want *schema.Schema) (*dialect.Contents, error) {
	if err := tx.usable(dialect.ReadOnly); err != nil {
		return nil, err
	}
	if err := tx.stage.CheckRows(ctx); err != nil {
		return nil, err
	}
	contents := &dialect.Contents{Tables: map[schema.Name]*dialect.Rows{}, Sequences: tx.allSequences()}
	tables := tx.stage.Schema.TablesByName()
	for i := range want.Tables {
		table := tables[want.Tables[i].ID()]
		if table == nil {
			continue
		}
		own := output.WritableColumns(table)
		columns := slices.DeleteFunc(output.WritableColumns(&want.Tables[i]), func(name string) bool { return !slices.Contains(own, name) })
		rows, err := tx.stage.Rows(ctx, table, columns, false)
		if err != nil {
			return nil, err
		} else if rows != nil {
			contents.Tables[table.ID()] = rows
		}
	}
	return contents, nil
}

// further returns the later of two values of a sequence, which counts down if they are negative.
func further(a, b int64) int64 {
	if a <= 0 && b <= 0 {
		return min(a, b)
	}
	return max(a, b)
}

func (tx *Tx) allSequences() map[schema.Name]int64 {
	all := map[schema.Name]int64{}
	for i := range tx.stage.Schema.Objects {
		name := tx.stage.Schema.Objects[i].ID().Name
		if last := further(tx.sequences[name], tx.saved.document.Sequences[name]); last != 0 {
			all[name] = last
		}
	}
	return all
}

// Apply implements [dialect.Backend].
func (tx *Tx) Apply(ctx context.Context, statement dialect.Statement) error {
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

// Load implements [dialect.Backend].
func (tx *Tx) Load(ctx context.Context, load *dialect.Load) ([]dialect.Counts, error) {
	if err := tx.usable(dialect.ReadWrite); err != nil {
		return nil, err
	}
	for name, last := range load.Sequences {
		tx.sequences[name] = further(tx.sequences[name], last)
	}
	return tx.stage.Load(ctx, load)
}

// Preview implements [dialect.Previewer].
func (tx *Tx) Preview(ctx context.Context, m *dialect.Migration, load *dialect.Load) ([]dialect.Counts, error) {
	if err := tx.usable(dialect.Scratch); err != nil {
		return nil, err
	}
	tx.stage.Schema.Engine = cmp.Or(tx.stage.Schema.Engine, m.To.Engine)
	return tx.stage.Preview(ctx, m, load)
}

// Commit implements [dialect.Tx].
func (tx *Tx) Commit(ctx context.Context) error {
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

// Rollback implements [dialect.Tx].
func (tx *Tx) Rollback() (err error) {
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
