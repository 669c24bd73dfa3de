package xlsx

import (
	"bufio"
	"cmp"
	"hash/crc32"
	"os"

	"github.com/klauspost/compress/flate"

	"github.com/schemactl/schemactl/base/tempfile"
)

// deflateLevel is where a smaller file starts to cost much more time: at 5, a tenth less takes half as long again.
const deflateLevel = 3

// body is the rows of a sheet as deflate blocks that end on a byte and are not the last, so that other blocks can go
// before and after them. It is known once its store has finished.
type body struct {
	offset, packed, size int64
	sum                  uint32
}

// bodyStore compresses the bodies on another goroutine, and keeps them in one temporary file.
type bodyStore struct {
	file *os.File
	// chunks holds the XML that waits, and free the buffers that are done with.
	chunks chan xmlChunk
	free   chan []byte
	// buffers counts those that have been made, and room their bytes.
	buffers, room int
	// done gives the first error, once chunks is closed.
	done chan error
}

type xmlChunk struct {
	xml []byte
	// ends is set for the last chunk of a body, and is filled in.
	ends *body
}

// write takes over some XML, and returns an empty buffer for more.
func (s *bodyStore) write(xml []byte, ends *body) (_ []byte, err error) {
	// Many small sheets may wait, so that the rest of the workbook is made while they are compressed.
	const fewestBuffers, mostBuffers, mostRoom = 4, 1024, 4 << 20
	if s.file == nil {
		if s.file, err = tempfile.Create("sheets"); err != nil {
			return xml[:0], err
		}
		s.chunks = make(chan xmlChunk, mostBuffers)
		s.free = make(chan []byte, mostBuffers)
		s.done = make(chan error, 1)
		go s.pack(s.chunks)
	}
	if len(s.free) == 0 && (s.buffers < fewestBuffers || s.buffers < mostBuffers && s.room < mostRoom) {
		size := min(len(xml)+len(xml)/8, chunk)
		s.buffers++
		s.room += max(len(xml), size)
		s.free <- make([]byte, 0, size)
	}
	select {
	case free := <-s.free:
		s.chunks <- xmlChunk{xml, ends}
		return free[:0], nil
	case err := <-s.done:
		s.done <- err
		return xml[:0], err
	}
}

// pack stops at its first error.
func (s *bodyStore) pack(chunks <-chan xmlChunk) {
	out := &countingWriter{Writer: bufio.NewWriterSize(s.file, 256<<10)}
	deflate, err := flate.NewWriter(out, deflateLevel)
	var current body
	for chunk := range chunks {
		current.size += int64(len(chunk.xml))
		current.sum = crc32.Update(current.sum, crc32.IEEETable, chunk.xml)
		_, err = deflate.Write(chunk.xml)
		if chunk.ends != nil {
			err = cmp.Or(err, deflate.Flush())
			deflate.Reset(out)
			current.packed = out.count - current.offset
			*chunk.ends = current
			current = body{offset: out.count}
		}
		if err != nil {
			break
		}
		s.free <- chunk.xml
	}
	s.done <- cmp.Or(err, out.Flush())
}

type countingWriter struct {
	*bufio.Writer
	count int64
}

func (w *countingWriter) Write(data []byte) (int, error) {
	w.count += int64(len(data))
	return w.Writer.Write(data)
}

// finish waits until all is in the file. Nothing may be written afterwards.
func (s *bodyStore) finish() error {
	if s.chunks == nil {
		return nil
	}
	close(s.chunks)
	s.chunks = nil
	return <-s.done
}

func (s *bodyStore) close() error {
	if s.file == nil {
		return nil
	}
	_ = s.finish() // nobody wants what it writes
	err := tempfile.Close(s.file)
	s.file = nil
	return err
}

var zeros [64 << 10]byte

// after returns the checksum of some bytes followed by the body. A CRC is linear,
// so it is enough to know what as many zeros would do to theirs.
func (b *body) after(sum uint32) uint32 {
	sum = ^sum
	for left := b.size; left > 0; left -= int64(len(zeros)) {
		sum = crc32.Update(sum, crc32.IEEETable, zeros[:min(left, int64(len(zeros)))])
	}
	return ^sum ^ b.sum
}
