package job

import (
	"archive/zip"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/klauspost/compress/gzip"

	"github.com/schemactl/schemactl/location/remote"
)

// versionKey is the datum of an event that says what its file was like when it was read.
const versionKey = "version"

// Subject is the file that an action works on.
type Subject struct {
	File string `help:"The file; in an action, the event's if omitted."`
}

func (f Subject) validate() error {
	if path, _, _ := strings.Cut(f.File, "?"); strings.Contains(filepath.Base(path), "*") {
		return errors.New("file is one file, not a glob; to act on each file of a source, use `on: {file_read: ...}`")
	}
	return checkRemotes(f.File)
}

func (f Subject) locate(s *Session) (place, error) {
	if f.File != "" {
		p, err := s.place(f.File, 0)
		if err == nil && p.remote == nil && p.path == "" {
			err = fmt.Errorf("%s is not a file", s.shown(f.File))
		}
		return p, err
	}
	if s.event == nil || s.event.File == "" {
		return place{}, errors.New("there is no event with a file here, so give the setting `file`")
	}
	return s.revive(s.event.File)
}

// take returns a file that is about to go. It refuses one that has changed since
// it was read, whose new rows would otherwise never be loaded.
func (f Subject) take(ctx context.Context, s *Session) (place, error) {
	p, err := f.locate(s)
	if err != nil || f.File != "" || s.event.Data[versionKey] == "" || p.remote == nil && !exists(p.path) {
		return p, err
	}
	if now, err := s.version(ctx, p); err == nil && now != "" && now != s.event.Data[versionKey] {
		return p, fmt.Errorf("%s has changed since it was read, so it stays; start a new run to load it", p.name)
	}
	return p, nil
}

// moved tells the later actions where the file is.
func (f Subject) moved(s *Session, to place) {
	if f.File == "" {
		s.event.File = to.name
		delete(s.event.Data, versionKey)
	}
}

// vacant returns a place in a folder that nothing has: orders.csv, or else
// orders.2.csv. The choice is saved, so that an action that is repeated finds its own work.
func (s *Session) vacant(ctx context.Context, folder, name string) (_ place, repeated bool, err error) {
	within, err := s.place(folder, 0)
	if err != nil {
		return place{}, false, err
	}
	at := func(name string) (place, bool, error) {
		if within.remote != nil {
			file := within.remote.Child(name)
			taken, err := file.Exists(ctx)
			return remotePlace(file), taken, err
		}
		p, err := s.place(filepath.Join(folder, name), 0)
		return p, exists(p.path), err
	}
	if chosen := s.Recall("name"); chosen != "" {
		return at(s.run.variables.reveal(chosen))
	}
	stem, extension, _ := strings.Cut(name, ".")
	for n := 2; ; n++ {
		if p, taken, err := at(name); err != nil || !taken {
			return p, false, cmp.Or(err, s.Remember("name", s.run.variables.hide(name)))
		}
		name = strings.TrimSuffix(fmt.Sprintf("%s.%d.%s", stem, n, extension), ".")
	}
}

// Move moves a file into a folder, local or remote. It never replaces a file: the
// name gets a number instead.
type Move struct {
	To string `setting:"short,required" help:"The folder."`
	Subject
}

// Validate implements the optional method of a [Stage].
func (m Move) Validate() error { return errors.Join(checkRemotes(m.To), m.validate()) }

// Run implements [Stage].
func (m Move) Run(ctx context.Context, s *Session) error {
	from, err := m.take(ctx, s)
	if err != nil {
		return err
	}
	to, arrived, err := s.vacant(ctx, m.To, from.base())
	if err == nil && !arrived && from.remote == nil && to.remote == nil && os.MkdirAll(filepath.Dir(to.path), 0o777) == nil {
		arrived = os.Rename(from.path, to.path) == nil // between file systems it is copied
	}
	if err == nil && !arrived {
		err = to.write(ctx, func(file io.Writer) error { return from.copyTo(ctx, file) })
	}
	if err == nil {
		err = from.remove(ctx)
	}
	if err == nil {
		s.Notef("moved %s to %s", from.name, to.name)
		m.moved(s, to)
	}
	return err
}

