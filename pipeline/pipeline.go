// Package pipeline extracts a source, transforms its rows with steps, and loads
// it into a target, schema and rows in one operation:
//
//	result, err := pipeline.Extract(workbook).
//		Transform("orders", step.Trim{}, step.Filter{Where: `status != "void"`}).
//		Load(database, schemasync.Options{}).
//		Execute(ctx)
//
// A failure in any step leaves the target as it was. The steps are in package
// step, and package job runs the longer pipelines of a YAML file.
package pipeline

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"

	"github.com/schemactl/schemactl/dialect"
	"github.com/schemactl/schemactl/pipeline/step"
	schemasync "github.com/schemactl/schemactl/sync"
)

// Step is one transformation of a table's rows.
type Step = step.Step

// The events that need no step to send them.
const (
	// FileRead is sent for each file that was read to its end.
	FileRead = "file_read"
	// FileWritten is sent by a job for each file that a stage wrote in full.
	FileWritten = "file_written"
)

// EveryTable stands for all the chosen tables in [Pipeline.Transform]. Its steps come before a table's own.
const EveryTable = "*"

// Handler acts on an event, after the commit.
type Handler func(context.Context, step.Event) error

// Pipeline is a load being put together. Its methods change and return it. It
// closes neither the source nor the target.
type Pipeline struct {
	source   dialect.Source
	target   dialect.Backend
	options  schemasync.Options
	steps    map[string][]Step
	settings step.Options
	handlers map[string][]Handler
}

// Extract starts a pipeline from a source. The steps that its schema names are
// run too, before those of [Pipeline.Transform].
func Extract(source dialect.Source) *Pipeline {
	return &Pipeline{source: source, steps: map[string][]Step{}, handlers: map[string][]Handler{}}
}

// Transform adds steps for the rows of a table, which it names as the source does.
func (p *Pipeline) Transform(table string, steps ...Step) *Pipeline {
	p.steps[table] = append(p.steps[table], steps...)
	return p
}

// With says how steps are run: which a schema may name, for one.
func (p *Pipeline) With(settings step.Options) *Pipeline {
	p.settings = settings
	return p
}

// On adds a handler for an event: [FileRead], or one that a step sends.
func (p *Pipeline) On(event string, handler Handler) *Pipeline {
	p.handlers[event] = append(p.handlers[event], handler)
	return p
}

// Load names the target. A key or a mode in the options overrides that of a
// table's closing [step.Upsert].
func (p *Pipeline) Load(target dialect.Backend, options schemasync.Options) *Pipeline {
	p.target = target
	p.options = options
	return p
}

// Validate returns every problem of the configuration, without reading anything.
func (p *Pipeline) Validate() error {
	var noTarget error
	if p.target == nil {
		noTarget = errors.New("the pipeline has no target: call Load")
	}
	return errors.Join(p.validate(&p.options), noTarget)
}

func (p *Pipeline) validate(options *schemasync.Options) error {
	problems := []error{options.Validate()}
	if p.source == nil {
		problems = append(problems, errors.New("the pipeline has no source"))
	}
	for _, table := range slices.Sorted(maps.Keys(p.steps)) {
		problems = append(problems, step.Validate(table, p.steps[table]...))
	}
	for _, event := range slices.Sorted(maps.Keys(p.handlers)) {
		if slices.ContainsFunc(p.handlers[event], func(h Handler) bool { return h == nil }) {
			problems = append(problems, fmt.Errorf("a handler of %s is nil", event))
		}
	}
	return errors.Join(problems...)
}

// Execute runs the pipeline, and returns the statistics of each table. If a
// handler fails the rows stay: the result comes with a [*schemasync.PartialError].
func (p *Pipeline) Execute(ctx context.Context) (*schemasync.Result, error) {
	if err := p.Validate(); err != nil {
		return nil, err
	}
	prepared, err := p.Prepare(ctx, p.options)
	if err != nil {
		return nil, err
	}
	defer prepared.Close()
	result, err := prepared.Load(ctx, p.target)
	if err != nil || result.DryRun || len(p.handlers) == 0 {
		return result, err
	}
	events := prepared.Events()
	if file := fileOf(p.source); file != "" {
		events = append(events, step.Event{Name: FileRead, File: file})
	}
	prepared.Close() // a handler may move the source
	return result, p.dispatch(ctx, events)
}

func (p *Pipeline) dispatch(ctx context.Context, events []step.Event) error {
	var problems []error
	var failed []string
	for _, event := range events {
		for _, handler := range p.handlers[event.Name] {
			if err := handler(ctx, event); err != nil {
				problems = append(problems, fmt.Errorf("on %s: %w", event.Name, err))
				failed = append(failed, "handle "+event.Name)
				break // the later handlers may depend on this one
			}
		}
	}
	if problems == nil {
		return nil
	}
	return &schemasync.PartialError{Err: errors.Join(problems...), Applied: []string{"load the rows"}, Remaining: slices.Compact(failed)}
}

// fileOf returns the path that a source is named by, if it is one.
func fileOf(source dialect.Source) string {
	if named, ok := source.(fmt.Stringer); ok {
		if _, err := os.Stat(named.String()); err == nil {
			return named.String()
		}
	}
	return ""
}
