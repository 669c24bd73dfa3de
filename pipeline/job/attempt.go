package job

import (
	"context"
	"errors"
	"path/filepath"
	"slices"

	"github.com/schemactl/schemactl/pipeline"
	"github.com/schemactl/schemactl/pipeline/step"
	"github.com/schemactl/schemactl/request"
	schemasync "github.com/schemactl/schemactl/sync"
)

// attempt is one try at a stage. It is the run as the stage's [Session] sees it.
type attempt struct {
	run      *run
	position int
	saved    *stageState
	session  *Session
	on       map[string][]Stage
	// event is the one being handled, while an action runs.
	event *step.Event
}

var _ request.Run = (*attempt)(nil)

// attemptOf is for the stages of this package, which only a pipeline runs.
func attemptOf(s *Session) *attempt { return s.Run.(*attempt) }

func (r *run) attempt(position int) *attempt {
	a := &attempt{run: r, position: position, saved: &r.state.Stages[position]}
	name := r.pipeline.Name + "/" + a.saved.Name
	if origin := r.pipeline.origin; origin != nil {
		name = filepath.Base(origin.path) + "/" + name
	}
	loads := slices.DeleteFunc(slices.Clone(r.pipeline.Stages), func(e Entry) bool { _, ok := e.Stage.(Load); return !ok })
	a.session = &Session{
		Dir: r.pipeline.Dir, Steps: r.registry.Steps, DryRun: r.options.DryRun, Progress: r.progress, Run: a,
		Stage: request.Stage{
			RunID: r.state.ID, Name: name, Started: r.state.Started, Restart: r.options.Restart,
			Mode: r.state.Mode, Keys: r.state.Keys, OtherLoads: len(loads) > 1,
			Versions: &r.versions, Responses: &r.responses,
		},
	}
	if approval := r.approvalOf(a.saved.Name); approval >= 0 {
		a.session.Stage.Approved = shownDigests(r.state.Stages[approval].Memory)
	} else if r.options.Confirm != nil {
		a.session.Confirm = r.confirm
	}
	return a
}

func (r *run) progress(progress schemasync.Progress) {
	if r.options.Progress != nil {
		r.mutex.Lock()
		defer r.mutex.Unlock()
		r.options.Progress(progress)
	}
}

func (r *run) confirm(ctx context.Context, preview LoadResult) error {
	r.variables.hideInResult(preview.Result)
	r.mutex.Lock()
	defer r.mutex.Unlock()
	return r.options.Confirm(ctx, preview)
}

// runStage runs the stage, unless that is done, and then its actions.
func (a *attempt) runStage(ctx context.Context) (*StageResult, error) {
	written := a.run.pipeline.Stages[a.position]
	result := &StageResult{Name: written.Name, Label: written.Label, Status: Done}
	if a.saved.finished() {
		result.Status = DoneBefore
		return result, nil
	}
	if a.run.options.DryRun && !a.run.takesPartInDryRun(written.Stage) {
		result.Status = Skipped
		return result, nil
	}
	entry, err := a.run.entry(a.position, true)
	result.Label = a.Shown(entry.Label)
	if err == nil {
		err = a.runEntry(ctx, entry)
	}
	err = errors.Join(err, a.run.change(func() {}))
	if errors.Is(err, request.ErrWaiting) {
		result.Status = Waiting
	} else if err != nil {
		result.Status = Failed
	}
	result.Report = a.run.variables.hideInReport(a.session.Report)
	return result, err
}

func (a *attempt) runEntry(ctx context.Context, entry Entry) (err error) {
	if !a.run.options.DryRun {
		a.on = entry.On
	}
	if !a.saved.Done {
		err = a.run.present(entry.Stage, a.runOnce(ctx, entry.Stage))
	}
	if errors.Is(err, schemasync.ErrNotApproved) {
		a.run.withdrawApproval(entry.Name)
	}
	if err == nil {
		err = a.handleEvents(ctx)
	}
	if ctx.Err() != nil {
		return err
	}
	if err != nil && !errors.Is(err, request.ErrWaiting) {
		err = errors.Join(err, a.handleFailure(ctx, err))
	}
	if _, asks := entry.Stage.(Ask); !asks {
		a.run.refreshInputs(ctx)
	}
	return err
}

