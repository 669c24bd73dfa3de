package sync

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/schemactl/schemactl/dialect"
	"github.com/schemactl/schemactl/schema"
	"github.com/schemactl/schemactl/sync/reconcile"
)

// target is a backend in one transaction, if it has them, with an account of
// what has been done to it.
type target struct {
	dialect.Backend
	tx      dialect.Tx
	planner dialect.Planner
	stored  *schema.Schema
	options *Options

	applied []dialect.Statement
	// pending are the statements that are planned and not yet applied.
	pending []dialect.Statement
	rows    rowState
	// changedOldRows is set if the load wrote to a table that was there before.
	changedOldRows bool
	// appends is set if loading the rows twice could repeat some.
	appends, announced bool
	committed          bool
	// settle, if set, tells a source whether its rows were committed.
	settle func(committed bool)
}

// rowState is what has become of a load's rows.
type rowState int

const (
	noRows rowState = iota
	someRows
	uncommittedRows
	committedRows
	// doubtfulRows were being committed when the connection was lost.
	doubtfulRows
)

// within runs do in a transaction, which it rolls back unless do commits it.
func within(ctx context.Context, backend dialect.Backend, access dialect.Access, options *Options, do func(*target) error) (err error) {
	t := &target{Backend: backend, options: options}
	defer func() { t.settleSource(err) }()
	if transactor, ok := backend.(dialect.Transactor); ok {
		if t.tx, err = transactor.Begin(ctx, access); err != nil {
			return err
		}
		t.Backend = t.tx
		defer func() {
			rollbackErr := t.tx.Rollback()
			if err == nil && !t.committed {
				err = rollbackErr
			}
		}()
	}
	t.planner, _ = t.Backend.(dialect.Planner)
	if t.stored, err = t.Inspect(ctx); err != nil {
		return err
	}
	if options.Precondition != nil {
		if err := options.Precondition(ctx, t.Backend, t.stored); err != nil {
			return err
		}
	}
	if err = do(t); err == nil && t.committed {
		err = t.finish(ctx, backend)
	}
	if err != nil {
		return t.afterFailure(context.WithoutCancel(ctx), abridged(err))
	}
	return nil
}

// settleSource says nothing if the outcome is not known.
func (t *target) settleSource(failure error) {
	_, partial := errors.AsType[*PartialError](failure)
	if committed := t.committed || t.rows == committedRows && partial; t.settle != nil && (committed || !partial) {
		t.settle(committed)
	}
}

func (t *target) schema() reconcile.Target {
	return reconcile.Target{Stored: t.stored, Planner: t.planner}
}

func (t *target) commitsDDL() bool { return t.planner != nil && t.planner.Engine().CommitsDDL }

func isGuard(s dialect.Statement) bool { return s.Guard != nil }

// leadingGuards returns the checks that a list of statements starts with.
func leadingGuards(statements []dialect.Statement) []dialect.Statement {
	if at := slices.IndexFunc(statements, func(s dialect.Statement) bool { return s.Phase != dialect.Check || !isGuard(s) }); at >= 0 {
		return statements[:at]
	}
	return statements
}

// violations runs the guards that lead the statements. A guard that reads
// converted values may fail once a conversion has, so that ends the list.
func (t *target) violations(ctx context.Context, statements []dialect.Statement) (found []*dialect.Violation, err error) {
	guards := leadingGuards(statements)
	if batcher, ok := t.Backend.(dialect.Batcher); ok && len(guards) > 0 {
		t.options.report(Progress{Doing: "checking the stored rows"})
		if err := batcher.ApplySome(ctx, guards, func() { guards = guards[1:] }); err != nil {
			return nil, checkFailed(guards[0], err)
		}
	}
	for _, guard := range guards {
		t.options.report(Progress{Doing: "checking " + guard.Table.String()})
		var violation *dialect.Violation
		if err := t.Apply(ctx, guard); errors.As(err, &violation) {
			found = append(found, violation)
		} else if err != nil && len(found) == 0 {
			return nil, checkFailed(guard, err)
		} else if err != nil {
			break
		}
	}
	return found, nil //nolint:nilerr // a violation explains a later guard's failure
}

func checkFailed(guard dialect.Statement, err error) error {
	return fmt.Errorf("%s: check for rows %s: %w", guard.Table, guard.Guard.Problem, err)
}

// check fails with every violation of the guards that lead the statements.
func (t *target) check(ctx context.Context, statements []dialect.Statement) error {
	found, err := t.violations(ctx, statements)
	for _, violation := range found {
		err = errors.Join(err, violation)
	}
	return err
}

