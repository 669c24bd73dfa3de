package atomicfile

import (
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"
)

func TestReplacementKeepsOwnerModeAndAttributes(t *testing.T) {
	if os.Geteuid() != 0 {
		t.Skip("only root can give a file away")
	}
	folder := filepath.Join(t.TempDir(), "book")
	modes := map[string]fs.FileMode{
		folder: fs.ModeDir | fs.ModeSetgid | 0o750, filepath.Join(folder, "a"): 0o640, filepath.Join(folder, "b"): 0o604,
	}
	put(t, filepath.Join(folder, "a"), "old")
	put(t, filepath.Join(folder, "b"), "old")
	tagged := true
	for path, mode := range modes {
		must(t, os.Chown(path, 4321, 4322))
		must(t, os.Chmod(path, mode))
		tagged = tagged && unix.Setxattr(path, "user.tag", []byte("x"), 0) == nil
	}
	must(t, stage(t, filepath.Join(folder, "a"), true).Commit())
	staged, err := CreateFolder(folder, true)
	must(t, err)
	put(t, filepath.Join(staged.Staged, "b"), "new")
	must(t, staged.Commit(func(string) bool { return false }))
	expect(t, folder, map[string]string{"a": "new", "b": "new"})
	for path, mode := range modes {
		info, err := os.Stat(path)
		must(t, err)
		owner := info.Sys().(*syscall.Stat_t)
		if owner.Uid != 4321 || owner.Gid != 4322 || info.Mode() != mode {
			t.Errorf("%s belongs to %d:%d, with the mode %s", path, owner.Uid, owner.Gid, info.Mode())
		}
		if _, err := unix.Getxattr(path, "user.tag", nil); tagged && err != nil {
			t.Errorf("%s has lost its attribute: %v", path, err)
		}
	}
}
