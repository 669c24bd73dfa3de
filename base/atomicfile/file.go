// Package atomicfile writes a file or a folder that appears whole or not at
// all: it is staged beside its place, flushed to disk, and renamed. Whoever
// writes the path next clears away what a killed run has left.
package atomicfile

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

// File is a file that is not yet in its place.
type File struct {
	*os.File
	path    string
	replace bool
	lock    *Lock // nil once it is discarded
	// promised is set once a journal answers for the staged file.
	promised bool
	// unsent counts the bytes that the disk has not been asked to store yet.
	unsent int
}

// Create stages a file. Unless replace is set, a path that exists gives an error
// that wraps [fs.ErrExist]. A file that is replaced keeps its owner, group and
// permissions, or else is not replaced. A symbolic link to it stays a link.
func Create(path string, replace bool) (*File, error) {
	real, old, err := resolve(path, replace)
	if err != nil {
		return nil, err
	}
	if old != nil && !old.Mode().IsRegular() {
		return nil, fmt.Errorf("%s is not a regular file", path)
	}
	if old != nil && old.Mode().Perm()&0o222 == 0 {
		return nil, fmt.Errorf("%s is read-only", path)
	}
	mode := fs.FileMode(0o666)
	if old != nil {
		mode = old.Mode().Perm()
	}
	p := placeOf(real)
	lock, err := p.claim()
	if err != nil {
		return nil, cannotWrite(path, err)
	}
	staged, err := os.OpenFile(p.staged, os.O_RDWR|os.O_CREATE|os.O_EXCL, mode)
	if err != nil {
		lock.Release()
		return nil, cannotWrite(path, err)
	}
	file := &File{File: staged, path: real, replace: replace, lock: lock}
	if old == nil {
		return file, nil
	}
	if err := inherit(file.Name(), real); err != nil {
		file.Discard()
		return nil, cannotWrite(path, err)
	}
	return file, nil
}

// Resemble gives a file that replaces none the owner and the permissions of another, if that exists.
func (f *File) Resemble(other string) error {
	if exists(f.path) || !exists(other) {
		return nil
	}
	if err := inherit(f.Name(), other); err != nil {
		return cannotWrite(other, err)
	}
	return nil
}

// resolve follows links, and returns what is at the path, if anything.
func resolve(path string, replace bool) (string, fs.FileInfo, error) {
	if _, err := os.Lstat(path); errors.Is(err, fs.ErrNotExist) {
		return filepath.Clean(path), nil, nil
	} else if err != nil {
		return "", nil, cannotWrite(path, err)
	}
	if !replace {
		return "", nil, existsError(path)
	}
	real, err := filepath.EvalSymlinks(path)
	if err != nil {
		return "", nil, cannotWrite(path, err)
	}
	old, err := os.Stat(real)
	return real, old, err
}

type existsError string

func (path existsError) Error() string { return string(path) + " already exists" }
func (existsError) Unwrap() error      { return fs.ErrExist }

// cannotWrite names the file that was asked for, rather than the staged one.
func cannotWrite(path string, err error) error {
	var pathErr *fs.PathError
	if errors.As(err, &pathErr) {
		err = pathErr.Err
	}
	if strings.HasPrefix(filepath.Base(filepath.Dir(path)), hiddenPrefix) {
		path = filepath.Base(path)
	}
	if errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("cannot write %s: its folder does not exist", path)
	}
	return fmt.Errorf("cannot write %s: %w", path, err)
}

// Write implements [io.Writer].
func (f *File) Write(data []byte) (int, error) {
	n, err := f.File.Write(data)
	if err != nil {
		return n, cannotWrite(f.path, err)
	}
	// The disk works while the rest is being made, so that little is left to wait for at the commit.
	const piece = 8 << 20
	f.unsent += n
	if f.unsent >= piece {
		f.unsent = 0
		startWriteback(f.File)
	}
	return n, nil
}

// Commit puts the file in its place.
func (f *File) Commit() error {
	if err := f.flush(); err != nil {
		return err
	}
	if err := f.rename(); err != nil {
		return err
	}
	f.Discard()
	return nil
}

func (f *File) flush() error {
	if err := errors.Join(f.Sync(), f.Close()); err != nil {
		return cannotWrite(f.path, err)
	}
	return nil
}

func (f *File) rename() error {
	defer syncFolder(filepath.Dir(f.path))
	if !f.replace {
		// Unlike a rename, a link fails if someone else has made the file meanwhile.
		err := os.Link(f.Name(), f.path)
		if errors.Is(err, fs.ErrExist) {
			return existsError(f.path)
		} else if err == nil {
			return nil
		}
	}
	if err := os.Rename(f.Name(), f.path); err != nil {
		return fmt.Errorf("cannot replace %s: %w", f.path, errors.Unwrap(err))
	}
	return nil
}

// Discard removes the staged file. After a Commit it does nothing.
func (f *File) Discard() {
	if f.lock == nil {
		return // the name may be another run's by now
	}
	_ = f.Close()
	if !f.promised {
		_ = os.Remove(f.Name())
	}
	f.lock.Release()
	f.lock = nil
}

// syncFolder makes a rename durable. It has taken effect by now, and not every
// system can flush a folder, so a failure is not reported.
func syncFolder(path string) {
	if folder, err := os.Open(path); err == nil {
		_ = folder.Sync()
		_ = folder.Close()
	}
}
