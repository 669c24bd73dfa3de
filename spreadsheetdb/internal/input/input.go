// Package input gives the bytes of a file or a one-pass stream any number of
// times, as text or as a zip archive, and notices a file that changes meanwhile.
package input

import (
	"context"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"io/fs"
	"os"
	"sync/atomic"

	"golang.org/x/text/encoding"
)

// ErrChanged marks a file that is no longer what it was when it was opened.
var ErrChanged = errors.New("the file changed while it was being read; run the command again")

// Input is the bytes of one file or stream.
type Input struct {
	// Name is how messages refer to it.
	Name string
	// Encoding is that of text with no byte-order mark; nil means UTF-8.
	Encoding encoding.Encoding

	path   string
	opened fs.FileInfo
	stream *stream
	pipe   io.Closer
	// checksum is 1 more than the CRC of the first whole pass. It catches a
	// change that is too quick for the file's clock.
	checksum atomic.Uint64
	// started is set once the first bytes have passed checkStart.
	started atomic.Bool
}

// File returns the input at a path. A pipe or a device is read as a stream.
func File(path string) (*Input, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	info, err := file.Stat()
	if err == nil && !info.Mode().IsRegular() {
		in, err := Stream(path, file)
		if err != nil {
			return nil, errors.Join(err, file.Close())
		}
		in.pipe = file
		return in, nil
	}
	return &Input{Name: path, path: path, opened: info}, errors.Join(err, file.Close())
}

// Stream returns the input that r gives, and starts to read it.
func Stream(name string, r io.Reader) (*Input, error) {
	s, err := newStream(r)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	return &Input{Name: name, stream: s}, nil
}

// IsStream reports whether the input can be read only once at its source.
func (in *Input) IsStream() bool { return in.stream != nil }

// Size is the number of bytes, or 0 while a stream has not ended.
func (in *Input) Size() int64 {
	if in.stream == nil {
		return in.opened.Size()
	}
	return in.stream.finalSize()
}

// Drain waits for the end of a stream.
func (in *Input) Drain(ctx context.Context) error {
	if in.stream == nil {
		return nil
	}
	return in.stream.drain(ctx)
}

// Close deletes what was kept of a stream.
func (in *Input) Close() error {
	if in.stream == nil {
		return nil
	}
	err := in.stream.close()
	if in.pipe != nil {
		err = errors.Join(err, in.pipe.Close())
	}
	return err
}

func (in *Input) openFile() (*os.File, error) {
	file, err := os.Open(in.path)
	if err != nil {
		return nil, err
	}
	if err := in.checkUnchanged(file); err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return file, nil
}

func (in *Input) checkUnchanged(file *os.File) error {
	now, err := file.Stat()
	if err == nil && (!os.SameFile(now, in.opened) || now.Size() != in.opened.Size() || !now.ModTime().Equal(in.opened.ModTime())) {
		return ErrChanged
	}
	return err
}

// pass is one reading of the bytes, from the start.
type pass struct {
	ctx context.Context
	// stop ends a read that is waiting for a stream.
	stop     context.CancelFunc
	in       *Input
	file     *os.File // nil for a stream
	offset   atomic.Int64
	checksum uint32
}

func (in *Input) newPass(ctx context.Context) (p *pass, err error) {
	p = &pass{in: in}
	if in.stream == nil {
		if p.file, err = in.openFile(); err != nil {
			return nil, err
		}
	}
	p.ctx, p.stop = context.WithCancel(ctx)
	return p, nil
}

func (p *pass) Read(to []byte) (n int, err error) {
	if err := p.ctx.Err(); err != nil {
		return 0, err
	}
	if p.file == nil {
		n, err = p.in.stream.readAt(p.ctx, to, p.offset.Load())
		p.offset.Add(int64(n))
		return n, err
	}
	n, err = p.file.Read(to)
	p.offset.Add(int64(n))
	p.checksum = crc32.Update(p.checksum, crc32.IEEETable, to[:n])
	if errors.Is(err, io.EOF) {
		sum := uint64(p.checksum) + 1
		if !p.in.checksum.CompareAndSwap(0, sum) && p.in.checksum.Load() != sum {
			return n, ErrChanged
		}
		if err := p.in.checkUnchanged(p.file); err != nil {
			return n, err
		}
	}
	return n, err
}

func (p *pass) close() error {
	p.stop()
	if p.file == nil {
		return nil
	}
	return p.file.Close()
}
