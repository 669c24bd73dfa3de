package localserver

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"time"
)

// janitorScript cleans up when its input ends, which it does even if this process is killed. Each line names the group of processes
// to stop, or none.
const janitorScript = `
while read -r line; do group=$line; done
if [ -n "$group" ]; then
	kill -"$2" -"$group"
	for _ in 1 2 3 4 5; do kill -0 -"$group" && sleep 1; done
fi
rm -rf "$1"`

// startTimeout is how long a server may take to answer.
const startTimeout = 3 * time.Minute

// Folder is a temporary folder in which one program runs at a time. Only its owner can enter it.
type Folder struct {
	Dir   string
	crash syscall.Signal
	owner account

	janitor   *exec.Cmd
	toJanitor io.WriteCloser

	mu     sync.Mutex
	cmd    *exec.Cmd
	exited chan struct{}
}

// NewFolder makes a folder for the programs of a product, with a name that starts with the prefix.
func NewFolder(prefix string, product Product) (*Folder, error) {
	owner, err := serverAccount()
	if err != nil {
		return nil, err
	}
	// The path of a socket must be shorter than about 100 bytes, and another account may be kept out of our own temporary folder.
	parent := os.TempDir()
	if len(parent) > 50 || owner.isOther() {
		parent = "/tmp"
	}
	dir, err := os.MkdirTemp(parent, prefix)
	if err != nil {
		return nil, err
	}
	f := &Folder{Dir: dir, crash: syscall.SIGKILL, owner: owner}
	if product == Postgres {
		f.crash = syscall.SIGQUIT // which ends its children and frees its shared memory too
	}
	f.janitor = exec.Command("/bin/sh", "-c", janitorScript, "janitor", dir, strconv.Itoa(int(f.crash)))
	f.janitor.SysProcAttr = owner.attributes()
	if err = owner.give(dir); err == nil {
		f.toJanitor, err = f.janitor.StdinPipe()
	}
	if err == nil {
		err = f.janitor.Start()
	}
	if err != nil {
		return nil, errors.Join(err, os.Remove(dir))
	}
	return f, nil
}

// Path is that of a file in the folder.
func (f *Folder) Path(name string) string { return filepath.Join(f.Dir, name) }

// WriteFile writes a file that the programs can read.
func (f *Folder) WriteFile(name, text string) error {
	if err := os.WriteFile(f.Path(name), []byte(text), 0o600); err != nil {
		return err
	}
	return f.owner.give(f.Path(name))
}

// Start starts a program, with its output in the file named log.
func (f *Folder) Start(program string, args ...string) error {
	// The file is made anew, since one that the owner has replaced by a link would lend it our rights.
	_ = os.Remove(f.Path("log"))
	log, err := os.OpenFile(f.Path("log"), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644)
	if err != nil {
		return err
	}
	defer log.Close()
	cmd := exec.Command(program, args...)
	cmd.Dir = f.Dir
	// The caller's variables would change where a server listens, and may hold secrets.
	cmd.Env = []string{"PATH=" + os.Getenv("PATH"), "LD_LIBRARY_PATH=" + os.Getenv("LD_LIBRARY_PATH"),
		"HOME=" + f.Dir, "LC_ALL=C", "TZ=UTC"}
	cmd.Stdout = log
	cmd.Stderr = log
	cmd.SysProcAttr = f.owner.attributes()
	if err := cmd.Start(); err != nil {
		return err
	}
	fmt.Fprintln(f.toJanitor, cmd.Process.Pid)
	exited := make(chan struct{})
	go func() {
		_ = cmd.Wait() // kept in cmd.ProcessState
		fmt.Fprintln(f.toJanitor)
		close(exited)
	}()
	f.mu.Lock()
	defer f.mu.Unlock()
	f.cmd = cmd
	f.exited = exited
	return nil
}

// Run runs a program to its end.
func (f *Folder) Run(ctx context.Context, program string, args ...string) error {
	if err := f.Start(program, args...); err != nil {
		return err
	}
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-f.exited:
	}
	if !f.cmd.ProcessState.Success() {
		return f.withLog(fmt.Errorf("%s: %s", program, f.cmd.ProcessState))
	}
	return nil
}

// Await returns once ping succeeds, or with the program's log if it never does.
func (f *Folder) Await(ctx context.Context, ping func() error) error {
	for deadline := time.Now().Add(startTimeout); ctx.Err() == nil; time.Sleep(20 * time.Millisecond) {
		err := ping()
		if err == nil {
			return nil
		}
		if !f.Running() || time.Now().After(deadline) {
			return f.withLog(err)
		}
	}
	return ctx.Err()
}

func (f *Folder) withLog(err error) error {
	const lastLines = 8
	log, _ := os.ReadFile(f.Path("log")) // the error stands without it
	lines := strings.Split(strings.TrimSpace(string(log)), "\n")
	return fmt.Errorf("%w\n%s", err, strings.Join(lines[max(len(lines)-lastLines, 0):], "\n"))
}

// Running reports whether the latest program is.
func (f *Folder) Running() bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.running()
}

func (f *Folder) running() bool {
	select {
	case <-f.exited:
		return false
	default:
		return f.cmd != nil
	}
}

// Stop ends the program as a crash would.
func (f *Folder) Stop() {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.running() {
		signalGroup(f.cmd.Process, f.crash)
		<-f.exited
	}
}

// Close stops the program, and removes the folder.
func (f *Folder) Close() error {
	f.Stop()
	_ = f.toJanitor.Close() // Wait reports what matters
	if err := f.janitor.Wait(); err != nil {
		return fmt.Errorf("remove %s: %w", f.Dir, err)
	}
	return nil
}
