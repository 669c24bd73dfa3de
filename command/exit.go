package command

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/schemactl/schemactl/base/names"
	"github.com/schemactl/schemactl/dialect"
	"github.com/schemactl/schemactl/location"
	"github.com/schemactl/schemactl/request"
	"github.com/schemactl/schemactl/row"
	schemasync "github.com/schemactl/schemactl/sync"
)

const (
	exitDifferences = 1
	exitFailed      = 2
	exitPartial     = 3
	exitWaiting     = 4
)

// reported is the end of a run that has printed all that there is to say.
type reported struct{ code int }

func (r reported) Error() string { return fmt.Sprint("exit code ", r.code) }

// exit reports an error, and returns its exit code.
func (a *App) exit(ctx context.Context, err error) int {
	if err == nil {
		return 0
	}
	if done, ok := errors.AsType[reported](err); ok {
		return done.code
	}
	if found, ok := errors.AsType[*request.Found](err); ok {
		if found.Problems != nil {
			a.printError(ctx, found.Problems, exitDifferences)
		}
		return exitDifferences
	}
	code := exitFailed
	if _, ok := errors.AsType[*schemasync.PartialError](err); ok {
		code = exitPartial
	}
	a.printError(ctx, err, code)
	return code
}

// redact hides passwords, those in a mistyped argument too.
func (a *App) redact(text string) string {
	var locations []string
	for _, arg := range a.args {
		// What follows = may be the value of a flag, or of a variable.
		for rest, more := arg, true; more; _, rest, more = strings.Cut(rest, "=") {
			locations = append(locations, rest)
		}
	}
	return location.Redact(text, locations...)
}

func (a *App) printError(ctx context.Context, err error, code int) {
	var partial *schemasync.PartialError
	if ctx.Err() != nil && code == exitFailed {
		err = errors.New("interrupted")
	} else if ctx.Err() != nil && errors.As(err, &partial) && !partial.Unknown {
		partial.Err = errors.New("interrupted")
	}
	if a.JSON {
		if writeErr := a.writeJSON(a.describeError(err, code)); writeErr == nil {
			return
		}
	}
	for line := range strings.Lines(a.redact(err.Error())) {
		fmt.Fprintln(a.Stderr, names.Printable(strings.ReplaceAll(strings.TrimRight(line, "\r\n"), "\t", "  ")))
	}
	if closing := a.closingLine(err, code); closing != "" {
		fmt.Fprintln(a.Stderr, closing)
	}
	if next := nextCommand(a.args, err.Error()); next != "" && code == exitFailed {
		fmt.Fprintln(a.Stderr, "To go on, run:", names.Printable(next))
	}
}

func (a *App) closingLine(err error, code int) string {
	var parts []string
	var problems *row.Problems
	if errors.As(err, &problems) {
		parts = append(parts, names.Count(problems.Total, "problem"))
	}
	if a.target != "" && code == exitFailed {
		parts = append(parts, names.Printable(a.target)+" was not changed")
	}
	if len(parts) == 0 {
		return ""
	}
	return strings.Join(parts, "; ") + "."
}

// jsonFailure is what --json prints in place of a result.
type jsonFailure struct {
	Errors []jsonError `json:"errors"`
	// Total counts the errors that are not listed too.
	Total     int64    `json:"total"`
	Exit      int      `json:"exit"`
	Applied   []string `json:"applied,omitempty"`
	Remaining []string `json:"not_applied,omitempty"`
	// Next is the command with the options that the errors advise.
	Next string `json:"next,omitempty"`
}

type jsonError struct {
	row.Problem
	Count   int64    `json:"count,omitempty"`
	Samples []string `json:"samples,omitempty"`
}

func (a *App) describeError(err error, code int) *jsonFailure {
	failure := &jsonFailure{Exit: code}
	if code == exitFailed {
		failure.Next = nextCommand(a.args, err.Error())
	}
	var partial *schemasync.PartialError
	if errors.As(err, &partial) {
		failure.Applied = partial.Applied
		failure.Remaining = partial.Remaining
		err = partial.Err
	}
	failure.add(err)
	for i := range failure.Errors {
		failure.Errors[i].Message = a.redact(failure.Errors[i].Message)
	}
	return failure
}

func (f *jsonFailure) add(err error) {
	if joined, ok := err.(interface{ Unwrap() []error }); ok {
		for _, each := range joined.Unwrap() {
			f.add(each)
		}
		return
	}
	var problems *row.Problems
	if errors.As(err, &problems) {
		for _, problem := range problems.List {
			f.Errors = append(f.Errors, jsonError{Problem: problem})
		}
		f.Total += problems.Total
		if err.Error() == problems.Error() {
			return
		}
		err = errors.New(strings.TrimRight(strings.TrimSuffix(err.Error(), problems.Error()), ":\n "))
	}
	entry := jsonError{Problem: row.Problem{Message: err.Error()}}
	var problem row.Problem
	var violation *dialect.Violation
	if errors.As(err, &problem) {
		entry.Problem = problem
	} else if errors.As(err, &violation) {
		entry.Table = violation.Table.String()
		entry.Count = violation.Count
		entry.Samples = violation.Samples
	}
	f.Errors = append(f.Errors, entry)
	f.Total++
}
