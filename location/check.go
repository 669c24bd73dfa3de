package location

import "fmt"

// CheckTarget returns an error if a location is of no kind that can be a target.
// It opens nothing.
func CheckTarget(location string) error {
	p, err := parse(location, &Options{})
	if _, isEngine := engines()[p.kind]; err != nil || isEngine || p.kind == workbook {
		return err
	}
	return fmt.Errorf("%s can be read, but cannot be a target", shown(p.address))
}
