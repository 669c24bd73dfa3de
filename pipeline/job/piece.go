package job

import (
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/schemactl/schemactl/pipeline/step"
)

// Hosted is a run whose state a workflow engine keeps. It takes the stages one by one, as [Piece] values, on any machine.
type Hosted struct {
	// ID and Started give ${run.id} and ${run.date}.
	ID      string    `json:"id"`
	Started time.Time `json:"started"`
	// Set holds the variables that were given, and the answers so far.
	Set map[string]string `json:"set,omitempty"`
}

// Piece is one try at a stage of a [Hosted] run. Its errors may hold secrets, until [Session.Shown] has taken them out.
type Piece struct {
	// Entry has its variables filled in.
	Entry   Entry
	Session *Session

	attempt *attempt
}

// Memory is what a [Piece] has done so far, for the next try if this one is cut short.
type Memory struct {
	Values map[string]string `json:"values,omitempty"`
	// Events are still to be handled, and Actions counts what is done for the first.
	Events  []step.Event `json:"events,omitempty"`
	Actions int          `json:"actions,omitempty"`
}

func (p *Pipeline) host(hosted Hosted, options Options) (*run, error) {
	options.Set = hosted.Set
	r := p.newRun(options)
	r.store = &store{}
	if err := errors.Join(r.checkOptions(), r.startAfresh()); err != nil {
		return nil, r.withoutSecrets(err)
	}
	r.state.ID = hosted.ID
	r.state.Started = hosted.Started
	r.setValues()
	return r, nil
}

// Check makes the checks with which a run begins, and one of the caller's. That is given the
// stages, with the variables that have values filled in.
func (p *Pipeline) Check(hosted Hosted, also func([]Entry) error) error {
	r, err := p.host(hosted, Options{})
	if err != nil {
		return err
	}
	var entries []Entry
	for i := range r.pipeline.Stages {
		if err := r.checkStage(i); err != nil {
			return r.withoutSecrets(err)
		}
		entry, _ := r.entry(i, false) // it has been checked
		entries = append(entries, entry)
	}
	if err := also(entries); err != nil {
		return r.withoutSecrets(err)
	}
	return nil
}

// Passwords names the variables and questions whose values go into the password of a location.
func (p *Pipeline) Passwords(hosted Hosted) ([]string, error) {
	r, err := p.host(hosted, Options{})
	if err != nil {
		return nil, err
	}
	return slices.Sorted(maps.Keys(r.state.passwords)), nil
}

// Piece prepares the stage at a position. Of the options it takes DryRun, Progress, Stdout and Stderr.
func (p *Pipeline) Piece(hosted Hosted, position int, memory Memory, options Options) (*Piece, error) {
	r, err := p.host(hosted, options)
	if err != nil {
		return nil, err
	}
	for _, earlier := range r.pipeline.Stages[:position] {
		ask, asks := earlier.Stage.(Ask)
		answer, given := r.state.Answers[ask.variable()]
		if asks && ask.Approve != "" { // the run would have ended at a no
			r.variables.values[ask.variable()] = "true"
		} else if asks && given {
			r.variables.values[ask.variable()] = r.normalized(ask.variable(), answer)
		}
	}
	entry, err := r.entry(position, true)
	if err != nil {
		return nil, r.withoutSecrets(err)
	}
	a := r.attempt(position)
	a.saved.Memory = maps.Clone(memory.Values)
	a.saved.Events = slices.Clone(memory.Events)
	a.saved.Actions = memory.Actions
	if !options.DryRun {
		a.on = entry.On
	}
	return &Piece{Entry: entry, Session: a.session, attempt: a}, nil
}

// Inputs returns the versions of what the stage reads, by names with no secret in them.
func (p *Piece) Inputs(ctx context.Context) (map[string]string, error) { return p.attempt.inputs(ctx) }

// Run runs the stage without its actions. The events that have any are then in [Piece.Memory].
func (p *Piece) Run(ctx context.Context) error {
	defer p.attempt.run.responses.Close()
	return p.attempt.run.present(p.Entry.Stage, p.attempt.runOnce(ctx, p.Entry.Stage))
}

// HandleEvents runs the actions for the events in the memory.
func (p *Piece) HandleEvents(ctx context.Context) error { return p.attempt.handleEvents(ctx) }

// HandleFailure runs the actions for [StageFailed].
func (p *Piece) HandleFailure(ctx context.Context, failure error) error {
	return p.attempt.handleFailure(ctx, failure)
}

// Memory may be called while the piece runs.
func (p *Piece) Memory() Memory {
	r := p.attempt.run
	r.mutex.Lock()
	defer r.mutex.Unlock()
	saved := &r.state.Stages[p.attempt.position]
	return Memory{Values: maps.Clone(saved.Memory), Events: slices.Clone(saved.Events), Actions: saved.Actions}
}

// Variable names the variable that takes the answer.
func (a Ask) Variable() string { return a.variable() }
