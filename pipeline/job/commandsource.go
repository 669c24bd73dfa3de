package job

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/schemactl/schemactl/compose"
	"github.com/schemactl/schemactl/dialect"
	"github.com/schemactl/schemactl/location"
	"github.com/schemactl/schemactl/pipeline/step"
	"github.com/schemactl/schemactl/request"
	"github.com/schemactl/schemactl/spreadsheetdb"
)

// CommandSource reads the output of programs, as CSV unless Format says otherwise.
// They run once for each file that matches, or once if there is no File.
type CommandSource struct {
	Programs
	File    []string `help:"Files or globs, local or remote: each is the standard input and {file} of one run."`
	Columns []string `help:"The columns to keep."`
	request.Combining
	Options location.Options `options:"command"`
}

// Validate implements the optional method of a [Source].
func (c CommandSource) Validate() error {
	if len(c.File) == 0 && c.usesFile() {
		return errors.New("{file} needs the setting `file`")
	}
	if len(c.File) == 0 && c.SourceColumn != "" {
		return errors.New("source_column needs the setting `file`")
	}
	if len(c.File) == 0 && c.Table == "" {
		return errors.New("with no file to name it after, the table needs the setting `table`")
	}
	return errors.Join(c.check(), c.Check(c.Options), location.Check(c.File...))
}

// Locations lists what the source reads.
func (c CommandSource) Locations() []string { return c.File }

// Inputs implements [Inputter].
func (c CommandSource) Inputs(ctx context.Context, s *Session) (map[string]string, error) {
	return s.VersionsOf(ctx, c.File, c.Options)
}

// Open implements [Source].
func (c CommandSource) Open(ctx context.Context, s *Session) (dialect.Source, error) {
	if len(c.File) == 0 {
		return c.read(ctx, s, nil)
	}
	return c.OpenEach(ctx, s, c.File, c.Options, func(file location.Place) (dialect.Source, error) { return c.read(ctx, s, &file) })
}

func (c CommandSource) read(ctx context.Context, s *Session, file *location.Place) (dialect.Source, error) {
	pipe, err := c.pipe(s, file)
	if err != nil {
		return nil, err
	}
	table := c.Table
	options := c.Naming(c.Options).Workbook
	options.Name = "the output of " + pipe.String()
	if file != nil {
		input, err := file.Open(ctx)
		if err != nil {
			return nil, err
		}
		defer input.Close()
		stem, _, _ := strings.Cut(file.Base(), ".")
		table = cmp.Or(table, stem)
		options.Name += " for " + file.Name
		pipe.Stdin = input
	}
	output, err := pipe.Start(ctx)
	if err != nil {
		return nil, err
	}
	defer output.Close()
	// Miller prints not even a header if its filter leaves no rows.
	text := bufio.NewReader(output)
	switch _, err := text.Peek(1); {
	case errors.Is(err, io.EOF) && c.Optional:
		return nil, ErrNothingToRead
	case errors.Is(err, io.EOF):
		return nil, fmt.Errorf("%s is empty; set `optional: true` if that may be", options.Name)
	case err != nil:
		return nil, fmt.Errorf("%s: %w", options.Name, err)
	}
	options.Format = cmp.Or(options.Format, "csv")
	book, err := spreadsheetdb.OpenReader(table+"."+options.Format, text, options)
	if err != nil {
		return nil, err
	}
	if s.NeedsSchema() || len(c.Columns) > 0 {
		_, err = book.Inspect(ctx) // while the programs are still at work
	}
	if err == nil {
		err = book.Drain(ctx)
	}
	var source dialect.Source = book
	if err == nil && len(c.Columns) > 0 {
		source, err = c.keepColumns(ctx, book, table)
	}
	if err != nil {
		return nil, errors.Join(err, book.Close())
	}
	return source, nil
}

// keepColumns returns a source that owns the workbook.
func (c CommandSource) keepColumns(ctx context.Context, book *spreadsheetdb.Workbook, table string) (dialect.Source, error) {
	selection := step.Labelled(book.String(), step.Select{Columns: c.Columns})
	kept, err := step.Wrap(ctx, book, step.Options{Steps: map[string][]step.Step{table: {selection}}})
	if err != nil {
		return nil, err
	}
	return compose.Map(kept, compose.Mapping{Close: func() error { return errors.Join(kept.Close(), book.Close()) }}), nil
}
