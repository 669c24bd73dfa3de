package job

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/schemactl/schemactl/base/names"
	"github.com/schemactl/schemactl/base/settings"
	"github.com/schemactl/schemactl/dialect"
	"github.com/schemactl/schemactl/location"
	"github.com/schemactl/schemactl/pipeline/step"
	"github.com/schemactl/schemactl/request"
	schemasync "github.com/schemactl/schemactl/sync"
)

// Options adjust a run.
type Options struct {
	Set map[string]string `help:"Set a variable or answer a question: <NAME=VALUE>."`

	Resume  bool `help:"Go on from where the last run stopped."`
	Restart bool `help:"Load from the first row even if a commit_every load is part of the way."`

	// DryRun skips the stages that have no dry run, and all actions. It saves no state.
	DryRun bool `help:"Show what each load, sync and apply would change, and skip the stages that write anything else."`

	// Only is for a workflow engine.
	Only string `flag:"stage" help:"Run only the stage <NAME>."`

	// By default a file's pipeline has its State under .schemactl beside the file, and any other has none.
	State string `help:"Keep the run's progress in this <FILE>."`

	// Mode and Keys override those of every load.
	Mode dialect.Mode        `enum:"upsert,append,skip,mirror,replace" help:"The <MODE> in place of each load's own."`
	Keys map[string][]string `flag:"key" help:"The key in place of each load's own: <TABLE=A,B>."`

	// Prompt, if set, asks a person. Without it a question pauses the run.
	Prompt func(context.Context, *Question) (string, error)
	// Confirm, if set, is shown a stage that would alter or delete anything and
	// that no ask has approved. An error stops it.
	Confirm func(context.Context, LoadResult) error
	// Report and Progress, if set, are told of each stage as it ends, and of the
	// work within one. No two calls overlap.
	Report   func(*StageResult)
	Progress func(schemasync.Progress)
	// Stdout and Stderr take the output of command stages.
	Stdout, Stderr io.Writer
}

// run is a pipeline being run.
type run struct {
	pipeline  Pipeline
	options   Options
	registry  *Registry
	variables *variables
	store     *store
	versions  location.Versions
	responses step.Responses
	// mutex guards state, and the calls of the options' functions.
	mutex sync.Mutex
	state *state
}

func (p *Pipeline) newRun(options Options) *run {
	r := &run{pipeline: *p, options: options, registry: Builtin(), variables: &variables{secrets: map[string]string{}}}
	if p.origin != nil {
		r.registry = p.origin.registry
	}
	r.pipeline.Stages = slices.Clone(p.Stages)
	r.registry.nameStages(r.pipeline.Stages)
	return r
}

// Run runs the stages in order. If it starts any, the error is a [*Stopped].
func (p *Pipeline) Run(ctx context.Context, options Options) (*Result, error) {
	r := p.newRun(options)
	err := r.checkOptions()
	if err == nil {
		r.store, err = openStore(r.statePath())
	}
	if err != nil {
		return nil, r.withoutSecrets(err)
	}
	defer r.store.close()
	if err := r.begin(ctx); err != nil {
		return nil, r.withoutSecrets(err)
	}
	result, err := r.runStages(ctx)
	// Only a run that waits goes on with the same responses: a failure may have been due to one.
	if errors.Is(err, request.ErrWaiting) {
		_ = r.responses.Close()
	} else {
		_ = r.responses.Discard() // a new run tries again
	}
	return result, err
}

func (r *run) runStages(ctx context.Context) (*Result, error) {
	result := &Result{Pipeline: r.pipeline.Name, Run: r.state.ID}
	var skipped []string
	for i, entry := range r.pipeline.Stages {
		if !r.takes(entry.Name) {
			continue
		}
		stage, err := r.attempt(i).runStage(ctx)
		result.Stages = append(result.Stages, stage)
		if r.options.Report != nil {
			r.options.Report(stage)
		}
		if _, asks := entry.Stage.(Ask); stage.Status == Skipped && !asks {
			skipped = append(skipped, entry.Name)
		}
		if stage.Status == Failed && len(skipped) > 0 {
			err = errors.Join(err, fmt.Errorf("this dry run has skipped %s; if the stage needs that, first run it with --stage",
				strings.Join(skipped, ", ")))
		}
		if err != nil {
			return result, r.stopped(i, err)
		}
	}
	return result, nil
}

// takes reports whether a stage is one of those to run.
func (r *run) takes(stage string) bool { return r.options.Only == "" || r.options.Only == stage }

