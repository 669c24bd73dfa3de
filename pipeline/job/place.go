package job

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/cespare/xxhash/v2"

	"github.com/schemactl/schemactl/internal/atomicfile"
	"github.com/schemactl/schemactl/internal/remote"
)

// place is one location: a remote file, a local file or folder, or a database.
type place struct {
	// name has no credentials of a remote file, and starts in the pipeline's folder.
	name string
	// location is what opens it, and path is set if it is local.
	location, path string
	remote         *remote.File
}

func (s *Session) place(location string, stall time.Duration) (place, error) {
	if name, ok := strings.CutPrefix(location, "env:"); ok && remote.Is(os.Getenv(name)) {
		location = os.Getenv(name)
	}
	if remote.Is(location) {
		file, err := remote.Parse(location, stall)
		s.run.variables.noteRemote(location)
		return remotePlace(file), err
	}
	p := place{name: location, location: s.Path(location)}
	if !strings.Contains(location, "://") && !strings.HasPrefix(location, "env:") {
		p.path = strings.TrimPrefix(p.location, "sqlite:")
	}
	return p, nil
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

// glob returns the places that match, in order of their names within each
// pattern. What is no pattern matches itself, whether it exists or not.
func (s *Session) glob(ctx context.Context, patterns []string, stall time.Duration) (places []place, _ error) {
	seen := map[string]bool{}
	for _, pattern := range patterns {
		p, err := s.place(pattern, stall)
		matches := []place{p}
		switch {
		case err == nil && p.remote != nil:
			matches, err = globRemote(ctx, *p.remote)
		case err == nil && p.path != "" && strings.ContainsAny(pattern, "*?[") && !exists(p.path):
			matches, err = s.globLocal(pattern)
		}
		if err != nil {
			return nil, err
		}
		for _, match := range matches {
			if !seen[match.location] {
				seen[match.location], places = true, append(places, match)
			}
		}
	}
	return places, nil
}

// isLitter reports whether a glob matched a hidden file, an upload under way or
// the lock of an open workbook.
func isLitter(name, pattern string) bool {
	return (strings.HasPrefix(name, ".") || strings.HasPrefix(name, "~$")) && !strings.HasPrefix(pattern, name[:1])
}

func globRemote(ctx context.Context, pattern remote.File) (places []place, _ error) {
	files, err := pattern.Glob(ctx)
	for _, file := range files {
		if !isLitter(file.Name(), pattern.Name()) {
			places = append(places, remotePlace(file))
		}
	}
	return places, err
}

func (s *Session) globLocal(pattern string) (places []place, _ error) {
	prefix, folder := "", ""
	if rest, ok := strings.CutPrefix(pattern, "sqlite:"); ok {
		prefix, pattern = "sqlite:", rest
	}
	if !filepath.IsAbs(pattern) {
		folder = s.run.pipeline.Dir
	}
	literal := strings.NewReplacer("*", "[*]", "?", "[?]", "[", "[[]").Replace(folder)
	paths, err := filepath.Glob(filepath.Join(literal, pattern))
	if err != nil {
		return nil, fmt.Errorf("%s: %w", pattern, err)
	}
	for _, path := range slices.Sorted(slices.Values(paths)) {
		name := path
		if relative, err := filepath.Rel(folder, path); err == nil && folder != "" {
			name = relative
		}
		if !isLitter(filepath.Base(path), filepath.Base(pattern)) {
			places = append(places, place{name: prefix + name, location: prefix + path, path: path})
		}
	}
	return places, nil
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

// versionsOf returns a version for each of the files that match.
func (s *Session) versionsOf(ctx context.Context, patterns []string, stall time.Duration) (map[string]string, error) {
	places, err := s.glob(ctx, patterns, stall)
	if err != nil {
		return nil, err
	}
	versions := map[string]string{}
	for _, p := range places {
		if version, err := s.version(ctx, p); err == nil && version != "" {
			versions[p.name] = version
		} else if ctx.Err() != nil || errors.Is(err, remote.ErrStalled) {
			return nil, err // any other failure is for whatever opens the file to report
		}
	}
	return versions, nil
}

// version is empty for a database on a server, which never stands still.
func (s *Session) version(ctx context.Context, p place) (string, error) {
	switch {
	case p.remote != nil:
		return p.remote.Version(ctx)
	case p.path != "":
		return s.run.versions.of(p.path)
	default:
		return "", nil
	}
}

// fileVersions hashes files, each only once while its size and time stay the same.
type fileVersions struct{ known sync.Map }

func (v *fileVersions) of(path string) (string, error) {
	info, err := os.Stat(path)
	if err != nil {
		return "", err
	}
	hash := xxhash.New()
	if info.IsDir() {
		entries, err := os.ReadDir(path)
		for _, entry := range entries {
			if !entry.IsDir() && !isLitter(entry.Name(), "") {
				version, fileErr := v.of(filepath.Join(path, entry.Name()))
				fmt.Fprintln(hash, entry.Name(), version)
				err = errors.Join(err, fileErr)
			}
		}
		return fmt.Sprintf("%016x", hash.Sum64()), err
	}
	stamp := fmt.Sprint(path, " ", info.Size(), " ", info.ModTime().UnixNano())
	if version, ok := v.known.Load(stamp); ok {
		return version.(string), nil
	} else if !info.Mode().IsRegular() {
		return "", nil // reading a pipe would empty it
	}
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	if _, err := io.CopyBuffer(hash, struct{ io.Reader }{file}, make([]byte, 256<<10)); err != nil {
		return "", err
	}
	version := fmt.Sprintf("%016x", hash.Sum64())
	v.known.Store(stamp, version)
	return version, nil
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
