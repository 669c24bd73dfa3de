package command

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/schemactl/schemactl/base/names"
	"github.com/schemactl/schemactl/dialect"
	"github.com/schemactl/schemactl/location"
	"github.com/schemactl/schemactl/row"
	schemasync "github.com/schemactl/schemactl/sync"
)

const (
	exitDifferences = 1
	exitFailed      = 2
	exitPartial     = 3
)

// exitCoder is an error that chooses the exit code.
type exitCoder interface {
	error
	ExitStatus() int
}

// found is the end of a check that found differences or problems. Its error,
// which may be nil, lists them.
type found struct{ err error }

func (found) Error() string     { return "" }
func (found) ExitStatus() int   { return exitDifferences }
func (f found) Unwrap() []error { return []error{f.err} }

// exit reports an error, and returns its exit code.
func (a *App) exit(ctx context.Context, err error) int {
	if err == nil {
		return 0
	}
	code := exitFailed
	var coder exitCoder
	var partial *schemasync.PartialError
	if errors.As(err, &coder) {
		code = coder.ExitStatus()
	} else if errors.As(err, &partial) {
		code = exitPartial
	}
	var check found
	if errors.As(err, &check) {
		if err = check.err; err == nil {
			return code
		}
	}
	if ctx.Err() != nil && code == exitFailed {
		err = errors.New("interrupted")
	} else if ctx.Err() != nil && errors.As(err, &partial) && !partial.Unknown {
		partial.Err = errors.New("interrupted")
	}
	if a.json {
		if writeErr := a.writeJSON(a.describeError(err, code)); writeErr == nil {
			return code
		}
	}
	for line := range strings.Lines(location.Redact(err.Error())) {
		fmt.Fprintln(a.Stderr, names.Printable(strings.ReplaceAll(strings.TrimRight(line, "\r\n"), "\t", "  ")))
	}
	if closing := a.closingLine(err, code); closing != "" {
		fmt.Fprintln(a.Stderr, closing)
	}
	return code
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
}

type jsonError struct {
	row.Problem
	Count   int64    `json:"count,omitempty"`
	Samples []string `json:"samples,omitempty"`
}

func (a *App) describeError(err error, code int) *jsonFailure {
	failure := &jsonFailure{Exit: code}
	var partial *schemasync.PartialError
	if errors.As(err, &partial) {
		failure.Applied, failure.Remaining, err = partial.Applied, partial.Remaining, partial.Err
	}
	failure.add(err)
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
	entry := jsonError{Problem: row.Problem{Message: location.Redact(err.Error())}}
	var problem row.Problem
	var violation *dialect.Violation
	if errors.As(err, &problem) {
		entry.Problem = problem
	} else if errors.As(err, &violation) {
		entry.Table, entry.Count, entry.Samples = violation.Table.String(), violation.Count, violation.Samples
	}
	f.Errors, f.Total = append(f.Errors, entry), f.Total+1
}
