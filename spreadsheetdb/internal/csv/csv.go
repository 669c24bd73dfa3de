// Package csv reads delimited text. Unlike encoding/csv it takes any quote and
// escape character and any line end, and keeps the line ends inside quotes.
package csv

import (
	"context"
	"errors"
	"io"

	"github.com/schemactl/schemactl/spreadsheetdb/internal/grid"
	"github.com/schemactl/schemactl/spreadsheetdb/internal/input"
)

// Syntax is how fields are written.
type Syntax struct {
	// Delimiter is found from the first rows if it is empty.
	Delimiter string
	// Usual is the delimiter if the first rows show none.
	Usual string
	// Quote and Escape are 0 if there is none. A doubled quote is always a quote.
	Quote, Escape byte
	// Nulls are the words for NULL. They are applied here only if there is an
	// escape character, since `\N` and `\\N` read alike afterwards.
	Nulls []string

	// padded is set if a space follows each delimiter.
	padded bool
	// announced is set if the first line is `sep=;`.
	announced bool
}

// Read returns the one sheet of an input. A fault in the text is reported when
// the sheet is opened, so that a file which nobody wants does no harm.
func Read(ctx context.Context, in *input.Input, syntax Syntax) (*grid.Sheet, error) {
	syntax, fault := complete(ctx, in, syntax)
	return &grid.Sheet{
		Shape: grid.Fields, Nameless: true, Semicolons: syntax.Delimiter == ";", OwnNulls: syntax.Escape != 0, Size: in.Size(),
		Open: func(ctx context.Context, _ grid.Pass) (grid.Cursor, error) {
			if fault != nil {
				return nil, fault
			}
			text, err := in.Text(ctx)
			if err != nil {
				return nil, err
			}
			return &cursor{parser: newParser(syntax), text: text}, nil
		},
	}, ctx.Err()
}

func complete(ctx context.Context, in *input.Input, syntax Syntax) (Syntax, error) {
	text, err := in.Text(ctx)
	if err != nil {
		return syntax, err
	}
	sample := make([]byte, sampleSize)
	n, err := text.Read(sample)
	if whole := errors.Is(err, io.EOF); whole || err == nil {
		syntax, err = detect(string(sample[:n]), whole, syntax)
	}
	return syntax, errors.Join(err, text.Close())
}
