//go:build unix

package process

import (
	"os/exec"
	"syscall"
)

// startInGroup starts a session too. In a mere group, a program that asks on the
// terminal would be stopped for ever; with no terminal it fails and says why.
func startInGroup(command *exec.Cmd) error {
	command.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	return command.Start()
}

// A group that is gone already needs no signal, so the errors do not matter.
func askGroupToEnd(command *exec.Cmd) { _ = syscall.Kill(-command.Process.Pid, syscall.SIGTERM) }
func killGroup(command *exec.Cmd)     { _ = syscall.Kill(-command.Process.Pid, syscall.SIGKILL) }

func wasSignalled(command *exec.Cmd) bool { return !command.ProcessState.Exited() }

func lostItsReader(command *exec.Cmd) bool {
	status, ok := command.ProcessState.Sys().(syscall.WaitStatus)
	return ok && status.Signaled() && status.Signal() == syscall.SIGPIPE
}
