//go:build unix

// Stopwatch runs a command and writes its wall time and processor time in
// nanoseconds, and its peak resident memory in bytes to a file:
//
//	stopwatch REPORT COMMAND [ARGUMENT...]
//
// It is a program of its own because Linux counts the memory that a process had
// before exec, which is its parent's, towards its peak.
package main

import (
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"syscall"
	"time"
)

func main() {
	if err := run(os.Args[1], os.Args[2:]); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func run(report string, command []string) error {
	cmd := exec.Command(command[0], command[1:]...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = os.Stdin, os.Stdout, os.Stderr
	start := time.Now()
	if err := cmd.Run(); err != nil {
		return err
	}
	wall := time.Since(start)
	cpu := cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()
	peak := cmd.ProcessState.SysUsage().(*syscall.Rusage).Maxrss
	if runtime.GOOS != "darwin" {
		peak *= 1024
	}
	return os.WriteFile(report, fmt.Appendf(nil, "%d %d %d\n", wall, cpu, peak), 0o666)
}
