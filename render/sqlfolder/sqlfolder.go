// Package sqlfolder writes a schema as a folder of SQL, with a file for each table and object, to be kept under version control.
package sqlfolder

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/schemactl/schemactl/base/atomicfile"
	"github.com/schemactl/schemactl/dialect"
	schemasync "github.com/schemactl/schemactl/sync"
)

// Options say what may happen to the files that are in the folder.
type Options struct {
	// Force replaces a file that no export wrote.
	Force bool
	// KeepOthers keeps the files of an earlier export that this one lacks, as it should if the plan is only a part of the schema.
	KeepOthers bool
}

// mark is the first line of each file. It tells them from the user's own, and has the version of the format.
const mark = "-- schemactl export 1\n"

// Write updates the folder from a plan that creates the schema. It writes only the files that change, and removes those of an earlier
// export whose table or object has gone. If a file that it did not write is in the way, it writes nothing and the error wraps
// [fs.ErrExist].
func Write(folder string, plan *schemasync.Plan, planner dialect.Planner, options Options) error {
	files := filesOf(plan, planner)
	stored, err := readFolder(folder)
	if err != nil {
		return err
	}
	paths := slices.Sorted(maps.Keys(files))
	for _, path := range paths {
		if text, found := stored[path]; found && !isExported(text) && !options.Force {
			return fmt.Errorf("%s was not written by an export: %w", path, fs.ErrExist)
		}
	}
	if err := os.MkdirAll(folder, 0o777); err != nil {
		return err
	}
	// Files go first, since on some systems one may be a new file's name in another case.
	for path, text := range stored {
		if _, wanted := files[path]; !wanted && isExported(text) && !options.KeepOthers {
			if err := os.Remove(filepath.Join(folder, path)); err != nil {
				return err
			}
			_ = os.Remove(filepath.Join(folder, filepath.Dir(path))) // which fails unless that was its last file
		}
	}
	for _, path := range paths {
		if text, found := stored[path]; text != files[path] {
			if err := writeFile(filepath.Join(folder, path), files[path], found); err != nil {
				return err
			}
		}
	}
	return nil
}

// isExported allows for the line ends that git may have changed.
func isExported(text string) bool {
	first, _, _ := strings.Cut(text, "\n")
	return strings.TrimSpace(first) == strings.TrimSpace(mark)
}

// readFolder returns the text of the files that lie where an export puts its own: one folder down.
func readFolder(folder string) (map[string]string, error) {
	paths, err := fs.Glob(os.DirFS(folder), "[^.]*/*.sql")
	texts := make(map[string]string, len(paths))
	for _, path := range paths {
		text, readErr := os.ReadFile(filepath.Join(folder, path))
		err = errors.Join(err, readErr)
		texts[path] = string(text)
	}
	return texts, err
}

func writeFile(path, text string, replace bool) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		return err
	}
	file, err := atomicfile.Create(path, replace)
	if err != nil {
		return err
	}
	defer file.Discard()
	if _, err := file.Write([]byte(text)); err != nil {
		return err
	}
	return file.Commit()
}
