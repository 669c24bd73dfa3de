package input

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
)

// Whole is all the text of an input, to be changed and written as it was encoded.
type Whole struct {
	Text     string
	encoding encoding.Encoding
}

// ReadWhole reads the text into memory.
func (in *Input) ReadWhole(ctx context.Context) (*Whole, error) {
	t, err := in.Text(ctx)
	if err != nil {
		return nil, err
	}
	text, err := io.ReadAll(t)
	if err := errors.Join(err, t.Close()); err != nil {
		return nil, err
	}
	whole := &Whole{Text: string(text), encoding: in.Encoding}
	start, err := in.firstBytes(ctx)
	switch {
	case bytes.HasPrefix(start, []byte("\ufeff")):
		whole.encoding = unicode.UTF8BOM
	case bytes.HasPrefix(start, []byte("\xff\xfe")):
		whole.encoding = unicode.UTF16(unicode.LittleEndian, unicode.UseBOM)
	case bytes.HasPrefix(start, []byte("\xfe\xff")):
		whole.encoding = unicode.UTF16(unicode.BigEndian, unicode.UseBOM)
	}
	return whole, err
}

// firstBytes returns enough of the inflated bytes to hold a byte-order mark.
func (in *Input) firstBytes(ctx context.Context) ([]byte, error) {
	p, err := in.newPass(ctx)
	if err != nil {
		return nil, err
	}
	raw, err := inflate(bufio.NewReader(p))
	if err != nil {
		return nil, errors.Join(err, p.close())
	}
	start, err := io.ReadAll(io.LimitReader(raw, int64(len("\ufeff"))))
	return start, errors.Join(err, raw.Close(), p.close())
}

// Write writes another text with the encoding and the byte-order mark of this one.
func (w *Whole) Write(to io.Writer, text []byte) error {
	if w.encoding != nil {
		var err error
		if text, err = w.encoding.NewEncoder().Bytes(text); err != nil {
			return fmt.Errorf("a new value has a character that the file's encoding lacks; save the file as UTF-8 first: %w", err)
		}
	}
	_, err := to.Write(text)
	return err
}
