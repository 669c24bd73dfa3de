//go:build !unix

package localserver

import (
	"errors"
	"os"
	"syscall"
)

type account struct{}

func serverAccount() (account, error) {
	return account{}, errors.New("a private server cannot be started on this system")
}

func utf8Locale() string                               { return "C" }
func (account) isOther() bool                          { return false }
func (account) give(string) error                      { return nil }
func (account) attributes() *syscall.SysProcAttr       { return nil }
func signalGroup(leader *os.Process, _ syscall.Signal) { _ = leader.Kill() }
