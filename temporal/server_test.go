package temporal_test

import (
	"bytes"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"
	"go.temporal.io/sdk/client"

	"github.com/schemactl/schemactl/internal/testdb"
	"github.com/schemactl/schemactl/pipeline/job"
	"github.com/schemactl/schemactl/temporal"
)

const program = "schemactl-temporal"

func TestMain(m *testing.M) {
	testscript.Main(m, map[string]func(){program: func() { os.Exit(temporal.Main(job.Builtin())) }})
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func eventually(t *testing.T, what string, patience time.Duration, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(patience); !holds(); time.Sleep(50 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("timed out waiting until " + what)
		}
	}
}

// process is a program that runs until it is killed or the test ends.
type process struct{ cmd *exec.Cmd }

func start(t *testing.T, cmd *exec.Cmd) process {
	t.Helper()
	must(t, cmd.Start())
	p := process{cmd}
	t.Cleanup(p.kill)
	return p
}

func (p process) kill() {
	_ = p.cmd.Process.Kill() // it may have been killed already
	_ = p.cmd.Wait()
}

// server is Temporal's development server.
type server struct {
	process
	client.Client
	address string
	args    []string
}

func freePort(t *testing.T) string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	defer listener.Close()
	return fmt.Sprint(listener.Addr().(*net.TCPAddr).Port)
}

func startServer(t *testing.T) *server {
	if testing.Short() {
		t.Skip("it starts a Temporal server")
	}
	port := freePort(t)
	s := &server{address: "127.0.0.1:" + port, args: []string{
		testdb.Program(t, "temporal"), "server", "start-dev", "--headless", "--ip", "127.0.0.1", "--port", port,
		"--db-filename", filepath.Join(t.TempDir(), "temporal.db"), "--sqlite-pragma", "journal_mode=wal",
		"--sqlite-pragma", "synchronous=off",
	}}
	s.start(t)
	return s
}

func (s *server) start(t *testing.T) {
	s.process = start(t, exec.Command(s.args[0], s.args[1:]...))
	eventually(t, "Temporal answers", time.Minute, func() bool {
		c, err := client.Dial(client.Options{HostPort: s.address, Logger: silent})
		if err != nil {
			return false
		}
		t.Cleanup(c.Close)
		s.Client = c
		// A namespace is known a moment after the server is up.
		_, _, err = temporal.Execution{Client: c, ID: "none"}.Status(t.Context())
		return strings.Contains(err.Error(), "there is no run")
	})
}

// site is a shared folder with a task queue of its own.
type site struct {
	*server
	dir, queue string
	// variables are added to the environment of each command.
	variables []string
}

func (s *server) site(t *testing.T, files map[string]string) site {
	dir := t.TempDir()
	for name, text := range files {
		must(t, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600))
	}
	return site{server: s, dir: dir, queue: t.Name()}
}

func (s site) command(args ...string) *exec.Cmd {
	cmd := exec.Command(program, append(args, "--task-queue", s.queue)...)
	cmd.Env = append(os.Environ(), "TEMPORAL_ADDRESS="+s.address)
	cmd.Env = append(cmd.Env, s.variables...)
	return cmd
}

// worker starts one in a folder of its own, with these further variables in its environment.
func (s site) worker(t *testing.T, variables ...string) process {
	cmd := s.command("worker")
	cmd.Env = append(cmd.Env, variables...)
	cmd.Dir = t.TempDir()
	return start(t, cmd)
}

// exits runs the program in the shared folder, and returns all that it prints.
func (s site) exits(t *testing.T, code int, args ...string) string {
	t.Helper()
	cmd := s.command(args...)
	cmd.Dir = s.dir
	output, err := cmd.CombinedOutput()
	if _, exited := errors.AsType[*exec.ExitError](err); err != nil && !exited || cmd.ProcessState.ExitCode() != code {
		t.Fatalf("%v: %v, want exit code %d:\n%s", args, err, code, output)
	}
	return string(bytes.TrimSpace(output))
}

// run is the arguments that start p.yaml, with the test's name as its id.
func (s site) run(more ...string) []string {
	return append([]string{"run", "p.yaml", "--shared", ".", "--id", s.queue}, more...)
}
