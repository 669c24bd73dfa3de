package mask

import (
	"context"
	"errors"
	"io"
	"regexp"

	"github.com/schemactl/schemactl/dialect"
	"github.com/schemactl/schemactl/row"
)

// quotation reaches from the first quote to the last, since a value may hold quotes. Bytes are shown in hexadecimal.
var quotation = regexp.MustCompile(`(?s)["'].*["']|\([0-9A-F]{2,}\)`)

type scrubbed struct{ cause error }

func (s scrubbed) Unwrap() error { return s.cause }
func (s scrubbed) Error() string { return quotation.ReplaceAllString(s.cause.Error(), hidden) }

// Scrub returns the error of a source that was reading original values, without the text that it quotes.
func Scrub(err error) error {
	if err == nil || errors.Is(err, io.EOF) {
		return err
	}
	return scrubbed{err}
}

// scrubbing returns rows whose readers' errors have been through [Scrub].
func scrubbing(open dialect.Opener) dialect.Opener {
	return func(ctx context.Context) (row.Reader, error) {
		reader, err := open(ctx)
		if err != nil {
			return nil, err
		}
		return scrubbingReader{reader}, nil
	}
}

type scrubbingReader struct{ row.Reader }

func (r scrubbingReader) Read(batch *row.Batch) error { return Scrub(r.Reader.Read(batch)) }
