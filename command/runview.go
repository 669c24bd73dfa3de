package command

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/schemactl/schemactl/base/names"
	"github.com/schemactl/schemactl/pipeline/job"
	"github.com/schemactl/schemactl/render/review"
)

const exitWaiting = 4

// runView shows a run as it goes, and asks its questions.
type runView struct {
	*App
	bar *progress
}

// stage ignores a failure to print, which must not stop the work half done.
func (v *runView) stage(result *job.StageResult) {
	v.bar.clear()
	if v.json {
		return
	}
	heading := result.Name
	if result.Label != "" {
		heading += " (" + result.Label + ")"
	}
	fmt.Fprintf(v.Stdout, "== %s: %s\n", names.Printable(heading), result.Status)
	_ = printLoads(v.Stdout, result.Loads)
	for _, note := range result.Notes {
		fmt.Fprintln(v.Stdout, names.Printable(note))
	}
}

func printLoads(to io.Writer, loads []job.LoadResult) (err error) {
	for _, load := range loads {
		if load.Result != nil {
			err = errors.Join(err, review.Result(to, load.Result, load.Target, styleFor(to)))
		} else if len(loads) > 1 {
			fmt.Fprintf(to, "%s: %s.\n", names.Printable(load.Target), load.Status)
		}
	}
	return err
}

func (v *runView) confirmLoad(ctx context.Context, load job.LoadResult) error {
	v.bar.clear()
	asking := *v.App
	asking.target = load.Target
	return asking.confirm(ctx, load.Result)
}

func (v *runView) prompt(ctx context.Context, q *job.Question) (string, error) {
	v.bar.clear()
	if err := printLoads(v.Stderr, q.Plans); err != nil {
		return "", err
	}
	if q.Problem != "" {
		fmt.Fprintln(v.Stderr, names.Printable(q.Problem))
	}
	prompt := q.Prompt + " (" + expected(q) + ")"
	if q.Default != "" {
		prompt += " [" + q.Default + "]"
	}
	answer, err := v.ask(ctx, names.Printable(prompt)+" ")
	// The end of input reads as an empty answer, and would do so for ever.
	if err == nil && answer == "" && q.Default == "" {
		return "", q
	}
	return answer, err
}

func expected(q *job.Question) string {
	switch {
	case len(q.Options) > 0:
		return strings.Join(q.Options, "|")
	case q.Type == "boolean":
		return "yes|no"
	default:
		return q.Type
	}
}

// stoppedRun is the end of a run with an exit code of its own.
type stoppedRun struct {
	error
	code int
}

func (s stoppedRun) ExitStatus() int { return s.code }
func (s stoppedRun) Unwrap() error   { return s.error }

// end reports how the run ended, and how to go on if it stopped.
func (v *runView) end(ctx context.Context, result *job.Result, err error, resume string) error {
	stopped, _ := errors.AsType[*job.Stopped](err)
	question, waiting := errors.AsType[*job.Question](err)
	code := 0
	switch {
	case waiting:
		code, resume = exitWaiting, resume+" --set "+question.Name+"="+strings.ToUpper(question.Type)
		if question.Plans != nil {
			resume = strings.TrimSuffix(resume, "BOOLEAN") + "yes"
		}
	case stopped != nil && stopped.Partial:
		code = exitPartial
	case err != nil:
		code = exitFailed
	}
	if stopped != nil && ctx.Err() != nil {
		stopped.Err = errors.New("interrupted")
	}
	switch {
	case v.json:
		v.printRunJSON(result, stopped, question, code)
	case waiting:
		_ = printLoads(v.Stdout, question.Plans)
		if question.Problem != "" {
			fmt.Fprintln(v.Stderr, names.Printable(question.Name+": "+question.Problem))
		}
		fmt.Fprintf(v.Stderr, "%s\nTo answer: %s\n", names.Printable("Waiting for "+question.Name+": "+question.Prompt+" ("+expected(question)+")"), names.Printable(resume))
	case stopped != nil:
		v.exit(context.WithoutCancel(ctx), stopped)
		if stopped.Partial {
			fmt.Fprintln(v.Stderr, names.Printable("The run is partly applied. Still to do: "+strings.Join(stopped.Remaining, ", ")+"."))
		} else {
			fmt.Fprintln(v.Stderr, "No target was changed.")
		}
		if stopped.Partial || len(stopped.Done) > 0 {
			fmt.Fprintln(v.Stderr, "To go on:", names.Printable(resume))
		}
	}
	if code == 0 {
		return nil
	}
	return stoppedRun{found{}, code} // all has been said
}

func (v *runView) printRunJSON(result *job.Result, stopped *job.Stopped, question *job.Question, code int) {
	summary := struct {
		*job.Result
		Exit      int           `json:"exit"`
		Question  *job.Question `json:"question,omitempty"`
		Errors    []jsonError   `json:"errors,omitempty"`
		Total     int64         `json:"total,omitempty"`
		Remaining []string      `json:"not_applied,omitempty"`
	}{Result: result, Exit: code, Question: question}
	if stopped != nil {
		summary.Remaining = stopped.Remaining
		if question == nil {
			failure := v.describeError(stopped.Err, code)
			summary.Errors, summary.Total = failure.Errors, failure.Total
		}
	}
	if err := v.writeJSON(summary); err != nil {
		fmt.Fprintln(v.Stderr, "the result could not be printed:", err)
	}
}
