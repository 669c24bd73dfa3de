package job

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/schemactl/schemactl/base/atomicfile"
	"github.com/schemactl/schemactl/location/remote"
)

// place is one location: a remote file, a local file or folder, or a database.
type place struct {
	// name has no credentials of a remote file, and starts in the pipeline's folder.
	name string
	// location is what opens it, and path is set if it is local.
	location, path string
	remote         *remote.File
	// listed is set if a server has just listed the file.
	listed bool
}

func (s *Session) place(location string, stall time.Duration) (place, error) {
	p := place{name: location, location: s.Path(location)}
	address := resolved(p.location)
	if remote.Is(address) {
		file, err := remote.Parse(address, stall)
		s.run.variables.noteRemote(address)
		return remotePlace(file), err
	}
	if path, isFile := strings.CutPrefix(address, "sqlite:"); isFile {
		p.path = strings.TrimPrefix(path, "//")
	} else if !strings.Contains(address, "://") && (address == p.location || exists(address)) {
		p.path = address // any other text in the environment may be a secret
	}
	return p, nil
}

// resolved returns what env:NAME stands for, and any other location as it is.
func resolved(location string) string {
	if name, ok := strings.CutPrefix(location, "env:"); ok {
		return os.Getenv(name)
	}
	return location
}

// isMissing reports whether the place is a file that is known not to be there.
func (p place) isMissing(ctx context.Context) bool {
	if p.remote == nil {
		return p.path != "" && !exists(p.path)
	}
	_, err := p.remote.Version(ctx)
	return errors.Is(err, fs.ErrNotExist)
}

func (p *Pipeline) path(place string) string {
	if path, ok := strings.CutPrefix(place, "sqlite:"); ok {
		return "sqlite:" + p.path(strings.TrimPrefix(path, "//"))
	}
	if place == "" || strings.Contains(place, "://") || strings.HasPrefix(place, "env:") || filepath.IsAbs(place) {
		return place
	}
	path := filepath.Join(p.Dir, place)
	if strings.HasSuffix(place, "/") {
		path += "/"
	}
	return path
}

func remotePlace(file remote.File) place {
	return place{name: file.String(), location: file.Location(), remote: &file}
}

// revive returns the place that has a name, with the credentials that the
// pipeline gave for it or for its server.
func (s *Session) revive(name string) (place, error) {
	v := s.run.variables
	v.mutex.Lock()
	file, found := remote.Revive(name, v.remotes)
	v.mutex.Unlock()
	if found {
		return remotePlace(file), nil
	}
	return s.place(name, 0)
}

func (p place) base() string {
	if p.remote != nil {
		return p.remote.Name()
	}
	return filepath.Base(p.path)
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

// writeWhole replaces a file all at once, and only when the new one is on the disk.
func writeWhole(path string, write func(io.Writer) error) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		return err
	}
	file, err := atomicfile.Create(path, true)
	if err != nil {
		return err
	}
	defer file.Discard()
	if err := write(file); err != nil {
		return err
	}
	return file.Commit()
}

func (p place) open(ctx context.Context) (io.ReadCloser, error) {
	if p.remote != nil {
		return p.remote.Open(ctx)
	}
	return os.Open(p.path)
}

func (p place) copyTo(ctx context.Context, to io.Writer) error {
	from, err := p.open(ctx)
	if err != nil {
		return err
	}
	defer from.Close()
	_, err = io.Copy(to, from)
	return err
}

func isFolder(path string) bool {
	info, err := os.Stat(path)
	return strings.HasSuffix(path, "/") || err == nil && info.IsDir()
}

// write makes the file appear whole or not at all.
func (p place) write(ctx context.Context, content func(io.Writer) error) error {
	if p.remote == nil {
		return writeWhole(p.path, content)
	}
	staged, err := os.CreateTemp("", "schemactl-upload-")
	if err != nil {
		return err
	}
	defer os.Remove(staged.Name())
	if err := errors.Join(content(staged), staged.Close()); err != nil {
		return err
	}
	return p.remote.Upload(ctx, staged.Name())
}

func (p place) remove(ctx context.Context) error {
	if p.remote != nil {
		return p.remote.Remove(ctx)
	}
	if err := os.Remove(p.path); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

func checkRemotes(locations ...string) (problems error) {
	for _, location := range locations {
		if _, err := remote.Parse(location, 0); err != nil && remote.Is(location) {
			problems = errors.Join(problems, err)
		}
	}
	return problems
}
