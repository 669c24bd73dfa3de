package mysql

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"slices"

	"github.com/schemactl/schemactl/dialect"
	"github.com/schemactl/schemactl/dialect/kit/relational"
	"github.com/schemactl/schemactl/dialect/kit/spell"
	"github.com/schemactl/schemactl/schema"
)

// Apply implements [dialect.Backend].
func (t *tx) Apply(ctx context.Context, statement dialect.Statement) error {
	switch {
	case statement.Guard != nil:
		return t.guard(ctx, statement)
	case t.access != dialect.ReadWrite:
		return errors.New("the transaction may not write")
	case t.isNested():
		return errNestedDDL
	}
	// The statement would commit the rows itself, even if it then failed.
	if err := t.commitLoad(ctx); err != nil {
		return err
	}
	if t.needsNewTables(statement) {
		if err := t.publish(ctx); err != nil {
			return err
		}
	}
	if err := t.lockTables(ctx, statement.Lock); err != nil {
		return err
	}
	for _, guard := range statement.Recheck {
		if err := relational.CheckGuard(ctx, t, guard); err != nil {
			return err
		}
	}
	if err := t.saveJournal(ctx, statement.Memo); err != nil {
		return err
	}
	if createsTable(statement) {
		return t.createHidden(ctx, statement)
	}
	if statement.Phase >= dialect.Alter && statement.Phase <= dialect.BuildIndexes {
		if err := t.enlargeSortBuffer(ctx); err != nil {
			return err
		}
	}
	return t.runDDL(ctx, statement.SQL)
}

func (t *tx) guard(ctx context.Context, statement dialect.Statement) error {
	if err := t.lockTables(ctx, nil); err != nil {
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
	return relational.CheckGuard(ctx, t, statement)
}

func (t *tx) createHidden(ctx context.Context, statement dialect.Statement) error {
	name := statement.Table.Name
	t.hidden[name] = hiddenName(name)
	err := t.runDDL(ctx, statement.SQL)
	if err != nil {
		delete(t.hidden, name)
	}
	return err
}

// runDDL runs a statement of a plan under the settings that it asks for.
func (t *tx) runDDL(ctx context.Context, sql string) error {
	settings, ddl := t.splitSettings(t.withHiddenNames(sql, "TABLE", "REFERENCES"))
	return t.with(ctx, settings, func() error { return unknownIfLost(t.run(ctx, ddl)) })
}

// enlargeSortBuffer makes building an index faster. With the default of 1 MB, MySQL
// sorts it in many small runs on disk.
func (t *tx) enlargeSortBuffer(ctx context.Context) error {
	if t.flavor != mySQL || t.version < 80027 || t.enlargedBuffer {
		return nil
	}
	t.enlargedBuffer = true
	if err := t.run(ctx, "SET innodb_ddl_buffer_size = GREATEST(@@innodb_ddl_buffer_size, 16 << 20)"); !isRefusal(err) {
		return err
	}
	return nil
}

func lockSQL(tables []schema.Name) string {
	return "LOCK TABLES " + spell.List(spell.Each(tables, func(table schema.Name) string { return quote(table.Name) + " WRITE" }))
}

// lockTables makes these the tables that the session has locked. If it has just those, it keeps its lock.
func (t *tx) lockTables(ctx context.Context, tables []schema.Name) error {
	if slices.Equal(t.lockedTables, tables) {
		return nil
	}
	if t.lockedTables != nil {
		if err := t.run(context.WithoutCancel(ctx), "UNLOCK TABLES"); err != nil {
			return err
		}
		t.lockedTables = nil
	}
	if len(tables) == 0 {
		return nil
	}
	err := t.run(ctx, lockSQL(tables))
	if isDenied(err) {
		return fmt.Errorf("this change needs the LOCK TABLES privilege, to keep other sessions out while it is made: %w", err)
	}
	if err == nil {
		t.lockedTables = tables
	}
	return err
}

// Undo implements [dialect.Undoer].
func (t *tx) Undo(ctx context.Context, applied []dialect.Statement) (undone int) {
	if len(applied) == 0 || t.rollBackLoad(ctx) != nil {
		return 0
	}
	looked := false
	for i, statement := range slices.Backward(applied) {
		// Going back part of the way would only take indexes and triggers from tables that are in use.
		if stillLocked := statement.Lock != nil && slices.Equal(statement.Lock, t.lockedTables); !stillLocked && !looked {
			looked = true
			if t.lockTables(ctx, nil) != nil || slices.ContainsFunc(applied[:i+1], func(s dialect.Statement) bool { return t.isUsed(ctx, s) }) {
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
	if lock == nil && statement.UndoUnless != nil && !t.isHidden(statement.Table) {
		lock = []schema.Name{statement.Table}
	}
	if t.lockTables(ctx, lock) != nil || t.isUsed(ctx, statement) || t.runDDL(ctx, statement.Undo) != nil {
		return false
	}
	if createsTable(statement) {
		delete(t.hidden, statement.Table.Name)
	}
	return true
}

// isUsed reports whether there may be rows that the undo of a statement would lose or change.
func (t *tx) isUsed(ctx context.Context, statement dialect.Statement) bool {
	if t.isHidden(statement.Table) {
		return false
	}
	return slices.ContainsFunc(statement.UndoUnless, func(query string) bool {
		_, err := t.firstRow(ctx, query+" LIMIT 1")
		return !errors.Is(err, sql.ErrNoRows)
	})
}
