package request

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/schemactl/schemactl/location"
	schemasync "github.com/schemactl/schemactl/sync"
)

// Apply runs a saved plan on each target.
type Apply struct {
	Plan string `setting:"required" arg:"PLAN" help:"The file of a plan that diff saved."`
	Destination
	Options schemasync.Options `options:"apply"`
}

// Describe implements [Operation].
func (Apply) Describe() Description {
	return Description{
		Name: "apply", Effect: ChangesTarget,
		Summary: "Run a plan that diff saved",
		Details: `Apply runs exactly the statements of a saved plan, and repeats its checks on the stored
rows under the lock. It refuses a target in which something that the plan touches or depends
on has changed. Save a plan with diff --out FILE.`,
		Examples: []string{"release.plan env:DATABASE_URL", "release.plan shop.sqlite --dry-run"},
	}
}

// Validate implements [Operation].
func (a Apply) Validate() error {
	return errors.Join(checkLocal(a.Plan), a.check(), a.Options.Validate())
}

// Inputs implements [Inputter].
func (a Apply) Inputs(ctx context.Context, s *Session) (map[string]string, error) {
	return s.VersionsOf(ctx, []string{a.Plan}, location.Options{})
}

// Run implements [Operation].
func (a Apply) Run(ctx context.Context, s *Session) error {
	path := s.Path(a.Plan)
	text, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	targets, err := a.resolve(ctx, s)
	if err != nil {
		return err
	}
	if targets[0].Tenant != "" {
		if text, err = planForTenants(text, targets); err != nil {
			return fmt.Errorf("%s: %w", path, err)
		}
	}
	apply := schemasync.Apply
	if a.IsSeveral() || s.Stage.Retried {
		apply = schemasync.ApplyUnlessDone
	}
	return a.changeEach(ctx, s, targets, a.Options,
		func(target location.Target, _ TargetResult, options schemasync.Options) (*schemasync.Result, error) {
			plan, err := schemasync.ReadPlan(bytes.NewReader(text)) // each target has a copy of its own
			if err != nil {
				return nil, fmt.Errorf("%s: %w", path, err)
			}
			return apply(ctx, plan, target, options)
		})
}

// planForTenants limits a saved plan and its targets to the schemas that it is about.
func planForTenants(text []byte, targets []location.Place) ([]byte, error) {
	plan, err := schemasync.ReadPlan(bytes.NewReader(text))
	if err != nil {
		return nil, err
	}
	namespaces, limited := plan.ForgetOtherTenants()
	if !limited {
		return text, nil
	}
	for i := range targets {
		targets[i] = targets[i].With(namespaces)
	}
	var shorter bytes.Buffer
	err = plan.Save(&shorter)
	return shorter.Bytes(), err
}
