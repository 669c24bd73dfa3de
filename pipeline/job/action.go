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

	"github.com/schemactl/schemactl/location"
	"github.com/schemactl/schemactl/location/remote"
	"github.com/schemactl/schemactl/spreadsheetdb"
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
	return location.Check(f.File)
}

func (f Subject) locate(s *Session) (location.Place, error) {
	if f.File != "" {
		p, err := s.Parse(f.File, location.Options{})
		if err == nil && !p.IsFile() {
			err = fmt.Errorf("%s is not a file", p)
		}
		return p, err
	}
	if s.Event() == nil || s.Event().File == "" {
		return location.Place{}, errors.New("there is no event with a file here, so give the setting `file`")
	}
	return revive(s, s.Event().File)
}

// take returns a file that is about to go. It refuses one that has changed since
// it was read, whose new rows would otherwise never be loaded.
func (f Subject) take(ctx context.Context, s *Session) (location.Place, error) {
	p, err := f.locate(s)
	if err != nil || f.File != "" || s.Event().Data[versionKey] == "" || p.Remote == nil && p.IsMissing(ctx) {
		return p, err
	}
	if now, err := s.Stage.Versions.Of(ctx, p); err == nil && now != "" && now != s.Event().Data[versionKey] {
		return p, fmt.Errorf("%s has changed since it was read, so it stays; start a new run to load it", p.Name)
	}
	return p, nil
}

// moved tells the later actions where the file is.
func (f Subject) moved(s *Session, to location.Place) {
	if f.File == "" {
		s.Event().File = to.Name
		delete(s.Event().Data, versionKey)
	}
}

// vacant returns a place in a folder that nothing has: orders.csv, or else
// orders.2.csv. The choice is saved, so that an action that is repeated finds its own work.
func vacant(ctx context.Context, s *Session, folder, name string) (_ location.Place, repeated bool, err error) {
	within, err := s.Parse(folder, location.Options{})
	if err != nil {
		return location.Place{}, false, err
	}
	variables := attemptOf(s).run.variables
	if chosen := s.Recall("name"); chosen != "" {
		return within.Child(ctx, variables.reveal(chosen))
	}
	stem, extension, _ := strings.Cut(name, ".")
	for n := 2; ; n++ {
		p, taken, err := within.Child(ctx, name)
		if err != nil {
			return p, false, err
		}
		if !taken {
			return p, false, s.Remember("name", variables.hide(name))
		}
		name = strings.TrimSuffix(fmt.Sprintf("%s.%d.%s", stem, n, extension), ".")
	}
}

// revive returns the place that has a name, with the credentials that the
// pipeline gave for it or for its server.
func revive(s *Session, name string) (location.Place, error) {
	v := attemptOf(s).run.variables
	v.mutex.Lock()
	file, found := remote.Revive(name, v.remotes)
	v.mutex.Unlock()
	if found {
		return location.AtRemote(file), nil
	}
	return s.Parse(name, location.Options{})
}

// Move moves a file into a folder, local or remote. It never replaces a file: the
// name gets a number instead.
type Move struct {
	To string `setting:"short,required" help:"The folder."`
	Subject
}

// Validate implements the optional method of a [Stage].
func (m Move) Validate() error { return errors.Join(location.Check(m.To), m.validate()) }

// Run implements [Stage].
func (m Move) Run(ctx context.Context, s *Session) error {
	from, err := m.take(ctx, s)
	if err != nil {
		return err
	}
	to, arrived, err := vacant(ctx, s, m.To, from.Base())
	if err == nil && !arrived && from.Remote == nil && to.Remote == nil && os.MkdirAll(filepath.Dir(to.Path), 0o777) == nil {
		arrived = os.Rename(from.Path, to.Path) == nil // between file systems it is copied
	}
	if err == nil && !arrived {
		err = to.Write(ctx, func(file io.Writer) error { return from.CopyTo(ctx, file) })
	}
	if err == nil {
		err = from.Remove(ctx)
	}
	if err == nil {
		s.Notef("moved %s to %s", from.Name, to.Name)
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
func (a Archive) Validate() error { return errors.Join(location.Check(a.To), a.validate()) }

// Run implements [Stage].
func (a Archive) Run(ctx context.Context, s *Session) error {
	from, err := a.take(ctx, s)
	if err != nil {
		return err
	}
	folder := from.IsFolder()
	name := s.Started().Format("20060102T150405Z-") + from.Base()
	content := func(file io.Writer) error { return from.CopyTo(ctx, file) }
	if folder {
		name += ".zip"
		content = func(file io.Writer) error {
			archive := zip.NewWriter(file)
			return errors.Join(archive.AddFS(os.DirFS(from.Path)), archive.Close())
		}
	} else if spreadsheetdb.Uncompressed(name) == name {
		name += ".gz"
		content = func(file io.Writer) error {
			compressor := gzip.NewWriter(file)
			return errors.Join(from.CopyTo(ctx, compressor), compressor.Close())
		}
	}
	to, arrived, err := vacant(ctx, s, a.To, name)
	if err == nil && !arrived {
		err = to.Write(ctx, content)
	}
	if err == nil && !a.Keep && !folder {
		err = from.Remove(ctx)
	}
	if err == nil {
		s.Notef("archived %s as %s", from.Name, to.Name)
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
	if !remote.Is(u.To) && !location.InEnvironment(u.To) {
		return errors.New("the destination is an https://, s3:// or sftp:// URL")
	}
	return errors.Join(location.Check(u.To), u.validate())
}

// Run implements [Stage].
func (u Upload) Run(ctx context.Context, s *Session) error {
	from, err := u.locate(s)
	if err != nil {
		return err
	}
	to, err := s.Parse(u.To, location.Options{})
	if err != nil || to.Remote == nil {
		return cmp.Or(err, fmt.Errorf("%s is not a remote location", to))
	}
	folder := from.IsFolder()
	if to.Remote.IsFolder() && !folder {
		to = location.AtRemote(to.Remote.Child(from.Base()))
	}
	switch {
	case folder:
		err = fs.WalkDir(os.DirFS(from.Path), ".", func(name string, entry fs.DirEntry, err error) error {
			if err != nil || !entry.Type().IsRegular() {
				return err
			}
			return to.Remote.Child(name).Upload(ctx, filepath.Join(from.Path, name))
		})
	case from.Remote == nil:
		err = to.Remote.Upload(ctx, from.Path)
	default:
		err = to.Write(ctx, func(file io.Writer) error { return from.CopyTo(ctx, file) })
	}
	if err == nil {
		s.Notef("uploaded %s to %s", from.Name, to.Name)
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
	if err == nil && file.IsMissing(ctx) {
		s.Notef("%s is not there to delete", file.Name)
		return nil
	}
	if err == nil {
		err = file.Remove(ctx)
	}
	if err == nil {
		s.Notef("deleted %s", file.Name)
	}
	return err
}
