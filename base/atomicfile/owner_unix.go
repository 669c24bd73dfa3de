//go:build unix

package atomicfile

import (
	"fmt"
	"io/fs"
	"os"
	"syscall"
)

// keepOwner gives a staged file or folder the owner and the group of an old one.
func keepOwner(staged string, old fs.FileInfo) error {
	now, err := os.Stat(staged)
	if err != nil {
		return err
	}
	want := old.Sys().(*syscall.Stat_t)
	have := now.Sys().(*syscall.Stat_t)
	if want.Uid == have.Uid && want.Gid == have.Gid {
		return nil
	}
	if os.Chown(staged, int(want.Uid), int(want.Gid)) != nil {
		return fmt.Errorf("it belongs to user %d and group %d, and you cannot give them the file that replaces it; "+
			"run as its owner, or work on a copy", want.Uid, want.Gid)
	}
	return nil
}
