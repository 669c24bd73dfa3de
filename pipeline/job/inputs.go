package job

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/cespare/xxhash/v2"

	"github.com/schemactl/schemactl/location/remote"
)

func (s *Session) inputs(ctx context.Context) (map[string]string, error) {
	entry, err := s.run.entry(s.position, true)
	if err != nil {
		return nil, err
	}
	versions, err := inputsOf(ctx, s, entry.Stage)
	hidden := map[string]string{}
	for name, version := range versions {
		hidden[s.shown(name)] = version
	}
	return hidden, err
}

func inputsOf(ctx context.Context, s *Session, readers ...any) (map[string]string, error) {
	all := map[string]string{}
	for _, reader := range readers {
		if inputter, ok := reader.(Inputter); ok {
			versions, err := inputter.Inputs(ctx, s)
			if err != nil {
				return nil, err
			}
			maps.Copy(all, versions)
		}
	}
	return all, nil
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
