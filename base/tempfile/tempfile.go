// Package tempfile makes files that hold users' data only as long as they are open.
package tempfile

import (
	"errors"
	"os"
)

// Create makes a file whose name tells its purpose. Where an open file can be
// unlinked it is, so that a kill leaves nothing behind.
func Create(purpose string) (*os.File, error) {
	file, err := os.CreateTemp("", "schemactl-"+purpose+"-")
	if err == nil {
		_ = os.Remove(file.Name()) // elsewhere Close removes it
	}
	return file, err
}

// Close closes and deletes a file that Create made.
func Close(file *os.File) error {
	err := file.Close()
	if removeErr := os.Remove(file.Name()); !errors.Is(removeErr, os.ErrNotExist) {
		err = errors.Join(err, removeErr)
	}
	return err
}
