package request

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/schemactl/schemactl/dialect"
	"github.com/schemactl/schemactl/location"
	"github.com/schemactl/schemactl/nested"
	"github.com/schemactl/schemactl/pipeline"
	"github.com/schemactl/schemactl/pipeline/step"
	"github.com/schemactl/schemactl/schema"
	"github.com/schemactl/schemactl/spreadsheetdb"
	schemasync "github.com/schemactl/schemactl/sync"
)

// Extraction is a source, with what is done to its rows.
type Extraction struct {
	Source Source           `setting:"required" arg:"SOURCE" help:"A location or glob, or a kind of source with its settings."`
	Schema string           `group:"source" help:"Take the schema from this <LOCATION> instead of the source."`
	Nested string           `group:"source" enum:"json,tables" help:"What nested objects and lists become: <FORM>; json if omitted."`
	Tables map[string]Table `flag:"-" help:"The steps for each table, by its name in the source; * stands for every table."`

	// part is set by the requests that take one.
	part Part
}

// Table is what is done to one table's rows.
type Table struct {
	PreCommitPipeline []step.Step `setting:"short,required" help:"The steps that every row passes through, in order."`
}

// From and SetSource are for the command line, which knows no request by its type.
func (e Extraction) From() Source { return e.Source }

// SetSource is described at [Extraction.From].
func (e *Extraction) SetSource(source Source) { e.Source = source }

// Locations lists what the request opens, as far as its settings tell.
func (e Extraction) Locations() []string {
	locations := []string{e.Schema}
	if source, ok := e.Source.(interface{ Locations() []string }); ok {
		locations = append(locations, source.Locations()...)
	}
	return locations
}

// Inputs implements [Inputter].
func (e Extraction) Inputs(ctx context.Context, s *Session) (map[string]string, error) {
	versions := map[string]string{}
	if source, ok := e.Source.(Inputter); ok {
		own, err := source.Inputs(ctx, s)
		if err != nil {
			return nil, err
		}
		maps.Copy(versions, own)
	}
	if e.Schema != "" {
		described, err := s.VersionsOf(ctx, []string{e.Schema}, e.optionsForOthers(s))
		if err != nil {
			return nil, err
		}
		maps.Copy(versions, described)
	}
	return versions, nil
}

// check finds the faults of the source, the steps and the options that go with them.
func (e Extraction) check(options schemasync.Options) error {
	if e.Source == nil {
		return errors.New("there is no source")
	}
	if e.Schema != "" {
		options.Schema = dialect.Static{}
	}
	problems := []error{options.Validate(), location.Check(e.Schema)}
	if source, ok := e.Source.(interface{ Validate() error }); ok {
		problems = append(problems, source.Validate())
	}
	for _, name := range slices.Sorted(maps.Keys(e.Tables)) {
		problems = append(problems, step.Validate(name, e.Tables[name].PreCommitPipeline...))
	}
	return errors.Join(problems...)
}

// optionsForOthers says how the schema's location, and those of lookups, are read.
func (e Extraction) optionsForOthers(s *Session) location.Options {
	files, _ := e.Source.(Files)
	own := files.Options
	return location.Options{Scratch: own.Scratch, SQLDialect: own.SQLDialect, StallTimeout: own.StallTimeout, ForServer: s.forServer}
}

// places lists the locations of a source of files, with its globs unexpanded.
func (e Extraction) places(s *Session) (places []location.Place) {
	files, _ := e.Source.(Files)
	for _, path := range files.Path {
		if p, err := s.Parse(path, files.Options); err == nil { // opening it reports the error
			places = append(places, p)
		}
	}
	return places
}

// reads reports whether a place is one of the source's files, or would be once it existed.
func (e Extraction) reads(s *Session, place location.Place) bool {
	return slices.ContainsFunc(e.places(s), func(p location.Place) bool { return p.Covers(place) })
}

// extracted is an open source, with its steps and the options to read it by.
type extracted struct {
	source  dialect.Source
	steps   *pipeline.Pipeline
	options schemasync.Options
}

