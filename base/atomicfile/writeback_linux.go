package atomicfile

import (
	"os"

	"golang.org/x/sys/unix"
)

// startWriteback has the disk start on what has been written, and does not wait. Any fault shows when the file is flushed.
func startWriteback(file *os.File) {
	_ = unix.SyncFileRange(int(file.Fd()), 0, 0, unix.SYNC_FILE_RANGE_WRITE)
}
