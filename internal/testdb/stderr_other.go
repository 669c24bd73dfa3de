//go:build !linux

package testdb

import (
	"errors"
	"os"
)

func goCommandStderr() (*os.File, error) { return nil, errors.ErrUnsupported }
