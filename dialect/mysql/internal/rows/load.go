package rows

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/schemactl/schemactl/dialect"
	"github.com/schemactl/schemactl/dialect/kit/relational"
	"github.com/schemactl/schemactl/dialect/kit/spell"
	"github.com/schemactl/schemactl/dialect/mysql/internal/conn"
	"github.com/schemactl/schemactl/dialect/mysql/internal/syntax"
	"github.com/schemactl/schemactl/schema"
)

// Load implements [dialect.Backend]. If it fails, it has taken its rows back.
func (s *Session) Load(ctx context.Context, load *dialect.Load) (counts []dialect.Counts, err error) {
	load = syntax.ExplicitLoad(load, syntax.ExplicitSchema)
	if err := s.refuseNonTransactional(ctx, load); err != nil {
		return nil, err
	}
	s.watchesKeys = refersBack(load)
	first := !s.Loading && !s.IsNested()
	if err := s.beginLoad(ctx, load, first); err != nil {
		return nil, err
	}
	if s.watchesKeys {
		// The servers cannot put off a foreign key, so the load checks them itself.
		var watch relational.OrphanWatch
		err = s.With(ctx, noKeyChecks, func() (err error) {
			if counts, err = relational.Load(ctx, s, load, &watch); err != nil {
				return err
			}
			return watch.Verify(ctx, s)
		})
	} else {
		counts, err = relational.Load(ctx, s, load, nil)
	}
	if err == nil {
		return counts, nil
	}
	ctx = context.WithoutCancel(ctx)
	if first || s.Run(ctx, "ROLLBACK TO "+conn.Savepoint+"_load") != nil && !s.IsNested() {
		_ = s.RollBackLoad(ctx) // it fails only with the connection, and the server then rolls back
	}
	return nil, err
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
func (s *Session) refuseNonTransactional(ctx context.Context, load *dialect.Load) (refusal error) {
	for i := range load.Tables {
		table := load.Tables[i].Table
		engine := table.Options.StorageEngine
		if load.Tables[i].Fresh || engine == "InnoDB" || engine == "" {
			continue
		}
		const query = "SELECT count(*) FROM information_schema.engines WHERE transactions = 'YES' AND engine = "
		found, err := s.FirstRow(ctx, query+syntax.QuoteText(engine))
		if err != nil {
			return err
		}
		if found[0] == "0" {
			refusal = errors.Join(refusal,
				fmt.Errorf("%s: its storage engine, %s, cannot roll back, so a failed load would leave some rows; "+
					"convert it with %s, or pass --exclude "+
					"%q", table.Name, engine, syntax.AlterSQL(table.Name, "ENGINE=InnoDB"), table.Name))
		}
	}
	return refusal
}

func (s *Session) beginLoad(ctx context.Context, load *dialect.Load, first bool) error {
	if err := s.noteCounters(ctx, load); err != nil {
		return err
	}
	if !first {
		s.onlyHidden = false
		return s.Run(ctx, conn.Savepoint+"_load")
	}
	s.onlyHidden = !s.LogsStatements && !s.watchesKeys &&
		!slices.ContainsFunc(load.Tables, func(l dialect.TableLoad) bool { return !s.IsHidden(l.Table.ID()) })
	if s.onlyHidden { // the session's own level lets it see what the others commit
		s.loadTables = spell.Each(load.Tables, func(l dialect.TableLoad) string { return s.Table(l.Table.ID()) })
		s.Loading = true
		return s.Run(ctx, "START TRANSACTION")
	}
	// At this level the stored rows that were compared stay locked until the commit.
	s.Loading = true
	return s.Run(ctx, "SET TRANSACTION ISOLATION LEVEL REPEATABLE READ", "START TRANSACTION")
}

func (s *Session) noteCounters(ctx context.Context, load *dialect.Load) error {
	var jobs []func() error
	for i := range load.Tables {
		table := load.Tables[i].Table
		if _, known := s.loaded[table.Name]; known || load.Tables[i].Fresh || !syntax.HasCounter(table) {
			continue
		}
		jobs = append(jobs, func() error {
			counter, err := s.counter(ctx, table.Name)
			if err == nil {
				s.loaded[table.Name] = counter
			}
			return err
		})
	}
	return s.queue.Run(ctx, jobs)
}

// CommitLoad commits the open load, if there is one, and then moves the counters.
func (s *Session) CommitLoad(ctx context.Context) error {
	if !s.Loading {
		return nil
	}
	ctx = context.WithoutCancel(ctx) // an interrupt would only hide the outcome
	if err := s.Run(ctx, "COMMIT"); err != nil {
		return conn.UnknownIfLost(err)
	}
	s.Loading = false
	s.committedEarly = nil
	s.releaseOthers()
	clear(s.loaded)
	defer clear(s.advances)
	for _, table := range slices.Sorted(maps.Keys(s.advances)) {
		if err := s.RunDDL(ctx, syntax.SetCounterSQL(s.StoredName(table), s.advances[table])); err != nil {
			return committedError{fmt.Errorf("the rows are committed, but the auto-increment counter of %s did not move past %d: %w",
				table, s.advances[table], err)}
		}
	}
	return nil
}

// committedError is a failure after the rows went in. It counts as an unknown
// outcome, so that nobody takes the target to be unchanged.
type committedError struct{ error }

func (e committedError) Unwrap() []error { return []error{e.error, dialect.ErrUnknownOutcome} }

// RollBackLoad also takes back the ids that the rows used, which a rollback does
// not. The server never sets a counter below a stored id, so that is safe even
// if others have inserted meanwhile; and if it is not allowed, only a gap stays.
func (s *Session) RollBackLoad(ctx context.Context) error {
	s.Loading = false
	clear(s.advances)
	defer clear(s.loaded)
	s.releaseOthers()
	if err := s.Run(ctx, "ROLLBACK"); err != nil {
		return err
	}
	for _, table := range s.committedEarly {
		err := s.With(ctx, noKeyChecks, func() error { return s.Run(ctx, "TRUNCATE TABLE "+table) })
		if err != nil {
			return err
		}
	}
	s.committedEarly = nil
	for table, before := range s.loaded {
		now, err := s.counter(ctx, table)
		if err == nil && now > before {
			impatient := []syntax.Setting{{Name: "lock_wait_timeout", Value: "1"}}
			err = s.With(ctx, impatient, func() error { return s.Run(ctx, syntax.SetCounterSQL(table, before)) })
		}
		if err != nil && !conn.IsRefusal(err) {
			return err
		}
	}
	return nil
}

// Preview implements [dialect.Previewer].
func (s *Session) Preview(ctx context.Context, m *dialect.Migration, load *dialect.Load) ([]dialect.Counts, error) {
	load = syntax.ExplicitLoad(load, syntax.Enforced)
	if err := s.refuseNonTransactional(ctx, load); err != nil {
		return nil, err
	}
	return relational.Preview(ctx, s, syntax.RowChecks(m, syntax.ExplicitSchema(m.From), syntax.ExplicitSchema(m.To)), load)
}

func (s *Session) releaseOthers() {
	for _, other := range s.others {
		if other != nil {
			other.Release()
		}
	}
	s.others = nil
}
