package location

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
)

// CheckTarget returns an error if a location is of no kind that can be a target.
// It opens nothing.
func CheckTarget(location string) error {
	_, err := parseTarget(location, &Options{})
	return err
}

func parseTarget(location string, options *Options) (place, error) {
	p, err := parse(location, options)
	if _, isEngine := engines()[p.kind]; err != nil || isEngine || p.kind == workbook {
		return p, err
	}
	return p, fmt.Errorf("%s can be read, but cannot be a target", shown(p.address))
}

// Missing reports whether a location is a file or a folder that does not exist.
func Missing(location string) bool {
	p, err := parse(location, &Options{})
	return err == nil && p.missing()
}

func (p place) missing() bool {
	if !p.isFile() {
		return false
	}
	_, err := os.Stat(p.address)
	return errors.Is(err, fs.ErrNotExist)
}
