package job

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/schemactl/schemactl/dialect"
	"github.com/schemactl/schemactl/pipeline/internal/process"
	"github.com/schemactl/schemactl/pipeline/step"
	"github.com/schemactl/schemactl/spreadsheetdb"
)

const filePlaceholder = "{file}"

// Programs is one program, or several piped together. There is no shell.
type Programs struct {
	Run         [][]string        `setting:"short,required" help:"A program and its arguments, or a list of such lists to pipe together."`
	Env         map[string]string `help:"Variables to add to the environment."`
	IdleTimeout time.Duration     `help:"Fail if there is no output and no input is accepted for so long; never if omitted."`
}

func (p *Programs) check() error {
	if len(p.Run) == 0 || slices.ContainsFunc(p.Run, func(command []string) bool { return len(command) == 0 || command[0] == "" }) {
		return errors.New("give each program and its arguments as a list")
	}
	return nil
}

func (p *Programs) usesFile() bool {
	return slices.ContainsFunc(slices.Concat(p.Run...), func(argument string) bool { return strings.Contains(argument, filePlaceholder) })
}

// pipe replaces {file}: with a local file's absolute path, which no program can
// take for an option, or with - for a remote one.
func (p *Programs) pipe(s *Session, file *place) (pipe process.Pipe, err error) {
	path := "-"
	if file == nil && p.usesFile() {
		return pipe, errors.New("there is no file for {file} to stand for")
	} else if file != nil && file.remote == nil {
		path, err = filepath.Abs(file.path)
	}
	pipe = process.Pipe{Dir: s.run.pipeline.Dir, IdleTimeout: p.IdleTimeout}
	for _, command := range p.Run {
		arguments := slices.Clone(command)
		for i := range arguments {
			arguments[i] = strings.ReplaceAll(arguments[i], filePlaceholder, path)
		}
		pipe.Commands = append(pipe.Commands, arguments)
	}
	for _, name := range slices.Sorted(maps.Keys(p.Env)) {
		pipe.Env = append(pipe.Env, name+"="+p.Env[name])
	}
	return pipe, err
}

func (p *place) open(ctx context.Context) (io.ReadCloser, error) {
	if p.remote != nil {
		return p.remote.Open(ctx)
	}
	return os.Open(p.path)
}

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
	return errors.Join(c.check(), c.validate(), checkRemotes(c.File...))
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
	if options.Name = "the output of " + pipe.String(); file != nil {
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
	options.Format = cmp.Or(options.Format, "csv")
	book, err := spreadsheetdb.OpenReader(table+"."+options.Format, output, options)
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

// Command is the stage that runs programs. As an action it has the event's file
// as {file}, and the event as JSON in SCHEMACTL_EVENT.
type Command struct {
	Programs
	Timeout time.Duration `help:"Fail if it takes longer; never if omitted."`
}

// Validate implements the optional method of a [Stage].
func (c Command) Validate() error { return c.check() }

// Run implements [Stage].
func (c Command) Run(ctx context.Context, s *Session) error {
	var file *place
	if s.event != nil && s.event.File != "" {
		p, err := s.revive(s.event.File)
		if err != nil {
			return err
		}
		file = &p
	}
	pipe, err := c.pipe(s, file)
	if err != nil {
		return err
	}
	if s.event != nil {
		event, _ := json.Marshal(s.event) // it holds only text
		pipe.Env = append(pipe.Env, "SCHEMACTL_EVENT="+string(event))
	}
	if file != nil && file.remote != nil && c.usesFile() {
		input, err := file.open(ctx)
		if err != nil {
			return err
		}
		defer input.Close()
		pipe.Stdin = input
	}
	if c.Timeout > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeoutCause(ctx, c.Timeout, fmt.Errorf("%s took longer than %s", pipe, c.Timeout))
		defer cancel()
	}
	pipe.Stderr = lockedWriter{&s.run.mutex, s.run.options.Stderr}
	output, err := pipe.Start(ctx)
	if err != nil {
		return err
	}
	defer output.Close()
	_, err = io.Copy(lockedWriter{&s.run.mutex, s.run.options.Stdout}, output)
	return err
}

// lockedWriter discards what it is given if it has no writer.
type lockedWriter struct {
	mutex *sync.Mutex
	to    io.Writer
}

func (w lockedWriter) Write(text []byte) (int, error) {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	return cmp.Or(w.to, io.Discard).Write(text)
}
