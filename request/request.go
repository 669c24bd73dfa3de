// Package request declares each operation of schemactl once. A request is a struct
// of plain settings, whose tags (see package settings) give the command's flags and
// help, the stage's settings, their JSON Schema, and the wording of advice.
//
// The command line and a pipeline differ only in the [Session] that they run a request in.
package request

import (
	"context"
	"slices"
	"sync"

	"github.com/schemactl/schemactl/base/settings"
)

// Operation is a request that is both a command and a stage.
type Operation interface {
	Describe() Description
	// Validate finds the faults that need no look at any location.
	Validate() error
	// Run leaves what it did in the session's [Report].
	Run(ctx context.Context, session *Session) error
}

// Description is what the help says of an operation.
type Description struct {
	Name     string
	Summary  string
	Details  string
	Examples []string
	Effect   Effect
}

// Effect is what an operation is there to change.
type Effect int

// The effects.
const (
	// Reports changes nothing, though it may be asked to save what it reports.
	Reports Effect = iota
	// WritesFiles has files as its result.
	WritesFiles
	// ChangesTarget changes a target. It has a dry run, and its plan can be approved.
	ChangesTarget
)

// Operations lists the built-in operations. This is the one place where they are registered.
func Operations() []Operation {
	return []Operation{Load{}, Sync{}, Diff{}, Apply{}, Compare{}, Undo{}, Export{}, Validate{}, Inspect{}, Infer{}, Docs{}, Diagram{}}
}

// Options lists the options of all the built-in operations, and of their files.
var Options = sync.OnceValue(func() []settings.Option {
	options := settings.Options(Files{})
	for _, operation := range Operations() {
		options = slices.Concat(options, settings.Options(operation))
	}
	return options
})

// AdviceForStage words a message for a pipeline file. Messages name an option by its flag, which becomes its setting.
func AdviceForStage(message string) string { return settings.Respell(message, Options()) }

// Found is the error of a check that ran to its end, and found differences or problems.
type Found struct {
	// Summary says what was found, and Problems lists it unless the output has done so.
	Summary  string
	Problems error
}

func (f *Found) Unwrap() error { return f.Problems }

func (f *Found) Error() string {
	if f.Problems != nil {
		return f.Problems.Error()
	}
	return f.Summary
}
