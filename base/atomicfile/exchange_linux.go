package atomicfile

import "golang.org/x/sys/unix"

func (p place) exchange() error {
	if unix.Renameat2(unix.AT_FDCWD, p.staged, unix.AT_FDCWD, p.path, unix.RENAME_EXCHANGE) == nil {
		return nil
	}
	return p.exchangeInSteps()
}
