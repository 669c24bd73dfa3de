// Package remote reads and writes files over https, s3 and sftp. An operation
// that makes no progress for a while fails, and no message shows a password or a
// URL's query.
package remote

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"net/http"
	"net/url"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/schemactl/schemactl/base/names"
)

const defaultStallTimeout = time.Minute

var errCannotTell = errors.New("cannot tell whether the file is there")

// File is a remote file, a folder if its path ends in a slash, or a glob.
type File struct {
	url   url.URL
	stall time.Duration
	// headers is behind a pointer so that files can be compared.
	headers *http.Header
}

// store is a connection to a server. It ends with the context that it is made in.
type store interface {
	open(path string) (io.ReadCloser, error)
	// version returns a text that changes with the file. For a file that is not
	// there the error is [fs.ErrNotExist].
	version(path string) (string, error)
	// glob returns the files that match, in any order.
	glob(pattern string) ([]string, error)
	put(path string, content *os.File, size int64) error
	remove(path string) error
}

// Is reports whether a location is a remote file.
func Is(location string) bool {
	scheme, _, isURL := strings.Cut(location, "://")
	return isURL && slices.Contains([]string{"http", "https", "s3", "sftp"}, strings.ToLower(scheme))
}

// Parse reads a location. A stall timeout of 0 means a minute.
func Parse(location string, stall time.Duration) (File, error) {
	parsed, err := url.Parse(location)
	// The text is not shown: a password in it may be what broke it.
	if err != nil || !Is(location) || parsed.Host == "" || CheckEscapes(location) != nil {
		return File{}, errors.New("the URL of a remote file is not valid; " + howToEscape)
	}
	f := File{url: *parsed, stall: cmp.Or(stall, defaultStallTimeout)}
	known := map[string][]string{
		"s3":   {"endpoint", "region", "profile", "credentials"},
		"sftp": {"known_hosts", "host_key", "identity"},
	}[parsed.Scheme]
	for _, name := range slices.Sorted(maps.Keys(parsed.Query())) {
		if known != nil && !slices.Contains(known, name) {
			hint := cmp.Or(names.Hint(name, known), "; there are "+strings.Join(known, ", "))
			return File{}, fmt.Errorf("%s: there is no parameter %q%s", f, name, hint)
		}
	}
	return f, nil
}

const howToEscape = "write / # ? @ and % in a name or password as %2F %23 %3F %40 and %25"

// CheckEscapes refuses a URL whose password seems to hold a character that ends the
// host. Parts of the password would be taken for the host and the path, and shown.
func CheckEscapes(location string) error {
	_, rest, _ := strings.Cut(location, "://")
	end := strings.IndexAny(rest, "/?#")
	if end < 0 {
		return nil
	}
	authority := rest[:end]
	user, _, hasUser := strings.Cut(authority, "@")
	after := parameterValue.ReplaceAllString(rest[end:], "")
	mayStartPassword := strings.Contains(user, ":") && (hasUser || !strings.HasPrefix(user, "["))
	if mayStartPassword && strings.Contains(after, "@") {
		return errors.New("the URL is not valid; " + howToEscape)
	}
	return nil
}

// parameterValue matches a parameter of a query, in which an @ is usual.
var parameterValue = regexp.MustCompile(`[?&][\w.-]+=[^&]*`)

// WithHeaders returns the file with headers for each request to an https server.
func (f File) WithHeaders(headers map[string]string) File {
	if len(headers) > 0 {
		f.headers = &http.Header{}
		for name, value := range headers {
			f.headers.Set(name, value)
		}
	}
	return f
}

// IsWeb reports whether the file is on a server of plain HTTP.
func (f File) IsWeb() bool { return strings.HasPrefix(f.url.Scheme, "http") }

// String is the URL without its user, password and query.
func (f File) String() string { return f.server() + f.url.EscapedPath() }

func (f File) server() string { return f.url.Scheme + "://" + f.url.Host }

// Name is the last part of the path.
func (f File) Name() string { return path.Base("/" + f.url.Path) }

// IsFolder reports whether the path ends in a slash.
func (f File) IsFolder() bool { return f.url.Path == "" || strings.HasSuffix(f.url.Path, "/") }

// IsGlob reports whether the path has * or [ in it, unescaped, on a server that lists files.
func (f File) IsGlob() bool { return !f.IsWeb() && strings.ContainsAny(f.url.RawPath, "*[") }

// pattern is the path for [path.Match], in which what the URL escapes is plain text.
func (f File) pattern() string {
	plain := strings.NewReplacer("%2A", "[*]", "%2a", "[*]", "%3F", "[?]", "%3f", "[?]", "%5B", "[[]", "%5b", "[[]")
	pattern, _ := url.PathUnescape(plain.Replace(cmp.Or(f.url.RawPath, f.url.EscapedPath()))) // it has been parsed
	return pattern
}

// Child returns a file within a folder.
func (f File) Child(name string) File { return f.at(path.Join("/", f.url.Path, name)) }

