package job

import (
	"errors"
	"slices"
	"strings"

	"github.com/schemactl/schemactl/request"
	schemasync "github.com/schemactl/schemactl/sync"
)

// Result is what a run did, as far as it came.
type Result struct {
	Pipeline string         `json:"pipeline"`
	Run      string         `json:"run"`
	Stages   []*StageResult `json:"stages"`
}

// Status is how a stage ended.
type Status = request.Status

// The statuses.
const (
	Done       = request.Done
	DoneBefore = request.DoneBefore
	Failed     = request.Failed
	Waiting    = request.Waiting
	Skipped    = request.Skipped
)

// StageResult is what one stage did.
type StageResult struct {
	Name   string `json:"name"`
	Label  string `json:"label,omitempty"`
	Status Status `json:"status"`
	request.Report
}

// LoadResult is the outcome for one target.
type LoadResult = request.TargetResult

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
		if !saved.Done && r.takes(saved.Name) {
			stopped.Remaining = append(stopped.Remaining, saved.Name)
		}
	}
	stopped.Remaining = slices.Compact(stopped.Remaining)
	return stopped
}
