package job

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/schemactl/schemactl/base/names"
	"github.com/schemactl/schemactl/location"
	"github.com/schemactl/schemactl/pipeline/step"
	"github.com/schemactl/schemactl/request"
	"github.com/schemactl/schemactl/row"
	"github.com/schemactl/schemactl/spreadsheetdb"
)

// Ask is the stage that gets a value, or the approval of a later stage's plan. The
// answer comes from [Options.Set], else from [Options.Prompt]; with neither, the
// run pauses. Answers are saved, unless they go into a URL's password.
type Ask struct {
	Name    string        `help:"The variable that takes the answer; for an approval, approve if omitted."`
	Prompt  string        `help:"The question."`
	Type    step.TypeName `help:"The type of the answer; text if omitted."`
	Options []string      `setting:"saved" help:"The answers to choose from."`
	Default string        `setting:"saved" help:"What an empty answer at the prompt means."`
	Approve string        `help:"The name of a later load, sync or apply, whose plan is shown for a yes or a no."`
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

// Is makes a question a [request.ErrWaiting].
func (q *Question) Is(target error) bool { return target == request.ErrWaiting }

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

// Run implements [Stage].
func (a Ask) Run(ctx context.Context, s *Session) error {
	asking := attemptOf(s)
	r := asking.run
	name := a.variable()
	q := &Question{Name: name, Prompt: s.Shown(cmp.Or(a.Prompt, name)), Type: a.typeName(), Options: a.Options, Default: a.Default}
	answer, given := r.state.Answers[name]
	delete(r.state.Answers, name)
	if wasShown := s.Recall(planKey) != ""; a.Approve != "" && (!given || wasShown) {
		same, err := a.showPlan(ctx, asking, q)
		if err != nil {
			return err
		}
		if given && !same {
			given = false
			q.Problem = "the plan is no longer the one that was shown"
		}
	}
	value, err := a.answer(ctx, r, q, answer, given)
	if err != nil {
		return err
	}
	if a.Approve != "" && value != "true" {
		return ErrDeclined
	}
	err = r.change(func() {
		r.state.Values[name] = value
		r.variables.values[name] = value
		r.findPasswords()
	})
	if r.state.passwords[name] {
		s.Notef("%s is set", name)
	} else {
		s.Notef("%s is %s", name, location.Redact(value, value))
	}
	return err
}

// answer returns the answer that was given, if it will do, or else asks until one does.
func (a Ask) answer(ctx context.Context, r *run, q *Question, answer string, given bool) (string, error) {
	value, err := a.parse(answer)
	for !given || err != nil {
		if given {
			q.Problem = location.Redact(err.Error(), answer)
		}
		if r.options.Prompt == nil {
			return "", q
		}
		if answer, err = r.options.Prompt(ctx, q); err != nil {
			return "", err
		}
		answer = cmp.Or(answer, q.Default)
		given = true
		q.Plans = nil
		value, err = a.parse(answer)
		if answer == "" {
			err = errors.New("an answer is needed")
		}
	}
	return value, nil
}
