package sync

import (
	"cmp"
	"context"
	"errors"

	"github.com/schemactl/schemactl/dialect"
	"github.com/schemactl/schemactl/row"
	"github.com/schemactl/schemactl/schema"
	"github.com/schemactl/schemactl/sync/reconcile"
)

// Load gives the target the source's schema and rows, as one operation.
func Load(ctx context.Context, source dialect.Source, target dialect.Backend, options Options) (*Result, error) {
	return (&loader{options: &options, backend: target}).run(ctx, source)
}

// Validate returns every problem of the source's schema and rows. It has no
// target: it checks the constraints in scratch, an empty database that stays so.
func Validate(ctx context.Context, source dialect.Source, scratch dialect.Backend, options Options) (*Result, error) {
	options.DryRun = true
	options.Overwrite = true
	return (&loader{options: &options, backend: scratch, validating: true}).run(ctx, source)
}

// loader takes a load through its transactions: a preview, the write, and after
// a failure the search for its cause.
type loader struct {
	options    *Options
	backend    dialect.Backend
	validating bool

	filter   *reconcile.Filter
	source   *snapshot
	approval approval
	// engine is the target's, once it is known.
	engine string
	// leftViews is [reconcile.Views.Left].
	leftViews map[schema.Name]string
	// delivered is set once [Options.Reject] has been called, which cannot be repeated.
	delivered bool
}

func (l *loader) run(ctx context.Context, live dialect.Source) (_ *Result, err error) {
	if l.filter, err = l.options.validFilter(); err != nil {
		return nil, err
	}
	ctx = dialect.WithJobs(ctx, l.options.Jobs)
	source, release, err := dialect.Snapshot(ctx, live)
	if err != nil {
		return nil, err
	}
	defer func() { _ = release() }() // it only read, and the outcome stands
	if l.source, err = newSnapshot(ctx, source, l.options); err != nil {
		return nil, err
	}
	l.leftViews = map[schema.Name]string{}
	l.approval = approvalOf(l.options.Approved)
	if l.options.DryRun {
		check := (*job).dryRun
		if l.validating || l.options.Screen {
			check = (*job).validate
		}
		result, err := l.attempt(ctx, dialect.Scratch, check)
		if err == nil && l.options.Log != nil {
			err = l.options.Log.Complete()
		}
		return result, err
	}
	var tries retries
	for {
		result, err := l.confirmAndWrite(ctx)
		if err == nil {
			return result, nil
		}
		if err = tries.after(ctx, err, !l.delivered); err != nil {
			return nil, err
		}
	}
}

func (l *loader) confirmAndWrite(ctx context.Context) (*Result, error) {
	if l.options.Confirm != nil && !l.approval.given {
		l.approval = approval{}
		preview, err := l.attempt(ctx, dialect.Scratch, (*job).foresee)
		if err != nil {
			return nil, err
		}
		if !preview.Changed() && preview.Tables != nil && l.options.Reject == nil && l.options.Log == nil {
			preview.DryRun = false
			return preview, nil
		}
		if l.approval, err = confirm(l.options, preview); err != nil {
			return nil, err
		}
	}
	result, err := l.attempt(ctx, dialect.ReadWrite, (*job).write)
	if err != nil {
		return nil, l.explain(ctx, err)
	}
	return result, nil
}

// attempt works the load out in a transaction of its own, and hands it to do.
func (l *loader) attempt(ctx context.Context, access dialect.Access, do func(*job, context.Context) (*Result, error)) (*Result, error) {
	for {
		result, failure := l.attemptOnce(ctx, access, do)
		if failure == nil {
			return result, nil
		}
		if again, err := l.reconsider(ctx, failure); !again || err != nil {
			return result, cmp.Or(err, failure)
		}
	}
}

func (l *loader) attemptOnce(ctx context.Context, access dialect.Access, do func(*job, context.Context) (*Result, error)) (*Result, error) {
	var result *Result
	err := within(ctx, l.backend, access, l.options, func(t *target) error {
		l.engine = t.schema().Engine().Name
		if err := l.source.refuseMasks(ctx, t, l.options); err != nil {
			return err
		}
		source, err := l.source.editsFor(ctx, t, l.options, l.filter)
		if err != nil {
			return err
		}
		defer source.close()
		j, err := l.prepare(ctx, t, source)
		if err != nil {
			return err
		}
		j.edits = source.Source
		defer func() { j.rejects.Close() }()
		result, err = do(j, ctx)
		return err
	})
	return result, err
}

// prepare reconciles the schemas, and matches the rows to the result.
func (l *loader) prepare(ctx context.Context, t *target, source *snapshot) (*job, error) {
	j, err := l.newJob(ctx, t, source, source.declared, nil)
	if err == nil && !l.validating && source.maySurvey(l.engine) && mustSurveyFirst(j.reconciled, l.options) {
		if _, err = source.survey(ctx, l.filter, l.options); err == nil {
			j, err = l.newJob(ctx, t, source, source.declared, nil)
		}
	}
	if err != nil {
		return nil, err
	}
	if j.reconciled.Doubt != nil && !l.options.Prune {
		return nil, j.reconciled.Doubt
	}
	declared := source.declared
	var notes schema.Notes
	if l.validating && declared != nil {
		if declared, notes = withoutAbsentParents(declared, j.feed); notes != nil {
			if j, err = l.newJob(ctx, t, source, declared, nil); err != nil {
				return nil, err
			}
		}
	}
	if l.options.Widen {
		widened, err := j.feed.Widenings(ctx, declared)
		if err == nil && len(widened) > 0 {
			j, err = l.newJob(ctx, t, source, declared, widened)
		}
		if err != nil {
			return nil, err
		}
	}
	if j.plan, err = outline(j.reconciled, t.planner, l.filter, l.options); err != nil {
		return nil, err
	}
	j.plan.Notes = append(append(j.plan.Notes, j.feed.Notes...), notes...)
	if len(l.options.Deny) > 0 {
		statements, err := statementsFor(ctx, t.planner, j.wholeMigration())
		if err := cmp.Or(err, l.options.deny(statements)); err != nil {
			return nil, err
		}
	}
	return j, nil
}

// unexplained is a failure that bad rows may be behind.
type unexplained struct {
	error
	// cells holds the bad cell that the load stopped at, if it did.
	cells *row.Problems
	// shared is set if rows went into a table that others may be writing to.
	shared bool
}

func (u unexplained) Unwrap() error { return u.error }

// explain finds the rows behind a failure. A load does not look for them
// beforehand, so that good rows are read only once.
func (l *loader) explain(ctx context.Context, failure error) error {
	cause, found := errors.AsType[unexplained](failure)
	if !found || ctx.Err() != nil {
		return failure
	}
	explained := cause.error
	_, err := l.attempt(ctx, dialect.Scratch, (*job).dryRun)
	_, hasProblems := errors.AsType[*row.Problems](err)
	switch {
	case hasProblems:
		explained = err
	case cause.cells.Total > 0:
		explained = errors.Join(cause.cells, err)
	case err == nil && cause.shared && errors.Is(cause, dialect.ErrRejected):
		explained = suspectedConflict{explained}
	}
	explained = abridged(explained)
	if partial, ok := errors.AsType[*PartialError](failure); ok {
		partial.Err = explained
		return partial
	}
	return explained
}
