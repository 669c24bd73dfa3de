package request

import (
	"context"
	"fmt"
	"io"
	"slices"
	"sync"
	"time"

	"github.com/schemactl/schemactl/dialect"
	"github.com/schemactl/schemactl/location"
	"github.com/schemactl/schemactl/pipeline"
	"github.com/schemactl/schemactl/pipeline/step"
	schemasync "github.com/schemactl/schemactl/sync"
)

// Session is where a request runs, and gathers what it did. The zero value runs it
// as a command would. Its methods are safe for concurrent use.
type Session struct {
	// Dir is where relative paths start.
	Dir string
	// Steps holds the steps that a workbook may name; nil means the built-in ones.
	Steps step.Registry
	// Stdin is what the location "-" reads.
	Stdin io.Reader
	// DryRun makes a dry run of a request that changes a target, and keeps one that reports from saving files.
	DryRun bool
	// Confirm, if set, is shown a run that would alter or delete anything. An error stops it.
	Confirm func(context.Context, TargetResult) error
	// Ask, if set, gets a yes or a no from a person. A stage asks through its Run instead.
	Ask func(ctx context.Context, name, prompt string) (bool, error)
	// Progress, if set, is told how the work goes.
	Progress func(schemasync.Progress)

	// Run is the pipeline's run, if the request is a stage, and Stage says what that run has decided for it.
	Run   Run
	Stage Stage

	// Report is complete once the request has returned, with an error or without.
	Report Report

	mutex  sync.Mutex
	events []step.Event
	// needsSchema and forServer say what the source that is being opened is for.
	needsSchema, forServer bool
	// otherDialect is that of the targets, if they have one, and so of a source that is SQL and does not say.
	otherDialect   string
	severalTargets bool
	// compared holds the targets that are only read, and so may be SQL.
	compared []location.Place
}

// Run is the pipeline's run, as one of its stages sees it. It outlives an attempt at that stage.
type Run interface {
	// Value returns a variable, or the answer to an earlier question.
	Value(name string) string
	// Remember saves a value for the stage's next attempt, and Recall returns it. An empty value is forgotten.
	Remember(key, value string) error
	Recall(key string) string
	// MarkApplied records that a failure would now leave something changed. With the same write it remembers any keys.
	MarkApplied(keys ...string) error
	// Ask gets a yes or a no from a person. Its error may mean that the run waits for one.
	Ask(ctx context.Context, name, prompt string) (bool, error)

	// Wants reports whether the stage has actions for an event.
	Wants(event string) bool
	// Event returns the event being handled, or nil if the stage is no action.
	Event() *step.Event

	// Uses is told of each location, whose credentials the run must keep out of what it shows and saves.
	Uses(location string)
	// Shown returns a text without the run's secrets.
	Shown(text string) string
}

// Stage is what a run has decided for one stage.
type Stage struct {
	RunID string
	// Name tells the stage from those of other pipelines that load the same target.
	Name    string
	Started time.Time
	// Restart loads from the first row, even if a load in parts is under way.
	Restart bool
	// Mode and Keys override the stage's own. With OtherLoads, a key may be meant for another stage.
	Mode       dialect.Mode
	Keys       map[string][]string
	OtherLoads bool
	// Approved has the digest of the plan that was approved for each target, by its [TargetResult.ID].
	Approved map[string]string
	// Target, if set, is the one of the stage's targets to work on.
	Target *location.Place
	// Unattended is set if nobody can be asked whether an append was committed, so that the target must record it.
	// Retried is set if an earlier try may have committed.
	Unattended, Retried bool
	// Versions and Responses last as long as the run.
	Versions  *location.Versions
	Responses *step.Responses
}

func (s *Session) inPipeline() bool { return s.Run != nil }

// Path returns a location with any relative path in it taken from the session's folder.
func (s *Session) Path(place string) string { return location.Within(s.Dir, place) }

// Parse reads a location, whose relative path starts in the session's folder.
func (s *Session) Parse(place string, options location.Options) (location.Place, error) {
	s.uses(place)
	return location.Parse(place, s.Dir, options)
}

