package job

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/schemactl/schemactl/location"
	"github.com/schemactl/schemactl/request"
)

const startAnew = "; run without --resume to start from the beginning"

// resume takes over a saved run, if it is this one.
func (r *run) resume(saved *state) error {
	switch o := &r.options; {
	case saved == nil:
		return errors.New("there is no run to resume" + startAnew)
	case !r.pipeline.isDefinedAs(saved):
		return errors.New("cannot resume: the pipeline has changed since the run began" + startAnew)
	case o.Mode != "" && o.Mode != saved.Mode || len(o.Keys) > 0 && !reflect.DeepEqual(o.Keys, saved.Keys):
		return errors.New("cannot resume: the run began with another --mode or --key" + startAnew)
	}
	r.state = saved
	if err := r.restoreWithheld(); err != nil {
		return err
	}
	for _, name := range slices.Sorted(maps.Keys(r.options.Set)) {
		if strings.HasPrefix(name, request.WaveQuestion) { // the stage remembers a yes, and a no is not final
			continue
		}
		if value, decided := saved.Values[name]; !decided {
			saved.Answers[name] = r.options.Set[name]
		} else if value != r.normalized(name, r.options.Set[name]) {
			return fmt.Errorf("cannot resume: %s is %q in this run%s", name, location.Shown(value), startAnew)
		}
	}
	return nil
}

// checkInputs refuses to go on if what the run has relied on is no longer the same.
func (r *run) checkInputs(ctx context.Context) error {
	var changed []string
	for i, saved := range r.state.Stages {
		// Actions that are under way move inputs, and check each for themselves.
		if !saved.Done && len(saved.Memory) == 0 || len(saved.Events) > 0 || r.allFinished() {
			continue
		}
		now, err := r.attempt(i).inputs(ctx)
		if err != nil {
			return err
		}
		for name, version := range saved.Inputs {
			if _, found := now[name]; !found {
				changed = append(changed, name+" is gone")
			} else if now[name] != version {
				changed = append(changed, name+" has changed")
			}
		}
		for name := range now {
			if _, found := saved.Inputs[name]; !found {
				changed = append(changed, name+" is new")
			}
		}
	}
	slices.Sort(changed)
	if len(changed) == 0 {
		return nil
	}
	return fmt.Errorf("cannot resume: %s since the run stopped%s", strings.Join(slices.Compact(changed), ", "), startAnew)
}

// refreshInputs takes in what the run itself has done to the inputs of its stages.
func (r *run) refreshInputs(ctx context.Context) {
	for i := range r.state.Stages {
		if saved := &r.state.Stages[i]; saved.Done && !r.allFinished() {
			if now, err := r.attempt(i).inputs(ctx); err == nil {
				saved.Inputs = now
			}
		}
	}
}

func (r *run) allFinished() bool {
	return !slices.ContainsFunc(r.state.Stages, func(s stageState) bool { return !s.finished() && r.takes(s.Name) })
}
