package location

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"sync"

	"github.com/cespare/xxhash/v2"
)

// Versions tells whether files have changed. It hashes a local file only once
// while its size and time stay the same, and is safe for concurrent use.
type Versions struct{ known sync.Map }

// Of returns a text that changes with the file. It is empty for a database on a
// server, which never stands still.
func (v *Versions) Of(ctx context.Context, p Place) (string, error) {
	switch {
	case p.Remote != nil:
		return p.Remote.Version(ctx)
	case p.committed != nil:
		return p.committed.commit(ctx)
	case p.Path != "":
		return v.of(p.Path)
	default:
		return "", nil
	}
}

func (v *Versions) of(path string) (string, error) {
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
	}
	if !info.Mode().IsRegular() {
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
