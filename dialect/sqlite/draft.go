package sqlite

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"time"

	"github.com/gofrs/flock"
	"golang.org/x/sync/errgroup"

	"github.com/schemactl/schemactl/internal/names"
)

// draft is a new database that is built under a hidden name, and takes its own
// only when it is complete. So no failure, not even a kill, leaves half of one.
// The next run reclaims what a killed one left.
type draft struct {
	path, hidden string
	lock         *flock.Flock
}

// startDraft waits for any other run that is creating the file, and fails with
// [fs.ErrExist] if that one did.
func startDraft(ctx context.Context, path string) (*draft, error) {
	folder, name := filepath.Split(path)
	if _, err := os.Stat(folder); err != nil {
		return nil, fmt.Errorf("its folder cannot be used: %w", err)
	}
	hidden := filepath.Join(folder, "."+names.Fit(name, 200)+".schemactl")
	lock, err := lockFile(ctx, hidden+"-lock")
	if err != nil {
		return nil, err
	}
	d := &draft{path: path, hidden: hidden + "-new", lock: lock}
	if _, err = os.Stat(path); err == nil {
		err = fs.ErrExist
	} else {
		err = remove(d.hidden)
	}
	if err != nil {
		return nil, errors.Join(err, d.discard())
	}
	return d, nil
}

// lockFile locks a file that each holder removes when it is done.
func lockFile(ctx context.Context, path string) (*flock.Flock, error) {
	ctx, cancel := context.WithTimeout(ctx, lockWait)
	defer cancel()
	for {
		lock := flock.New(path, flock.SetPermissions(0o644))
		if _, err := lock.TryLockContext(ctx, 20*time.Millisecond); errors.Is(err, context.DeadlineExceeded) {
			return nil, fmt.Errorf("another run is creating it: %w", err)
		} else if err != nil {
			return nil, fmt.Errorf("it cannot be created: %w", err)
		}
		held, err := lock.Stat()
		if err != nil {
			return nil, errors.Join(err, lock.Unlock())
		}
		if named, err := os.Stat(path); err == nil && os.SameFile(held, named) {
			return lock, nil
		}
		if err := lock.Unlock(); err != nil {
			return nil, err
		}
	}
}

func (d *draft) begin(ctx context.Context) (*transaction, error) {
	// A draft needs no journal on disk, since a failure discards all of it. Pages
	// of twice the usual size halve the number of writes.
	tx, err := beginOn(ctx, fileURI(d.hidden, "rwc"),
		"PRAGMA page_size = 8192; PRAGMA journal_mode = MEMORY; PRAGMA synchronous = FULL", tuning, "BEGIN IMMEDIATE")
	if err != nil {
		return nil, errors.Join(err, d.discard())
	}
	// The rows go to the disk while their indexes are built, and not only at the commit.
	var flushing errgroup.Group
	tx.afterLoad = func() { flushing.Go(func() error { return flush(d.hidden, os.O_RDWR) }) }
	tx.commit = func(ctx context.Context) error {
		if err := errors.Join(tx.run(ctx, "COMMIT"), flushing.Wait(), tx.Close()); err != nil {
			return err
		}
		return d.publish()
	}
	tx.release = func() error {
		_ = flushing.Wait() // the commit has reported its error, or the draft is discarded
		return errors.Join(tx.Close(), d.discard())
	}
	return tx, nil
}

func flush(path string, flag int) error {
	file, err := os.OpenFile(path, flag, 0)
	if err != nil {
		return err
	}
	return errors.Join(file.Sync(), file.Close())
}

func (d *draft) publish() error {
	if _, err := os.Lstat(d.path); err == nil {
		return errors.New("another program created the file meanwhile; run again")
	}
	// SQLite would replay the logs of a deleted database into the new one.
	if err := errors.Join(remove(d.path+"-journal"), remove(d.path+"-wal"), remove(d.path+"-shm")); err != nil {
		return err
	}
	if err := os.Rename(d.hidden, d.path); err != nil {
		return err
	}
	_ = flush(filepath.Dir(d.path), os.O_RDONLY) // as in SQLite itself: not every system can sync a folder
	return nil
}

func (d *draft) discard() error {
	err := remove(d.hidden)
	if runtime.GOOS == "windows" {
		// There an open file cannot be removed, so a waiter's stays for it to remove.
		err = errors.Join(err, d.lock.Unlock())
		_ = remove(d.lock.Path())
		return err
	}
	return errors.Join(err, remove(d.lock.Path()), d.lock.Unlock())
}

func remove(path string) error {
	if err := os.Remove(path); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}