// Archive compresses a file into a folder, under a name with the run's time, and
// deletes it. A folder becomes a zip file, and is kept.
type Archive struct {
	To string `setting:"short,required" help:"The folder."`
	Subject
	Keep bool `help:"Leave the file where it is."`
}

// Validate implements the optional method of a [Stage].
func (a Archive) Validate() error { return errors.Join(checkRemotes(a.To), a.validate()) }

// Run implements [Stage].
func (a Archive) Run(ctx context.Context, s *Session) error {
	from, err := a.take(ctx, s)
	if err != nil {
		return err
	}
	folder, name := from.remote == nil && isFolder(from.path), s.Started().Format("20060102T150405Z-")+from.base()
	content := func(file io.Writer) error { return from.copyTo(ctx, file) }
	if folder {
		name, content = name+".zip", func(file io.Writer) error {
			archive := zip.NewWriter(file)
			return errors.Join(archive.AddFS(os.DirFS(from.path)), archive.Close())
		}
	} else if extension := filepath.Ext(name); extension != ".gz" && extension != ".zst" {
		name, content = name+".gz", func(file io.Writer) error {
			compressor := gzip.NewWriter(file)
			return errors.Join(from.copyTo(ctx, compressor), compressor.Close())
		}
	}
	to, arrived, err := s.vacant(ctx, a.To, name)
	if err == nil && !arrived {
		err = to.write(ctx, content)
	}
	if err == nil && !a.Keep && !folder {
		err = from.remove(ctx)
	}
	if err == nil {
		s.Notef("archived %s as %s", from.name, to.name)
		a.moved(s, to)
	}
	return err
}

// Upload copies a file, or a folder with all in it, over https, s3 or sftp. It
// replaces what is there.
type Upload struct {
	To string `setting:"short,required" help:"The remote file or, with a closing slash, folder."`
	Subject
}

// Validate implements the optional method of a [Stage].
func (u Upload) Validate() error {
	if !remote.Is(u.To) && !strings.HasPrefix(u.To, "env:") {
		return errors.New("the destination is an https://, s3:// or sftp:// URL")
	}
	return errors.Join(checkRemotes(u.To), u.validate())
}

// Run implements [Stage].
func (u Upload) Run(ctx context.Context, s *Session) error {
	from, err := u.locate(s)
	if err != nil {
		return err
	}
	to, err := s.place(u.To, 0)
	if err != nil || to.remote == nil {
		return cmp.Or(err, fmt.Errorf("%s is not a remote location", u.To))
	}
	folder := from.remote == nil && isFolder(from.path)
	if to.remote.IsFolder() && !folder {
		to = remotePlace(to.remote.Child(from.base()))
	}
	switch {
	case folder:
		err = fs.WalkDir(os.DirFS(from.path), ".", func(name string, entry fs.DirEntry, err error) error {
			if err != nil || !entry.Type().IsRegular() {
				return err
			}
			return to.remote.Child(name).Upload(ctx, filepath.Join(from.path, name))
		})
	case from.remote == nil:
		err = to.remote.Upload(ctx, from.path)
	default:
		err = to.write(ctx, func(file io.Writer) error { return from.copyTo(ctx, file) })
	}
	if err == nil {
		s.Notef("uploaded %s to %s", from.name, to.name)
	}
	return err
}

// Delete deletes a file, local or remote. It never deletes a folder with files in it.
type Delete struct{ Subject }

// Validate implements the optional method of a [Stage].
func (d Delete) Validate() error { return d.validate() }

// Run implements [Stage].
func (d Delete) Run(ctx context.Context, s *Session) error {
	file, err := d.take(ctx, s)
	if err == nil && file.isMissing(ctx) {
		s.Notef("%s is not there to delete", file.name)
		return nil
	}
	if err == nil {
		err = file.remove(ctx)
	}
	if err == nil {
		s.Notef("deleted %s", file.name)
	}
	return err
}
