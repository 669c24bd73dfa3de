package testdb

import (
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"sync"
	"syscall"
	"time"
)

// janitorScript cleans up when its input ends, which it does even if this
// process is killed. Each line names the process to stop, or none.
const janitorScript = `
while read -r line; do pid=$line; done
if [ -n "$pid" ]; then
	kill -"$2" "$pid"
	for _ in 1 2 3 4 5; do kill -0 "$pid" && sleep 1; done
fi
rm -rf "$1"`

// process runs one program at a time in a server's folder.
type process struct {
	dir   string
	args  []string // the server's command
	crash syscall.Signal
	owner account

	janitor   *exec.Cmd
	toJanitor io.WriteCloser

	mu     sync.Mutex
	cmd    *exec.Cmd
	exited chan struct{}
}

func newProcess(name string, crash syscall.Signal) (*process, error) {
	owner, err := serverAccount()
	if err != nil {
		return nil, err
	}
	dir, err := os.MkdirTemp("", "testdb-"+name+"-")
	if err != nil {
		return nil, err
	}
	p := &process{dir: dir, crash: crash, owner: owner}
	p.janitor = exec.Command("/bin/sh", "-c", janitorScript, "janitor", dir, strconv.Itoa(int(crash)))
	p.janitor.SysProcAttr = owner.attributes()
	if err = owner.give(dir); err == nil {
		p.toJanitor, err = p.janitor.StdinPipe()
	}
	if err == nil {
		err = p.janitor.Start()
	}
	if err != nil {
		return nil, errors.Join(err, os.Remove(dir))
	}
	return p, nil
}

func (p *process) path(name string) string { return filepath.Join(p.dir, name) }

func (p *process) writeFile(name, text string) error {
	if err := os.WriteFile(p.path(name), []byte(text), 0o600); err != nil {
		return err
	}
	return p.owner.give(p.path(name))
}

func (p *process) start(args []string) error {
	log, err := os.Create(p.path("log"))
	if err != nil {
		return err
	}
	defer log.Close()
	cmd := exec.Command(args[0], args[1:]...)
	cmd.Dir = p.dir
	cmd.Stdout, cmd.Stderr = log, log
	cmd.SysProcAttr = p.owner.attributes()
	if err := cmd.Start(); err != nil {
		return err
	}
	fmt.Fprintln(p.toJanitor, cmd.Process.Pid)
	exited := make(chan struct{})
	go func() {
		_ = cmd.Wait() // kept in cmd.ProcessState
		fmt.Fprintln(p.toJanitor)
		close(exited)
	}()
	p.mu.Lock()
	defer p.mu.Unlock()
	p.cmd = cmd
	p.exited = exited
	return nil
}

// run runs a program to its end.
func (p *process) run(program string, args ...string) error {
	if err := p.start(append([]string{program}, args...)); err != nil {
		return err
	}
	<-p.exited
	if !p.cmd.ProcessState.Success() {
		log, _ := os.ReadFile(p.path("log"))
		return fmt.Errorf("%s: %s\n%s", program, p.cmd.ProcessState, log)
	}
	return nil
}

// await returns once the program answers, or with its log if it never does.
func (p *process) await(ping func() error) error {
	for deadline := time.Now().Add(startTimeout); ; time.Sleep(25 * time.Millisecond) {
		err := ping()
		if err == nil {
			return nil
		}
		if !p.running() || time.Now().After(deadline) {
			log, _ := os.ReadFile(p.path("log"))
			return fmt.Errorf("%w\n%s", err, log)
		}
	}
}

func (p *process) running() bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	select {
	case <-p.exited:
		return false
	default:
		return p.cmd != nil
	}
}

func (p *process) stop() {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.cmd != nil {
		_ = p.cmd.Process.Signal(p.crash) // fails only if it has ended
		<-p.exited
	}
}

func (p *process) close() error {
	p.stop()
	p.toJanitor.Close()
	if err := p.janitor.Wait(); err != nil {
		return fmt.Errorf("remove %s: %w", p.dir, err)
	}
	return nil
}