// takesPartInDryRun reports whether a stage can run without changing anything. An approval is taken as given.
func (r *run) takesPartInDryRun(stage Stage) bool {
	if ask, ok := stage.(Ask); ok {
		if ask.Approve != "" {
			r.variables.values[ask.variable()] = "true"
		}
		return ask.Approve == ""
	}
	operation, ok := stage.(request.Operation)
	return ok && operation.Describe().Effect != request.WritesFiles
}

func (r *run) statePath() string {
	if r.options.DryRun {
		return ""
	}
	if r.options.State != "" || r.pipeline.origin == nil {
		return r.options.State
	}
	name := strings.Join([]string{filepath.Base(r.pipeline.origin.path), r.pipeline.Name, r.options.Only}, ".")
	return filepath.Join(r.pipeline.Dir, ".schemactl", names.Fit(escapeInURL(strings.TrimSuffix(name, ".")), 200)+".json")
}

// declared returns the variables, with nil for those that must be set.
func (r *run) declared() map[string]*string {
	defaults := map[string]*string{}
	if r.pipeline.origin != nil {
		for name, value := range r.pipeline.origin.variables {
			defaults[name] = nil
			if !value.IsNull() {
				defaults[name] = new(value.String())
			}
		}
	}
	return defaults
}

// begin sets up the state, and checks every stage with the values known so far.
func (r *run) begin(ctx context.Context) error {
	saved, err := r.store.read()
	if err != nil {
		return err
	}
	if r.store.path != "" {
		r.responses.Path = r.store.path + ".responses"
	}
	if r.options.Resume {
		err = r.resume(saved)
	} else {
		err = errors.Join(r.startAfresh(), r.responses.Discard())
	}
	if err != nil {
		return err
	}
	r.setValues()
	var problems []error
	for i, entry := range r.pipeline.Stages {
		if r.takes(entry.Name) {
			problems = append(problems, r.checkStage(i))
		}
	}
	if err := errors.Join(problems...); err != nil {
		return err
	}
	if err := r.checkInputs(ctx); err != nil {
		return err
	}
	return r.store.write(r.state)
}

// setValues gives the variables the values that the state has.
func (r *run) setValues() {
	started := r.state.Started
	r.variables.values = map[string]string{
		"run.id": r.state.ID, "run.date": started.Format(time.DateOnly), "run.time": started.Format("150405"),
	}
	maps.Copy(r.variables.values, r.state.Values)
	r.findPasswords()
}

func (r *run) startAfresh() error {
	r.state = &state{
		Version: stateVersion, ID: strings.ToLower(rand.Text()[:12]), Started: time.Now().UTC().Truncate(time.Microsecond),
		Definition: r.pipeline.definition(), Values: map[string]string{}, Answers: map[string]string{},
		Mode: r.options.Mode, Keys: r.options.Keys,
	}
	asked := map[string]bool{}
	for _, entry := range r.pipeline.Stages {
		r.state.Stages = append(r.state.Stages, stageState{Name: entry.Name})
		if ask, ok := entry.Stage.(Ask); ok && r.takes(entry.Name) {
			asked[ask.variable()] = true
		}
	}
	for name, value := range r.options.Set {
		if asked[name] {
			r.state.Answers[name] = value
		} else {
			r.state.Values[name] = value
		}
	}
	var problems []error
	declared := r.declared()
	for _, name := range slices.Sorted(maps.Keys(declared)) {
		switch _, set := r.options.Set[name]; {
		case set || asked[name]:
		case declared[name] == nil:
			problems = append(problems, fmt.Errorf("the variable %s has no value; give it with --set %[1]s=VALUE", name))
		case strings.Contains(*declared[name], "${"):
			problems = append(problems,
				fmt.Errorf("the default of %s cannot refer to a variable; write the reference where it is needed", name))
		default:
			r.state.Values[name] = *declared[name]
		}
	}
	return errors.Join(problems...)
}

// entry returns a stage with its variables filled in. With whole, they must all
// have values.
func (r *run) entry(position int, whole bool) (Entry, error) {
	written := r.pipeline.Stages[position]
	o := r.pipeline.origin
	if o == nil {
		if err := written.validate(); err != nil {
			return written, fmt.Errorf("%s: %w", written.Name, r.present(written.Stage, err))
		}
		return written, nil
	}
	entry, problems := o.decode(position, func(text, syntax string) (string, error) {
		expanded, err := r.variables.expanding(text, syntax)
		if errors.Is(err, settings.ErrNotYet) && (whole || r.options.Only != "") {
			err = fmt.Errorf("%s has a variable that is still to be asked for; give it with --set", text)
		}
		return expanded, err
	})
	entry.Name = written.Name
	return entry, placed(o.path, problems)
}

// change alters the state and saves it.
func (r *run) change(alter func()) error {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	alter()
	return r.store.write(r.state)
}
