package atomicfile

import "os"

// inherit gives a staged file or folder the owner, group, mode and extended attributes of an old one.
func inherit(staged, old string) error {
	info, err := os.Stat(old)
	if err != nil {
		return err
	}
	if err := keepOwner(staged, info); err != nil {
		return err
	}
	if err := keepAttributes(staged, old); err != nil {
		return err
	}
	// The mode comes last, since a change of owner clears some of it. Some file systems have no modes.
	_ = os.Chmod(staged, info.Mode())
	return nil
}
