package sqlite

import (
	"context"
	"errors"

	"github.com/schemactl/schemactl/dialect"
	"github.com/schemactl/schemactl/dialect/sqlite/internal/conn"
	"github.com/schemactl/schemactl/dialect/sqlite/internal/inspect"
	"github.com/schemactl/schemactl/dialect/sqlite/internal/plan"
	"github.com/schemactl/schemactl/dialect/sqlite/internal/rows"
	"github.com/schemactl/schemactl/schema"
)

// transaction is the [dialect.Tx] of every kind of database.
type transaction struct {
	planner
	open   *conn.Tx
	loader *rows.Loader
	reader rows.Reader
	// unmanaged is what a script made beside the database.
	unmanaged []schema.Unmanaged
	// applied counts the statements that have been run.
	applied int
}

// manyStatements is after how many the cache is enlarged. SQLite scans its whole catalog for each, so that must stay at hand.
const manyStatements = 1000

func (tx *transaction) Inspect(ctx context.Context) (*schema.Schema, error) {
	s, err := inspect.Schema(ctx, tx.open)
	if err != nil {
		return nil, err
	}
	s.Unmanaged = append(s.Unmanaged, tx.unmanaged...)
	return s, nil
}

func (tx *transaction) Identity(context.Context) ([]string, error) { return tx.open.Identity() }

func (tx *transaction) Rows(ctx context.Context, want *schema.Schema) (*dialect.Contents, error) {
	return tx.reader.Read(ctx, tx.open, want)
}

func (tx *transaction) Plan(ctx context.Context, m *dialect.Migration) ([]dialect.Statement, error) {
	if err := tx.open.Usable(dialect.ReadOnly); err != nil {
		return nil, err
	}
	database, err := plan.ReadLive(ctx, tx.open)
	if err != nil {
		return nil, err
	}
	return plan.Statements(ctx, m, database)
}

func (tx *transaction) Apply(ctx context.Context, statement dialect.Statement) error {
	if statement.Guard != nil {
		return tx.loader.CheckGuard(ctx, statement)
	}
	if err := tx.open.Usable(dialect.ReadWrite); err != nil {
		return err
	}
	// The search for orphans waits for the indexes, but not for a change to what it reads.
	if phase := statement.Phase; phase == dialect.Rename || phase == dialect.Alter || phase == dialect.Drop {
		if err := tx.loader.CheckOrphans(ctx); err != nil {
			return err
		}
	}
	tx.applied++
	if tx.applied%manyStatements == 0 && !tx.open.Borrowed() {
		if err := tx.open.Run(ctx, conn.LoadingCache); err != nil {
			return err
		}
	}
	return conn.WithAdvice(tx.open.Run(ctx, statement.SQL))
}

func (tx *transaction) Load(ctx context.Context, load *dialect.Load) ([]dialect.Counts, error) {
	return tx.loader.Load(ctx, load)
}

func (tx *transaction) Preview(ctx context.Context, m *dialect.Migration, load *dialect.Load) ([]dialect.Counts, error) {
	return tx.loader.Preview(ctx, m, load)
}

func (tx *transaction) Commit(ctx context.Context) error {
	if err := errors.Join(tx.open.Usable(dialect.ReadOnly), ctx.Err()); err != nil {
		return err
	}
	if err := tx.loader.CheckOrphans(ctx); err != nil {
		return err
	}
	return tx.open.Commit(ctx)
}

func (tx *transaction) Rollback() error { return tx.open.Rollback() }
