package sqlite

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/schemactl/schemactl/dialect"
	"github.com/schemactl/schemactl/dialect/kit/relational"
	"github.com/schemactl/schemactl/schema"
)

// transaction is the [dialect.Tx] of every kind of store.
type transaction struct {
	planner
	session
	name string
	// path is that of the file, if the database is one that was there already.
	path      string
	access    dialect.Access
	unmanaged []schema.Unmanaged
	// enforced is set if the engine enforces foreign keys, which it does only in
	// a caller's transaction.
	enforced bool
	watch    relational.OrphanWatch
	// commit makes the work last. release undoes what was not committed, frees
	// the connection, and is nil once it has.
	commit  func(context.Context) error
	release func() error
	// checkSnapshot, if set, fails if the file is read without a lock and has changed.
	checkSnapshot func() error
	// afterLoad, if set, is told that many rows may have been written.
	afterLoad func()
}

var (
	_ dialect.Planner    = (*transaction)(nil)
	_ dialect.Previewer  = (*transaction)(nil)
	_ dialect.Limiter    = (*transaction)(nil)
	_ dialect.Identifier = (*transaction)(nil)

	errEnded    = errors.New("the transaction has ended")
	errReadOnly = errors.New("the transaction may only read")
)

// borrowed reports whether the connection, and so its settings, are the caller's.
func (tx *transaction) borrowed() bool {
	_, ok := tx.link.(callerLink)
	return ok
}

// usable keeps calls off a connection that is closed or lent to someone else.
func (tx *transaction) usable(needed dialect.Access) error {
	switch {
	case tx.release == nil:
		return errEnded
	case tx.access < needed:
		return errReadOnly
	default:
		return nil
	}
}

// afterReading returns the error of a read, or first of all why what it gave cannot be trusted.
func (tx *transaction) afterReading(err error) error {
	if tx.checkSnapshot == nil {
		return err
	}
	return cmp.Or(tx.checkSnapshot(), err)
}

func (tx *transaction) Inspect(ctx context.Context) (*schema.Schema, error) {
	if err := tx.usable(dialect.ReadOnly); err != nil {
		return nil, err
	}
	s, err := inspect(ctx, tx.conn)
	if err := tx.afterReading(err); err != nil {
		return nil, fmt.Errorf("%s: %w", tx.name, err)
	}
	s.Unmanaged = append(s.Unmanaged, tx.unmanaged...)
	return s, nil
}

func (tx *transaction) Plan(ctx context.Context, m *dialect.Migration) ([]dialect.Statement, error) {
	if err := tx.usable(dialect.ReadOnly); err != nil {
		return nil, err
	}
	database := live{enforced: tx.enforced, tableSQL: map[string]string{}}
	remarked, err := readCatalog(ctx, tx.conn, "main.sqlite_master WHERE type = 'table' AND (instr(sql, '--') OR instr(sql, '/*'))")
	if err == nil && tx.borrowed() {
		database.temporaryTriggers, err = readCatalog(ctx, tx.conn, "sqlite_temp_master WHERE type = 'trigger'")
	}
	if err != nil {
		return nil, err
	}
	for _, table := range remarked {
		database.tableSQL[table.name] = table.sql
	}
	return plan(ctx, m, database)
}

func (tx *transaction) Apply(ctx context.Context, statement dialect.Statement) error {
	if statement.Guard != nil {
		if err := tx.usable(dialect.ReadOnly); err != nil {
			return err
		}
		return relational.CheckGuard(ctx, tx.session, statement)
	}
	if err := tx.usable(dialect.ReadWrite); err != nil {
		return err
	}
	// The search for orphans waits for the indexes, but not for a change to
	// what it reads.
	if phase := statement.Phase; phase == dialect.Rename || phase == dialect.Alter || phase == dialect.Drop {
		if err := tx.watch.Verify(ctx, tx.session); err != nil {
			return err
		}
	}
	return withAdvice(tx.run(ctx, statement.SQL))
}

func (tx *transaction) Commit(ctx context.Context) error {
	if err := errors.Join(tx.usable(dialect.ReadOnly), ctx.Err()); err != nil {
		return err
	}
	if tx.access == dialect.ReadWrite {
		if err := tx.watch.Verify(ctx, tx.session); err != nil {
			return err
		}
		if err := tx.commit(ctx); err != nil {
			return errors.Join(fmt.Errorf("%s: %w", tx.name, err), tx.Rollback())
		}
	}
	return tx.Rollback()
}

func (tx *transaction) Rollback() error {
	release := tx.release
	tx.release = nil
	if release == nil {
		return nil
	}
	return release()
}
