package job

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/schemactl/schemactl/location"
	"github.com/schemactl/schemactl/pipeline"
	"github.com/schemactl/schemactl/pipeline/step"
	schemasync "github.com/schemactl/schemactl/sync"
)

const defaultParallel = 4

// fanOut loads every target, whatever becomes of the others.
func (l Load) fanOut(ctx context.Context, s *Session, prepared *pipeline.Prepared, targets []place) error {
	s.result.Loads = make([]LoadResult, len(targets))
	failures := make([]error, len(targets))
	var loads errgroup.Group
	loads.SetLimit(cmp.Or(l.Parallel, defaultParallel))
	for i, target := range targets {
		loads.Go(func() error {
			outcome := &s.result.Loads[i]
			failures[i] = l.loadOnce(ctx, s, prepared, target, outcome)
			if _, waiting := errors.AsType[*Question](failures[i]); waiting {
				outcome.Status = Waiting
			} else if failures[i] != nil {
				outcome.Status, outcome.Error = Failed, s.shown(failures[i].Error())
			}
			return nil
		})
	}
	_ = loads.Wait() // each failure is kept with its target
	if len(targets) == 1 {
		return failures[0]
	}
	for i, failure := range failures {
		if failure != nil {
			failures[i] = fmt.Errorf("%s: %w", s.result.Loads[i].Target, failure)
		}
	}
	return errors.Join(failures...)
}

func (l Load) loadOnce(ctx context.Context, s *Session, prepared *pipeline.Prepared, p place, outcome *LoadResult) (err error) {
	outcome.Target, outcome.Status = s.shown(p.location), Done
	id := fmt.Sprintf("%.8x", sha256.Sum256([]byte(s.shown(p.name))))
	key := "loaded " + id
	if p.path != "" {
		defer func() {
			if err == nil {
				s.Send(step.Event{Name: pipeline.FileWritten, File: strings.TrimPrefix(p.name, "sqlite:")})
			}
		}()
	}
	if s.Recall(key) != "" {
		outcome.Status = DoneBefore
		return nil
	}
	if p.path != "" {
		if err := os.MkdirAll(filepath.Dir(filepath.Clean(p.path)), 0o777); err != nil {
			return err
		}
	}
	target, err := location.OpenTarget(ctx, p.location, location.Options{})
	if err != nil {
		return err
	}
	defer target.Close()
	options := prepared.Options
	options.Progress = s.progress
	if len(s.result.Loads) > 1 {
		s.progress(schemasync.Progress{Doing: "loading " + outcome.Target})
		options.Progress = nil
	}
	if confirm := s.run.options.Confirm; confirm != nil && !s.run.approved(s.saved.Name) {
		options.Confirm = func(preview *schemasync.Result) error {
			s.run.variables.hideInSamples(preview)
			s.run.mutex.Lock()
			defer s.run.mutex.Unlock()
			return confirm(ctx, LoadResult{Target: outcome.Target, Status: Waiting, Result: preview})
		}
	}
	if l.CommitEvery > 0 && !options.DryRun {
		outcome.Result, err = loadInParts(ctx, s, prepared.Source, target, options, l.CommitEvery)
	} else {
		outcome.Result, err = wholeLoad{s, outcome.Target, id}.run(ctx, prepared.Source, target, options)
	}
	s.run.variables.hideInSamples(outcome.Result)
	if _, partial := errors.AsType[*schemasync.PartialError](err); partial {
		return errors.Join(err, s.applied())
	} else if err != nil || options.DryRun {
		return err
	}
	return s.run.change(func() {
		s.saved.Applied = true
		s.remember(key, "yes")
	})
}
