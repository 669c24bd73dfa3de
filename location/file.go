package location

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/schemactl/schemactl/base/atomicfile"
)

// IsFile reports whether the place is a file or a folder, local or remote. The
// other methods in this file are for such a place.
func (p Place) IsFile() bool { return p.Path != "" || p.Remote != nil }

// Base is the last part of the file's path.
func (p Place) Base() string {
	if p.Remote != nil {
		return p.Remote.Name()
	}
	return filepath.Base(p.Path)
}

// IsFolder reports whether the place is a local folder, or is written as one.
func (p Place) IsFolder() bool {
	info, err := os.Stat(p.Path)
	return strings.HasSuffix(p.Path, "/") || err == nil && info.IsDir()
}

// IsMissing reports whether the place is a file that is known not to be there.
func (p Place) IsMissing(ctx context.Context) bool {
	var err error
	if p.Remote != nil && !p.listed {
		_, err = p.Remote.Version(ctx)
	} else if p.Path != "" {
		_, err = os.Stat(p.Path)
	}
	return errors.Is(err, fs.ErrNotExist)
}

// Child returns a file within a folder, and whether it exists.
func (p Place) Child(ctx context.Context, name string) (_ Place, found bool, err error) {
	if p.Remote != nil {
		file := p.Remote.Child(name)
		found, err := file.Exists(ctx)
		return AtRemote(file), found, err
	}
	if p.Path == "" {
		return Place{}, false, fmt.Errorf("%s is not a folder", p)
	}
	folder := p.Name
	if p.variable != "" {
		folder, _ = filepath.Abs(p.Path) // without a working folder, nothing relative can be opened either
	}
	path := filepath.Join(p.Path, name)
	return Place{Name: filepath.Join(folder, name), Path: path, address: path}, exists(path), nil
}

// Open returns the file's bytes.
func (p Place) Open(ctx context.Context) (io.ReadCloser, error) {
	if p.Remote != nil {
		return p.Remote.Open(ctx)
	}
	if p.Path == "" {
		return nil, fmt.Errorf("%s is not a file", p)
	}
	return os.Open(p.Path)
}

// CopyTo writes the file's bytes.
func (p Place) CopyTo(ctx context.Context, to io.Writer) error {
	from, err := p.Open(ctx)
	if err != nil {
		return err
	}
	defer from.Close()
	_, err = io.Copy(to, from)
	return err
}

// Write replaces the file, which appears whole or not at all. It makes the folder if need be.
func (p Place) Write(ctx context.Context, content func(io.Writer) error) error {
	if p.Remote != nil {
		return p.upload(ctx, content)
	}
	if err := os.MkdirAll(filepath.Dir(p.Path), 0o777); err != nil {
		return err
	}
	file, err := atomicfile.Create(p.Path, true)
	if err != nil {
		return err
	}
	defer file.Discard()
	if err := content(file); err != nil {
		return err
	}
	return file.Commit()
}

func (p Place) upload(ctx context.Context, content func(io.Writer) error) error {
	staged, err := os.CreateTemp("", "schemactl-upload-")
	if err != nil {
		return err
	}
	defer os.Remove(staged.Name())
	if err := errors.Join(content(staged), staged.Close()); err != nil {
		return err
	}
	return p.Remote.Upload(ctx, staged.Name())
}

// Remove deletes the file. One that is gone already is no error.
func (p Place) Remove(ctx context.Context) error {
	if p.Remote != nil {
		return p.Remote.Remove(ctx)
	}
	if err := os.Remove(p.Path); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}
