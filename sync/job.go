package sync

import (
	"context"
	"errors"
	"slices"

	"github.com/schemactl/schemactl/dialect"
	"github.com/schemactl/schemactl/row"
	"github.com/schemactl/schemactl/schema"
)

// job is a load that is worked out for a target in one transaction.
type job struct {
	*comparison
	target  *target
	feed    *feed
	rejects *rejects
}

func (j *job) newPass(verb string, lenient bool) *pass {
	j.rejects.startPass()
	p := &pass{feed: j.feed, verb: verb, lenient: lenient, rejects: j.rejects}
	p.problems.Limit = j.options.ProblemLimit
	if j.rejects != nil {
		p.problems.Limit = max(p.problems.Limit, row.DefaultProblemLimit+4*j.options.MaxRejects)
	}
	return p
}

func (j *job) result(plan *Plan, counts []dialect.Counts) *Result {
	result := &Result{Plan: plan, Skipped: j.feed.skipped}
	if counts != nil {
		result.Tables = j.feed.results(counts, j.rejects)
	}
	return result
}

// write makes the load, and commits.
func (j *job) write(ctx context.Context) (*Result, error) {
	t := j.target
	stages := j.stages(j.newPass("", false).load(j.to))
	before, err := statementsFor(ctx, t.planner, stages.before)
	if err != nil {
		return nil, err
	}
	if j.mustLookFirst() {
		if err := t.check(ctx, before); err != nil {
			return nil, err
		}
		if _, err := j.preview(ctx); err != nil {
			return nil, err
		}
		before = before[len(leadingGuards(before)):]
	}
	if err := t.run(ctx, before); err != nil {
		return nil, j.withRest(err, stages)
	}
	p := j.newPass("loading", false)
	p.deliver = true
	counts, err := t.load(ctx, p.load(stages.before.To))
	plan := j.outline()
	if err == nil {
		err = j.tighten(ctx, stages.after, plan)
	} else {
		err = j.withRest(err, stages)
	}
	var violation *dialect.Violation
	if errors.Is(err, dialect.ErrRejected) || errors.As(err, &violation) {
		return nil, unexplained{err, &p.problems}
	} else if err != nil {
		return nil, err
	}
	plan.Statements = slices.Concat(t.applied, t.pending)
	result := j.result(plan, counts)
	result.Atomic = t.atomic() && len(t.pending) == 0
	return result, nil
}

func (j *job) tighten(ctx context.Context, m *dialect.Migration, plan *Plan) error {
	statements, err := statementsFor(ctx, j.planner, m)
	if err != nil {
		return err
	}
	if err := j.target.run(ctx, statements); err != nil {
		return err
	}
	return j.target.commit(ctx, plan)
}

// withRest adds the rows and the second stage to what a failure leaves undone.
func (j *job) withRest(err error, stages stages) error {
	t := j.target
	if t.rows == noRows {
		t.pending = append(t.pending, dialect.Statement{SQL: "load the rows"})
	}
	if len(stages.after.Changes) > 0 {
		t.pending = append(t.pending, dialect.Statement{Changes: stages.after.Changes})
	}
	return err
}

// mustLookFirst reports whether the rows are checked before anything is written:
// to find those to reject, or because a failure could not be taken back. New
// tables can always be dropped again.
func (j *job) mustLookFirst() bool {
	if j.options.Reject != nil || j.target.tx == nil {
		return true
	}
	if !j.engine.CommitsDDL || len(j.changes) == 0 {
		return false
	}
	return j.loadsStoredTable() || slices.ContainsFunc(j.changes, func(change schema.Change) bool {
		_, table := change.(schema.AddTable)
		_, object := change.(schema.AddObject)
		return !table && !object
	})
}

func (j *job) loadsStoredTable() bool {
	return slices.ContainsFunc(j.feed.tables, func(t *tableFeed) bool { return !t.load.Fresh })
}
