package main

import (
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/schemactl/schemactl/internal/bench/workload"
	"github.com/schemactl/schemactl/internal/testdb"
)

const (
	module         = "github.com/schemactl/schemactl"
	commandPackage = "cmd/schemactl"
)

// lab holds what the scenarios share: files, programs and servers.
type lab struct {
	settings
	ctx      context.Context
	progress io.Writer
	temp     string
	programs map[string]string
	started  map[testdb.Engine]*testdb.Server
	used     []string // the names of the servers
	cleanups []func() error
}

func newLab(ctx context.Context, s settings, progress io.Writer) (*lab, error) {
	l := &lab{
		settings: s, ctx: ctx, progress: progress,
		programs: map[string]string{}, started: map[testdb.Engine]*testdb.Server{},
	}
	err := attempt(func() {
		l.temp = get(os.MkdirTemp("", "schemactl-bench-"))
		if l.dir == "" {
			l.dir = l.temp
		}
		l.dir = get(filepath.Abs(l.dir))
		if s.schemactl != "" {
			l.programs[commandPackage] = get(filepath.Abs(s.schemactl))
		}
	})
	return l, err
}

func (l *lab) close() {
	for _, server := range l.started {
		l.warn(server.Close())
	}
	l.warn(os.RemoveAll(l.temp))
}

func (l *lab) logf(format string, args ...any) { fmt.Fprintf(l.progress, format+"\n", args...) }

func (l *lab) warn(err error) {
	if err != nil {
		l.logf("  %v", err)
	}
}

// cleanup has undo called when the innermost scope ends.
func (l *lab) cleanup(undo func() error) { l.cleanups = append(l.cleanups, undo) }

func (l *lab) scope() (end func()) {
	outer := len(l.cleanups)
	return func() {
		for _, undo := range slices.Backward(l.cleanups[outer:]) {
			l.warn(undo())
		}
		l.cleanups = l.cleanups[:outer]
	}
}

// scratch returns a path in a new folder that lasts for the current scope.
func (l *lab) scratch(name string) string {
	dir := get(os.MkdirTemp(l.temp, "run-"))
	l.cleanup(func() error { return os.RemoveAll(dir) })
	return filepath.Join(dir, name)
}

func (l *lab) scratchFile(name, content string) string {
	path := l.scratch(name)
	must(os.WriteFile(path, []byte(content), 0o666))
	return path
}

// kept returns the path of a dataset's file, which write makes if it is not there.
func (l *lab) kept(d workload.Dataset, name string, write func(path string) error) string {
	dir := filepath.Join(l.dir, fmt.Sprintf("%s-v%d", d.Name, workload.Version))
	path := filepath.Join(dir, name)
	if _, err := os.Stat(path); err == nil {
		return path
	}
	l.logf("  writing %s", path)
	must(os.MkdirAll(dir, 0o777))
	partial := get(os.MkdirTemp(dir, "partial-"))
	defer os.RemoveAll(partial)
	must(write(filepath.Join(partial, name)))
	must(os.Rename(filepath.Join(partial, name), path))
	return path
}

// file returns the path of a dataset in a format, such as xlsx, or csv for a folder.
func (l *lab) file(d workload.Dataset, format string) string {
	return l.kept(d, fileName(d, format), d.Write)
}

func fileName(d workload.Dataset, format string) string {
	if format == "csv" {
		return "csv"
	}
	// A file that holds one table names it.
	return d.Tables[len(d.Tables)-1].Name + "." + format
}

// program builds one of the module's commands as a release is built.
func (l *lab) program(pkg string) string {
	if l.programs[pkg] == "" {
		path := filepath.Join(l.temp, filepath.Base(pkg))
		build := exec.CommandContext(l.ctx, "go", "build", "-ldflags=-s -w", "-o", path, module+"/"+pkg)
		build.Env = append(os.Environ(), "CGO_ENABLED=0")
		if out, err := build.CombinedOutput(); err != nil {
			must(fmt.Errorf("build %s: %w\n%s", pkg, err, out))
		}
		l.programs[pkg] = path
	}
	return l.programs[pkg]
}

// command returns a command line of schemactl.
func (l *lab) command(args ...string) *exec.Cmd {
	return exec.Command(l.program(commandPackage), args...)
}

type sample struct {
	wall, cpu time.Duration
	peak      int64
	output    string
}

// time runs a command to a successful end.
func (l *lab) time(cmd *exec.Cmd) sample {
	must(cmd.Err)
	defer l.scope()()
	report := l.scratch("report")
	timed := exec.Command(l.program("internal/bench/stopwatch"), append([]string{report, cmd.Path}, cmd.Args[1:]...)...)
	var stdout, stderr strings.Builder
	timed.Dir = cmd.Dir
	timed.Env = cmd.Env
	timed.Stdin = cmd.Stdin
	timed.Stdout = cmd.Stdout
	timed.Stderr = &stderr
	if timed.Stdout == nil {
		timed.Stdout = &stdout
	}
	if timed.Run() != nil {
		must(fmt.Errorf("%s: %.1000s", filepath.Base(cmd.Path), strings.TrimSpace(stderr.String()+stdout.String())))
	}
	s := sample{output: stdout.String()}
	get(fmt.Sscan(string(get(os.ReadFile(report))), &s.wall, &s.cpu, &s.peak))
	return s
}
