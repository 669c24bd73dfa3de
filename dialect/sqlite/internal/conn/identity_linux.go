package conn

import (
	"fmt"

	"golang.org/x/sys/unix"
)

// fileID is "" without a time of birth, since a new file may get an old one's number.
func fileID(path string) string {
	var stat unix.Statx_t
	err := unix.Statx(unix.AT_FDCWD, path, 0, unix.STATX_INO|unix.STATX_BTIME, &stat)
	if err != nil || stat.Mask&unix.STATX_BTIME == 0 || stat.Btime.Sec == 0 {
		return ""
	}
	return fmt.Sprint(stat.Ino, stat.Btime.Sec, stat.Btime.Nsec)
}
