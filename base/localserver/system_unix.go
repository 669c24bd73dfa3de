//go:build unix

package localserver

import (
	"os"
	"os/user"
	"runtime"
	"strconv"
	"syscall"
)

// utf8Locale is one that the system always has.
func utf8Locale() string {
	if runtime.GOOS == "darwin" {
		return "en_US.UTF-8"
	}
	return "C.UTF-8"
}

// account is who runs a server: nobody in place of root, whom the servers refuse, and otherwise the current user.
type account struct{ other *syscall.Credential }

func serverAccount() (account, error) {
	if os.Geteuid() != 0 {
		return account{}, nil
	}
	nobody, err := user.Lookup("nobody")
	if err != nil {
		return account{}, err
	}
	uid, err := strconv.Atoi(nobody.Uid)
	if err != nil {
		return account{}, err
	}
	gid, err := strconv.Atoi(nobody.Gid)
	return account{&syscall.Credential{Uid: uint32(uid), Gid: uint32(gid)}}, err
}

func (a account) isOther() bool { return a.other != nil }

func (a account) give(path string) error {
	if a.other == nil {
		return nil
	}
	return os.Lchown(path, int(a.other.Uid), int(a.other.Gid))
}

// attributes put a process in its own group, out of the reach of Ctrl-C.
func (a account) attributes() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Setpgid: true, Credential: a.other}
}

func signalGroup(leader *os.Process, signal syscall.Signal) {
	_ = syscall.Kill(-leader.Pid, signal) // it fails only if they have ended
}
