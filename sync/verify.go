package sync

import (
	"context"
	"fmt"
	"strings"

	"github.com/schemactl/schemactl/schema"
	"github.com/schemactl/schemactl/sync/reconcile"
)

// verify inspects again. It leaves out what others have added meanwhile, and the
// wording of objects that the plan did not touch, which follows a rename.
func (t *target) verify(ctx context.Context, plan *Plan) error {
	after, err := t.Inspect(ctx)
	if err != nil {
		return err
	}
	want := plan.To.Clone()
	before, found := plan.From.ObjectsByID(), after.ObjectsByID()
	for i := range want.Objects {
		object := &want.Objects[i]
		if old, now := before[object.ID()], found[object.ID()]; old != nil && now != nil && old.Definition == object.Definition {
			object.Definition = now.Definition
		}
	}
	if t.planner != nil {
		if _, err := t.planner.Normalize(ctx, want, after); err != nil {
			return fmt.Errorf("check the result: %w", err)
		}
	}
	if after, err = plan.seen(after); err != nil {
		return err
	}
	if want, err = plan.seen(want); err != nil {
		return err
	}
	tablesBefore := plan.From.TablesByName()
	var remaining []string
	for _, change := range reconcile.Diff(after, want, t.schema().Engine()) {
		if drop, ok := change.(schema.DropTable); ok && tablesBefore[drop.Table.ID()] == nil {
			continue
		}
		if drop, ok := change.(schema.DropObject); ok && before[drop.Object.ID()] == nil {
			continue
		}
		remaining = append(remaining, Describe(change))
	}
	if len(remaining) > 0 {
		return fmt.Errorf("the statements did not give the planned schema; still to do:\n  %s", strings.Join(remaining, "\n  "))
	}
	return nil
}
