package postgres

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/schemactl/schemactl/dialect"
	"github.com/schemactl/schemactl/dialect/kit/spell"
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
func (t *tx) holdTables(ctx context.Context, stored *schema.Schema, tables []schema.Name) error {
	if t.access != dialect.ReadOnly || len(tables) == 0 {
		return nil
	}
	names := spell.Each(tables, qualified)
	wholly, partly, err := t.sortByRights(ctx, tables)
	if err != nil {
		return err
	}
	lock := spell.Around("LOCK TABLE ", spell.List(wholly), " IN ACCESS SHARE MODE; ")
	// LOCK takes a right to the whole table. A query locks too, but only after the snapshot.
	touch := spell.Words(spell.Each(partly, func(name string) string { return "SELECT FROM " + name + " LIMIT 0;" })...)
	err = t.whileLocksAreBusy(func() error {
		return t.attempt(ctx, true, func() error { return t.waitBriefly(ctx, lock+touch) })
	})
	if err != nil {
		return err
	}
	altered, rewritten, err := t.changedSinceSnapshot(ctx, names)
	if err != nil {
		return err
	}
	if altered && t.db.caller == nil && t.cursors == 0 {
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
func (t *tx) sortByRights(ctx context.Context, tables []schema.Name) (wholly, partly []string, err error) {
	found, err := t.records(ctx, `SELECT nspname, relname, has_table_privilege(c.oid, 'SELECT')
FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace WHERE relkind IN ('r', 'p') AND `+userNamespace+`
AND has_schema_privilege(n.oid, 'USAGE') AND has_any_column_privilege(c.oid, 'SELECT') IS NOT false`)
	rights := map[schema.Name]string{}
	for _, r := range found {
		rights[nameIn(t.home, r[0], r[1])] = r[2]
	}
	for _, table := range tables {
		switch whole, readable := rights[table]; {
		case whole == "f":
			partly = append(partly, qualified(table))
		case readable:
			wholly = append(wholly, qualified(table))
		}
	}
	return wholly, partly, err
}

func (t *tx) waitBriefly(ctx context.Context, locks string) error {
	_, err := t.script(ctx, "SET LOCAL lock_timeout = '"+briefWait+"'; "+locks+" SET LOCAL lock_timeout = "+text(t.patience.forTables))
	return err
}

// whileLocksAreBusy repeats an attempt to lock, until the lock timeout has passed.
func (t *tx) whileLocksAreBusy(attempt func() error) error {
	deadline := time.Now().Add(t.patience.duration)
	for {
		err := attempt()
		switch code := codeOf(err); {
		case code == undefinedTable:
			return fmt.Errorf("%w: %w", errSourceChanged, err)
		case code != lockNotAvailable || time.Now().After(deadline):
			return err
		}
	}
}

func (t *tx) takeSnapshotAgain(ctx context.Context, lock, touch string) error {
	t.inspected = nil
	// SET and LOCK take no snapshot, and a query does.
	path := "SET LOCAL search_path = " + quote(t.home)
	if _, err := t.script(ctx, "ROLLBACK; "+beginSQL[t.access]+"; SET LOCAL statement_timeout = 0; "+path); err != nil {
		return err
	}
	if err := t.waitBriefly(ctx, lock+touch); err != nil {
		return err
	}
	_, err := t.script(ctx, "SET LOCAL search_path = DEFAULT; "+setupQuery(t.db.settings, true))
	return err
}

// changedSinceSnapshot looks at tables and their partitions. The snapshot's rows of the
// catalog have an xmax once anyone has tried to change them, so altered may be a false alarm.
func (t *tx) changedSinceSnapshot(ctx context.Context, names []string) (altered, rewritten bool, err error) {
	found, err := t.records(ctx, `WITH RECURSIVE held(id) AS (
  SELECT c.oid FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace
  WHERE concat('"' || replace(nullif(nspname, `+text(t.home)+`), '"', '""') || '".', '"', replace(relname, '"', '""'), '"')
    = ANY (ARRAY[`+spell.List(spell.Each(names, text))+`])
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
func (t *tx) checkSameTables(ctx context.Context, before *schema.Schema, tables []schema.Name) error {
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
