package job

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/schemactl/schemactl/base/names"
	"github.com/schemactl/schemactl/pipeline/step"
	"github.com/schemactl/schemactl/row"
	"github.com/schemactl/schemactl/spreadsheetdb"
)

// Ask is the stage that gets a value, or the approval of a later load's plan. The
// answer comes from [Options.Set], else from [Options.Prompt]; with neither, the
// run pauses. Answers are saved, so they must be no secrets.
type Ask struct {
	Name    string        `help:"The variable that takes the answer; for an approval, approve if omitted."`
	Prompt  string        `help:"The question."`
	Type    step.TypeName `help:"The type of the answer; text if omitted."`
	Options []string      `setting:"saved" help:"The answers to choose from."`
	Default string        `setting:"saved" help:"What an empty answer at the prompt means."`
	Approve string        `help:"The name of a later load stage, whose plan is shown for a yes or a no."`
}

// Question is what an [Ask] wants to know. As an error, it means that the run waits.
type Question struct {
	Name    string   `json:"name"`
	Prompt  string   `json:"prompt"`
	Type    string   `json:"type"`
	Options []string `json:"options,omitempty"`
	Default string   `json:"default,omitempty"`
	// Plans holds the dry run of the load to approve, for each target.
	Plans []LoadResult `json:"plans,omitempty"`
	// Problem says why the last answer would not do.
	Problem string `json:"problem,omitempty"`
}

func (q *Question) Error() string { return "waiting for " + q.Name + ": " + q.Prompt }

// ErrDeclined is the error for a plan that was not approved.
var ErrDeclined = errors.New("the plan was not approved")

func (a Ask) variable() string { return cmp.Or(a.Name, "approve") }

// Validate implements the optional method of a [Stage].
func (a Ask) Validate() error {
	switch {
	case a.Name == "" && a.Approve == "":
		return errors.New("give the name of a variable, or a load stage to approve")
	case strings.ContainsAny(a.Name, ".=} "):
		return fmt.Errorf("%q cannot be a variable's name", a.Name)
	case a.Approve != "" && (a.Type != "" || a.Default != "" || len(a.Options) > 0):
		return errors.New("an approval is a yes or a no, so it has no type, options or default")
	case a.Default != "":
		_, err := a.parse(a.Default)
		return err
	default:
		return nil
	}
}

func (a Ask) typeName() string {
	if a.Approve != "" {
		return "boolean"
	}
	return cmp.Or(string(a.Type), "text")
}

// parse returns the canonical text of an answer.
func (a Ask) parse(answer string) (string, error) {
	t, err := spreadsheetdb.ParseType(a.typeName())
	if err != nil {
		return "", err
	}
	if len(a.Options) > 0 && !slices.Contains(a.Options, answer) {
		return "", fmt.Errorf("%q is not one of %s%s", answer, strings.Join(a.Options, ", "), names.Hint(answer, a.Options))
	}
	value, err := row.To(t)(row.NewText(answer))
	if err != nil {
		return "", fmt.Errorf("%q %w", answer, err)
	}
	return value.String(), nil
}

// normalized is a value as it would be saved.
func (r *run) normalized(name, value string) string {
	for _, entry := range r.pipeline.Stages {
		if ask, ok := entry.Stage.(Ask); ok && ask.variable() == name {
			if canonical, err := ask.parse(value); err == nil {
				return canonical
			}
		}
	}
	return value
}

// subject returns the position among the entries of the load to approve.
func (a Ask) subject(entries []Entry) (int, error) {
	var loads []string
	for i, entry := range entries {
		if _, ok := entry.Stage.(Load); ok && entry.Name == a.Approve {
			return i, nil
		} else if ok {
			loads = append(loads, entry.Name)
		}
	}
	return 0, fmt.Errorf("no later load stage is named %q%s", a.Approve, names.Hint(a.Approve, loads))
}

func (a Ask) load(s *Session) (Load, *Session, error) {
	position, err := a.subject(s.run.pipeline.Stages)
	if err != nil {
		return Load{}, nil, err
	}
	entry, err := s.run.entry(position, true)
	load, _ := entry.Stage.(Load)
	return load, s.run.session(position), err
}

// Inputs implements [Inputter]: a plan holds only for the files that it was made from.
func (a Ask) Inputs(ctx context.Context, s *Session) (map[string]string, error) {
	if a.Approve == "" {
		return nil, nil
	}
	load, session, err := a.load(s)
	if err != nil {
		return nil, err
	}
	return load.Inputs(ctx, session)
}

// Run implements [Stage].
func (a Ask) Run(ctx context.Context, s *Session) error {
	name, r := a.variable(), s.run
	q := &Question{Name: name, Prompt: s.shown(cmp.Or(a.Prompt, name)), Type: a.typeName(), Options: a.Options, Default: a.Default}
	answer, given := r.state.Answers[name]
	delete(r.state.Answers, name)
	if shown := s.Recall("plan"); a.Approve != "" && (!given || shown != "") {
		plan, err := a.plan(ctx, s, q)
		if err != nil {
			return err
		}
		if given && plan != shown {
			given, q.Problem = false, "the plan is no longer the one that was shown"
		}
	}
	value, err := a.settle(ctx, r, q, answer, given)
	if err != nil {
		return err
	}
	if a.Approve != "" && value != "true" {
		return ErrDeclined
	}
	s.Notef("%s is %s", name, value)
	return r.change(func() { r.state.Values[name], r.variables.values[name] = value, value })
}

// settle returns the answer that was given, if it will do, or else asks until one does.
func (a Ask) settle(ctx context.Context, r *run, q *Question, answer string, given bool) (string, error) {
	value, err := a.parse(answer)
	for !given || err != nil {
		if given {
			q.Problem = err.Error()
		}
		if r.options.Prompt == nil {
			return "", q
		}
		if answer, err = r.options.Prompt(ctx, q); err != nil {
			return "", err
		}
		answer, given, q.Plans = cmp.Or(answer, q.Default), true, nil
		value, err = a.parse(answer)
		if answer == "" {
			err = errors.New("an answer is needed")
		}
	}
	return value, nil
}

// plan puts the dry run in the question, and remembers and returns its fingerprint.
func (a Ask) plan(ctx context.Context, s *Session, q *Question) (string, error) {
	load, session, err := a.load(s)
	if err != nil {
		return "", err
	}
	if err := load.run(ctx, session, true); err != nil {
		return "", err
	}
	q.Plans, q.Prompt, q.Default = session.result.Loads, s.shown(cmp.Or(a.Prompt, "Go ahead with "+a.Approve+"?")), "no"
	hash := sha256.New()
	for _, plan := range q.Plans {
		// The target's name depends on where the command is run from.
		if err := json.NewEncoder(hash).Encode(plan.Result); err != nil {
			return "", err
		}
	}
	fingerprint := fmt.Sprintf("%x", hash.Sum(nil))
	return fingerprint, s.Remember("plan", fingerprint)
}

// approved reports whether an ask has had a load's plan approved.
func (r *run) approved(stage string) bool {
	return slices.ContainsFunc(r.pipeline.Stages, func(entry Entry) bool {
		ask, ok := entry.Stage.(Ask)
		return ok && ask.Approve == stage && r.state.Values[ask.variable()] == "true"
	})
}
