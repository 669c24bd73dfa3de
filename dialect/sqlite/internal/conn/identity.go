package conn

import (
	"os"
	"path/filepath"
)

// Identity knows a file by where it is and, so that it may be moved, by what the
// file system calls it. A database that is yet to be created is like no other.
func (tx *Tx) Identity() ([]string, error) {
	if tx.path == "" {
		return nil, nil
	}
	path, err := filepath.EvalSymlinks(tx.path)
	if err != nil {
		return nil, err
	}
	host, err := os.Hostname()
	if err != nil {
		return nil, err
	}
	marks := []string{"sqlite path " + host + ":" + path}
	if id := fileID(path); id != "" {
		marks = append(marks, "sqlite file "+id)
	}
	return marks, nil
}
