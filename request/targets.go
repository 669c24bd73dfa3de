package request

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/schemactl/schemactl/compose"
	"github.com/schemactl/schemactl/location"
	"github.com/schemactl/schemactl/pipeline"
	"github.com/schemactl/schemactl/schema"
	schemasync "github.com/schemactl/schemactl/sync"
)

const defaultParallel = 4

// ErrWaiting marks the error of a [Run] that waits for an answer.
var ErrWaiting = errors.New("the run waits for an answer")

// Destination is the target of a request, or several, each of which is worked on by itself.
type Destination struct {
	Target   string   `arg:"TARGET" flag:"target" group:"run" help:"The target's <LOCATION>, in place of the last argument."`
	Targets  []string `flag:"-" help:"Several locations, or globs of files, each worked on by itself."`
	Parallel int      `flag:"-" help:"How many targets are worked on at once; 4 if omitted."`
}

// Destinations lists the targets as they are written.
func (d Destination) Destinations() []string { return append([]string{d.Target}, d.Targets...) }

func (d Destination) check() error {
	var problems []error
	if (d.Target == "") == (len(d.Targets) == 0) {
		problems = append(problems, errors.New("give either target or targets"))
	}
	if d.Parallel < 0 {
		problems = append(problems, errors.New("parallel cannot be negative"))
	}
	return errors.Join(problems...)
}

// CheckTargets refuses the targets that are plainly none. A name with no extension
// may be a folder that an earlier stage makes.
func CheckTargets(targets []string, dir string) error {
	var problems []error
	for _, target := range targets {
		extension := filepath.Ext(target)
		if strings.Contains(target, "://") || extension != "" && !strings.ContainsAny(extension, "*?]") {
			p, err := location.Parse(target, dir, location.Options{})
			if err == nil {
				err = p.CheckTarget()
			}
			problems = append(problems, err)
		}
	}
	return errors.Join(problems...)
}

// resolve returns the targets, and tells the session whether its source is headed for a server.
func (d Destination) resolve(ctx context.Context, s *Session) (targets []location.Place, err error) {
	if d.Target != "" {
		targets = make([]location.Place, 1)
		targets[0], err = s.Parse(d.Target, location.Options{})
	} else {
		targets, err = s.Glob(ctx, d.Targets, location.Options{})
	}
	if err == nil && len(targets) == 0 {
		err = fmt.Errorf("no target matches %s", strings.Join(d.Targets, " or "))
	}
	s.forServer = slices.ContainsFunc(targets, location.Place.IsServer)
	return targets, err
}

// resolveApart is resolve for a request that writes to its targets, which therefore cannot be its source.
func (d Destination) resolveApart(ctx context.Context, s *Session, source Extraction) ([]location.Place, error) {
	targets, err := d.resolve(ctx, s)
	if err == nil && slices.ContainsFunc(targets, func(target location.Place) bool { return source.reads(s, target) }) {
		err = errors.New("the source and the target are the same")
	}
	return targets, err
}

// each works on every target, whatever becomes of the others.
func (d Destination) each(s *Session, targets []location.Place, do func(location.Place, *TargetResult) error) error {
	outcomes := make([]TargetResult, len(targets))
	failures := make([]error, len(targets))
	var workers errgroup.Group
	workers.SetLimit(cmp.Or(d.Parallel, defaultParallel))
	for i, target := range targets {
		workers.Go(func() error {
			outcome := &outcomes[i]
			outcome.Target = s.Shown(target.String())
			outcome.ID = fmt.Sprintf("%.8x", sha256.Sum256([]byte(s.Shown(target.Name))))
			outcome.Status = Done
			if len(targets) > 1 {
				s.progress(schemasync.Progress{Doing: "working on " + outcome.Target})
			}
			failures[i] = do(target, outcome)
			if errors.Is(failures[i], ErrWaiting) {
				outcome.Status = Waiting
			} else if failures[i] != nil {
				outcome.Status = Failed
				outcome.Error = s.Shown(failures[i].Error())
			}
			return nil
		})
	}
	_ = workers.Wait() // each failure is kept with its target
	s.Report.Loads = append(s.Report.Loads, outcomes...)
	if len(targets) == 1 {
		return failures[0]
	}
	for i, failure := range failures {
		if failure != nil {
			failures[i] = fmt.Errorf("%s: %w", outcomes[i].Target, failure)
		}
	}
	return errors.Join(failures...)
}

// openTarget also names the target for a command. A stage shows it as its file does, since the environment's text may be secret.
func (s *Session) openTarget(ctx context.Context, p location.Place, outcome *TargetResult) (location.Target, error) {
	target, err := p.OpenTarget(ctx)
	if err == nil && !s.inPipeline() {
		outcome.Target = target.String()
	}
	return target, err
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
	return d.each(s, targets, func(p location.Place, outcome *TargetResult) error {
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
	target, err := s.openTarget(ctx, p, outcome)
	if err != nil {
		return err
	}
	defer target.Close()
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
		return errors.Join(err, s.markApplied())
	}
	if err != nil || options.DryRun {
		return err
	}
	return s.markApplied(doneKey)
}

// shareAmong lets several targets read a database, whose snapshot serves one reader at
// a time, and gives them all the same. The function that it returns frees the copy.
func shareAmong(ctx context.Context, targets []location.Place, prepared *pipeline.Prepared, withRows bool) (func(), error) {
	nothing := func() {}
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
