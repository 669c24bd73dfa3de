// Package sqlfile feeds an engine the statements of a SQL file, a folder of them, or a folder of migrations. The engine runs them in a
// throwaway database; this package decides their order, follows includes, and reads the comments that state an intent.
package sqlfile

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/klauspost/compress/gzip"
)

// Script is SQL that builds one database.
type Script struct {
	// Name is the file or folder, for messages.
	Name string
	// Private is set if the server that runs the script was started for it alone, so that nobody else can be harmed there.
	Private bool

	order order
	// paths lists the files to run, relative to folder. Nothing outside root can be included. A stream has none of these.
	paths  []string
	folder string
	root   *os.Root
	stream io.Reader

	intents []intent
}

// order says how the files of a script follow each other.
type order uint8

const (
	oneFile order = iota
	// byVersion runs the up step of each migration in turn.
	byVersion
	// byNeed runs each statement once what it needs is there.
	byNeed
)

// FromReader returns the script that a reader gives, which may be compressed with gzip. It can include no file.
func FromReader(name string, r io.Reader) *Script { return &Script{Name: name, stream: r} }

// Open returns the script in a file or a folder.
func Open(path string) (*Script, error) {
	info, err := os.Stat(path)
	if err != nil {
		return nil, err
	}
	s := &Script{Name: path, folder: path}
	if !info.IsDir() {
		s.folder = filepath.Dir(path)
		s.paths = []string{filepath.Base(path)}
		return s, nil
	}
	if err := s.listFolder(); err != nil {
		return nil, errors.Join(fmt.Errorf("%s: %w", path, err), s.Close())
	}
	return s, nil
}

// Close releases the folder.
func (s *Script) Close() error {
	if s.root == nil {
		return nil
	}
	return s.root.Close()
}

// IsFile reports whether a name is that of a file of SQL.
func IsFile(name string) bool {
	return strings.HasSuffix(strings.TrimSuffix(strings.ToLower(name), ".gz"), ".sql")
}

// IsFolder reports whether the path is a folder with a file of SQL in it, at any depth.
func IsFolder(path string) bool {
	found := false
	_ = walk(os.DirFS(path), func(name string) error { // what cannot be read has none
		if IsFile(name) {
			found = true
			return fs.SkipAll
		}
		return nil
	})
	return found
}

// walk calls see with each file that is not hidden, in the order of their paths.
func walk(folder fs.FS, see func(path string) error) error {
	return fs.WalkDir(folder, ".", func(path string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil || path == ".":
			return err
		case strings.HasPrefix(entry.Name(), ".") && entry.IsDir():
			return fs.SkipDir
		case strings.HasPrefix(entry.Name(), ".") || entry.IsDir():
			return nil
		default:
			return see(path)
		}
	})
}

// shown is how messages name a file of the folder.
func (s *Script) shown(path string) string {
	if s.order == oneFile && (s.stream != nil || path == s.paths[0]) {
		return s.Name
	}
	return filepath.Join(s.folder, filepath.FromSlash(path))
}

// open returns the text of a file. Only the one that the user named may be a link to outside the folder.
func (s *Script) open(path string) (io.ReadCloser, error) {
	if s.stream != nil {
		return inflated(io.NopCloser(s.stream))
	}
	open := func() (*os.File, error) { return os.Open(s.Name) }
	if s.order != oneFile || path != s.paths[0] {
		if err := s.openRoot(); err != nil {
			return nil, err
		}
		open = func() (*os.File, error) { return s.root.Open(filepath.FromSlash(path)) }
	}
	file, err := open()
	if err != nil {
		return nil, err
	}
	// Thousands of small files may be waiting for each other, and must not all stay open.
	const small = 1 << 20
	if info, err := file.Stat(); err != nil || !info.Mode().IsRegular() || info.Size() > small {
		return inflated(file)
	}
	text, err := io.ReadAll(file)
	if err := errors.Join(err, file.Close()); err != nil {
		return nil, err
	}
	return inflated(io.NopCloser(bytes.NewReader(text)))
}

func (s *Script) openRoot() (err error) {
	if s.root == nil {
		s.root, err = os.OpenRoot(s.folder)
	}
	return err
}

type readCloser struct {
	io.Reader
	io.Closer
}

func inflated(file io.ReadCloser) (io.ReadCloser, error) {
	buffered := bufio.NewReader(file)
	if magic, _ := buffered.Peek(2); string(magic) != "\x1f\x8b" {
		return readCloser{buffered, file}, nil
	}
	inflater, err := gzip.NewReader(buffered)
	if err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return readCloser{inflater, file}, nil
}

// eachLine calls see with the start of each line of a file.
func (s *Script) eachLine(path string, see func(line []byte)) error {
	file, err := s.open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	lines := bufio.NewReader(file)
	for continued := false; ; {
		line, isPart, err := lines.ReadLine()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return fmt.Errorf("%s: %w", path, err)
		}
		if !continued {
			see(line)
		}
		continued = isPart
	}
}
