package job

import (
	"fmt"
	"slices"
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
func (s *Session) Path(place string) string { return s.run.pipeline.path(place) }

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

func (s *Session) forget(unsent func(step.Event) bool) {
	s.events = slices.DeleteFunc(s.events, unsent)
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
