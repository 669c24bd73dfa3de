package grid

import (
	"errors"
	"fmt"

	"github.com/schemactl/schemactl/row"
)

// The limits on a file. Each is far above what real files need, and is there so
// that a broken or hostile one is refused before it fills the memory or disk.
const (
	// MaxColumns is the width of a sheet in Excel and LibreOffice.
	MaxColumns = 16_384
	// MaxLines is the height of a sheet there. Other formats have no such limit.
	MaxLines = 1 << 20
	// MaxCell bounds a cell, and a row of delimited text, in bytes.
	MaxCell = 64 << 20
	// MaxNesting bounds the depth of a JSON or YAML value.
	MaxNesting = 500
	// MaxSheets bounds the sheets of a file, with whatever else it lists.
	MaxSheets = 100_000

	// Compressed data may grow to FreeInflation bytes, and past that to
	// MaxInflation times its size.
	FreeInflation = 128 << 20
	MaxInflation  = 500
	// Text that is stored once for many cells has more room, since that is usual.
	freeSharing = 1 << 30

	// Past freeVacancy empty cells, one cell in sparsest must have a value.
	freeVacancy = 50_000_000
	sparsest    = 1000
)

// The errors for what passes a limit.
var (
	ErrTooWide   = errors.New("a row has more than the limit of 16,384 columns")
	ErrTooLong   = fmt.Errorf("a value is longer than the limit of %d MiB", MaxCell>>20)
	ErrTooDeep   = fmt.Errorf("values are nested deeper than the limit of %d levels", MaxNesting)
	errTooSparse = errors.New("the sheet is past the limit of 50 million empty cells with under one value in 1,000")
	ErrSheets    = errors.New("the file has more than the limit of 100,000 sheets")
	errSharing   = fmt.Errorf("the text that cells repeat is more than the limit of 1 GiB, and of %d times the file's size", MaxInflation)
	ErrInflation = fmt.Errorf("the file inflates to more than the limit of %d times its size", MaxInflation)
)

// CheckInflation refuses data that has grown too much from its compressed size.
func CheckInflation(compressed, inflated uint64) error {
	if inflated > FreeInflation && inflated/MaxInflation > compressed {
		return ErrInflation
	}
	return nil
}

// CheckSharing refuses a file whose cells repeat too much of its text.
func CheckSharing(fileSize, repeated int64) error {
	if repeated > freeSharing && repeated/MaxInflation > fileSize {
		return errSharing
	}
	return nil
}

// Vacancy counts the empty cells of a sheet that its values do not account for.
type Vacancy int64

// Add counts a row that is padded to a width, and refuses a small file that
// stands for a vast, empty table.
func (v *Vacancy) Add(cells []row.Value, width int) error {
	if width = max(width, len(cells)); width <= sparsest {
		return nil
	}
	*v += Vacancy(width)
	for _, cell := range cells {
		if !cell.IsNull() {
			*v -= sparsest
		}
	}
	if *v > freeVacancy {
		return errTooSparse
	}
	return nil
}
