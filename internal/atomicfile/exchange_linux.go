package atomicfile

import "golang.org/x/sys/unix"

func exchange(staged, path string) error {
	if unix.Renameat2(unix.AT_FDCWD, staged, unix.AT_FDCWD, path, unix.RENAME_EXCHANGE) == nil {
		return nil
	}
	return exchangeInSteps(staged, path)
}
