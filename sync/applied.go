package sync

import (
	"context"
	"errors"
	"slices"

	"github.com/schemactl/schemactl/dialect"
	"github.com/schemactl/schemactl/schema"
	"github.com/schemactl/schemactl/sync/reconcile"
)

// ApplyUnlessDone is [Apply] for a rollout, which may be run again. It changes nothing, and does not fail, in a target
// where all that the plan changes is already as the plan leaves it.
func ApplyUnlessDone(ctx context.Context, plan *Plan, backend dialect.Backend, options Options) (*Result, error) {
	return migrate(ctx, backend, &options, func(ctx context.Context, t *target) (*Plan, error) {
		bound, err := plan.boundTo(ctx, t)
		if errors.Is(err, ErrTargetChanged) && plan.isDoneIn(ctx, t) {
			return &Plan{Engine: plan.Engine, From: t.stored, To: t.stored, planner: t.planner, stored: t.stored}, nil
		}
		return bound, err
	})
}

func (p *Plan) isDoneIn(ctx context.Context, t *target) bool {
	isMemo := func(table schema.Table) bool { return dialect.IsMemo(table.ID()) }
	if p.stored == nil || slices.ContainsFunc(t.stored.Tables, isMemo) {
		return false
	}
	engine := t.schema().Engine()
	touched := map[schema.Name]bool{}
	for _, change := range reconcile.Between(p.stored, p.To, engine).Changes {
		touched[change.Subject()] = true
		if rename, ok := change.(schema.RenameTable); ok {
			touched[rename.From] = true
		}
	}
	want := p.To.Clone()
	if t.planner != nil {
		if _, err := t.planner.Normalize(ctx, want, t.stored); err != nil {
			return false
		}
	}
	left := reconcile.Diff(t.stored, want, engine)
	return !slices.ContainsFunc(left, func(change schema.Change) bool { return touched[change.Subject()] })
}
