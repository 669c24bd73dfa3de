package request

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/schemactl/schemactl/base/atomicfile"
	"github.com/schemactl/schemactl/location"
	"github.com/schemactl/schemactl/pipeline"
	"github.com/schemactl/schemactl/pipeline/step"
)

// checkLocal refuses the outputs that are not the paths of local files. Any may be empty.
func checkLocal(paths ...string) error {
	var problems []error
	for _, path := range paths {
		if _, err := location.LocalPath(path, ""); err != nil && path != "" {
			problems = append(problems, err)
		}
	}
	return errors.Join(problems...)
}

// outputPath returns where a file is to be written. A stage, unlike a command, has its folder made for it.
func (s *Session) outputPath(name string) (string, error) {
	path, err := location.LocalPath(name, s.Dir)
	if err != nil {
		return "", err
	}
	return path, s.makeFolderFor(path)
}

func (s *Session) makeFolderFor(path string) error {
	if !s.inPipeline() {
		return nil
	}
	return os.MkdirAll(filepath.Dir(filepath.Clean(path)), 0o777)
}

// wrote sends the event for a file that is complete.
func (s *Session) wrote(name string) { s.Send(step.Event{Name: pipeline.FileWritten, File: name}) }

// writeFile writes a local file, which appears whole or not at all.
func (s *Session) writeFile(name string, replace bool, content func(io.Writer) error) error {
	if s.DryRun {
		s.Notef("%s is not written in a dry run", s.Path(name))
		return nil
	}
	path, err := s.outputPath(name)
	if err != nil {
		return err
	}
	file, err := atomicfile.Create(path, replace)
	if errors.Is(err, fs.ErrExist) {
		return fmt.Errorf("%w; pass --force to replace it", err)
	}
	if err != nil {
		return err
	}
	defer file.Discard()
	if err := content(file); err != nil {
		return err
	}
	if err := file.Commit(); err != nil {
		return err
	}
	s.wrote(name)
	return nil
}

// showOrSave shows an output, or with a name writes what it would print to that file.
func (s *Session) showOrSave(output Output, name string, replace bool) error {
	if name == "" || name == "-" {
		s.show(output)
		return nil
	}
	var remarks strings.Builder
	err := s.writeFile(name, replace, func(file io.Writer) error { return output.Print(Console{Out: file, Err: &remarks}) })
	for line := range strings.Lines(remarks.String()) {
		s.asidef("%s", strings.TrimSuffix(line, "\n"))
	}
	if err == nil && s.inPipeline() && !s.DryRun {
		s.Notef("wrote %s", s.Path(name))
	}
	return err
}
