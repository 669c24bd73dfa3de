package request

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/schemactl/schemactl/base/names"
	"github.com/schemactl/schemactl/render/review"
	schemasync "github.com/schemactl/schemactl/sync"
)

// subjectsInNote is how many tables or columns a note that is about many names.
const subjectsInNote = 6

// Report is what a request did.
type Report struct {
	// Loads has the outcome for each target, and Outputs the results that concern none.
	Loads   []TargetResult `json:"loads,omitempty"`
	Outputs []Output       `json:"outputs,omitempty"`
	// Notes say what else it did, a line each. Asides are like them, but for standard error.
	Notes  []string `json:"notes,omitempty"`
	Asides []string `json:"-"`
}

// Status is how a stage, or its work on one target, ended.
type Status string

// The statuses.
const (
	Done Status = "done"
	// DoneBefore had finished when the run was resumed.
	DoneBefore Status = "done before"
	Failed     Status = "failed"
	Waiting    Status = "waiting"
	// Skipped was left out of a dry run.
	Skipped Status = "skipped"
	// NotStarted is a target that a rollout did not reach.
	NotStarted Status = "not started"
)

// TargetResult is the outcome for one target: the Result of a request that changes
// it, or the Output of one that reports on it. After a failure there may be neither.
type TargetResult struct {
	Target string             `json:"target"`
	Status Status             `json:"status"`
	Result *schemasync.Result `json:"result,omitempty"`
	Output Output             `json:"output,omitempty"`
	Error  string             `json:"error,omitempty"`
	// ID stands for the target in a run's state, wherever the run is started from.
	ID string `json:"-"`

	// tenant and filled are those of its [location.Place].
	tenant, filled string
	// partial is set if a failure has left the target changed.
	partial bool
	// known is the result of key, once that has been asked for.
	known outcomeKey
}

// Output is a result that is printed for people, or marshalled as JSON.
type Output interface {
	Print(to Console) error
}

// Console is where results are printed.
type Console struct {
	Out, Err io.Writer
	Style    review.Style
	// Advise, if set, rewords the advice in what is printed for people.
	Advise func(string) string
}

// prose prints a text for people, as opposed to one that a program may read.
func (c Console) prose(to io.Writer, write func(io.Writer) error) error {
	if c.Advise == nil {
		return write(to)
	}
	var text strings.Builder
	if err := write(&text); err != nil {
		return err
	}
	_, err := io.WriteString(to, c.Advise(text.String()))
	return err
}

// notes prints each with its label. A failure to do so is not worth failing the run.
func (c Console) notes(to io.Writer, skipped, notes []string) {
	_ = c.prose(to, func(to io.Writer) error {
		if len(skipped) > 0 {
			fmt.Fprintln(to, "Skipped:", names.Printable(strings.Join(skipped, ", ")))
		}
		for _, note := range notes {
			fmt.Fprintln(to, "Note:", names.Printable(note))
		}
		return nil
	})
}

// ChangedAny reports whether any target has been changed, or may have been.
func (r *Report) ChangedAny() bool {
	return slices.ContainsFunc(r.Loads, func(t TargetResult) bool {
		return t.partial || t.Result != nil && !t.Result.DryRun && t.Result.Changed()
	})
}

// Print shows the outputs and the targets' outcomes, those that are alike as one.
func (r *Report) Print(to Console) error {
	var failures []error
	groups := groupOutcomes(r.Loads)
	for _, alike := range groups {
		label := alike.label(r.Loads)
		target := r.Loads[alike[0]]
		compared, isComparison := target.Output.(*Compared)
		each := label // for a sentence about one target
		if len(alike) > 1 {
			each = "Each of " + label
		}
		switch {
		case target.Result != nil:
			failures = append(failures, printHeaded(to, label, len(groups) > 1, func(out io.Writer) error {
				if !target.Result.Changed() {
					return review.Result(out, target.Result, each, to.Style)
				}
				return review.Result(out, target.Result, label, to.Style)
			}))
		case isComparison && len(r.Loads) > 1:
			failures = append(failures, printHeaded(to, label, len(groups) > 1, func(out io.Writer) error {
				return review.Comparison(out, compared.Comparison, each, to.Style)
			}))
		case target.Output != nil && len(r.Loads) > 1:
			failures = append(failures, printLabelled(to, label, target.Output))
		case target.Output != nil:
			failures = append(failures, target.Output.Print(to))
		case len(r.Loads) > 1:
			fmt.Fprintf(to.Out, "%s: %s.\n", names.Printable(label), target.Status)
		}
	}
	for _, output := range r.Outputs {
		failures = append(failures, output.Print(to))
	}
	return errors.Join(failures...)
}

// printHeaded prints a result whose last line names its targets. Among others, one of several lines has their names above it too.
func printHeaded(to Console, label string, amongOthers bool, write func(io.Writer) error) error {
	var text strings.Builder
	if err := to.prose(&text, write); err != nil {
		return err
	}
	result := text.String()
	if amongOthers && strings.Count(result, "\n") > 1 {
		result = "-- " + names.Printable(label) + "\n" + result + "\n"
	}
	_, err := io.WriteString(to.Out, result)
	return err
}

// printLabelled puts an output of one line beside its label, and a longer one below.
func printLabelled(to Console, label string, output Output) error {
	var text strings.Builder
	out := to.Out
	to.Out = &text
	if err := output.Print(to); err != nil {
		return err
	}
	separator := " "
	if strings.Count(text.String(), "\n") != 1 {
		separator = "\n"
	}
	heading := names.Printable(label) + ":" + separator
	if planned, ok := output.(*Planned); ok && planned.format == "sql" {
		heading = "-- " + names.Printable(label) + "\n"
	} else if ok && planned.format == "markdown" {
		heading = "\n    " + names.Printable(label) + "\n\n" // as code, where a name stays text
	}
	_, err := fmt.Fprint(out, heading, text.String())
	return err
}

// WriteJSON writes a value as all of schemactl's JSON output is written.
func WriteJSON(to io.Writer, value any) error {
	encoder := json.NewEncoder(to)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	return encoder.Encode(value)
}

// marshalled is MarshalJSON for an output whose JSON a function writes.
func marshalled(write func(io.Writer) error) ([]byte, error) {
	var text bytes.Buffer
	err := write(&text)
	return text.Bytes(), err
}

// Sole returns the one result of a request that had at most one target, for its JSON.
func (r *Report) Sole() any {
	switch {
	case len(r.Loads) == 1 && r.Loads[0].Result != nil:
		return r.Loads[0].Result
	case len(r.Loads) == 1:
		return r.Loads[0].Output
	case len(r.Outputs) == 1:
		return r.Outputs[0]
	default:
		return r
	}
}
