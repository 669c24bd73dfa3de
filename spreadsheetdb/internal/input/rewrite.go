package input

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"errors"
	"io"
	"strings"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// ReadAll returns the whole text.
func (in *Input) ReadAll(ctx context.Context) (string, error) {
	t, err := in.Text(ctx)
	if err != nil {
		return "", err
	}
	var text strings.Builder
	_, err = io.Copy(&text, t)
	return text.String(), errors.Join(err, t.Close())
}

// Encoder returns a writer of other text, in the encoding and with the byte-order mark of this input. It has to be closed.
func (in *Input) Encoder(ctx context.Context, to io.Writer) (io.WriteCloser, error) {
	start, err := in.firstBytes(ctx)
	used := cmp.Or(in.Encoding, encoding.Nop)
	switch {
	case bytes.HasPrefix(start, []byte("\ufeff")):
		used = unicode.UTF8BOM
	case bytes.HasPrefix(start, []byte("\xff\xfe")):
		used = unicode.UTF16(unicode.LittleEndian, unicode.UseBOM)
	case bytes.HasPrefix(start, []byte("\xfe\xff")):
		used = unicode.UTF16(unicode.BigEndian, unicode.UseBOM)
	}
	return transform.NewWriter(to, used.NewEncoder()), err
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
