package job

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"strings"
	"time"

	"github.com/schemactl/schemactl/location"
	"github.com/schemactl/schemactl/pipeline"
	"github.com/schemactl/schemactl/pipeline/step"
	schemasync "github.com/schemactl/schemactl/sync"
)

// Fetch is the stage that copies files here. Each appears whole or not at all, and
// replaces the one that an earlier run fetched.
type Fetch struct {
	From         []string      `setting:"required" help:"Files or globs, over https, s3 or sftp."`
	To           string        `setting:"required" help:"The local file or, with a closing slash, folder."`
	SHA256       string        `help:"The checksum that the one file must have."`
	Optional     bool          `help:"Do nothing, rather than fail, if no file matches."`
	StallTimeout time.Duration `help:"How long a download may make no progress; 1m if omitted."`

	Headers map[string]string `help:"Headers to send to an https server."`
}

func (f Fetch) options() location.Options {
	return location.Options{StallTimeout: f.StallTimeout, Headers: f.Headers}
}

// Validate implements the optional method of a [Stage].
func (f Fetch) Validate() error {
	if _, err := location.LocalPath(f.To, ""); len(f.From) == 0 || err != nil {
		return errors.New("give the files to fetch, and a local path to put them")
	}
	return location.Check(f.From...)
}

// Locations lists what the stage reads.
func (f Fetch) Locations() []string { return f.From }

// Inputs implements [Inputter].
func (f Fetch) Inputs(ctx context.Context, s *Session) (map[string]string, error) {
	return s.VersionsOf(ctx, f.From, f.options())
}

// Run implements [Stage].
func (f Fetch) Run(ctx context.Context, s *Session) error {
	files, err := s.InputFiles(ctx, f.From, f.options(), f.Optional)
	if err != nil {
		return err
	}
	copies, err := f.destinations(ctx, s, files)
	if err != nil {
		return err
	}
	for i, file := range files {
		attemptOf(s).run.progress(schemasync.Progress{Doing: "fetching " + file.Base()})
		if err := copies[i].Write(ctx, func(to io.Writer) error { return f.copy(ctx, file, to) }); err != nil {
			return err
		}
		s.Notef("fetched %s to %s", file.Name, copies[i])
		s.Send(step.Event{Name: pipeline.FileWritten, File: copies[i].Name})
	}
	return nil
}

// destinations returns where each file goes.
func (f Fetch) destinations(ctx context.Context, s *Session, files []location.Place) ([]location.Place, error) {
	to, err := s.Parse(f.To, location.Options{})
	if err != nil {
		return nil, err
	}
	copies := make([]location.Place, len(files))
	sources := map[string]string{}
	for i, file := range files {
		copies[i] = to
		if to.IsFolder() {
			if !filepath.IsLocal(file.Base()) || strings.ContainsAny(file.Base(), `/\`) {
				return nil, fmt.Errorf("%s has no name that a file can have here; fetch it to a file, not a folder", file)
			}
			if copies[i], _, err = to.Child(ctx, file.Base()); err != nil {
				return nil, err
			}
		}
		if other, taken := sources[copies[i].Name]; taken {
			return nil, fmt.Errorf("%s and %s would both be %s", other, file.Name, copies[i].Name)
		}
		sources[copies[i].Name] = file.Name
	}
	return copies, nil
}

func (f Fetch) copy(ctx context.Context, file location.Place, to io.Writer) error {
	if f.SHA256 == "" {
		return file.CopyTo(ctx, to)
	}
	hash := sha256.New()
	if err := file.CopyTo(ctx, io.MultiWriter(to, hash)); err != nil {
		return err
	}
	if found := fmt.Sprintf("%x", hash.Sum(nil)); !strings.EqualFold(found, f.SHA256) {
		return fmt.Errorf("%s has the SHA-256 %s, not %s", file.Name, found, f.SHA256)
	}
	return nil
}
