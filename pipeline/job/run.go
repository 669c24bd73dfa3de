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
	schemasync "github.com/schemactl/schemactl/sync"
)

// Options adjust a run.
type Options struct {
	// Set gives variables their values, and questions their answers.
	Set map[string]string
	// Resume goes on with the last run. Restart starts a new one even if a load
	// that commits in parts is under way with other rows.
	Resume, Restart bool
	// Only names the one stage to run, for a workflow engine.
	Only string
	// State is the file that progress is saved in. By default a file's pipeline
	// has one under .schemactl beside the file, and any other has none.
	State string
	// Mode and Keys override those of every load.
	Mode dialect.Mode
	Keys map[string][]string

	// Prompt, if set, asks a person. Without it a question pauses the run.
	Prompt func(context.Context, *Question) (string, error)
	// Confirm, if set, is shown a load that would alter or delete anything and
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
	versions  fileVersions
	// mutex guards state, and the calls of the options' functions.
	mutex sync.Mutex
	state *state
}

// Run runs the stages in order. If it starts any, the error is a [*Stopped].
func (p *Pipeline) Run(ctx context.Context, options Options) (*Result, error) {
	r := &run{pipeline: *p, options: options, registry: Builtin(), variables: &variables{secrets: map[string]string{}}}
	if p.origin != nil {
		r.registry = p.origin.registry
	}
	r.pipeline.Stages = slices.Clone(p.Stages)
	r.registry.nameStages(r.pipeline.Stages)
	err := r.checkOptions()
	if err == nil {
		r.store, err = openStore(r.statePath())
	}
	if err != nil {
		return nil, err
	}
	defer r.store.close()
	if err := r.begin(ctx); err != nil {
		return nil, r.withoutSecrets(err)
	}
	result := &Result{Pipeline: p.Name, Run: r.state.ID}
	for i, entry := range r.pipeline.Stages {
		if options.Only != "" && entry.Name != options.Only {
			continue
		}
		s := r.session(i)
		err := s.runStage(ctx)
		result.Stages = append(result.Stages, s.result)
		if options.Report != nil {
			options.Report(s.result)
		}
		if err != nil {
			return result, r.stopped(i, err)
		}
	}
	return result, nil
}

func (r *run) statePath() string {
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
	if r.options.Resume {
		err = r.adopt(saved)
	} else {
		err = r.startAfresh()
	}
	if err != nil {
		return err
	}
	started := r.state.Started
	r.variables.values = map[string]string{"run.id": r.state.ID, "run.date": started.Format(time.DateOnly), "run.time": started.Format("150405")}
	maps.Copy(r.variables.values, r.state.Values)
	var problems []error
	for i, entry := range r.pipeline.Stages {
		if r.options.Only == "" || entry.Name == r.options.Only {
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

func (r *run) startAfresh() error {
	r.state = &state{
		Version: stateVersion, ID: strings.ToLower(rand.Text()[:12]), Started: time.Now().UTC().Truncate(time.Microsecond),
		Definition: r.pipeline.definition(), Values: map[string]string{}, Answers: map[string]string{},
		Mode: r.options.Mode, Keys: r.options.Keys,
	}
	asked := map[string]bool{}
	for _, entry := range r.pipeline.Stages {
		r.state.Stages = append(r.state.Stages, stageState{Name: entry.Name})
		if ask, ok := entry.Stage.(Ask); ok && (r.options.Only == "" || entry.Name == r.options.Only) {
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
			problems = append(problems, fmt.Errorf("the default of %s cannot refer to a variable; write the reference where it is needed", name))
		default:
			r.state.Values[name] = *declared[name]
		}
	}
	return errors.Join(problems...)
}

// entry returns a stage with its variables filled in. With whole, they must all
// have values.
func (r *run) entry(position int, whole bool) (Entry, error) {
	written, o := r.pipeline.Stages[position], r.pipeline.origin
	if o == nil {
		if err := written.validate(); err != nil {
			return written, fmt.Errorf("%s: %w", written.Name, err)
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
