package atomicfile

import "golang.org/x/sys/unix"

func (p place) exchange() error {
	if unix.RenamexNp(p.staged, p.path, unix.RENAME_SWAP) == nil {
		return nil
	}
	return p.exchangeInSteps()
}
