// Package sync makes a target match a source: its schema with [Sync], and its
// rows too with [Load], as one operation. [Diff] only plans, and [Apply] runs a
// plan that was saved. Import it as schemasync.
//
// The source is compared in the target's terms, so a second run finds nothing
// to do. Nothing is dropped unless [Options.Prune] is set, and the stored rows
// are checked before anything narrows. After an error the target is as it was,
// unless the error is a [*PartialError]. Bad rows are reported together, as
// [*row.Problems], and stored rows in the way as [*dialect.Violation].
package sync

import (
	"cmp"
	"context"
	"errors"

	"golang.org/x/sync/errgroup"

	"github.com/schemactl/schemactl/dialect"
	"github.com/schemactl/schemactl/schema"
)

// Diff returns what [Sync] would do. It needs only the right to read.
func Diff(ctx context.Context, source dialect.Source, target dialect.Backend, options Options) (*Plan, error) {
	if err := options.Validate(); err != nil {
		return nil, err
	}
	// The two sides are inspected at once.
	var declared *schema.Schema
	var inspecting errgroup.Group
	inspecting.Go(func() (err error) {
		declared, err = declaredSchema(ctx, source, &options)
		return err
	})
	plan, err := diff(ctx, target, &options, func() (*schema.Schema, error) {
		err := inspecting.Wait()
		return declared, err
	})
	return plan, cmp.Or(inspecting.Wait(), err)
}

func declaredSchema(ctx context.Context, source dialect.Source, options *Options) (*schema.Schema, error) {
	if options.Schema != nil {
		source = options.Schema
	}
	return source.Inspect(ctx)
}

func diff(ctx context.Context, backend dialect.Backend, options *Options, source func() (*schema.Schema, error)) (plan *Plan, err error) {
	err = within(ctx, backend, dialect.ReadOnly, options, func(t *target) error {
		declared, err := source()
		if err != nil {
			return err
		}
		if plan, err = t.plan(ctx, declared); err != nil {
			return err
		}
		if options.Reversible {
			if plan.Down, err = plan.reverse(ctx); err != nil {
				return err
			}
		}
		// Someone who may see the schema and not the rows still gets the plan.
		var checkErr error
		if plan.Violations, checkErr = t.violations(ctx, plan.Statements); checkErr != nil {
			plan.Notes = append(plan.Notes, schema.NotChecked.Note("the stored rows were not checked: %v", checkErr))
		}
		return ctx.Err()
	})
	return plan, err
}

func (t *target) plan(ctx context.Context, declared *schema.Schema) (*Plan, error) {
	c := newComparison(t.options, t.planner, t.stored)
	if err := c.compare(ctx, declared); err != nil {
		return nil, err
	}
	return c.plan(ctx)
}

// Sync gives the target the source's schema. It loads no rows.
func Sync(ctx context.Context, source dialect.Source, backend dialect.Backend, options Options) (*Result, error) {
	if err := options.Validate(); err != nil {
		return nil, err
	}
	declared, err := declaredSchema(ctx, source, &options)
	if err != nil {
		return nil, err
	}
	return migrate(ctx, backend, &options, func(t *target) (*Plan, error) { return t.plan(ctx, declared) })
}

// Apply runs exactly the statements of a plan, its checks on the stored rows
// included. It fails with [ErrTargetChanged] if the schema is not the one that
// the plan was made for. Of the options it takes DryRun, Confirm and Progress.
func Apply(ctx context.Context, plan *Plan, backend dialect.Backend, options Options) (*Result, error) {
	return migrate(ctx, backend, &options, plan.boundTo)
}

func migrate(ctx context.Context, backend dialect.Backend, options *Options, planFor func(*target) (*Plan, error)) (*Result, error) {
	var result *Result
	if options.DryRun || options.Confirm != nil {
		err := within(ctx, backend, dialect.ReadOnly, options, func(t *target) error {
			plan, err := planFor(t)
			if err != nil {
				return err
			}
			result = &Result{Atomic: t.tx != nil && plan.Atomic(), DryRun: true, Plan: plan}
			return t.check(ctx, plan.Statements)
		})
		if err != nil || options.DryRun {
			return result, err
		}
		if err := confirm(options, result); err != nil {
			return nil, err
		}
		planFor = result.Plan.boundTo
	}
	err := within(ctx, backend, dialect.ReadWrite, options, func(t *target) error {
		plan, err := planFor(t)
		if err != nil {
			return err
		}
		result = &Result{Atomic: t.tx != nil && plan.Atomic(), Plan: plan}
		if err := t.run(ctx, plan.Statements); err != nil {
			return err
		}
		return t.commit(ctx, plan)
	})
	if err != nil {
		return nil, err
	}
	return result, nil
}

func confirm(options *Options, preview *Result) error {
	if options.Confirm == nil || !preview.alters() {
		return nil
	}
	return options.Confirm(preview)
}

// Create returns the plan that makes a schema in an empty database. The planner
// need have no server.
func Create(ctx context.Context, s *schema.Schema, planner dialect.Planner, options Options) (*Plan, error) {
	c := newComparison(&options, planner, &schema.Schema{Engine: planner.Engine().Name})
	if err := errors.Join(options.Validate(), c.compare(ctx, s)); err != nil {
		return nil, err
	}
	return c.plan(ctx)
}
