//go:build linux || darwin

package atomicfile

import (
	"fmt"
	"slices"
	"strings"

	"golang.org/x/sys/unix"
)

// accessList is the extended attribute in which Linux keeps a file's access control list.
const accessList = "system.posix_acl_access"

// keepAttributes copies the extended attributes of an old file. Only the access control list has to arrive: the system
// sets some of the others itself, and lets nobody else.
func keepAttributes(staged, old string) error {
	const largest = 64 << 10
	buffer := make([]byte, largest)
	size, err := unix.Listxattr(old, buffer)
	if err != nil {
		return nil //nolint:nilerr // the file system has no extended attributes
	}
	names := strings.FieldsFunc(string(buffer[:size]), func(r rune) bool { return r == 0 })
	if !slices.Contains(names, accessList) {
		_ = unix.Removexattr(staged, accessList) // the folder may have given it one
	}
	for _, name := range names {
		size, err := unix.Getxattr(old, name, buffer)
		if err == nil {
			err = unix.Setxattr(staged, name, buffer[:size], 0)
		}
		if err != nil && name == accessList {
			return fmt.Errorf("its access control list cannot be kept; run as its owner, or work on a copy: %w", err)
		}
	}
	return nil
}
