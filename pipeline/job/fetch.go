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
}

// Validate implements the optional method of a [Stage].
func (f Fetch) Validate() error {
	if len(f.From) == 0 || f.To == "" || strings.Contains(f.To, "://") {
		return errors.New("give the files to fetch, and a local path to put them")
	}
	return checkPatterns(f.From...)
}

// Inputs implements [Inputter].
func (f Fetch) Inputs(ctx context.Context, s *Session) (map[string]string, error) {
	return s.versionsOf(ctx, f.From, f.StallTimeout)
}

// Run implements [Stage].
func (f Fetch) Run(ctx context.Context, s *Session) error {
	files, err := s.inputFiles(ctx, f.From, f.StallTimeout, f.Optional)
	if err != nil {
		return err
	}
	names, sources := make([]string, len(files)), map[string]string{}
	for i, file := range files {
		names[i] = f.To
		if isFolder(s.Path(f.To)) {
			if !filepath.IsLocal(file.base()) || strings.ContainsAny(file.base(), `/\`) {
				return fmt.Errorf("%s has no name that a file can have here; fetch it to a file, not a folder", file.name)
			}
			names[i] = filepath.Join(f.To, file.base())
		}
		if other, taken := sources[names[i]]; taken {
			return fmt.Errorf("%s and %s would both be %s", other, file.name, names[i])
		}
		sources[names[i]] = file.name
	}
	for i, file := range files {
		s.progress(schemasync.Progress{Doing: "fetching " + file.base()})
		if err := writeWhole(s.Path(names[i]), func(to io.Writer) error { return f.copy(ctx, file, to) }); err != nil {
			return err
		}
		s.Notef("fetched %s to %s", file.name, s.Path(names[i]))
		s.Send(step.Event{Name: pipeline.FileWritten, File: names[i]})
	}
	return nil
}

func (f Fetch) copy(ctx context.Context, file place, to io.Writer) error {
	if f.SHA256 == "" {
		return file.copyTo(ctx, to)
	}
	hash := sha256.New()
	if err := file.copyTo(ctx, io.MultiWriter(to, hash)); err != nil {
		return err
	}
	if found := fmt.Sprintf("%x", hash.Sum(nil)); !strings.EqualFold(found, f.SHA256) {
		return fmt.Errorf("%s has the SHA-256 %s, not %s", file.name, found, f.SHA256)
	}
	return nil
}
