package request

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path"
	"regexp"
	"strings"

	"github.com/schemactl/schemactl/base/atomicfile"
	"github.com/schemactl/schemactl/location"
	"github.com/schemactl/schemactl/schema"
	schemasync "github.com/schemactl/schemactl/sync"
)

const leftoverSuffix = ".not-carried.sql"

var notInFileName = regexp.MustCompile(`[^\pL\pN_-]+`)

// saveLeftovers writes what could not be carried to the target, and names that file in the plan's notes.
// The run has been committed, so a failure is only noted.
func (s *Session) saveLeftovers(p location.Place, target location.Target, plan *schemasync.Plan) {
	left := plan.LeftToDo()
	if left == "" {
		return
	}
	var file string
	switch {
	case s.severalTargets:
		file = s.Path("targets" + leftoverSuffix)
	case p.Path != "":
		file = strings.TrimSuffix(p.Path, "/") + leftoverSuffix
	default:
		database, _, _ := strings.Cut(s.Shown(target.String()), "?")
		file = s.Path(notInFileName.ReplaceAllString(path.Base(database), "_") + leftoverSuffix)
	}
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if err := replaceOwn(file, left); err != nil {
		plan.Notes.Add(schema.Caution.Note("the list of what was not carried could not be written to %s: %v", file, err))
		return
	}
	plan.Notes.Add(schema.Remark.Note("what was not carried is in %s, as the work that is left", file))
}

// replaceOwn replaces only a file that begins as the text does, and so is an earlier such list.
func replaceOwn(name, text string) error {
	heading, _, _ := strings.Cut(text, "\n")
	switch earlier, err := os.ReadFile(name); {
	case errors.Is(err, fs.ErrNotExist):
	case err != nil:
		return err
	case string(earlier) == text:
		return nil
	case !strings.HasPrefix(string(earlier), heading):
		return errors.New("another file has that name")
	}
	file, err := atomicfile.Create(name, true)
	if err != nil {
		return err
	}
	defer file.Discard()
	if _, err := io.WriteString(file, text); err != nil {
		return err
	}
	return file.Commit()
}