func (a *attempt) runOnce(ctx context.Context, stage Stage) (err error) {
	if a.saved.Inputs, err = a.inputs(ctx); err != nil {
		return err
	}
	if err := ctx.Err(); err != nil {
		return err
	}
	// A journal has only what the stage changes from here on.
	if len(a.run.store.written) > largestRewritten {
		if err := a.run.change(func() {}); err != nil {
			return err
		}
	}
	if err := stage.Run(ctx, a.session); err != nil {
		return err
	}
	return a.run.change(func() {
		a.saved.Done = true
		a.saved.Applied = a.saved.Applied || leavesChanges(stage)
		for _, event := range a.session.Sent() {
			if event.Name == pipeline.FileRead && event.Data == nil {
				event.Data = map[string]string{versionKey: a.saved.Inputs[a.Shown(event.File)]}
			}
			a.saved.Events = append(a.saved.Events, rewritten(event, a.run.variables.hide))
		}
	})
}

// leavesChanges reports whether a stage that is done makes a run partly applied. One that changes a target says so itself.
func leavesChanges(stage Stage) bool {
	switch stage := stage.(type) {
	case Ask, Fetch:
		return false
	case request.Operation:
		return stage.Describe().Effect == request.WritesFiles
	default:
		return true
	}
}

// inputs returns the versions of what the stage reads, by names with no secret in them.
func (a *attempt) inputs(ctx context.Context) (map[string]string, error) {
	hidden := map[string]string{}
	entry, err := a.run.entry(a.position, true)
	reader, reads := entry.Stage.(Inputter)
	if err != nil || !reads {
		return hidden, err
	}
	versions, err := reader.Inputs(ctx, a.session)
	for name, version := range versions {
		hidden[a.Shown(name)] = version
	}
	return hidden, err
}

// record changes the stage's state. Without save, that is saved with the next change.
func (a *attempt) record(u update, save bool) error {
	r := a.run
	r.mutex.Lock()
	defer r.mutex.Unlock()
	a.saved.apply(u)
	if a.saved != &r.state.Stages[a.position] { // the actions for a failure have a state of their own
		return nil
	}
	u.Stage = a.position
	r.store.pending = append(r.store.pending, u)
	if !save {
		return nil
	}
	return r.store.saveUpdates(r.state)
}

// The rest implements [request.Run].

func (a *attempt) Value(name string) string {
	a.run.mutex.Lock()
	defer a.run.mutex.Unlock()
	return a.run.variables.values[name]
}

func (a *attempt) Remember(key, value string) error {
	return a.record(update{Memory: map[string]string{key: value}}, true)
}

func (a *attempt) Recall(key string) string {
	a.run.mutex.Lock()
	defer a.run.mutex.Unlock()
	return a.saved.Memory[key]
}

func (a *attempt) MarkApplied(keys ...string) error {
	memory := map[string]string{}
	for _, key := range keys {
		memory[key] = "yes"
	}
	return a.record(update{Applied: true, Memory: memory}, true)
}

func (a *attempt) Ask(ctx context.Context, name, prompt string) (bool, error) {
	ask := Ask{Type: "boolean"}
	a.run.mutex.Lock()
	defer a.run.mutex.Unlock()
	answer, given := a.run.options.Set[name]
	value, err := ask.answer(ctx, a.run, &Question{Name: name, Type: ask.typeName(), Prompt: prompt}, answer, given)
	return value == "true", err
}

func (a *attempt) Wants(event string) bool  { return a.event == nil && len(a.on[event]) > 0 }
func (a *attempt) Event() *step.Event       { return a.event }
func (a *attempt) Uses(location string)     { a.run.variables.noteLocation(location) }
func (a *attempt) Shown(text string) string { return a.run.variables.shown(text) }
