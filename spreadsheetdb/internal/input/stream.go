package input

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"sync"

	"github.com/schemactl/schemactl/base/tempfile"
)

// A stream copies a one-pass reader into a temporary file, which can be read
// while it grows. So whatever feeds it is never held up by the parsing.
type stream struct {
	file *os.File

	mutex sync.Mutex
	size  int64
	// end is io.EOF or the reader's error, once there is no more.
	end error
	// changed is closed, and replaced, whenever size or end changes.
	changed chan struct{}
}

func newStream(r io.Reader) (*stream, error) {
	file, err := tempfile.Create("input")
	if err != nil {
		return nil, fmt.Errorf("keep the input: %w", err)
	}
	s := &stream{file: file, changed: make(chan struct{})}
	go s.copyFrom(r)
	return s, nil
}

func (s *stream) copyFrom(r io.Reader) {
	buffer := make([]byte, 256<<10)
	for err := error(nil); err == nil; {
		var n int
		if n, err = r.Read(buffer); err != io.EOF && errors.Is(err, io.EOF) { //nolint:errorlint // only io.EOF itself is a clean end
			err = errors.New(err.Error())
		}
		kept, writeErr := s.file.Write(buffer[:n])
		if writeErr != nil {
			err = fmt.Errorf("keep the input: %w", writeErr)
		}
		s.mutex.Lock()
		s.size += int64(kept)
		s.end = err
		close(s.changed)
		s.changed = make(chan struct{})
		s.mutex.Unlock()
	}
}

// await returns the size once it is above offset, or else why it never will be.
func (s *stream) await(ctx context.Context, offset int64) (int64, error) {
	for {
		s.mutex.Lock()
		size := s.size
		end := s.end
		changed := s.changed
		s.mutex.Unlock()
		switch {
		case size > offset:
			return size, nil
		case end != nil:
			return size, end
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return size, ctx.Err()
		}
	}
}

func (s *stream) readAt(ctx context.Context, to []byte, offset int64) (int, error) {
	size, err := s.await(ctx, offset)
	if err != nil {
		return 0, err
	}
	return s.file.ReadAt(to[:min(int64(len(to)), size-offset)], offset)
}

func (s *stream) drain(ctx context.Context) error {
	if _, err := s.await(ctx, math.MaxInt64); !errors.Is(err, io.EOF) {
		return err
	}
	return nil
}

func (s *stream) finalSize() int64 {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if s.end == nil {
		return 0
	}
	return s.size
}

func (s *stream) close() error {
	return tempfile.Close(s.file)
}
