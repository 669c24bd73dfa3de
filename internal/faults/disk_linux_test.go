package faults

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/sys/unix"
)

// A disk is a folder that a test can fill. Without the right to mount one, a
// limit on the size of the run's files stands in.
type disk struct {
	*testing.T
	folder  string
	mounted bool
}

func newDisk(t *testing.T, folder string) disk {
	d := disk{t, folder, unix.Mount("tmpfs", folder, "tmpfs", 0, "size=16m") == nil}
	if d.mounted {
		t.Cleanup(func() { must(t, unix.Unmount(folder, unix.MNT_DETACH)) })
	}
	return d
}

func (d disk) fill(p *process) {
	if !d.mounted {
		must(d.T, unix.Prlimit(p.Process.Pid, unix.RLIMIT_FSIZE, &unix.Rlimit{Cur: 1, Max: 1}, nil))
	} else if err := os.WriteFile(filepath.Join(d.folder, "filler"), make([]byte, 17<<20), 0o666); !errors.Is(err, unix.ENOSPC) {
		d.Fatalf("the disk is not full: %v", err)
	}
}

// loadInto fills the disk before one of the run's writes to it.
func (d disk) loadInto(l *lab) {
	writes := func(s step) bool { return s.call == "write" && strings.HasPrefix(s.file, d.folder) }
	// A later write may fit in the room that its file has; the first cannot.
	for _, at := range append(l.moments(writes, 1), moment{writes, 0}) {
		end, where := l.loadWith(at, d.fill)
		must(l.T, os.RemoveAll(filepath.Join(d.folder, "filler")))
		if at.n == 0 && end.succeeded() {
			l.Errorf("%s: the run succeeded", where)
		}
		if d.mounted {
			l.expectCause(end, where, "no space left on device", "disk is full")
		}
		l.judge(end, where)
	}
}

func TestFullDisk(t *testing.T) {
	each(t, sampled(files, sqliteFile, xlsxFile, csvFolder.missing()), func(l *lab) { newDisk(l.T, l.folder).loadInto(l) })
}

func TestFullTemporaryFolder(t *testing.T) {
	each(t, sampled([]kind{xlsxFile, xlsxFile.missing()}, xlsxFile), func(l *lab) { newDisk(l.T, l.temp).loadInto(l) })
}
