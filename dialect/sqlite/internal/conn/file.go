package conn

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/schemactl/schemactl/dialect"
)

// lockWait is how long a transaction waits for another to get out of its way.
const lockWait = 2 * time.Minute

var waitForLocks = fmt.Sprint("PRAGMA busy_timeout = ", lockWait.Milliseconds())

// tuning must come before BEGIN, inside which SQLite ignores foreign_keys.
const tuning = "PRAGMA foreign_keys = OFF; PRAGMA temp.page_size = 16384; " + SortingCache

// The cache also sets the length of a sorted run. Short runs stay in the
// processor's own cache and keep more threads busy, while a load into indexes
// that are there already wants their pages at hand. Each thread holds a run.
const (
	SortingCache = "PRAGMA cache_size = -2000; PRAGMA threads = 3"
	LoadingCache = "PRAGMA cache_size = -32000; PRAGMA threads = 1"
)

// fileStore opens one connection for each transaction.
type fileStore struct{ path string }

// NewFileStore follows links, also one to a file that is yet to be created.
func NewFileStore(path string) (fileStore, error) {
	const mostLinks = 40
	for range mostLinks {
		target, err := os.Readlink(path)
		if err != nil {
			break
		}
		if !filepath.IsAbs(target) {
			folder, err := filepath.EvalSymlinks(filepath.Dir(path))
			if err != nil {
				return fileStore{}, err
			}
			target = filepath.Join(folder, target)
		}
		path = target
	}
	path, err := filepath.Abs(path)
	return fileStore{path}, err
}

func (fileStore) Close() error { return nil }

func fileURI(path, mode string) string {
	path = "/" + strings.TrimPrefix(filepath.ToSlash(path), "/")
	return (&url.URL{Scheme: "file", Path: path, RawQuery: "mode=" + mode}).String()
}

func (f fileStore) begin(ctx context.Context, access dialect.Access) (*Tx, error) {
	switch info, err := os.Stat(f.path); {
	case err == nil && !info.Mode().IsRegular():
		return nil, errors.New("it is not a file")
	case err == nil && access == dialect.ReadWrite && hasDraftLock(f.path):
		// Taking that lock removes it.
	case err == nil && access == dialect.ReadWrite:
		return f.beginWriting(ctx)
	case err == nil:
		return f.beginReading(ctx, access)
	case !errors.Is(err, fs.ErrNotExist):
		return nil, err
	case access != dialect.ReadWrite:
		return beginOn(ctx, PrivateDatabase, tuning, "BEGIN")
	}
	draft, err := startDraft(ctx, f.path)
	if errors.Is(err, fs.ErrExist) {
		return f.beginWriting(ctx) // the run that held the lock has created it
	} else if err != nil {
		return nil, err
	}
	return draft.begin(ctx)
}

func (f fileStore) beginWriting(ctx context.Context) (*Tx, error) {
	opened, err := os.Stat(f.path)
	if err != nil {
		return nil, err
	}
	// Once it has the lock, the transaction waits only to commit. Otherwise a
	// reader would hold up every statement that overflows the cache.
	tx, err := beginOn(ctx, fileURI(f.path, "rw"), waitForLocks, tuning, "BEGIN IMMEDIATE", "PRAGMA busy_timeout = 0")
	if err != nil {
		return nil, err
	}
	tx.commit = func(ctx context.Context) error {
		// SQLite would commit to the file that it has open, which nobody could then find.
		if now, err := os.Stat(f.path); err != nil || !os.SameFile(opened, now) {
			return errors.New("the file was moved, deleted or replaced during the run, so nothing was written; run again")
		}
		// An interrupt would only hide whether the commit took effect.
		return tx.Run(context.WithoutCancel(ctx), waitForLocks, "COMMIT")
	}
	tx.path = f.path
	return tx, nil
}

func (f fileStore) beginReading(ctx context.Context, access dialect.Access) (*Tx, error) {
	before, err := os.Stat(f.path)
	if err != nil {
		return nil, err
	}
	// A read-only connection can neither recover the journal of a killed writer,
	// nor remove the files that reading in WAL mode makes. But where there is a
	// log already, any other would move it into the database as it closes.
	mode := "rw"
	if exists(f.path + "-wal") {
		mode = "ro"
	}
	setup := "PRAGMA query_only = ON"
	if access == dialect.Scratch {
		setup = tuning
	}
	begin := func(mode string) (*Tx, error) {
		return beginOn(ctx, fileURI(f.path, mode), waitForLocks, setup, "BEGIN", "SELECT 1 FROM sqlite_master LIMIT 1")
	}
	tx, err := begin(mode)
	if cannotWrite(err) {
		if hasBytes(f.path+"-wal") || hasBytes(f.path+"-journal") {
			return nil, fmt.Errorf("%w; SQLite must write beside the file to read its log, so copy both to a folder of your own", err)
		}
		// In WAL mode the locks are in a file beside the database. With no log, all the rows are in the database itself, and can be
		// read without them as long as nothing changes it.
		tx, err = begin("ro&immutable=1")
		if err == nil {
			tx.checkSnapshot = func() error { return f.checkUnchanged(before) }
		}
	}
	if err != nil {
		return nil, err
	}
	tx.path = f.path
	return tx, nil
}

func (f fileStore) checkUnchanged(before fs.FileInfo) error {
	if now, err := os.Stat(f.path); err != nil || now.Size() != before.Size() || !now.ModTime().Equal(before.ModTime()) {
		return errors.New("the file changed while it was read, and cannot be locked with no right to write in its folder; run again")
	}
	return nil
}

func hasBytes(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Size() > 0
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

// beginOn starts a transaction on a connection of its own, which closing rolls back.
func beginOn(ctx context.Context, dsn string, statements ...string) (*Tx, error) {
	c, err := Connect(dsn)
	if err != nil {
		return nil, err
	}
	if err := c.Run(ctx, statements...); err != nil {
		return nil, errors.Join(err, c.Close())
	}
	return &Tx{Conn: c, release: c.Close}, nil
}
