//go:build !unix

package atomicfile

import "io/fs"

// keepOwner does nothing where a new file takes its rights from its folder.
func keepOwner(string, fs.FileInfo) error { return nil }
