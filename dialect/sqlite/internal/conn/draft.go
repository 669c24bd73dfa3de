package conn

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"golang.org/x/sync/errgroup"

	"github.com/schemactl/schemactl/base/atomicfile"
	"github.com/schemactl/schemactl/base/names"
)

// draft is a new database that is built under a hidden name, and takes its own
// only when it is complete. So no failure, not even a kill, leaves half of one.
// The next run reclaims what a killed one left.
type draft struct {
	path, hidden string
	lock         *atomicfile.Lock
}

// startDraft waits for any other run that is creating the file, and fails with
// [fs.ErrExist] if that one did.
func startDraft(ctx context.Context, path string) (*draft, error) {
	if _, err := os.Stat(filepath.Dir(path)); errors.Is(err, fs.ErrNotExist) {
		return nil, errors.New("its folder does not exist")
	}
	ctx, cancel := context.WithTimeout(ctx, lockWait)
	defer cancel()
	hidden := hiddenName(path)
	lock, err := atomicfile.Acquire(ctx, hidden+"-lock")
	if errors.Is(err, context.DeadlineExceeded) {
		return nil, fmt.Errorf("another run is creating it: %w", err)
	} else if err != nil {
		return nil, fmt.Errorf("it cannot be created: %w", err)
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

func hiddenName(path string) string {
	folder, name := filepath.Split(path)
	return filepath.Join(folder, "."+names.Fit(name, 200)+".schemactl")
}

// hasDraftLock reports whether a run is creating the file, or was killed doing so.
func hasDraftLock(path string) bool { return exists(hiddenName(path) + "-lock") }

func (d *draft) begin(ctx context.Context) (*Tx, error) {
	// A draft needs no journal on disk, since a failure discards all of it. Pages
	// of twice the usual size halve the number of writes. It has no rows to sort before a load.
	tx, err := beginOn(ctx, fileURI(d.hidden, "rwc"),
		"PRAGMA page_size = 8192; PRAGMA journal_mode = MEMORY; PRAGMA synchronous = FULL", tuning, LoadingCache, "BEGIN IMMEDIATE")
	if err != nil {
		return nil, errors.Join(err, d.discard())
	}
	// The rows go to the disk while their indexes are built, and not only at the commit.
	var flushing errgroup.Group
	tx.afterLoad = func() { flushing.Go(func() error { return flush(d.hidden, os.O_RDWR) }) }
	tx.commit = func(ctx context.Context) error {
		if err := errors.Join(tx.Run(ctx, "COMMIT"), flushing.Wait(), tx.Close()); err != nil {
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
	errTaken := errors.New("another program created the file meanwhile; run again")
	if exists(d.path) {
		return errTaken
	}
	// SQLite would replay the logs of a deleted database into the new one.
	if err := errors.Join(remove(d.path+"-journal"), remove(d.path+"-wal"), remove(d.path+"-shm")); err != nil {
		return err
	}
	// A link never replaces a file, as a rename would. Not every file system has them.
	switch err := os.Link(d.hidden, d.path); {
	case errors.Is(err, fs.ErrExist):
		return errTaken
	case err == nil:
		_ = os.Remove(d.hidden) // discard tries again, and reports the error
	default:
		if err := os.Rename(d.hidden, d.path); err != nil {
			return err
		}
	}
	_ = flush(filepath.Dir(d.path), os.O_RDONLY) // as in SQLite itself: not every system can sync a folder
	return nil
}

func (d *draft) discard() error {
	defer d.lock.Release()
	return remove(d.hidden)
}

func remove(path string) error {
	if err := os.Remove(path); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}
