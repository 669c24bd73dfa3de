package target

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/schemactl/schemactl/base/atomicfile"
	"github.com/schemactl/schemactl/spreadsheetdb/internal/files"
	"github.com/schemactl/schemactl/spreadsheetdb/internal/reserved"
)

const lockWait = 30 * time.Second

// realPath follows links, so that every name of a workbook leads to one lock.
func realPath(path string) string {
	if real, err := filepath.EvalSymlinks(path); err == nil {
		path = real
	}
	if absolute, err := filepath.Abs(path); err == nil {
		return absolute
	}
	return path
}

// checkWritable refuses a format that cannot be written, and a workbook that a
// spreadsheet program has open: its next save would undo this run.
func checkWritable(path string) error {
	if files.IsFolder(path) {
		return nil
	}
	_, missing := os.Stat(path)
	if _, err := files.Writable(path); err != nil && (missing != nil || !strings.EqualFold(filepath.Ext(path), ".xlsm")) {
		return err
	}
	folder, name := filepath.Split(realPath(path))
	for _, marker := range []string{"~$" + name, ".~lock." + name + "#"} {
		if _, err := os.Stat(filepath.Join(folder, marker)); err == nil {
			return fmt.Errorf("%s is open in a spreadsheet program; close it or, if none has it open, delete %s", path, marker)
		}
	}
	return nil
}

// lockWorkbook keeps other runs out. The lock is a file beside the workbook,
// since the workbook itself is replaced; the system frees it if the run is killed.
func lockWorkbook(ctx context.Context, path string) (unlock func(), err error) {
	folder, name := filepath.Split(realPath(path))
	waiting, stop := context.WithTimeout(ctx, lockWait)
	defer stop()
	lock, err := atomicfile.Acquire(waiting, filepath.Join(folder, "."+name+".lock"))
	switch {
	case errors.Is(err, context.DeadlineExceeded) && ctx.Err() == nil:
		return nil, fmt.Errorf("%s: another run has been writing to it for %s; try again when that has ended", path, lockWait)
	case errors.Is(err, fs.ErrNotExist):
		return nil, fmt.Errorf("cannot write %s: its folder does not exist", path)
	case err != nil:
		return nil, fmt.Errorf("lock %s: %w", path, err)
	}
	// A run that was killed as it saved may have left nothing else for this one to do.
	if err := errors.Join(atomicfile.Recover(path), atomicfile.Recover(files.Sidecar(path, reserved.Schema))); err != nil {
		lock.Release()
		return nil, err
	}
	return lock.Release, nil
}
