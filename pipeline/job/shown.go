package job

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"io"
	"os/exec"
	"regexp"
	"slices"
	"strings"

	"github.com/schemactl/schemactl/request"
	"github.com/schemactl/schemactl/row"
	schemasync "github.com/schemactl/schemactl/sync"
)

// present words an operation's error for a pipeline, where its advice must name settings and not flags.
func (r *run) present(stage Stage, err error) error {
	_, isOperation := stage.(request.Operation)
	// What a program has printed is about its own flags.
	if _, fromProgram := errors.AsType[*exec.ExitError](err); err == nil || !isOperation || fromProgram {
		return err
	}
	return rewriteError(err, request.AdviceForStage, false)
}

// withoutSecrets hides passwords, and the values that came from the environment.
func (r *run) withoutSecrets(err error) error { return rewriteError(err, r.variables.shown, true) }

// rewriteError changes an error's text, and that of the causes that a caller may show.
func rewriteError(err error, rewrite func(string) string, secret bool) error {
	text := rewrite(err.Error())
	if text == err.Error() {
		return err
	}
	if joined, ok := err.(interface{ Unwrap() []error }); ok && errors.Join(joined.Unwrap()...).Error() == err.Error() {
		var each []error
		for _, cause := range joined.Unwrap() {
			each = append(each, rewriteError(cause, rewrite, secret))
		}
		return errors.Join(each...)
	}
	if partial, ok := errors.AsType[*schemasync.PartialError](err); ok && partial.Err != nil {
		partial.Err = rewriteError(partial.Err, rewrite, secret)
	}
	if problems, ok := errors.AsType[*row.Problems](err); ok {
		for i := range problems.List {
			rewriteProblem(&problems.List[i], rewrite, secret)
		}
	}
	return &rewrittenError{text, err, rewrite, secret}
}

func rewriteProblem(problem *row.Problem, rewrite func(string) string, secret bool) {
	problem.Message = rewrite(problem.Message)
	if secret {
		problem.File = rewrite(problem.File)
		problem.Value = rewrite(problem.Value)
	}
}

// rewrittenError is an error in other words. If they hide a secret, it gives up only the causes that can hold none.
type rewrittenError struct {
	text    string
	cause   error
	rewrite func(string) string
	secret  bool
}

func (e *rewrittenError) Error() string        { return e.text }
func (e *rewrittenError) Is(target error) bool { return errors.Is(e.cause, target) }

func (e *rewrittenError) As(target any) bool {
	switch target := target.(type) {
	case **row.Problems, **Question, **request.Found, **schemasync.PartialError:
		return errors.As(e.cause, target)
	case *row.Problem:
		found := errors.As(e.cause, target)
		rewriteProblem(target, e.rewrite, e.secret)
		return found
	default:
		return !e.secret && errors.As(e.cause, target)
	}
}

// hideInReport returns a report that shows no secret.
func (v *variables) hideInReport(report request.Report) request.Report {
	report.Loads = slices.Clone(report.Loads)
	for i := range report.Loads {
		target := &report.Loads[i]
		v.hideInResult(target.Result)
		target.Output = v.hideInOutput(target.Output)
		target.Error = request.AdviceForStage(target.Error)
	}
	report.Outputs = slices.Clone(report.Outputs)
	for i, output := range report.Outputs {
		report.Outputs[i] = v.hideInOutput(output)
	}
	return report
}

// hideInResult hides the secrets that steps have put in the rows that a dry run shows, and words the notes for a stage.
func (v *variables) hideInResult(result *schemasync.Result) {
	if result == nil {
		return
	}
	for i := 0; result.Plan != nil && i < len(result.Plan.Notes); i++ {
		note := &result.Plan.Notes[i]
		note.Text = request.AdviceForStage(v.hide(note.Text))
	}
	for _, table := range result.Tables {
		for i := range table.Samples {
			sample := &table.Samples[i]
			sample.Key = v.hide(sample.Key)
			for at, cell := range sample.Cells {
				sample.Cells[at].Old = v.hide(cell.Old)
				sample.Cells[at].New = v.hide(cell.New)
			}
		}
	}
}

func (v *variables) hideInOutput(output request.Output) request.Output {
	if output == nil || !v.hasSecrets() {
		return output
	}
	return hiddenOutput{output, v.hide}
}

type hiddenOutput struct {
	output request.Output
	hide   func(string) string
}

func (h hiddenOutput) Print(to request.Console) error {
	var out, remarks strings.Builder
	err := h.output.Print(request.Console{Out: &out, Err: &remarks, Style: to.Style, Advise: to.Advise})
	_, remarksErr := io.WriteString(to.Err, h.hide(remarks.String()))
	_, outErr := io.WriteString(to.Out, h.hide(out.String()))
	return errors.Join(err, remarksErr, outErr)
}

var jsonString = regexp.MustCompile(`"(?:[^"\\]|\\.)*"`)

func (h hiddenOutput) MarshalJSON() ([]byte, error) {
	text, err := json.Marshal(h.output)
	return jsonString.ReplaceAllFunc(text, func(quoted []byte) []byte {
		var plain string
		_ = json.Unmarshal(quoted, &plain)       // it has just been marshalled
		hidden, _ := json.Marshal(h.hide(plain)) // a string always marshals
		return hidden
	}), err
}

// longestLine is how much of a program's output waits for the end of its line.
const longestLine = 64 << 10

// programOutput passes on what programs print, with the secrets hidden. So that
// none is split, it does so by whole lines if there are any secrets.
type programOutput struct {
	run     *run
	to      io.Writer
	pending []byte
}

func (o *programOutput) Write(text []byte) (int, error) {
	o.run.mutex.Lock()
	defer o.run.mutex.Unlock()
	o.pending = append(o.pending, text...)
	end := len(o.pending)
	if end < longestLine && o.run.variables.hasSecrets() {
		end = bytes.LastIndexAny(o.pending, "\r\n") + 1
	}
	return len(text), o.pass(end)
}

func (o *programOutput) flush() error {
	o.run.mutex.Lock()
	defer o.run.mutex.Unlock()
	return o.pass(len(o.pending))
}

func (o *programOutput) pass(end int) error {
	text := string(o.pending[:end])
	if o.run.variables.hasSecrets() {
		text = o.run.variables.shown(text)
	}
	o.pending = slices.Delete(o.pending, 0, end)
	_, err := io.WriteString(cmp.Or(o.to, io.Discard), text)
	return err
}
