package atomicfile

import "golang.org/x/sys/unix"

func exchange(staged, path string) error {
	if unix.RenamexNp(staged, path, unix.RENAME_SWAP) == nil {
		return nil
	}
	return exchangeInSteps(staged, path)
}
