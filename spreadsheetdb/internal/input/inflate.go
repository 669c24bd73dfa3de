package input

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"io"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"

	"github.com/schemactl/schemactl/spreadsheetdb/internal/grid"
)

const (
	gzipMagic = "\x1f\x8b"
	zstdMagic = "\x28\xb5\x2f\xfd"
	// maxWindow is the most that the zstd program accepts by default.
	maxWindow = 128 << 20
)

func inflate(raw *bufio.Reader) (io.ReadCloser, error) {
	magic, err := raw.Peek(4)
	switch start := string(magic); {
	case err != nil && !errors.Is(err, io.EOF):
		return nil, err
	case start == zipMagic || start == compoundMagic:
		return nil, errors.New("this is a spreadsheet or an archive, not text; give it its right extension, or use --input-format")
	case bytes.HasPrefix(magic, []byte(gzipMagic)):
		inflater, err := gzip.NewReader(raw)
		return &aheadReader{ReadCloser: inflater}, explainInflation(err)
	case start == zstdMagic:
		inflater, err := zstd.NewReader(raw, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(maxWindow))
		if err != nil {
			return nil, err
		}
		return &aheadReader{ReadCloser: inflater.IOReadCloser()}, nil
	default:
		return io.NopCloser(raw), nil
	}
}

func explainInflation(err error) error {
	if errors.Is(err, io.ErrUnexpectedEOF) {
		return errors.New("the compressed data is truncated; copy or download the file again")
	}
	return err
}

// checkStart refuses a file whose first bytes alone inflate past the limit. That
// takes a hundredth of the time in which the rows up to there would be read.
func (in *Input) checkStart(ctx context.Context) error {
	if in.stream != nil || in.started.Swap(true) {
		return nil
	}
	p, err := in.newPass(ctx)
	if err != nil {
		return err
	}
	raw, err := inflate(bufio.NewReader(io.LimitReader(p, grid.FreeInflation/grid.MaxInflation)))
	if err != nil {
		return errors.Join(err, p.close())
	}
	size, _ := io.CopyN(io.Discard, raw, grid.FreeInflation+1) // the data is cut short on purpose
	_ = raw.Close()
	if size > grid.FreeInflation {
		in.started.Store(false)
		err = grid.ErrInflation
	}
	return errors.Join(err, p.close())
}
