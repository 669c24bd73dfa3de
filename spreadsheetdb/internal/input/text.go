package input

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/schemactl/schemactl/spreadsheetdb/internal/grid"
)

// Text is one pass over an input, inflated and in valid UTF-8.
type Text struct {
	pass    *pass
	decoded io.Reader
	// inflater is closed at the end.
	inflater io.Closer
	size     uint64
	// partial is the start of a character whose end has not been read.
	partial           []byte
	newlines, returns int
	err               error
}

// Text starts a pass.
func (in *Input) Text(ctx context.Context) (*Text, error) {
	p, err := in.newPass(ctx)
	if err != nil {
		return nil, err
	}
	t := &Text{pass: p}
	buffered := bufio.NewReaderSize(p, bufferSize(in.Size()))
	raw, err := inflate(buffered)
	if err != nil {
		return nil, errors.Join(err, p.close())
	}
	t.inflater = raw
	_, compressed := raw.(*aheadReader)
	if compressed {
		if err := in.checkStart(ctx); err != nil {
			return nil, errors.Join(err, t.Close())
		}
	}
	// Text that can have no byte-order mark is not copied through a decoder that would change nothing.
	if !compressed && in.Encoding == nil && startsWithASCII(buffered) {
		t.decoded = raw
		return t, nil
	}
	decoder := transform.Transformer(transform.Nop)
	if in.Encoding != nil {
		decoder = in.Encoding.NewDecoder()
	}
	t.decoded = transform.NewReader(raw, unicode.BOMOverride(decoder))
	return t, nil
}

func startsWithASCII(r *bufio.Reader) bool {
	start, _ := r.Peek(min(1, r.Buffered())) // it reads nothing
	return len(start) == 1 && start[0] < utf8.RuneSelf
}

func bufferSize(size int64) int {
	if size > 0 && size < 64<<10 {
		return int(size)
	}
	return 64 << 10
}

// Read fills the slice unless the text ends. Its error is io.EOF only at a
// clean end.
func (t *Text) Read(to []byte) (int, error) {
	n := 0
	for n < len(to) && t.err == nil {
		var got int
		got, t.err = t.decoded.Read(to[n:])
		n += got
	}
	t.size += uint64(n)
	if err := errors.Join(t.validate(to[:n]), grid.CheckInflation(uint64(t.pass.offset.Load()), t.size)); err != nil {
		n = 0
		t.err = err
	}
	return n, explainInflation(t.err)
}

func (t *Text) validate(data []byte) error {
	for len(t.partial) > 0 && len(data) > 0 {
		if t.partial, data = append(t.partial, data[0]), data[1:]; utf8.FullRune(t.partial) {
			if t.firstInvalid(t.partial) >= 0 {
				return t.invalid()
			}
			t.partial = t.partial[:0]
		}
	}
	for start := len(data) - 1; start >= max(len(data)-utf8.UTFMax, 0); start-- {
		if utf8.RuneStart(data[start]) {
			if !utf8.FullRune(data[start:]) {
				t.partial = append(t.partial, data[start:]...)
				data = data[:start]
			}
			break
		}
	}
	bad := t.firstInvalid(data)
	if bad >= 0 {
		data = data[:bad]
	}
	if t.newlines += bytes.Count(data, []byte{'\n'}); t.newlines == 0 {
		t.returns += bytes.Count(data, []byte{'\r'})
	}
	if bad >= 0 || len(t.partial) > 0 && errors.Is(t.err, io.EOF) {
		return t.invalid()
	}
	return nil
}

// firstInvalid returns the position of the first bad byte, or -1. A decoder
// gives the replacement character for bytes that its encoding lacks.
func (t *Text) firstInvalid(data []byte) int {
	if t.pass.in.Encoding == nil && utf8.Valid(data) {
		return -1
	}
	return bytes.IndexRune(data, utf8.RuneError)
}

// line is the number of the line that has been read up to.
func (t *Text) line() int { return cmp.Or(t.newlines, t.returns) + 1 }

func (t *Text) invalid() error {
	line := t.line()
	if t.pass.in.Encoding != nil {
		return fmt.Errorf("line %d has bytes that are not valid in the encoding given with --encoding", line)
	}
	return fmt.Errorf("line %d is not valid UTF-8; name the file's encoding, as in --encoding windows-1252", line)
}

// Progress is how much of the input has been read, from 0 to 1, or 0 if its
// size is not yet known.
func (t *Text) Progress() float64 {
	size := t.pass.in.Size()
	if size == 0 {
		return 0
	}
	return min(float64(t.pass.offset.Load())/float64(size), 1)
}

// Close ends the pass.
func (t *Text) Close() error {
	t.pass.stop()
	_ = t.inflater.Close() // it only repeats the error that Read gave
	return t.pass.close()
}

// LineAt returns the line of an offset in the text, and a little of the text
// from there. It is for messages, since it reads from the start.
func (in *Input) LineAt(ctx context.Context, offset int64) (line int, rest string, err error) {
	t, err := in.Text(ctx)
	if err != nil {
		return 0, "", err
	}
	defer t.Close()
	if _, err := io.CopyN(io.Discard, t, offset); err != nil {
		return 0, "", err
	}
	line = t.line()
	excerpt := make([]byte, 80)
	n, _ := t.Read(excerpt) // whatever ends it, what came before is enough
	return line, string(excerpt[:n]), nil
}
