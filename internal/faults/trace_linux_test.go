package faults

import (
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"syscall"
	"testing"
	"unsafe"

	"golang.org/x/sys/unix"
)

// A step is a system call by which a run reads a file of the test's, changes a
// file or writes to a server. Between two steps nothing outside the run changes,
// so a fault at each of them is a fault at every moment, whatever the machine's load.
type step struct {
	call string
	// file is a path, or starts with "socket:" or "pipe:".
	file string
	// destination is the name that a rename or a link gives it.
	destination string
	// sent is the start of what is written to a socket.
	sent string
}

func (s step) String() string { return fmt.Sprintf("%s %s %q", s.call, filepath.Base(s.file), s.sent) }

func (s step) reads() bool   { return s.call == "read" }
func (s step) changes() bool { return !s.reads() }
func (s step) sends() bool   { return s.sent != "" }
func (s step) commits() bool { return commitMessage.MatchString(s.sent) }

var commitMessage = regexp.MustCompile(`[[:cntrl:]]COMMIT(\x00|$)`)

// trace runs the process to its end, and holds it before each step while before runs.
func (p *process) trace(t *testing.T, before func(step)) ending {
	t.Helper()
	runtime.LockOSThread() // only the thread that started a process may trace it
	defer runtime.UnlockOSThread()
	p.SysProcAttr = &syscall.SysProcAttr{Ptrace: true, Setpgid: true}
	if err := p.Start(); errors.Is(err, unix.EPERM) {
		t.Skip("needs the right to trace a child process")
	} else {
		must(t, err)
	}
	pid := p.Process.Pid
	defer p.Process.Kill() //nolint:errcheck // it has ended, unless the test has failed
	for started := false; ; started = true {
		var status syscall.WaitStatus
		thread, err := syscall.Wait4(-pid, &status, unix.WALL, nil)
		must(t, err)
		if !status.Stopped() {
			if thread != pid {
				continue
			}
			_ = p.Wait() // only for its output
			return ending{status, p.stdout.String(), p.stderr.String()}
		}
		if !started {
			must(t, unix.PtraceSetOptions(pid, unix.PTRACE_O_TRACECLONE|unix.PTRACE_O_TRACESYSGOOD|unix.PTRACE_O_EXITKILL))
		}
		signal := status.StopSignal()
		if signal == unix.SIGTRAP|0x80 {
			if s, ok := stepOf(thread); ok {
				before(s)
			}
		}
		if signal&^0x80 == unix.SIGTRAP || signal == unix.SIGSTOP {
			signal = 0 // these come of the tracing
		}
		_ = unix.PtraceSyscall(thread, int(signal)) // it may have been killed
	}
}

var (
	callsOnFiles = map[uint64]string{
		unix.SYS_READ: "read", unix.SYS_PREAD64: "read", unix.SYS_WRITE: "write", unix.SYS_PWRITE64: "write",
		unix.SYS_FSYNC: "sync", unix.SYS_FDATASYNC: "sync", unix.SYS_FTRUNCATE: "truncate",
	}
	callsOnNames = map[uint64]string{
		unix.SYS_RENAMEAT: "rename", unix.SYS_RENAMEAT2: "rename", unix.SYS_LINKAT: "link",
		unix.SYS_UNLINKAT: "remove", unix.SYS_MKDIRAT: "mkdir",
	}
	// SQLite uses the older call where there is one, and not every system names it.
	unlink = map[bool]uint64{true: 87, false: math.MaxUint64}[runtime.GOARCH == "amd64"]
)

// stepOf describes the system call that a stopped thread is about to make.
func stepOf(thread int) (step, bool) {
	var info struct { // struct ptrace_syscall_info
		op     uint8
		_      [23]byte
		number uint64
		args   [6]uint64
	}
	_, _, errno := unix.Syscall6(unix.SYS_PTRACE, unix.PTRACE_GET_SYSCALL_INFO, uintptr(thread),
		unsafe.Sizeof(info), uintptr(unsafe.Pointer(&info)), 0, 0)
	if errno != 0 || info.op != unix.PTRACE_SYSCALL_INFO_ENTRY {
		return step{}, false
	}
	if call := callsOnNames[info.number]; call != "" {
		s := step{call: call, file: peekPath(thread, info.args[1])}
		if call == "rename" || call == "link" {
			s.destination = peekPath(thread, info.args[3])
		}
		return s, true
	}
	if info.number == unlink {
		return step{call: "remove", file: peekPath(thread, info.args[0])}, true
	}
	s := step{call: callsOnFiles[info.number]}
	if s.call == "" {
		return s, false
	}
	s.file, _ = os.Readlink(fmt.Sprintf("/proc/%d/fd/%d", thread, info.args[0]))
	if s.call == "write" && strings.HasPrefix(s.file, "socket:") {
		s.sent = peek(thread, info.args[1], min(info.args[2], 128))
	}
	return s, s.sends() || strings.Contains(s.file, labPrefix) || s.call == "write" && strings.HasPrefix(s.file, "pipe:")
}

func peek(thread int, address, size uint64) string {
	data := make([]byte, size)
	n, _ := unix.PtracePeekData(thread, uintptr(address), data) // a string may end its page
	return string(data[:n])
}

func peekPath(thread int, address uint64) string {
	path, _, _ := strings.Cut(peek(thread, address, 512), "\x00")
	return path
}
