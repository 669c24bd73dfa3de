package command

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/schemactl/schemactl/base/names"
	"github.com/schemactl/schemactl/pipeline/job"
	"github.com/schemactl/schemactl/request"
	schemasync "github.com/schemactl/schemactl/sync"
)

// runView shows a run as it goes, and asks its questions.
type runView struct {
	*App
	bar    *progress
	dryRun bool
}

// stage ignores a failure to print, which must not stop the work half done.
func (v *runView) stage(result *job.StageResult) {
	v.bar.clear()
	if v.JSON {
		return
	}
	heading := result.Name
	if result.Label != "" {
		heading += " (" + result.Label + ")"
	}
	fmt.Fprintf(v.Stdout, "== %s: %s\n", names.Printable(heading), result.Status)
	_ = result.Print(v.console(v.Stdout, request.AdviceForStage))
	for _, note := range result.Notes {
		fmt.Fprintln(v.Stdout, names.Printable(note))
	}
}

func (v *runView) printPlans(to io.Writer, q *job.Question) error {
	report := request.Report{Loads: q.Plans}
	return report.Print(v.console(to, request.AdviceForStage))
}

func (v *runView) confirmStage(ctx context.Context, preview job.LoadResult) error {
	v.bar.clear()
	return v.confirm(ctx, preview, request.AdviceForStage)
}

func (v *runView) prompt(ctx context.Context, q *job.Question) (string, error) {
	v.bar.clear()
	if err := v.printPlans(v.Stderr, q); err != nil {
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

// end reports how the run ended, and how to go on if it stopped.
func (v *runView) end(ctx context.Context, result *job.Result, err error, resume string) error {
	stopped, _ := errors.AsType[*job.Stopped](err)
	question, waiting := errors.AsType[*job.Question](err)
	_, found := errors.AsType[*request.Found](err)
	code := 0
	switch {
	case waiting:
		code = exitWaiting
	case stopped != nil && stopped.Partial:
		code = exitPartial
	case found:
		code = exitDifferences
	case err != nil:
		code = exitFailed
	}
	if stopped != nil && ctx.Err() != nil {
		stopped.Err = errors.New("interrupted")
	}
	switch {
	case v.JSON:
		v.printRunJSON(result, stopped, question, code)
	case waiting:
		v.printQuestion(question, resume)
	case stopped != nil:
		v.printStop(context.WithoutCancel(ctx), stopped, code, resume)
	}
	if code == 0 {
		return nil
	}
	return reported{code}
}

func (v *runView) printQuestion(q *job.Question, resume string) {
	_ = v.printPlans(v.Stdout, q)
	if q.Problem != "" {
		fmt.Fprintln(v.Stderr, names.Printable(q.Name+": "+q.Problem))
	}
	answer := strings.ToUpper(q.Type)
	if q.Plans != nil || strings.HasPrefix(q.Name, request.WaveQuestion) {
		answer = "yes"
	}
	if v.dryRun {
		resume = "run it again with"
	}
	fmt.Fprintln(v.Stderr, names.Printable("Waiting for "+q.Name+": "+q.Prompt+" ("+expected(q)+")"))
	fmt.Fprintln(v.Stderr, names.Printable("To answer: "+resume+" --set "+q.Name+"="+answer))
}

func (v *runView) printStop(ctx context.Context, stopped *job.Stopped, code int, resume string) {
	v.printError(ctx, stopped, code)
	if stopped.Partial {
		fmt.Fprintln(v.Stderr, names.Printable("The run is partly applied. Still to do: "+strings.Join(stopped.Remaining, ", ")+"."))
	} else {
		fmt.Fprintln(v.Stderr, "No target was changed.")
	}
	goesOn := stopped.Partial || len(stopped.Done) > 0 || errors.Is(stopped, schemasync.ErrNotApproved)
	if goesOn && !v.dryRun {
		fmt.Fprintln(v.Stderr, "To go on:", names.Printable(resume))
	}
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
			summary.Errors = failure.Errors
			summary.Total = failure.Total
		}
	}
	if err := v.writeJSON(summary); err != nil {
		fmt.Fprintln(v.Stderr, "the result could not be printed:", err)
	}
}
