package conn

import (
	"fmt"

	"golang.org/x/sys/unix"
)

func fileID(path string) string {
	var stat unix.Stat_t
	if unix.Stat(path, &stat) != nil || stat.Btim.Sec <= 0 {
		return ""
	}
	return fmt.Sprint(stat.Ino, stat.Btim.Sec, stat.Btim.Nsec)
}
