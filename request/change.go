package request

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/schemactl/schemactl/compose"
	"github.com/schemactl/schemactl/dialect"
	"github.com/schemactl/schemactl/location"
	"github.com/schemactl/schemactl/pipeline"
	"github.com/schemactl/schemactl/schema"
	schemasync "github.com/schemactl/schemactl/sync"
)

// nameTarget gives a command's one target the name that it has for itself. A stage's stays
// as its file has it, since the text in the environment may be secret.
func (s *Session) nameTarget(target location.Target, outcome *TargetResult) {
	if !s.inPipeline() && !s.severalTargets {
		outcome.Target = target.String()
	}
}

// change is a run of the sync package on one open target.
type change func(target location.Target, outcome TargetResult, options schemasync.Options) (*schemasync.Result, error)

// changeEach makes a change to every target that an earlier attempt has not made it to.
func (d Destination) changeEach(ctx context.Context, s *Session, targets []location.Place, options schemasync.Options, do change) error {
	options.DryRun = options.DryRun || s.DryRun
	options.Digest = s.DryRun
	if len(targets) == 1 {
		options.Progress = s.Progress
	}
	if options.DryRun {
		d.Fleet = d.allAtOnce()
	}
	return d.each(ctx, s, targets, func(p location.Place, outcome *TargetResult) error {
		err := s.changeOnce(ctx, p, outcome, options, do)
		if err == nil && p.Path != "" && !options.DryRun {
			s.wrote(p.FileName())
		}
		return err
	})
}

func (s *Session) changeOnce(ctx context.Context, p location.Place, outcome *TargetResult, options schemasync.Options, do change) error {
	doneKey := "loaded " + outcome.ID
	if s.Recall(doneKey) != "" {
		outcome.Status = DoneBefore
		return nil
	}
	if p.Path != "" && !options.DryRun {
		if err := cmp.Or(p.CheckTarget(), s.makeFolderFor(p.Path)); err != nil {
			return err
		}
	}
	target, err := p.OpenTarget(ctx)
	if err != nil {
		return err
	}
	defer target.Close()
	s.nameTarget(target, outcome)
	if s.Stage.Approved != nil && !options.DryRun {
		digest, wasShown := s.Stage.Approved[outcome.ID]
		if !wasShown {
			return fmt.Errorf("this target was not in the plan: %w", schemasync.ErrNotApproved)
		}
		options.Approved = digest
	}
	if s.Confirm != nil {
		options.Confirm = func(preview *schemasync.Result) error {
			return s.Confirm(ctx, TargetResult{Target: outcome.Target, Status: Waiting, Result: preview})
		}
	}
	outcome.Result, err = do(target, *outcome, options)
	if _, partial := errors.AsType[*schemasync.PartialError](err); partial {
		outcome.partial = true
		return errors.Join(err, s.markApplied())
	}
	if err != nil || options.DryRun {
		return err
	}
	s.saveLeftovers(p, target, outcome.Result.Plan)
	return s.markApplied(doneKey)
}

// limitTenants spares each tenant the inspection of the schemas that the source has nothing to do with.
func limitTenants(ctx context.Context, targets []location.Place, source dialect.Source) {
	if targets[0].Tenant == "" {
		return
	}
	declared, err := source.Inspect(ctx)
	if err != nil {
		return // the run reports that, if it needs the schema
	}
	namespaces := declared.Namespaces()
	for i := range declared.Tables {
		// The name of a sheet may stand for a table of another schema.
		if namespace, _, dotted := strings.Cut(declared.Tables[i].Name, "."); dotted {
			namespaces = append(namespaces, namespace)
		}
	}
	for i := range targets {
		targets[i] = targets[i].With(namespaces)
	}
}

// shareAmong lets several targets read a database, whose snapshot serves one reader at
// a time, and gives them all the same. It also limits those that are tenants. The function that it returns frees the copy.
func shareAmong(ctx context.Context, targets []location.Place, prepared *pipeline.Prepared, withRows bool) (func(), error) {
	nothing := func() {}
	defer func() { limitTenants(ctx, targets, cmp.Or(prepared.Options.Schema, prepared.Source)) }()
	if len(targets) < 2 {
		return nothing, nil
	}
	want := &schema.Schema{}
	contents, err := prepared.Source.Rows(ctx, want)
	if err != nil || !contents.Exact {
		return nothing, err
	}
	if withRows {
		// The load reports a glob that matches nothing.
		want, _ = schemasync.Select(prepared.Source, prepared.Options.Include, prepared.Options.Exclude).Inspect(ctx)
	}
	frozen, err := compose.Freeze(ctx, prepared.Source, compose.FreezeOptions{Want: want})
	if err != nil {
		return nothing, err
	}
	prepared.Source = frozen
	return func() { closeSources(frozen) }, nil
}
