// Package csv reads delimited text. Unlike encoding/csv it takes any quote and
// escape character and any line end, and keeps the line ends inside quotes.
package csv

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"io"

	"github.com/schemactl/schemactl/spreadsheetdb/internal/format"
	"github.com/schemactl/schemactl/spreadsheetdb/internal/grid"
	"github.com/schemactl/schemactl/spreadsheetdb/internal/input"
)

// The formats of delimited text. Each reads any delimiter, and they differ in the one that they write.
var (
	Commas = delimited("csv", ",")
	Tabs   = delimited("tsv", "\t")
)

func delimited(name, usual string) *format.Format {
	return &format.Format{
		Name: name, OneSheet: true, Text: true, Medium: grid.ForCSV, Delimiter: usual,
		Read: func(ctx context.Context, in *input.Input, given format.Syntax) (*grid.Book, error) {
			sheet, err := read(ctx, in, Syntax{Syntax: given, Usual: usual})
			return &grid.Book{Sheets: []*grid.Sheet{sheet}}, err
		},
		NewWriter: func(to io.Writer, punctuation grid.Punctuation) grid.Writer {
			punctuation.Delimiter = cmp.Or(punctuation.Delimiter, usual)
			return &Writer{To: to, Punctuation: punctuation}
		},
		Edit: func(ctx context.Context, old format.Original, to io.Writer) (grid.Editor, error) {
			return edit(ctx, old.Input, Syntax{Syntax: old.Syntax, Usual: usual}, to)
		},
	}
}

// Syntax is how fields are written.
type Syntax struct {
	format.Syntax
	// Usual is the delimiter if the first rows show none.
	Usual string

	// padded is set if a space follows each delimiter.
	padded bool
	// announced is set if the first line is `sep=;`.
	announced bool
}

// heldSize is that of a file which is kept from its first reading, since opening
// it again would take longer than parsing it.
const heldSize = 8 << 10

// read returns the one sheet of an input. A fault in the text is reported when
// the sheet is opened, so that a file which nobody wants does no harm.
func read(ctx context.Context, in *input.Input, syntax Syntax) (*grid.Sheet, error) {
	sample, fault := readSample(ctx, in)
	if fault == nil {
		syntax, fault = detect(sample, len(sample) < sampleSize, syntax)
	}
	punctuation := grid.Punctuation{Delimiter: syntax.Delimiter}
	held := len(sample) <= heldSize
	if !held {
		sample = ""
	}
	return &grid.Sheet{
		Shape: grid.Fields, Nameless: true, Punctuation: punctuation, OwnNulls: syntax.Escape != 0, Size: in.Size(),
		Open: func(ctx context.Context, _ grid.Pass) (_ grid.Cursor, err error) {
			if fault != nil {
				return nil, fault
			}
			c := &cursor{parser: newParser(syntax)}
			if held {
				c.rest = sample
				c.final = true
			} else if c.text, err = in.Text(ctx); err != nil {
				return nil, err
			}
			return c, nil
		},
	}, ctx.Err()
}

func readSample(ctx context.Context, in *input.Input) (string, error) {
	text, err := in.Text(ctx)
	if err != nil {
		return "", err
	}
	sample := bytes.NewBuffer(make([]byte, 0, min(in.Size(), sampleSize)+bytes.MinRead))
	_, err = sample.ReadFrom(io.LimitReader(text, sampleSize))
	return sample.String(), errors.Join(err, text.Close())
}
