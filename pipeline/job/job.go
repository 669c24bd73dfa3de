// Package job runs long pipelines: ordered stages that fetch, run commands, ask, or
// do what any command of schemactl does. Progress is saved after each stage, so a run that
// failed, was killed or waits for an answer can be resumed.
//
// [ReadFile] reads pipelines from YAML, and a Go program may also build a
// [Pipeline] from the same stages. A stage is plain settings and is safe to
// repeat; there is no scheduler here.
package job

import (
	"context"
	"errors"
	"fmt"
	"reflect"

	"github.com/schemactl/schemactl/base/settings"
	"github.com/schemactl/schemactl/pipeline"
	"github.com/schemactl/schemactl/pipeline/step"
	"github.com/schemactl/schemactl/request"
)

// Stage is one piece of a run. After a kill it may be run again.
//
// A stage or a [Source] may also have a method `Validate() error`, which is
// called before anything runs, and may be an [Inputter].
type Stage interface {
	Run(ctx context.Context, session *Session) error
}

// The types that stages share with commands. Every operation of package request is a stage.
type (
	// Session is a stage's view of its run.
	Session = request.Session
	// Source is where a stage gets a schema and rows.
	Source = request.Source
	// Inputter is a stage or a source that can tell whether what it reads has changed.
	Inputter = request.Inputter
	// Files is the source of any locations or globs.
	Files = request.Files
	// Extraction is a source, with what is done to its rows.
	Extraction = request.Extraction
	// Table is what is done to one table's rows.
	Table = request.Table
	// Load is the stage that syncs the schema and loads the rows.
	Load = request.Load
	// Export is the stage that writes a workbook or a SQL dump.
	Export = request.Export
	// Docs is the stage that writes documentation.
	Docs = request.Docs
)

// ErrNothingToRead is what a [Source] returns if it has no files and need not have any.
var ErrNothingToRead = request.ErrNothingToRead

// Registry holds what a file may name. Each use gets a copy of the value, whose
// exported fields are its settings, in snake case.
type Registry struct {
	Steps   step.Registry
	Sources map[string]Source
	Stages  map[string]Stage
	// Events names the events that steps and stages send.
	Events []string
}

// Builtin returns a new registry of all that is built in.
func Builtin() *Registry {
	stages := map[string]Stage{
		"fetch": Fetch{}, "command": Command{}, "ask": Ask{},
		"move": Move{}, "archive": Archive{}, "upload": Upload{}, "delete": Delete{},
	}
	for _, operation := range request.Operations() {
		stages[operation.Describe().Name] = operation
	}
	return &Registry{
		Steps:   step.Builtin(),
		Sources: map[string]Source{"files": Files{}, "command": CommandSource{}},
		Stages:  stages,
		Events:  []string{pipeline.FileRead, pipeline.FileWritten, StageFailed},
	}
}

// Pipeline is an ordered list of stages.
type Pipeline struct {
	Name, Label string
	// Dir is where relative paths start, and where commands run.
	Dir    string
	Stages []Entry

	// origin is set if the pipeline comes from a file.
	origin *origin
}

// Entry is a stage in its place.
type Entry struct {
	// Name is the kind of stage if empty, with a number if there are several.
	Name  string `help:"The stage's name; its kind if omitted."`
	Label string `help:"What the stage does, for people."`
	Stage Stage  `setting:"inline"`
	// On holds what to do for each event once the stage has succeeded, and for [StageFailed] if it has not.
	On map[string][]Stage `help:"What to do for each event, once the stage has succeeded; for failed, if it has not."`
}

func (e *Entry) validate() error {
	if e.Stage == nil {
		return errors.New("the stage is nil")
	}
	problems := []error{validate(e.Stage)}
	for event, actions := range e.On {
		for _, action := range actions {
			if _, asks := action.(Ask); asks || action == nil || changesTarget(action) {
				problems = append(problems, fmt.Errorf("on %s: an ask, a load, a sync or an apply must be a stage of its own", event))
			} else {
				problems = append(problems, validate(action))
			}
		}
	}
	return errors.Join(problems...)
}

func validate(stageOrSource any) error {
	if valid, ok := stageOrSource.(interface{ Validate() error }); ok {
		return valid.Validate()
	}
	return nil
}

func (r *Registry) kindOf(stage Stage) string {
	for kind, known := range r.Stages {
		if reflect.TypeOf(known) == reflect.TypeOf(stage) {
			return kind
		}
	}
	return settings.NameOf(stage)
}

// nameStages names the entries that have no name.
func (r *Registry) nameStages(entries []Entry) {
	taken := map[string]bool{}
	for _, entry := range entries {
		taken[entry.Name] = true
	}
	for i := range entries {
		kind := r.kindOf(entries[i].Stage)
		for n := 1; entries[i].Name == ""; n++ {
			name := kind
			if n > 1 {
				name = fmt.Sprint(kind, "-", n)
			}
			if !taken[name] {
				entries[i].Name = name
				taken[name] = true
			}
		}
	}
}
