package atomicfile

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
)

// Folder is a folder that is not yet in its place.
type Folder struct {
	// Staged is where its files are to be written.
	Staged string

	place  place
	lock   *Lock // nil once it is discarded
	exists bool
}

// CreateFolder stages a folder, as [Create] does a file.
func CreateFolder(path string, replace bool) (*Folder, error) {
	if err := Recover(path); err != nil {
		return nil, err
	}
	real, old, err := resolve(path, replace)
	if err != nil {
		return nil, err
	}
	mode := fs.FileMode(0o777)
	if old != nil {
		if !old.IsDir() {
			return nil, fmt.Errorf("%s is not a folder", path)
		}
		if here, err := os.Stat("."); err == nil && os.SameFile(here, old) {
			return nil, fmt.Errorf("%s is the working directory, which cannot be replaced; run the command from outside it", path)
		}
		if real, err = filepath.Abs(real); err != nil {
			return nil, err
		}
		mode = old.Mode()
	}
	p := placeOf(real)
	lock, err := p.claim()
	if err != nil {
		return nil, cannotWrite(path, err)
	}
	if err := os.Mkdir(p.staged, mode.Perm()); err != nil {
		lock.Release()
		return nil, cannotWrite(path, err)
	}
	folder := &Folder{Staged: p.staged, place: p, lock: lock, exists: old != nil}
	if old == nil {
		return folder, nil
	}
	if err := inherit(p.staged, real); err != nil {
		folder.Discard()
		return nil, cannotWrite(path, err)
	}
	return folder, nil
}

// Commit puts the folder in its place. Of a folder that it replaces, every entry
// is kept that is neither written anew nor obsolete.
func (f *Folder) Commit(obsolete func(name string) bool) error {
	p := f.place
	if !f.exists {
		syncFolder(p.staged)
		if err := os.Rename(p.staged, p.path); err != nil {
			return cannotWrite(p.path, errors.Unwrap(err))
		}
	} else if err := f.keepOthers(obsolete); err != nil {
		return cannotWrite(p.path, err)
	} else if err := p.exchange(); err != nil {
		return fmt.Errorf("cannot replace %s: %w", p.path, err)
	}
	syncFolder(filepath.Dir(p.path))
	if err := f.end(); err != nil {
		return fmt.Errorf("%s is written, but %w", p.path, err)
	}
	return nil
}

// keepOthers links the files that stay into the staged folder. What cannot be
// linked, such as a subfolder, is moved just after the exchange.
func (f *Folder) keepOthers(obsolete func(name string) bool) error {
	written, err := os.ReadDir(f.Staged)
	if err != nil {
		return err
	}
	spent := map[string]bool{}
	for _, entry := range written {
		spent[entry.Name()] = true
	}
	entries, err := os.ReadDir(f.place.path)
	if err != nil {
		return err
	}
	for _, entry := range entries {
		name := entry.Name()
		old := filepath.Join(f.place.path, name)
		staged := filepath.Join(f.Staged, name)
		if exists(staged) {
			if !entry.Type().IsRegular() {
				return fmt.Errorf("%s is not a regular file", old)
			}
			if err := inherit(staged, old); err != nil {
				return fmt.Errorf("%s: %w", name, err)
			}
		} else if !obsolete(name) && (!entry.Type().IsRegular() || os.Link(old, staged) != nil) {
			continue
		}
		spent[name] = true
	}
	syncFolder(f.Staged)
	return writeDurably(f.place.spent, spent)
}

// Discard removes the staged folder. After a Commit it does nothing.
func (f *Folder) Discard() { _ = f.end() }

func (f *Folder) end() error {
	if f.lock == nil {
		return nil
	}
	defer f.lock.Release()
	f.lock = nil
	return f.place.clear()
}

// exchangeInSteps swaps two folders where the system cannot do so at once. If it
// stops midway, clear completes or undoes it.
func (p place) exchangeInSteps() error {
	if err := os.Rename(p.path, p.aside); err != nil {
		return err
	}
	return os.Rename(p.staged, p.path)
}
