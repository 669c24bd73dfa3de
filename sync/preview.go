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

// dryRun checks the stored rows and the source's, and counts what would change.
func (j *job) dryRun(ctx context.Context) (*Result, error) {
	if err := j.planStatements(ctx); err != nil {
		return nil, err
	}
	// What the second migration tightens, the load may mend: the preview judges that.
	first, _, err := j.migrations()
	if err != nil {
		return nil, err
	}
	before, err := statementsFor(ctx, j.target.planner, first)
	if err != nil {
		return nil, err
	}
	if err := j.target.check(ctx, before); err != nil {
		return nil, err
	}
	if !j.previews() && j.feed.LoadsStoredTable() {
		j.plan.Notes.Add(schema.Remark.Note("the target cannot preview a load, so every row is counted as an insert"))
	}
	return j.preview(ctx)
}

// foresee is a dry run, but reads no rows if they all go into new tables.
func (j *job) foresee(ctx context.Context) (*Result, error) {
	if j.feed.LoadsStoredTable() {
		return j.dryRun(ctx)
	}
	if err := j.planStatements(ctx); err != nil {
		return nil, err
	}
	return j.previewResult(nil, nil), nil
}

func (j *job) planStatements(ctx context.Context) (err error) {
	j.plan.Statements, err = statementsFor(ctx, j.target.planner, j.wholeMigration())
	return err
}

func (j *job) wholeMigration() *dialect.Migration {
	m := j.options.adjust(j.reconciled.Migration())
	m.Verbatim = j.feed.Verbatim && j.options.Reject == nil
	return m
}

func (j *job) previewResult(pass *feed.Pass, counts []dialect.Counts) *Result {
	result := j.result(pass, counts)
	result.DryRun = true
	result.Atomic = j.target.tx != nil && j.plan.Atomic()
	return result
}

// preview returns what the load would do, with all its problems. If bad rows may
// be rejected it goes on until none is left: a child is bad once its parent is.
func (j *job) preview(ctx context.Context) (*Result, error) {
	if j.options.Reject != nil {
		j.rejects.Close()
		j.rejects = feed.NewRejects(j.options.MaxRejects, j.options.ProblemLimit)
	}
	for {
		result, err := j.previewOnce(ctx)
		problems, hasProblems := errors.AsType[*row.Problems](err)
		if j.rejects == nil || !hasProblems {
			return result, err
		}
		if err := j.rejects.LeaveOut(problems); err != nil {
			return nil, err
		}
	}
}

func (j *job) previewOnce(ctx context.Context) (_ *Result, err error) {
	pass := j.newPass("checking", true)
	if j.rejects != nil {
		pass.FindRejects(ctx)
	}
	load := pass.Load(j.plan.To)
	if j.options.DryRun {
		if load, err = j.logged(load); err != nil {
			return nil, err
		}
	}
	var counts []dialect.Counts
	if j.previews() {
		counts, err = j.previewer.Preview(ctx, j.wholeMigration(), load)
	} else {
		counts, err = pass.Drain(ctx)
	}
	if broken, ok := errors.AsType[*row.Problems](err); ok {
		pass.Problems.Merge(broken)
	} else if err != nil {
		return nil, errors.Join(pass.Problems.Err(), err)
	}
	j.adviseOnOrphans(&pass.Problems)
	if err = pass.Problems.Err(); err == nil {
		err = pass.Account(counts)
	}
	if len(counts) != len(j.feed.Tables) {
		return nil, err
	}
	result := j.previewResult(pass, counts)
	if err == nil {
		err = j.options.MaxDelete.check(result.Tables)
	}
	return result, err
}

// adviseOnOrphans names the way to keep those of a database that go into new tables.
func (j *job) adviseOnOrphans(problems *row.Problems) {
	for _, group := range problems.Groups {
		first := &group.Samples[0]
		isNew := slices.ContainsFunc(j.feed.Tables,
			func(t *feed.Table) bool { return t.Load.Fresh && t.Load.Table.ID().String() == first.Table })
		if first.Cause == row.CauseOrphan && problems.Grouped && isNew && !j.validating && !j.options.keepsOrphans() {
			first.Remedy = "to load them all the same, pass --orphans keep"
		}
	}
}
