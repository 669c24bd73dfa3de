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

	path      string
	exists    bool
	committed bool
}

// CreateFolder stages a folder, as [Create] does a file.
func CreateFolder(path string, replace bool) (*Folder, error) {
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
	folder := &Folder{Staged: stagingPath(real), path: real, exists: old != nil}
	if err := os.Mkdir(folder.Staged, mode.Perm()); err != nil {
		return nil, cannotWrite(path, err)
	}
	if old != nil {
		_ = os.Chmod(folder.Staged, mode) // past the umask; some file systems have no permissions
	}
	return folder, nil
}

// Commit puts the folder in its place. Of a folder that it replaces, every entry
// is kept that is neither written anew nor obsolete.
func (f *Folder) Commit(obsolete func(name string) bool) error {
	if !f.exists {
		syncFolder(f.Staged)
		if err := os.Rename(f.Staged, f.path); err != nil {
			return cannotWrite(f.path, errors.Unwrap(err))
		}
		f.committed = true
		syncFolder(filepath.Dir(f.path))
		return nil
	}
	entries, err := os.ReadDir(f.path)
	if err != nil {
		return err
	}
	var spent, toMove []string
	for _, entry := range entries {
		name := entry.Name()
		old, staged := filepath.Join(f.path, name), filepath.Join(f.Staged, name)
		if _, err := os.Lstat(staged); err == nil {
			if err := inherit(staged, old); err != nil {
				return err
			}
		} else if !obsolete(name) && (!entry.Type().IsRegular() || os.Link(old, staged) != nil) {
			toMove = append(toMove, name)
			continue
		}
		spent = append(spent, name)
	}
	syncFolder(f.Staged)
	if err := exchange(f.Staged, f.path); err != nil {
		return fmt.Errorf("cannot replace %s: %w", f.path, err)
	}
	f.committed = true
	syncFolder(filepath.Dir(f.path))
	return f.clearOld(spent, toMove)
}

// inherit gives a staged file the permissions of the one that it replaces.
func inherit(staged, old string) error {
	info, err := os.Lstat(old)
	if err != nil {
		return err
	}
	if !info.Mode().IsRegular() {
		return fmt.Errorf("%s is not a regular file", old)
	}
	_ = os.Chmod(staged, info.Mode().Perm()) // some file systems have no permissions
	return nil
}

// clearOld empties the old folder, which is now at Staged. It removes only what
// it has seen, so whatever was added meanwhile is not lost.
func (f *Folder) clearOld(spent, toMove []string) (err error) {
	for _, name := range toMove {
		err = errors.Join(err, os.Rename(filepath.Join(f.Staged, name), filepath.Join(f.path, name)))
	}
	for _, name := range spent {
		err = errors.Join(err, os.Remove(filepath.Join(f.Staged, name)))
	}
	if err = errors.Join(err, os.Remove(f.Staged)); err != nil {
		return fmt.Errorf("%s is written, but some of its old entries remain in %s: %w", f.path, f.Staged, err)
	}
	return nil
}

// Discard removes the staged folder. After a Commit it does nothing.
func (f *Folder) Discard() {
	if !f.committed {
		_ = os.RemoveAll(f.Staged)
	}
}

// exchangeInSteps swaps two folders where the system cannot do so at once.
func exchangeInSteps(staged, path string) error {
	aside := stagingPath(path)
	if err := os.Rename(path, aside); err != nil {
		return err
	}
	if err := os.Rename(staged, path); err != nil {
		return errors.Join(err, os.Rename(aside, path))
	}
	return os.Rename(aside, staged)
}