func (f File) at(path string) File {
	f.url.Path = path
	f.url.RawPath = ""
	return f
}

// Location is the whole URL, credentials too. It is not for messages.
func (f File) Location() string { return f.url.String() }

// Revive returns the file whose String is shown, with the credentials of the
// known file on its server whose path is most like its own.
func Revive(shown string, known []File) (revived File, found bool) {
	bare, err := Parse(shown, 0)
	longest := -1
	for _, f := range known {
		if err != nil || f.server() != bare.server() {
			continue
		}
		if f.url.Path == bare.url.Path {
			return f, true
		}
		shared := 0
		for shared < min(len(f.url.Path), len(bare.url.Path)) && f.url.Path[shared] == bare.url.Path[shared] {
			shared++
		}
		if shared > longest {
			revived = f.at(bare.url.Path)
			longest = shared
		}
	}
	return revived, longest >= 0
}

// connect returns a store, and the watch whose end closes it.
func (f File) connect(ctx context.Context) (store, *watch, error) {
	w := newWatch(ctx, f.stall)
	var s store
	var err error
	switch f.url.Scheme {
	case "s3":
		s, err = newS3(w, &f.url)
	case "sftp":
		s, err = newSFTP(w, &f.url)
	default:
		s = newWeb(w, &f.url, f.headers)
	}
	return s, w, err
}

func (f File) with(ctx context.Context, do func(store, *watch) error) error {
	s, w, err := f.connect(ctx)
	defer w.end()
	if err == nil {
		err = do(s, w)
	}
	return f.explain(w, err)
}

func (f File) explain(w *watch, err error) error {
	if err == nil {
		return nil
	}
	if withURL, ok := errors.AsType[*url.Error](err); ok {
		err = withURL.Err
	}
	return fmt.Errorf("%s: %w", f, cmp.Or(context.Cause(w.ctx), err))
}

// Open starts a download. Time that the caller spends between reads is no stall.
func (f File) Open(ctx context.Context) (io.ReadCloser, error) {
	s, w, err := f.connect(ctx)
	var body io.ReadCloser
	if err == nil {
		body, err = s.open(f.url.Path)
	}
	w.pause()
	if err != nil {
		defer w.end()
		return nil, f.explain(w, err)
	}
	return &download{f, w, body}, nil
}

type download struct {
	file  File
	watch *watch
	body  io.ReadCloser
}

func (d *download) Read(to []byte) (int, error) {
	d.watch.resume()
	defer d.watch.pause()
	n, err := d.body.Read(to)
	if err == io.EOF && d.watch.ctx.Err() == nil { //nolint:errorlint // only io.EOF itself is a clean end
		return n, io.EOF
	}
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		err = errors.New("the transfer was cut short")
	}
	return n, d.file.explain(d.watch, err)
}

func (d *download) Close() error {
	d.watch.end()
	_ = d.body.Close() // the connection has just been closed under it
	return nil
}

// CopyTo downloads the whole file.
func (f File) CopyTo(ctx context.Context, to io.Writer) error {
	body, err := f.Open(ctx)
	if err != nil {
		return err
	}
	defer body.Close()
	_, err = io.Copy(to, body)
	return err
}

// Version returns a text that changes with the file, or "" if the server has none.
func (f File) Version(ctx context.Context) (string, error) {
	version, err := f.stat(ctx)
	if errors.Is(err, errCannotTell) {
		return "", nil
	}
	return version, err
}

func (f File) stat(ctx context.Context) (version string, err error) {
	err = f.with(ctx, func(s store, _ *watch) (err error) {
		version, err = s.version(f.url.Path)
		return err
	})
	return version, err
}

// Exists reports whether the file is there.
func (f File) Exists(ctx context.Context) (bool, error) {
	_, err := f.stat(ctx)
	if errors.Is(err, fs.ErrNotExist) {
		return false, nil
	}
	return err == nil, err
}

// Glob returns the files that match, in order. A folder matches its files, and
// any other path without a pattern only itself.
func (f File) Glob(ctx context.Context) (files []File, err error) {
	pattern := f.pattern()
	if f.IsFolder() && !f.IsWeb() {
		pattern = path.Join("/", pattern, "*")
	} else if !f.IsGlob() {
		return []File{f}, nil
	}
	err = f.with(ctx, func(s store, _ *watch) error {
		paths, err := s.glob(pattern)
		for _, match := range slices.Sorted(slices.Values(paths)) {
			files = append(files, f.at(match))
		}
		return err
	})
	return files, err
}

// Upload copies a local file to f, which appears whole or not at all.
func (f File) Upload(ctx context.Context, local string) error {
	file, err := os.Open(local)
	if err != nil {
		return err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return err
	}
	return f.with(ctx, func(s store, _ *watch) error { return s.put(f.url.Path, file, info.Size()) })
}

// Remove deletes the file. One that is gone already is no error.
func (f File) Remove(ctx context.Context) error {
	return f.with(ctx, func(s store, _ *watch) error { return s.remove(f.url.Path) })
}
