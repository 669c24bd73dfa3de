package job

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/schemactl/schemactl/dialect"
	"github.com/schemactl/schemactl/location"
	"github.com/schemactl/schemactl/pipeline"
	"github.com/schemactl/schemactl/pipeline/step"
	"github.com/schemactl/schemactl/schema"
	schemasync "github.com/schemactl/schemactl/sync"
)

// Extraction is a source, with what is done to its rows.
type Extraction struct {
	Source  Source           `setting:"required" help:"A location or glob, or a kind of source with its settings."`
	Schema  string           `help:"A location to take the schema from."`
	Tables  map[string]Table `help:"The steps for each table, by its name in the source."`
	Include []string         `help:"Globs of the tables, or table.child, to take."`
	Exclude []string         `help:"Globs of the tables, or table.child, to leave out."`
}

// Table is what is done to one table's rows.
type Table struct {
	PreCommitPipeline []step.Step `setting:"short,required" help:"The steps that every row passes through, in order."`
}

// Inputs implements [Inputter].
func (e Extraction) Inputs(ctx context.Context, s *Session) (map[string]string, error) {
	if e.Schema == "" {
		return inputsOf(ctx, s, e.Source)
	}
	return inputsOf(ctx, s, e.Source, Files{Path: []string{e.Schema}})
}

func (e Extraction) validate() error {
	if e.Source == nil {
		return errors.New("there is no source")
	}
	problems := []error{validate(e.Source)}
	for _, name := range slices.Sorted(maps.Keys(e.Tables)) {
		problems = append(problems, step.Validate(name, e.Tables[name].PreCommitPipeline...))
	}
	return errors.Join(problems...)
}

// with opens the source, plans its steps and calls do. A source with nothing to
// read is a success.
func (e Extraction) with(ctx context.Context, s *Session, options schemasync.Options, do func(dialect.Source, *pipeline.Prepared) error) error {
	s.inferring = e.Schema == "" && (!options.NoSync || len(e.Tables) > 0)
	s.progress(schemasync.Progress{Doing: "reading the source"})
	source, err := e.Source.Open(ctx, s)
	if errors.Is(err, ErrNothingToRead) {
		s.Notef("%v", err)
		return nil
	} else if err != nil {
		return err
	}
	defer release(source)
	open := func(ctx context.Context, place string) (dialect.Source, error) {
		return location.OpenSource(ctx, s.Path(place), location.Options{})
	}
	options.Include, options.Exclude = e.Include, e.Exclude
	if e.Schema != "" {
		if options.Schema, err = open(ctx, e.Schema); err != nil {
			return fmt.Errorf("schema: %w", err)
		}
		defer release(options.Schema)
	}
	p := pipeline.Extract(source).With(step.Options{Registry: s.run.registry.Steps, Now: s.Started(), Open: open, Wanted: s.wants})
	for name, table := range e.Tables {
		p.Transform(name, table.PreCommitPipeline...)
	}
	prepared, err := p.Prepare(ctx, options)
	if err != nil {
		return err
	}
	defer prepared.Close()
	if err := do(source, prepared); err != nil {
		return err
	}
	if several, ok := source.(*union); ok {
		left := several.leftOut()
		s.forget(func(e step.Event) bool { return e.Name == pipeline.FileRead && slices.Contains(left, e.File) })
	}
	for _, event := range prepared.Events() {
		s.Send(event)
	}
	return nil
}

func (e Extraction) refuseSame(s *Session, target string) error {
	files, _ := e.Source.(Files)
	if slices.ContainsFunc(files.Path, func(path string) bool { return location.Same(s.Path(path), target) }) {
		return errors.New("the source and the target are the same")
	}
	return nil
}

// describedBy is one source's rows under another's schema.
type describedBy struct {
	dialect.Source
	schema dialect.Source
}

func (d describedBy) Inspect(ctx context.Context) (*schema.Schema, error) {
	return d.schema.Inspect(ctx)
}
