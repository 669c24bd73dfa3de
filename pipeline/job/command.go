package job

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/schemactl/schemactl/location"
	"github.com/schemactl/schemactl/pipeline/internal/process"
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
func (p *Programs) pipe(s *Session, file *location.Place) (pipe process.Pipe, err error) {
	path := "-"
	if file == nil && p.usesFile() {
		return pipe, errors.New("there is no file for {file} to stand for")
	}
	if file != nil && file.Remote == nil {
		path, err = filepath.Abs(file.Path)
	}
	pipe = process.Pipe{Dir: s.Dir, IdleTimeout: p.IdleTimeout}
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
	var file *location.Place
	if s.Event() != nil && s.Event().File != "" {
		p, err := revive(s, s.Event().File)
		if err != nil {
			return err
		}
		file = &p
	}
	pipe, err := c.pipe(s, file)
	if err != nil {
		return err
	}
	if s.Event() != nil {
		event, _ := json.Marshal(s.Event()) // it holds only text
		pipe.Env = append(pipe.Env, "SCHEMACTL_EVENT="+string(event))
	}
	if file != nil && file.Remote != nil && c.usesFile() {
		input, err := file.Open(ctx)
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
	r := attemptOf(s).run
	stdout := &programOutput{run: r, to: r.options.Stdout}
	stderr := &programOutput{run: r, to: r.options.Stderr}
	pipe.Stderr = stderr
	output, err := pipe.Start(ctx)
	if err != nil {
		return err
	}
	_, err = io.Copy(stdout, output)
	return errors.Join(err, output.Close(), stdout.flush(), stderr.flush())
}