// open opens the source and the schema, and calls do. A source with nothing to read is a success.
func (e Extraction) open(ctx context.Context, s *Session, options schemasync.Options, do func(*extracted) error) error {
	if err := e.refuseUnused(s); err != nil {
		return err
	}
	s.needsSchema = e.Schema == "" && (!options.NoSync || len(e.Tables) > 0 || e.part.Masking.Any())
	s.progress(schemasync.Progress{Doing: "reading the source"})
	openOther := func(ctx context.Context, name string) (dialect.Source, error) {
		p, err := s.Parse(name, e.optionsForOthers(s))
		if err != nil {
			return nil, err
		}
		return p.OpenSource(ctx, e.optionsForOthers(s).OrDialect(s.otherDialect))
	}
	opener := e.Source
	if e.Schema != "" {
		described, err := openOther(ctx, e.Schema)
		if err == nil {
			defer closeSources(described)
			opener, options.Schema, err = e.under(ctx, s, described)
		}
		if err != nil {
			return fmt.Errorf("--schema: %w", err)
		}
	}
	source, err := opener.Open(ctx, s)
	if errors.Is(err, ErrNothingToRead) {
		s.Notef("%v", err)
		return nil
	}
	if err != nil {
		return err
	}
	defer closeSources(source)
	chosen, err := e.subsetOf(ctx, source, options)
	if err != nil {
		return err
	}
	defer closeSources(chosen)
	spread := cmp.Or(chosen, source)
	if e.Nested == "tables" {
		spread = nested.Tables(spread)
	}
	steps := pipeline.Extract(spread).With(step.Options{
		Registry: s.Steps, Now: s.Started(), Open: openOther, Wanted: s.wants, Responses: s.Stage.Responses, Masks: e.part.Masking,
	})
	for name, table := range e.Tables {
		steps.Transform(name, table.PreCommitPipeline...)
	}
	if err := do(&extracted{spread, steps, options}); err != nil {
		return err
	}
	if several, ok := source.(*severalFiles); ok {
		left := several.leftOut()
		s.unread(func(file string) bool { return slices.Contains(left, file) })
	}
	return nil
}

// under returns the source to open, and the schema that is left to apply to it. Workbooks take a
// `__schema` as their own, since it may say how they are read and leave a part to be inferred.
func (e Extraction) under(ctx context.Context, s *Session, described dialect.Source) (Source, dialect.Source, error) {
	files, areFiles := e.Source.(Files)
	book, isBook := described.(*spreadsheetdb.Workbook)
	isOther := func(p location.Place) bool { return !p.IsWorkbook(files.Options) }
	if !areFiles || !isBook || slices.ContainsFunc(e.places(s), isOther) {
		return e.Source, described, nil
	}
	if declares, err := book.HasSchema(ctx); !declares {
		return e.Source, described, err
	}
	files.Options.Workbook.Schema = book
	return files, nil, nil
}

// refuseUnused is for commands alone: the settings of a pipeline may serve sources that its variables choose.
func (e Extraction) refuseUnused(s *Session) error {
	files, ok := e.Source.(Files)
	if !ok || s.inPipeline() {
		return nil
	}
	others := slices.Clone(s.compared)
	if described, err := s.Parse(e.Schema, files.Options); err == nil {
		others = append(others, described)
	}
	return files.Options.RefuseUnused(e.places(s), others)
}

// withRows is open for a request that reads the rows as the steps leave them.
func (e Extraction) withRows(ctx context.Context, s *Session, options schemasync.Options,
	do func(dialect.Source, *pipeline.Prepared) error) error {
	return e.open(ctx, s, options, func(x *extracted) error {
		prepared, err := x.steps.Prepare(ctx, x.options)
		if err != nil {
			return err
		}
		defer prepared.Close()
		if err := do(x.source, prepared); err != nil {
			return err
		}
		for _, event := range prepared.Events() {
			s.Send(event)
		}
		return nil
	})
}

// withoutRows is open for a request that reads only the schema, so that no file counts as read.
func (e Extraction) withoutRows(ctx context.Context, s *Session, options schemasync.Options, do func(*extracted) error) error {
	defer s.unread(func(string) bool { return true })
	return e.open(ctx, s, options, do)
}

// withSchema calls do with the chosen part of the schema, as the steps leave it.
func (e Extraction) withSchema(ctx context.Context, s *Session, options schemasync.Options, do func(*schema.Schema) error) error {
	return e.withoutRows(ctx, s, options, func(x *extracted) error {
		prepared, err := x.steps.Prepare(ctx, x.options)
		if err != nil {
			return err
		}
		defer prepared.Close()
		chosen, err := chosenSchema(ctx, s, prepared.Source, prepared.Options)
		if err != nil {
			return err
		}
		return do(chosen)
	})
}

// chosenSchema applies --include and --exclude, and names the foreign keys that go with what they leave out.
func chosenSchema(ctx context.Context, s *Session, source dialect.Source, options schemasync.Options) (*schema.Schema, error) {
	chosen, notes, err := schemasync.InspectSelected(ctx, cmp.Or(options.Schema, source), options.Include, options.Exclude)
	if err != nil {
		return nil, err
	}
	for _, note := range notes.Lines() {
		s.asidef("note: %s", note)
	}
	return chosen, nil
}
