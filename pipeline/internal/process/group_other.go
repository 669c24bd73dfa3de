//go:build !unix

package process

import (
	"os/exec"
	"strconv"
)

func startInGroup(command *exec.Cmd) error { return command.Start() }

// askGroupToEnd ends the tree while its root is there to find it by.
func askGroupToEnd(command *exec.Cmd) {
	if command.Process.WithHandle(func(uintptr) {}) == nil { // else it has been waited for, and its id is free
		_ = exec.Command("taskkill", "/T", "/F", "/PID", strconv.Itoa(command.Process.Pid)).Run()
	}
}

func killGroup(command *exec.Cmd) { _ = command.Process.Kill() }

func wasSignalled(*exec.Cmd) bool  { return false }
func lostItsReader(*exec.Cmd) bool { return false }
