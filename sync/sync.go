// Package sync makes a target match a source: its schema with [Sync], and its
// rows too with [Load], as one operation. [Diff] only plans, and [Apply] runs a
// plan that was saved. Import it as schemasync.
//
// The source is compared in the target's terms, so a second run finds nothing
// to do. Nothing is dropped unless [Options.Prune] is set, and the stored rows
// are checked before anything narrows. After an error the target is as it was,
// unless the error is a [*PartialError]. Bad rows are reported together, as
// [*row.Problems], and stored rows in the way as [*dialect.Violation].
//
// The package reconcile works out the changes of schema, and the package feed
// takes the rows to their tables. This one runs both in the target's transaction.
package sync

import (
	"cmp"
	"context"

	"golang.org/x/sync/errgroup"

	"github.com/schemactl/schemactl/dialect"
	"github.com/schemactl/schemactl/schema"
	"github.com/schemactl/schemactl/sync/reconcile"
)

// Diff returns what [Sync] would do. It needs only the right to read.
func Diff(ctx context.Context, source dialect.Source, backend dialect.Backend, options Options) (*Plan, error) {
	filter, err := options.validFilter()
	if err != nil {
		return nil, err
	}
	// The two sides are inspected at once.
	var declared *snapshot
	var inspecting errgroup.Group
	inspecting.Go(func() (err error) {
		declared, err = schemaOf(ctx, source, &options)
		return err
	})
	var plan *Plan
	err = within(dialect.ForSchemaOnly(ctx), backend, dialect.ReadOnly, &options, func(t *target) (err error) {
		if err := inspecting.Wait(); err != nil {
			return err
		}
		declared.usedOnce = declared.declared.Engine == t.schema().Engine().Name // then no survey of the rows follows
		plan, err = t.diff(ctx, declared, filter)
		return err
	})
	return plan, cmp.Or(inspecting.Wait(), err)
}

func (t *target) diff(ctx context.Context, source *snapshot, filter *reconcile.Filter) (*Plan, error) {
	plan, reconciled, err := makePlan(ctx, source, t.schema(), filter, t.options)
	if err != nil {
		return nil, err
	}
	if err := t.options.deny(plan.Statements); err != nil {
		return nil, err
	}
	if _, isDatabase := t.Backend.(dialect.Identifier); isDatabase && source.declared.Engine == plan.Engine {
		if plan.Mismatches, err = findMismatches(ctx, source, reconciled, filter); err != nil {
			return nil, err
		}
	}
	if t.options.Reversible {
		if plan.Down, err = plan.reverse(ctx, reconciled.Engine, t.options); err != nil {
			return nil, err
		}
	}
	// Someone who may see the schema and not the rows still gets the plan.
	if plan.Violations, err = t.violations(ctx, plan.Statements); err != nil {
		plan.Notes.Add(schema.NotChecked.Note("the stored rows were not checked: %v", err))
	}
	return plan, ctx.Err()
}

// Sync gives the target the source's schema. It loads no rows.
func Sync(ctx context.Context, source dialect.Source, backend dialect.Backend, options Options) (*Result, error) {
	filter, err := options.validFilter()
	if err != nil {
		return nil, err
	}
	declared, err := schemaOf(ctx, source, &options)
	if err != nil {
		return nil, err
	}
	return migrate(ctx, backend, &options, func(ctx context.Context, t *target) (*Plan, error) {
		plan, _, err := makePlan(ctx, declared, t.schema(), filter, &options)
		return plan, err
	})
}

// Apply runs exactly the statements of a plan, its checks on the stored rows
// included. It fails with [ErrTargetChanged] if the schema is not the one that
// the plan was made for; a plan from [ReadPlan] minds only what it touches or
// depends on. Of the options it takes those from DryRun on.
func Apply(ctx context.Context, plan *Plan, backend dialect.Backend, options Options) (*Result, error) {
	return migrate(ctx, backend, &options, plan.boundTo)
}

// planMaker returns the plan for a target in a transaction.
type planMaker func(context.Context, *target) (*Plan, error)

func migrate(ctx context.Context, backend dialect.Backend, options *Options, planFor planMaker) (*Result, error) {
	approved := approvalOf(options.Approved)
	if options.DryRun || options.Confirm != nil && !approved.given {
		preview, err := previewMigration(ctx, backend, options, planFor)
		if err != nil || options.DryRun {
			return preview, err
		}
		if _, err := confirm(options, preview); err != nil {
			return nil, err
		}
		planFor = preview.Plan.boundTo
	}
	var tries retries
	for {
		result, err := applyMigration(ctx, backend, options, planFor, approved)
		if err == nil {
			return result, nil
		}
		if err = tries.after(ctx, err, true); err != nil {
			return nil, err
		}
	}
}

func previewMigration(ctx context.Context, backend dialect.Backend, options *Options, planFor planMaker) (result *Result, err error) {
	err = within(ctx, backend, dialect.ReadOnly, options, func(t *target) error {
		plan, err := planFor(ctx, t)
		if err != nil {
			return err
		}
		if err := options.deny(plan.Statements); err != nil {
			return err
		}
		result = &Result{Atomic: t.tx != nil && plan.Atomic(), DryRun: true, Plan: plan}
		if options.Digest {
			result.Digest = digestOf(plan, "")
		}
		return t.check(ctx, plan.Statements)
	})
	return result, err
}

func applyMigration(ctx context.Context, backend dialect.Backend, options *Options, planFor planMaker, approved approval) (*Result, error) {
	var result *Result
	err := within(ctx, backend, dialect.ReadWrite, options, func(t *target) error {
		plan, err := planFor(ctx, t)
		if err != nil {
			return err
		}
		if err := cmp.Or(options.deny(plan.Statements), approved.checkPlan(plan)); err != nil {
			return err
		}
		result = &Result{Atomic: t.tx != nil && plan.Atomic(), Plan: plan}
		if err := t.run(ctx, plan.Statements); err != nil {
			return err
		}
		return t.commit(ctx, plan)
	})
	return result, err
}

// Create returns the plan that makes a schema in an empty database. The planner
// need have no server.
func Create(ctx context.Context, s *schema.Schema, planner dialect.Planner, options Options) (*Plan, error) {
	filter, err := options.validFilter()
	if err != nil {
		return nil, err
	}
	plan, _, err := makePlan(ctx, &snapshot{declared: s}, emptyDatabase(planner), filter, &options)
	return plan, err
}
