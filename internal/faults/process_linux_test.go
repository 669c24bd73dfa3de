package faults

import (
	"bytes"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/schemactl/schemactl/command"
)

var (
	kills = flag.Int("kills", 0, "how many faults of each kind to make on each target, instead of a few")
	seed  = flag.Uint64("seed", 1, "chooses the moments of the faults, and what live writers do")
	rows  = flag.Int("rows", 40, "the size of a table")

	rounds = flag.Int("rounds", 0, "how many runs to make beside live writers on each engine, instead of a few")
	binary = flag.String("binary", "", "the absolute path of a schemactl to run beside live writers, instead of this checkout's")
)

// asCommand is set where the test binary is to be the command.
const asCommand = "SCHEMACTL_FAULTS_COMMAND"

func TestMain(m *testing.M) {
	if os.Getenv(asCommand) != "" {
		if os.Getenv(asCommand) == "announced" {
			os.NewFile(3, "ready").Close()
		}
		os.Exit(new(command.App).Main())
	}
	os.Exit(m.Run())
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// An ending is how a run ended.
type ending struct {
	syscall.WaitStatus
	stdout, stderr string
}

func (e ending) String() string {
	if e.Signaled() {
		return e.Signal().String()
	}
	return fmt.Sprint("exit ", e.ExitStatus())
}

func (e ending) succeeded() bool { return e.ExitStatus() == 0 }

// A process is one run of the command.
type process struct {
	*exec.Cmd
	stdout, stderr bytes.Buffer
}

const thisProgram = "/proc/self/exe"

func homeBeside(temp string) string { return filepath.Join(filepath.Dir(temp), "home") }

// newProcess gives a run the folder temp for temporary files, and a home beside that.
func newProcess(program, temp string, args ...string) *process {
	p := &process{Cmd: exec.Command(program, args...)}
	p.Env = append(os.Environ(), asCommand+"=1", "TMPDIR="+temp, "GORACE=atexit_sleep_ms=0",
		"HOME="+homeBeside(temp), "XDG_CACHE_HOME=", "XDG_CONFIG_HOME=", "XDG_STATE_HOME=")
	p.Stdout, p.Stderr = &p.stdout, &p.stderr
	return p
}

// startWork returns once the program has been loaded and initialised, which is
// much of a short run.
func (p *process) startWork(t *testing.T) {
	waiting, ready, err := os.Pipe()
	must(t, err)
	defer waiting.Close()
	p.Env = append(p.Env, asCommand+"=announced")
	p.ExtraFiles = []*os.File{ready}
	must(t, errors.Join(p.Start(), ready.Close()))
	_, err = io.Copy(io.Discard, waiting)
	must(t, err)
}

func (p *process) wait() ending {
	_ = p.Wait() // the status says it
	return ending{p.ProcessState.Sys().(syscall.WaitStatus), p.stdout.String(), p.stderr.String()}
}

// prepare runs the command in this process, where it is not the subject.
func prepare(t *testing.T, args ...string) {
	t.Helper()
	var output strings.Builder
	app := command.App{Stdout: &output, Stderr: &output}
	if code := app.Run(t.Context(), args); code != 0 {
		t.Fatalf("%s: exit %d\n%s", args[0], code, &output)
	}
}
