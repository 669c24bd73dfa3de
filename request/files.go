package request

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/schemactl/schemactl/compose"
	"github.com/schemactl/schemactl/dialect"
	"github.com/schemactl/schemactl/location"
	"github.com/schemactl/schemactl/location/remote"
	"github.com/schemactl/schemactl/pipeline"
	"github.com/schemactl/schemactl/pipeline/step"
	"github.com/schemactl/schemactl/sync/convert"
)

// Source is where a request gets a schema and rows. It may also have a method
// `Validate() error`, and may be an [Inputter].
type Source interface {
	// Open returns a source that no longer waits on anything slow. The request
	// closes it, if it is an io.Closer.
	Open(ctx context.Context, session *Session) (dialect.Source, error)
}

// Inputter is a stage or a source that can tell whether what it reads has changed.
type Inputter interface {
	// Inputs returns a version for each input, by a name that has no secret in it.
	Inputs(ctx context.Context, session *Session) (map[string]string, error)
}

// ErrNothingToRead is what a [Source] returns if it has no files and need not
// have any. Its stage then succeeds, and does nothing.
var ErrNothingToRead = errors.New("there is nothing to read")

// Files is the source of any locations, and of all the files that match globs,
// local or remote. Tables of the same name are one table.
type Files struct {
	Path []string `setting:"short,required" flag:"-" help:"Locations or globs."`
	Combining
	Options location.Options `options:"files"`
}

// Validate implements the optional method of a [Source].
func (f Files) Validate() error { return errors.Join(f.Check(f.Options), location.Check(f.Path...)) }

// Locations lists what the source opens.
func (f Files) Locations() []string { return append(slices.Clone(f.Path), f.Options.Scratch) }

// Inputs implements [Inputter].
func (f Files) Inputs(ctx context.Context, s *Session) (map[string]string, error) {
	return s.VersionsOf(ctx, f.Path, f.Options)
}

// Open implements [Source].
func (f Files) Open(ctx context.Context, s *Session) (dialect.Source, error) {
	options := f.Naming(f.Options)
	options.Stdin = s.Stdin
	options.ForServer = s.forServer
	return f.OpenEach(ctx, s, f.Path, options, func(p location.Place) (dialect.Source, error) {
		if p.IsWorkbook(options) { // a dialect would make SQL of standard input
			return p.OpenSource(ctx, options)
		}
		source, err := p.OpenSource(ctx, options.OrDialect(s.otherDialect))
		if err != nil || len(options.Workbook.Null) == 0 {
			return source, err
		}
		return convert.Nulls(source, options.Workbook.Null), nil
	})
}

// Combining says how several files become one source.
type Combining struct {
	Table        string `flag:"-" help:"The table for the rows of CSV files; each file's own name if omitted."`
	Optional     bool   `flag:"-" help:"Do nothing, rather than fail, if no file matches or a command prints nothing."`
	SourceColumn string `group:"source" help:"Add the column <NAME> to every table, with the file that each row came from."`
}

// Naming returns the options with the table's name in them.
func (c Combining) Naming(options location.Options) location.Options {
	sheets := &options.Workbook.Sheets
	if c.Table != "" && len(*sheets) == 1 {
		*sheets = []string{(*sheets)[0] + "=" + c.Table}
	} else if c.Table != "" {
		*sheets = []string{c.Table}
	}
	return options
}

// Check finds the faults in the settings and in the options for each file.
func (c Combining) Check(options location.Options) error {
	if c.Table != "" && len(options.Workbook.Sheets) > 1 {
		return errors.New("table names one table; with several sheets write SHEET=TABLE")
	}
	return c.Naming(options).Validate()
}

// OpenEach opens every place that matches, as one source.
func (c Combining) OpenEach(ctx context.Context, s *Session, patterns []string, options location.Options,
	open func(location.Place) (dialect.Source, error)) (dialect.Source, error) {
	places, err := s.InputFiles(ctx, patterns, options, c.Optional)
	if err != nil {
		return nil, err
	}
	var parts []dialect.Source
	var files []string
	for _, p := range places {
		source, err := open(p)
		if err != nil && !errors.Is(err, ErrNothingToRead) {
			closeSources(parts...)
			return nil, err
		}
		if p.IsFile() {
			s.Send(step.Event{Name: pipeline.FileRead, File: p.Name})
		}
		if err != nil {
			continue
		}
		if c.SourceColumn != "" {
			source = compose.Label(source, c.SourceColumn, s.Shown(location.Shown(p.FileName())))
		}
		parts = append(parts, source)
		files = append(files, p.Name)
	}
	switch len(parts) {
	case 0:
		return nil, ErrNothingToRead
	case 1:
		return parts[0], nil
	default:
		return &severalFiles{compose.Concat(parts...), files}, nil
	}
}

// severalFiles is a source that knows the name of each of its parts.
type severalFiles struct {
	*compose.Concatenated
	names []string
}

// leftOut lists the files that had no table of those that were taken from the others.
func (f *severalFiles) leftOut() []string {
	var left []string
	for i, name := range f.names {
		if !f.Taken(i) {
			left = append(left, name)
		}
	}
	if len(left) == len(f.names) { // an earlier attempt took the rows
		return nil
	}
	return left
}

// InputFiles is like [Session.Glob]. With optional it leaves out the named files
// that are not there, and without it some place must match.
func (s *Session) InputFiles(ctx context.Context, patterns []string, options location.Options, optional bool) ([]location.Place, error) {
	places, err := s.Glob(ctx, patterns, options)
	switch {
	case err != nil:
		return nil, err
	case optional:
		return slices.DeleteFunc(places, func(p location.Place) bool { return p.IsMissing(ctx) }), nil
	case len(places) > 0:
		return places, nil
	}
	shown := make([]string, len(patterns))
	for i, pattern := range patterns {
		p, _ := s.Parse(pattern, options) // it has been parsed before
		shown[i] = p.Name
	}
	return nil, fmt.Errorf("no file matches %s; set `optional: true` if that may be", strings.Join(shown, " or "))
}

// VersionsOf returns a version for each of the files that match, for [Inputter].
func (s *Session) VersionsOf(ctx context.Context, patterns []string, options location.Options) (map[string]string, error) {
	places, err := s.Glob(ctx, patterns, options)
	if err != nil {
		return nil, err
	}
	known := cmp.Or(s.Stage.Versions, new(location.Versions))
	versions := map[string]string{}
	for _, p := range places {
		if version, err := known.Of(ctx, p); err == nil && version != "" {
			versions[p.Name] = version
		} else if ctx.Err() != nil || errors.Is(err, remote.ErrStalled) {
			return nil, err // any other failure is for whatever opens the file to report
		}
	}
	return versions, nil
}

// closeSources reports no failure, since the sources have only been read.
func closeSources(sources ...dialect.Source) {
	for _, source := range sources {
		if closer, ok := source.(io.Closer); ok {
			_ = closer.Close()
		}
	}
}
