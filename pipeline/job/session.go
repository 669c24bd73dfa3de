package job

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/schemactl/schemactl/location"
	"github.com/schemactl/schemactl/pipeline/step"
	schemasync "github.com/schemactl/schemactl/sync"
)

// Session is a stage's view of its run. It is safe for concurrent use.
type Session struct {
	run      *run
	position int
	saved    *stageState
	result   *StageResult
	on       map[string][]Stage
	events   []step.Event
	// event is the one being handled, if the stage is an action.
	event *step.Event
	// inferring is set if the source's own schema will be asked for.
	inferring bool
}

func (r *run) session(position int) *Session {
	entry := &r.pipeline.Stages[position]
	return &Session{run: r, position: position, saved: &r.state.Stages[position], result: &StageResult{Name: entry.Name, Label: entry.Label}}
}

// Path returns a location with any relative path in it taken from the pipeline's folder.
func (s *Session) Path(place string) string {
	if path, ok := strings.CutPrefix(place, "sqlite:"); ok {
		return "sqlite:" + s.Path(strings.TrimPrefix(path, "//"))
	}
	if place == "" || strings.Contains(place, "://") || strings.HasPrefix(place, "env:") || filepath.IsAbs(place) {
		return place
	}
	path := filepath.Join(s.run.pipeline.Dir, place)
	if strings.HasSuffix(place, "/") {
		path += "/"
	}
	return path
}

// Value returns a variable, or the answer to an earlier question.
func (s *Session) Value(name string) string {
	s.run.mutex.Lock()
	defer s.run.mutex.Unlock()
	return s.run.variables.values[name]
}

// Started is when the run began, however often it has been resumed.
func (s *Session) Started() time.Time { return s.run.state.Started }

// Remember saves a value, which must be no secret, for the stage's next attempt.
// From then on the run is resumed only if the stage's inputs are the same.
func (s *Session) Remember(key, value string) error {
	return s.run.change(func() { s.remember(key, value) })
}

func (s *Session) remember(key, value string) {
	if s.saved.Memory == nil {
		s.saved.Memory = map[string]string{}
	}
	s.saved.Memory[key] = value
}

// Recall returns what an attempt at this stage has remembered, or "".
func (s *Session) Recall(key string) string {
	s.run.mutex.Lock()
	defer s.run.mutex.Unlock()
	return s.saved.Memory[key]
}

// Notef adds a line to the stage's result.
func (s *Session) Notef(format string, args ...any) {
	s.run.mutex.Lock()
	defer s.run.mutex.Unlock()
	s.result.Notes = append(s.result.Notes, s.shown(fmt.Sprintf(format, args...)))
}

// Send records an event, which is handled once the stage has succeeded.
func (s *Session) Send(event step.Event) {
	s.run.mutex.Lock()
	defer s.run.mutex.Unlock()
	if s.wants(event.Name) {
		s.events = append(s.events, event)
	}
}

func (s *Session) forget(event string) {
	s.events = slices.DeleteFunc(s.events, func(e step.Event) bool { return e.Name == event })
}

// Event returns the event being handled, or nil if the stage is no action. An
// action that moves the file changes File, for those that follow.
func (s *Session) Event() *step.Event { return s.event }

func (s *Session) wants(event string) bool { return s.event == nil && len(s.on[event]) > 0 }

func (s *Session) shown(text string) string { return location.Redact(s.run.variables.hide(text)) }

// applied records that a failure would now leave something changed.
func (s *Session) applied() error { return s.run.change(func() { s.saved.Applied = true }) }

func (s *Session) progress(progress schemasync.Progress) {
	if report := s.run.options.Progress; report != nil {
		s.run.mutex.Lock()
		defer s.run.mutex.Unlock()
		report(progress)
	}
}

func (s *Session) inputs(ctx context.Context) (map[string]string, error) {
	entry, err := s.run.entry(s.position, true)
	if err != nil {
		return nil, err
	}
	versions, err := inputsOf(ctx, s, entry.Stage)
	hidden := map[string]string{}
	for name, version := range versions {
		hidden[s.shown(name)] = version
	}
	return hidden, err
}

func inputsOf(ctx context.Context, s *Session, readers ...any) (map[string]string, error) {
	all := map[string]string{}
	for _, reader := range readers {
		if inputter, ok := reader.(Inputter); ok {
			versions, err := inputter.Inputs(ctx, s)
			if err != nil {
				return nil, err
			}
			maps.Copy(all, versions)
		}
	}
	return all, nil
}

func (s *Session) runStage(ctx context.Context) error {
	if s.saved.finished() {
		s.result.Status = DoneBefore
		return nil
	}
	s.result.Status = Failed
	entry, err := s.run.entry(s.position, true)
	if s.on, s.result.Label = entry.On, s.shown(entry.Label); err == nil && !s.saved.Done {
		err = s.attempt(ctx, entry.Stage)
	}
	if err == nil {
		err = s.handleEvents(ctx)
	}
	if _, asks := entry.Stage.(Ask); !asks && ctx.Err() == nil {
		s.run.refreshInputs(ctx)
	}
	if _, waiting := errors.AsType[*Question](err); waiting {
		s.result.Status = Waiting
	}
	if saveErr := s.run.change(func() {}); err != nil || saveErr != nil {
		return errors.Join(err, saveErr)
	}
	s.result.Status = Done
	return nil
}

func (s *Session) attempt(ctx context.Context, stage Stage) (err error) {
	if s.saved.Inputs, err = s.inputs(ctx); err != nil {
		return err
	}
	if err := ctx.Err(); err != nil {
		return err
	}
	if err := stage.Run(ctx, s); err != nil {
		return err
	}
	return s.run.change(func() {
		switch s.saved.Done = true; stage.(type) {
		case Ask, Fetch, Load: // a load says so itself
		default:
			s.saved.Applied = true
		}
		for _, event := range s.events {
			s.saved.Events = append(s.saved.Events, rewritten(event, s.run.variables.hide))
		}
	})
}

// handleEvents runs the actions. The state is saved after each on a file, since
// they may move it. For other events, which may be many, it is saved every
// second: after a kill the last few are handled again.
func (s *Session) handleEvents(ctx context.Context) error {
	lastSave := time.Now()
	for len(s.saved.Events) > 0 {
		s.event = new(rewritten(s.saved.Events[0], s.run.variables.reveal))
		actions := s.on[s.event.Name]
		for _, action := range actions[min(s.saved.Actions, len(actions)):] {
			if err := ctx.Err(); err != nil {
				return err
			}
			if err := action.Run(ctx, s); err != nil {
				return fmt.Errorf("on %s: %s: %w", s.event.Name, s.run.registry.kindOf(action), err)
			}
			s.saved.Events[0], s.saved.Applied = rewritten(*s.event, s.run.variables.hide), true
			s.saved.Actions, s.saved.Memory = s.saved.Actions+1, nil
			if s.event.File != "" || time.Since(lastSave) > time.Second {
				if err := s.run.change(func() { lastSave = time.Now() }); err != nil {
					return err
				}
			}
		}
		s.saved.Events, s.saved.Actions = s.saved.Events[1:], 0
	}
	return nil
}

func rewritten(event step.Event, rewrite func(string) string) step.Event {
	event.File, event.Data = rewrite(event.File), maps.Clone(event.Data)
	for name, value := range event.Data {
		event.Data[name] = rewrite(value)
	}
	return event
}
