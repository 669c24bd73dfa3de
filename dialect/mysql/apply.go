package mysql

import (
	"context"
	"database/sql"
	"errors"
	"slices"
	"strings"

	"github.com/schemactl/schemactl/dialect"
	"github.com/schemactl/schemactl/dialect/kit/relational"
	"github.com/schemactl/schemactl/dialect/mysql/internal/conn"
	"github.com/schemactl/schemactl/dialect/mysql/internal/online"
	"github.com/schemactl/schemactl/dialect/mysql/internal/syntax"
	"github.com/schemactl/schemactl/schema"
)

// Apply implements [dialect.Backend].
func (t *tx) Apply(ctx context.Context, statement dialect.Statement) error {
	switch {
	case statement.Guard != nil:
		return t.guard(ctx, statement)
	case t.conn.Access != dialect.ReadWrite:
		return errReadOnly
	case t.conn.IsNested():
		return errNestedDDL
	}
	if err := t.prepareFor(ctx, statement); err != nil {
		return err
	}
	if createsTable(statement) {
		return t.createHidden(ctx, statement)
	}
	return t.runDDL(ctx, statement.SQL, statement.Recheck...)
}

// prepareFor does all that must come before a change of schema.
func (t *tx) prepareFor(ctx context.Context, statement dialect.Statement) error {
	// The statement would commit the rows itself, even if it then failed.
	if err := t.loader.CommitLoad(ctx); err != nil {
		return err
	}
	if t.needsNewTables(statement) {
		if err := t.publish(ctx); err != nil {
			return err
		}
	}
	t.conn.Online = strings.HasPrefix(statement.SQL, syntax.Online)
	if err := t.conn.LockTables(ctx, statement.Lock); err != nil {
		return err
	}
	if statement.Lock != nil { // otherwise it is an online copy that checks the rows
		for _, guard := range statement.Recheck {
			if err := relational.CheckGuard(ctx, t.loader, guard); err != nil {
				return err
			}
		}
	}
	if err := t.journals.Save(ctx, statement.Memo); err != nil {
		return err
	}
	if !createsTable(statement) && statement.Phase >= dialect.Alter && statement.Phase <= dialect.BuildIndexes {
		return t.enlargeSortBuffer(ctx)
	}
	return nil
}

func (t *tx) guard(ctx context.Context, statement dialect.Statement) error {
	if err := t.conn.LockTables(ctx, nil); err != nil {
		return err
	}
	if t.needsNewTables(statement) {
		if err := t.publish(ctx); err != nil {
			return err
		}
	}
	guard := *statement.Guard
	guard.Query = t.withHiddenNames(guard.Query, "FROM", "JOIN")
	statement.Guard = &guard
	return relational.CheckGuard(ctx, t.loader, statement)
}

func (t *tx) createHidden(ctx context.Context, statement dialect.Statement) error {
	name := statement.Table.Name
	t.conn.HiddenNames[name] = conn.HiddenName(name)
	err := t.runDDL(ctx, statement.SQL)
	if err != nil {
		delete(t.conn.HiddenNames, name)
	}
	return err
}

// runDDL runs a statement of a plan under the settings that it asks for.
func (t *tx) runDDL(ctx context.Context, sql string, guards ...dialect.Statement) error {
	settings, ddl := t.server.SplitSettings(t.withHiddenNames(strings.TrimPrefix(sql, syntax.Online), "TABLE", "REFERENCES"))
	return t.conn.With(ctx, settings, func() error {
		if alters := online.ParseAlters(ddl); alters != nil {
			return online.Run(ctx, t.conn, alters, guards)
		}
		return conn.UnknownIfLost(t.conn.RunDDL(ctx, ddl))
	})
}

// enlargeSortBuffer makes building an index faster. With the default of 1 MB, MySQL
// sorts it in many small runs on disk.
func (t *tx) enlargeSortBuffer(ctx context.Context) error {
	if t.server.Flavor != syntax.MySQL || t.server.Version < 80027 || t.enlargedBuffer {
		return nil
	}
	t.enlargedBuffer = true
	if err := t.conn.Run(ctx, "SET innodb_ddl_buffer_size = GREATEST(@@innodb_ddl_buffer_size, 16 << 20)"); !conn.IsRefusal(err) {
		return err
	}
	return nil
}

// Undo implements [dialect.Undoer].
func (t *tx) Undo(ctx context.Context, applied []dialect.Statement) (undone int) {
	if len(applied) == 0 || t.loader.RollBackLoad(ctx) != nil {
		return 0
	}
	looked := false
	for i, statement := range slices.Backward(applied) {
		// Going back part of the way would only take indexes and triggers from tables that are in use.
		if stillLocked := statement.Lock != nil && slices.Equal(statement.Lock, t.conn.LockedTables); !stillLocked && !looked {
			looked = true
			isUsed := func(s dialect.Statement) bool { return t.isUsed(ctx, s) }
			if t.conn.LockTables(ctx, nil) != nil || slices.ContainsFunc(applied[:i+1], isUsed) {
				break
			}
		}
		if statement.Undo == "" || !t.undo(ctx, statement) {
			break
		}
		undone++
	}
	return undone
}

// undo looks for the use of a statement's work and takes it back, both under one lock.
func (t *tx) undo(ctx context.Context, statement dialect.Statement) (done bool) {
	lock := statement.Lock
	if lock == nil && statement.UndoUnless != nil && !t.conn.IsHidden(statement.Table) {
		lock = []schema.Name{statement.Table}
	}
	if t.conn.LockTables(ctx, lock) != nil || t.isUsed(ctx, statement) || t.runDDL(ctx, statement.Undo) != nil {
		return false
	}
	if createsTable(statement) {
		delete(t.conn.HiddenNames, statement.Table.Name)
	}
	return true
}

// isUsed reports whether there may be rows that the undo of a statement would lose or change.
func (t *tx) isUsed(ctx context.Context, statement dialect.Statement) bool {
	if t.conn.IsHidden(statement.Table) {
		return false
	}
	return slices.ContainsFunc(statement.UndoUnless, func(query string) bool {
		_, err := t.conn.FirstRow(ctx, query+" LIMIT 1")
		return !errors.Is(err, sql.ErrNoRows)
	})
}
