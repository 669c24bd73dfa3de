package sync

import (
	"context"
	"errors"
	"slices"

	"github.com/schemactl/schemactl/dialect"
	"github.com/schemactl/schemactl/row"
	"github.com/schemactl/schemactl/schema"
	"github.com/schemactl/schemactl/sync/feed"
)

// write makes the load, and commits.
func (j *job) write(ctx context.Context) (*Result, error) {
	t := j.target
	if err := j.approval.checkPlan(j.plan); err != nil {
		return nil, err
	}
	first, second, err := j.migrations()
	if err != nil {
		return nil, err
	}
	before, err := statementsFor(ctx, t.planner, first)
	if err != nil {
		return nil, err
	}
	if j.mustLookFirst() {
		if err := j.lookFirst(ctx, before); err != nil {
			return nil, err
		}
		before = before[len(leadingGuards(before)):]
	}
	if err := t.run(ctx, before); err != nil {
		t.leaveUndone(second)
		return nil, j.blameView(err)
	}
	pass := j.newPass("loading", false)
	result, err := j.loadRows(ctx, pass, first.To)
	if err == nil {
		err = j.finish(ctx, second, pass)
	} else {
		t.leaveUndone(second)
	}
	if _, violated := errors.AsType[*dialect.Violation](err); violated || errors.Is(err, dialect.ErrRejected) {
		return nil, unexplained{err, &pass.Problems, j.feed.LoadsStoredTable()}
	}
	if err != nil {
		return nil, err
	}
	j.plan.Statements = slices.Concat(t.applied, t.pending)
	result.Atomic = t.atomic() && len(t.pending) == 0
	return result, nil
}

// mustLookFirst reports whether the rows are checked before anything is written:
// to find those to reject, or because a failure could not be taken back. New
// tables can always be dropped again.
func (j *job) mustLookFirst() bool {
	if j.options.Reject != nil || j.target.tx == nil {
		return true
	}
	if !j.reconciled.Engine.CommitsDDL || len(j.plan.Changes) == 0 {
		return false
	}
	return j.feed.LoadsStoredTable() || slices.ContainsFunc(j.plan.Changes, func(change schema.Change) bool {
		_, table := change.(schema.AddTable)
		_, object := change.(schema.AddObject)
		return !table && !object
	})
}

func (j *job) lookFirst(ctx context.Context, statements []dialect.Statement) error {
	if err := j.target.check(ctx, statements); err != nil {
		return err
	}
	preview, err := j.preview(ctx)
	if err != nil {
		return err
	}
	return j.approval.checkRows(preview)
}

// loadRows writes the rows, and makes sure that each is accounted for and was approved.
func (j *job) loadRows(ctx context.Context, pass *feed.Pass, into *schema.Schema) (*Result, error) {
	load, err := j.logged(pass.Load(into))
	if err != nil {
		return nil, err
	}
	counts, err := j.target.load(ctx, load)
	if err != nil {
		return nil, err
	}
	if err := pass.Account(counts); err != nil {
		return nil, err
	}
	result := j.result(pass, counts)
	if err := j.options.MaxDelete.check(result.Tables); err != nil {
		return nil, err
	}
	// Only a preview tells updates from inserts, so without one nobody was promised that there are none.
	if j.previews() || j.approval.given && !j.approval.anyRows {
		if err := j.approval.checkRows(result); err != nil {
			return nil, err
		}
	}
	err = pass.EachRejected(ctx, func(rejected Rejected) error {
		j.delivered = true
		return j.options.Reject(rejected)
	})
	if err != nil {
		return nil, err
	}
	if err := j.remember(ctx, pass); err != nil {
		return nil, err
	}
	return result, j.target.announceAppend()
}

// remember lets an export know which of its edits are being loaded.
func (j *job) remember(ctx context.Context, pass *feed.Pass) (err error) {
	source, remembers := j.edits.(dialect.Rememberer)
	if !remembers || j.options.DryRun {
		return nil
	}
	var leftOut []row.Place
	err = pass.EachRejected(ctx, func(rejected Rejected) error {
		leftOut = append(leftOut, rejected.Place)
		return nil
	})
	if err != nil {
		return err
	}
	j.target.settle, err = source.Remember(ctx, leftOut)
	return err
}

// finish tightens the schema, makes the last checks, and commits.
func (j *job) finish(ctx context.Context, m *dialect.Migration, pass *feed.Pass) error {
	statements, err := statementsFor(ctx, j.target.planner, m)
	if err != nil {
		return err
	}
	tighten := func() error {
		if err := j.target.run(ctx, statements); err != nil {
			return j.blameView(err)
		}
		if validator, ok := j.target.Backend.(dialect.KeyValidator); ok && len(j.target.pending) == 0 {
			if err := j.reconciled.ValidateKeys(ctx, validator); err != nil {
				return err
			}
		}
		return j.compareViews(ctx)
	}
	checkRows := func() error {
		if err := j.verifyRows(ctx, pass); err != nil {
			return err
		}
		return j.beforeRowsCommit()
	}
	// Where a change of schema commits, the first statement takes the rows with it.
	steps := []func() error{tighten, checkRows}
	if j.reconciled.Engine.CommitsDDL {
		slices.Reverse(steps)
	}
	for _, step := range steps {
		if err := step(); err != nil {
			return err
		}
	}
	return j.target.commit(ctx, j.plan)
}

func (j *job) verifyRows(ctx context.Context, pass *feed.Pass) error {
	if !j.options.Verify {
		return nil
	}
	stored, ok := j.target.Backend.(dialect.Source)
	if !ok {
		return errors.New("--verify needs a target whose rows can be read")
	}
	j.options.report(Progress{Doing: "reading the rows back"})
	if _, err := stored.Inspect(ctx); err != nil { // a backend reads by the schema that it last saw
		return err
	}
	notes, err := pass.Verify(ctx, stored, j.plan.To)
	j.plan.Notes.Add(notes...)
	return err
}
