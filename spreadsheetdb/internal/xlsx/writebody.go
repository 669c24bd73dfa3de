package xlsx

import (
	"bufio"
	"errors"
	"hash/crc32"
	"io"
	"os"

	"github.com/klauspost/compress/flate"
	"golang.org/x/sync/errgroup"

	"github.com/schemactl/schemactl/base/tempfile"
)

// deflateLevel is where a smaller file starts to cost much more time: at 5, a tenth less takes half as long again.
const deflateLevel = 3

// body is the rows of a sheet as deflate blocks that end on a byte and are not
// the last, so that other blocks can go before and after them.
type body struct {
	offset, packed, size int64
	sum                  uint32
	// held is the rows of a small sheet instead, which stay in memory as they are.
	held []byte
}

// bodyStore keeps the bodies in one temporary file.
type bodyStore struct {
	file    *os.File
	buffer  *bufio.Writer
	deflate *flate.Writer
	current body
	// isOpen is set from the first write of a body to its end.
	isOpen bool
	// packing compresses the XML in busy, while the writer makes the next.
	packing errgroup.Group
	busy    []byte
}

func (s *bodyStore) begin() (err error) {
	s.isOpen = true
	if s.file == nil {
		if s.file, err = tempfile.Create("sheets"); err != nil {
			return err
		}
		s.buffer = bufio.NewWriterSize(s.file, 256<<10)
		s.deflate, err = flate.NewWriter(s.buffer, deflateLevel)
		return err
	}
	s.deflate.Reset(s.buffer)
	s.current = body{offset: s.current.offset + s.current.packed}
	return nil
}

// write takes over the XML, and returns an empty buffer for more.
func (s *bodyStore) write(xml []byte) ([]byte, error) {
	if !s.isOpen {
		if err := s.begin(); err != nil {
			return nil, err
		}
	}
	s.current.size += int64(len(xml))
	s.current.sum = crc32.Update(s.current.sum, crc32.IEEETable, xml)
	if err := s.packing.Wait(); err != nil {
		return nil, err
	}
	free := s.busy[:0]
	s.busy = xml
	s.packing.Go(func() error {
		_, err := s.deflate.Write(xml)
		return err
	})
	return free, nil
}

func (s *bodyStore) end() (body, error) {
	s.isOpen = false
	if err := s.packing.Wait(); err != nil {
		return body{}, err
	}
	if err := errors.Join(s.deflate.Flush(), s.buffer.Flush()); err != nil {
		return body{}, err
	}
	end, err := s.file.Seek(0, io.SeekCurrent)
	s.current.packed = end - s.current.offset
	return s.current, err
}

func (s *bodyStore) close() error {
	if s.file == nil {
		return nil
	}
	_ = s.packing.Wait() // nobody wants what it writes
	err := tempfile.Close(s.file)
	s.file = nil
	return err
}

// after returns the checksum of some bytes followed by the body. A CRC is linear,
// so it is enough to know what as many zeros would do to theirs.
func (b body) after(sum uint32) uint32 {
	if b.size == 0 {
		return crc32.Update(sum, crc32.IEEETable, b.held)
	}
	zeros := make([]byte, min(b.size, 64<<10))
	sum = ^sum
	for left := b.size; left > 0; left -= int64(len(zeros)) {
		sum = crc32.Update(sum, crc32.IEEETable, zeros[:min(left, int64(len(zeros)))])
	}
	return ^sum ^ b.sum
}
