package testdb

import (
	"errors"
	"fmt"
	"os"

	"golang.org/x/sys/unix"
)

// goCommandStderr opens the standard error of the go command that runs this test.
func goCommandStderr() (*os.File, error) {
	parent := fmt.Sprintf("/proc/%d/", os.Getppid())
	if name, _ := os.ReadFile(parent + "comm"); string(name) != "go\n" {
		return nil, errors.ErrUnsupported
	}
	if info, err := os.Stat(parent + "fd/2"); err != nil || !info.Mode().IsRegular() {
		return os.OpenFile(parent+"fd/2", os.O_WRONLY, 0)
	}
	// A file opened anew has its own offset, and the go command would write
	// over our line. Its descriptor shares the offset, where we may have it.
	process, err := unix.PidfdOpen(os.Getppid(), 0)
	if err != nil {
		return nil, err
	}
	defer unix.Close(process)
	fd, err := unix.PidfdGetfd(process, unix.Stderr, 0)
	if err != nil {
		return nil, err
	}
	return os.NewFile(uintptr(fd), "go command's stderr"), nil
}
