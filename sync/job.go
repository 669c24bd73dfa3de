package sync

import (
	"cmp"
	"context"
	"fmt"

	"github.com/schemactl/schemactl/dialect"
	"github.com/schemactl/schemactl/dialect/query"
	"github.com/schemactl/schemactl/row"
	"github.com/schemactl/schemactl/schema"
	"github.com/schemactl/schemactl/sync/feed"
	"github.com/schemactl/schemactl/sync/reconcile"
)

// job is a load that has been worked out for a target in one transaction.
type job struct {
	*loader
	target     *target
	reconciled *reconcile.Result
	feed       *feed.Feed
	// edits is the source, or what has been edited in it if it was exported from the target.
	edits dialect.Source
	// plan has no statements until they are planned or run.
	plan *Plan
	// previewer takes a dry run, and is nil if the target cannot.
	previewer dialect.Previewer
	// rejects is nil unless bad rows are left out.
	rejects *feed.Rejects
}

// newJob leaves the target's schema as it is if declared is nil.
func (l *loader) newJob(
	ctx context.Context, t *target, source *snapshot, declared *schema.Schema, widened map[reconcile.Part]schema.Type,
) (_ *job, err error) {
	options := l.options.forReconciling(l.filter)
	options.Lenient = l.validating
	options.Widened = widened
	options.KeepOrphans = l.options.keepsOrphans()
	if _, canQuery := t.Backend.(query.Runner); canQuery && source.runner != nil && source.own == declared && !l.validating {
		options.Views = &reconcile.Views{Left: l.leftViews}
	}
	j := &job{loader: l, target: t, reconciled: reconcile.Unchanged(t.schema(), options)}
	j.previewer, _ = t.Backend.(dialect.Previewer)
	if declared != nil {
		wanted := declared
		if _, isDatabase := t.Backend.(dialect.Identifier); isDatabase && !l.validating {
			if wanted, err = source.marked(ctx, declared, l.filter); err != nil {
				return nil, err
			}
		}
		if j.reconciled, err = source.compare(ctx, wanted, t.schema(), options); err != nil {
			return nil, err
		}
	}
	into := feed.Target{Result: j.reconciled}
	if l.validating {
		into.Limiter = l.options.ownValues(declared)
		into.StandsIn = true
	} else {
		into.Limiter, _ = t.Backend.(dialect.Limiter)
		into.Zoned, _ = t.Backend.(dialect.Zoned)
	}
	j.feed, err = feed.New(ctx, source.describedBy(cmp.Or(declared, t.stored)), into, l.options.forFeeding(l.filter))
	if err == nil && len(j.reconciled.Changes) == 0 && l.options.Reject == nil {
		useChecksums(j.feed, source, t.Backend, t.stored, checksumRows)
	}
	return j, err
}

// migrations returns the two around the rows.
func (j *job) migrations() (before, after *dialect.Migration, _ error) {
	before, after = around(j.reconciled, j.feed, j.options)
	if !j.options.NoTriggers {
		return before, after, nil
	}
	triggers := j.reconciled.SetTriggersAside(before, after, j.feed.Loads())
	if len(triggers) > 0 && (j.reconciled.Engine.CommitsDDL || j.target.tx == nil) {
		return nil, nil, fmt.Errorf("--no-triggers cannot keep %s from firing: on this target it would be gone for other writers too; "+
			"drop it before the load and create it afterwards", triggers[0])
	}
	return before, after, nil
}

func around(reconciled *reconcile.Result, rows *feed.Feed, options *Options) (before, after *dialect.Migration) {
	before, after = reconciled.Around(rows.Loads())
	options.adjust(before)
	options.adjust(after)
	after.AfterRows = true
	after.Verbatim = rows.Verbatim && options.Reject == nil
	return before, after
}

func (j *job) newPass(verb string, lenient bool) *feed.Pass {
	options := feed.PassOptions{
		Lenient: lenient, Rejects: j.rejects, ProblemLimit: j.options.ProblemLimit, Digest: j.needsDigest(),
		Verify: j.options.Verify, Progress: j.options.rowProgress(verb),
	}
	if j.rejects != nil {
		// A rejected row may have several problems, and a backend that does not hand them over one by one must list each.
		options.ProblemLimit = max(options.ProblemLimit, row.DefaultProblemLimit+4*j.options.MaxRejects)
	}
	return j.feed.NewPass(options)
}

// needsDigest is true for a preview that may be confirmed, and for a run that was.
func (j *job) needsDigest() bool {
	if j.approval.given {
		return !j.approval.anyRows
	}
	mayConfirm := j.options.Confirm != nil && !j.options.DryRun && !j.approval.additionsOnly
	return j.options.Digest || mayConfirm
}

func (j *job) previews() bool { return j.previewer != nil }

// result has no tables if the pass is nil.
func (j *job) result(pass *feed.Pass, counts []dialect.Counts) *Result {
	result := &Result{Plan: j.plan, Skipped: j.feed.Skipped}
	rows := ""
	if pass != nil {
		result.Tables = pass.Results(counts)
		rows = rowsDigest(pass, counts, j.previews())
	}
	if j.needsDigest() {
		result.Digest = digestOf(j.plan, rows)
	}
	return result
}

// checksumRows is the size of a table from which a load has servers compare it by checksums.
const checksumRows = 10_000
