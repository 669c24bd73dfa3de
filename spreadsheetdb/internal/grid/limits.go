package grid

import (
	"errors"
	"fmt"
)

// The limits on a file. Each is far above what real files need, and is there so
// that a broken or hostile one is refused before it fills the memory or disk.
const (
	// MaxColumns is the width of a sheet in Excel and LibreOffice.
	MaxColumns = 16_384
	// MaxCell bounds a cell, and a row of delimited text, in bytes.
	MaxCell = 64 << 20
	// MaxNesting bounds the depth of a JSON or YAML value.
	MaxNesting = 500

	// Compressed data may grow to freeInflation bytes, and past that to
	// maxInflation times its size.
	freeInflation = 128 << 20
	maxInflation  = 500

	// Past freeVacancy empty cells, one cell in sparsest must have a value.
	freeVacancy = 50_000_000
	sparsest    = 1000
)

// The errors for what passes a limit.
var (
	ErrTooWide   = errors.New("a row has more than the limit of 16,384 columns")
	ErrTooLong   = fmt.Errorf("a value is longer than the limit of %d MiB", MaxCell>>20)
	ErrTooDeep   = fmt.Errorf("values are nested deeper than the limit of %d levels", MaxNesting)
	ErrTooSparse = errors.New("the sheet is past the limit of 50 million empty cells with under one value in 1,000")
	ErrInflation = fmt.Errorf("the file inflates to more than the limit of %d times its size", maxInflation)
)

// CheckInflation refuses data that has grown too much from its compressed size.
func CheckInflation(compressed, inflated uint64) error {
	if inflated > freeInflation && inflated/maxInflation > compressed {
		return ErrInflation
	}
	return nil
}
