package input

import (
	"context"
	"io"
	"os"
)

// Section is an input that can be read at any place.
type Section struct {
	*io.SectionReader

	in   *Input
	file *os.File // nil for a stream
}

// Section opens the input for reading at any place. It waits for the end of a stream.
func (in *Input) Section(ctx context.Context) (*Section, error) {
	if err := in.Drain(ctx); err != nil {
		return nil, err
	}
	if in.stream != nil {
		return &Section{SectionReader: io.NewSectionReader(in.stream.file, 0, in.Size()), in: in}, nil
	}
	file, err := in.openFile()
	if err != nil {
		return nil, err
	}
	return &Section{SectionReader: io.NewSectionReader(file, 0, in.Size()), in: in, file: file}, nil
}

// CheckUnchanged returns [ErrChanged] if the file is no longer what it was when the input was made.
func (s *Section) CheckUnchanged() error {
	if s.file == nil {
		return nil
	}
	return s.in.checkUnchanged(s.file)
}

// Close closes the file.
func (s *Section) Close() error {
	if s.file == nil {
		return nil
	}
	return s.file.Close()
}
