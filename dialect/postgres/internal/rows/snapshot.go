package rows

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/schemactl/schemactl/dialect"
	"github.com/schemactl/schemactl/dialect/kit/spell"
	"github.com/schemactl/schemactl/dialect/postgres/internal/conn"
	"github.com/schemactl/schemactl/dialect/postgres/internal/inspect"
	"github.com/schemactl/schemactl/dialect/postgres/internal/syntax"
	"github.com/schemactl/schemactl/schema"
)

// A snapshot sees a table as empty if it is truncated or rewritten afterwards.
// Which tables will be read is known only once the schema has been, so they are
// locked then. If one has changed by that time, the snapshot is taken again,
// behind the locks.

// briefWait is below the server's deadlock_timeout. A reader that gives up its
// locks so soon makes no other session the victim of a deadlock.
const briefWait = "200ms"

var errSourceChanged = errors.New("tables were created, altered or rewritten while the database was being read; run it again")

// holdTables keeps the tables as the snapshot sees them, until the transaction ends.
func (t *Store) holdTables(ctx context.Context, stored *schema.Schema, tables []schema.Name) error {
	if t.Access != dialect.ReadOnly || len(tables) == 0 {
		return nil
	}
	names := spell.Each(tables, lexicon.QuoteName)
	wholly, partly, err := t.sortByRights(ctx, tables)
	if err != nil {
		return err
	}
	lock := spell.Around("LOCK TABLE ", spell.List(wholly), " IN ACCESS SHARE MODE; ")
	// LOCK takes a right to the whole table. A query locks too, but only after the snapshot.
	touch := spell.Words(spell.Each(partly, func(name string) string { return "SELECT FROM " + name + " LIMIT 0;" })...)
	err = t.whileLocksAreBusy(func() error {
		return t.Attempt(ctx, true, func() error { return t.waitBriefly(ctx, lock+touch) })
	})
	if err != nil {
		return err
	}
	altered, rewritten, err := t.changedSinceSnapshot(ctx, names)
	if err != nil {
		return err
	}
	if altered && !t.InCaller && t.cursors == 0 {
		if err := t.whileLocksAreBusy(func() error { return t.takeSnapshotAgain(ctx, lock, touch) }); err != nil {
			return err
		}
		if err := t.checkSameTables(ctx, stored, tables); err != nil {
			return err
		}
		_, rewritten, err = t.changedSinceSnapshot(ctx, names)
	}
	if err == nil && rewritten {
		return errSourceChanged
	}
	return err
}

// sortByRights names the tables that the user may read, and those of which only some columns.
func (t *Store) sortByRights(ctx context.Context, tables []schema.Name) (wholly, partly []string, err error) {
	found, err := t.Records(ctx, t.Scoped(`SELECT nspname, relname, has_table_privilege(c.oid, 'SELECT')
FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace WHERE c.oid {relations} AND relkind IN ('r', 'p') AND `+inspect.UserNamespace+`
AND has_schema_privilege(n.oid, 'USAGE') AND has_any_column_privilege(c.oid, 'SELECT') IS NOT false`))
	rights := map[schema.Name]string{}
	for _, r := range found {
		rights[syntax.NameIn(t.Home, r[0], r[1])] = r[2]
	}
	for _, table := range tables {
		switch whole, readable := rights[table]; {
		case whole == "f":
			partly = append(partly, lexicon.QuoteName(table))
		case readable:
			wholly = append(wholly, lexicon.QuoteName(table))
		}
	}
	return wholly, partly, err
}

func (t *Store) waitBriefly(ctx context.Context, locks string) error {
	const wait = "SET LOCAL lock_timeout = "
	_, err := t.Batch(ctx, wait+syntax.Literal(briefWait)+"; "+locks+wait+syntax.Literal(t.Patience.ForTables))
	return err
}

// whileLocksAreBusy repeats an attempt to lock, until the lock timeout has passed.
func (t *Store) whileLocksAreBusy(attempt func() error) error {
	deadline := time.Now().Add(t.Patience.Duration)
	for {
		err := attempt()
		switch code := conn.CodeOf(err); {
		case code == conn.UndefinedTable:
			return fmt.Errorf("%w: %w", errSourceChanged, err)
		case code != conn.LockNotAvailable || time.Now().After(deadline):
			return err
		}
	}
}

func (t *Store) takeSnapshotAgain(ctx context.Context, lock, touch string) error {
	t.inspected = nil
	return t.Restart(ctx, func() error { return t.waitBriefly(ctx, lock+touch) })
}

// changedSinceSnapshot looks at tables and their partitions. The snapshot's rows of the
// catalog have an xmax once anyone has tried to change them, so altered may be a false alarm.
func (t *Store) changedSinceSnapshot(ctx context.Context, names []string) (altered, rewritten bool, err error) {
	found, err := t.Records(ctx, `WITH RECURSIVE held(id) AS (
  SELECT c.oid FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace
  WHERE `+t.Scoped("c.oid {relations}")+`
  AND concat('"' || replace(nullif(nspname, `+syntax.Literal(t.Home)+`), '"', '""') || '".', '"', replace(relname, '"', '""'), '"')
    = ANY (ARRAY[`+spell.List(spell.Each(names, syntax.Literal))+`])
  UNION SELECT inhrelid FROM pg_inherits JOIN held ON inhparent = id JOIN pg_class c ON c.oid = inhrelid AND relispartition)
SELECT bool_or(c.xmax <> 0) OR EXISTS (SELECT FROM pg_attribute a JOIN held ON attrelid = id WHERE a.xmax <> 0),
  bool_or(c.xmax <> 0 AND (relfilenode <> coalesce(pg_relation_filenode(oid), 0)
    OR relname <> (pg_identify_object_as_address('pg_class'::regclass, oid, 0)).object_names[2]))
FROM pg_class c JOIN held ON oid = id`)
	if err != nil {
		return false, false, err
	}
	return found[0][0] == "t", found[0][1] == "t", nil
}

// checkSameTables makes sure that the schema which the caller was given still describes the rows.
func (t *Store) checkSameTables(ctx context.Context, before *schema.Schema, tables []schema.Name) error {
	now, err := t.Inspect(ctx)
	if err != nil {
		return err
	}
	// A copy of the whole database would lack a new table, to which rows may have moved.
	if len(tables) == len(before.Tables) && len(now.Tables) != len(before.Tables) {
		return errSourceChanged
	}
	old, next := before.TablesByName(), now.TablesByName()
	sameColumn := func(a, b schema.Column) bool { return a.Name == b.Name && a.Type.Equal(b.Type) }
	for _, name := range tables {
		if next[name] == nil || !slices.EqualFunc(old[name].Columns, next[name].Columns, sameColumn) {
			return fmt.Errorf("%s: %w", name, errSourceChanged)
		}
	}
	return nil
}
