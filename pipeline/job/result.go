package job

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	schemasync "github.com/schemactl/schemactl/sync"
)

// Result is what a run did, as far as it came.
type Result struct {
	Pipeline string         `json:"pipeline"`
	Run      string         `json:"run"`
	Stages   []*StageResult `json:"stages"`
}

// Status is how a stage ended.
type Status string

// The statuses.
const (
	Done Status = "done"
	// DoneBefore is a stage that had finished when the run was resumed.
	DoneBefore Status = "done before"
	Failed     Status = "failed"
	Waiting    Status = "waiting"
)

// StageResult is what one stage did.
type StageResult struct {
	Name   string       `json:"name"`
	Label  string       `json:"label,omitempty"`
	Status Status       `json:"status"`
	Loads  []LoadResult `json:"loads,omitempty"`
	// Notes say what else it did, a line each.
	Notes []string `json:"notes,omitempty"`
}

// LoadResult is the outcome for one target. It has no Result if the load failed,
// or had finished when the run was resumed.
type LoadResult struct {
	Target string             `json:"target"`
	Status Status             `json:"status"`
	Result *schemasync.Result `json:"result,omitempty"`
	Error  string             `json:"error,omitempty"`
}

// Stopped is the error of a run that did not reach its end.
type Stopped struct {
	Stage string
	// Err is the cause, and is a [*Question] if the run waits for an answer.
	Err error
	// Partial is set if the run has changed something, or may have.
	Partial bool
	// Done and Remaining name the stages.
	Done, Remaining []string
}

func (s *Stopped) Unwrap() error { return s.Err }

func (s *Stopped) Error() string {
	separator := " "
	if strings.Contains(s.Err.Error(), "\n") {
		separator = "\n"
	}
	return "stage " + s.Stage + ":" + separator + s.Err.Error()
}

func (r *run) stopped(position int, err error) *Stopped {
	stopped := &Stopped{Stage: r.state.Stages[position].Name, Err: r.withoutSecrets(err)}
	_, stopped.Partial = errors.AsType[*schemasync.PartialError](err)
	for _, saved := range r.state.Stages {
		stopped.Partial = stopped.Partial || saved.Applied
		if saved.Done {
			stopped.Done = append(stopped.Done, saved.Name)
		}
		for _, event := range saved.Events {
			stopped.Remaining = append(stopped.Remaining, saved.Name+" on "+event.Name)
		}
		if !saved.Done && cmp.Or(r.options.Only, saved.Name) == saved.Name {
			stopped.Remaining = append(stopped.Remaining, saved.Name)
		}
	}
	stopped.Remaining = slices.Compact(stopped.Remaining)
	return stopped
}
