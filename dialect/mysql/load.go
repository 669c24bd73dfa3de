package mysql

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/schemactl/schemactl/dialect"
	"github.com/schemactl/schemactl/dialect/kit/relational"
	"github.com/schemactl/schemactl/schema"
)

// Load implements [dialect.Backend]. If it fails, it has taken its rows back.
func (t *tx) Load(ctx context.Context, load *dialect.Load) (counts []dialect.Counts, err error) {
	if t.access != dialect.ReadWrite {
		return nil, errors.New("the transaction may not write")
	}
	if err := t.beforeLoad(ctx, load); err != nil {
		return nil, err
	}
	load = explicitLoad(load, explicitSchema)
	if err := t.refuseNonTransactional(ctx, load); err != nil {
		return nil, err
	}
	first := !t.loading && !t.isNested()
	if err := t.beginLoad(ctx, load, first); err != nil {
		return nil, err
	}
	t.searchesStage = slices.ContainsFunc(load.Tables, func(table dialect.TableLoad) bool { return table.Mode == dialect.Mirror })
	if refersBack(load) {
		// The servers cannot put off a foreign key, so the load checks them itself.
		var watch relational.OrphanWatch
		err = t.with(ctx, []setting{{"foreign_key_checks", "0"}}, func() (err error) {
			if counts, err = relational.Load(ctx, t, load, &watch); err != nil {
				return err
			}
			return watch.Verify(ctx, t)
		})
	} else {
		counts, err = relational.Load(ctx, t, load, nil)
	}
	if err == nil {
		return counts, nil
	}
	ctx = context.WithoutCancel(ctx)
	if first || t.run(ctx, "ROLLBACK TO "+savepoint+"_load") != nil && !t.isNested() {
		_ = t.rollBackLoad(ctx) // it fails only with the connection, and the server then rolls back
	}
	return nil, err
}

// explicitLoad is the load with its tables as the view shows them.
func explicitLoad(load *dialect.Load, view func(*schema.Schema) *schema.Schema) *dialect.Load {
	copied := *load
	copied.Schema, copied.Tables = view(load.Schema), slices.Clone(load.Tables)
	for i := range copied.Tables {
		copied.Tables[i].Table = &view(&schema.Schema{Tables: []schema.Table{*load.Tables[i].Table}}).Tables[0]
	}
	return &copied
}

// refersBack reports whether a row may come before its parent.
func refersBack(load *dialect.Load) bool {
	position := make(map[schema.Name]int, len(load.Tables))
	for i := range load.Tables {
		position[load.Tables[i].Table.ID()] = i + 1
	}
	return slices.ContainsFunc(load.Schema.Tables, func(table schema.Table) bool {
		own := position[table.ID()]
		return own > 0 && slices.ContainsFunc(table.ForeignKeys, func(key schema.ForeignKey) bool { return position[key.Parent] >= own })
	})
}

// refuseNonTransactional lets a fresh table pass: after a failure it is dropped.
func (t *tx) refuseNonTransactional(ctx context.Context, load *dialect.Load) (refusal error) {
	for i := range load.Tables {
		table := load.Tables[i].Table
		engine := table.Options.StorageEngine
		if load.Tables[i].Fresh || engine == "InnoDB" || engine == "" {
			continue
		}
		found, err := t.firstRow(ctx, "SELECT count(*) FROM information_schema.engines WHERE transactions = 'YES' AND engine = "+quoteText(engine))
		if err != nil {
			return err
		}
		if found[0] == "0" {
			refusal = errors.Join(refusal, fmt.Errorf("%s: its storage engine, %s, cannot roll back, so a failed load would leave some rows; "+
				"convert it with %s, or pass --exclude %q", table.Name, engine, alterSQL(table.Name, "ENGINE=InnoDB"), table.Name))
		}
	}
	return refusal
}

func (t *tx) beginLoad(ctx context.Context, load *dialect.Load, first bool) (err error) {
	for i := range load.Tables {
		table := load.Tables[i].Table
		if _, known := t.loaded[table.Name]; !known && !load.Tables[i].Fresh && hasCounter(table) {
			if t.loaded[table.Name], err = t.counter(ctx, table.Name); err != nil {
				return err
			}
		}
	}
	if !first {
		return t.run(ctx, savepoint+"_load")
	}
	// At this level the stored rows that were compared stay locked until the commit.
	t.loading = true
	return t.run(ctx, "SET TRANSACTION ISOLATION LEVEL REPEATABLE READ", "START TRANSACTION")
}

// commitLoad commits the open load, if there is one, and then moves the counters.
func (t *tx) commitLoad(ctx context.Context) error {
	if !t.loading {
		return nil
	}
	ctx = context.WithoutCancel(ctx) // an interrupt would only hide the outcome
	if err := t.run(ctx, "COMMIT"); err != nil {
		return unknownIfLost(err)
	}
	t.loading = false
	clear(t.loaded)
	defer clear(t.advances)
	for _, table := range slices.Sorted(maps.Keys(t.advances)) {
		if err := t.run(ctx, setCounterSQL(t.storedName(table), t.advances[table])); err != nil {
			return committedError{fmt.Errorf("the rows are committed, but the auto-increment counter of %s did not move past %d: %w", table, t.advances[table], err)}
		}
	}
	return nil
}

// committedError is a failure after the rows went in. It counts as an unknown
// outcome, so that nobody takes the target to be unchanged.
type committedError struct{ error }

func (e committedError) Unwrap() []error { return []error{e.error, dialect.ErrUnknownOutcome} }

// rollBackLoad also takes back the ids that the rows used, which a rollback does
// not. The server never sets a counter below a stored id, so that is safe even
// if others have inserted meanwhile; and if it is not allowed, only a gap stays.
func (t *tx) rollBackLoad(ctx context.Context) error {
	t.loading = false
	clear(t.advances)
	defer clear(t.loaded)
	if err := t.run(ctx, "ROLLBACK"); err != nil {
		return err
	}
	for table, before := range t.loaded {
		now, err := t.counter(ctx, table)
		if err == nil && now > before {
			err = t.with(ctx, []setting{{"lock_wait_timeout", "1"}}, func() error { return t.run(ctx, setCounterSQL(table, before)) })
		}
		if err != nil && !isRefusal(err) {
			return err
		}
	}
	return nil
}

// Preview implements [dialect.Previewer].
func (t *tx) Preview(ctx context.Context, m *dialect.Migration, load *dialect.Load) ([]dialect.Counts, error) {
	if t.isNested() && t.access == dialect.ReadWrite && len(m.Changes) > 0 {
		return nil, errNestedDDL
	}
	load = explicitLoad(load, enforced)
	if err := t.refuseNonTransactional(ctx, load); err != nil {
		return nil, err
	}
	t.searchesStage = true
	return relational.Preview(ctx, t, rowChecks(m), load)
}