// run applies the statements, but for those that must wait for the commit.
func (t *target) run(ctx context.Context, statements []dialect.Statement) error {
	rest := statements[len(leadingGuards(statements)):]
	t.pending = slices.Clone(rest)
	if err := t.check(ctx, statements); err != nil {
		return err
	}
	return t.runPending(ctx, t.Backend, false)
}

func (t *target) runPending(ctx context.Context, backend dialect.Backend, committed bool) error {
	for len(t.pending) > 0 && (committed || t.pending[0].Phase != dialect.Finish) {
		if err := ctx.Err(); err != nil {
			return err
		}
		commitsRows := t.rows == uncommittedRows && t.commitsDDL() && t.pending[0].Has(dialect.NotAtomic)
		if commitsRows {
			t.rows = committedRows // even if the statement fails
		}
		left := len(t.pending)
		err := t.applyNext(ctx, backend)
		if _, violated := errors.AsType[*dialect.Violation](err); violated || err != nil && len(t.pending) == 0 {
			return err
		}
		if commitsRows && len(t.pending) == left && errors.Is(err, dialect.ErrUnknownOutcome) {
			t.rows = doubtfulRows
		}
		if err != nil {
			return fmt.Errorf("%s: %w", activity(t.pending[0]), err)
		}
	}
	return nil
}

// applyNext applies the first pending statement, and any that the backend can send with it.
func (t *target) applyNext(ctx context.Context, backend dialect.Backend) error {
	statement, left := t.pending[0], len(t.pending)
	t.options.report(Progress{Doing: activity(statement)})
	if batcher, ok := backend.(dialect.Batcher); ok {
		err := batcher.ApplySome(ctx, t.pending, func() {
			t.markApplied()
			if len(t.pending) > 0 {
				t.options.report(Progress{Doing: activity(t.pending[0])})
			}
		})
		if err != nil || len(t.pending) < left {
			return err
		}
	}
	reporting := dialect.WithProgress(ctx, func(done float64) { t.options.report(Progress{Doing: activity(statement), Done: done}) })
	err := backend.Apply(reporting, statement)
	if err == nil {
		t.markApplied()
	}
	return err
}

func (t *target) markApplied() {
	if !isGuard(t.pending[0]) {
		t.applied = append(t.applied, t.pending[0])
	}
	t.pending = t.pending[1:]
}

// activity says in a line what a statement does.
func activity(s dialect.Statement) string {
	if len(s.Changes) > 0 {
		return Describe(s.Changes[0])
	}
	sql, _, _ := strings.Cut(cmp.Or(s.Doing, s.SQL), "\n")
	if refusal := s.Refusal(); refusal != "" {
		sql = "check whether " + refusal
	}
	return strings.TrimPrefix(s.Table.String()+": "+sql, ": ")
}

func (t *target) load(ctx context.Context, load *dialect.Load) ([]dialect.Counts, error) {
	for _, table := range load.Tables {
		t.appends = t.appends || t.options.modeOf(table.Table.ID()) == dialect.Append
	}
	if t.tx == nil {
		if err := t.announceAppend(); err != nil {
			return nil, err
		}
		t.rows = someRows
	}
	counts, err := t.Load(ctx, load)
	if err != nil {
		return nil, err
	}
	if len(counts) != len(load.Tables) {
		return nil, fmt.Errorf("the backend gave counts for %d of %d tables", len(counts), len(load.Tables))
	}
	t.rows = uncommittedRows
	if t.tx == nil {
		t.rows = committedRows
	}
	for i, count := range counts {
		t.changedOldRows = t.changedOldRows || !load.Tables[i].Fresh && count.Inserted+count.Updated+count.Deleted > 0
	}
	return counts, nil
}

// announceAppend calls [Options.Appending], once.
func (t *target) announceAppend() error {
	if !t.appends || t.announced || t.options.Appending == nil {
		return nil
	}
	t.announced = true
	return t.options.Appending()
}

// commit makes sure that the target has become what the plan says, and commits.
func (t *target) commit(ctx context.Context, plan *Plan) error {
	if len(t.applied) > 0 && len(t.pending) == 0 {
		if err := t.verify(ctx, plan); err != nil {
			return err
		}
	}
	if err := ctx.Err(); err != nil {
		return err
	}
	if t.tx != nil {
		t.options.report(Progress{Doing: "committing"})
		// An interrupt now would only hide whether the commit took effect.
		if err := t.tx.Commit(context.WithoutCancel(ctx)); err != nil {
			return err
		}
	}
	t.committed = true
	if t.rows == uncommittedRows {
		t.rows = committedRows
	}
	return nil
}

// finish runs what cannot run in a transaction.
func (t *target) finish(ctx context.Context, backend dialect.Backend) error {
	return t.runPending(ctx, backend, true)
}

func (t *target) atomic() bool {
	return t.tx != nil && !slices.ContainsFunc(t.applied, outlastsRollback)
}
