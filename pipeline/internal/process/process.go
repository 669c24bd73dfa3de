// Package process runs external programs, piped together and with no shell.
package process

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"time"
)

const (
	keptStderr = 4 << 10
	// grace is how long a program has to tidy up before it is killed.
	grace = time.Second
)

// Pipe is programs of which each reads what the one before it writes.
type Pipe struct {
	// Commands holds each program with its arguments.
	Commands [][]string
	Dir      string
	// Env adds to the environment.
	Env []string
	// Stdin, if set, is the first program's input.
	Stdin io.Reader
	// Stderr, if set, is given what the programs write there. It must be safe for
	// concurrent use.
	Stderr io.Writer
	// IdleTimeout, if set, fails a pipe that gives no output and accepts no input
	// for so long.
	IdleTimeout time.Duration
}

// Running is the output of a pipe. It ends in io.EOF only if every program has
// exited with 0. Closing it before that ends them, with all that they started.
type Running struct {
	ctx      context.Context
	cancel   context.CancelCauseFunc
	output   *os.File
	programs []*program
	touch    func()
	// exited is closed when every program has, and stopped when they are all ended.
	exited, stopped chan struct{}
	disarm          func() bool
}

type program struct {
	name    string
	command *exec.Cmd
	stderr  tail
	err     error
}

// Start starts the programs.
func (p Pipe) Start(ctx context.Context) (*Running, error) {
	r := &Running{touch: func() {}, exited: make(chan struct{}), stopped: make(chan struct{})}
	r.ctx, r.cancel = context.WithCancelCause(ctx)
	if p.IdleTimeout > 0 {
		idle := fmt.Errorf("%s gave no output and took no input for %s", p, p.IdleTimeout)
		timer := time.AfterFunc(p.IdleTimeout, func() { r.cancel(idle) })
		r.touch = func() { timer.Reset(p.IdleTimeout) }
	}
	input, err := r.feed(p)
	for i := 0; i < len(p.Commands) && err == nil; i++ {
		input, err = r.start(p, p.Commands[i], input)
	}
	r.output = input
	go r.wait()
	r.disarm = context.AfterFunc(r.ctx, r.stop)
	if err != nil {
		return nil, errors.Join(err, r.Close())
	}
	return r, nil
}

// String names the programs. Their arguments may hold secrets.
func (p Pipe) String() string {
	programs := make([]string, len(p.Commands))
	for i, command := range p.Commands {
		programs[i] = filepath.Base(command[0])
	}
	return strings.Join(programs, " | ")
}

// feed returns the first program's input, which the caller closes.
func (r *Running) feed(p Pipe) (*os.File, error) {
	if p.Stdin == nil {
		return os.Open(os.DevNull)
	}
	// A true file can be mapped or read again, but what is taken of it cannot be seen.
	if file, ok := p.Stdin.(*os.File); ok && p.IdleTimeout == 0 {
		return os.Open(file.Name())
	}
	out, in, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	go func() {
		defer in.Close()
		buffer := make([]byte, 16<<10)
		for {
			n, err := p.Stdin.Read(buffer)
			if _, refused := in.Write(buffer[:n]); refused != nil || errors.Is(err, io.EOF) {
				return
			}
			r.touch()
			if err != nil {
				r.cancel(err) // before the input ends, which a program would take for all of it
				return
			}
		}
	}()
	return out, nil
}

// start takes over the input, and returns the program's output.
func (r *Running) start(p Pipe, arguments []string, input *os.File) (*os.File, error) {
	defer input.Close()
	output, written, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer written.Close()
	next := &program{name: filepath.Base(arguments[0]), command: exec.Command(arguments[0], arguments[1:]...)}
	command := next.command
	command.Dir = p.Dir
	command.Stdin = input
	command.Stdout = written
	command.Stderr = &next.stderr
	command.WaitDelay = grace
	command.Env = append(command.Environ(), p.Env...)
	if p.Stderr != nil {
		command.Stderr = io.MultiWriter(&next.stderr, p.Stderr)
	}
	if err := startInGroup(command); err != nil {
		if errors.Is(err, exec.ErrNotFound) && strings.Contains(arguments[0], " ") {
			err = fmt.Errorf("%w; there is no shell, so give the program and each argument as items of a list", err)
		}
		return output, err
	}
	r.programs = append(r.programs, next)
	return output, nil
}

func (r *Running) wait() {
	var all sync.WaitGroup
	for _, p := range r.programs {
		all.Go(func() {
			err := p.command.Wait()
			if err == nil || errors.Is(err, exec.ErrWaitDelay) || r.ctx.Err() != nil && wasSignalled(p.command) {
				return
			}
			p.err = fmt.Errorf("%s: %w%s", p.name, err, p.stderr.indented())
			if !lostItsReader(p.command) {
				r.cancel(p.err)
			}
		})
	}
	all.Wait()
	close(r.exited)
}

func (r *Running) stop() {
	defer close(r.stopped)
	for _, p := range r.programs {
		askGroupToEnd(p.command)
	}
	select {
	case <-r.exited:
	case <-time.After(grace):
	}
	for _, p := range r.programs {
		killGroup(p.command)
	}
	_ = r.output.Close() // ends a Read, even if something outside the groups holds the pipe
	<-r.exited
}

func (r *Running) Read(to []byte) (int, error) {
	n, err := r.output.Read(to)
	if err == nil {
		r.touch()
		return n, nil
	}
	<-r.exited
	if failure := r.failure(); failure != nil {
		return n, failure
	}
	if r.disarm() { // what they left running is their own affair
		close(r.stopped)
	}
	return n, err
}

// failure is the cause, followed by the failures that it may have led to.
func (r *Running) failure() error {
	cause := context.Cause(r.ctx)
	var own []error
	var broken error
	for _, p := range r.programs {
		if p.err != nil && lostItsReader(p.command) {
			broken = cmp.Or(broken, fmt.Errorf("%w; the program after it stopped reading", p.err))
		} else if p.err != nil {
			own = append(own, p.err)
		}
	}
	if failed := errors.Join(own...); errors.Is(failed, cause) && failed != nil {
		return failed
	}
	return cmp.Or(cause, broken)
}

// Close waits until the programs are gone.
func (r *Running) Close() error {
	r.cancel(errors.New("the output was closed"))
	<-r.stopped
	_ = r.output.Close() // stop may have closed it
	return nil
}

// tail keeps the end of what is written to it.
type tail struct{ kept []byte }

func (t *tail) Write(text []byte) (int, error) {
	t.kept = append(t.kept, text...)
	if extra := len(t.kept) - keptStderr; extra > 0 {
		t.kept = t.kept[:copy(t.kept, t.kept[extra:])]
	}
	return len(text), nil
}

func (t *tail) indented() (text string) {
	for line := range bytes.Lines(bytes.TrimSpace(t.kept)) {
		text += "\n  " + strings.TrimRight(string(line), "\r\n")
	}
	return text
}
