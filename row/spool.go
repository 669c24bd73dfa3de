package row

import (
	"encoding/binary"
	"fmt"
	"io"
	"os"

	"github.com/schemactl/schemactl/base/tempfile"
)

// Spool keeps batches in a temporary file, to be read any number of times with
// their places. The zero value is ready; the file is made by the first Write.
// Readers may run at once, but not while Write does.
type Spool struct {
	file   *os.File
	chunks []chunk
	size   int64
	rows   int64
	buffer []byte
}

type chunk struct {
	offset            int64
	size, rows, width int
	origin            *Origin
}

// Len is the number of rows written.
func (s *Spool) Len() int64 { return s.rows }

// Write appends a batch.
func (s *Spool) Write(batch *Batch) error {
	if batch.Len() == 0 {
		return nil
	}
	if s.file == nil {
		file, err := tempfile.Create("spool")
		if err != nil {
			return fmt.Errorf("spool rows: %w", err)
		}
		s.file = file
	}
	s.buffer = encodeBatch(s.buffer[:0], batch)
	if _, err := s.file.WriteAt(s.buffer, s.size); err != nil {
		return fmt.Errorf("spool rows: %w", err)
	}
	s.chunks = append(s.chunks, chunk{s.size, len(s.buffer), batch.Len(), batch.Width, batch.Origin})
	s.size += int64(len(s.buffer))
	s.rows += int64(batch.Len())
	return nil
}

// Reader returns a reader of the batches written so far.
func (s *Spool) Reader() Reader { return &spoolReader{file: s.file, chunks: s.chunks, size: s.size} }

// Close deletes the file.
func (s *Spool) Close() error {
	if s.file == nil {
		return nil
	}
	err := tempfile.Close(s.file)
	*s = Spool{}
	return err
}

// A value is its kind and scale, then its number and its text where it has them.
const (
	hasNumber = 0x40
	hasText   = 0x80
)

func encodeBatch(to []byte, batch *Batch) []byte {
	for _, line := range batch.Lines {
		to = binary.AppendVarint(to, line)
	}
	for _, v := range batch.Values {
		to = v.Encode(to)
	}
	return to
}

// Encode appends bytes that no other value gives, for a spool or a hash.
func (v Value) Encode(to []byte) []byte {
	tag := len(to)
	to = append(to, byte(v.kind), v.scale)
	if v.number != 0 {
		to[tag] |= hasNumber
		to = binary.AppendVarint(to, v.number)
	}
	if v.text != "" {
		to[tag] |= hasText
		to = append(binary.AppendVarint(to, int64(len(v.text))), v.text...)
	}
	return to
}

type spoolReader struct {
	file   *os.File
	chunks []chunk
	size   int64
	buffer []byte
}

func (r *spoolReader) Read(batch *Batch) error {
	if len(r.chunks) == 0 {
		return io.EOF
	}
	next := r.chunks[0]
	r.chunks = r.chunks[1:]
	r.buffer = append(r.buffer[:0], make([]byte, next.size)...)
	if _, err := r.file.ReadAt(r.buffer, next.offset); err != nil {
		return fmt.Errorf("read spooled rows: %s", err.Error()) // never io.EOF, which would mean a clean end
	}
	batch.Reset(next.width, next.origin)
	batch.Progress = float64(next.offset+int64(next.size)) / float64(r.size)
	decodeBatch(batch, r.buffer, next.rows)
	return nil
}

func (*spoolReader) Close() error { return nil }

func decodeBatch(batch *Batch, data []byte, rows int) {
	texts, at := string(data), 0 // one allocation, which every text shares
	varint := func() int64 {
		n, size := binary.Varint(data[at:])
		at += size
		return n
	}
	for range rows {
		batch.Add(varint())
	}
	for i := range batch.Values {
		v, tag := &batch.Values[i], data[at]
		v.kind = Kind(tag &^ (hasNumber | hasText))
		v.scale = data[at+1]
		at += 2
		if tag&hasNumber != 0 {
			v.number = varint()
		}
		if tag&hasText != 0 {
			size := int(varint())
			v.text = texts[at : at+size]
			at += size
		}
	}
}
