package atomicfile

import (
	"bytes"
	"crypto/sha256"
	"encoding/gob"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
)

// A place is a path with the hidden names beside it that serve to replace it.
// They follow from the path, so that a run finds what a killed one has left.
type place struct {
	path string
	// staged is what is being written or, once folders are exchanged, the old one.
	staged string
	// aside holds the old folder during an exchange in steps.
	aside string
	// spent lists the entries of a staged folder that may be removed, on either
	// side of the exchange. Any other belongs in the folder at the path.
	spent string
	// journal lists the files that are committed together with this one.
	journal string
	lock    string
}

const hiddenPrefix = ".schemactl-"

func placeOf(path string) place {
	sum := sha256.Sum256([]byte(filepath.Base(path)))
	hidden := filepath.Join(filepath.Dir(path), fmt.Sprintf("%s%x", hiddenPrefix, sum[:6]))
	return place{
		path: path, staged: hidden + ".tmp", aside: hidden + ".old", spent: hidden + ".list", journal: hidden + ".next",
		lock: hidden + ".lock",
	}
}

var errBusy = errors.New("another run is writing it")

// claim locks the place, and clears it of what a killed run has left.
func (p place) claim() (*Lock, error) {
	lock, err := tryLock(p.lock)
	if err != nil {
		return nil, err
	} else if lock == nil {
		return nil, errBusy
	}
	if err := p.clear(); err != nil {
		lock.Release()
		return nil, err
	}
	return lock, nil
}

// Recover clears up after a run that was killed while it wrote a path. [Create]
// and [CreateFolder] do so too; this is for a run that may find nothing to write.
func Recover(path string) error {
	p := placeOf(realPath(path))
	if !exists(p.lock) && !exists(p.journal) {
		return nil
	}
	lock, err := p.claim()
	if err == nil {
		lock.Release()
	} else if !errors.Is(err, errBusy) {
		return cannotWrite(path, err)
	}
	return nil
}

func realPath(path string) string {
	if real, err := filepath.EvalSymlinks(path); err == nil {
		return real
	}
	return filepath.Clean(path)
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

// clear leaves nothing under the hidden names, wherever the work has stopped.
func (p place) clear() error {
	if err := p.followJournal(); err != nil {
		return err
	}
	if exists(p.aside) {
		home := p.path
		if !exists(p.staged) {
			home = p.staged // the new folder has taken its place
		}
		if err := os.Rename(p.aside, home); err != nil {
			return err
		}
	}
	// A list that is missing or cut short was not followed by an exchange.
	var spent map[string]bool
	list, err := os.ReadFile(p.spent)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	info, statErr := os.Lstat(p.staged)
	if statErr == nil && info.IsDir() && gob.NewDecoder(bytes.NewReader(list)).Decode(&spent) == nil {
		err = p.sortOut(spent)
	} else {
		err = os.RemoveAll(p.staged)
	}
	if err != nil || list == nil {
		return err
	}
	return os.Remove(p.spent)
}

// sortOut removes only the entries that are listed, so whatever could not be
// linked into the new folder, or was added meanwhile, is not lost.
func (p place) sortOut(spent map[string]bool) error {
	entries, err := os.ReadDir(p.staged)
	for _, entry := range entries {
		from := filepath.Join(p.staged, entry.Name())
		to := filepath.Join(p.path, entry.Name())
		if spent[entry.Name()] {
			err = errors.Join(err, os.Remove(from))
		} else if !exists(to) {
			err = errors.Join(err, os.Rename(from, to))
		}
	}
	if err = errors.Join(err, os.Remove(p.staged)); err != nil {
		return fmt.Errorf("some of its earlier entries are in %s; move out what you need and delete that folder (%s)",
			p.staged, err.Error())
	}
	return nil
}

// writeDurably writes a list that has to outlast a crash in the renames that follow.
func writeDurably[T any](path string, list T) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return err
	}
	if err := errors.Join(gob.NewEncoder(file).Encode(list), file.Sync(), file.Close()); err != nil {
		return errors.Join(err, os.Remove(path))
	}
	syncFolder(filepath.Dir(path))
	return nil
}