// Glob returns the places that match the patterns. In a command each must match, since
// one that does not is a slip; a pipeline may list the places where files might be.
func (s *Session) Glob(ctx context.Context, patterns []string, options location.Options) ([]location.Place, error) {
	s.uses(patterns...)
	if s.inPipeline() {
		return location.Glob(ctx, patterns, s.Dir, options)
	}
	var places []location.Place
	for _, pattern := range patterns {
		matches, err := location.Glob(ctx, []string{pattern}, s.Dir, options)
		if err != nil {
			return nil, err
		}
		if len(matches) == 0 {
			p, _ := s.Parse(pattern, options) // it has just been parsed
			return nil, fmt.Errorf("no file matches %s", p)
		}
		places = append(places, matches...)
	}
	return location.Distinct(places), nil
}

func (s *Session) uses(places ...string) {
	for _, place := range places {
		if s.inPipeline() {
			s.Run.Uses(place)
		}
	}
}

// NeedsSchema reports whether the source that is being opened will be asked for its own schema.
func (s *Session) NeedsSchema() bool { return s.needsSchema }

// Value returns a variable, or the answer to an earlier question.
func (s *Session) Value(name string) string {
	if !s.inPipeline() {
		return ""
	}
	return s.Run.Value(name)
}

// Started is when the run began, however often it has been resumed.
func (s *Session) Started() time.Time { return s.Stage.Started }

// Remember saves a value, which must be no secret, for the stage's next attempt.
// From then on the run is resumed only if the stage's inputs are the same.
func (s *Session) Remember(key, value string) error {
	if !s.inPipeline() {
		return nil
	}
	return s.Run.Remember(key, value)
}

// Recall returns what an attempt at this stage has remembered, or "".
func (s *Session) Recall(key string) string {
	if !s.inPipeline() {
		return ""
	}
	return s.Run.Recall(key)
}

func (s *Session) markApplied(keys ...string) error {
	if !s.inPipeline() {
		return nil
	}
	return s.Run.MarkApplied(keys...)
}

// Shown returns a text without any password, or any secret of the run.
func (s *Session) Shown(text string) string {
	if !s.inPipeline() {
		return location.Redact(text)
	}
	return s.Run.Shown(text)
}

// Notef adds a line to the report.
func (s *Session) Notef(format string, args ...any) {
	note := s.Shown(fmt.Sprintf(format, args...))
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.Report.Notes = append(s.Report.Notes, note)
}

// asidef is Notef for a command whose standard output must hold nothing but its result.
func (s *Session) asidef(format string, args ...any) {
	if s.inPipeline() {
		s.Notef(format, args...)
		return
	}
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.Report.Asides = append(s.Report.Asides, fmt.Sprintf(format, args...))
}

func (s *Session) show(output Output) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.Report.Outputs = append(s.Report.Outputs, output)
}

// Send records an event, which is handled once the stage has succeeded.
func (s *Session) Send(event step.Event) {
	if s.wants(event.Name) {
		s.mutex.Lock()
		defer s.mutex.Unlock()
		s.events = append(s.events, event)
	}
}

// Sent returns the events that have been recorded.
func (s *Session) Sent() []step.Event {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	return slices.Clone(s.events)
}

// Event returns the event being handled, or nil if the stage is no action. An
// action that moves the file changes File, for those that follow.
func (s *Session) Event() *step.Event {
	if !s.inPipeline() {
		return nil
	}
	return s.Run.Event()
}

func (s *Session) wants(event string) bool { return s.inPipeline() && s.Run.Wants(event) }

// unread takes back the events of the files whose rows were not read after all.
func (s *Session) unread(matches func(file string) bool) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.events = slices.DeleteFunc(s.events, func(e step.Event) bool { return e.Name == pipeline.FileRead && matches(e.File) })
}

func (s *Session) progress(progress schemasync.Progress) {
	if s.Progress != nil {
		s.Progress(progress)
	}
}
