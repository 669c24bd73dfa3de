package postgres

import (
	"context"
	"slices"

	"github.com/schemactl/schemactl/dialect"
	"github.com/schemactl/schemactl/dialect/postgres/internal/conn"
)

var _ dialect.Batcher = (*tx)(nil)

// ApplySome implements [dialect.Batcher].
func (t *tx) ApplySome(ctx context.Context, statements []dialect.Statement, applied func()) error {
	areGuards := statements[0].Guard != nil
	var piped []conn.Piped
	for _, statement := range statements {
		if (statement.Guard != nil) != areGuards || statement.Phase.IsOutside() || statement.SQL == "" {
			break
		}
		piped = append(piped, conn.Piped{SQL: statement.SQL})
	}
	if len(piped) < 2 || t.Access != dialect.ReadWrite {
		return nil
	}
	if err := t.Resume(ctx); err != nil {
		return err
	}
	if areGuards {
		return t.passGuards(ctx, piped, applied)
	}
	if slices.ContainsFunc(statements[:len(piped)], changesShared) {
		if err := t.LockForShared(ctx); err != nil {
			return err
		}
	}
	for i := range piped {
		piped[i].Done = func(int64) {
			t.note(statements[i])
			applied()
		}
	}
	_, err := t.Pipeline(ctx, piped)
	return err
}

// passGuards applies none if one fails, so that Apply can find its rows.
func (t *tx) passGuards(ctx context.Context, guards []conn.Piped, applied func()) error {
	done, takeBack, err := t.TryPipeline(ctx, guards)
	if err == nil {
		done = len(guards)
	} else if err = takeBack(); err == nil {
		return nil
	}
	for range done {
		applied()
	}
	return err
}
