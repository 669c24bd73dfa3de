package grid

import (
	"io"
	"os"

	"github.com/schemactl/schemactl/base/tempfile"
)

// KeptText holds the text of new sheets on disk, until an [Editor] has reached their place. The zero value is ready.
type KeptText struct {
	file *os.File
	size int64
}

// Keep returns what a function writes.
func (k *KeptText) Keep(write func(io.Writer) error) (_ *io.SectionReader, err error) {
	if k.file == nil {
		if k.file, err = tempfile.Create("sheets"); err != nil {
			return nil, err
		}
	}
	start := k.size
	if err := write(k.file); err != nil {
		return nil, err
	}
	k.size, err = k.file.Seek(0, io.SeekCurrent)
	return io.NewSectionReader(k.file, start, k.size-start), err
}

// Close deletes the text.
func (k *KeptText) Close() error {
	file := k.file
	k.file = nil
	if file == nil {
		return nil
	}
	return tempfile.Close(file)
}
