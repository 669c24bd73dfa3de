package atomicfile

import (
	"encoding/gob"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
)

// CommitTogether puts a file in its place along with its companions. No system renames
// several files at once, so the companions are listed in a journal first. The rename of the main file decides: if the
// run is killed after it, [Recover] on that file's path does the rest.
func CommitTogether(main *File, companions []*File) error {
	if len(companions) == 0 {
		return main.Commit()
	}
	j, err := writeJournal(main, companions)
	if err != nil {
		return err
	}
	p := placeOf(main.path)
	if err := main.rename(); err != nil {
		return errors.Join(err, os.Remove(p.journal))
	}
	// From here on the staged companions are the journal's to clear up, whatever fails.
	defer main.Discard()
	for _, file := range companions {
		file.promised = true
		defer file.Discard()
	}
	if err := j.complete(p); err != nil {
		return fmt.Errorf("%s is written, and the next run that opens it will finish the files beside it: %w", main.path, err)
	}
	return nil
}

// A journal lists what has to follow the rename of a main file. Its paths are relative to that file's folder, so that
// it holds if the folder is moved or copied.
type journal struct {
	Companions []string
}

// writeJournal flushes all the files, and then lists them.
func writeJournal(main *File, companions []*File) (*journal, error) {
	if err := main.flush(); err != nil {
		return nil, err
	}
	j := new(journal)
	for _, file := range companions {
		if err := file.flush(); err != nil {
			return nil, err
		}
		j.Companions = append(j.Companions, relative(main.path, file.path))
	}
	if err := writeDurably(placeOf(main.path).journal, j); err != nil {
		return nil, cannotWrite(main.path, err)
	}
	return j, nil
}

// relative returns the way to a path from the folder of a file. Where there is none, as between drives, it is absolute.
func relative(file, path string) string {
	folder, _ := filepath.Abs(filepath.Dir(file)) // it fails only with no working directory, where nothing could be staged
	path, _ = filepath.Abs(path)
	if way, err := filepath.Rel(folder, path); err == nil {
		return way
	}
	return path
}

func resolveIn(folder, way string) string {
	if filepath.IsAbs(way) {
		return way
	}
	return filepath.Join(folder, way)
}

// followJournal completes or drops the journal that a killed run has left.
func (p place) followJournal() error {
	file, err := os.Open(p.journal)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	var j journal
	whole := gob.NewDecoder(file).Decode(&j) == nil
	if err := file.Close(); err != nil {
		return err
	}
	if whole && p.isRenamed() {
		return j.complete(p)
	}
	return os.Remove(p.journal)
}

// isRenamed reports whether the staged file has taken its place, which a new file does by a link.
func (p place) isRenamed() bool {
	staged, err := os.Stat(p.staged)
	if err != nil {
		return true
	}
	placed, err := os.Stat(p.path)
	return err == nil && os.SameFile(staged, placed)
}

// complete does what the journal lists, and removes it.
func (j *journal) complete(main place) error {
	folder := filepath.Dir(main.path)
	for _, name := range j.Companions {
		p := placeOf(resolveIn(folder, name))
		if err := os.Rename(p.staged, p.path); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	syncFolder(folder)
	return os.Remove(main.journal)
}

// Finish completes a [CommitTogether] that was killed halfway, for a run that only reads the files.
func Finish(path string) error {
	p := placeOf(realPath(path))
	if !exists(p.journal) {
		return nil
	}
	lock, err := p.claim()
	if err != nil {
		return fmt.Errorf("%s and the files beside it are not all saved yet: %w", path, err)
	}
	lock.Release()
	return nil
}
