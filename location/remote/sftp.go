package remote

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net"
	"net/url"
	"os"
	"os/user"
	"path"
	"strings"

	"github.com/pkg/sftp"
	"golang.org/x/crypto/ssh"
)

const (
	// The client asks for the parts of a large read all at once.
	sftpReadSize = 1 << 20
	sshKeepalive = 128
)

type sftpStore struct{ client *sftp.Client }

func newSFTP(w *watch, address *url.URL) (store, error) {
	host := net.JoinHostPort(address.Hostname(), cmp.Or(address.Port(), "22"))
	config := &ssh.ClientConfig{User: address.User.Username()}
	if current, err := user.Current(); err == nil && config.User == "" {
		config.User = current.Username
	}
	if err := authenticate(w.ctx, config, address); err != nil {
		return nil, err
	}
	w.chatter = sshKeepalive
	connection, err := connectSSH(w, host, config, address)
	if err != nil {
		return nil, err
	}
	client, err := sftp.NewClient(connection, sftp.UseConcurrentWrites(true))
	return sftpStore{client}, err
}

// onServer makes a path under /~/ relative to the user's home.
func onServer(path string) string { return strings.TrimPrefix(path, "/~/") }

func (s sftpStore) open(path string) (io.ReadCloser, error) {
	file, err := s.client.Open(onServer(path))
	if err != nil {
		return nil, err
	}
	return io.NopCloser(bufio.NewReaderSize(file, sftpReadSize)), nil
}

func (s sftpStore) version(path string) (string, error) {
	info, err := s.client.Stat(onServer(path))
	if err != nil {
		return "", err
	}
	return fmt.Sprint(info.ModTime().Unix(), " ", info.Size()), nil
}

// glob is not the client's own, which would take a failed listing for an empty one.
func (s sftpStore) glob(pattern string) ([]string, error) {
	return s.walk("/", strings.Split(pattern, "/")[1:])
}

func (s sftpStore) walk(folder string, parts []string) (paths []string, _ error) {
	for len(parts) > 1 && !strings.ContainsAny(parts[0], "*[?") {
		folder += parts[0] + "/"
		parts = parts[1:]
	}
	entries, err := s.client.ReadDir(path.Clean(onServer(folder)))
	if err != nil {
		return nil, err
	}
	for _, entry := range entries {
		switch matches, err := path.Match(parts[0], entry.Name()); {
		case err != nil:
			return nil, err
		case !matches:
		case len(parts) == 1 && !entry.IsDir():
			paths = append(paths, folder+entry.Name())
		case len(parts) > 1 && entry.IsDir():
			deeper, err := s.walk(folder+entry.Name()+"/", parts[1:])
			paths = append(paths, deeper...)
			if err != nil {
				return nil, err
			}
		}
	}
	return paths, nil
}

func (s sftpStore) put(name string, content *os.File, _ int64) error {
	name = onServer(name)
	partial := path.Join(path.Dir(name), "."+path.Base(name)+".part")
	if err := s.client.MkdirAll(path.Dir(name)); err != nil {
		return err
	}
	file, err := s.client.Create(partial)
	if err != nil {
		return err
	}
	_, err = file.ReadFrom(content)
	rename := s.client.Rename
	if _, replaces := s.client.HasExtension("posix-rename@openssh.com"); replaces {
		rename = s.client.PosixRename
	}
	if err = errors.Join(err, file.Close()); err == nil {
		err = rename(partial, name)
	}
	if err != nil {
		_ = s.client.Remove(partial) // the first error is the one that matters
	}
	return err
}

func (s sftpStore) remove(path string) error {
	if err := s.client.Remove(onServer(path)); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}
