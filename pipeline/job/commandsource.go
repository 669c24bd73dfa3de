package job

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/schemactl/schemactl/dialect"
	"github.com/schemactl/schemactl/pipeline/step"
	"github.com/schemactl/schemactl/spreadsheetdb"
)

// CommandSource reads the output of programs, as CSV unless Format says otherwise.
// They run once for each file that matches, or once if there is no File.
type CommandSource struct {
	Programs
	File    []string `help:"Files or globs, local or remote: each is the standard input and {file} of one run."`
	Columns []string `help:"The columns to keep."`
	Reading
}

// Validate implements the optional method of a [Source].
func (c CommandSource) Validate() error {
	if len(c.File) == 0 && c.usesFile() {
		return errors.New("{file} needs the setting `file`")
	}
	if len(c.File) == 0 && c.Table == "" {
		return errors.New("with no file to name it after, the table needs the setting `table`")
	}
	return errors.Join(c.check(), c.validate(), checkPatterns(c.File...))
}

// Inputs implements [Inputter].
func (c CommandSource) Inputs(ctx context.Context, s *Session) (map[string]string, error) {
	return s.versionsOf(ctx, c.File, c.StallTimeout)
}

// Open implements [Source].
func (c CommandSource) Open(ctx context.Context, s *Session) (dialect.Source, error) {
	if len(c.File) == 0 {
		return c.read(ctx, s, nil)
	}
	return c.openEach(ctx, s, c.File, func(file place) (dialect.Source, error) { return c.read(ctx, s, &file) })
}

func (c CommandSource) read(ctx context.Context, s *Session, file *place) (dialect.Source, error) {
	pipe, err := c.pipe(s, file)
	if err != nil {
		return nil, err
	}
	options, table := c.options(), c.Table
	options.Name = "the output of " + pipe.String()
	if file != nil {
		input, err := file.open(ctx)
		if err != nil {
			return nil, err
		}
		defer input.Close()
		stem, _, _ := strings.Cut(file.base(), ".")
		pipe.Stdin, options.Name, table = input, options.Name+" for "+file.name, cmp.Or(table, stem)
	}
	output, err := pipe.Start(ctx)
	if err != nil {
		return nil, err
	}
	defer output.Close()
	// Miller prints not even a header if its filter leaves no rows.
	text := bufio.NewReader(output)
	if _, err := text.Peek(1); errors.Is(err, io.EOF) && c.Optional {
		return nil, ErrNothingToRead
	} else if errors.Is(err, io.EOF) {
		return nil, fmt.Errorf("%s is empty; set `optional: true` if that may be", options.Name)
	} else if err != nil {
		return nil, fmt.Errorf("%s: %w", options.Name, err)
	}
	options.Format = cmp.Or(options.Format, "csv")
	book, err := spreadsheetdb.OpenReader(table+"."+options.Format, text, options)
	if err != nil {
		return nil, err
	}
	if s.inferring || len(c.Columns) > 0 {
		_, err = book.Inspect(ctx) // while the programs are still at work
	}
	if err == nil {
		err = book.Drain(ctx)
	}
	var source dialect.Source = book
	if err == nil && len(c.Columns) > 0 {
		kept := narrowed{workbook: book}
		selection := step.Labelled(options.Name, step.Select{Columns: c.Columns})
		kept.Source, err = step.Wrap(ctx, book, step.Options{Steps: map[string][]step.Step{table: {selection}}})
		source = &kept
	}
	if err != nil {
		return nil, errors.Join(err, book.Close())
	}
	return source, nil
}

// narrowed is some columns of a workbook, which it owns.
type narrowed struct {
	*step.Source
	workbook *spreadsheetdb.Workbook
}

func (n *narrowed) Close() error { return errors.Join(n.Source.Close(), n.workbook.Close()) }

// MergeWith keeps the source whole: the output of a program is no export.
func (n *narrowed) MergeWith(context.Context, dialect.Merge) (dialect.Source, error) { return n, nil }
