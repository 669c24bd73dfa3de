package request

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/schemactl/schemactl/base/names"
	"github.com/schemactl/schemactl/render/review"
	schemasync "github.com/schemactl/schemactl/sync"
)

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

// Print shows the targets' outcomes and the outputs.
func (r *Report) Print(to Console) error {
	var failures []error
	for _, target := range r.Loads {
		switch {
		case target.Result != nil:
			failures = append(failures, to.prose(to.Out, func(out io.Writer) error {
				return review.Result(out, target.Result, target.Target, to.Style)
			}))
		case target.Output != nil:
			if len(r.Loads) > 1 {
				fmt.Fprintf(to.Out, "%s:\n", names.Printable(target.Target))
			}
			failures = append(failures, target.Output.Print(to))
		case len(r.Loads) > 1:
			fmt.Fprintf(to.Out, "%s: %s.\n", names.Printable(target.Target), target.Status)
		}
	}
	for _, output := range r.Outputs {
		failures = append(failures, output.Print(to))
	}
	return errors.Join(failures...)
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
