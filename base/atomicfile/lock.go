package atomicfile

import (
	"context"
	"os"
	"time"

	"github.com/gofrs/flock"
)

// Lock keeps other runs from something that is replaced, and so cannot be locked
// itself. It is a file that its holder removes; the system frees it after a kill.
type Lock struct{ file *flock.Flock }

// Acquire waits for the lock at a path, or fails with the context's error.
func Acquire(ctx context.Context, path string) (*Lock, error) {
	for {
		if lock, err := tryLock(path); lock != nil || err != nil {
			return lock, err
		}
		select {
		case <-ctx.Done():
			return nil, ctx.Err()
		case <-time.After(20 * time.Millisecond):
		}
	}
}

// tryLock returns nil if the lock is held.
func tryLock(path string) (*Lock, error) {
	for {
		file := flock.New(path, flock.SetPermissions(0o666))
		if locked, err := file.TryLock(); !locked {
			return nil, err
		}
		// The last holder may have removed this file, and another made a new one.
		held, _ := file.Stat()
		if named, err := os.Stat(path); err == nil && os.SameFile(held, named) {
			return &Lock{file}, nil
		}
		if err := file.Close(); err != nil {
			return nil, err
		}
	}
}

// Release frees the lock.
func (l *Lock) Release() {
	stuck := os.Remove(l.file.Path()) != nil
	_ = l.file.Close()
	if stuck {
		_ = os.Remove(l.file.Path()) // Windows removes only a file that nobody has open
	}
}
