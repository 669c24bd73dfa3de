package xlsx

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"sync"

	"github.com/xuri/excelize/v2"

	"github.com/schemactl/schemactl/row"
	"github.com/schemactl/schemactl/spreadsheetdb/internal/grid"
	"github.com/schemactl/schemactl/spreadsheetdb/internal/input"
)

// The bounds on the XML and the cells of a workbook whose formulas are calculated,
// which takes all of it into memory.
const (
	maxCalculated      = 32 << 20
	maxCalculatedCells = 2_000_000
)

// A calculator works out the formulas that were saved without their results.
type calculator struct {
	archive *input.Archive

	mutex sync.Mutex
	file  *excelize.File
	err   error
	// results keeps NOW() and RAND() the same on every pass.
	results map[[2]string]result
}

type result struct {
	formula, text string
	err           error
}

func (c *calculator) calculate(ctx context.Context, sheet, cell string) result {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	r, known := c.results[[2]string{sheet, cell}]
	if !known {
		r = c.evaluate(ctx, sheet, cell)
		if c.results != nil {
			c.results[[2]string{sheet, cell}] = r
		}
	}
	return r
}

func (c *calculator) evaluate(ctx context.Context, sheet, cell string) (r result) {
	defer func() {
		if failure := recover(); failure != nil { // excelize is not proof against every formula
			r.err = fmt.Errorf("%v", failure)
		}
	}()
	if c.file == nil && c.err == nil {
		c.err = c.open(ctx)
	}
	if r.err = c.err; r.err == nil {
		r.formula, _ = c.file.GetCellFormula(sheet, cell)
		r.text, r.err = c.file.CalcCellValue(sheet, cell, excelize.Options{RawCellValue: true})
	}
	return r
}

func (c *calculator) open(ctx context.Context) error {
	if c.archive.Inflated > maxCalculated {
		return fmt.Errorf("the workbook inflates past the limit of %d MiB for that", maxCalculated>>20)
	}
	w, err := weigh(ctx, c.archive)
	if err != nil {
		return err
	} else if max(w.padded, w.largestRange) > maxCalculatedCells {
		return errors.New("the workbook, or a range in a formula, is past the limit of 2 million cells for that")
	}
	c.results = make(map[[2]string]result)
	c.file, err = excelize.OpenReader(io.NewSectionReader(c.archive.Bytes, 0, c.archive.Bytes.Size()))
	return err
}

func (c *calculator) Close() error {
	if c.file == nil {
		return nil
	}
	return c.file.Close()
}

// calculate returns the result of the current cell's formula. It comes as text,
// so it is a number only if it is spelled as the calculator spells one.
func (c *cursor) calculate(style int) row.Value {
	r := c.book.calculator.calculate(c.ctx, c.sheet, grid.CellName(c.column, c.line))
	number, isNumber := grid.Double([]byte(r.text))
	switch {
	case r.err != nil:
		return row.NewInvalid("="+cmp.Or(r.formula, "..."), fmt.Sprintf("%s (calculating it here failed: %v)", grid.NoResult, r.err))
	case r.text == "":
		return row.Value{}
	case r.text == "TRUE" || r.text == "FALSE":
		return row.NewBool(r.text == "TRUE")
	case r.text == "#N/A" || strings.HasPrefix(r.text, "#") && strings.ContainsAny(r.text[len(r.text)-1:], "!?"):
		return grid.FormulaError(r.text)
	case isNumber && (number.String() == r.text || strings.Contains(r.text, "E+") || strings.Contains(r.text, "E-")):
		return c.styled(number, style)
	default:
		return row.NewText(r.text)
	}
}
