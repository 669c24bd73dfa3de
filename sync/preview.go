package sync

import (
	"context"
	"errors"

	"github.com/schemactl/schemactl/dialect"
	"github.com/schemactl/schemactl/row"
	"github.com/schemactl/schemactl/schema"
)

// dryRun checks the stored rows and the source's, and counts what would change.
func (j *job) dryRun(ctx context.Context) (*Result, error) {
	plan, err := j.plan(ctx)
	if err != nil {
		return nil, err
	}
	// What the second stage tightens, the load may mend: the preview judges that.
	before, err := statementsFor(ctx, j.planner, j.stages(j.newPass("", true).load(j.to)).before)
	if err != nil {
		return nil, err
	}
	if err := j.target.check(ctx, before); err != nil {
		return nil, err
	}
	if _, ok := j.target.Backend.(dialect.Previewer); !ok && j.loadsStoredTable() {
		plan.Notes = append(plan.Notes, schema.Remark.Note("the target cannot preview a load, so every row is counted as an insert"))
	}
	counts, err := j.preview(ctx)
	if counts == nil {
		return nil, err
	}
	return j.previewResult(plan, counts), err
}

func (j *job) previewResult(plan *Plan, counts []dialect.Counts) *Result {
	result := j.result(plan, counts)
	result.DryRun, result.Atomic = true, j.target.tx != nil && plan.Atomic()
	return result
}

// foresee is a dry run, but reads no rows if they all go into new tables.
func (j *job) foresee(ctx context.Context) (*Result, error) {
	if j.loadsStoredTable() {
		return j.dryRun(ctx)
	}
	plan, err := j.plan(ctx)
	if err != nil {
		return nil, err
	}
	return j.previewResult(plan, nil), nil
}

// preview returns what the load would do, or all its problems. If bad rows may
// be rejected it goes on until none is left: a child is bad once its parent is.
func (j *job) preview(ctx context.Context) ([]dialect.Counts, error) {
	if j.options.Reject != nil {
		j.rejects = newRejects(j.options)
	}
	for {
		counts, err := j.previewOnce(ctx)
		var problems *row.Problems
		if j.rejects == nil || !errors.As(err, &problems) {
			return counts, err
		}
		if err := j.rejects.add(problems); err != nil {
			return nil, err
		}
	}
}

func (j *job) previewOnce(ctx context.Context) (counts []dialect.Counts, err error) {
	p := j.newPass("checking", true)
	if previewer, ok := j.target.Backend.(dialect.Previewer); ok {
		counts, err = previewer.Preview(ctx, j.migration(), p.load(j.to))
	} else {
		counts, err = p.drain(ctx)
	}
	var broken *row.Problems
	if errors.As(err, &broken) {
		p.problems.Merge(broken)
	} else if err != nil {
		return nil, errors.Join(p.problems.Err(), err)
	}
	return counts, p.problems.Err()
}
