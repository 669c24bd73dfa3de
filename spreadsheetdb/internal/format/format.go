// Package format describes a file format. Each format is a package that exports a [Format], and one line in the list
// of package files.
package format

import (
	"context"
	"io"

	"github.com/schemactl/schemactl/spreadsheetdb/internal/grid"
	"github.com/schemactl/schemactl/spreadsheetdb/internal/input"
)

// Format is one sort of file.
type Format struct {
	// Name is the usual extension, without its dot, and Aliases are the others.
	Name    string
	Aliases []string
	// OneSheet marks a format whose file is one sheet, so that a folder of them is a workbook.
	OneSheet bool
	// Text marks a format that has an encoding, and may be compressed with gzip or zstd.
	Text bool
	// Typed marks a format that stores the type of each column and holds every value as it is. Its reader sets
	// [grid.Sheet.Types], and its writer is never asked for escapes.
	Typed bool
	// Medium says which text has to be escaped.
	Medium grid.Medium
	// Delimiter is the usual one of delimited text, and is empty for any other format.
	Delimiter string

	// Read returns the sheets of a file.
	Read func(context.Context, *input.Input, Syntax) (*grid.Book, error)
	// NewWriter starts a new file. It is nil for a format that is only read.
	NewWriter func(io.Writer, grid.Punctuation) grid.Writer
	// Edit starts a changed copy of a file. It is nil for a format that cannot be a target.
	Edit func(context.Context, Original, io.Writer) (grid.Editor, error)
	// AsJSON returns the whole of a file as one JSON value. It is nil for a format that has no nested values.
	AsJSON func(context.Context, *input.Input) ([]byte, error)
}

// IsSpreadsheet reports whether the format's files are opened in a spreadsheet program as they are.
func (f *Format) IsSpreadsheet() bool { return f.Medium == grid.ForCells }

// Original is a file that is to be edited.
type Original struct {
	Input  *input.Input
	Syntax Syntax
	// Stem names a sheet that has no name of its own.
	Stem string
}

// Calculating is a [grid.Editor] of a format whose cells may be formulas.
type Calculating interface {
	// HasFormulas reports whether any cell has one, so that cells which were not written may have other values in the copy.
	HasFormulas() bool
	// Check refuses the finished copy if a cell that was given a value has a formula that gives another.
	Check(ctx context.Context, copied *input.Input) error
}

// Syntax is how the user says that the fields of delimited text are written.
type Syntax struct {
	// Delimiter is detected from the first rows if it is empty.
	Delimiter string
	// Quote and Escape are 0 if there is none. A doubled quote is always a quote.
	Quote, Escape byte
	// Nulls are the words for NULL. The parser applies them only if there is an escape character, since `\N` and `\\N`
	// read alike afterwards.
	Nulls []string
}

// UsualSyntax is that of a file about which the user says nothing.
func UsualSyntax() Syntax { return Syntax{Quote: '"'} }
